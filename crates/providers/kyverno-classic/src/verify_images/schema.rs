//! The fields of `verifyImages`.

use std::sync::LazyLock;

use portcullis_kyverno_common::images::credentials_schema;
use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, integer, list, map, object, text, texts};

/// A nested one is checked as it is read.
pub(super) static SET: LazyLock<Schema> = LazyLock::new(|| {
    let logged = |names: &[&str]| {
        texts(names).and([
            ("rekor", texts(&["url", "pubkey"]).and([("ignoreTlog", boolean())])),
            ("ctlog", texts(&["pubkey", "tsaCertChain"]).and([("ignoreSCT", boolean())])),
        ])
    };
    let keys = logged(&["publicKeys", "signatureAlgorithm", "kms"]);
    let keyless = logged(&["issuer", "issuerRegExp", "subject", "subjectRegExp", "roots"]);
    let entry = texts(&["repository", "signatureAlgorithm"]).and([
        ("keys", keys.and([("secret", texts(&["name", "namespace"]))])),
        ("certificates", logged(&["cert", "certChain"])),
        ("keyless", keyless.and([("additionalExtensions", map(text()))])),
        ("attestor", any()),
        ("annotations", map(text())),
    ]);
    object([("count", integer()), ("entries", list(entry))])
});

pub(super) static ITEM: LazyLock<Schema> = LazyLock::new(|| {
    let attestation = texts(&["name", "type", "predicateType"])
        .and([("attestors", list(SET.clone())), ("conditions", list(any()))]);
    let switches = ["cosignOCI11", "mutateDigest", "verifyDigest", "required", "useCache"];
    texts(&["failureAction", "type", "repository", "image", "key", "roots", "subject", "issuer"])
        .and(switches.map(|key| (key, boolean())))
        .and(["imageReferences", "skipImageReferences"].map(|key| (key, list(text()))))
        .and(["annotations", "additionalExtensions"].map(|key| (key, map(text()))))
        .and([
            ("attestors", list(SET.clone())),
            ("attestations", list(attestation)),
            ("imageRegistryCredentials", credentials_schema()),
            ("validate", texts(&["message"]).and([("deny", object([("conditions", any())]))])),
        ])
});
