//! Reads back what an installation was given, by `install`, by Helm or by hand.

use anyhow::bail;
use portcullis_cluster::names;
use portcullis_schema::names::HELM_RELEASE;
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use super::objects;
use super::settings::{ALLOW_WRITE, CONSOLE_TLS_SECRET, Settings, flag_of};
use super::site::{InstallLocation, Site};
use crate::installation::exempt_by_default;
use crate::rule_options::registry;

/// What [`objects::Workload`] gives every replica.
const FIXED_FLAGS: [&str; 8] = [
    "serve",
    "--cluster",
    "--listen",
    "--probe-listen",
    "--peer-listen",
    "--karmada",
    "--kubeconfig",
    "--namespace",
];

/// An installation as it is stored. It is empty if there is none.
#[derive(Default)]
pub(super) struct Installed {
    pub(super) settings: Settings,
    /// The flags that its replicas have registered, which outlast the Deployment.
    pub(super) registered: Settings,
    /// Whether there is one, and no Deployment.
    pub(super) lacks_deployment: bool,
    deployment: Option<Document>,
}

fn container(deployment: Value<'_>) -> Value<'_> {
    let mut containers = deployment.at(&["spec", "template", "spec", "containers"]).items();
    containers
        .find(|container| container.get("name").text() == names::APP)
        .unwrap_or_else(Value::null)
}

fn of_deployment(deployment: Value<'_>) -> Settings {
    let container = container(deployment);
    let mut settings = Settings::of_arguments(container.get("args").items().map(Value::text));
    settings.0.retain(|setting| !FIXED_FLAGS.contains(&flag_of(setting)));
    let mut volumes = deployment.at(&["spec", "template", "spec", "volumes"]).items();
    let console = volumes.find(|volume| volume.get("name").text() == objects::CONSOLE_VOLUME);
    let arguments = objects::console_arguments();
    if let Some(name) = console.and_then(|volume| volume.at(&["secret", "secretName"]).as_str())
        && arguments.iter().all(|argument| settings.0.contains(argument))
    {
        settings.0.retain(|setting| !arguments.contains(setting));
        settings.0.push(format!("{CONSOLE_TLS_SECRET}={name}"));
    }
    settings.0.extend(container.get("image").as_str().map(|image| format!("--image={image}")));
    // A Deployment that was scaled to nothing in an emergency is to run again.
    let replicas = deployment.at(&["spec", "replicas"]).as_int().filter(|count| *count > 0);
    settings.0.extend(replicas.map(|count| format!("--replicas={count}")));
    settings
}

/// Without a workload, all that `install` was given shows in the address and the rights.
fn of_rights(configuration: Value<'_>, role: Value<'_>) -> anyhow::Result<Settings> {
    let registered = || {
        let url = configuration.get("webhooks").item(0)?.at(&["clientConfig", "url"]).as_str()?;
        Some(url.rsplit_once("/validate/")?.0)
    };
    let named = role.at(&["metadata", "annotations", names::ADDRESS_ANNOTATION]).as_str();
    let url = named.or_else(registered).filter(|address| address.starts_with("https://"));
    let rules: Vec<_> = role.get("rules").items().map(Value::to_json).collect();
    let is_granted = |rule: &Json| rules.contains(rule);
    let switches = registry().switches()?.into_iter();
    let granted =
        switches.filter(|switch| switch.own.iter().any(is_granted)).map(|switch| switch.flag);
    Ok(Settings(granted.chain(url.map(|url| format!("--webhook-url={url}"))).collect()))
}

fn registered(configuration: Value<'_>, namespace: &str) -> Option<Settings> {
    let flags =
        configuration.at(&["metadata", "annotations", names::SETTINGS_ANNOTATION]).as_str()?;
    let mut all = Settings(serde_json::from_str(flags).ok()?);
    // Only a shadow's validation has no effects.
    let is_shadow = configuration.get("webhooks").item(0)?.get("sideEffects").text() == "None";
    all.0.extend(is_shadow.then(|| "--shadow".into()));
    let defaults = exempt_by_default(namespace).map(|name| format!("--exempt-namespace={name}"));
    Some(if defaults.iter().all(|setting| all.0.contains(setting)) {
        defaults.iter().fold(all, |rest, setting| rest.without(setting))
    } else {
        all.under(&Settings(vec!["--no-default-exemptions".into()]))
    })
}

impl Installed {
    pub(super) async fn read(
        place: &InstallLocation,
        guarded: &Site,
        host: &Site,
    ) -> anyhow::Result<Self> {
        let role = guarded.get(&objects::cluster_role()).await?.unwrap_or_default();
        let deployment = host.get(&objects::deployment(place.workload_namespace())).await?;
        // Helm would not take back the fields that we write, and its values would be lost.
        for object in deployment.iter().chain([&role]) {
            if let Some(release) =
                object.root().at(&["metadata", "annotations", HELM_RELEASE]).as_str()
            {
                bail!(
                    "this installation is the Helm release {release}; change or repair it with `helm upgrade`"
                );
            }
        }
        let written = role.root().at(&["metadata", "annotations", names::WRITES_ANNOTATION]).text();
        let written = written.split_terminator(',').map(|it| format!("{ALLOW_WRITE}={it}"));
        let written = Settings(written.collect());
        if let Some(deployment) = deployment {
            let settings = of_deployment(deployment.root()).under(&written);
            return Ok(Self { settings, deployment: Some(deployment), ..Self::default() });
        }
        let configuration = guarded.get(&objects::webhook_configurations("", None)[0]).await?;
        let configuration = configuration.unwrap_or_default();
        Ok(Self {
            settings: of_rights(configuration.root(), role.root())?.under(&written),
            registered: registered(configuration.root(), place.state_namespace())
                .unwrap_or_default(),
            lacks_deployment: !role.root().is_null(),
            deployment: None,
        })
    }

    /// Keeps those fields of the pod that `install` sets and has no flag for.
    pub(super) fn keep_pod_settings(&self, workload: &mut [Json]) {
        let Some(deployment) = self.deployment.as_ref().map(Document::root) else { return };
        let stored = deployment.at(&["spec", "template", "spec"]);
        let resources = container(deployment).get("resources").to_json();
        // The request that an installation got by default before it had a priority class is too low.
        let is_chosen = !stored.get("priorityClassName").is_null()
            || resources
                != json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "3Gi"}});
        for pod in
            workload.iter_mut().filter_map(|object| object.pointer_mut("/spec/template/spec"))
        {
            if is_chosen {
                pod["containers"][0]["resources"] = resources.clone();
            }
            if let Some(name) = stored.get("priorityClassName").as_str() {
                pod["priorityClassName"] = name.into();
            }
            for (label, value) in stored.get("nodeSelector").entries() {
                pod["nodeSelector"][label] = value.to_json();
            }
        }
    }
}
