//! Cutting text into words.

use wide::u8x16;

use super::brackets::mask;

/// Appends the words of `text` with one space between them.
pub(super) fn push_words(text: &str, out: &mut String) {
    for (index, word) in text.split_ascii_whitespace().enumerate() {
        if index > 0 {
            out.push(' ');
        }
        out.push_str(word);
    }
}

/// The words of a text. In scripts that are written without spaces, each character is one.
pub(super) fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word;
        (word, rest) = split_ascii_word(rest).or_else(|| split_word(rest))?;
        Some(word)
    })
}

/// The first word, and what follows it.
fn split_word(text: &str) -> Option<(&str, &str)> {
    let stands_alone = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}');
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let first = text.chars().next()?;
    let end = text.find(|c: char| !c.is_alphanumeric() || stands_alone(c));
    Some(text.split_at(end.unwrap_or(text.len()).max(first.len_utf8())))
}

/// [`split_word`] without a branch for each letter, if the word ends within 16 bytes of ASCII.
#[inline(always)]
fn split_ascii_word(text: &str) -> Option<(&str, &str)> {
    let within = |bytes: u8x16, first: u8, count: u8| {
        let offsets = bytes - u8x16::splat(first);
        offsets.min(u8x16::splat(count - 1)).simd_eq(offsets)
    };
    let start = text.as_bytes().first_chunk::<16>()?;
    let letters = mask(start, |bytes| {
        within(bytes | u8x16::splat(0x20), b'a', 26) | within(bytes, b'0', 10)
    });
    let word_start = (letters | 1 << 16).trailing_zeros();
    let word_end = word_start + (letters >> word_start).trailing_ones();
    let ascii_end = (mask(start, |bytes| bytes) | 1 << 16).trailing_zeros();
    (word_end < ascii_end).then(|| {
        (
            &text[word_start as usize..word_end as usize],
            &text[word_end as usize..],
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_cuts_where_the_plain_way_does() {
        let pieces = [
            " ",
            "a",
            "Zz",
            "09",
            "-",
            "é",
            "—",
            "字",
            "@[`{/:",
            "internationalisation",
        ];
        let (mut random, mut quick) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let text = String::from_iter((0..12).filter_map(|_| random.choice(pieces)));
            if let Some(split) = split_ascii_word(&text) {
                assert_eq!(Some(split), split_word(&text));
                quick += 1;
            }
        }
        assert!(quick > 500);
    }
}
