//! The certificate authorities, logs and timestamp authorities that keyless signatures rest on.

use portcullis_images::Authority;
use serde_json::{Value as Json, json};
use sigstore_verify::crypto::sha256;
use sigstore_verify::trust_root::{self, SIGSTORE_PRODUCTION_TRUSTED_ROOT};
use sigstore_verify::types::{DerCertificate, DerPublicKey};

use crate::ring_provider;

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.trustedroot";
const MAX_CERTIFICATES: usize = 100;

/// By default that of Sigstore's public instance, as its crate ships it.
#[derive(Clone, Debug, Default)]
pub struct TrustedRoot(Option<String>);

impl TrustedRoot {
    /// From the text of a `trusted_root.json`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let root = Self(Some(text.trim_start_matches('\u{feff}').into()));
        root.verifier(&Authority::default()).map(|_| root)
    }

    /// With the parts that the authority has of its own.
    pub(crate) fn verifier(
        &self,
        authority: &Authority,
    ) -> Result<sigstore_verify::Verifier, String> {
        ring_provider::install();
        let unusable =
            |error: &dyn std::fmt::Display| format!("the trusted root is not valid: {error}");
        let text = self.0.as_deref().unwrap_or(SIGSTORE_PRODUCTION_TRUSTED_ROOT);
        let mut root =
            trust_root::TrustedRoot::from_json(text).map_err(|error| unusable(&error))?;
        if !root.media_type.starts_with(MEDIA_TYPE) {
            return Err(unusable(&format_args!("its mediaType must begin with {MEDIA_TYPE}")));
        }
        replace(&mut root.certificate_authorities, "roots", &authority.roots, chain)?;
        replace(
            &mut root.timestamp_authorities,
            "timestampChain",
            &authority.timestamp_chain,
            chain,
        )?;
        replace(&mut root.tlogs, "logKey", &authority.log_key, log)?;
        replace(&mut root.ctlogs, "ctLogKey", &authority.ct_log_key, log)?;
        sigstore_verify::Verifier::new(&root).map_err(|error| unusable(&error))
    }
}

fn replace<T: serde::de::DeserializeOwned>(
    part: &mut Vec<T>,
    field: &str,
    pem: &str,
    read: fn(&str) -> Result<Json, String>,
) -> Result<(), String> {
    if !pem.is_empty() {
        let own =
            read(pem).and_then(|json| T::deserialize(json).map_err(|error| error.to_string()));
        *part = vec![own.map_err(|error| format!("{field}: {error}"))?];
    }
    Ok(())
}

fn chain(pem: &str) -> Result<Json, String> {
    let all: Json = certificates(pem)?.iter().map(|der| json!({"rawBytes": der})).collect();
    Ok(json!({"uri": "", "certChain": {"certificates": all}}))
}

fn log(pem: &str) -> Result<Json, String> {
    let key = public_key(pem)?;
    Ok(json!({
        "baseUrl": "",
        "hashAlgorithm": "SHA2_256",
        "publicKey": {"rawBytes": key, "keyDetails": "PUBLIC_KEY_DETAILS_UNSPECIFIED"},
        "logId": {"keyId": sha256(key.as_bytes()).to_base64()},
    }))
}

pub(crate) fn public_key(pem: &str) -> Result<DerPublicKey, String> {
    DerPublicKey::from_pem(pem).map_err(|error| error.to_string())
}

pub(crate) fn certificates(pem: &str) -> Result<Vec<DerCertificate>, String> {
    let blocks = pem::parse_many(pem).map_err(|error| format!("it is not PEM: {error}"))?;
    if blocks.is_empty() || blocks.iter().any(|block| block.tag() != "CERTIFICATE") {
        return Err("it must hold certificates in PEM, and nothing else".into());
    }
    if blocks.len() > MAX_CERTIFICATES {
        return Err(format!("it has more than {MAX_CERTIFICATES} certificates"));
    }
    Ok(blocks.into_iter().map(|block| DerCertificate::new(block.into_contents())).collect())
}
