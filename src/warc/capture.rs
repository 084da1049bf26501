//! One exchange as finished, compressed records.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::IpAddr;
use std::path::Path;
use std::time::SystemTime;

use http::header::{self, HeaderName, HeaderValue};
use http::{StatusCode, Version};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use tempfile::SpooledTempFile;
use url::{Position, Url};
use uuid::Uuid;

use super::index::Entry;
use super::read::Referent;
use super::record::{RecordHeader, digest_label, new_id, warc_date};
use super::surt::surt;
use crate::fetch::{Cut, Head, Reply};

/// A compressed response larger than this waits on disk.
const MAX_IN_MEMORY: usize = 128 << 10;

const PROFILES: &str = "http://netpreserve.org/warc/1.1/revisit";
const HTTP_RESPONSE: &str = "application/http; msgtype=response";

/// A request and its response, ready for an [`Archive`](super::Archive).
#[derive(Debug)]
pub struct Capture {
    subject: Subject,
    request: Vec<u8>,
    response: SpooledTempFile,
    /// The status line and headers, which are the block of a revisit.
    http_head: Vec<u8>,
    /// A revisit would save nothing on an empty payload, and cannot say that one is cut.
    has_whole_payload: bool,
}

/// What the records of one capture have in common.
#[derive(Debug, Serialize, Deserialize)]
struct Subject {
    url: Url,
    sort_key: String,
    date: String,
    /// The id of the response, or of the revisit that takes its place.
    id: Uuid,
    peer: Option<IpAddr>,
    is_http2: bool,
    status: u16,
    mime: String,
    payload_digest: String,
}

impl Capture {
    /// Builds the records for a reply, with its body decoded and the headers to match. They hold
    /// none of the user's headers, cookies or credentials.
    pub fn of(url: &str, at: SystemTime, reply: &Reply, spool_dir: &Path) -> io::Result<Self> {
        let Reply {
            head, body, cut, ..
        } = reply;
        let mut url = Url::parse(url).map_err(io::Error::other)?;
        let _ = (url.set_username(""), url.set_password(None));
        url.set_fragment(None);

        let payload_len = if body.is_kept() { body.len() } else { 0 };
        let truncated = match cut {
            _ if payload_len < body.len() => Some("unspecified"),
            Some(Cut::TooLarge) => Some("length"),
            Some(Cut::TimedOut) => Some("time"),
            Some(Cut::Broken) => Some("disconnect"),
            Some(Cut::Undecodable) => Some("unspecified"),
            None => None,
        };
        let http_head = response_head(head, payload_len)?;
        let (mut block_hash, mut payload_hash) = (Sha1::new_with_prefix(&http_head), Sha1::new());
        let mut payload = BufReader::new(body.reader());
        while let piece @ [_, ..] = payload.fill_buf()? {
            block_hash.update(piece);
            payload_hash.update(piece);
            let len = piece.len();
            payload.consume(len);
        }

        let mime = head.content_type().and_then(|text| text.split(';').next());
        let subject = Subject {
            sort_key: surt(&url),
            url,
            date: warc_date(at),
            id: new_id(),
            peer: head.peer.map(|peer| peer.ip()),
            is_http2: head.version == Version::HTTP_2,
            status: head.status,
            mime: mime.unwrap_or("unk").trim().chars().take(100).collect(),
            payload_digest: digest_label(payload_hash),
        };
        let mut response = tempfile::spooled_tempfile_in(MAX_IN_MEMORY, spool_dir);
        let block = http_head.as_slice().chain(body.reader());
        let block_len = http_head.len() as u64 + payload_len;
        (subject.header("response", subject.id))
            .with("Content-Type", HTTP_RESPONSE)
            .with("WARC-Payload-Digest", &subject.payload_digest)
            .with_some("WARC-Truncated", truncated)
            .write_stream(block, block_len, block_hash, &mut response)?;
        let mut request = Vec::new();
        (subject.header("request", new_id()))
            .with("WARC-Concurrent-To", format_args!("<{}>", subject.id.urn()))
            .with("Content-Type", "application/http; msgtype=request")
            .write(&request_head(&subject.url, head)?, &mut request)?;
        Ok(Self {
            subject,
            request,
            response,
            http_head,
            has_whole_payload: payload_len > 0 && truncated.is_none(),
        })
    }

    /// For the journal, where a redirect's capture waits until the redirect gets its record.
    pub(crate) fn into_bytes(mut self) -> io::Result<Vec<u8>> {
        let mut response = Vec::new();
        self.write_answer(None, &mut response)?;
        let parts = (
            self.subject,
            self.request,
            response,
            self.http_head,
            self.has_whole_payload,
        );
        postcard::to_vec(&parts).map_err(io::Error::other)
    }

