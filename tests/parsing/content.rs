//! Main content as Markdown and as text.

use bloomcrawl::page::Content;

use crate::support::HTML;

const PROSE: &str = "Oaks grow slowly, and a wood of them takes longer to mature than any forester lives, so each plants for the next.";

fn content(html: &str) -> Content {
    Content::of(
        html.as_bytes(),
        "https://user:secret@a.test/trees/oak",
        HTML,
    )
    .unwrap()
}

#[test]
fn structure_is_kept_and_the_surround_is_not() {
    let page = content(&format!(
        "<nav><a href=/>Home</a></nav><div class=sidebar><a href=/ash>Ash</a></div><article><h1>Oak<a href=#oak>¶</a></h1><p>{PROSE}
        <p>{PROSE} See <a href='../elm?a=1&amp;b=2'>the elm</a>, <a href='javascript:x()'>this</a> and 2<sup>31</sup> *stars* &lt;b&gt;.
        <h2>Kinds</h2><ol start=3><li>The sessile oak<ul><li>grows on hills</ul><li>The cork oak</ol>
        <table><tr><th>Name<th>Height<tr><td>Red|oak<td>28</table>
        <div class=highlight-python><pre><span>if</span> a &lt; b:\n\n\tprint('```')  \n</pre></div><p>{PROSE} The end.</article><footer>Imprint</footer>"
    ));
    let expected = format!(
        "# Oak\n\n{PROSE}\n\n{PROSE} See [the elm](https://a.test/elm?a=1&b=2), this and 2<sup>31</sup> \\*stars\\* \\<b>.\n\n## Kinds\n\n\
        3. The sessile oak\n   - grows on hills\n4. The cork oak\n\n| Name | Height |\n| - | - |\n| Red\\|oak | 28 |\n\n\
        ````python\nif a < b:\n\n\tprint('```')  \n````\n\n{PROSE} The end."
    );
    assert_eq!(page.markdown, expected);
    assert!(
        page.text.contains("2^31 *stars* <b>.\nKinds") && page.text.contains("Red|oak\t28"),
        "{}",
        page.text
    );
}

#[test]
fn a_drawing_that_closes_itself_cuts_nothing_off() {
    let page = content(&format!(
        "<article><p>{PROSE}</p><svg class=icon /><p>{PROSE} The end.</article>"
    ));
    assert!(page.text.ends_with("The end."), "{}", page.text);
}

/// The Markdown of some markup that lies in the middle of an article.
fn in_article(html: &str) -> String {
    let around = format!("<p>{PROSE}</p>").repeat(3);
    let page = content(&format!("<article>{around}{html}{around}</article>"));
    page.markdown.replace(PROSE, "").trim().into()
}

#[test]
fn every_cell_of_a_table_stays_in_its_column() {
    for (rows, expected) in [
        (
            "<tr><td>Red oak<td>28<tr><td>Cork oak<td>20",
            "|   |   |\n| - | - |\n| Red oak | 28 |\n| Cork oak | 20 |",
        ),
        (
            "<tr><th>Height<td>28<tr><th>Age<td>300",
            "|   |   |\n| - | - |\n| Height | 28 |\n| Age | 300 |",
        ),
        (
            "<tr><td><th>Oak<tr><th>Height<td>28",
            "|   | Oak |\n| - | - |\n| Height | 28 |",
        ),
        (
            "<thead><tr><th rowspan=2>Tree<th colspan=2>Height<th>Age<tr><th>Least<th>Most<th>Years</thead><tr><td>Oak<td>20<td>40<td>300",
            "| Tree | Height |   | Age |\n| - | - | - | - |\n|   | Least | Most | Years |\n| Oak | 20 | 40 | 300 |",
        ),
    ] {
        assert_eq!(in_article(&format!("<table>{rows}</table>")), expected);
    }
}

#[test]
fn a_table_with_one_wide_row_does_not_swell() {
    let rows = "<td>a".repeat(250) + &"<tr><td>b".repeat(1000);
    let markdown = in_article(&format!("<table><tr>{rows}</table>"));
    assert!(
        (2500..10_000).contains(&markdown.len()),
        "{}",
        markdown.len()
    );
}

