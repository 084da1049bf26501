//! Flags over a config file over a directory's stored settings over the defaults.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Table;

use super::{Settings, SettingsError, stored};
use crate::store::Directory;

const LARGEST_FILE: u64 = 16 << 20;

/// Builds [`Settings`] from sources, each of which wins over those before it.
#[derive(Default)]
pub struct Layers(Table);

impl Layers {
    /// Adds what a directory stored.
    pub fn stored(mut self, directory: &Directory) -> Result<Self, SettingsError> {
        let keys = &directory.identity.keys;
        self = self.values(keys)?;
        self.0.extend(stored::read(directory)?.0);
        Ok(self)
    }

    /// Adds a config file. An unknown key or a wrong value is an error with its line.
    pub fn file(mut self, path: &Path) -> Result<Self, SettingsError> {
        let text = read_text(path)?;
        parse::<Settings>(path, &text)?;
        self.0.extend(parse::<Table>(path, &text)?);
        Ok(self)
    }

    /// Adds the fields of `values` that are not `None`, named as in a config file.
    pub fn values(mut self, values: &impl Serialize) -> Result<Self, SettingsError> {
        self.0
            .extend(Table::try_from(values).map_err(|why| SettingsError::invalid("config", why))?);
        Ok(self)
    }

    /// Whether any source gave this key.
    pub fn gives(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The checked settings.
    pub fn resolve(self) -> Result<Settings, SettingsError> {
        let settings: Settings = self
            .0
            .try_into()
            .map_err(|why| SettingsError::invalid("config", why))?;
        settings.check()?;
        Ok(settings)
    }
}

pub(super) fn read_text(path: &Path) -> Result<String, SettingsError> {
    let problem = |why: &dyn std::fmt::Display| SettingsError::File {
        path: path.into(),
        why: why.to_string(),
    };
    let file = File::open(path).map_err(|why| problem(&why))?;
    let mut text = String::new();
    let mut reader = DecodeReaderBytesBuilder::new()
        .build(file)
        .take(LARGEST_FILE + 1);
    reader
        .read_to_string(&mut text)
        .map_err(|why| problem(&format_args!("{why}; give a TOML file saved as UTF-8")))?;
    if text.len() as u64 > LARGEST_FILE {
        return Err(problem(&"a config file has at most 16 MiB"));
    }
    Ok(text)
}

/// Gives the line's number but not the line, which may hold a secret.
pub(super) fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, SettingsError> {
    toml::from_str(text).map_err(|error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let key = text
            .lines()
            .nth(line - 1)
            .and_then(|line| line.split_once('='))
            .map(|(key, _)| key.trim());
        let message = if key == Some("headers") {
            "give a list, such as headers = [\"Name: value\"]"
        } else {
            error.message()
        };
        SettingsError::File {
            path: path.into(),
            why: format!("line {line}: {}", message.trim_end()),
        }
    })
}
