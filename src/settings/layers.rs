//! Flags over a config file over a directory's stored settings over the defaults.

use std::path::Path;

use serde::Serialize;
use toml::Table;

use super::file::{parse, read_text};
use super::{Settings, SettingsError, stored};
use crate::store::Directory;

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
