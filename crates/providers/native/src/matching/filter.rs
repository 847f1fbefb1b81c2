//! The exact test of a request against criteria.

use std::iter::once;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Filter, LabelSelector, Match, Mismatch, Needs, ObjectRef, Request, Target,
    Workloads, name_label, namespaces, pod_metadata,
};
use portcullis_cel_admission::{Inputs, Reads, Tested};
use portcullis_matching::pods;
use portcullis_schema::Resource;
use portcullis_schema::names::NAME_LABEL;
use portcullis_value::{Budget, Document, Exhausted, FieldPath, Value};
use serde_json::json;

use super::Criteria;

/// Whether the object that is sent for a subresource is not the parent, and so lacks its labels.
pub(super) fn lacks_labels(subresource: &str) -> bool {
    matches!(
        subresource,
        "attach" | "binding" | "eviction" | "exec" | "portforward" | "proxy" | "scale" | "token"
    )
}

/// In doubt a rule applies, and an exception does not.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Rule,
    /// `sees_pods` if it tests a pod template wherever the rule does.
    Exception {
        sees_pods: bool,
    },
}

pub(crate) struct Sieve {
    criteria: Arc<Criteria>,
    role: Role,
    /// The kinds that are among its targets only for their pod template.
    workloads: Workloads,
    /// The kinds whose labels it may look up.
    parents: Vec<Resource>,
    /// What its conditions read.
    needs: Reads,
}

impl Sieve {
    pub(super) fn new(
        criteria: Arc<Criteria>,
        role: Role,
        workloads: Workloads,
        parents: Vec<Resource>,
    ) -> Self {
        let parents = if criteria.labels().is_some() { parents } else { Vec::new() };
        let needs = criteria
            .conditions
            .iter()
            .fold(Reads::default(), |all, condition| all | condition.needs());
        Self { criteria, role, workloads, parents, needs }
    }

    pub(super) fn narrowing(self: Arc<Self>, targets: Vec<Target>) -> Match {
        let Criteria { users, groups, .. } = &*self.criteria;
        let selected = self.criteria.namespace_labels().map(|_| namespaces());
        let reads = Needs::reading(self.parents.iter().cloned().chain(selected));
        let caller = !users.is_empty() || !groups.is_empty();
        let needs = Needs { caller, ..reads } | self.needs.to_needs();
        Match::new(targets).filtered(self, needs)
    }

    /// A rule is not dodged by dropping a label in the same update, and an exception is not kept.
    fn selects(&self, selector: &LabelSelector, new: Value<'_>, old: Value<'_>) -> bool {
        let old_counts = self.role == Role::Rule && !old.is_null();
        selector.selects(new.present().unwrap_or(old)) || (old_counts && selector.selects(old))
    }

    fn selects_object(
        &self,
        selector: &LabelSelector,
        context: &Context<'_>,
    ) -> Result<bool, Abort> {
        let request = &context.request;
        if !lacks_labels(request.subresource) {
            return Ok(self.selects(selector, request.object, request.old_object));
        }
        let is_parent = |resource: &&Resource| {
            resource.gvk.group == request.resource_group && resource.plural == request.resource
        };
        let stored = self.parents.iter().find(is_parent).map(|parent| {
            context
                .object(&ObjectRef { kind: parent.gvk.group_kind(), name: request.object_name() })
        });
        let stored = stored.transpose()?.flatten();
        Ok(stored.map_or(self.role == Role::Rule, |parent| selector.selects(parent.root())))
    }

    fn selects_namespace(&self, context: &Context<'_>) -> Result<bool, Abort> {
        let request = &context.request;
        Ok(match self.criteria.namespace_labels() {
            None => true,
            Some(selector) if request.is_for_namespace() => {
                self.selects(selector, request.object, request.old_object)
            }
            Some(selector) => {
                context.selects_namespace(selector, self.role == Role::Rule)?.unwrap_or(false)
            }
        })
    }

    fn test_conditions(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        let namespace = Inputs::namespace_for(context, self.needs)?;
        let inputs = Inputs::new(context, Value::null()).with_namespace(namespace.as_deref());
        let mut failure = None;
        for conditions in &self.criteria.conditions {
            match conditions.test(&inputs)? {
                Tested::Hold => {}
                Tested::False(name) => return Ok(Some(Mismatch::Condition(name))),
                Tested::Failed(error) => failure = failure.or(Some(error)),
            }
        }
        if self.role == Role::Rule && self.needs.namespace && context.doubts_namespace()? {
            return Ok(None);
        }
        failure.map_or(Ok(None), |error| Err(Abort::Failed(format!("a condition failed: {error}"))))
    }

