//! The console in a cluster: Kubernetes' rights, and sessions across replicas.

use reqwest::Method;
use serde_json::json;

use super::api::{grant, stranger};
use super::installation::Installation;
use crate::api::client::pod;
use crate::browser::driver::Browser;
use crate::browser::{assert_nothing_can_be_changed, url, with_cookie};
use crate::support::server::Server;
use crate::support::{eventually, free_port, own, stream};

/// Puts the rule `no-latest` in force.
pub(super) fn forbid_latest(site: &Installation) {
    site.create(&own("Policy", "image-tags", &json!({"template": "image-tags"}))).ok();
    let rule = site.create(&own("Rule", "no-latest", &json!({"policy": "image-tags"}))).ok();
    site.wait_for_state(&rule, "Active");
    site.add_default_account("shop");
    let probe = pod("shop", "probe", "a:latest");
    eventually("Pods are registered", || site.dry_run(&probe).denial().contains("[no-latest]"));
}

pub(super) fn signed_in(server: &Server, token: &str) -> Browser {
    let browser = Browser::start();
    browser.open(&url(server, "/"));
    sign_in(&browser, token);
    browser
}

fn sign_in(browser: &Browser, token: &str) {
    browser.expect("h1", "Sign in");
    browser.paste("token", token);
    browser.press("Sign in");
    browser.expect(".account", "Cluster");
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
    browser.expect("h1", "Sign in");
    eventually("the other replica has ended the session too", || status() == 303);

    browser.open(&url(&first, "/rules"));
    browser.fill("token", "admin\n");
    browser.click("#switch-no-latest");
    browser.expect("#results", "Disabled");
    let stored = site.get("/apis/portcullis.dev/v1alpha1/rules/no-latest").ok();
    assert_eq!(stored["spec"]["enabled"], false);
    browser.assert_no_errors(&[]);
}

#[test]
fn a_team_sees_its_own_namespace_and_does_only_what_its_role_grants() {
    let site = Installation::new();
    let [server] = site.replicas(&[]);
    forbid_latest(&site);
    site.create_namespace("bank");
    site.add_default_account("bank");
    for namespace in ["shop", "bank"] {
        site.create(&pod(namespace, "cart", "hidden:latest")).assert_denied("[no-latest]");
    }
    let team = stranger(&site, &server, "team");
    grant(&site, "team", "shop", &["list"], "pods");
    grant(&site, "team", "", &["create"], "exceptions.portcullis.dev");
    grant(&site, "team", "", &["get", "list"], "*.portcullis.dev");
    eventually("the roles count", || team.get("policies").status == 200);
    let browser = signed_in(&server, &team.token);

    browser.open(&url(&server, "/rejections?search=cart"));
    browser.expect("#count", "1 rejection");
    browser.expect("#results", "shop/cart");
    // The message quotes an object that was never stored, so a search must not tell what it says.
    browser.fill("search", "hidden");
    browser.expect("#results", "Nothing matches");
    browser.open(&url(&server, "/new/exceptions?rule=no-latest&kind=Pod&namespace=bank&name=cart"));
    browser.expect("#problem", "may not list pods in namespace \"bank\"");
    browser.open(&url(&server, "/rules/no-latest"));
    browser.expect("main", "you may look at this, but not change it");

    crate::browser::waive(&browser, &server, "cart");
    eventually("the Pod is admitted", || {
        site.create(&pod("shop", "cart", "hidden:latest")).is_ok()
    });
    site.create(&pod("bank", "cart", "hidden:latest")).assert_denied("[no-latest]");
    browser.assert_no_errors(&[403]);
}

