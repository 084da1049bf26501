//! `bloomcrawl completions` and `bloomcrawl man`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap_complete::Shell;

use super::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  bloomcrawl completions bash > ~/.local/share/bash-completion/completions/bloomcrawl"
    )]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Print the man page, or write one for each command into a folder
    #[command(
        after_help = "Examples:\n  bloomcrawl man | man -l -\n  bloomcrawl man ~/.local/share/man/man1"
    )]
    Man {
        /// The folder, which is created if need be
        folder: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, mut cli: clap::Command) -> anyhow::Result<Exit> {
        // Into memory first, since the generator panics on a closed pipe.
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut cli, "bloomcrawl", &mut text)
            }
            Self::Man { folder: None } => clap_mangen::Man::new(cli).render(&mut text)?,
            Self::Man {
                folder: Some(folder),
            } => {
                let written = std::fs::create_dir_all(&folder)
                    .and_then(|()| clap_mangen::generate_to(cli, &folder));
                written.with_context(|| format!("cannot write to {}", folder.display()))?;
            }
        }
        io::stdout().write_all(&text)?;
        Ok(Exit::Done)
    }
}
