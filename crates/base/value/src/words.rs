//! What someone types into a search box.

/// A shorter word keeps its ending, or it would be found nearly everywhere.
const MIN_STEM_BYTES: usize = 4;
const MAX_WORDS: usize = 16;

/// Words to find in any order and any letter case, also as parts of names.
pub struct Words(Vec<String>);

/// So that `registry` finds `registries`, and the other way round.
fn stem(word: &str) -> &str {
    let mut stems = ["ies", "y", "s"].into_iter().filter_map(|ending| word.strip_suffix(ending));
    stems.find(|stem| stem.len() >= MIN_STEM_BYTES).unwrap_or(word)
}

impl Words {
    pub fn new(query: &str) -> Self {
        let query = query.to_lowercase();
        Self(query.split_whitespace().take(MAX_WORDS).map(|word| stem(word).into()).collect())
    }

    /// Whether each word is in one of the texts.
    pub fn are_in(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        let all: Vec<_> = texts.into_iter().map(|text| text.as_ref().to_lowercase()).collect();
        self.0.iter().all(|word| all.iter().any(|text| text.contains(word)))
    }
}

#[test]
fn every_word_is_found_in_some_text() {
    let finds = |query| Words::new(query).are_in(["Trusted registries", "team-shop/image"]);
    for query in ["", "IMAGES registry", "shop/im", " trust  team-shop "] {
        assert!(finds(query), "{query}");
    }
    for query in ["image tag", "team-search", "try"] {
        assert!(!finds(query), "{query}");
    }
}
