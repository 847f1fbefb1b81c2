//! Each expected object is what Karmada's own code made of the same input. Two failures are ours
//! alone: the limit on nesting, and YAML on which readers disagree.

use portcullis_value::Document;

use super::*;

const DIGEST: &str = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

fn pod(container: Json) -> Json {
    json!({"kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": Vec::from([container])}})
}

fn applied(mut object: Json, overriders: Json) -> (Json, Applied) {
    let overriders = Document::from(overriders);
    let applied = apply(&Field::root(overriders.root()), &mut object, &Budget::for_input(0, None));
    (object, applied.unwrap())
}

fn said(remark: &Remark) -> String {
    format!("{}: {}", remark.source, remark.problem)
}

/// What is at `pointer` afterwards, or the failure.
fn outcome(object: Json, overriders: Json, pointer: &str) -> Json {
    let (object, applied) = applied(object, overriders);
    applied.failure.map_or_else(|| object.pointer(pointer).cloned().into(), |f| said(&f).into())
}

#[test]
fn the_deprecated_fields_are_a_rule_only_without_others() {
    let paths = |spec: Json| {
        let policy = Document::from(json!({"spec": spec}));
        Vec::from_iter(rules(policy.root()).iter().map(|rule| rule.1.path().to_string()))
    };
    assert_eq!(paths(json!({"overrideRules": []})), ["spec.overriders"]);
    assert_eq!(
        paths(json!({"overrideRules": [{}], "overriders": {}})),
        ["spec.overrideRules[0].overriders"]
    );
}

#[test]
fn tells_each_edit_in_karmadas_order() {
    let (object, applied) = applied(
        pod(json!({"name": "a", "image": "app", "args": ["-v", "x", "-v"]})),
        json!({
            "plaintext": [
                {"operator": "remove", "path": "/spec/containers/-1/args/0"},
                {"operator": "replace", "path": "/metadata/labels/a~1b", "value": "c"},
            ],
            "labelsOverrider": [
                {"operator": "replace", "value": {"absent": "c"}},
                {"operator": "add", "value": {"a/b": "c"}},
            ],
            "argsOverrider": [{"containerName": "a", "operator": "remove", "value": ["-v"]}],
            "commandOverrider": [{"containerName": "a", "operator": "remove", "value": ["sh"]}],
            "imageOverrider": [{"component": "Tag", "operator": "add", "value": "2"}],
        }),
    );
    let mut expected = pod(json!({"name": "a", "image": "app:2", "args": [], "command": []}));
    expected["metadata"]["labels"] = json!({"a/b": "c"});
    assert_eq!(object, expected);
    assert_eq!(
        Vec::from_iter(applied.edits.iter().map(|edit| format!("{} {}", edit.source, edit.path))),
        [
            "imageOverrider[0] spec.containers[0].image".to_owned(),
            "argsOverrider[0] spec.containers[0].args".to_owned(),
            format!("labelsOverrider[1] {}", FieldPath::of(&["metadata", "labels", "a/b"])),
            "plaintext[0] spec.containers[0].args".to_owned(),
        ]
    );
    assert_eq!(
        Vec::from_iter(applied.without_effect.iter().map(FieldPath::to_string)),
        ["commandOverrider[0]", "labelsOverrider[0]", "plaintext[1]"]
    );
}

#[test]
fn images() {
    for line in [
        "nginx Registry replace r.io => r.io/nginx",
        "team/app Registry replace r.io => r.io/team/app",
        "localhost/app:1 Registry remove x => app:1",
        "r.io/app Registry add :5000 => r.io:5000/app",
        "r.io:5000/app Repository add -x => r.io:5000/app-x",
        "app:1 Tag replace DIGEST => app@DIGEST",
        "app@DIGEST Tag replace 2 => app:2",
        "app:1 Tag replace no/tag => app:1",
        "app:1@DIGEST Tag remove x => app",
        "App Tag remove x => imageOverrider[0]: \"App\" is no valid image",
        "app@sha256:0 Tag remove x => imageOverrider[0]: \"app@sha256:0\" is no valid image",
    ] {
        let line = line.replace("DIGEST", DIGEST);
        let (given, expected) = line.split_once(" => ").unwrap();
        let given: Vec<_> = given.split(' ').collect();
        let entry = json!({"component": given[1], "operator": given[2], "value": given[3]});
        let (object, overriders) =
            (pod(json!({"image": given[0]})), json!({"imageOverrider": [entry]}));
        assert_eq!(outcome(object, overriders, "/spec/containers/0/image"), expected, "{line}");
    }
}

