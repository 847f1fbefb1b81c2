//! The `${…}` that Flux replaces after a build. A manifest that still has one is not what a cluster gets.

use portcullis_admission::{Action, Pointing};
use portcullis_input::Problem;
use portcullis_value::{Value, quote};

use crate::Outcome;
use crate::decode::FIELD_VALIDATION;

const REMEDY: &str = "check what `flux envsubst` makes of it";

/// The first one in a string. Flux takes `$${` for a plain `${`.
pub(crate) fn variable_in(value: Value<'_>) -> Option<&str> {
    let text = value.as_str()?;
    let (start, _) = text.match_indices("${").find(|(at, _)| !text[..*at].ends_with('$'))?;
    Some(&text[start..=start + text[start..].find('}')?])
}

/// One in a field that never holds a script, where `${…}` would be the shell's.
pub fn flux_variable(object: Value<'_>) -> Option<&str> {
    let in_entry = |(key, value)| match key {
        "name" | "namespace" | "image" | "host" => variable_in(value),
        _ => flux_variable(value),
    };
    object.entries().find_map(in_entry).or_else(|| object.items().find_map(flux_variable))
}

impl Outcome {
    /// Says so where a violation is about a variable. One that has the wrong type is no verdict at all.
    pub(crate) fn with_flux_variables_named(mut self) -> Result<Self, Problem> {
        let mut violations = std::mem::take(&mut self.decision.violations);
        for violation in &mut violations {
            let value =
                violation.field.as_ref().map(|field| field.value_in(self.subject_of(violation)));
            let is_about_value = violation.pointing == Pointing::Value;
            let Some(variable) = value.filter(|_| is_about_value).and_then(variable_in) else {
                continue;
            };
            let variable = quote(variable);
            if violation.rule == FIELD_VALIDATION && violation.action == Action::Deny {
                let cause = format!(
                    "{variable} is a variable for Flux to substitute, so the object cannot be judged; {REMEDY}"
                );
                return Err(self.locate(violation).problem(cause));
            }
            violation.problem +=
                &format!(" (if {variable} is a variable for Flux to substitute, {REMEDY})");
        }
        self.decision.violations = violations;
        Ok(self)
    }
}
