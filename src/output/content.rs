//! Main content as a directory keeps it: one zstd frame a page, in a file beside the journal.

use std::fs::File;
use std::io;

use minicbor::{Decode, Encode};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::Digest;
use crate::page::{Content, Signature};
use crate::store::files;

const LEVEL: i32 = 3;

/// Where a page's content lies, and enough to compare it without reading it.
#[derive(Clone, Copy, Debug, Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct KeptContent {
    #[n(0)] pub start: u64,
    #[n(1)] len: u64,
    /// Of its plain text.
    #[n(2)] pub digest: Digest,
    #[n(3)] pub signature: Option<Signature>,
    /// A hash of both its forms.
    #[n(4)] pub frame_hash: Option<u64>,
}

/// Shows the edits that leave a page's words as they were: a ticked box, a line of code that is indented, a value in another column.
#[derive(Clone, Copy, Debug, Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct Layout {
    /// A hash of the letters and digits of the plain text.
    #[n(0)] letters: u64,
    /// One of the Markdown, less the addresses, whose tokens may differ with each request.
    #[n(1)] markdown: u64,
}

impl Layout {
    fn of(markdown: &str, text: &str) -> Self {
        let letters = text.replace(|letter: char| !letter.is_alphanumeric(), "");
        let mut pieces = markdown.split("](");
        let first = xxh3_64(pieces.next().unwrap_or_default().as_bytes());
        let after_addresses =
            pieces.map(|piece| piece.split_once(')').map_or(piece, |(_, after)| after));
        Self {
            letters: xxh3_64(letters.as_bytes()),
            markdown: after_addresses.fold(first, |hash, piece| {
                xxh3_64_with_seed(piece.as_bytes(), hash)
            }),
        }
    }

    /// Where the letters differ too, that may be only an age, so the page's wording decides.
    pub fn rearranges(self, other: Self) -> bool {
        self.letters == other.letters && self.markdown != other.markdown
    }
}

/// Content on its way to the file.
pub(crate) struct PackedContent {
    pub frame: Vec<u8>,
    /// All but its start.
    pub kept: KeptContent,
    pub layout: Layout,
    /// For the stream of pages.
    pub markdown: String,
}

impl PackedContent {
    /// The text mostly repeats the Markdown, so in one frame it costs little.
    pub fn of(Content { markdown, text }: Content) -> io::Result<Self> {
        let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
        compressor.include_checksum(true)?;
        let frame = compressor
            .compress(&minicbor::to_vec((&markdown, &text)).map_err(io::Error::other)?)?;
        let kept = KeptContent {
            start: 0,
            len: frame.len() as u64,
            digest: Digest(xxh3_128(text.as_bytes())),
            signature: Signature::of_text(&text),
            frame_hash: Some(xxh3_64(&frame)),
        };
        Ok(Self {
            frame,
            kept,
            layout: Layout::of(&markdown, &text),
            markdown,
        })
    }
}

impl KeptContent {
    pub fn frame(self, file: &File) -> io::Result<Vec<u8>> {
        let mut frame = vec![0; self.len as usize];
        match files::read_at(file, &mut frame, self.start)? == frame.len() {
            true => Ok(frame),
            false => Err(io::Error::other("it is shorter than the crawl left it")),
        }
    }

    pub fn read(self, file: &File) -> io::Result<Content> {
        let (markdown, text) = minicbor::decode(&zstd::decode_all(&self.frame(file)?[..])?)
            .map_err(io::Error::other)?;
        Ok(Content { markdown, text })
    }
}
