//! Runs the rules over a URL.

use std::borrow::Cow;

use url::Url;

use super::param_lists::{ParamLists, Wish};
use super::parts::pairs;
use super::scan::{self, Tail};
use super::{
    AppliedRules, KeyRules, Parts, Rule, RuleSet, UrlError, aggressive, check_length, escapes,
    junk, only_http, split_before,
};

/// The spelling that stands for a page, and how a URL came to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    /// The key. It borrows from the URL if at most a fragment was dropped.
    pub text: Cow<'a, str>,
    /// The rules that changed something.
    pub fired: AppliedRules,
}

/// Makes keys by one set of [`KeyRules`].
#[derive(Clone, Debug, Default)]
pub struct Normalizer {
    rules: RuleSet,
    lists: ParamLists,
}

impl Normalizer {
    /// Prepares `settings` for use.
    pub fn new(settings: &KeyRules) -> Self {
        Self {
            rules: settings.rules,
            lists: ParamLists::new(settings),
        }
    }

    /// The key of an absolute http(s) URL. A key's key is itself.
    pub fn key<'a>(&self, url: &'a str) -> Result<Key<'a>, UrlError> {
        match scan::in_form(url) {
            Some((origin, tail)) if !is_route(tail.fragment) => self.apply(url, origin, tail),
            _ => self.key_by_parser(url),
        }
    }

    #[cold]
    fn key_by_parser(&self, url: &str) -> Result<Key<'static>, UrlError> {
        let (before, fragment) = split_before(url, b'#');
        // What a dropped fragment holds is no matter of syntax. Its `#` stays for the parser,
        // which would otherwise trim a space before it.
        let (counted, text) = match fragment.is_empty() || is_route(fragment) {
            true => (url, url),
            false => (before, &url[..=before.len()]),
        };
        check_length(counted)?;
        let parsed = String::from(only_http(Url::parse(text))?);
        let (origin, tail) = parsed.split_at(Parts::of(&parsed).origin().len());
        let mut key = self.apply(&parsed, origin, Tail::of(tail))?;
        if parsed != text {
            key.fired.insert(Rule::Syntax);
        }
        Ok(Key {
            text: Cow::Owned(key.text.into_owned()),
            fired: key.fired,
        })
    }

    /// Applies the rules to a `url` in WHATWG form, which is `origin` and then `tail`.
    #[inline]
    fn apply<'a>(&self, url: &'a str, origin: &str, tail: Tail<'_>) -> Result<Key<'a>, UrlError> {
        let mut fired = AppliedRules::default();
        let mut url = url;
        let mut route = tail.fragment;
        if !route.is_empty() && !is_route(route) {
            fired.insert(Rule::Fragment);
            url = &url[..url.len() - route.len()];
            route = "";
        }
        check_length(url)?;
        let is_plain = tail.query.is_empty()
            && route.is_empty()
            && !tail.path_has_escapes()
            && !tail.path_may_have_session()
            && self.rules != RuleSet::Aggressive;
        let rewritten = match is_plain {
            true => None,
            false => self.rewrite(origin, tail, route, &mut fired),
        };
        let text = rewritten.map_or(Cow::Borrowed(url), Cow::Owned);
        check_length(&text)?;
        Ok(Key { text, fired })
    }

    /// The key, unless no rule changes anything.
    fn rewrite(
        &self,
        origin: &str,
        tail: Tail<'_>,
        route: &str,
        fired: &mut AppliedRules,
    ) -> Option<String> {
        let mut unescaped = |text, has_escapes: bool| {
            let changed = has_escapes.then(|| escapes::normalize(text)).flatten();
            changed.map_or(Cow::Borrowed(text), |changed| {
                fired.insert(Rule::Escapes);
                Cow::Owned(changed)
            })
        };
        let mut path = unescaped(tail.path, tail.path_has_escapes());
        let query = unescaped(tail.query, tail.query_has_escapes());
        let route = unescaped(route, !route.is_empty());

        let is_aggressive = self.rules == RuleSet::Aggressive;
        let merged_origin = is_aggressive.then(|| aggressive::origin(origin, fired));
        let merged_origin = merged_origin.flatten();
        let origin = merged_origin.as_deref().unwrap_or(origin);
        let lists = self.lists.of_origin(origin);

        if self.rules != RuleSet::Safe && tail.path_may_have_session() {
            let is_kept = |name: &str| lists.wish(None, name) == Some(Wish::Keep);
            if let Some(shorter) = junk::path_without_session(&path, is_kept) {
                fired.insert(Rule::SessionId);
                path = Cow::Owned(shorter);
            }
        }
        if is_aggressive {
            aggressive::path(&mut path, fired);
        }

        let dropped_by = |name: &str, pair: &str| match lists.wish(Some(&path), name) {
            Some(Wish::Keep) => None,
            Some(Wish::Ignore) => Some(Rule::IgnoredParam),
            None if self.rules == RuleSet::Safe => None,
            None if pair.is_empty() => Some(Rule::EmptyQuery),
            None => junk::rule_for(name, pair.get(name.len() + 1..).unwrap_or_default()),
        };
        let mut kept = Vec::with_capacity(if query.is_empty() { 0 } else { 8 });
        for (name, pair) in query.get(1..).into_iter().flat_map(pairs) {
            match dropped_by(name, pair) {
                Some(rule) => fired.insert(rule),
                None => kept.push((name, pair)),
            }
        }
        // Names are short, and mostly differ in their first byte.
        let order = |a: &(&str, _), b: &(&str, _)| a.0.bytes().cmp(b.0.bytes());
        if self.rules != RuleSet::Safe && !kept.is_sorted_by(|a, b| order(a, b).is_le()) {
            fired.insert(Rule::ParamOrder);
            kept.sort_by(order);
        }
        if fired.without(Rule::Fragment).is_empty() {
            return None;
        }

        let mut key = String::with_capacity(origin.len() + path.len() + query.len() + route.len());
        key.push_str(origin);
        key.push_str(&path);
        for (index, (_, pair)) in kept.into_iter().enumerate() {
            key.push(if index == 0 { '?' } else { '&' });
            key.push_str(pair);
        }
        key.push_str(&route);
        Some(key)
    }
}

/// Whether a fragment, given with its `#`, selects a view of a single-page app.
pub(super) fn is_route(fragment: &str) -> bool {
    matches!(fragment.as_bytes(), [b'#', b'!' | b'/', ..])
}
