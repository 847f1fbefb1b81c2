//! What a Rule adds to the logic of any language: pod templates, and when it may mutate.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Finding, Findings, Generated, Generation, Logic, Mismatch, Operation, Pointing,
    Purpose, Request, UniqueKey, Workloads,
};
use portcullis_schema::{Discovery, Resource};
use portcullis_value::{Budget, Document, Draft, FieldPath, Step, Value};

use portcullis_matching::pods;

use crate::definition::Definition;
use crate::matching::Sieve;

pub(crate) struct Enforcement {
    pub(crate) inner: Arc<Logic>,
    /// While a rule holds it, the loader keeps it for the next rule of that Policy.
    pub(crate) _definition: Option<Arc<Definition>>,
    /// The kinds that are judged by their pod template.
    pub(crate) workloads: Workloads,
    /// It chooses among the templates of an object that has several.
    pub(crate) sieve: Arc<Sieve>,
    pub(crate) holds_keys: bool,
    /// Otherwise each edit that it would make is a violation.
    pub(crate) may_mutate: bool,
}

impl Enforcement {
    /// Runs `work` on the Pod of each template that is `wanted`. Its fields are reported in the template.
    fn on_templates(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
        is_wanted: impl Fn(&FieldPath) -> bool,
        mut work: impl FnMut(&Context<'_>, &FieldPath, &mut Findings) -> Result<(), Abort>,
    ) -> Result<(), Abort> {
        let templates = self.workloads.templates(&context.request);
        // The others are judged all the same, or under Ignore one failure would hide their violations.
        let mut outcome = Ok(());
        for template @ (_, base) in templates.iter().filter(|(_, path)| is_wanted(path)) {
            if templates.len() > 1 && self.sieve.examine_as(context, Some(template))?.is_some() {
                continue;
            }
            let mut about_pod = Findings::default();
            let result = pods::about(context, template, |pod| work(pod, base, &mut about_pod));
            findings.absorb(about_pod, |finding| Finding {
                field: finding.field.as_ref().map(|field| base.join(field)),
                ..finding
            });
            outcome = outcome.and(result);
        }
        outcome
    }

    /// The object with the logic's edits, as far as the API server and the controllers would stand for them.
    fn edited(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<Option<Document>, Abort> {
        let request = &context.request;
        if request.object.is_null() {
            return Ok(None);
        }
        let edit = |subject: &Context<'_>, findings: &mut Findings| {
            let mut draft = Draft::new(subject.request.object);
            self.inner.mutate(subject, &mut draft, findings).map(|()| draft.finish())
        };
        let mut draft = Draft::new(request.object);
        if self.workloads.has(request) {
            let is_free = |path: &FieldPath| !self.workloads.is_fixed(request, path);
            self.on_templates(context, findings, is_free, |subject, path, findings| {
                if let Some(edited) = edit(subject, findings)? {
                    let (template, pod) = (path.value_in(request.object), subject.request.object);
                    draft.set(path, pods::edited_template(template, pod, edited.root()));
                }
                Ok(())
            })?;
            return Ok(draft.finish());
        }
        let is_pod = (request.group, request.kind) == ("", "Pod");
        Ok(match edit(context, findings)? {
            Some(edited) if is_pod && request.operation == Operation::Update => {
                draft.replace(pods::within_update(request, edited.root()));
                draft.finish()
            }
            edited => edited,
        })
    }
}

impl Enforcement {
    /// `spec` is the Rule's.
    pub(crate) fn into_logic(self, spec: Value<'_>, discovery: &Discovery) -> Arc<Logic> {
        let mut needs = self.inner.needs.clone() | pods::needs(&self.workloads);
        let generation = self.inner.generation().map(|inner| {
            let served = |kind: &Resource| discovery.find(&kind.gvk).map(|it| Resource::clone(it));
            needs.reads_live = needs.reads_live.iter().filter_map(served).collect();
            let setting = |key| spec.at(&["generation", key]).present().map(Value::is_true);
            Generation {
                synchronize: setting("synchronize").unwrap_or(true),
                existing: setting("existing").unwrap_or(false),
                orphan: setting("orphan").unwrap_or(false),
                follows_generated: true,
                needs_request: (!self.may_mutate).then(|| "its action is not deny".into()),
                ..inner.clone()
            }
        });
        let mutates = self.inner.mutates() && self.may_mutate;
        let validates = self.inner.validates() || (self.inner.mutates() && !self.may_mutate);
        let has_keys = self.holds_keys && self.inner.has_keys();
        let (workloads, pins) = (self.workloads.clone(), self.inner.pins());
        Logic::of(self, needs)
            .for_workloads(workloads)
            .only_if(mutates, |logic| logic.mutating(Self::mutate))
            .only_if(pins, |logic| logic.pinning())
            .only_if(validates, |logic| logic.validating(Self::validate))
            .only_if(has_keys, |logic| logic.with_keys(Self::keys))
            .only_if(generation.is_some(), |logic| {
                logic.generating(generation.unwrap_or_default(), Self::generate)
            })
            .judging_pods(Self::judges_pod)
            .judging_pod_templates(Self::judges_pod_template)
            .build()
    }

