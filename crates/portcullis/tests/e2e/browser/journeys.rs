//! What people come to the console to do.

use super::*;
use crate::support::review;
use crate::support::server::assert_denied;

#[test]
fn from_the_catalogue_to_a_rejection_and_back() {
    let server = with_examples(&[]);
    let browser = signed_in(&server);
    let ask =
        || server.ask("/validate", &review(&pod("team-shop", "cart", "registry.example/cart:1")));
    assert_eq!(ask()["allowed"], true);

    browser.press("Catalogue");
    browser.fill("search", "limits");
    browser.expect("#results:not(:has([href$=image-tags]))", "Resource limits");
    assert!(browser.url().ends_with("/catalogue?search=limits"));
    browser.press("Resource limits");
    browser.fill("spec.match.namespacePatterns", "team-(");
    browser.expect("#namespaces", "not a valid RE2 pattern");
    browser.fill("spec.match.namespacePatterns", "team-s.*");
    browser.expect("#namespaces .selected", "team-search\nteam-shop");
    browser.expect("#namespaces", "Matches 2 of 6");
    browser.press("Preview impact");
    browser.expect("#impact", "2 of 7 stored objects would newly be denied");
    browser.expect("#impact", "team-shop/thumbnails");
    browser.expect("#impact", "1 of 1 recent request would newly be denied");
    assert_eq!(ask()["allowed"], true);
    browser.press("Enable rule");
    browser.expect(".title", "resource-limits\nActive");

    // Any page is told of a denial, and the list takes it in without a reload.
    assert_denied(&ask(), "[resource-limits]");
    browser.expect(".toast", "Denied Pod team-shop/cart");
    browser.click("nav [href='/rejections']");
    browser.expect("#live", "Live");
    browser.run("window.isSamePage = true");
    server.ask("/validate", &review(&pod("team-search", "indexer", "registry.example/indexer:1")));
    browser.expect("#results", "team-search/indexer");
    assert_eq!(browser.run("return window.isSamePage"), true);

    browser.press("Rules");
    browser.click("#warn-resource-limits");
    browser.expect("#warn-resource-limits[aria-pressed=true]", "Warn");
    assert!(ask()["warnings"][0].as_str().unwrap().contains("resource-limits"));
    browser.click("#deny-resource-limits");
    browser.expect("#deny-resource-limits[aria-pressed=true]", "Deny");
    browser.click("#switch-resource-limits");
    browser.expect("tr:has(#switch-resource-limits)", "Disabled");
    assert_eq!(browser.run("return document.activeElement.id"), "switch-resource-limits");
    assert_eq!((&ask()["allowed"], &ask()["warnings"]), (&json!(true), &Json::Null));
    browser.assert_no_errors(&[]);
}

#[test]
fn without_scripts_a_rejection_is_replayed_and_waived_and_a_rule_is_edited() {
    let (server, browser) = (Server::start(&[]), Browser::without_scripts());
    create_no_latest(&server);
    let ask = |namespace| server.ask("/validate", &review(&pod(namespace, "cart", "cart:latest")));
    assert_denied(&ask("shop"), "[no-latest]");
    browser.open(&secret(&server, "console-link"));
    browser.press("Sign in");
    browser.press("Rejections");
    browser.press("shop/cart");
    let rejection = browser.url();
    browser.press("Replay");
    browser.expect("#verdict", "Denied");
    browser.expect("#verdict .fault", "cart:latest");

    browser.open(&rejection);
    browser.press("Draft an exception");
    browser.press("Create exception");
    browser.expect("#problem", "spec.reason");
    browser.fill("spec.reason", "Until the release is tagged.");
    browser.press("Create exception");
    browser.expect(".title", "shop-cart\nActive");
    browser.press("Exceptions");
    browser.expect("#results", "7 days left");
    assert_eq!(ask("shop")["allowed"], true);
    assert_denied(&ask("other"), "[no-latest]");

    browser.open(&url(&server, "/rules/no-latest/yaml"));
    let rule = |action| {
        format!(
            "spec:\n  policy: image-tags\n  action: {action}\n  match: {{excludedUsers: [ada]}}\n"
        )
    };
    browser.paste("text", &rule("maybe"));
    browser.press("Save");
    browser.expect("#problem", "Line 3");
    browser.expect("#problem .fault", "action: maybe");
    browser.paste("text", &rule("deny"));
    browser.press("Save");
    browser.press("Replace the stored version");

    // The form keeps what it does not show, and does not overwrite what someone else has changed.
    browser.fill("spec.match.excludedNamespaces", "other");
    // The page says the same before it is saved, so only a new one tells that the answer has come.
    browser.run("document.body.id = 'unsaved'");
    browser.press("Save");
    browser.expect("body:not(#unsaved) main", "It also has excludedUsers");
    assert_eq!(ask("other")["allowed"], true);
    let change = [("proof", &*proof(&browser)), ("to", "warn")];
    let action = with_cookie(&browser, "POST", &url(&server, "/rules/no-latest/action"));
    assert_eq!(action.form(&change).send().unwrap().status(), 303);
    browser.press("Save");
    browser.expect("#problem", "has changed");
    browser.press("Reapply my edits");
    browser.expect("#conflict", "nothing to save");

    browser.open(&url(&server, "/policies/image-tags"));
    browser.press("Delete");
    browser.expect("main", "Delete its 1 rule too");
    browser.click("[name=cascade]");
    browser.press("Delete");
    browser.expect(".toast", "Deleted");
    browser.press("Rules");
    browser.expect("#results", "No rules yet");
    browser.assert_no_errors(&[409, 422]);
}
