//! Stops, kills, damage and full disks. After each, the same command finishes the crawl.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::common::*;
use crate::support::server::Server;

/// A small filter and little memory, so that kills land in new layers, spills and merges.
const TIGHT: [&str; 6] = [
    "--per-host",
    "32",
    "--filter-capacity",
    "100",
    "--memory",
    "1MiB",
];

/// The requests in flight, and the replies that may wait for a commit.
const MOST_REPEATS: usize = 32 + 64;

struct Site {
    server: Server,
    seed: String,
    pages: usize,
    served: Arc<AtomicUsize>,
}

impl Site {
    fn new(pages: usize) -> Self {
        let served = Arc::new(AtomicUsize::new(0));
        let counter = served.clone();
        let server = site(move |target| {
            tree_page(target, pages).inspect(|_| _ = counter.fetch_add(1, Ordering::Relaxed))
        });
        Self {
            seed: server.url("/0"),
            server,
            pages,
            served,
        }
    }

    fn args(&self) -> Vec<&str> {
        [&[self.seed.as_str()][..], &TIGHT].concat()
    }

    /// Connections are accepted in order, so this request comes after all that were sent before it.
    fn is_idle(&self) -> bool {
        let mut socket = std::net::TcpStream::connect(self.server.addr()).unwrap();
        socket
            .write_all(b"GET /robots.txt HTTP/1.1\r\n\r\n")
            .unwrap();
        socket.read_exact(&mut [0]).unwrap();
        self.server.connections_open() == 1
    }

    fn served(&self) -> usize {
        self.served.load(Ordering::Relaxed)
    }

    /// Starts a crawl, and returns once it has asked for `count` more pages.
    fn crawl_some(&self, dir: &Dir, count: usize) -> std::process::Child {
        let goal = (self.served() + count).min(self.pages);
        let child = dir.spawn(&self.args());
        wait_until(|| self.served() >= goal);
        child
    }

    /// Leaves a checkpoint that has part of the crawl.
    fn stop_midway(&self, dir: &Dir) {
        let child = self.crawl_some(dir, self.pages / 3);
        signal(&child, "TERM");
        expect(143, &finish(child));
    }

    fn finish(&self, dir: &Dir) -> String {
        let messages = dir.crawl(&self.args());
        dir.assert_whole(self.pages);
        // Each page has two links besides its children, and all but the root are a child once.
        let stats = dir.stats();
        assert_eq!(stats["links"]["found"], self.pages * 3);
        let layers = stats["filter"]["layers"].as_array().unwrap();
        assert_eq!(
            layers
                .iter()
                .map(|layer| layer["count"].as_u64().unwrap())
                .sum::<u64>(),
            self.pages as u64
        );
        messages
    }
}

#[test]
fn five_stops_lose_nothing_and_repeat_nothing() {
    let (site, dir) = (Site::new(6000), Dir::new());
    for (name, status) in [("INT", 130), ("TERM", 143)].into_iter().cycle().take(5) {
        let child = site.crawl_some(&dir, 200);
        signal(&child, name);
        assert!(expect(status, &finish(child)).contains("bloomcrawl crawl --dir crawl"));
        assert_eq!(dir.records().len(), site.served());
    }
    assert!(!site.finish(&dir).contains("rebuilding"));
    assert_eq!(site.served(), site.pages);
}

#[test]
fn two_kills_in_one_request_leave_each_page_once() {
    let asked = AtomicUsize::new(0);
    let server = site(move |target| match target {
        "/" => Some(links((1..=100).map(|n| format!("/{n}")))),
        "/50" if asked.fetch_add(1, Ordering::Relaxed) < 2 => {
            std::thread::sleep(Duration::from_secs(25));
            None
        }
        _ => None,
    });
    let dir = Dir::new();
    for hits in 1..=2 {
        let child = dir.spawn(&[&server.url("/")]);
        wait_until(|| server.hits("/50") == hits);
        kill(child);
    }
    dir.crawl(&[]);
    dir.assert_whole(101);
}

/// Kills at work, at start-up and in recovery, and in the checkpoint that a signal brings on.
fn survive_kills(pages: usize, kills: usize, mut harm: impl FnMut(&Dir, &mut fastrand::Rng)) {
    let (site, dir, mut random) = (Site::new(pages), Dir::new(), fastrand::Rng::with_seed(7));
    let (mut repeats, mut worst) = (0, 0);
    for round in 0..kills {
        let child = site.crawl_some(
            &dir,
            if round % 4 == 0 {
                0
            } else {
                random.usize(1..pages / kills)
            },
        );
        if round % 2 == 0 {
            if round % 4 == 2 {
                signal(&child, "TERM");
            }
            std::thread::sleep(Duration::from_micros(
                random.u64(..[1_500, 40_000][random.clone().usize(..2)]),
            ));
        }
        kill(child);
        // The server may have yet to read what was sent last.
        wait_until(|| site.is_idle());
        if let Ok(progress) = bloomcrawl::store::Directory::read(&dir.file(""))
            .and_then(|dir| bloomcrawl::crawl::Progress::read(&dir))
        {
            let lost = site.served() - progress.totals.counts.pages as usize;
            worst = worst.max(lost - repeats.min(lost));
            repeats = lost;
            harm(&dir, &mut random);
        }
    }
    site.finish(&dir);
    let repeated = site.served() - pages;
    println!("{kills} kills repeated {repeated} requests, at most {worst} for one");
    assert!(worst <= MOST_REPEATS, "{worst} repeats for one kill");
    assert_eq!(
        repeated, repeats,
        "a request was repeated that no kill had lost"
    );
}

