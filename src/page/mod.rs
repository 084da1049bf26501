//! Bytes to links and fields.
