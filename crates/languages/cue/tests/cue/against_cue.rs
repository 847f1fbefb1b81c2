//! Damaged templates get the verdict of `cue` on their syntax and names.
//!
//! `CUE_SEED` gives other damage, `CUE_CASES` more of it, and `CUE_TEMPLATES` another folder of `.cue` files.

use std::env::var;

use crate::language::cases;
use crate::reference::{complaint, our_complaint};

const PIECES: &str = r##"{ } [ ] ( ) , : ? ! = == * | & . ... " ' """ # \ \( _ __ _|_ // @ @a( - < 0 1. e K
    for if in let import null X= a: ; ~ $ é"##;

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        usize::try_from((mixed ^ (mixed >> 31)) % limit as u64).unwrap()
    }
}

/// One slip in a word, a sign or a line.
fn damage(source: &str, dice: &mut Dice) -> String {
    let mut parts = Vec::new();
    if dice.below(4) == 0 {
        parts.extend(source.split_inclusive('\n'));
    } else {
        let mut start = 0;
        for (at, sign) in source.match_indices(|c: char| !c.is_alphanumeric()) {
            parts.extend([&source[start..at], sign]);
            start = at + sign.len();
        }
        parts.push(&source[start..]);
        parts.retain(|part| !part.is_empty());
    }
    // Indentation and comments are most of a template, and take any damage.
    let mut is_comment = false;
    let places = Vec::from_iter((0..parts.len()).filter(|&at| {
        is_comment = parts[at] != "\n" && (is_comment || parts[at..].starts_with(&["/", "/"]));
        !is_comment && !matches!(parts[at], " " | "\t")
    }));
    let [at, other] = [(); 2].map(|()| places[dice.below(places.len())]);
    let pieces = Vec::from_iter(PIECES.split_whitespace().chain(["\n", " "]));
    let piece = pieces[dice.below(pieces.len())];
    match dice.below(6) {
        0 => drop(parts.remove(at)),
        1 => parts.insert(at, piece),
        2 => parts[at] = piece,
        3 => parts[at] = parts[other],
        4 => parts.insert(at, parts[other]),
        _ => parts.swap(at, other),
    }
    parts.concat()
}

/// The imported paths, if it parses.
fn imports(source: &str) -> Vec<String> {
    let imports = portcullis_cue::parse(source).map(|file| file.imports).unwrap_or_default();
    imports.into_iter().map(|import| import.path).collect()
}

#[test]
fn damaged_templates_get_the_verdict_of_cue() {
    let number = |name, default: u64| var(name).map_or(default, |text| text.parse().unwrap());
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cue/templates");
    let files =
        walkdir::WalkDir::new(var("CUE_TEMPLATES").unwrap_or(own.into())).sort_by_file_name();
    let files = files.into_iter().map(|entry| entry.unwrap().into_path());
    let mut templates = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "cue")) {
        let mut source = std::fs::read_to_string(file).unwrap();
        // `cue` has no providers, so a standard package stands in under their name.
        for path in imports(&source) {
            if let Some(name) = path.strip_prefix("vela/") {
                source = source.replace(&format!("\"{path}\""), &format!("{name} \"path\""));
            }
        }
        templates.push(source);
    }
    let (mut dice, count) = (Dice(number("CUE_SEED", 1)), number("CUE_CASES", 250));
    let (mut refused, mut differences) = (0, Vec::new());
    for _ in 0..count {
        let template = &templates[dice.below(templates.len())];
        let (source, known) = (damage(template, &mut dice), imports(template));
        let unknown = || imports(&source).into_iter().find(|path| !known.contains(path));
        let (ours, theirs) = (our_complaint(&source).or_else(unknown), complaint(&source));
        refused += u64::from(theirs.is_some());
        if ours.is_some() != theirs.is_some() {
            let changed = source.lines().zip(template.lines()).find(|(new, old)| new != old);
            differences.push(format!("{changed:?}\n  ours: {ours:?}\n  cue: {theirs:?}"));
        }
    }
    println!("{count} damaged, of which cue refuses {refused}; {} differ", differences.len());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(refused > count / 4 && refused < count * 9 / 10);
}

#[test]
fn the_table_has_the_verdicts_of_cue() {
    let differs =
        |(source, error): &(String, &str)| complaint(source).is_none() != error.is_empty();
    assert_eq!(Vec::from_iter(cases().filter(differs)), []);
}
