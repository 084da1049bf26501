//! A page's main content, as Markdown and as plain text.
//!
//! The `trafilatura` crate chooses the text. It also rewrites lists, tables and code as it goes, so it
//! gets a marked copy of the page, and what it has chosen is then written from the page's own tree.

mod choice;
mod clean;
mod formula;
mod gaps;
mod markdown;
mod outline;
mod restore;
mod table;

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use outline::Outline;

use super::format::{Format, Source, Syntax};
use super::skim::skim_tags;
use super::tag::StartTag;
use super::tree::{MAX_TIME, build_tree};
use super::{readable_text, text};

/// What a page says, without what its site repeats around it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    /// With headings, lists, tables, absolute links and fenced code.
    pub markdown: String,
    /// With each block on its own line.
    pub text: String,
}

/// The form in which content is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum ContentFormat {
    /// With headings, lists, tables, links and code blocks
    #[default]
    Markdown,
    /// Plain text, with each block on its own line
    Text,
}

impl Content {
    /// The content of the `body` that `url` answered with, unless it is no document or has no text.
    ///
    /// ```
    /// use bloomcrawl::page::Content;
    ///
    /// let body = b"<nav><a href=/>Home</a></nav><h1>Chips</h1><p>Best with <a href=fish>fish</a>.";
    /// let content = Content::of(body, "https://example.com/", Some("text/html")).unwrap();
    /// assert_eq!(content.markdown, "# Chips\n\nBest with [fish](https://example.com/fish).");
    /// ```
    pub fn of(body: &[u8], url: &str, content_type: Option<&str>) -> Option<Self> {
        let format = Format::of_body(body, content_type);
        let content = if format.is_html() {
            let source = Source::of_markup(body, content_type, format);
            let chosen = catch_unwind(AssertUnwindSafe(|| Self::of_markup(&source, url)));
            chosen
                .ok()
                .flatten()
                .unwrap_or_else(|| Self::of_visible_text(readable_text(body, content_type)))
        } else {
            let text = Self::is_document(content_type).then(|| readable_text(body, content_type));
            // Servers call many a binary file plain text.
            let text = text.filter(|text| !text.contains('\0'))?;
            Self {
                markdown: text.clone(),
                text,
            }
        };
        (!content.text.trim().is_empty()).then_some(content)
    }

    /// Whether a body of this type may have content.
    pub fn is_document(content_type: Option<&str>) -> bool {
        Format::of(content_type).may_be_html()
            || matches!(
                Syntax::of(content_type),
                Some(Syntax::Plain | Syntax::Markdown)
            )
    }

    /// One of its two forms.
    pub fn into_form(self, format: ContentFormat) -> String {
        match format {
            ContentFormat::Markdown => self.markdown,
            ContentFormat::Text => self.text,
        }
    }

    fn of_markup(source: &Source, url: &str) -> Option<Self> {
        let (tree, built) =
            build_tree(&without_code(&source.text), None, Instant::now() + MAX_TIME);
        built.ok()?;
        let outline = Outline::of(&tree, formula::has_typesetter(&source.text));
        let html = clean::html(&outline, &choice::kept(&outline), url, source.encoding);
        let text = Some(text::visible_text(&html)).filter(|text| !text.is_empty())?;
        Some(Self {
            markdown: markdown::of(&html)?,
            text,
        })
    }

    fn of_visible_text(text: String) -> Self {
        let mut markdown = String::with_capacity(text.len());
        for letter in text.chars() {
            match letter {
                '\n' => markdown.push('\n'),
                '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '#' => markdown.push('\\'),
                _ => {}
            }
            markdown.push(letter);
        }
        Self { markdown, text }
    }
}

/// Scripts, styles and icons are often most of a page, and a skim passes them far faster than a tree is built.
fn without_code(html: &str) -> String {
    let (mut lean, mut rest) = (String::new(), html);
    let is_data =
        |kind: &str| kind == "application/ld+json" || kind.starts_with(formula::SCRIPT_TYPE);
    skim_tags(html, |name, tag| {
        let inside = match name {
            b"script" if !tag.raw_attribute("type").is_some_and(is_data) => tag.raw_text("script"),
            b"style" => tag.raw_text("style"),
            b"svg" if !tag.is_self_closing() => Some(tag.raw_text("svg"))
                .filter(|drawing| !drawing.contains("<text"))
                .unwrap_or_default(),
            _ => "",
        };
        if let Some(before) = rest.len().checked_sub(tag.after().len()) {
            lean += &rest[..before];
            rest = &tag.after()[inside.len()..];
        }
        ControlFlow::Continue(())
    });
    lean + rest
}
