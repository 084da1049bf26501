//! The Public Suffix List. It is compiled into each caller, at ten seconds a time, so these are the only ones.

/// The registrable domain of a host's name, or the name itself if it has none.
#[inline(never)]
pub(crate) fn registrable_domain(name: &str) -> &str {
    psl::domain_str(name).unwrap_or(name)
}

#[inline(never)]
pub(crate) fn has_known_suffix(name: &str) -> bool {
    psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known())
}
