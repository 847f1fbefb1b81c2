use serde_json::json;

use super::{budget, rows, yaml};
use crate::patch::{apply_json_patch, apply_merge_patch};

#[test]
fn a_merge_patch_follows_its_anchors_and_kustomize() {
    let table = "{a: 1} ¦ {+(a): 2, +(b): 2} ¦ {a: 1, b: 2}
        {a: 1, b: 1} ¦ {a: null} ¦ {b: 1}
        {a: 1} ¦ {(a): 2, b: 2} ¦ {a: 1}
        {a: 1} ¦ {(a): 1, b: 2} ¦ {a: 1, b: 2}
        {containers: [{name: a}]} ¦ {containers: [{name: b}]} ¦ {containers: [{name: b}, {name: a}]}
        {tolerations: [{key: a}]} ¦ {tolerations: [{key: b}]} ¦ {tolerations: [{key: b}]}
        {volumes: [{name: a}, {name: b}]} ¦ {volumes: [{name: a, $patch: delete}]} ¦ {volumes: [{name: b}]}
        {volumes: [{name: a}]} ¦ {volumes: [{name: b}, {$patch: replace}]} ¦ {volumes: [{name: b}]}
        {containers: [{name: a, image: x}, {name: b, image: z}]} ¦ {containers: [{(image): z, tty: true}]} ¦ {containers: [{name: b, image: z, tty: true}, {name: a, image: x}]}
        {containers: [{name: a, image: x}]} ¦ {containers: [{<(image): z}], b: 1} ¦ {containers: [{name: a, image: x}]}
        {containers: [{name: a, image: x}]} ¦ {containers: [{<(image): x}], b: 1} ¦ {containers: [{name: a, image: x}], b: 1}
        {containers: [{name: a}, {name: b}]} ¦ {containers: [{(name): a, tty: true}, {(name): b, stdin: true}]} ¦ {containers: [{name: a, tty: true}, {name: b, stdin: true}]}";
    for [spec, patch, expected] in rows(table) {
        let pod = |spec| json!({"apiVersion": "v1", "kind": "Pod", "spec": yaml(spec)});
        let object = portcullis_value::Document::from(pod(spec));
        let patched = apply_merge_patch(object.root(), json!({"spec": yaml(patch)}), &budget());
        assert_eq!(patched.unwrap().unwrap_or(pod(spec)), pod(expected), "{patch} on {spec}");
    }
}

#[test]
fn the_lists_of_a_custom_resource_are_replaced() {
    let object = yaml("{apiVersion: shop.example/v1, kind: Cart, spec: {containers: [{name: a}]}}");
    let patch = json!({"spec": {"containers": [{"name": "b"}]}});
    let patched = apply_merge_patch(object.root(), patch.clone(), &budget()).unwrap().unwrap();
    assert_eq!(patched["spec"], patch["spec"]);
}

#[test]
fn a_json_patch_makes_parents_and_removes_what_is_missing() {
    let table = "{} ¦ {op: add, path: /a/b~1c, value: 1} ¦ {a: {b/c: 1}}
        {} ¦ {op: add, path: /a/-, value: 1} ¦ {a: [1]}
        {} ¦ {op: add, path: /a/-1/b/-1, value: 1} ¦ {a: [{b: [1]}]}
        {a: [{}, {}]} ¦ {op: add, path: /a/-1/b, value: 1} ¦ {a: [{}, {b: 1}]}
        {a: [1]} ¦ {op: remove, path: /a/3} ¦ {a: [1]}
        {} ¦ {op: remove, path: /a/b} ¦ {}
        {} ¦ {op: replace, path: /a, value: 1} ¦ 'replace operation does not apply: doc is missing path: /a'
        {} ¦ {op: add, path: /a/99999999999/b, value: 1} ¦ it used up its budget of memory";
    for [object, operation, expected] in rows(table) {
        let patched =
            apply_json_patch(yaml(object).root(), &[yaml(operation).root().to_json()], &budget());
        let found = patched
            .unwrap_or_else(|it| it.recover().unwrap_or_else(|abort| abort.to_string()).into());
        assert_eq!(found, yaml(expected).root().to_json(), "{operation} on {object}");
    }
}
