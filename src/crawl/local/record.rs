//! A final answer becomes a record, in one commit with its capture and its links.

use super::Local;
use super::source::Source;
use crate::canon::Parts;
use crate::crawl::job::{Answer, Attempt, Content};
use crate::ledger::{Fact, Marking, State, Task, Visit};
use crate::output::{Change, Page, Timestamp};
use crate::page::{Document, Format};
use crate::scope::{Likeness, Role};
use crate::store::StoreError;
use crate::warc::{Capture, Original};

const NOT_MODIFIED: Option<u16> = Some(304);

/// An attempt, taken apart.
pub(super) struct Draft {
    pub task: Task,
    pub visit: Box<Visit>,
    /// The record that it replaces.
    pub previous: Option<Box<Visit>>,
    pub capture: Option<Capture>,
    document: Document,
    outline: Option<u64>,
}

impl Local {
    pub(super) fn record_draft(&mut self, draft: Draft, state: State) -> Result<(), StoreError> {
        let Draft {
            mut task,
            visit,
            previous,
            capture,
            document,
            outline,
        } = draft;
        let leads_on = visit.page.status != NOT_MODIFIED && !self.is_foreign_page(&visit);
        let likeness = Likeness {
            digest: visit.page.digest.map(|digest| digest.0 as u32),
            outline,
        };
        if let Some(chain) = task.chain.take() {
            self.end_chain_at(&chain, Some(self.ledger.keys.record(&task.url)))?;
        }
        let mut marks = vec![self.set_state(&task, state)?];
        self.compare_with_siblings(&visit, &mut marks)?;
        self.record(visit, previous.as_deref(), capture, marks)?;
        if leads_on {
            self.follow(&task, &document, likeness)
        } else {
            Ok(())
        }
    }

    /// Another site's page, served in place of an image, must not lead on to its own assets.
    fn is_foreign_page(&self, Visit { page, role, .. }: &Visit) -> bool {
        *role == Role::Asset
            && Format::of(page.content_type.as_deref()) != Format::Css
            && !self
                .ledger
                .roots
                .cover(Parts::of(&page.url), self.plan.scope.kind)
    }

    /// Writes one line of `pages.jsonl`, and the capture that goes with it.
    pub(super) fn record(
        &mut self,
        mut visit: Box<Visit>,
        previous: Option<&Visit>,
        capture: Option<Capture>,
        mut marks: Vec<Marking>,
    ) -> Result<(), StoreError> {
        let mut twin = None;
        if let Some(digest) = visit
            .page
            .digest
            .filter(|_| visit.has_content() && visit.page.status != NOT_MODIFIED)
        {
            let body = self.ledger.keys.body(digest);
            twin = self.ledger.visit_of(body)?.map(|(_, twin)| twin);
            if twin
                .as_ref()
                .is_none_or(|twin| capture.is_some() && twin.stored.is_none())
            {
                marks.push(Marking::note(body));
            }
            let is_news = previous.is_none_or(|previous| previous.page.digest != Some(digest));
            self.ledger.totals_mut().counts.duplicate_bodies +=
                u64::from(is_news && twin.as_ref().is_some_and(|twin| twin.key != visit.key));
        }
        if let Some(capture) = capture {
            let earlier = if visit.page.status == NOT_MODIFIED {
                previous
            } else {
                twin.as_deref()
            };
            let original = earlier.and_then(|earlier| {
                Some(Original {
                    url: earlier.page.url.clone(),
                    at: earlier.page.fetched_at.0,
                    stored: earlier.stored?,
                })
            });
            visit.stored = self.ledger.archive(capture, original.as_ref())?;
        }
        marks.push(Marking::note(self.ledger.keys.record(&visit.page.url)));
        self.ledger.totals_mut().counts.record(&visit, previous);
        self.ledger.write(Fact::Recorded(visit), marks)
    }

