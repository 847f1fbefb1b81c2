//! `portcullis install`: puts an installation into a cluster, or into a host and a Karmada.

mod definitions;
mod installed;
mod kubeconfig;
mod objects;
mod plan;
pub(crate) mod rights;
mod settings;
mod site;
mod takeover;
mod team_roles;
pub(crate) mod uninstall;

use anyhow::{Context, bail};
use clap::Args;
use portcullis_schema::names::is_dns_subdomain;
use portcullis_value::Document;
use serde_json::Value as Json;

use crate::Exit;
use crate::cli::print;
use crate::installation::{DEFAULT_NAMESPACE, KARMADA_NAMESPACE, WebhookUrl};
use crate::report::to_yaml;
use crate::rule_options::RuleOptions;
use installed::Installed;
use kubeconfig::kubeconfig;
use plan::{DEFAULT_IMAGE, Plan, has_workload};
use settings::{ALLOW_WRITE, CONSOLE_TLS_SECRET, Settings, parse_unset};
use site::{InstallLocation, Site, say};

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    place: InstallLocation,

    /// Print the objects of a first installation, and touch no cluster
    #[arg(long)]
    dry_run: bool,

    /// The image to run, which is yours to build and push [default: portcullis:VERSION]
    #[arg(long)]
    image: Option<String>,

    /// How many replicas to run [default: 2]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    replicas: Option<u16>,

    /// Where the API server finds Portcullis. Except in split mode, no workload is installed
    #[arg(long, value_name = "URL")]
    webhook_url: Option<WebhookUrl>,

    /// Karmada's API server as pods in the host cluster reach it [default: as installed, or as in its kubeconfig]
    #[arg(long, value_name = "URL", requires = "karmada_kubeconfig")]
    karmada_server: Option<String>,

    /// Run with --shadow: decide and record, but never deny or change anything
    #[arg(long)]
    shadow: bool,

    /// Apply the rules in our own namespace, kube-system and Karmada's reserved namespaces too
    #[arg(long)]
    no_default_exemptions: bool,

    /// Let generating rules write a resource, as in `networkpolicies.networking.k8s.io` or `secrets`. Repeatable
    #[arg(long, value_name = "RESOURCE", value_parser = rights::parse_resource)]
    allow_write: Vec<String>,

    /// Put the console and the API behind the Service portcullis-console, with the certificate in this TLS Secret
    #[arg(long, value_name = "NAME", value_parser = parse_secret)]
    console_tls_secret: Option<String>,

    /// Drop a setting that an upgrade would keep, as in `gatekeeper` or `exempt-namespace=shop`. Repeatable
    #[arg(long, value_name = "FLAG[=VALUE]", value_parser = parse_unset, allow_hyphen_values = true, conflicts_with = "dry_run")]
    unset: Vec<String>,

    #[command(flatten)]
    rules: RuleOptions,
}

fn parse_secret(text: &str) -> Result<String, &'static str> {
    is_dns_subdomain(text).then(|| text.to_owned()).ok_or("it is not the name of a Secret")
}

impl Options {
    /// The settings that the command line names.
    fn named(&self) -> anyhow::Result<Settings> {
        // Refuses here what would stop every replica at its start.
        self.rules.engine()?;
        if !self.rules.policy.is_empty() {
            bail!(
                "install takes no -p; apply policies with kubectl, or mount them with the chart's \
                 `volumes` and name them in `args`"
            );
        }
        let from_flags = [
            self.shadow.then(|| "--shadow".to_owned()),
            self.no_default_exemptions.then(|| "--no-default-exemptions".to_owned()),
            self.image.as_ref().map(|image| format!("--image={image}")),
            self.replicas.map(|count| format!("--replicas={count}")),
            self.webhook_url.as_ref().map(|url| format!("--webhook-url={}", url.base)),
            self.console_tls_secret.as_ref().map(|name| format!("{CONSOLE_TLS_SECRET}={name}")),
        ];
        Ok(Settings(
            self.rules
                .arguments()
                .iter()
                .cloned()
                .chain(from_flags.into_iter().flatten())
                .chain(self.allow_write.iter().map(|resource| format!("{ALLOW_WRITE}={resource}")))
                .collect(),
        ))
    }

    /// The named settings on top of those that are installed, and what they are an upgrade from.
    fn upgraded(&self, installed: &Installed) -> anyhow::Result<(Settings, Settings)> {
        let merge = |before: &Settings| {
            let kept = self.unset.iter().fold(before.clone(), |rest, unset| rest.without(unset));
            anyhow::Ok(kept.under(&self.named()?))
        };
        let mut before = installed.settings.clone();
        if installed.lacks_deployment && has_workload(&self.place, &merge(&before)?) {
            say(
                "There is no Deployment to take the settings from. Only those that its replicas had registered are kept; without --shadow among them, it enforces.",
            );
            before = before.under(&installed.registered);
        }
        for unset in self.unset.iter().filter(|unset| before.without(unset) == before) {
            say(&format!("{unset} is not set, so there is nothing to drop."));
        }
        Ok((merge(&before)?, before))
    }
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    let Plan { rights, guarded, namespace, workload } =
        Plan::of(&options.place, &options.named()?)?;
    let crds = definitions::for_flags(&rights)?;
    match (options.dry_run, options.place.is_split()) {
        (true, false) => print(to_stream(&[crds, namespace, guarded, workload].concat())?),
        (true, true) => print(format!(
            "# For Karmada's API server.\n{}---\n\
             # For the host cluster, which also gets the Secret portcullis-kubeconfig.\n{}",
            to_stream(&[crds, guarded].concat())?,
            to_stream(&[namespace, workload].concat())?,
        )),
        (false, _) => block_on(install(options)).map(|()| Exit::Passed),
    }
}

