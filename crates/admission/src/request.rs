//! What is being asked.

use std::fmt;

use portcullis_value::{Value, View, quote};

use crate::ObjectName;

/// What the caller wants to do to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operation {
    /// Store a new object.
    Create,
    /// Replace a stored one.
    Update,
    /// Delete one.
    Delete,
    /// Open a connection through one, as `exec` does.
    Connect,
}

impl Operation {
    /// The word that the API server uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// One write, as a view into documents that the caller owns.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The operation.
    pub operation: Operation,
    /// The object's group; empty for the core group.
    pub group: &'a str,
    /// Its version.
    pub version: &'a str,
    /// Its kind.
    pub kind: &'a str,
    /// Empty unless the write is to a subresource such as `status`.
    pub subresource: &'a str,
    /// Empty for a cluster-scoped object, except that a Namespace has its own name here.
    pub namespace: &'a str,
    /// Empty at the mutating stage if the name is yet to be generated.
    pub name: &'a str,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// The `userInfo` of an AdmissionReview.
    pub user: Value<'a>,
    /// The object to be stored; `null` on a delete.
    pub object: Value<'a>,
    /// The stored object; `null` on a create.
    pub old_object: Value<'a>,
    /// The bytes that the objects take in memory, which the budget grows with.
    pub size: usize,
}

/// An AdmissionReview that does not say what is being asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ReviewError(String);

impl<'a> Request<'a> {
    /// Reads an AdmissionReview, v1 or v1beta1.
    ///
    /// A field of the wrong type is an error, not a missing field: a request that matched no rule
    /// for that reason would be admitted.
    pub fn from_review(review: Value<'a>, size: usize) -> Result<Self, ReviewError> {
        let (api_version, kind) = (review.get("apiVersion").text(), review.get("kind").text());
        if kind != "AdmissionReview"
            || !matches!(api_version, "admission.k8s.io/v1" | "admission.k8s.io/v1beta1")
        {
            return Err(ReviewError(format!(
                "expected an AdmissionReview of admission.k8s.io/v1 or v1beta1, not {} of {}",
                quote(kind),
                quote(api_version)
            )));
        }
        let request = review.get("request");
        let must = |field: &str, rule: &str| ReviewError(format!("request{field} must {rule}"));
        if !request.is_map() {
            return Err(must("", "be a map"));
        }
        let optional = |keys: &[&str]| match request.at(keys).view() {
            View::Null => Ok(""),
            View::Text(text) => Ok(text),
            _ => Err(must(&format!(".{}", keys.join(".")), "be a string")),
        };
        let required = |keys: &[&str]| match optional(keys)? {
            "" => Err(must(&format!(".{}", keys.join(".")), "be set")),
            text => Ok(text),
        };
        let operation = match required(&["operation"])? {
            "CREATE" => Operation::Create,
            "UPDATE" => Operation::Update,
            "DELETE" => Operation::Delete,
            "CONNECT" => Operation::Connect,
            _ => return Err(must(".operation", "be CREATE, UPDATE, DELETE or CONNECT")),
        };
        let object_of = |field: &str, needed: bool| match request.get(field) {
            value if value.is_map() => Ok(value),
            value if value.is_null() && !needed => Ok(value),
            _ => Err(must(&format!(".{field}"), &format!("be an object on {operation}"))),
        };
        let object =
            object_of("object", matches!(operation, Operation::Create | Operation::Update))?;
        let old_object = object_of("oldObject", operation == Operation::Update)?;
        let subject = object.present().unwrap_or(old_object);
        Ok(Self {
            operation,
            group: optional(&["kind", "group"])?,
            version: required(&["kind", "version"])?,
            kind: required(&["kind", "kind"])?,
            subresource: optional(&["subResource"])?,
            namespace: optional(&["namespace"])?,
            // A collection delete leaves `name` out.
            name: match optional(&["name"])? {
                "" => subject.at(&["metadata", "name"]).text(),
                name => name,
            },
            dry_run: match request.get("dryRun").view() {
                View::Null => false,
                View::Bool(dry_run) => dry_run,
                _ => return Err(must(".dryRun", "be a boolean")),
            },
            user: request.get("userInfo"),
            object,
            // A create that claimed a stored object could pass its keys off as old ones.
            old_object: if operation == Operation::Create { Value::null() } else { old_object },
            size,
        })
    }

    /// The namespace and name of the object.
    pub fn object_name(&self) -> ObjectName {
        ObjectName::new(self.namespace, self.name)
    }
}
