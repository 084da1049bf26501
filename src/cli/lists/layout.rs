//! The flags that say where a list's URLs are.

use bloomcrawl::input::Format;

#[derive(clap::Args)]
pub struct LayoutFlags {
    /// The column or JSON field that holds the URL [default: detected]
    #[arg(long, visible_alias = "field", value_name = "NAME")]
    column: Option<String>,
    /// Take each line as it is, whatever it holds
    #[arg(long, conflicts_with = "column")]
    lines: bool,
}

impl LayoutFlags {
    pub fn format(&self) -> Format {
        match &self.column {
            Some(name) => Format::Named(name.clone()),
            None if self.lines => Format::Lines,
            None => Format::Detect,
        }
    }
}
