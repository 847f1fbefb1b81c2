//! What validating and mutating policies have in common.

use std::sync::Arc;

use portcullis_admission::{FailurePolicy, Findings, Rule};
use portcullis_cel_admission::{Compiler, Conditions, FieldNames, Names};
use portcullis_matching::constraints::Criteria;
use portcullis_schema::Gvk;
use portcullis_value::Field;

use crate::binding::Bound;

/// A policy, compiled.
pub(crate) struct Policy<Body> {
    pub(crate) criteria: Criteria,
    pub(crate) conditions: Conditions,
    pub(crate) param_kind: Option<Gvk>,
    pub(crate) failure_policy: FailurePolicy,
    pub(crate) field_names: FieldNames,
    pub(crate) body: Body,
}

/// The validations, or the mutations.
pub(crate) trait Body: Sized + Send + Sync {
    /// The kind of the policy.
    const KIND: &str;
    const MUTATES: bool;
    /// What only the bindings of this kind say.
    type Terms;

    fn read_terms(binding: &Field<'_>, findings: &mut Findings) -> Option<Self::Terms>;

    /// The rule of one binding. The caller fills in its scope, origin and failure policy.
    fn rule(bound: Arc<Bound<Self>>, terms: Self::Terms, policy: &str, binding: &str) -> Rule;

    fn compile(compiler: &Compiler, spec: &Field<'_>, findings: &mut Findings) -> Self;
}

impl<B: Body> Policy<B> {
    pub(crate) fn compile(spec: &Field<'_>, findings: &mut Findings) -> Self {
        let constraints = spec.get("matchConstraints");
        if !constraints.get("resourceRules").has_items() {
            findings.refuse(&constraints.get("resourceRules"), "must have at least one rule");
        }
        let failure_policy = match spec.get("failurePolicy").as_str() {
            None | Some("Fail") => FailurePolicy::Fail,
            Some("Ignore") => FailurePolicy::Ignore,
            Some(_) => {
                findings.refuse_choice(&spec.get("failurePolicy"), "Fail or Ignore");
                FailurePolicy::Fail
            }
        };
        let kind = spec.get("paramKind");
        let param_kind = Gvk::parse(kind.get("apiVersion").text(), kind.get("kind").text());
        if param_kind.is_none() && !kind.is_null() {
            findings.refuse(&kind, "must have an apiVersion like v1 or apps/v1, and a kind");
        }
        let names = Names { params: !kind.is_null(), authorizer: true, mutations: B::MUTATES };
        let mut compiler = Compiler::new(names);
        compiler.declarations().keep_literals(B::MUTATES);
        // Conditions come before the variables, and cannot use them.
        let conditions = Conditions::compile(&compiler, &spec.get("matchConditions"), findings);
        compiler.variables(&spec.get("variables"), findings);
        Self {
            criteria: Criteria::read(&constraints, findings),
            conditions,
            param_kind,
            failure_policy,
            field_names: FieldNames::of(**spec, &[], |_, _| None),
            body: B::compile(&compiler, spec, findings),
        }
    }
}
