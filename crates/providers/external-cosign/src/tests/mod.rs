mod minted;

use portcullis_images::Authority;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::{Layer, TrustedRoot, Verifier};
use minted::{Form, IMAGE, NOON, Sigstore};

const FORMS: [Form; 3] = [Form::Signature, Form::Attestation, Form::Bundle];

fn verify(
    authority: &Json,
    root: &TrustedRoot,
    digest: &str,
    (manifest, blob): &(Json, String),
) -> Result<(), String> {
    let verifier = Verifier::new(&Authority::deserialize(authority).unwrap(), root)?;
    let layers = Layer::all_in(manifest.to_string().as_bytes()).unwrap();
    verifier.verify(digest, &layers[0], blob.as_bytes()).map(drop)
}

/// An empty `reason` expects success.
#[track_caller]
fn expect(reason: &str, base: &Json, changes: &Json, signed: &(Json, String)) {
    let mut authority = base.clone();
    authority.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let found =
        verify(&authority, &TrustedRoot::default(), IMAGE, signed).err().unwrap_or_default();
    let form = &signed.0["layers"][0]["mediaType"];
    assert!(
        found.contains(reason) && found.is_empty() == reason.is_empty(),
        "{form} {changes}: {found}"
    );
}

#[test]
fn a_keyless_signature_needs_its_authority_both_logs_and_the_identity() {
    let (ours, other) = (Sigstore::new(), Sigstore::new());
    let who = |identity: Json| json!({"identities": [identity]});
    let (issuer, stranger) = ("https://id.example", other.rekor.public_key_pem());
    let mut wild = who(json!({"issuer": "*", "subject": "*@example.co?"}));
    let signer = "the signer is \"release@example.com\" of the issuer \"https://id.example\"";
    let literal = wild.clone();
    wild["wildcards"] = true.into();
    let cases = [
        ("", json!({})),
        ("", who(json!({"issuerPattern": "https://.*", "subjectPattern": r".*@example\.com"}))),
        ("", wild),
        (signer, literal),
        (signer, who(json!({"issuer": issuer, "subjectPattern": "release"}))),
        (
            signer,
            who(json!({"issuer": "https://id.example.org", "subject": "release@example.com"})),
        ),
        ("", json!({"extensions": {"githubWorkflowRepository": "example/shop"}})),
        (
            "githubWorkflowRepository is \"example/shop\"",
            json!({"extensions": {"1.3.6.1.4.1.57264.1.5": "a"}}),
        ),
        ("is no extension", json!({"extensions": {"repository": "example/shop"}})),
        ("", json!({"annotations": {"env": "prod"}})),
        ("its annotation \"env\" is not \"dev\"", json!({"annotations": {"env": "dev"}})),
        ("certificate chain", json!({"roots": other.authority.pem()})),
        ("certificate chain", json!({"roots": ""})),
        ("unknown transparency log", json!({"logKey": stranger})),
        ("unknown transparency log", json!({"logKey": ""})),
        ("signed certificate timestamp", json!({"ctLogKey": stranger})),
        ("", json!({"ctLogKey": stranger, "ignoreSct": true})),
        ("it has no timestamp", json!({"timestampChain": other.authority.pem()})),
    ];
    let (certificate, base, usual) = (ours.certificate(2024), ours.keyless(), json!({}));
    for form in FORMS {
        let signed = ours.sign(form, Some(&certificate), Some(NOON));
        cases.iter().for_each(|(reason, changes)| expect(reason, &base, changes, &signed));
        let elsewhere = verify(&base, &TrustedRoot::default(), &IMAGE.replace('0', "1"), &signed);
        assert_eq!(elsewhere.unwrap_err(), "it was made for another image");
        expect("expired", &base, &usual, &ours.sign(form, Some(&certificate), Some(NOON + 86_400)));
        expect(
            "no entry in a transparency log",
            &base,
            &usual,
            &ours.sign(form, Some(&certificate), None),
        );
        expect("has no certificate", &base, &usual, &ours.sign(form, None, Some(NOON)));
        expect(
            "not signed with the key of its certificate",
            &base,
            &usual,
            &other.sign(form, Some(&certificate), Some(NOON)),
        );
    }
}

