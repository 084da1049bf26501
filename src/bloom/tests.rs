use super::*;

fn filter(capacity: u64, fp_rate: f64, seed: u64) -> ScalableBloom {
    let settings = FilterSettings {
        capacity,
        fp_rate,
        ..FilterSettings::default()
    };
    ScalableBloom::new(settings, Seed(seed)).unwrap()
}

fn url(n: u64) -> String {
    format!("https://example.org/page/{n}")
}

fn filled(mut filter: ScalableBloom, keys: u64) -> ScalableBloom {
    for n in 0..keys {
        filter.add(filter.seed().fingerprint(url(n).as_bytes()));
    }
    filter
}

fn measured_error(filter: &ScalableBloom, probes: u32) -> f64 {
    let maybes = (0..probes)
        .filter(|n| filter.contains(n.to_le_bytes()))
        .count();
    maybes as f64 / f64::from(probes)
}

fn saved(filter: &ScalableBloom) -> Vec<u8> {
    let mut file = Vec::new();
    filter.save(&mut file).unwrap();
    file
}

#[test]
fn thousandfold_growth_loses_no_key_and_keeps_the_error_bound() {
    for (seed, fp_rate) in [(1, 0.1), (2, 0.01), (3, 0.001)] {
        let filter = filled(filter(100, fp_rate, seed), 100_000);
        assert_eq!(filter.layers().len(), 10);
        assert_eq!(filter.count(), 100_000);
        assert!((0..100_000).all(|n| filter.contains(url(n))));
        let error = measured_error(&filter, 100_000);
        assert!(error <= fp_rate, "{error} at a bound of {fp_rate}");
    }
}

#[test]
fn five_full_layers_err_as_predicted_and_within_the_target() {
    let filter = filled(filter(2_000, 0.05, 4), 62_000);
    let layers = filter.layers();
    assert_eq!(layers.len(), 5);
    assert!(
        layers
            .iter()
            .all(|l| l.count == l.capacity && l.predicted_error <= l.target_error)
    );
    let predicted: f64 = layers.iter().map(|layer| layer.predicted_error).sum();
    let error = measured_error(&filter, 100_000);
    assert!(
        error <= 0.05 && (error / predicted - 1.0).abs() < 0.1,
        "{error} against {predicted}"
    );
}

#[test]
fn the_probes_of_one_key_err_independently() {
    // Overfilled, so that the error of a layer with several probes is large enough to measure.
    let size = LayerSize::new(5_000, 1e-9);
    assert!(size.probes > 1);
    let keys = 18_000;
    let mut filter = filter(1, 0.01, 5);
    filter.layers = vec![
        layer::Layer::zeroed(
            LayerSize {
                capacity: keys,
                ..size
            },
            0,
        )
        .unwrap(),
    ];
    let (error, predicted) = (
        measured_error(&filled(filter, keys), 100_000),
        size.error_at(keys),
    );
    assert!(
        (error / predicted - 1.0).abs() < 0.15,
        "{error} against {predicted}"
    );
}

#[test]
fn fingerprints_added_in_sorted_order_keep_the_error_bound() {
    let mut filter = filter(100, 0.01, 6);
    let mut keys: Vec<_> = (0..20_000)
        .map(|n| Seed(6).fingerprint(url(n).as_bytes()))
        .collect();
    keys.sort();
    keys.into_iter().for_each(|key| filter.add(key));
    assert!(measured_error(&filter, 50_000) <= 0.01);
}

#[test]
fn batches_answer_as_single_calls_do() {
    let keys: Vec<String> = (0..3_001).map(|n| url(n * n % 1_009)).collect();
    let (mut single, mut batched) = (filter(10, 0.2, 7), filter(10, 0.2, 7));
    let answers: Vec<bool> = keys.iter().map(|key| single.insert(key)).collect();
    assert_eq!(batched.insert_batch(&keys), answers);
    let others: Vec<String> = (0..2_001).map(url).collect();
    let answers: Vec<bool> = others.iter().map(|key| single.contains(key)).collect();
    assert_eq!(batched.contains_batch(&others), answers);
}

