//! Tells a list's layout from its start.

use std::time::{Duration, Instant};

use super::{Layout, List};
use crate::input::cdx::Cdx;
use crate::input::seed::url_weight;
use crate::input::table::Table;
use crate::input::text::{content_lines, ended_lines};
use crate::input::{Problem, json, shown};

/// How much of a list its layout is judged by.
const SAMPLE_BYTES: usize = 64 << 10;
const PAUSE: Duration = Duration::from_millis(50);
/// For a pipe that trickles without a pause.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

fn mentions_url(text: &[u8]) -> bool {
    content_lines(text)
        .flat_map(|line| line.split(|byte| b",;\t|\" ".contains(byte)))
        .any(|word| url_weight(word) > 0)
}

impl List {
    fn has_whole_sample(&self) -> bool {
        self.ended
            || self.pending.len() >= SAMPLE_BYTES
                && ended_lines(&self.pending[SAMPLE_BYTES..]).next().is_some()
    }

    /// Reads the sample. A live pipe is judged by what it has sent, once that shows where its URLs are.
    fn read_sample(&mut self) -> Result<(), Problem> {
        let (mut first_url, mut searched) = (None, 0);
        while !self.has_whole_sample() {
            let ended = ended_lines(&self.pending[searched..])
                .last()
                .map_or(0, |(_, next)| next);
            if first_url.is_none() && mentions_url(&self.pending[searched..]) {
                first_url = Some(Instant::now());
            }
            searched += ended;
            if first_url
                .is_some_and(|at| at.elapsed() > LONGEST_WAIT || self.source.is_quiet_for(PAUSE))
            {
                break;
            }
            self.read_lines()?;
        }
        Ok(())
    }

    /// The same bytes however the reads fell: up to the end of the line that fills the sample.
    fn sample(&self) -> &[u8] {
        let rest = self.pending.get(SAMPLE_BYTES..).unwrap_or_default();
        ended_lines(rest).next().map_or(&self.pending, |(_, next)| {
            &self.pending[..SAMPLE_BYTES + next]
        })
    }

    pub(super) fn detect(&mut self, is_table: bool) -> Result<Layout, Problem> {
        self.read_sample()?;
        let sample = self.sample();
        if let Some(cdx) = Cdx::detect(sample) {
            return Ok(Layout::Cdx(cdx));
        }
        if json::is_json_lines(sample)? {
            return Ok(Layout::Json {
                field: json::detect_field(sample)?,
            });
        }
        if let Some([b'<', b'?' | b'!', ..] | [b'<', b'h', b't', b'm', b'l', ..]) =
            content_lines(sample).next()
        {
            return Err(Problem::NotAList(
                "XML or HTML; save its URLs as plain text, one a line",
            ));
        }
        if let Some(table) = Table::detect(sample, is_table)? {
            return Ok(Layout::Table(table));
        }
        match content_lines(sample).next() {
            Some(first) if !content_lines(sample).any(|line| url_weight(line) > 0) => {
                Err(Problem::NoUrl(shown(first)))
            }
            _ => Ok(Layout::Urls),
        }
    }

    /// Reads no further than the name's first appearance, so that a slow pipe is not held up.
    pub(super) fn find_named(&mut self, name: &str) -> Result<Layout, Problem> {
        loop {
            let sample = self.sample();
            let has_field = |line| matches!(json::value(line, name), Ok(Some(_)));
            if let Some(cdx) = Cdx::detect(sample).filter(|_| name.eq_ignore_ascii_case("url")) {
                return Ok(Layout::Cdx(cdx));
            } else if json::is_json_lines(sample)? {
                if content_lines(sample).any(has_field) {
                    return Ok(Layout::Json {
                        field: name.to_owned(),
                    });
                }
            } else if let Some(table) = Table::with_column(sample, name)? {
                return Ok(Layout::Table(table));
            }
            if self.has_whole_sample() {
                break;
            }
            self.read_lines()?;
        }
        match content_lines(self.sample()).next() {
            None if self.ended => Ok(Layout::Lines),
            Some(object) if json::has_array(object, name) => Err(Problem::NotAList(
                "JSON with an inner array in that field; pick it out with jq",
            )),
            start => Err(Problem::NoSuchColumn {
                name: shown(name.as_bytes()),
                start: shown(start.unwrap_or_default()),
            }),
        }
    }
}
