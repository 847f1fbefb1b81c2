//! The answers in a test, from `mocks.images`.

use portcullis_images::{Ask, Reference, is_digest};
use portcullis_value::{Value, quote};
use serde::Deserialize;
use serde_json::{Value as Json, json};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Mock {
    /// Without one here or in its name, the image does not exist.
    digest: Option<String>,
    /// By whichever authority is asked about.
    signed: bool,
    attestations: Vec<Attestation>,
    manifest: serde_json::Map<String, Json>,
    config: serde_json::Map<String, Json>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Attestation {
    predicate_type: String,
    predicate: Json,
}

fn find(image: Reference<'_>, mocks: Value<'_>) -> Result<Mock, String> {
    for (name, mock) in mocks.entries() {
        let fault = |error: &dyn std::fmt::Display| format!("the mock of {}: {error}", quote(name));
        let name = Reference::parse(name).map_err(|error| fault(&error.problem))?;
        let mut mock = Mock::deserialize(mock.to_json()).map_err(|error| fault(&error))?;
        mock.digest = mock.digest.or(name.digest.map(Into::into));
        if !mock.digest.as_deref().is_none_or(is_digest) {
            return Err(fault(&"its digest must be sha256: and 64 digits"));
        }
        let is_meant = match image.digest {
            Some(_) => mock.digest.as_deref() == image.digest,
            None => name.tag.unwrap_or(name.identifier()) == image.identifier(),
        };
        if is_meant && name.name() == image.name() {
            return Ok(mock);
        }
    }
    Err("a test uses no network; describe the image under mocks.images".into())
}

pub(super) fn answer(
    image: Reference<'_>,
    ask: &Ask<'_>,
    mocks: Value<'_>,
) -> Result<Option<Json>, String> {
    let Mock { digest, signed, attestations, manifest, config } = find(image, mocks)?;
    let Some(digest) = digest else { return Ok(None) };
    Ok(match ask {
        Ask::Digest => Some(digest.into()),
        Ask::Contents(_) => {
            let platform = json!({"digest": digest, "manifest": manifest, "config": config});
            Some(json!({"digest": digest, "index": null, "platforms": [platform]}))
        }
        Ask::Signature(_) => signed.then_some(true.into()),
        Ask::Attestations(_, wanted) => {
            let (algorithm, digits) = digest.split_once(':').unwrap_or_default();
            let statement = |Attestation { predicate_type, predicate }| {
                json!({
                    "_type": "https://in-toto.io/Statement/v1",
                    "subject": [{"name": image.name(), "digest": {algorithm: digits}}],
                    "predicateType": predicate_type,
                    "predicate": predicate,
                })
            };
            let of_type = attestations
                .into_iter()
                .filter(|one| wanted.is_empty() || one.predicate_type == *wanted);
            Some(of_type.map(statement).collect()).filter(|all: &Json| !all[0].is_null())
        }
    })
}
