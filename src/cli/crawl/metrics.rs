//! A crawl's counts as Prometheus metrics.

use std::net::SocketAddr;
use std::{fmt, io};

use bloomcrawl::crawl::Remote;
use bloomcrawl::metrics::Exporter;
use bloomcrawl::report::Stats;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

pub fn export(address: SocketAddr, remote: Remote) -> io::Result<Exporter> {
    let mut registry = Registry::with_prefix("bloomcrawl");
    registry.register_collector(Box::new(Counts(remote)));
    Exporter::start(address, registry)
}

#[derive(Debug)]
struct Counts(Remote);

impl Collector for Counts {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let stats = Stats::from(self.0.progress());
        let single = [
            ("pages", "URLs with a record", Counter, stats.pages),
            (
                "queued",
                "URLs that wait to be fetched",
                Gauge,
                stats.queued,
            ),
            (
                "page_errors",
                "Pages whose latest record has an error",
                Gauge,
                stats.errors,
            ),
            (
                "retries",
                "Requests that failed and were made again",
                Counter,
                stats.retries,
            ),
            (
                "body_bytes",
                "Decoded size of each page's latest body",
                Gauge,
                stats.bytes,
            ),
            (
                "filter_layers",
                "Layers of the Bloom filter",
                Gauge,
                stats.filter.layers.len() as u64,
            ),
            (
                "filter_false_positives",
                "Maybes that the exact set overruled",
                Counter,
                stats.filter.false_positives,
            ),
        ];
        for (name, help, kind, value) in single {
            metric(kind, value).encode(encoder.encode_descriptor(name, help, None, kind)?)?;
        }
        let links = [
            ("new", stats.links.new),
            ("duplicate", stats.links.duplicate),
            ("invalid", stats.links.invalid),
        ];
        let families = [
            (
                "links",
                "Links by their fate",
                Counter,
                "fate",
                labelled(links),
            ),
            (
                "duplicates",
                "Duplicate links by rule",
                Counter,
                "rule",
                labelled(stats.duplicates),
            ),
            (
                "skips",
                "URLs that are skipped or held",
                Gauge,
                "reason",
                labelled(stats.skips),
            ),
            (
                "statuses",
                "Pages by their latest status",
                Gauge,
                "status",
                labelled(stats.statuses),
            ),
        ];
        for (name, help, kind, label, values) in families {
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            for (text, value) in values {
                metric(kind, value).encode(family.encode_family(&[(label, text)])?)?;
            }
        }
        Ok(())
    }
}

fn metric(kind: MetricType, value: u64) -> Box<dyn EncodeMetric> {
    match kind {
        Counter => Box::new(ConstCounter::new(value)),
        _ => Box::new(ConstGauge::new(value)),
    }
}

fn labelled(values: impl IntoIterator<Item = (impl ToString, u64)>) -> Vec<(String, u64)> {
    values
        .into_iter()
        .map(|(label, value)| (label.to_string(), value))
        .collect()
}
