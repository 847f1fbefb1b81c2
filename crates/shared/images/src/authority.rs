//! Whose signature counts, and what else it has to show.

use std::collections::BTreeMap;

use portcullis_re2::Pattern;
use portcullis_value::quote;
use serde::{Deserialize, Serialize};

use crate::reference::is_tag;
use crate::{BadReference, Reference};

/// It is a `key`, else a `certificate`, else whoever has a certificate from the `roots` for one of the
/// `identities`. Keys and certificates are in PEM, and what is empty is not set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Authority {
    /// One public key.
    #[serde(skip_serializing_if = "is_default")]
    pub key: String,
    /// Its key signs. With `roots`, it has to lead to them.
    #[serde(skip_serializing_if = "is_default")]
    pub certificate: String,
    /// Certificates, in place of the trusted root's authorities. Those of a chain all count.
    #[serde(skip_serializing_if = "is_default")]
    pub roots: String,
    /// One has to fit. They may be left out only with `roots`.
    #[serde(skip_serializing_if = "is_default")]
    pub identities: Vec<Identity>,
    /// What the certificate has to say, by OID or by a name such as `githubWorkflowRepository`.
    #[serde(skip_serializing_if = "is_default")]
    pub extensions: BTreeMap<String, String>,
    /// What the signature has to carry.
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
    /// Where the signatures are, if not beside the image.
    #[serde(skip_serializing_if = "is_default")]
    pub repository: String,
    /// What the tags of the old format begin with.
    #[serde(skip_serializing_if = "is_default")]
    pub tag_prefix: String,
    #[serde(skip_serializing_if = "is_default")]
    pub format: Format,
    /// What was signed with a key or a certificate.
    #[serde(skip_serializing_if = "is_default")]
    pub hash: Hash,
    /// A signature needs no entry in a transparency log.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_log: bool,
    /// A certificate needs no signed certificate timestamp.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_sct: bool,
    /// Rekor's public key, in place of the trusted root's.
    #[serde(skip_serializing_if = "is_default")]
    pub log_key: String,
    /// The certificate transparency log's public key, in place of the trusted root's.
    #[serde(skip_serializing_if = "is_default")]
    pub ct_log_key: String,
    /// A timestamp authority's certificates, from its own to the root. A signature then needs its timestamp.
    #[serde(skip_serializing_if = "is_default")]
    pub timestamp_chain: String,
    /// `*` and `?` are wildcards in subjects, issuers and the values of extensions.
    #[serde(skip_serializing_if = "is_default")]
    pub wildcards: bool,
    /// As for `cosign verify`, the bundle of any attestation counts as a signature too.
    #[serde(skip_serializing_if = "is_default")]
    pub any_bundle: bool,
}

/// Who a certificate is for. Of a text and its pattern at least one is set, and all that is set has to fit.
/// Patterns are RE2, and match the whole text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Identity {
    #[serde(skip_serializing_if = "is_default")]
    pub issuer: String,
    #[serde(skip_serializing_if = "is_default")]
    pub issuer_pattern: String,
    #[serde(skip_serializing_if = "is_default")]
    pub subject: String,
    #[serde(skip_serializing_if = "is_default")]
    pub subject_pattern: String,
}

