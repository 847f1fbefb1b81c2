//! Runs a schema's rules on a value, and on all that is in it.

use std::fmt::Display;

use portcullis_cel::{Activation, Arena, EvalError, Program};
use portcullis_value::{Budget, FieldPath, Step, Value, one_line};

use super::{Programs, Rule, field_path};
use crate::fields::MAX_FAULTS;
use crate::open_api::correlation::OldItems;
use crate::{Invalid, Schema};

/// Kubernetes' limit on what all the rules of one object cost together.
const COST_BUDGET: u64 = 10_000_000;
/// A unit of that cost takes several steps, so the budget is that of the largest objects.
const BUDGET_BYTES: usize = 8 << 20;
const MAX_MESSAGE_BYTES: usize = 5 * 1024;

/// No more rules are run.
struct Stopped;

/// What an update had at the place in hand.
#[derive(Clone, Copy)]
struct Before<'a> {
    old: Option<Value<'a>>,
    /// Whether the nearest thing above that has an old value is as it was.
    is_unchanged_above: bool,
}

pub(super) struct Run<'a> {
    path: Vec<Step<'a>>,
    budget: Budget,
    cost: u64,
    ratchets: bool,
    found: Vec<Invalid>,
}

impl Schema {
    /// Where a value breaks the rules in `x-kubernetes-validations`: 1000 places at most. They count on
    /// the types and the required fields, so [`validate`](Self::validate) it first.
    pub fn validate_rules(&self, value: Value<'_>, old: Option<Value<'_>>) -> Vec<Invalid> {
        if !self.constraints.as_ref().is_some_and(|constraints| constraints.has_rules) {
            return Vec::new();
        }
        Run::new(true).run(self, value, old)
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(ratchets: bool) -> Self {
        let budget = Budget::for_input(BUDGET_BYTES, None);
        Self { path: Vec::new(), budget, cost: 0, ratchets, found: Vec::new() }
    }

    /// The budget and the cost carry over from one call to the next.
    pub(super) fn run(
        &mut self,
        schema: &Schema,
        value: Value<'a>,
        old: Option<Value<'_>>,
    ) -> Vec<Invalid> {
        self.path.clear();
        // Why it stopped is among what it found.
        let (Ok(()) | Err(Stopped)) =
            self.visit(schema, value, Before { old, is_unchanged_above: false });
        std::mem::take(&mut self.found)
    }

    fn report(&mut self, below: &FieldPath, problem: impl Display) -> Result<(), Stopped> {
        let path = FieldPath::from_steps(&self.path).join(below);
        self.found.push(Invalid { path, problem: one_line(&problem.to_string()).into_owned() });
        if self.found.len() < MAX_FAULTS { Ok(()) } else { Err(Stopped) }
    }

    fn stop(&mut self, why: impl Display) -> Result<(), Stopped> {
        let problem = format_args!("{why}, so no more rules were run");
        self.report(&FieldPath::default(), problem).and(Err(Stopped))
    }

    fn visit(
        &mut self,
        schema: &Schema,
        value: Value<'a>,
        before: Before<'_>,
    ) -> Result<(), Stopped> {
        if value.is_null() {
            return Ok(());
        }
        let old = before.old.and_then(Value::present);
        let is_unchanged = self.ratchets
            && before.old.map_or(before.is_unchanged_above, |old| schema.is_unchanged(value, old));
        self.own_rules(schema, value, old, is_unchanged)?;
        let mut below = |step, schema, value, old| {
            self.path.push(step);
            self.visit(schema, value, Before { old, is_unchanged_above: is_unchanged })?;
            self.path.pop();
            Ok(())
        };
        if let Some(item) = schema.item() {
            let old_items = OldItems::of(schema, old);
            for (index, value) in value.items().enumerate() {
                below(Step::Index(index), item, value, old_items.find(value))?;
            }
        }
        for (key, value) in value.entries() {
            if let Some(field) = schema.declared_field(key) {
                below(Step::Key(key.into()), field, value, old.and_then(|old| old.find(key)))?;
            }
        }
        Ok(())
    }

    fn own_rules(
        &mut self,
        schema: &Schema,
        value: Value<'_>,
        old: Option<Value<'_>>,
        is_unchanged: bool,
    ) -> Result<(), Stopped> {
        let Some((rules, compiled)) = schema.rules() else { return Ok(()) };
        let is_transition =
            |programs: &Programs| programs.rule.as_ref().is_ok_and(Program::reads_old_self);
        let old = old.filter(|_| compiled.programs.iter().any(is_transition));
        let arena = Arena::new();
        let activation = match compiled.of_self.activation(&arena, &self.budget, value, old) {
            Ok(activation) => activation,
            Err(exhausted) => return self.stop(format_args!("cannot be checked: {exhausted}")),
        };
        let (mut failures, mut stop) = (Vec::new(), None);
        for (rule, programs) in rules.iter().zip(&compiled.programs) {
            if is_transition(programs) && old.is_none() && !rule.has_optional_old_self() {
                continue;
            }
            match judge(&activation, rule, programs) {
                _ if self.cost.saturating_add(activation.cost()) > COST_BUDGET => {
                    stop = Some(format!("the rules up to here cost more than {COST_BUDGET}"));
                }
                Ok(Verdict::Holds) => {}
                Ok(Verdict::Broken(_)) if is_unchanged && !is_transition(programs) => {}
                Ok(Verdict::Broken(message)) => {
                    failures.push((field_path::resolve(&rule.field_path, schema), message));
                }
                Ok(Verdict::Failed(why)) => {
                    failures.push((None, format!("{} ({why})", rule.describe())))
                }
                Err(error) => stop = Some(format!("{} ({error})", rule.describe())),
            }
            if stop.is_some() {
                break;
            }
        }
        self.cost = self.cost.saturating_add(activation.cost());
        drop(activation);
        for (field, problem) in failures {
            self.report(&field.unwrap_or_default(), problem)?;
        }
        stop.map_or(Ok(()), |why| self.stop(why))
    }
}

enum Verdict {
    Holds,
    /// With its message.
    Broken(String),
    /// The rule gave no answer, which no update is forgiven.
    Failed(String),
}

/// An error is a limit that was reached.
fn judge<'a>(
    activation: &Activation<'a>,
    rule: &Rule,
    programs: &'a Programs,
) -> Result<Verdict, EvalError> {
    let evaluate = |program| match activation.evaluate(program) {
        Err(EvalError::Failed(why)) => Ok(Err(why)),
        outcome => outcome.map(Ok),
    };
    let outcome = match &programs.rule {
        Ok(program) => evaluate(program)?,
        Err(error) => return Ok(Verdict::Failed(format!("the rule does not compile: {error}"))),
    };
    Ok(match outcome {
        Ok(value) if value.as_bool() == Some(true) => Verdict::Holds,
        Ok(_) => {
            let computed = programs.message.iter().flatten().next().map(evaluate).transpose()?;
            let computed = computed.and_then(|message| message.ok()?.as_str()).map(str::trim);
            let is_fit =
                |text: &&str| (1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains('\n');
            Verdict::Broken(computed.filter(is_fit).map_or_else(|| rule.describe(), str::to_owned))
        }
        Err(why) => Verdict::Failed(format!("the rule could not be evaluated: {why}")),
    })
}

impl Rule {
    fn describe(&self) -> String {
        match self.message.trim() {
            "" => format!("failed rule: {}", self.rule.trim()),
            message => message.to_owned(),
        }
    }
}
