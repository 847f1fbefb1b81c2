//! What a rule wants to follow from one object, its trigger: objects that should exist, and changes to
//! others that are stored.
//!
//! No webhook runs such a rule. In a cluster a controller puts each stored trigger to it, as a request by
//! nobody. Offline, [`PolicySet::generate`] takes any request.

use std::collections::HashSet;

use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Value, quote};
use serde_json::Value as Json;

use crate::candidates::Candidate;
use crate::run::follow;
use crate::shared::Shared;
use crate::stages::report;
use crate::{
    Abort, Allowance, Context, Decision, Environment, Mismatch, OWN_GROUP, ObjectName, ObjectRef,
    Operation, PolicySet, Request, Rule, Target,
};

/// The most that one rule may write for one trigger.
const MAX_OBJECTS: usize = 10_000;
/// The metadata that the API server gives each object, and that no other can share.
pub const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

/// How a rule [generates](crate::LogicBuilder::generating).
#[derive(Clone, Debug, Default)]
pub struct Generation {
    /// The kinds that it creates, as far as that is known before it runs. Missing rights to these are
    /// named at once, and those to others when they are first needed.
    pub creates: Vec<Resource>,
    /// The same for the kinds whose stored objects it mutates.
    pub mutates: Vec<Resource>,
    /// Whether what it creates is kept as it says, and is deleted when it no longer says so. Otherwise
    /// each object is created once, and is then its users'.
    pub synchronize: bool,
    /// Whether triggers count that nobody has written since the rule was created. Stored objects are then
    /// also mutated anew whenever the rule changes.
    pub existing: bool,
    /// Whether synchronised objects stay when the rule is deleted.
    pub orphan: bool,
    /// Whether objects that other rules have generated are triggers too. Its own never are.
    pub follows_generated: bool,
    /// Why stored objects cannot stand in for its requests, if only its provider can tell. It completes
    /// "nothing is generated in a cluster, since …".
    pub needs_request: Option<String>,
}

/// Collects what one rule wants for one trigger.
#[derive(Clone, Debug, Default)]
pub struct Generated {
    /// The objects that should exist, each with its `apiVersion`, `kind` and name.
    pub objects: Vec<(ObjectRef, Document)>,
    /// Stored objects, as they should become.
    pub mutated: Vec<(ObjectRef, Document)>,
    /// The sources of clones that do not exist.
    pub missing: Vec<ObjectRef>,
    named: HashSet<ObjectRef>,
}

/// What came of one rule for one trigger.
#[derive(Clone, Debug, Default)]
pub struct Generating {
    /// Empty unless the rule applied and reached a verdict.
    pub generated: Generated,
    /// Why it does not apply.
    pub passed_over: Option<Mismatch>,
    /// Why it reached no verdict, or what it refused. It may quote whatever the rule has read.
    pub failure: Option<String>,
    /// Its notices and annotations, and the facts that it lacked. It denies nothing.
    pub decision: Decision,
}

impl Generated {
    /// Asks for a whole object to exist. Of two of one name, the later counts.
    pub fn create(&mut self, context: &Context<'_>, mut object: Json) -> Result<(), Abort> {
        if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
            metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()));
            if metadata.get("namespace").is_some_and(|namespace| namespace == "") {
                metadata.remove("namespace");
            }
        }
        let mut document = Document::from(object.clone());
        let mut target = identify(document.root())?;
        match scope_of(context, &target) {
            Some(Scope::Cluster) if !target.name.namespace.is_empty() => {
                object["metadata"].as_object_mut().map(|metadata| metadata.remove("namespace"));
                (document, target.name.namespace) = (object.into(), String::new());
            }
            Some(Scope::Namespaced) if target.name.namespace.is_empty() => {
                return Err(Abort::Failed(format!("{target} needs a namespace")));
            }
            _ => {}
        }
        self.admit(context, &target, &document)?;
        self.objects.push((target, document));
        Ok(())
    }

    /// Asks for a copy of `source` under this name. Read the source through `context`, so that the rule
    /// runs again when it changes. An object is not copied onto itself.
    pub fn clone_from_source(
        &mut self,
        context: &Context<'_>,
        source: Value<'_>,
        name: &ObjectName,
    ) -> Result<(), Abort> {
        let own = identify(source)?.name;
        if own == *name {
            return Ok(());
        }
        let mut copy = source.to_json();
        if let Some(metadata) = copy["metadata"].as_object_mut() {
            metadata.insert("name".into(), name.name.as_str().into());
            metadata.insert("namespace".into(), name.namespace.as_str().into());
            // The garbage collector would not find them, and would delete the copy.
            if own.namespace != name.namespace {
                metadata.remove("ownerReferences");
            }
        }
        self.create(context, copy)
    }

    /// Says that the source of a clone does not exist. That is reported, and synchronised copies go.
    pub fn miss(&mut self, source: ObjectRef) {
        if self.missing.len() < MAX_OBJECTS {
            self.missing.push(source);
        }
    }

    /// Asks for a stored object, which may be the trigger, to become `edited`. Of two edits to one object
    /// the later counts, so begin it from [`edited`](Self::edited).
    pub fn mutate(
        &mut self,
        context: &Context<'_>,
        stored: Value<'_>,
        edited: Document,
    ) -> Result<(), Abort> {
        let target = identify(stored)?;
        if identify(edited.root())? != target {
            return Err(Abort::Failed(format!("it would change the name or kind of {target}")));
        }
        if edited.root() != stored {
            self.admit(context, &target, &edited)?;
            self.mutated.push((target, edited));
        }
        Ok(())
    }

    /// What the rule has made of a stored object so far.
    pub fn edited(&self, target: &ObjectRef) -> Option<&Document> {
        let mut edits = self.named.contains(target).then(|| self.mutated.iter().rev())?;
        edits.find(|(edited, _)| edited == target).map(|(_, object)| object)
    }

    /// The one gate for all that a rule writes.
    fn admit(
        &mut self,
        context: &Context<'_>,
        target: &ObjectRef,
        object: &Document,
    ) -> Result<(), Abort> {
        context.budget.allocate(object.size())?;
        let (own, ObjectName { namespace, name }) = (context.request.namespace, &target.name);
        let home = context.shared.policies.exemptions().own_namespace.as_ref();
        let is_ours = target.kind.group == OWN_GROUP
            || (home == Some(namespace) && name.starts_with("portcullis"));
        let refusal = if context.is_confined && namespace != own {
            format!("it may write nothing outside the namespace {}, such as {target}", quote(own))
        } else if is_ours {
            format!("no rule may write Portcullis' own objects, such as {target}")
        } else if self.named.len() == MAX_OBJECTS {
            format!("it would write more than {MAX_OBJECTS} objects for one trigger")
        } else {
            if !self.named.insert(target.clone()) {
                context.budget.charge(self.named.len())?;
                self.objects.retain(|(earlier, _)| earlier != target);
                self.mutated.retain(|(earlier, _)| earlier != target);
            }
            return Ok(());
        };
        Err(Abort::Failed(refusal))
    }
}

