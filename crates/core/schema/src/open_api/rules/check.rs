//! What is wrong with the rules themselves.

use std::fmt::Display;

use portcullis_cel::{DeclType, Program};
use portcullis_value::{FieldPath, Step};

use super::run::Run;
use super::{Programs, RULES_KEYWORD, Rule, field_path, types};
use crate::fields::MAX_FAULTS;
use crate::shape::Shape;
use crate::{Invalid, Schema};

/// Kubernetes' limits on estimated cost: of one rule on all its values, and of a schema.
const RULE_COST_LIMIT: u64 = 10_000_000;
const SCHEMA_COST_LIMIT: u64 = 100_000_000;
const REASONS: [&str; 4] =
    ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const REMEDY: &str = "give the lists, maps and strings that it reads, and those above it, \
                      a maxItems, maxProperties or maxLength";

/// What a schema is a part of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    Crd,
    /// An update of a CRD that leaves this schema as it was. Its rules may cost more.
    StoredCrd,
    /// Parameters have no old value, and only what their rules really cost is limited.
    Policy,
}

/// What the schemas above say about the one in hand.
#[derive(Clone, Copy)]
struct Place {
    /// How many values it can have in one object, if they limit that.
    cardinality: Option<u64>,
    /// Whether an old value can be told for each new one.
    is_correlatable: bool,
    is_in_branch: bool,
}

struct Check<'s> {
    holder: Holder,
    path: Vec<Step<'s>>,
    total_cost: u64,
    defaults: Run<'s>,
    found: Vec<Invalid>,
}

impl Schema {
    /// The rules in `x-kubernetes-validations` that cannot be used in a policy's parameter schema.
    pub fn rule_errors(&self) -> Vec<Invalid> {
        self.rule_errors_in(Holder::Policy)
    }

    pub(crate) fn rule_errors_in(&self, holder: Holder) -> Vec<Invalid> {
        if !self.constraints.as_ref().is_some_and(|constraints| constraints.has_rules) {
            return Vec::new();
        }
        let (path, found) = (Vec::new(), Vec::new());
        let mut check = Check { holder, path, total_cost: 0, defaults: Run::new(false), found };
        check.visit(
            self,
            Place { cardinality: Some(1), is_correlatable: true, is_in_branch: false },
        );
        if check.found.is_empty() && check.total_cost > SCHEMA_COST_LIMIT {
            let cost = check.total_cost;
            let problem = format_args!(
                "its rules have an estimated cost of at least {cost}, and may have \
                 {SCHEMA_COST_LIMIT} together; lower maxItems, maxProperties or maxLength"
            );
            check.report(&[], problem);
        }
        check.found
    }
}

fn key(name: &str) -> Step<'_> {
    Step::Key(name.into())
}

