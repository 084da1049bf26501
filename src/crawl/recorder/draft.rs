//! An attempt, taken apart into its record and what is needed to go on from it.

use crate::crawl::job::{Answer, Attempt, Content, Redirect};
use crate::crawldb::{ChangeLog, CrawlDb, Reply, Task, Visit};
use crate::fetch::Cut;
use crate::learn::{Observed, Yield};
use crate::output::{Change, Page, Timestamp};
use crate::page::{Barrier, Document, Feature, Format, Session};
use crate::store::StoreError;

pub(super) struct Draft {
    pub task: Task,
    pub reply: Reply,
    pub redirect: Option<Redirect>,
    pub document: Document,
    /// Only as much was read as a check needs.
    pub is_partial: bool,
}

impl Draft {
    pub fn new(db: &mut CrawlDb, attempt: Attempt, reading: u32) -> Result<Self, StoreError> {
        let Attempt {
            task, at, answer, ..
        } = attempt;
        let record = db.keys().record(&task.url);
        // Few URLs of the first pass can have a record, which spares most pages a read of each run.
        let may_have_record =
            task.chain.is_some() || task.is_promoted || db.totals().later_passes > 0;
        let (offset, previous) = if may_have_record {
            db.visit_of(record)?
        } else {
            None
        }
        .unzip();
        // Another worker may have fetched it since this one did. Its archive and its content are not here.
        let foreign = task.later_than(previous.as_deref()).cloned().map(Box::new);
        let is_foreign = foreign.is_some();
        let (previous, own) = if is_foreign {
            (foreign, previous)
        } else {
            (previous, None)
        };
        // A chain that comes back to a URL is not how that URL was found.
        let referrer = match (db.pending(record), &previous) {
            (Some(first), _) => db.task(first)?.referrer,
            (None, Some(previous)) => previous.page.referrer.clone(),
            (None, None) => task.referrer.clone(),
        };
        let page = Page {
            url: task.url.clone(),
            depth: task.depth,
            referrer,
            fetched_at: Timestamp(at),
            outside: task.hints.is_outside && task.role.rights().is_embedded,
            pass: db.totals().pass().max(
                previous
                    .as_ref()
                    .map_or(0, |previous| previous.page.pass + 1),
            ),
            ..Page::default()
        };
        let Task {
            key,
            role,
            trap_state,
            ..
        } = task;
        let visit = Box::new(Visit {
            page,
            key,
            role,
            previous: offset,
            trap_state,
            reading,
            hints: task.hints,
            ..Visit::default()
        });
        let mut draft = Self {
            task,
            reply: Reply {
                visit,
                previous,
                capture: None,
                content: None,
            },
            redirect: None,
            document: Document::default(),
            is_partial: false,
        };
        let is_cut = answer.as_ref().is_ok_and(|answer| {
            answer.render_fault.is_some() || answer.cut.is_some_and(|cut| cut != Cut::TooLarge)
        });
        match answer {
            Ok(answer) => draft.fill_in(answer),
            Err(error) => {
                let visit = &mut draft.reply.visit;
                (visit.page.error, visit.lacked_route) = (Some(error.message), error.lacks_route)
            }
        }
        let Reply {
            visit, previous, ..
        } = &mut draft.reply;
        if let Some(previous) = previous {
            keep_last_good(visit, previous, is_cut, draft.redirect.is_some());
        }
        let is_refresh = db.totals().refreshes > 0
            || is_foreign && previous.as_ref().is_some_and(|theirs| theirs.is_success());
        visit.page.change = change(visit, previous.as_deref())
            .filter(|_| is_refresh && visit.page.refresh_error.is_none());
        visit.change_log = change_log(db, visit, previous.as_deref())?;
        if is_foreign {
            *previous = own;
        }
        draft.judge(db);
        Ok(draft)
    }

    /// Has the learner judge the reply, unless that says nothing of its URL's kind.
    fn judge(&mut self, db: &mut CrawlDb) {
        let (visit, document) = (&self.reply.visit, &self.document);
        let is_unclear = visit.repeats_previous()
            || visit.is_inconclusive()
            || visit.page.error.is_some()
            || visit.barrier == Some(Barrier::Shell);
        if is_unclear || document.fingerprint.is_none() && !db.wants_text(&self.task) {
            return;
        }
        let file = [(
            visit.page.digest.map_or(0, |digest| digest.0 as u32),
            Feature::Word,
        )];
        let features = match &document.fingerprint {
            Some(text) => &text.features[..],
            // It was requested before its host's text was wanted.
            None if visit.is_success()
                && Format::of(visit.page.content_type.as_deref()) != Format::Other =>
            {
                return;
            }
            None => &file,
        };
        let is_elsewhere = |canonical: &String| {
            db.keys()
                .of(canonical)
                .is_ok_and(|(key, _)| key != visit.key)
        };
        // Links to downloads have `nofollow` as a matter of course.
        let is_disowned = visit.hints.is_nofollow
            && Format::of(visit.page.content_type.as_deref()) != Format::Other;
        let observed = match self.redirect {
            Some(_) => Observed::Redirect,
            None if visit.is_success() => Observed::Page {
                features,
                says_noindex: document.noindex,
                names_other_canonical: visit.page.canonical.as_ref().is_some_and(is_elsewhere),
                is_disowned,
            },
            None => Observed::Missing { is_disowned },
        };
        let mut finding = db.judge(visit, observed);
        // A page that is fetched again has shown its text before, which says nothing against it.
        if visit.previous.is_some() && finding.brought != Yield::Content {
            finding.disregard();
        }
        self.reply.visit.finding = Some(finding);
    }

