//! Judging what is stored already: each object as a dry-run create by nobody.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use portcullis_schema::{Resource, Scope};
use portcullis_value::{Budget, Document, Value};

use crate::{
    Attributes, Conversion, Decision, Environment, Excepted, Mismatch, ObjectName, Operation,
    Origin, PolicySet, Purpose, Request, Rule, Violation,
};

/// A rule of which stored objects say nothing.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct LeftOut {
    /// See [`Rule::policy`].
    pub policy: String,
    /// See [`Rule::name`].
    pub rule: String,
    pub reason: String,
}

/// The rules that can judge a stored object.
pub struct Audit {
    policies: PolicySet,
    /// The guards that fill in what they go on to require.
    defaults: PolicySet,
    left_out: Vec<LeftOut>,
    /// With the position of each exception.
    without_exceptions: OnceLock<(PolicySet, HashMap<Arc<str>, usize>)>,
}

fn judges_creates(rule: &Rule) -> bool {
    rule.scope.targets.iter().any(|target| {
        target.operations.contains(&Operation::Create)
            && target.subresource.as_deref().is_none_or(str::is_empty)
    })
}

fn is_audited(rule: &Rule) -> bool {
    rule.logic.validates()
        && rule.logic.is_audited()
        && !rule.scope.needs.caller
        && judges_creates(rule)
}

/// `None` if no rule has any.
fn with_audited_targets(all: &PolicySet) -> Option<PolicySet> {
    all.rules().iter().find(|rule| !rule.scope.audited_targets.is_empty())?;
    let mut rules = all.rules().to_vec();
    for scope in rules.iter_mut().map(|rule| &mut rule.scope) {
        scope.targets.append(&mut scope.audited_targets);
    }
    Some(all.with_rules(rules))
}

fn left_out(rule: &Rule) -> Option<LeftOut> {
    // A guard that is not audited is about requests, and nobody expects findings of it.
    let reason = if is_audited(rule) || rule.origin == Origin::Guard {
        return None;
    } else if !rule.logic.validates() && rule.logic.generation().is_some() {
        "it only generates"
    } else if !rule.logic.validates() {
        "it only mutates"
    } else if rule.judges_caller() {
        "it depends on who is asking"
    } else if rule.logic.is_audited() {
        "it does not judge the creation of objects"
    } else {
        return None;
    };
    Some(LeftOut { policy: rule.policy.clone(), rule: rule.name.clone(), reason: reason.into() })
}

