//! The scalable Bloom filter on any bytes: insert, query, save and load.

use std::io::{BufReader, BufWriter, Seek};

use bloomcrawl::bloom::{FilterSettings, ScalableBloom, Seed};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let settings = FilterSettings {
        capacity: 1_000,
        fp_rate: 0.001,
        ..FilterSettings::default()
    };
    let mut filter = ScalableBloom::new(settings, Seed::random())?;
    for order in 0..100_000 {
        filter.insert(format!("order {order}"));
    }
    for layer in filter.layers() {
        println!(
            "{:>6} of {:>6} keys in {:>8} bits",
            layer.count, layer.capacity, layer.bits
        );
    }

    let mut file = tempfile::tempfile()?;
    filter.save(BufWriter::new(&file))?;
    file.rewind()?;
    let loaded = ScalableBloom::load(BufReader::new(file))?;

    assert!(loaded.contains("order 42"));
    let wrong = (0..100_000)
        .filter(|n| loaded.contains(format!("refund {n}")))
        .count();
    println!("{wrong} of 100000 other keys were taken for seen; the bound is 100");
    Ok(())
}
