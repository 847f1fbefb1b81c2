use serde_json::{Value as Json, json};

use crate::support::*;

fn spec_after(mutators: &[Json], spec: Json) -> Json {
    World::new(mutators).mutate(&object("v1", "Pod", "shop/web", spec)).unwrap()["spec"].take()
}

fn tested(mutator: Json, path: &str, condition: &str) -> Json {
    with(mutator, "/spec/parameters/pathTests", json!([{"subPath": path, "condition": condition}]))
}

#[test]
fn locations_select_make_and_replace_elements() {
    let (before, set) =
        (json!({"list": [{"k": "a", "v": 1}, {"k": 2}]}), |at| assign("m", at, json!(9)));
    for (mutator, after) in [
        (set("spec.list[k: *].v"), json!([{"k": "a", "v": 9}, {"k": 2, "v": 9}])),
        (set("spec.list[k: 2].v"), json!([{"k": "a", "v": 1}, {"k": 2, "v": 9}])),
        (set("spec.list[k: '2'].v"), json!([{"k": "a", "v": 1}, {"k": 2}, {"k": "2", "v": 9}])),
        (assign("m", "spec.list[k: a]", json!({"k": "a"})), json!([{"k": "a"}, {"k": 2}])),
        (
            assign("m", "spec.list[k: b]", json!({"k": "b"})),
            json!([{"k": "a", "v": 1}, {"k": 2}, {"k": "b"}]),
        ),
        (
            tested(set("spec.list[k: *].v"), "spec.list[k: *].v", "MustExist"),
            json!([{"k": "a", "v": 9}, {"k": 2}]),
        ),
        (tested(set("spec.list[k: b].v"), "spec.list[k: b]", "MustExist"), before["list"].clone()),
        (
            tested(set("spec.list[k: a].v"), "spec.list[k: a]", "MustNotExist"),
            before["list"].clone(),
        ),
        (
            tested(set("spec.list[k: b].v"), "spec.list[k: b].v", "MustExist"),
            before["list"].clone(),
        ),
        (set("spec.other.list[k: *].v"), before["list"].clone()),
    ] {
        let location = mutator["spec"].to_string();
        assert_eq!(spec_after(&[mutator], before.clone()), json!({"list": after}), "{location}");
    }
}

#[test]
fn sets_are_merged_and_pruned() {
    let set = |operation| {
        mutator(
            "ModifySet",
            "m",
            "spec.args",
            json!({"operation": operation, "values": {"fromList": ["a", {"b": 1}]}}),
        )
    };
    assert_eq!(spec_after(&[set("merge")], json!({})), json!({"args": ["a", {"b": 1}]}));
    assert_eq!(spec_after(&[set("prune")], json!({})), json!({}));
    assert_eq!(
        spec_after(&[set("prune")], json!({"args": ["a", "c", {"b": 1}, "a"]})),
        json!({"args": ["c"]})
    );
}

#[test]
fn an_image_keeps_the_parts_that_are_not_assigned() {
    let digest = format!("@sha256:{}", "ab".repeat(32));
    for (parameters, before, after) in [
        (
            json!({"assignTag": ":2"}),
            format!("r.example:5000/app:1{digest}"),
            "r.example:5000/app:2".into(),
        ),
        (json!({"assignTag": digest}), "app".into(), format!("app{digest}")),
        (
            json!({"assignPath": "team/app"}),
            "localhost/old/app:1".into(),
            "localhost/team/app:1".into(),
        ),
        (json!({"assignDomain": "r.example"}), "app:1".into(), "r.example/app:1".into()),
    ] {
        let image = mutator("AssignImage", "m", "spec.image", parameters);
        assert_eq!(spec_after(&[image], json!({"image": before})), json!({"image": after}));
    }
}

#[test]
fn they_run_by_kind_and_name_until_nothing_changes() {
    let selecting = json!({"labelSelector": {"matchLabels": {"tier": "gold"}}});
    let mutators = [
        assign("b", "spec.priority", json!(2)),
        assign("a", "spec.priority", json!(1)),
        with(assign("c", "spec.hostname", json!("gold")), "/spec/match", selecting),
        assign("a", "metadata.labels.tier", json!("gold")),
    ];
    assert_eq!(spec_after(&mutators, json!({})), json!({"priority": 2, "hostname": "gold"}));
}

#[test]
fn a_mutation_that_cannot_be_made_refuses_the_request() {
    let misfit = World::new(&[assign("m", "spec.containers.name", json!("x"))]).mutate(&pod("a/b"));
    assert_eq!(
        misfit.unwrap_err(),
        ["deny: Assign m failed: its location needs a map where the object has a list"]
    );
}

#[test]
fn mutators_that_disagree_on_a_shape_are_both_left_out() {
    let image = mutator("AssignImage", "c", "spec.list", json!({"assignTag": ":1"}));
    for rival in
        [assign("b", "spec.list[id: a].v", json!(1)), assign("b", "spec.list.v", json!(1)), image]
    {
        let mutators =
            [assign("a", "spec.list[k: a].v", json!(1)), rival, assign("z", "spec.z", json!(1))];
        assert_eq!(spec_after(&mutators, json!({})), json!({"z": 1}));
        let notices = remarks(&mutators).1;
        assert_eq!(notices.len(), 2);
        assert_eq!(
            notices[1],
            "spec.location: Assign a disagrees about the shape of this path, so neither is applied"
        );
    }
}

#[test]
fn a_faulty_mutator_is_refused_with_its_reason() {
    let from = |source| mutator("Assign", "m", "spec.a", json!({"assign": source}));
    let image = |parameters| mutator("AssignImage", "m", "spec.image", parameters);
    let plain = || assign("m", "spec.a", json!(1));
    for (mutator, reason) in [
        (
            with(plain(), "/spec/location", json!("metadata.name")),
            "only AssignMetadata can change metadata",
        ),
        (with(plain(), "/spec/applyTo", json!([])), "spec.applyTo: must name the groups"),
        (
            with(plain(), "/spec/applyTo/0/operations", json!(["DELETE"])),
            "must be CREATE, UPDATE or *",
        ),
        (assign("m", "spec.", json!(1)), "spec.location: expected a field name at character 6"),
        (assign("m", "spec.a[k: *]", json!({})), "cannot end in `*`"),
        (assign("m", "spec.a[k: b]", json!({"k": "c"})), "must be a map with the same k"),
        (assign("m", "spec.a[k: b].k", json!("c")), "cannot change the key"),
        (assign("m", "metadata.name", json!("a")), "must be metadata.labels.KEY"),
        (assign("m", "metadata.labels.a", json!(1)), "value: must be a string"),
        (tested(plain(), "spec.b", "MustExist"), "must be a prefix of the location"),
        (tested(plain(), "spec", "Exists"), "must be MustExist or MustNotExist"),
        (from(json!({})), "needs exactly one of value, fromMetadata and externalData"),
        (from(json!({"fromMetadata": {"field": "uid"}})), "must be name or namespace"),
        (
            from(json!({"externalData": {"provider": "a", "failurePolicy": "UseDefault"}})),
            "default: is required when failurePolicy is UseDefault",
        ),
        (image(json!({})), "needs assignDomain, assignPath or assignTag"),
        (image(json!({"assignTag": "1.0"})), "is not a tag"),
        (image(json!({"assignDomain": "registry"})), "is not a registry"),
        (image(json!({"assignPath": "r.example/app"})), "so assignDomain is needed too"),
    ] {
        let (faults, _) = remarks(&[mutator]);
        assert!(faults.len() == 1 && faults[0].contains(reason), "{reason}: {faults:?}");
    }
}
