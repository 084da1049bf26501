//! Iterables of text, taken a part at a time so that memory stays flat and Ctrl-C is answered.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyString};

/// Getting the GIL back from a busy thread takes 5 ms, so a part has to be worth that.
const PART: usize = 16_384;

/// A `str` or `bytes` that can be read without the GIL.
pub enum Text {
    Str(PyBackedStr),
    Bytes(PyBackedBytes),
}

impl Text {
    pub fn of(item: Bound<PyAny>) -> PyResult<Self> {
        match item.cast_into::<PyString>() {
            Ok(text) => text.try_into().map(Self::Str),
            Err(other) => {
                let other = other.into_inner();
                let bytes = other.cast::<PyBytes>().map_err(|_| not_text(&other))?;
                Ok(Self::Bytes(bytes.clone().into()))
            }
        }
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Str(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// The bytes of one `str` or `bytes`.
pub fn bytes_of<'a>(item: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    match item.cast::<PyString>() {
        Ok(text) => text.to_str().map(str::as_bytes),
        Err(_) => Ok(item
            .cast::<PyBytes>()
            .map_err(|_| not_text(item))?
            .as_bytes()),
    }
}

fn not_text(item: &Bound<PyAny>) -> PyErr {
    PyTypeError::new_err(format!("expected str or bytes, not {}", item.get_type()))
}

/// Calls `each` with every part of `items`. What comes before an item that raises is handed over first.
pub fn in_parts<'py, T>(
    items: &Bound<'py, PyAny>,
    convert: impl Fn(Bound<'py, PyAny>) -> PyResult<T>,
    mut each: impl FnMut(&mut Vec<T>) -> PyResult<()>,
) -> PyResult<()> {
    if bytes_of(items).is_ok() {
        return Err(PyTypeError::new_err(
            "expected an iterable of strings, not one string",
        ));
    }
    let mut part = Vec::new();
    for item in items.try_iter()? {
        match item.and_then(&convert) {
            Ok(item) => part.push(item),
            Err(error) => return each(&mut part).and(Err(error)),
        }
        if part.len() == PART {
            each(&mut part)?;
            part.clear();
            items.py().check_signals()?;
        }
    }
    each(&mut part)
}

/// The answers of `answer` for all of `items`. It runs without the GIL.
pub fn answers(
    items: &Bound<PyAny>,
    answer: impl Fn(&[Text]) -> PyResult<Vec<bool>> + Sync,
) -> PyResult<Vec<bool>> {
    let mut all = Vec::new();
    in_parts(items, Text::of, |part| {
        items
            .py()
            .detach(|| answer(part))
            .map(|answers| all.extend(answers))
    })?;
    Ok(all)
}

/// Like [`answers`], for a change. An exception would lose the answers, so it can only come before the first.
pub fn changes(
    items: &Bound<PyAny>,
    change: impl Fn(&[Text]) -> PyResult<Vec<bool>> + Sync,
) -> PyResult<Vec<bool>> {
    let mut parts = Vec::new();
    in_parts(items, Text::of, |part| {
        parts.push(std::mem::take(part));
        Ok(())
    })?;
    let answers: Vec<_> = items.py().detach(|| {
        parts
            .iter()
            .map(|part| change(part))
            .collect::<PyResult<_>>()
    })?;
    Ok(answers.concat())
}
