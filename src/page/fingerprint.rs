//! A page's text and pictures as small hashes, by which a crawl tells whether it has seen them.
//!
//! Text is cut into blocks at its tags. A short block counts by its words, and a long one by a
//! sample of its runs of four words, so that an excerpt of a known text is known too. In both,
//! every word with a digit is the same word.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::tag::StartTag;
use super::tokenizer::Token;
use super::words::words;
use crate::canon::Parts;

const RUN: usize = 4;
const LONGEST_SHORT_BLOCK: usize = 6;
/// One run in four is kept, and in any case the least two of a block.
const SAMPLE_BELOW: u32 = u32::MAX / 4;
/// Past this, a page has shown enough.
const MOST_FEATURES: usize = 20_000;
const NUMBER: u64 = 1;
/// A table of text has more cells than this for each that is a number.
const CELLS_A_NUMBER: usize = 4;

/// What a hash stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, enum_map::Enum)]
pub(crate) enum Feature {
    /// A word of a short block, or the address of a picture.
    Word,
    /// Four words in a row.
    Run,
    /// Four words in a row of what is not HTML. Such a file often repeats a page under other headings.
    FileRun,
    /// A block of nothing but figures, as in a table's cell.
    Figure,
    /// A title or a block just as it is written, or words that only repeat the URL.
    Detail,
    /// All the page's blocks, in any order.
    Blocks,
    /// All the page's blocks, in their order.
    Page,
}

/// The hashes of what a page shows.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextFingerprint {
    /// Sorted, and each hash once.
    pub features: Vec<(u32, Feature)>,
    /// Equal for pages that show the same.
    pub exact: u64,
    /// Equal for pages that differ only in numbers and in what repeats their URLs.
    pub masked: u64,
}

/// Takes a page's text and tags in their order.
#[derive(Default)]
pub(super) struct Fingerprinter {
    url: String,
    url_words: Vec<u64>,
    block: String,
    /// The block's words, and whether the URL has each.
    words: Vec<(u64, bool)>,
    in_pre: bool,
    /// The text is not HTML, so its short pieces are as a rule names and tokens.
    is_file: bool,
    blocks: u64,
    /// All that came past [`MOST_FEATURES`], which may be an article after a huge menu.
    overflow: u64,
    print: TextFingerprint,
}

impl Fingerprinter {
    pub fn new(url: &str) -> Self {
        let target = percent_encoding::percent_decode_str(Parts::of(url).path_and_query());
        let url_words = words(&target.decode_utf8_lossy())
            .take(64)
            .map(hash_of)
            .filter(|&word| word != NUMBER)
            .collect();
        Self {
            url: url.into(),
            url_words,
            ..Self::default()
        }
    }

    /// The fingerprint of plain text, or of data such as JSON or a feed.
    pub fn of_text(url: &str, text: &str, is_data: bool) -> TextFingerprint {
        let mut printer = Self {
            is_file: true,
            ..Self::new(url)
        };
        let text = if is_data {
            htmlize::unescape(text.replace("\\n", "\n"))
        } else {
            text.into()
        };
        for line in text.split(|c| c == '\n' || is_data && matches!(c, '"' | '<' | '>' | '[' | ']'))
        {
            printer.block.push_str(line);
            printer.end_block();
        }
        printer.finish()
    }

