//! Fresh copies of the directories that the format tests use.

use std::path::Path;

#[path = "../../tests/support/copy.rs"]
mod copy;

pub fn copy_of(name: &str) -> tempfile::TempDir {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures");
    let dir = tempfile::tempdir().unwrap();
    copy::copy_folder(&fixtures.join(name), dir.path());
    dir
}