#[test]
fn warns_of_a_lost_digest_and_of_containers_passed_over() {
    let mirror = json!({"component": "Registry", "operator": "replace", "value": "r.io"});
    let warnings = |object: &Json, entries: Json| {
        let (_, applied) = applied(object.clone(), json!({"imageOverrider": entries}));
        assert!(applied.failure.is_none() && applied.without_effect.is_empty());
        Vec::from_iter(applied.warnings.iter().map(said)).join("\n")
    };
    let pinned = pod(json!({"image": format!("app:1@{DIGEST}")}));
    assert!(warnings(&pinned, json!([mirror])).contains("becomes \"r.io/app:1\""));

    let mut object = pod(json!({"image": "app"}));
    object["spec"]["initContainers"] = json!([{"image": "r.io/done"}, {"image": "setup"}]);
    assert_eq!(
        warnings(&object, json!([mirror])),
        "imageOverrider[0]: Karmada passes over init containers, and leaves \"setup\" unchanged; \
         add an overrider with a predicate whose path is /spec/initContainers/1/image"
    );
    let mut named = mirror.clone();
    named["predicate"] = json!({"path": "/spec/initContainers/1/image"});
    assert_eq!(warnings(&object, json!([mirror, named])), "");

    let cron_job =
        json!({"kind": "CronJob", "spec": {"jobTemplate": {"spec": {"template": object}}}});
    assert!(warnings(&cron_job, json!([mirror])).contains("over the containers of a CronJob"));
}

#[test]
fn an_image_overrider_needs_an_object_of_the_right_types() {
    let image = |container| {
        let entry = json!({"component": "Tag", "operator": "add", "value": "1"});
        outcome(pod(container), json!({"imageOverrider": [entry]}), "/spec/containers/0/image")
    };
    assert_eq!(image(json!({"image": "app", "args": [null], "colour": 1})), "app:1");
    assert_eq!(
        image(json!({"image": "app", "args": "-v"})),
        "imageOverrider[0]: Karmada cannot read the object as a Pod: \
         spec.containers[0].args must be a list, not a string"
    );
}

#[test]
fn what_is_no_string_among_arguments_or_labels() {
    let add = json!({"argsOverrider": [{"containerName": "a", "operator": "add", "value": ["x"]}]});
    let object = pod(json!({"name": "a", "args": [80, null]}));
    assert_eq!(
        outcome(object, add, "/spec/containers/0/args"),
        json!(["%!s(int64=80)", "%!s(<nil>)", "x"])
    );
    let object = json!({"kind": "Pod", "metadata": {"labels": {"team": "a", "size": 1}}});
    let add = json!({"labelsOverrider": [{"operator": "add", "value": {"b": "c"}}]});
    assert_eq!(outcome(object, add, "/metadata/labels"), json!({"b": "c"}));
}

#[test]
fn plaintext() {
    let failure = |problem| json!(format!("plaintext[0]: cannot {problem}"));
    for (operator, path, expected) in [
        ("add", "/spec/list/-", json!({"list": [1, 2, 9]})),
        ("add", "/spec/list/-1", json!({"list": [1, 2, 9]})),
        ("replace", "/spec/list/-2", json!({"list": [9, 2]})),
        ("remove", "/spec/list/+01", json!({"list": [1]})),
        ("add", "ignored/spec/a~01", json!({"list": [1, 2], "a~1": 9})),
        ("remove", "//spec/list", json!({"list": [1, 2]})),
        ("replace", "/spec/", json!({"list": [1, 2], "": 9})),
        ("replace", "/spec/a", failure("replace \"/spec/a\": spec.a is missing")),
        ("add", "/spec/a/b", failure("add \"/spec/a/b\": spec.a is missing")),
        ("add", "/spec/list/3", failure("add \"/spec/list/3\": spec.list has no item \"3\"")),
        ("add", "/kind/a", failure("add \"/kind/a\": kind is not a map or a list")),
        ("add", "spec", failure("add \"spec\": a path begins with `/`")),
        (
            "remove",
            "/kind",
            json!("plaintext: it leaves the object without a valid apiVersion and kind"),
        ),
    ] {
        let overriders = json!({"plaintext": [{"operator": operator, "path": path, "value": 9}]});
        let object = json!({"kind": "Thing", "spec": {"list": [1, 2]}});
        assert_eq!(outcome(object, overriders, "/spec"), expected, "{operator} {path}");
    }
}

