use super::{create, load, rows};

const TRIGGER: &str = "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}}";
const STORED: [&str; 3] = [
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: base, labels: {copy: x}}, data: {v: one}}",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: base}, data: {v: two}}",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {v: three}}",
];

/// Each ConfigMap that is written with its `data.v`, each missing source, or the failure.
fn written(namespace: Option<&str>, body: &str) -> String {
    let body = body.replace("MAP", "apiVersion: v1, kind: ConfigMap");
    let loaded = load(
        namespace,
        &format!("{{rules: [{{name: r, match: {{resources: {{kinds: [Service]}}}}, {body}}}]}}"),
    );
    create(loaded, TRIGGER, &STORED, |rules, request, environment| {
        let (_, run) = rules.generate(request, environment).remove(0);
        let objects = run.generated.objects.iter().chain(&run.generated.mutated);
        let objects = objects
            .map(|(it, object)| format!("{}={}", it.name, object.root().at(&["data", "v"]).text()));
        let missing = run.generated.missing.iter().map(|it| format!("no {}", it.name));
        Vec::from_iter(objects.chain(missing).chain(run.failure)).join(" ")
    })
}

#[test]
fn objects_follow_from_their_trigger() {
    let table = "generate: {MAP, name: '{{ request.name }}', namespace: shop, data: {data: {v: new}}} ¦ shop/web=new
        generate: {kind: ConfigMap, name: d, namespace: shop, data: {data: {v: new}}} ¦ shop/d=new
        generate: {MAP, name: d, namespace: shop, clone: {namespace: base, name: b}} ¦ shop/d=two
        generate: {MAP, name: d, namespace: shop, clone: {namespace: base, name: '*'}} ¦ no base/*
        generate: {namespace: shop, cloneList: {namespace: base, kinds: [v1/ConfigMap], selector: {matchLabels: {copy: x}}}} ¦ shop/a=one
        generate: {foreach: [{list: \"['d', 'e', 'f']\", preconditions: {all: [{key: '{{ element }}', operator: NotEquals, value: e}]}, MAP, name: '{{ element }}', namespace: shop, data: {data: {v: 'at {{ elementIndex }}'}}}]} ¦ shop/d=at 0 shop/f=at 2
        mutate: {targets: [{MAP, namespace: b*, preconditions: {all: [{key: '{{ target.data.v }}', operator: Equals, value: two}]}}], patchStrategicMerge: {data: {v: '{{ @ }} {{ request.name }}'}}} ¦ base/b=two web";
    for [body, expected] in rows(table) {
        assert_eq!(written(None, body), expected, "{body}");
    }
}

#[test]
fn a_list_is_cloned_from_one_namespace() {
    for from in ["", "*", "ba?e"] {
        let body = format!(
            "generate: {{namespace: shop, cloneList: {{namespace: '{from}', kinds: [v1/ConfigMap]}}}}"
        );
        let found = written(None, &body);
        assert!(found.contains("cloneList.namespace must name one namespace"), "{from}: {found}");
    }
}

#[test]
fn a_policy_reads_and_writes_only_its_namespace() {
    let table = "mutate: {targets: [{MAP, namespace: base}], patchStrategicMerge: {data: {v: new}}} ¦ shop/c=new
        generate: {MAP, name: d, namespace: shop, clone: {namespace: base, name: b}} ¦ it may read nothing outside the namespace
        generate: {MAP, name: d, namespace: base, data: {data: {v: new}}} ¦ it may write nothing outside the namespace";
    for [body, expected] in rows(table) {
        let found = written(Some("shop"), body);
        assert!(found.contains(expected) && !found.contains("=two"), "{body}: {found}");
    }
}
