//! `normalize`

use std::sync::LazyLock;

use bloomcrawl::canon::{KeyRules, Normalizer, RuleSet};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString};

use crate::batch::in_parts;
use crate::errors::bad_value;

fn normalizer(rules: &str) -> PyResult<&'static Normalizer> {
    static ALL: LazyLock<[Normalizer; 3]> = LazyLock::new(|| {
        [RuleSet::Safe, RuleSet::Standard, RuleSet::Aggressive].map(|rules| {
            Normalizer::new(&KeyRules {
                rules,
                ..KeyRules::default()
            })
        })
    });
    match rules {
        "safe" => Ok(&ALL[0]),
        "standard" => Ok(&ALL[1]),
        "aggressive" => Ok(&ALL[2]),
        _ => Err(bad_value("rules must be safe, standard or aggressive")),
    }
}

/// The one spelling that stands for all URLs of the same page. Raises ValueError if it is no http(s) URL.
#[pyfunction]
#[pyo3(signature = (url, rules = "standard"))]
pub fn normalize<'py>(url: &Bound<'py, PyString>, rules: &str) -> PyResult<Bound<'py, PyString>> {
    let text = url.to_str()?;
    let key = normalizer(rules)?.key(text).map_err(bad_value)?.text;
    Ok(if key == text {
        url.clone()
    } else {
        PyString::new(url.py(), &key)
    })
}

/// `normalize` for each URL, with None for one that is no http(s) URL.
#[pyfunction]
#[pyo3(signature = (urls, rules = "standard"))]
pub fn normalize_many<'py>(urls: &Bound<'py, PyAny>, rules: &str) -> PyResult<Bound<'py, PyList>> {
    let (normalizer, keys) = (normalizer(rules)?, PyList::empty(urls.py()));
    in_parts(
        urls,
        |url| url.extract::<PyBackedStr>(),
        |part| {
            let made: Vec<_> = urls
                .py()
                .detach(|| part.iter().map(|url| normalizer.key(url).ok()).collect());
            part.iter()
                .zip(made)
                .try_for_each(|(url, key)| match key.map(|key| key.text) {
                    Some(key) if key == **url => keys.append(url),
                    key => keys.append(key),
                })
        },
    )?;
    Ok(keys)
}
