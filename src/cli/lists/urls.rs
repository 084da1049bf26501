//! The URLs that `lookup` and `forget` are asked about.

use std::path::{Path, PathBuf};

use bloomcrawl::input::{Format, List};

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Urls {
    /// URLs in any spelling; `-` reads a list from standard input
    #[arg(value_name = "URL")]
    typed: Vec<String>,
    /// Read URLs from a list: text, or a .csv, .tsv or .jsonl file, plain or gzipped
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
}

impl Urls {
    /// Calls `each` with the typed URLs, and then with those of the lists, a batch at a time.
    pub fn in_batches(
        &self,
        mut each: impl FnMut(&[&[u8]]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (dashes, typed): (Vec<_>, Vec<_>) = self.typed.iter().partition(|url| *url == "-");
        each(
            &typed
                .iter()
                .map(|url| url.trim().as_bytes())
                .collect::<Vec<_>>(),
        )?;
        for path in dashes
            .first()
            .map(Path::new)
            .into_iter()
            .chain(self.from.iter().map(PathBuf::as_path))
        {
            let mut list = List::open(path, &Format::by_extension(path))?;
            while let Some(batch) = list.next_sound().transpose()? {
                let values = batch.rows().filter_map(|row| row.value.ok());
                each(&values.filter(|url| !url.is_empty()).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }
}
