//! Signing in and out, and who may change what.

use std::io::{Read, Write};
use std::net::TcpListener;

use super::*;

/// Serves one page on another port of loopback: another origin, but one that is sent our cookie.
fn another_site(page: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let answer = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{page}",
        page.len()
    );
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(8).flatten() {
            let _ = stream.read(&mut [0; 8192]).and_then(|_| stream.write_all(answer.as_bytes()));
        }
    });
    format!("http://{address}/")
}

#[test]
fn a_session_begins_with_a_link_or_a_token_resists_other_sites_and_ends() {
    let server = Server::start(&[]);
    create_no_latest(&server);
    let (link, token) = (secret(&server, "console-link"), secret(&server, "token"));
    let log = server.process.log();
    assert!(!log.contains(link.split_once('=').unwrap().1) && !log.contains(&token), "{log}");
    let browser = signed_in(&server);
    let cookie = browser.cookie();
    assert_eq!((&cookie["httpOnly"], &cookie["sameSite"]), (&json!(true), &json!("Lax")));
    assert!(!link.contains(&token) && !cookie.to_string().contains(&token));

    // Even a site that had learnt the session's proof could not use it.
    let switch = url(&server, "/rules/no-latest/enabled");
    let fields =
        format!("<input name=enabled value=false><input name=proof value={}>", proof(&browser));
    browser.open(&another_site(&format!(
        "<form method=post action={switch}>{fields}<button>Win</button></form>"
    )));
    browser.press("Win");
    browser.expect("main", "sent from another site");
    let unproven =
        with_cookie(&browser, "POST", &switch).form(&[("enabled", "false")]).send().unwrap();
    assert!(unproven.text().unwrap().contains("not from your session"));
    let page = with_cookie(&browser, "GET", &url(&server, "/rules"));
    let copy = page.try_clone().unwrap();
    let page = page.send().unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap().to_owned();
    assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"), "{policy}");
    assert!(page.text().unwrap().contains(">Active<"));

    browser.open(&url(&server, "/"));
    browser.press("Sign out");
    browser.expect("h1", "Sign in");
    assert_eq!(copy.send().unwrap().headers()["location"], "/sign-in?next=%2Frules");
    browser.open(&link);
    browser.expect("#problem", "this link has been used");

    // A shared link survives signing in, and one to another host does not.
    browser.open(&url(&server, "/rules?search=latest"));
    browser.fill("token", "wrong\n");
    browser.expect("#problem", "the token is not valid");
    browser.fill("token", &format!("{token}\n"));
    browser.expect("h1", "Rules");
    assert_eq!(browser.url(), url(&server, "/rules?search=latest"));
    let elsewhere = with_cookie(&browser, "POST", &url(&server, "/sign-in"));
    let elsewhere =
        elsewhere.form(&[("token", &*token), ("next", "//other.invalid")]).send().unwrap();
    assert_eq!(elsewhere.headers()["location"], "/");
    browser.assert_no_errors(&[401, 403]);
}

#[test]
fn a_read_only_server_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let data = format!("--data-dir={}", folder.path().display());
    let with_folder = |flags: &[&str]| {
        let server = Server::start(&[&[&*data], flags].concat());
        for file in ["token", "console-link"] {
            std::fs::copy(folder.path().join(file), server.folder.path().join(file)).unwrap();
        }
        server
    };
    create_no_latest(&with_folder(&[]));
    let server = with_folder(&["--read-only"]);
    let browser = signed_in(&server);
    assert_nothing_can_be_changed(&browser, &server, "started with --read-only");
    browser.assert_no_errors(&[]);
}

#[test]
fn an_unused_link_expires() {
    let server = Server::start(&["--session-lifetime=2s"]);
    // The lifetime of a session is in whole seconds, so one alone may end a little before the link.
    (0..2).for_each(|_| outlast_a_session(&[&server], &secret(&server, "token")));
    let browser = Browser::start();
    browser.open(&secret(&server, "console-link"));
    browser.expect("#problem", "this link has been used, or has expired");
    browser.assert_no_errors(&[401]);
}
