//! What a link takes on from the place where it was found.

use crate::bloom::Fingerprint;
use crate::crawldb::Task;
use crate::page::{Link, LinkKind};
use crate::scope::{ParentSignals, Role};

/// Where links were found.
#[derive(Clone, Copy)]
pub(in crate::crawl) enum Source<'a> {
    Seeds,
    Sitemap(&'a str),
    Page {
        task: &'a Task,
        parent: ParentSignals,
        nofollow: bool,
        is_css: bool,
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
        let (referrer, depth, trap_state) = match self {
            Self::Seeds => (None, 0, Default::default()),
            Self::Sitemap(url) => (Some(url), 1, Default::default()),
            // An asset is part of its page, so no limit on depth can leave a page without its images.
            Self::Page { task, is_css, .. } if link.kind == LinkKind::Asset => (
                Some(&*task.url),
                task.depth,
                task.trap_state.of_asset(&task.url, is_css, link.url),
            ),
            Self::Page { task, parent, .. } => (
                Some(&*task.url),
                task.depth.saturating_add(1),
                task.trap_state.pass_on(&task.url, parent, link.url),
            ),
        };
        let (url, role, referrer) = (
            link.url.into(),
            self.role(link.kind),
            referrer.map(Into::into),
        );
        Task {
            url,
            key,
            role,
            depth,
            referrer,
            trap_state,
            hints: link.hints,
            ..Task::default()
        }
    }
}
