//! Rules that ask a server, which is always a mock on loopback.

pub(crate) mod mock;

use serde_json::{Value as Json, json};

use crate::api::client::Api;
use crate::support::server::{Server, assert_denied};
use crate::support::*;
use mock::{Mock, PASSWORD};

/// A template that asks the Provider `signatures` about a Pod's images, and its constraint.
pub(crate) fn vouched() -> Vec<Json> {
    documents(include_str!("policies.yaml"))
}

pub(crate) const UNSIGNED: &str =
    r#"{"errors": [["bad", "unsigned"]], "responses": [], "status_code": 200, "system_error": ""}"#;

pub(crate) fn pod(images: &[&str]) -> Json {
    let container = |(n, image)| json!({"name": format!("c{n}"), "image": image});
    let containers = Vec::from_iter(images.iter().enumerate().map(container));
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": {"containers": containers}})
}

/// It assigns each image of a Pod.
pub(crate) fn assign(mut external: Json) -> Json {
    external["provider"] = "signatures".into();
    json!({"apiVersion": "mutations.gatekeeper.sh/v1", "kind": "Assign", "metadata": {"name": "images"}, "spec": {
        "applyTo": [{"groups": [""], "versions": ["v1"], "kinds": ["Pod"]}],
        "location": "spec.containers[name: *].image", "parameters": {"assign": {"externalData": external}},
    }})
}

#[test]
fn check_asks_a_provider_and_has_no_verdict_without_its_answer() {
    let (provider, folder) = (Mock::provider(), tempfile::tempdir().unwrap());
    let policies = write(folder.path(), "policies.json", stream(&vouched()));
    let stored = write(folder.path(), "provider.json", provider.object().to_string());
    let judge = |image, flags: &[&str]| {
        check(pod(&[image]).to_string(), &[&["-p", &policies], flags].concat())
    };
    let flags = ["-p", &stored, &provider.flag()];
    judge("good", &flags).succeeded();
    judge("bad", &flags).failed_with(1, UNSIGNED);
    let cause = format!(
        "it could not read the external data of \"signatures\": {} answered 503",
        provider.host
    );
    judge("broken", &flags).failed_with(1, &cause);
    judge("good", &flags[..2]).failed_with(1, "it could not read the external data");
    judge("good", &[]).failed_with(1, "no Provider named \"signatures\" is in force");
    assert_eq!(provider.count("good"), 1);
}

#[test]
fn a_connection_that_fails_names_the_proxy_that_was_not_used() {
    let (proxy, folder) = (Mock::provider(), tempfile::tempdir().unwrap());
    let closed = format!("127.0.0.1:{}", free_port());
    let rule = json!({"policy": "pins", "parameters": {"registries": [closed]}});
    let policies = [
        own("Policy", "pins", &json!({"template": "pin-image-digests"})),
        own("Rule", "pins", &rule),
    ];
    let policies = write(folder.path(), "policies.json", stream(&policies));
    let mut command = portcullis();
    command
        .env("HTTPS_PROXY", format!("http://{}", proxy.host))
        .args(["check", "-", "-p", &policies]);
    run(&mut command, pod(&[&format!("{closed}/web:1")]).to_string())
        .failed_with(1, "HTTPS_PROXY is set, but Portcullis connects without a proxy");
}

