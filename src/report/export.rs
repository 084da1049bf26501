//! One record a page, in its latest state, streamed.

use std::collections::BTreeSet;
use std::io::Write;

use serde::Serialize;

use super::crawls::{Record, effective_page};
use super::writers::{Sheet, or_empty, write_json_line};
use super::{Crawls, ReportError};
use crate::crawldb::Event;
use crate::output::Page;
use crate::page::{Format, decode, readable_text};
use crate::store::{At, StoreError};
use crate::warc::read_body;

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
}

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    body: Option<Body>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Option<String>>,
}

/// At most one of the two is set.
#[derive(Default, Serialize)]
struct Body {
    body: Option<String>,
    body_base64: Option<String>,
}

type Column = (&'static str, fn(&Page) -> String);

const COLUMNS: [Column; 15] = [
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
        if self.format == ExportFormat::Csv {
            return self.write_csv(crawls, out);
        }
        crawls.each_page::<ReportError>(|crawls, record| {
            Ok(match self.format {
                ExportFormat::Urls => writeln!(out, "{}", record.1.page.url),
                _ => write_json_line(&mut out, &self.line(crawls, record)?),
            }?)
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
        let named = fields.iter().map(|name| match own.contains(&&**name) {
            true => format!("fields.{name}"),
            false => name.clone(),
        });
        let mut sheet = Sheet::new(out);
        sheet.row(own.iter().map(ToString::to_string).chain(named))?;

        crawls.each_page::<ReportError>(|crawls, record| {
            let Line { page, body, text } = self.line(crawls, record)?;
            let body = body.into_iter().flat_map(|b| [b.body, b.body_base64]);
            let values = |name| page.fields.get(name).map(|values| values.join("\n"));
            let more = body.chain(text).chain(fields.iter().map(values));
            let cells = COLUMNS.iter().map(|(_, cell)| cell(&page));
            Ok(sheet.row(cells.chain(more.map(Option::unwrap_or_default)))?)
        })?;
        Ok(sheet.finish()?)
    }

    fn line(self, crawls: &Crawls, (id, visit): Record) -> Result<Line, StoreError> {
        let stored = visit.stored.filter(|_| self.bodies || self.text);
        let read = |stored| {
            let folder = crawls.histories[id.dir].directory.warc();
            read_body(&folder, stored).at(&folder)
        };
        let bytes = stored.map(read).transpose()?;
        let (bytes, content_type) = (bytes.as_deref(), visit.page.content_type.as_deref());
        let body = || bytes.map_or_else(Body::default, |bytes| Body::of(bytes, content_type));
        let text = || bytes.map(|bytes| readable_text(bytes, content_type));
        Ok(Line {
            body: self.bodies.then(body),
            text: self.text.then(text),
            page: effective_page(*visit),
        })
    }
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
