//! What it takes to check a page's links, and the links to it: their words and fragments, and its anchors.

use minicbor::{Decode, Encode};
use percent_encoding::percent_decode_str;
use xxhash_rust::xxh3::xxh3_64;

use super::words::push_words;

const LONGEST_LABEL: usize = 80;
const LONGEST_TARGET: usize = 200;

/// The details of a page's links.
#[derive(Clone, Debug, Default, Encode, Decode)]
#[rustfmt::skip]
pub struct Citations {
    #[n(0)] pub(crate) links: Vec<Citation>,
    /// What is no URL, as it is written, and its words.
    #[n(1)] pub(crate) malformed: Vec<(String, String)>,
    /// The hashes of its ids and named anchors, in order. `None` if not all of the page was read.
    #[n(2)] pub(crate) anchors: Option<Vec<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct Citation {
    /// Its index in the page's list of links.
    #[n(0)] pub link: u32,
    /// Empty unless it should name an anchor.
    #[n(1)] pub fragment: String,
    #[n(2)] pub label: String,
}

impl Citations {
    pub(super) fn add_anchor(&mut self, name: &str) {
        self.anchors
            .get_or_insert_default()
            .push(xxh3_64(name.as_bytes()) as u32);
    }

    pub(super) fn add_link(&mut self, link: usize, href: &str, label: String) {
        let fragment = href
            .trim_ascii()
            .split_once('#')
            .map_or_default(|(_, fragment)| fragment);
        let fragment = fragment.split(":~:").next().unwrap_or_default();
        // The top needs no anchor, and a route or a list of settings is for a script.
        let is_anchor = !fragment.eq_ignore_ascii_case("top")
            && !fragment.starts_with(['/', '!'])
            && !fragment.contains('=')
            && fragment.len() <= LONGEST_TARGET;
        self.links.push(Citation {
            link: link as u32,
            fragment: if is_anchor { fragment } else { "" }.into(),
            label,
        });
    }

    /// Takes a link that is no http(s) URL. Another scheme is fine, unless it is a slip for one of those.
    pub(super) fn add_invalid(&mut self, href: &str, has_other_scheme: bool, label: String) {
        let scheme = href
            .trim_ascii()
            .split_once("://")
            .map(|(scheme, _)| scheme.to_ascii_lowercase());
        if !has_other_scheme
            || scheme.is_some_and(|scheme| {
                scheme.chars().all(|letter| "htps".contains(letter)) && scheme != "ssh"
            })
        {
            self.malformed.push((
                href[..href.floor_char_boundary(LONGEST_TARGET)].into(),
                label,
            ));
        }
    }

    /// Whether a fragment leads nowhere in this page. Some sites prefix the ids that their users write.
    pub(crate) fn lacks(&self, fragment: &str) -> bool {
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        let has = |anchors: &Vec<u32>, name: &str| {
            anchors
                .binary_search(&(xxh3_64(name.as_bytes()) as u32))
                .is_ok()
        };
        self.anchors.as_ref().is_some_and(|anchors| {
            !has(anchors, fragment)
                && !has(anchors, &decoded)
                && !has(anchors, &format!("user-content-{decoded}"))
        })
    }
}

/// A link's words on one line.
pub(super) fn label(written: &str) -> String {
    let mut label = String::new();
    push_words(&htmlize::unescape(written), &mut label);
    label.truncate(label.floor_char_boundary(LONGEST_LABEL));
    label
}
