//! The seen-set over HTTP.
