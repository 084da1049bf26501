//! What a page says apart from its numbers and dates, by which traps are recognised.

use std::sync::LazyLock;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::text::{readable_text, words};

/// Months and weekdays in English, German, French, Spanish, Italian, Portuguese and Dutch. A word
/// counts in full or by its first three letters.
const CALENDAR_WORDS: &str = "\
    january february march april may june july august september sept october november december \
    monday tuesday tues wednesday thursday thur thurs friday saturday sunday \
    januar februar märz mai juni juli oktober dezember \
    montag dienstag mittwoch donnerstag freitag samstag sonntag \
    janvier février mars avril juin juillet août septembre octobre novembre décembre \
    lundi mardi mercredi jeudi vendredi samedi dimanche \
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre \
    lunes martes miércoles jueves viernes sábado domingo \
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre \
    lunedì martedì mercoledì giovedì venerdì sabato domenica \
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro \
    januari februari maart mei augustus \
    maandag dinsdag woensdag donderdag vrijdag zaterdag zondag";

/// A hash of the distinct words of all visible text, with numbers, months and weekdays masked.
///
/// The pages of an empty calendar get equal values. Pages that differ in any other word do not.
pub fn text_fingerprint(body: &[u8], content_type: Option<&str>) -> u64 {
    static CALENDAR: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let short = |word: &'static str| word.char_indices().nth(3).map(|(at, _)| &word[..at]);
        (CALENDAR_WORDS.split(' '))
            .flat_map(|word| [Some(word), short(word)])
            .flatten()
            .collect()
    });
    let text = readable_text(body, content_type).to_lowercase();
    let mut masked = String::new();
    let hashes: HashSet<u64> = words(&text)
        .filter(|word| !CALENDAR.contains(word) && !is_number(word))
        .map(|word| {
            mask_digits(word, &mut masked);
            xxh3_64(masked.as_bytes())
        })
        .collect();
    hashes.into_iter().fold(0, u64::wrapping_add)
}

/// Also `1st` and `9am`.
fn is_number(word: &str) -> bool {
    let suffix = word.trim_start_matches(char::is_numeric);
    suffix.len() < word.len() && ["", "st", "nd", "rd", "th", "am", "pm"].contains(&suffix)
}

fn mask_digits(word: &str, out: &mut String) {
    out.clear();
    for c in word.chars() {
        if !c.is_numeric() {
            out.push(c);
        } else if !out.ends_with('0') {
            out.push('0');
        }
    }
}
