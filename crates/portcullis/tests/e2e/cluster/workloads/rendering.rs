//! `--kubevela-render` behind a real API server.

use reqwest::Method;
use serde_json::json;

use crate::check::rendering::{
    FLAG, cases, definition, definitions, lines, trusted_registries, using,
};
use crate::cluster::control_plane::{collection, crd, path};
use crate::cluster::installation::Installation;

#[test]
fn applications_get_the_words_of_check_and_a_greedy_template_harms_no_other() {
    let cluster = Installation::new();
    for kind in ["Application", "TraitDefinition", "PolicyDefinition", "WorkflowStepDefinition"] {
        let plural = format!("{}s", kind.to_lowercase());
        cluster.create(&crd(["core.oam.dev/v1beta1", kind, &plural, "Namespaced"])).ok();
        cluster.wait_until_served("core.oam.dev/v1beta1", &plural);
    }
    cluster.create_namespace("vela-system");
    let _replicas = cluster.replicas::<1>(&[FLAG]);
    for definition in definitions() {
        cluster.create(&definition).ok();
    }
    let [_, rule] = trusted_registries().map(|object| cluster.create(&object).ok());
    cluster.wait_for_state(&rule, "Active");
    cluster.exempt_seeder();
    cluster
        .create(&definition("Trait", "torn", "patch: spec: replicas: 1 & 2"))
        .assert_denied("[kubevela-template] spec.schematic.cue.template: line 1: patch.spec.replicas: conflicting values");

    for (case, says) in cases() {
        let mut object = case.subject().clone();
        let answer = match case.0.get("oldObject") {
            None => cluster.dry_run(&object),
            Some(old) => {
                let mut stored = cluster.send("seeder", Method::POST, &collection(old), old).ok();
                object["metadata"] = stored["metadata"].take();
                let answer = cluster.send("admin", Method::PUT, &path(old), &object);
                cluster.delete(&path(old)).ok();
                answer
            }
        };
        let violations = Vec::from_iter(answer.denial().lines().map(String::from));
        assert_eq!(lines(&violations, &answer.warnings), says, "{}", case.name());
        assert_eq!(answer.is_ok(), violations.is_empty());
    }
    cluster
        .apply(&using("server", &json!({"image": "evil.example/web"})))
        .failed_with(1, "evil.example/web");

    let stored = using("server", &json!({"image": "evil.example/stored"}));
    cluster.send("seeder", Method::POST, &collection(&stored), &stored).ok();
    cluster.portcullis(&["audit"]).failed_with(1, "evil.example/stored");
    cluster.delete(&path(&stored)).ok();

    // A definition in its own namespace comes first, even one that is written later.
    let admitted = using("server", &json!({"image": "registry.example/web"}));
    cluster.create(&admitted).ok();
    let later = r#"output: {apiVersion: "v1", kind: "Pod", spec: containers: [{name: "a", image: "evil.example/later"}]}"#;
    let later = cluster.create(&definition("Component", "server", later)).ok();
    cluster.portcullis(&["audit"]).failed_with(1, "evil.example/later");
    for object in [admitted, later] {
        cluster.delete(&path(&object)).ok();
    }

    let greedy = |turns: u32, megabytes: u32| {
        using("greedy", &json!({"turns": turns, "megabytes": megabytes}))
    };
    let no_verdict = "the rule reached no verdict: component web: cue";
    if cfg!(target_os = "linux") {
        cluster
            .dry_run(&greedy(0, 1000))
            .assert_denied(&format!("{no_verdict} needed more than 384 MiB"));
    }
    std::thread::scope(|scope| {
        let endless = [1000, 1001, 1002, 1003].map(|turns| {
            let (cluster, application) = (&cluster, greedy(turns, 0));
            scope.spawn(move || cluster.dry_run(&application))
        });
        for version in (0..).take_while(|_| endless.iter().any(|request| !request.is_finished())) {
            cluster
                .dry_run(&using(
                    "server",
                    &json!({"image": format!("registry.example/web:{version}")}),
                ))
                .ok();
        }
        endless.into_iter().for_each(|request| request.join().unwrap().assert_denied(no_verdict));
    });
    cluster.dry_run(&greedy(1, 1)).ok();
}
