//! Holds the parameters of a rule to the schema of its policy.

mod formats;

use std::sync::Arc;

use portcullis_admission::{Finding, Findings, Pointing};
use portcullis_schema::{Mistake, RULES_KEYWORD, Schema};
use portcullis_value::{Document, Field, FieldPath, Value};
use serde_json::{Value as Json, json};

/// A `parameterSchema`. The default takes anything.
#[derive(Clone, Default)]
pub(crate) struct ParameterSchema(Option<(Schema, Document)>);

impl ParameterSchema {
    pub(crate) fn read(field: &Field<'_>, findings: &mut Findings) -> Self {
        if field.is_null() {
            return Self::default();
        }
        if field.get("type").text() != "object" {
            findings.refuse(&field.get("type"), "must be object, since parameters are a map");
            return Self::default();
        }
        let place = |path| field.path().join(path);
        let schema = match Schema::from_open_api(**field) {
            Ok(schema) => schema,
            Err(error) => {
                findings.refuse_at(place(&error.field), Pointing::Value, &error.problem);
                return Self::default();
            }
        };
        for keyword in schema.unknown_keywords() {
            findings.refuse_at(place(&keyword.field), Pointing::Key, "unknown keyword");
        }
        for keyword in schema.unevaluated_keywords().iter().filter(|k| k.name != RULES_KEYWORD) {
            let problem = format_args!("{} is not supported in a parameter schema", keyword.name);
            findings.refuse_at(place(&keyword.field), Pointing::Key, problem);
        }
        for error in schema.rule_errors() {
            findings.refuse_at(field.path().join(&error.path), Pointing::Value, error.problem);
        }
        Self(Some((schema, Document::from(**field))))
    }

    /// The parameters with their defaults. They are of use only if nothing was reported.
    pub(crate) fn apply(&self, parameters: &Field<'_>, findings: &mut Findings) -> Arc<Document> {
        let written = parameters.present().map_or_else(|| json!({}), Value::to_json);
        if !written.is_object() {
            findings
                .refuse(parameters, format_args!("must be a map, not {}", parameters.type_name()));
            return Arc::default();
        }
        let Some((schema, open_api)) = &self.0 else { return Arc::new(written.into()) };
        let (base, mut reported, mut others) = (parameters.path(), Vec::new(), Findings::default());
        formats::check(open_api.root(), Value::null(), parameters, findings, &mut reported);
        let value = conform(schema, written, &base, &mut others);
        if reported.is_empty() && others.is_clean() {
            for broken in schema.validate_rules(value.root(), None) {
                findings.refuse_at(base.join(&broken.path), Pointing::Value, broken.problem);
            }
        }
        // A value is refused once, in the plainer words.
        let is_new = |fault: &&Finding| fault.field.as_ref().is_none_or(|f| !reported.contains(f));
        others.violations().iter().filter(is_new).for_each(|fault| findings.report(fault.clone()));
        Arc::new(value)
    }
}

/// Fills in defaults, and reports where the value that is written at `base` breaks its schema.
pub(crate) fn conform(
    schema: &Schema,
    mut value: Json,
    base: &FieldPath,
    findings: &mut Findings,
) -> Document {
    schema.apply_defaults(&mut value);
    let value = Document::from(value);
    let invalid = schema.validate(value.root());
    let mut strangers = if invalid.is_empty() { Vec::new() } else { schema.faults(value.root()) };
    strangers.retain(|fault| !matches!(fault.mistake, Mistake::WrongType { .. }));
    for invalid in invalid {
        let is_stranger = strangers.iter().any(|fault| fault.path == invalid.path);
        let pointing = if is_stranger { Pointing::Key } else { Pointing::Value };
        findings.refuse_at(base.join(&invalid.path), pointing, invalid.problem);
    }
    value
}
