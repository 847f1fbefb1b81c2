//! Behind a real API server: how soon a new namespace has its objects, and many have theirs.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{ControlPlane, Installation, report, time_until};
use crate::load::Endpoint;
use crate::support::case::items;
use crate::support::{eventually, namespace, own};

const NAMESPACES: usize = 1000;
/// Each template with the group and the plural of what it generates.
const TEMPLATES: [[&str; 3]; 3] = [
    ["default-network-policy", "networking.k8s.io", "networkpolicies"],
    ["default-resource-quota", "", "resourcequotas"],
    ["default-limit-range", "", "limitranges"],
];

fn collections(within: &str) -> [String; 3] {
    TEMPLATES.map(|[_, group, plural]| match group {
        "" => format!("/api/v1{within}/{plural}"),
        _ => format!("/apis/{group}/v1{within}/{plural}"),
    })
}

fn add_rules(cluster: &Installation, prefix: &str) {
    for [template, _, plural] in TEMPLATES {
        let parameters =
            if plural == "resourcequotas" { json!({"hard": {"pods": "9"}}) } else { json!({}) };
        let spec = json!({
            "policy": template, "parameters": parameters, "generation": {"existing": true},
            "match": {"namePatterns": [format!("{prefix}-.*")]},
        });
        let rule = cluster.create(&own("Rule", &format!("{prefix}-{plural}"), &spec)).ok();
        cluster.wait_for_state(&rule, "Active");
    }
}

/// The leader's CPU time until one of Kyverno's policies has made the ConfigMap `a` in so many namespaces.
pub(crate) fn cpu_to_converge(policy: &Json, namespaces: usize) -> f64 {
    let flags = ["--kyverno", "--allow-write=configmaps"];
    let cluster = Installation::in_empty(ControlPlane::start(), &flags);
    (0..namespaces).for_each(|n| cluster.create_namespace(&format!("old-{n}")));
    let leader = cluster.replica(&flags[..1]);
    cluster.enforce("witness", "true", &json!({"kinds": ["Secret"]}));
    let before = Endpoint::of(&leader).cpu();
    cluster.create(policy).ok();
    eventually("they have converged", || {
        std::thread::sleep(Duration::from_millis(200));
        let made = cluster.get("/api/v1/configmaps?fieldSelector=metadata.name=a").ok();
        // `default` has one too.
        items(&made["items"]).len() > namespaces
    });
    Endpoint::of(&leader).cpu() - before
}

pub(crate) fn run() {
    let flags = TEMPLATES.map(|[_, group, plural]| format!("--allow-write={plural}.{group}"));
    let flags = flags.each_ref().map(|flag| flag.trim_end_matches('.'));
    let cluster = Installation::in_empty(ControlPlane::start(), &flags);
    let leader = cluster.replica(&[]);
    for [template, ..] in TEMPLATES {
        cluster.create(&own("Policy", template, &json!({"template": template}))).ok();
    }
    add_rules(&cluster, "new");
    let until_served = |name: String| {
        let paths = collections(&format!("/namespaces/{name}"));
        time_until(
            || drop(cluster.create(&namespace(&name)).ok()),
            || paths.iter().all(|path| cluster.get(&format!("{path}/default")).is_ok()),
        )
    };
    report("a new namespace until it has its three objects", |n| until_served(format!("new-{n}")));

    (0..NAMESPACES).for_each(|n| cluster.create_namespace(&format!("old-{n}")));
    let count = |path: &String| {
        let page = cluster.get(&format!("{path}?limit=1")).ok();
        items(&page["items"]).len() as u64
            + page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0)
    };
    let total = || collections("").iter().map(count).sum::<u64>();
    let (before, started) = (total(), Instant::now());
    add_rules(&cluster, "old");
    println!("a new namespace meanwhile: {:.0} ms", until_served("new-meanwhile".into()));
    while total() < before + 3 * (NAMESPACES as u64 + 1) {
        assert!(started.elapsed() < Duration::from_secs(300), "they never converged");
        std::thread::sleep(Duration::from_millis(100));
    }
    println!(
        "three new rules until {NAMESPACES} old namespaces have their objects: {:.1?}",
        started.elapsed()
    );
    report("a new namespace beside those", |n| until_served(format!("new-later-{n}")));
    println!("the leader's peak memory: {} MiB", leader.process.peak_memory());
}
