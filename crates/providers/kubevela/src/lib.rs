//! The guards for KubeVela's definitions and Applications.
//!
//! Internal to Portcullis: this crate has no stable API.

mod application;
mod definition;
mod flags;
mod kinds;
mod policy;
mod render;
mod revision;
mod schema;
mod template;
mod workload;

use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{
    Abort, Context, Language, ObjectName, ObjectRef, ProjectPath, Rule, Stage,
};
use portcullis_provider::{Parts, Provider, Settings};
use portcullis_schema::Resource;
use portcullis_value::Document;

use application::{Application, Identity};
use definition::Definition;
use flags::Flags;
use kinds::DefinitionKind;

/// One for each of [`DefinitionKind::ALL`], then the two on Applications, and then those that evaluate.
const GUARDS: [&str; 10] = [
    "kubevela-component",
    "kubevela-trait",
    "kubevela-policy",
    "kubevela-workflow-step",
    APPLICATION_GUARD,
    IDENTITY_GUARD,
    render::TEMPLATE_GUARD,
    render::PROPERTIES_GUARD,
    render::RENDER_GUARD,
    render::UNRENDERED_GUARD,
];
const APPLICATION_GUARD: &str = "kubevela-application";
const IDENTITY_GUARD: &str = "kubevela-identity";

/// KubeVela's kinds, our guards, and the paths of vela-core that they serve.
pub struct KubeVelaProvider;

impl Provider for KubeVelaProvider {
    fn add_flags(&self, command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn guards(&self) -> &'static [&'static str] {
        &GUARDS
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        Vec::new()
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let flags = Arc::new(Flags::from_arg_matches(settings.flags)?);
        let (mut rules, mut resources) = (Vec::new(), Vec::new());
        for (kind, guard) in DefinitionKind::ALL.into_iter().zip(GUARDS) {
            let schema = Arc::new(schema::definition(kind));
            let resource = kind.resource().with_schema(schema.clone());
            let logic = Definition { kind, flags: flags.clone(), schema }.into_logic();
            rules.push(Rule::guard(guard, resource.clone(), logic));
            resources.push(resource);
        }
        let schema = Arc::new(schema::application());
        let applications = kinds::applications().with_schema(schema.clone());
        let identity = Identity { flags: flags.clone(), schema: schema.clone() }.into_logic();
        let application = Application { flags: flags.clone(), schema }.into_logic();
        rules.push(Rule::guard(APPLICATION_GUARD, applications.clone(), application));
        rules.push(Rule::guard(IDENTITY_GUARD, applications.clone(), identity));
        resources.push(applications);

        let paths =
            rules.iter().filter(|rule| rule.name != IDENTITY_GUARD).flat_map(paths).collect();
        resources.extend([kinds::workload_definitions(), kinds::revisions()]);
        resources.extend([kinds::workflows(), kinds::policies(), kinds::packages()]);
        resources.extend(Resource::table(kinds::OTHERS));
        let parts = Parts {
            resources,
            paths,
            format: None,
            rules,
            disabled: Vec::new(),
            api_server: None,
            controllers: Vec::new(),
            takeover: None,
            generated_fields: Vec::new(),
            explainer: None,
            fetchers: Vec::new(),
            rbac: Vec::new(),
        };
        Ok(render::add_to(parts, &flags, settings))
    }
}

/// The paths on which vela-core does the work of a guard.
fn paths(rule: &Rule) -> Vec<ProjectPath> {
    let mutating = rule.logic.mutates().then_some(("mutating", Stage::Mutate));
    let verbs = mutating.into_iter().chain([("validating", Stage::Validate)]);
    let Some(resource) = rule.scope.resources().next() else { return Vec::new() };
    Vec::from_iter(verbs.map(|(verb, stage)| {
        let path = format!("/{verb}-core-oam-dev-v1beta1-{}", resource.plural);
        ProjectPath::new(path, stage, resource.gvk.group_kind(), &rule.name)
    }))
}

/// A stored object. What cannot be a name is not asked for, since it would go into a URL.
fn stored(
    context: &Context<'_>,
    resource: &Resource,
    namespace: &str,
    name: &str,
) -> Result<Option<Arc<Document>>, Abort> {
    if !portcullis_schema::names::is_dns_subdomain(name) {
        return Ok(None);
    }
    let name = ObjectName::new(namespace, name);
    context.object(&ObjectRef { kind: resource.gvk.group_kind(), name })
}

/// What to do about an object that is not there. It follows a semicolon.
fn remedy_for_missing(context: &Context<'_>) -> &'static str {
    match context.discovery() {
        Some(known) if !known.is_live() => {
            "export it from the cluster with kubectl, and give it with --inventory"
        }
        _ => "apply it first",
    }
}
