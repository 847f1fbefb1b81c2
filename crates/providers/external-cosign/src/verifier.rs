//! Whether a signature is an authority's, and about an image.

use std::time::Duration;

use portcullis_images::{Authority, Hash};
use portcullis_value::{one_line, quote};
use rustls_pki_types::{CertificateDer, UnixTime};
use serde_json::Value as Json;
use sigstore_verify::crypto::{
    CertificateInfo, KeyAlgorithm, SigningScheme, WEBPKI_VERIFICATION_ALGS, parse_certificate_info,
    verify_signature,
};
use sigstore_verify::types::{
    Artifact, ArtifactDigest, Bundle, DerCertificate, DerPublicKey, DigestBytes, HashAlgorithm,
    PublicKeyIdentifier, SignatureContent, VerificationMaterialContent,
};
use sigstore_verify::{PublicKeyVerificationPolicy, VerificationPolicy};

use crate::identity::Holders;
use crate::stored::{read_bundle, unreadable};
use crate::trusted_root::{certificates, public_key};
use crate::{Layer, TrustedRoot, ring_provider};

/// The predicate type of a bundle that is a plain signature.
pub const SIGNATURE_TYPE: &str = "https://sigstore.dev/cosign/sign/v1";
const IN_TOTO: &str = "application/vnd.in-toto+json";
/// The OID 1.3.6.1.5.5.7.3.3.
const CODE_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 3];
const OTHER_KEY: &str = "it was signed with another key";

/// What an authority has said of an image.
#[derive(Debug, PartialEq)]
pub enum Signed {
    /// A signature of the old format.
    Image,
    /// An in-toto statement.
    Statement(Json),
}

/// An authority, ready for use.
pub struct Verifier {
    authority: Authority,
    sigstore: sigstore_verify::Verifier,
    /// That of its `key` or its `certificate`.
    key: Option<DerPublicKey>,
    roots: Vec<DerCertificate>,
    holders: Holders,
}

impl Verifier {
    /// An error is a fault of the authority.
    pub fn new(authority: &Authority, root: &TrustedRoot) -> Result<Self, String> {
        authority.check()?;
        let (sigstore, holders) = (root.verifier(authority)?, Holders::of(authority)?);
        let roots =
            if authority.roots.is_empty() { Vec::new() } else { certificates(&authority.roots)? };
        let mut verifier =
            Self { authority: authority.clone(), sigstore, key: None, roots, holders };
        if !authority.key.is_empty() {
            verifier.key =
                Some(public_key(&authority.key).map_err(|error| format!("key: {error}"))?);
        } else if !authority.certificate.is_empty() {
            verifier.key =
                Some(verifier.certified_key().map_err(|error| format!("certificate: {error}"))?);
        }
        if let Some(key) = &verifier.key {
            let supported = |[scheme, _]: [_; 2]| ring_provider::algorithm_of(scheme);
            verifier.schemes(key).and_then(supported).map_err(|error| format!("key: {error}"))?;
        }
        Ok(verifier)
    }

    /// The policy names this very certificate, so it counts after it has expired too.
    fn certified_key(&self) -> Result<DerPublicKey, String> {
        let chain = certificates(&self.authority.certificate)?;
        let holder = parse_certificate_info(chain.first().ok_or("there is none")?)
            .map_err(|error| error.to_string())?;
        if !self.roots.is_empty() {
            let issued = Duration::from_secs(holder.not_before.as_second().unsigned_abs());
            self.check_chain(&chain, UnixTime::since_unix_epoch(issued))?;
        }
        self.holders.check(&holder).map(|()| holder.public_key)
    }