#[test]
fn marks_that_carry_meaning_are_kept_and_line_numbers_are_not() {
    for (html, expected) in [
        (
            "<p>It costs <del>ten </del>eight, and is <s>not</s> sold.",
            "It costs ~~ten~~ eight, and is ~~not~~ sold.",
        ),
        (
            "<ul><li><input type=checkbox checked> Sow<li><label><input type=checkbox></label>Fell</ul>",
            "- [x] Sow\n- [ ] Fell",
        ),
        (
            "<p><a href=big.png><img src=leaf.png alt='A leaf'></a></p>",
            "![A leaf](https://a.test/trees/leaf.png)",
        ),
        (
            "<div class=tabs><label for=a>Linux</label><label for=b>Windows</label></div><pre>a</pre>",
            "Linux\n\nWindows\n\n```\na\n```",
        ),
        (
            "<p>Load <code><a href=m>mod_a</a></code> first.",
            "Load [`mod_a`](https://a.test/trees/m) first.",
        ),
        (
            "<figure><blockquote><p>Sow early.</blockquote><figcaption>A saying</figcaption></figure>",
            "> Sow early.\n\nA saying",
        ),
        (
            "<div class=fragment><div class=line>a</div>\n<div class=line> b</div>\n<div class=ttc>Tip</div></div>",
            "```\na\n b\n```",
        ),
        (
            "<table><tr><td><pre>1<br>2</pre><td><pre>a<br>b</pre></table>",
            "```\na\nb\n```",
        ),
        (
            "<pre class=linenos><span class=ln>1</span>a\n<span class=ln>2</span>b</pre>",
            "```\na\nb\n```",
        ),
    ] {
        assert_eq!(in_article(html), expected);
    }
}

#[test]
fn a_section_is_kept_whatever_it_is_called_and_an_advert_is_not() {
    let sentence = "Two trees may be joined at the root, and then feed each other.";
    for html in [
        format!("<section id=shared-memory><p>{sentence}</section>"),
        format!("<div><a id=never-closed />{sentence}</a></div>"),
        format!("<aside role=note><p>{sentence}</aside>"),
    ] {
        assert_eq!(in_article(&html), sentence, "{html}");
    }
    let boxed = format!("<div class=sharing><p>{sentence}</div>");
    assert_eq!(in_article(&boxed), "");
    assert!(in_article(&format!("{boxed}<pre>a</pre>")).starts_with(sentence));
}

#[test]
fn a_manual_runs_from_its_headline_to_its_last_section_but_not_to_its_footer_or_comments() {
    let page = content(&format!(
        "<title>oak(1)</title><div id=top>All trees</div><div id=header><h1>oak(1) Manual</h1><p>Plants an oak.</div>
        <div id=content>{}</div><section id=share><p>Give acorns away.</section>
        <section id=comments><p>First!</section><div id=footer>Made on Monday</div>",
        format!("<p>{PROSE}").repeat(6)
    ));
    assert_eq!(
        page.text.replace(&format!("{PROSE}\n"), ""),
        "oak(1) Manual\nPlants an oak.\nGive acorns away."
    );
}

#[test]
fn a_menu_of_bare_links_and_a_list_of_comments_stay_out() {
    let (menu, prose) = (
        "<a href=/>Home</a> | <a href=/ash>Ash</a>",
        format!("<p>{PROSE}").repeat(6),
    );
    for html in [
        format!("{menu}<div>{prose}</div>"),
        format!("<div>{prose}</p><ol class=commentlist><li>First, and proud of it</ol></div>"),
    ] {
        assert_eq!(content(&html).text.replace(PROSE, "").trim(), "", "{html}");
    }
}

#[test]
fn a_page_past_the_limits_falls_back_to_its_visible_text() {
    let page = content(&format!("<p>One *{}Two", "<div>".repeat(5000)));
    assert_eq!(
        (&page.text[..], &page.markdown[..]),
        ("One *\nTwo", "One \\*\n\nTwo")
    );
    assert!(
        content(&format!("{}Deep", "<blockquote>".repeat(400)))
            .text
            .contains("Deep")
    );
}

#[test]
fn only_documents_have_content() {
    let of = |content_type| {
        Content::of(b"# Oak", "https://a.test/", Some(content_type)).map(|content| content.markdown)
    };
    assert_eq!(
        (of("text/markdown"), of("text/css"), of("image/png")),
        (Some("# Oak".into()), None, None)
    );
    assert_eq!(
        Content::of(b"RIFF\0\0WAVE", "https://a.test/", Some("text/plain")),
        None
    );
    assert_eq!(
        Content::of(b"<script>x()</script>", "https://a.test/", HTML),
        None
    );
}

