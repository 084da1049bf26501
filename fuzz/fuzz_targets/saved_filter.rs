//! A saved filter with any damage is refused, or still holds all its keys.
#![no_main]

use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};

libfuzzer_sys::fuzz_target!(|input: (Vec<(u16, u8)>, u16, &[u8])| {
    let (patches, kept, tail) = input;
    let keys = || (0..100u8).map(|key| [key]);
    let mut filter = ScalableBloom::new(
        FilterSettings {
            capacity: 20,
            ..FilterSettings::default()
        },
        Seed(1),
    )
    .unwrap();
    keys().for_each(|key| _ = filter.insert(key));
    let mut bytes = Vec::new();
    filter.save(&mut bytes).unwrap();
    let length = bytes.len();
    patches
        .into_iter()
        .for_each(|(at, byte)| bytes[usize::from(at) % length] = byte);
    bytes.truncate(kept.into());
    bytes.extend(tail);
    if let Ok(loaded) = ScalableBloom::load(&bytes[..]) {
        assert!(keys().all(|key| loaded.contains(key)));
    }
});
