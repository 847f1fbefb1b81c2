//! What a Rule adds to the logic of any language: pod templates, and when it may mutate.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Finding, Findings, Logic, Operation, Pointing, Request, UniqueKey,
};
use portcullis_value::{Budget, Document, Draft, FieldPath, Step, Value};

use portcullis_matching::pods::{self, Workloads};

pub(crate) struct Enforcement {
    pub(crate) inner: Arc<Logic>,
    /// The kinds that are judged by their pod template.
    pub(crate) workloads: Workloads,
    pub(crate) holds_keys: bool,
    /// Otherwise each edit that it would make is a violation.
    pub(crate) may_mutate: bool,
}

impl Enforcement {
    /// Runs `work` on the object or on the Pod of its template, whose fields are then reported there.
    fn on_subject<T>(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
        work: impl FnOnce(&Context<'_>, &mut Findings) -> Result<T, Abort>,
    ) -> Result<T, Abort> {
        if !self.workloads.has(&context.request) {
            return work(context, findings);
        }
        let (base, mut about_pod) = (pods::template_path(&context.request), Findings::default());
        let result = pods::about(context, |pod| work(pod, &mut about_pod));
        findings.absorb(about_pod, |finding| Finding {
            field: finding.field.as_ref().map(|field| base.join(field)),
            ..finding
        });
        result
    }

    /// The object with the logic's edits, as far as the API server and the controllers would stand for them.
    fn edited(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<Option<Document>, Abort> {
        let request = &context.request;
        let (is_workload, is_update) =
            (self.workloads.has(request), request.operation == Operation::Update);
        // A Job's template is immutable, a Deployment replaces a ReplicaSet that differs from it, and an
        // edit of a template starts a rollout.
        let is_fixed = is_workload
            && (pods::is_revision(request)
                || (request.kind == "Job" && is_update)
                || pods::keeps_template(request));
        if is_fixed || request.object.is_null() {
            return Ok(None);
        }
        self.on_subject(context, findings, |subject, findings| {
            let mut draft = Draft::new(subject.request.object);
            self.inner.mutate(subject, &mut draft, findings)?;
            let Some(edited) = draft.finish() else { return Ok(None) };
            let mut draft = Draft::new(request.object);
            if is_workload {
                let template = pods::template(request, request.object);
                let template =
                    pods::edited_template(template, subject.request.object, edited.root());
                draft.set(&pods::template_path(request), template);
            } else if is_update && (request.group, request.kind) == ("", "Pod") {
                draft.replace(pods::within_update(request, edited.root()));
            } else {
                return Ok(Some(edited));
            }
            Ok(draft.finish())
        })
    }
}

impl Enforcement {
    pub(crate) fn into_logic(self) -> Arc<Logic> {
        let needs = self.inner.needs.clone() | self.workloads.needs();
        let mutates = self.inner.mutates() && self.may_mutate;
        let validates = self.inner.validates() || (self.inner.mutates() && !self.may_mutate);
        let has_keys = self.holds_keys && self.inner.has_keys();
        Logic::of(self, needs)
            .only_if(mutates, |logic| logic.mutating(Self::mutate))
            .only_if(validates, |logic| logic.validating(Self::validate))
            .only_if(has_keys, |logic| logic.with_keys(Self::keys))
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
        self.on_subject(context, findings, |subject, findings| {
            self.inner.validate(subject, findings)
        })?;
        if self.inner.mutates() && !self.may_mutate {
            context.budget.afford(context.request.object.json_size())?;
            if let Some(edited) = self.edited(context, findings)? {
                report_edits(context.request.object, edited.root(), &mut Vec::new(), findings);
            }
        }
        Ok(())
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
