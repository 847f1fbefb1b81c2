//! No page says what is not so.

use std::time::{Duration, SystemTime};

use super::*;
use crate::support::{own, review, write};

/// Denies many Pods over one connection.
fn deny_all(server: &Server, namespaces: impl Iterator<Item = String>) {
    let request = server.post("/validate");
    for namespace in namespaces {
        let body = review(&pod(&namespace, "cart", "cart:latest")).to_string();
        assert_eq!(request.try_clone().unwrap().body(body).send().unwrap().status(), 200);
    }
}

#[test]
fn records_say_when_they_begin_and_what_was_dropped() {
    let (server, browser) = at("/rejections");
    browser.expect("#results", "No rejection is on record");
    browser.expect("#retention", "when the server started");
    assert_eq!(browser.count("#retention time"), 1);
    // Records have a bound in bytes, which long ones reach sooner.
    let validation = json!({"expression": "false", "message": "a".repeat(1000)});
    let numbered = |number| {
        let mut validation = validation.clone();
        validation["field"] = format!("spec.field{number}").into();
        validation
    };
    let source = json!({"cel": {"validations": (0..20).map(numbered).collect::<Json>()}});
    create(&server, "policies", "wordy", &json!({"source": source, "match": {"kinds": ["Pod"]}}));
    create(&server, "rules", "wordy", &json!({"policy": "wordy"}));
    deny_all(&server, (0..230).map(|number| format!("shop-{number}")));
    for path in ["/rejections", "/"] {
        browser.open(&url(&server, path));
        browser.expect("#retention", "were dropped to make room");
    }
    browser.assert_no_errors(&[]);
}

#[test]
fn an_open_page_does_not_outlast_its_session_or_its_server() {
    let (server, browser) = at("/");
    browser.expect(".figures", "Rules in force");
    browser.drop_cookies();
    browser.expect("main", "Your session has ended");
    assert_eq!(browser.count(".figures"), 0);
    browser.fill("token", &format!("{}\n", secret(&server, "token")));
    browser.expect(".figures", "Rules in force");
    drop(server);
    browser.expect("#outage", "This page is not current. The server cannot be reached.");
}

