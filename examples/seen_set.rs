//! An exact set of seen URLs that lasts in a directory.

use bloomcrawl::dedup::{SeenSet, Verdict};
use bloomcrawl::settings::Settings;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir()?;
    let settings = Settings {
        ignore_params: vec!["from".into()],
        ..Settings::default()
    };

    let mut seen = SeenSet::open(dir.path(), &settings)?;
    seen.insert(&["https://example.org/a", "https://example.org/b"])?;
    seen.forget(&["https://example.org/b"])?;
    seen.close()?;

    // A later run. It commits only once it has acted, so a crash in between loses no URL.
    let mut seen = SeenSet::open(dir.path(), &settings)?;
    let urls = [
        "https://example.org/a?from=nav",
        "https://example.org/b",
        "https://example.org/b#top",
    ];
    let keys = seen.keyer().keys(urls);
    for (url, verdict) in urls.iter().zip(seen.stage(&keys)?) {
        match verdict {
            Verdict::New => println!("fetch {url}"),
            Verdict::Duplicate(reason) => println!("skip  {url} ({reason})"),
        }
    }
    seen.commit()?;

    print!("\n{}", seen.stats());
    Ok(seen.close()?)
}
