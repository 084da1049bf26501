//! The form of one record: a header, a block, and a gzip member around both.

use std::cell::RefCell;
use std::fmt::{Display, Write as _};
use std::io::{self, Read, Write};
use std::time::SystemTime;

use flate2::{Compress, Compression, FlushCompress, Status};
use sha1::{Digest, Sha1};
use uuid::Uuid;

/// On real manuals, level 2 is twice as fast as the usual 6, for files a seventh larger. Level 1
/// is faster still, but its files are larger by another quarter.
const LEVEL: u32 = 2;

const BUFFER_BYTES: usize = 64 << 10;

/// A record's header, but for its `Content-Length`.
pub(super) struct RecordHeader(String);

impl RecordHeader {
    pub(super) fn new(kind: &str, id: Uuid, date: &str) -> Self {
        let mut text = String::with_capacity(512);
        text.push_str("WARC/1.1\r\n");
        Self(text)
            .with("WARC-Type", kind)
            .with("WARC-Record-ID", format_args!("<{}>", id.urn()))
            .with("WARC-Date", date)
    }

    pub(super) fn with(mut self, name: &str, value: impl Display) -> Self {
        // Writing to a string cannot fail.
        let _ = write!(self.0, "{name}: {value}\r\n");
        self
    }

    pub(super) fn with_some(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// Writes the record for a block that is at hand.
    pub(super) fn write(self, block: &[u8], out: &mut impl Write) -> io::Result<u64> {
        self.write_stream(block, block.len() as u64, Sha1::new_with_prefix(block), out)
    }

    /// Writes the record as one gzip member, and returns the member's length.
    pub(super) fn write_stream(
        self,
        block: impl Read,
        block_len: u64,
        block_hash: Sha1,
        out: &mut impl Write,
    ) -> io::Result<u64> {
        let Self(mut header) = self
            .with("WARC-Block-Digest", digest_label(block_hash))
            .with("Content-Length", block_len);
        header.push_str("\r\n");
        let record = header.as_bytes().chain(block).chain(&b"\r\n\r\n"[..]);
        GZIP.with_borrow_mut(|gzip| gzip.write_member(record, out))
    }
}

/// A random record id. It has to be unique but not secret, so it takes no system call.
pub(super) fn new_id() -> Uuid {
    thread_local! {
        static HIGH: u64 = Uuid::new_v4().as_u64_pair().0;
    }
    // fastrand has only 64 bits of state, too few for billions of ids across crawls.
    let id = Uuid::from_u64_pair(HIGH.with(|high| *high), fastrand::u64(..));
    uuid::Builder::from_random_bytes(id.into_bytes()).into_uuid()
}

/// A digest as WARC files spell it.
pub(super) fn digest_label(hash: Sha1) -> String {
    let mut label = String::from("sha1:");
    data_encoding::BASE32.encode_append(&hash.finalize(), &mut label);
    label
}

thread_local! {
    /// Setting up a compressor costs more than compressing a small page.
    static GZIP: RefCell<Gzip> = RefCell::new(Gzip {
        compressor: Compress::new_gzip(Compression::new(LEVEL), 15),
        plain: Vec::with_capacity(BUFFER_BYTES),
        packed: vec![0; BUFFER_BYTES],
    });
}

struct Gzip {
    compressor: Compress,
    plain: Vec<u8>,
    packed: Vec<u8>,
}

impl Gzip {
    fn write_member(&mut self, mut content: impl Read, out: &mut impl Write) -> io::Result<u64> {
        self.compressor.reset();
        loop {
            self.plain.clear();
            let mut piece = content.by_ref().take(BUFFER_BYTES as u64);
            let flush = match piece.read_to_end(&mut self.plain)? {
                BUFFER_BYTES => FlushCompress::None,
                _ => FlushCompress::Finish,
            };
            let mut rest = &self.plain[..];
            while !rest.is_empty() || flush == FlushCompress::Finish {
                let (read, written) = (self.compressor.total_in(), self.compressor.total_out());
                let status = self.compressor.compress(rest, &mut self.packed, flush)?;
                rest = &rest[(self.compressor.total_in() - read) as usize..];
                out.write_all(&self.packed[..(self.compressor.total_out() - written) as usize])?;
                if status == Status::StreamEnd {
                    return Ok(self.compressor.total_out());
                }
            }
        }
    }
}

pub(super) fn warc_date(at: SystemTime) -> String {
    humantime::format_rfc3339_millis(at.max(SystemTime::UNIX_EPOCH)).to_string()
}
