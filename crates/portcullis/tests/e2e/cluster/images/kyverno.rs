//! Kyverno's `verifyImages` and ImageValidatingPolicy.

use super::*;
use crate::cluster::control_plane::path;
use crate::cluster::installation::Installation;

const CLASSIC: [(&str, &str); 6] = [
    ("signed", ""),
    ("unsigned", "signatures found"),
    ("other-key", "it was signed with another key"),
    ("copied", "it was made for another image"),
    ("damaged", "the rule reached no verdict: it could not read the image"),
    ("missing", "is not in its registry"),
];
const CEL: [(&str, &str); 6] = [
    ("signed", ""),
    ("unsigned", "Policy images failed: no"),
    ("other-key", "Policy images failed: no"),
    ("copied", "Policy images failed: no"),
    ("damaged", "the rule reached no verdict: it could not read the image"),
    ("missing", "is not in its registry"),
];
const IS_SIGNED: &str = "verifyImageSignatures(image, [attestors.ours]) > 0";

fn with(mut base: Json, more: &Json) -> Json {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn keys(pem: &str) -> Json {
    json!({"keys": {"publicKeys": pem, "rekor": {"ignoreTlog": true}}})
}

fn signed_by(entry: &Json) -> Json {
    json!({"attestors": [{"entries": [entry]}]})
}

fn cluster_policy(rule: &Json) -> Json {
    let pods = json!({"name": "signed", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}});
    json!({
        "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "images"},
        "spec": {"validationFailureAction": "Enforce", "rules": [with(pods, rule)]},
    })
}

/// A rule with one item for each format.
fn classic(registry: &Registry, fields: &Json) -> Json {
    let items = [("bundle", "SigstoreBundle"), ("legacy", "Cosign")].map(|(format, kind)| {
        let images = [format!("{}/{format}/*:1", registry.host)];
        with(json!({"imageReferences": images, "type": kind}), fields)
    });
    cluster_policy(&json!({"verifyImages": items}))
}

fn in_cel(registry: &Registry, test: &str, fields: &Json) -> Json {
    let cosign =
        json!({"key": {"expression": "variables.key"}, "ctlog": {"insecureIgnoreTlog": true}});
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["pods"]});
    let spec = json!({
        "matchConstraints": {"resourceRules": [pods]},
        "matchImageReferences": [{"glob": format!("{}/*:1", registry.host)}],
        "variables": [{"name": "key", "expression": json!(key()).to_string()}],
        "attestors": [{"name": "ours", "cosign": cosign}],
        "attestations": [{"name": "scan", "intoto": {"type": SCAN}}],
        "validations": [{"expression": format!("images.containers.all(image, {test})"), "message": "no"}],
    });
    json!({
        "apiVersion": "policies.kyverno.io/v1", "kind": "ImageValidatingPolicy",
        "metadata": {"name": "images"}, "spec": with(spec, fields),
    })
}

