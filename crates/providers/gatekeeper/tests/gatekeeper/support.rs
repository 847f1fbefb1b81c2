use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{
    Attributes, Decision, Edition, Environment, Exemptions, Finding, Inventory, Library,
    ObjectName, Operation, PolicyObject, PolicySet, Purpose, Request, Rule,
};
use portcullis_gatekeeper::{Gatekeeper, Settings};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

pub(crate) fn object(api_version: &str, kind: &str, name: &str, spec: Json) -> Json {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {}});
    object["spec"] = spec;
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    object["metadata"]["name"] = name.into();
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    object
}

/// `object` with a value at a JSON pointer, whose parent exists.
pub(crate) fn with(mut object: Json, pointer: &str, value: Json) -> Json {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[key] = value;
    object
}

pub(crate) fn pod(name: &str) -> Json {
    object("v1", "Pod", name, json!({"containers": [{"name": "app", "image": "app:1"}]}))
}

pub(crate) fn namespace(name: &str, labels: Json) -> Json {
    with(object("v1", "Namespace", name, json!({})), "/metadata/labels", labels)
}

/// A template of the kind Gate.
pub(crate) fn template(mut target: Json) -> Json {
    target["target"] = "admission.k8s.gatekeeper.sh".into();
    let spec = json!({"crd": {"spec": {"names": {"kind": "Gate"}}}, "targets": [target]});
    object("templates.gatekeeper.sh/v1", "ConstraintTemplate", "gate", spec)
}

pub(crate) fn rego(rules: &str) -> Json {
    template(json!({"rego": format!("package gate\n{rules}")}))
}

/// A template whose one violation is the value of a Rego term.
pub(crate) fn showing(term: &str) -> Json {
    rego(&format!("violation[{{\"msg\": sprintf(\"%v\", [{term}])}}] {{ true }}"))
}

pub(crate) fn cel(source: Json) -> Json {
    template(json!({"code": [with(json!({"engine": "K8sNativeValidation"}), "/source", source)]}))
}

pub(crate) fn constraint(spec: Json) -> Json {
    object("constraints.gatekeeper.sh/v1beta1", "Gate", "rule", spec)
}

pub(crate) fn config(spec: Json) -> Json {
    object("config.gatekeeper.sh/v1alpha1", "Config", "gatekeeper-system/config", spec)
}

/// A mutator for Pods.
pub(crate) fn mutator(kind: &str, name: &str, location: &str, parameters: Json) -> Json {
    let mut spec = with(json!({"location": location}), "/parameters", parameters);
    if kind != "AssignMetadata" {
        spec["applyTo"] = json!([{"groups": [""], "versions": ["v1"], "kinds": ["Pod"]}]);
    }
    object("mutations.gatekeeper.sh/v1alpha1", kind, name, spec)
}

pub(crate) fn assign(name: &str, location: &str, value: Json) -> Json {
    let kind = if location.starts_with("metadata.") { "AssignMetadata" } else { "Assign" };
    mutator(kind, name, location, json!({"assign": with(json!({}), "/value", value)}))
}

pub(crate) fn parsed(object: &Json) -> PolicyObject {
    let text = |key: &str| object[key].as_str().unwrap();
    let gvk = Gvk::parse(text("apiVersion"), text("kind")).unwrap();
    PolicyObject { gvk, document: Arc::new(object.into()) }
}

pub(crate) fn library(settings: Settings) -> Library {
    Library::new(vec![Arc::new(Gatekeeper::new(settings))])
}

pub(crate) fn load(objects: &[Json], settings: Settings) -> Edition {
    library(settings).load(objects.iter().map(parsed).collect(), &Discovery::kubernetes())
}

/// What the loader says: the faults with what is missing, and the notices.
pub(crate) fn remarks(objects: &[Json]) -> (Vec<String>, Vec<String>) {
    let edition = load(objects, Settings::default());
    let all = edition.standings.iter().map(|standing| &standing.remarks);
    let faults = all.clone().flat_map(|remarks| remarks.faults.iter().chain(&remarks.missing));
    let notices = all.flat_map(|remarks| &remarks.notices);
    (faults.map(Finding::to_string).collect(), notices.map(Finding::to_string).collect())
}

/// Rules, a cluster, and the way in which requests are sent.
pub(crate) struct World {
    pub(crate) policies: PolicySet,
    inventory: Inventory,
    pub(crate) purpose: Purpose,
    pub(crate) operation: Operation,
    /// The plural in the URL, and the subresource.
    pub(crate) path: (&'static str, &'static str),
}

impl World {
    /// The policies must have no faults.
    #[track_caller]
    pub(crate) fn new(objects: &[Json]) -> Self {
        assert_eq!(remarks(objects).0, [""; 0]);
        Self::set_up(objects, Settings::default())
    }

    pub(crate) fn set_up(objects: &[Json], settings: Settings) -> Self {
        Self::of(load(objects, settings).rules.to_vec())
    }

    pub(crate) fn of(rules: Vec<Rule>) -> Self {
        let policies = PolicySet::new(rules, Exemptions::default());
        let inventory = Inventory::new(&policies, Discovery::kubernetes());
        let (purpose, operation) = (Purpose::Admission, Operation::Create);
        Self { policies, inventory, purpose, operation, path: ("", "") }
    }

    pub(crate) fn holding(mut self, objects: &[Json]) -> Self {
        objects
            .iter()
            .map(parsed)
            .for_each(|object| self.inventory.insert(object.identity(), object.document));
        self
    }

    pub(crate) fn send<T>(
        &self,
        object: &Json,
        stage: impl Fn(&Request<'_>, Environment<'_>) -> T,
    ) -> T {
        let PolicyObject { gvk, document } = parsed(object);
        let (root, user) = (document.root(), Document::from(json!({"username": "ada"})));
        let attributes = Attributes {
            operation: self.operation,
            gvk: &gvk,
            plural: self.path.0,
            name: &ObjectName::of(root),
            dry_run: false,
            user: user.root(),
        }
        .to_document();
        let (new, old) = match self.operation {
            Operation::Create | Operation::Connect => (root, Value::null()),
            Operation::Update => (root, root),
            Operation::Delete => (Value::null(), root),
        };
        let request = Request::described(&attributes, new, old, document.size()).unwrap();
        let environment = Environment {
            facts: &self.inventory,
            deadline: None,
            now: SystemTime::now(),
            seed: [0; 16],
        };
        stage(&Request { purpose: self.purpose, subresource: self.path.1, ..request }, environment)
    }

    /// The violations, as `action: message`.
    pub(crate) fn judge(&self, object: &Json) -> Vec<String> {
        said(
            &self.send(object, |request, environment| self.policies.validate(request, environment)),
        )
    }

    pub(crate) fn mutate(&self, object: &Json) -> Result<Json, Vec<String>> {
        let mutation =
            self.send(object, |request, environment| self.policies.mutate(request, environment));
        match said(&mutation.decision) {
            none if none.is_empty() => {
                Ok(mutation.object.map_or(object.clone(), |new| new.root().to_json()))
            }
            violations => Err(violations),
        }
    }
}

fn said(decision: &Decision) -> Vec<String> {
    decision
        .violations
        .iter()
        .map(|violation| format!("{}: {}", violation.action.as_str(), violation.message()))
        .collect()
}

pub(crate) const NONE: [&str; 0] = [];
