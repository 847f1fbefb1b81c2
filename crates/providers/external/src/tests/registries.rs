use std::sync::atomic::{AtomicBool, Ordering};

use portcullis_outbound::Asked;
use rustls::version::TLS13;
use serde_json::{Value as Json, json};

use super::mock::{Mock, reply, tls};
use super::{assert_fails, network, question};
use crate::network::{Call, Network, Reach, Url};
use crate::registry::Repository;

/// Of `{}`.
const DIGEST: &str = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";
/// `ann:secret`.
const BASIC: &str = "YW5uOnNlY3JldA==";

fn app(network: &Network, host: impl std::fmt::Display, is_named: bool) -> Repository<'_> {
    let question = question(host, is_named, &Json::Null);
    network.repository(&Asked::parse(&question).unwrap(), "team/app").unwrap()
}

fn password_for(key: impl std::fmt::Display) -> Json {
    json!({"auths": {key.to_string(): {"username": "ann", "password": "secret"}}})
}

fn redirect(to: &str) -> String {
    reply(307, &[&format!("location: {to}")], "")
}

fn challenge(realm: &str) -> String {
    let header =
        format!(r#"www-authenticate: Bearer realm="{realm}/token",service="a,b",scope="all:push""#);
    reply(401, &[&header], "")
}

#[tokio::test]
async fn a_private_host_is_dialled_only_if_it_is_named_or_listed() {
    let registry = Mock::start(None, |_| reply(200, &[], "{}")).await;
    let (unlisted, _folder) = network(&[], &json!({}));
    let port = registry.host.port.unwrap();
    for name in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"] {
        let host = format!("{name}:{port}");
        let remedy = format!("is not a public host; if it is yours, add --allow-host {host}");
        assert_fails(app(&unlisted, &host, false).manifest("1").await, &remedy);
    }
    assert_eq!(registry.seen(), [""; 0]);

    let named = app(&unlisted, &registry.host, true).manifest("1").await;
    assert_eq!(named.unwrap().unwrap().digest, DIGEST);
    // The session of that call is not for this one.
    assert_fails(app(&unlisted, &registry.host, false).manifest("1").await, "is not a public host");
    let (listed, _folder) = network(&[&registry], &json!({}));
    assert_eq!(app(&listed, &registry.host, false).blob(DIGEST, 2).await.unwrap(), "{}");
}

#[tokio::test]
async fn no_redirect_realm_or_link_leads_to_another_private_host() {
    let inner = Mock::start(None, |_| reply(200, &[], "{}")).await;
    let secure = Mock::start(tls(&TLS13), |_| reply(200, &[], "{}")).await;
    for (target, config, reason) in [
        (&inner, None, "is not a public host"),
        (&secure, tls(&TLS13), "is not a public host"),
        (&inner, tls(&TLS13), "without TLS"),
    ] {
        let to = target.url.clone();
        let registry = Mock::start(config, move |request| match () {
            () if request.contains("/blobs/") => redirect(&to),
            () if request.contains("/manifests/") => challenge(&to),
            () => reply(200, &[&format!("link: <{to}/more>; rel=\"next\"")], "{}"),
        });
        let (registry, (network, _folder)) = (registry.await, network(&[], &json!({})));
        let app = app(&network, &registry.host, true);
        assert_fails(app.blob(DIGEST, 2).await, reason);
        assert_fails(app.manifest("1").await, reason);
        assert_fails(app.referrers(DIGEST).await, reason);
        assert_eq!(target.seen(), [""; 0]);
    }
}

