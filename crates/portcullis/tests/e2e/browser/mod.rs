//! The console, in headless Chromium.

mod access;
pub(crate) mod driver;
mod errors;
mod exceptions;
mod history;
mod journeys;
mod overwrites;
mod pages;
mod search;
mod truth;
mod typed_work;

use reqwest::blocking::RequestBuilder;
use reqwest::redirect::Policy;
use serde_json::{Value as Json, json};

use crate::support::server::{Server, client_trusting};
use driver::Browser;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

/// As the README starts it.
fn with_examples(flags: &[&str]) -> Server {
    let (policies, cluster) =
        (format!("{EXAMPLES}/policies.yaml"), format!("{EXAMPLES}/cluster.yaml"));
    Server::start(&[&["-p", &policies, "--inventory", &cluster], flags].concat())
}

pub(crate) fn url(server: &Server, path: &str) -> String {
    format!("http://{}{path}", server.console)
}

fn secret(server: &Server, file: &str) -> String {
    std::fs::read_to_string(server.folder.path().join(file)).unwrap().trim().to_owned()
}

fn signed_in(server: &Server) -> Browser {
    let browser = Browser::start();
    browser.open(&secret(server, "console-link"));
    browser.expect("h1", "Overview");
    browser
}

/// A request outside the browser, with the cookie that the browser has now.
pub(crate) fn with_cookie(browser: &Browser, method: &str, url: &str) -> RequestBuilder {
    let (cookie, client) = (browser.cookie(), client_trusting("").redirect(Policy::none()));
    let [name, value] = ["name", "value"].map(|key| cookie[key].as_str().unwrap());
    client
        .build()
        .unwrap()
        .request(method.parse().unwrap(), url)
        .header("cookie", format!("{name}={value}"))
}

/// Signs in, and waits until each server refuses the cookie, though it is still sent.
pub(crate) fn outlast_a_session(servers: &[&Server], token: &str) {
    let client = client_trusting("").redirect(Policy::none()).build().unwrap();
    let begun = client.post(url(servers[0], "/sign-in")).form(&[("token", token)]).send().unwrap();
    let (cookie, _) = begun.headers()["set-cookie"].to_str().unwrap().split_once(';').unwrap();
    for server in servers {
        crate::support::eventually("the session has expired", || {
            let page = client.get(url(server, "/rules")).header("cookie", cookie).send().unwrap();
            page.headers().get("location").is_some_and(|to| to == "/sign-in?next=%2Frules")
        });
    }
}

fn proof(browser: &Browser) -> String {
    browser.run("return document.getElementsByName('proof')[0].value").as_str().unwrap().to_owned()
}

/// No page offers a change to the rule `no-latest` or its policy `image-tags`, and a form that is sent
/// regardless is refused for this reason.
pub(crate) fn assert_nothing_can_be_changed(browser: &Browser, server: &Server, reason: &str) {
    let offers = "main :is([role=switch]:enabled, form.segments, [value=save], [value=enable], \
        [href^='/new'], [href$='/delete'])";
    for (path, text) in [
        ("/rules", "no-latest"),
        ("/rules/no-latest", "Read-only"),
        ("/rules/no-latest/yaml", "kind: Rule"),
        ("/policies/image-tags", "Read-only"),
        ("/exceptions", "Exceptions"),
        ("/catalogue/image-digests", "not create it"),
    ] {
        browser.open(&url(server, path));
        browser.expect("main", text);
        assert_eq!(browser.count(offers), 0, "{path}");
    }
    let rule = "{metadata: {name: no-latest}, spec: {policy: image-tags, enabled: false}}";
    for (path, field) in [
        ("/rules/no-latest/enabled", ("enabled", "false")),
        ("/rules/no-latest/action", ("to", "audit")),
        ("/rules/no-latest/delete", ("", "")),
        ("/rules/no-latest", ("spec.action", "audit")),
        ("/rules/no-latest/yaml", ("text", rule)),
        ("/policies/image-tags/enabled", ("enabled", "false")),
        ("/catalogue/image-digests", ("metadata.name", "another")),
        ("/new/exceptions", ("metadata.name", "another")),
    ] {
        let form = [("proof", &*proof(browser)), ("intent", "save"), field];
        let response = with_cookie(browser, "POST", &url(server, path)).form(&form).send().unwrap();
        let (status, page) = (response.status(), response.text().unwrap());
        assert!(status == 403 && page.contains(reason), "{path}: {status} {page}");
    }
    browser.open(&url(server, "/rules/no-latest"));
    browser.expect(".title", "Active");
}

fn pod(namespace: &str, name: &str, image: &str) -> Json {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": {"app": "demo"}},
        "spec": {"containers": [{"name": "main", "image": image}]},
    })
}

/// Stores objects through the API.
fn create(server: &Server, plural: &str, name: &str, spec: &Json) {
    let parent =
        spec["policy"].as_str().map(|policy| format!("/policies/{policy}")).unwrap_or_default();
    let request = client_trusting("")
        .build()
        .unwrap()
        .post(url(server, &format!("/api/v1alpha1{parent}/{plural}")));
    let object = json!({"metadata": {"name": name}, "spec": spec});
    let response = request.bearer_auth(secret(server, "token")).json(&object).send().unwrap();
    assert_eq!(response.status(), 201, "{:?}", response.text());
}

/// What the API has at a path.
fn stored(server: &Server, path: &str) -> Json {
    let request =
        client_trusting("").build().unwrap().get(url(server, &format!("/api/v1alpha1/{path}")));
    request.bearer_auth(secret(server, "token")).send().unwrap().json().unwrap()
}

fn no_latest(server: &Server) -> Json {
    stored(server, "policies/image-tags/rules/no-latest")["spec"].take()
}

/// A server with the rule `no-latest`, and a browser at one of its pages.
fn at(path: &str) -> (Server, Browser) {
    let server = Server::start(&[]);
    create_no_latest(&server);
    let browser = signed_in(&server);
    browser.open(&url(&server, path));
    (server, browser)
}

/// A policy and a rule of one name, for some kinds.
fn enforce(server: &Server, name: &str, expression: &str, scope: &Json) {
    let source = json!({"cel": {"validations": [{"expression": expression}]}});
    create(server, "policies", name, &json!({"source": source}));
    create(server, "rules", name, &json!({"policy": name, "match": scope}));
}

/// Has the webhook deny a Pod by the rule `no-latest`.
fn deny(server: &Server, namespace: &str, name: &str) {
    server.ask("/validate", &crate::support::review(&pod(namespace, name, "cart:latest")));
}

/// Drafts an exception from the newest rejection that a search finds, and creates it as it is.
pub(crate) fn waive(browser: &Browser, server: &Server, search: &str) {
    browser.open(&url(server, &format!("/rejections?search={search}")));
    browser.click("#results a.name");
    browser.press("Draft an exception");
    create_exception(browser);
}

pub(crate) fn create_exception(browser: &Browser) {
    browser.fill("spec.reason", "Until it is mended.");
    browser.press("Create exception");
    browser.expect(".toast", "Created");
}

fn create_no_latest(server: &Server) {
    create(server, "policies", "image-tags", &json!({"template": "image-tags"}));
    create(server, "rules", "no-latest", &json!({"policy": "image-tags"}));
}
