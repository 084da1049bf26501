//! Messages and the progress line, on standard error.

use std::fmt;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// The target of a message that is only for programs, and so only among the JSON lines.
pub const COUNTS: &str = "counts";

static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

#[derive(Clone, Copy)]
pub enum Style {
    Text,
    Json,
}

/// Sends this crate's `tracing` events to standard error.
pub fn start(style: Style) {
    let layer = tracing_subscriber::fmt::layer().with_writer(|| AboveProgress);
    let counts = matches!(style, Style::Json).then_some((COUNTS, Level::INFO));
    let registry = tracing_subscriber::registry().with(
        Targets::new()
            .with_target("bloomcrawl", Level::INFO)
            .with_targets(counts),
    );
    match style {
        Style::Text => registry.with(layer.event_format(PlainLine)).init(),
        Style::Json => {
            SCREEN.set_draw_target(ProgressDrawTarget::hidden());
            registry
                .with(layer.json().flatten_event(true).with_target(false))
                .init();
        }
    }
}

/// A line that shows its message and the time taken. It shows only on a terminal, and clears itself.
pub fn progress_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}")
        .expect("the template is valid");
    let line = SCREEN.add(
        ProgressBar::no_length()
            .with_style(style)
            .with_finish(ProgressFinish::AndClear),
    );
    if !line.is_hidden() {
        line.enable_steady_tick(Duration::from_millis(500));
    }
    line
}

/// Text from a page or a file, with nothing in it that a terminal would act on.
pub fn harmless(text: &str) -> String {
    text.chars()
        .map(|c| {
            if bloomcrawl::report::is_active(c) {
                char::REPLACEMENT_CHARACTER
            } else {
                c
            }
        })
        .collect()
}

struct AboveProgress;

impl Write for AboveProgress {
    /// A message that cannot be shown must not end the work.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        SCREEN.suspend(|| io::stderr().write_all(bytes)).ok();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct PlainLine;

impl<S, N> FormatEvent<S, N> for PlainLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        out.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        })?;
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        text.lines()
            .try_for_each(|line| writeln!(out, "{}", harmless(line)))
    }
}
