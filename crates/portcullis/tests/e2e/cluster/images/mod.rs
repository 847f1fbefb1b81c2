//! Signed images, with the real cosign and a real registry.

mod api_server;
mod kyverno;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::support::case::items;
use crate::support::server::{Server, assert_denied};
use crate::support::signed_images::{FORMATS, Registry, SCAN, key, other_key};
use crate::support::*;

/// What the template `signed-images` says of each repository. Nothing, if it admits the image.
const VERDICTS: [(&str, &str); 9] = [
    ("signed", ""),
    ("index", ""),
    ("unsigned", "has no signature that counts: the registry has none for it"),
    ("attested", "has no signature that counts: the registry has none for it"),
    ("elsewhere", "has no signature that counts: the registry has none for it"),
    ("other-key", "has no signature that counts: it was signed with another key"),
    ("copied", "has no signature that counts: it was made for another image"),
    ("damaged", "the rule reached no verdict: it could not read the image"),
    ("missing", "has no digest, and is not in its registry"),
];

fn pod(name: &str, image: &str) -> Json {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"containers": [{"name": "web", "image": image}]},
    })
}

fn deployment(name: &str, image: &str) -> Json {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod(name, image)["spec"]});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    })
}

fn by_key() -> Json {
    json!({"key": key(), "ignoreLog": true})
}

fn from_template(template: &str, parameters: &Json) -> [Json; 2] {
    [
        own("Policy", "images", &json!({"template": template})),
        own("Rule", "images", &json!({"policy": "images", "parameters": parameters})),
    ]
}

fn signed_images(registry: &Registry) -> [Json; 2] {
    from_template(
        "signed-images",
        &json!({"registries": [registry.host], "authorities": [by_key()]}),
    )
}

fn check_objects(policies: &[Json], objects: &[Json], flags: &[&str]) -> Vec<Json> {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "policies.json", stream(policies));
    let results = check(stream(objects), &[&["-p", &file, "-o", "json"], flags].concat()).json();
    assert_eq!(items(&results["results"]).len(), objects.len(), "{results}");
    items(&results["results"]).to_vec()
}

#[track_caller]
fn assert_verdict(result: &Json, reason: &str) {
    let said = Vec::from_iter(
        items(&result["violations"]).iter().map(|one| one["message"].as_str().unwrap()),
    );
    let is_right = if reason.is_empty() {
        said.is_empty()
    } else {
        said.len() == 1 && said[0].contains(reason)
    };
    assert!(is_right, "wanted {reason:?}: {result}");
}

/// Checks a Pod for each repository, in both formats.
#[track_caller]
fn assert_verdicts(
    registry: &Registry,
    policies: &[Json],
    flags: &[&str],
    verdicts: &[(&str, &str)],
) {
    let cases = FORMATS.iter().flat_map(|format| {
        verdicts.iter().map(move |(last, reason)| (format!("{format}/{last}"), *reason))
    });
    let cases = Vec::from_iter(cases);
    let pods = Vec::from_iter(
        cases.iter().map(|(name, _)| pod(&name.replace('/', "-"), &registry.image(name))),
    );
    for (result, (name, reason)) in check_objects(policies, &pods, flags).iter().zip(&cases) {
        assert_verdict(result, reason);
        if reason.is_empty() {
            assert_eq!(result["object"]["spec"]["containers"][0]["image"], registry.pinned(name));
        }
    }
}

