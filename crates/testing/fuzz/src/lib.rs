//! What the fuzz targets run and assert, and their seeds.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! `fuzz/` links each [`Target`] with libFuzzer, and `scripts/fuzz` runs them. This crate needs no
//! libFuzzer, so it is linted with the others, and its tests run every target on its seeds.

#![expect(clippy::unwrap_used, reason = "a panic is how a target reports a finding")]

mod casbin;
mod cel;
mod cue;
mod documents;
mod images;
mod jmespath;
mod kyverno;
mod lua;
mod patterns;
mod rego;
mod resources;
mod scalars;
mod searches;
mod seeds;

use std::collections::BTreeSet;
use std::fs;

use portcullis_value::{Budget, Document};
use serde_json::json;

pub use casbin::CASBIN;
pub use cel::CEL;
pub use cue::CUE;
pub use documents::DOCUMENTS;
pub use images::IMAGES;
pub use jmespath::JMESPATH;
pub use kyverno::KYVERNO;
pub use lua::LUA;
pub use patterns::PATTERNS;
pub use rego::REGO;
pub use resources::RESOURCES;
pub use scalars::SCALARS;
pub use searches::SEARCHES;

/// libFuzzer's limit on a word of a dictionary.
const MAX_WORD: usize = 64;

/// One or more parsers, and what must hold of them whatever they are given.
pub struct Target {
    name: &'static str,
    /// Panics on a finding. Tells whether the input was accepted.
    check: fn(&[u8]) -> bool,
    seeds: fn() -> Vec<String>,
    /// Tokens for the dictionary, parted by spaces. The words of the seeds are added to them.
    tokens: &'static str,
}

impl Target {
    /// Tries one input, and panics on a finding.
    pub fn run(&self, data: &[u8]) {
        (self.check)(data);
    }

    /// Writes the seeds to `fuzz/corpus/NAME`, and the dictionary beside that folder.
    pub fn sow(&self) {
        let folder = seeds::repository().join("fuzz/corpus").join(self.name);
        fs::create_dir_all(&folder).unwrap();
        let seeds = (self.seeds)();
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
        let parts_words = |c: char| !(c.is_ascii_alphabetic() || "._".contains(c));
        let words = seeds.iter().flat_map(|seed| seed.split(parts_words));
        let words: BTreeSet<_> =
            words.filter(|word| word.len() > 2).chain(self.tokens.split(' ')).collect();
        let entry = |word: &&str| {
            format!("\"{}\"\n", String::from_iter(word.bytes().map(|b| format!("\\x{b:02x}"))))
        };
        let usable = words.iter().filter(|word| (1..MAX_WORD).contains(&word.len()));
        fs::write(folder.with_extension("dict"), String::from_iter(usable.map(entry))).unwrap();
    }
}

/// An endless policy must cost the fuzzer little.
fn small_budget() -> Budget {
    Budget::for_trial(0, None)
}

/// What the languages are given to read: a value of every type, under the names that tests use.
fn sample() -> Document {
    Document::from(json!({
        "s": "hello", "e": "", "u": "héllo wörld", "i": 3, "z": 0, "neg": -2, "d": 2.5, "t": true,
        "f": false, "n": null, "big": i64::MAX, "least": i64::MIN, "huge": 1e308, "li": [3, 1, 2],
        "ls": ["b", "a"], "le": [], "lm": [{"k": "a", "v": 1}, {"k": "b"}], "mix": [1, "a", null],
        "ll": [[1], [2, 3]], "m": {"a": 1}, "mm": {"a": {"b": "c"}}, "me": {}, "re": "^h.*o$",
        "bad": "(", "q": "500Mi", "ts": "2024-02-29T12:30:45.5Z", "dur": "1h30m",
    }))
}

/// An error's line and column, counted from 1, are in the text or just past the end of a line.
#[track_caller]
fn assert_within(text: &str, line: usize, column: usize) {
    let written = line.checked_sub(1).and_then(|index| text.split('\n').nth(index));
    let is_within = written.is_some_and(|text| (1..=text.chars().count() + 1).contains(&column));
    assert!(is_within, "there is no line {line}, column {column}");
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fuzzer that starts from refused inputs alone hardly gets past the first check.
    #[test]
    fn every_target_passes_its_seeds_and_accepts_many() {
        for target in [
            CASBIN, CEL, CUE, DOCUMENTS, IMAGES, JMESPATH, KYVERNO, LUA, PATTERNS, REGO, RESOURCES,
            SCALARS, SEARCHES,
        ] {
            let seeds = (target.seeds)();
            let accepted = seeds.iter().filter(|seed| (target.check)(seed.as_bytes())).count();
            assert!(accepted >= 40, "{}: {accepted} of {}", target.name, seeds.len());
            let binary = format!("fuzz/targets/{}.rs", target.name);
            assert!(seeds::repository().join(binary).exists(), "{}", target.name);
        }
    }
}
