//! Learning, for each host, which kinds of URL bring something new. No I/O.
//!
//! Each reply is judged by what its host has shown before, and counted for every kind that its URL
//! is of. A kind that has long brought nothing is held, but for spot checks; one hit releases it.
//! This follows DustBuster (Bar-Yossef et al., 2007) and iRobot (Cai et al., 2008).

mod finding;
mod kinds;
mod shown;
mod tally;

use foldhash::HashMap;
use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

pub(crate) use finding::Observed;
pub use finding::{Finding, Yield};
pub(crate) use kinds::Lead;
use kinds::{Kind, Trait};
use shown::Shown;
use tally::{COPY, DECLARED, Tally};

use crate::scope::{Chain, Reason};

/// A parameter or a segment with no more values than this picks a function, so each value is tried.
const MOST_SWITCHES: u32 = 8;
/// A value that this many held URLs share is tried too.
const COMMON: u32 = 16;
/// With this much of the evidence for a hold, in percent, a kind waits behind the others.
const DOUBTFUL: u64 = 25;
/// An entry, and the room that a hash table keeps free.
const TALLY_BYTES: u64 = 64;

/// Why a URL is held: the kind that it is of, and what that kind has brought.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Encode, Decode)]
#[rustfmt::skip]
pub struct Evidence {
    /// The kind, in words.
    #[n(0)] pub kind: String,
    /// How many of the kind had been fetched.
    #[n(1)] pub fetched: u32,
    /// How many of those, at the end and in a row, had brought nothing new.
    #[n(2)] pub misses: u32,
}

/// What is to be expected of a URL.
#[derive(Default)]
pub(crate) struct Outlook {
    /// From 0 to 7. The lowest is fetched first.
    pub class: u8,
    pub hold: Option<(Reason, Evidence)>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Learner {
    /// By kind. A host's own entry counts its suspects in `held`, and its pages with content in `fetched`.
    tallies: HashMap<u64, Tally>,
    shown: Shown,
    #[serde(skip)]
    memory: u64,
}

impl Learner {
    pub fn within(self, memory: u64) -> Self {
        Self { memory, ..self }
    }

    pub fn memory_bytes(&self) -> u64 {
        self.shown.memory_bytes() + self.tallies.len() as u64 * TALLY_BYTES
    }

    /// How many of a host's URLs are of a sort that might come to be held.
    pub fn suspects(&self, lead: &Lead) -> u32 {
        self.tally(lead.host()).held
    }

    /// Counts a URL of a sort that might come to be held.
    pub fn add_suspect(&mut self, lead: &Lead) {
        let host = self.tally_mut(lead.host());
        host.held = host.held.saturating_add(1);
    }

    pub fn add_held(&mut self, lead: &Lead) {
        for kind in lead.kinds() {
            let tally = self.tally_mut(kind.id);
            tally.held = tally.held.saturating_add(1);
        }
    }

    /// Counts a reply, and says whether that may release a URL that is held.
    pub fn add(&mut self, lead: &Lead, referrer: Option<&Lead>, finding: &Finding) -> bool {
        let features = finding
            .shown
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u32::from_le_bytes(bytes));
        self.shown
            .add(lead.host(), lead.rank(), features, self.text_memory());
        if finding.weight == 0 {
            return false;
        }
        if finding.brought == Yield::Content {
            let host = self.tally_mut(lead.host());
            if finding.is_declared {
                host.miss(0)
            } else {
                host.hit()
            }
        }
        let (mut releases, kinds) = (false, lead.kinds());
        let best_yield = self.best_yield(&kinds);
        for kind in kinds {
            // A URL without a query is never held just because its kind repeats text.
            let is_hit = finding.brought != Yield::Nothing
                || kind.of.is_plain() && finding.weight < DECLARED;
            let known = self.tally(kind.id);
            if is_hit
                && (is_outdone(&kind, &known, best_yield)
                    || known.fetched == 0 && matches!(kind.of, Trait::PlainLast(_)))
            {
                continue;
            }
            if kind.slot != kind.id && !kind.of.is_plain() && known.fetched == 0 {
                self.tally_mut(kind.slot).hit();
            }
            let tally = self.tally_mut(kind.id);
            releases |= is_hit && tally.held > 0;
            match kind.of {
                _ if is_hit => tally.hit(),
                Trait::Chain(_) if lead.is_next_page => tally.miss(1),
                Trait::Chain(_) => tally.miss(finding.weight.min(COPY)),
                _ => tally.miss(finding.weight),
            }
        }
        let kinds = referrer
            .filter(|_| finding.credits_referrer)
            .map_or_default(Lead::kinds);
        let best_yield = self.best_yield(&kinds);
        for kind in kinds {
            if let Some(tally) = self
                .tallies
                .get_mut(&kind.id)
                .filter(|tally| !is_outdone(&kind, tally, best_yield))
            {
                releases |= tally.held > 0;
                tally.credit();
            }
        }
        releases
    }

