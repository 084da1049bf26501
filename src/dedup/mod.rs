//! A set of seen URLs, for lists that come from elsewhere.
