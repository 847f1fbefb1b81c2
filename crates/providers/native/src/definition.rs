//! What a template and a policy with source of its own have in common.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{Findings, Language, Program};
use portcullis_cel_admission::FieldNames;
use portcullis_schema::Discovery;
use portcullis_value::{Field, Value};

use crate::cel::item_paths;
use crate::matching::Criteria;
use crate::parameters::ParameterSchema;
use crate::versions::{reads_only_metadata, spec_fields};

/// Compiled logic, and how rules use it.
pub(crate) struct Definition {
    pub(crate) parameters: ParameterSchema,
    /// The default match.
    pub(crate) criteria: Criteria,
    /// Whether it declares unique keys, which is known even of a rule that cannot be bound.
    pub(crate) has_keys: bool,
    /// See [`only_generates`].
    pub(crate) generates: bool,
    /// Whether its CEL, and the conditions of its match, read nothing but metadata.
    pub(crate) reads_only_metadata: bool,
    /// The fields of `spec` that its source and its conditions name.
    pub(crate) spec_fields: BTreeSet<String>,
    /// The fields that its CEL selects.
    pub(crate) field_names: FieldNames,
    /// By provider.
    pub(crate) programs: Vec<(&'static str, Arc<dyn Program>)>,
}

/// Whether sources hold generations, and nothing that could judge a request.
pub(crate) fn only_generates(sources: Value<'_>) -> bool {
    let is_for_generating = |(key, _)| matches!(key, "generations" | "variables");
    sources.entries().len() == 1
        && sources.at(&["cel", "generations"]).has_items()
        && sources.get("cel").entries().all(is_for_generating)
}

impl Definition {
    /// Compiles the `spec` of an object that has passed its schema.
    pub(crate) fn compile(
        spec: &Field<'_>,
        sources: &Field<'_>,
        languages: &[Arc<dyn Language>],
        findings: &mut Findings,
    ) -> Option<Self> {
        let parameters = ParameterSchema::read(&spec.get("parameterSchema"), findings);
        let criteria = Criteria::read(&spec.get("match"), findings);
        let mut programs = Vec::new();
        for language in languages {
            let source = sources.get(language.name());
            if source.is_null() {
                continue;
            }
            match language.compile(&source, findings) {
                Some(program) => programs.push((language.name(), program)),
                None if findings.is_clean() => findings.refuse(&source, "does not compile"),
                None => {}
            }
        }
        let has_keys = sources.at(&["cel", "uniqueKeys"]).has_items();
        let parts = [*sources.get("cel"), *spec.at(&["match", "conditions"])];
        let reads_only_metadata = !parts[0].is_null() && parts.into_iter().all(reads_only_metadata);
        let spec_fields = [**sources, parts[1]].into_iter().flat_map(spec_fields).collect();
        let field_names = FieldNames::of(parts[0], &[], item_paths);
        let definition = Self {
            parameters,
            criteria,
            has_keys,
            generates: only_generates(**sources),
            reads_only_metadata,
            spec_fields,
            field_names,
            programs,
        };
        findings.is_clean().then_some(definition)
    }

    /// Warns of the fields that it names and the kinds of its own match lack.
    pub(crate) fn advise(
        &self,
        spec: &Field<'_>,
        sources: &Field<'_>,
        discovery: &Discovery,
        findings: &mut Findings,
    ) {
        let (kinds, scope) = (self.criteria.known_kinds(discovery), spec.get("match"));
        self.field_names.advise(&sources.get("cel"), &kinds, findings);
        FieldNames::of(*scope, &[], |_, _| None).advise(&scope, &kinds, findings);
    }

    /// The same for a Rule with this match, which may choose the kinds and have conditions.
    pub(crate) fn advise_rule(
        &self,
        scope: &Field<'_>,
        criteria: &Criteria,
        discovery: &Discovery,
        findings: &mut Findings,
    ) {
        let has_conditions = scope.get("conditions").has_items();
        if self.criteria.kinds.is_some() && !has_conditions {
            return;
        }
        let mut kinds = criteria.clone().over(&self.criteria).known_kinds(discovery);
        if self.criteria.kinds.is_none() {
            self.field_names.advise_user(&scope.get("kinds"), &kinds, findings);
        } else if !kinds.is_empty() {
            // A policy about Pods sees the Pod that a workload's template stands for.
            kinds.extend(self.criteria.known_kinds(discovery));
        }
        FieldNames::of(**scope, &[], |_, _| None).advise(scope, &kinds, findings);
    }

    pub(crate) fn program(&self, provider: &str) -> Option<&Arc<dyn Program>> {
        self.programs.iter().find(|(name, _)| *name == provider).map(|(_, program)| program)
    }
}
