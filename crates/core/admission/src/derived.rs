//! Objects that a write will cause, such as a member cluster's copy or a rendered component. A guard
//! works them out, and the rules of users judge each as if it were being created.

use std::sync::Arc;

use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, FieldPath, Value};

use crate::candidates::Candidate;
use crate::old_violations::{left_alone, take_old};
use crate::run::{Run, judge};
use crate::shared::Shared;
use crate::stages::report;
use crate::{
    Abort, Action, Allowance, Attributes, Context, Conversion, Decision, Finding, Findings,
    ObjectName, ObjectRef, Operation, Origin, Pointing, Request, Stage, Violation,
};

/// A review with more of them is a costly one.
const MAX_IN_TRIAL: usize = 8;

/// An object that the request will cause. Hand it to [`Context::derive`].
#[derive(Clone, Debug)]
pub struct Derived {
    /// With its `apiVersion`, kind, name and namespace. The core adds the API server's defaults.
    pub object: Arc<Document>,
    pub destination: Destination,
    /// It follows the object's kind and name in messages: `of component web`, or `in cluster west`.
    pub words: String,
    /// What stands in its place without the request. The violations that stay from it only warn.
    pub before: Option<Arc<Document>>,
    /// Fields of the object, each with the place where it is written. A violation goes to the last one
    /// above or below its field, and else to the first.
    pub causes: Vec<(FieldPath, Cause)>,
}

/// Where a derived object goes.
#[derive(Clone, Debug)]
pub enum Destination {
    /// A controller writes it to this cluster, so our mutations will apply to it.
    Here,
    /// Other clusters get it as a copy of `source`.
    Members {
        /// Empty if it stands for clusters that are not known, or that get it only after scaling.
        names: Vec<String>,
        source: Arc<Document>,
        /// Whether the source is the request's own object, whose violations are reported anyway.
        is_sent: bool,
    },
}

/// A place where something is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// `None` for the request's own object.
    pub object: Option<ObjectRef>,
    pub field: FieldPath,
}

impl Derived {
    /// The kind and the name of the object, and its `words`.
    pub fn title(&self) -> String {
        let object = self.object.root();
        let kind = portcullis_value::one_line(object.get("kind").text());
        format!("{kind} {} {}", ObjectName::of(object), self.words)
    }

    fn cause_of(&self, field: Option<&FieldPath>) -> Option<&Cause> {
        let overlaps = |(written, _): &&(FieldPath, Cause)| {
            field
                .is_some_and(|field| field.steps().iter().zip(written.steps()).all(|(a, b)| a == b))
        };
        self.causes.iter().rfind(overlaps).or(self.causes.first()).map(|(_, cause)| cause)
    }

    /// A violation by this object, as one by the request.
    fn blame(&self, title: &str, violation: Violation) -> Violation {
        let cause = self.cause_of(violation.field.as_ref());
        Violation {
            problem: format!("{title}: {}", violation.message()),
            field: cause.filter(|cause| cause.object.is_none()).map(|cause| cause.field.clone()),
            cause: cause.filter(|cause| cause.object.is_some()).cloned().map(Box::new),
            pointing: Pointing::Value,
            ..violation
        }
    }
}

/// The create of an object, as the validating stage would get it.
struct Creation {
    object: Arc<Document>,
    attributes: Document,
    /// What the mutating stage had to say.
    mutated: Decision,
}

