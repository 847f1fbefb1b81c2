//! Runs a policy's programs on one object.

use std::sync::{Arc, LazyLock};

use portcullis_admission::{Abort, Context, Mismatch, Purpose, Request};
use portcullis_cel::{Activation, Arena, EvalError, Output, Program};
use portcullis_cel_admission::{NAMESPACE, OBJECT, OLD_OBJECT, REQUEST, path_to};
use portcullis_kyverno_common::lookups::Failure;
use portcullis_value::{Budget, Document, Exhausted, FieldPath, Value};
use serde_json::json;

use crate::bound::Shared;
use crate::compiling::Conditions;
use crate::exceptions::Exception;
use crate::library::Calls;

pub(crate) const EXCEPTIONS: usize = 5;
/// `request.object`, which is not `object` while a target is mutated.
pub(crate) const TRIGGER: usize = 6;
pub(crate) const OLD_TRIGGER: usize = 7;

pub(crate) type Slots<'a> = [Value<'a>; 12];

static NO_EXCEPTIONS: LazyLock<Document> =
    LazyLock::new(|| json!({"allowedImages": [], "allowedValues": []}).into());

static EMPTY: LazyLock<Document> = LazyLock::new(|| json!({}).into());

/// Why a policy did not run to its end.
pub(crate) enum Stop {
    /// A match condition does not hold.
    Unmet(Mismatch),
    /// The exceptions that match, of which one at least exempts.
    Exempt(Vec<Arc<Exception>>),
    /// An error of an expression's own, or of its result.
    Error(String),
    Abort(Abort),
}

impl From<Abort> for Stop {
    fn from(abort: Abort) -> Self {
        Self::Abort(abort)
    }
}

impl From<Exhausted> for Stop {
    fn from(exhausted: Exhausted) -> Self {
        Self::Abort(exhausted.into())
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Error(message) => Self::Error(message),
            Failure::Abort(abort) => Self::Abort(abort),
        }
    }
}

impl Stop {
    /// Says what was being done when an error came.
    pub(crate) fn during(self, work: impl std::fmt::Display) -> Self {
        match self {
            Self::Error(error) => Self::Error(format!("{work}: {error}")),
            other => other,
        }
    }
}

/// The values of the variables.
pub(crate) struct Inputs<'a> {
    trigger: Request<'a>,
    subject: Request<'a>,
    namespace: Option<Arc<Document>>,
    whole_request: Option<Document>,
    /// The variable `exceptions`.
    pub(crate) allowed: Option<Document>,
    arena: Arena,
    pub(crate) calls: Calls<'a>,
}

impl<'a> Inputs<'a> {
    /// For the request of `context`. Only `request` is taken from `trigger`.
    pub(crate) fn new(
        shared: &'a Shared,
        context: &Context<'a>,
        trigger: Request<'a>,
    ) -> Result<Self, Abort> {
        let namespace = match &context.request {
            _ if !shared.reads_namespace => None,
            // One that is being created is not stored yet.
            request if request.is_for_namespace() => context.stored_namespace()?,
            _ => context.namespace()?,
        };
        let mut whole_request = None;
        if shared.reads_whole_request {
            context.budget.allocate(trigger.size)?;
            let mut request = trigger.attributes.to_json();
            request["object"] = trigger.object.to_json();
            request["oldObject"] = trigger.old_object.to_json();
            whole_request = Some(request.into());
        }
        let (arena, calls) = (Arena::new(), Calls::new(shared, *context));
        Ok(Self {
            trigger,
            subject: context.request,
            namespace,
            whole_request,
            allowed: None,
            arena,
            calls,
        })
    }

    /// Stops if an exception exempts the object, and otherwise fills in `exceptions`.
    pub(crate) fn with_exceptions(mut self, shared: &Shared) -> Result<Self, Stop> {
        if shared.exceptions.is_empty() {
            return Ok(self);
        }
        let (slots, mut matching) = (self.slots(), Vec::<Arc<Exception>>::new());
        let (run, now) = (self.run(&slots), self.calls.context.now());
        // An audit has no user, which is no fault of the object's.
        let ignores_errors = shared.ignores_conditions || self.subject.purpose == Purpose::Audit;
        for exception in shared.exceptions.iter().filter(|it| it.expires.is_none_or(|at| now < at))
        {
            match run.test(&exception.conditions) {
                Ok(()) => matching.push(exception.clone()),
                Err(Stop::Unmet(_)) => {}
                Err(Stop::Error(_)) if ignores_errors || matching.iter().any(|it| it.exempts()) => {
                }
                Err(stop) => return Err(stop),
            }
        }
        if matching.iter().any(|exception| exception.exempts()) {
            return Err(Stop::Exempt(matching));
        }
        drop(run);
        let images = Vec::from_iter(matching.iter().flat_map(|exception| &exception.images));
        let values = Vec::from_iter(matching.iter().flat_map(|exception| &exception.values));
        self.allowed = Some(json!({"allowedImages": images, "allowedValues": values}).into());
        Ok(self)
    }

