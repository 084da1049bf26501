//! What a link takes on from the place where it was found.

use crate::bloom::Fingerprint;
use crate::ledger::Task;
use crate::page::{Link, LinkKind};
use crate::scope::{Likeness, Lineage, Role};

/// Where links were found.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Seeds,
    Sitemap(&'a str),
    Page {
        task: &'a Task,
        likeness: Likeness,
        nofollow: bool,
    },
}

impl<'a> Source<'a> {
    /// The page that has the link, unless the link leads back to it.
    pub fn page_other_than(self, key: Fingerprint) -> Option<&'a Task> {
        match self {
            Self::Page { task, .. } if task.key != key => Some(task),
            _ => None,
        }
    }

    pub fn role(self, kind: LinkKind) -> Role {
        match (self, kind) {
            (Self::Seeds, _) => Role::Seed,
            (Self::Sitemap(_), _) => Role::Listed,
            (_, LinkKind::Page) => Role::Link,
            (_, LinkKind::Asset) => Role::Asset,
        }
    }

    pub fn task(self, link: Link, key: Fingerprint) -> Task {
        let (referrer, depth, lineage) = match self {
            Self::Seeds => (None, 0, Lineage::default()),
            Self::Sitemap(url) => (Some(url), 1, Lineage::default()),
            // An asset is part of its page, so no limit on depth can leave a page without its images.
            Self::Page { task, .. } if link.kind == LinkKind::Asset => (
                Some(&*task.url),
                task.depth,
                task.lineage
                    .pass_on(&task.url, Likeness::default(), link.url),
            ),
            Self::Page { task, likeness, .. } => (
                Some(&*task.url),
                task.depth.saturating_add(1),
                task.lineage.pass_on(&task.url, likeness, link.url),
            ),
        };
        Task {
            url: link.url.into(),
            key,
            role: self.role(link.kind),
            depth,
            referrer: referrer.map(Into::into),
            lineage,
            chain: None,
        }
    }
}
