//! JSON Lines: which field holds the URLs, and its value in a line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::seed::url_weight;
use super::table::{Candidate, choose};
use super::text::content_lines;
use super::{Flaw, Problem};

/// Values stay unparsed, as only one of them is wanted.
type Object<'a> = BTreeMap<Text<'a>, &'a RawValue>;

/// A string that is copied only if it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn string(value: &RawValue) -> Option<Cow<'_, str>> {
    serde_json::from_str(value.get())
        .ok()
        .map(|Text(text)| text)
}

/// The string in a field, which is named in any letter case, or by a path such as `request.url`.
pub(super) fn value<'a>(line: &'a [u8], field: &str) -> Result<Option<Cow<'a, str>>, Flaw> {
    let line = str::from_utf8(line).map_err(|_| Flaw::NotJson)?;
    let object: Object = serde_json::from_str(line).map_err(|_| Flaw::NotJson)?;
    let get = |name: &str| {
        let any_case = || {
            object
                .iter()
                .find(|(key, _)| key.0.trim().eq_ignore_ascii_case(name))
        };
        object
            .iter()
            .find(|(key, _)| key.0 == name)
            .or_else(any_case)
            .map(|(_, value)| *value)
    };
    let nested = || {
        let (outer, inner) = field.split_once('.')?;
        value(get(outer)?.get().as_bytes(), inner).ok()?
    };
    Ok(get(field).and_then(string).or_else(nested))
}

/// Whether the path to a field starts at an array.
pub(super) fn has_array(line: &[u8], field: &str) -> bool {
    let name = Text(field.split('.').next().unwrap_or_default().into());
    serde_json::from_slice::<Object>(line).is_ok_and(|object| {
        object
            .get(&name)
            .is_some_and(|value| value.get().starts_with('['))
    })
}

/// The top-level field that holds the sample's URLs.
pub(super) fn detect_field(sample: &[u8]) -> Result<String, Problem> {
    let mut weights = BTreeMap::<String, usize>::new();
    let objects =
        content_lines(sample).filter_map(|line| serde_json::from_slice::<Object>(line).ok());
    for (name, value) in objects.flatten() {
        *weights.entry(name.0.into_owned()).or_default() +=
            string(value).map_or(0, |text| url_weight(text.as_bytes()));
    }
    let fields: Vec<_> = weights
        .into_iter()
        .map(|(name, weight)| Candidate {
            name: name.into(),
            weight,
        })
        .collect();
    let chosen = &fields[choose(&fields)?];
    // A page of an API's results has its list in an array, beside such a link as `next`.
    if let [only] = Vec::from_iter(content_lines(sample))[..]
        && !chosen.has_known_name()
        && let Ok(object) = serde_json::from_slice::<Object>(only)
        && object
            .values()
            .any(|value| value.get().starts_with('[') && value.get().contains("http"))
    {
        return Err(Problem::NotAList(
            "one JSON object around a list; pick out the inner array, as with `jq .results`",
        ));
    }
    Ok(String::from_utf8_lossy(&chosen.name).into_owned())
}

/// Whether the sample is JSON Lines. JSON laid out in another way is an error.
pub(super) fn is_json_lines(sample: &[u8]) -> Result<bool, Problem> {
    let is_object = |line| serde_json::from_slice::<Object>(line).is_ok();
    match content_lines(sample).next() {
        Some([b'{', ..]) if content_lines(sample).take(10).any(is_object) => Ok(true),
        Some([b'{', ..]) => Err(Problem::NotAList(
            "JSON, but not one whole object a line; convert it with `jq -c .`",
        )),
        _ => Ok(false),
    }
}
