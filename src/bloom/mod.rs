//! Sizing, one layer, and the scalable Bloom filter.