#[tokio::test]
async fn a_host_that_nobody_names_cannot_lead_to_a_listed_one() {
    let inner = Mock::start(tls(&TLS13), |_| reply(200, &[], r#"{"token": "inner"}"#)).await;
    let (network, _folder) = network(&[&inner], &json!({}));
    // Only the second of these is dialled.
    let [from, to] = ["https://registry.example", &inner.url].map(|url| Url::parse(url).unwrap());
    let follow = async |reach| {
        let call = network.onward(&Call::get(from.clone(), reach, 100), to.clone())?;
        network.send(call).await.map_err(String::from)
    };
    assert_fails(follow(Reach::Public).await, "only a named or listed one may lead there");
    assert_eq!(inner.seen(), [""; 0]);
    assert_eq!(follow(Reach::Any).await.unwrap().status, 200);
}

#[tokio::test]
async fn it_logs_in_with_a_password_or_for_a_token_that_can_only_pull() {
    let basic = Mock::start(None, |request| match request.contains(&format!("Basic {BASIC}")) {
        true => reply(200, &[], "{}"),
        false => reply(401, &["www-authenticate: Basic realm=\"x\""], ""),
    });
    let bearer = Mock::start(tls(&TLS13), |request| match () {
        () if request.contains("Bearer granted") => reply(200, &[], "{}"),
        () if request.starts_with("GET /token") && request.contains(BASIC) => {
            reply(200, &[], r#"{"token": "granted"}"#)
        }
        () if request.starts_with("POST /token") && request.ends_with("refresh_token=mine") => {
            reply(200, &[], r#"{"access_token": "granted"}"#)
        }
        () => challenge("OWN"),
    });
    let (basic, bearer) = (basic.await, bearer.await);
    for registry in [&basic, &bearer] {
        let host = &registry.host;
        for (key, is_its_own) in [
            (format!("{host}"), true),
            (format!("https://{host}/v1/"), true),
            (format!("{host}/team"), true),
            (format!("{host}/tea"), false),
            ("127.0.0.1".into(), false),
            ("*".into(), false),
        ] {
            let (network, _folder) = network(&[registry], &password_for(&key));
            match app(&network, host, false).manifest("1").await {
                found if is_its_own => assert_eq!(found.unwrap().unwrap().digest, DIGEST, "{key}"),
                refused => {
                    assert_fails(refused, "401 Unauthorized; check the name, and --pull-secret")
                }
            }
        }
    }
    assert!(bearer.saw("GET /token?scope=repository%3Ateam%2Fapp%3Apull&service=a%2Cb "));

    let docker = json!({"auths": {bearer.host.to_string(): {"identitytoken": "mine"}}});
    let ((network, _folder), before) = (network(&[&bearer], &docker), bearer.seen().len());
    for _ in 0..2 {
        assert!(app(&network, &bearer.host, false).manifest("1").await.unwrap().is_some());
    }
    assert_eq!(bearer.seen().len() - before, 4, "the token is used again");
    let anonymous = app(&network, &bearer.host, false).anonymous_if(true);
    assert_fails(anonymous.manifest("1").await, "this is read without a login");
}

#[tokio::test]
async fn a_credential_goes_to_no_other_host() {
    let other = Mock::start(None, |request| match () {
        () if request.contains("/token") => reply(200, &[], r#"{"token": "anonymous"}"#),
        () if request.contains("/locked") => challenge("OWN"),
        () => reply(200, &[], "{}"),
    });
    let other = other.await;
    let to = other.url.clone();
    let registry = Mock::start(None, move |request| match () {
        () if request.contains("/manifests/realm") => challenge(&to),
        () if !request.contains(BASIC) => reply(401, &["www-authenticate: Basic"], ""),
        () if request.contains("/manifests/locked") => redirect(&format!("{to}/locked")),
        () if request.contains("/referrers/") => {
            reply(200, &[&format!("link: <{to}>; rel=next")], "{}")
        }
        () => redirect(&to),
    });
    let registry = registry.await;
    let (network, _folder) = network(&[&registry, &other], &password_for(&registry.host));
    let app = app(&network, &registry.host, false);
    assert_eq!(app.blob(DIGEST, 2).await.unwrap(), "{}");
    assert!(app.referrers(DIGEST).await.unwrap().is_empty());
    assert_fails(app.manifest("locked").await, &format!("{} answered 401", other.host));
    assert_fails(app.manifest("realm").await, &format!("{} answered 401", registry.host));
    assert_eq!(other.seen().len(), 4);
    assert!(registry.saw(BASIC) && !other.saw("authorization"), "{:?}", other.seen());
}

#[tokio::test]
async fn referrers_come_in_pages_or_from_a_tag() {
    fn index(digests: &[&str]) -> String {
        json!({"manifests": Vec::from_iter(digests.iter().map(|it| json!({"digest": it})))})
            .to_string()
    }
    type Answer = fn(&str) -> String;
    let cases: [(Answer, Result<&[&str], &str>); 7] = [
        (
            |request| match request.contains("?after=a ") {
                false => reply(200, &[r#"link: <?after=a>; rel="next""#], &index(&["a"])),
                true => reply(200, &[r#"link: <?>; rel="first""#], &index(&["b"])),
            },
            Ok(&["a", "b"]),
        ),
        (
            |request| match request.contains(&format!("/manifests/{} ", DIGEST.replace(':', "-"))) {
                true => reply(200, &[], &index(&["c"])),
                false => reply(405, &[], ""),
            },
            Ok(&["c"]),
        ),
        (|_| reply(404, &[], ""), Ok(&[])),
        (|_| reply(200, &["link: <again>; rel=next"], "{}"), Err("more than 20 pages")),
        (|_| reply(200, &[], &index(&["a"; 201])), Err("more than 200 referrers")),
        (|_| reply(200, &[], "<html>"), Err("are not an index")),
        (|_| reply(503, &[], ""), Err("answered 503")),
    ];
    for (answer, expected) in cases {
        let registry = Mock::start(None, answer).await;
        let (network, _folder) = network(&[&registry], &json!({}));
        let found = app(&network, &registry.host, false).referrers(DIGEST).await;
        match expected {
            Ok(digests) => {
                assert_eq!(Vec::from_iter(found.unwrap().iter().map(|it| &it.digest)), digests)
            }
            Err(reason) => assert_fails(found, reason),
        }
    }
}

#[tokio::test]
async fn what_is_damaged_refused_or_too_much_is_a_failure_with_its_cause() {
    let has_refused = AtomicBool::new(false);
    let registry = Mock::start(None, move |request| {
        match request.split(' ').nth(1).unwrap().rsplit('/').next().unwrap() {
            "gone" => reply(404, &[], ""),
            "limited" => reply(429, &["retry-after: 3600"], ""),
            "always" => reply(429, &["retry-after: 0"], ""),
            "once" if !has_refused.swap(true, Ordering::Relaxed) => {
                reply(429, &["retry-after: 0"], "")
            }
            "circle" => redirect("circle"),
            "huge" => reply(200, &[], &" ".repeat((4 << 20) + 1)),
            "cut" => "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{}".into(),
            "once" => reply(200, &["docker-content-digest: sha256:0"], "{}"),
            _ => reply(200, &[&format!("docker-content-digest: {DIGEST}")], "{ }"),
        }
    });
    let registry = registry.await;
    let (network, _folder) = network(&[&registry], &json!({}));
    let app = app(&network, &registry.host, false);
    assert!(app.manifest("gone").await.unwrap().is_none());
    assert_eq!(app.manifest("once").await.unwrap().unwrap().digest, DIGEST);
    for (reference, reason) in [
        ("limited", "answered 429 Too Many Requests"),
        ("always", "answered 429 Too Many Requests"),
        ("circle", "redirects more than 5 times"),
        ("huge", "is over 4194304 bytes"),
        ("cut", "broke off"),
        (DIGEST, "does not match its digest"),
        ("../../x", "is not a digest"),
    ] {
        assert_fails(app.manifest(reference).await, reason);
    }
    assert_fails(app.blob(DIGEST, 9).await, "does not match its digest");
    let question = question(&registry.host, true, &Json::Null);
    for name in ["a/../b", "a?b", "", "a//b"] {
        assert_fails(
            network.repository(&Asked::parse(&question).unwrap(), name),
            "is not the name",
        );
    }
}

#[tokio::test]
async fn a_certificate_that_is_not_trusted_leads_to_no_second_try_without_tls() {
    let registry = Mock::start(tls(&TLS13), |_| reply(200, &[], "{}")).await;
    let network = Network::new(Default::default(), Default::default());
    assert_fails(app(&network, &registry.host, true).manifest("1").await, "UnknownIssuer");
}
