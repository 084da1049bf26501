//! Reads back the records that an archive wrote.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::bufread::GzDecoder;

use super::record::warc_date;
use super::{Original, Stored, WarcFiles};

/// The payload of a stored page, whether it was written as a response or as a revisit.
pub fn read_body(warc_dir: &Path, stored: Stored) -> io::Result<Vec<u8>> {
    WarcFiles::list(warc_dir).read_body(stored)
}

impl WarcFiles {
    pub fn read_body(&self, stored: Stored) -> io::Result<Vec<u8>> {
        let read = || {
            let mut record = open_record(self, stored)?;
            let _warc_header = read_lines(&mut record)?;
            let _http_head = read_lines(&mut record)?;
            let mut payload = Vec::new();
            // Reading to the member's end also checks its CRC.
            record.read_to_end(&mut payload)?;
            payload.truncate(payload.len().saturating_sub(b"\r\n\r\n".len()));
            Ok(payload)
        };
        read().map_err(|error: io::Error| {
            let place = format!(
                "bloomcrawl-{:05}*.warc.gz at byte {}",
                stored.file, stored.offset
            );
            io::Error::new(error.kind(), format!("cannot read {place}: {error}"))
        })
    }
}

/// The response that a revisit refers to.
pub(super) struct Referent {
    pub(super) stored: Stored,
    pub(super) url: String,
    pub(super) date: String,
    pub(super) id: Option<String>,
    pub(super) payload_digest: Option<String>,
}

impl Referent {
    pub(super) fn of(original: &Original, files: &WarcFiles) -> io::Result<Self> {
        let header = match open_record(files, original.stored) {
            Ok(mut record) => String::from_utf8_lossy_owned(read_lines(&mut record)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Err(error) => return Err(error),
        };
        let field = |name: &str| {
            let value = header.lines().find_map(|line| line.strip_prefix(name));
            value.map(str::to_owned)
        };
        Ok(Self {
            stored: original.stored,
            url: field("WARC-Target-URI: ").unwrap_or_else(|| original.url.clone()),
            date: field("WARC-Date: ").unwrap_or_else(|| warc_date(original.at)),
            id: field("WARC-Record-ID: "),
            payload_digest: field("WARC-Payload-Digest: "),
        })
    }
}

fn open_record(files: &WarcFiles, stored: Stored) -> io::Result<impl BufRead + use<>> {
    let mut file = File::open(files.path(stored.file)?)?;
    file.seek(SeekFrom::Start(stored.offset))?;
    let member = GzDecoder::new(BufReader::new(file));
    // Small, so that reading only the header inflates little else.
    Ok(BufReader::with_capacity(1024, member))
}

/// Reads up to and including the next empty line.
fn read_lines(record: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    while !lines.ends_with(b"\r\n\r\n") {
        if record.read_until(b'\n', &mut lines)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(lines)
}