#[test]
fn verify_images_counts_attestors_and_tests_attestations() {
    let registry = Registry::with_signed_images();
    let (ours, both) = (signed_by(&keys(key())), keys(&[other_key(), key()].concat()));
    let attested = |more: Json| {
        let clean = json!({"key": "{{ critical }}", "operator": "Equals", "value": 0, "message": "fix {{ image.name }}"});
        let scan = json!({"name": "scan", "type": SCAN, "conditions": [{"all": [clean]}]});
        with(json!({"attestations": [with(scan, &ours)]}), &more)
    };
    let is_clean = json!([{"key": "{{ scan.critical }}", "operator": "Equals", "value": 0}]);
    let nested = json!({"attestor": {"count": 1, "entries": [both]}});
    let by_variable = keys(&format!("{{{{ '{}' }}}}", key()));
    for (fields, verdicts) in [
        (ours.clone(), &CLASSIC[..]),
        (
            signed_by(&nested),
            &[("signed", ""), ("other-key", ""), ("unsigned", ".attestor.entries[1].keys: ")],
        ),
        (signed_by(&both), &[("signed", ".attestors[0].entries[0].keys: ")]),
        (signed_by(&by_variable), &CLASSIC[..3]),
        (
            signed_by(&keys("{{ request.object.metadata.labels.key || '' }}")),
            &[("signed", "gives no text")],
        ),
        (
            with(ours.clone(), &json!({"annotations": {"env": "prod"}})),
            &[("signed", ""), ("index", "\"env\"")],
        ),
        (json!({"key": key()}), &[("signed", "no entry in a transparency log")]),
        (json!({"issuer": "a", "subject": "b"}), &[("signed", "has no certificate")]),
        (json!({"required": false}), &[("unsigned", "")]),
        (json!({}), &[("signed", "unverified image")]),
        (with(ours.clone(), &json!({"mutateDigest": false})), &[("signed", "missing digest for")]),
        (with(ours.clone(), &json!({"mutateDigest": false, "verifyDigest": false})), &CLASSIC[..2]),
        (
            attested(json!({})),
            &[
                ("signed", ""),
                ("attested", "scan: fix attested"),
                ("unsigned", "verifiedCount: 0, requiredCount: 1"),
                CLASSIC[3],
            ],
        ),
        (
            attested(
                json!({"validate": {"message": "too clean", "deny": {"conditions": is_clean}}}),
            ),
            &[("signed", "validation in verifyImages failed: too clean")],
        ),
    ] {
        assert_verdicts(&registry, &[classic(&registry, &fields)], &[], verdicts);
    }
}

#[test]
fn verify_images_finds_its_images_and_keys() {
    let registry = Registry::with_signed_images();
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key", "namespace": "shop"},
        "data": {"cosign.pub": BASE64_STANDARD.encode(key())},
    });
    let stored =
        json!({"secret": {"name": "key", "namespace": "shop"}, "rekor": {"ignoreTlog": true}});
    let images = json!({"imageReferences": [format!("{}/*", registry.host)], "skipImageReferences": ["*/copied:*"]});
    let mut policy = cluster_policy(
        &json!({"verifyImages": [with(images, &signed_by(&json!({"keys": stored})))]}),
    );
    let [signed, unsigned, skipped] =
        ["signed", "unsigned", "copied"].map(|last| registry.image(&format!("legacy/{last}")));
    let disguised =
        format!("{skipped}@{}", registry.pinned("legacy/copied").split_once('@').unwrap().1);
    let objects = [
        deployment("a", &signed),
        deployment("b", &unsigned),
        pod("c", &skipped),
        pod("d", &disguised),
        secret.clone(),
    ];
    let results = check_objects(std::slice::from_ref(&policy), &objects, &[]);
    let reasons = ["", "no signatures found", "", "another image", ""];
    results.iter().zip(reasons).for_each(|(result, reason)| assert_verdict(result, reason));
    assert_eq!(results[1]["violations"][0]["field"], "spec.template.spec.containers[0].image");
    let lacking = check_objects(std::slice::from_ref(&policy), &objects[..1], &[]);
    assert_verdict(&lacking[0], "failed to load public key from k8s://shop/key");

    let rule = &mut policy["spec"]["rules"][0];
    rule["match"] = json!({"resources": {"kinds": ["ConfigMap"]}});
    rule["imageExtractors"] =
        json!({"ConfigMap": [{"path": "/data/first"}, {"path": "/data/second"}]});
    let data = json!({"kind": "ConfigMap", "data": {"first": unsigned, "second": signed}});
    let results = check_objects(&[policy], &[with(secret.clone(), &data), secret], &[]);
    assert_eq!(results[0]["violations"][0]["field"], "data.first", "{}", results[0]);
}

