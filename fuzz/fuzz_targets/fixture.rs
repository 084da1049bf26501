//! A fresh copy of the crawl that the format tests use.

use std::fs;
use std::path::Path;

pub fn crawl() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    copy(
        concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../tests/fixtures/format-1/crawl"
        )
        .as_ref(),
        dir.path(),
    );
    dir
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target)
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}
