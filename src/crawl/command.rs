//! What others ask of the loop while it runs.

use tokio::sync::mpsc;

use super::job::Resource;

pub(super) type Commands = mpsc::UnboundedSender<Command>;

pub(super) enum Command {
    /// A page that is being rendered needs this.
    #[cfg_attr(not(feature = "render"), expect(dead_code))]
    Fetch(Box<Resource>),
}
