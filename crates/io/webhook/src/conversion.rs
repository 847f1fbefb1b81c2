//! Answers the ConversionReviews of the CRDs that a project's own webhook would convert.

use portcullis_admission::Takeover;
use portcullis_schema::Gvk;
use portcullis_value::{Value, quote};
use serde_json::json;

use crate::refusal::Refusal;

const API_VERSION: &str = "apiextensions.k8s.io/v1";
const KIND: &str = "ConversionReview";

/// One object that cannot be converted fails them all, as the API server requires.
pub(crate) fn convert(review: Value<'_>, takeovers: &[Takeover]) -> Result<String, Refusal> {
    let request = review.get("request");
    let uid = request.get("uid").text();
    if review.get("apiVersion").text() != API_VERSION || review.get("kind").text() != KIND {
        return Err(Refusal::bad_request(format!("/convert takes a {KIND} of {API_VERSION}")));
    }
    if uid.is_empty() || uid.len() > 256 {
        return Err(Refusal::bad_request("request.uid must be a string of 1 to 256 bytes"));
    }
    let wanted = request.get("desiredAPIVersion").text();
    let one = |object: Value<'_>| {
        let kind = object.get("kind").text();
        let gvk = Gvk::parse(object.get("apiVersion").text(), kind);
        let converts = |takeover: &&Takeover| {
            let mut kinds = takeover.converted.iter();
            gvk.as_ref().is_some_and(|gvk| kinds.any(|known| known.gvk.is_same_kind(gvk)))
        };
        let unknown = || format!("Portcullis converts no {}", quote(kind));
        let takeover = takeovers.iter().find(converts).ok_or_else(unknown)?;
        // As text at once, since a tree of them all would take many times the memory.
        (takeover.convert)(object, wanted).map(|converted| converted.to_string())
    };
    let (objects, result) = match request.get("objects").items().map(one).collect() {
        Ok::<Vec<_>, String>(objects) => (objects.join(","), json!({"status": "Success"})),
        Err(message) => (String::new(), json!({"status": "Failure", "message": message})),
    };
    Ok(format!(
        r#"{{"apiVersion":"{API_VERSION}","kind":"{KIND}","response":{{"uid":{},"result":{result},"convertedObjects":[{objects}]}}}}"#,
        json!(uid)
    ))
}
