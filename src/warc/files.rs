//! The names of an archive's files. The journal knows a file by the number that its name starts with.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::record::{new_id, warc_date};

/// The files that were in a folder when it was listed. Finished ones may have been moved away.
#[derive(Debug)]
pub(crate) struct WarcFiles(pub(super) BTreeMap<u32, PathBuf>);

impl WarcFiles {
    pub fn list(folder: &Path) -> Self {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        Self(
            entries
                .filter_map(|entry| Some((number_of(entry.file_name().to_str()?)?, entry.path())))
                .collect(),
        )
    }

    pub(super) fn path(&self, number: u32) -> io::Result<&Path> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the file is missing");
        self.0
            .get(&number)
            .map(PathBuf::as_path)
            .ok_or_else(missing)
    }
}

/// A name that no other crawl has, such as `bloomcrawl-00012-20270102135723-9f3a61c2.warc.gz`.
pub(super) fn new_name(number: u32) -> String {
    let time = String::from_iter(
        warc_date(SystemTime::now())
            .chars()
            .filter(char::is_ascii_digit)
            .take(14),
    );
    format!(
        "bloomcrawl-{number:05}-{time}-{:08x}.warc.gz",
        new_id().as_fields().0
    )
}

/// Earlier releases named a file by its number alone.
fn number_of(name: &str) -> Option<u32> {
    name.strip_circumfix("bloomcrawl-", ".warc.gz")?
        .split('-')
        .next()?
        .parse()
        .ok()
}
