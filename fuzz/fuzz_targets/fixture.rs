//! A fresh copy of the crawl that the format tests use.

#[path = "../../tests/support/copy.rs"]
mod copy;

pub fn crawl() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    copy::copy_folder(
        concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../tests/fixtures/format-1/crawl"
        )
        .as_ref(),
        dir.path(),
    );
    dir
}