#[test]
fn an_image_validating_policy_verifies_through_functions() {
    let registry = Registry::with_signed_images();
    let clean = "extractPayload(image, attestations.scan).predicate.critical == 0";
    let attested = format!(
        "verifyAttestationSignatures(image, attestations.scan, [attestors.ours]) == 1 && {clean}"
    );
    let switches = |switches: Json| json!({"validationConfigurations": switches});
    let by_test = json!({"matchImageReferences": [{"expression": "ref.endsWith('signed:1')"}]});
    for (test, fields, verdicts) in [
        (IS_SIGNED, json!({}), &CEL[..]),
        (&attested, json!({}), &[CEL[0], ("attested", "failed: no"), CEL[1], CEL[3]]),
        (clean, json!({}), &[("signed", "before verifying")]),
        ("true", json!({}), &[("signed", "is not verified")]),
        (
            &format!("{IS_SIGNED} || true"),
            json!({}),
            &[("unsigned", "failed signature or"), CEL[4]],
        ),
        (
            IS_SIGNED,
            switches(json!({"mutateDigest": false})),
            &[("signed", "does not have a digest")],
        ),
        (IS_SIGNED, switches(json!({"mutateDigest": false, "verifyDigest": false})), &CEL[..2]),
        (
            "getImageData(image).config.config.User == '1000'",
            switches(json!({"required": false})),
            &[("unsigned", "")],
        ),
        (IS_SIGNED, by_test.clone(), &[("signed", "--allow-host")]),
    ] {
        assert_verdicts(&registry, &[in_cel(&registry, test, &fields)], &[], verdicts);
    }
    let allowed = ["--allow-host", &registry.host];
    assert_verdicts(&registry, &[in_cel(&registry, IS_SIGNED, &by_test)], &allowed, &CEL[..2]);
    let unsigned = [deployment("web", &registry.image("bundle/unsigned"))];
    let results = check_objects(&[in_cel(&registry, IS_SIGNED, &json!({}))], &unsigned, &[]);
    assert_eq!(results[0]["violations"][0]["field"], "spec.template.spec.containers[0].image");
}

