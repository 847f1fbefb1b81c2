//! Patches, dry runs and filters, which both stores answer alike, and the API's own certificate.

use std::time::Duration;

use portcullis_pki::{issue, new_authority};
use serde_json::{Value as Json, json};

use super::client::*;
use crate::support::server::{Server, client_trusting};
use crate::support::*;

const RULE: &str = "policies/portal/rules/portal";

/// A list is sent as a JSON patch, and a map as a merge patch.
fn patch(api: &Api, path: &str, patch: &Json) -> Reply {
    let form = if patch.is_array() { "json" } else { "merge" };
    send_patch(api, path, form, patch.to_string())
}

fn send_patch(api: &Api, path: &str, form: &str, text: String) -> Reply {
    let media_type = format!("application/{form}-patch+json");
    Reply::to(api.request("PATCH", path).header("content-type", media_type).body(text))
}

/// `other` may be another server on the same store.
pub(crate) fn patches_dry_runs_and_filters(api: &Api, other: &Api) {
    let scope = json!({"kinds": ["ConfigMap"]});
    let source = json!({"cel": {"validations": [{"expression": "true"}]}});
    let waiver = |scope: Json| json!({"rules": [{"name": "portal"}], "match": scope, "reason": "moving", "expiresAt": "2999-01-01T00:00:00Z"});
    let in_shop = json!({"namespaces": ["shop"]});
    let all = [
        ("policytemplates", json!({"implementations": source, "match": scope})),
        ("policies", json!({"template": "portal"})),
        ("policies/portal/rules", json!({"match": in_shop})),
        ("exceptions", waiver(in_shop)),
        ("namespaces/shop/namespacerules", json!({"policy": "portal"})),
        ("namespaces/shop/exceptionrequests", waiver(json!({"names": ["cart"]}))),
    ];
    for (collection, spec) in &all {
        every_write(api, collection, spec);
    }
    filters(api);
    patches(api);
    std::thread::scope(|scope| {
        for (index, api) in [api, other, api, other].into_iter().enumerate() {
            let labels = json!({"metadata": {"labels": {format!("writer-{index}"): "yes"}}});
            scope.spawn(move || patch(api, "policytemplates/portal", &labels).ok());
        }
    });
    let all_four = "policytemplates?labelSelector=writer-0,writer-1,writer-2,writer-3";
    eventually("no write is lost", || api.ids(all_four) == ["portal"]);

    let request = "namespaces/shop/exceptionrequests/portal";
    let digest = api.get(&format!("{request}/review")).ok()["digest"].take();
    let stored = || ["exceptions", "policies", "rules"].map(|collection| api.ids(collection));
    let before = stored();
    let answer = json!({"digest": digest, "reason": "no"});
    api.post(&format!("{request}/decline?dryRun=All"), &answer).ok();
    let adoption = api.post("standards/restricted/apply?dryRun=All", &Json::Null).ok();
    assert_eq!(adoption["created"].as_array().unwrap().len(), 2, "{adoption}");
    api.delete("policies/portal?dryRun=All").refused(409, "has rules: portal");
    api.delete("policies/portal?dryRun=All&cascade=true").ok();
    api.delete(&format!("{RULE}?dryRun=All")).ok();
    api.delete(&format!("{RULE}?dryRun=true")).refused(400, "dryRun: must be All, not \"true\"");
    api.delete(&format!("{RULE}?dryRun=")).refused(400, "dryRun: must be All");
    assert_eq!(stored(), before);
    for (collection, _) in all.iter().rev() {
        api.delete(&format!("{collection}/portal")).ok();
    }
}

fn every_write(api: &Api, collection: &str, spec: &Json) {
    let (path, object) = (format!("{collection}/portal"), named("portal", spec));
    let tried = api.post(&format!("{collection}?dryRun=All"), &object).ok();
    api.get(&path).refused(404, "portal");
    api.get(&format!("{path}/history")).refused(404, "portal");
    assert_eq!(api.post(collection, &object).ok()["spec"], tried["spec"]);
    api.post(&format!("{collection}?dryRun=All"), &object).refused(409, "exists already");

    let labels = json!({"metadata": {"labels": {"team": "shop", "old": "yes"}}});
    patch(api, &path, &labels).ok();
    let removal = json!([{"op": "remove", "path": "/metadata/labels/old"}]);
    assert_eq!(patch(api, &path, &removal).ok()["metadata"]["labels"], json!({"team": "shop"}));

    let dry = |suffix: &str| format!("{path}{suffix}?dryRun=All");
    assert_eq!(patch(api, &dry(""), &labels).ok()["metadata"]["labels"]["old"], "yes");
    assert_eq!(api.send("PUT", &dry(""), &object).ok()["metadata"]["labels"], Json::Null);
    assert_eq!(api.post(&dry("/undo"), &Json::Null).ok()["metadata"]["labels"]["old"], "yes");
    assert_eq!(api.delete(&dry("")).status, 204);
    assert_eq!(api.get(&path).ok()["metadata"]["labels"], json!({"team": "shop"}));
    let history = api.get(&format!("{path}/history")).ok();
    assert_eq!((&history["total"], &history["items"][0]["author"]), (&json!(3), &json!("admin")));
    assert_eq!(history["items"][0]["diff"], removal);
}

