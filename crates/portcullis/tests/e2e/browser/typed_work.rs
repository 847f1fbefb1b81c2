//! What is typed survives until it is saved or discarded.

use super::*;
use crate::support::free_port;

const NAMESPACES: &str = "spec.match.namespaces";

fn sign_in(browser: &Browser, server: &Server) {
    browser.fill("token", &format!("{}\n", secret(server, "token")));
}

/// The page may have noticed the end of its session already, and left.
fn save_without_a_session(browser: &Browser) {
    browser.run("document.querySelector('.aside [value=save]')?.click()");
    browser.expect("main", "Your session has ended. Sign in to return");
}

fn save_namespace(browser: &Browser, server: &Server, namespace: &str) {
    browser.expect_value(NAMESPACES, namespace);
    browser.press("Save");
    browser.expect(".toast", "Saved");
    assert_eq!(no_latest(server)["match"]["namespaces"], json!([namespace]));
    assert_eq!(browser.count("#restored"), 0);
}

#[test]
fn it_moves_between_the_form_and_yaml() {
    let (server, browser) = at("/rules/no-latest");
    browser.fill(NAMESPACES, "shop");
    browser.press("YAML");
    browser.expect_value("text", "- shop");
    let text = browser.value("text").replace("action: deny", "action: warn");
    browser.paste("text", &format!("{text}: ["));
    browser.press("Settings");
    browser.expect("#problem", "Line ");
    browser.paste("text", &text);
    browser.press("Settings");
    browser.expect_count("[value=warn]:checked", 1);
    assert_eq!(no_latest(&server)["action"], "deny");
    save_namespace(&browser, &server, "shop");
    assert_eq!(no_latest(&server)["action"], "warn");

    deny(&server, "shop", "cart");
    browser.open(&url(&server, "/rejections"));
    browser.press("shop/cart");
    browser.press("Draft an exception");
    browser.fill("spec.reason", "Typed first.");
    browser.press("Write YAML");
    browser.expect_value("text", "reason: Typed first.");
    browser.expect_value("text", "app: demo");
    browser.press("Use the form");
    browser.expect_value("spec.reason", "Typed first.");
    browser.press("Create exception");
    browser.expect(".title", "shop-cart");
    browser.assert_no_errors(&[400]);
}

#[test]
fn it_survives_view_source_back_and_reload_until_it_is_discarded() {
    let (_server, browser) = at("/catalogue/host-paths");
    let paths = "spec.parameters.allowed:path";
    browser.fill(paths, "/var/log");
    browser.press("Add another");
    browser.fill_at(".row + .row [name$=':path']", "/tmp");
    browser.press("Preview impact");
    browser.expect("#impact", "in its reach");
    browser.press("View source");
    browser.expect("main", "built in");
    browser.back();
    browser.expect_value(paths, "/var/log\n/tmp");
    browser.reload();
    browser.expect("#restored", "is back");
    browser.expect_value(paths, "/var/log\n/tmp");
    browser.press("Discard it");
    browser.expect_count("#restored", 0);
    browser.expect("h1", "Host paths");
    assert_eq!(browser.value(paths), "");

    browser.press("Playground");
    browser.expect("h1", "Playground");
    browser.paste("manifest", &pod("shop", "typed", "cart:latest").to_string());
    browser.press("Evaluate");
    browser.expect("#verdict", "Denied");
    browser.press("Rules");
    browser.expect("h1", "Rules");
    browser.back();
    browser.expect_value("manifest", "typed");
    browser.assert_no_errors(&[]);
}

