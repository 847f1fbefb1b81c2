//! What a team sees, by every way that there is to look.

use reqwest::redirect::Policy;
use serde_json::{Value as Json, json};

use super::super::installation::Installation;
use super::{Member, OTHER, core, namespace_rule, refusing, within};
use crate::api::client::Api;
use crate::support::case::items;
use crate::support::server::{Server, client_trusting};
use crate::support::*;

fn ingress(namespace: &str) -> Json {
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"},
        "spec": {"rules": [{"host": "web.example"}]},
    });
    within(namespace, ingress)
}

/// Rules and exceptions for one team, the other or both, and objects that break them.
pub(super) fn store(cluster: &Installation) {
    let rule = |name: &str, policy: &str, mut scope: Json| {
        scope["kinds"] = json!(["Service"]);
        let mut rule = own("Rule", name, &json!({"policy": policy, "match": scope}));
        rule["metadata"]["annotations"] = json!({"note": rule["spec"].to_string()});
        rule
    };
    let exception = |name: &str, rules: Json, scope: Json| {
        own("Exception", name, &json!({"rules": rules, "match": scope, "reason": name}))
    };
    let team = |names: &[&str]| json!({"matchExpressions": [{"key": "team", "operator": "In", "values": names}]});
    let warns = json!({"policy": "no", "action": "warn", "match": {"kinds": ["ConfigMap"]}});
    let accounts = json!({"kinds": ["ServiceAccount"], "users": [OTHER]});
    for object in [
        refusing("vault9-policy"),
        own("Rule", "everywhere", &warns),
        own("Rule", "hosts", &json!({"policy": "hosts"})),
        rule("both", "no", json!({"namespaces": ["shop", OTHER], "namePatterns": ["forbidden.*"]})),
        rule(
            "labelled",
            "no",
            json!({"namespaceSelector": team(&["shop", OTHER]), "names": ["l"]}),
        ),
        rule("not-them", "no", json!({"excludedNamespaces": [OTHER], "names": ["n"]})),
        rule("vault9-named", "vault9-policy", json!({"namespaces": [OTHER], "names": ["v"]})),
        rule("vault9-labelled", "no", json!({"namespaceSelector": team(&[OTHER]), "names": ["v"]})),
        exception(
            "shared",
            json!([{"name": "both"}, {"name": "vault9-named"}]),
            json!({"namespaces": ["shop", OTHER], "names": ["forbidden-not"]}),
        ),
        exception(
            "vault9-own",
            json!([{"name": "both"}]),
            json!({"namespaces": [OTHER], "names": ["x"]}),
        ),
        namespace_rule(OTHER, "vault9-unaudited", &json!({"policy": "no", "match": accounts})),
        namespace_rule(OTHER, "vault9-faulty", &json!({"policy": "vault9-missing"})),
        core("shop", "Service", "forbidden-old"),
        core(OTHER, "Service", "forbidden-vault9"),
        core(OTHER, "Service", "v"),
        ingress(OTHER),
    ] {
        cluster.create(&object).ok();
    }
}

#[track_caller]
fn assert_nothing_of_others(what: &str, text: &str) {
    let at = text.find(OTHER).map(|at| &text[at.saturating_sub(200)..text.len().min(at + 100)]);
    assert_eq!(at, None, "{what}");
}

pub(super) fn a_team_sees_only_its_own(
    cluster: &Installation,
    replica: &Server,
    [lead, viewer]: [&Member; 2],
    other: &Member,
) {
    other.create(cluster, &core(OTHER, "Service", "forbidden")).assert_denied("[both]");
    lead.create(cluster, &core("shop", "Service", "forbidden")).assert_denied("[both]");
    lead.create(cluster, &ingress("shop")).assert_denied("held by Ingress in another namespace");
    cluster.dry_run(&ingress("shop")).assert_denied("held by Ingress \"vault9/web\"");
    through_the_api(replica, lead, other);
    through_the_console(replica, lead);
    through_the_commands(cluster, viewer);
    for path in ["/metrics", "/readyz"] {
        let text = replica.probe(path).1;
        assert!(!text.contains("vault9/") && !text.contains("shop/"), "{text}");
    }
}

