//! Formulas, as the TeX that they were written in. The text of a typeset one is only its letters: a²/b would be `a2b`.

use scraper::ElementRef;
use scraper::node::Element;

use super::outline::has_any;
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

impl<'a> Formula<'a> {
    /// The formula that an element is, if it says what its TeX was.
    pub fn of_element(node: ElementRef<'a>) -> Option<Self> {
        let element = node.value();
        if element.name() == "script" {
            let mode = element.attr("type")?.strip_prefix(SCRIPT_TYPE)?;
            return Self::new(node.text().next()?, mode.contains("display"));
        }
        // KaTeX and MediaWiki put MathML beside a copy that is only for the eye.
        if element.name() != "math" && !has_any(element, "class", &["katex", "mwe-math-element"]) {
            return None;
        }
        let math = (node.descendent_elements()).find(|inner| inner.value().name() == "math")?;
        let annotation = (math.descendent_elements())
            .find(|inner| inner.attr("encoding") == Some("application/x-tex"));
        let tex = annotation.and_then(|annotation| annotation.text().next());
        Self::new(
            tex.or(math.attr("alttext"))?,
            math.attr("display") == Some("block"),
        )
    }

    /// The formula that a text is, if its parent marks it for a script to typeset.
    pub fn of_text(parent: &Element, text: &'a str) -> Option<Self> {
        let is = |classes: &[&str]| has_any(parent, "class", classes);
        if !is(&["math", "arithmatex"]) {
            return None;
        }
        let text = text.trim();
        let delimited = DELIMITERS.iter().find_map(|&(opening, closing, is_block)| {
            Some((text.strip_prefix(opening)?.strip_suffix(closing)?, is_block))
        });
        match delimited {
            Some((tex, is_block)) => Self::new(tex, is_block),
            None if text.starts_with(r"\begin{") || is(&["display"]) => Self::new(text, true),
            None => Self::new(text, false).filter(|_| is(&["inline"])),
        }
    }

    /// A backtick cannot be escaped in TeX, and would pair with that of some later code.
    fn new(tex: &'a str, is_block: bool) -> Option<Self> {
        let tex = tex.trim();
        (!tex.is_empty() && !tex.contains('`')).then_some(Self { tex, is_block })
    }

    /// On one line, between dollar signs. TeX ignores the added spaces, which keep a reader of
    /// Markdown that knows no formulas from seeing a tag or a link.
    pub fn written(self) -> String {
        let (mut tex, sign) = (String::new(), if self.is_block { "$$" } else { "$" });
        push_words(&self.tex.replace('<', "< ").replace("](", "] ("), &mut tex);
        format!("{sign}{tex}{sign}")
    }
}
