//! Prometheus metrics over HTTP.
