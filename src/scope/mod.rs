//! Which URLs are wanted, and why not: hosts, patterns, limits, traps and learned rules. No I/O.

pub(crate) mod learned;
mod policy;
mod reason;
mod role;
mod roots;
mod traps;

pub use learned::{LearnedRules, Sample, Subject, Tally};
pub(crate) use policy::{Permission, Policy, Way};
pub use reason::Reason;
pub(crate) use role::Rights;
pub use role::Role;
pub use roots::{Rooted, Secret};
pub(crate) use roots::{Roots, domain, is_above};
pub(crate) use traps::PageFingerprint;
pub use traps::TrapState;
