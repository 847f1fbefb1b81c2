//! ExpansionTemplates: the objects that a workload implies, judged along with it.

use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Context, Filter, Finding, Findings, Logic, Match, Mismatch, Needs, Operation,
    Purpose, Request, Rule, Stage, namespaces,
};
use portcullis_schema::{Gvk, pod_template_path};
use portcullis_value::{Budget, Document, Exhausted, Field, Value, quote};
use serde_json::{Value as Json, json};

use crate::actions::read_action;
use crate::config::read_gvk;
use crate::criteria::{Criteria, KindPattern, Source, is_for, read_apply_to};
use crate::loader::Site;
use crate::targets::targets;
use crate::{label, review};

const MAX_DEPTH: usize = 30;

#[derive(Debug)]
pub(crate) struct Expansion {
    name: Arc<str>,
    parents: Vec<Gvk>,
    source: String,
    generates: Gvk,
    action: Option<Action>,
}

impl Expansion {
    pub(crate) fn read(object: &Field<'_>, findings: &mut Findings) -> Self {
        let spec = object.get("spec");
        let (source, action) = (spec.get("templateSource"), spec.get("enforcementAction"));
        if source.is_blank() {
            findings.refuse(&source, "is required");
        }
        let parents = read_apply_to(&spec.get("applyTo"), findings).into_iter();
        Self {
            name: object.at(&["metadata", "name"]).text().into(),
            parents: parents
                .filter(|(_, on)| *on == Operation::Create)
                .map(|(gvk, _)| gvk)
                .collect(),
            source: source.text().to_owned(),
            generates: read_gvk(&spec.get("generatedGVK"), findings),
            action: (!action.is_blank())
                .then(|| read_action(&action, "deny, warn or dryrun", findings))
                .flatten(),
        }
    }

    fn applies_to(&self, request: &Request<'_>) -> bool {
        self.parents.iter().any(|gvk| is_for(request, gvk))
    }

    /// The kinds from which expansion leads to this one's objects.
    fn ancestors<'e>(&'e self, all: &'e [Self]) -> Vec<&'e Gvk> {
        let (mut found, mut next): (Vec<_>, _) = (self.parents.iter().collect(), 0);
        while let Some(kind) = found.get(next).copied() {
            for parent in all.iter().filter(|e| e.generates == *kind).flat_map(|e| &e.parents) {
                if !found.contains(&parent) {
                    found.push(parent);
                }
            }
            next += 1;
        }
        found
    }

    /// Whether its objects would expand for ever.
    pub(crate) fn is_circular(&self, all: &[Self]) -> bool {
        self.ancestors(all).contains(&&self.generates)
    }

    /// The object that `parent` implies, before the mutators.
    fn generate(&self, parent: &Request<'_>) -> Result<Json, String> {
        let name = parent.subject().at(&["metadata", "name"]).text();
        let template = self.source.split('.').fold(parent.subject(), Value::get);
        if !template.is_map() {
            return Err(format!(
                "could not find source field {} in resource {name}",
                quote(&self.source)
            ));
        }
        let mut object = template.to_json();
        object["apiVersion"] = self.generates.api_version().into();
        object["kind"] = self.generates.kind.as_str().into();
        let metadata = &mut object["metadata"];
        if !metadata.is_object() {
            *metadata = json!({});
        }
        metadata["name"] = format!("{name}-{}", self.generates.kind).to_lowercase().into();
        if parent.is_namespaced() {
            metadata["namespace"] = parent.namespace.into();
        }
        if !name.is_empty() {
            let api_version = Gvk::new(parent.group, parent.version, "").api_version();
            let owner =
                json!({"apiVersion": api_version, "kind": parent.kind, "name": name, "uid": ""});
            let is_owner = |reference: &Json| {
                ["apiVersion", "kind", "name"].iter().all(|k| reference[k] == owner[k])
            };
            match &mut metadata["ownerReferences"] {
                Json::Array(owners) if owners.iter().any(is_owner) => {}
                Json::Array(owners) => owners.push(owner),
                other => *other = json!([owner]),
            }
        }
        Ok(object)
    }
}

/// A generated object.
pub(crate) struct Child {
    /// The name of the last expansion on the way to it.
    pub(crate) expansion: Arc<str>,
    pub(crate) action: Option<Action>,
    gvk: Gvk,
    object: Document,
    attributes: Document,
}

impl Child {
    /// The review of it that `root` leads to: no user, and no old object except on a DELETE.
    pub(crate) fn request<'a>(&'a self, root: &Request<'a>) -> Request<'a> {
        let (object, metadata) = (self.object.root(), self.object.root().get("metadata"));
        let (object, old_object) =
            if root.object.is_null() { (Value::null(), object) } else { (object, Value::null()) };
        Request {
            group: &self.gvk.group,
            version: &self.gvk.version,
            kind: &self.gvk.kind,
            resource_group: &self.gvk.group,
            resource: "",
            subresource: "",
            namespace: metadata.get("namespace").text(),
            name: metadata.get("name").text(),
            user: Value::null(),
            attributes: self.attributes.root(),
            object,
            old_object,
            ..*root
        }
    }
}

/// All that one request expands to.
#[derive(Default)]
pub(crate) struct Offspring {
    pub(crate) children: Vec<Child>,
    /// By the expansion of the request's own object that each goes back to.
    failures: Vec<(Arc<str>, String)>,
}

