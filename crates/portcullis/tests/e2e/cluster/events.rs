//! Events, which two groups serve under other field names.

use serde_json::{Value as Json, json};

use super::installation::*;
use crate::support::*;

/// The same Event in each group.
pub(super) fn events(text: &str) -> [Json; 2] {
    let about = json!({"kind": "Pod", "namespace": "shop", "name": "cart"});
    let mut core = in_shop("Event", "sale");
    (core["involvedObject"], core["message"]) = (about.clone(), text.into());
    let newer = json!({
        "apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": core["metadata"],
        "regarding": about, "note": text, "eventTime": "2025-01-01T00:00:00.000000Z",
        "type": "Normal", "action": "Sell", "reason": "Sold",
        "reportingController": "shop.example/till", "reportingInstance": "first",
    });
    [core, newer]
}

#[test]
fn a_rule_for_one_group_judges_the_events_of_both() {
    let cluster = Installation::new();
    let _replicas = cluster.replicas::<1>(&[]);
    let forbid = |word: &str, kind: &str, field: &str| {
        let validation = json!({"expression": format!("object.{field} != '{word}'")});
        let source = json!({"cel": {"validations": [validation]}});
        cluster.create(&own("Policy", word, &json!({"source": source}))).ok();
        let rule = json!({"policy": word, "match": {"kinds": [kind], "namespaces": ["shop"]}});
        cluster.create(&own("Rule", word, &rule)).ok();
    };
    // Each of these, in one entry with the others, would keep some Events from being converted.
    forbid("wild", "*", "metadata.name");
    forbid("core", "Event", "message");
    forbid("newer", "Event.events.k8s.io", "note");
    eventually("all are in force", || {
        let as_named =
            [in_shop("ConfigMap", "wild"), events("core")[0].clone(), events("newer")[1].clone()];
        as_named.iter().all(|object| !cluster.dry_run(object).denial().is_empty())
    });

    let offline = |event: &Json| {
        let file = write(cluster.folder.path(), "event.json", event.to_string());
        cluster.portcullis(&["check", "--cluster", &file])
    };
    for word in ["core", "newer"] {
        for event in events(word) {
            cluster.dry_run(&event).assert_denied(&format!("[{word}] "));
            offline(&event).failed_with(1, &format!("[{word}]"));
        }
    }
    for event in events("harmless") {
        cluster.dry_run(&event).ok();
        offline(&event).succeeded();
    }
}
