//! An exception that the console drafts lets the same command pass, under the real controllers.

use serde_json::{Value as Json, json};

use super::console::{forbid_latest, signed_in};
use super::installation::{Installation, in_shop};
use crate::api::client::pod;
use crate::browser::{create_exception, url, waive};
use crate::support::case::items;
use crate::support::eventually;

fn template(restart_policy: &str) -> Json {
    let mut spec = pod("", "", "tools:latest")["spec"].take();
    spec["restartPolicy"] = restart_policy.into();
    json!({"spec": spec})
}

fn workload(api_version: &str, kind: &str, name: &str, spec: Json) -> Json {
    let mut object = in_shop(kind, name);
    (object["apiVersion"], object["spec"]) = (api_version.into(), spec);
    object
}

fn job(name: &str) -> Json {
    workload("batch/v1", "Job", name, json!({"template": template("Never")}))
}

fn stateful_set(name: &str) -> Json {
    let (labels, mut template) = (json!({"app": name}), template("Always"));
    template["metadata"]["labels"] = labels.clone();
    let spec = json!({
        "replicas": 2, "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels}, "template": template,
    });
    workload("apps/v1", "StatefulSet", name, spec)
}

#[track_caller]
fn wait_for_pods(site: &Installation, prefix: &str, count: usize) {
    eventually(&format!("{count} Pods are named {prefix}…"), || {
        let all = site.get("/api/v1/namespaces/shop/pods").ok();
        let names = items(&all["items"]).iter().filter_map(|pod| pod["metadata"]["name"].as_str());
        names.filter(|name| name.starts_with(prefix)).count() >= count
    });
}

#[test]
fn a_job_a_cron_job_and_a_stateful_set_are_applied_again_and_get_their_pods() {
    let site = Installation::new();
    let [server] = site.replicas(&[]);
    let [early, found] = ["early", "found"].map(stateful_set);
    site.apply(&early).succeeded();
    site.apply(&found).succeeded();
    forbid_latest(&site);
    let _controllers = site.start_controller("job,cronjob,statefulset");
    let browser = signed_in(&server, "admin");

    let schedule = json!({"schedule": "* * * * *", "jobTemplate": {"spec": job("")["spec"]}});
    let nightly = workload("batch/v1", "CronJob", "nightly", schedule);
    for object in [nightly, job("report"), stateful_set("store")] {
        site.apply(&object).failed_with(1, "[no-latest]");
        waive(&browser, &server, object["metadata"]["name"].as_str().unwrap());
        site.apply(&object).succeeded();
    }
    site.apply(&job("report-daily")).failed_with(1, "[no-latest]");

    // These were stored before the rule, so it is their Pods that are denied.
    browser.open(&url(&server, "/rejections?search=early"));
    browser.expect("#results", "shop/early-");
    waive(&browser, &server, "early");
    browser.open(&url(&server, "/findings?search=found+statefulset"));
    browser.press("Waive…");
    create_exception(&browser);
    // The controller has been backing off, and an edit wakes it.
    for name in ["early", "found"] {
        site.kubectl(&["annotate", "-n", "shop", "statefulset", name, "a=b"], "").succeeded();
    }
    for (prefix, count) in
        [("report-", 1), ("store-", 2), ("early-", 2), ("found-", 2), ("nightly-", 1)]
    {
        wait_for_pods(&site, prefix, count);
    }
    browser.assert_no_errors(&[]);
}

#[test]
fn an_exec_gets_past_admission() {
    let site = Installation::new();
    let [server] = site.replicas(&[]);
    site.add_default_account("shop");
    for name in ["cart", "till"] {
        site.create(&pod("shop", name, "a:1")).ok();
    }
    site.enforce("no-shell", "false", &json!({"kinds": ["Pod"], "subresources": ["exec"]}));
    let exec = |name| site.kubectl(&["exec", "-n", "shop", name, "--", "sh"], "");
    eventually("an exec is denied", || exec("cart").stderr.contains("[no-shell]"));
    waive(&signed_in(&server, "admin"), &server, "cart");
    // There is no node, so this is as far as one can get.
    exec("cart").failed_with(1, "does not have a host assigned");
    exec("till").failed_with(1, "[no-shell]");
}
