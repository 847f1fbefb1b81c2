//! `portcullis install`: puts an installation into a cluster, or into a host and a Karmada.

mod definitions;
mod objects;
pub(crate) mod rights;
mod site;
pub(crate) mod uninstall;

use std::time::Duration;

use anyhow::{Context, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::Args;
use portcullis_cluster::names::APP;
use portcullis_value::Document;
use serde_json::{Value as Json, json};

use crate::Exit;
use crate::cli::print;
use crate::installation::{DEFAULT_NAMESPACE, KARMADA_NAMESPACE, WebhookUrl};
use crate::report::to_yaml;
use crate::rule_options::RuleOptions;
use objects::Workload;
use site::{Place, Site, say};

const DEFAULT_IMAGE: &str = concat!("portcullis:", env!("CARGO_PKG_VERSION"));
const TOKEN_POLLS: u32 = 120;
/// The flags of `serve` that also decide the rights, and so mean something without a workload.
const FLAGS_WITH_RIGHTS: [&str; 3] = ["--karmada-patterns", "--gatekeeper", "--casbin"];

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    place: Place,

    /// Print the objects, and touch no cluster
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

    /// Karmada's API server as pods in the host cluster reach it [default: as in its kubeconfig]
    #[arg(long, value_name = "URL", requires = "karmada_kubeconfig")]
    karmada_server: Option<String>,

    /// Run with --shadow: decide and record, but never deny or change anything
    #[arg(long)]
    shadow: bool,

    /// Apply the rules in our own namespace, kube-system and Karmada's reserved namespaces too
    #[arg(long)]
    no_default_exemptions: bool,

    #[command(flatten)]
    rules: RuleOptions,
}

impl Options {
    fn workload(&self) -> anyhow::Result<Vec<Json>> {
        // Refuses here what would stop every replica at its start.
        self.rules.catalog()?;
        if !self.rules.policy.is_empty() {
            bail!(
                "install takes no -p; apply policies with kubectl, or mount them with the chart's \
                 `volumes` and name them in `args`"
            );
        }
        let mut arguments = self.rules.to_arguments();
        arguments.extend(self.shadow.then(|| "--shadow".to_owned()));
        arguments.extend(self.no_default_exemptions.then(|| "--no-default-exemptions".to_owned()));
        let namespace = self.place.workload_namespace();
        let url = self.webhook_url.as_ref().map(|url| url.base.clone());
        if url.is_some() && !self.place.is_split() {
            if arguments.iter().any(|flag| !FLAGS_WITH_RIGHTS.contains(&flag.as_str()))
                || self.image.is_some()
                || self.replicas.is_some()
            {
                bail!(
                    "--webhook-url installs no workload; give the other flags to `portcullis serve`"
                );
            }
            return Ok(Vec::new());
        }
        let workload = Workload {
            namespace: namespace.to_owned(),
            image: self.image.clone().unwrap_or(DEFAULT_IMAGE.into()),
            replicas: self.replicas.unwrap_or(2),
            karmada_url: self
                .place
                .is_split()
                .then(|| url.unwrap_or(format!("https://{APP}.{namespace}.svc"))),
            arguments,
        };
        Ok(workload.objects())
    }
}

/// What goes into the guarded server. Its rights cover every guard, whichever are on today.
fn guarded_objects(
    namespace: &str,
    is_split: bool,
    rules: &RuleOptions,
) -> anyhow::Result<Vec<Json>> {
    let guards = RuleOptions::widest(rules.karmada_patterns).catalog()?.policies;
    let mut all = objects::state_and_rights(namespace, &guards, rules);
    all.extend(is_split.then(|| objects::token_secret(namespace)));
    all.extend(objects::webhook_configurations(namespace));
    Ok(all)
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    let place = &options.place;
    let workload = options.workload()?;
    let guarded = guarded_objects(place.state_namespace(), place.is_split(), &options.rules)?;
    let crds = [definitions::own(), definitions::of_gatekeeper(options.rules.gatekeeper)].concat();
    let namespace = vec![objects::namespace(place.workload_namespace())];
    match (options.dry_run, place.is_split()) {
        (true, false) => print(to_stream(&[crds, namespace, guarded, workload].concat())?),
        (true, true) => print(format!(
            "# For Karmada's API server.\n{}---\n\
             # For the host cluster, which also gets the Secret portcullis-kubeconfig.\n{}",
            to_stream(&[crds, guarded].concat())?,
            to_stream(&[namespace, workload].concat())?,
        )),
        (false, _) => {
            block_on(install(options, &namespace, &guarded, &workload)).map(|()| Exit::Passed)
        }
    }
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start the runtime")?.block_on(work)
}

