//! KubeVela's kinds.

use portcullis_schema::{Gvk, Resource, Scope};

/// The four kinds of definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum DefinitionKind {
    Component,
    Trait,
    Policy,
    WorkflowStep,
}

impl DefinitionKind {
    pub(crate) const ALL: [Self; 4] =
        [Self::Component, Self::Trait, Self::Policy, Self::WorkflowStep];

    pub(crate) fn resource(self) -> Resource {
        let kind = format!("{}Definition", self.definition_type());
        core_resource(&kind, &format!("{}s", kind.to_lowercase()))
    }

    /// The `spec.definitionType` of its DefinitionRevisions.
    pub(crate) fn definition_type(self) -> &'static str {
        match self {
            Self::Component => "Component",
            Self::Trait => "Trait",
            Self::Policy => "Policy",
            Self::WorkflowStep => "WorkflowStep",
        }
    }

    /// The field under a DefinitionRevision's `spec` that holds the definition.
    pub(crate) fn revision_field(self) -> &'static str {
        match self {
            Self::Component => "componentDefinition",
            Self::Trait => "traitDefinition",
            Self::Policy => "policyDefinition",
            Self::WorkflowStep => "workflowStepDefinition",
        }
    }

    /// The label by which a DefinitionRevision names its definition.
    pub(crate) fn revision_label(self) -> &'static str {
        match self {
            Self::Component => "componentdefinition.oam.dev/name",
            Self::Trait => "trait.oam.dev/name",
            Self::Policy => "policydefinition.oam.dev/name",
            Self::WorkflowStep => "workflowstepdefinition.oam.dev/name",
        }
    }
}

/// The kinds of a KubeVela installation that the guards neither judge nor read.
pub(crate) const OTHERS: &str = "
core.oam.dev/v1alpha2 WorkloadDefinition workloaddefinitions Namespaced
core.oam.dev/v1beta1 ApplicationRevision applicationrevisions Namespaced
core.oam.dev/v1beta1 ResourceTracker resourcetrackers Cluster
";

pub(crate) fn applications() -> Resource {
    core_resource("Application", "applications")
}

pub(crate) fn revisions() -> Resource {
    core_resource("DefinitionRevision", "definitionrevisions")
}

pub(crate) fn workload_definitions() -> Resource {
    core_resource("WorkloadDefinition", "workloaddefinitions")
}

pub(crate) fn workflows() -> Resource {
    alpha_resource("core.oam.dev", "Workflow", "workflows")
}

pub(crate) fn policies() -> Resource {
    alpha_resource("core.oam.dev", "Policy", "policies")
}

pub(crate) fn packages() -> Resource {
    alpha_resource("cue.oam.dev", "Package", "packages")
}

fn core_resource(kind: &str, plural: &str) -> Resource {
    Resource::new(Gvk::new("core.oam.dev", "v1beta1", kind), plural, Scope::Namespaced)
}

fn alpha_resource(group: &str, kind: &str, plural: &str) -> Resource {
    Resource::new(Gvk::new(group, "v1alpha1", kind), plural, Scope::Namespaced)
}
