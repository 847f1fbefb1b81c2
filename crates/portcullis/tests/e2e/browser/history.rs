//! The history of an object, and undoing from there.

use serde_json::json;

use super::*;

#[test]
fn a_change_and_a_deletion_are_undone_with_one_click() {
    let server = Server::start(&[]);
    let api = crate::api::client::Api::new(&server, &secret(&server, "token"));
    let spec = |text: &str| json!({"template": "host-paths", "description": text});
    let describe = |text| api.send("PUT", "policies/paths", &json!({"spec": spec(text)})).ok();
    api.create("policies", "paths", &spec("first"));
    describe("<b>second</b>");
    let browser = signed_in(&server);
    browser.open(&url(&server, "/policies/paths"));
    browser.press("History");
    browser.expect("#history", "By admin");
    browser.expect("#history .added", "<b>second</b>");

    // What someone has changed meanwhile is not undone unseen.
    describe("third");
    browser.click("#undo-2");
    browser.expect("#problem", "has changed since it was read");
    browser.expect("#history", "3. Updated");
    browser.click("#undo-2");
    browser.expect("#history", "4. Updated");
    assert_eq!(api.get("policies/paths").ok()["spec"]["description"], "first");

    api.delete("policies/paths").ok();
    browser.open(&url(&server, "/policies"));
    browser.press("Deleted");
    browser.click("#results a.name");
    browser.press("Undo: bring it back");
    browser.expect("#history", "6. Created");
    assert_eq!(api.get("policies/paths").ok()["status"]["state"], "Active");
    browser.assert_no_errors(&[409]);
}