#[test]
fn a_paragraph_may_end_in_the_name_of_a_button() {
    let page = content(&format!(
        "<article><p>{PROSE} {PROSE}<p>To order saplings of any of these kinds, send us an email<p>{PROSE} And so on.</article>"
    ));
    assert!(page.text.contains("send us an email"), "{}", page.text);
}

#[test]
fn a_post_starts_with_its_heading_whatever_its_length() {
    for body in ["<p>Short.".into(), format!("<p>{PROSE}").repeat(5)] {
        let page = content(&format!(
            "<div id=page><a class=skip-link href=#content>Skip to content</a><header id=masthead><p class=site-title><a href=/>Blog</a></header>
            <main id=content><article><header class=entry-header><h1 class=entry-title>Oak</h1></header><div class=entry-content>{body}</div></article></main></div>"
        ));
        assert!(page.markdown.starts_with("# Oak\n\n"), "{}", page.markdown);
    }
}

#[test]
fn a_formula_is_its_tex_once_and_never_markup() {
    let mathml = r"<math><semantics><mi>a</mi><mn>2</mn><annotation encoding=application/x-tex>a_i^2 \cdot b_i</annotation></semantics></math>";
    for formula in [
        mathml,
        &format!("<span class=katex><span>{mathml}</span><span aria-hidden=true>a2</span></span>"),
        r"<span class=mwe-math-element><span style=display:none><math alttext='a_i^2 \cdot b_i'><mi>a</mi></math></span><img src=a alt=a></span>",
        r"<span class='math notranslate'>\(a_i^2 \cdot b_i\)</span>",
        r"<span class='math inline'>a_i^2 \cdot b_i</span>",
        r"<span class=MathJax_Preview>a2</span><script type=math/tex>a_i^2 \cdot b_i</script>",
    ] {
        let written = in_article(&format!("<p>It grows by {formula} a year."));
        assert_eq!(written, r"It grows by $a_i^2 \cdot b_i$ a year.");
    }
    for (markup, expected) in [
        (
            "<div class=math>\\[\nx_1 \\\\\n y_1\\]</div>",
            r"$$x_1 \\ y_1$$",
        ),
        (
            r"<p class=math>\(&lt;img src=x> [a](b)\)",
            "$< img src=x> [a] (b)$",
        ),
        (r"<p class=math>\(a]: b\) or \(c\)", "$a] : b$ or $c$"),
        ("<p class=math>\\[5\\% % of it\n+ c\\]", r"$$5\% + c$$"),
        (
            "<p><span class='math inline'><em>a</em> + <em>b</em></span>",
            "*a* + *b*",
        ),
        (
            "<p class=katex>So <math alttext=x></math> holds.",
            "So $x$ holds.",
        ),
        (r"<p>Type \(a_1\).", r"Type \\(a\_1\\)."),
        (
            r"<script src=/mathjax.js></script><p>So \(a_1\) and $b_1$ cost $5 or $6, as <code>\(c\)</code> says.",
            r"So $a_1$ and $b_1$ cost \$5 or \$6, as `\(c\)` says.",
        ),
        (r"<p class=math>A class of *math*", r"A class of \*math\*"),
        (
            r"<p>Its <var>a_b *c*</var> is no formula.",
            r"Its a\_b \*c\* is no formula.",
        ),
    ] {
        assert_eq!(in_article(markup), expected);
    }
}

#[test]
fn the_entities_of_a_doctype_are_no_text() {
    let xhtml = b"<?xml version='1.0'?>\n<!DOCTYPE html [\n<!ENTITY nbsp '&#xA0;'>\n]><html><p>Oaks</p></html>";
    let page = Content::of(xhtml, "https://a.test/", Some("application/xhtml+xml"));
    assert_eq!(page.unwrap().text, "Oaks");
}

#[test]
fn an_application_keeps_its_boxes_and_the_fields_of_its_forms() {
    let (prose, sentence) = (
        format!("<p>{PROSE}</p>").repeat(3),
        "Two trees may be joined at the root, and then feed each other.",
    );
    let page = content(&format!(
        "{prose}<div class=sharing><p>{sentence}</div><form><table><tr><th>Status<td>unread</table></form><form>Sign up</form>{prose}"
    ));
    assert_eq!(
        page.text.replace(PROSE, "").trim(),
        format!("{sentence}\nStatus\tunread")
    );
}
