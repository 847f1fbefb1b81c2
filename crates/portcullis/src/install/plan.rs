//! From the settings of an installation to its objects.

use anyhow::bail;
use portcullis_cluster::Address;
use portcullis_cluster::names::{ADDRESS_ANNOTATION, APP};
use serde_json::Value as Json;

use super::objects::{self, Workload};
use super::rights;
use super::settings::{ALLOW_WRITE, CONSOLE_TLS_SECRET, Settings, flag_of};
use super::site::InstallLocation;
use crate::rule_options::{RuleOptions, registry};

pub(super) const DEFAULT_IMAGE: &str = concat!("portcullis:", env!("CARGO_PKG_VERSION"));

pub(super) fn has_workload(place: &InstallLocation, settings: &Settings) -> bool {
    place.is_split() || settings.value("--webhook-url").is_none()
}

/// The objects that some settings come to.
pub(super) struct Plan {
    /// The settings that decide the rights.
    pub(super) rights: RuleOptions,
    pub(super) guarded: Vec<Json>,
    pub(super) namespace: Vec<Json>,
    pub(super) workload: Vec<Json>,
}

impl Plan {
    pub(super) fn of(place: &InstallLocation, settings: &Settings) -> anyhow::Result<Self> {
        let (namespace, url) = (place.workload_namespace(), settings.value("--webhook-url"));
        let switches = registry().switches()?;
        let (with_rights, others): (_, Vec<_>) = (settings.0.iter().cloned())
            .partition(|setting| switches.iter().any(|switch| switch.flag == *setting));
        let workload = if has_workload(place, settings) {
            let own_url = || url.map_or(format!("https://{APP}.{namespace}.svc"), str::to_owned);
            let workload = Workload {
                namespace: namespace.to_owned(),
                image: settings.value("--image").unwrap_or(DEFAULT_IMAGE).into(),
                replicas: settings.value("--replicas").map_or(Ok(2), str::parse)?,
                karmada_url: place.is_split().then(own_url),
                console_tls_secret: settings.value(CONSOLE_TLS_SECRET).map(str::to_owned),
                arguments: settings.of_serve(),
            };
            workload.objects()
        } else if others.iter().filter(|it| flag_of(it) != ALLOW_WRITE).count() > 1 {
            bail!(
                "--webhook-url installs no workload; give the other flags to `portcullis serve`, or \
                 drop it with --unset webhook-url"
            );
        } else {
            Vec::new()
        };
        let address =
            url.map_or(Address::Service(namespace.into()), |url| Address::Url(url.into()));
        let rights = RuleOptions::from_arguments(with_rights)?;
        let mut guarded = guarded_objects(
            place.state_namespace(),
            (!place.is_split()).then_some(&address),
            &rights,
        )?;
        if let Some(role) = guarded.iter_mut().find(is_cluster_role) {
            rights::allow_writes(role, &Vec::from_iter(settings.values(ALLOW_WRITE)));
        }
        Ok(Self { rights, guarded, namespace: vec![objects::namespace(namespace)], workload })
    }
}

fn is_cluster_role(object: &&mut Json) -> bool {
    object["kind"] == "ClusterRole" && object["metadata"]["name"] == APP
}

/// What goes into the guarded server. Its rights cover every guard, whichever are on today. In split
/// mode there is no `address`, since the other half decides that.
pub(super) fn guarded_objects(
    namespace: &str,
    address: Option<&Address>,
    rules: &RuleOptions,
) -> anyhow::Result<Vec<Json>> {
    let mut all = objects::state_and_rights(namespace, &rights::cluster_rules(rules)?);
    // It has to outlast the webhook configurations, which are deleted in an emergency.
    if let Some(Address::Url(url)) = address {
        for role in all.iter_mut().filter(is_cluster_role) {
            role["metadata"]["annotations"][ADDRESS_ANNOTATION] = url.as_str().into();
        }
    }
    all.extend(address.is_none().then(|| objects::token_secret(namespace)));
    all.extend(objects::webhook_configurations(namespace, address));
    Ok(all)
}
