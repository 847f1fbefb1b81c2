//! Ready-made sets of Policies and Rules, which put a standard to work. Each rule begins as `audit`.

use portcullis_value::quote;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::{Caller, Code, Kind, Result, Service, Submitted};

const LABEL: &str = "portcullis.dev/standard";

pub struct Standard {
    pub name: &'static str,
    pub title: &'static str,
    /// The end of each one's name, its built-in template, and its parameters as JSON.
    rules: &'static [(&'static str, &'static str, &'static str)],
}

pub const STANDARDS: [Standard; 4] = [
    Standard {
        name: "cis",
        title: "CIS Kubernetes Benchmark 1.12: eleven controls of section 5",
        rules: &[
            ("capabilities", "capabilities", r#"{"allowed": [], "requireDropAll": true}"#),
            ("host-ipc", "host-namespaces", r#"{"forbidden": ["hostIPC"]}"#),
            ("host-network", "host-namespaces", r#"{"forbidden": ["hostNetwork"]}"#),
            ("host-pid", "host-namespaces", r#"{"forbidden": ["hostPID"]}"#),
            ("host-paths", "host-paths", ""),
            ("host-ports", "host-ports", ""),
            ("non-root-containers", "non-root-containers", ""),
            ("privilege-escalation", "privilege-escalation", ""),
            ("privileged-containers", "privileged-containers", ""),
            ("role-bindings", "role-bindings", ""),
        ],
    },
    Standard {
        name: "nsa-cisa",
        title: "NSA/CISA Kubernetes Hardening Guidance 1.0: seven points on Pod security",
        rules: &[
            ("host-network", "host-namespaces", r#"{"forbidden": ["hostNetwork"]}"#),
            ("host-pid-ipc", "host-namespaces", r#"{"forbidden": ["hostPID", "hostIPC"]}"#),
            ("host-paths", "host-paths", ""),
            ("non-root-containers", "non-root-containers", ""),
            ("privilege-escalation", "privilege-escalation", ""),
            ("privileged-containers", "privileged-containers", ""),
            ("read-only-root-filesystem", "read-only-root-filesystem", ""),
        ],
    },
    Standard {
        name: "baseline",
        title: "Pod Security Standards: the Baseline level",
        rules: &[("pod-security", "pod-security", r#"{"level": "baseline"}"#)],
    },
    Standard {
        name: "restricted",
        title: "Pod Security Standards: the Restricted level",
        rules: &[("pod-security", "pod-security", r#"{"level": "restricted"}"#)],
    },
];

/// What came of putting a set to work. Each entry is as in `Rule cis-host-ports`.
#[derive(Default, Serialize)]
pub struct Adoption {
    pub created: Vec<String>,
    /// Those whose names were taken. They are left as they are.
    pub kept: Vec<String>,
}

impl Standard {
    pub fn named(name: &str) -> Result<&'static Self> {
        STANDARDS.iter().find(|standard| standard.name == name).ok_or_else(|| {
            let (name, known) = (quote(name), STANDARDS.map(|standard| standard.name).join(", "));
            Code::NotFound.because(format!("there is no set {name}; the sets are {known}"))
        })
    }

    /// Those of its Rules, and of their Policies.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.rules.iter().map(|(end, ..)| format!("{}-{end}", self.name))
    }

    /// The Policies, and then the Rules.
    pub fn manifests(&self) -> Vec<(Kind, Json)> {
        let manifest = |kind: Kind, name: &str, spec: Json| {
            let metadata = json!({"name": name, "labels": {LABEL: self.name}});
            let version = kind.gvk().api_version();
            (
                kind,
                json!({"apiVersion": version, "kind": kind.name(), "metadata": metadata, "spec": spec}),
            )
        };
        let (mut policies, mut rules) = (Vec::new(), Vec::new());
        for (name, (_, template, parameters)) in self.names().zip(self.rules) {
            let mut spec = json!({"policy": name, "action": "audit"});
            if let Ok(parameters) = serde_json::from_str(parameters) {
                spec["parameters"] = parameters;
            }
            policies.push(manifest(Kind::Policy, &name, json!({"template": template})));
            rules.push(manifest(Kind::Rule, &name, spec));
        }
        [policies, rules].concat()
    }
}

impl Service {
    /// Refuses a caller who could create only a part of a set.
    pub async fn permit_adoption(&self, caller: &Caller) -> Result<()> {
        self.permit(caller, "create", Kind::Policy, "").await?;
        self.permit(caller, "create", Kind::Rule, "").await
    }

    /// Creates what is missing of a set, so that it can be repeated, and resets no rule's action.
    pub async fn adopt(&self, caller: &Caller, name: &str) -> Result<Adoption> {
        self.permit_adoption(caller).await?;
        let mut adoption = Adoption::default();
        for (kind, manifest) in Standard::named(name)?.manifests() {
            let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
            match self.create(caller, &kind.into(), &Submitted::from_json(&manifest)?).await {
                Ok(_) => &mut adoption.created,
                Err(error) if error.code.status() == 409 => &mut adoption.kept,
                Err(error) => return Err(error),
            }
            .push(format!("{} {name}", kind.name()));
        }
        Ok(adoption)
    }
}
