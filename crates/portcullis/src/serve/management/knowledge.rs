//! What the providers know of policy objects, for the management API.

use std::collections::BTreeMap;
use std::time::SystemTime;

use portcullis_admission::{OWN_GROUP, PolicyObject, Standing};
use portcullis_casbin::CASBIN_GROUP;
use portcullis_gatekeeper::CONSTRAINT_GROUP;
use portcullis_manage::{Foreign, Kind, Knowledge, Provider};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use crate::catalog::Catalog;
use crate::report::to_yaml;

const PROVIDERS: [(&str, &str); 7] = [
    ("cel", "The Common Expression Language. It can also mutate, and declare unique keys."),
    ("rego", "Rego, with Gatekeeper's calling convention."),
    ("casbin", "Casbin models and policy lines, in a Policy or as k8s-gatekeeper's objects."),
    ("builtin", "Checks that are part of Portcullis, such as the Pod Security Standards."),
    ("gatekeeper", "Gatekeeper's templates, constraints and mutators."),
    ("kubernetes", "Validating and mutating admission policies that are given as files."),
    ("guard", "The guards for Karmada and KubeVela, and other rules that flags switch on."),
];

pub(super) struct Providers {
    languages: Vec<&'static str>,
    guards: Vec<Json>,
}

impl Providers {
    pub(super) fn new(catalog: &Catalog) -> Self {
        // One guard to its users may be a rule for each of several kinds.
        let mut guards = BTreeMap::new();
        for (rules, is_enabled) in [(&catalog.base.rules, true), (&catalog.base.disabled, false)] {
            for rule in rules {
                let first = || (is_enabled, rule.action, Vec::new());
                let (_, _, kinds) = guards.entry(&rule.name).or_insert_with(first);
                kinds.extend(rule.scope.resources().map(|resource| resource.gvk.kind.clone()));
            }
        }
        let describe = |(name, (enabled, action, mut kinds)): (_, (_, _, Vec<_>))| {
            kinds.sort();
            kinds.dedup();
            let spec = json!({"enabled": enabled, "action": action, "kinds": kinds});
            json!({"kind": "Guard", "metadata": {"name": name}, "spec": spec})
        };
        let guards = guards.into_iter().map(describe).collect();
        Self { languages: crate::rule_options::native_loader().providers(), guards }
    }
}

impl Knowledge for Providers {
    fn providers(&self) -> Vec<Provider> {
        let describe = |(name, description)| Provider {
            name,
            description,
            writable: self.languages.contains(&name),
        };
        PROVIDERS.map(describe).into()
    }

    fn schema(&self, kind: Kind) -> Json {
        portcullis_native::schema(kind)
    }

    fn built_in_templates(&self) -> &[PolicyObject] {
        portcullis_native::built_in_templates()
    }

    fn provider_of(&self, policy: Value<'_>, template: Option<Value<'_>>) -> Option<String> {
        portcullis_native::provider_of(policy, template).map(str::to_owned)
    }

    fn status(&self, standing: &Standing) -> Json {
        let is_ours = standing.object.gvk.group == OWN_GROUP;
        let stored = if is_ours { *standing.object.root().get("status") } else { Value::null() };
        let mut status = portcullis_native::status(standing, stored, SystemTime::now());
        // Where no status is stored, nobody knows when it last changed.
        if let Some(ready) = status["conditions"][0].as_object_mut().filter(|_| stored.is_null()) {
            ready.remove("lastTransitionTime");
        }
        status
    }

    fn place(&self, object: &PolicyObject) -> Option<Foreign> {
        let bound = || object.root().at(&["spec", "policyName"]).text().to_owned();
        let kind = object.gvk.kind.as_str();
        let (provider, binds) = match (object.gvk.group.as_str(), kind) {
            ("admissionregistration.k8s.io", _) => {
                let policies = ["ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"];
                let policy =
                    policies.into_iter().find(|own| kind.strip_suffix("Binding") == Some(own));
                ("kubernetes", policy.map(|policy| (policy, bound())))
            }
            ("templates.gatekeeper.sh" | "mutations.gatekeeper.sh", _) => ("gatekeeper", None),
            (CONSTRAINT_GROUP, _) => {
                ("gatekeeper", Some(("ConstraintTemplate", kind.to_lowercase())))
            }
            (CASBIN_GROUP, "CasbinModel") => ("casbin", None),
            (CASBIN_GROUP, _) => ("casbin", Some(("CasbinModel", object.name().to_owned()))),
            _ => return None,
        };
        Some(Foreign { provider, binds })
    }

    fn guards(&self) -> Vec<Json> {
        self.guards.clone()
    }

    fn to_yaml(&self, object: &Json) -> String {
        to_yaml(Document::from(object).root()).unwrap_or_else(|_| object.to_string())
    }
}
