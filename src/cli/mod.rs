//! Arguments, settings and progress. One file a command.

mod compact;
mod crawl;
mod demo;
mod exit;
mod flags;
mod lists;
mod messages;
mod reports;
mod shell;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use exit::Exit;

/// A web crawler and URL deduplicator that needs few requests and survives kill -9
#[derive(Parser)]
#[command(
    name = "bloomcrawl",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  bloomcrawl demo
  bloomcrawl crawl example.org --dir audit && bloomcrawl report --dir audit -o audit.html
  bloomcrawl dedup urls.txt > unique.txt

Exit status: 0 done, 1 error, 2 usage, 3 URLs are left for a later run, 4 --fail-on found something, 130 or 143 stopped by a signal"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Write messages to standard error as JSON lines
    #[arg(long, global = true, hide_short_help = true, help_heading = "Messages")]
    json_logs: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Crawl from seed URLs; the same command resumes, and so does --dir alone
    Crawl(Box<crawl::Args>),
    /// Crawl a messy little site on this machine and print the stats; needs no network
    Demo(demo::Args),
    #[command(flatten)]
    Reports(Box<reports::Command>),
    /// Drop the records that later ones have replaced
    Compact(compact::Args),
    #[command(flatten)]
    Lists(Box<lists::Command>),
    #[command(flatten)]
    Shell(shell::Command),
}

/// Runs the command, and returns its exit status. The first argument is the program's name.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = Cli::command()
        .mut_subcommand("crawl", crawl::with_short_help)
        .get_matches_from(args);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    messages::start(if cli.json_logs {
        messages::Style::Json
    } else {
        messages::Style::Text
    });
    // Each connection takes a file, and each directory keeps its journal and its runs open.
    rlimit::increase_nofile_limit(1 << 16).ok();
    let outcome = match cli.command {
        Command::Crawl(args) => crawl::run(*args),
        Command::Demo(args) => demo::run(args),
        Command::Reports(command) => command.run(),
        Command::Compact(args) => compact::run(args),
        Command::Lists(command) => command.run(),
        Command::Shell(command) => command.run(Cli::command()),
    };
    outcome.unwrap_or_else(|error| Exit::after(&error)) as u8
}
