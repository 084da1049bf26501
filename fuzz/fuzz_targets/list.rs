//! Any bytes are a list or an error, and never a panic.
#![no_main]

use std::io::Cursor;

use bloomcrawl::input::{Format, List};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut list) = List::from_reader("list", Cursor::new(bytes.to_vec()), &Format::Detect) {
        list.stop_after(1 << 20);
        list.seeds().for_each(drop);
    }
});
