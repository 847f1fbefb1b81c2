use std::sync::Arc;
use std::time::{Duration, SystemTime};

use portcullis_admission::*;
use portcullis_native::{API_VERSION, NativeLoader};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Document, Source};
use serde_json::{Value as Json, json};

pub(crate) fn yaml(text: &str) -> Json {
    let source = Source::decode(text.as_bytes()).unwrap();
    source.parse(&source.pieces()[0]).unwrap().root().to_json()
}

fn gvk(object: &Json) -> Gvk {
    Gvk::parse(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap()).unwrap()
}

pub(crate) fn policy_object(object: &Json) -> PolicyObject {
    PolicyObject { gvk: gvk(object), document: Arc::new(object.into()) }
}

pub(crate) fn own(kind: &str, name: &str, spec: &str) -> PolicyObject {
    let metadata = json!({"name": name, "generation": 2});
    policy_object(
        &json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": yaml(spec)}),
    )
}

/// The Policy `p` from a template, and its Rule `r` with further fields.
pub(crate) fn from_template(template: &str, rule: &str) -> Vec<PolicyObject> {
    with_rule(&format!("template: {template}"), rule)
}

pub(crate) fn with_rule(policy: &str, rule: &str) -> Vec<PolicyObject> {
    vec![own("Policy", "p", policy), own("Rule", "r", &format!("{{policy: p, {rule}}}"))]
}

/// A rule that refuses whatever it matches.
pub(crate) fn refusing(criteria: &str) -> Vec<PolicyObject> {
    let policy = "source: {cel: {validations: [{expression: 'false', message: refused}]}}";
    with_rule(policy, &format!("match: {{{criteria}}}"))
}

pub(crate) fn library() -> Library {
    Library::new(vec![Arc::new(NativeLoader::new(Vec::new()))])
}

pub(crate) fn load(objects: Vec<PolicyObject>) -> Edition {
    library().load(objects, &Discovery::kubernetes())
}

/// Every remark, as `fault NAME: FIELD: PROBLEM`.
pub(crate) fn remarks(edition: &Edition) -> Vec<String> {
    let mut said = Vec::new();
    for Standing { object, remarks, .. } in &edition.standings {
        for (sort, all) in [
            ("fault", &remarks.faults),
            ("missing", &remarks.missing),
            ("notice", &remarks.notices),
        ] {
            said.extend(all.iter().map(|finding| format!("{sort} {}: {finding}", object.name())));
        }
        let exempt = remarks
            .obstacles
            .iter()
            .filter(|obstacle| obstacle.state == portcullis_admission::State::Exempt);
        said.extend(
            exempt.map(|obstacle| format!("exempt {}: {}", object.name(), obstacle.finding)),
        );
    }
    said
}

/// 2030-01-01T00:00:00Z.
pub(crate) fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_893_456_000)
}

pub(crate) fn object(api_version: &str, kind: &str, labels: &str) -> Json {
    let metadata =
        json!({"name": "web", "namespace": "shop", "labels": yaml(&format!("{{{labels}}}"))});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

pub(crate) fn with(mut object: Json, path: &[&str], value: impl Into<Json>) -> Json {
    *path.iter().fold(&mut object, |json, key| &mut json[key]) = value.into();
    object
}

/// A privileged Pod.
pub(crate) fn pod(labels: &str) -> Json {
    let spec = yaml("containers: [{name: web, image: web, securityContext: {privileged: true}}]");
    with(object("v1", "Pod", labels), &["spec"], spec)
}

/// A workload of the group apps, with the labels in its template alone.
pub(crate) fn workload(kind: &str, labels: &str) -> Json {
    let pod = pod(labels);
    let template = json!({"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]});
    with(object("apps/v1", kind, ""), &["spec", "template"], template)
}

pub(crate) fn owned(object: Json) -> Json {
    with(
        object,
        &["metadata", "ownerReferences"],
        json!([{"kind": "Deployment", "controller": true}]),
    )
}

/// The `request` of a review.
pub(crate) fn request(operation: &str, new: Json, old: Json) -> Json {
    let subject = if new.is_null() { &old } else { &new };
    let gvk = gvk(subject);
    let plural = Discovery::kubernetes().find(&gvk).map(|known| known.plural.clone());
    let metadata = subject["metadata"].clone();
    let mut request = json!({
        "operation": operation, "name": metadata["name"],
        "namespace": metadata[if gvk.is_namespace() { "name" } else { "namespace" }],
        "kind": {"group": gvk.group, "version": gvk.version, "kind": gvk.kind},
        "resource": {"group": gvk.group, "version": gvk.version, "resource": plural},
        "userInfo": {"username": "ada", "groups": ["staff", "system:authenticated"]},
    });
    (request["object"], request["oldObject"]) = (new, old);
    request
}

pub(crate) fn create(object: Json) -> Json {
    request("CREATE", object, Json::Null)
}

pub(crate) fn update(new: Json, old: Json) -> Json {
    request("UPDATE", new, old)
}

pub(crate) fn scale(replicas: u32) -> Json {
    let scale = with(object("autoscaling/v1", "Scale", ""), &["spec", "replicas"], replicas);
    let parent = json!({"group": "apps", "version": "v1", "resource": "deployments"});
    with(with(update(scale.clone(), scale), &["resource"], parent), &["subResource"], "scale")
}

pub(crate) struct Gate {
    policies: PolicySet,
    inventory: Inventory,
}

impl Gate {
    #[track_caller]
    pub(crate) fn new(objects: Vec<PolicyObject>) -> Self {
        let edition = load(objects);
        let mut said = remarks(&edition);
        said.retain(|remark| !remark.starts_with("notice"));
        assert_eq!(said, [""; 0]);
        Self::of(edition)
    }

    pub(crate) fn of(edition: Edition) -> Self {
        let policies = PolicySet::sharing(edition.rules, Exemptions::default())
            .with_exceptions(edition.exceptions);
        Self { inventory: Inventory::new(&policies, Discovery::kubernetes()), policies }
    }

    pub(crate) fn storing(mut self, object: &Json) -> Self {
        let stored = policy_object(object);
        self.inventory.insert(stored.identity(), stored.document);
        self
    }

    fn run<T>(
        &self,
        request: &Json,
        stage: impl FnOnce(&PolicySet, &Request<'_>, Environment<'_>) -> T,
    ) -> T {
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let review = Document::from(review);
        let environment =
            Environment { facts: &self.inventory, deadline: None, now: now(), seed: [0; 16] };
        stage(
            &self.policies,
            &Request::from_review(review.root(), review.size()).unwrap(),
            environment,
        )
    }

    /// Each violation, as `ACTION MESSAGE`.
    pub(crate) fn judge(&self, request: &Json) -> Vec<String> {
        let violations = self.run(request, PolicySet::validate).violations;
        violations.iter().map(|v| format!("{} {}", v.action.as_str(), v.message())).collect()
    }

    #[track_caller]
    pub(crate) fn refuses(&self, request: &Json) -> bool {
        let said = self.judge(request);
        assert!(!said.concat().contains("no verdict"), "{said:?}");
        said.iter().any(|line| line.starts_with("deny"))
    }

    /// The object, or `null` if it did not change.
    #[track_caller]
    pub(crate) fn mutate(&self, request: &Json) -> Json {
        let mutation = self.run(request, PolicySet::mutate);
        assert_eq!(mutation.decision.violations, []);
        mutation.object.map_or(Json::Null, |object| object.root().to_json())
    }
}
