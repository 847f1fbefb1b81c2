//! What the kinds of policies have in common.

use std::sync::Arc;

use portcullis_admission::{Findings, Match, Rule};
use portcullis_cel::{Program, Type};
use portcullis_matching::constraints::Criteria;
use portcullis_schema::Schema;
use portcullis_value::{Document, Field, Value};

use crate::autogen::{self, Template};
use crate::bound::Bound;
use crate::compiling::{Compiling, Conditions, Extras, Uses};
use crate::loader::Lowering;

/// The validations, the mutations, or what is generated. A further kind of policy is a further `Body`.
pub(crate) trait Body: Sized + Send + Sync + 'static {
    const EXTRAS: Extras;

    fn schema() -> &'static Schema;

    /// `template` is set in an autogen copy.
    fn compile(
        spec: &Field<'_>,
        template: Option<&Template>,
        compiling: &mut Compiling<'_>,
    ) -> Self;

    /// What autogen makes of a text in the spec, or `None` if the kind has no autogen.
    fn rewriter() -> Option<autogen::Rewriter>;

    /// The policy's rule, and whether it is switched on.
    fn lower(bound: &Arc<Bound<Self>>, scope: Match, lowering: &mut Lowering<'_>) -> (Rule, bool);
}

/// A policy as it is written, or an autogen copy.
pub(crate) struct Policy<B> {
    pub(crate) criteria: Criteria,
    /// The `resourceNames` of all its rules.
    pub(crate) names: Vec<String>,
    pub(crate) conditions: Conditions,
    pub(crate) annotations: Vec<(String, Program)>,
    pub(crate) body: B,
}

/// A policy with its copies.
pub(crate) struct WithCopies<B> {
    pub(crate) own: Policy<B>,
    /// Each with the plurals that it is for.
    pub(crate) copies: Vec<(Vec<&'static str>, Policy<B>)>,
    pub(crate) uses: Uses,
}

/// One of the switches in `evaluation`.
pub fn is_enabled(spec: Value<'_>, switch: &str, by_default: bool) -> bool {
    spec.at(&["evaluation", switch, "enabled"]).present().map_or(by_default, Value::is_true)
}

pub(crate) fn check_choice(field: &Field<'_>, choices: [&str; 2], findings: &mut Findings) {
    if !field.is_blank() && !choices.contains(&field.text()) {
        findings.refuse_choice(field, choices.join(" or "));
    }
}

/// Refuses the modes in which the object is no Kubernetes object.
pub(crate) fn check_mode(mode: &Field<'_>, findings: &mut Findings) {
    if !matches!(mode.text(), "" | "Kubernetes") {
        let name = portcullis_value::quote(mode.text());
        let problem =
            format_args!("the mode {name} is not supported: only Kubernetes objects are judged");
        findings.refuse(mode, problem);
    }
}

impl<B: Body> Policy<B> {
    fn compile(
        spec: &Field<'_>,
        template: Option<&Template>,
        compiling: &mut Compiling<'_>,
    ) -> Self {
        let (constraints, variables) = (spec.get("matchConstraints"), spec.get("variables"));
        let rules = constraints.get("resourceRules");
        if !rules.has_items() {
            compiling.findings.refuse(&rules, "must have at least one rule");
        }
        // Only a MutatingPolicy's conditions may use its variables.
        let variables_come_first = B::EXTRAS == Extras::Patches;
        if variables_come_first {
            compiling.variables(&variables);
        }
        let conditions = compiling.conditions(&spec.get("matchConditions"));
        if !variables_come_first {
            compiling.variables(&variables);
        }
        let annotations = spec.get("auditAnnotations").items().filter_map(|annotation| {
            let value = annotation.get("valueExpression");
            let program = compiling.expression(&value, &[Type::String, Type::Null, Type::Dyn])?;
            Some((annotation.get("key").text().to_owned(), program))
        });
        let names = rules.items().flat_map(|rule| rule.get("resourceNames").items());
        Self {
            annotations: annotations.collect(),
            names: names.map(|name| name.text().to_owned()).collect(),
            criteria: Criteria::read(&constraints, compiling.findings),
            conditions,
            body: B::compile(spec, template, compiling),
        }
    }
}

impl<B: Body> WithCopies<B> {
    pub(crate) fn compile(spec: &Field<'_>, is_namespaced: bool, findings: &mut Findings) -> Self {
        check_choice(&spec.get("failurePolicy"), ["Fail", "Ignore"], findings);
        let mut compiling = Compiling::new(**spec, B::EXTRAS, is_namespaced, findings);
        let own = Policy::compile(spec, None, &mut compiling);
        let (uses, mut copies) = (compiling.uses, Vec::new());
        let Some(rewriter) = B::rewriter() else { return Self { own, copies, uses } };
        for (template, plurals) in autogen::controllers(**spec) {
            if !findings.is_clean() {
                break;
            }
            let copy = Document::from(template.copy(**spec, &plurals, rewriter));
            let mut said = Findings::default();
            let mut compiling = Compiling::new(**spec, B::EXTRAS, is_namespaced, &mut said);
            let policy = Policy::compile(&Field::root(copy.root()), Some(template), &mut compiling);
            if let Some(fault) = said.first_violation() {
                let problem = format_args!("in the copy for {}, {fault}", plurals.join(", "));
                findings.refuse(&spec.get("autogen"), problem);
            }
            copies.push((plurals, policy));
        }
        Self { own, copies, uses }
    }

    /// The one that may be for a resource.
    pub(crate) fn for_resource(&self, plural: &str) -> &Policy<B> {
        let copy = self.copies.iter().find(|(plurals, _)| plurals.contains(&plural));
        copy.map_or(&self.own, |(_, policy)| policy)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Policy<B>> {
        [&self.own].into_iter().chain(self.copies.iter().map(|(_, policy)| policy))
    }
}