#[test]
fn an_exception_ends_on_the_open_page_and_its_findings_come_back() {
    let folder = tempfile::tempdir().unwrap();
    let given = write(folder.path(), "pod.json", pod("shop", "cart", "a:latest").to_string());
    let server = Server::start(&["--inventory", &given, "--audit-interval=1h"]);
    let browser = signed_in(&server);
    let end = humantime::format_rfc3339_seconds(SystemTime::now() + Duration::from_secs(6));
    let spec = json!({
        "rules": [{"name": "no-latest"}], "match": {"namespaces": ["shop"]}, "reason": "Brief.",
        "expiresAt": end.to_string(),
    });
    create(&server, "exceptions", "brief", &spec);
    create_no_latest(&server);
    browser.press("Exceptions");
    browser.expect("#results", "Ended just now");
    browser.expect("#results", "Expired");
    browser.press("Audit findings");
    browser.expect("#results", "shop/cart");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_busy_namespace_is_ranked_after_many_quiet_ones() {
    let (server, browser) = at("/rules");
    let quiet = (0..70).map(|number| format!("quiet-{number}"));
    deny_all(&server, quiet.chain((0..200).map(|_| "busy".into())));
    browser.press("Overview");
    browser.expect(".ranking li:first-child", "busy\n200");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_shadow_does_not_say_denied_and_dry_runs_are_marked() {
    let server = Server::start(&["--shadow"]);
    create_no_latest(&server);
    let browser = signed_in(&server);
    let mut request = review(&pod("shop", "cart", "cart:latest"));
    request["request"]["dryRun"] = true.into();
    assert_eq!(server.ask("/validate", &request)["allowed"], true);
    browser.expect(".toast", "Would deny Pod shop/cart (dry run)");
    browser.expect(".figure:has(.denied)", "Would be denied\n1");
    browser.expect(".figure:has(.denied)", "with 1 dry run");
    let never_denied = || {
        browser.expect("main", "it admits every request");
        assert_eq!(
            browser.run("return document.querySelector('main').innerText.includes('Denied')"),
            false
        );
    };
    never_denied();
    browser.click("nav [href='/rejections']");
    browser.expect("tbody", "Would be denied dry run");
    never_denied();
    browser.press("shop/cart");
    browser.press("Replay");
    browser.expect(".verdict", "Would be denied\ndry run");
    never_denied();
    browser.assert_no_errors(&[]);
}

#[test]
fn a_verdict_and_its_marks_do_not_stay_beside_edited_text() {
    let (_server, browser) = at("/playground");
    browser.press("Evaluate");
    browser.expect(".gutter .fault", "15");
    assert_eq!(browser.count(".stale"), 0);
    browser.paste("manifest", &format!("\n\n{}", browser.value("manifest").replace("latest", "1")));
    assert_eq!(browser.count(".gutter .fault"), 0);
    browser.press("Evaluate");
    browser.expect("#verdict > :not(.stale) .verdict", "Allowed");
    browser.paste("manifest", &browser.value("manifest").replace("cart:1", "cart:latest"));
    browser.expect("#verdict", "This is the verdict on an earlier text");
    let filter = "return getComputedStyle(document.querySelector('.card:has(.verdict)')).filter";
    assert_eq!(browser.run(filter), "grayscale(1)");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_stored_value_is_not_marked_in_the_text_and_a_faulty_rule_is_denied() {
    let applied = pod("shop", "cart", "cart:1");
    let mut live = applied.clone();
    live["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        applied.to_string().into();
    let added = json!({"name": "added", "image": "added:latest"});
    live["spec"]["containers"].as_array_mut().unwrap().push(added);
    let folder = tempfile::tempdir().unwrap();
    let server =
        Server::start(&["--inventory", &write(folder.path(), "pod.json", live.to_string())]);
    create_no_latest(&server);
    let browser = signed_in(&server);
    browser.open(&url(&server, "/playground"));
    browser.paste("manifest", &format!("{:#}", pod("shop", "cart", "cart:2")));
    browser.press("Evaluate");
    browser.expect("#verdict", "added:latest");
    browser.expect("#verdict", "This is not in your text");
    assert_eq!(browser.count(".fault"), 0);

    let faulty =
        own("Rule", "faulty", &json!({"policy": "image-tags", "parameters": {"nonsense": 1}}));
    browser.paste("manifest", &format!("{faulty:#}"));
    browser.press("Evaluate");
    browser.expect(".verdict", "Denied\ncreate Rule faulty");
    browser.expect("#verdict .fault", "nonsense");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_preview_tells_of_other_rules_and_refuses_what_saving_would() {
    let (server, browser) = at("/catalogue/image-digests");
    deny(&server, "shop", "cart");
    server.ask("/validate", &review(&pod("shop", "till", "till:1")));
    browser.press("Preview impact");
    browser.expect("#impact", "Another rule denies at least 1 of them already");

    browser.fill("metadata.name", "no-latest");
    browser.press("Preview impact");
    browser.expect("#problem", "the Rule \"no-latest\" exists already");
    assert_eq!((browser.count("#impact .impact"), browser.count("[aria-invalid=true]")), (0, 1));

    browser.open(&url(&server, "/rules/no-latest/yaml"));
    let text = browser.value("text");
    for (from, to, reason) in [
        ("name: no-latest", "name: other", "must be \"no-latest\" here"),
        ("metadata:", "metadata:\n  namespace: shop", "the kind is cluster-scoped"),
    ] {
        browser.paste("text", &text.replace(from, to));
        browser.press("Check and preview");
        browser.expect("#problem", reason);
    }
    browser.assert_no_errors(&[409, 422]);
}

#[test]
fn a_preview_goes_by_the_documents_and_tells_of_requests_that_were_too_large() {
    let (server, browser) = at("/new/exceptions/yaml");
    deny(&server, "shop", "cart");
    let mut large = pod("shop", "large", "a:latest");
    large["metadata"]["annotations"] = json!({"padding": "x".repeat(300_000)});
    server.ask("/validate", &review(&large));
    let [policy, rule] = crate::support::drafts("no-pods", "false", &json!({"kinds": ["Pod"]}));
    let waiver =
        json!({"rules": [{"name": "no-latest"}], "match": {"names": ["cart"]}, "reason": "Old."});
    let waiver = crate::support::own("Exception", "cart", &waiver);
    browser.paste("text", &format!("{policy}\n---\n{rule}\n---\n{waiver}"));
    browser.press("Check and preview");
    browser.expect("#impact", "1 of 1 recent request would newly be denied");
    browser.expect("#impact", "1 of 1 recent request would newly be covered");
    browser.expect("#impact", "It lacks 1 recent request, too large to keep.");
}
