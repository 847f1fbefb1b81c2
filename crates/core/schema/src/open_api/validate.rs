//! Holds a value against everything that its schema says.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt::Display;

use portcullis_value::{FieldPath, Step, Value, View, quote};

use super::constraints::{Constraints, Count, Number};
use super::correlation::{OldItems, identity};
use crate::fields::{MAX_FAULTS, Mistake};
use crate::shape::{Identity, Schema, Shape};

/// A value that its schema does not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{problem}", if path.steps().is_empty() { "" } else { ": " })]
pub struct Invalid {
    /// The field, which may be missing, or the empty path for the value itself.
    pub path: FieldPath,
    /// What is wrong with it: "must be at least 1".
    pub problem: String,
}

impl Schema {
    /// The [`faults`](Self::faults) of `value`, and the other ways in which it is invalid: 1000 at most.
    /// Call [`apply_defaults`](Self::apply_defaults) first, as an API server does.
    pub fn validate(&self, value: Value<'_>) -> Vec<Invalid> {
        let mut check = Check::default();
        check.whole(self, value);
        check.found.append(&mut check.repeats);
        check.found.truncate(MAX_FAULTS);
        check.found
    }

    /// As `validate` without the faults, and forgiving what an update leaves as it was.
    pub(crate) fn validate_object(
        &self,
        object: Value<'_>,
        old: Option<Value<'_>>,
        with_rules: bool,
    ) -> Vec<Invalid> {
        let mut check = Check::default();
        check.visit(self, object, old);
        let had_repeats = |old| {
            let mut before = Check::default();
            before.visit(self, old, None);
            !before.repeats.is_empty()
        };
        // One repeat in the stored object excuses all in the new one.
        if !check.repeats.is_empty() && !old.is_some_and(had_repeats) {
            check.found.append(&mut check.repeats);
        }
        if with_rules && !check.blocks_rules {
            let broken = self.validate_rules(object, old);
            let is_wrong_type = |mistake| matches!(mistake, Mistake::WrongType { .. });
            if !broken.is_empty()
                && !self.faults(object).into_iter().any(|f| is_wrong_type(f.mistake))
            {
                check.found.extend(broken);
            }
        }
        check.found.truncate(MAX_FAULTS);
        check.found
    }
}

#[derive(Default)]
struct Check<'a> {
    path: Vec<Step<'a>>,
    found: Vec<Invalid>,
    /// The items that a set, or a list with keys, has twice.
    repeats: Vec<Invalid>,
    /// Whether something is amiss that rules count on: a required field, a choice, a format or a size.
    blocks_rules: bool,
}

impl<'a> Check<'a> {
    fn report(&mut self, problem: impl Display) {
        self.report_below(&[], problem);
    }

