//! The sites that nginx serves, and which of their pages a crawler must reach.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;
use scraper::{Html, Selector};
use url::Url;

use crate::work_dir;

const SMALL_PAGES: usize = 11_111;
const LINKS_PER_PAGE: usize = 40;

/// A folder of files, with `index.html` as its seed.
pub struct Site {
    pub root: PathBuf,
    /// The decoded paths of the HTML files that links lead to.
    pub pages: BTreeSet<String>,
}

/// The manuals that the crawler is tuned on.
pub fn manuals() -> Result<Site> {
    let packages = [
        ("postgresql-doc-15", "/usr/share/doc/postgresql-doc-15/html"),
        ("python3-doc", "/usr/share/doc/python3-doc/html"),
        ("python-django-doc", "/usr/share/doc/python-django-doc/html"),
    ];
    shelf("manuals", &packages)
}

/// Manuals to check the tuning against. Do not profile on these.
pub fn held_out() -> Result<Site> {
    let packages = [
        ("git-doc", "/usr/share/doc/git-doc"),
        ("sqlite3-doc", "/usr/share/doc/sqlite3"),
        ("apache2-doc", "/usr/share/doc/apache2-doc/manual"),
        ("debian-reference-en", "/usr/share/debian-reference"),
    ];
    shelf("held-out", &packages)
}

/// One site that links to the manuals of several Debian packages.
fn shelf(name: &str, packages: &[(&str, &str)]) -> Result<Site> {
    let root = folder(name, |root| {
        let mut index = String::from("<!doctype html><title>Manuals</title>\n");
        for (package, dir) in packages {
            ensure!(Path::new(dir).is_dir(), "install the package {package}");
            symlink(dir, root.join(package))?;
            writeln!(index, "<a href=\"{package}/index.html\">{package}</a>")?;
        }
        Ok(fs::write(root.join("index.html"), index)?)
    })?;
    let pages = reachable_pages(&root)?;
    Ok(Site { root, pages })
}

/// Ten copies of [`manuals`], for a run of some seconds.
pub fn many_manuals() -> Result<Site> {
    let one = manuals()?;
    let root = folder("long-manuals", |root| {
        let mut index = String::from("<!doctype html><title>Copies</title>\n");
        for copy in 0..10 {
            symlink(&one.root, root.join(copy.to_string()))?;
            writeln!(index, "<a href=\"{copy}/index.html\">Copy {copy}</a>")?;
        }
        Ok(fs::write(root.join("index.html"), index)?)
    })?;
    let copies =
        (0..10).flat_map(|copy| one.pages.iter().map(move |page| format!("/{copy}{page}")));
    Ok(Site {
        root,
        pages: copies.chain(["/index.html".into()]).collect(),
    })
}

pub fn small() -> Result<Site> {
    generated("small", SMALL_PAGES)
}

pub fn many_small() -> Result<Site> {
    generated("long-small", SMALL_PAGES * 10 + 1)
}

fn generated(name: &str, pages: usize) -> Result<Site> {
    let root = folder(name, |root| {
        fs::create_dir(root.join("p"))?;
        for number in 0..pages {
            let file = root.join(&small_page_path(number)[1..]);
            fs::write(file, small_page(number, pages))?;
        }
        Ok(())
    })?;
    Ok(Site {
        root,
        pages: (0..pages).map(small_page_path).collect(),
    })
}

pub fn small_page_path(number: usize) -> String {
    match number {
        0 => "/index.html".to_owned(),
        _ => format!("/p/{number}.html"),
    }
}

pub fn small_page_number(path: &str) -> Option<usize> {
    match path {
        "/index.html" => Some(0),
        _ => path.strip_circumfix("/p/", ".html")?.parse().ok(),
    }
}

/// A page in a tree with ten children to a parent. Its other links go anywhere in the site.
pub fn small_page(number: usize, site_pages: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(number as u64);
    let children = (number * 10 + 1..=number * 10 + 10).filter(|&child| child < site_pages);
    let others = std::iter::repeat_with(|| rng.usize(..site_pages));
    let mut html = String::with_capacity(2560);
    html += &format!("<!doctype html><title>Page {number}</title><h1>Page {number}</h1><ul>\n");
    for target in children.chain(others).take(LINKS_PER_PAGE) {
        let path = small_page_path(target);
        html.extend(["<li><a href=\"", &path, "\">Another page</a></li>\n"]);
    }
    html + "</ul>\n"
}

/// Makes the site's folder with `fill`, unless an earlier run did.
fn folder(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let root = work_dir()?.join(name);
    if !root.exists() {
        let draft = tempfile::tempdir_in(work_dir()?)?;
        fill(draft.path())?;
        fs::rename(draft.keep(), &root)?;
    }
    Ok(root)
}

/// Follows `<a href>` through the files with a full HTML parser, and none of bloomcrawl's code.
fn reachable_pages(root: &Path) -> Result<BTreeSet<String>> {
    let anchors = Selector::parse("a[href]").expect("the selector is valid");
    let seed = Url::parse("http://site.invalid/index.html")?;
    let mut pages = BTreeSet::from([seed.path().to_owned()]);
    let mut queue = vec![(seed.clone(), root.join("index.html"))];
    while let Some((url, file)) = queue.pop() {
        let html = Html::parse_document(&String::from_utf8_lossy(&fs::read(file)?));
        let links = html.select(&anchors);
        let links = links.filter_map(|anchor| url.join(anchor.attr("href")?).ok());
        for link in links.filter(|link| link.host() == seed.host()) {
            let mut path = percent_decode_str(link.path())
                .decode_utf8_lossy()
                .into_owned();
            if path.ends_with('/') {
                path += "index.html";
            }
            let file = root.join(path.trim_start_matches('/'));
            if path.ends_with(".html") && !pages.contains(&path) && file.is_file() {
                pages.insert(path);
                queue.push((link, file));
            }
        }
    }
    Ok(pages)
}
