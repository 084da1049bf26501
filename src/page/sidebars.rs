//! Where a page's sidebars are. Their latest comments and random posts differ from one request to the
//! next, and that is no change of the page.

use std::ops::Range;

use memchr::memmem::find;

/// Each costs a search of the page, and a page with more has notes, not sidebars.
const MOST: usize = 8;

/// The `<aside>` elements that are outside `<main>` and `<article>`, and are not called notes.
#[derive(Default)]
pub(super) struct Sidebars {
    /// Their addresses in memory.
    found: Vec<Range<usize>>,
    asides: usize,
    /// Where the last `<main>` and the last `<article>` start.
    content_starts: [Option<usize>; 2],
}

impl Sidebars {
    /// Takes the start tags of `html` in their order.
    #[inline(always)]
    pub fn note(&mut self, html: &str, name: &[u8], at_tag: &str) {
        let start = html.len() - at_tag.len();
        match name {
            b"main" => self.content_starts[0] = Some(start),
            b"article" => self.content_starts[1] = Some(start),
            b"aside" if self.asides < MOST => {
                self.asides += 1;
                self.found
                    .extend(self.sidebar(html.as_bytes().split_at(start)));
            }
            _ => {}
        }
    }

    /// The search is rough, and where it is unsure the text counts as the page's own.
    fn sidebar(&self, (before, aside): (&[u8], &[u8])) -> Option<Range<usize>> {
        let (tag, whole) = (
            &aside[..find(aside, b">")?],
            &aside[..find(aside, b"</aside")?],
        );
        let is_open = |(start, end_tag): (Option<usize>, &str)| {
            start.is_some_and(|start| find(&before[start..], end_tag.as_bytes()).is_none())
        };
        let is_content = find(tag, b"note").is_some()
            || self
                .content_starts
                .into_iter()
                .zip(["</main", "</article"])
                .any(is_open)
            || find(whole, b"<main").or(find(whole, b"<h1")).is_some();
        let Range { start, end } = whole.as_ptr_range();
        (!is_content).then_some(start.addr()..end.addr())
    }

    /// Whether a part of the page starts in one.
    #[inline(always)]
    pub fn hold(&self, part: &[u8]) -> bool {
        self.found
            .iter()
            .any(|sidebar| sidebar.contains(&part.as_ptr().addr()))
    }
}
