//! Why a rule does not apply, as `explain` says it.

use std::sync::Arc;

use crate::{Request, Target};

/// Why a rule does not apply to a request, roughly in the order in which that is tested.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mismatch {
    /// It is switched off.
    Disabled,
    /// It is for other kinds.
    Kind,
    /// It is for another subresource, or for none.
    Subresource,
    /// It is for other operations.
    Operation,
    /// The namespace is exempt from every rule.
    Exempt,
    /// No user's rule may stand in the way of this request.
    Protected,
    /// It is for namespaced objects alone, or for cluster-scoped ones alone.
    Scope,
    /// It is for other namespaces.
    Namespace,
    /// It is for other names.
    Name,
    /// It is for other users.
    User,
    /// Its selector does not select the object.
    Labels,
    /// Its selector does not select the namespace.
    NamespaceLabels,
    /// It has no parameters to work with.
    Parameters,
    /// This condition is false.
    Condition(Arc<str>),
    /// This exception covers the request.
    Exception(Arc<str>),
    /// A setting of its provider hides the request from all that provider's rules, in words.
    Filtered(&'static str),
    /// A reason that only its provider has, in words.
    Other(&'static str),
}

impl Mismatch {
    /// The word in reports.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Kind => "kind",
            Self::Subresource => "subresource",
            Self::Operation => "operation",
            Self::Exempt | Self::Namespace => "namespace",
            Self::Protected => "protected",
            Self::Scope => "scope",
            Self::Name => "name",
            Self::User => "user",
            Self::Labels => "labelSelector",
            Self::NamespaceLabels => "namespaceSelector",
            Self::Parameters => "parameters",
            Self::Condition(_) => "condition",
            Self::Exception(_) => "exception",
            Self::Filtered(_) | Self::Other(_) => "other",
        }
    }

    /// The reason as a sentence about a rule with these targets.
    pub fn describe<'t>(
        &self,
        request: &Request<'_>,
        targets: impl IntoIterator<Item = &'t Target>,
    ) -> String {
        let Request { namespace, subresource, .. } = request;
        match self {
            Self::Disabled => "it is switched off".into(),
            Self::Kind => {
                let mut names = Vec::new();
                for name in targets.into_iter().map(|target| target.subject.name()) {
                    if !names.contains(&name) {
                        names.push(name);
                    }
                }
                match &names[..] {
                    [] => "it is for no kind".into(),
                    names => format!("it is for {}", names.join(", ")),
                }
            }
            Self::Subresource if subresource.is_empty() => "it is only for subresources".into(),
            Self::Subresource => format!("it is not for the subresource {subresource}"),
            Self::Operation => format!("it is not for {}", request.operation),
            Self::Exempt => format!("namespace {namespace} is exempt"),
            Self::Protected => "policies never apply to the writes that manage them".into(),
            Self::Scope if request.is_namespaced() => "it is for cluster-scoped objects".into(),
            Self::Scope => "it is for namespaced objects".into(),
            Self::Namespace => format!("it is not for namespace {namespace}"),
            Self::Name => "it is for other names".into(),
            Self::User => "it is for other users".into(),
            Self::Labels => "its selector does not match the object's labels".into(),
            Self::NamespaceLabels => {
                format!("its selector does not match the labels of namespace {namespace}")
            }
            Self::Parameters => "its parameters were not found".into(),
            Self::Condition(name) => format!("the condition {name} is false"),
            Self::Exception(name) => format!("the exception {name} covers it"),
            Self::Filtered(words) | Self::Other(words) => (*words).into(),
        }
    }
}