#[test]
fn a_loaded_filter_grows_on_as_the_saved_one_would() {
    let original = filled(filter(1_000, 0.01, 8), 5_000);
    let loaded = ScalableBloom::load(&saved(&original)[..]).unwrap();
    assert_eq!(
        saved(&filled(loaded, 9_000)),
        saved(&filled(original, 9_000))
    );
}

#[test]
fn every_cut_and_every_altered_byte_of_a_file_is_refused() {
    let file = saved(&filled(filter(20, 0.01, 9), 100));
    for at in 0..file.len() {
        assert!(ScalableBloom::load(&file[..at]).is_err(), "cut at {at}");
        let mut altered = file.clone();
        altered[at] ^= 0x40;
        assert!(
            ScalableBloom::load(&altered[..]).is_err(),
            "altered at {at}"
        );
    }
}

#[test]
fn sealed_chunks_keep_their_index_and_chunks_rebuild_the_filter() {
    let chunks = |filter: &ScalableBloom| -> Vec<Vec<u8>> {
        let mut all = vec![Vec::new(); filter.chunk_count()];
        all.iter_mut()
            .enumerate()
            .for_each(|(index, out)| filter.copy_chunk(index, out));
        all
    };
    let early = filled(filter(3_000, 0.01, 10), 4_000);
    let late = filled(filter(3_000, 0.01, 10), 20_000);
    let sealed = ((early.layers()[0].bits / 8) as usize).div_ceil(CHUNK_BYTES);
    assert_eq!(sealed, 2);
    assert_eq!(chunks(&early)[..sealed], chunks(&late)[..sealed]);

    let mut rebuilt = ScalableBloom::from_shape(late.shape()).unwrap();
    for (index, chunk) in chunks(&late).iter().enumerate() {
        assert!(chunk.len() <= CHUNK_BYTES);
        rebuilt.load_chunk(index, chunk).unwrap();
    }
    assert_eq!(saved(&rebuilt), saved(&late));
    assert!(rebuilt.load_chunk(0, &[0; 64]).is_err());
    assert!(
        rebuilt
            .load_chunk(late.chunk_count(), &[0; CHUNK_BYTES])
            .is_err()
    );
}

#[test]
fn settings_outside_their_limits_are_refused() {
    let good = FilterSettings::default();
    for bad in [
        FilterSettings {
            capacity: 0,
            ..good
        },
        FilterSettings {
            capacity: u64::MAX,
            ..good
        },
        FilterSettings {
            capacity: 4_000_000_000,
            fp_rate: 1e-12,
            ..good
        },
        FilterSettings {
            fp_rate: 0.0,
            ..good
        },
        FilterSettings {
            fp_rate: 1.0,
            ..good
        },
        FilterSettings {
            fp_rate: f64::NAN,
            ..good
        },
        FilterSettings { growth: 1, ..good },
        FilterSettings {
            tightening: 1.0,
            ..good
        },
    ] {
        assert!(ScalableBloom::new(bad, Seed(0)).is_err(), "{bad:?}");
    }
}

#[test]
fn every_layer_of_extreme_settings_is_within_the_limits_and_its_target() {
    for (capacity, fp_rate, growth, tightening) in
        [(1, 1e-15, 16, 0.5), (1_000_000_000, 0.5, 2, 0.99)]
    {
        let settings = FilterSettings {
            capacity,
            fp_rate,
            growth,
            tightening,
        };
        let layers = settings.layers_for(u64::MAX).unwrap();
        assert!(
            layers
                .iter()
                .all(|l| l.is_valid() && l.error_at(l.capacity) <= l.target_error)
        );
        assert!(layers.iter().map(|layer| layer.target_error).sum::<f64>() <= fp_rate * 1.000_001);
    }
}