    fn judges_pod_template(&self, request: &Request<'_>) -> bool {
        self.workloads.has(request)
    }

    fn judges_pod(&self, request: &Request<'_>) -> bool {
        self.workloads.has(request) || (request.group, request.kind) == ("", "Pod")
    }

    fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        if let Some(edited) = self.edited(context, findings)? {
            draft.replace(edited.root().to_json());
        }
        Ok(())
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        if self.workloads.has(request) {
            // A report must not take it for evidence that there was nothing to change.
            if request.purpose == Purpose::Audit
                && !self.inner.validates()
                && self
                    .workloads
                    .templates(request)
                    .iter()
                    .all(|(_, path)| self.workloads.is_fixed(request, path))
            {
                findings.pass_over(Mismatch::Other("its pod template is never mutated"));
                return Ok(());
            }
            self.on_templates(
                context,
                findings,
                |_| true,
                |pod, _, findings| self.inner.validate(pod, findings),
            )?;
        } else {
            self.inner.validate(context, findings)?;
        }
        if self.inner.mutates() && !self.may_mutate {
            context.budget.afford(context.request.object.json_size())?;
            if let Some(edited) = self.edited(context, findings)? {
                report_edits(context.request.object, edited.root(), &mut Vec::new(), findings);
            }
        }
        Ok(())
    }

    fn generate(
        &self,
        context: &Context<'_>,
        generated: &mut Generated,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        if self.workloads.has(&context.request) {
            findings.pass_over(Mismatch::Other("a pod template is no trigger"));
            return Ok(());
        }
        self.inner.generate(context, generated, findings)
    }

    fn keys(&self, object: Value<'_>, budget: &Budget) -> Result<Vec<UniqueKey>, Abort> {
        self.inner.keys(object, budget)
    }
}

fn report_edits<'a>(
    from: Value<'a>,
    to: Value<'a>,
    path: &mut Vec<Step<'a>>,
    findings: &mut Findings,
) {
    if from == to {
        return;
    }
    let mut descend = |step, from, to| {
        path.push(step);
        report_edits(from, to, path, findings);
        path.pop();
    };
    if to.entries().len() > 0 && (from.is_map() || from.is_null()) {
        let removed = from.entries().filter(|(key, _)| to.find(key).is_none());
        for (key, _) in to.entries().chain(removed) {
            descend(Step::Key(key.into()), from.get(key), to.get(key));
        }
    } else if to.has_items() && from.items().len() == to.items().len() {
        for (index, (from, to)) in from.items().zip(to.items()).enumerate() {
            descend(Step::Index(index), from, to);
        }
    } else {
        let problem = "the rule would change this field if its action were deny";
        findings.refuse_at(FieldPath::from_steps(path), Pointing::Value, problem);
    }
}
