//! Nothing is overwritten, widened or deleted without being shown.

use super::*;
use crate::support::documents;

const KEYS: &str = "spec.match.labelSelector.matchLabels:key";

fn set_action(browser: &Browser, server: &Server, action: &str) {
    browser.open(&url(server, "/rules"));
    browser.click(&format!("#{action}-no-latest"));
    browser.expect_count(&format!("#{action}-no-latest[aria-pressed=true]"), 1);
}

fn download(browser: &Browser, server: &Server, path: &str) -> String {
    with_cookie(browser, "GET", &url(server, path)).send().unwrap().text().unwrap()
}

#[test]
fn back_does_not_bring_old_fields_to_a_new_version() {
    let (server, browser) = at("/");
    set_action(&browser, &server, "warn");
    browser.press("no-latest");
    browser.expect_count("[value=warn]:checked", 1);
    set_action(&browser, &server, "deny");
    browser.back();
    browser.expect_count("[value=deny]:checked", 1);
    browser.press("Save");
    browser.expect(".toast", "Saved");
    assert_eq!(no_latest(&server)["action"], "deny");

    // What was typed comes back with the version that it was typed into.
    browser.fill("spec.match.namespaces", "shop");
    set_action(&browser, &server, "audit");
    browser.back();
    browser.expect("#conflict .added", "action: audit");
    browser.press("Save");
    browser.expect("#problem", "has changed since you opened it");
    assert_eq!(no_latest(&server)["action"], "audit");
    browser.assert_no_errors(&[409]);
}

#[test]
fn an_old_export_does_not_undo_a_change_unasked() {
    let (server, browser) = at("/");
    let export = download(&browser, &server, "/rules/no-latest/export");
    set_action(&browser, &server, "warn");
    browser.open(&url(&server, "/rules/no-latest/yaml"));
    browser.paste("text", &export);
    browser.press("Save");
    browser.expect("#problem", "may undo someone else's change");
    browser.expect("#conflict .removed", "action: warn");

    // An answer is only good for the version that the question was about.
    browser.in_another_tab(|| set_action(&browser, &server, "audit"));
    browser.press("Replace the stored version");
    browser.expect("#conflict .removed", "action: audit");
    assert_eq!(no_latest(&server)["action"], "audit");
    browser.press("Replace the stored version");
    browser.expect(".toast", "Saved");
    assert_eq!(no_latest(&server)["action"], "deny");
    browser.assert_no_errors(&[409]);
}

#[test]
fn a_conflict_shows_the_change_and_reapplies_the_edits_in_either_editor() {
    let (server, browser) = at("/rules/no-latest");
    let collide = |action: &str, mine: &str| {
        browser.in_another_tab(|| set_action(&browser, &server, action));
        browser.press("Save");
        browser.expect("#conflict .added", &format!("action: {action}"));
        browser.press("Reapply my edits");
        browser.expect("#conflict .added", mine);
        browser.press("Save");
        browser.expect(".toast", "Saved");
        let spec = no_latest(&server);
        assert_eq!(
            (&spec["action"], &spec["match"]["namespaces"]),
            (&json!(action), &json!([mine]))
        );
    };
    browser.fill("spec.match.namespaces", "shop");
    collide("warn", "shop");
    browser.open(&url(&server, "/rules/no-latest/yaml"));
    browser.paste("text", &browser.value("text").replace("shop", "bank"));
    collide("audit", "bank");
    browser.assert_no_errors(&[409]);
}

#[test]
fn the_switch_enables_the_rule_that_was_previewed() {
    let (server, browser) = at("/rules/no-latest");
    browser.click("#switch-no-latest");
    browser.expect(".title", "Disabled");
    // Enter previews, though the switch comes first on the page.
    browser.click("details.card summary");
    browser.fill("spec.match.namespaces", "shop");
    browser.fill("spec.description", "Shops only\n");
    browser.expect("#impact", "in its reach");
    assert_eq!(no_latest(&server)["enabled"], false);
    browser.click("#switch-no-latest");
    browser.expect(".title", "Active");
    assert_eq!(no_latest(&server)["match"], json!({"namespaces": ["shop"]}));
    browser.assert_no_errors(&[]);
}

