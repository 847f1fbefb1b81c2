//! The only thing that a policy may post: a question about access, which stores nothing.

use std::sync::Arc;

use portcullis_admission::{AccessQuery, Context, User};
use portcullis_value::Value;
use serde_json::json;

use super::api_path::ResourcePath;
use super::{Failure, Found};

pub(super) const ONLY_REVIEWS: &str =
    "a look-up may post nothing but a SubjectAccessReview or a LocalSubjectAccessReview";

/// The kind that a path takes, if it is a review.
pub(super) fn kind_of(path: &ResourcePath) -> Result<&'static str, Failure> {
    let is_reviews = path.group == "authorization.k8s.io" && path.version == "v1";
    match path.plural.as_str() {
        _ if !is_reviews || !path.name.is_empty() || !path.subresource.is_empty() => None,
        "subjectaccessreviews" => Some("SubjectAccessReview"),
        "localsubjectaccessreviews" => Some("LocalSubjectAccessReview"),
        _ => None,
    }
    .ok_or_else(|| Failure::refusal(ONLY_REVIEWS))
}

pub(super) fn post(context: &Context<'_>, path: &ResourcePath, body: Value<'_>) -> Found {
    let (kind, spec) = (kind_of(path)?, body.get("spec"));
    context.budget.allocate(spec.json_size())?;
    let invalid = |problem| Failure::Error(format!("{kind} is invalid: {problem}"));
    let user = User { name: spec.get("user").text().into(), ..User::of(spec) };
    if user.name.is_empty() && user.groups.is_empty() {
        return Err(invalid("at least one of user or group must be specified"));
    }
    let (resource, other) = (spec.get("resourceAttributes"), spec.get("nonResourceAttributes"));
    if resource.is_map() == other.is_map() {
        return Err(invalid(
            "exactly one of nonResourceAttributes or resourceAttributes must be specified",
        ));
    }
    let text = |key| resource.get(key).text().to_owned();
    let selector = |key| resource.at(&[key, "rawSelector"]).text().to_owned();
    let query = AccessQuery {
        user,
        verb: resource.present().unwrap_or(other).get("verb").text().into(),
        path: other.present().map(|other| other.get("path").text().into()),
        group: text("group"),
        resource: text("resource"),
        subresource: text("subresource"),
        namespace: text("namespace"),
        name: text("name"),
        field_selector: selector("fieldSelector"),
        label_selector: selector("labelSelector"),
    };
    if !path.namespace.is_empty() && query.namespace != path.namespace {
        return Err(Failure::refusal("a review in a namespace may ask only about that namespace"));
    }
    let access = context.access(&query)?;
    let mut status = json!({"allowed": access.allowed});
    for (key, text) in
        [("reason", access.reason), ("evaluationError", access.error.unwrap_or_default())]
    {
        if !text.is_empty() {
            status[key] = text.into();
        }
    }
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1", "kind": kind, "metadata": {}, "spec": spec, "status": status,
    });
    Ok(Arc::new(review.into()))
}
