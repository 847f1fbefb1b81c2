//! A constraint at work: which requests it applies to, and what it finds in them.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Context, FailurePolicy, Filter, Finding, Findings, Logic, Match, Mismatch,
    Needs, ObjectRef, Operation, Purpose, Request, Rule, Stage, namespaces,
};
use portcullis_rego::Val;
use portcullis_value::{Budget, Document, Exhausted, Value};

use crate::actions::Actions;
use crate::criteria::{Criteria, KindPattern, Source};
use crate::engine::{Engine, elements};
use crate::inventory::InventoryScope;
use crate::loader::Site;
use crate::targets::targets;
use crate::template::Template;
use crate::{label, review};

pub(crate) struct Constraint {
    pub(crate) identity: ObjectRef,
    /// Why it cannot be used, if it cannot. It then fails on what could be read of its match.
    pub(crate) fault: Option<String>,
    pub(crate) template: Arc<Template>,
    pub(crate) criteria: Criteria,
    /// Those that its criteria limit it to.
    pub(crate) namespaces: Option<Vec<String>>,
    pub(crate) actions: Actions,
    pub(crate) parameters: Document,
    pub(crate) inventory_scope: InventoryScope,
}

/// One rule of a constraint. The objects of expansions that set an action have rules of their own,
/// so that a failure has that action too.
struct Enforcement {
    constraint: Arc<Constraint>,
    site: Arc<Site>,
    /// The action of those expansions.
    imposed: Option<Action>,
    only_in: Option<Vec<String>>,
}

pub(crate) fn rules(constraint: Constraint, site: &Arc<Site>) -> impl Iterator<Item = Rule> {
    let constraint = Arc::new(constraint);
    let choices = [None, Some(Action::Deny), Some(Action::Warn), Some(Action::Audit)];
    choices.into_iter().filter_map(move |imposed| rule(&constraint, site, imposed))
}

fn rule(constraint: &Arc<Constraint>, site: &Arc<Site>, imposed: Option<Action>) -> Option<Rule> {
    let Constraint { identity, template, criteria, actions, .. } = &**constraint;
    let mut kinds = if imposed.is_none() { criteria.kinds.clone() } else { Vec::new() };
    if criteria.takes(Source::Generated) {
        let parents = site.expansions.ancestors(criteria, imposed);
        kinds.extend(parents.into_iter().map(KindPattern::exactly));
    }
    if kinds.is_empty() {
        return None;
    }
    // An audit or a suite comes as a create, whatever the template's operations.
    let mut operations = template.operations.clone();
    operations.extend((!operations.contains(&Operation::Create)).then_some(Operation::Create));

    let at_admission = actions.at(Purpose::Admission).first();
    let action = at_admission.map_or(Action::Audit, |declared| imposed.unwrap_or(*declared));
    // An expansion is tried, and can fail, in any namespace.
    let only_in = criteria.exact_namespaces().filter(|_| site.expansions.0.is_empty());
    let enforcement = Arc::new(Enforcement {
        constraint: constraint.clone(),
        site: site.clone(),
        imposed,
        only_in,
    });
    let targets = targets(&kinds, &operations, Stage::Validate);
    let scope = Match::new(targets)
        .filtered(enforcement.clone(), Needs { nodes: true, ..Needs::reading([namespaces()]) });
    let failure_policy = match &template.engine {
        _ if constraint.fault.is_some() => site.failure_policy,
        Ok(Engine::Cel(cel)) if cel.forgives_errors => FailurePolicy::Ignore,
        _ => site.failure_policy,
    };
    let rule = Rule::new(&template.kind, &identity.name.name, scope, enforcement.into_logic());
    Some(Rule { action, failure_policy, objects: vec![identity.clone()], ..rule })
}

impl Filter for Enforcement {
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        budget.charge(
            self.constraint.criteria.steps_for(request) + self.site.config.steps_for(request),
        )?;
        let Constraint { template, criteria, actions, .. } = &*self.constraint;
        if request.purpose == Purpose::Admission
            && !template.operations.contains(&request.operation)
        {
            return Ok(Some(Mismatch::Operation));
        }
        if actions.at(request.purpose).is_empty() {
            return Ok(Some(Mismatch::Other("it is for other enforcement points")));
        }
        Ok(self.site.config.excludes(request, Stage::Validate).or_else(|| match self.imposed {
            _ if self.site.expansions.apply_to(request) => None,
            Some(_) => Some(Mismatch::Kind),
            None => criteria.excludes(request, Source::Original),
        }))
    }

    fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        label::ignores(context)
    }

    fn only_in(&self) -> Option<&[String]> {
        self.only_in.as_deref()
    }

    fn namespaces(&self) -> Option<Vec<String>> {
        self.constraint.namespaces.clone()
    }
}

impl Enforcement {
    fn into_logic(self: Arc<Self>) -> Arc<Logic> {
        let needs = Needs {
            discovery: self.constraint.inventory_scope.reads_discovery(),
            caller: self.constraint.template.engine.as_ref().is_ok_and(Engine::judges_caller),
            old_object: self
                .constraint
                .template
                .engine
                .as_ref()
                .is_ok_and(Engine::reads_old_object),
            ..Needs::reading(self.constraint.inventory_scope.resources())
        } | self.site.providers.needs();
        // Gatekeeper audits every constraint, with no user.
        Logic::of_shared(self, needs)
            .validating(Self::validate)
            .judging_pod_templates(Self::judges_pod_template)
            .audited(true)
            .build()
    }

