//! What one reply brought, and how much it weighs against its URL's kinds if that is nothing.

use enum_map::EnumMap;
use minicbor::{Decode, Encode};

use super::tally::{COPY, DECLARED};
use super::{Lead, Learner};
use crate::page::Feature;
use crate::scope::{Chain, is_dated};

/// The journal keeps this many of a page's new features. A replay takes the others for unseen.
pub(super) const MOST_JOURNALED: usize = 512;
/// One run of words may be where an excerpt was cut, and one figure a counter.
const FEWEST_NEW_RUNS: usize = 2;
const FEWEST_NEW_FILE_RUNS: usize = 8;
const FEWEST_NEW_FIGURES: usize = 4;

/// What a reply brought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Yield {
    /// Nothing that its host had not shown.
    #[default] #[n(0)] Nothing,
    /// No new words, but a title or details of its own.
    #[n(1)] Details,
    /// New text, or a new picture or file.
    #[n(2)] Content,
}

/// What was learned from one reply.
#[derive(Clone, Debug, Default, Encode, Decode)]
#[rustfmt::skip]
pub struct Finding {
    /// What it brought.
    #[n(0)] pub brought: Yield,
    /// How much it weighs against its kinds, if that was nothing. With 0 it counts neither way.
    #[n(1)] pub(super) weight: u8,
    /// The site calls it no page of its own.
    #[n(2)] pub(super) is_declared: bool,
    /// The page that led to it had nothing new itself, and has earned its request by this one.
    #[n(3)] pub(super) credits_referrer: bool,
    /// Its new features, as four bytes each.
    #[cbor(n(4), with = "minicbor::bytes")] pub(super) shown: Vec<u8>,
    /// No page before it had the same blocks.
    #[cbor(default)] #[n(5)] pub(crate) is_new_mix: bool,
}

impl Finding {
    /// Keeps what it shows, and counts it for no kind.
    pub(crate) fn disregard(&mut self) {
        self.weight = 0;
    }
}

/// What a reply has that bears on its kinds.
pub(crate) enum Observed<'a> {
    Page {
        features: &'a [(u32, Feature)],
        says_noindex: bool,
        names_other_canonical: bool,
        /// Its link has `rel=nofollow`.
        is_disowned: bool,
    },
    Redirect,
    /// A status such as 404.
    Missing {
        is_disowned: bool,
    },
}

impl Learner {
    /// Judges a reply, and remembers what it shows. `referrer` is the page that led to it.
    pub(crate) fn judge(
        &mut self,
        lead: &Lead,
        referrer: Option<&Lead>,
        observed: Observed,
    ) -> Finding {
        let (features, says_noindex, names_other_canonical, is_disowned) = match observed {
            Observed::Page {
                features,
                says_noindex,
                names_other_canonical,
                is_disowned,
            } => (features, says_noindex, names_other_canonical, is_disowned),
            Observed::Redirect => {
                return Finding {
                    weight: COPY,
                    ..Finding::default()
                };
            }
            Observed::Missing { is_disowned } => {
                return Finding {
                    weight: if is_disowned { DECLARED } else { COPY / 2 },
                    ..Finding::default()
                };
            }
        };
        let (host, rank, mut counts) = (
            lead.host(),
            lead.rank(),
            EnumMap::<Feature, usize>::default(),
        );
        let new = features
            .iter()
            .filter(|&&(hash, _)| !self.shown.has(host, rank, hash));
        let new: Vec<_> = new
            .inspect(|&&(_, feature)| counts[feature] += 1)
            .map(|&(hash, _)| hash)
            .collect();
        // The journaled ones are added when the record is applied.
        let (journaled, others) = new.split_at(new.len().min(MOST_JOURNALED));
        self.shown
            .add(host, rank, others.iter().copied(), self.text_memory());

        // Another view of what had nothing new may well have its own sizes and totals.
        let is_view = lead.barren > 0 && referrer.is_some_and(|referrer| lead.is_view_of(referrer));
        let has_content = counts[Feature::Word] > 0
            || counts[Feature::Run] >= FEWEST_NEW_RUNS
            || counts[Feature::FileRun] >= FEWEST_NEW_FILE_RUNS
            || counts[Feature::Figure] >= FEWEST_NEW_FIGURES << usize::from(is_view);
        // Where the URL has a token, one detail may be no more than that token or another.
        let details = [
            Feature::Detail,
            Feature::Run,
            Feature::FileRun,
            Feature::Figure,
        ]
        .map(|feature| counts[feature]);
        // A file that is mostly known text is a page's twin, and its own headings are no details.
        let file_runs = features
            .iter()
            .filter(|(_, feature)| *feature == Feature::FileRun)
            .count();
        let is_twin = file_runs > 2 * counts[Feature::FileRun];
        let has_details = !is_twin && details.iter().sum::<usize>() > usize::from(lead.has_token());
        let (is_copy, is_reordered) = (counts[Feature::Page] == 0, counts[Feature::Blocks] == 0);
        // A copy in another language's folder often names the first as canonical, yet one page may differ.
        let is_marked = lead.is_alternate || says_noindex || is_disowned && rank > 0;
        let is_declared = is_marked || names_other_canonical && rank > 0;
        let is_believed = lead.is_alternate || is_declared && self.believes_declarations(host);
        let is_dated = is_dated(lead.url);
        // Details count on the items of a list, but not along a calendar or through a space of filters.
        let is_item = referrer.is_none_or(|referrer| lead.is_item_of(referrer))
            && !is_dated
            && lead.chain != Chain::Deeper;
        let brought = match has_details && !is_believed && (lead.barren == 0 || is_item) {
            _ if has_content => Yield::Content,
            true => Yield::Details,
            false => Yield::Nothing,
        };
        let weight = match () {
            // A tab or a variant names its page as canonical whether it has text of its own or not.
            _ if is_believed && !is_marked => COPY + COPY / 2,
            _ if is_believed && is_copy && !lead.is_alternate => DECLARED / 2,
            _ if is_believed => DECLARED,
            // A mix of filters has a heading or a count of its own as a matter of course.
            _ if has_details && !is_dated && lead.chain != Chain::Deeper && rank < 2 => 1,
            // Its parameter is seen to do something, and that is only to sort.
            _ if is_reordered && !is_copy && rank > 0 => DECLARED,
            _ if lead.has_token() => 2 * COPY,
            // It may be a list with a long gap, and it costs one request a step.
            _ if lead.chain == Chain::Longer && !is_dated && rank < 2 => 1,
            _ if is_copy => COPY,
            _ => COPY + COPY / 2,
        };
        Finding {
            brought,
            weight,
            is_declared,
            is_new_mix: !is_reordered,
            credits_referrer: brought != Yield::Nothing && lead.barren > 0,
            shown: journaled
                .iter()
                .flat_map(|hash| hash.to_le_bytes())
                .collect(),
        }
    }
}
