//! Lowers a NamespaceRule as a Rule, and confines it. It is a team's, so it can only restrict, and only
//! its own namespace. Submission runs this code too, so what is stored past the webhook gains nothing.

use std::collections::BTreeMap;

use portcullis_admission::{
    Findings, Loaded, Logic, Needs, OWN_GROUP, Obstacle, PolicyObject, RBAC_GROUP, Rule, State,
    Subject, Target, VITAL_GROUPS,
};
use portcullis_matching::namespaces::NAMESPACE_FIELDS;
use portcullis_schema::{Resource, Scope};
use portcullis_value::{Field, quote};

use crate::loader::Surroundings;
use crate::policies::Policy;
use crate::{rules, team_patterns};

const MAX_IN_NAMESPACE: usize = 20;
/// These bound what a team adds to the cost of each load.
const MAX_SPEC_BYTES: usize = 16 << 10;
const MAX_ITEMS: [(&str, usize); 9] = [
    ("kinds", 16),
    ("subresources", 8),
    ("conditions", 8),
    ("namePatterns", 4),
    ("excludedNamePatterns", 4),
    ("userPatterns", 4),
    ("excludedUserPatterns", 4),
    ("groupPatterns", 4),
    ("excludedGroupPatterns", 4),
];
/// Through the others, nodes and the scheduler do their work, and a team gets its tokens.
const SUBRESOURCES: [&str; 8] =
    ["", "attach", "ephemeralcontainers", "exec", "portforward", "proxy", "resize", "scale"];
/// Of the core group: what holds a team in, and what Kubernetes writes for itself.
const RESERVED_KINDS: [&str; 4] = ["Binding", "Event", "LimitRange", "ResourceQuota"];

pub(crate) fn load<'o>(
    objects: impl Iterator<Item = &'o PolicyObject>,
    policies: &BTreeMap<&str, Policy>,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) {
    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    for object in objects {
        by_namespace.entry(object.own_namespace().unwrap_or("")).or_default().push(object);
    }
    for (namespace, mut objects) in by_namespace {
        // The oldest stay in force. One that is not stored yet is the newest.
        objects.sort_by_key(|object| {
            let created = object.document.root().at(&["metadata", "creationTimestamp"]).as_str();
            (created.is_none(), created)
        });
        for (count, object) in objects.into_iter().enumerate() {
            if set_aside_if_deleted(object, loaded) {
                continue;
            }
            let is_fit = loaded.read(object, |root, findings| {
                if count >= MAX_IN_NAMESPACE {
                    let problem = format!("may have at most {MAX_IN_NAMESPACE} NamespaceRules");
                    findings.refuse(&root.at(&["metadata", "namespace"]), problem);
                }
                check_spec(&root.get("spec"), findings);
                Some(())
            });
            if is_fit.is_some() {
                load_one(object, namespace, policies, surroundings, loaded);
            }
        }
    }
}

pub(crate) fn is_deleted(object: &PolicyObject) -> bool {
    !object.document.root().at(&["metadata", "deletionTimestamp"]).is_null()
}

/// A team's finalizer must not keep in force what an administrator has deleted.
pub(crate) fn set_aside_if_deleted(object: &PolicyObject, loaded: &mut Loaded) -> bool {
    let is_deleted = is_deleted(object);
    if is_deleted {
        let reason = "it is deleted, and only waits for its finalizers";
        loaded.remarks_on(object).obstruct(Obstacle::new(State::Disabled, reason));
    }
    is_deleted
}

/// What can be refused before its match is compiled.
pub(crate) fn check_spec(spec: &Field<'_>, findings: &mut Findings) {
    if spec.json_size() > MAX_SPEC_BYTES {
        findings.refuse(spec, format_args!("may take at most {} KiB", MAX_SPEC_BYTES >> 10));
    }
    for field in NAMESPACE_FIELDS.map(|key| spec.at(&["match", key])) {
        if !field.is_null() {
            findings.refuse(&field, "must not be set: a NamespaceRule is for its own namespace");
        }
    }
    for (key, most) in MAX_ITEMS {
        let list = spec.at(&["match", key]);
        if list.items().count() > most {
            findings.refuse(&list, format_args!("may have at most {most} items"));
        }
    }
    team_patterns::check(&spec.get("match"), findings);
}

