//! The log of decisions, its stream and its sink.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value as Json, json};

use super::client::*;
use super::{start, submit};
use crate::support::server::{assert_denied, client_trusting};
use crate::support::*;

#[test]
fn decisions_are_listed_streamed_replayed_and_counted() {
    let (server, api) = start(&[]);
    let (policy, mut rule) = registries();
    rule["match"] = json!({"namespaces": ["shop"]});
    api.enforce("strict", &policy, &rule);
    (rule["match"], rule["action"]) = (json!({"namespaces": ["lab"]}), "warn".into());
    api.enforce("lenient", &policy, &rule);

    submit(&server, &pod("shop", "before", "nginx"));
    let mut stream = api.follow("outcome=denied");
    for (namespace, name) in [("lab", "warned"), ("free", "clean"), ("shop", "denied")] {
        submit(&server, &pod(namespace, name, "nginx"));
    }
    let streamed = stream.next().unwrap();
    let all = api.get("decisions").ok();
    let names: Vec<_> = (0..3).map(|position| &all["items"][position]["name"]).collect();
    assert_eq!(names, ["denied", "warned", "before"]);
    assert_eq!(
        (&all["items"][0], &all["total"], &all["partial"]),
        (&streamed, &json!(3), &json!(false))
    );
    assert_eq!(api.get("decisions?outcome=warned&namespace=lab&kind=pod").ok()["total"], 1);
    let resumed = api.follow(&format!("after={}", all["items"][2]["id"].as_str().unwrap()));
    assert!(resumed.take(2).map(|notice| notice["name"].clone()).eq(["warned", "denied"]));

    let kept = api.get(&format!("decisions/{}", streamed["id"].as_str().unwrap())).ok();
    let replay = || api.post("evaluate", &json!({"object": kept["review"]})).ok();
    assert_eq!(replay()["violations"][0]["message"], streamed["violations"][0]["message"]);
    api.post("policies/strict/disable", &Json::Null).ok();
    assert_eq!(replay()["allowed"], true);

    let overview = api.get("overview?minutes=30").ok();
    assert_eq!(["allowed", "warned", "denied"].map(|key| &overview["total"][key]), [1, 1, 2]);
    assert_eq!(overview["rules"], json!([{"name": "strict", "denied": 2}]));
    assert_eq!(overview["namespaces"], json!([{"name": "shop", "denied": 2}]));
    assert!(overview["minutes"][29].is_object() && overview["total"]["p99Ms"].is_number());

    // An open stream does not hold up the end.
    server.signal_stop();
    assert_eq!(stream.next(), None);
}

#[test]
fn a_secret_leaves_only_its_name_rule_and_field() {
    let (server, api) = start(&[]);
    let quoting =
        json!({"expression": "false", "field": "data.key", "messageExpression": "object.data.key"});
    let pointing = json!({"expression": "false", "fieldExpression": "'data.' + object.data.key"});
    let source = json!({"cel": {"validations": [quoting, pointing]}});
    let policy = json!({"source": source, "match": {"kinds": ["Secret"]}});
    api.enforce("secrets", &policy, &json!({}));
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret",
        "metadata": {"name": "login", "namespace": "shop"}, "data": {"key": "aHVudGVy"},
    });
    assert_denied(&submit(&server, &secret), "aHVudGVy");
    let id = api.get("decisions?name=login").ok()["items"][0]["id"].take();
    let kept = api.get(&format!("decisions/{}", id.as_str().unwrap())).ok();
    let expected =
        json!({"policy": "secrets", "rule": "secrets", "action": "deny", "field": "data.key"});
    assert_eq!((&kept["violations"][0], &kept["replayable"]), (&expected, &json!(false)));
    assert!(!format!("{kept}{}", server.process.log()).contains("aHVudGVy"));
}

#[test]
fn notices_are_posted_and_a_stalled_receiver_only_loses_them() {
    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("--notify-url=http://{}/hook/s3cret", receiver.local_addr().unwrap());
    let (server, api) = start(&[&url]);
    let (policy, rule) = registries();
    api.enforce("registries", &policy, &rule);
    submit(&server, &pod("shop", "first", "nginx"));

    let mut connection = BufReader::new(receiver.accept().unwrap().0);
    let (line, batch) = read_post(&mut connection);
    assert_eq!(line, "POST /hook/s3cret HTTP/1.1");
    assert_eq!(batch["items"], api.get("decisions").ok()["items"]);
    connection.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
    let dropped = || server.metric("portcullis_dropped_notices_total{sink=\"url\"}");
    assert_eq!(dropped(), 0.0);

    // From here on the receiver reads nothing, and more come than the queue holds.
    let client = client_trusting(&server.authority()).build().unwrap();
    let review = review(&pod("shop", "more", "nginx"));
    for _ in 0..700 {
        let answer =
            client.post(format!("https://{}/validate", server.address)).json(&review).send();
        assert_denied(&answer.unwrap().json::<Json>().unwrap()["response"], "[registries]");
    }
    eventually("losses are counted", || dropped() > 0.0);
    assert_eq!(api.get("decisions").ok()["items"][0]["count"], 700);
    assert!(!server.process.log().contains("s3cret"));
}

#[test]
fn a_receiver_that_asks_for_a_pause_gets_it() {
    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, api) =
        start(&[&format!("--notify-url=http://{}", receiver.local_addr().unwrap())]);
    let (policy, rule) = registries();
    api.enforce("registries", &policy, &rule);
    submit(&server, &pod("shop", "first", "nginx"));
    let answer = |head: &str| {
        let mut connection = BufReader::new(receiver.accept().unwrap().0);
        let (_, batch) = read_post(&mut connection);
        let time = std::time::Instant::now();
        write!(
            connection.get_mut(),
            "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        )
        .unwrap();
        (batch, time)
    };
    let (first, refused) = answer("429 Too Many Requests\r\nRetry-After: 3");
    let (second, repeated) = answer("200 OK");
    // A slow machine only makes the pause longer.
    assert!(first == second && (repeated - refused).as_secs() >= 3);
    assert_eq!(server.metric("portcullis_dropped_notices_total"), 0.0);
}

/// The first line of a request, and its body.
fn read_post(connection: &mut impl BufRead) -> (String, Json) {
    let lines = connection.by_ref().lines().map(Result::unwrap);
    let mut head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let body = serde_json::from_reader(connection.take(length.parse().unwrap())).unwrap();
    (head.remove(0), body)
}