    /// What a layer says of the image that has this digest. An error says why it does not count.
    pub fn verify(&self, digest: &str, layer: &Layer, blob: &[u8]) -> Result<Signed, String> {
        let bundle = layer.to_bundle(blob, !self.authority.timestamp_chain.is_empty())?;
        let (algorithm, digits) = digest.split_once(':').unwrap_or_default();
        let another = || "it was made for another image".to_owned();
        match &bundle.content {
            SignatureContent::DsseEnvelope(envelope) if envelope.payload_type == IN_TOTO => {
                let statement: Json = serde_json::from_slice(envelope.payload.as_bytes())
                    .map_err(unreadable("a statement"))?;
                let mut subjects = statement["subject"].as_array().into_iter().flatten();
                let subject =
                    subjects.find(|one| one["digest"][algorithm] == digits).ok_or_else(another)?;
                let hash = if algorithm == "sha512" {
                    HashAlgorithm::Sha2512
                } else {
                    HashAlgorithm::Sha2256
                };
                let image = DigestBytes::from_hex(digits)
                    .and_then(|bytes| ArtifactDigest::new(hash, bytes));
                self.check(&bundle, &image.map_err(unreadable("the digest"))?.into())?;
                self.check_annotations(&subject["annotations"])?;
                Ok(Signed::Statement(statement))
            }
            SignatureContent::MessageSignature(_) if !layer.is_bundle() => {
                let payload: Json =
                    serde_json::from_slice(blob).map_err(unreadable("a signature"))?;
                if payload["critical"]["image"]["docker-manifest-digest"] != digest {
                    return Err(another());
                }
                self.check(&bundle, &blob.into())?;
                self.check_annotations(&payload["optional"]).map(|()| Signed::Image)
            }
            _ => Err("it holds no in-toto statement".into()),
        }
    }

    /// The same checks on the bundle of a file.
    pub fn verify_file(&self, file: &[u8], bundle: &[u8]) -> Result<(), String> {
        self.check(&read_bundle(bundle)?, &file.into())
    }

    fn check_annotations(&self, found: &Json) -> Result<(), String> {
        match self.authority.annotations.iter().find(|(key, value)| found[key] != **value) {
            Some((key, value)) => {
                Err(format!("its annotation {} is not {}", quote(key), quote(value)))
            }
            None => Ok(()),
        }
    }

    /// The caller makes sure that a statement is about the artifact.
    fn check(&self, bundle: &Bundle, artifact: &Artifact<'_>) -> Result<(), String> {
        let Authority { ignore_log, timestamp_chain, .. } = &self.authority;
        let holder = bundle.signing_certificate().map(parse_certificate_info).transpose();
        let holder = holder.map_err(unreadable("a certificate"))?;
        let key = match (&self.key, &holder) {
            (Some(key), _) => key,
            (None, Some(holder)) => &holder.public_key,
            (None, None) => return Err("it was signed with a key, and has no certificate".into()),
        };
        self.check_signature(bundle, artifact, key)?;
        let material = &bundle.verification_material;
        if !ignore_log && material.tlog_entries.is_empty() {
            return Err(
                "it has no entry in a transparency log; set ignoreLog if none is used".into()
            );
        }
        if !timestamp_chain.is_empty()
            && material.timestamp_verification_data.rfc3161_timestamps.is_empty()
        {
            return Err("it has no timestamp".into());
        }
        let needs_no_time = *ignore_log && timestamp_chain.is_empty();
        match (&self.key, &holder) {
            (Some(_), _) if needs_no_time => Ok(()),
            (None, Some(holder)) => {
                self.check_in_time(bundle, artifact, key, Some(holder)).or_else(|reason| {
                    if needs_no_time && !self.roots.is_empty() {
                        self.check_now(bundle)
                    } else {
                        Err(reason)
                    }
                })?;
                self.holders.check(holder)
            }
            _ => self.check_in_time(bundle, artifact, key, holder.as_ref()),
        }
    }

    /// The authority's hash, and the one that goes with the key.
    fn schemes(&self, key: &DerPublicKey) -> sigstore_verify::crypto::Result<[SigningScheme; 2]> {
        let algorithm = KeyAlgorithm::from_spki(key)?;
        if algorithm == KeyAlgorithm::Ed25519 {
            // cosign 2 signs the message, and cosign 3 its hash.
            return Ok([SigningScheme::Ed25519, SigningScheme::Ed25519Ph]);
        }
        let chosen = algorithm.resolve_signing_scheme(match self.authority.hash {
            Hash::Sha256 => HashAlgorithm::Sha2256,
            Hash::Sha384 => HashAlgorithm::Sha2384,
            Hash::Sha512 => HashAlgorithm::Sha2512,
        })?;
        let is_free = self.authority.hash == Hash::Sha256;
        Ok([chosen, if is_free { algorithm.default_signing_scheme() } else { chosen }])
    }

