//! Formulas, as the TeX that they were written in. The text of a typeset one is only its letters: a²/b would be `a2b`.

use std::sync::LazyLock;

use regex::bytes::Regex;
use scraper::ElementRef;

use super::outline::has_any;
use crate::page::barrier::pattern;
use crate::page::words::push_words;

pub(super) const SCRIPT_TYPE: &str = "math/tex";
/// Each opening and closing, and whether they make a block.
const DELIMITERS: [(&str, &str, bool); 4] = [
    (r"\(", r"\)", false),
    (r"\[", r"\]", true),
    ("$$", "$$", true),
    ("$", "$", false),
];

#[derive(Clone, Copy)]
pub(super) struct Formula<'a> {
    pub tex: &'a str,
    pub is_block: bool,
}

/// Whether a page loads a script that typesets the TeX in its text.
pub(super) fn has_typesetter(html: &str) -> bool {
    static SCRIPT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"<script[^<>]*(mathjax|katex)|(?-i:MathJax)(\.Hub|\s*=)"));
    SCRIPT.is_match(html.as_bytes())
}

impl<'a> Formula<'a> {
    /// The formula that an element is, if it says what its TeX was.
    pub fn of_element(node: ElementRef<'a>) -> Option<Self> {
        let is = |classes: &[&str]| has_any(node.value(), "class", classes);
        match node.value().name() {
            "script" => {
                let mode = node.attr("type")?.strip_prefix(SCRIPT_TYPE)?;
                Self::new(node.text().next()?, mode.contains("display"))
            }
            "math" => {
                let annotation = (node.descendent_elements())
                    .find(|inner| inner.attr("encoding") == Some("application/x-tex"));
                let tex = annotation.and_then(|annotation| annotation.text().next());
                Self::new(
                    tex.or(node.attr("alttext"))?,
                    node.attr("display") == Some("block"),
                )
            }
            // KaTeX and MediaWiki put MathML first, and then a copy that is only for the eye.
            "span" if is(&["katex", "mwe-math-element"]) => {
                let mut first = node.descendent_elements().take(3);
                Self::of_element(first.find(|inner| inner.value().name() == "math")?)
            }
            // Pandoc leaves the delimiters out for KaTeX.
            "span"
                if is(&["math"]) && is(&["inline", "display"]) && node.children().count() == 1 =>
            {
                let text = node.first_child()?.value().as_text()?;
                Self::new(text, is(&["display"])).filter(|_| Self::first_in(text).is_none())
            }
            _ => None,
        }
    }

    /// The first formula between delimiters, with the text before it and after it.
    pub fn first_in(text: &'a str) -> Option<(&'a str, Self, &'a str)> {
        for (at, _) in text.match_indices(['\\', '$']) {
            let (before, rest) = text.split_at(at);
            let found = DELIMITERS
                .iter()
                .find(|(opening, ..)| rest.starts_with(opening));
            let Some(&(opening, closing, is_block)) = found else {
                continue;
            };
            let (tex, after) = rest[opening.len()..].split_once(closing)?;
            // This is Pandoc's rule, by which "$5 or $6" and "$5-$6" are prices.
            let is_price = opening == "$"
                && (tex.trim() != tex || after.starts_with(|next: char| next.is_ascii_digit()));
            if !is_price {
                return Some((before, Self::new(tex, is_block)?, after));
            }
        }
        None
    }

    /// A backtick cannot be escaped in TeX, and would pair with that of some later code.
    fn new(tex: &'a str, is_block: bool) -> Option<Self> {
        let tex = tex.trim();
        (!tex.is_empty() && !tex.contains('`')).then_some(Self { tex, is_block })
    }

    /// On one line, between dollar signs. TeX ignores the added spaces, which keep a reader of
    /// Markdown that knows no formulas from seeing a tag or a link.
    pub fn written(self) -> String {
        let lines = String::from_iter(self.tex.split_inclusive('\n').flat_map(|line| {
            // A comment would run on through the lines that are joined to it.
            let mut signs = line.match_indices('%').map(|(at, _)| &line[..at]);
            let code = signs.find(|code| line.ends_with('\n') && !code.ends_with('\\'));
            [code.unwrap_or(line), " "]
        }));
        let spaced = lines
            .replace('<', "< ")
            .replace("](", "] (")
            .replace("]:", "] :");
        let (mut tex, sign) = (String::new(), if self.is_block { "$$" } else { "$" });
        push_words(&spaced, &mut tex);
        format!("{sign}{tex}{sign}")
    }
}