impl Creation {
    fn of(
        object: &Document,
        destination: &Destination,
        context: &Context<'_>,
    ) -> Result<Self, Abort> {
        let Shared { policies, environment, allowance, .. } = *context.shared;
        let (mut json, name) = (object.root().to_json(), ObjectName::of(object.root()));
        let text = |key| object.root().get(key).text();
        let gvk = Gvk::parse(text("apiVersion"), text("kind")).ok_or_else(|| {
            Abort::Failed("it leads to an object without a valid apiVersion and kind".into())
        })?;
        let known = environment.facts.discovery().and_then(|discovery| discovery.find(&gvk));
        let resource =
            known.cloned().unwrap_or_else(|| Resource::new(gvk, "", Scope::Namespaced).into());
        resource.apply_defaults(&mut json);
        let namespace = if resource.scope == Scope::Cluster { "" } else { &name.namespace };
        let attributes = Attributes {
            operation: Operation::Create,
            gvk: &resource.gvk,
            plural: &resource.plural,
            name: &ObjectName::new(namespace, &name.name),
            dry_run: context.request.dry_run,
            user: context.request.user,
        };
        let (object, attributes) = (Arc::new(json.into()), attributes.to_document());
        let mut creation = Self { object, attributes, mutated: Decision::default() };
        if matches!(destination, Destination::Here) {
            let mutation =
                policies.mutate_within(&creation.request(context)?, environment, allowance);
            creation.object = mutation.object.map_or(creation.object, Arc::new);
            creation.mutated = mutation.decision;
        }
        Ok(creation)
    }

    fn request(&self, context: &Context<'_>) -> Result<Request<'_>, Abort> {
        let (object, size) = (self.object.root(), self.object.size());
        let request = Request::described(&self.attributes, object, Value::null(), size)
            .map_err(|error| Abort::Failed(error.to_string()))?;
        Ok(Request { purpose: context.request.purpose, conversion: Conversion::Offline, ..request })
    }

    /// Runs each of `candidates`.
    fn judge(
        &self,
        candidates: &[Candidate<'_>],
        context: &Context<'_>,
        decision: &mut Decision,
    ) -> Result<Vec<Run>, Abort> {
        let request = self.request(context)?;
        let converted = context.shared.policies.converted(Stage::Validate, &request);
        let [as_sent, as_converted] = [(); 2].map(|()| context.shared.apart());
        let runs = candidates.iter().map(|candidate| {
            match converted.as_ref().filter(|_| candidate.rule.one_version.is_some()) {
                Some(converted) => judge(*candidate, converted.request(request), &as_converted),
                None => judge(*candidate, request, &as_sent),
            }
        });
        let runs = runs.collect();
        as_sent.conclude(decision);
        as_converted.conclude(decision);
        Ok(runs)
    }
}

impl Context<'_> {
    /// Whether any user's rule can judge objects of this resource, or of any.
    pub fn is_judged(&self, resource: Option<&Resource>) -> bool {
        self.shared.policies.judges_in(self.own_namespace(), resource)
    }

    /// Whether all that a guard reports of this request is sure to deny it.
    pub fn is_enforced(&self, guard: &str) -> bool {
        let policies = self.shared.policies;
        let candidates = policies.candidates(Stage::Validate, &self.request);
        let named = candidates.filter(|candidate| candidate.rule.name == guard);
        policies.screen(named, self.request).any(|candidate| {
            let rule = candidate.rule;
            (rule.origin, rule.action) == (Origin::Guard, Action::Deny)
                && !rule.new_violations_only
                && !candidate.has_exception()
        })
    }

    /// A team's rules judge only what a write in their own namespace causes.
    fn own_namespace(&self) -> &str {
        if self.request.is_namespaced() { self.request.namespace } else { "" }
    }

    /// See [`PolicySet::lists_for_copies`](crate::PolicySet::lists_for_copies).
    pub fn may_list(&self, resource: &Resource) -> bool {
        self.is_judged(Some(resource)) && self.shared.policies.lists_for_copies(resource)
    }

    /// Has the rules of users judge an object that the request will cause, each under a budget of its own.
    /// What they find counts as theirs, and only their own exceptions waive it.
    pub fn derive(&self, derived: Derived, findings: &mut Findings) -> Result<(), Abort> {
        findings.derived_count += 1;
        if self.shared.allowance == Allowance::Trial && findings.derived_count > MAX_IN_TRIAL {
            self.budget.charge(usize::MAX)?;
        }
        let decision = &mut **findings.derived.get_or_insert_default();
        let is_own = match &derived.destination {
            Destination::Members { source, is_sent, .. } => {
                if *is_sent && source.root() == derived.object.root() {
                    decision.derived.push(derived);
                    return Ok(());
                }
                *is_sent
            }
            Destination::Here => true,
        };
        let mut creation = Creation::of(&derived.object, &derived.destination, self)?;
        let mut found = std::mem::take(&mut creation.mutated);
        let request = creation.request(self)?;
        let mut candidates = self.shared.policies.users_rules(&request);
        candidates.retain(|candidate| candidate.rule.scope.is_open_to(self.own_namespace()));
        let mut runs = creation.judge(&candidates, self, &mut found)?;
        self.spare_old(&derived, &creation, &candidates, &mut runs, &mut found)?;
        for (candidate, run) in candidates.iter().zip(runs) {
            report(candidate.rule, run, self.shared.environment, &mut found);
        }
        if request.is_secret() {
            found.withhold_messages(request.object);
        }
        let is_sent = |Request { kind, namespace, name, .. }: Request<'_>| {
            (kind, namespace, name)
                == (self.request.kind, self.request.namespace, self.request.name)
        };
        let title = if is_sent(request) { derived.words.clone() } else { derived.title() };
        for list in [&mut found.violations, &mut found.notices] {
            *list = list.drain(..).map(|violation| derived.blame(&title, violation)).collect();
        }
        decision.absorb(found);
        decision.derived.extend(is_own.then_some(Derived { object: creation.object, ..derived }));
        Ok(())
    }

