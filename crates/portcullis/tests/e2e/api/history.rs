//! History and undo, and what the standalone store keeps through a kill and a migration.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::client::*;
use super::{caller, start, submit};
use crate::support::case::items;
use crate::support::server::{Server, assert_denied};
use crate::support::*;

/// Oldest first, such as `created by ann, updated by ?`.
pub(crate) fn story(history: &Json) -> String {
    let tell = |change: &Json| {
        let [operation, author] = ["operation", "author"].map(|key| change[key].as_str());
        let late = if change["late"] == true { " late" } else { "" };
        format!("{} by {}{late}", operation.unwrap(), author.unwrap_or("?"))
    };
    Vec::from_iter(items(&history["items"]).iter().rev().map(tell)).join(", ")
}

/// What both stores do alike.
pub(crate) fn changes_are_told_and_undone(api: &Api) {
    const RULE: &str = "policies/past/rules/past";
    let undo = |path: &str, query: &str| api.post(&format!("{path}/undo{query}"), &Json::Null);
    let (policy, mut rule) = registries();
    rule["match"] = json!({"namespaces": ["elsewhere"]});
    api.enforce("past", &policy, &rule);
    let first = api.get(RULE).ok()["spec"].take();
    api.send("PUT", RULE, &named("past", &rule)).ok();
    rule["action"] = "warn".into();
    api.send("PUT", RULE, &named("past", &rule)).ok();
    api.post(&format!("{RULE}/disable"), &Json::Null).ok();
    let history = api.get(&format!("{RULE}/history")).ok();
    assert_eq!((&history["total"], &history["partial"]), (&json!(3), &json!(false)), "{history}");
    let switched = json!([{"op": "replace", "path": "/spec/enabled", "value": false}]);
    assert_eq!(history["items"][0]["diff"], switched);
    assert_eq!(history["items"][1]["before"]["spec"], first);

    undo(RULE, "?latest=2").refused(409, "has changed since it was read");
    undo(RULE, "?revision=9").refused(400, "no revision 9 is kept");
    undo(RULE, "?revision=last").refused(400, "must be a positive number");
    assert_eq!(undo(RULE, "?latest=3").ok()["spec"]["enabled"], true);
    assert_eq!(undo(RULE, "?revision=2").ok()["spec"], first);
    undo("policies/past", "").refused(409, "has rules: past");

    api.delete("policies/past?cascade=true").ok();
    api.get("policies/other/rules/past/history").refused(404, "there is no Rule");
    api.get("exceptions/never/history").refused(404, "there is no Exception");
    eventually("both deletions are listed", || {
        let deleted = api.get("deletions").ok();
        items(&deleted["items"]).iter().filter(|deletion| deletion["id"] == "past").count() == 2
    });
    undo("policies/past", "").ok();
    assert_eq!(undo(RULE, "").ok()["spec"], first);
    let told = ["created", "updated", "updated", "updated", "updated", "deleted", "created"];
    let told = told.map(|operation| format!("{operation} by admin")).join(", ");
    eventually(&told, || story(&api.get(&format!("{RULE}/history")).ok()) == told);

    // An undo is checked as any write is.
    let source = json!({"cel": {"validations": [{"expression": "true"}]}});
    let schema =
        json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}});
    let mut template = json!({"implementations": source, "match": {"kinds": ["ConfigMap"]}});
    let lenient = named("strict", &template);
    template["parameterSchema"] = schema;
    api.create("policytemplates", "strict", &template);
    api.send("PUT", "policytemplates/strict", &lenient).ok();
    api.enforce("strict", &json!({"template": "strict"}), &json!({}));
    undo("policytemplates/strict", "").refused(409, "would break the Rule \"strict\"");
    assert_eq!(undo("policies/strict/rules/strict", "").status, 204);
    undo("policytemplates/strict", "").ok();
}

fn serve_in(folder: &Path) -> (Server, Api) {
    let server = Server::start(&[&format!("--data-dir={}", folder.display())]);
    std::fs::copy(folder.join("ca.crt"), server.folder.path().join("ca.crt")).unwrap();
    let api = caller(&server, folder);
    (server, api)
}