fn filters(api: &Api) {
    assert_eq!(api.get("rules/portal").ok()["status"]["policy"], "portal");
    api.get("rules/missing").refused(404, "there is no Rule \"missing\"");
    for (collection, id) in [
        ("policytemplates", "portal"),
        ("policies", "portal"),
        ("rules", "portal"),
        ("exceptions", "portal"),
        ("namespacerules", "shop/portal"),
        ("exceptionrequests", "shop/portal"),
    ] {
        let has = |query: &str| api.ids(&format!("{collection}?{query}")).contains(&id.to_owned());
        assert!(has("labelSelector=team in (shop,bank),!old&namespace=shop"), "{collection}");
        assert!(!has("labelSelector=team!=shop") && !has("namespace=default"), "{collection}");
    }
    api.get("rules?labelSelector=a>1").refused(400, "labelSelector: \"a>1\" must use");
    api.get("rules?namespace=A").refused(400, "namespace: is not the name");
    api.get("namespaces/shop/namespacerules?namespace=bank").refused(400, "must be \"shop\" here");
}

fn patches(api: &Api) {
    let tried = api.post(&format!("{RULE}/disable?dryRun=All"), &Json::Null).ok();
    assert_eq!(tried["spec"]["enabled"], false);
    let warn = json!({"metadata": {"generation": 1}, "spec": {"action": "warn"}});
    let spec = patch(api, RULE, &warn).ok()["spec"].take();
    assert_eq!((&spec["action"], &spec["enabled"]), (&json!("warn"), &json!(true)));
    let doubling = |index| json!({"op": "copy", "from": "/spec", "path": format!("/spec/{index}")});
    for (sent, status, reason) in [
        (warn, 409, "has changed since it was read"),
        (json!({"metadata": {"resourceVersion": "1"}}), 409, "has changed since it was read"),
        (json!({"metadata": {"name": "other"}}), 422, "metadata.name: must be \"portal\" here"),
        (json!({"spec": {"policy": "other"}}), 422, "spec.policy: must be \"portal\" here"),
        (json!({"spec": {"acton": "warn"}}), 422, "spec.acton: "),
        (
            json!([{"op": "test", "path": "/spec/action", "value": "deny"}]),
            409,
            "operation 0, on /spec/action",
        ),
        (json!([{"op": "remove", "path": "/spec/none"}]), 422, "operation 0, on /spec/none"),
        (json!([{"op": "merge", "path": "/spec"}]), 400, "unknown variant `merge`"),
        ((0..40).map(doubling).collect(), 413, "after operation"),
        ((0..101).map(doubling).collect(), 413, "may have 100 operations"),
    ] {
        assert_eq!(patch(api, RULE, &sent).refused(status, reason)[0]["line"], Json::Null);
    }
    let twice = r#"[{"op": "add", "path": "/spec/match", "value": {"names": [], "names": []}}]"#;
    send_patch(api, RULE, "json", twice.into()).refused(400, "names");
    send_patch(api, RULE, "strategic-merge", "{}".into()).refused(415, "strategic-merge-patch");
    let stricter =
        json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}});
    patch(api, "policytemplates/portal", &json!({"spec": {"parameterSchema": stricter}}))
        .refused(409, "would break");
    patch(api, "policytemplates/host-paths", &json!({})).refused(403, "is built in");
    assert_eq!(api.get(RULE).ok()["spec"], spec);
}

#[test]
fn a_portal_patches_tries_and_filters() {
    let (_server, api) = super::start(&[]);
    patches_dry_runs_and_filters(&api, &api);
}

#[test]
fn the_console_has_a_certificate_of_its_own_which_is_reloaded() {
    let folder = tempfile::tempdir().unwrap();
    let install = || {
        let authority = new_authority(Duration::from_secs(3600)).unwrap();
        let identity = issue(&authority, &["127.0.0.1".into()]).unwrap();
        let certificate = write(folder.path(), "tls.crt", identity.certificate);
        (authority.certificate, certificate, write(folder.path(), "tls.key", identity.key))
    };
    let (old, certificate, key) = install();
    let server = Server::launch(&[
        &format!("--console-tls-cert={certificate}"),
        &format!("--console-tls-key={key}"),
        "--probe-listen=127.0.0.1:0",
    ]);
    let read = |name| std::fs::read_to_string(server.folder.path().join(name)).unwrap_or_default();
    let status = |authority: &str, path: &str| {
        let request = client_trusting(authority).build().unwrap();
        let request = request.get(format!("https://{}/{path}", server.console));
        request.bearer_auth(read("token").trim()).send().ok().map(|reply| reply.status().as_u16())
    };
    let works = |authority: &str| status(authority, "api/v1alpha1/rules") == Some(200);
    eventually("the API answers", || works(&old));
    assert!(!works(&server.authority()));
    assert_eq!(server.probe("/healthz").0, 0, "plain HTTP is answered");
    assert_eq!(server.ask("/validate", &review(&namespace("shop")))["allowed"], true);
    let probes = ["healthz", "readyz", "metrics"].map(|path| status(&old, path));
    assert_eq!(probes, [200, 404, 404].map(Some));

    let link = read("console-link");
    assert!(link.starts_with("https://"));
    let client = client_trusting(&old).redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let (page, code) = link.trim().split_once('?').unwrap();
    let form = client.post(page).header("content-type", "application/x-www-form-urlencoded");
    let signed_in = form.body(code.to_owned()).send().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Secure"));

    write(folder.path(), "tls.key", "half a key");
    eventually("the failure is logged", || server.process.log().contains("not in PEM form"));
    assert!(works(&old));
    let (new, ..) = install();
    eventually("the new certificate is served", || works(&new));
}
