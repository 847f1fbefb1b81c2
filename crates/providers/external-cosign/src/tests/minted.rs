//! A small Sigstore of our own: a certificate authority, a certificate transparency log and Rekor.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, ExtendedKeyUsagePurpose,
    IsCa, KeyPair, PublicKeyData, SanType, SigningKey, date_time_ymd,
};
use ring::digest::{SHA256, digest};
use serde_json::{Value as Json, json};

pub(crate) const IMAGE: &str =
    "sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a";
/// Noon of 1 January 2024, the one day of a short-lived certificate.
pub(crate) const NOON: u64 = 1_704_110_400;
const IN_TOTO: &str = "application/vnd.in-toto+json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Signature,
    Attestation,
    Bundle,
}

pub(crate) struct Sigstore {
    pub(crate) authority: CertifiedIssuer<'static, KeyPair>,
    pub(crate) ct_log: KeyPair,
    pub(crate) rekor: KeyPair,
    pub(crate) signer: KeyPair,
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn hash(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    digest(&SHA256, bytes.as_ref()).as_ref().to_vec()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// After its length in so many bytes.
fn sized(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&bytes.len().to_be_bytes()[size_of::<usize>() - width..], bytes].concat()
}

impl Sigstore {
    pub(crate) fn new() -> Self {
        let [own, ct_log, rekor, signer] =
            [(); 4].map(|()| KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap());
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self {
            authority: CertifiedIssuer::self_signed(params, own).unwrap(),
            ct_log,
            rekor,
            signer,
        }
    }

    /// That of release@example.com, from 1 January 2024 to 2 January of `year`.
    pub(crate) fn certificate(&self, year: i32) -> rcgen::Certificate {
        let mut params = CertificateParams::default();
        (params.not_before, params.not_after) =
            (date_time_ymd(2024, 1, 1), date_time_ymd(year, 1, 2));
        params.distinguished_name = rcgen::DistinguishedName::new();
        params.subject_alt_names =
            vec![SanType::Rfc822Name("release@example.com".try_into().unwrap())];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        for (number, text) in [(1, "https://id.example"), (5, "example/shop")] {
            let oid = [1, 3, 6, 1, 4, 1, 57264, 1, number];
            params.custom_extensions.push(CustomExtension::from_oid_content(&oid, text.into()));
        }
        // RFC 6962 has the log sign the certificate as it is without the log's stamp.
        let draft = params.signed_by(&self.signer, &self.authority).unwrap();
        let draft = x509_parser::parse_x509_certificate(draft.der()).unwrap().1.tbs_certificate;
        let (time, issuer) =
            ((NOON * 1000).to_be_bytes(), hash(self.authority.key().subject_public_key_info()));
        let signed =
            [&[0, 0], &time[..], &[0, 1], &issuer, &sized(3, draft.as_ref()), &[0, 0]].concat();
        let (log, signature) =
            (hash(self.ct_log.subject_public_key_info()), self.ct_log.sign(&signed).unwrap());
        let stamp = [&[0], &log[..], &time, &[0, 0, 4, 3], &sized(2, &signature)].concat();
        let list = [vec![4], sized(1, &sized(2, &sized(2, &stamp)))].concat();
        let oid = [1, 3, 6, 1, 4, 1, 11129, 2, 4, 2];
        params.custom_extensions.push(CustomExtension::from_oid_content(&oid, list));
        params.signed_by(&self.signer, &self.authority).unwrap()
    }

