//! The management API on the standalone store.

pub(crate) mod client;
mod decisions;
mod evaluate;
pub(crate) mod history;
pub(crate) mod portal;
mod report;
mod requests;

use serde_json::{Value as Json, json};

use crate::support::server::{Server, assert_denied};
use crate::support::*;
use client::*;

fn caller(server: &Server, folder: &std::path::Path) -> Api {
    Api::new(server, std::fs::read_to_string(folder.join("token")).unwrap().trim())
}

fn start(flags: &[&str]) -> (Server, Api) {
    let server = Server::start(flags);
    let api = caller(&server, server.folder.path());
    (server, api)
}

fn submit(server: &Server, object: &Json) -> Json {
    let mut review = review(object);
    review["request"]["userInfo"] = json!({"username": "admin"});
    server.ask("/validate", &review)
}

#[test]
fn a_rule_lives_its_life_in_every_provider() {
    let (server, api) = start(&[]);
    for provider in ["cel", "casbin", "rego"] {
        let denial =
            |pod: &Json| submit(&server, pod)["status"]["message"].as_str().map(String::from);
        life_of_a_rule(&api, provider, denial);
    }
    conflicts(&api);
}

#[test]
fn no_route_is_open_without_the_token() {
    let (server, api) = start(&["--log-level=trace"]);
    let near = format!("{}x", &api.token[1..]);
    for (method, path) in api.routes() {
        Api::new(&server, "").send(&method, &path, &Json::Null).refused(401, "send a token");
        Api::new(&server, &near).send(&method, &path, &Json::Null).refused(401, "not valid");
    }
    assert!(!server.process.log().contains(&api.token[1..]));
    #[cfg(unix)]
    for file in ["token", "store.db"] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(server.folder.path().join(file).metadata().unwrap().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_read_only_server_changes_nothing() {
    let (_server, api) = start(&["--read-only"]);
    for (method, path) in api.changing_routes() {
        api.send(&method, &path, &Json::Null).refused(403, "started with --read-only");
    }
    api.post("evaluate", &json!({"object": namespace("shop")})).ok();
}

#[test]
fn faults_are_named_with_their_field_and_place() {
    let (_server, api) = start(&[]);
    let yaml = "metadata: {name: a}\nspec:\n  source:\n    cel:\n      validations:\n      - expression: 1 + nothing\n";
    let details = api.post("policies", &yaml.into()).refused(422, "nothing");
    assert_eq!(details[0]["field"], "spec.source.cel.validations[0].expression");
    assert_eq!((&details[0]["line"], &details[0]["within"]["column"]), (&json!(6), &json!(5)));

    let (policy, rule) = registries();
    api.create("policies", "a", &policy);
    let with = |key: &str, value: Json| {
        let mut spec = rule.clone();
        spec[key] = value;
        named("a", &spec)
    };
    let labelled = json!({"metadata": {"name": "a", "labels": {"a": 1}}, "spec": rule});
    for (object, reason) in [
        (
            with("parameters", json!({"registries": 1})),
            "spec.parameters.registries: must be a list",
        ),
        (with("match", json!({"namespacePatterns": ["("]})), "spec.match.namespacePatterns[0]: "),
        (with("policy", "b".into()), "spec.policy: must be \"a\" here"),
        (with("acton", "warn".into()), "spec.acton: "),
        (own("Policy", "a", &rule), "kind: must be \"Rule\" here"),
        (named("A b", &rule), "metadata.name: must have"),
        (labelled, "metadata.labels.a: must be a string"),
    ] {
        api.post("policies/a/rules", &object).refused(422, reason);
    }
    assert_eq!(api.post("policies", &"a: 1\nb: [".into()).refused(400, "line ")[0]["line"], 2);
    api.post("policies", &format!("a: {}", "b".repeat(1 << 20)).into()).refused(413, "1024 KiB");
    Reply::to(api.request("POST", "policies").body("{}")).refused(415, "Content-Type");
    api.get("policies?limit=501").refused(400, "limit: must be 1 to 500");
    api.get("policies?state=on").refused(400, "state: must be one of Active, ");
    api.get("policies?sate=active").refused(400, "sate: is no parameter");
    api.delete("policies").refused(405, "takes GET, POST");
    assert_eq!(api.get("rules").ok()["total"], 0);
}

#[test]
fn files_and_other_providers_are_listed_and_cannot_be_changed() {
    let folder = tempfile::tempdir().unwrap();
    let admission = |kind: &str, spec: Json| {
        let api_version = "admissionregistration.k8s.io/v1";
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "given"}, "spec": spec})
    };
    let secrets = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]});
    let given = [
        own("Policy", "given", &json!({"template": "host-paths"})),
        admission(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [secrets]}, "validations": [{"expression": "true"}]}),
        ),
        admission(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": "given", "validationActions": ["Deny"]}),
        ),
    ];
    let (_server, api) = start(&["-p", &write(folder.path(), "given.json", stream(&given))]);
    let (policy, rule) = registries();
    api.enforce("stored", &policy, &rule);

    let foreign = "policies/validatingadmissionpolicy:given";
    assert_eq!(api.ids("policies?provider=cel"), ["given", "stored"]);
    assert_eq!(api.ids("policies?provider=cel&limit=1&page=2"), ["stored"]);
    assert_eq!(
        api.get("policies?provider=cel&limit=1&page=3").ok(),
        json!({"total": 2, "items": []})
    );
    assert_eq!(api.ids("policies?template=host-paths"), ["given"]);
    let disabled = api.ids("policies?provider=guard&state=Disabled");
    let is_disabled = |name| disabled.contains(&format!("guard:karmada-{name}"));
    assert_eq!(["patterns", "work", "propagation"].map(is_disabled), [true, true, false]);
    assert_eq!(
        api.ids("policytemplates?provider=casbin"),
        ["privileged-containers", "trusted-registries"]
    );
    assert_eq!(api.ids(&format!("{foreign}/rules")), ["validatingadmissionpolicybinding:given"]);
    assert_eq!(api.get(foreign).ok()["status"]["readOnly"], true);
    for path in ["policies/given", foreign] {
        api.post(&format!("{path}/disable"), &Json::Null)
            .refused(403, "given.json; change it there");
    }
    api.post("policies", &given[0]).refused(409, "given.json has a Policy \"given\" already");
    api.delete("policies/guard:karmada-override").refused(403, "is built in");

    let export = |path: &str| api.get(&format!("{path}/export")).ok().as_str().unwrap().to_owned();
    assert_eq!(documents(&export(foreign)), [given[1].clone()]);
    let exported =
        [export("policies/stored"), export("policies/stored/rules/stored")].join("---\n");
    let exported = write(folder.path(), "exported.yaml", exported);
    check(pod("shop", "web", "nginx").to_string(), &["-p", &exported]).failed_with(1, "stored");
}