fn identify(object: Value<'_>) -> Result<ObjectRef, Abort> {
    let fail = |problem: &str| Abort::Failed(format!("an object to write {problem}"));
    let gvk = Gvk::parse(object.get("apiVersion").text(), object.get("kind").text());
    let gvk = gvk.ok_or_else(|| fail("needs an apiVersion and a kind"))?;
    let name = ObjectName::of(object);
    // Both become part of a path.
    let is_segment = |text: &str| !matches!(text, "." | "..") && !text.contains(['/', '%']);
    if name.name.is_empty() {
        return Err(fail("needs a metadata.name"));
    } else if !is_segment(&name.name) || !is_segment(&name.namespace) {
        return Err(fail(&format!("cannot be named {}", quote(&name.to_string()))));
    }
    Ok(ObjectRef { kind: gvk.group_kind(), name })
}

fn scope_of(context: &Context<'_>, target: &ObjectRef) -> Option<Scope> {
    let mut known = context.discovery()?.resources();
    known.find(|resource| resource.gvk.is(&target.kind)).map(|resource| resource.scope)
}

impl Rule {
    /// Why it generates nothing in a cluster, where all that it gets is stored objects.
    pub fn needs_request(&self) -> Option<String> {
        let of_target = |target: &Target| {
            let (name, operations) = (target.subject.name(), &target.operations);
            if !operations.iter().any(|operation| Operation::WRITES.contains(operation)) {
                Some(format!("it is for {} of {name}, which stores nothing", operations.first()?))
            } else {
                let subresource = target.subresource.as_ref().filter(|name| !name.is_empty())?;
                Some(format!("it is for the subresource {subresource} of {name}"))
            }
        };
        let of_caller = || self.judges_caller().then(|| "it depends on who is asking".to_owned());
        let mut of_targets = self.scope.targets.iter().map(of_target);
        let first = of_targets.next().flatten().filter(|_| of_targets.all(|each| each.is_some()));
        self.logic.generation()?.needs_request.clone().or_else(of_caller).or(first)
    }
}

impl PolicySet {
    /// What each generating rule that may apply to a request wants, once the request is stored.
    pub fn generate(
        &self,
        request: &Request<'_>,
        environment: Environment<'_>,
    ) -> Vec<(&Rule, Generating)> {
        let found = self.positions_for(request).into_iter().map(|i| self.candidate(i));
        let generating = found.filter(|candidate| candidate.rule.logic.generation().is_some());
        let run = |candidate| self.generate_with(candidate, request, environment);
        self.screen(generating, *request).map(|one| (one.rule, run(one))).collect()
    }

    /// The same for the rule at one position of [`rules`](Self::rules).
    pub fn generate_by(
        &self,
        position: usize,
        request: &Request<'_>,
        environment: Environment<'_>,
    ) -> Generating {
        let candidate = self.candidate(position);
        match self.excludes(candidate.rule, request) {
            None => self.generate_with(candidate, request, environment),
            passed_over => Generating { passed_over, ..Generating::default() },
        }
    }

    pub(crate) fn generate_with(
        &self,
        candidate: Candidate<'_>,
        request: &Request<'_>,
        environment: Environment<'_>,
    ) -> Generating {
        let shared = Shared::new(self, environment, Allowance::Full);
        let (mut generated, mut decision) = (Generated::default(), Decision::default());
        let run = follow(candidate, *request, &shared, &mut generated);
        let passed_over = run.findings.passed_over.clone();
        report(candidate.rule, run, environment, &mut decision);
        shared.conclude(&mut decision);
        let failure = std::mem::take(&mut decision.violations).first().map(|one| one.message());
        if failure.is_some() || passed_over.is_some() {
            generated = Generated::default();
        }
        Generating { generated, passed_over, failure, decision }
    }
}
