//! Cuts a name into phrases of plain words.
//!
//! Drivers wrap the product in brackets and commas, so each vendor's rules look for the one phrase
//! that holds it, and need not know every wrapper.

use super::split_number;

/// Spellings that would otherwise be cut in the wrong place.
const REWRITES: &[(&str, &str)] = &[
    ("(r)", " "),
    ("(tm)", " "),
    ("(mcm)", " "),
    ("(pascal)", " pascal"),
    ("[amd/ati]", " amd, "),
    ("/pcie/", ","),
    ("/integrated", ","),
    ("/sse2", ","),
    ("mobile / max-q", "mobile"),
    ("max-q / mobile", "mobile"),
    ("max-q", "maxq"),
    ("max q", "maxq"),
    (" gb ", "gb "),
    (" gb]", "gb]"),
    // Kubernetes writes the MIG profile `1g.10gb+me` as `1g.10gb.me`.
    ("gb.", "gb "),
];

/// Words after which a phrase describes the driver or the board's revision.
const TRAILERS: &[&str] = &[
    "opengl",
    "direct3d9",
    "direct3d9ex",
    "direct3d11",
    "direct3d12",
    "compute",
    "rev",
    "lite",
    "lhr",
    "on",
];

pub(super) struct Name<'a> {
    pub original: &'a str,
    /// Whether this is lspci's `chip [product]` form.
    pub is_listing: bool,
    phrases: Vec<Phrase>,
}

struct Phrase {
    words: Vec<String>,
    in_square_brackets: bool,
}

/// The words that name a product.
pub(super) struct Product<'a> {
    pub words: Vec<&'a str>,
    /// Whether `words` are only the first of several products, as in `RX 6700/6700 XT`.
    pub is_ambiguous: bool,
}

impl<'a> Name<'a> {
    pub(super) fn new(original: &'a str) -> Self {
        let mut text = original.to_ascii_lowercase();
        for (from, to) in REWRITES {
            text = text.replace(from, to);
        }
        let phrases: Vec<_> = text
            .split_inclusive(['(', ')', '[', ']', ',', ';'])
            .map(|piece| Phrase {
                words: words(piece),
                in_square_brackets: piece.ends_with(']') && !is_hex_id(piece),
            })
            .collect();
        Self { original, is_listing: phrases.iter().any(|p| p.in_square_brackets), phrases }
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.phrases.iter().flat_map(|phrase| &phrase.words).map(String::as_str)
    }

    /// Whether one of these words, or runs of words, occurs.
    pub(super) fn has_any(&self, wanted: &[&str]) -> bool {
        wanted.iter().any(|run| {
            let length = run.split(' ').count();
            let mut windows = self.phrases.iter().flat_map(|phrase| phrase.words.windows(length));
            windows.any(|window| window.iter().eq(run.split(' ')))
        })
    }

    /// The first phrase with a word that `starts` a product, from that word on, less `noise`.
    pub(super) fn product(
        &self,
        starts: impl Fn(&str) -> bool,
        noise: &[&str],
    ) -> Option<Product<'_>> {
        // In lspci's form, what stands before the brackets is the chip.
        for phrase in self.phrases.iter().filter(|p| p.in_square_brackets || !self.is_listing) {
            let Some(start) = phrase.words.iter().position(|word| starts(word)) else { continue };
            let rest = &phrase.words[start..];
            // ANGLE names the vendor in a phrase of its own, before the product.
            if rest != ["apple"] && rest != ["apple", "inc"] {
                return Some(Product::new(rest, noise));
            }
        }
        None
    }
}

impl<'a> Product<'a> {
    fn new(phrase: &'a [String], noise: &[&str]) -> Self {
        let mut words = Vec::new();
        for word in phrase.iter().map(String::as_str) {
            if word == "/" {
                return Self { words, is_ambiguous: true };
            }
            if TRAILERS.contains(&word) {
                break;
            }
            if !noise.contains(&word) {
                words.push(word);
            }
        }
        Self { words, is_ambiguous: false }
    }

    pub(super) fn model(&self) -> Option<String> {
        if self.is_ambiguous || self.words.is_empty() {
            return None;
        }
        Some(self.words.join("-"))
    }
}

fn is_hex_id(piece: &str) -> bool {
    let id = piece.trim_end_matches(']');
    let is_hex = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    id.starts_with("0x") || id.split(':').all(is_hex) && (id.contains(':') || id.starts_with('0'))
}

fn words(piece: &str) -> Vec<String> {
    let spaced = piece.replace('/', " / ");
    let cut = spaced.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '/');
    cut.map(|word| word.trim_matches('.'))
        .flat_map(split_fused_word)
        .filter(|w| !w.is_empty())
        .map(Into::into)
        .collect()
}

/// Parts `rtx3050ti` into its brand, number and edition.
fn split_fused_word(word: &str) -> [&str; 3] {
    let Some((letters, _, edition)) = split_number(word) else { return [word, "", ""] };
    let brand = match letters {
        "rtx" | "rtxa" | "gtx" => 3,
        "rx" | "gt" if word.len() > 4 => 2,
        _ => 0,
    };
    let stands_alone =
        brand == letters.len() && matches!(edition, "ti" | "super" | "d" | "xt" | "xtx");
    let end = word.len() - if stands_alone { edition.len() } else { 0 };
    [&word[..brand], &word[brand..end], &word[end..]]
}