#[test]
fn only_the_authoritys_signature_of_this_very_image_counts() {
    let registry = Registry::with_signed_images();
    assert_verdicts(&registry, &signed_images(&registry), &[], &VERDICTS);
    let signed_by = |authorities: Json| {
        from_template(
            "signed-images",
            &json!({"registries": [registry.host], "authorities": authorities}),
        )
    };
    let with = |field: &str, value: Json| {
        let mut authority = by_key();
        authority[field] = value;
        authority
    };
    let places = FORMATS
        .map(|format| with("repository", format!("{}/{format}/signatures", registry.host).into()));
    for (authorities, verdicts) in [
        (
            json!([with("key", other_key().into()), by_key()]),
            &[("signed", ""), ("other-key", "")][..],
        ),
        (
            json!([with("annotations", json!({"env": "prod"}))]),
            &[("signed", ""), ("index", "its annotation \"env\"")],
        ),
        (json!([with("ignoreLog", false.into())]), &[("signed", "no entry in a transparency log")]),
        (
            json!([{"identities": [{"issuer": "a", "subject": "b"}]}]),
            &[("signed", "has no certificate")],
        ),
        (json!(places), &[("elsewhere", ""), ("signed", "has none")]),
    ] {
        assert_verdicts(&registry, &signed_by(authorities), &[], verdicts);
    }
    let pods = FORMATS.map(|format| pod(format, &registry.image(&format!("{format}/signed"))));
    for (format, reasons) in [("bundle", ["", "has none"]), ("legacy", ["has none", ""])] {
        let results = check_objects(&signed_by(json!([with("format", format.into())])), &pods, &[]);
        results.iter().zip(reasons).for_each(|(result, reason)| assert_verdict(result, reason));
    }
}

#[test]
fn attestations_are_verified_and_then_tested() {
    let registry = Registry::with_signed_images();
    let required = |kind: &str| {
        let conditions = json!([{"expression": "predicate.critical == 0", "message": "fix them"}]);
        let parameters = json!({"registries": [registry.host], "authorities": [by_key()], "predicateType": kind, "conditions": conditions});
        from_template("required-attestations", &parameters)
    };
    let verdicts = [
        ("signed", ""),
        ("attested", "falls short: fix them"),
        ("index", "that counts: the registry has none"),
        ("copied", "that counts: it was made for another image"),
    ];
    assert_verdicts(&registry, &required(SCAN), &[], &verdicts);
    assert_verdicts(
        &registry,
        &required("https://example.com/sbom"),
        &[],
        &[("signed", "has none")],
    );
}

#[test]
fn a_policy_of_ones_own_asks_the_same_through_functions() {
    let registry = Registry::with_signed_images();
    let pin = "object.spec.containers.transformList(i, c, JSONPatch{op: 'replace', \
        path: '/spec/containers/%d/image'.format([i]), value: images.pin(c.image)})";
    let policies = |test: &str, message: &str| {
        let validation =
            json!({"forEach": ["containers"], "expression": test, "messageExpression": message});
        let cel = json!({
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": pin}}],
            "validations": [validation],
        });
        let rule = json!({"policy": "own", "match": {"kinds": ["Pod"]}, "parameters": {"by": by_key(), "scan": SCAN}});
        [own("Policy", "own", &json!({"source": {"cel": cel}})), own("Rule", "own", &rule)]
    };
    let allowed = ["--allow-host", &registry.host];
    let signed = policies(
        "images.verify(item.image, params.by).signed",
        "images.verify(item.image, params.by).reason",
    );
    assert_verdicts(&registry, &signed, &allowed, &[("signed", ""), ("other-key", "another key")]);
    let non_root = "images.inspect(item.image).platforms.all(p, p.config.config.User != '0')";
    let non_root = policies(non_root, "images.parse(item.image).repository + ' runs as root'");
    assert_verdicts(
        &registry,
        &non_root,
        &allowed,
        &[("unsigned", ""), ("index", "/index runs as root")],
    );
    let clean = "images.attestations(item.image, params.by, params.scan).statements.all(s, s.predicate.critical == 0)";
    let verdicts =
        [("signed", ""), ("attested", "critical"), ("unsigned", "no such key: statements")];
    assert_verdicts(&registry, &policies(clean, "'critical'"), &allowed, &verdicts);
    let lenient = policies("images.verify(item.image, params.by).signed || true", "''");
    assert_verdicts(&registry, &lenient, &allowed, &[("damaged", "reached no verdict")]);

    // Here only the object names the registry.
    let before = registry.requests("");
    assert_verdicts(&registry, &signed, &[], &[("signed", "--allow-host")]);
    assert_eq!(registry.requests(""), before);
}

