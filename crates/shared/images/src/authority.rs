//! Whose signature counts, and what else it has to show.

use std::collections::BTreeMap;

use portcullis_re2::Pattern;
use portcullis_value::quote;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo, X509Certificate};

use crate::reference::is_tag;
use crate::{BadReference, Reference, extension_name};

const KEY: &str = "PUBLIC KEY";
const CERTIFICATE: &str = "CERTIFICATE";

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
    /// As our own policies write it. It is not [checked](Self::check).
    pub fn read(written: &Json) -> Result<Self, String> {
        let is_notation =
            |word: &str| ["notation", "notary"].iter().any(|name| word.eq_ignore_ascii_case(name));
        let mut fields = written.as_object().into_iter().flatten();
        let is_kind = |key: &str| matches!(key, "type" | "format");
        if fields.any(|(key, value)| {
            is_notation(key) || is_kind(key) && value.as_str().is_some_and(is_notation)
        }) {
            return Err("Notation is not supported; only cosign's signatures are verified".into());
        }
        Self::deserialize(written).map_err(|error| error.to_string())
    }

    /// Each with its field and its label.
    fn pems(&self) -> [(&'static str, &str, &'static str); 6] {
        [
            ("key", &self.key, KEY),
            ("certificate", &self.certificate, CERTIFICATE),
            ("roots", &self.roots, CERTIFICATE),
            ("logKey", &self.log_key, KEY),
            ("ctLogKey", &self.ct_log_key, KEY),
            ("timestampChain", &self.timestamp_chain, CERTIFICATE),
        ]
    }

    /// Like [`check`](Self::check), and also what is inside the PEM and the names of the extensions.
    pub fn check_in_full(&self) -> Result<(), String> {
        self.check()?;
        for (field, text, label) in self.pems().into_iter().filter(|(_, text, _)| !text.is_empty())
        {
            let blocks = pem::parse_many(text)
                .map_err(|error| format!("{field} is not valid PEM: {error}"))?;
            let is_sound = |block: &pem::Pem| match label {
                _ if block.tag() != label => false,
                KEY => SubjectPublicKeyInfo::from_der(block.contents()).is_ok(),
                _ => X509Certificate::from_der(block.contents()).is_ok(),
            };
            if blocks.len() != text.matches("-----BEGIN ").count() || !blocks.iter().all(is_sound) {
                return Err(format!(
                    "{field} has PEM that is not a whole {}",
                    label.to_lowercase()
                ));
            }
        }
        let known = self.extensions.keys().try_for_each(|key| extension_name(key).map(drop));
        known.map_err(|error| format!("extensions: {error}"))
    }

    /// What is wrong with its form. The fetcher checks it too.
    pub fn check(&self) -> Result<(), String> {
        let is_reference = |(scheme, _): &(&str, &str)| !scheme.contains(char::is_whitespace);
        if let Some((scheme, _)) = self.key.trim().split_once("://").filter(is_reference) {
            let scheme = quote(scheme);
            return Err(format!(
                "key: keys in a KMS or at another address ({scheme}) are not supported; give the PEM that \
                 `cosign public-key` prints"
            ));
        }
        for (field, text, label) in self.pems() {
            let begin = format!("-----BEGIN {label}-----");
            match text.matches(&begin).count() {
                0 if !text.is_empty() => return Err(format!("{field} must be PEM, with {begin}")),
                2.. if label == KEY => return Err(format!("{field} must be one key, not several")),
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
    fn what_could_never_verify_is_refused_by_name() {
        let pem = |label: &str, der: &[u8]| pem::encode(&pem::Pem::new(label, der));
        // Of Ed25519.
        let der = [&[0x30, 42, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 3, 33, 0][..], &[7; 32]].concat();
        let key = pem(KEY, &der);
        let holder = |name: &str| json!({"identities": [{"issuer": "a", "subject": "b"}], "extensions": {name: "c"}});
        for (authority, problem) in [
            (json!({"key": key}), ""),
            (json!({"key": key.replace("MC", "!!")}), "key is not valid PEM"),
            (
                json!({"key": key.split("-----END").next()}),
                "key has PEM that is not a whole public key",
            ),
            (json!({"key": key, "logKey": pem(KEY, &der[..20])}), "logKey has PEM that is not"),
            (
                json!({"roots": pem(CERTIFICATE, &der)}),
                "roots has PEM that is not a whole certificate",
            ),
            (holder("githubWorkflowRef"), ""),
            (holder("1.3.6.1.4.1.57264.1.22"), ""),
            (holder("workflowRef"), "extensions: \"workflowRef\" is no extension"),
            (json!({"notation": {}}), "Notation is not supported"),
            (json!({"key": key, "type": "Notary"}), "Notation is not supported"),
            (json!({"key": key, "format": "notation"}), "Notation is not supported"),
        ] {
            let checked = Authority::read(&authority).and_then(|read| read.check_in_full());
            let found = checked.err().unwrap_or_default();
            assert!(
                found.starts_with(problem) && found.is_empty() == problem.is_empty(),
                "{authority}: {found}"
            );
        }
    }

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
