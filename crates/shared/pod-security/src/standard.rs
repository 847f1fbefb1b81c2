//! Levels and versions.

use std::fmt;
use std::str::FromStr;

use portcullis_value::quote;

/// How much a standard forbids. Stricter levels compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Nothing.
    #[default]
    Privileged,
    /// The known ways to escalate privileges.
    Baseline,
    /// Also root, most capabilities and most kinds of volume.
    Restricted,
}

/// The release of Kubernetes whose definition of a level applies. Later ones compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    /// `v1.N`.
    Minor(u64),
    /// `latest`.
    #[default]
    Latest,
}

/// A level at a version. It is written `LEVEL[:VERSION]`, and the default is `privileged:latest`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

/// Text that names no level or no version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    what: &'static str,
    text: String,
    pub(crate) requirement: &'static str,
}

impl Standard {
    /// The standard as an API server of release `v1.MINOR` reads it.
    pub fn at_most(self, minor: u64) -> Self {
        Self { version: self.version.min(Version::Minor(minor)), ..self }
    }

    /// The standard with `v1.MINOR` for `latest`. A version that is pinned stays.
    pub fn with_latest(self, minor: u64) -> Self {
        if self.version == Version::Latest { self.at_most(minor) } else { self }
    }

    pub(crate) fn since(self, minor: u64) -> bool {
        self.version >= Version::Minor(minor)
    }

    pub(crate) fn is_restricted_since(self, minor: u64) -> bool {
        self.level == Level::Restricted && self.since(minor)
    }
}

impl FromStr for Level {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "privileged" => Ok(Self::Privileged),
            "baseline" => Ok(Self::Baseline),
            "restricted" => Ok(Self::Restricted),
            _ => Err(ParseError {
                what: "level",
                text: text.to_owned(),
                requirement: "must be one of privileged, baseline, restricted",
            }),
        }
    }
}

impl FromStr for Version {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text == "latest" {
            return Ok(Self::Latest);
        }
        // The round trip refuses a sign and leading zeros.
        let canonical = |digits: &str| {
            let minor = digits.parse::<i64>().ok().filter(|minor| minor.to_string() == digits)?;
            u64::try_from(minor).ok()
        };
        text.strip_prefix("v1.").and_then(canonical).map(Self::Minor).ok_or_else(|| ParseError {
            what: "version",
            text: text.to_owned(),
            requirement: r#"must be "latest" or "v1.x""#,
        })
    }
}

impl FromStr for Standard {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (level, version) = text.split_once(':').unwrap_or((text, "latest"));
        Ok(Self { level: level.parse()?, version: version.parse()? })
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Minor(minor) => write!(f, "v1.{minor}"),
            Self::Latest => f.write_str("latest"),
        }
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level, self.version)
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {} {}", self.what, quote(&self.text), self.requirement)
    }
}

impl std::error::Error for ParseError {}
