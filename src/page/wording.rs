//! A hash of what a page says and links, which stays the same when only its markup, comments, scripts or sidebars change.

use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::sidebars::Sidebars;
use super::{LinkKind, Links};
use crate::action::Action;
use crate::canon::{KeyRules, Normalizer};

/// Hashes the runs of text between a page's tags, each by itself, so that the cells 1 and 23 are not 12 and 3.
#[derive(Default)]
pub(super) struct Wording {
    hash: u64,
    pub sidebars: Sidebars,
}

impl Wording {
    pub fn for_page(html: &str) -> Self {
        Self {
            hash: 0,
            sidebars: Sidebars::of(html),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, text: &str) {
        let text = text.trim_ascii();
        if !text.is_empty() && !self.sidebars.hold(text) {
            const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
            self.hash = self.hash.rotate_left(23).wrapping_mul(ODD) ^ xxh3_64(text.as_bytes());
        }
    }

    /// [`add`](Self::add), for text that may have comments in it.
    #[cold]
    pub fn add_around_comments(&mut self, mut text: &str) {
        if self.sidebars.hold(text) {
            return;
        }
        let mut plain = String::new();
        while let Some((before, comment)) = text.split_once("<!") {
            plain.push_str(before);
            let end = if comment.starts_with("--") {
                "-->"
            } else {
                ">"
            };
            text = comment.split_once(end).map_or("", |(_, after)| after);
        }
        self.add(&(plain + text));
    }

    /// A link counts by its key, so that a session id does not, and an action's token not at all.
    pub fn digest(&self, title: Option<&str>, links: &Links) -> u64 {
        static KEYS: LazyLock<Normalizer> = LazyLock::new(|| Normalizer::new(&KeyRules::default()));
        let pages = links.iter().filter(|link| {
            link.kind == LinkKind::Page
                && link.hints.action == Action::None
                && !link.hints.is_in_sidebar
        });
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
            self.hash ^ xxh3_64(title.unwrap_or_default().as_bytes()).rotate_left(1),
            u64::wrapping_add,
        )
    }
}
