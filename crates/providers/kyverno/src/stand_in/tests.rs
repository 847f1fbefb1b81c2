use std::time::UNIX_EPOCH;

use portcullis_admission::{
    Attributes, Environment, Exemptions, Inventory, Loaded, Loader, ObjectName, Operation,
    PolicySet, Request,
};
use portcullis_kyverno_common::plural;
use portcullis_schema::Gvk;
use portcullis_value::Source;

use super::*;
use crate::Kyverno;

/// Each is an operation, a namespace and an object.
const REQUESTS: &str = "
pod: [CREATE, shop, {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: r.example/a}]}}]
bank: [CREATE, bank, {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: other}]}}]
delete: [DELETE, shop, {apiVersion: v1, kind: Pod}]
deployment: [CREATE, shop, {apiVersion: apps/v1, kind: Deployment}]
secret: [UPDATE, shop, {apiVersion: v1, kind: Secret}]
itself: [UPDATE, '', {apiVersion: kyverno.io/v1, kind: ClusterPolicy}]
system: [CREATE, kube-public, {apiVersion: v1, kind: Pod}]";

/// The names of the requests that are denied, the kind of a faulty policy, and its spec.
const CASES: &str = "
- [bank deployment pod, ClusterPolicy, {rules: [{name: a, $PODS, $FAULTY}]}]
- [bank deployment pod, ClusterPolicy, {rules: [{$PODS, $FAULTY}, {$PODS, $FAULTY}]}]
- [deployment pod, Policy, {rules: [{name: a, $PODS, $FAULTY}]}]
- [deployment pod secret, Policy, {rules: [{name: a, match: {resources: {kinds: ['*']}}, $FAULTY}]}]
- [bank deployment pod secret, ClusterPolicy, {rules: [{name: a, match: {resources: {kinds: ['*']}}, $FAULTY}]}]
- ['', ClusterPolicy, {failurePolicy: Ignore, rules: [{name: a, $PODS, $FAULTY}]}]
- ['', ClusterPolicy, {admission: false, rules: [{name: a, $PODS, $FAULTY}]}]
- ['', ClusterPolicy, {rules: [{name: a, $PODS, validate: {patern: {}}}]}]
- ['', ClusterPolicy, {rules: [{name: a, mach: {resources: {kinds: [Pod]}}, $FAULTY}]}]
- ['', ClusterPolicy, {validationFailureAction: Enforce, rules: [{name: a, $PODS, generate: {a: b}}]}]
- [bank deployment pod, ClusterPolicy, {rules: [{name: a, $PODS, mutate: {a: b}}]}]
- [bank pod, ClusterPolicy, {rules: [{name: a, $PODS, $FAULTY}, {name: b, $PODS, generate: {a: b}}]}]
- [bank delete deployment pod, ClusterPolicy, {validationFailureAction: Enforce, a: b, rules: [{name: a, $PODS, validate: {deny: {}}}]}]
- [bank, ClusterPolicy, {validationFailureActionOverrides: [{action: Enforce, namespaces: [bank]}], rules: [{name: a, $PODS, validate: {a: b}}]}]
- [bank deployment pod, ClusterPolicy, {validationFailureActionOverrides: [{action: Enforce, a: b}], rules: [{name: a, $PODS, validate: {a: b}}]}]
- [bank, ClusterPolicy, {rules: [{name: a, match: {any: [{resources: {kinds: [Pod, '*'], namespaces: [bank], selector: 1}}]}, $FAULTY}]}]
- ['', ClusterPolicy, {rules: [{name: a, match: {resources: {kinds: ['*'], namespace: bank}}, $FAULTY}]}]
- [bank, ClusterPolicy, {rules: [{name: a, $PODS, exclude: {any: [{resources: {namespaces: [shop]}}, {resources: {namespaces: [bank], a: b}}]}, $FAULTY}]}]
- [bank, ClusterPolicy, {rules: [{name: a, $PODS, $IN_BANK, $FAULTY}]}]
- [bank deployment pod, ClusterPolicy, {rules: [{name: a, $PODS, context: [{a: b}], $IN_BANK, $FAULTY}]}]
- [bank, ClusterPolicy, {webhookConfiguration: {$CONDITIONS}, rules: [{name: a, $PODS, $FAULTY}]}]
- [pod, ClusterPolicy, {rules: [{name: a, $PODS, verifyImages: [{failureAction: Enforce, type: Notary, imageReferences: [r.example/*]}]}]}]
- [bank deployment pod, ClusterPolicy, {rules: [{name: a, $PODS, verifyImages: [{failureAction: Enforce, imageReference: r.example/*}]}]}]
- [bank deployment pod, ValidatingPolicy, {$RULES, validations: [{expression: '('}]}]
- [deployment pod, NamespacedValidatingPolicy, {$RULES, validations: [{expression: '('}]}]
- [bank pod, ValidatingPolicy, {$RULES, autogen: {podControllers: {controllers: []}}, a: b}]
- [bank, ValidatingPolicy, {$RULES, $CONDITIONS}]
- [secret, ValidatingPolicy, {matchConstraints: {resourceRules: [{resources: [secrets, '*']}], objectSelector: 1}}]
- ['', ValidatingPolicy, {$RULES, a: b, validationActions: [Warn]}]
- ['', ValidatingPolicy, {$RULES, a: b, failurePolicy: Ignore}]
- ['', ValidatingPolicy, {$RULES, evaluation: {mode: JSON}}]
- [bank deployment pod, ImageValidatingPolicy, {$RULES, attestors: [{name: a, notary: {a: b}}]}]
- [bank deployment pod, MutatingPolicy, {$RULES, mutations: [{patchType: a}]}]
- ['', MutatingPolicy, {$RULES, a: b, targetMatchConstraints: {expression: a}}]
- ['', GeneratingPolicy, {$RULES, a: b}]";

fn yaml(text: &str) -> Document {
    let parts = [
        ("$PODS", "match: {any: [{resources: {kinds: [Pod]}}]}"),
        ("$FAULTY", "validate: {failureAction: Enforce, manifests: {a: b}}"),
        (
            "$IN_BANK",
            "preconditions: [{key: '{{request.namespace}}', operator: Equals, value: bank}]",
        ),
        (
            "$CONDITIONS",
            "matchConditions: [{expression: '('}, {expression: request.namespace == 'bank'}]",
        ),
        (
            "$RULES",
            "matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}",
        ),
    ];
    let text = parts.iter().fold(text.to_owned(), |text, (name, part)| text.replace(name, part));
    let source = Source::decode(format!("#\n{text}").as_bytes()).unwrap();
    source.parse(&source.pieces()[0]).unwrap()
}

fn object(kind: Kind, name: &str, spec: Value<'_>) -> PolicyObject {
    let (gvk, mut metadata) = (kind.resource().gvk, json!({"name": name}));
    if kind.is_namespaced() {
        metadata["namespace"] = "shop".into();
    }
    let object = json!({"apiVersion": gvk.api_version(), "kind": gvk.kind, "metadata": metadata, "spec": spec});
    PolicyObject { gvk, document: Arc::new(object.into()) }
}

fn load(objects: &[PolicyObject]) -> Loaded {
    let settings = Settings { exception_namespaces: vec!["shop".into()], ..Settings::default() };
    Kyverno::new(settings).load(objects, &Discovery::kubernetes())
}

/// The names of the requests that are denied, each for the faults of the policy `p`.
fn denied(loaded: Loaded) -> String {
    denied_for(loaded, "it has faults; fix that, or delete the ", "Policy \"p\"")
}

fn denied_for(loaded: Loaded, start: &str, end: &str) -> String {
    let start = format!("the rule reached no verdict: {start}");
    let (rules, requests) = (PolicySet::new(loaded.rules, Exemptions::default()), yaml(REQUESTS));
    let facts = &Inventory::new(&rules, Discovery::kubernetes());
    let environment = Environment { facts, deadline: None, now: UNIX_EPOCH, seed: [0; 16] };
    let is_denied = |(_, written): &(&str, Value<'_>)| {
        let [operation, namespace, object] = [0, 1, 2].map(|at| written.item(at).unwrap());
        let gvk = &Gvk::parse(object.get("apiVersion").text(), object.get("kind").text()).unwrap();
        let (operation, plural) = (Operation::parse(operation.text()).unwrap(), &plural(&gvk.kind));
        let (name, user) = (&ObjectName::new(namespace.text(), "p"), Value::null());
        let attributes =
            Attributes { operation, gvk, plural, name, dry_run: false, user }.to_document();
        let [new, old] = [Operation::Delete, Operation::Create]
            .map(|without| if operation == without { Value::null() } else { object });
        let request = &Request::described(&attributes, new, old, 0).unwrap();
        let stages =
            [rules.mutate(request, environment).decision, rules.validate(request, environment)];
        for message in stages.iter().flat_map(|it| &it.violations).map(|it| it.message()) {
            assert!(message.starts_with(&start) && message.ends_with(end), "{message}");
        }
        stages.iter().any(|decision| !decision.allowed())
    };
    let mut names = Vec::from_iter(requests.root().entries().filter(is_denied).map(|it| it.0));
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn a_faulty_policy_fails_where_it_may_have_denied() {
    for case in yaml(CASES).root().items() {
        let [expected, kind, spec] = [0, 1, 2].map(|at| case.item(at).unwrap());
        let kind = Kind::ALL.into_iter().find(|known| known.name() == kind.text()).unwrap();
        let policy = [object(kind, "p", spec)];
        let loaded = load(&policy);
        let remarks = &loaded.remarks[&policy[0].identity()];
        assert!(!remarks.faults.is_empty(), "{case:?}");
        assert_eq!(remarks.has_stand_in, !expected.is_blank(), "{case:?}");
        assert_eq!(denied(loaded), expected.text(), "{case:?}");
    }
}

#[test]
fn its_exceptions_still_hold() {
    let specs = yaml(
        "- {rules: [{name: a, $PODS, $FAULTY}]}
- {exceptions: [{policyName: p, ruleNames: ['*a']}], match: {any: [{resources: {namespaces: [shop]}}]}}
- {$RULES, a: b}
- {policyRefs: [{kind: ValidatingPolicy, name: p}], matchConditions: [{name: a, expression: request.namespace == 'shop'}]}",
    );
    let kinds =
        [Kind::ClusterPolicy, Kind::ClassicException, Kind::ValidatingPolicy, Kind::CelException];
    let objects = kinds.into_iter().zip(specs.root().items());
    let objects = Vec::from_iter(objects.map(|(kind, spec)| object(kind, "p", spec)));
    assert_eq!(denied(load(&objects)), "bank");
}

#[test]
fn a_faulty_global_context_entry_is_not_taken_for_a_missing_one() {
    let policy =
        yaml(r#"{$RULES, validations: [{expression: "globalContext.Get('banned') == null"}]}"#);
    let objects = [
        object(Kind::ValidatingPolicy, "p", policy.root()),
        object(Kind::GlobalContextEntry, "banned", yaml("{kubernetesResource: {}}").root()),
    ];
    assert_eq!(denied(load(&objects[..1])), "");
    let reason = "the GlobalContextEntry \"banned\" has faults";
    assert_eq!(denied_for(load(&objects), "", reason), "bank deployment pod");
}

#[test]
fn a_policy_that_is_too_large_for_its_namespace_fails_there() {
    let validate =
        format!("{{failureAction: Enforce, message: {}, deny: {{}}}}", "a".repeat(300_000));
    let spec = yaml(&format!("{{rules: [{{name: a, $PODS, validate: {validate}}}]}}"));
    assert_eq!(denied(load(&[object(Kind::Policy, "p", spec.root())])), "delete deployment pod");
}
