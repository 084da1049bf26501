//! Whatever happens to sled's files, the directory opens and knows all its pages.
#![no_main]

mod fixture;

use std::fs;

libfuzzer_sys::fuzz_target!(
    // sled answers some damage with a panic, which the store catches, so a panic must not abort.
    init: drop(std::panic::take_hook()),
    |patches: Vec<(u8, u16, u8)>| {
        let dir = fixture::copy_of("format-2/crawl");
        let mut files: Vec<_> = fs::read_dir(dir.path().join("checkpoint")).unwrap().map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.is_file());
        files.sort();
        for (file, at, byte) in patches.into_iter().take(16) {
            let file = &files[usize::from(file) % files.len()];
            let mut bytes = fs::read(file).unwrap();
            let used = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0) + 1;
            bytes[usize::from(at) % used] = byte;
            fs::write(file, bytes).unwrap();
        }
        let urls = (0..200).map(|page| format!("http://fixture.test/{page}"));
        assert_eq!(bloomcrawl::crawl::forget(dir.path(), urls).unwrap(), 20);
    }
);
