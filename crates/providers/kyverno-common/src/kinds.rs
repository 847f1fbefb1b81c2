//! Kyverno's kinds.

use portcullis_schema::{Gvk, Resource, Scope};

pub const CLASSIC_GROUP: &str = "kyverno.io";
pub const CEL_GROUP: &str = "policies.kyverno.io";

/// Who loads a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Classic,
    Cel,
}

/// A kind that we read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    ClusterPolicy,
    Policy,
    /// The PolicyException of `kyverno.io`.
    ClassicException,
    MutatingPolicy,
    NamespacedMutatingPolicy,
    ValidatingPolicy,
    NamespacedValidatingPolicy,
    ImageValidatingPolicy,
    NamespacedImageValidatingPolicy,
    GeneratingPolicy,
    NamespacedGeneratingPolicy,
    /// The PolicyException of `policies.kyverno.io`.
    CelException,
    GlobalContextEntry,
}

impl Kind {
    pub const ALL: [Self; 13] = [
        Self::ClusterPolicy,
        Self::Policy,
        Self::ClassicException,
        Self::MutatingPolicy,
        Self::NamespacedMutatingPolicy,
        Self::ValidatingPolicy,
        Self::NamespacedValidatingPolicy,
        Self::ImageValidatingPolicy,
        Self::NamespacedImageValidatingPolicy,
        Self::GeneratingPolicy,
        Self::NamespacedGeneratingPolicy,
        Self::CelException,
        Self::GlobalContextEntry,
    ];

    /// The kind of an object, if we read it in that version.
    pub fn of(gvk: &Gvk) -> Option<Self> {
        Self::in_any_version(gvk).filter(|kind| kind.versions().contains(&gvk.version.as_str()))
    }

    pub fn in_any_version(gvk: &Gvk) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == gvk.kind && kind.group() == gvk.group)
    }

    /// The value of `kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClusterPolicy => "ClusterPolicy",
            Self::Policy => "Policy",
            Self::ClassicException | Self::CelException => "PolicyException",
            Self::MutatingPolicy => "MutatingPolicy",
            Self::NamespacedMutatingPolicy => "NamespacedMutatingPolicy",
            Self::ValidatingPolicy => "ValidatingPolicy",
            Self::NamespacedValidatingPolicy => "NamespacedValidatingPolicy",
            Self::ImageValidatingPolicy => "ImageValidatingPolicy",
            Self::NamespacedImageValidatingPolicy => "NamespacedImageValidatingPolicy",
            Self::GeneratingPolicy => "GeneratingPolicy",
            Self::NamespacedGeneratingPolicy => "NamespacedGeneratingPolicy",
            Self::GlobalContextEntry => "GlobalContextEntry",
        }
    }

    /// `None` for the kind that both read.
    pub fn family(self) -> Option<Family> {
        match self {
            Self::ClusterPolicy | Self::Policy | Self::ClassicException => Some(Family::Classic),
            Self::GlobalContextEntry => None,
            _ => Some(Family::Cel),
        }
    }

    pub fn group(self) -> &'static str {
        if self.family() == Some(Family::Cel) { CEL_GROUP } else { CLASSIC_GROUP }
    }

    /// The first is the one to read it in.
    pub fn versions(self) -> &'static [&'static str] {
        match self {
            Self::ClusterPolicy | Self::Policy => &["v1", "v2beta1"],
            Self::ClassicException | Self::GlobalContextEntry => &["v2", "v2beta1", "v2alpha1"],
            _ => &["v1", "v1beta1", "v1alpha1"],
        }
    }

    pub fn is_exception(self) -> bool {
        matches!(self, Self::ClassicException | Self::CelException)
    }

    pub fn is_policy(self) -> bool {
        !self.is_exception() && self != Self::GlobalContextEntry
    }

    pub fn is_namespaced(self) -> bool {
        self == Self::Policy || self.is_exception() || self.name().starts_with("Namespaced")
    }

    /// In its first version, and without its fields.
    pub fn resource(self) -> Resource {
        let scope = if self.is_namespaced() { Scope::Namespaced } else { Scope::Cluster };
        let version = self.versions().first().copied().unwrap_or_default();
        Resource::new(Gvk::new(self.group(), version, self.name()), &plural(self.name()), scope)
    }
}

impl Family {
    /// For `Loader::owns`.
    pub fn owns(self, gvk: &Gvk) -> bool {
        Kind::of(gvk).is_some_and(|kind| kind.family() == Some(self))
    }

    /// For `Loader::resources`.
    pub fn resources(self) -> Vec<Resource> {
        let own = Kind::ALL.into_iter().filter(|kind| kind.family() == Some(self));
        own.map(Kind::resource).collect()
    }
}

/// The plural that Kubernetes guesses for a kind.
pub fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}
