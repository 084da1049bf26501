//! A changed journal, archive or content file gives an error or a result, never a panic. The journal's
//! checksums are mended, so that the changes reach the decoder. Nothing here makes a request.
#![no_main]

mod fixture;

use std::path::Path;
use std::{fs, io};

use bloomcrawl::crawl::{compact, forget};
use bloomcrawl::page::ContentFormat;
use bloomcrawl::report::{Crawls, Export, Survey, Table};

#[rustfmt::skip]
const FILES: [(&str, &str); 5] = [
    ("format-2/crawl", "journal"),
    ("format-2/demo", "journal"),
    ("format-1/every-entry", "journal"),
    ("format-2/crawl", "content-1.zst"),
    ("format-2/crawl", "warc/bloomcrawl-00002-20270102145338-706b4dc4.warc.gz"),
];
const URL: &str = "http://fixture.test/1";

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<(u32, u8)>)| {
    let (file, command, patches) = input;
    let (name, file) = FILES[usize::from(file) % FILES.len()];
    let dir = fixture::copy_of(name);
    let dir = dir.path();
    let mut bytes = fs::read(dir.join(file)).unwrap();
    let length = bytes.len();
    for (at, byte) in patches {
        bytes[at as usize % length] = byte;
    }
    if file == "journal" {
        mend_checksums(&mut bytes);
        fs::remove_dir_all(dir.join("checkpoint")).ok();
        fs::remove_file(dir.join("summary.json")).ok();
    }
    fs::write(dir.join(file), bytes).unwrap();
    // The writers are far slower, since they start sled.
    match command {
        0..8 => drop(forget(dir, [URL.into()].into_iter())),
        8..16 => drop(compact(dir)),
        _ => drop(read(dir)),
    }
});

fn mend_checksums(journal: &mut [u8]) {
    let mut at = 0;
    while let Some(header) = journal.get(at..at + 4) {
        let end = at + 9 + u32::from_le_bytes(header.try_into().unwrap()) as usize;
        let Some(record) = journal.get(at + 8..end) else {
            break;
        };
        let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(record, at as u64) as u32;
        journal[at + 4..at + 8].copy_from_slice(&checksum.to_le_bytes());
        at = end;
    }
}

fn read(dir: &Path) -> Option<()> {
    let mut crawls = Crawls::open(&[dir]).ok()?;
    let kept = Export {
        bodies: true,
        content: Some(ContentFormat::Markdown),
        ..Export::default()
    };
    let chosen = Export {
        unique: true,
        since: Some(1),
        ..Export::default()
    };
    for export in [kept, chosen] {
        export.write(&mut crawls, io::sink()).ok();
    }
    crawls.trace(URL).ok();
    Table::Links.write_csv(&mut crawls, io::sink()).ok();
    Survey::of(&mut crawls)
        .ok()?
        .write_html(&mut crawls, io::sink())
        .ok()
}
