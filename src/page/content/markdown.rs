//! Turns the plain HTML that `clean` writes into Markdown.

use std::sync::LazyLock;

use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, HandlerResult, Handlers};
use htmd::options::{BulletListMarker, HrStyle, Options};

pub(super) fn of(html: &str) -> Option<String> {
    static CONVERTER: LazyLock<HtmlToMarkdown> = LazyLock::new(|| {
        let options = Options {
            bullet_list_marker: BulletListMarker::Dash,
            hr_style: HrStyle::Dashes,
            ul_bullet_spacing: 1,
            ol_number_spacing: 1,
            pad_table_cells: false,
            ..Options::default()
        };
        HtmlToMarkdown::builder()
            .options(options)
            .add_handler(vec!["a"], link)
            .add_handler(vec!["sup", "sub"], as_html)
            .add_handler(vec!["del"], struck)
            .add_handler(vec!["input"], checkbox)
            .add_handler(vec!["var"], formula)
            .build()
    });
    CONVERTER.convert(html).ok()
}

/// The library would put a backslash before each `&`, which only a Markdown parser undoes.
fn link(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let href = (element.node.attr("href")?)
        .replace('(', "%28")
        .replace(')', "%29")
        .replace('\\', "%5C")
        .replace(' ', "%20");
    enclose(handlers, element, "[", &format!("]({href})"))
}

/// Markdown has no syntax of its own for these.
fn as_html(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let name = element.tag;
    enclose(
        handlers,
        element,
        &format!("<{name}>"),
        &format!("</{name}>"),
    )
}

fn struck(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    enclose(handlers, element, "~~", "~~")
}

/// TeX has no use for Markdown's escapes.
fn formula(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let tex = element.node.first_child()?;
    Some(tex.text()?.to_string().into())
}

fn checkbox(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let is_checked = element.node.attr("checked").is_some();
    Some(if is_checked { "[x] " } else { "[ ] " }.into())
}

/// White space stays outside the marks, or they would not count.
fn enclose(
    handlers: &dyn Handlers,
    element: &Element,
    opening: &str,
    closing: &str,
) -> Option<HandlerResult> {
    let words = handlers.walk_children_content(element.node, element.context);
    let (before, after) = (
        &words[..words.len() - words.trim_start().len()],
        &words[words.trim_end().len()..],
    );
    Some(format!("{before}{opening}{}{closing}{after}", words.trim()).into())
}
