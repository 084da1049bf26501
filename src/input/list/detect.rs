//! Tells a list's layout from its start.

use super::{Layout, List};
use crate::input::table::Table;
use crate::input::text::{content_lines, ended_lines};
use crate::input::{Problem, json, seed_url, shown};

/// How much of a list its layout is judged by.
const SAMPLE_BYTES: usize = 64 << 10;
const PAUSE: std::time::Duration = std::time::Duration::from_millis(50);

impl List {
    fn has_whole_sample(&self) -> bool {
        self.ended
            || self.pending.len() >= SAMPLE_BYTES
                && ended_lines(&self.pending[SAMPLE_BYTES..]).next().is_some()
    }

    /// A live pipe is judged by what it has sent, once that shows where its URLs are.
    fn has_paused_after_url(&mut self) -> bool {
        let has_url = |line: &[u8]| {
            let cells = line.split(|byte| b",;\t|\" ".contains(byte));
            cells
                .filter_map(|cell| str::from_utf8(cell).ok())
                .any(|cell| seed_url(cell).is_ok())
        };
        self.source.is_quiet_for(PAUSE) && content_lines(&self.pending).any(has_url)
    }

    /// The same bytes however the reads fell: up to the end of the line that fills the sample.
    fn sample(&self) -> &[u8] {
        let rest = self.pending.get(SAMPLE_BYTES..).unwrap_or_default();
        ended_lines(rest).next().map_or(&self.pending, |(_, next)| {
            &self.pending[..SAMPLE_BYTES + next]
        })
    }

    pub(super) fn detect(&mut self, named_as_table: bool) -> Result<Layout, Problem> {
        while !self.has_whole_sample() && !self.has_paused_after_url() {
            self.read_lines()?;
        }
        let sample = self.sample();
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
        Ok(Table::detect(sample, named_as_table)?.map_or(Layout::Lines, Layout::Table))
    }

    /// Reads no further than the name's first appearance, so that a slow pipe is not held up.
    pub(super) fn find_named(&mut self, name: &str) -> Result<Layout, Problem> {
        loop {
            let sample = self.sample();
            let has_field = |line| matches!(json::value(line, name), Ok(Some(_)));
            if json::is_json_lines(sample)? {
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
            start => Err(Problem::NoSuchColumn {
                name: shown(name.as_bytes()),
                start: shown(start.unwrap_or_default()),
            }),
        }
    }
}