pub(crate) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start the runtime")?.block_on(work)
}

fn to_stream(objects: &[Json]) -> anyhow::Result<String> {
    let document =
        |object| Ok(format!("---\n{}\n", to_yaml(Document::from(object).root())?.trim_end()));
    objects.iter().map(document).collect()
}

/// Refuses to put an installation where another one is.
async fn check_place(place: &InstallLocation, guarded: &Site, host: &Site) -> anyhow::Result<()> {
    if let Some(other) =
        guarded.installed_in().await?.filter(|other| other != place.state_namespace())
    {
        bail!(
            "Portcullis is already installed in namespace {other}; run `portcullis uninstall` first"
        );
    }
    if place.is_split() {
        if guarded.api.server() == host.api.server() {
            bail!(
                "the host cluster and Karmada are both {}; name the host with --kubeconfig or --context",
                host.api.server()
            );
        }
        if host.installed_in().await?.as_deref() == Some(place.workload_namespace()) {
            bail!(
                "the Portcullis in namespace {} guards the host cluster itself; choose another with -n",
                place.workload_namespace()
            );
        }
        if guarded.get(&objects::namespace(KARMADA_NAMESPACE)).await?.is_none() {
            bail!(
                "{} has no namespace {KARMADA_NAMESPACE}; is --karmada-kubeconfig that of Karmada's API server?",
                guarded.api.server()
            );
        }
    } else if host.hosts_split_workload(place.workload_namespace()).await? {
        bail!(
            "the Portcullis in namespace {} guards a Karmada; give --karmada-kubeconfig, or choose another with -n",
            place.workload_namespace()
        );
    }
    Ok(())
}

async fn install(options: &Options) -> anyhow::Result<()> {
    let place = &options.place;
    let (guarded, host) = (place.guarded().await?, place.host().await?);
    check_place(place, &guarded, &host).await?;
    let installed = Installed::read(place, &guarded, &host).await?;
    let (settings, before) = options.upgraded(&installed)?;
    let Plan { rights, guarded: guarded_objects, namespace, mut workload } =
        Plan::of(place, &settings)?;
    installed.keep_pod_settings(&mut workload);
    if place.is_split() {
        let empty_secret = objects::kubeconfig_secret(place.workload_namespace(), "");
        host.try_out(&[&namespace[..], &[empty_secret], &workload].concat()).await?;
        say(&format!("In Karmada, {}:", guarded.api.server()));
        let all = [definitions::to_apply(&guarded, &rights).await?, guarded_objects].concat();
        guarded.try_out(&all).await?;
        guarded.apply(&all).await?;
        let kubeconfig = kubeconfig(options, &guarded, &host).await?;
        objects::restart_with(&mut workload, &kubeconfig);
        let secret = objects::kubeconfig_secret(place.workload_namespace(), &kubeconfig);
        say(&format!("In the host cluster, {}:", host.api.server()));
        host.apply(&[&namespace[..], &[secret], &workload].concat()).await?;
    } else {
        let crds = definitions::to_apply(&host, &rights).await?;
        let all = [crds, namespace, guarded_objects, workload].concat();
        host.try_out(&all).await?;
        host.apply(&all).await?;
    }
    if before.value(CONSOLE_TLS_SECRET).is_some() && settings.value(CONSOLE_TLS_SECRET).is_none() {
        host.delete(&[objects::console_service(place.workload_namespace())], false).await?;
    }
    // The replicas have just lost the RBAC to do this themselves.
    takeover::give_back(&guarded, &rights).await?;
    if before.0.is_empty() {
        say("\nNothing is guarded until the first replica is ready and registers the webhooks.");
    } else {
        say(&format!(
            "\nSettings, of which --unset drops one:\n{}",
            settings.changes(&before).join("\n")
        ));
    }
    advise(place, &settings, &rights)
}

/// Says what is left to do.
fn advise(
    place: &InstallLocation,
    settings: &Settings,
    rights: &RuleOptions,
) -> anyhow::Result<()> {
    if let Some(url) = settings.value("--webhook-url").filter(|_| !place.is_split()) {
        let namespace = Some(place.state_namespace()).filter(|name| *name != DEFAULT_NAMESPACE);
        let flag = namespace.map(|name| format!(" --namespace {name}")).unwrap_or_default();
        let rules: String = rights.arguments().iter().map(|f| format!(" {f}")).collect();
        let listen = url.parse::<WebhookUrl>().map_err(anyhow::Error::msg)?.address_to_listen_on();
        say(&format!(
            "Start one with: portcullis serve --cluster{flag}{rules} --listen {listen} --webhook-url {url}"
        ));
    } else if settings.value("--image").is_none_or(|image| image == DEFAULT_IMAGE) {
        say(&format!(
            "No registry has {DEFAULT_IMAGE}. Unless your nodes do, see `portcullis example dockerfile`."
        ));
    }
    Ok(())
}
