//! A mistake is explained where it was made.

use super::*;
use crate::support::{own, stream};

#[test]
fn a_mistake_in_code_is_marked_on_its_own_line() {
    let (_server, browser) = at("/new/policies");
    let cel = |style| {
        format!(
            "cel:\n      validations:\n      - expression: {style}\n          true &&\n          true &&\n          mistake &&\n          true"
        )
    };
    let rego = "rego:\n      module: |\n        package p\n        violation contains {\"msg\": \"no\"} if {\n          true\n          mistake(1)\n        }";
    for source in [cel("|"), cel(">-"), rego.into()] {
        let text = format!(
            "metadata: {{name: p}}\nspec:\n  match: {{kinds: [Pod]}}\n  source:\n    {source}\n"
        );
        browser.paste("text", &text);
        browser.press("Create");
        browser.expect("#problem:not(.stale) .fault", "mistake");
        browser.expect(".gutter .fault", "10");
    }
    browser.assert_no_errors(&[422]);
}

#[test]
fn a_bad_parameter_is_explained_at_its_cell_with_an_example() {
    let (server, browser) = at("/");
    let cases: [(_, &[(&str, &str)], _, _); 6] = [
        (
            "trusted-registries",
            &[("registries", "registry.example\nhttps://b.example")],
            "registries",
            "Line 2: \"https://b.example\" is not a valid registry: it must have no scheme; \
             for example \"registry.example\"",
        ),
        (
            "resource-limits",
            &[("maximum:key", "memory"), ("maximum:value", "4 GB")],
            "maximum:value",
            "\"4 GB\" is not a valid quantity: it must be a number, with a suffix such as m, Mi or Gi; \
             for example \"4Gi\"",
        ),
        (
            "required-labels",
            &[("labels:key", "my team")],
            "labels:key",
            "\"my team\" is not a valid key: it must consist of letters",
        ),
        (
            "default-labels",
            &[("labels:key", "bad key!"), ("labels:value", "a")],
            "labels:key",
            "\"bad key!\" is not a valid key",
        ),
        (
            "capabilities",
            &[("allowed", "chown")],
            "allowed",
            "\"chown\" is not of the right form; for example \"NET_BIND_SERVICE\"",
        ),
        (
            "replica-limits",
            &[("minimum", "5"), ("maximum", "2")],
            "minimum",
            "must not be above the maximum",
        ),
    ];
    for (template, typed, cell, reason) in cases {
        browser.open(&url(&server, &format!("/catalogue/{template}")));
        typed
            .iter()
            .for_each(|(name, text)| browser.fill(&format!("spec.parameters.{name}"), text));
        browser.press("Enable rule");
        let marked = format!("[name='spec.parameters.{cell}'][aria-invalid=true]");
        browser.expect(&format!(".field:has({marked}) .error"), reason);
        assert_eq!((browser.count("[aria-invalid=true]"), browser.count(".error")), (1, 1));
    }
    assert_eq!(stored(&server, "rules")["total"], 1);
    browser.assert_no_errors(&[422]);
}

#[test]
fn the_playground_takes_several_documents_and_lists_and_names_no_flag() {
    let (_server, browser) = at("/playground");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [pod("shop", "b", "b:1"), pod("shop", "c", "c:latest")]});
    let text = format!(
        "---\n# Source: a.yaml\n{}\n---\n# empty\n---\n{list:#}\n",
        pod("shop", "a", "a:1")
    );
    browser.paste("manifest", &text);
    browser.press("Evaluate");
    browser.expect("#summary", "1 of 3 objects denied");
    browser.expect(".verdict", "Denied\ncreate Pod shop/c\nAllowed\ncreate Pod shop/a");
    browser.expect("#verdict .fault", "c:latest");

    let unserved = json!({"apiVersion": "resource.k8s.io/v1beta1", "kind": "ResourceClaim", "metadata": {"name": "web"}});
    browser.paste("manifest", &stream(&[pod("shop", "a", "a:1"), unserved]));
    browser.click("[name=operation] [value=UPDATE]");
    browser.press("Evaluate");
    browser.expect("#problem", "to update\n");
    browser.expect("#verdict", "it is off by default; use resource.k8s.io/v1\n");
    assert_eq!(
        browser.run("return document.querySelector('main').innerText.includes(' --')"),
        false
    );
    browser.assert_no_errors(&[422]);
}

#[test]
fn the_editor_stores_several_documents_or_none() {
    let (server, browser) = at("/new/rules/yaml");
    let text = |action: &str| {
        let rule = own("Rule", "digests", &json!({"policy": "digests", "action": action}));
        let policy = own("Policy", "digests", &json!({"template": "image-digests"}));
        let known = own("Policy", "image-tags", &json!({"template": "image-tags"}));
        format!(
            "# Source\n{rule}\n---\n{}",
            json!({"apiVersion": "v1", "kind": "List", "items": [policy, known]})
        )
    };
    browser.paste("text", &text("maybe"));
    browser.press("Create");
    browser.expect("#problem", "Line 2. spec.action");
    assert_eq!(stored(&server, "policies/digests")["error"]["code"], "NotFound");
    browser.paste("text", &text("warn"));
    browser.press("Check and preview");
    browser.expect("#impact", "in its reach");
    browser.press("Create");
    browser.expect(".title", "digests\nActive");
    assert_eq!(stored(&server, "policies/digests/rules/digests")["spec"]["action"], "warn");
    browser.assert_no_errors(&[422]);
}

#[test]
fn a_message_names_the_real_fault() {
    let (server, browser) = at("/rules/no-latest/yaml");
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
    browser.paste("text", &format!("{}---\n{map}", browser.value("text")));
    browser.press("Save");
    browser.expect("#problem", "\"ConfigMap\" cannot be saved here");

    browser.open(&url(&server, "/playground"));
    browser.paste("manifest", &format!("{}\n---\nnote: no kind", pod("shop", "a", "a:1")));
    browser.press("Evaluate");
    browser.expect("#summary", "0 of 1 object denied. 1 more could not be judged.");
}
