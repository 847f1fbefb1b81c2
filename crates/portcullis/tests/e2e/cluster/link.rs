//! A replica whose way to the API server is throttled, or goes silent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::installation::*;
use super::proxy::{Proxy, Treatment};
use crate::support::server::{Process, Server};
use crate::support::*;

/// A replica that reaches the API server in plain text, so that `treat` can read each request's first line.
fn behind(
    cluster: &Installation,
    treat: impl Fn(&str) -> Treatment + Send + Sync + 'static,
) -> (Server, Proxy, Process) {
    let port = free_port();
    let mut kubectl = cluster.program(command("kubectl"));
    kubectl.args(["proxy", "--address=127.0.0.1", "--kubeconfig", &cluster.account]);
    let kubectl = Process::start(
        kubectl.arg(format!("--port={port}")),
        &cluster.folder.path().join("proxy.log"),
    );
    eventually("kubectl listens", || kubectl.log().contains("Starting to serve"));
    let link = Proxy::treating(treat);
    link.add(&format!("127.0.0.1:{port}"));
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": link.url().replace("https", "http")}}],
        "contexts": [{"name": "test", "context": {"cluster": "test"}}],
    });
    let config = write(cluster.folder.path(), "link.kubeconfig", config.to_string());
    let replica = Server::start(&[
        "--cluster",
        "--kubeconfig",
        &config,
        "--webhook-url",
        &cluster.proxy.url(),
    ]);
    cluster.proxy.add(&replica.address);
    (replica, link, kubectl)
}

#[test]
fn a_throttled_watch_waits_as_it_is_told_and_resumes_without_a_list() {
    let cluster = Installation::new();
    let (is_busy, asked) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
    let (busy, log) = (is_busy.clone(), asked.clone());
    let (replica, _link, _kubectl) = behind(&cluster, move |line| {
        // Our own kinds have a second watch, for their history.
        if line.starts_with("GET /apis/core.oam.dev/v1beta1/definitionrevisions?") {
            log.lock().unwrap().push((line.contains("watch=true"), std::time::Instant::now()));
        }
        if !line.contains("watch=true") || !busy.load(Ordering::Relaxed) {
            return Treatment::Pass;
        }
        Treatment::Answer(
            "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 2\r\nContent-Length: 0\r\n\r\n",
        )
    });
    wait_until_guarded(&cluster);
    let rule = cluster.enforce("maps", "false", &json!({"kinds": ["ConfigMap"]}));

    is_busy.store(true, Ordering::Relaxed);
    asked.lock().unwrap().clear();
    eventually("it has asked three times", || asked.lock().unwrap().len() >= 3);
    eventually("it says so", || replica.probe("/readyz").1.contains("may be out of date"));
    assert!(replica.metric("portcullis_troubles") > 0.0);
    cluster.delete(&super::control_plane::path(&rule)).ok();
    let refused = asked.lock().unwrap().clone();
    is_busy.store(false, Ordering::Relaxed);
    // A slow machine only makes a pause longer.
    assert!(refused.windows(2).all(|pair| (pair[1].1 - pair[0].1).as_secs() >= 2), "{refused:?}");

    eventually("it has caught up", || replica.probe("/readyz").1 == "ok\n");
    cluster.dry_run(&in_shop("ConfigMap", "any")).ok();
    assert!(asked.lock().unwrap().iter().all(|(is_watch, _)| *is_watch), "it listed");
}

#[test]
fn watches_that_go_silent_are_noticed_and_replaced() {
    let cluster = Installation::new();
    let (is_silent, longest) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(0)));
    let (silent, seconds) = (is_silent.clone(), longest.clone());
    let (replica, _link, _kubectl) = behind(&cluster, move |line| {
        let Some((_, rest)) = line.split_once("timeoutSeconds=") else { return Treatment::Pass };
        let mut longest = seconds.lock().unwrap();
        *longest = rest.split('&').next().unwrap().parse::<u32>().unwrap().max(*longest);
        Treatment::PassWhile(Arc::new({
            let silent = silent.clone();
            move || !silent.load(Ordering::Relaxed)
        }))
    });
    wait_until_guarded(&cluster);

    // Lists still pass, so `/readyz` tells of it for only a moment.
    let warnings = || replica.process.log().matches("\"cannot watch\"").count();
    let before = warnings();
    is_silent.store(true, Ordering::Relaxed);
    eventually("it notices", || warnings() > before);
    // A watch is given up a moment after the end that it has asked for.
    assert!((1..=10).contains(&*longest.lock().unwrap()));

    is_silent.store(false, Ordering::Relaxed);
    cluster.enforce("maps", "false", &json!({"kinds": ["ConfigMap"]}));
    cluster.dry_run(&in_shop("ConfigMap", "any")).assert_denied("[maps]");
}