fn overwrite_part(path: &Path, random: &mut fastrand::Rng) {
    let Ok(mut bytes) = fs::read(path) else {
        return;
    };
    // sled pads its file with zeros, where damage would mean nothing.
    let used = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
    let start = random.usize(..=used);
    bytes
        .iter_mut()
        .skip(start)
        .take(random.usize(1..2000))
        .for_each(|byte| *byte = random.u8(..));
    fs::write(path, bytes).unwrap();
}

fn harm_checkpoint(dir: &Dir, random: &mut fastrand::Rng) {
    let files: Vec<_> = fs::read_dir(dir.file("checkpoint"))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    match random.usize(..4) {
        0 => drop(fs::remove_dir_all(dir.file("checkpoint"))),
        1 => overwrite_part(&dir.file("checkpoint/db"), random),
        2 => random
            .choice(&files)
            .into_iter()
            .for_each(|file| overwrite_part(file, random)),
        _ => {}
    }
}

#[test]
fn kills_at_random_moments_lose_nothing() {
    survive_kills(12_000, 24, |_, _| {});
}

#[test]
fn kills_and_a_harmed_checkpoint_lose_nothing() {
    survive_kills(6_000, 24, harm_checkpoint);
}

#[test]
#[ignore = "takes minutes in a debug build"]
fn two_hundred_kills_lose_nothing() {
    survive_kills(100_000, 200, |_, _| {});
}

#[test]
#[ignore = "takes minutes in a debug build"]
fn two_hundred_kills_and_a_harmed_checkpoint_lose_nothing() {
    survive_kills(100_000, 200, harm_checkpoint);
}

type Harm = fn(&Dir);

#[test]
fn whatever_follows_from_the_journal_is_rebuilt() {
    let harms: [(&str, Harm); 4] = [
        ("checkpoint is missing", |dir| {
            fs::remove_dir_all(dir.file("checkpoint")).unwrap()
        }),
        ("rebuilding", |dir| {
            fs::write(dir.file("checkpoint/db"), [0xAB; 100_000]).unwrap()
        }),
        ("rebuilding", |dir| {
            fs::remove_dir_all(dir.file("seen")).unwrap()
        }),
        ("pages.jsonl", |dir| {
            fs::remove_file(dir.file("pages.jsonl")).unwrap()
        }),
    ];
    for (message, harm) in harms {
        let (site, dir) = (Site::new(3000), Dir::new());
        site.stop_midway(&dir);
        harm(&dir);
        let messages = site.finish(&dir);
        assert_eq!(messages.matches(message).count(), 1, "{messages}");
        assert_eq!(site.served(), site.pages);
    }
}

#[test]
fn damage_inside_the_journal_is_named_and_a_torn_tail_is_cut() {
    let (site, dir) = (Site::new(3000), Dir::new());
    site.stop_midway(&dir);
    let mut journal = fs::read(dir.file("journal")).unwrap();
    let middle = journal.len() / 2;
    journal[middle] ^= 1;
    fs::write(dir.file("journal"), &journal).unwrap();
    fs::remove_dir_all(dir.file("checkpoint")).unwrap();
    let records = dir.records().len();
    assert!(dir.crawl_to(1, &[]).contains("journal is damaged at byte"));
    assert_eq!(
        (fs::read(dir.file("journal")).unwrap(), dir.records().len()),
        (journal.clone(), records)
    );

    fs::write(dir.file("journal"), &journal[..middle]).unwrap();
    site.finish(&dir);
}

#[cfg(unix)]
#[test]
fn a_write_error_ends_the_run_and_loses_nothing() {
    let (site, dir) = (Site::new(4000), Dir::new());
    for blocks in [0, 1, 100, 700, 1500] {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" crawl --rate 0 \"$@\"");
        let child = dir
            .program("sh")
            .args(["-c", &script, &binary()])
            .args(site.args())
            .spawn()
            .unwrap();
        assert!(expect(1, &finish(child)).contains("Free some space"));
    }
    site.finish(&dir);
}

#[test]
fn a_second_writer_is_refused_and_a_reader_is_not() {
    let (server, dir) = (tree(100), Dir::new());
    let child = dir.spawn(&[&server.url("/0"), "--rate", "5"]);
    wait_until(|| page_hits(&server).len() >= 3);
    assert!(dir.crawl_to(1, &[]).contains("in use"));
    assert!(dir.stats()["pages"].as_u64().unwrap() >= 1);
    kill(child);
}
