//! The service's Prometheus metrics.

use std::sync::atomic::Ordering;
use std::time::Duration;

use http::StatusCode;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use crate::dedup::SetStats;

type ByLabel = Family<[(&'static str, &'static str); 1], Counter>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    endpoint: &'static str,
    status: u16,
}

pub(super) struct Meters {
    requests: Family<Answered, Counter>,
    durations: Histogram,
    lines: ByLabel,
    duplicates: ByLabel,
    forgotten: Counter,
    false_positives: Counter,
    remembered: Gauge,
    layers: Gauge,
    filter_bytes: Gauge,
}

impl Default for Meters {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Histogram::new(exponential_buckets(0.000_25, 4.0, 9)),
            lines: Family::default(),
            duplicates: Family::default(),
            forgotten: Counter::default(),
            false_positives: Counter::default(),
            remembered: Gauge::default(),
            layers: Gauge::default(),
            filter_bytes: Gauge::default(),
        }
    }
}

impl Meters {
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("bloomcrawl");
        registry.register(
            "service_requests",
            "Requests answered",
            self.requests.clone(),
        );
        registry.register_with_unit(
            "service_request_duration",
            "Time to answer",
            Unit::Seconds,
            self.durations.clone(),
        );
        registry.register(
            "links",
            "Lines sent to /dedup, by outcome",
            self.lines.clone(),
        );
        registry.register(
            "duplicates",
            "Duplicate URLs, by reason",
            self.duplicates.clone(),
        );
        registry.register("forgotten", "Keys made new again", self.forgotten.clone());
        registry.register("remembered", "Keys in the set", self.remembered.clone());
        registry.register(
            "filter_false_positives",
            "Maybes that the exact set overruled",
            self.false_positives.clone(),
        );
        registry.register("filter_layers", "Layers of the filter", self.layers.clone());
        registry.register_with_unit(
            "filter",
            "Memory of the filter",
            Unit::Bytes,
            self.filter_bytes.clone(),
        );
        registry
    }

    pub fn answered(&self, endpoint: &'static str, status: StatusCode, took: Duration) {
        self.requests
            .get_or_create(&Answered {
                endpoint,
                status: status.as_u16(),
            })
            .inc();
        self.durations.observe(took.as_secs_f64());
    }

    /// Copies the set's own totals, which last across restarts.
    pub fn show(&self, stats: &SetStats) {
        let copy = |counter: &Counter, total| counter.inner().store(total, Ordering::Relaxed);
        let links = stats.links;
        for (outcome, total) in [
            ("new", links.new),
            ("duplicate", links.duplicate),
            ("invalid", links.invalid),
        ] {
            copy(&self.lines.get_or_create(&[("outcome", outcome)]), total);
        }
        for (&reason, &total) in &stats.duplicates {
            copy(&self.duplicates.get_or_create(&[("reason", reason)]), total);
        }
        copy(&self.forgotten, stats.forgotten);
        copy(&self.false_positives, stats.filter.false_positives);
        let layers = &stats.filter.layers;
        self.remembered.set(stats.remembered as i64);
        self.layers.set(layers.len() as i64);
        self.filter_bytes
            .set(layers.iter().map(|layer| layer.bits as i64 / 8).sum());
    }
}
