//! Parameters that never changed a page, as settings that would leave them out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use foldhash::{HashMap, HashSet};

use crate::canon::{HostParams, KeyRules, Normalizer, Parts};

use super::params::{self, Sample, Subject, Tallies};
use crate::crawldb::Visit;
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::settings::Settings;
use crate::store::StoreError;

/// A parameter that could be ignored.
#[derive(Clone, Debug)]
pub struct Suggestion {
    /// Which, and where.
    pub subject: Subject,
    /// The pairs of pages that were compared. All were the same.
    pub pairs: u64,
    /// One of those pairs.
    pub example: [String; 2],
    /// The requests of this crawl that ignoring it would have saved.
    pub requests_saved: u64,
}

/// Comparisons of pages whose URLs differ in one parameter.
#[derive(Default)]
pub(super) struct Evidence {
    tallies: Tallies,
    /// For each subject, the pair that tells most: one that differed, if any did.
    examples: BTreeMap<Subject, [String; 2]>,
    /// By a URL less one parameter, and that parameter: the first page with some value of it.
    siblings: HashMap<u64, EventId>,
}

/// The suggestions, while the requests that they would save are counted.
pub(super) struct Savings {
    suggestions: BTreeMap<Subject, Suggestion>,
    hosts: BTreeMap<String, HostParams>,
    /// The directories' rules, and the same with the suggestions.
    rules: Vec<(Normalizer, Normalizer)>,
    /// The keys that the suggested rules would have led to so far.
    keys: HashSet<u128>,
}

impl Evidence {
    /// Compares a page with the first that differs from it in one value, or else with the one that lacks it.
    pub fn compare(
        &mut self,
        crawls: &mut Crawls,
        id: EventId,
        visit: &Visit,
    ) -> Result<(), StoreError> {
        let key = crawls.histories[id.dir]
            .keys
            .normalizer
            .key(&visit.page.url);
        let Some(key) = key
            .ok()
            .filter(|_| visit.page.error.is_none() && !visit.is_inconclusive())
        else {
            return Ok(());
        };
        for (subject, bare) in params::subjects(Parts::of(&key.text)) {
            // One miss decides it for good.
            if self.tallies.tally(&subject).different > 0 {
                continue;
            }
            let sibling =
                xxhash_rust::xxh3::xxh3_64(format!("{} {bare}", subject.param).as_bytes());
            let (other, samples) = match *self.siblings.entry(sibling).or_insert(id) {
                first if first != id => (
                    Some(crawls.visit(first)?),
                    [Sample::Different, Sample::Same],
                ),
                _ => (
                    crawls.outcome(&bare)?.map(|(_, bare)| bare),
                    [Sample::DifferentFromBare, Sample::SameAsBare],
                ),
            };
            if let Some(other) = other.filter(|other| other.has_content() || visit.has_content()) {
                let is_masked_same =
                    visit.masked_digest.is_some() && visit.masked_digest == other.masked_digest;
                let is_same = visit.effective_status == other.effective_status
                    && (visit.page.digest == other.page.digest || is_masked_same);
                self.add(
                    subject,
                    samples[usize::from(is_same)],
                    [other.page.url, visit.page.url.clone()],
                );
            }
        }
        Ok(())
    }

    fn add(&mut self, subject: Subject, sample: Sample, urls: [String; 2]) {
        self.tallies.add(&subject, sample);
        if self.tallies.tally(&subject) == Default::default() {
            return;
        }
        if matches!(sample, Sample::Different | Sample::DifferentFromBare) {
            self.examples.insert(subject, urls);
        } else {
            self.examples.entry(subject).or_insert(urls);
        }
    }

