//! Whole policies are also among the acceptance cases of the binary.

mod conditions;
mod generation;
mod loading;
mod patches;
mod patterns;
mod variables;

use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{
    Attributes, Environment, Exemptions, Inventory, Loaded, Loader, ObjectName, Operation,
    PolicyObject, PolicySet, Request,
};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Budget, Document, Source};
use serde_json::json;

use crate::Classic;

fn yaml(text: &str) -> Document {
    let source = Source::decode(text.as_bytes()).unwrap();
    source.parse(&source.pieces()[0]).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn budget() -> Budget {
    Budget::for_input(0, None)
}

fn typed(document: Document) -> PolicyObject {
    let root = document.root();
    let gvk = Gvk::parse(root.get("apiVersion").text(), root.get("kind").text()).unwrap();
    PolicyObject { gvk, document: document.into() }
}

/// The cells of each line of a table.
fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    let lines = table.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| Vec::from_iter(line.split(" ¦ ")).try_into().unwrap())
}

/// A ClusterPolicy `p`, or with a namespace a Policy.
fn load(namespace: Option<&str>, spec: &str) -> Loaded {
    let kind = if namespace.is_some() { "Policy" } else { "ClusterPolicy" };
    let metadata = json!({"name": "p", "namespace": namespace});
    let policy = json!({"apiVersion": "kyverno.io/v1", "kind": kind, "metadata": metadata, "spec": yaml(spec)});
    Classic::new(Arc::default()).load(&[typed(policy.into())], &Discovery::kubernetes())
}

/// Lets `decide` judge the creation of an object, beside some that are stored.
fn create<T>(
    loaded: Loaded,
    object: &str,
    stored: &[&str],
    decide: impl FnOnce(&PolicySet, &Request<'_>, Environment<'_>) -> T,
) -> T {
    let faults = Vec::from_iter(loaded.remarks.values().flat_map(|remarks| &remarks.faults));
    assert!(faults.is_empty(), "{faults:?}");
    let policies = PolicySet::new(loaded.rules, Exemptions::default());
    let mut facts = Inventory::new(&policies, Discovery::kubernetes());
    for object in stored.iter().map(|text| typed(yaml(text))) {
        facts.insert(object.identity(), object.document);
    }
    let PolicyObject { gvk, document } = typed(yaml(object));
    let (name, user) = (&ObjectName::of(document.root()), yaml("{username: ann}"));
    let (operation, user) = (Operation::Create, user.root());
    let attributes =
        Attributes { operation, gvk: &gvk, plural: "", name, dry_run: false, user }.to_document();
    let nothing = Document::default();
    let request = Request::described(&attributes, document.root(), nothing.root(), document.size());
    let environment =
        Environment { facts: &facts, deadline: None, now: SystemTime::UNIX_EPOCH, seed: [0; 16] };
    decide(&policies, &request.unwrap(), environment)
}
