use std::io::{self, Cursor, Read, Write};

use flate2::{Compression, write::GzEncoder};

use super::*;

/// Gives a few bytes a read, as a slow pipe does.
struct Drip(Cursor<Vec<u8>>, usize);

impl Read for Drip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.1.min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

fn open(name: &str, bytes: impl AsRef<[u8]>, format: &Format) -> Result<List, InputError> {
    List::from_reader(name, Cursor::new(bytes.as_ref().to_vec()), format)
}

/// Each seed's URL, or "bad" and its line.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    let seeds = open(name, bytes, &Format::Detect)
        .unwrap()
        .seeds()
        .map(Result::unwrap);
    seeds
        .map(|seed| seed.url.unwrap_or_else(|_| format!("bad {}", seed.line)))
        .collect()
}

fn refusal(bytes: impl AsRef<[u8]>, format: &Format) -> String {
    let error = open("list", bytes, format).and_then(|list| list.collect::<Result<Vec<_>, _>>());
    error.unwrap_err().to_string()
}

const BOTH: [&str; 2] = ["https://a.org/1", "https://b.org/"];

#[test]
fn every_way_to_save_a_list_gives_the_same_seeds() {
    let text = "# sites, mostly ours\n\n  https://a.org/1  # the first\nb.org";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(to_bytes)
            .collect()
    };
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&utf16(u16::to_le_bytes)).unwrap();
    for bytes in [
        text.into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{text}\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzip.finish().unwrap(),
    ] {
        assert_eq!(read("seeds", &bytes), BOTH, "{bytes:?}");
    }
}

#[test]
fn urls_are_found_in_any_column_and_under_a_title() {
    for text in [
        "URL\nhttps://a.org/1\nb.org\n",
        "Our sites\n\n\"Website\"\n\"https://a.org/1\"\n\"b.org\"\n",
        "name,link\n\"Smith, A\",https://a.org/1\n,\nB,b.org\n",
        "Sites of 2024;;\n;;\nid;Adresse;price\n1;https://a.org/1;1,5\n2;b.org;2,5\n",
        "From https://c.org/,,\nid,page,note\n1,https://a.org/1,\"two\nlines\"\n2,b.org,x\n",
        "sep=;\nurl;price\nhttps://a.org/1;1,5\nhttps://b.org/;2,5\n",
        "url,note\nhttps://a.org/1\nhttps://b.org/\n",
        "#,page\n#1,https://a.org/1\n#2,https://b.org/\n",
        "https://a.org/1\tFirst\nb.org\tSecond\n",
        "https://a.org/1, First\nhttps://b.org/, Second\n",
        "1,https://a.org/1\n2,b.org\n",
        "referrer|url\nhttps://c.org/|https://a.org/1\nhttps://c.org/|https://b.org/\n",
        "{\"n\":1,\"page\":\"https:\\/\\/a.org\\/1\"}\n\n{\"page\":\"b.org\"}\n",
    ] {
        assert_eq!(read("seeds", text), BOTH, "{text}");
    }
    assert_eq!(
        read("seeds.CSV", "https://a.org/1,7\nhttps://b.org/,8\n"),
        BOTH
    );
}

#[test]
fn separators_in_the_urls_of_a_plain_list_stay() {
    let urls = [
        "https://a.org/@1,2,3z",
        "https://a.org/@4,5,6z",
        "https://a.org/p;v=1?to=x,https://b.org/",
    ];
    for count in 1..=urls.len() {
        assert_eq!(read("seeds", urls[..count].join("\n")), urls[..count]);
        assert_eq!(
            read("seeds.csv", format!("url\n{}", urls[..count].join("\n"))),
            urls[..count]
        );
    }
}

#[test]
fn a_bad_line_has_its_number_and_the_rest_go_on() {
    let list = b"https://a.org/1\r\nftp://a.org/\r\n\r\nhello\r\nhttps://a.org/caf\xe9\r\nb.org";
    assert_eq!(
        read("seeds", list),
        [BOTH[0], "bad 2", "bad 4", "bad 5", BOTH[1]]
    );
    let table = "note,url\n\"x\ny\",https://a.org/1\nz,\nz,https://a.org/1,2\nz,b.org\n";
    assert_eq!(read("seeds", table), [BOTH[0], "bad 4", "bad 5", BOTH[1]]);
}