#[test]
fn an_api_version_has_one_slash_at_most() {
    let edit = json!({"operator": "add", "path": "/apiVersion", "value": "a/b/v1"});
    assert_eq!(
        outcome(json!({"kind": "Thing"}), json!({"plaintext": [edit]}), ""),
        "plaintext: it leaves the object without a valid apiVersion and kind"
    );
}

#[test]
fn patches_cannot_nest_without_end() {
    let add = |depth| json!({"operator": "add", "path": "/a".repeat(depth), "value": {}});
    let overriders = json!({"plaintext": Vec::from_iter((1..300).map(add))});
    let failure = outcome(json!({"kind": "Thing"}), overriders, "");
    assert!(failure.as_str().unwrap().ends_with("it would nest deeper than 256 levels"));
}

#[test]
fn what_multiplies_is_paid_for() {
    let containers = vec![json!({"name": "a"}); 3000];
    let mut object = json!({"kind": "Pod", "spec": {"containers": containers}});
    let entry = json!({"containerName": "a", "operator": "add", "value": ["x".repeat(100_000)]});
    let overriders = Document::from(json!({"argsOverrider": [entry]}));
    let applied = apply(&Field::root(overriders.root()), &mut object, &Budget::for_input(0, None));
    assert_eq!(applied.err(), Some(Exhausted::Memory));
}

/// The text with `/z` set to `value`, or the failure.
fn embedded(syntax: &str, text: &str, value: &Json) -> Json {
    let edits = json!([{"operator": "add", "subPath": "/z", "value": value}]);
    let overriders = json!({"fieldOverrider": [{"fieldPath": "/data/a~1b", syntax: edits}]});
    outcome(json!({"kind": "ConfigMap", "data": {"a/b": text}}), overriders, "/data/a~1b")
}

#[test]
fn json_in_a_field() {
    for (text, expected) in [
        (
            r#"{"b": {"\u0061": 1.50}, "\u0061": "< >"}"#,
            r#"{"b":{"\u0061":1.50},"a":"\u003c \u003e","z":[1e-7]}"#,
        ),
        (r#"{"z": 1, "\b": 2, "z": 3}"#, r#"{"z":[1e-7],"\u0008":2,"z":[1e-7]}"#),
        ("", ""),
    ] {
        assert_eq!(embedded("json", text, &json!([1e-7])), expected);
    }
    let failure = embedded("json", "a: 1", &json!(1));
    assert!(failure.as_str().unwrap().contains("the text is no JSON"), "{failure}");
}

#[test]
fn yaml_in_a_field() {
    for (text, expected) in [
        (
            "b: [1.0, 1e19, 1234567.5] # gone\non: yes",
            "b:\n- 1\n- 10000000000000000000\n- 1.2345675e+06\n\"true\": true\n",
        ),
        ("a1b: 1\na10: 2\nb9: 3\nb10: 4", "a10: 2\na1b: 1\nb9: 3\nb10: 4\n"),
        ("a: 0xFFFFFFFFFFFFFFFF", "a: 18446744073709551615\n"),
        (
            "a: [2001-02-28, 2001-02-31, '0b-1', ._5]",
            "a:\n- \"2001-02-28\"\n- 2001-02-31\n- \"0b-1\"\n- ._5\n",
        ),
        (r#"a: "\uFEFFx""#, "a: \"\\uFEFF\\x78\"\n"),
    ] {
        assert_eq!(embedded("yaml", text, &json!("no")), format!("{expected}z: \"no\"\n"));
    }
    for (text, cause) in [
        (r#"a: "\/""#, "unknown escape"),
        (r#"a: "\ud83d\ude00""#, "unknown escape"),
        ("a: 1\u{85}", "cannot tell what Karmada"),
    ] {
        let failure = embedded("yaml", text, &json!(1));
        assert!(failure.as_str().unwrap().contains(cause), "{failure}");
    }
}
