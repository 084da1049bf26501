//! The settings that decide what a URL's key is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::parts::split_port;

/// How much is merged. Each set includes the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RuleSet {
    /// Only what the URL standards call equal, and no fragment
    Safe,
    /// Also parameter order, tracking parameters and session ids
    #[default]
    Standard,
    /// Also scheme, www., trailing slash, index files and path case; may merge distinct pages
    Aggressive,
}

/// Everything that a key depends on.
///
/// A parameter entry is `name`, `prefix*`, or either one after a path pattern, as in
/// `/shop/*/reviews?from`, where `*` is any run of characters within a segment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct KeyRules {
    /// The built-in rules to apply.
    pub rules: RuleSet,
    /// Parameters to drop, on every host.
    pub ignore_params: Vec<String>,
    /// Parameters that no rule may drop, on every host.
    pub keep_params: Vec<String>,
    /// More of both for a `host` (on any port) or a `host:port`.
    pub hosts: BTreeMap<String, HostParams>,
}

/// The parameter lists of one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostParams {
    /// Parameters to drop.
    pub ignore_params: Vec<String>,
    /// Parameters that no rule may drop.
    pub keep_params: Vec<String>,
}

impl KeyRules {
    /// The same rules in one spelling, so that equal meanings compare equal.
    #[must_use]
    pub fn tidied(mut self) -> Self {
        for (host, params) in std::mem::take(&mut self.hosts) {
            let merged = self.hosts.entry(tidy_host(&host)).or_default();
            merged.ignore_params.extend(params.ignore_params);
            merged.keep_params.extend(params.keep_params);
            tidy_list(&mut merged.ignore_params);
            tidy_list(&mut merged.keep_params);
        }
        self.hosts
            .retain(|_, params| *params != HostParams::default());
        tidy_list(&mut self.ignore_params);
        tidy_list(&mut self.keep_params);
        self
    }
}

fn tidy_list(entries: &mut Vec<String>) {
    for entry in entries.iter_mut() {
        *entry = entry.trim().to_owned();
    }
    entries.retain(|entry| !entry.is_empty());
    entries.sort_unstable();
    entries.dedup();
}

/// Spells a host as keys do: lower case, and Punycode for an international name.
fn tidy_host(entry: &str) -> String {
    let (name, port) = split_port(entry.trim());
    match (url::Host::parse(name), port) {
        (Ok(host), Some(port)) => format!("{host}:{port}"),
        (Ok(host), None) => host.to_string(),
        (Err(_), _) => entry.to_lowercase(),
    }
}

/// As the flags that would give these rules.
impl std::fmt::Display for KeyRules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`--rules {}", self.rules)?;
        self.ignore_params
            .iter()
            .try_for_each(|name| write!(f, " --ignore-param {name}"))?;
        self.keep_params
            .iter()
            .try_for_each(|name| write!(f, " --keep-param {name}"))?;
        for (host, params) in &self.hosts {
            write!(
                f,
                " [{host}: ignore {:?}, keep {:?}]",
                params.ignore_params, params.keep_params
            )?;
        }
        f.write_str("`")
    }
}
