//! One typical ValidatingAdmissionPolicy on a real Pod, from the parsed review to the decision.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use portcullis_admission::{
    Environment, Exemptions, Inventory, Library, Origin, PolicyObject, PolicySet, Request,
};
use portcullis_kubernetes::AdmissionPolicies;
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::Document;
use serde_json::Value as Json;

use crate::median;
use crate::support::documents;
use crate::workload::Review;

const POLICY: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: hardened}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  matchConditions:
  - {name: not-a-node, expression: "!('system:nodes' in request.userInfo.groups)"}
  variables:
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
  - expression: variables.containers.all(c, c.image.startsWith('registry.example.com/') && c.image.contains('@sha256:'))
    messageExpression: "'pin the images of ' + object.metadata.name"
  - expression: variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))
  - expression: variables.containers.all(c, has(c.resources.limits) && has(c.resources.limits.memory))
  - expression: has(object.metadata.labels) && 'team' in object.metadata.labels
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: hardened}
spec: {policyName: hardened, validationActions: [Deny]}
"#;

/// Microseconds.
fn time(work: impl Fn()) -> f64 {
    const CALLS: u32 = 5000;
    let started = Instant::now();
    (0..CALLS).for_each(|_| work());
    started.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS)
}

pub(crate) fn run() {
    let object = |json: Json| PolicyObject {
        gvk: Gvk::parse(json["apiVersion"].as_str().unwrap(), json["kind"].as_str().unwrap())
            .unwrap(),
        document: Arc::new(json.into()),
    };
    let library = Library::new(vec![Arc::new(AdmissionPolicies::new(Origin::User))]);
    let edition =
        library.load(documents(POLICY).into_iter().map(object).collect(), &Discovery::kubernetes());
    let policies = PolicySet::sharing(edition.rules, Exemptions::default());
    let facts = Inventory::new(&policies, Discovery::kubernetes());
    let environment =
        Environment { facts: &facts, deadline: None, now: SystemTime::now(), seed: [0; 16] };
    let decide = |review: &Document| {
        policies.validate(&Request::from_review(review.root(), review.size()).unwrap(), environment)
    };
    let [allowed, denied] = ["pod-allowed", "pod-denied"].map(Review::named);
    assert!(!decide(&Document::from(&denied.json)).allowed());
    let (text, review) = (allowed.as_recorded(), Document::from(&allowed.json));
    let round = || {
        let ours = time(|| assert!(decide(black_box(&review)).allowed()));
        (ours, time(|| drop(black_box(serde_json::from_str::<Json>(text)))))
    };
    let (ours, yardstick): (Vec<_>, Vec<_>) = (0..9).map(|_| round()).unzip();
    let (ours, yardstick) = (median(&ours), median(&yardstick));
    println!(
        "{ours:.1} µs a decision: {:.2} of the {yardstick:.0} µs in which serde_json parses the review",
        ours / yardstick
    );
}
