//! The guard for KubeVela's ComponentDefinitions.
//!
//! Internal to Portcullis: this crate has no stable API.

mod component;
mod revision;
mod schema;
mod workload;

use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{Language, ProjectPath, Rule, Stage};
use portcullis_provider::{Parts, Provider, Settings};
use portcullis_schema::{Gvk, Resource, Scope};

use component::Component;

/// The guard on ComponentDefinitions.
const COMPONENT_GUARD: &str = "kubevela-component";

/// The kinds of a KubeVela installation that the guard neither judges nor reads.
const OTHER_KINDS: &str = "
core.oam.dev/v1alpha1 Policy policies Namespaced
core.oam.dev/v1alpha1 Workflow workflows Namespaced
core.oam.dev/v1alpha2 WorkloadDefinition workloaddefinitions Namespaced
core.oam.dev/v1beta1 Application applications Namespaced
core.oam.dev/v1beta1 ApplicationRevision applicationrevisions Namespaced
core.oam.dev/v1beta1 PolicyDefinition policydefinitions Namespaced
core.oam.dev/v1beta1 ResourceTracker resourcetrackers Cluster
core.oam.dev/v1beta1 TraitDefinition traitdefinitions Namespaced
core.oam.dev/v1beta1 WorkflowStepDefinition workflowstepdefinitions Namespaced
cue.oam.dev/v1alpha1 Package packages Namespaced
";

#[derive(Args, Clone, Copy)]
#[group(skip)]
struct Flags {
    /// Give a ComponentDefinition with an empty workload the autodetect type, as KubeVela does
    #[arg(long = "kubevela-autodetect", id = "kubevela_autodetect")]
    autodetect: bool,
}

/// KubeVela's kinds, our guard, and the paths of vela-core that the guard serves.
pub struct KubeVelaProvider;

impl Provider for KubeVelaProvider {
    fn add_flags(&self, command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn guards(&self) -> &'static [&'static str] {
        &[COMPONENT_GUARD]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        Vec::new()
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let flags = Flags::from_arg_matches(settings.flags)?;
        let schema = Arc::new(schema::component_definition());
        let components = core_resource("ComponentDefinition", "componentdefinitions")
            .with_schema(schema.clone());
        let path = |verb: &str, stage| {
            let path = format!("/{verb}-core-oam-dev-v1beta1-componentdefinitions");
            ProjectPath::new(path, stage, components.gvk.group_kind(), COMPONENT_GUARD)
        };
        let known = [components.clone(), workload::definitions(), revision::revisions()];
        let logic = Component { flags, schema }.into_logic();
        Ok(Parts {
            resources: known.into_iter().chain(Resource::table(OTHER_KINDS)).collect(),
            paths: vec![path("mutating", Stage::Mutate), path("validating", Stage::Validate)],
            format: None,
            rules: vec![Rule::guard(COMPONENT_GUARD, components, logic)],
            disabled: Vec::new(),
            api_server: None,
            controllers: Vec::new(),
            generated_fields: Vec::new(),
            explainer: None,
            fetchers: Vec::new(),
            rbac: Vec::new(),
        })
    }
}

fn core_resource(kind: &str, plural: &str) -> Resource {
    Resource::new(Gvk::new("core.oam.dev", "v1beta1", kind), plural, Scope::Namespaced)
}