#[test]
fn every_image_of_a_pod_or_a_template_counts() {
    let registry = Registry::with_signed_images();
    let objects = |image: &str| {
        let [mut init, mut volume] =
            ["init", "volume"].map(|name| pod(name, "elsewhere.example/web"));
        init["spec"]["initContainers"] = json!([{"name": "setup", "image": image}]);
        volume["spec"]["volumes"] = json!([{"name": "data", "image": {"reference": image}}]);
        [init, volume, deployment("web", image)]
    };
    let [signed, unsigned] = ["bundle/signed", "bundle/unsigned"]
        .map(|name| check_objects(&signed_images(&registry), &objects(&registry.image(name)), &[]));
    let fields = [
        "spec.initContainers[0].image",
        "spec.volumes[0].image.reference",
        "spec.template.spec.containers[0].image",
    ];
    for ((signed, unsigned), field) in signed.iter().zip(&unsigned).zip(fields) {
        assert_verdict(signed, "");
        let pointer = format!("/object/{}", field.replace(['.', '['], "/").replace(']', ""));
        assert_eq!(signed.pointer(&pointer).unwrap(), &registry.pinned("bundle/signed"));
        assert_verdict(unsigned, "has no signature");
        assert_eq!(unsigned["violations"][0]["field"], field);
    }
}

#[test]
fn a_tag_that_moves_between_the_stages_changes_nothing_and_many_pods_share_one_fetch() {
    let (registry, folder) = (Registry::with_signed_images(), tempfile::tempdir().unwrap());
    let file = write(folder.path(), "policies.json", stream(&signed_images(&registry)));
    // The stages of one request may reach different replicas.
    let [first, second] = [(); 2].map(|()| Server::start(&["-p", &file]));
    for format in FORMATS {
        let name = &format!("{format}/signed");
        let (tagged, verified) = (pod("web", &registry.image(name)), registry.pinned(name));
        assert_denied(&first.ask("/validate", &review(&tagged)), "its tag could be moved");
        let patch = first.ask("/mutate", &review(&tagged))["patch"].take();
        let patch = BASE64_STANDARD.decode(patch.as_str().unwrap());
        assert_eq!(serde_json::from_slice::<Json>(&patch.unwrap()).unwrap()[0]["value"], verified);
        registry.move_tag(name);

        let (before, pinned) =
            (registry.requests(&format!("{name}/blobs")), review(&pod("web", &verified)));
        std::thread::scope(|scope| {
            for _ in 0..20 {
                scope.spawn(|| {
                    (0..5)
                        .for_each(|_| assert_eq!(second.ask("/validate", &pinned)["allowed"], true))
                });
            }
        });
        assert_eq!(registry.requests(&format!("{name}/blobs")), before + 1);
        let moved = pod("web", &registry.pinned(name));
        assert_denied(&second.ask("/validate", &review(&moved)), "has no signature");
        assert_denied(
            &second.ask("/validate", &review(&tagged)),
            "has no digest, and has no signature",
        );
    }
}

#[test]
fn an_authority_that_cannot_be_used_is_refused_before_anything_is_asked() {
    let folder = tempfile::tempdir().unwrap();
    let check_with = |authority: Json, flags: &[&str]| {
        let policies = from_template("signed-images", &json!({"authorities": [authority]}));
        let file = write(folder.path(), "policies.json", stream(&policies));
        check(namespace("shop").to_string(), &[&["-p", &file], flags].concat())
    };
    check_with(json!({"key": "gcpkms://projects/a"}), &[]).failed_with(2, "keys in a KMS");
    check_with(json!({"notation": {}}), &[]).failed_with(2, "Notation is not supported");
    check_with(json!({"key": key().replace("MF", "!!")}), &[])
        .failed_with(2, "key is not valid PEM");
    let root = write(folder.path(), "root.json", "{}");
    let keyless = json!({"identities": [{"issuer": "a", "subject": "b"}]});
    check_with(keyless, &["--trusted-root", &root]).failed_with(2, "the trusted root is not valid");
}
