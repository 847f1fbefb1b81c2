//! Policies that keep changing while reviews keep coming.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::abuse::*;
use super::{VALIDATE, api_of, denial};
use crate::api::client::named;
use crate::support::server::Server;
use crate::support::*;

const CALLERS: usize = 2;
const EDITIONS_TO_SEE: usize = 12;

/// Calls `swap` with 1, 2, 3… until each caller has seen enough editions. Every rule of an edition
/// refuses everything, with the edition's number.
fn assert_whole_sets(server: &Server, rules: &[&str], swap: impl Fn(usize)) {
    let call = || {
        let (request, mut seen) = (server.post(VALIDATE), BTreeSet::new());
        let request = request.json(&review(&small_pod("shop", "web")));
        eventually("enough editions have been seen", || {
            for _ in 0..10 {
                let reply: Json = request.try_clone().unwrap().send().unwrap().json().unwrap();
                let lines = denial(&reply["response"]);
                let edition: usize = lines[0].rsplit(' ').next().unwrap().parse().unwrap();
                let whole = rules.iter().map(|rule| format!("[{rule}] edition {edition}"));
                assert_eq!(lines, whole.collect::<Vec<_>>());
                seen.insert(edition);
                assert_eq!(seen.last(), Some(&edition), "an older edition came back");
            }
            seen.len() >= EDITIONS_TO_SEE
        });
    };
    std::thread::scope(|scope| {
        let callers = [(); CALLERS].map(|()| scope.spawn(call));
        (1..).take_while(|_| !callers.iter().all(|caller| caller.is_finished())).for_each(swap);
    });
}

/// As a kubelet updates a mounted ConfigMap: the files are links through `..data`, which is replaced.
fn publish(folder: &Path, edition: usize) {
    let message = format!("edition {edition}");
    let files = [
        ("casbin", casbin("name", "r.name == p.word", &message)),
        ("cel", cel("false", &message)),
        ("rego", rego(&format!("msg := \"{message}\""))),
    ];
    let version = format!("..{edition}");
    for (name, source) in files {
        // The comment makes reading slow enough for a swap to fall into it.
        let [policy, rule] = enforced(name, "Pod", &source, json!({}));
        let text = format!("{}\n---\n{policy}\n---\n{rule}\n", "# padding\n".repeat(10_000));
        write(&folder.join(&version), &format!("{name}.yaml"), text);
        if edition == 0 {
            symlink(format!("..data/{name}.yaml"), folder.join(format!("{name}.yaml"))).unwrap();
        }
    }
    symlink(version, folder.join("..next")).unwrap();
    std::fs::rename(folder.join("..next"), folder.join("..data")).unwrap();
}

#[test]
fn files_that_are_swapped_together_take_effect_together() {
    let folder = tempfile::tempdir().unwrap();
    publish(folder.path(), 0);
    let rules = ["casbin", "cel", "rego"];
    let flags = rules.map(|name| format!("--policy={}/{name}.yaml", folder.path().display()));
    let server = Server::start(&flags.each_ref().map(String::as_str));
    let reloads = || server.process.log().matches("reloaded the policies").count();
    assert_whole_sets(&server, &rules, |edition| {
        let before = reloads();
        publish(folder.path(), edition);
        // Every second swap aims at the reload that the one before has caused.
        if edition % 2 == 1 {
            std::thread::sleep(Duration::from_millis(50 + edition as u64 * 7 % 100));
        } else {
            eventually("the files are reloaded", || reloads() > before);
        }
    });
}

#[test]
fn a_change_through_the_api_reaches_all_its_rules_at_once() {
    let server = Server::start(&[]);
    let (api, rules) = (api_of(&server), ["a", "b", "c", "d"]);
    let policy = |edition: usize| {
        let message = format!("edition {edition}");
        let sources = [cel("false", &message), rego(&format!("msg := \"{message}\""))];
        json!({"match": {"kinds": ["Pod"]}, "source": sources[edition % 2]})
    };
    api.create("policies", "shared", &policy(0));
    for rule in rules {
        api.create("policies/shared/rules", rule, &json!({}));
    }
    assert_whole_sets(&server, &rules, |edition| {
        api.send("PUT", "policies/shared", &named("shared", &policy(edition))).ok();
        // What is acknowledged is in force.
        let response = server.ask(VALIDATE, &review(&small_pod("shop", "web")));
        assert_eq!(denial(&response)[0], format!("[a] edition {edition}"));
    });
}
