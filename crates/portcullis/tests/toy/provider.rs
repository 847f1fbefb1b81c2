//! A small provider with policy resources. A Ban denies the Namespace that has its name, forwards or
//! backwards, unless a PodTemplate is labelled with a pardon. It takes a fetcher to read backwards.

use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{
    Abort, Context, External, Finding, Findings, LabelSelector, Language, Listing, Loaded, Loader,
    Logic, Match, Needs, PolicyObject, Rule, as_installed, namespaces,
};
use portcullis_provider::rbac::{READ, allow};
use portcullis_provider::{Fetcher, Format, Parts, Provider, Response, Role, Settings, Source};
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::Document;
use serde_json::{Value as Json, json};

const GROUP: &str = "toy.example";

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// In a cluster, enforce Bans
    #[arg(long)]
    toy: bool,
}

pub(crate) struct ToyProvider;

impl Provider for ToyProvider {
    fn add_flags(&self, command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn guards(&self) -> &'static [&'static str] {
        &[]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        Vec::new()
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let format = Format {
            loader: Arc::new(Bans),
            groups: vec![GROUP],
            is_read_from_cluster: Flags::from_arg_matches(settings.flags)?.toy,
            crds,
            sources: vec![Source { name: "toy", description: "Bans on names.", writable: false }],
            role: |_| Role::Policy,
            may_read_any_kind: |_| false,
            suites: None,
            conventions: &(),
        };
        Ok(Parts {
            format: Some(format),
            rules: Vec::new(),
            disabled: Vec::new(),
            api_server: None,
            resources: Vec::new(),
            controllers: Vec::new(),
            paths: Vec::new(),
            takeover: None,
            generated_fields: Vec::new(),
            explainer: None,
            fetchers: vec![Arc::new(Mirror)],
            rbac: vec![allow(READ, &[""], &["podtemplates"])],
        })
    }
}

fn crds() -> Vec<Json> {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    let names = json!({"kind": "Ban", "plural": "bans"});
    vec![as_installed(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("bans.{GROUP}")},
        "spec": {"group": GROUP, "scope": "Cluster", "names": names, "versions": [version]},
    }))]
}

struct Bans;

impl Loader for Bans {
    fn owns(&self, gvk: &Gvk) -> bool {
        gvk.group == GROUP
    }

    fn resources(&self) -> Vec<Resource> {
        vec![Resource::new(Gvk::new(GROUP, "v1", "Ban"), "bans", Scope::Cluster)]
    }

    fn load(&self, objects: &[PolicyObject], _: &Discovery) -> Loaded {
        let rule = |object: &PolicyObject| {
            let ban = Ban { name: object.name().to_owned() };
            let needs = Needs { reads_live: vec![pod_templates()], ..Needs::NOTHING };
            let logic = Logic::of(ban, needs).validating(Ban::validate).build();
            let rule = Rule::new("ban", object.name(), Match::writes(namespaces()), logic);
            Rule { objects: vec![object.identity()], ..rule }
        };
        Loaded { rules: objects.iter().map(rule).collect(), ..Loaded::default() }
    }
}

struct Ban {
    name: String,
}

impl Ban {
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let name = context.request.name;
        let backwards =
            context.external(External { fetcher: Mirror.name(), question: name.into() })?;
        if name != self.name && backwards.is_none_or(|answer| answer.root().text() != self.name) {
            return Ok(());
        }
        let labels = Document::from(json!({"matchLabels": {"pardon": name}}));
        let selector =
            LabelSelector::read(labels.root()).ok_or(Abort::Failed("it is no label".into()))?;
        if context.list(&Listing { selector, ..Listing::of(&pod_templates()) })?.is_empty() {
            findings.report(Finding::new("this name is banned"));
        }
        Ok(())
    }
}

fn pod_templates() -> Resource {
    Resource::new(Gvk::new("", "v1", "PodTemplate"), "podtemplates", Scope::Namespaced)
}

struct Mirror;

#[async_trait::async_trait]
impl Fetcher for Mirror {
    fn name(&self) -> &'static str {
        "the reverse of"
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs(5)
    }

    async fn fetch(&self, question: &str) -> Result<Response, String> {
        let backwards = json!(question.chars().rev().collect::<String>());
        Ok(Response { document: Some(backwards.into()), keep_for: Duration::ZERO })
    }
}
