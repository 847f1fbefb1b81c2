//! What expressions ask of the program that embeds CEL.

use std::sync::Arc;

use portcullis_value::Document;
use serde_json::Value as Json;

/// Runs the functions of a [`Library`](crate::Library) that was made with [`of_host`](crate::Library::of_host).
pub trait Host {
    /// A receiver is the first argument. The inner error is the expression's own, and `||` can absorb it.
    fn call(
        &self,
        function: &str,
        arguments: &[Json],
    ) -> Result<Result<Arc<Document>, String>, Aborted>;
}

/// Answers the checks that expressions make.
pub trait Authorizer {
    /// What `authorizer.requestResource` stands for.
    fn request_resource(&self) -> Resource<'_>;

    /// Decides one check. [`Aborted`] ends the evaluation, and no operator can absorb it.
    fn check(&self, check: &Check<'_>) -> Result<Decision, Aborted>;
}

/// May this principal do this?
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Check<'a> {
    /// Who is asked about.
    pub principal: Principal<'a>,
    /// A Kubernetes verb for a resource, an HTTP verb for a path.
    pub verb: &'a str,
    /// What the verb is done to.
    pub target: Target<'a>,
}

/// Who a check is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Principal<'a> {
    /// The user who made the request.
    Requester,
    /// `authorizer.serviceAccount(namespace, name)`. Both are valid names.
    ServiceAccount { namespace: &'a str, name: &'a str },
}

/// What a check is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target<'a> {
    /// An API resource, in any version.
    Resource(Resource<'a>),
    /// A path such as `/healthz`.
    Path(&'a str),
}

/// The attributes of a resource check. What was not given is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resource<'a> {
    pub group: &'a str,
    /// The resource's plural name.
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    /// A field selector, as written. Kubernetes ignores one that does not parse.
    pub field_selector: &'a str,
    /// A label selector, as written. Kubernetes ignores one that does not parse.
    pub label_selector: &'a str,
}

/// The answer to a check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    /// `allowed()`.
    pub allowed: bool,
    /// `reason()`.
    pub reason: String,
    /// `error()`, and whether `errored()`.
    pub error: Option<String>,
}

/// The host will not answer, and wants the evaluation to end. It keeps the reason itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Aborted;
