//! One record a page, in its latest state, streamed.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;

use serde::Serialize;

use super::crawls::{Record, effective_page};
use super::unique::Unique;
use super::writers::{Sheet, or_empty, write_json_line};
use super::{Crawls, ReportError};
use crate::crawldb::{ChangeLog, Event, History};
use crate::output::{Change, Page, Timestamp};
use crate::page::{Content, ContentFormat, Format, decode, readable_text};
use crate::store::StoreError;

/// How pages are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum ExportFormat {
    /// One JSON object a line
    #[default]
    Jsonl,
    /// A table for a spreadsheet, with a column for each --extract field
    Csv,
    /// Only the URLs, one a line
    Urls,
}

/// What to export of each page.
#[derive(Clone, Copy, Debug, Default)]
pub struct Export {
    /// The format. [`ExportFormat::Urls`] has no room for bodies or text.
    pub format: ExportFormat,
    /// Add `body`, or `body_base64` where it is not text. Needs WARC files.
    pub bodies: bool,
    /// Add `text`, as a reader would see it. Needs WARC files.
    pub text: bool,
    /// Add `content`. Needs a crawl that kept it, or WARC files.
    pub content: Option<ContentFormat>,
    /// Only pages with content, one for each group of duplicates, with the others in `duplicates`.
    pub unique: bool,
    /// Only the pages that are new, changed or gone after this pass. `change` then says which.
    pub since: Option<u32>,
}

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    body: Option<Body>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duplicates: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_at: Option<Timestamp>,
}

/// At most one of the two is set.
#[derive(Default, Serialize)]
struct Body {
    body: Option<String>,
    body_base64: Option<String>,
}

/// Records are read in turn, and their bodies on all cores, so many at a time and so many bytes.
const BATCH: usize = 256;
const BATCH_BYTES: u64 = 16 << 20;

/// A record, and with `unique` the URLs that it stands for.
type Chosen = (Record, Option<Vec<String>>);

