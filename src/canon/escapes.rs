//! The `escapes` rule: RFC 3986, 6.2.2.1 and 6.2.2.2.

/// Decodes escapes of unreserved characters and upper-cases the others. `None` if nothing changes.
pub(super) fn normalize(text: &str) -> Option<String> {
    let mut out = String::new();
    let mut copied = 0;
    for at in memchr::memchr_iter(b'%', text.as_bytes()) {
        let Some(byte) = escape_at(text, at) else {
            continue;
        };
        let escape = &text[at..at + 3];
        let decode = is_unreserved(byte) && !would_form_escape(&text[..at], byte);
        if !decode && !escape.bytes().any(|digit| digit.is_ascii_lowercase()) {
            continue;
        }
        out.reserve(text.len() - copied);
        if decode {
            out.push_str(&text[copied..at]);
            out.push(char::from(byte));
        } else {
            out.push_str(&text[copied..at + 3]);
            let digits = out.len() - 2;
            out[digits..].make_ascii_uppercase();
        }
        copied = at + 3;
    }
    (copied > 0).then(|| out + &text[copied..])
}

/// The byte that the escape starting at `at` stands for, if a whole one starts there.
pub(super) fn escape_at(text: &str, at: usize) -> Option<u8> {
    let &[b'%', high, low] = text.as_bytes().get(at..at + 3)? else {
        return None;
    };
    let value = char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?;
    u8::try_from(value).ok()
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// After a stray `%`, decoding would turn `%%341` into `%41`, which is another URL.
fn would_form_escape(before: &str, byte: u8) -> bool {
    byte.is_ascii_hexdigit()
        && match before.as_bytes() {
            [.., b'%'] => true,
            [.., b'%', digit] => digit.is_ascii_hexdigit(),
            _ => false,
        }
}
