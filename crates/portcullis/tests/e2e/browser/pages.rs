//! What holds for every page.

use super::*;
use crate::support::{review, write};

const MARKUP: &str = "<img src=x onerror=alert(1)><b>\"'</textarea>";
const INJECTED: &str = "img, b, [onerror]";

#[test]
fn every_page_is_clean_and_fits_a_phone() {
    let server = with_examples(&[]);
    create(&server, "rules", "tags", &json!({"policy": "image-tags"}));
    server.ask("/validate", &review(&pod("team-shop", "cart", "images.example/cart:latest")));
    let browser = signed_in(&server);
    browser.resize(400);
    let inspect = || {
        let unlabelled =
            "return [...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
            .filter((own) => !own.labels.length && !own.ariaLabel).length";
        assert_eq!(browser.run(unlabelled), 0, "{}", browser.url());
        let excess =
            "const root = document.documentElement; return root.scrollWidth - root.clientWidth";
        assert_eq!(browser.run(excess), 0, "{}", browser.url());
    };
    for (path, text) in [
        ("/", "team-registries"),
        ("/findings?namespace=ci", "ci/builder"),
        ("/catalogue", "Trusted registries"),
        ("/catalogue/host-paths", "Add another"),
        ("/catalogue/image-tags/yaml", "built in"),
        ("/rules", "no-latest"),
        ("/rules/tags", "Preview impact"),
        ("/rules/no-latest", "policies.yaml. Change it there"),
        ("/policies?provider=guard", "karmada-propagation"),
        ("/policies/guard:karmada-propagation", "PropagationPolicy"),
        ("/exceptions", "Never expires"),
        ("/exceptions/node-agent", "Requests that it covers"),
        ("/new/exceptions", "Rules to waive"),
        ("/rules/tags/delete", "can bring it back"),
        ("/rules/tags/history", "1. Created"),
        ("/deleted", "No deletion is on record"),
        ("/rejections?rule=tags", "team-shop/cart"),
    ] {
        browser.open(&url(&server, path));
        browser.expect("main", text);
        inspect();
    }
    browser.press("team-shop/cart");
    browser.expect("main", "images.example/cart:latest");
    inspect();

    // What the editors begin with is valid.
    for plural in ["policytemplates", "policies", "rules", "exceptions"] {
        browser.open(&url(&server, &format!("/new/{plural}/yaml")));
        inspect();
        browser.press("Create");
        browser.expect(".toast", "Created");
    }

    let labels = json!({"labels": {"environment": "production"}});
    create(&server, "policies", "labels", &json!({"template": "default-labels"}));
    create(&server, "rules", "labels", &json!({"policy": "labels", "parameters": labels}));
    browser.open(&url(&server, "/playground"));
    browser.press("Evaluate");
    browser.expect("#verdict .fault", "privileged: true");
    browser.expect(".gutter .fault", "17");
    browser.expect(".mutations .added", "environment: production");
    browser.expect(".explanation", "one-ingress-a-host");
    inspect();
    browser.assert_no_errors(&[]);
}

#[test]
fn markup_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let mut marked = pod("shop", MARKUP, "cart:1");
    marked["metadata"]["labels"]["app"] = MARKUP.into();
    let server =
        Server::start(&["--inventory", &write(folder.path(), "pod.json", marked.to_string())]);
    let check = json!({"expression": "false", "messageExpression": "'label ' + object.metadata.labels.app"});
    let policy = json!({"match": {"kinds": ["Pod"]}, "source": {"cel": {"validations": [check]}}});
    create(&server, "policies", "quote", &policy);
    create(&server, "rules", "quote", &json!({"policy": "quote", "description": MARKUP}));
    let browser = signed_in(&server);
    let expect = |selector: &str, before: &str| {
        browser.expect(selector, &format!("{before}{MARKUP}"));
        assert_eq!(browser.count(INJECTED), 0, "{}", browser.url());
    };

    browser.press("Rejections");
    let mut request = review(&marked);
    request["request"]["userInfo"] = json!({"username": MARKUP});
    server.ask("/validate", &request);
    expect(".toast", "shop/");
    expect(".toast", "label ");
    for before in ["shop/", "label ", "Pod\n\n"] {
        expect("#results", before);
    }
    browser.click("#results a.name");
    expect("h1", "shop/");
    let rejection = browser.url();
    browser.press("Replay");
    expect("#verdict", "label ");
    browser.open(&rejection);
    browser.press("Draft an exception");
    browser.expect("h1", "New exception");
    assert_eq!(browser.run("return document.querySelector('[name$=\":value\"]').value"), MARKUP);

    browser.press("Rules");
    expect("#results", "");
    browser.press("quote");
    expect(".lead", "");
    browser.press("Audit findings");
    expect("#results", "shop/");
    expect("#results", "label ");
    browser.assert_no_errors(&[]);
}

#[test]
fn a_phone_is_told_of_a_long_denial_and_loses_no_meaning() {
    let server = Server::start(&[]);
    let validation = json!({"expression": "false", "message": "many words ".repeat(60)});
    let policy =
        json!({"source": {"cel": {"validations": [validation]}}, "match": {"kinds": ["Pod"]}});
    create(&server, "policies", "wordy", &policy);
    create(&server, "rules", "wordy", &json!({"policy": "wordy"}));
    let browser = signed_in(&server);
    browser.resize(400);

    // Without its timer, only the notification can bring the counts up to date.
    browser.run("for (let timer = setInterval(() => {}); timer > 0; timer--) clearInterval(timer)");
    server.ask("/validate", &review(&pod("shop", "cart", "cart:1")));
    browser.expect(".toast", "Denied Pod shop/cart");
    let cut = "const own = document.querySelector('.toast span');
        return [own.scrollHeight > own.clientHeight, getComputedStyle(own).webkitLineClamp]";
    assert_eq!(browser.run(cut), json!([true, "3"]));
    browser.expect(".figure:has(.denied) strong", "1");

    browser.open(&url(&server, "/rules"));
    browser.expect("[data-label]", "The policy's default");
    let label =
        "return getComputedStyle(document.querySelector('[data-label]'), '::before').content";
    assert_eq!(browser.run(label), "\"Applies to: \"");
    browser.assert_no_errors(&[]);

    let everything = with_cookie(&browser, "GET", &url(&server, "/rejections?outcome=allowed"));
    assert!(
        everything.send().unwrap().text().unwrap().contains("must be denied, warned or audited")
    );
}
