//! The patterns of a crawl's URLs, with what each cost and what it brought.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::canon::Parts;

/// A segment or a value is spelled out if it has no more rivals than this, or is a fair share of them all.
const MOST_RIVALS: usize = 4;
const FAIR_SHARE: u64 = 20;
const FEWEST_URLS: u64 = 8;
/// Past this many, a new shape of URL counts as `*` throughout.
const MOST_SHAPES: usize = 100_000;
const MOST_PIECES: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct PatternCounts {
    pub requests: u64,
    /// The requests that gave a page which no earlier one had.
    pub distinct: u64,
    pub held: u64,
}

impl PatternCounts {
    fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.distinct += other.distinct;
        self.held += other.held;
    }

    fn urls(self) -> u64 {
        self.requests + self.held
    }
}

/// A URL as its host, its segments and its values, each after the text that leads up to it.
type Shape = Vec<(String, String)>;

#[derive(Default)]
pub(super) struct Patterns(HashMap<Shape, PatternCounts>);

impl Patterns {
    pub fn add(&mut self, url: &str, counts: PatternCounts) {
        let (parts, is_full) = (Parts::of(url), self.0.len() >= MOST_SHAPES);
        let segments = parts
            .path()
            .split('/')
            .skip(1)
            .map(|segment| ("/".to_owned(), segment));
        let mut params = Vec::from_iter(
            parts
                .likely_pairs()
                .map(|pair| pair.split_once('=').unwrap_or((pair, ""))),
        );
        params.sort_unstable();
        let params = params.into_iter().enumerate().map(|(at, (name, value))| {
            (format!("{}{name}=", if at == 0 { '?' } else { '&' }), value)
        });
        let pieces = segments
            .chain(params)
            .take(MOST_PIECES)
            .map(|(lead, piece)| {
                (
                    lead,
                    if is_full || is_id(piece) { "*" } else { piece }.into(),
                )
            });
        let shape = [(String::new(), parts.authority().into())]
            .into_iter()
            .chain(pieces)
            .collect();
        self.0.entry(shape).or_default().add(counts);
    }

    /// The patterns, those with the most URLs first.
    pub fn finish(mut self) -> Vec<(String, PatternCounts)> {
        for at in 1..=MOST_PIECES {
            self.generalise(at);
        }
        let text = |shape: Shape| {
            shape
                .into_iter()
                .flat_map(|(lead, piece)| [lead, piece])
                .collect()
        };
        let mut rows: Vec<(String, _)> = self
            .0
            .into_iter()
            .map(|(shape, counts)| (text(shape), counts))
            .collect();
        rows.sort_unstable_by(|a, b| (Reverse(a.1.urls()), &a.0).cmp(&(Reverse(b.1.urls()), &b.0)));
        rows
    }

    /// Puts `*` for the piece at one position, where shapes that agree up to there have many.
    fn generalise(&mut self, at: usize) {
        let context = |shape: &Shape| {
            (
                shape[..at].to_vec(),
                Vec::from_iter(shape[at..].iter().map(|(lead, _)| lead.clone())),
            )
        };
        let mut rivals = HashMap::<_, (u64, HashMap<String, u64>)>::default();
        let longer = Vec::from_iter(self.0.extract_if(|shape, _| shape.len() > at));
        for (shape, counts) in &longer {
            let (all, each) = rivals.entry(context(shape)).or_default();
            *all += counts.urls();
            *each.entry(shape[at].1.clone()).or_default() += counts.urls();
        }
        for (mut shape, counts) in longer {
            let (all, each) = &rivals[&context(&shape)];
            if each.len() > MOST_RIVALS && each[&shape[at].1] < (all / FAIR_SHARE).max(FEWEST_URLS)
            {
                shape[at].1 = "*".into();
            }
            self.0.entry(shape).or_default().add(counts);
        }
    }
}

/// A number or a slug.
fn is_id(piece: &str) -> bool {
    piece.bytes().any(|byte| byte.is_ascii_digit()) || piece.matches(['-', '_']).count() >= 2
}

pub(super) fn masked_path(path: &str) -> String {
    Vec::from_iter(
        path.split('/')
            .map(|segment| if is_id(segment) { "*" } else { segment }),
    )
    .join("/")
}