fn through_the_api(replica: &Server, lead: &Member, other: &Member) {
    let [admin, api, theirs] = ["admin", &lead.token, &other.token].map(|t| Api::new(replica, t));
    assert_eq!(api.ids("rules"), ["both", "everywhere", "hosts", "labelled", "not-them"]);
    assert_eq!(api.ids("exceptions"), ["shared"]);
    assert_eq!(api.ids("namespacerules"), ["shop/both", "shop/names"]);
    assert!(theirs.ids("rules").contains(&"vault9-labelled".into()));
    assert_eq!(
        api.get("policies/no/rules/both").ok()["spec"]["match"]["namespaces"],
        json!(["shop"])
    );
    eventually("both teams have findings", || {
        let total = |api: &Api| api.get("findings?kind=Service").ok()["total"].as_u64();
        (total(&api), total(&theirs)) == (Some(1), Some(3))
    });
    assert_eq!(api.get("findings").ok()["audit"]["last"]["objects"], 0);
    let decisions = api.get("decisions?kind=Service&outcome=denied").ok();
    assert!(items(&decisions["items"]).iter().any(|one| one["name"] == "forbidden"), "{decisions}");

    // What is hidden cannot be told from what is not there.
    let hidden = theirs.get("decisions").ok()["items"][0]["id"].take();
    api.get(&format!("decisions/{}", hidden.as_str().unwrap())).refused(404, "no decision");
    api.get("policies/no/rules/vault9-labelled").refused(404, "has no Rule");
    api.get("policies/vault9-policy").refused(404, "there is no Policy");
    api.get("exceptions/vault9-own").refused(404, "there is no Exception");
    for path in ["rules", "decisions", "findings", "namespacerules"] {
        api.get(&format!("{path}?namespace={OTHER}")).refused(403, "may not list");
    }
    api.get(&format!("namespaces/{OTHER}/namespacerules/{OTHER}")).refused(403, "may not get");
    api.get("overview").refused(403, "may not list rules");
    for (_, path) in admin.routes().into_iter().filter(|(method, _)| method == "GET") {
        let path = path.replace("namespaces/namespace/", "namespaces/shop/");
        let path = path.replace("policies/policy/", "policies/no/");
        for name in ["both", "shared", "no"].into_iter().filter(|_| !path.ends_with("stream")) {
            let segments = path.split('/').map(|part| if part == "name" { name } else { part });
            let path = Vec::from_iter(segments).join("/");
            assert_nothing_of_others(&path, &api.get(&path).body.to_string());
        }
    }

    let evaluate = |body: Json| api.post("evaluate", &body);
    for (name, is_allowed) in
        [("forbidden", false), ("l", false), ("n", false), ("forbidden-not", true), ("v", true)]
    {
        let verdict = evaluate(json!({"object": core("shop", "Service", name)})).ok();
        assert_eq!(verdict["allowed"], is_allowed, "{}", verdict["violations"]);
        assert_nothing_of_others(name, &verdict.to_string());
    }
    evaluate(json!({"object": core(OTHER, "Service", "v")})).refused(422, "is in namespace");
    for outside in [review(&core(OTHER, "Service", "v")), namespace("new")] {
        let verdict = evaluate(json!({"object": outside})).ok().to_string();
        assert!(verdict.contains("only the rules for what is in the namespace"), "{verdict}");
        assert!(!verdict.contains("vault9-"), "{verdict}");
    }

    let spec = json!({"policy": "no", "match": {"kinds": ["Service"]}});
    let preview = |draft: Json| api.post("preview", &json!({"drafts": [draft]}));
    let impact = preview(namespace_rule("shop", "draft", &spec)).ok();
    assert!(items(&impact["rules"]).contains(&json!("shop/draft")), "{impact}");
    assert!(impact.to_string().contains("forbidden-old"), "{impact}");
    assert_nothing_of_others("a preview", &impact.to_string());
    for draft in
        [namespace_rule(OTHER, "draft", &spec), own("Rule", "draft", &spec), refusing("no")]
    {
        preview(draft).refused(403, "only what belongs in the namespace");
    }

    let near = json!({"metadata": {"name": "a"}, "spec": {"policy": "vault8-policy"}});
    let created = api.post("namespaces/shop/namespacerules", &near).ok();
    assert_nothing_of_others("a slip in a name", &created.to_string());
    api.delete("namespaces/shop/namespacerules/a").ok();
}

