//! Lists: what a search finds, their counts, and that they hold still.

use super::*;
use crate::support::{own, review, stream, write};

#[test]
fn a_search_finds_what_a_row_shows_and_each_list_has_its_count() {
    let server = with_examples(&[]);
    let mut made = pod("team-shop", "", "images.example/a:1");
    made["metadata"]["generateName"] = "web-5d9f8-".into();
    server.ask("/validate", &review(&made));
    server.ask("/validate", &review(&pod("team-search", "indexer", "images.example/a:1")));
    let browser = signed_in(&server);
    for (path, words, count, found) in [
        ("/rejections", "web", "1 rejection", "team-shop/web-5d9f8-"),
        ("/rejections", "registries SEARCH pod", "1 rejection", "team-search/indexer"),
        ("/catalogue", "image registry", "1 template", "Trusted registries"),
        ("/exceptions", "no-privileged", "1 exception", "node-agent"),
        ("/rules", "warn tags", "1 rule", "no-latest"),
        ("/policies", "host unique", "1 policy", "unique-ingress-host"),
    ] {
        browser.open(&url(&server, path));
        browser.fill("search", "absent");
        browser.expect("#results", "Nothing matches");
        browser.fill("search", words);
        browser.expect("#count", count);
        browser.expect("#results", found);
    }
    browser.open(&url(&server, "/findings"));
    browser.expect("#results", "ci/builder");
    browser.fill("search", "team-shop");
    browser.expect_count("[aria-label='Waive for builder']", 0);
    browser.expect("#results", "team-shop/");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_list_does_not_shift_while_it_is_read() {
    let (server, browser) = at("/");
    (1..=52).for_each(|number| deny(&server, "shop", &format!("pod-{number}")));
    browser.open(&url(&server, "/rejections"));
    let top = "tbody tr:first-child .name";
    browser.expect("#live", "Live");
    browser.run("scrollTo(0, 600)");
    deny(&server, "shop", "late");
    browser.expect_count("#newer:not([hidden])", 1);
    browser.expect(top, "shop/pod-52");

    browser.press("Next");
    browser.expect(top, "shop/pod-2");
    deny(&server, "shop", "later");
    browser.reload();
    browser.expect(top, "shop/pod-2");
    browser.press("Show the newest");
    browser.expect(top, "shop/later");

    browser.run("scrollTo(0, 600)");
    deny(&server, "shop", "last");
    browser.click("#newer");
    browser.expect(top, "shop/last");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_search_finds_the_action_that_a_rule_has_by_default() {
    let folder = tempfile::tempdir().unwrap();
    let objects = [
        own("Policy", "tags", &json!({"template": "image-tags"})),
        own("Rule", "plain", &json!({"policy": "tags"})),
        own("Rule", "mild", &json!({"policy": "tags", "action": "warn"})),
    ];
    let server = Server::start(&["-p", &write(folder.path(), "all.json", stream(&objects))]);
    let found = stored(&server, "rules?search=deny");
    assert_eq!((&found["total"], &found["items"][0]["status"]["id"]), (&json!(1), &json!("plain")));
}
