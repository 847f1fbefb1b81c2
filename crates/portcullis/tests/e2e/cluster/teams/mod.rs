//! Two teams in one cluster, each with only a RoleBinding. One control plane serves all that is asserted.

#[cfg(feature = "browser-tests")]
mod exception_requests;
mod reach;
mod sight;

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{Answer, ControlPlane, collection};
use super::installation::Installation;
use crate::support::*;

/// The other team's namespace. All that is theirs has this word in it, and nothing else has.
const OTHER: &str = "vault9";

/// A ServiceAccount that is bound to one of Kubernetes' own roles in its namespace.
struct Member {
    token: String,
    kubeconfig: String,
}

impl Member {
    fn new(cluster: &Installation, namespace: &str, role: &str) -> Self {
        let kubectl = |line: String| {
            let words = Vec::from_iter(line.split(' ').chain(["-n", namespace]));
            cluster.kubectl(&words, "").succeeded().stdout
        };
        kubectl(format!("create serviceaccount {role}"));
        kubectl(format!(
            "create rolebinding {role} --clusterrole={role} --serviceaccount={namespace}:{role}"
        ));
        let token = kubectl(format!("create token {role}")).trim().to_owned();
        let config = std::fs::read_to_string(&cluster.kubeconfig).unwrap();
        let config = config.replace(r#""token":"admin""#, &format!(r#""token":"{token}""#));
        let kubeconfig = write(cluster.folder.path(), &format!("{namespace}-{role}"), config);
        Self { token, kubeconfig }
    }

    fn create(&self, cluster: &Installation, object: &Json) -> Answer {
        cluster.send(&self.token, Method::POST, &collection(object), object)
    }

    fn dry_run(&self, cluster: &Installation, object: &Json) -> Answer {
        cluster.send(&self.token, Method::POST, &(collection(object) + "?dryRun=All"), object)
    }
}

fn within(namespace: &str, mut object: Json) -> Json {
    object["metadata"]["namespace"] = namespace.into();
    object
}

fn namespace_rule(namespace: &str, name: &str, spec: &Json) -> Json {
    within(namespace, own("NamespaceRule", name, spec))
}

fn core(namespace: &str, kind: &str, name: &str) -> Json {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    if kind == "Service" {
        object["spec"] = json!({"ports": [{"port": 80}]});
    }
    within(namespace, object)
}

/// A Policy that refuses whatever its rules match.
fn refusing(name: &str) -> Json {
    let validation = json!({"expression": "false", "message": "refused"});
    own("Policy", name, &json!({"source": {"cel": {"validations": [validation]}}}))
}

#[test]
fn a_team_can_neither_widen_nor_reach_nor_learn_of_another() {
    let cluster = Installation::in_empty(ControlPlane::start(), &[]);
    let _aggregation = cluster.start_controller("clusterrole-aggregation");
    for name in ["shop", OTHER] {
        cluster.create_namespace(name);
        let labels = json!({"metadata": {"labels": {"team": name}}});
        cluster.patch(&format!("/api/v1/namespaces/{name}"), &labels).ok();
        cluster.add_default_account(name);
    }
    let [lead, editor, viewer] =
        ["admin", "edit", "view"].map(|role| Member::new(&cluster, "shop", role));
    let other = Member::new(&cluster, OTHER, "admin");
    let stored = reach::store_past_the_webhook(&cluster);
    sight::store(&cluster);
    let mut replica = cluster.replica(&["--audit-interval=1s"]);

    let rule = namespace_rule("shop", "a", &json!({"policy": "no", "match": {"kinds": ["Pod"]}}));
    eventually("the roles are aggregated", || lead.dry_run(&cluster, &rule).is_ok());
    let faulty = namespace_rule("shop", "a", &json!({"policy": "barred"}));
    eventually("the webhook is called", || !lead.dry_run(&cluster, &faulty).denial().is_empty());
    for (member, object) in [
        (&editor, rule.clone()),
        (&viewer, rule.clone()),
        (&other, rule.clone()),
        (&lead, own("Rule", "a", &rule["spec"])),
        (&lead, own("Exception", "a", &json!({}))),
        (&lead, refusing("a")),
    ] {
        let answer = member.dry_run(&cluster, &object);
        assert!(answer.body["message"].as_str().unwrap().contains("cannot create"), "{answer:?}");
    }

    reach::what_would_reach_out_is_refused(&cluster, &lead, &stored);
    reach::no_field_of_a_match_leaves_the_namespace(&cluster, &replica, &lead, &other);
    sight::a_team_sees_only_its_own(&cluster, &replica, [&lead, &viewer], &other);
    cluster.stop(&mut replica);
    reach::an_outage_stops_only_what_a_namespace_has_asked_for(&cluster, &lead, &other);

    cluster.portcullis(&["uninstall"]).succeeded();
    for level in ["view", "edit", "admin"] {
        let path = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis-{level}");
        assert_eq!(cluster.get(&path).status, 404);
    }
}
