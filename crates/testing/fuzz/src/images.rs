//! What a registry sends. An input is a manifest and a blob, a line each.

#[path = "../../../providers/external-cosign/src/tests/minted.rs"]
mod minted;

use std::sync::LazyLock;

use portcullis_external_cosign::{Layer, TrustedRoot, Verifier};
use portcullis_images::{Reference, read_metadata};
use serde_json::json;

use crate::Target;
use minted::{Form, IMAGE, NOON, Sigstore};

static SIGSTORE: LazyLock<Sigstore> = LazyLock::new(Sigstore::new);

/// Two that trust the seeds, and two that trust only what has signed nothing.
static VERIFIERS: LazyLock<[Verifier; 4]> = LazyLock::new(|| {
    let by_key = |own: &Sigstore| json!({"key": own.signer.public_key_pem(), "ignoreLog": true});
    let stranger = Sigstore::new();
    [SIGSTORE.keyless(), by_key(&SIGSTORE), stranger.keyless(), by_key(&stranger)].map(
        |authority| {
            Verifier::new(&serde_json::from_value(authority).unwrap(), &TrustedRoot::default())
                .unwrap()
        },
    )
});

/// The readers of manifests, configurations, names, and signatures in both formats.
pub const IMAGES: Target = Target {
    name: "images",
    check,
    seeds: || {
        let (certificate, mut seeds) = (SIGSTORE.certificate(2024), Vec::new());
        for form in [Form::Signature, Form::Attestation, Form::Bundle] {
            for holder in [None, Some(&certificate)] {
                for time in (0..6).map(|step| Some(NOON + step * 10_000)).chain([None]) {
                    let (manifest, blob) = SIGSTORE.sign(form, holder, time);
                    seeds.push(format!("{manifest}\n{blob}"));
                }
            }
        }
        seeds.push(format!("{}\nr.example:5000/a__b:1@{IMAGE}", json!({"config": {"User": "1"}})));
        seeds
    },
    tokens: r#"null [] {} "" -1 "-1" 9223372036854775807 \n manifests platform timestampVerificationData rfc3161Timestamps signedTimestamp dev.sigstore.cosign/rfc3161timestamp SignedRFC3161Timestamp intoto 0.0.2"#,
};

fn check(data: &[u8]) -> bool {
    let mut lines = data.splitn(2, |byte| *byte == b'\n');
    let [manifest, blob] = [(); 2].map(|()| lines.next().unwrap_or_default());
    let _ = read_metadata(manifest);
    if let Ok(name) = Reference::parse(&String::from_utf8_lossy(blob)) {
        let full = name.to_string();
        assert!(Reference::parse(&full).ok().is_none_or(|again| again.to_string() == full));
    }
    let is_signed = |layer: &Layer| {
        let [keyless, by_key, strangers @ ..] =
            VERIFIERS.each_ref().map(|one| one.verify(IMAGE, layer, blob).is_ok());
        assert_eq!(strangers, [false; 2]);
        keyless || by_key
    };
    Layer::all_in(manifest).unwrap_or_default().iter().take(2).any(is_signed)
}
