//! What a rule does with a request.
//!
//! A provider writes its steps as plain methods, and names them to a [`LogicBuilder`]. Having a step is what
//! switches it on, and the compiler reports one that is never named as dead code. Every step is a pure
//! function of its arguments.

use std::sync::Arc;

use portcullis_value::{Budget, Draft, Value};

use crate::{
    Abort, Context, Findings, Generated, Generation, Limit, Needs, Request, UniqueKey, Usage,
    Workloads,
};

type Mutate =
    dyn Fn(&Context<'_>, &mut Draft<'_>, &mut Findings) -> Result<(), Abort> + Send + Sync;
type Validate = dyn Fn(&Context<'_>, &mut Findings) -> Result<(), Abort> + Send + Sync;
type Generate =
    dyn Fn(&Context<'_>, &mut Generated, &mut Findings) -> Result<(), Abort> + Send + Sync;
type Keys = dyn Fn(Value<'_>, &Budget) -> Result<Vec<UniqueKey>, Abort> + Send + Sync;
type Limits = fn(&Context<'_>) -> Result<Vec<Limit>, Abort>;
type Quota = (fn(Value<'_>) -> Usage, Limits);
type RequestTest = dyn Fn(&Request<'_>) -> bool + Send + Sync;

/// What a guard hands to [`Context::derive`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivation {
    /// Objects of any kind, which the request's object describes.
    Rendered,
    /// Copies of the request's object. A wildcard among the guard's targets stands for the kinds that users'
    /// rules are for, and where the guard reaches no verdict, neither do they.
    Copies,
    /// Copies of stored objects. It may list any kind that users' rules are for, but for Secrets.
    CopiesOfOthers,
}

pub struct Logic {
    pub needs: Needs,
    /// The kinds whose pod templates it judges.
    pub workloads: Workloads,
    mutate: Option<Box<Mutate>>,
    validate: Option<Box<Validate>>,
    generate: Option<(Generation, Box<Generate>)>,
    keys: Option<Box<Keys>>,
    quota: Option<Quota>,
    judges_pod: Option<Box<RequestTest>>,
    judges_pod_template: Option<Box<RequestTest>>,
    derivation: Option<Derivation>,
    is_audited: bool,
    is_exact: bool,
    is_reinvoked: bool,
    pins: bool,
    is_judged_when_pinned: bool,
}

/// Makes logic of the methods of a `T`.
#[must_use]
pub struct LogicBuilder<T> {
    this: Arc<T>,
    logic: Logic,
}

impl<T: Send + Sync + 'static> LogicBuilder<T> {
    /// It edits the object. Applying the edits a second time should be harmless. It reports a violation
    /// only if validation could not.
    pub fn mutating(
        mut self,
        step: impl Fn(&T, &Context<'_>, &mut Draft<'_>, &mut Findings) -> Result<(), Abort>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let this = self.this.clone();
        self.logic.mutate =
            Some(Box::new(move |context, draft, findings| step(&this, context, draft, findings)));
        self
    }

    pub fn validating(
        mut self,
        step: impl Fn(&T, &Context<'_>, &mut Findings) -> Result<(), Abort> + Send + Sync + 'static,
    ) -> Self {
        let this = self.this.clone();
        self.logic.validate =
            Some(Box::new(move |context, findings| step(&this, context, findings)));
        self
    }

    /// It says what should follow from the request's object, once that is stored. A violation that it
    /// reports is a failure: nothing is written then, and nothing is denied.
    pub fn generating(
        mut self,
        generation: Generation,
        step: impl Fn(&T, &Context<'_>, &mut Generated, &mut Findings) -> Result<(), Abort>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let this = self.this.clone();
        let step: Box<Generate> =
            Box::new(move |context, generated, findings| step(&this, context, generated, findings));
        self.logic.generate = Some((generation, step));
        self
    }

    /// An object holds keys, which no other of its kind may add. The rule must be for one known kind.
    pub fn with_keys(
        mut self,
        step: impl Fn(&T, Value<'_>, &Budget) -> Result<Vec<UniqueKey>, Abort> + Send + Sync + 'static,
    ) -> Self {
        let this = self.this.clone();
        self.logic.keys = Some(Box::new(move |object, budget| step(&this, object, budget)));
        self
    }

    /// An object uses resources, and no write may take its namespace beyond a limit. The rule must be for
    /// one known kind.
    pub fn with_quota(mut self, usage: fn(Value<'_>) -> Usage, limits: Limits) -> Self {
        self.logic.quota = Some((usage, limits));
        self
    }

    /// It judges these requests as a Pod or a pod template, and leaves alone what runs already.
    pub fn judging_pods(
        mut self,
        test: impl Fn(&T, &Request<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let this = self.this.clone();
        self.logic.judges_pod = Some(Box::new(move |request| test(&this, request)));
        self
    }

    /// See [`Logic::workloads`]. Without this, it knows only Kubernetes' own.
    pub fn for_workloads(mut self, workloads: Workloads) -> Self {
        self.logic.workloads = workloads;
        self
    }

    /// It judges these requests by the Pod that the object's template stands for.
    pub fn judging_pod_templates(
        mut self,
        test: impl Fn(&T, &Request<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let this = self.this.clone();
        self.logic.judges_pod_template = Some(Box::new(move |request| test(&this, request)));
        self
    }

    /// Its validating step calls [`Context::derive`]. An audit or a preview of other rules then runs it too.
    pub fn deriving(mut self, derivation: Derivation) -> Self {
        self.logic.derivation = Some(derivation);
        self
    }

    /// An audit's requests have no user, so by default it runs the logic that ignores the caller.
    pub fn audited(mut self, is_audited: bool) -> Self {
        self.logic.is_audited = is_audited;
        self
    }

    /// It decides as the API server would where we are more lenient: on the update that lets a deleted
    /// object go, and on the kinds that our wildcards leave out.
    pub fn exact(mut self) -> Self {
        self.logic.is_exact = true;
        self
    }

    /// It mutates once more if the first round changed the object.
    pub fn reinvoked(mut self) -> Self {
        self.logic.is_reinvoked = true;
        self
    }

    /// Its mutating step only pins the tags of images, so it runs after all other mutations.
    pub fn pinning(mut self) -> Self {
        self.logic.pins = true;
        self
    }

    /// If any rule has pinned a tag, its validating step runs at the end of the mutating stage too. Only
    /// there can it see the object [before pinning](Context::before_pinning).
    pub fn judged_when_pinned(mut self) -> Self {
        self.logic.is_judged_when_pinned = true;
        self
    }

    pub fn only_if(self, condition: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if condition { add(self) } else { self }
    }

    pub fn build(self) -> Arc<Logic> {
        Arc::new(self.logic)
    }
}

impl Logic {
    pub fn of<T>(this: T, needs: Needs) -> LogicBuilder<T> {
        Self::of_shared(Arc::new(this), needs)
    }

    /// The same for a value that is the rule's filter too.
    pub fn of_shared<T>(this: Arc<T>, needs: Needs) -> LogicBuilder<T> {
        let logic = Self {
            is_audited: !needs.caller,
            needs,
            workloads: Workloads::default(),
            mutate: None,
            validate: None,
            generate: None,
            keys: None,
            quota: None,
            judges_pod: None,
            judges_pod_template: None,
            derivation: None,
            is_exact: false,
            is_reinvoked: false,
            pins: false,
            is_judged_when_pinned: false,
        };
        LogicBuilder { this, logic }
    }

    /// Stands in for logic that cannot be used, so that its rule fails by its failure policy.
    pub fn broken(reason: String) -> Arc<Self> {
        let fail = |reason: &String, _: &Context<'_>, _: &mut Findings| {
            Err(Abort::NotLoaded(reason.clone()))
        };
        Self::of(reason, Needs::NOTHING).validating(fail).build()
    }

    pub fn mutates(&self) -> bool {
        self.mutate.is_some()
    }

    /// Keys are checked in the validating stage.
    pub fn validates(&self) -> bool {
        self.validate.is_some() || self.has_keys()
    }

    /// What is said of rules with keys holds for those with a quota too: both reserve what a write adds.
    pub fn has_keys(&self) -> bool {
        self.keys.is_some() || self.quota.is_some()
    }

    pub fn usage(&self, object: Value<'_>) -> Usage {
        self.quota.map(|(usage, _)| usage(object)).unwrap_or_default()
    }

    pub(crate) fn limits(&self, context: &Context<'_>) -> Result<Vec<Limit>, Abort> {
        self.quota.map_or(Ok(Vec::new()), |(_, limits)| limits(context))
    }

    pub fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        self.mutate.as_ref().map_or(Ok(()), |step| step(context, draft, findings))
    }

    pub fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        self.validate.as_ref().map_or(Ok(()), |step| step(context, findings))
    }

    /// How it generates, if it does.
    pub fn generation(&self) -> Option<&Generation> {
        self.generate.as_ref().map(|(generation, _)| generation)
    }

    pub fn generate(
        &self,
        context: &Context<'_>,
        generated: &mut Generated,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        self.generate.as_ref().map_or(Ok(()), |(_, step)| step(context, generated, findings))
    }

    pub fn keys(&self, object: Value<'_>, budget: &Budget) -> Result<Vec<UniqueKey>, Abort> {
        self.keys.as_ref().map_or(Ok(Vec::new()), |step| step(object, budget))
    }

    pub(crate) fn judges_pod(&self, request: &Request<'_>) -> bool {
        self.judges_pod.as_ref().is_some_and(|test| test(request))
    }

    pub fn judges_pod_template(&self, request: &Request<'_>) -> bool {
        self.judges_pod_template.as_ref().is_some_and(|test| test(request))
    }

    pub fn derivation(&self) -> Option<Derivation> {
        self.derivation
    }

    pub(crate) fn is_audited(&self) -> bool {
        self.is_audited
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.is_exact
    }

    pub fn pins(&self) -> bool {
        self.pins
    }

    pub(crate) fn is_judged_when_pinned(&self) -> bool {
        self.is_judged_when_pinned
    }

    pub(crate) fn is_reinvoked(&self) -> bool {
        self.is_reinvoked
    }
}
