//! Reading a TOML file of settings.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use super::SettingsError;

const LARGEST_FILE: u64 = 16 << 20;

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