    fn report_below(&mut self, steps: &[Step<'_>], problem: impl Display) {
        if self.found.len() < MAX_FAULTS {
            let path = FieldPath::from_steps(&[&self.path[..], steps].concat());
            self.found.push(Invalid { path, problem: problem.to_string() });
        }
    }

    fn whole(&mut self, schema: &Schema, value: Value<'a>) {
        for fault in schema.faults(value) {
            self.report_below(fault.path.steps(), fault.mistake);
        }
        self.visit(schema, value, None);
    }

    fn visit(&mut self, schema: &Schema, value: Value<'a>, old: Option<Value<'_>>) {
        if value.is_null() || old.is_some_and(|old| schema.is_unchanged(value, old)) {
            return;
        }
        if let Some(constraints) = &schema.constraints {
            self.own_constraints(schema, constraints, value);
            self.branches(constraints, value, old);
        }
        if let Some(item) = schema.item() {
            self.items(schema, item, value, old);
        }
        for (key, value) in value.entries() {
            if let Some(field) = schema.declared_field(key) {
                self.path.push(Step::Key(key.into()));
                self.visit(field, value, old.and_then(|old| old.find(key)));
                self.path.pop();
            }
        }
    }

    fn items(&mut self, schema: &Schema, item: &Schema, list: Value<'a>, old: Option<Value<'_>>) {
        let (keys, old_items) = (schema.list_map_keys(), OldItems::of(schema, old));
        let is_set = matches!(schema.merging.identity, Identity::Value);
        let mut seen = HashSet::new();
        for (index, value) in list.items().enumerate() {
            self.path.push(Step::Index(index));
            let identity = (is_set || !keys.is_empty()).then(|| identity(value, keys));
            self.visit(item, value, old_items.find(value));
            if identity.is_some_and(|identity| !seen.insert(identity)) {
                self.report_repeat(keys);
            }
            self.path.pop();
        }
    }

    fn report_repeat(&mut self, keys: &[String]) {
        let problem = match keys {
            [] => "repeats an earlier item".into(),
            _ => format!("has the same {} as an earlier item", keys.join(" and ")),
        };
        if self.repeats.len() < MAX_FAULTS {
            self.repeats.push(Invalid { path: FieldPath::from_steps(&self.path), problem });
        }
    }

    fn branches(&mut self, constraints: &Constraints, value: Value<'a>, old: Option<Value<'_>>) {
        for form in &constraints.forms {
            if matches!(
                (&form.shape, value.view()),
                (Shape::List(_), View::List) | (Shape::Object { .. }, View::Map)
            ) {
                self.whole(form, value);
            }
        }
        for branch in &constraints.all_of {
            for fault in branch.faults(value) {
                self.report_below(fault.path.steps(), fault.mistake);
            }
            self.visit(branch, value, old);
        }
        let fits = |branch: &&Schema| branch.validate(value).is_empty();
        if !constraints.any_of.is_empty() && !constraints.any_of.iter().any(|branch| fits(&branch))
        {
            self.report("must fit at least one of the schemas in anyOf");
        }
        let fitting = constraints.one_of.iter().filter(fits).count();
        if !constraints.one_of.is_empty() && fitting != 1 {
            self.report(format_args!(
                "must fit exactly one of the schemas in oneOf, not {fitting}"
            ));
        }
        if constraints.not.as_ref().is_some_and(|branch| fits(&branch)) {
            self.report("must not fit the schema in not");
        }
    }

    fn own_constraints(&mut self, schema: &Schema, constraints: &Constraints, value: Value<'a>) {
        if let Some(choices) = constraints.choices.as_ref().map(|choices| choices.root().items())
            && !choices.clone().any(|choice| is_equal(choice, value))
        {
            self.blocks_rules = true;
            let shown: Vec<_> =
                choices.clone().take(20).map(|choice| format!("{choice:?}")).collect();
            let more = if choices.len() > shown.len() { ", …" } else { "" };
            self.report(format_args!("must be one of {}{more}", shown.join(", ")));
        }
        match value.view() {
            View::Text(text) => self.text(constraints, text),
            View::List => {
                self.count(constraints.items, value.items().len(), "item");
                let mut seen = HashSet::new();
                if constraints.has_unique_items
                    && !value.items().all(|item| seen.insert(identity(item, &[])))
                {
                    self.report("must not repeat an item");
                }
            }
            View::Map => {
                self.count(constraints.properties, value.entries().len(), "field");
                for name in &constraints.required {
                    let may_be_null = || schema.field(name).is_none_or(|field| field.nullable);
                    if !value.find(name).is_some_and(|found| !found.is_null() || may_be_null()) {
                        self.blocks_rules = true;
                        self.report_below(&[Step::Key(name.into())], "is required");
                    }
                }
            }
            _ => Number::of(value).into_iter().for_each(|number| self.number(constraints, number)),
        }
    }

    fn text(&mut self, constraints: &Constraints, text: &str) {
        self.count(constraints.characters, text.chars().count(), "character");
        if let Some(pattern) = &constraints.pattern {
            match pattern.matcher() {
                Ok(matcher) if matcher.is_match(text) => {}
                Ok(_) => self.report(format_args!("must match {}", quote(&pattern.text))),
                Err(cause) => {
                    self.report(format_args!("has a pattern that cannot be used: {cause}"))
                }
            }
        }
        if portcullis_formats::checker(&constraints.format).is_some_and(|allows| !allows(text)) {
            self.blocks_rules = true;
            self.report(format_args!("must have the format {}", constraints.format));
        }
    }

    fn number(&mut self, constraints: &Constraints, number: Number) {
        for (bound, beyond, words) in [
            (constraints.minimum, Ordering::Less, ["at least", "more than"]),
            (constraints.maximum, Ordering::Greater, ["at most", "less than"]),
        ] {
            let Some(bound) = bound else { continue };
            let order = number.compare(bound.number);
            if order == beyond || (order.is_eq() && bound.is_exclusive) {
                let words = words[usize::from(bound.is_exclusive)];
                self.report(format_args!("must be {words} {}", bound.number));
            }
        }
        if let Some(factor) =
            constraints.multiple_of.filter(|factor| !number.is_multiple_of(*factor))
        {
            self.report(format_args!("must be a multiple of {factor}"));
        }
    }

    fn count(&mut self, limit: Count, count: usize, noun: &str) {
        let too_few = limit.least.filter(|least| count < *least).map(|least| ("least", least));
        let too_many = limit.most.filter(|most| count > *most).map(|most| ("most", most));
        self.blocks_rules |= too_many.is_some();
        if let Some((end, limit)) = too_few.or(too_many) {
            let plural = if limit == 1 { "" } else { "s" };
            self.report(format_args!("must have at {end} {limit} {noun}{plural}, not {count}"));
        }
    }
}

fn is_equal(a: Value<'_>, b: Value<'_>) -> bool {
    Number::of(a).zip(Number::of(b)).map_or(a == b, |(a, b)| a.compare(b).is_eq())
}