    /// The fingerprint of CSV or the like, whose cells count as those of a page's table do. One with many
    /// numbers has none, since small numbers would look the same as all that had gone before.
    pub fn of_table(url: &str, text: &str, delimiter: u8) -> Option<TextFingerprint> {
        let mut printer = Self {
            in_pre: true,
            ..Self::new(url)
        };
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let (mut cells, mut numbers) = (0, 0);
        for row in reader.into_records().flatten() {
            for cell in &row {
                cells += 1;
                numbers += usize::from(
                    cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic),
                );
                printer.add_text(cell);
                printer.end_block();
            }
        }
        (numbers * CELLS_A_NUMBER < cells).then(|| printer.finish())
    }

    pub fn add_text(&mut self, mut text: &str) {
        while self.in_pre
            && let Some((line, rest)) = text.split_once('\n')
        {
            self.block.push_str(line);
            self.end_block();
            text = rest;
        }
        self.block.push_str(text);
    }

    pub fn add_token(&mut self, tag: &Token) {
        self.add_text(&tag.text());
        let is_end = tag.is_end;
        match tag.name(&mut Default::default()) {
            b"span" | b"b" | b"i" | b"em" | b"strong" | b"code" | b"ins" | b"del" | b"mark"
            | b"font" | b"u" | b"wbr" => return,
            b"pre" => self.in_pre = !is_end,
            // In a drawing these have no text, and a search for each one's end would go through the whole page.
            b"title" | b"textarea" | b"noscript" | b"script" if tag.is_self_closing() => {}
            b"title" if !is_end => {
                self.detail(xxh3_64_with_seed(tag.raw_text("title").as_bytes(), 1))
            }
            // A paste, or the data from which a script makes the page.
            b"textarea" if !is_end => self.raw_detail(tag.raw_text("textarea")),
            b"noscript" if !is_end => self.raw_detail(tag.raw_text("noscript")),
            b"script"
                if !is_end
                    && tag
                        .raw_attribute("type")
                        .is_some_and(|kind| kind.ends_with("/json")) =>
            {
                self.raw_detail(tag.raw_text("script"))
            }
            b"img" | b"source" | b"video" | b"audio" | b"embed" | b"iframe" | b"object"
                if !is_end && !tag.attribute_is("width", "1") =>
            {
                let addresses = [
                    "src",
                    "srcset",
                    "data",
                    "data-src",
                    "data-srcset",
                    "data-lazy-src",
                    "data-original",
                ]
                .map(|name| tag.raw_attribute(name));
                addresses
                    .into_iter()
                    .flatten()
                    .for_each(|address| self.picture(address));
            }
            _ => {}
        }
        self.end_block();
    }

    pub fn finish(mut self) -> TextFingerprint {
        self.end_block();
        let mut print = self.print;
        print.features.extend([
            (self.blocks as u32, Feature::Blocks),
            (!print.exact as u32, Feature::Page),
        ]);
        print
            .features
            .extend((self.overflow != 0).then_some((self.overflow as u32, Feature::Word)));
        print.features.sort_unstable();
        print.features.dedup_by_key(|&mut (hash, _)| hash);
        print
    }

    fn add(&mut self, hash: u64, feature: Feature) {
        if self.print.features.len() < MOST_FEATURES {
            self.print.features.push((hash as u32, feature));
        } else if feature != Feature::Detail {
            self.overflow = mix(self.overflow, hash);
        }
    }

    fn detail(&mut self, hash: u64) {
        self.add(hash, Feature::Detail);
        self.print.exact = mix(self.print.exact, hash);
        self.blocks = self.blocks.wrapping_add(mix(hash, 2));
    }

    /// Tokens and times differ from request to request, and so may words that repeat the URL.
    fn raw_detail(&mut self, text: &str) {
        let own = words(text)
            .map(hash_of)
            .filter(|word| *word != NUMBER && !self.url_words.contains(word));
        let hash = own.fold(6, mix);
        self.detail(hash);
    }

    fn picture(&mut self, address: &str) {
        // A long number in a query is mostly there to get past caches, or names a captcha, unless it names this page.
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let lasting = words(query).map(|word| {
            if word.len() < 10 || self.url.contains(word) {
                xxh3_64(word.as_bytes())
            } else {
                hash_of(word)
            }
        });
        let picture = lasting.fold(xxh3_64(path.as_bytes()), mix);
        self.add(picture, Feature::Word);
        // The same relative address is another picture in another folder.
        if !address.starts_with('/') && !address.contains("//") && !address.starts_with("data:") {
            self.add(
                xxh3_64_with_seed(address.as_bytes(), xxh3_64(self.url.as_bytes())),
                Feature::Detail,
            );
        }
        self.detail(xxh3_64_with_seed(address.as_bytes(), 3));
    }

    fn end_block(&mut self) {
        if self.block.trim_ascii().is_empty() {
            return self.block.clear();
        }
        let (block, mut all) = (
            std::mem::take(&mut self.block),
            std::mem::take(&mut self.words),
        );
        let (text, mut exact) = (htmlize::unescape(&block), 0);
        for word in words(&text) {
            let hash = hash_of(word);
            exact = mix(
                exact,
                if hash == NUMBER {
                    xxh3_64(word.as_bytes())
                } else {
                    hash
                },
            );
            let is_echo = self.url_words.contains(&hash);
            if !is_echo && hash != NUMBER {
                self.print.masked = mix(self.print.masked, hash);
            }
            all.push((hash, is_echo));
        }
        if all.len() > LONGEST_SHORT_BLOCK {
            self.add_runs(&all);
        } else if !self.is_file {
            all.iter().for_each(|&(hash, is_echo)| {
                self.add(
                    hash,
                    if is_echo {
                        Feature::Detail
                    } else {
                        Feature::Word
                    },
                )
            });
        }
        if !all.is_empty() && all.iter().all(|&(hash, _)| hash == NUMBER) && is_figure(&text) {
            self.add(!exact, Feature::Figure);
        }
        if !all.is_empty() {
            self.detail(mix(exact, 4));
        }
        drop(text);
        (self.block, self.words) = (block, all);
        self.block.clear();
        self.words.clear();
    }

    fn add_runs(&mut self, words: &[(u64, bool)]) {
        let feature = if self.is_file {
            Feature::FileRun
        } else {
            Feature::Run
        };
        let runs = words.windows(RUN).map(|run| {
            let hash = run.iter().map(|&(hash, _)| hash).fold(0, mix) as u32;
            (
                hash,
                if run.iter().any(|&(_, is_echo)| is_echo) {
                    Feature::Detail
                } else {
                    feature
                },
            )
        });
        let mut least = [(u32::MAX, Feature::Detail); 2];
        for run in runs {
            if run.0 < SAMPLE_BELOW {
                self.add(spread(run.0), run.1);
            }
            least = [least[0].min(run), least[0].max(run).min(least[1])];
        }
        least
            .into_iter()
            .for_each(|(hash, feature)| self.add(spread(hash), feature));
    }
}

/// Ignores the case of ASCII letters, which slugs and headings change.
fn hash_of(word: &str) -> u64 {
    if word.bytes().any(|byte| byte.is_ascii_digit()) {
        return NUMBER;
    }
    let hash = word.bytes().fold(0xCBF2_9CE4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01B3)
    });
    mix(hash, 0)
}

fn mix(state: u64, value: u64) -> u64 {
    let product =
        u128::from(state.rotate_left(23) ^ value ^ 0xA076_1D64_78BD_642F) * 0x9E37_79B9_7F4A_7C15;
    (product >> 64) as u64 ^ product as u64
}

/// Sampled hashes are small, and must not collide more often for that.
fn spread(hash: u32) -> u64 {
    mix(hash.into(), 5)
}

/// One number, which is not a day, a year or a time.
fn is_figure(text: &str) -> bool {
    let number = text
        .trim_matches(|c: char| !c.is_ascii_digit())
        .replace(',', ".");
    number.parse::<f64>().is_ok_and(|value| {
        number.contains('.') || value > 60.0 && !(1900.0..2200.0).contains(&value)
    })
}