/// How signatures are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    #[default]
    Any,
    /// Sigstore bundles among the image's referrers, as cosign 3 writes them.
    Bundle,
    /// Under the tags `sha256-….sig` and `sha256-….att`, as cosign 2 writes them.
    Legacy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Hash {
    /// SHA-256, or the hash that goes with the key's curve.
    #[default]
    Sha256,
    Sha384,
    Sha512,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Authority {
    /// What is wrong with it, for a loader to say. The fetcher checks it too, and what is inside the PEM.
    pub fn check(&self) -> Result<(), String> {
        let is_reference = |(scheme, _): &(&str, &str)| !scheme.contains(char::is_whitespace);
        if let Some((scheme, _)) = self.key.trim().split_once("://").filter(is_reference) {
            let scheme = quote(scheme);
            return Err(format!(
                "key: keys in a KMS or at another address ({scheme}) are not supported; give the PEM that \
                 `cosign public-key` prints"
            ));
        }
        for (field, text, label, is_single) in [
            ("key", &self.key, "PUBLIC KEY", true),
            ("certificate", &self.certificate, "CERTIFICATE", false),
            ("roots", &self.roots, "CERTIFICATE", false),
            ("logKey", &self.log_key, "PUBLIC KEY", true),
            ("ctLogKey", &self.ct_log_key, "PUBLIC KEY", true),
            ("timestampChain", &self.timestamp_chain, "CERTIFICATE", false),
        ] {
            let begin = format!("-----BEGIN {label}-----");
            match text.matches(&begin).count() {
                0 if !text.is_empty() => return Err(format!("{field} must be PEM, with {begin}")),
                2.. if is_single => return Err(format!("{field} must be one key, not several")),
                _ => {}
            }
        }
        let names_holder = !self.identities.is_empty() || !self.extensions.is_empty();
        if !self.key.is_empty() {
            if names_holder || !self.certificate.is_empty() || !self.roots.is_empty() {
                return Err(
                    "key does not go with certificate, roots, identities or extensions".into()
                );
            }
        } else if self.certificate.is_empty() && self.roots.is_empty() && self.identities.is_empty()
        {
            return Err("needs a key, a certificate, roots or identities".into());
        }
        self.identities.iter().try_for_each(Identity::check)?;
        if !self.repository.is_empty() {
            let place = Reference::parse(&self.repository);
            let place = place.map_err(|error| format!("repository: {error}"))?;
            if place.tag.or(place.digest).is_some() {
                return Err("repository must have no tag and no digest".into());
            }
        }
        match is_tag(&format!("{}a", self.tag_prefix)) {
            true => Ok(()),
            false => Err("tagPrefix must be the beginning of a tag".into()),
        }
    }

    /// The repository that holds the signatures of an image.
    pub fn place<'a>(&'a self, image: Reference<'a>) -> Result<Reference<'a>, BadReference> {
        if self.repository.is_empty() { Ok(image) } else { Reference::parse(&self.repository) }
    }
}

impl Identity {
    fn check(&self) -> Result<(), String> {
        for (field, text, pattern) in [
            ("issuer", &self.issuer, &self.issuer_pattern),
            ("subject", &self.subject, &self.subject_pattern),
        ] {
            if text.is_empty() && pattern.is_empty() {
                return Err(format!("an identity needs {field} or {field}Pattern"));
            }
            if let Err(error) = Pattern::parse(pattern).and_then(|pattern| pattern.whole()) {
                return Err(format!("{field}Pattern is not a valid RE2 pattern: {error}"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_authority_that_anyone_could_be_is_refused() {
        let key = "-----BEGIN PUBLIC KEY-----\n";
        let identity = json!({"issuer": "https://id.example", "subjectPattern": ".*@example.com"});
        for (authority, problem) in [
            (json!({"key": key}), ""),
            (json!({"identities": [identity]}), ""),
            (json!({}), "needs a key"),
            (json!({"extensions": {"githubWorkflowName": "a"}}), "needs a key"),
            (json!({"identities": [{"subject": "a"}]}), "an identity needs issuer"),
            (json!({"identities": [{"issuer": "a"}]}), "an identity needs subject"),
            (json!({"identities": [{"issuer": "a", "subjectPattern": "("}]}), "subjectPattern is"),
            (json!({"key": "awskms:///alias/a"}), "key: keys in a KMS"),
            (json!({"key": "cosign.pub"}), "key must be PEM"),
            (json!({"key": key.repeat(2)}), "key must be one key"),
            (json!({"key": key, "identities": [identity]}), "key does not go with"),
            (json!({"key": key, "repository": "r.example/a:1"}), "repository must have no tag"),
            (json!({"key": key, "tagPrefix": "1/../"}), "tagPrefix must be"),
        ] {
            let found =
                Authority::deserialize(&authority).unwrap().check().err().unwrap_or_default();
            assert!(
                found.starts_with(problem) && found.is_empty() == problem.is_empty(),
                "{found}"
            );
        }
    }
}