    pub(crate) fn slots(&self) -> Slots<'_> {
        let mut slots = [Value::null(); _];
        let absent = if self.calls.shared.expects_null { Value::null() } else { EMPTY.root() };
        slots[OBJECT] = self.subject.object.present().unwrap_or(absent);
        slots[OLD_OBJECT] = self.subject.old_object.present().unwrap_or(absent);
        slots[REQUEST] =
            self.whole_request.as_ref().map_or(self.trigger.attributes, Document::root);
        slots[NAMESPACE] = self.namespace.as_deref().map_or(Value::null(), Document::root);
        slots[EXCEPTIONS] = self.allowed.as_ref().unwrap_or(&NO_EXCEPTIONS).root();
        slots[TRIGGER] = self.trigger.object;
        slots[OLD_TRIGGER] = self.trigger.old_object;
        slots
    }

    /// What in the object makes a test false, if that can be told. It has a small budget of its own and
    /// no look-ups, so that it cannot change the verdict.
    pub(crate) fn field_at_fault(&self, shared: &Shared, test: &Program) -> Option<FieldPath> {
        let (budget, mut context) =
            (Budget::for_trial(self.subject.size, None), self.calls.context);
        context.budget = &budget;
        let (calls, slots) = (Calls::new(shared, context).without_lookups(), self.slots());
        let activation = Activation::new(&self.arena, &slots, &budget).with_host(&calls);
        let (holder, keys) = activation.blame(test)?;
        let path = path_to(self.subject.object, holder)?.join(&FieldPath::of(&keys));
        (!path.steps().is_empty()).then_some(path)
    }

    /// Kyverno has no limit on cost, so only the budget counts.
    pub(crate) fn run<'r>(&'r self, slots: &'r Slots<'r>) -> Run<'r> {
        let activation = Activation::new(&self.arena, slots, self.calls.context.budget);
        let activation = activation.with_cost_limit(u64::MAX).with_indexes(true);
        Run { activation: activation.with_host(&self.calls), calls: &self.calls }
    }
}

/// Runs programs that share `variables`.
pub(crate) struct Run<'a> {
    activation: Activation<'a>,
    calls: &'a Calls<'a>,
}

impl<'a> Run<'a> {
    /// The same with other values. A variable that has been worked out keeps its own, as in Kyverno.
    pub(crate) fn with_slots(self, slots: &'a Slots<'a>) -> Self {
        Self { activation: self.activation.with_slots(slots), ..self }
    }

    pub(crate) fn evaluate(&self, program: &'a Program) -> Result<Output<'a>, Stop> {
        self.sort(self.activation.evaluate(program))
    }

    /// Tells an expression's own error from an abort of the rule.
    pub(crate) fn sort<T>(&self, result: Result<T, EvalError>) -> Result<T, Stop> {
        let Calls { shared, context, .. } = self.calls;
        let screen = |error| match shared.generates {
            true => error,
            false => shared.lookups.screened(context, error),
        };
        self.calls.status().map_err(|abort| match abort {
            Abort::Failed(error) => Abort::Failed(screen(error)),
            abort => abort,
        })?;
        result.map_err(|error| match error {
            EvalError::Failed(message) => Stop::Error(screen(innermost(&message).to_owned())),
            EvalError::Exhausted(exhausted) => exhausted.into(),
            EvalError::CostLimit | EvalError::Aborted => Abort::Failed(error.to_string()).into(),
        })
    }

    pub(crate) fn holds(&self, program: &'a Program) -> Result<bool, Stop> {
        let value = self.evaluate(program)?;
        let wrong = || format!("type conversion error from '{}' to 'bool'", value.type_name());
        value.as_bool().ok_or_else(|| Stop::Error(wrong()))
    }

    /// One that is false counts even if another has failed.
    pub(crate) fn test(&self, conditions: &'a Conditions) -> Result<(), Stop> {
        let mut errors = Vec::new();
        for (name, program) in conditions {
            match self.holds(program) {
                Ok(true) => {}
                Ok(false) => return Err(Stop::Unmet(Mismatch::Condition(name.clone()))),
                Err(Stop::Error(error)) => errors.push(error),
                Err(stop) => return Err(stop),
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(Stop::Error(errors.join("; "))) }
    }

    /// The audit annotations that are not empty.
    pub(crate) fn annotations(
        &self,
        annotations: &'a [(String, Program)],
    ) -> Result<Vec<(String, String)>, Stop> {
        const MAX_BYTES: usize = 10 << 10;
        let mut all = Vec::new();
        for (key, program) in annotations {
            let during =
                |stop: Stop| stop.during(format!("failed to evaluate auditAnnotation '{key}'"));
            let value = self.evaluate(program).map_err(during)?;
            let Some(text) = value.as_str().or(value.is_null().then_some("")) else {
                return Err(during(Stop::Error(format!("it is of type {}", value.type_name()))));
            };
            if !text.is_empty() {
                all.push((key.clone(), text[..text.floor_char_boundary(MAX_BYTES)].to_owned()));
            }
        }
        Ok(all)
    }
}

/// Kubernetes names each variable that an error has come through, and Kyverno does not.
fn innermost(mut message: &str) -> &str {
    while message.starts_with("composited variable ")
        && let Some((_, cause)) = message.split_once(" fails to evaluate: ")
    {
        message = cause;
    }
    message
}
