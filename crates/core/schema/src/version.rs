//! The release of Kubernetes that a cluster runs.

use std::fmt;
use std::str::FromStr;

use portcullis_value::{Value, quote};

use crate::Gvk;
use crate::built_in::{PublishedStructs, Table};
use crate::shape::Schema;

/// The minor versions that the tables cover. `releases.py` has the same numbers.
pub(crate) const OLDEST: u32 = 27;
pub(crate) const NEWEST: u32 = 36;
/// The one that the tests run, and that is meant where none is named.
pub(crate) const TESTED: u32 = 34;

/// A minor version, with the fields that Kubernetes' own kinds have in it.
#[derive(Clone, Copy)]
pub struct KubernetesVersion {
    minor: u32,
    table: &'static Table,
}

/// Text that names no release that we know.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{} is not a version of Kubernetes that is known; give one from 1.{OLDEST} to 1.{NEWEST}, or ask the cluster with --cluster",
    quote(.0)
)]
pub struct UnknownVersion(String);

/// Of `1.34`, `v1.34.3` or `v1.34.3-gke.100`.
fn minor_of(text: &str) -> Option<u32> {
    let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?;
    let (minor, patch) = rest.split_once('.').unwrap_or((rest, "0"));
    let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    minor.parse().ok().filter(|_| is_number(minor) && is_number(patch))
}

impl KubernetesVersion {
    /// One that the tables do not cover has the fields of the nearest that they do.
    pub(crate) fn new(minor: u32) -> Self {
        Self { minor, table: Table::of(minor) }
    }

    /// From the answer to `GET /version`. A server that emulates an earlier release behaves as that one, but
    /// keeps its own fields.
    pub fn of_server(info: Value<'_>) -> Option<Self> {
        let built = Self::new(minor_of(info.get("gitVersion").text())?);
        let stated = |key| info.get(key).text().trim_end_matches('+').parse().ok();
        let minor = stated("emulationMinor").or(stated("minor")).unwrap_or(built.minor);
        Some(Self { minor, ..built })
    }

    /// The same with the fields that a server publishes.
    pub fn with_fields(self, published: &PublishedStructs) -> Self {
        Self { table: self.table.with_published(published), ..self }
    }

    /// The 34 of 1.34.
    pub fn minor(self) -> u32 {
        self.minor
    }

    /// Whether its fields are known without asking a server.
    pub fn is_known(self) -> bool {
        (OLDEST..=NEWEST).contains(&self.minor)
    }

    pub(crate) fn schema_of(self, gvk: &Gvk) -> Option<Schema> {
        self.table.schema_of(gvk)
    }
}

impl Default for KubernetesVersion {
    fn default() -> Self {
        Self::new(TESTED)
    }
}

impl PartialEq for KubernetesVersion {
    fn eq(&self, other: &Self) -> bool {
        self.minor == other.minor && std::ptr::eq(self.table, other.table)
    }
}

impl FromStr for KubernetesVersion {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        let known = minor_of(text).map(Self::new).filter(|version| version.is_known());
        known.ok_or_else(|| UnknownVersion(text.to_owned()))
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

impl fmt::Debug for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_version_is_written_as_a_cluster_prints_it() {
        for text in ["1.30", "v1.30", "1.30.4", "v1.30.4-eks-a737599", "v1.30.4+k3s1"] {
            assert_eq!(text.parse().map(KubernetesVersion::minor), Ok(30), "{text}");
        }
        for text in ["", "30", "1.3", "1.26", "1.37", "2.30", "1.+30", "1.30.", "1.30x", "latest"] {
            let error = text.parse::<KubernetesVersion>().unwrap_err().to_string();
            assert!(error.starts_with(&quote(text)) && error.contains("1.27 to 1.36"), "{error}");
        }
    }

    #[test]
    fn a_server_may_be_newer_than_the_tables_or_emulate_an_older_one() {
        let read = |info| KubernetesVersion::of_server(Document::from(info).root()).unwrap();
        let newer = read(json!({"minor": "40+", "gitVersion": "v1.40.1-gke.7"}));
        assert_eq!((newer.minor(), newer.is_known()), (40, false));
        let emulated =
            read(json!({"minor": "34", "emulationMinor": "32", "gitVersion": "v1.34.3"}));
        assert_eq!(emulated.minor(), 32);
        assert!(std::ptr::eq(emulated.table, Table::of(34)));
    }
}
