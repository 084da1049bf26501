//! Why a URL is wanted, and the one table of what follows from that.

use minicbor::{Decode, Encode};

/// Why a URL is wanted, which decides the rules that it has to pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Role {
    /// The user named it, or a seed redirects to it.
    #[n(0)] Seed,
    /// A page links it.
    #[default] #[n(1)] Link,
    /// A sitemap lists it, and no page had linked it by then.
    #[n(2)] Listed,
    /// A page needs it to be shown. It may be on any public host.
    #[n(3)] Asset,
    /// It lists pages. Its depth counts indexes and redirects.
    #[n(4)] Sitemap,
}

/// What a URL in some role may do.
#[derive(Clone, Copy)]
pub(crate) struct Rights {
    /// A URL that is wanted in two roles takes the one with the higher rank.
    pub rank: u8,
    /// It must be in scope, and match `--include`.
    pub needs_scope: bool,
    /// `--max-depth` may hold it.
    pub obeys_depth: bool,
    /// The shape of its URL may hold it.
    pub may_be_trapped: bool,
    /// What is learned of its kind may hold it.
    pub is_judged: bool,
    /// It gets a record, and counts against the limits on pages.
    pub is_page: bool,
    /// It is one of the site's own pages, whose text is learned from, rendered, compared and kept.
    pub is_document: bool,
    /// It is needed to show the page that links it, and is requested as a browser would request it.
    pub is_embedded: bool,
    /// Its body may turn out to be a sitemap.
    pub may_list_urls: bool,
    /// The role of its redirect's target, unless that is still a seed.
    pub redirects_to: Role,
}

impl Role {
    #[rustfmt::skip]
    pub(crate) const fn rights(self) -> Rights {
        let (rank, redirects_to, [needs_scope, obeys_depth, may_be_trapped, is_judged, is_page, is_document, is_embedded, may_list_urls]) = match self {
            //                                   scope  depth  trap   judged page   doc    embed  lists
            Self::Seed =>    (2, Self::Link,    [false, false, false, false, true,  true,  false, true]),
            Self::Link =>    (1, Self::Link,    [true,  true,  true,  true,  true,  true,  false, false]),
            Self::Listed =>  (1, Self::Link,    [true,  true,  false, false, true,  true,  false, false]),
            Self::Asset =>   (0, Self::Asset,   [false, true,  true,  false, true,  false, true,  false]),
            Self::Sitemap => (0, Self::Sitemap, [false, false, false, false, false, false, false, true]),
        };
        Rights { rank, needs_scope, obeys_depth, may_be_trapped, is_judged, is_page, is_document, is_embedded, may_list_urls, redirects_to }
    }

    pub(crate) fn outranks(self, other: Self) -> bool {
        self.rights().rank > other.rights().rank
    }
}