    fn fill_in(&mut self, mut answer: Answer) {
        self.is_partial = answer
            .cut
            .take_if(|cut| answer.is_checked_only && (*cut == Cut::TooLarge || answer.was_flowing))
            .is_some();
        let visit = &mut *self.reply.visit;
        visit.layout = answer.main_content.as_ref().map(|content| content.layout);
        (self.reply.capture, self.reply.content) = (answer.capture, answer.main_content);
        visit.barrier = answer
            .barrier
            .or((answer.session == Session::AsksPassword).then_some(Barrier::Login));
        visit.shows_session = answer.session == Session::SignedIn;
        visit.is_login_form = answer.is_login_form;
        let mut problem = None;
        match answer.content {
            Content::Page {
                document,
                masked_digest,
            } => {
                problem = document.limit.map(|limit| limit.to_string());
                (self.document, visit.masked_digest) = (document, masked_digest);
            }
            Content::Unreadable => problem = Some("the page could not be parsed".into()),
            Content::Unread | Content::Sitemap(_) => {}
        }
        let (page, document) = (&mut visit.page, &mut self.document);
        (page.status, visit.effective_status) = (Some(answer.status), Some(answer.status));
        page.error = answer
            .cut
            .map(|cut| cut.to_string())
            .or(answer.render_fault.map(|render_fault| render_fault.message))
            .or(problem);
        page.rendered = answer.is_rendered;
        self.redirect = answer.redirect;
        page.location = self
            .redirect
            .as_mut()
            .and_then(|redirect| redirect.target.take());
        (page.content_type, page.bytes, page.digest) =
            (answer.content_type, answer.bytes, Some(answer.digest));
        (page.title, page.canonical) = (document.title.take(), document.canonical.take());
        (page.language, page.description) = (document.language.take(), document.description.take());
        (page.noindex, page.response_ms) =
            (document.noindex, answer.took.as_millis().try_into().ok());
        (visit.wording, visit.rendered_wording) = (
            answer.fetched_wording.or(document.wording),
            document.wording.filter(|_| answer.is_rendered),
        );
        visit.says_not_found = document.says_not_found;
        page.fields = std::mem::take(&mut document.fields);
        (visit.signature, visit.validators) = (document.signature, answer.validators);
    }
}

/// A 304 confirms the page before it. A failure says nothing of a page, so it never replaces one that was good.
fn keep_last_good(visit: &mut Visit, previous: &Visit, is_cut: bool, is_redirect: bool) {
    let has_failed = visit.is_inconclusive() || is_cut && !is_redirect;
    if visit.page.status == Some(304) && previous.is_success() {
        repeat(visit, previous, None);
    } else if has_failed
        && matches!(previous.effective_status, Some(200..400))
        && previous.page.error.is_none()
    {
        let status = visit
            .page
            .status
            .filter(|_| !is_cut)
            .map(|status| format!("status {status}"));
        let why = status.or(visit.page.error.take());
        repeat(visit, previous, why);
    }
}

/// Makes a record say what the one before it did, but for this request's own status and time.
fn repeat(visit: &mut Visit, earlier: &Visit, refresh_error: Option<String>) {
    let Page {
        status,
        fetched_at,
        pass,
        response_ms,
        ..
    } = visit.page;
    let page = Page {
        status,
        fetched_at,
        pass,
        refresh_error,
        response_ms,
        ..earlier.page.clone()
    };
    *visit = Visit {
        page,
        previous: visit.previous,
        finding: None,
        is_amendment: false,
        ..earlier.clone()
    };
}

fn change(visit: &Visit, previous: Option<&Visit>) -> Option<Change> {
    let Some(previous) = previous else {
        return Some(Change::New);
    };
    let was_there = previous.page.change == Some(Change::Gone) || !previous.is_missing();
    if visit.is_missing() && was_there {
        Some(Change::Gone)
    } else if visit.says_the_same_as(previous) {
        Some(Change::Unchanged)
    } else {
        (!visit.is_inconclusive()).then_some(Change::Changed)
    }
}

fn change_log(
    db: &mut CrawlDb,
    visit: &Visit,
    previous: Option<&Visit>,
) -> Result<Option<ChangeLog>, StoreError> {
    // What comes after a pass was complete must reach a reader who has already had that pass.
    let (totals, now) = (db.totals(), visit.page.fetched_at.0);
    let (pass, has_read_dates) = (totals.complete_pass() + 1, totals.resume.only_due);
    let Some(previous) = previous else {
        return Ok((pass > 1).then(|| ChangeLog::new(pass)));
    };
    let log = db.change_log_of(previous)?;
    if visit.page.refresh_error.is_some() || visit.is_inconclusive() {
        return Ok(Some(log.unchanged_since(previous.page.fetched_at)));
    }
    let has_moved = if has_read_dates {
        db.date_moved_after(visit.key, log.checked_in)?
    } else {
        None
    };
    Ok(Some(log.after(
        previous.page.fetched_at,
        (pass.max(log.checked_in), now),
        !visit.says_the_same_as(previous),
        has_moved,
    )))
}
