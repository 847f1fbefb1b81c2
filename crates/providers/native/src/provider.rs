//! Our own resources among the providers.

use std::sync::Arc;

use clap::Command;
use portcullis_admission::{KNOWN_WORKLOADS, Language, OWN_GROUP};
use portcullis_provider::rbac::{READ, allow};
use portcullis_provider::{Format, Parts, Provider, Role, Settings};

use crate::{NativeLoader, crds};

/// What the catalogue's templates judge, for audits. Never Secrets or ConfigMaps.
const AUDITED: [(&str, &[&str]); 4] = [
    ("", &["pods", "podtemplates", "replicationcontrollers", "services"]),
    ("apps", &["daemonsets", "deployments", "replicasets", "statefulsets"]),
    ("batch", &["cronjobs", "jobs"]),
    ("rbac.authorization.k8s.io", &["clusterrolebindings", "rolebindings"]),
];

pub struct NativeProvider;

impl Provider for NativeProvider {
    fn add_flags(&self, command: Command) -> Command {
        command
    }

    fn guards(&self) -> &'static [&'static str] {
        &[]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        Vec::new()
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let loader =
            NativeLoader::new(settings.languages.to_vec()).knowing(settings.workloads.clone());
        let format = Format {
            sources: loader.sources(),
            loader: Arc::new(loader),
            groups: vec![OWN_GROUP],
            is_read_from_cluster: true,
            crds,
            role: |_| Role::Unlisted,
            may_read_any_kind: |_| false,
            suites: None,
            conventions: &crate::conventions::Native,
        };
        let mut rbac = vec![
            allow(&["update"], &[OWN_GROUP], &["*/status"]),
            // For the Pod that a template stands for.
            allow(READ, &[""], &["limitranges"]),
            // The template unique-ingress-host reads these.
            allow(READ, &["networking.k8s.io"], &["ingresses"]),
            // And required-disruption-budget these.
            allow(READ, &["policy"], &["poddisruptionbudgets"]),
        ];
        rbac.extend(AUDITED.map(|(group, kinds)| allow(&["list"], &[group], kinds)));
        for of_group in KNOWN_WORKLOADS.chunk_by(|a, b| a.0 == b.0) {
            // For audits, and for the old violations that their Pods inherit.
            let plurals = Vec::from_iter(of_group.iter().map(|(_, _, plural, _)| *plural));
            rbac.push(allow(&["get", "list"], &[of_group[0].0], &plurals));
        }
        Ok(Parts {
            format: Some(format),
            rules: Vec::new(),
            disabled: Vec::new(),
            api_server: None,
            resources: Vec::new(),
            controllers: Vec::new(),
            paths: Vec::new(),
            takeover: None,
            generated_fields: Vec::new(),
            explainer: None,
            fetchers: Vec::new(),
            rbac,
        })
    }
}