fn to_stream(objects: &[Json]) -> anyhow::Result<String> {
    let document =
        |object| Ok(format!("---\n{}\n", to_yaml(Document::from(object).root())?.trim_end()));
    objects.iter().map(document).collect()
}

async fn install(
    options: &Options,
    namespace: &[Json],
    guarded_objects: &[Json],
    workload: &[Json],
) -> anyhow::Result<()> {
    let place = &options.place;
    let (guarded, host) = (place.guarded().await?, place.host().await?);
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
        let empty_secret = objects::kubeconfig_secret(place.workload_namespace(), "");
        host.try_out(&[namespace, &[empty_secret], workload].concat()).await?;
        say(&format!("In Karmada, {}:", guarded.api.server()));
        let crds = definitions::to_apply(&guarded, options.rules.gatekeeper).await?;
        let all = [&crds, guarded_objects].concat();
        guarded.try_out(&all).await?;
        guarded.apply(&all).await?;
        let (kubeconfig, mut workload) = (kubeconfig(options, &guarded).await?, workload.to_vec());
        objects::restart_with(&mut workload, &kubeconfig);
        let secret = objects::kubeconfig_secret(place.workload_namespace(), &kubeconfig);
        say(&format!("In the host cluster, {}:", host.api.server()));
        host.apply(&[namespace, &[secret], &workload].concat()).await?;
    } else if host.hosts_split_workload(place.workload_namespace()).await? {
        bail!(
            "the Portcullis in namespace {} guards a Karmada; give --karmada-kubeconfig, or choose another with -n",
            place.workload_namespace()
        );
    } else {
        let crds = definitions::to_apply(&host, options.rules.gatekeeper).await?;
        let all = [&crds, namespace, guarded_objects, workload].concat();
        host.try_out(&all).await?;
        host.apply(&all).await?;
    }
    say("\nNothing is guarded until the first replica is ready and registers the webhooks.");
    if options.image.is_none() && !workload.is_empty() {
        say(&format!(
            "No registry has {DEFAULT_IMAGE}. Unless your nodes do, see `portcullis example dockerfile`."
        ));
    }
    if let Some(url) = options.webhook_url.as_ref().filter(|_| workload.is_empty()) {
        let namespace = Some(place.state_namespace()).filter(|name| *name != DEFAULT_NAMESPACE);
        let flag = namespace.map(|name| format!(" --namespace {name}")).unwrap_or_default();
        let rules: String = options.rules.to_arguments().iter().map(|f| format!(" {f}")).collect();
        let (listen, url) = (url.address_to_listen_on(), &url.base);
        say(&format!(
            "Start one with: portcullis serve --cluster{flag}{rules} --listen {listen} --webhook-url {url}"
        ));
    }
    Ok(())
}

/// A kubeconfig for the guarded server's own ServiceAccount, in base64. The administrator's
/// credentials never reach the host cluster.
async fn kubeconfig(options: &Options, guarded: &Site) -> anyhow::Result<String> {
    let secret = objects::token_secret(options.place.state_namespace());
    for _ in 0..TOKEN_POLLS {
        let stored = guarded.get(&secret).await?.unwrap_or_default();
        let Some(token) = stored.root().at(&["data", "token"]).as_str() else {
            tokio::time::sleep(Duration::from_millis(250)).await;
            continue;
        };
        let token = String::from_utf8(STANDARD.decode(token)?).context("the token is not text")?;
        let mut cluster =
            json!({"server": options.karmada_server.clone().unwrap_or(guarded.api.server())});
        let authorities: Vec<_> = guarded
            .api
            .server_authorities()
            .iter()
            .map(|der| pem::Pem::new("CERTIFICATE", der.clone()))
            .collect();
        if !authorities.is_empty() {
            cluster["certificate-authority-data"] =
                STANDARD.encode(pem::encode_many(&authorities)).into();
        }
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "karmada", "cluster": cluster}],
            "users": [{"name": APP, "user": {"token": token}}],
            "contexts": [{"name": APP, "context": {"cluster": "karmada", "user": APP}}],
            "current-context": APP,
        });
        return Ok(STANDARD.encode(to_yaml(Document::from(config).root())?));
    }
    bail!(
        "no token appeared in the Secret {}; Karmada's kube-controller-manager has to run the \
         serviceaccount-token controller",
        objects::TOKEN_SECRET
    )
}
