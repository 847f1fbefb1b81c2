//! Our own objects as the team of one namespace sees them: those that bear on it, naming no other.

use std::collections::{HashMap, HashSet};

use portcullis_admission::{Compiled, Findings, Kind, PolicyObject};
use portcullis_matching::namespaces::{name_only, shown_in};
use portcullis_value::{Field, Value};
use serde_json::{Value as Json, json};

use crate::catalogue::built_in_template;
use crate::matching::Criteria;
use crate::namespace_rules::{check_spec, is_deleted};
use crate::source_copy;

struct View<'a> {
    objects: HashMap<(Kind, &'a str), &'a PolicyObject>,
    compiled: &'a Compiled<Criteria>,
    namespace: Value<'a>,
}

fn spec<'o>(object: &'o PolicyObject, key: &str) -> Value<'o> {
    object.document.root().at(&["spec", key])
}

impl View<'_> {
    fn find(&self, kind: Kind, name: Value<'_>) -> Option<&PolicyObject> {
        self.objects.get(&(kind, name.text())).copied()
    }

    /// What cannot be read is left out, so in doubt it reaches the namespace.
    fn criteria(&self, object: &PolicyObject) -> Criteria {
        let field: Field<'_> = object.root().at(&["spec", "match"]);
        let read = || Criteria::read(&field, &mut Findings::default());
        // Apart from what the loader keeps, which has no faults.
        self.compiled.get(format!("lenient {:?}", *field), read)
    }

    fn defaults(&self, policy: &PolicyObject, copied: Option<&PolicyObject>) -> Criteria {
        let named = spec(policy, "template");
        let template = self.find(Kind::PolicyTemplate, named).or(copied);
        self.criteria(template.or(built_in_template(named.text())).unwrap_or(policy))
    }

    fn applies(&self, rule: &PolicyObject) -> bool {
        let copy = source_copy::read(rule).filter(|_| rule.own_namespace().is_none());
        let (copied_policy, copied_template) = copy.map_or((None, None), |(p, t)| (Some(p), t));
        let policy = self.find(Kind::Policy, spec(rule, "policy")).or(copied_policy.as_ref());
        let is_barred = policy.is_some_and(|policy| is_set_to(policy, false));
        let defaults = policy.map(|policy| self.defaults(policy, copied_template.as_ref()));
        !(is_barred && rule.own_namespace().is_some())
            && self.criteria(rule).over(&defaults.unwrap_or_default()).reaches(self.namespace)
    }
}

fn can_load(namespace_rule: &PolicyObject) -> bool {
    let mut findings = Findings::default();
    check_spec(&namespace_rule.root().get("spec"), &mut findings);
    findings.is_clean() && !is_deleted(namespace_rule)
}

fn is_set_to(policy: &PolicyObject, allows: bool) -> bool {
    spec(policy, "allowNamespaceRules").present().map(Value::is_true) == Some(allows)
}

/// A match for Namespaces alone selects them by their names too.
fn hide_namespaces(criteria: Option<&mut Json>, namespace: &str) {
    let Some(criteria) = criteria else { return };
    if criteria["kinds"] == json!(["Namespace"])
        && let Some(fields) = criteria.as_object_mut()
    {
        let names = ["names", "namePatterns", "excludedNames", "excludedNamePatterns"];
        fields.retain(|key, _| !names.contains(&key.as_str()));
    }
    name_only(Some(criteria), namespace);
}

pub(crate) fn within(
    all: &[&PolicyObject],
    namespace: Value<'_>,
    compiled: &Compiled<Criteria>,
) -> Vec<PolicyObject> {
    let name = namespace.at(&["metadata", "name"]).text();
    let near = all.iter().copied().filter(|one| one.own_namespace().is_none_or(|own| own == name));
    let near: Vec<_> = near.filter_map(|one| Some((Kind::of(&one.gvk)?, one))).collect();
    let of = |wanted| near.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, one)| *one);
    let objects = near.iter().map(|(kind, one)| ((*kind, one.name()), *one)).collect();
    let view = View { objects, compiled, namespace };

    let (mut rules, others): (Vec<_>, Vec<_>) = of(Kind::Rule).partition(|rule| view.applies(rule));
    rules.extend(of(Kind::NamespaceRule).filter(|rule| can_load(rule) && view.applies(rule)));
    let [used, used_by_others]: [HashSet<_>; 2] =
        [&rules, &others].map(|rules| rules.iter().map(|one| spec(one, "policy").text()).collect());
    // One that only other namespaces' Rules use is theirs, unless it is expressly for all.
    let is_offered = |policy: &PolicyObject| {
        (is_set_to(policy, true)
            || !(is_set_to(policy, false) || used_by_others.contains(policy.name())))
            && view.defaults(policy, None).reaches(namespace)
    };
    let (policies, hidden): (Vec<_>, Vec<_>) =
        of(Kind::Policy).partition(|policy| used.contains(policy.name()) || is_offered(policy));
    let made_from: HashSet<_> = policies.iter().map(|one| spec(one, "template").text()).collect();
    let templates = of(Kind::PolicyTemplate).filter(|template| made_from.contains(template.name()));

    let show = |object: &PolicyObject| {
        shown_in(name, object, |shown| {
            hide_namespaces(shown.pointer_mut("/spec/match"), name);
            let mut copy = object.document.root().at(&["status", source_copy::FIELD]).to_json();
            for part in ["/policy/spec/match", "/template/spec/match"] {
                hide_namespaces(copy.pointer_mut(part), name);
            }
            if copy.is_object() {
                shown["status"][source_copy::FIELD] = copy;
            }
        })
    };
    let mut shown: Vec<_> = templates.chain(policies.clone()).chain(rules).map(show).collect();

    let [others, hidden]: [HashSet<_>; 2] =
        [others, hidden].map(|all| all.into_iter().map(PolicyObject::name).collect());
    let is_visible = |entry: &Value<'_>| {
        let (rule, policy) = (entry.get("name").text(), entry.get("policy").text());
        rule.split_once('/').is_none_or(|(own, _)| own == name)
            && !others.contains(rule)
            && !hidden.contains(policy)
    };
    let reaches = |one: &&PolicyObject| match spec(one, "request").get("namespace").as_str() {
        Some(own) if own != name => false,
        _ => view.criteria(one).reaches(namespace),
    };
    for exception in of(Kind::Exception).filter(reaches) {
        let named: Json =
            spec(exception, "rules").items().filter(is_visible).map(Value::to_json).collect();
        if named != json!([]) {
            shown.push(shown_in(name, exception, |shown| {
                hide_namespaces(shown.pointer_mut("/spec/match"), name);
                shown["spec"]["rules"] = named;
            }));
        }
    }
    // The rest of what is in the namespace is the team's own.
    let own = near.iter().filter(|(kind, _)| kind.is_namespaced() && *kind != Kind::NamespaceRule);
    shown.extend(own.map(|(_, one)| (*one).clone()));
    shown
}