    /// Takes out what is said of the source anyway, and takes the force out of what was there before.
    /// A rule's failure is never old.
    fn spare_old(
        &self,
        derived: &Derived,
        now: &Creation,
        candidates: &[Candidate<'_>],
        runs: &mut [Run],
        decision: &mut Decision,
    ) -> Result<(), Abort> {
        let (source, is_sent) = match &derived.destination {
            Destination::Members { source, is_sent, .. } => (Some(source), *is_sent),
            Destination::Here => (None, false),
        };
        for (earlier, is_source) in [(source, true), (derived.before.as_ref(), false)] {
            let has_findings = |run: &Run| {
                let Findings { violations, notices, .. } = &run.findings;
                !run.findings.is_full() && violations.len() + notices.len() > 0
            };
            let (asked, runs): (Vec<Candidate<'_>>, Vec<_>) =
                (candidates.iter().copied().zip(&mut *runs))
                    .filter(|(_, run)| has_findings(run))
                    .filter(|(candidate, _)| match is_source {
                        true => is_sent || candidate.rule.new_violations_only,
                        // What it says may be about the caller.
                        false => !candidate.rule.logic.needs.caller,
                    })
                    .unzip();
            let Some(earlier) = earlier.filter(|_| !asked.is_empty()) else { continue };
            let earlier = Creation::of(earlier, &derived.destination, self)?;
            let change = Request { old_object: earlier.object.root(), ..now.request(self)? };
            let stay =
                |had| left_alone(had, &change).into_iter().map(|(finding, _)| finding).collect();
            for ((candidate, run), had) in
                asked.iter().zip(runs).zip(earlier.judge(&asked, self, decision)?)
            {
                take_old(&mut run.findings.notices, stay(had.findings.notices), Finding::clone);
                let old = take_old(
                    &mut run.findings.violations,
                    stay(had.findings.violations),
                    Finding::clone,
                );
                if !(is_source && is_sent) {
                    let action = |old: &Finding| {
                        old.action.unwrap_or(candidate.rule.action).at_most_warning()
                    };
                    let kept =
                        old.into_iter().map(|old| Finding { action: Some(action(&old)), ..old });
                    run.findings.violations.extend(kept);
                }
            }
        }
        Ok(())
    }
}

impl Action {
    pub(crate) fn at_most_warning(self) -> Self {
        if self == Self::Deny { Self::Warn } else { self }
    }
}

impl crate::PolicySet {
    /// Those that may apply to a derived object. Its namespace exempts it from none: whoever may write in
    /// another namespace has chosen that.
    fn users_rules(&self, request: &Request<'_>) -> Vec<Candidate<'_>> {
        let applies = |candidate: &Candidate<'_>| {
            candidate.rule.origin == Origin::User && self.shields(candidate.rule, request).is_none()
        };
        self.candidates(Stage::Validate, request).filter(applies).collect()
    }
}