#[test]
fn it_survives_an_ended_session_and_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let flags = [
        format!("--data-dir={}", folder.path().display()),
        format!("--console-listen=127.0.0.1:{}", free_port()),
    ];
    let start = || {
        let server = Server::start(&flags.each_ref().map(String::as_str));
        for file in ["token", "console-link"] {
            std::fs::copy(folder.path().join(file), server.folder.path().join(file)).unwrap();
        }
        server
    };
    let server = start();
    create_no_latest(&server);
    let browser = signed_in(&server);
    browser.open(&url(&server, "/rules/no-latest"));
    browser.fill(NAMESPACES, "shop");
    browser.drop_cookies();
    save_without_a_session(&browser);
    sign_in(&browser, &server);
    save_namespace(&browser, &server, "shop");

    browser.fill(NAMESPACES, "bank");
    drop(server);
    browser.press("Save");
    browser.expect(".toast", "cannot be reached");
    let server = start();
    save_without_a_session(&browser);
    browser.open(&secret(&server, "console-link"));
    save_namespace(&browser, &server, "bank");
}

#[test]
fn it_survives_a_second_sign_in_and_signing_out_forgets_it() {
    let (server, browser) = at("/playground");
    let sign_in_again = || {
        browser.in_another_tab(|| {
            browser.open(&url(&server, "/sign-in"));
            sign_in(&browser, &server);
            browser.expect("h1", "Overview");
        });
    };
    let first = with_cookie(&browser, "GET", &url(&server, "/rules"));
    browser.paste("manifest", &pod("shop", "typed", "cart:latest").to_string());
    sign_in_again();
    assert_eq!(first.send().unwrap().headers()["location"], "/sign-in?next=%2Frules");
    browser.press("Evaluate");
    browser.expect("#verdict", "shop/typed");

    sign_in_again();
    let last = with_cookie(&browser, "GET", &url(&server, "/rules"));
    browser.press("Sign out");
    browser.expect("h1", "Sign in");
    assert_eq!(last.send().unwrap().headers()["location"], "/sign-in?next=%2Frules");
    assert_eq!(browser.run("return JSON.stringify(sessionStorage).includes('typed')"), false);
    browser.assert_no_errors(&[403]);
}

#[test]
fn it_survives_the_deletion_of_its_object_and_of_the_policy() {
    let (server, browser) = at("/rules/no-latest");
    browser.fill(NAMESPACES, "shop");
    browser.fill_at("textarea[name^='spec.parameters']", "nightly");
    browser.in_another_tab(|| {
        browser.open(&url(&server, "/policies/image-tags/delete"));
        browser.click("[name=cascade]");
        browser.press("Delete");
        browser.expect(".toast", "Deleted");
    });
    browser.press("Save");
    browser.expect("#problem", "The rule no-latest was deleted while you were editing it");
    browser.expect_value("text", "- nightly");
    create(&server, "policies", "image-tags", &json!({"template": "image-tags"}));
    browser.press("Create");
    browser.expect(".title", "no-latest\nActive");
    assert_eq!(no_latest(&server)["match"]["namespaces"], json!(["shop"]));
    browser.assert_no_errors(&[404]);
}

#[test]
fn a_large_paste_is_judged_and_one_that_is_too_large_stays() {
    let (_server, browser) = at("/playground");
    let line = format!("#{}\n", ": {}".repeat(255));
    let of_size =
        |kibibytes| format!("{}{}", line.repeat(kibibytes), pod("shop", "large", "a:latest"));
    browser.paste("manifest", &of_size(656));
    browser.press("Evaluate");
    browser.expect("#verdict", "shop/large");
    browser.paste("manifest", &of_size(1100));
    browser.press("Evaluate");
    browser.expect("#problem", "the limit is 1024 KiB");
    browser.expect_value("manifest", &of_size(1100));
    browser.paste("manifest", &of_size(1900));
    browser.press("Evaluate");
    browser.expect(".toast", "That was not done");
    browser.expect_value("manifest", &of_size(1900));
}

#[test]
fn on_a_phone_a_notification_spares_the_main_button_closes_and_loses_nothing() {
    let (server, browser) = at("/rules/no-latest");
    browser.resize(400);
    browser.fill(NAMESPACES, "shop");
    browser.run("scrollTo(0, document.body.scrollHeight)");
    deny(&server, "shop", "cart");
    browser.expect(".toast", "Denied Pod shop/cart");
    let is_free = "const own = document.querySelector('.aside [value=save]');
        const {x, y, width, height} = own.getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + height / 2) === own";
    assert_eq!(browser.run(is_free), true);
    browser.click(".toast [data-close]");
    assert_eq!(browser.count(".toast"), 0);

    deny(&server, "shop", "till");
    browser.click(".toast a");
    browser.expect("h1", "shop/till");
    browser.back();
    save_namespace(&browser, &server, "shop");
    browser.assert_no_errors(&[]);
}

