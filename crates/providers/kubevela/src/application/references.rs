//! All that an Application names: its types, its Workflow, and the policies of its `deploy` steps.

use std::collections::HashSet;

use portcullis_admission::{Finding, Findings, Pointing};
use portcullis_value::{Field, quote};

use super::uses::Uses;
use super::{check_strictly, steps};
use crate::kinds::{self, DefinitionKind};
use crate::schema;

pub(super) fn check(spec: &Field<'_>, uses: &mut Uses<'_>, findings: &mut Findings) {
    for component in spec.get("components").items() {
        uses.check(DefinitionKind::Component, &component.get("type"), findings);
        for each in component.get("traits").items() {
            uses.check(DefinitionKind::Trait, &each.get("type"), findings);
        }
    }
    let mut policies = HashSet::new();
    for policy in spec.get("policies").items() {
        policies.insert(policy.get("name").text().to_owned());
        check_policy(&policy, uses, findings);
    }
    let (workflow, reference) = (spec.get("workflow"), spec.at(&["workflow", "ref"]));
    check_steps(&workflow, &mut policies, uses, findings);
    if !reference.is_blank()
        && let Some(stored) = uses.stored(&kinds::workflows(), &reference, findings)
    {
        within("Workflow", &reference, findings, |findings| {
            check_steps(&Field::root(stored.root()), &mut policies, uses, findings);
        });
    }
}

/// Reports what is wrong in another object at the field that names it.
fn within(
    kind: &str,
    name: &Field<'_>,
    findings: &mut Findings,
    check: impl FnOnce(&mut Findings),
) {
    let mut inner = Findings::default();
    check(&mut inner);
    findings.absorb(inner, |finding| {
        let problem = format_args!("in {kind} {}, {finding}", quote(name.text()));
        Finding::at(name.path(), Pointing::Value, problem)
    });
}

fn check_policy(policy: &Field<'_>, uses: &mut Uses<'_>, findings: &mut Findings) {
    let (type_field, properties) = (policy.get("type"), policy.get("properties"));
    let is_known = uses.check(DefinitionKind::Policy, &type_field, findings);
    if is_known && properties.is_null() && type_field.text() != "debug" {
        let found = uses.find(DefinitionKind::Policy, type_field.text());
        if found.is_none_or(|found| found.definition().at(&["spec", "scope"]).is_blank()) {
            let problem = format_args!("a policy of type {} needs them", quote(type_field.text()));
            findings.refuse(&properties, problem);
        }
    }
    if type_field.text() != "override" {
        return;
    }
    for component in properties.get("components").items() {
        let traits = component.get("traits").items().map(|each| (DefinitionKind::Trait, each));
        for (kind, item) in [(DefinitionKind::Component, component)].into_iter().chain(traits) {
            if !item.get("type").is_blank() {
                uses.check(kind, &item.get("type"), findings);
            }
        }
    }
}

/// `policies` has the names of those that are known, or have been checked.
fn check_steps(
    workflow: &Field<'_>,
    policies: &mut HashSet<String>,
    uses: &mut Uses<'_>,
    findings: &mut Findings,
) {
    for step in steps(workflow) {
        uses.check(DefinitionKind::WorkflowStep, &step.get("type"), findings);
    }
    let deploy = schema::deploy_step();
    for step in workflow.get("steps").items().filter(|step| step.get("type").text() == "deploy") {
        check_strictly(&deploy, &step.get("properties"), findings);
        for name in step.at(&["properties", "policies"]).items() {
            if policies.insert(name.text().to_owned())
                && let Some(stored) = uses.stored(&kinds::policies(), &name, findings)
            {
                within("Policy", &name, findings, |findings| {
                    check_policy(&Field::root(stored.root()), uses, findings);
                });
            }
        }
    }
}