fn through_the_console(replica: &Server, lead: &Member) {
    let client = client_trusting("").redirect(Policy::none()).build().unwrap();
    let url = |path: &str| format!("http://{}{path}", replica.console);
    let signed_in = client.post(url("/sign-in")).form(&[("token", &lead.token)]).send().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    for (path, status, shown) in [
        ("/", 303, ""),
        ("/rejections", 200, "forbidden"),
        ("/findings", 200, "forbidden-old"),
        ("/rules", 200, "not-them"),
        ("/rules/both", 200, "Read-only"),
        ("/rules/labelled/yaml", 200, "Read-only"),
        ("/policies", 200, "hosts"),
        ("/policies/no", 200, "labelled"),
        ("/policies/no/export", 200, "name: both"),
        ("/exceptions/shared", 200, "forbidden-not"),
        ("/catalogue", 200, "Catalogue"),
        ("/playground", 200, "Evaluate"),
        ("/namespacerules", 200, "shop/names"),
        ("/namespacerules/shop/names", 200, "Save"),
        ("/new/namespacerules", 200, "namespace: shop"),
    ] {
        let page = client.get(url(path)).header("cookie", cookie).send().unwrap();
        let (answered, text) = (page.status(), page.text().unwrap());
        assert!(answered == status && text.contains(shown), "{path}: {answered} {text}");
        assert_nothing_of_others(path, &text);
    }
}

fn through_the_commands(cluster: &Installation, viewer: &Member) {
    let asked = json!({
        "apiVersion": "portcullis.dev/v1alpha1", "kind": "RulesReview", "metadata": {"name": "current"},
    });
    let answer = viewer.dry_run(cluster, &within("shop", asked.clone())).ok().to_string();
    assert!(answer.contains("not-them"), "{answer}");
    assert_nothing_of_others("a RulesReview", &answer);
    viewer.create(cluster, &within("shop", asked.clone())).assert_denied("add --dry-run=server");
    assert_eq!(viewer.dry_run(cluster, &within(OTHER, asked)).status, 403);

    let command = |line: &str, input: &str| {
        let mut program = cluster.program(portcullis());
        let done = run(program.args(line.split(' ')).env("KUBECONFIG", &viewer.kubeconfig), input);
        assert_nothing_of_others(line, &format!("{}{}", done.stdout, done.stderr));
        done
    };
    for (object, code, said) in [
        (core("shop", "Service", "forbidden"), 1, "[both]"),
        (core("shop", "Service", "l"), 1, "[labelled]"),
        (core("shop", "Service", "n"), 1, "[not-them]"),
        (core("shop", "ConfigMap", "probe"), 1, "[shop/names]"),
        (core("shop", "Service", "forbidden-not"), 0, ""),
        (core("shop", "Service", "v"), 0, ""),
        (ingress("shop"), 1, "you may not list all that it needs"),
        (namespace("new"), 1, "only the rules for what is in the namespace"),
    ] {
        let done = command("check --cluster -n shop -", &object.to_string());
        let printed = format!("{}{}", done.stdout, done.stderr);
        assert!(done.code == code && printed.contains(said), "{object}: {printed}");
    }
    let harmless = core("shop", "Service", "v").to_string();
    command("explain --cluster -n shop -", &harmless).succeeded();
    command("check --cluster -", &harmless).failed_with(2, "forbidden");
    let audit = command("audit -n shop", "");
    assert!(audit.code == 1 && audit.stdout.contains("forbidden-old"), "{}", audit.stderr);

    // A rule about Pods is about every kind that has a pod template too.
    let spec = json!({"policy": "no", "action": "audit", "match": {"kinds": ["Pod"]}});
    let rule = cluster.create(&own("Rule", "pods", &spec)).ok();
    cluster.wait_for_state(&rule, "Active");
    let audit = command("audit -n shop", "");
    assert!(audit.code == 1 && !audit.stderr.contains("grant list"), "{}", audit.stderr);
    cluster.delete("/apis/portcullis.dev/v1alpha1/rules/pods").ok();
}