    fn judges_pod_template(&self, request: &Request<'_>) -> bool {
        let criteria = &self.constraint.criteria;
        // What is found in the workload itself must not be waived by the labels of its Pods.
        (self.imposed.is_some() || criteria.excludes(request, Source::Original).is_some())
            && self.site.expansions.yield_only_pods(request, criteria, self.imposed)
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = context.request;
        let mut mismatch = Some(Mismatch::Kind);
        if self.imposed.is_none() {
            let shown = review::attributes(context)?;
            let attributes = shown.as_ref().map_or(request.attributes, |shown| shown.0.root());
            mismatch =
                self.review(&context.about(Request { attributes, ..request }), None, findings)?;
        }
        if self.site.expansions.apply_to(&request) {
            let offspring = self.site.expansions.expand(context, &self.site)?;
            for child in offspring.children.iter().filter(|child| child.action == self.imposed) {
                let about_child = context.about(child.request(&request));
                let of_child = self.review(&about_child, Some(&child.expansion), findings)?;
                mismatch = mismatch.zip(of_child).map(|(earlier, later)| earlier.max(later));
            }
        }
        mismatch.into_iter().for_each(|mismatch| findings.pass_over(mismatch));
        Ok(())
    }
}

/// One thing that an engine says.
enum Said {
    Violation(String),
    /// Gatekeeper answers this with an error, which refuses the request whatever the action.
    Fatal(String),
}

impl Enforcement {
    /// Judges one object, which `expansion` may have generated, or says why it does not match.
    fn review(
        &self,
        context: &Context<'_>,
        expansion: Option<&str>,
        findings: &mut Findings,
    ) -> Result<Option<Mismatch>, Abort> {
        let (criteria, request) = (&self.constraint.criteria, &context.request);
        let source = if expansion.is_some() { Source::Generated } else { Source::Original };
        if let Some(mismatch) = criteria.excludes(request, source) {
            return Ok(Some(mismatch));
        }
        let all_said = match criteria.selects_namespace(context)? {
            Some(false) => return Ok(Some(Mismatch::NamespaceLabels)),
            Some(true) => match self.evaluate(context)? {
                Ok(all_said) => all_said,
                Err(mismatch) => return Ok(Some(mismatch)),
            },
            None => vec![Said::Violation(format!(
                "unable to match constraints: error matching the requested object: {} :failed to run \
                 Match criteria: namespace selector for namespace-scoped object but missing Namespace",
                request.subject().at(&["metadata", "name"]).text()
            ))],
        };
        for said in all_said {
            let (message, actions) = match &said {
                Said::Violation(message) => (message, self.actions(request.purpose)),
                Said::Fatal(message) => (message, &[Action::Deny][..]),
            };
            let message = match expansion {
                Some(name) => &format!("[Implied by {name}] {message}"),
                None => message,
            };
            for action in actions {
                findings.report(Finding { action: Some(*action), ..Finding::new(message) });
            }
        }
        Ok(None)
    }

    fn actions(&self, purpose: Purpose) -> &[Action] {
        match (purpose, &self.imposed) {
            // A suite counts each violation once, and takes a denial for a review that failed.
            (Purpose::Suite, _) => &[Action::Audit],
            (_, Some(imposed)) => std::slice::from_ref(imposed),
            (_, None) => self.constraint.actions.at(purpose),
        }
    }

    fn evaluate(&self, context: &Context<'_>) -> Result<Result<Vec<Said>, Mismatch>, Abort> {
        let Constraint { template, parameters, inventory_scope, fault, .. } = &*self.constraint;
        if let Some(fault) = fault {
            return Err(Abort::NotLoaded(format!("it has faults; fix or delete it: {fault}")));
        }
        let parameters = parameters.root();
        Ok(match &template.engine {
            Ok(Engine::Cel(cel)) => cel
                .run(context, parameters)?
                .map(|messages| messages.into_iter().map(Said::Violation).collect()),
            Ok(Engine::Rego(rego)) => Ok(rego
                .run(
                    context,
                    parameters,
                    inventory_scope,
                    &self.site.providers,
                    Value::null(),
                    |set| read_violations(set, context.budget),
                )?
                .unwrap_or_else(|failure| vec![Said::Violation(failure.to_string())])),
            Err(fault) => {
                return Err(Abort::NotLoaded(format!("its template is at fault: {fault}")));
            }
        })
    }
}

/// An element without `msg` is no violation, and two with the same `msg` and `details` are one.
fn read_violations(violation: Option<Val<'_>>, budget: &Budget) -> Vec<Said> {
    let mut seen = HashSet::new();
    let said = |element: Val<'_>| {
        let message = element.field("msg")?;
        let Some(text) = message.as_str() else {
            let found = message.type_name();
            return Some(Said::Fatal(format!(
                "a violation's msg must be a string, and is of type {found}"
            )));
        };
        // If this spends the budget, the rule is aborted.
        let details = element.field("details").unwrap_or(Val::EMPTY_OBJECT).to_json(budget);
        let is_new = details.map_or(true, |details| seen.insert((text.to_owned(), details)));
        is_new.then(|| Said::Violation(text.to_owned()))
    };
    violation.and_then(elements).unwrap_or_default().into_iter().filter_map(said).collect()
}
