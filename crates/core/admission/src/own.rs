//! The names of our own resources.

use portcullis_schema::{Gvk, Resource, Scope};
use serde_json::Value as Json;

use crate::{ObjectName, ObjectRef, PolicyObject};

/// The group of our own resources.
pub const OWN_GROUP: &str = "portcullis.dev";
pub const OWN_VERSION: &str = "v1alpha1";

/// A CRD of a policy kind as we install it. Deleting it would delete users' policies, so Helm, Argo CD
/// and Flux are told to keep it.
pub fn as_installed(mut crd: Json) -> Json {
    let metadata = &mut crd["metadata"];
    metadata["labels"]["app.kubernetes.io/name"] = "portcullis".into();
    for (key, value) in [
        ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
        ("helm.sh/resource-policy", "keep"),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ] {
        metadata["annotations"][key] = value.into();
    }
    crd
}

/// The kind through which a team asks for the policies that apply to its namespace. None is stored.
pub fn rules_reviews() -> Resource {
    let gvk = Gvk::new(OWN_GROUP, OWN_VERSION, "RulesReview");
    Resource::new(gvk, "rulesreviews", Scope::Namespaced)
}

/// The kinds that hold the history of the others: the cluster-scoped one, and the namespaced one.
pub const HISTORY_KINDS: [&str; 2] = ["History", "NamespaceHistory"];

/// One of our own kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// A catalogue entry.
    PolicyTemplate,
    /// Logic that is ready to use.
    Policy,
    /// A policy put to work.
    Rule,
    /// A way out.
    Exception,
    /// A policy put to work in one namespace, by the team there.
    NamespaceRule,
    /// A way out that a team asks for.
    ExceptionRequest,
}

impl Kind {
    /// Each comes before those that refer to it.
    pub const ALL: [Self; 6] = [
        Self::PolicyTemplate,
        Self::Policy,
        Self::Rule,
        Self::Exception,
        Self::NamespaceRule,
        Self::ExceptionRequest,
    ];

    /// The kind of an object, if it is one of these.
    pub fn of(gvk: &Gvk) -> Option<Self> {
        let is_ours = gvk.group == OWN_GROUP && gvk.version == OWN_VERSION;
        Self::ALL.into_iter().find(|kind| is_ours && kind.name() == gvk.kind)
    }

    /// The value of `kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::PolicyTemplate => "PolicyTemplate",
            Self::Policy => "Policy",
            Self::Rule => "Rule",
            Self::Exception => "Exception",
            Self::NamespaceRule => "NamespaceRule",
            Self::ExceptionRequest => "ExceptionRequest",
        }
    }

    /// The name in URLs and roles.
    pub fn plural(self) -> &'static str {
        match self {
            Self::PolicyTemplate => "policytemplates",
            Self::Policy => "policies",
            Self::Rule => "rules",
            Self::Exception => "exceptions",
            Self::NamespaceRule => "namespacerules",
            Self::ExceptionRequest => "exceptionrequests",
        }
    }

    /// Whether its objects are in namespaces, where teams write them.
    pub fn is_namespaced(self) -> bool {
        matches!(self, Self::NamespaceRule | Self::ExceptionRequest)
    }

    /// Whether it has `spec.enabled`. A template or a request has nothing to switch.
    pub fn has_switch(self) -> bool {
        !matches!(self, Self::PolicyTemplate | Self::ExceptionRequest)
    }

    /// With its group and version.
    pub fn gvk(self) -> Gvk {
        Gvk::new(OWN_GROUP, OWN_VERSION, self.name())
    }

    /// Without its fields, which only their loader knows.
    pub fn resource(self) -> Resource {
        let scope = if self.is_namespaced() { Scope::Namespaced } else { Scope::Cluster };
        Resource::new(self.gvk(), self.plural(), scope)
    }

    /// The namespace and the name in an [id](PolicyObject::id). `shop/` stands for all in a namespace.
    pub fn split_id(self, id: &str) -> (&str, &str) {
        id.split_once('/').filter(|_| self.is_namespaced()).unwrap_or(("", id))
    }

    /// The object of this kind and [id](PolicyObject::id).
    pub fn identity(self, id: &str) -> ObjectRef {
        let (namespace, name) = self.split_id(id);
        ObjectRef { kind: self.gvk().group_kind(), name: ObjectName::new(namespace, name) }
    }
}

impl PolicyObject {
    /// Its namespace, if it is of one of our namespaced kinds. It has no say in any other.
    pub fn own_namespace(&self) -> Option<&str> {
        Kind::of(&self.gvk).filter(|kind| kind.is_namespaced())?;
        Some(self.document.root().at(&["metadata", "namespace"]).text())
    }

    /// Its name or, for one of our namespaced kinds, `namespace/name`.
    pub fn id(&self) -> String {
        match self.own_namespace() {
            Some(namespace) => format!("{namespace}/{}", self.name()),
            None => self.name().to_owned(),
        }
    }
}
