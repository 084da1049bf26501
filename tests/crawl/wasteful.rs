//! Generated sites that look wasteful and are not. Each text on them has to be fetched.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::common::*;
use crate::support::server::Response;

/// Each page's body, by its path and query.
#[derive(Default)]
struct Site {
    pages: BTreeMap<String, String>,
    /// What the home page links.
    entries: Vec<String>,
}

impl Site {
    fn add(&mut self, target: &str, body: String) {
        self.pages.insert(target.into(), body);
    }

    /// A parameter that matters on one page in ten, with no pattern to it.
    fn rare_variants(&mut self, random: &mut Rng) {
        for item in 0..random.usize(200..400) {
            let (plain, variant) = (format!("/goods/{item}"), format!("/goods/{item}?view=more"));
            let body = format!("<p>{}</p>{}", prose(random.u64(..)), anchors([&variant]));
            let more = if random.u8(..10) == 0 {
                prose(random.u64(..))
            } else {
                String::new()
            };
            self.add(&variant, format!("{body}<p>{more}</p>"));
            self.add(&plain, body);
            self.entries.push(plain);
        }
    }

    /// A list that disowns its later pages, which alone link their items.
    fn disowned_list(&mut self, random: &mut Rng, name: &str, head: &str) {
        let has_titles = random.bool();
        for page in 1..=120 {
            let mut body = format!(
                "{head}<title>List</title>{}",
                anchors((page < 120).then(|| format!("/{name}?page={}", page + 1)))
            );
            for item in page * 2..page * 2 + 2 {
                let (target, text) = (format!("/{name}/item/{item}"), prose(random.u64(..)));
                body += &format!(
                    "<a href='{target}'>{}</a>",
                    if has_titles { &text[..20] } else { "More" }
                );
                self.add(&target, text);
            }
            self.add(&format!("/{name}?page={page}"), body);
        }
        self.entries.push(format!("/{name}?page=1"));
    }

    /// A `noindex` archive whose first pages list only posts that the home page links too.
    fn archive(&mut self, random: &mut Rng) {
        let path = [
            |page| format!("/archive?page={page}"),
            |page| format!("/archive/page/{page}"),
        ][random.usize(..2)];
        for page in 1..=80 {
            let (target, text) = (format!("/post/{page}"), prose(random.u64(..)));
            let next = anchors((page < 80).then(|| path(page + 1)));
            self.add(
                &path(page),
                format!(
                    "<meta name=robots content=noindex><a href={target}>{}</a>{next}",
                    &text[..60]
                ),
            );
            self.add(&target, text);
            self.entries.extend((page <= 40).then_some(target));
        }
        self.entries.push(path(1));
    }

    /// Pastes and pictures, under one title and ids that look like tokens.
    fn uploads(&mut self, random: &mut Rng) {
        for _ in 0..100 {
            let (id, text) = (format!("{:x}", random.u128(..)), prose(random.u64(..)));
            for (target, body) in [
                (
                    format!("/picture?key={id}"),
                    format!("<img src='/raw?key={id}'>"),
                ),
                (
                    format!("/paste?n={}", random.u16(3000..)),
                    format!("<textarea>{text}</textarea>"),
                ),
            ] {
                self.add(&target, format!("<title>Upload</title>{body}"));
                self.entries.push(target);
            }
        }
    }

    /// A chain of pages that differ in nothing but their pictures.
    fn photographs(&mut self, random: &mut Rng) {
        let (count, head) = (
            random.usize(100..200),
            ["", "<meta name=robots content=noindex>"][random.usize(..2)],
        );
        for photo in 0..count {
            let next = anchors([format!("/2024/05/photo-{}/", (photo + 1) % count)]);
            self.add(
                &format!("/2024/05/photo-{photo}/"),
                format!("{head}<title>Photo</title><img src=/media/{photo}.jpg>{next}"),
            );
        }
        self.entries.push("/2024/05/photo-0/".into());
    }

    /// One script, whose parameter is junk under one value of another and picks the content under the next.
    fn one_script(&mut self, random: &mut Rng) {
        let form = prose(random.u64(..));
        for id in 0..random.usize(150..300) {
            let [share, read] =
                ["share", "read"].map(|mode| format!("/index.php?mode={mode}&id={id}"));
            self.add(&share, form.clone());
            self.add(
                &read,
                format!("<link rel=canonical href=/>{}", prose(random.u64(..))),
            );
            self.entries.extend([share, read]);
        }
    }

    /// Language folders that copy the first but for a page or two.
    fn translations(&mut self, random: &mut Rng) {
        for page in 0..100 {
            let text = prose(random.u64(..));
            for language in ["en", "da", "ko"] {
                let target = format!("/{language}/topic-{page}.html");
                self.add(
                    &target,
                    if random.u8(..50) == 0 {
                        prose(random.u64(..))
                    } else {
                        text.clone()
                    },
                );
                self.entries.push(target);
            }
        }
    }

    /// Records that are alike but for their figures.
    fn figures(&mut self, random: &mut Rng) {
        for id in 0..random.usize(300..400) {
            let target = format!("/station?id={id}");
            self.add(
                &target,
                format!("<title>Station {id}</title><p>Rain: {} mm", random.u16(..)),
            );
            self.entries.push(target);
        }
    }
}

#[test]
fn nothing_is_lost_on_sites_that_only_look_wasteful() {
    let seeds = std::env::var("SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (mut random, mut made) = (Rng::with_seed(seed), Site::default());
        made.rare_variants(&mut random);
        made.disowned_list(
            &mut random,
            "news",
            "<meta name=robots content='noindex, follow'>",
        );
        made.disowned_list(
            &mut random,
            "shop",
            "<link rel=canonical href='/shop?page=1'>",
        );
        made.archive(&mut random);
        made.uploads(&mut random);
        made.photographs(&mut random);
        made.one_script(&mut random);
        made.translations(&mut random);
        made.figures(&mut random);
        if random.bool() {
            random.shuffle(&mut made.entries);
        }
        made.add("/", anchors(&made.entries));
        let (pages, dir) = (made.pages.clone(), Dir::new());
        let server = site(move |target| pages.get(target).map(|body| Response::html(body.clone())));
        dir.crawl(&[&server.url("/")]);

        let text_of = |target: &String| made.pages[target].replace("<p></p>", "");
        let fetched = BTreeSet::from_iter(
            dir.paths()
                .iter()
                .filter(|path| made.pages.contains_key(*path))
                .map(text_of),
        );
        let lost = Vec::from_iter(
            made.pages
                .keys()
                .filter(|target| !fetched.contains(&text_of(target))),
        );
        assert!(
            lost.is_empty(),
            "seed {seed} lost {}: {:?}",
            lost.len(),
            &lost[..lost.len().min(8)]
        );
    }
}