#[test]
fn constraints_and_casbin_lines_are_the_rules_of_their_policies() {
    let given = r#"
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: never}
spec:
  crd: {spec: {names: {kind: Never}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package never
      violation[{"msg": "no"}] { false }
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Never, metadata: {name: all}}
---
apiVersion: auth.casbin.org/v1
kind: CasbinModel
metadata: {name: names, namespace: shop}
spec:
  enabled: false
  modelText: |
    [request_definition]
    r = obj
    [policy_definition]
    p = obj, eft
    [policy_effect]
    e = !some(where (p.eft == deny))
    [matchers]
    m = r.obj.Request.Name == p.obj
---
apiVersion: auth.casbin.org/v1
kind: CasbinPolicy
metadata: {name: names, namespace: shop}
spec: {policyItem: "p, bad, deny"}
"#;
    let folder = tempfile::tempdir().unwrap();
    let (_server, api) = start(&["-p", &write(folder.path(), "given.yaml", given)]);
    for (filter, policy, rule) in [
        ("provider=gatekeeper&state=Active", "constrainttemplate:never", "never:all"),
        ("provider=casbin&state=Disabled", "casbinmodel:shop:names", "casbinpolicy:shop:names"),
    ] {
        assert_eq!(api.ids(&format!("policies?{filter}")), [policy]);
        let rules = format!("policies/{policy}/rules");
        assert_eq!(api.ids(&rules), [rule]);
        api.delete(&format!("{rules}/{rule}")).refused(403, "change it there");
        api.post(&rules, &named("more", &json!({}))).refused(403, "change it there");
    }
}

