use serde_json::{Value as Json, json};

use super::*;

/// What a policy creates or changes because of [`POD`], or why it fails.
fn written(kind: &str, fields: &str) -> Result<Vec<Json>, String> {
    on_pod(load(kind, fields), &stored(), |rules, request, environment| {
        let (_, run) = rules.generate(request, environment).remove(0);
        let all = run.generated.objects.iter().chain(&run.generated.mutated);
        let missing = run.generated.missing.first().map(|source| format!("{source} is missing"));
        run.failure.or(missing).map_or(Ok(all.map(|(_, it)| it.root().to_json()).collect()), Err)
    })
}

fn generate(kind: &str, expression: &str) -> Result<Vec<Json>, String> {
    written(kind, &format!("generate: [{{expression: \"{expression}\"}}]"))
}

const SECRET: &str =
    "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': object.metadata.name}}";

#[test]
fn objects_and_clones_go_into_the_namespace_that_is_given() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web", "namespace": "shop"}});
    let apply = |objects: &str| {
        generate("GeneratingPolicy", &format!("generator.Apply('shop', [{objects}])"))
    };
    assert_eq!(apply(SECRET), Ok(vec![secret.clone()]));
    assert_eq!(
        generate("NamespacedGeneratingPolicy", &format!("generator.apply([{SECRET}])")),
        Ok(vec![secret])
    );
    for source in [
        "resource.Get('v1', 'configmaps', 'bank', 'c')",
        "resource.List('v1', 'configmaps', 'bank')",
    ] {
        let clones = apply(source).unwrap();
        assert_eq!(
            (clones.len(), &clones[0]["metadata"]),
            (1, &json!({"name": "c", "namespace": "shop"}))
        );
    }
    assert_eq!(
        apply("resource.Get('v1', 'configmaps', 'bank', 'z')"),
        Err("ConfigMap bank/z is missing".into())
    );
}

#[test]
fn a_namespaced_policy_writes_only_its_namespace() {
    let role = "{'apiVersion': 'rbac.authorization.k8s.io/v1', 'kind': 'ClusterRole', 'metadata': {'name': 'a'}}";
    for (arguments, said) in [
        (format!("'bank', [{SECRET}]"), "cross-namespace generation denied"),
        (format!("[{role}]"), "it may write nothing outside the namespace \"shop\""),
    ] {
        let failure =
            generate("NamespacedGeneratingPolicy", &format!("generator.Apply({arguments})"))
                .unwrap_err();
        assert!(failure.contains(said), "{failure}");
    }
}

#[test]
fn a_template_takes_values_and_never_reads_them_as_its_own() {
    let value = r#"
apiVersion: v1
kind: ConfigMap
metadata:
  name: (( object.metadata.name ))-((size(object.spec.containers)))
  namespace: shop
  labels: (( object.metadata.labels ))
data: {kept: '\(( a ))', inner: '(( "((1))" ))!', flag: yes}
---
"#;
    let render = |mode| {
        let template = json!({"interpolate": mode, "value": value});
        written("GeneratingPolicy", &format!("generate: [{{template: {template}}}]"))
            .unwrap()
            .remove(0)
    };
    let object = render("cel");
    assert_eq!(
        object["metadata"],
        json!({"name": "web-2", "namespace": "shop", "labels": {"app": "web"}})
    );
    assert_eq!(object["data"], json!({"kept": "(( a ))", "inner": "((1))!", "flag": "yes"}));
    assert_eq!(render("none")["metadata"]["labels"], "(( object.metadata.labels ))");
}

#[test]
fn evaluation_says_how_objects_are_kept() {
    let fields = format!(
        "evaluation: {{synchronize: {{enabled: true}}, orphanDownstreamOnPolicyDelete: {{enabled: true}}}},
         generate: [{{expression: \"generator.Apply('a', [{SECRET}])\"}}]"
    );
    let rules = load("GeneratingPolicy", &fields).rules;
    let how = rules[0].logic.generation().unwrap();
    assert_eq!(
        (how.synchronize, how.orphan, how.existing, how.follows_generated),
        (true, true, false, false)
    );
    assert_eq!(Vec::from_iter(how.creates.iter().map(|resource| &resource.plural)), ["secrets"]);
    assert!(!rules[0].logic.validates() && !rules[0].logic.mutates());
}

#[test]
fn a_policy_needs_the_request_if_it_can_do_something_on_a_delete() {
    for (namespace, needs_request) in [
        ("object.metadata.name", false),
        ("oldObject.metadata.name", true),
        ("request.operation == 'DELETE' ? 'a' : object.metadata.name", true),
        ("'a'", true),
    ] {
        let constraints = FOR_PODS.replace("CREATE", "CREATE, DELETE");
        let fields = format!(
            "{constraints}, generate: [{{expression: \"generator.Apply({namespace}, [])\"}}]"
        );
        let rules = load_spec("GeneratingPolicy", &fields).rules;
        assert_eq!(rules[0].needs_request().is_some(), needs_request, "{namespace}");
    }
}

#[test]
fn stored_objects_are_mutated_if_they_are_targets() {
    let rules = "resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps]}]";
    let mutation = "mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression:
        'Object{metadata: Object.metadata{annotations: {\"by\": request.object.kind + object.metadata.name}}}'}}]";
    let only_b = "targetMatchConditions: [{name: b, expression: \"object.metadata.name == 'b'\"}],";
    for (kind, constraints, more, expected) in [
        ("MutatingPolicy", rules.to_owned(), "", "Podc Poda Podb"),
        ("NamespacedMutatingPolicy", rules.to_owned(), "", "Poda Podb"),
        ("MutatingPolicy", rules.to_owned(), only_b, "Podb"),
        (
            "MutatingPolicy",
            format!("{rules}, objectSelector: {{matchLabels: {{use: web}}}}"),
            "",
            "Poda",
        ),
        (
            "MutatingPolicy",
            format!("{rules}, namespaceSelector: {{matchLabels: {{tier: gold}}}}"),
            "",
            "Poda Podb",
        ),
        (
            "MutatingPolicy",
            "expression: \"resource.Get('v1', 'configmaps', 'bank', 'c')\"".into(),
            "",
            "Podc",
        ),
        ("MutatingPolicy", String::new(), "", "Podweb"),
        (
            "MutatingPolicy",
            rules.to_owned(),
            "matchConditions: [{name: a, expression: 'false'}],",
            "",
        ),
    ] {
        let existing = "evaluation: {mutateExisting: {enabled: true}}";
        let fields =
            format!("{existing}, targetMatchConstraints: {{{constraints}}}, {more} {mutation}");
        let objects = written(kind, &fields).unwrap();
        let marks =
            objects.iter().map(|object| object["metadata"]["annotations"]["by"].as_str().unwrap());
        assert_eq!(Vec::from_iter(marks).join(" "), expected, "{constraints} {more}");
    }
}