#[test]
fn without_a_log_a_certificate_has_to_be_valid_now() {
    let (ours, other) = (Sigstore::new(), Sigstore::new());
    let mut base = ours.keyless();
    (base["ignoreLog"], base["ignoreSct"]) = (true.into(), true.into());
    for form in FORMS {
        let [lasting, expired] =
            [2999, 2024].map(|year| ours.sign(form, Some(&ours.certificate(year)), None));
        expect("", &base, &json!({}), &lasting);
        expect("CertExpired", &base, &json!({}), &expired);
        expect("do not vouch", &base, &json!({"roots": other.authority.pem()}), &lasting);
        expect("set ignoreSct", &base, &json!({"ignoreSct": false}), &lasting);
        expect(
            "the signer is",
            &base,
            &json!({"identities": [{"issuer": "a", "subject": "b"}]}),
            &lasting,
        );
    }
}

#[test]
fn a_key_needs_the_log_too_unless_that_is_ignored() {
    let (ours, other) = (Sigstore::new(), Sigstore::new());
    let base = json!({"key": ours.signer.public_key_pem(), "logKey": ours.rekor.public_key_pem()});
    let (certificate, usual) = (ours.certificate(2024), json!({}));
    for form in FORMS {
        let [logged, unlogged] = [Some(NOON), None].map(|time| ours.sign(form, None, time));
        expect("", &base, &usual, &logged);
        expect("", &base, &usual, &ours.sign(form, Some(&certificate), Some(NOON)));
        expect("unknown transparency log", &base, &json!({"logKey": ""}), &logged);
        expect("no entry in a transparency log", &base, &usual, &unlogged);
        expect("", &base, &json!({"ignoreLog": true}), &unlogged);
        expect("another key", &base, &json!({"ignoreLog": true}), &other.sign(form, None, None));
        for (reason, roots) in [("", &ours), ("certificate: the roots do not vouch", &other)] {
            let certified = json!({"key": "", "certificate": certificate.pem(), "roots": roots.authority.pem()});
            expect(reason, &base, &certified, &logged);
        }
    }
}

#[test]
fn the_entry_of_another_signature_does_not_count() {
    let ours = Sigstore::new();
    let (certificate, key) = (ours.certificate(2024), "dev.sigstore.cosign/bundle");
    let [mut signed, other] =
        [(); 2].map(|()| ours.sign(Form::Signature, Some(&certificate), Some(NOON)));
    signed.0["layers"][0]["annotations"][key] = other.0["layers"][0]["annotations"][key].clone();
    expect("log entry does not match", &ours.keyless(), &json!({}), &signed);
}

#[test]
fn a_file_replaces_the_trusted_root() {
    let ours = Sigstore::new();
    let mut authority = ours.keyless();
    authority["roots"] = "".into();
    let der = sigstore_verify::types::DerCertificate::from_bytes(ours.authority.der());
    let root = json!({
        "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
        "certificateAuthorities": [{"uri": "", "certChain": {"certificates": [{"rawBytes": der}]}}],
    });
    let signed = ours.sign(Form::Bundle, Some(&ours.certificate(2024)), Some(NOON));
    let root = TrustedRoot::parse(&format!("\u{feff}{root}\r\n")).unwrap();
    assert_eq!(verify(&authority, &root, IMAGE, &signed), Ok(()));
    for (text, problem) in
        [("", "EOF"), ("{}", "mediaType"), (r#"{"mediaType": "a"}"#, "must begin")]
    {
        assert!(TrustedRoot::parse(text).unwrap_err().contains(problem), "{text}");
    }
}