#[test]
fn pinning_takes_no_image_out_of_a_rule() {
    let registry = Registry::with_signed_images();
    let image = "{{ request.object.spec.containers[0].image }}";
    let is = |operator: &str, value: &str| json!({"all": [{"key": image, "operator": operator, "value": value}]});
    let plain = classic(&registry, &signed_by(&keys(key())));
    let by_tag =
        json!([{"name": "tag", "expression": "object.spec.containers[0].image.endsWith(':1')"}]);
    let [mut guarded, mut matched, mut listed, mut mixed] = [(); 4].map(|()| plain.clone());
    let beside_digest = "object.spec.containers[0].image.endsWith(':1') && object.spec.initContainers[0].image.contains('@')";
    let beside_digest = json!({"matchConditions": [{"name": "both", "expression": beside_digest}]});
    mixed["spec"]["webhookConfiguration"] = beside_digest.clone();
    guarded["spec"]["rules"][0]["preconditions"] = is("Equals", "*:1");
    matched["spec"]["webhookConfiguration"] = json!({"matchConditions": by_tag});
    for item in listed["spec"]["rules"][0]["verifyImages"].as_array_mut().unwrap() {
        item["skipImageReferences"] = json!(["*@sha256:*"]);
    }
    let mut by_variable = cluster_policy(
        &json!({"verifyImages": [with(json!({"imageReferences": [image]}), &signed_by(&keys(key())))]}),
    );
    by_variable["spec"]["rules"][0]["verifyImages"][0]["type"] = "SigstoreBundle".into();
    let exception = |conditions: Json| {
        let spec = json!({
            "exceptions": [{"policyName": "images", "ruleNames": ["*"]}],
            "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "conditions": conditions,
        });
        json!({"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {"name": "a", "namespace": "shop"}, "spec": spec})
    };
    let flags = ["--allow-host", &registry.host, "--kyverno-exception-namespace", "shop"];
    let pods = ["signed", "unsigned"].map(|it| pod(it, &registry.image(&format!("bundle/{it}"))));
    let this_digest = exception(is("Equals", &registry.pinned("bundle/unsigned")));
    for (policies, reason) in [
        (vec![guarded], "signatures found"),
        (vec![matched], "signatures found"),
        (vec![listed], "signatures found"),
        (vec![by_variable], "signatures found"),
        (vec![plain.clone(), exception(is("NotEquals", "*:1"))], "signatures found"),
        (vec![plain, this_digest], ""),
        (vec![in_cel(&registry, IS_SIGNED, &json!({"matchConditions": by_tag}))], "failed: no"),
    ] {
        let results = check_objects(&policies, &pods, &flags);
        results.iter().zip(["", reason]).for_each(|(it, reason)| assert_verdict(it, reason));
    }

    let [_, mut unsigned] = pods;
    unsigned["spec"]["initContainers"] =
        json!([{"name": "first", "image": registry.pinned("bundle/signed")}]);
    for (policy, reason) in
        [(mixed, "signatures found"), (in_cel(&registry, IS_SIGNED, &beside_digest), "failed: no")]
    {
        let results = check_objects(&[policy], std::slice::from_ref(&unsigned), &flags);
        assert_verdict(&results[0], reason);
    }
}

/// Policies that are only for Pods with digests in all their init containers and in none of the others, each
/// with what it says of an image that is not signed.
fn for_mixed_pods(registry: &Registry) -> [(Json, &'static str); 3] {
    let test = "object.spec.containers.all(c, !c.image.contains('@')) && \
        object.spec.initContainers.all(c, c.image.contains('@'))";
    let conditions = json!({"matchConditions": [{"name": "mixed", "expression": test}]});
    let [mut matched, mut guarded] = [(); 2].map(|()| classic(registry, &signed_by(&keys(key()))));
    matched["spec"]["webhookConfiguration"] = conditions.clone();
    guarded["spec"]["rules"][0]["preconditions"] =
        json!([("containers", 0), ("initContainers", 2)].map(|(list, count)| {
            let key =
                format!("{{{{ length(request.object.spec.{list}[?contains(image, '@')]) }}}}");
            json!({"key": key, "operator": "Equals", "value": count})
        }));
    let cel = in_cel(registry, IS_SIGNED, &conditions);
    [(matched, "signatures found"), (guarded, "signatures found"), (cel, "failed: no")]
}

/// It has two images with digests, and two without. Only the last may lack a signature.
fn mixed_pod(registry: &Registry, last: &str) -> Json {
    let mut mixed = pod(last, "");
    let [tag, pinned] = [registry.image("bundle/signed"), registry.pinned("bundle/signed")];
    let last = registry.image(&format!("bundle/{last}"));
    mixed["spec"] = json!({
        "initContainers": [{"name": "a", "image": pinned}, {"name": "b", "image": pinned}],
        "containers": [{"name": "c", "image": tag}, {"name": "d", "image": last}],
    });
    mixed
}

#[test]
fn a_condition_sees_the_digests_that_were_written_whichever_rule_pins() {
    let registry = Registry::with_signed_images();
    let pods = ["signed", "unsigned"].map(|last| mixed_pod(&registry, last));
    let pins = from_template("pin-image-digests", &json!({"registries": [registry.host]}));
    for (policy, reason) in for_mixed_pods(&registry) {
        for others in [&pins[..], &[]] {
            let results =
                check_objects(&[others, std::slice::from_ref(&policy)].concat(), &pods, &[]);
            results.iter().zip(["", reason]).for_each(|(it, reason)| assert_verdict(it, reason));
        }
    }
}

#[test]
fn look_ups_read_an_images_configuration() {
    let registry = Registry::with_signed_images();
    let entry = json!({"reference": "{{ request.object.spec.containers[0].image }}"});
    let classic = cluster_policy(&json!({
        "context": [{"name": "found", "imageRegistry": entry}],
        "validate": {"message": "runs as {{ found.configData.config.User }}", "deny": {}},
    }));
    let message = "'runs as ' + string(image.GetMetadata(object.spec.containers[0].image).config.config.User)";
    let mut cel = in_cel(&registry, "", &json!({}));
    cel["kind"] = "ValidatingPolicy".into();
    cel["spec"] = json!({
        "matchConstraints": cel["spec"]["matchConstraints"],
        "validations": [{"expression": "false", "messageExpression": message}],
    });
    for policy in [classic, cel] {
        let verdicts = [("signed", "runs as 1000"), ("index", "runs as 1000")];
        assert_verdicts(&registry, &[policy], &["--allow-host", &registry.host], &verdicts);
    }
}

/// A part of the test behind an API server. `old` is a stored Deployment with an unsigned tag.
pub(super) fn in_a_cluster(cluster: &Installation, registry: &Registry, old: &Json) {
    cluster.wait_until_served("policies.kyverno.io/v1", "imagevalidatingpolicies");
    let policies = [
        (classic(registry, &signed_by(&keys(key()))), CLASSIC),
        (in_cel(registry, IS_SIGNED, &json!({})), CEL),
    ];
    for (policy, verdicts) in policies {
        let document = |verb| cluster.kubectl(&[verb, "-f-"], &policy.to_string()).succeeded();
        let [signed, unsigned] = ["signed", "unsigned"]
            .map(|last| pod("probe", &registry.image(&format!("legacy/{last}"))));
        eventually("no rule is left", || cluster.dry_run(&unsigned).is_ok());
        document("create");
        eventually("both webhooks are called", || {
            !cluster.dry_run(&unsigned).is_ok() && cluster.dry_run(&signed).is_ok()
        });
        for format in FORMATS {
            for (last, reason) in verdicts {
                let name = &format!("{format}/{last}");
                let answer = cluster.dry_run(&pod("web", &registry.image(name)));
                match reason {
                    "" => assert_eq!(
                        answer.ok()["spec"]["containers"][0]["image"],
                        registry.pinned(name)
                    ),
                    _ => answer.assert_denied(reason),
                }
            }
        }
        if policy["kind"] == "ClusterPolicy" {
            let scaled = cluster.patch(&path(old), &json!({"spec": {"replicas": 2}})).ok();
            let containers = "/spec/template/spec/containers";
            assert_eq!(scaled.pointer(containers), old.pointer(containers));
        }
        document("delete");
    }
    let [signed, unsigned] = ["signed", "unsigned"].map(|last| mixed_pod(registry, last));
    for (policy, reason) in for_mixed_pods(registry) {
        let document = |verb| cluster.kubectl(&[verb, "-f-"], &policy.to_string()).succeeded();
        eventually("no rule is left", || cluster.dry_run(&unsigned).is_ok());
        document("create");
        eventually("both webhooks are called", || {
            let image = cluster.dry_run(&signed).body["spec"]["containers"][1]["image"].take();
            image == registry.pinned("bundle/signed")
        });
        cluster.dry_run(&unsigned).assert_denied(reason);
        document("delete");
    }
}

#[test]
fn a_tag_that_moves_after_it_was_pinned_changes_nothing() {
    let (registry, folder) = (Registry::with_signed_images(), tempfile::tempdir().unwrap());
    let policies =
        [classic(&registry, &signed_by(&keys(key()))), in_cel(&registry, IS_SIGNED, &json!({}))];
    let server = Server::start(&["-p", &write(folder.path(), "policies.json", stream(&policies))]);
    let validate = |image: &str| {
        let mut review = review(&pod("web", image));
        review["request"]["resource"] = json!({"group": "", "version": "v1", "resource": "pods"});
        server.ask("/validate", &review)
    };
    for name in FORMATS.map(|format| format!("{format}/signed")) {
        let verified = registry.pinned(&name);
        registry.move_tag(&name);
        let kept = validate(&verified);
        assert_eq!(kept["allowed"], true, "{kept}");
        let moved = validate(&registry.pinned(&name));
        ["signatures found", "Policy images failed"]
            .iter()
            .for_each(|it| assert_denied(&moved, it));
    }
}
