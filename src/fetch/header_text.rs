//! Header values as text and back, without loss: servers send any bytes, and want the same ones again.

use http::HeaderValue;

/// A byte that is no part of UTF-8 becomes a private-use character this far above it.
const ESCAPES: u32 = 0x10_FF00;

pub(super) fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(
            chunk
                .invalid()
                .iter()
                .filter_map(|&byte| char::from_u32(ESCAPES + u32::from(byte))),
        );
    }
    text
}

/// `None` if the text has a control character.
pub(super) fn to_value(text: &str) -> Option<HeaderValue> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(ESCAPES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    HeaderValue::from_bytes(&bytes).ok()
}