    /// Tests the object or, if one is given, a template of it.
    pub(crate) fn examine_as(
        &self,
        context: &Context<'_>,
        template: Option<&(usize, FieldPath)>,
    ) -> Result<Option<Mismatch>, Abort> {
        let request = &context.request;
        let is_selected = match (self.criteria.labels(), template) {
            (None, _) => true,
            (Some(selector), Some((_, path))) => {
                let [new, old] = [request.object, request.old_object].map(|it| path.value_in(it));
                if name_label(request.group, request.kind).is_none() {
                    self.selects(selector, new, old)
                } else {
                    context.budget.afford(request.size)?;
                    let pod = |it| Document::from(json!({"metadata": pod_metadata(request, it)}));
                    let [new, old] = [new, old].map(|it| it.present().map(pod).unwrap_or_default());
                    self.selects(selector, new.root(), old.root())
                }
            }
            (Some(selector), None) => self.selects_object(selector, context)?,
        };
        if !is_selected {
            Ok(Some(Mismatch::Labels))
        } else if !self.selects_namespace(context)? {
            Ok(Some(Mismatch::NamespaceLabels))
        } else if self.criteria.conditions.is_empty() {
            Ok(None)
        } else if let Some(template) = template {
            pods::about(context, template, |pod| self.test_conditions(pod))
        } else {
            self.test_conditions(context)
        }
    }
}

impl Filter for Sieve {
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        let Criteria { names, namespaces, users, groups, .. } = &*self.criteria;
        let generated;
        let name = match request.name {
            "" if !names.is_empty() => {
                generated =
                    format!("{}xxxxx", request.object.at(&["metadata", "generateName"]).text());
                &generated
            }
            name => name,
        };
        let namespace = if request.is_for_namespace() { name } else { request.namespace };
        Ok(
            if self.criteria.wants_namespace()
                && !request.is_namespaced()
                && !request.is_for_namespace()
            {
                Some(Mismatch::Scope)
            } else if !namespaces.passes(&once(namespace), budget)? {
                Some(Mismatch::Namespace)
            } else if !names.passes(&once(name), budget)? {
                Some(Mismatch::Name)
            } else {
                let is_for_user = users
                    .passes(&once(request.user.get("username").text()), budget)?
                    && groups
                        .passes(&request.user.get("groups").items().map(Value::text), budget)?;
                (!is_for_user).then_some(Mismatch::User)
            },
        )
    }

    fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        let request = &context.request;
        if !self.workloads.has(request) {
            return self.examine_as(context, None);
        }
        if self.role != Role::Rule {
            return Ok(Some(Mismatch::Kind));
        }
        let mut mismatch = Mismatch::Other("the object has no pod template");
        for template @ (_, path) in &self.workloads.templates(request) {
            // Or a Deployment could never roll from a bad template to a good one.
            if (request.group, request.kind) == ("apps", "ReplicaSet")
                && self.workloads.is_revision(request)
                && self.workloads.keeps_template(request, path)
            {
                let reason = "the ReplicaSet is a Deployment's, and keeps its pod template";
                return Ok(Some(Mismatch::Other(reason)));
            }
            let Some(found) = self.examine_as(context, Some(template))? else { return Ok(None) };
            mismatch = found;
        }
        Ok(Some(mismatch))
    }

    /// It has to cover every template.
    fn examine_pod_template(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        let templates = self.workloads.templates(&context.request);
        if self.role != (Role::Exception { sees_pods: true }) || templates.is_empty() {
            return self.examine_as(context, None);
        }
        let mut all = templates.iter().map(|template| self.examine_as(context, Some(template)));
        all.find_map(Result::transpose).transpose()
    }

    fn only_in(&self) -> Option<&[String]> {
        self.criteria.namespaces.exact_names()
    }

    fn namespaces(&self) -> Option<Vec<String>> {
        let criteria = &self.criteria;
        let selected = || Some(criteria.namespace_labels()?.values_of(NAME_LABEL)?.to_vec());
        let is_for_namespaces =
            matches!(criteria.kinds.as_deref(), Some([only]) if only.is("", "Namespace"));
        let named = || criteria.names.bounds().filter(|_| is_for_namespaces);
        criteria.namespaces.bounds().or_else(selected).or_else(named)
    }
}
