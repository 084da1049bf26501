//! Undoes a body's `Content-Encoding` once all of it has arrived.
//!
//! A decoder can hold megabytes. Since none waits for the network, there is one a thread at most.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, HeaderMap};

use super::Cut;
use super::body::{Body, BodyWriter};

const CHUNK_BYTES: usize = 32 << 10;
/// Each needs a decoder, and no real server stacks more than two.
const MOST_CODINGS: usize = 3;
/// RFC 9659 allows a zstd window of 8 MiB.
const ZSTD_WINDOW_LOG: u32 = 23;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// How a body is encoded.
pub(super) enum Encoding {
    Identity,
    /// In the order in which they were applied.
    Known(Codings),
    Unknown,
}

pub(super) struct Codings(Vec<Coding>);

impl Encoding {
    pub fn of(headers: &HeaderMap) -> Self {
        let mut codings = Vec::new();
        for name in headers
            .get_all(CONTENT_ENCODING)
            .iter()
            .flat_map(|value| value.as_bytes().split(|&byte| byte == b','))
        {
            codings.push(match &name.trim_ascii().to_ascii_lowercase()[..] {
                _ if codings.len() == MOST_CODINGS => return Self::Unknown,
                b"gzip" | b"x-gzip" => Coding::Gzip,
                b"deflate" => Coding::Deflate,
                b"br" => Coding::Brotli,
                b"zstd" => Coding::Zstd,
                b"" | b"identity" | b"none" | b"binary" | b"8bit" | b"7bit" => continue,
                // Many servers mistake the header for the character encoding.
                label if encoding_rs::Encoding::for_label(label).is_some() => continue,
                _ => return Self::Unknown,
            });
        }
        if codings.is_empty() {
            Self::Identity
        } else {
            Self::Known(Codings(codings))
        }
    }
}

impl Codings {
    /// Writes up to `limit` decoded bytes. Only a failure to spool them is an error.
    pub fn decode(
        &self,
        encoded: &Body,
        decoded: &mut BodyWriter,
        limit: u64,
    ) -> io::Result<Option<Cut>> {
        if encoded.is_empty() {
            return Ok(None);
        }
        let start: Box<dyn Read> = Box::new(encoded.reader());
        let Ok(mut reader) = self
            .0
            .iter()
            .rev()
            .try_fold(start, |reader, coding| coding.decoder(reader))
        else {
            return Ok(Some(Cut::Undecodable));
        };
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            match reader.read(&mut chunk) {
                Ok(0) => return Ok(None),
                Ok(count) if !decoded.push_within(&chunk[..count], limit)? => {
                    return Ok(Some(Cut::TooLarge));
                }
                Ok(_) => {}
                Err(_) => return Ok(Some(Cut::Undecodable)),
            }
        }
    }
}

impl Coding {
    fn decoder<'a>(self, encoded: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>> {
        let mut encoded = BufReader::with_capacity(CHUNK_BYTES, encoded);
        Ok(match self {
            Self::Gzip => Box::new(GzDecoder::new(encoded)),
            Self::Deflate => match *encoded.fill_buf()? {
                [method, flags, ..]
                    if method & 15 == 8
                        && u16::from_be_bytes([method, flags]).is_multiple_of(31) =>
                {
                    Box::new(ZlibDecoder::new(encoded))
                }
                // Some servers leave out zlib's header.
                _ => Box::new(DeflateDecoder::new(encoded)),
            },
            Self::Brotli => Box::new(brotli_decompressor::Decompressor::new(encoded, CHUNK_BYTES)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(encoded)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}
