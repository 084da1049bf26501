//! A hash of what a page says and links, which stays the same when only its markup, comments or scripts change.

use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::{LinkKind, Links};
use crate::action::Action;
use crate::canon::{KeyRules, Normalizer};

/// Gathers the text between a page's tags.
#[derive(Default)]
pub(super) struct Wording(Vec<u8>);

impl Wording {
    pub fn for_page(html: &str) -> Self {
        Self(Vec::with_capacity(html.len() / 2))
    }

    #[inline(always)]
    pub fn add(&mut self, text: &str) {
        let text = text.as_bytes().trim_ascii();
        let before = self.0.len();
        if text.contains(&b'<') {
            self.add_around_comments(text);
        } else {
            self.0.extend_from_slice(text);
        }
        // The cells 1 and 23 are not the cells 12 and 3.
        if self.0.len() > before {
            self.0.push(b' ');
        }
    }

    #[cold]
    fn add_around_comments(&mut self, mut text: &[u8]) {
        while let Some(start) = memchr::memmem::find(text, b"<!") {
            self.0.extend_from_slice(text[..start].trim_ascii());
            let (comment, end): (_, &[u8]) = (
                &text[start..],
                if text[start..].starts_with(b"<!--") {
                    b"-->"
                } else {
                    b">"
                },
            );
            text = memchr::memmem::find(comment, end).map_or(&[], |at| &comment[at + end.len()..]);
        }
        self.0.extend_from_slice(text.trim_ascii());
    }

    /// A link counts by its key, so that a session id does not, and an action's token not at all.
    pub fn digest(&self, title: Option<&str>, links: &Links) -> u64 {
        static KEYS: LazyLock<Normalizer> = LazyLock::new(|| Normalizer::new(&KeyRules::default()));
        let pages = links
            .iter()
            .filter(|link| link.kind == LinkKind::Page && link.hints.action == Action::None);
        let hashes = pages.map(
            |link| match memchr::memchr2(b'?', b';', link.url.as_bytes()) {
                None => xxh3_64(link.url.as_bytes()),
                Some(_) if crate::action::of_url(link.url) != Action::None => 0,
                Some(_) => KEYS
                    .key(link.url)
                    .map_or(0, |key| xxh3_64(key.text.as_bytes())),
            },
        );
        hashes.fold(
            xxh3_64(&self.0) ^ xxh3_64(title.unwrap_or_default().as_bytes()).rotate_left(1),
            u64::wrapping_add,
        )
    }
}