    pub fn conclude(mut self, crawls: &Crawls) -> Savings {
        let (mut suggestions, mut rules) = (BTreeMap::new(), KeyRules::default());
        for (subject, tally) in self.tallies.iter().filter(|(_, tally)| tally.is_junk()) {
            let host = rules.hosts.entry(subject.host.clone()).or_default();
            host.ignore_params.push(entry(subject));
            let suggestion = Suggestion {
                subject: subject.clone(),
                pairs: tally.same + tally.same_as_bare,
                example: self.examples.remove(subject).unwrap_or_default(),
                requests_saved: 0,
            };
            suggestions.insert(subject.clone(), suggestion);
        }

        // In a setting `/item/*` also covers `/item/all`, where the parameter may have mattered.
        let (before, after) = (Normalizer::default(), Normalizer::new(&rules));
        for (subject, tally) in self.tallies.iter() {
            let merges = |rules: &Normalizer| {
                let pair = self.examples.get(subject);
                pair.is_some_and(|[a, b]| {
                    rules.key(a).map(|a| a.text) == rules.key(b).map(|b| b.text)
                })
            };
            if tally.different + tally.different_from_bare > 0 && merges(&after) && !merges(&before)
            {
                let host = rules.hosts.entry(subject.host.clone()).or_default();
                host.keep_params.push(entry(subject));
            }
        }

        let with_suggestions = |own: &KeyRules| {
            let mut own = own.clone();
            add_hosts(&mut own.hosts, &rules.hosts);
            Normalizer::new(&own)
        };
        let of_directories = crawls.histories.iter().map(|history| {
            let after = with_suggestions(&history.directory.identity.keys);
            (history.keys.normalizer.clone(), after)
        });
        Savings {
            suggestions,
            rules: of_directories.collect(),
            hosts: rules.hosts,
            keys: HashSet::default(),
        }
    }
}

impl Savings {
    pub fn is_empty(&self) -> bool {
        self.suggestions.is_empty()
    }

    /// Counts a request as saved if, under the suggestions, another one would have had its key.
    pub fn take(&mut self, crawls: &mut Crawls, id: EventId) -> Result<(), StoreError> {
        let visit = crawls.visit(id)?;
        let ((before, after), url) = (&self.rules[id.dir], &visit.page.url);
        let (Ok(before), Ok(after)) = (before.key(url), after.key(url)) else {
            return Ok(());
        };
        if before.text == after.text {
            return Ok(());
        }
        let is_repeat = !(self.keys).insert(xxhash_rust::xxh3::xxh3_128(after.text.as_bytes()));
        if (is_repeat || crawls.outcome(&after.text)?.is_some())
            && let Some((subject, _)) = params::subjects(Parts::of(&before.text))
                .find(|(subject, _)| self.suggestions.contains_key(subject))
            && let Some(suggestion) = self.suggestions.get_mut(&subject)
        {
            suggestion.requests_saved += 1;
        }
        Ok(())
    }

    /// Whole `[hosts]` tables, since those of a config file replace what a host had before.
    pub fn config(&self, settings: &[Settings]) -> String {
        let mut hosts = self.hosts.clone();
        for settings in settings {
            add_hosts(&mut hosts, &settings.key_rules().tidied().hosts);
        }
        hosts.retain(|host, _| self.hosts.contains_key(host));
        let quoted = |text: &String| toml::Value::from(text.as_str()).to_string();
        let mut config = String::new();
        for (host, params) in &hosts {
            writeln!(config, "\n[hosts.{}]", quoted(host)).ok();
            for (name, entries) in [
                ("ignore-params", &params.ignore_params),
                ("keep-params", &params.keep_params),
            ] {
                let entries = Vec::from_iter(BTreeSet::from_iter(entries.iter().map(quoted)));
                if !entries.is_empty() {
                    writeln!(config, "{name} = [{}]", entries.join(", ")).ok();
                }
            }
        }
        config.trim_start().into()
    }

    pub fn finish(self) -> Vec<Suggestion> {
        let mut suggestions = Vec::from_iter(self.suggestions.into_values());
        suggestions.sort_by_key(|suggestion| Reverse(suggestion.requests_saved));
        suggestions
    }
}

impl Suggestion {
    /// Its entry in a host's `ignore-params`.
    pub fn entry(&self) -> String {
        entry(&self.subject)
    }
}

fn entry(subject: &Subject) -> String {
    format!("{}?{}", subject.path, subject.param)
}

fn add_hosts(hosts: &mut BTreeMap<String, HostParams>, more: &BTreeMap<String, HostParams>) {
    for (host, params) in more {
        let merged = hosts.entry(host.clone()).or_default();
        merged
            .ignore_params
            .extend_from_slice(&params.ignore_params);
        merged.keep_params.extend_from_slice(&params.keep_params);
    }
}
