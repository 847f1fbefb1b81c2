//! Holds each search against going through everything.

use std::sync::Arc;

use portcullis_admission::{IndexedObjects, Listing, ObjectName, ObjectsOfKind};
use portcullis_value::Document;
use serde_json::{Value as Json, json};

use super::{IndexedPolicies, Listed};
use crate::ranking::{Precision, Subject};
use crate::{kinds, ties};

fn selectors() -> Vec<Json> {
    let expression = |operator, values: &[&str]| json!({"labelSelector": {"matchExpressions": [{"key": "app", "operator": operator, "values": values}]}});
    let ways = [
        json!({}),
        json!({"name": "a"}),
        json!({"name": "b", "labelSelector": {"matchLabels": {"app": "none"}}}),
        json!({"labelSelector": {}}),
        json!({"labelSelector": {"matchLabels": {"app": "a"}}}),
        json!({"labelSelector": {"matchLabels": {"app": "b", "tier": ""}}}),
        json!({"labelSelector": {"matchLabels": {"tier": ""}}}),
        expression("In", &["a"]),
        expression("In", &["a", "b"]),
        expression("NotIn", &["a"]),
        expression("DoesNotExist", &[]),
    ];
    let places = [("Pod", ""), ("Pod", "shop"), ("Pod", "bank"), ("Pod", "sh.*"), ("Secret", "")];
    let placed = |way: &Json| {
        places.map(|(kind, namespace)| {
            let mut selector = way.clone();
            (selector["apiVersion"], selector["kind"]) = ("v1".into(), kind.into());
            selector["namespace"] = namespace.into();
            selector
        })
    };
    ways.iter().flat_map(placed).collect()
}

/// Every fifth object is not indexed, and every seventh is gone.
fn partly_indexed(objects: impl Iterator<Item = Json>) -> IndexedObjects {
    let objects = Vec::from_iter(objects.map(|object| Arc::new(Document::from(object))));
    let first = objects.iter().enumerate().filter(|(number, _)| number % 10 != 0);
    let mut all = IndexedObjects::from(ObjectsOfKind::from_iter(first.map(|it| it.1.clone())));
    for (number, object) in objects.iter().enumerate() {
        if number % 5 == 0 || number % 7 == 0 {
            all.set(&ObjectName::of(object.root()), (number % 7 != 0).then(|| object.clone()));
        }
    }
    all
}

fn policies() -> IndexedPolicies {
    let all = selectors();
    let policy = |number: usize| {
        let mut selectors = vec![&all[number % all.len()]];
        selectors.extend((number >= 2 * all.len()).then(|| &all[number * 7 % all.len()]));
        let spec = json!({"priority": number % 2, "resourceSelectors": selectors});
        json!({"metadata": {"name": format!("p{number}")}, "spec": spec})
    };
    partly_indexed((0..3 * all.len()).map(policy)).into()
}

fn pods() -> IndexedObjects {
    let labels = [json!({"app": "a"}), json!({"app": "b", "tier": ""}), json!({"tier": 1})];
    let pod = |number: usize| {
        let (namespace, name) =
            (["shop", "bank", ""][number / 4], ["a", "b", "c", "d"][number % 4]);
        let metadata = json!({"namespace": namespace, "name": name, "labels": labels[number % 3]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata})
    };
    partly_indexed((0..12).map(pod))
}

#[test]
fn no_policy_that_selects_an_object_is_missed() {
    let policies = policies();
    for (name, pod) in pods().all().iter() {
        let subject = Subject::of(pod.root());
        let selects =
            |(_, policy): &(_, &Arc<Document>)| Precision::best(policy.root(), &subject).is_some();
        let found = policies.search(Some(""), subject.kind, |key| subject.under(key));
        let found = Vec::from_iter(policies.in_order(Some(""), found));
        let expected = Vec::from_iter(policies.objects.all().iter().filter(selects));
        assert!(!expected.is_empty() && found.len() < policies.objects.all().iter().count());
        assert_eq!(Vec::from_iter(found.into_iter().filter(selects)), expected, "{name}");
    }
}

#[test]
fn no_object_that_a_policy_selects_is_missed() {
    let (pods, policies, mut count) = (pods(), policies(), 0);
    for namespace in [None, Some("shop".to_owned())] {
        let listing = Listing { namespace, ..Listing::of(&kinds::namespaces()) };
        let fetched = Listed::Fetched(pods.all().select(&listing));
        let indexed = Listed::Indexed(listing, pods.clone());
        for (name, policy) in policies.objects.all().iter() {
            let selectors = || policy.root().at(&["spec", "resourceSelectors"]).items();
            let (mut found, mut expected) = (indexed.for_selectors(selectors()), fetched.all());
            assert_eq!(found, fetched.for_selectors(selectors()), "{name}");
            for pods in [&mut found, &mut expected] {
                pods.retain(|pod| {
                    Precision::best(policy.root(), &Subject::of(pod.root())).is_some()
                });
            }
            assert_eq!(found, expected, "{name}");
            count += found.len();
        }
    }
    assert!(count > 100);
}

#[test]
fn no_tie_is_missed() {
    let (policies, mut count) = (policies(), 0);
    for (name, policy) in policies.objects.all().iter() {
        let ties = |rival: &&Arc<Document>| ties::can_tie(policy.root(), rival.root());
        let all = policies.objects.all().iter().map(|(_, rival)| rival);
        let found = Vec::from_iter(ties::rivals(&policies, "", policy.root()).filter(ties));
        assert_eq!(found, Vec::from_iter(all.filter(ties)), "{name}");
        count += found.len();
    }
    assert!(count > 500);
}
