//! Loads policies and runs them on objects, all written in YAML.

mod functions;
mod loading;
mod writing;

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use portcullis_admission::{
    Attributes, Environment, Exemptions, Facts, Inventory, Loaded, Loader, ObjectName, Operation,
    PolicyObject, PolicySet, Request,
};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Document, Source, Value};

use crate::Cel;

const STORED: &str = "
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, labels: {use: web}}, data: {size: '2'}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: shop}}
- {apiVersion: v1, kind: ConfigMap, data: {size: '9'}, metadata: {name: c, namespace: bank, uid: u,
   ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: p}]}}";

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {app: web}},
  spec: {containers: [{name: app, image: 'app:1'}, {name: log, image: 'log:latest', ports: [{hostPort: 80}]}]}}";

const FOR_PODS: &str = "matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}";

fn yaml(text: &str) -> Document {
    let source = Source::decode(format!("#\n{text}").as_bytes()).unwrap();
    source.parse(&source.pieces()[0]).unwrap()
}

fn object(root: Value<'_>) -> PolicyObject {
    let gvk = Gvk::parse(root.get("apiVersion").text(), root.get("kind").text()).unwrap();
    PolicyObject { gvk, document: Arc::new(root.into()) }
}

/// A policy for Pods, with more fields of its spec.
fn load(kind: &str, fields: &str) -> Loaded {
    load_spec(kind, &format!("{FOR_PODS}, {fields}"))
}

fn load_spec(kind: &str, fields: &str) -> Loaded {
    let metadata = "metadata: {name: p, namespace: shop}";
    let spec = format!("spec: {{{fields}}}");
    let policy =
        yaml(&format!("{{apiVersion: policies.kyverno.io/v1, kind: {kind}, {metadata}, {spec}}}"));
    Cel::new(Arc::default()).load(&[object(policy.root())], &Discovery::kubernetes())
}

fn faults(loaded: &Loaded) -> String {
    let all = loaded.remarks.values().flat_map(|remarks| &remarks.faults);
    Vec::from_iter(all.map(ToString::to_string)).join("\n")
}

fn stored() -> Inventory {
    let mut inventory = Inventory::new(&PolicySet::default(), Discovery::kubernetes());
    for object in yaml(STORED).root().items().map(object) {
        inventory.insert(object.identity(), object.document);
    }
    inventory
}

/// Does `work` on the creation of [`POD`], on 2 January 2026 at 03:04:05.
fn on_pod<T>(
    loaded: Loaded,
    facts: &dyn Facts,
    work: impl FnOnce(&PolicySet, &Request<'_>, Environment<'_>) -> T,
) -> T {
    assert_eq!(faults(&loaded), "");
    let (pod, gvk) = (yaml(POD), &Gvk::new("", "v1", "Pod"));
    let (operation, name, user) = (Operation::Create, &ObjectName::of(pod.root()), Value::null());
    let attributes =
        Attributes { operation, gvk, plural: "pods", name, dry_run: false, user }.to_document();
    let request = Request::described(&attributes, pod.root(), Value::null(), pod.size()).unwrap();
    let now = UNIX_EPOCH + Duration::from_secs(1_767_323_045);
    let environment = Environment { facts, deadline: None, now, seed: [7; 16] };
    work(&PolicySet::new(loaded.rules, Exemptions::default()), &request, environment)
}

/// What a policy of one validation says of [`POD`], or why it does not load.
fn verdict(kind: &str, expression: &str, facts: &dyn Facts) -> String {
    let expression = serde_json::Value::from(expression);
    let loaded = load(kind, &format!("validations: [{{expression: {expression}, message: 'no'}}]"));
    if loaded.rules.is_empty() {
        return faults(&loaded);
    }
    on_pod(loaded, facts, |rules, request, environment| {
        String::from_iter(
            rules.validate(request, environment).violations.iter().map(|it| it.message()),
        )
    })
}