#[test]
fn a_conflict_spans_replicas_and_edits_outlast_a_revoked_token() {
    let site = Installation::new();
    let [first, second] = site.replicas(&[]);
    forbid_latest(&site);
    let account = stranger(&site, &first, "editor");
    grant(&site, "editor", "", &["get", "list", "update"], "*.portcullis.dev");
    eventually("the role counts", || account.get("policies").status == 200);
    let spec = || site.get("/apis/portcullis.dev/v1alpha1/rules/no-latest").ok()["spec"].take();
    let browser = signed_in(&first, &account.token);
    browser.open(&url(&first, "/rules/no-latest"));
    browser.fill("spec.match.namespaces", "shop");
    browser.in_another_tab(|| {
        browser.open(&url(&second, "/rules"));
        browser.click("#warn-no-latest");
        browser.expect_count("#warn-no-latest[aria-pressed=true]", 1);
    });
    browser.press("Save");
    browser.expect("#problem", "has changed since you opened it");
    browser.expect("#conflict .added", "action: warn");
    assert_eq!(spec()["match"], json!(null));
    browser.press("Reapply my edits");
    browser.expect("#conflict .added", "shop");

    site.delete("/api/v1/namespaces/shop/serviceaccounts/editor").ok();
    browser.expect("main", "Your session has ended. Sign in");
    sign_in(&browser, &stranger(&site, &first, "editor").token);
    browser.expect("#restored", "is back");
    browser.press("Save");
    browser.expect(".toast", "Saved");
    assert_eq!(
        (&spec()["action"], &spec()["match"]),
        (&json!("warn"), &json!({"namespaces": ["shop"]}))
    );

    // A page that is open on one replica follows a sign-out on the other.
    browser.open(&url(&first, "/"));
    let copy = with_cookie(&browser, "POST", &url(&second, "/sign-out"));
    let ended = copy.form(&[("proof", browser.value("proof"))]).send().unwrap();
    assert_eq!(ended.headers()["location"], "/sign-in");
    browser.expect("main", "Your session has ended. Sign in");
    browser.assert_no_errors(&[409]);
}

#[test]
fn unsaved_text_does_not_reach_the_next_user() {
    let site = Installation::new();
    let [server] = site.replicas(&[]);
    let (token, browser) = (reader(&site), signed_in(&server, "admin"));
    let assert_is_gone = |user: &str| {
        browser.expect(".account", user);
        browser.expect("h1", "Playground");
        assert_eq!(browser.run("return JSON.stringify(sessionStorage).includes('private')"), false);
        assert!(!browser.value("manifest").contains("private"));
    };
    browser.open(&url(&server, "/playground"));
    let admin = browser.run("return document.querySelector('.account strong').textContent");
    browser.paste("manifest", "private: 1");
    browser.drop_cookies();
    browser.reload();
    sign_in(&browser, &token);
    assert_is_gone("default:reader");

    browser.paste("manifest", "private: 2");
    browser.in_another_tab(|| {
        browser.open(&url(&server, "/sign-in"));
        sign_in(&browser, "admin");
    });
    assert_is_gone(admin.as_str().unwrap());
}

#[test]
fn under_tls_the_cookie_is_bound_to_the_host_and_forms_work() {
    let site = Installation::new();
    let _replicas = site.replicas::<1>(&[]);
    forbid_latest(&site);
    // This is 127.0.0.1, in a form that does not count as loopback and so gets TLS.
    let port = free_port();
    let _secure = site.launch(&[&format!("--console-listen=[::ffff:127.0.0.1]:{port}")]);
    let origin = format!("https://127.0.0.1:{port}");
    let client = crate::support::server::client_trusting("").danger_accept_invalid_certs(true);
    let client = client.build().unwrap();
    eventually("it is ready", || {
        client.get(format!("{origin}/readyz")).send().is_ok_and(|answer| answer.status() == 200)
    });
    let browser = Browser::start();
    browser.open(&format!("{origin}/rules/no-latest"));
    sign_in(&browser, "admin");
    let cookie = browser.cookie();
    assert_eq!((&cookie["name"], &cookie["secure"]), (&json!("__Host-portcullis"), &json!(true)));
    browser.fill("spec.match.namespaces", "shop");
    browser.press("Save");
    browser.expect(".toast", "Saved");
    site.create(&pod("shop", "cart", "a:latest")).assert_denied("[no-latest]");
    browser.expect(".toast", "Denied Pod shop/cart");
    browser.press("Sign out");
    browser.expect("h1", "Sign in");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_session_expires_on_every_replica() {
    let site = Installation::new();
    let brief = site.replica(&["--session-lifetime=2s"]);
    let usual = site.replica(&[]);
    crate::browser::outlast_a_session(&[&brief, &usual], "admin");
}
