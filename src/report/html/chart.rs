//! Line charts. The lines are SVG that stretches to any width, and the labels are text beside it.

use std::time::Duration;

use crate::bloom::LayerSize;
use crate::numbers::{counted, percent, thousands as count};
use crate::report::Survey;
use crate::report::survey::Sample;

/// The steps in which a layer's error is summed as it fills.
const STEPS: u64 = 64;

type Points = Vec<(f64, f64)>;

pub struct Chart {
    pub title: &'static str,
    /// From the top down.
    pub y_labels: [String; 3],
    pub x_labels: [String; 3],
    /// Each line's name, and its points in a square of 1000 by 1000.
    pub lines: Vec<(&'static str, String)>,
}

/// The filter's false positives, against what its sizing predicts.
pub struct FilterError {
    /// How many, of how many new URLs.
    pub mistaken: String,
    pub measured: String,
    pub predicted: String,
    /// `--fp-rate`.
    pub bound: String,
    /// For the directory with the most keys. With no false positive to show or expect, there is none.
    pub chart: Option<Chart>,
}

impl Chart {
    fn new(
        title: &'static str,
        lines: Vec<(&'static str, Points)>,
        x_label: impl Fn(f64) -> String,
        y_label: impl Fn(f64) -> String,
    ) -> Self {
        let points = || lines.iter().flat_map(|(_, points)| points);
        let right = points().map(|point| point.0).fold(1e-9, f64::max);
        let top = round_up(points().map(|point| point.1).fold(2.0, f64::max));
        let id =
            |&(x, y): &(f64, f64)| format!("{:.1},{:.1} ", 1e3 * x / right, 1e3 - 1e3 * y / top);
        let line = |(name, points): &(_, Points)| (*name, points.iter().map(id).collect());
        Self {
            title,
            y_labels: [top, top / 2.0, 0.0].map(y_label),
            x_labels: [0.0, right / 2.0, right].map(x_label),
            lines: lines.iter().map(line).collect(),
        }
    }
}

/// The pages and the share of duplicate links, over the time spent crawling.
pub fn progress(samples: &[(Duration, Sample)]) -> [Chart; 2] {
    let chart = |title, y: fn(&Sample) -> f64, y_label: fn(f64) -> String| {
        let points = samples.iter().map(|(at, one)| (at.as_secs_f64(), y(one)));
        Chart::new(title, vec![(title, points.collect())], time, y_label)
    };
    [
        chart("Pages fetched", |sample| sample.pages as f64, whole),
        chart(
            "Share of links that were duplicates",
            |sample| 100.0 * sample.duplicates as f64 / sample.links.max(1) as f64,
            |percent| format!("{percent:.0}%"),
        ),
    ]
}

/// How the layers of the largest filter were added as it filled.
pub fn growth(survey: &Survey) -> Option<Chart> {
    let (timeline, settings) = survey
        .timelines
        .iter()
        .zip(&survey.settings)
        .max_by_key(|(one, _)| one.last.keys)?;
    let (keys, mut steps, mut capacity) = (timeline.last.keys, Points::new(), 0);
    for layer in settings.filter().layers_for(keys).ok()? {
        let from = capacity;
        capacity += layer.capacity;
        steps.extend([from, capacity.min(keys)].map(|keys| (keys as f64, capacity as f64)));
    }
    let lines = vec![
        ("Room in all layers", steps),
        ("URLs", vec![(0.0, 0.0), (keys as f64, keys as f64)]),
    ];
    Some(Chart::new("Layers as URLs were added", lines, whole, whole))
}

impl FilterError {
    pub fn of(survey: &Survey) -> Option<Self> {
        let (mut keys, mut measured, mut predicted) = (0, 0, 0.0);
        let mut curves = Vec::new();
        for (timeline, settings) in survey.timelines.iter().zip(&survey.settings) {
            let layers = settings.filter().layers_for(timeline.last.keys).ok()?;
            let curve = expected_false_positives(&layers, timeline.last.keys);
            keys += timeline.last.keys;
            measured += timeline.last.false_positives;
            predicted += curve.last()?.1;
            curves.push((timeline, curve));
        }
        let (timeline, curve) = curves.into_iter().max_by_key(|(one, _)| one.last.keys)?;
        let point = |sample: Sample| (sample.keys as f64, sample.false_positives as f64);
        let points = [(0.0, 0.0)]
            .into_iter()
            .chain(timeline.samples().map(point));
        let lines = vec![("Measured", points.collect()), ("Predicted", curve)];
        let title = "False positives as URLs were added";
        (keys > 0 && !survey.stats.filter.layers.is_empty()).then(|| Self {
            mistaken: format!("{} of {}", count(measured), counted(keys, "new URL")),
            measured: percent(measured as f64 / keys as f64),
            bound: percent(
                survey
                    .settings
                    .iter()
                    .map(|settings| settings.fp_rate)
                    .fold(0.0, f64::max),
            ),
            predicted: percent(predicted / keys as f64),
            chart: (measured > 0 || predicted >= 1.0)
                .then(|| Chart::new(title, lines, whole, whole)),
        })
    }
}

/// The false positives to expect by the time that each number of keys is in, up to `keys`.
fn expected_false_positives(layers: &[LayerSize], keys: u64) -> Points {
    let mut points = vec![(0.0, 0.0)];
    let (mut in_sealed, mut passes_sealed, mut expected) = (0, 1.0, 0.0);
    for layer in layers {
        let filled = layer.capacity.min(keys - in_sealed);
        for step in 0..STEPS {
            let (from, to) = (filled * step / STEPS, filled * (step + 1) / STEPS);
            let passes = passes_sealed * (1.0 - layer.error_at(from.midpoint(to)));
            expected += (to - from) as f64 * (1.0 - passes);
            points.push(((in_sealed + to) as f64, expected));
        }
        in_sealed += filled;
        passes_sealed *= 1.0 - layer.error_at(filled);
    }
    points
}

/// The next round number whose half is round too.
fn round_up(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor());
    let multiples = [1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0];
    let mut round = multiples.into_iter().map(|times| (times * unit).round());
    let fits = round.find(|&round| round >= value && round % 2.0 == 0.0);
    fits.unwrap_or(value)
}

fn whole(number: f64) -> String {
    count(number.round() as u64)
}

fn time(seconds: f64) -> String {
    match seconds {
        ..0.0005 => "0".into(),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
