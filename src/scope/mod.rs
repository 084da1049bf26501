//! Which URLs are wanted, and why not: hosts, patterns, limits, actions and traps. No I/O.

mod policy;
mod reason;
mod role;
mod roots;
mod traps;

pub(crate) use policy::{LinkContext, Permission, Policy};
pub use reason::Reason;
pub(crate) use role::Rights;
pub use role::Role;
pub use roots::{Rooted, Secret};
pub(crate) use roots::{Roots, domain, is_above};
pub use traps::TrapState;
pub(crate) use traps::{Chain, ParentSignals, is_dated, masked, repeats_name};