    /// Undoes [`Capture::into_bytes`].
    pub(crate) fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        let (subject, request, written, http_head, has_whole_payload): (_, _, &[u8], _, _) =
            postcard::from_bytes(bytes).map_err(io::Error::other)?;
        let mut response = tempfile::spooled_tempfile(usize::MAX);
        response.write_all(written)?;
        Ok(Self {
            subject,
            request,
            response,
            http_head,
            has_whole_payload,
        })
    }

    /// Whether a revisit of `referent` says all that the response would.
    pub(super) fn repeats(&self, referent: &Referent) -> bool {
        let same_digest = referent.payload_digest.as_ref() == Some(&self.subject.payload_digest);
        self.is_not_modified() || (self.has_whole_payload && same_digest)
    }

    fn is_not_modified(&self) -> bool {
        self.subject.status == StatusCode::NOT_MODIFIED
    }

    pub(super) fn request(&self) -> &[u8] {
        &self.request
    }

    /// Writes the response, or a revisit of `referent`, and returns the length written.
    pub(super) fn write_answer(
        &mut self,
        referent: Option<&Referent>,
        out: &mut impl Write,
    ) -> io::Result<u64> {
        let Some(referent) = referent else {
            self.response.rewind()?;
            return io::copy(&mut self.response, out);
        };
        let header = (self.subject.header("revisit", self.subject.id))
            .with_some("WARC-Refers-To", referent.id.as_ref())
            .with("WARC-Refers-To-Target-URI", &referent.url)
            .with("WARC-Refers-To-Date", &referent.date)
            .with_some("WARC-Payload-Digest", referent.payload_digest.as_ref());
        if self.is_not_modified() {
            // With the 304's head as its block, pywb would replay an empty 304 and not the page.
            let profile = format!("{PROFILES}/server-not-modified");
            header.with("WARC-Profile", profile).write(&[], out)
        } else {
            let profile = format!("{PROFILES}/identical-payload-digest");
            let header = header.with("Content-Type", HTTP_RESPONSE);
            (header.with("WARC-Profile", profile)).write(&self.http_head, out)
        }
    }

    /// What the index says of the record that [`Self::write_answer`] writes.
    pub(super) fn entry<'a>(&'a self, referent: Option<&'a Referent>) -> Entry<'a> {
        let subject = &self.subject;
        Entry {
            sort_key: &subject.sort_key,
            date: &subject.date,
            url: subject.url.as_str(),
            mime: referent.map_or(&subject.mime, |_| "warc/revisit"),
            status: (referent.is_none() || !self.is_not_modified())
                .then(|| subject.status.to_string()),
            digest: match referent {
                Some(referent) => referent.payload_digest.as_deref(),
                None => Some(subject.payload_digest.as_str()),
            }
            .map(|label| label.trim_start_matches("sha1:")),
        }
    }
}

impl Subject {
    fn header(&self, kind: &str, id: Uuid) -> RecordHeader {
        let protocol = self.is_http2.then_some("h2");
        RecordHeader::new(kind, id, &self.date)
            .with("WARC-Target-URI", &self.url)
            .with_some("WARC-IP-Address", self.peer)
            .with_some("WARC-Protocol", protocol)
    }
}

fn request_head(url: &Url, head: &Head) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(256);
    let target = &url[Position::BeforePath..];
    let host = &url[Position::BeforeHost..Position::AfterPort];
    write!(text, "GET {target} HTTP/1.1\r\nhost: {host}\r\n")?;
    push_headers(&mut text, head.request_headers().iter());
    text.extend(b"\r\n");
    Ok(text)
}

/// HTTP/2 has no text form, so it is written as HTTP/1.1, which every WARC reader knows.
fn response_head(head: &Head, payload_len: u64) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(512);
    let minor = u8::from(head.version != Version::HTTP_10);
    let status = StatusCode::from_u16(head.status).map_err(io::Error::other)?;
    let reason = status.canonical_reason().unwrap_or("Unknown");
    write!(text, "HTTP/1.{minor} {} {reason}\r\n", head.status)?;
    let is_stored = |name: &HeaderName| match *name {
        header::CONTENT_LENGTH | header::TRANSFER_ENCODING => false,
        header::SET_COOKIE => !head.signed_in,
        _ => true,
    };
    let stored = head.headers.iter().filter(|(name, _)| is_stored(name));
    push_headers(&mut text, stored);
    write!(text, "content-length: {payload_len}\r\n\r\n")?;
    Ok(text)
}

fn push_headers<'a>(
    text: &mut Vec<u8>,
    headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>,
) {
    for (name, value) in headers {
        for part in [name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"] {
            text.extend_from_slice(part);
        }
    }
}