    fn check_signature(
        &self,
        bundle: &Bundle,
        artifact: &Artifact<'_>,
        key: &DerPublicKey,
    ) -> Result<(), String> {
        let (message, signature) = match (&bundle.content, artifact.blob()) {
            (SignatureContent::DsseEnvelope(envelope), _) => {
                (&envelope.pae()[..], &envelope.signature.sig)
            }
            (SignatureContent::MessageSignature(signed), Some(blob)) => (blob, &signed.signature),
            _ => return Err("it is of an unknown kind".into()),
        };
        let schemes = self.schemes(key).map_err(unreadable("a key"))?;
        match schemes
            .into_iter()
            .any(|scheme| verify_signature(key, message, signature, scheme).is_ok())
        {
            true => Ok(()),
            false if self.key.is_some() => Err(OTHER_KEY.into()),
            false => Err("it was not signed with the key of its certificate".into()),
        }
    }

    /// Sigstore's whole procedure, which takes the time of signing from a log or a timestamp.
    fn check_in_time(
        &self,
        bundle: &Bundle,
        artifact: &Artifact<'_>,
        key: &DerPublicKey,
        holder: Option<&CertificateInfo>,
    ) -> Result<(), String> {
        let Authority { ignore_log, ignore_sct, .. } = self.authority;
        let verify = || {
            if holder.is_some_and(|holder| holder.public_key == *key) {
                let policy = VerificationPolicy::any_identity();
                let policy =
                    if self.key.is_some() { policy.skip_certificate_chain() } else { policy };
                let policy = if ignore_sct { policy.skip_sct() } else { policy };
                let policy = if ignore_log { policy.skip_tlog_unsafe() } else { policy };
                return self.sigstore.verify(artifact.clone(), bundle, &policy);
            }
            let mut bundle = bundle.clone();
            bundle.verification_material.content =
                VerificationMaterialContent::PublicKey(PublicKeyIdentifier::new(""));
            let policy = PublicKeyVerificationPolicy::new(key.clone());
            let policy = if ignore_log { policy.skip_tlog_unsafe() } else { policy };
            self.sigstore.verify(artifact.clone(), &bundle, &policy)
        };
        let verified = ring_provider::knowing(artifact.blob().unwrap_or_default(), verify);
        verified.map(drop).map_err(|error| one_line(&error.to_string()).to_string())
    }

    /// With nothing to tell when it was signed, the certificate has to be valid now.
    fn check_now(&self, bundle: &Bundle) -> Result<(), String> {
        if !self.authority.ignore_sct {
            return Err(
                "its certificate's timestamp cannot be checked without a log; set ignoreSct".into(),
            );
        }
        let chain: Vec<_> = match &bundle.verification_material.content {
            VerificationMaterialContent::X509CertificateChain { certificates } => {
                certificates.iter().map(|one| one.raw_bytes.clone()).collect()
            }
            _ => bundle.signing_certificate().into_iter().cloned().collect(),
        };
        self.check_chain(&chain, UnixTime::now())
    }

    fn check_chain(&self, chain: &[DerCertificate], time: UnixTime) -> Result<(), String> {
        let [chain, roots] = [chain, &self.roots]
            .map(|all| Vec::from_iter(all.iter().map(|one| CertificateDer::from(one.as_bytes()))));
        let (leaf, intermediates) = chain.split_first().ok_or("it has no certificate")?;
        let check = || {
            let anchors: Vec<_> =
                roots.iter().map(webpki::anchor_from_trusted_cert).collect::<Result<_, _>>()?;
            let usage = webpki::KeyUsage::required_if_present(CODE_SIGNING);
            let leaf = webpki::EndEntityCert::try_from(leaf)?;
            leaf.verify_for_usage(
                WEBPKI_VERIFICATION_ALGS,
                &anchors,
                intermediates,
                time,
                usage,
                None,
                None,
            )
            .map(drop)
        };
        check().map_err(|error| format!("the roots do not vouch for its certificate: {error}"))
    }
}