#[test]
fn every_change_can_be_undone() {
    const OWN: &str = "namespaces/shop/namespacerules";
    let (_server, api) = start(&[]);
    changes_are_told_and_undone(&api);
    let mut rule = registries().1;
    rule["policy"] = "past".into();
    api.create(OWN, "past", &rule);
    api.delete(&format!("{OWN}/past")).ok();
    assert_eq!(api.get("deletions?namespace=shop").ok()["items"][0]["id"], "shop/past");
    assert_eq!(api.get("deletions?namespace=bank").ok()["total"], 0);
    api.get("namespaces/bank/namespacerules/past/history").refused(404, "there is no");
    assert_eq!(
        api.post(&format!("{OWN}/past/undo"), &Json::Null).ok()["status"]["state"],
        "Active"
    );
}

#[test]
fn a_kill_loses_no_acknowledged_change_nor_its_history() {
    let folder = tempfile::tempdir().unwrap();
    let spec = |number: usize| json!({"template": "host-paths", "description": number.to_string()});
    let mut acknowledged = BTreeMap::new();
    for round in 0..4 {
        let (mut server, api) = serve_in(folder.path());
        let (done, progress) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            for writer in 0..3 {
                let (api, done, name) = (&api, done.clone(), format!("p{round}-{writer}"));
                scope.spawn(move || {
                    let mut request = api.request("POST", "policies");
                    for number in 1..=20 {
                        let Ok(answer) = request.json(&named(&name, &spec(number))).send() else {
                            return;
                        };
                        assert!(answer.status().is_success(), "{answer:?}");
                        done.send((name.clone(), number)).unwrap();
                        request = api.request("PUT", &format!("policies/{name}"));
                    }
                });
            }
            drop(done);
            acknowledged.extend(progress.iter().take(4 + 3 * round));
            server.process.child.kill().unwrap();
            acknowledged.extend(progress.iter());
        });
    }
    let (_server, api) = serve_in(folder.path());
    for (name, least) in acknowledged {
        let stored = api.get(&format!("policies/{name}")).ok()["spec"]["description"].take();
        let stored: usize = stored.as_str().unwrap().parse().unwrap();
        assert!(stored == least || stored == least + 1, "{name}: {stored}, after {least}");
        let history = api.get(&format!("policies/{name}/history")).ok();
        let versions =
            items(&history["items"]).iter().rev().map(|it| &it["after"]["spec"]["description"]);
        assert!(versions.cloned().eq((1..=stored).map(|n| json!(n.to_string()))), "{history}");
    }
}

#[test]
fn rejections_outlive_a_restart_and_retries_count_as_one() {
    let folder = tempfile::tempdir().unwrap();
    let (mut server, api) = serve_in(folder.path());
    let (policy, rule) = registries();
    api.enforce("registries", &policy, &rule);
    let quoting = json!({"expression": "false", "messageExpression": "object.data.key"});
    let policy =
        json!({"source": {"cel": {"validations": [quoting]}}, "match": {"kinds": ["Secret"]}});
    api.enforce("secrets", &policy, &json!({}));
    let retry = |server: &Server, number: usize| {
        let mut replica = pod("shop", &format!("web-{number}"), "nginx");
        replica["metadata"]["generateName"] = "web-".into();
        assert_denied(&submit(server, &replica), "[registries]");
    };
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret",
        "metadata": {"name": "login", "namespace": "shop"}, "data": {"key": "aHVudGVy"},
    });
    assert_denied(&submit(&server, &secret), "aHVudGVy");
    retry(&server, 0);
    let first_id = api.get("decisions").ok()["items"][0]["id"].take();
    (1..41).for_each(|number| retry(&server, number));
    let before = api.get("decisions").ok();
    assert_eq!([&before["total"], &before["items"][0]["count"]], [2, 41]);
    server.signal_stop();
    assert!(server.process.child.wait().unwrap().success());

    let (mut server, api) = serve_in(folder.path());
    assert_eq!(api.get("decisions").ok(), before);
    let restarted = api.get("overview").ok()["since"].take();
    submit(&server, &pod("shop", "afterwards", "nginx"));
    retry(&server, 41);
    let names = |query: &str| {
        let listed = api.get(&format!("decisions?{query}")).ok();
        items(&listed["items"]).iter().map(|it| it["name"].clone()).collect::<Json>()
    };
    let restarted = restarted.as_str().unwrap();
    assert_eq!(names(&format!("since={restarted}")), json!(["web-41", "afterwards"]));
    assert_eq!(names(&format!("before={restarted}")), json!(["web-41", "login"]));
    assert_eq!((names("before=1h"), items(&names("since=1h")).len()), (json!([]), 3));
    api.get("decisions?since=yesterday").refused(400, "must be a time in UTC");
    let kept = api.get(&format!("decisions/{}", first_id.as_str().unwrap())).ok();
    assert!(kept["count"] == 42 && kept["review"]["request"]["object"].is_object(), "{kept}");

    let file = || {
        String::from_utf8_lossy(&std::fs::read(folder.path().join("rejections.db")).unwrap())
            .into_owned()
    };
    eventually("it is written without a shutdown", || {
        file().contains("web-41") && !folder.path().join("rejections.db-journal").exists()
    });
    server.process.child.kill().unwrap();
    assert!(file().contains("login") && !file().contains("aHVudGVy"));
    assert_eq!(serve_in(folder.path()).1.get("decisions").ok()["items"][0]["count"], 42);

    // Admission does not depend on that file.
    write(folder.path(), "rejections.db", "not a database, whatever its name says");
    let (server, api) = serve_in(folder.path());
    retry(&server, 42);
    assert_eq!(api.get("decisions").ok()["total"], 1);
    assert!(server.process.log().contains("rejections will not outlive a restart"));
}