#[test]
fn a_label_key_given_twice_keeps_its_rows_and_marks_the_cell() {
    let (server, browser) = at("/catalogue/image-digests");
    browser.click("details.card summary");
    for (row, value) in [(1, "shop"), (2, "bank")] {
        let row = format!(".row:nth-child({})", row + 1);
        browser.fill_at(&format!("{row} [name$=':key']"), "team");
        browser.fill_at(&format!("{row} [name$=':value']"), value);
        browser.press("Add another");
    }
    for _ in 0..2 {
        browser.run("document.getElementById('problem')?.remove()");
        browser.press("Enable rule");
        browser.expect("#problem", "is given twice");
        browser.expect_value(KEYS, "team\nteam");
        browser.expect(".row:nth-child(3):has([name$=':key'][aria-invalid])", "is given twice");
        assert_eq!(stored(&server, "rules")["total"], 1);
    }
    browser.click(".row:nth-child(2) [data-remove-row]");
    browser.press("Enable rule");
    browser.expect(".toast", "Created");
    let rule = stored(&server, "policies/image-digests/rules/image-digests");
    assert_eq!(rule["spec"]["match"]["labelSelector"], json!({"matchLabels": {"team": "bank"}}));
    browser.assert_no_errors(&[422]);
}

#[test]
fn a_key_given_twice_in_yaml_is_an_error_on_its_line() {
    let (server, browser) = at("/rules/no-latest/yaml");
    browser.paste("text", "spec:\n  policy: image-tags\n  action: warn\n  action: audit\n");
    browser.press("Save");
    browser.expect("#problem", "Line 4. the key \"action\" is given twice");
    browser.expect(".gutter .fault", "4");
    assert_eq!(no_latest(&server)["action"], "deny");
    browser.assert_no_errors(&[400]);
}

#[test]
fn a_policy_takes_along_only_the_rules_that_were_shown() {
    let (server, browser) = at("/");
    let waiver =
        json!({"rules": [{"name": "no-latest"}], "match": {"namespaces": ["a"]}, "reason": "Old."});
    create(&server, "exceptions", "legacy", &waiver);
    browser.open(&url(&server, "/policies/image-tags/delete"));
    browser.expect("main", "Delete its 1 rule too");
    browser.expect("#exceptions", "legacy");
    create(&server, "rules", "late", &json!({"policy": "image-tags"}));
    browser.click("[name=cascade]");
    browser.press("Delete");
    browser.expect("#problem", "has a new rule, so nothing was deleted");
    browser.expect("main", "Delete its 2 rules too");
    assert_eq!(stored(&server, "rules")["total"], 2);

    let export = download(&browser, &server, "/policies/image-tags/export");
    let names: Json =
        documents(&export).iter().map(|one| one["metadata"]["name"].clone()).collect();
    assert_eq!(names, json!(["image-tags", "late", "no-latest"]));
    browser.click("[name=cascade]");
    browser.press("Delete");
    browser.expect(".toast", "Deleted");
    assert_eq!(stored(&server, "rules")["total"], 0);

    browser.open(&url(&server, "/new/policies"));
    browser.paste("text", &export);
    browser.press("Create");
    browser.expect("#results", "late");
    assert_eq!(stored(&server, "rules?state=Active")["total"], 2);
    browser.assert_no_errors(&[409]);
}

#[test]
fn a_policys_export_with_a_changed_rule_shows_the_change_and_asks() {
    let (server, browser) = at("/policies/image-tags/yaml");
    let export = download(&browser, &server, "/policies/image-tags/export");
    browser.paste("text", &export.replace("action: deny", "action: warn"));
    browser.press("Save");
    browser.expect("#conflict h3", "Rule no-latest");
    browser.expect("#conflict .added", "action: warn");

    browser.in_another_tab(|| set_action(&browser, &server, "audit"));
    browser.press("Replace the stored version");
    browser.expect("#conflict .removed", "action: audit");
    assert_eq!(no_latest(&server)["action"], "audit");
    browser.press("Replace the stored version");
    browser.expect(".toast", "Saved");
    assert_eq!(no_latest(&server)["action"], "warn");
    browser.assert_no_errors(&[409]);
}