#[test]
fn what_was_acknowledged_survives_a_kill() {
    let (mut server, api) = start(&[]);
    let (policy, rule) = registries();
    api.enforce("kept", &policy, &rule);
    api.enforce("gone", &policy, &rule);
    api.delete("policies/gone?cascade=true").ok();
    let acknowledged = std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let write = |n: &u32| {
                api.request("POST", "policies").json(&named(&format!("p{n}"), &policy)).send()
            };
            (0..1000).take_while(|n| write(n).is_ok_and(|reply| reply.status() == 201)).count()
        });
        eventually("some are written", || api.get("policies/p5").status == 200);
        server.process.child.kill().unwrap();
        writer.join().unwrap()
    });

    // As on a full disk, the serving certificate cannot be written, and nothing else has to be.
    let file = |name| server.folder.path().join(name);
    let written = || file("ca.crt").metadata().unwrap().modified().unwrap();
    let first_written = written();
    std::fs::remove_file(file("tls.crt")).unwrap();
    std::fs::create_dir(file("tls.crt")).unwrap();
    let folder = format!("--data-dir={}", server.folder.path().display());
    let next = Server::start(&[&folder]);
    assert!(next.process.log().contains("the serving certificate is only in memory"));
    assert_eq!(written(), first_written);
    server.address.clone_from(&next.address);
    assert_denied(&submit(&server, &pod("shop", "web", "nginx")), "[kept]");
    let api = Api::new(&next, &api.token);
    (0..acknowledged).for_each(|n| drop(api.get(&format!("policies/p{n}")).ok()));
    assert_eq!(api.ids("rules"), ["kept"]);

    // A second server on the folder enforces what the first is told.
    let beside = Server::start(&[&folder]);
    Api::new(&beside, &api.token).post("policies/kept/disable", &Json::Null).ok();
    eventually("both know", || submit(&server, &pod("shop", "web", "nginx"))["allowed"] == true);
}

#[test]
fn a_store_that_cannot_be_read_stops_the_start() {
    let (server, _) = start(&[]);
    let folder = tempfile::tempdir().unwrap();
    let mut newer = std::fs::read(server.folder.path().join("store.db")).unwrap();
    // The last byte of `user_version` in SQLite's header.
    newer[63] = 99;
    for (bytes, reason) in
        [(newer, "schema version 99, from a newer release"), (vec![7; 4096], "not a database")]
    {
        write(folder.path(), "store.db", bytes);
        let mut serve = portcullis();
        serve.args(["serve", "--listen=127.0.0.1:0", "--console-listen=127.0.0.1:0", "--data-dir"]);
        run(serve.arg(folder.path()), "").failed_with(2, reason).failed_with(2, "store.db");
    }
}

#[test]
fn a_store_that_is_lost_stops_the_start_until_it_is_given_up_on_purpose() {
    let folder = tempfile::tempdir().unwrap();
    let (data, store) =
        (format!("--data-dir={}", folder.path().display()), folder.path().join("store.db"));
    let refuse = |flags: &[&str], reason| {
        let mut serve = portcullis();
        serve.args(["serve", "--listen=127.0.0.1:0", "--console-listen=127.0.0.1:0", &data]);
        run(serve.args(flags), "").failed_with(2, reason);
    };
    drop(Server::start(&[&data]));
    refuse(&["--new-store"], "holds a store");
    std::fs::write(&store, "").unwrap();
    refuse(&[], "start once with --new-store");
    std::fs::remove_file(&store).unwrap();
    // A start that is refused must not make the next one pass.
    (0..2).for_each(|_| refuse(&[], "start once with --new-store"));
    drop(Server::start(&[&data, "--new-store"]));
    Server::start(&[&data]);
}