#[test]
fn mutators_ask_once_for_all_keys_and_follow_their_failure_policy() {
    let (provider, folder) = (Mock::provider(), tempfile::tempdir().unwrap());
    let explain = |mutator: &Json, images: &[&str]| {
        let policies =
            write(folder.path(), "policies.json", stream(&[provider.object(), mutator.clone()]));
        let flags = ["explain", "-", "-o", "json", "--as=ann", "-p", &policies, &provider.flag()];
        run(portcullis().args(flags), pod(images).to_string()).json()["results"][0].take()
    };
    let (ignore, default) = (
        json!({"failurePolicy": "Ignore"}),
        json!({"failurePolicy": "UseDefault", "default": "d"}),
    );
    for (external, images, expected) in [
        (json!({}), ["b", "a"], Ok(["b-ok", "a-ok"])),
        (json!({"dataSource": "Username"}), ["x", "y"], Ok(["ann-ok", "ann-ok"])),
        (ignore.clone(), ["bad", "c"], Ok(["bad", "c-ok"])),
        (ignore, ["broken", "c"], Ok(["broken", "c"])),
        (default.clone(), ["bad", "c"], Ok(["d", "c-ok"])),
        (default, ["random", "c"], Ok(["d", "d"])),
        (
            json!({}),
            ["bad", "c"],
            Err("failed to retrieve external data item from provider signatures: unsigned"),
        ),
        (json!({}), ["random", "c"], Err("from provider signatures: non-idempotent response")),
        (
            json!({}),
            ["broken", "c"],
            Err("failed to send external data request to provider signatures"),
        ),
        (json!({}), ["\0external data 0:boss", "c"], Err("the object holds a placeholder")),
    ] {
        let result = explain(&assign(external), &images);
        match expected {
            Ok(images) => {
                let found = [0, 1].map(|n| &result["object"]["spec"]["containers"][n]["image"]);
                assert!(result["allowed"] == true && found == images, "{result}");
            }
            Err(reason) => assert!(result["violations"].to_string().contains(reason), "{result}"),
        }
    }
    assert_eq!([r#""keys":["a","b"]"#, "boss"].map(|text| provider.count(text)), [1, 0]);

    let owner = |source: &str| {
        let assign = json!({"externalData": {"provider": "signatures", "dataSource": source}});
        json!({"apiVersion": "mutations.gatekeeper.sh/v1", "kind": "AssignMetadata", "metadata": {"name": "owner"},
            "spec": {"location": "metadata.annotations.owner", "parameters": {"assign": assign}}})
    };
    assert_eq!(
        explain(&owner("Username"), &["a"])["object"]["metadata"]["annotations"]["owner"],
        "ann-ok"
    );
    let faulty = write(folder.path(), "faulty.json", owner("ValueAtLocation").to_string());
    check("", &["-p", &faulty]).failed_with(2, "must be Username in an AssignMetadata");
}

#[test]
fn a_test_takes_mocks_and_dials_nothing() {
    let (provider, folder) = (Mock::provider(), tempfile::tempdir().unwrap());
    let policies = write(
        folder.path(),
        "policies.json",
        stream(&[vouched(), vec![provider.object()]].concat()),
    );
    let mocks =
        json!({"providers": {"signatures": {"bad": {"error": "unsigned"}, "good": {"value": 1}}}});
    let case = |image, expect| json!({"name": image, "object": pod(&[image]), "mocks": mocks, "expect": expect});
    let cases = [
        case("good", json!({"allowed": true})),
        case("bad", json!({"allowed": false, "mentions": [UNSIGNED]})),
        case(
            "other",
            json!({"allowed": false, "mentions": ["give \"other\" under mocks.providers.signatures"]}),
        ),
    ];
    let cases = write(folder.path(), "cases.json", stream(&cases));
    run(portcullis().args(["test", &cases, "-p", &policies, &provider.flag()]), "")
        .failed_with(0, "3 passed");

    let [template, constraint] =
        [0, 1].map(|n| write(folder.path(), &format!("{n}.json"), vouched()[n].to_string()));
    let case = json!({"name": "a", "object": write(folder.path(), "pod.json", pod(&["good"]).to_string()), "assertions": [{"violations": "no"}]});
    let suite = json!({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite",
        "tests": [{"name": "a", "template": template, "constraint": constraint, "cases": [case]}]});
    let suite = run(
        portcullis().args(["test", &write(folder.path(), "suite.json", suite.to_string())]),
        "",
    );
    assert!(suite.code != 0 && suite.stdout.contains("no Provider named"), "{}", suite.stdout);
    assert_eq!(provider.count(""), 0);
}

#[test]
fn a_slow_server_gets_one_call_and_a_draft_reaches_only_what_is_stored() {
    let (provider, other, folder) =
        (Mock::provider(), Mock::provider(), tempfile::tempdir().unwrap());
    let policies = write(
        folder.path(),
        "policies.json",
        stream(&[vouched(), vec![provider.object()]].concat()),
    );
    let server = Server::start(&["-p", &policies, &provider.flag()]);
    let ask = |path, image| server.ask(path, &review(&pod(&[image])));
    assert_eq!(ask("/validate", "known")["allowed"], true);

    provider.hold(true);
    let hurried = |image| {
        eventually("it gives the cause", || {
            let answer = ask("/validate?timeout=2s", image);
            assert_denied(&answer, "reached no verdict");
            answer.to_string().contains("there was no answer in time; the call goes on")
        });
    };
    hurried("abandoned");
    std::thread::scope(|scope| {
        let waiting =
            Vec::from_iter((0..100).map(|_| scope.spawn(|| ask("/validate?timeout=30s", "slow"))));
        hurried("slow");
        assert_eq!(ask("/validate", "known")["allowed"], true);
        provider.hold(false);
        waiting.into_iter().for_each(|review| assert_eq!(review.join().unwrap()["allowed"], true));
    });
    assert_eq!(ask("/validate", "abandoned")["allowed"], true);
    assert_eq!(["slow", "known", "abandoned"].map(|key| provider.count(key)), [1; 3]);

    let token = std::fs::read_to_string(server.folder.path().join("token")).unwrap();
    let api = Api::new(&server, token.trim());
    let evaluate = |draft: &Json| {
        api.post("evaluate", &json!({"object": pod(&["bad"]), "drafts": [draft]})).ok()
    };
    assert_eq!(evaluate(&vouched()[0])["violations"][0]["message"], UNSIGNED);
    let forged = evaluate(&other.object());
    let refusal = format!("{} is not a public host", other.host);
    assert!(
        forged["allowed"] == false && forged["withheld"].to_string().contains(&refusal),
        "{forged}"
    );
    assert_eq!(other.count(""), 0);
}

#[test]
fn a_private_registry_needs_a_stored_name_or_the_flag_and_its_own_password() {
    let (registry, folder) = (Mock::registry(), tempfile::tempdir().unwrap());
    let config = json!({"auths": {&registry.host: {"auth": PASSWORD}}}).to_string();
    write(folder.path(), "secrets/ours", &config);
    write(folder.path(), "docker/config.json", &config);
    let helper = write(
        folder.path(),
        "bin/docker-credential-safe",
        "#!/bin/sh\necho '{\"Username\": \"ann\", \"Secret\": \"secret\"}'\n",
    );
    std::fs::set_permissions(helper, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    write(
        folder.path(),
        "helped/config.json",
        json!({"credHelpers": {&registry.host: "safe"}}).to_string(),
    );
    let image = format!("{}/app:1", registry.host);
    let ask = |kind: &str, expression: &str, docker: &str, flags: &[&str]| {
        let [policy, mut rule] = drafts("pin", expression, &json!({"kinds": ["Pod"]}));
        if kind == "NamespaceRule" {
            (rule["kind"], rule["metadata"]["namespace"]) = (kind.into(), "shop".into());
        }
        let policies = write(folder.path(), "policies.json", stream(&[policy, rule]));
        let mut command = portcullis();
        for (variable, name) in
            [("DOCKER_CONFIG", docker), ("PORTCULLIS_PULL_SECRETS", "secrets"), ("PATH", "bin")]
        {
            command.env(variable, folder.path().join(name));
        }
        run(command.args(["check", "-", "-p", &policies]).args(flags), pod(&[&image]).to_string())
    };
    let pin = |kind: &str, argument: &str, docker: &str, flags: &[&str]| {
        ask(kind, &format!("images.pin({argument}).contains('@')"), docker, flags)
    };
    let (named, of_object) = (&*format!("'{image}'"), "object.spec.containers[0].image");
    let listed = &*format!("--allow-host={}", registry.host);
    pin("Rule", of_object, "docker", &[]).failed_with(1, "is not a public host");
    pin("NamespaceRule", named, "docker", &[]).failed_with(1, "is not a public host");
    assert_eq!(registry.count(""), 0);
    pin("Rule", named, "none", &[]).failed_with(1, "401 Unauthorized");
    pin("Rule", named, "docker", &["--pull-secret=theirs"]).failed_with(1, "401 Unauthorized");
    assert_eq!(registry.count(PASSWORD), 0);
    pin("Rule", named, "docker", &[]).succeeded();
    pin("Rule", named, "helped", &[]).succeeded();
    pin("Rule", of_object, "none", &[listed, "--pull-secret=ours"]).succeeded();
    pin("NamespaceRule", named, "docker", &[listed]).succeeded();
    assert_eq!(registry.count(PASSWORD), 4);

    // A team learns the digest, but not what the image holds. The mock's manifest is empty.
    let inspect = &format!("images.inspect({named}).digest != ''");
    ask("Rule", inspect, "docker", &[listed]).failed_with(1, "in place of a digest");
    ask("NamespaceRule", inspect, "docker", &[listed]).failed_with(1, "without a login");
}
