//! A changed journal gives an error or a crawl, never a panic. Checksums are mended on request, so
//! that the changes reach the decoder. `forget` recovers a directory and makes no request.
#![no_main]

mod fixture;

use std::fs;

use bloomcrawl::crawl::{History, forget};

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<(u16, u8)>)| {
    let (mends_checksums, patches) = input;
    let dir = fixture::crawl();
    let mut journal = fs::read(dir.path().join("journal")).unwrap();
    let length = journal.len();
    patches
        .into_iter()
        .for_each(|(at, byte)| journal[usize::from(at) % length] = byte);
    let mut at = 0;
    while mends_checksums && let Some(header) = journal.get(at..at + 4) {
        let end = at + 9 + u32::from_le_bytes(header.try_into().unwrap()) as usize;
        let Some(record) = journal.get(at + 8..end) else {
            break;
        };
        let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(record, at as u64) as u32;
        journal[at + 4..at + 8].copy_from_slice(&checksum.to_le_bytes());
        at = end;
    }
    fs::write(dir.path().join("journal"), journal).unwrap();
    fs::remove_dir_all(dir.path().join("checkpoint")).unwrap();

    if let Ok(commits) = History::open(dir.path()).and_then(|history| history.commits()) {
        commits.for_each(drop);
    }
    forget(dir.path(), ["http://fixture.test/1".into()].into_iter()).ok();
});
