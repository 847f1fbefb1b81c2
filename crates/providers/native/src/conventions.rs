//! What reports and audits learn of our own resources.

use std::collections::{HashMap, HashSet};

use portcullis_admission::{Edition, Kind, PolicyObject};
use portcullis_provider::{Control, Conventions, Description, RuleAudit};
use portcullis_schema::Gvk;
use portcullis_value::{Value, first_few};
use serde_json::{Value as Json, json};

use crate::{built_in_templates, controls};

pub(crate) struct Native;

fn of_kind<'o>(
    objects: impl IntoIterator<Item = &'o PolicyObject>,
    kind: Kind,
) -> impl Iterator<Item = &'o PolicyObject> {
    objects.into_iter().filter(move |object| Kind::of(&object.gvk) == Some(kind))
}

fn rules<'o>(
    objects: impl IntoIterator<Item = &'o PolicyObject>,
) -> impl Iterator<Item = &'o PolicyObject> {
    let is_rule = |kind| matches!(kind, Kind::Rule | Kind::NamespaceRule);
    objects.into_iter().filter(move |object| Kind::of(&object.gvk).is_some_and(is_rule))
}

fn spec<'o>(object: &'o PolicyObject, key: &str) -> &'o str {
    object.document.root().at(&["spec", key]).text()
}

fn templates(objects: &[PolicyObject]) -> HashMap<&str, &PolicyObject> {
    let all = built_in_templates().iter().chain(of_kind(objects, Kind::PolicyTemplate));
    all.map(|each| (each.name(), each)).collect()
}

impl Conventions for Native {
    /// A Policy inherits what its template says.
    fn describe(&self, objects: &[PolicyObject]) -> Vec<Description> {
        let templates = templates(objects);
        let describe = |policy: &PolicyObject| {
            let template = templates.get(spec(policy, "template")).copied();
            let word = |key| {
                let annotated = policy.document.root().at(&["metadata", "annotations", key]).text();
                let inherited = template.map_or("", |template| spec(template, key));
                let said = [spec(policy, key), annotated, inherited];
                said.into_iter().find(|text| !text.is_empty()).unwrap_or_default().to_owned()
            };
            let (title, description) = (word("title"), word("description"));
            Description { policy: policy.name().into(), title, description }
        };
        of_kind(objects, Kind::Policy).map(describe).collect()
    }

    fn controls(&self, objects: &[PolicyObject]) -> Vec<(String, Vec<Control>)> {
        let templates = templates(objects);
        let policies: HashMap<_, _> =
            of_kind(objects, Kind::Policy).map(|each| (each.name(), each)).collect();
        let of_rule = |rule: &PolicyObject| {
            let policy = policies.get(spec(rule, "policy")).copied();
            let template = policy.and_then(|policy| templates.get(spec(policy, "template")));
            let [own, policy, template] = [Some(rule), policy, template.copied()]
                .map(|object| object.map_or(Value::null(), |one| one.document.root().get("spec")));
            (rule.id(), controls::served_by(own, policy, template))
        };
        rules(objects).map(of_rule).collect()
    }

    fn unbound(&self, given: &[PolicyObject], edition: &Edition) -> Option<String> {
        let all = edition.standings.iter().map(|standing| &standing.object);
        let named: HashSet<_> = rules(all).map(|rule| spec(rule, "policy")).collect();
        let policies = of_kind(given, Kind::Policy).map(PolicyObject::name);
        let names = first_few(policies.filter(|name| !named.contains(name)))?;
        Some(format!("a Policy does nothing without a Rule: {names}"))
    }

    /// An Exception may be for a built-in rule.
    fn may_stand_alone(&self, gvk: &Gvk) -> bool {
        Kind::of(gvk) == Some(Kind::Exception)
    }

    fn audited_rule<'o>(&self, object: &'o PolicyObject) -> Option<[&'o str; 2]> {
        rules([object]).next().map(|rule| [spec(rule, "policy"), rule.name()])
    }

    fn audit_status(&self, rule: Value<'_>, audit: &RuleAudit) -> Vec<(&'static str, Json)> {
        let mut status = json!({"observedGeneration": rule.at(&["metadata", "generation"])});
        match &audit.left_out {
            _ if audit.has_run => {
                if let Some(total) = audit.total {
                    status["violations"] = total.into();
                }
                if !audit.unread.is_empty() {
                    status["unread"] = json!(audit.unread);
                }
            }
            Some(reason) => status["leftOut"] = reason.as_str().into(),
            None => status = Json::Null,
        }
        vec![("audit", status)]
    }
}
