//! Where a page's sidebars are. Their latest comments and random posts differ from one request to the
//! next, and that is no change of the page.

use std::ops::Range;

use memchr::memmem::{find, find_iter};

/// Each costs a search of the page, and a page with more has notes, not sidebars.
const MOST: usize = 8;

/// The addresses in memory of the `<aside>` elements that are outside `<main>` and `<article>`, and are not called notes.
#[derive(Clone, Default)]
pub(super) struct Sidebars(Vec<Range<usize>>);

impl Sidebars {
    /// The search is rough, and where it is unsure the text counts as the page's own.
    pub fn of(html: &str) -> Self {
        let (bytes, base) = (html.as_bytes(), html.as_ptr().addr());
        let sidebar = |start: usize| {
            let (before, rest) = bytes.split_at(start);
            let tag = &rest[..find(rest, b">")?];
            if find(tag, b"note").is_some() {
                return None;
            }
            // A search backwards is many times slower.
            let is_open = |(open, close)| {
                find_iter(before, open)
                    .last()
                    .is_some_and(|at| find(&before[at..], close).is_none())
            };
            let inner = &rest[..find(rest, b"</aside")?];
            let is_content = [
                (&b"<main"[..], &b"</main"[..]),
                (b"<article", b"</article"),
                (b"<script", b"</script"),
            ]
            .into_iter()
            .any(is_open)
                || find(inner, b"<main").or(find(inner, b"<h1")).is_some();
            (!is_content).then_some(base + start..base + start + inner.len())
        };
        Self(
            find_iter(bytes, b"<aside")
                .take(MOST)
                .filter_map(sidebar)
                .collect(),
        )
    }

    /// Whether a part of the page starts in one.
    #[inline(always)]
    pub fn hold(&self, part: &str) -> bool {
        self.0
            .iter()
            .any(|sidebar| sidebar.contains(&part.as_ptr().addr()))
    }
}