#[test]
fn typed_seeds_are_completed_or_refused() {
    for (typed, url) in [
        ("gov.uk", "https://gov.uk/"),
        ("localhost:8080/a", "https://localhost:8080/a"),
        ("127.0.0.1:81", "https://127.0.0.1:81/"),
        ("[::1]", "https://[::1]/"),
        (
            "a.org/go?to=http://b.org",
            "https://a.org/go?to=http://b.org",
        ),
        ("<HTTP://ann:pw@A.org/x y>", "http://ann:pw@a.org/x%20y"),
    ] {
        assert_eq!(seed_url(typed).unwrap(), url);
    }
    for typed in [
        "",
        "url",
        "3.14",
        "/a.org",
        "ann@a.org",
        "mailto:ann@a.org",
        "https://",
        "a.org,b.org",
        "https://a.org/ https://b.org/",
    ] {
        assert!(seed_url(typed).is_err(), "{typed}");
    }
}

#[test]
fn a_message_shows_no_password_and_no_control_character() {
    for typed in [
        "https://ann:se/cr@et@a.org:x/\x1b[2J",
        "ann:secret@a.org\u{202e}",
        "htps://ann:secret@a.org",
    ] {
        let message = seed_url(typed).unwrap_err().to_string();
        assert!(
            message.contains("***@a.org") && message.is_ascii() && !message.contains('\x1b'),
            "{message}"
        );
    }
}

#[test]
fn what_is_no_list_is_named() {
    let url = Format::Named("url".into());
    for (bytes, format, cause) in [
        (&b"PK\x03\x04\x14\0"[..], &Format::Lines, "zip archive"),
        (b"h\0t\0t\0p\0", &Format::Lines, "UTF-16 without"),
        (b"\x1f\x8b\x08\0", &Format::Lines, "list: "),
        (b"{\"url\":\n\"a.org\"}", &Format::Detect, "jq -c"),
        (b"<?xml version=\"1.0\"?>", &Format::Detect, "XML"),
        (
            b"from,to\na.org,b.org\n",
            &Format::Detect,
            "\"from\" or \"to\"",
        ),
        (b"from,to\na.org,b.org\n", &url, "begins: from,to"),
        (
            b"n,url\n1,a.org\n\"2,b.org\n3,c.org\n",
            &url,
            "line 3 opens a quote",
        ),
        (
            &vec![b'a'; MAX_ROW_BYTES + 1],
            &Format::Lines,
            "more than 8 MiB",
        ),
    ] {
        let message = refusal(bytes, format);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn rows_and_line_numbers_do_not_depend_on_how_reads_fall() {
    let text = "Title\r\nn;URL\r\n\"a\r\n\"\"b\";\"x;y\"\r\n\r\n2; z \r\n3";
    for step in 1..20 {
        let rows = |format: &Format| {
            let list =
                List::from_reader("list", Drip(Cursor::new(text.into()), step), format).unwrap();
            let mut rows = Vec::new();
            for batch in list {
                let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                let batch = batch.unwrap();
                rows.extend(batch.rows().map(|row| {
                    format!(
                        "{} {} = {}",
                        row.line,
                        text(row.text),
                        text(row.value.unwrap())
                    )
                }));
            }
            rows
        };
        assert_eq!(
            rows(&Format::Named("url".into())),
            ["3 \"a\r\n\"\"b\";\"x;y\" = x;y", "6 2; z  = z", "7 3 = "]
        );
        assert_eq!(rows(&Format::Lines)[4..], ["6 2; z  = 2; z", "7 3 = 3"]);
    }
}

#[test]
fn a_json_field_is_named_by_its_path() {
    let lines = "{\"req\":{\"URL\":\"a\"}}\n{\"req\":7}\n{\"req\"\n";
    let batch = open("list", lines, &Format::Named("req.url".into()))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    let values: Vec<_> = batch.rows().map(|row| row.value).collect();
    assert_eq!(values, [Ok(&b"a"[..]), Ok(b""), Err(Flaw::NotJson)]);
}
