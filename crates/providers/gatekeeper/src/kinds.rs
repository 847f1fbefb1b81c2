//! Gatekeeper's kinds.

use portcullis_schema::{Gvk, Scope};
use portcullis_value::quote;

/// The group of the kinds that templates define.
pub const CONSTRAINT_GROUP: &str = "constraints.gatekeeper.sh";
pub(crate) const CONSTRAINT_VERSIONS: &[&str] = &["v1beta1", "v1alpha1"];
pub(crate) const SUITE_GROUP: &str = "test.gatekeeper.sh";

/// The kinds that do not depend on a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Template,
    Config,
    SyncSet,
    Expansion,
    Assign,
    AssignImage,
    AssignMetadata,
    ModifySet,
    Provider,
}

/// How a [`Kind`] is served.
pub(crate) struct Names {
    pub(crate) group: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) plural: &'static str,
    /// The one to store and to read comes first.
    pub(crate) versions: &'static [&'static str],
    pub(crate) scope: Scope,
}

impl Kind {
    pub(crate) const ALL: [Self; 9] = [
        Self::Template,
        Self::Config,
        Self::SyncSet,
        Self::Expansion,
        Self::Assign,
        Self::AssignImage,
        Self::AssignMetadata,
        Self::ModifySet,
        Self::Provider,
    ];

    pub(crate) fn names(self) -> Names {
        const MUTATIONS: &str = "mutations.gatekeeper.sh";
        const STABLE: &[&str] = &["v1", "v1beta1", "v1alpha1"];
        const ALPHA: &[&str] = &["v1alpha1"];
        let (group, kind, plural, versions) = match self {
            Self::Template => {
                ("templates.gatekeeper.sh", "ConstraintTemplate", "constrainttemplates", STABLE)
            }
            Self::Config => ("config.gatekeeper.sh", "Config", "configs", ALPHA),
            Self::SyncSet => ("syncset.gatekeeper.sh", "SyncSet", "syncsets", ALPHA),
            Self::Expansion => (
                "expansion.gatekeeper.sh",
                "ExpansionTemplate",
                "expansiontemplate",
                &["v1alpha1", "v1beta1"][..],
            ),
            Self::Assign => (MUTATIONS, "Assign", "assign", STABLE),
            Self::AssignImage => (MUTATIONS, "AssignImage", "assignimage", ALPHA),
            Self::AssignMetadata => (MUTATIONS, "AssignMetadata", "assignmetadata", STABLE),
            Self::ModifySet => (MUTATIONS, "ModifySet", "modifyset", STABLE),
            Self::Provider => ("externaldata.gatekeeper.sh", "Provider", "providers", &STABLE[1..]),
        };
        let scope = if self == Self::Config { Scope::Namespaced } else { Scope::Cluster };
        Names { group, kind, plural, versions, scope }
    }

    /// Whatever the version.
    pub(crate) fn of(gvk: &Gvk) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.names().group == gvk.group && kind.names().kind == gvk.kind)
    }

    pub(crate) fn is_mutator(self) -> bool {
        matches!(self, Self::Assign | Self::AssignImage | Self::AssignMetadata | Self::ModifySet)
    }
}

pub(crate) fn is_gatekeeper_group(group: &str) -> bool {
    group.strip_suffix("gatekeeper.sh").is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Suites, and the records that Gatekeeper's pods keep, are in its groups but are no policies.
pub(crate) fn is_policy(gvk: &Gvk) -> bool {
    is_gatekeeper_group(&gvk.group)
        && gvk.group != "status.gatekeeper.sh"
        && !(gvk.group == SUITE_GROUP && gvk.kind == "Suite")
}

/// For a kind or a version that we do not have: the field at fault, and why.
pub(crate) fn refusal(gvk: &Gvk) -> Option<(&'static str, String)> {
    let versions = match Kind::of(gvk) {
        Some(kind) => kind.names().versions,
        None if gvk.group == CONSTRAINT_GROUP => CONSTRAINT_VERSIONS,
        None => {
            let (kind, group) = (quote(&gvk.kind), quote(&gvk.group));
            let known = Kind::ALL.map(|kind| kind.names().kind).join(", ");
            let problem = format!(
                "{kind} of {group} is not supported; Gatekeeper's kinds here are constraints, {known}"
            );
            return Some(("kind", problem));
        }
    };
    let problem =
        || format!("the version must be {}, not {}", versions.join(" or "), quote(&gvk.version));
    (!versions.contains(&gvk.version.as_str())).then(|| ("apiVersion", problem()))
}