/// Runs `work` on the request that stands for a stored object.
fn as_request<T>(
    resource: &Resource,
    name: &ObjectName,
    object: &Document,
    work: impl FnOnce(Request<'_>) -> T,
) -> T {
    let (gvk, plural) = (&resource.gvk, resource.plural.as_str());
    let (operation, user) = (Operation::Create, Value::null());
    let attributes = Attributes { operation, gvk, plural, name, dry_run: true, user }.to_document();
    let attributes = attributes.root();
    work(Request {
        purpose: Purpose::Audit,
        conversion: Conversion::Offline,
        operation,
        group: &gvk.group,
        version: &gvk.version,
        kind: &gvk.kind,
        resource_group: &gvk.group,
        resource: plural,
        subresource: "",
        namespace: attributes.get("namespace").text(),
        name: &name.name,
        dry_run: true,
        user: attributes.get("userInfo"),
        attributes,
        object: object.root(),
        old_object: Value::null(),
        size: object.size(),
    })
}

fn as_any_request<T>(resource: &Resource, work: impl FnOnce(Request<'_>) -> T) -> T {
    let namespace = if resource.scope == Scope::Namespaced { "any" } else { "" };
    as_request(resource, &ObjectName::new(namespace, "any"), &Document::default(), work)
}

impl Audit {
    /// Sorts out the rules that a stored object cannot answer to.
    pub fn new(all: &PolicySet) -> Self {
        let widened = with_audited_targets(all);
        let all = widened.as_ref().unwrap_or(all);
        let mut left_out: Vec<_> = all.rules().iter().filter_map(left_out).collect();
        left_out.dedup();
        let defaults = all.only(|rule| rule.origin == Origin::Guard && rule.logic.mutates());
        Self {
            policies: all.only(is_audited),
            defaults,
            left_out,
            without_exceptions: OnceLock::new(),
        }
    }

    /// The rules that it runs.
    pub fn policies(&self) -> &PolicySet {
        &self.policies
    }

    /// Those that it does not.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// The rules that can apply to some object of a resource.
    pub fn rules_for(&self, resource: &Resource) -> Vec<&Rule> {
        as_any_request(resource, |request| {
            let applies = |rule: &&Rule| {
                // Any other mismatch may be due to the made-up name.
                let is_for_others = matches!(
                    rule.scope.excludes(&request, &Budget::for_trial(0, None)).ok().flatten(),
                    Some(
                        Mismatch::Kind
                            | Mismatch::Subresource
                            | Mismatch::Operation
                            | Mismatch::Scope
                    )
                );
                !is_for_others && self.policies.shields(rule, &request).is_none()
            };
            self.policies.rules_for(resource).filter(applies).collect()
        })
    }

    /// Of the served versions of a kind, the one that most rules can judge as it is, then that most
    /// of them name, then the first.
    pub fn best_version<'r>(&self, versions: Vec<&'r Resource>) -> Option<&'r Resource> {
        versions.into_iter().rev().max_by_key(|version| {
            let mut rules = self.rules_for(version);
            as_any_request(version, |request| {
                rules.retain(|r| {
                    !r.scope.filter.as_ref().is_some_and(|f| f.needs_conversion(&request))
                });
            });
            let names =
                |rule: &&&Rule| rule.scope.resources().any(|resource| resource.gvk == version.gvk);
            (rules.len(), rules.iter().filter(names).count())
        })
    }

    /// The verdict on a stored object. It has no effects, and quotes no Secret.
    ///
    /// No user's mutation is applied: what it would mend is still wrong in the stored object.
    pub fn judge(
        &self,
        resource: &Resource,
        object: &Document,
        environment: Environment<'_>,
    ) -> Decision {
        self.judge_by(&self.policies, resource, object, environment)
    }

    /// The same, with the violations that exceptions hide. To find those, it judges a second time.
    pub fn judge_for_report(
        &self,
        resource: &Resource,
        object: &Document,
        environment: Environment<'_>,
    ) -> Decision {
        let mut decision = self.judge(resource, object, environment);
        if decision.applied.iter().all(|applied| applied.exception.is_none()) {
            return decision;
        }
        let exceptions = self.policies.exceptions();
        let (bare, positions) = self.without_exceptions.get_or_init(|| {
            let names = exceptions.iter().map(|exception| exception.name.clone());
            (self.policies.only(|_| true).with_exceptions(Vec::new()), names.zip(0..).collect())
        });
        let waived: HashMap<_, _> = (decision.applied.iter().rev())
            .filter_map(|one| Some(((&*one.policy, &*one.rule), one.exception.as_ref()?)))
            .collect();
        let still_violated: HashSet<_> = decision.violations.iter().map(|one| &*one.rule).collect();
        let excepted = |violation: Violation| {
            let name = Arc::clone(waived.get(&(&*violation.policy, &*violation.rule))?);
            let exception = &exceptions[*positions.get(&name)?];
            // No exception covers a unique key.
            let stays = still_violated.contains(&*violation.rule)
                && decision.violations.contains(&violation);
            (!stays).then(|| Excepted {
                violation,
                exception: name,
                reason: exception.reason.clone(),
                approver: exception.approver.clone(),
                expires: exception.expires,
            })
        };
        let otherwise = self.judge_by(bare, resource, object, environment).violations;
        decision.excepted = otherwise.into_iter().filter_map(excepted).collect();
        decision
    }

    fn judge_by(
        &self,
        policies: &PolicySet,
        resource: &Resource,
        object: &Document,
        environment: Environment<'_>,
    ) -> Decision {
        as_request(resource, &ObjectName::of(object.root()), object, |request| {
            let defaulted = self.defaults.mutate(&request, environment).object;
            let object = defaulted.as_ref().map_or(request.object, Document::root);
            let mut decision = policies.validate(&Request { object, ..request }, environment);
            if request.is_secret() {
                decision.withhold_messages(request.object);
            }
            decision
        })
    }
}
