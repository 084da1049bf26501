//! The settings that a directory keeps for its next run, less the secrets.

use std::collections::BTreeSet;
use std::io::Write;

use serde::{Deserialize, Serialize};
use toml::Table;

use super::{Settings, SettingsError, file};
use crate::store::files::{self, Durability};
use crate::store::{At, Directory, StoreError};

const WITHHELD: &str = "withheld";

/// Names the secrets that a crawl used, so that it is never resumed without them by mistake.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Withheld(pub BTreeSet<String>);

/// How a secret is named in [`Withheld`]. The words are part of the format.
#[derive(Clone, Copy, strum::Display)]
pub(crate) enum SecretName<'a> {
    #[strum(to_string = "--header {0}")]
    Header(&'a str),
    #[strum(to_string = "--proxy with a login")]
    ProxyLogin,
    #[strum(to_string = "--redis")]
    Redis,
    /// With the seed's host.
    #[strum(to_string = "a login in a seed for {0}")]
    SeedLogin(&'a str),
}

impl SecretName<'_> {
    pub fn is_header(stored: &str) -> bool {
        stored.starts_with(&Self::Header("").to_string())
    }

    pub fn is_seed_login(stored: &str) -> bool {
        stored.starts_with(&Self::SeedLogin("").to_string())
    }
}

impl Withheld {
    pub fn stored_in(directory: &Directory) -> Result<Self, SettingsError> {
        Ok(read(directory)?.1)
    }
}

pub(super) fn read(directory: &Directory) -> Result<(Table, Withheld), SettingsError> {
    let path = directory.settings();
    if !path.exists() {
        return Ok(Default::default());
    }
    let mut table: Table = file::parse(&path, &file::read_text(&path)?)?;
    let withheld = table
        .remove(WITHHELD)
        .map(Withheld::deserialize)
        .transpose();
    let withheld = withheld.map_err(|why| SettingsError::File {
        path,
        why: why.to_string(),
    })?;
    Ok((table, withheld.unwrap_or_default()))
}

impl Settings {
    /// Stores these settings for the directory's next run.
    pub(crate) fn store(
        &self,
        directory: &Directory,
        withheld: &Withheld,
    ) -> Result<(), StoreError> {
        let path = directory.settings();
        let text = self
            .stored_text(withheld)
            .map_err(std::io::Error::other)
            .at(&path)?;
        if std::fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        files::replace(&path, Durability::Synced, |file| {
            file.write_all(text.as_bytes())
        })
        .at(&path)
    }

    /// Each setting that lasts and is not its default, as a config file would give it.
    pub(crate) fn differences(&self) -> Vec<String> {
        let [own, defaults] =
            [self, &Self::default()].map(|settings| settings.lasting().unwrap_or_default());
        let changed = own
            .iter()
            .filter(|&(key, value)| defaults.get(key) != Some(value));
        changed
            .map(|(key, value)| format!("{key} = {value}"))
            .collect()
    }

    fn stored_text(&self, withheld: &Withheld) -> Result<String, toml::ser::Error> {
        let mut table = self.lasting()?;
        if !withheld.0.is_empty() {
            table.insert(WITHHELD.into(), toml::Value::try_from(withheld)?);
        }
        toml::to_string(&table)
    }

    fn lasting(&self) -> Result<Table, toml::ser::Error> {
        let lasting = Self {
            max_time: None,
            headers: Vec::new(),
            // The jar keeps what the file held.
            cookies: None,
            proxy: self.proxy.clone().filter(|proxy| !proxy.contains('@')),
            ca_file: self
                .ca_file
                .as_ref()
                .and_then(|path| std::path::absolute(path).ok()),
            // A bare name is looked for on the PATH.
            browser: self
                .browser
                .as_ref()
                .and_then(|path| match path.components().count() {
                    1 => Some(path.clone()),
                    _ => std::path::absolute(path).ok(),
                }),
            ..self.clone()
        };
        let mut table = Table::try_from(lasting)?;
        // The default names this release, and the next release should name itself.
        if self.user_agent == Self::default().user_agent {
            table.remove("user-agent");
        }
        Ok(table)
    }
}
