//! Everything that a preflight reads. What cannot be read is an error, never "no difference".

use anyhow::Context;
use portcullis_admission::{Edition, PolicyObject, Rule, Stage, namespaces};
use portcullis_cluster::{configurations, object_path};
use portcullis_gatekeeper::CONSTRAINT_GROUP;
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::{Document, Value};

use crate::live::Live;
use crate::rule_options::RuleOptions;

const ADMISSION: &str = "admissionregistration.k8s.io";
const GATEKEEPER_SELECTOR: &str = "labelSelector=gatekeeper.sh%2Fsystem%3Dyes";

/// One of Gatekeeper's webhooks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hook {
    Validation,
    Mutation,
    Label,
}

impl Hook {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Validation => "validation.gatekeeper.sh",
            Self::Mutation => "mutation.gatekeeper.sh",
            Self::Label => "check-ignore-label.gatekeeper.sh",
        }
    }

    /// What it puts to work.
    pub(super) fn policies(self) -> &'static str {
        if self == Self::Mutation { "mutators" } else { "constraints" }
    }
}

pub(super) struct Survey {
    configurations: Vec<Document>,
    /// The list of those with Gatekeeper's label.
    deployments: Document,
    pub(super) namespaces: Vec<Document>,
    pub(super) cluster_roles: Vec<Document>,
    pub(super) admission_policies: Vec<Document>,
    pub(super) bindings: Vec<Document>,
    /// What the new installation would make of Gatekeeper's resources.
    pub(super) edition: Edition,
}

impl Survey {
    pub(super) fn take(
        live: &Live,
        discovery: &Discovery,
        rules: &RuleOptions,
    ) -> anyhow::Result<Self> {
        let server = live.api.server();
        let list = |resource: &Resource| live.list(resource);
        let kind = |group, kind, plural| {
            Resource::new(Gvk::new(group, "v1", kind), plural, Scope::Cluster)
        };
        let library = rules.engine()?.library;
        let stored =
            live.policies(&library, discovery, |gvk| gvk.group.ends_with(".gatekeeper.sh"))?;

        let deployments = object_path(&kind("apps", "Deployment", "deployments"), "", "");
        let deployments = format!("{deployments}?{GATEKEEPER_SELECTOR}");
        let deployments = live.runtime.block_on(live.api.get_as(&deployments, "application/json"));
        let mut webhooks = list(&configurations(Stage::Validate))?;
        webhooks.extend(list(&configurations(Stage::Mutate))?);
        Ok(Self {
            configurations: webhooks,
            deployments: deployments
                .with_context(|| format!("cannot list deployments.apps in {server}"))?,
            namespaces: list(&namespaces())?,
            cluster_roles: list(&kind("rbac.authorization.k8s.io", "ClusterRole", "clusterroles"))?,
            admission_policies: list(&kind(
                ADMISSION,
                "ValidatingAdmissionPolicy",
                "validatingadmissionpolicies",
            ))?,
            bindings: list(&kind(
                ADMISSION,
                "ValidatingAdmissionPolicyBinding",
                "validatingadmissionpolicybindings",
            ))?,
            edition: library.load(stored, discovery),
        })
    }

    /// Every entry of this name, in any configuration.
    pub(super) fn entries(&self, hook: Hook) -> impl Iterator<Item = Value<'_>> {
        let all = self
            .configurations
            .iter()
            .flat_map(|configuration| configuration.root().get("webhooks").items());
        all.filter(move |entry| entry.get("name").text() == hook.name())
    }

    /// The webhooks that matter. Many installations have no mutators.
    pub(super) fn hooks_in_use(&self) -> impl Iterator<Item = Hook> {
        let mutates = self.objects().any(|object| object.gvk.group == "mutations.gatekeeper.sh");
        [Hook::Validation].into_iter().chain(mutates.then_some(Hook::Mutation))
    }

    /// Our rules that would do a webhook's work.
    pub(super) fn rules(&self, hook: Hook) -> impl Iterator<Item = &Rule> {
        let mutates = hook == Hook::Mutation;
        self.edition.rules.iter().filter(move |rule| rule.logic.mutates() == mutates)
    }

    pub(super) fn deployments(&self) -> impl Iterator<Item = Value<'_>> {
        self.deployments.root().get("items").items()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &PolicyObject> {
        self.edition.standings.iter().map(|standing| &standing.object)
    }

    /// Of one of the kinds that do not depend on a template.
    pub(super) fn objects_of(&self, kind: &str) -> impl Iterator<Item = &PolicyObject> {
        self.objects()
            .filter(move |object| object.gvk.kind == kind && object.gvk.group != CONSTRAINT_GROUP)
    }
}

pub(super) fn name_of(object: Value<'_>) -> &str {
    object.at(&["metadata", "name"]).text()
}

/// Whether a list has this word, or `*`.
pub(super) fn covers(list: Value<'_>, word: &str) -> bool {
    list.items().any(|item| [word, "*"].contains(&item.text()))
}
