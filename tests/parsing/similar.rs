//! Near-duplicates.

use std::collections::{BTreeSet, HashSet};

use bloomcrawl::page::{self, Signature, Wants, near_groups, readable_text};
use fastrand::Rng;

use crate::support::{HTML, PAGE_URL, manual_pages};

fn signature(html: &str) -> Option<Signature> {
    let wants = Wants {
        signature: true,
        ..Wants::default()
    };
    page::read(html.as_bytes(), PAGE_URL, HTML, &wants).signature
}

fn prose(seed: u64, words: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    (0..words).map(|_| format!("w{} ", rng.u16(..))).collect()
}

#[test]
fn a_small_edit_is_near_and_half_a_page_is_not() {
    let page = |end: String| signature(&format!("<p>{}{end}", prose(1, 200))).unwrap();
    assert!(page(String::new()).is_near(page(prose(2, 5))));
    assert!(!page(prose(2, 200)).is_near(page(prose(3, 200))));
    assert_eq!(signature(&prose(1, 19)), None);
    assert!(signature(&"漢字仮名".repeat(10)).is_some());
}

#[test]
fn what_surrounds_the_main_text_does_not_count() {
    let (own, shared) = (prose(1, 40), prose(2, 2000));
    for template in [
        "<nav>SHARED</nav><p>OWN",
        "<header><p>SHARED</header>OWN<footer>SHARED</footer><aside>SHARED</aside>",
        "<body class=sidebar><div class='wide site-footer'>SHARED</div><div class=has-sidebar>OWN",
        "<div role=navigation>SHARED</div>OWN",
        "<ul><li><a href=/>SHARED</a> &raquo; <a href=/>Home</a></ul>OWN",
        "<p>SHARED<div class=page-nav><main><header>OWN</header></main></div><p>SHARED",
    ] {
        let html = template.replace("OWN", &own).replace("SHARED", &shared);
        assert_eq!(signature(&html), Signature::of_text(&own), "{template}");
    }
}

#[test]
fn groups_hold_the_near_and_the_equal_in_order() {
    let of = |seed, words| Signature::of_text(&prose(seed, words)).unwrap();
    let mut signatures = vec![of(1, 200), of(2, 200), of(3, 200), of(1, 190), of(2, 210)];
    signatures.extend(vec![of(4, 200); 50_000]);
    let equal: Vec<u32> = (5..50_005).collect();
    assert_eq!(near_groups(&signatures), [vec![0, 3], vec![1, 4], equal]);
    assert!(near_groups(&[]).is_empty());
}

/// Rewords one word in a hundred of the paragraphs, at least one, and adds a dated line.
fn edited(html: &str, rng: &mut Rng) -> String {
    let mut spaces = Vec::new();
    for (start, _) in html.match_indices("<p>") {
        let text = html[start + 3..].split('<').next().unwrap();
        let word_ends = text.match_indices(' ').map(|(at, _)| start + 3 + at);
        spaces.extend(word_ends.filter(|&at| html.as_bytes()[at - 1].is_ascii_alphabetic()));
    }
    rng.shuffle(&mut spaces);
    let words = readable_text(html.as_bytes(), HTML)
        .split_whitespace()
        .count();
    spaces.truncate(words.div_ceil(100));
    spaces.sort_unstable();
    let mut copy = html.to_owned();
    for &at in spaces.iter().rev() {
        copy.insert_str(at, "ish");
    }
    copy.replacen("</p>", &format!(" Updated on day {}.</p>", rng.u16(..)), 1)
}

#[test]
#[ignore = "needs Debian's postgresql-doc-15 and python3-doc"]
fn edited_manual_pages_are_found_with_precision_and_recall() {
    let mut rng = Rng::with_seed(1);
    let (mut signatures, mut origins) = (Vec::new(), Vec::new());
    for (name, body) in manual_pages() {
        let html = String::from_utf8(body).unwrap();
        if let Some(original) = signature(&html) {
            signatures.extend([original, signature(&edited(&html, &mut rng)).unwrap()]);
            origins.push(name);
        }
    }
    // Any two different pages in one group count as wrong, however alike the manual made them.
    let mut found = HashSet::new();
    let mut confused = BTreeSet::new();
    for group in near_groups(&signatures) {
        for (position, &a) in group.iter().enumerate() {
            for &b in &group[..position] {
                found.insert((a, b));
                if a / 2 != b / 2 {
                    confused.insert((&origins[a as usize / 2], &origins[b as usize / 2]));
                }
            }
        }
    }
    let right = found.iter().filter(|(a, b)| a / 2 == b / 2).count() as f64;
    let (precision, recall) = (right / found.len() as f64, right / origins.len() as f64);
    println!(
        "{} pages: precision {precision:.3}, recall {recall:.3}",
        origins.len()
    );
    println!("different pages in one group: {confused:#?}");
    assert!(precision >= 0.9 && recall >= 0.9);
}
