//! Gatekeeper's objects as the team of one namespace sees them: those that bear on it, naming no other.

use portcullis_admission::{Findings, PolicyObject};
use portcullis_matching::glob::{Glob, any_matches};
use portcullis_matching::namespaces::shown_in;
use portcullis_value::{Field, Value};
use serde_json::{Value as Json, json};

use crate::criteria::Criteria;
use crate::external_data::EXTERNAL_DATA;
use crate::kinds::{CONSTRAINT_GROUP, Kind};

pub(crate) fn within(all: &[&PolicyObject], namespace: Value<'_>) -> Vec<PolicyObject> {
    let name = namespace.at(&["metadata", "name"]).text();
    let reaches = |object: &PolicyObject| {
        let criteria = object.root().at(&["spec", "match"]);
        Criteria::read(&criteria, &mut Findings::default()).reaches(namespace)
    };
    let is_constraint = |object: &PolicyObject| object.gvk.group == CONSTRAINT_GROUP;
    let constraints: Vec<_> = all.iter().filter(|one| is_constraint(one) && reaches(one)).collect();
    let bears = |object: &&&PolicyObject| match Kind::of(&object.gvk) {
        Some(Kind::Template) => {
            constraints.iter().any(|one| one.gvk.kind.eq_ignore_ascii_case(object.name()))
        }
        Some(Kind::Provider) => false,
        Some(kind) => !kind.is_mutator() || reaches(object),
        None => false,
    };
    let show = |object: &&PolicyObject| {
        shown_in(name, object, |shown| {
            if Kind::of(&object.gvk) == Some(Kind::Config)
                && let Some(entries) = shown.pointer_mut("/spec/match")
            {
                *entries = exclusions_of(name, &object.root().at(&["spec", "match"]));
            }
        })
    };
    let mut shown =
        Vec::from_iter(all.iter().filter(bears).chain(constraints.iter().copied()).map(show));
    let calls_providers = shown.iter().any(|object| {
        let spec = object.document.root().get("spec").to_json().to_string();
        spec.contains(EXTERNAL_DATA) || spec.contains("externalData")
    });
    let is_provider = |object: &&&PolicyObject| Kind::of(&object.gvk) == Some(Kind::Provider);
    shown.extend(all.iter().filter(is_provider).filter(|_| calls_providers).map(show));
    shown
}

fn exclusions_of(namespace: &str, entries: &Field<'_>) -> Json {
    let excludes = |entry: &Field<'_>| {
        let globs = Glob::read_list(&entry.get("excludedNamespaces"), &mut Findings::default());
        any_matches(&globs, namespace)
    };
    let narrow = |entry: Field<'_>| json!({"processes": *entry.get("processes"), "excludedNamespaces": [namespace]});
    entries.items().filter(excludes).map(narrow).collect()
}

#[test]
fn a_team_gets_what_selects_its_namespace_and_no_other_name() {
    use portcullis_schema::Gvk;
    use portcullis_value::Document;

    let object = |group: &str, kind: &str, name: &str, criteria: Json| {
        let version = if kind == "Config" { "v1alpha1" } else { "v1" };
        let object = json!({"metadata": {"name": name}, "spec": {"match": criteria}});
        PolicyObject {
            gvk: Gvk::new(group, version, kind),
            document: Document::from(object).into(),
        }
    };
    let constraint = |kind, name, criteria| object(CONSTRAINT_GROUP, kind, name, criteria);
    let template = |name| object("templates.gatekeeper.sh", "ConstraintTemplate", name, Json::Null);
    let excluded = |names: Json| json!({"excludedNamespaces": names, "processes": ["audit"]});
    let exclusions = json!([excluded(json!(["bank"])), excluded(json!(["bank", "sh*"]))]);
    let all = [
        object("config.gatekeeper.sh", "Config", "config", exclusions),
        template("ours"),
        template("bank"),
        constraint("Ours", "both", json!({"namespaces": ["bank", "sh*"]})),
        constraint("Ours", "rest", json!({"excludedNamespaces": ["bank"]})),
        constraint("Ours", "excluded", json!({"excludedNamespaces": ["shop"]})),
        constraint(
            "Bank",
            "labelled",
            json!({"namespaceSelector": {"matchLabels": {"a": "bank"}}}),
        ),
    ];
    let shop = Document::from(json!({"metadata": {"name": "shop"}}));
    let shown = within(&Vec::from_iter(&all), shop.root());
    assert_eq!(
        Vec::from_iter(shown.iter().map(PolicyObject::name)),
        ["config", "ours", "both", "rest"]
    );
    let criteria = |index: usize| shown[index].document.root().at(&["spec", "match"]).to_json();
    assert_eq!(criteria(0), json!([excluded(json!(["shop"]))]));
    assert_eq!([2, 3].map(criteria), [(); 2].map(|()| json!({"namespaces": ["shop"]})));
}
