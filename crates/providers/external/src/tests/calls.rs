use portcullis_provider::Fetcher;
use rustls::version::{TLS12, TLS13};
use serde_json::{Value as Json, json};

use super::mock::{AUTHORITY, Mock, reply, tls};
use super::{assert_fails, network, question};
use crate::external_data::ExternalData;
use crate::http_call::HttpCalls;

async fn answer(fetcher: &dyn Fetcher, question: &str) -> Result<Json, String> {
    Ok(fetcher.fetch(question).await?.document.unwrap().root().to_json())
}

#[tokio::test]
async fn a_policys_call_reaches_only_listed_hosts() {
    let unlisted = Mock::start(None, |_| reply(200, &[], "")).await;
    let away = format!("location: {}", unlisted.url);
    let listed = Mock::start(None, move |request| match request.split(' ').nth(1).unwrap() {
        "/away" => reply(302, &[&away], ""),
        "/broken" => reply(500, &[], ""),
        _ => reply(404, &[], "none"),
    });
    let listed = listed.await;
    let (network, _folder) = network(&[&listed], &json!({}));
    let calls = HttpCalls(network.into());
    let call = async |mock: &Mock, path: &str, method: &str, header: &str| {
        let url = format!("{}{path}", mock.url);
        let details =
            json!({"method": method, "url": url, "headers": [[header, "1"]], "body": "sent"});
        answer(&calls, &question(&mock.host, true, &details)).await
    };
    assert_eq!(
        call(&listed, "/?a=b", "POST", "X-A").await,
        Ok(json!({"status": 404, "body": "none"}))
    );
    assert!(["POST /?a=b ", "x-a: 1", "\r\nsent"].iter().all(|part| listed.saw(part)));
    assert_fails(call(&unlisted, "/", "GET", "X-A").await, "only listed hosts; add --allow-host");
    assert_fails(call(&listed, "/away", "GET", "X-A").await, "which --allow-host does not list");
    assert_fails(call(&listed, "/broken", "GET", "X-A").await, "answered 500");
    assert_fails(call(&listed, "/", "DELETE", "X-A").await, "neither GET nor POST");
    assert_fails(call(&listed, "/", "GET", "Host").await, "the header \"Host\" cannot be sent");
    assert_eq!(unlisted.seen(), [""; 0]);
}

#[tokio::test]
async fn a_provider_must_be_named_speak_tls_1_3_and_answer_in_time() {
    let provider = |request: &str| match request.split(' ').nth(1).unwrap() {
        "/hang" => String::new(),
        "/broken" => reply(500, &[], r#"{"response": {}}"#),
        "/other" => reply(200, &[], "{}"),
        "/sorry" => reply(500, &[], r#"{"response": {"systemError": "sorry"}}"#),
        _ => reply(200, &[], r#"{"response": {"items": [{"key": "a", "value": [1]}]}}"#),
    };
    let (new, old) =
        (Mock::start(tls(&TLS13), provider).await, Mock::start(tls(&TLS12), provider).await);
    let (network, _folder) = network(&[], &json!({}));
    let data = ExternalData(network.into());
    let ask = async |mock: &Mock, path: &str, is_named, changes: Json| {
        let mut details = json!({
            "name": "p", "url": format!("{}{path}", mock.url), "ca_bundle": AUTHORITY.certificate,
            "timeout_seconds": 25, "keys": ["a"], "is_for_mutator": false,
        });
        details.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        answer(&data, &question(&mock.host, is_named, &details)).await
    };
    assert_eq!(ask(&new, "/", true, json!({})).await.unwrap()["items"][0]["value"], json!([1]));
    assert!(new.saw(r#""kind":"ProviderRequest","request":{"keys":["a"]}"#));
    assert_eq!(ask(&new, "/sorry", true, json!({})).await.unwrap()["systemError"], "sorry");
    let tolerated = ask(&new, "/broken", true, json!({"is_for_mutator": true})).await.unwrap();
    assert_eq!(
        tolerated["systemError"],
        format!("{} answered 500 Internal Server Error", new.host)
    );

    let stranger = portcullis_pki::new_authority(std::time::Duration::from_secs(60)).unwrap();
    for (mock, path, is_named, changes, reason) in [
        (&new, "/", false, json!({}), "is not a public host"),
        (&new, "/", false, json!({"is_for_mutator": true}), "is not a public host"),
        (&new, "/", true, json!({"ca_bundle": stranger.certificate}), "invalid peer certificate"),
        (&old, "/", true, json!({}), "ProtocolVersion"),
        (&new, "/hang", true, json!({"timeout_seconds": 1}), "did not answer within 1s"),
        (&new, "/broken", true, json!({}), "answered 500"),
        (&new, "/other", true, json!({}), "sent no ProviderResponse"),
    ] {
        assert_fails(ask(mock, path, is_named, changes).await, reason);
    }
}
