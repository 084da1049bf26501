//! How a filter with an exact set behind it has done.

use std::fmt;

use bytesize::ByteSize;
use serde::Serialize;

use super::LayerStats;
use crate::numbers::thousands;

/// A filter's layers and its errors. It displays as an empty line and a table of the layers.
#[derive(Clone, Debug, Serialize)]
pub struct FilterStats {
    /// Oldest first.
    pub layers: Vec<LayerStats>,
    /// The maybes that the exact set overruled.
    pub false_positives: u64,
}

impl fmt::Display for FilterStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\nFilter layer{:>15}{:>15}{:>12}{:>8}{:>7}{:>10}",
            "capacity", "count", "size", "hashes", "fill", "error"
        )?;
        for (number, layer) in (1..).zip(&self.layers) {
            let (capacity, count, size) = (
                thousands(layer.capacity),
                thousands(layer.count),
                ByteSize(layer.bits / 8).to_string(),
            );
            writeln!(
                f,
                "{number:>12}{capacity:>15}{count:>15}{size:>12}{:>8}{:>6.0}%{:>10.1e}",
                layer.hashes,
                layer.fill * 100.0,
                layer.predicted_error
            )?;
        }
        Ok(())
    }
}