    /// A hit is put down to those of a URL's kinds that yield about as well as this. Otherwise one
    /// good kind would keep alive every poor one that it overlaps.
    fn best_yield(&self, kinds: &[Kind]) -> u32 {
        let vouching = kinds
            .iter()
            .filter(|kind| kind.of.narrowness() == 2 && !kind.of.is_plain())
            .map(|kind| self.tally(kind.id));
        vouching
            .filter(Tally::is_fruitful)
            .map(|tally| tally.yield_percent())
            .max()
            .unwrap_or(0)
    }

    /// With `holds_all` off, only what is a trap is held.
    pub fn outlook(&self, lead: &Lead, holds_all: bool) -> Outlook {
        let (class, chain) = (lead.rank(), lead.chain);
        if class == 0 && chain == Chain::None && self.tally(lead.host()).fetched == 0 {
            return Outlook::default();
        }
        let kinds = lead
            .kinds()
            .into_iter()
            .filter(|kind| holds_all && !lead.is_next_page || matches!(kind.of, Trait::Chain(_)));
        let kinds: Vec<_> = kinds.map(|kind| (kind, self.tally(kind.id))).collect();
        let vouching = kinds
            .iter()
            .filter(|(kind, tally)| tally.is_fruitful() && !matches!(kind.of, Trait::Chain(_)));
        let vouched = vouching
            .map(|(kind, _)| kind.of.narrowness())
            .max()
            .unwrap_or(0);
        let counts = |(kind, tally): &&(Kind, Tally)| match kind.of.is_plain() {
            true => tally.hits * 4 < tally.fetched,
            false => vouched == 0 || kind.of.narrowness() > vouched,
        };
        let worst = kinds.iter().filter(counts).max_by_key(|(kind, tally)| {
            (
                tally.is_barren().then(|| kind.of.narrowness()),
                tally.evidence(),
            )
        });
        let Some((kind, tally)) = worst.filter(|(_, tally)| tally.evidence() >= DOUBTFUL) else {
            return Outlook { class, hold: None };
        };
        let is_held = tally.is_barren()
            && !tally.is_check_due()
            && !kinds
                .iter()
                .any(|(kind, tally)| self.is_untried(lead, kind, tally));
        let hold = is_held.then(|| {
            let reason = if chain == Chain::Longer {
                Reason::RepeatingPages
            } else {
                kind.of.reason()
            };
            (
                reason,
                Evidence {
                    kind: lead.describe(kind.of),
                    fetched: tally.fetched,
                    misses: tally.misses,
                },
            )
        });
        Outlook {
            class: class + 4,
            hold,
        }
    }

    /// Whether no URL of a kind has been fetched, though it may well be another function of the site.
    /// Only a page with content vouches for a new mix of many parameters, since filters mix without end.
    fn is_untried(&self, lead: &Lead, kind: &Kind, tally: &Tally) -> bool {
        tally.fetched == 0
            && match kind.of {
                Trait::Name(_) | Trait::Names => lead.barren == 0 || lead.rank() < 3,
                Trait::Folder(_) | Trait::Last(_) | Trait::Value(..) => {
                    tally.held >= COMMON
                        || lead.barren == 0 && self.tally(kind.slot).fetched < MOST_SWITCHES
                }
                _ => false,
            }
    }

    /// Some sites put `noindex` or one canonical on every page by mistake.
    fn believes_declarations(&self, host: u64) -> bool {
        let with_content = self.tally(host);
        with_content.hits > 0 && with_content.hits * 4 >= with_content.fetched
    }

    fn text_memory(&self) -> u64 {
        self.memory / 4 * 3
    }

    fn tally(&self, id: u64) -> Tally {
        self.tallies.get(&id).copied().unwrap_or_default()
    }

    /// When memory is short, half of the kinds are forgotten: the smallest, and last those that bring something.
    fn tally_mut(&mut self, id: u64) -> &mut Tally {
        if self.tallies.len() as u64 > self.memory / 4 / TALLY_BYTES
            && !self.tallies.contains_key(&id)
        {
            let size = |id: u64, tally: &Tally| {
                (
                    tally.is_fruitful(),
                    tally.fetched.saturating_add(tally.held),
                    id,
                )
            };
            let mut sizes: Vec<_> = self
                .tallies
                .iter()
                .map(|(&id, tally)| size(id, tally))
                .collect();
            let middle = sizes.len() / 2;
            let median = *sizes.select_nth_unstable(middle).1;
            self.tallies.retain(|&id, tally| size(id, tally) > median);
        }
        self.tallies.entry(id).or_default()
    }
}

/// No other kind vouches for a chain, so it needs every hit.
fn is_outdone(kind: &Kind, tally: &Tally, best_yield: u32) -> bool {
    !matches!(kind.of, Trait::Chain(_))
        && tally.fetched > 0
        && tally.yield_percent() * 3 < best_yield * 2
}