type Column = (&'static str, fn(&Page) -> String);

const COLUMNS: [Column; 21] = [
    ("url", |page| page.url.clone()),
    ("status", |page| or_empty(page.status)),
    ("error", |page| or_empty(page.error.as_ref())),
    ("depth", |page| page.depth.to_string()),
    ("referrer", |page| or_empty(page.referrer.as_ref())),
    ("location", |page| or_empty(page.location.as_ref())),
    ("content_type", |page| or_empty(page.content_type.as_ref())),
    ("bytes", |page| page.bytes.to_string()),
    ("digest", |page| or_empty(page.digest)),
    ("title", |page| or_empty(page.title.as_ref())),
    ("canonical", |page| or_empty(page.canonical.as_ref())),
    ("fetched_at", |page| page.fetched_at.to_string()),
    ("pass", |page| page.pass.to_string()),
    ("change", |page| or_empty(page.change)),
    ("refresh_error", |page| {
        or_empty(page.refresh_error.as_ref())
    }),
    ("language", |page| or_empty(page.language.as_ref())),
    ("description", |page| or_empty(page.description.as_ref())),
    ("noindex", |page| page.noindex.to_string()),
    ("response_ms", |page| or_empty(page.response_ms)),
    ("rendered", |page| page.rendered.to_string()),
    ("outside", |page| page.outside.to_string()),
];

impl Export {
    /// Writes each page once, in the order of the directories and then of the records.
    pub fn write(self, crawls: &mut Crawls, mut out: impl Write) -> Result<(), ReportError> {
        let mut directories = crawls.histories.iter().map(|history| &history.directory);
        if (self.bodies || self.text)
            && let Some(bare) = directories.find(|directory| !directory.warc().exists())
        {
            return Err(ReportError::NoArchive(bare.path().into()));
        }
        let keeps_content = crawls
            .settings()?
            .into_iter()
            .map(|settings| settings.content);
        let lacks_content = |(history, keeps): (&History, bool)| {
            !keeps && history.content.is_none() && !history.directory.warc().exists()
        };
        if self.content.is_some()
            && crawls
                .histories
                .iter()
                .zip(keeps_content)
                .any(lacks_content)
        {
            return Err(ReportError::NotKept("content", "--content"));
        }
        if let Some(since) = self.since {
            let last = crawls
                .histories
                .iter()
                .map(|history| history.progress.totals.pass())
                .max()
                .unwrap_or(0);
            if since > last {
                return Err(ReportError::NoSuchPass { since, last });
            }
        }
        if self.format == ExportFormat::Csv {
            return self.write_csv(crawls, out);
        }
        self.each_line(crawls, |line| match self.format {
            ExportFormat::Urls => writeln!(out, "{}", line.page.url),
            _ => write_json_line(&mut out, &line),
        })?;
        Ok(out.flush()?)
    }

    fn write_csv(self, crawls: &mut Crawls, out: impl Write) -> Result<(), ReportError> {
        // From the records, since the selectors may have changed between runs.
        let mut fields = BTreeSet::new();
        crawls.each_event::<StoreError>(|_, _, event| {
            if let Event::Recorded(visit) = event {
                fields.extend(visit.page.fields.into_keys());
            }
            Ok(())
        })?;
        let mut own = Vec::from(COLUMNS.map(|(name, _)| name));
        own.extend(["body", "body_base64"].into_iter().filter(|_| self.bodies));
        own.extend(self.text.then_some("text"));
        own.extend(self.content.map(|_| "content"));
        own.extend(self.unique.then_some("duplicates"));
        own.extend(self.since.map(|_| "changed_at"));
        let named = fields.iter().map(|name| match own.contains(&&**name) {
            true => format!("fields.{name}"),
            false => name.clone(),
        });
        let mut sheet = Sheet::new(out);
        sheet.row(own.iter().map(ToString::to_string).chain(named))?;

        self.each_line(
            crawls,
            |Line {
                 page,
                 body,
                 text,
                 content,
                 duplicates,
                 changed_at,
             }| {
                let body = body.into_iter().flat_map(|b| [b.body, b.body_base64]);
                let values = |name| page.fields.get(name).map(|values| values.join("\n"));
                let more = body
                    .chain(text)
                    .chain(content)
                    .chain(duplicates.map(|urls| Some(urls.join("\n"))))
                    .chain(changed_at.map(|at| Some(at.to_string())))
                    .chain(fields.iter().map(values));
                let cells = COLUMNS.iter().map(|(_, cell)| cell(&page));
                sheet.row(cells.chain(more.map(Option::unwrap_or_default)))
            },
        )?;
        Ok(sheet.finish()?)
    }

    fn each_line(
        self,
        crawls: &mut Crawls,
        mut write: impl FnMut(Line) -> std::io::Result<()>,
    ) -> Result<(), ReportError> {
        let reads_bodies = self.bodies || self.text || self.content.is_some();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let mut take = |crawls: &Crawls, next: Option<Chosen>| -> Result<(), ReportError> {
            let is_last = next.is_none();
            let next = match (next, self.since) {
                (Some((record, duplicates)), Some(pass)) => {
                    changed_after(crawls, record, pass)?.map(|record| (record, duplicates))
                }
                (next, _) => next,
            };
            bytes += next.as_ref().map_or(0, |((_, visit), _)| visit.page.bytes);
            batch.extend(next);
            if is_last || !reads_bodies || batch.len() >= BATCH || bytes >= BATCH_BYTES {
                bytes = 0;
                for line in on_all_cores(std::mem::take(&mut batch), |chosen| {
                    self.line(crawls, chosen)
                }) {
                    let line = line?;
                    if !(self.unique && line.content == Some(None))
                        || line.page.change == Some(Change::Gone)
                    {
                        write(line)?;
                    }
                }
            }
            Ok(())
        };
        if self.unique {
            let Unique { groups, gone } = Unique::of(crawls)?;
            for group in groups {
                let others = group[1..]
                    .iter()
                    .map(|&id| crawls.visit(id).map(|visit| visit.page.url));
                take(
                    crawls,
                    Some((
                        (group[0], crawls.visit(group[0])?),
                        Some(others.collect::<Result<_, _>>()?),
                    )),
                )?;
            }
            // A page that is gone has no content, but the reader of a feed must hear of it.
            for id in gone.into_iter().filter(|_| self.since.is_some()) {
                take(crawls, Some(((id, crawls.visit(id)?), Some(Vec::new()))))?;
            }
        } else {
            crawls.each_page(|crawls, record| take(crawls, Some((record, None))))?;
        }
        take(crawls, None)
    }

    fn line(self, crawls: &Crawls, ((id, visit), duplicates): Chosen) -> Result<Line, StoreError> {
        let history = &crawls.histories[id.dir];
        let must_extract = self.content.is_some()
            && visit.content.is_none()
            && visit.is_success()
            && visit.role.rights().is_document
            && Content::is_document(visit.page.content_type.as_deref());
        let stored = visit
            .stored
            .filter(|_| self.bodies || self.text || must_extract);
        let bytes = stored.map(|stored| history.read_body(stored)).transpose()?;
        let (bytes, content_type) = (bytes.as_deref(), visit.page.content_type.as_deref());
        let body = || bytes.map_or_else(Body::default, |bytes| Body::of(bytes, content_type));
        let text = || bytes.map(|bytes| readable_text(bytes, content_type));
        let content = match visit
            .content
            .filter(|_| self.content.is_some() || self.text && visit.page.rendered)
        {
            Some(kept) => Some(history.read_content(kept)?),
            None => bytes
                .filter(|_| must_extract)
                .and_then(|bytes| Content::of(bytes, &visit.page.url, content_type)),
        };
        Ok(Line {
            body: self.bodies.then(body),
            // The archive has only the shell of a page that was rendered.
            text: self.text.then(|| {
                content
                    .as_ref()
                    .filter(|_| visit.page.rendered)
                    .map(|content| content.text.clone())
                    .or_else(text)
            }),
            content: self
                .content
                .map(|format| content.map(|content| content.into_form(format))),
            duplicates,
            changed_at: self
                .since
                .and(visit.change_log)
                .map(|log| log.changed_at.unwrap_or(visit.page.fetched_at)),
            page: effective_page(*visit),
        })
    }
}

/// The record with its change since `pass`, if it has one.
fn changed_after(
    crawls: &Crawls,
    (id, mut visit): Record,
    pass: u32,
) -> Result<Option<Record>, StoreError> {
    let log = ChangeLog::of(&visit, |offset| {
        crawls.histories[id.dir]
            .event(offset)
            .map(Event::into_visit)
    })?;
    visit.change_log = Some(log);
    visit.page.change = match visit.effective_status {
        _ if log.changed_in <= pass => None,
        Some(404 | 410) if log.changed_in > log.new_in => Some(Change::Gone),
        _ => Some(if log.new_in > pass {
            Change::New
        } else {
            Change::Changed
        }),
    };
    Ok(visit.page.change.is_some().then_some((id, visit)))
}

/// Maps the items, and keeps their order.
fn on_all_cores<T: Send, U: Send>(items: Vec<T>, map: impl Fn(T) -> U + Sync) -> Vec<U> {
    if items.len() < 2 {
        return items.into_iter().map(map).collect();
    }
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let work = || Vec::from_iter(std::iter::from_fn(next).map(|(index, item)| (index, map(item))));
    let mut done: Vec<_> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(
            (0..std::thread::available_parallelism().map_or(1, usize::from))
                .map(|_| scope.spawn(work)),
        );
        threads
            .into_iter()
            .flat_map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, mapped)| mapped).collect()
}

impl Body {
    fn of(bytes: &[u8], content_type: Option<&str>) -> Self {
        let is_text = match Format::of(content_type) {
            Format::Unknown => std::str::from_utf8(bytes).is_ok(),
            Format::Other => content_type.is_some_and(names_text),
            Format::Html | Format::Xhtml | Format::Css => true,
        };
        Self {
            body: is_text.then(|| decode(bytes, content_type).into_owned()),
            body_base64: (!is_text).then(|| data_encoding::BASE64.encode(bytes)),
        }
    }
}

fn names_text(content_type: &str) -> bool {
    content_type.parse::<mime::Mime>().is_ok_and(|mime| {
        let syntax = mime.suffix().unwrap_or(mime.subtype());
        mime.type_() == mime::TEXT || [mime::JSON, mime::XML, mime::JAVASCRIPT].contains(&syntax)
    })
}
