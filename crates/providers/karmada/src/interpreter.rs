//! ResourceInterpreterCustomization: its scripts compile, and each has its target to itself.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, Finding, Findings, Logic, Needs, Pointing, UniqueKey};
use portcullis_lua::Script;
use portcullis_schema::{Schema, split_api_version};
use portcullis_value::{Budget, Field, Position, Value, one_line};

/// One thing that Karmada can ask a customization.
pub(crate) struct Operation {
    pub(crate) field: &'static str,
    pub(crate) name: &'static str,
    entry_point: &'static str,
    /// The answers of dependency scripts add up. Of any other, Karmada runs only one.
    may_repeat: bool,
}

const fn single(field: &'static str, name: &'static str, entry_point: &'static str) -> Operation {
    Operation { field, name, entry_point, may_repeat: false }
}

pub(crate) const OPERATIONS: [Operation; 8] = [
    single("retention", "Retain", "Retain"),
    single("replicaResource", "InterpretReplica", "GetReplicas"),
    single("componentResource", "InterpretComponent", "GetComponents"),
    single("replicaRevision", "ReviseReplica", "ReviseReplica"),
    single("statusReflection", "InterpretStatus", "ReflectStatus"),
    single("statusAggregation", "AggregateStatus", "AggregateStatus"),
    single("healthInterpretation", "InterpretHealth", "InterpretHealth"),
    Operation {
        may_repeat: true,
        ..single("dependencyInterpretation", "InterpretDependency", "GetDependencies")
    },
];

pub(crate) struct Interpreter {
    pub(crate) schema: Arc<Schema>,
}

/// The operations that have a script, each with its field under `customizations`.
fn customizations(object: Value<'_>) -> impl Iterator<Item = (&'static Operation, Field<'_>)> {
    let all = Field::root(object).at(&["spec", "customizations"]);
    let fields = OPERATIONS.iter().map(move |operation| (operation, all.get(operation.field)));
    fields.filter(|(_, field)| !field.get("luaScript").text().is_empty())
}

/// What compiles, but does not do in Karmada what it does in other Luas.
fn warn_of_traps(compiled: &Script, script: &Field<'_>, findings: &mut Findings) {
    let mut warn = |(line, column): (u32, u32), advice: &str| {
        let place = Pointing::Within(Position { line: line as usize, column: column as usize });
        findings.notice(Finding::at(script.path(), place, format_args!("line {line}: {advice}")));
    };
    for it in compiled.unavailable() {
        warn((it.line, it.column), &format!("{} raises an error in Karmada", it.name));
    }
    if let Some(place) = compiled.misassigned() {
        warn(place, "Karmada may get this assignment wrong; assign one value at a time");
    }
}

impl Interpreter {
    pub(crate) fn into_logic(self) -> Arc<Logic> {
        Logic::of(self, Needs::NOTHING).validating(Self::validate).with_keys(Self::keys).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let spec_is_kept = self.schema.same_spec(request.object, request.old_object);
        findings.refuse_unreadable(&self.schema, request.object, spec_is_kept);
        for (Operation { name, entry_point, .. }, customization) in customizations(request.object) {
            let script = customization.get("luaScript");
            context.budget.charge(script.text().len())?;
            match portcullis_lua::check(script.text()) {
                Ok(compiled) => {
                    if !compiled.defines_global(entry_point) {
                        let advice = format!(
                            "defines no global function {entry_point}, so {name} will fail"
                        );
                        findings.advise(&script, advice);
                    }
                    warn_of_traps(&compiled, &script, findings);
                }
                Err(error) => {
                    let place =
                        Position { line: error.line as usize, column: error.column as usize };
                    let problem = format_args!("the {name} script does not compile: {error}");
                    findings.refuse_at(script.path(), Pointing::Within(place), problem);
                }
            }
        }
        Ok(())
    }

    fn keys(&self, object: Value<'_>, _: &Budget) -> Result<Vec<UniqueKey>, Abort> {
        let target = object.at(&["spec", "target"]);
        let (written, kind) = (target.get("apiVersion").text(), target.get("kind").text());
        // Karmada runs the scripts for `/v1` on `v1`.
        let api_version = match split_api_version(written) {
            Some(("", version)) => version,
            _ => written,
        };
        let keys = customizations(object).filter(|(operation, _)| !operation.may_repeat).map(
            |(operation, field)| UniqueKey {
                id: serde_json::json!([api_version, kind, operation.name]).to_string(),
                is_shared_in_namespace: false,
                field: field.path(),
                description: format!(
                    "operation {} on {} {}",
                    operation.name,
                    one_line(api_version),
                    one_line(kind)
                ),
            },
        );
        Ok(keys.collect())
    }
}
