//! Rows that wait on disk while a set that has outgrown its memory is busy.

use std::io::{Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::run::{Scratch, url, urls};

const KNOWN: u32 = 250_000;

/// New and known pages, repeats among them, other spellings, text, and a line longer than a batch.
fn mixed_lines() -> String {
    let mut random = fastrand::Rng::with_seed(3);
    let line = |number| match (number, url(random.u32(KNOWN - 20_000..KNOWN + 30_000))) {
        (30_000 | 50_000, _) => "long ".repeat(40_000) + "line\n",
        (_, url) if random.u8(..5) == 0 => url.replace('\n', "?utm_source=x\n"),
        (_, url) if random.u8(..50) == 0 => url.replace("https://", "text "),
        (_, url) => url,
    };
    (0..60_000).map(line).collect()
}

/// Leaves the output unread until all of `input` is taken. That is many times the memory, so the
/// program can take it only by way of the disk.
fn run_with_output_held(scratch: &Scratch, args: &str, input: String) -> String {
    let mut dedup = scratch.start(args);
    let (mut pipe, (done, taken)) = (dedup.child.stdin.take().unwrap(), mpsc::channel());
    thread::spawn(move || done.send(pipe.write_all(input.as_bytes())));
    taken
        .recv_timeout(Duration::from_secs(120))
        .unwrap()
        .unwrap();
    let mut out = String::new();
    dedup.out.take().unwrap().read_to_string(&mut out).unwrap();
    assert!(dedup.child.wait().unwrap().success());
    out
}

#[test]
fn rows_that_waited_on_disk_get_the_verdicts_that_memory_gives() {
    let scratch = Scratch::new();
    let forgotten = urls(KNOWN - 5_000..KNOWN - 4_000);
    for (dir, print) in [("rows", ""), ("keys", " --keys")] {
        let small = format!("dedup --dir {dir} --memory 1MiB{print}");
        let large = format!("dedup --dir {dir}-in-memory{print}");
        for (args, dir) in [
            (&small, dir.to_owned()),
            (&large, format!("{dir}-in-memory")),
        ] {
            scratch.ok(args, urls(0..KNOWN));
            scratch.ok(&format!("forget - --dir {dir}"), &forgotten);
        }
        let expected = scratch.ok(&large, mixed_lines());
        assert!(expected.lines().count() > 20_000);
        assert!(run_with_output_held(&scratch, &small, mixed_lines()) == expected);
        assert_eq!(scratch.ok(&small, mixed_lines()), "");
    }
}

#[test]
fn reasons_do_not_depend_on_the_memory() {
    let (scratch, input) = (Scratch::new(), urls(0..KNOWN) + &mixed_lines());
    let expected = scratch.ok("dedup --duplicates", &input);
    assert!(expected.contains("tracking\t") && expected.contains("identical\t"));
    assert!(scratch.ok("dedup --duplicates --memory 1MiB", &input) == expected);
}