    /// A manifest and its one blob, about [`IMAGE`]. Rekor has it if there is a `time`.
    pub(crate) fn sign(
        &self,
        form: Form,
        certificate: Option<&rcgen::Certificate>,
        time: Option<u64>,
    ) -> (Json, String) {
        let holder =
            base64(certificate.map_or_else(|| self.signer.public_key_pem(), |own| own.pem()));
        let notes = json!({"env": "prod"});
        let payload = match form {
            Form::Signature => {
                json!({"critical": {"image": {"docker-manifest-digest": IMAGE}}, "optional": notes})
            }
            _ => json!({
                "_type": "https://in-toto.io/Statement/v1",
                "subject": [{"digest": {"sha256": IMAGE["sha256:".len()..]}, "annotations": notes}],
                "predicateType": "https://example.com/scan",
            }),
        };
        let payload = payload.to_string();
        let enveloped = format!("DSSEv1 {} {IN_TOTO} {} {payload}", IN_TOTO.len(), payload.len());
        let message = if form == Form::Signature { &payload } else { &enveloped };
        let signature = base64(self.signer.sign(message.as_bytes()).unwrap());
        let envelope = json!({"payloadType": IN_TOTO, "payload": base64(&payload), "signatures": [{"sig": signature}]});
        let hashed = |text: &str| json!({"algorithm": "sha256", "value": hex(&hash(text))});
        let (kind, spec) = match form {
            Form::Signature => {
                let signature = json!({"content": signature, "publicKey": {"content": holder}});
                (
                    "hashedrekord",
                    json!({"data": {"hash": hashed(&payload)}, "signature": signature}),
                )
            }
            _ => {
                let signatures = json!([{"signature": signature, "verifier": holder}]);
                let [whole, inner] = [&envelope.to_string(), &payload].map(|text| hashed(text));
                (
                    "dsse",
                    json!({"envelopeHash": whole, "payloadHash": inner, "signatures": signatures}),
                )
            }
        };
        let body = json!({"apiVersion": "0.0.1", "kind": kind, "spec": spec}).to_string();
        let entry = time.map(|time| self.log(&body, time));
        let mut annotations = json!({"dev.cosignproject.cosign/signature": signature});
        if let Some(certificate) = certificate {
            annotations["dev.sigstore.cosign/certificate"] = certificate.pem().into();
            annotations["dev.sigstore.cosign/chain"] = self.authority.pem().into();
        }
        if let Some((old, _)) = &entry {
            annotations["dev.sigstore.cosign/bundle"] = old.to_string().into();
        }
        let (media_type, blob) = match form {
            Form::Signature => ("application/vnd.dev.cosign.simplesigning.v1+json", payload),
            Form::Attestation => ("application/vnd.dsse.envelope.v1+json", envelope.to_string()),
            Form::Bundle => {
                let media_type = "application/vnd.dev.sigstore.bundle.v0.3+json";
                let mut material = match certificate {
                    Some(certificate) => {
                        json!({"certificate": {"rawBytes": base64(certificate.der())}})
                    }
                    None => json!({"publicKey": {}}),
                };
                material["tlogEntries"] = entry.into_iter().map(|(_, new)| new).collect();
                annotations = json!({});
                let bundle = json!({"mediaType": media_type, "verificationMaterial": material, "dsseEnvelope": envelope});
                (media_type, bundle.to_string())
            }
        };
        let layer = json!({"mediaType": media_type, "digest": "", "annotations": annotations});
        (json!({"layers": [layer]}), blob)
    }

    /// The only entry of a log, in the old format and as in a bundle.
    fn log(&self, body: &str, time: u64) -> (Json, Json) {
        let id = hash(self.rekor.subject_public_key_info());
        let (root, body) = (base64(hash(format!("\0{body}"))), base64(body));
        let promised = format!(
            r#"{{"body":"{body}","integratedTime":{time},"logID":"{}","logIndex":0}}"#,
            hex(&id)
        );
        let promise = base64(self.rekor.sign(promised.as_bytes()).unwrap());
        let note = format!("rekor.example\n1\n{root}\n");
        let signature = base64([&id[..4], &self.rekor.sign(note.as_bytes()).unwrap()].concat());
        let checkpoint = json!({"envelope": format!("{note}\n— rekor.example {signature}\n")});
        let new = json!({
            "logIndex": "0",
            "logId": {"keyId": base64(id)},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": time.to_string(),
            "inclusionPromise": {"signedEntryTimestamp": promise},
            "inclusionProof": {"logIndex": "0", "rootHash": root, "treeSize": "1", "checkpoint": checkpoint},
            "canonicalizedBody": body,
        });
        (
            json!({"SignedEntryTimestamp": promise, "Payload": promised.parse::<Json>().unwrap()}),
            new,
        )
    }

    /// An authority that trusts all of it.
    pub(crate) fn keyless(&self) -> Json {
        json!({
            "identities": [{"issuer": "https://id.example", "subject": "release@example.com"}],
            "roots": self.authority.pem(),
            "logKey": self.rekor.public_key_pem(),
            "ctLogKey": self.ct_log.public_key_pem(),
        })
    }
}
