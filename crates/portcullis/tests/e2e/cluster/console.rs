//! The console in a cluster: Kubernetes' rights, and sessions across replicas.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::installation::Installation;
use crate::browser::driver::Browser;
use crate::browser::{assert_nothing_can_be_changed, url, with_cookie};
use crate::support::{eventually, stream};

fn own(kind: &str, name: &str, spec: &Json) -> Json {
    json!({"apiVersion": "portcullis.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The token of an account that may read our resources, and nothing else.
fn reader(site: &Installation) -> String {
    for command in [
        "create serviceaccount reader",
        "create clusterrole reader --verb=get,list --resource=*.portcullis.dev",
        "create clusterrolebinding reader --clusterrole=reader --serviceaccount=default:reader",
    ] {
        site.kubectl(&command.split(' ').collect::<Vec<_>>(), "").succeeded();
    }
    let path = "/api/v1/namespaces/default/serviceaccounts/reader/token";
    let issued = site.send("admin", Method::POST, path, &json!({"spec": {}})).ok();
    issued["status"]["token"].as_str().unwrap().to_owned()
}

#[test]
fn a_reader_changes_nothing_and_a_session_spans_replicas() {
    let site = Installation::new();
    let [first, second] = site.replicas(&[]);
    let policy = own("Policy", "image-tags", &json!({"template": "image-tags"}));
    let rule = own("Rule", "no-latest", &json!({"policy": "image-tags"}));
    site.kubectl(&["create", "-f", "-"], &stream(&[policy, rule])).succeeded();
    let (token, browser) = (reader(&site), Browser::start());

    browser.open(&url(&first, "/"));
    browser.paste("token", &token);
    browser.press("Sign in");
    browser.expect(".account", "system:serviceaccount:default:reader");
    assert_nothing_can_be_changed(&browser, &second, "may not");

    let copy = with_cookie(&browser, "GET", &url(&first, "/rules"));
    let status = || copy.try_clone().unwrap().send().unwrap().status();
    assert_eq!(status(), 200);
    browser.press("Sign out");
    eventually("the other replica has ended the session too", || status() == 303);

    browser.open(&url(&first, "/rules"));
    browser.fill("token", "admin\n");
    browser.click("#switch-no-latest");
    browser.expect("#results", "Disabled");
    let stored = site.get("/apis/portcullis.dev/v1alpha1/rules/no-latest").ok();
    assert_eq!(stored["spec"]["enabled"], false);
    browser.assert_no_errors(&[]);
}
