//! Telling a link that does something from one that shows something. No I/O.
//!
//! The words alone do not decide: `/note/3/delete` acts, while `/docs/sql-delete.html` and
//! `/wiki/Logout_procedure` are about acting.

mod label;
mod url;
mod words;

use minicbor::{Decode, Encode};

pub(crate) use label::{of_attribute, of_label, takes_label};
pub use url::of_url;
pub(crate) use url::{is_challenge_url, is_login_url};

/// What following a link may do, the least first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Action {
    /// It shows a page.
    #[default] #[n(0)] None,
    /// It changes something for a user who is signed in, as `delete` or `watch` does.
    #[n(1)] WhenSignedIn,
    /// A script sends it with another method than GET. A plain link to the same URL shows a page.
    #[n(2)] OtherMethod,
    /// It acts for anyone: it logs out, fills a cart, or asks for a confirmation.
    #[n(3)] Always,
}

impl Action {
    /// Whether a crawl must leave it alone.
    pub fn acts(self, is_signed_in: bool) -> bool {
        self > Self::WhenSignedIn || self == Self::WhenSignedIn && is_signed_in
    }
}