#[test]
fn evaluate_works_after_the_browsers_stop() {
    let (_server, browser) = at("/playground");
    // The request is held until it is stopped.
    browser.devtools("Fetch.enable", &json!({"patterns": [{"urlPattern": "*/playground"}]}));
    browser.press("Evaluate");
    browser.expect_count("form[aria-busy=true]", 1);
    browser.devtools("Page.stopLoading", &json!({}));
    browser.expect_count("form[aria-busy=true]", 0);
    browser.devtools("Fetch.disable", &json!({}));
    browser.press("Evaluate");
    browser.expect("#verdict", "Denied");
}

#[test]
fn a_sign_out_in_another_tab_takes_it_from_every_tab() {
    let (server, browser) = at("/playground");
    browser.paste("manifest", "private: 1");
    browser.in_another_tab(|| {
        browser.open(&url(&server, "/rules"));
        browser.press("Sign out");
        browser.expect("h1", "Sign in");
    });
    browser.expect("h1", "Sign in");
    assert_eq!(browser.run("return JSON.stringify(sessionStorage).includes('private')"), false);
}

#[test]
fn an_editor_leaves_the_screen_when_its_session_ends() {
    let (server, browser) = at("/rules/no-latest/yaml");
    browser.paste("text", "private: 1");
    browser.drop_cookies();
    browser.expect("main", "Your session has ended. Sign in to return");
    sign_in(&browser, &server);
    browser.expect_value("text", "private: 1");
}

#[test]
fn comments_survive_a_look_at_the_form() {
    let (_server, browser) = at("/rules/no-latest/yaml");
    let text = format!("# Ask Ann.\n{}", browser.value("text"));
    browser.paste("text", &text);
    browser.press("Settings");
    browser.expect("#comments", "loses its comments");
    browser.press("YAML");
    browser.expect_value("text", &text);
    browser.press("Settings");
    browser.fill(NAMESPACES, "shop");
    browser.press("YAML");
    browser.expect_value("text", "- shop");
}

#[test]
fn edits_of_a_deleted_object_are_back_at_its_other_address() {
    let (server, browser) = at("/rules/no-latest");
    browser.fill(NAMESPACES, "shop");
    browser.open(&url(&server, "/rules/no-latest/delete"));
    browser.press("Delete");
    browser.expect(".toast", "Deleted");
    browser.open(&url(&server, "/rules/no-latest/yaml"));
    browser.expect("#problem", "was deleted while you were editing it");
    browser.expect_value("text", "- shop");
}

#[test]
fn what_is_typed_during_a_save_is_an_edit_of_the_saved_version() {
    let (server, browser) = at("/rules/no-latest");
    let type_during_save = |field: &str, saved: &str, later: &str| {
        browser.paste(field, saved);
        browser.run(
            "const [send, gate] = [fetch, Promise.withResolvers()];
            window.fetch = (...all) => gate.promise.then(() => send(...all));
            window.release = gate.resolve",
        );
        browser.press("Save");
        browser.expect_count("form[aria-busy=true]", 1);
        browser.paste(field, later);
        browser.run("release()");
        browser.expect("#restored", "is back");
        assert_eq!(browser.count("#conflict"), 0);
        browser.press("Save");
        browser.expect_count("#restored", 0);
        browser.expect(".toast", "Saved");
        no_latest(&server)["match"]["namespaces"].take()
    };
    assert_eq!(type_during_save(NAMESPACES, "shop", "bank"), json!(["bank"]));
    browser.open(&url(&server, "/rules/no-latest/yaml"));
    let [saved, later] = ["mill", "farm"].map(|name| browser.value("text").replace("bank", name));
    assert_eq!(type_during_save("text", &saved, &later), json!(["farm"]));
}
