//! The indexes of web archives. A line has a sort key and a time, then the URL or, in CDXJ, a JSON object.

use super::seed::url_weight;
use super::text::content_lines;
use super::{Flaw, json};

#[derive(Clone, Copy)]
pub(super) enum Cdx {
    /// The URL is the word of this number, counting from 0.
    Word(usize),
    Json,
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b' ')
}

/// A CDX file's first line names the fields by letters, and that of a CDXJ file starts with `!`.
pub(super) fn is_legend(line: &[u8]) -> bool {
    line.starts_with(b"CDX ") || line.starts_with(b"!")
}

impl Cdx {
    pub fn detect(sample: &[u8]) -> Option<Self> {
        if let Some(letters) = content_lines(sample).next()?.strip_prefix(b"CDX ") {
            return words(letters)
                .position(|letter| letter == b"a")
                .map(Self::Word);
        }
        let mut words = words(content_lines(sample).find(|line| !is_legend(line))?);
        let (_key, time, third) = (words.next()?, words.next()?, words.next()?);
        let is_time = time.len() >= 8 && time[..4].iter().all(u8::is_ascii_digit);
        match third {
            _ if !is_time => None,
            [b'{', ..] => Some(Self::Json),
            _ => (url_weight(third) > 0).then_some(Self::Word(2)),
        }
    }

    pub fn value(self, line: &[u8]) -> Result<Vec<u8>, Flaw> {
        match self {
            Self::Word(number) => Ok(words(line).nth(number).unwrap_or_default().into()),
            Self::Json => {
                let object = line
                    .splitn(3, |&byte| byte == b' ')
                    .nth(2)
                    .unwrap_or_default();
                let url =
                    json::value(object, "url")?.or_else(|| json::value(object, "uri").ok()?);
                Ok(url.unwrap_or_default().into_owned().into())
            }
        }
    }
}