#[derive(Debug, Default)]
pub(crate) struct Expansions(pub(crate) Vec<Expansion>);

impl Expansions {
    pub(crate) fn apply_to(&self, request: &Request<'_>) -> bool {
        self.0.iter().any(|expansion| expansion.applies_to(request))
    }

    /// The kinds that expand, with this action, to a kind that `criteria` name.
    pub(crate) fn ancestors(&self, criteria: &Criteria, action: Option<Action>) -> Vec<&Gvk> {
        self.judged(criteria, action).flat_map(|expansion| expansion.ancestors(&self.0)).collect()
    }

    fn judged(
        &self,
        criteria: &Criteria,
        action: Option<Action>,
    ) -> impl Iterator<Item = &Expansion> {
        self.0.iter().filter(move |expansion| {
            expansion.action == action
                && criteria.has_kind(&expansion.generates.group, &expansion.generates.kind)
        })
    }

    /// Whether the request is for one of Kubernetes' workloads, and Pods are all that `criteria`
    /// name of what it expands to. An exception cannot find the template of any other kind.
    pub(crate) fn yield_only_pods(
        &self,
        request: &Request<'_>,
        criteria: &Criteria,
        action: Option<Action>,
    ) -> bool {
        let is_workload = pod_template_path(request.group, request.kind).is_some();
        let is_reached = |expansion: &&Expansion| {
            expansion.ancestors(&self.0).iter().any(|gvk| is_for(request, gvk))
        };
        let mut reached = self.judged(criteria, action).filter(is_reached).peekable();
        is_workload
            && reached.peek().is_some()
            && reached.all(|expansion| {
                expansion.generates.group.is_empty() && expansion.generates.kind == "Pod"
            })
    }

    /// It is worked out once for all the rules.
    pub(crate) fn expand(
        &self,
        context: &Context<'_>,
        site: &Site,
    ) -> Result<Rc<Offspring>, Abort> {
        context.remember(0, || {
            let mut offspring = Offspring::default();
            for expansion in
                self.0.iter().filter(|expansion| expansion.applies_to(&context.request))
            {
                match self.descend(expansion, context, site, 1, &mut offspring.children) {
                    Err(Abort::Failed(why)) => {
                        offspring.failures.push((expansion.name.clone(), why))
                    }
                    other => other?,
                }
            }
            Ok(offspring)
        })
    }

    fn descend(
        &self,
        expansion: &Expansion,
        context: &Context<'_>,
        site: &Site,
        depth: usize,
        children: &mut Vec<Child>,
    ) -> Result<(), Abort> {
        if depth >= MAX_DEPTH {
            return Err(Abort::Failed(format!("maximum recursion depth of {MAX_DEPTH} reached")));
        }
        let parent = &context.request;
        context.budget.afford(parent.subject().json_size())?;
        let mut child = Child {
            expansion: expansion.name.clone(),
            action: expansion.action,
            gvk: expansion.generates.clone(),
            object: expansion.generate(parent).map_err(Abort::Failed)?.into(),
            attributes: Document::default(),
        };
        context.budget.allocate(child.object.size())?;
        context.budget.charge(child.object.size() / 8)?;
        if let Some(mutated) = site.mutators.apply(
            &context.about(child.request(parent)),
            &site.providers,
            Source::Generated,
        )? {
            child.object = mutated.into();
        }
        let operation =
            if parent.purpose == Purpose::Admission { parent.operation.as_str() } else { "" };
        child.attributes = review::bare(&child.request(parent), operation).into();
        let about_child = context.about(child.request(parent));
        for next in self.0.iter().filter(|expansion| expansion.applies_to(&about_child.request)) {
            self.descend(next, &about_child, site, depth + 1, children)?;
        }
        children.push(child);
        Ok(())
    }
}

/// Refuses an object that an expansion is for, and fails on.
struct Expandable {
    name: Arc<str>,
    site: Arc<Site>,
}

pub(crate) fn rules(site: &Arc<Site>) -> impl Iterator<Item = Rule> {
    site.expansions.0.iter().map(|Expansion { name, parents, .. }| {
        let logic = Arc::new(Expandable { name: name.clone(), site: site.clone() });
        let kinds: Vec<_> = parents.iter().map(KindPattern::exactly).collect();
        let targets = targets(&kinds, Operation::WRITES, Stage::Validate);
        let scope = Match::new(targets).filtered(logic.clone(), Needs::reading([namespaces()]));
        Rule {
            failure_policy: site.failure_policy,
            ..Rule::new("ExpansionTemplate", name, scope, logic.into_logic())
        }
    })
}

impl Filter for Expandable {
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        budget.charge(self.site.config.steps_for(request))?;
        Ok(self.site.config.excludes(request, Stage::Validate))
    }

    fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        label::ignores(context)
    }
}

impl Expandable {
    fn into_logic(self: Arc<Self>) -> Arc<Logic> {
        let needs = self.site.providers.needs();
        Logic::of_shared(self, needs).validating(Self::validate).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let offspring = self.site.expansions.expand(context, &self.site)?;
        for (_, why) in offspring.failures.iter().filter(|(name, _)| *name == self.name) {
            findings.report(Finding::new(format_args!("unable to expand object: {why}")));
        }
        Ok(())
    }
}
