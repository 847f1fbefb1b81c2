//! Kubernetes' own admission among the providers.

use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{Language, Origin, PolicyObject};
use portcullis_pod_security::Standard;
use portcullis_provider::rbac::allow;
use portcullis_provider::{
    ApiServer, Conventions, Format, Parts, Provider, Role, Settings, Source,
};
use portcullis_schema::Gvk;
use portcullis_value::Value;

use crate::{AdmissionPolicies, GROUP, pod_security, pod_security_labels};

const POLICIES: [&str; 2] = ["ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"];
/// An audit runs the policies that the API server stores.
const AUDITED: [&str; 2] = ["validatingadmissionpolicies", "validatingadmissionpolicybindings"];

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// Enforce a Pod Security Standard on all Pods and workloads: baseline or restricted, as in `restricted:v1.30`
    #[arg(long, value_name = "LEVEL[:VERSION]")]
    pod_security: Option<Standard>,
}

pub struct KubernetesProvider;

impl Provider for KubernetesProvider {
    fn add_flags(&self, command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn guards(&self) -> &'static [&'static str] {
        &[]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        Vec::new()
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let flags = Flags::from_arg_matches(settings.flags)?;
        let description = "Validating and mutating admission policies that are given as files.";
        let format = Format {
            loader: Arc::new(AdmissionPolicies::new(Origin::User)),
            groups: vec![GROUP],
            // The API server enforces those.
            is_read_from_cluster: false,
            crds: Vec::new,
            sources: vec![Source { name: "kubernetes", description, writable: false }],
            role,
            may_read_any_kind: |_| false,
            suites: None,
            conventions: &Inert,
        };
        let api_server = ApiServer {
            loader: Arc::new(AdmissionPolicies::new(Origin::ApiServer)),
            audited: ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]
                .map(|kind| Gvk::new(GROUP, "v1", kind))
                .into(),
            rules: vec![pod_security_labels()],
            applies_in: asks_for_a_standard,
        };
        Ok(Parts {
            format: Some(format),
            rules: Vec::from_iter(
                flags.pod_security.map(|standard| pod_security(standard, settings.workloads)),
            ),
            disabled: Vec::new(),
            api_server: Some(api_server),
            resources: Vec::new(),
            controllers: Vec::new(),
            paths: Vec::new(),
            takeover: None,
            generated_fields: Vec::new(),
            explainer: None,
            fetchers: Vec::new(),
            rbac: vec![allow(&["list"], &[GROUP], &AUDITED)],
        })
    }
}

fn role(object: &PolicyObject) -> Role {
    let bound = object.gvk.kind.strip_suffix("Binding");
    POLICIES.into_iter().find(|kind| bound == Some(kind)).map_or(Role::Policy, |kind| {
        Role::Binding { kind, name: object.root().at(&["spec", "policyName"]).text().to_owned() }
    })
}

/// Kubernetes itself takes an admission policy without a binding for inert.
struct Inert;

impl Conventions for Inert {
    fn may_stand_alone(&self, _: &Gvk) -> bool {
        true
    }
}

/// The namespace that `install` makes has such a label, and does not count.
fn asks_for_a_standard(namespace: Value<'_>) -> bool {
    let labels = namespace.at(&["metadata", "labels"]);
    let asks = |(key, level): (&str, Value<'_>)| {
        key.starts_with("pod-security.kubernetes.io/")
            && !key.ends_with("-version")
            && level.text() != "privileged"
    };
    labels.get("app.kubernetes.io/name").text() != "portcullis" && labels.entries().any(asks)
}
