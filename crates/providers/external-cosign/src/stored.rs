//! Signatures as a registry holds them.

use std::collections::BTreeMap;

use portcullis_value::quote;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use sigstore_verify::crypto::sha256;
use sigstore_verify::types::{Bundle, CanonicalizedBody, MediaType, Sha256Hash};

use crate::trusted_root::certificates;

/// What the media type of a bundle begins with.
pub const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const ENVELOPE: &str = "application/vnd.dsse.envelope.v1+json";
const PAYLOAD: &str = "application/vnd.dev.cosign.simplesigning.v1+json";

/// A blob that holds one signature or attestation.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    pub digest: String,
    pub media_type: String,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

impl Layer {
    /// Those of a manifest that cosign could have written.
    pub fn all_in(manifest: &[u8]) -> Result<Vec<Self>, String> {
        #[derive(Deserialize)]
        struct Manifest {
            layers: Option<Vec<Layer>>,
            annotations: Option<BTreeMap<String, String>>,
        }
        let manifest: Manifest =
            serde_json::from_slice(manifest).map_err(unreadable("a manifest"))?;
        let mut layers = manifest.layers.unwrap_or_default();
        layers
            .retain(|layer| layer.is_bundle() || [ENVELOPE, PAYLOAD].contains(&&*layer.media_type));
        let announced = manifest
            .annotations
            .and_then(|mut all| all.remove("dev.sigstore.bundle.predicateType"));
        if let (Some(announced), [layer]) = (announced, &mut layers[..]) {
            layer.annotations.insert("predicateType".into(), announced);
        }
        Ok(layers)
    }

    pub fn is_bundle(&self) -> bool {
        self.media_type.starts_with(BUNDLE)
    }

    /// Whether its blob is worth fetching for this predicate type. What it announces is not signed.
    pub fn may_have(&self, predicate_type: &str) -> bool {
        let announced = self.annotations.get("predicateType");
        predicate_type.is_empty() || announced.is_none_or(|announced| announced == predicate_type)
    }

    /// The old format has in annotations what a bundle has in fields. Its timestamp is left out unless
    /// it `wants_timestamp` or nothing else tells the time, since cosign does not read it either.
    pub(crate) fn to_bundle(&self, blob: &[u8], wants_timestamp: bool) -> Result<Bundle, String> {
        if self.is_bundle() {
            return read_bundle(blob);
        }
        let annotation = |key: &str| self.annotations.get(key).filter(|text| !text.is_empty());
        let mut material = match annotation("dev.sigstore.cosign/certificate") {
            None => json!({"publicKey": {}}),
            Some(leaf) => {
                let chain = annotation("dev.sigstore.cosign/chain").map_or("", String::as_str);
                let chain = certificates(&format!("{leaf}\n{chain}"))
                    .map_err(unreadable("a certificate"))?;
                let chain: Json = chain.iter().map(|der| json!({"rawBytes": der})).collect();
                json!({"x509CertificateChain": {"certificates": chain}})
            }
        };
        let entry =
            annotation("dev.sigstore.cosign/bundle").map(|text| log_entry(text)).transpose()?;
        if let Some(text) = annotation("dev.sigstore.cosign/rfc3161timestamp")
            && (wants_timestamp || entry.is_none())
        {
            let stamp: Json = serde_json::from_str(text).map_err(unreadable("a timestamp"))?;
            let stamps = json!([{"signedTimestamp": stamp["SignedRFC3161Timestamp"]}]);
            material["timestampVerificationData"] = json!({"rfc3161Timestamps": stamps});
        }
        // The first version takes a log's promise in place of a proof, and insists on one.
        let version = if entry.is_some() { MediaType::Bundle0_1 } else { MediaType::Bundle0_2 };
        material["tlogEntries"] = entry.into_iter().collect();
        let mut bundle = json!({"mediaType": version, "verificationMaterial": material});
        if self.media_type == ENVELOPE {
            bundle["dsseEnvelope"] =
                serde_json::from_slice(blob).map_err(unreadable("an attestation"))?;
        } else {
            bundle["messageSignature"] = json!({
                "messageDigest": {"algorithm": "SHA2_256", "digest": sha256(blob).to_base64()},
                "signature": annotation("dev.cosignproject.cosign/signature"),
            });
        }
        Bundle::deserialize(bundle).map_err(unreadable("a signature"))
    }
}

pub(crate) fn read_bundle(bytes: &[u8]) -> Result<Bundle, String> {
    serde_json::from_slice(bytes).map_err(unreadable("a bundle"))
}

fn log_entry(text: &str) -> Result<Json, String> {
    const WHAT: &str = "a log entry";
    let entry: Json = serde_json::from_str(text).map_err(unreadable(WHAT))?;
    let promised = &entry["Payload"];
    let body = CanonicalizedBody::deserialize(&promised["body"]).map_err(unreadable(WHAT))?;
    let body: Json = serde_json::from_slice(body.as_bytes()).map_err(unreadable(WHAT))?;
    let log = Sha256Hash::from_hex(promised["logID"].as_str().unwrap_or_default())
        .map_err(unreadable(WHAT))?;
    Ok(json!({
        "logIndex": promised["logIndex"].to_string(),
        "logId": {"keyId": log.to_base64()},
        "kindVersion": {"kind": body["kind"], "version": body["apiVersion"]},
        "integratedTime": promised["integratedTime"].to_string(),
        "inclusionPromise": {"signedEntryTimestamp": entry["SignedEntryTimestamp"]},
        "canonicalizedBody": promised["body"],
    }))
}

/// The error may repeat what a registry sent.
pub(crate) fn unreadable<E: ToString>(what: &'static str) -> impl Fn(E) -> String {
    move |error| format!("{what} cannot be read: {}", quote(&error.to_string()))
}