impl<'s> Check<'s> {
    fn report(&mut self, below: &[Step<'_>], problem: impl Display) {
        if self.found.len() < MAX_FAULTS {
            let path = FieldPath::from_steps(&[&self.path[..], below].concat());
            self.found.push(Invalid { path, problem: problem.to_string() });
        }
    }

    fn below(&mut self, steps: &[Step<'s>], schema: &'s Schema, place: Place) {
        self.path.extend_from_slice(steps);
        self.visit(schema, place);
        self.path.truncate(self.path.len() - steps.len());
    }

    fn visit(&mut self, schema: &'s Schema, place: Place) {
        let found_before = self.found.len();
        self.own_rules(schema, place);
        let constraints = schema.constraints.as_deref();
        let times = |most: Option<usize>| Some(place.cardinality?.saturating_mul(most? as u64));
        if let Some(item) = schema.item() {
            let cardinality = times(constraints.and_then(|own| own.items.most));
            let is_correlatable = place.is_correlatable && !schema.list_map_keys().is_empty();
            self.below(&[key("items")], item, Place { cardinality, is_correlatable, ..place });
        }
        if let Some(value) = schema.additional_properties() {
            let cardinality = times(constraints.and_then(|own| own.properties.most));
            self.below(&[key("additionalProperties")], value, Place { cardinality, ..place });
        }
        if let Shape::Object { fields, .. } = &schema.shape {
            for name in fields.keys() {
                if let Some(field) = schema.declared_field(name) {
                    self.below(&[key("properties"), key(name)], field, place);
                }
            }
        }
        self.branches(schema, Place { is_in_branch: true, ..place });
        if self.found.len() == found_before && !place.is_in_branch {
            self.default(schema);
        }
    }

    fn branches(&mut self, schema: &'s Schema, place: Place) {
        let Some(constraints) = &schema.constraints else { return };
        let lists = [&constraints.all_of, &constraints.any_of, &constraints.one_of];
        for (keyword, branches) in ["allOf", "anyOf", "oneOf"].into_iter().zip(lists) {
            for (index, branch) in branches.iter().enumerate() {
                self.below(&[key(keyword), Step::Index(index)], branch, place);
            }
        }
        constraints.not.iter().for_each(|branch| self.below(&[key("not")], branch, place));
        // An API server takes rules below a schema without a type, and never runs them.
        if self.holder == Holder::Policy {
            constraints.forms.iter().for_each(|form| self.visit(form, place));
        }
    }

    /// A default has to pass as a new value, and as one that an update leaves as it was.
    fn default(&mut self, schema: &'s Schema) {
        let Some(default) = schema.default.as_ref().filter(|_| self.holder != Holder::Policy)
        else {
            return;
        };
        let mut broken = self.defaults.run(schema, default.root(), Some(default.root()));
        if broken.is_empty() {
            broken = self.defaults.run(schema, default.root(), None);
        }
        for Invalid { path, problem } in broken {
            self.report(&[&[key("default")], path.steps()].concat(), problem);
        }
    }

    fn own_rules(&mut self, schema: &Schema, place: Place) {
        let Some((rules, compiled)) = schema.rules() else { return };
        if place.is_in_branch || !compiled.of_self.is_known() {
            let problem = "rules need a schema with a type, outside allOf, anyOf, oneOf and not";
            return self.report(&[key(RULES_KEYWORD)], problem);
        }
        let cardinality = place.cardinality.unwrap_or_else(|| types::max_cardinality(schema));
        for (index, (rule, programs)) in rules.iter().zip(&compiled.programs).enumerate() {
            let mut errors = self.form_errors(rule, schema);
            errors.extend(self.program_errors(rule, programs, place));
            let expressions = [
                ("rule", programs.rule.as_ref().ok(), cardinality),
                ("messageExpression", programs.message.iter().flatten().next(), 1),
            ];
            for (field, program, times) in expressions {
                let error = program.and_then(|p| self.estimate(&compiled.of_self, p, times));
                errors.extend(error.map(|problem| (field, problem)));
            }
            for (field, problem) in errors {
                self.report(&[key(RULES_KEYWORD), Step::Index(index), key(field)], problem);
            }
        }
    }

    fn form_errors(&self, rule: &Rule, schema: &Schema) -> Vec<(&'static str, String)> {
        let message = rule.message.trim();
        let needs_message = self.holder != Holder::Policy && rule.rule.trim().contains('\n');
        let reasons = format!("must be one of {}", REASONS.join(", "));
        let tests = [
            ("message", message.is_empty() && !rule.message.is_empty(), "must not be blank"),
            ("message", message.contains('\n'), "must be one line"),
            (
                "message",
                needs_message && message.is_empty(),
                "is required for a rule of several lines",
            ),
            ("reason", rule.reason.as_ref().is_some_and(|r| !REASONS.contains(&&**r)), &*reasons),
            (
                "fieldPath",
                field_path::resolve(&rule.field_path, schema).is_none(),
                "must lead to a field of the schema, as in .a.b or .labels['a.b'], and not into a list",
            ),
        ];
        let failed = tests.into_iter().filter(|(_, fails, _)| *fails);
        failed.map(|(field, _, problem)| (field, problem.to_owned())).collect()
    }

    fn program_errors(
        &self,
        rule: &Rule,
        programs: &Programs,
        place: Place,
    ) -> Vec<(&'static str, String)> {
        let error = match programs.rule.as_ref().map(Program::reads_old_self) {
            Err(_) if rule.rule.trim().is_empty() => Some(("rule", "is required".into())),
            Err(error) => Some(("rule", format!("does not compile: {error}"))),
            Ok(true) if self.holder == Holder::Policy => {
                Some(("rule", "cannot use oldSelf, since parameters have no old value".into()))
            }
            Ok(true) if !place.is_correlatable => Some((
                "rule",
                "cannot use oldSelf below a list whose x-kubernetes-list-type is not map".into(),
            )),
            Ok(false) if rule.optional_old_self.is_some() => {
                Some(("optionalOldSelf", "is only for a rule that uses oldSelf".into()))
            }
            Ok(_) => None,
        };
        let in_message = programs.message.as_ref().and_then(|program| program.as_ref().err());
        let in_message =
            in_message.map(|error| ("messageExpression", format!("does not compile: {error}")));
        error.into_iter().chain(in_message).collect()
    }

    /// Adds to the total, and says why if this one alone costs too much.
    fn estimate(&mut self, of_self: &DeclType, program: &Program, times: u64) -> Option<String> {
        let cost = (self.holder != Holder::Policy).then(|| of_self.estimated_cost(program))?;
        let cost = cost.saturating_mul(times);
        self.total_cost = self.total_cost.saturating_add(cost);
        (self.holder == Holder::Crd && cost > RULE_COST_LIMIT).then(|| {
            format!(
                "has an estimated cost of at least {cost}, and may have {RULE_COST_LIMIT}; {REMEDY}"
            )
        })
    }
}