fn load_one(
    object: &PolicyObject,
    namespace: &str,
    policies: &BTreeMap<&str, Policy>,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) {
    let (spec, mut own) = (object.root().get("spec"), Loaded::default());
    // A team may be able to write the status, so no copy of a Policy there counts.
    let logic = rules::load(object, policies, None, surroundings, &mut own);
    let named = spec.get("policy");
    let allows = policies.get(named.text()).and_then(|policy| policy.allows_namespace_rules);
    let objection = match objection_to_policy(allows, logic.as_deref()) {
        Some(reason) => {
            Some((named.clone(), format!("the Policy {} {reason}", quote(named.text()))))
        }
        None => (own.rules.iter().chain(&own.disabled))
            .find_map(|rule| objection_to_match(rule, allows == Some(true)))
            .map(|(key, problem)| (spec.at(&["match", key]), problem)),
    };
    if let Some((field, problem)) = objection {
        // Nothing stands in for it: that would reach as far as it must not.
        return loaded.remark(object, |_, findings| findings.refuse(&field, problem));
    }
    let confine = |rule: Rule| Rule { scope: rule.scope.clone().confined_to(namespace), ..rule };
    loaded.rules.extend(own.rules.into_iter().map(confine));
    loaded.disabled.extend(own.disabled.into_iter().map(confine));
    loaded.remarks.extend(own.remarks);
}

/// The kinds that something reads, besides the request's own Namespace.
fn others_read(needs: &Needs) -> impl Iterator<Item = &Resource> {
    let kinds = needs.reads.iter().chain(&needs.reads_live).chain(&needs.reads_if_cached);
    kinds.filter(|kind| !kind.gvk.is_namespace())
}

fn objection_to_policy(allows: Option<bool>, logic: Option<&Logic>) -> Option<&'static str> {
    if allows == Some(false) {
        return Some("does not allow NamespaceRules");
    }
    let (logic, needs) = logic.map(|logic| (logic, &logic.needs))?;
    if logic.mutates() || !needs.creates.is_empty() {
        Some("mutates, and a NamespaceRule can only restrict")
    } else if logic.generation().is_some() {
        Some("generates objects, and a NamespaceRule can only restrict")
    } else if logic.has_keys() {
        Some("has unique keys, which a NamespaceRule cannot claim")
    } else if others_read(needs).any(|kind| kind.scope == Scope::Cluster) {
        Some("reads cluster-scoped objects, which a NamespaceRule cannot")
    } else {
        let reads = needs.access || others_read(needs).next().is_some();
        let reason = "reads other objects, so an administrator has to set its allowNamespaceRules";
        (reads && allows.is_none()).then_some(reason)
    }
}

/// The field at fault, and why. It goes by what the match comes to with the policy's defaults.
fn objection_to_match(rule: &Rule, may_read: bool) -> Option<(&'static str, String)> {
    let needs = rule.scope.needs();
    rule.scope.targets.iter().find_map(objection_to_target).or_else(|| {
        if needs.access && !may_read {
            return Some(("conditions", "must not use `authorizer` in a NamespaceRule".into()));
        }
        let kind = &others_read(needs).next()?.gvk.kind;
        let problem =
            format!("would take a watch on every {kind}, since a subresource lacks labels");
        Some(("labelSelector", problem))
    })
}

fn objection_to_target(target: &Target) -> Option<(&'static str, String)> {
    let subresource = target.subresource.as_deref().unwrap_or("*");
    let (group, kind, scope) = match &target.subject {
        Subject::Known(Resource { gvk, scope, .. }) => (&gvk.group, &gvk.kind, *scope),
        // It judges nothing until its CRD comes, and is then loaded anew.
        Subject::Kind { group: Some(group), kind: Some(kind) } => (group, kind, Scope::Namespaced),
        _ => return Some(("kinds", "must name each kind in a NamespaceRule, without `*`".into())),
    };
    let is_reserved = [OWN_GROUP, RBAC_GROUP].iter().chain(&VITAL_GROUPS).any(|own| own == group)
        || (group.is_empty() && RESERVED_KINDS.contains(&kind.as_str()));
    if scope == Scope::Cluster {
        Some(("kinds", format!("{kind} is not in a namespace; name only kinds that are")))
    } else if is_reserved {
        Some(("kinds", format!("only an administrator's Rule can judge {kind}")))
    } else {
        let problem = || format!("only an administrator's Rule can judge {}", quote(subresource));
        (!SUBRESOURCES.contains(&subresource)).then(|| ("subresources", problem()))
    }
}
