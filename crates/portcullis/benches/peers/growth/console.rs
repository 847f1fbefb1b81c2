//! The console's pages.

use std::path::Path;

use reqwest::redirect::Policy;
use serde_json::{Value as Json, json};

use super::Case;
use crate::load::Endpoint;
use crate::support::server::{Server, client_trusting};
use crate::support::{own, stream, write};

pub(super) const CASES: &[Case] = &[
    Case { name: "console-catalogue", from: 300, cpu: catalogue },
    Case { name: "console-overview", from: 300, cpu: overview },
    Case { name: "console-deletion", from: 300, cpu: deletion },
    Case { name: "console-report", from: 300, cpu: report },
];

/// A server's time is counted in ticks of 10 ms.
const LEAST_MICROSECONDS: f64 = 500_000.0;

/// The mean CPU time for a page, which has to pass `check`.
fn visit(
    folder: &Path,
    policies: &[Json],
    stored: &[Json],
    path: &str,
    check: impl Fn(&str),
) -> f64 {
    let policies = write(folder, "policies.json", stream(policies));
    let stored = write(folder, "stored.json", stream(stored));
    let server = Server::start(&["-p", &policies, "--inventory", &stored, "--audit-interval=off"]);
    let client = client_trusting("").redirect(Policy::none()).timeout(None).build().unwrap();
    let url = |path: &str| format!("http://{}{path}", server.console);
    let token = std::fs::read_to_string(server.folder.path().join("token")).unwrap();
    let signed_in = client.post(url("/sign-in")).form(&[("token", token)]).send().unwrap();
    let (cookie, _) = signed_in.headers()["set-cookie"].to_str().unwrap().split_once(';').unwrap();

    let endpoint = Endpoint::of(&server);
    let (before, mut visits) = (endpoint.cpu(), 0.0);
    while endpoint.cpu() - before < LEAST_MICROSECONDS {
        check(&client.get(url(path)).header("cookie", cookie).send().unwrap().text().unwrap());
        visits += 1.0;
    }
    (endpoint.cpu() - before) / visits
}

/// Each Policy has a template and a Rule of its own.
fn policies(size: usize) -> Vec<Json> {
    let logic = json!({"cel": {"validations": [{"expression": "true"}]}});
    let template = json!({"match": {"kinds": ["Pod"]}, "implementations": logic});
    let named = |name: String| {
        [
            own("PolicyTemplate", &name, &template),
            own("Policy", &name, &json!({"template": name})),
            own("Rule", &name, &json!({"policy": name})),
        ]
    };
    (0..size).map(|number| format!("p{number}")).flat_map(named).collect()
}

/// One Policy, and for each namespace a Rule of its name.
fn rules(size: usize) -> Vec<Json> {
    let rule = |name: String| {
        own("Rule", &name, &json!({"policy": "ports", "match": {"namespaces": [name]}}))
    };
    let policy = own("Policy", "ports", &json!({"template": "host-ports"}));
    teams(size).map(rule).chain([policy]).collect()
}

fn teams(size: usize) -> impl Iterator<Item = String> {
    (0..size).map(|number| format!("team-{number}"))
}

fn catalogue(folder: &Path, size: usize) -> f64 {
    let check = |page: &str| assert_eq!(page.matches(">1 rule<").count(), size);
    visit(folder, &policies(size), &[], "/catalogue", check)
}

fn overview(folder: &Path, size: usize) -> f64 {
    let figure = format!("<strong>{size}</strong><span><a href=\"/rules\">of {size} rules");
    let check = |page: &str| assert!(page.replace(',', "").contains(&figure), "{page}");
    visit(folder, &policies(size), &[], "/", check)
}

/// The question before a Policy is deleted lists its Rules, and the Exceptions that name those.
fn deletion(folder: &Path, size: usize) -> f64 {
    let exception = |name: String| {
        let spec =
            json!({"rules": [{"name": name}], "match": {"names": ["web"]}, "reason": "Old."});
        own("Exception", &name, &spec)
    };
    let all = Vec::from_iter(rules(size).into_iter().chain(teams(size).map(exception)));
    let check = |page: &str| assert_eq!(page.matches("href=\"/exceptions/team-").count(), size);
    visit(folder, &all, &[], "/policies/ports/delete", check)
}

/// Each Rule serves a control, fails one Pod and does not match the others.
fn report(folder: &Path, size: usize) -> f64 {
    let pod = |namespace: String| {
        let ports = json!([{"containerPort": 80, "hostPort": 80}]);
        json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": namespace},
            "spec": {"containers": [{"name": "web", "image": "web", "ports": ports}]},
        })
    };
    let counts = format!(",1,0,0,0,{}", size - 1);
    let is_right = |line: &&str| line.starts_with("rule,") && line.contains(&counts);
    let check = |csv: &str| assert_eq!(csv.lines().filter(is_right).count(), size, "{csv:.999}");
    visit(folder, &rules(size), &Vec::from_iter(teams(size).map(pod)), "/report.csv", check)
}
