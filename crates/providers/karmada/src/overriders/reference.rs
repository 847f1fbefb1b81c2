//! The parts of an image's name. Nothing is normalised, so `nginx` gains no `library/`.

use std::fmt;
use std::sync::LazyLock;

use portcullis_re2::{Matcher, Pattern};

const MAX_PATH_BYTES: usize = 255;

type Grammar = LazyLock<Option<Matcher>>;

static HOST: Grammar = LazyLock::new(|| {
    let label = "[[:alnum:]]+(?:-+[[:alnum:]]+)*";
    compile(&format!(r"(?:{label}(?:\.{label})*|\[[[:xdigit:]:]+\])(?::\d+)?"))
});
static PATH: Grammar = LazyLock::new(|| compile(r"[a-z\d]+(?:(?:[./]|__?|-+)[a-z\d]+)*"));
static TAG: Grammar = LazyLock::new(|| compile(r"\w[-.\w]{0,127}"));
static DIGEST: Grammar = LazyLock::new(|| {
    let word = "[[:alpha:]][[:alnum:]]*";
    compile(&format!("{word}(?:[-+._]{word})*:[[:xdigit:]]{{32,}}"))
});

fn compile(pattern: &str) -> Option<Matcher> {
    Pattern::parse(pattern).and_then(|pattern| pattern.whole()).ok()
}

fn is(grammar: &Grammar, text: &str) -> bool {
    grammar.as_ref().is_some_and(|matcher| matcher.is_match(text))
}

pub(super) struct Reference {
    pub(super) registry: String,
    pub(super) repository: String,
    /// The tag or else the digest. Karmada keeps only one.
    pub(super) version: String,
    pub(super) had_tag_and_digest: bool,
}

impl Reference {
    pub(super) fn parse(image: &str) -> Option<Self> {
        let (rest, digest) = image.split_once('@').map_or((image, None), |(a, b)| (a, Some(b)));
        let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (name, tag) = tagged.map_or((rest, None), |(name, tag)| (name, Some(tag)));
        let hosted = name.split_once('/');
        let path = hosted.filter(|(host, _)| is(&HOST, host)).map_or(name, |(_, path)| path);
        let is_valid = path.len() <= MAX_PATH_BYTES
            && is(&PATH, path)
            && tag.is_none_or(|tag| is(&TAG, tag))
            && digest.is_none_or(is_known_digest);
        let hosted = hosted.filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost");
        let (registry, repository) = hosted.unwrap_or(("", name));
        is_valid.then(|| Self {
            registry: registry.into(),
            repository: repository.into(),
            version: tag.or(digest).unwrap_or("").into(),
            had_tag_and_digest: tag.is_some() && digest.is_some(),
        })
    }

    pub(super) fn is_version(text: &str) -> bool {
        is(&TAG, text) || is(&DIGEST, text)
    }

    pub(super) fn has_digest(&self) -> bool {
        self.version.contains(':')
    }
}

fn is_known_digest(digest: &str) -> bool {
    let Some((algorithm, digits)) = digest.split_once(':') else { return false };
    matches!((algorithm, digits.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
        && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { registry, repository, version, .. } = self;
        let slash = if registry.is_empty() { "" } else { "/" };
        let mark = match version.as_str() {
            "" => "",
            _ if self.has_digest() => "@",
            _ => ":",
        };
        write!(f, "{registry}{slash}{repository}{mark}{version}")
    }
}