    pub(super) fn draft(
        &mut self,
        Attempt {
            task, at, answer, ..
        }: Attempt,
    ) -> Result<Draft, StoreError> {
        let record = self.ledger.keys.record(&task.url);
        // In the first pass only a chain can come to a URL again, which spares most pages a read of each run.
        let may_have_record = task.chain.is_some() || self.ledger.totals.later_passes > 0;
        let (place, previous) = if may_have_record {
            self.ledger.visit_of(record)?
        } else {
            None
        }
        .unzip();
        // A chain that comes back to a URL is not how that URL was found.
        let owed = self
            .ledger
            .owed
            .get(&record)
            .map(|&place| self.ledger.task(place))
            .transpose()?;
        let referrer = match (owed, &previous) {
            (Some(first), _) => first.referrer,
            (None, Some(previous)) => previous.page.referrer.clone(),
            (None, None) => task.referrer.clone(),
        };
        let page = Page {
            url: task.url.clone(),
            status: None,
            error: None,
            depth: task.depth,
            referrer,
            location: None,
            content_type: None,
            bytes: 0,
            digest: None,
            title: None,
            canonical: None,
            fetched_at: Timestamp(at),
            pass: self.ledger.totals.pass().max(
                previous
                    .as_ref()
                    .map_or(0, |previous| previous.page.pass + 1),
            ),
            change: None,
            fields: Default::default(),
        };
        let visit = Box::new(Visit {
            page,
            key: task.key,
            role: task.role,
            standing: None,
            previous: place,
            stored: None,
            signature: None,
            lineage: task.lineage,
            validators: Default::default(),
            reading: self.reading,
            essences: Vec::new(),
        });
        let mut draft = Draft {
            task,
            visit,
            previous,
            capture: None,
            document: Document::default(),
            outline: None,
        };
        match answer {
            Ok(answer) => draft.fill_in(answer),
            Err(error) => draft.visit.page.error = Some(error.message),
        }
        draft.visit.page.change = if self.ledger.totals.refreshes > 0 {
            change(&draft.visit, draft.previous.as_deref())
        } else {
            None
        };
        Ok(draft)
    }

    fn follow(
        &mut self,
        task: &Task,
        document: &Document,
        likeness: Likeness,
    ) -> Result<(), StoreError> {
        self.ledger
            .totals_mut()
            .counts
            .invalid_links(document.invalid_links.into());
        if self.plan.settings.links {
            let mut to: Vec<_> = document
                .links
                .iter()
                .filter_map(|link| self.ledger.keys.of(link.url).ok())
                .map(|(key, _)| key)
                .collect();
            to.sort_unstable();
            to.dedup();
            self.ledger.write(
                Fact::Links {
                    from: task.url.clone(),
                    to,
                },
                Vec::new(),
            )?;
        }
        self.admit_links(
            document.links.iter(),
            Source::Page {
                task,
                likeness,
                nofollow: document.nofollow,
            },
        )
    }
}

impl Draft {
    fn fill_in(&mut self, answer: Answer) {
        let visit = &mut *self.visit;
        self.capture = answer.capture;
        if let Some(unchanged) = self
            .previous
            .as_deref()
            .filter(|previous| Some(answer.status) == NOT_MODIFIED && previous.is_success())
        {
            let Page {
                fetched_at, pass, ..
            } = visit.page;
            let page = Page {
                status: NOT_MODIFIED,
                fetched_at,
                pass,
                ..unchanged.page.clone()
            };
            *visit = Visit {
                page,
                previous: visit.previous,
                ..unchanged.clone()
            };
            return;
        }
        let mut problem = None;
        match answer.content {
            Content::Page {
                document,
                outline,
                essences,
            } => {
                problem = document.limit.map(|limit| limit.to_string());
                (self.document, self.outline, visit.essences) = (document, outline, essences);
            }
            Content::Unreadable => problem = Some("the page could not be parsed".into()),
            Content::Unread | Content::Sitemap(_) => {}
        }
        let (page, document) = (&mut visit.page, &mut self.document);
        (page.status, visit.standing) = (Some(answer.status), Some(answer.status));
        page.error = answer.cut.map(|cut| cut.to_string()).or(problem);
        page.location = answer.redirect.and_then(|redirect| redirect.target);
        (page.content_type, page.bytes, page.digest) =
            (answer.content_type, answer.bytes, Some(answer.digest));
        (page.title, page.canonical) = (document.title.take(), document.canonical.take());
        page.fields = std::mem::take(&mut document.fields);
        (visit.signature, visit.validators) = (document.signature, answer.validators);
    }
}

fn change(visit: &Visit, previous: Option<&Visit>) -> Option<Change> {
    let Some(previous) = previous else {
        return Some(Change::New);
    };
    let is_same = visit.standing == previous.standing
        && visit.page.location == previous.page.location
        && (!visit.is_success() || visit.page.digest == previous.page.digest);
    match visit.standing {
        _ if is_same => Some(Change::Unchanged),
        Some(404 | 410) => Some(Change::Gone),
        // A failure says nothing of the page.
        None | Some(429 | 500..) => None,
        Some(_) => Some(Change::Changed),
    }
}