/// `scripts/test` builds the last release from the history.
#[cfg(all(unix, feature = "upgrade-tests"))]
#[test]
fn the_last_releases_store_opens_whole_also_after_a_kill_in_its_migration() {
    use std::os::unix::process::ExitStatusExt;

    let folder = tempfile::tempdir().unwrap();
    let (folder, store) = (folder.path(), folder.path().join("store.db"));
    let data_dir = format!("--data-dir={}", folder.display());
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.tools/released/portcullis");
    let old = Server::launch_as(command(released), &[&data_dir]);
    old.wait_until_ready();
    let (api, (policy, rule)) = (caller(&old, folder), registries());
    api.enforce("registries", &policy, &rule);
    let source = json!({"cel": {"validations": [{"expression": "true"}]}});
    api.create(
        "policytemplates",
        "mine",
        &json!({"implementations": source, "match": {"kinds": ["Pod"]}}),
    );
    for number in 0..20 {
        let scope = json!({"namespaces": [format!("team-{number}")]});
        let spec =
            json!({"rules": [{"name": "registries"}], "match": scope, "reason": "é".repeat(400)});
        api.create("exceptions", &format!("e{number}"), &spec);
    }
    let stored = |api: &Api| {
        let all = ["policytemplates", "policies", "rules", "exceptions"].map(|it| api.get(it).ok());
        let all = all.iter().flat_map(|list| items(&list["items"]));
        let own = all.filter(|object| object["status"]["origin"] == "store");
        Vec::from_iter(own.map(|it| json!([it["metadata"], it["spec"], it["status"]["state"]])))
    };
    let before = stored(&api);
    assert_eq!(before.len(), 23);
    drop(old);

    // The kernel kills a process that writes past this limit: first while the journal is written, and
    // then within the commit, when the file has its new version and lacks its new table.
    let original = std::fs::read(&store).unwrap();
    for (limit, is_torn) in [(4096, false), (original.len(), true)] {
        let script = format!("ulimit -c 0; ulimit -f {}; exec \"$@\"", limit / 512);
        let mut limited = command("sh");
        limited.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_portcullis"), "serve", &data_dir]);
        limited.args(["--listen=127.0.0.1:0", "--console-listen=127.0.0.1:0"]);
        let mut child = limited.stderr(std::process::Stdio::null()).spawn().unwrap();
        assert!(child.wait().unwrap().signal().is_some());
        assert!(folder.join("store.db-journal").exists());
        assert_eq!(std::fs::read(&store).unwrap() != original, is_torn);
    }

    let (server, api) = serve_in(folder);
    assert_eq!(stored(&api), before);
    assert_denied(&submit(&server, &pod("shop", "web", "nginx")), "[registries]");
    api.delete("exceptions/e0").ok();
    assert_eq!(story(&api.get("exceptions/e0/history").ok()), "found by ? late, deleted by admin");
    assert_eq!(api.post("exceptions/e0/undo", &Json::Null).ok()["spec"], before[3][1]);
}
