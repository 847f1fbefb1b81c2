//! The flags of `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use portcullis_cluster::names;
use portcullis_karmada::RESERVED_NAMESPACES;
use portcullis_schema::names::parse_namespace;
use tracing::level_filters::LevelFilter;

use super::management::ManagementOptions;
use crate::connection::{Connection, needs_cluster};
use crate::installation::{DEFAULT_NAMESPACE, KARMADA_NAMESPACE, WebhookUrl, exempt_by_default};
use crate::rule_options::RuleOptions;

#[derive(Args)]
pub(crate) struct Options {
    /// The address of the webhook: POST /validate and /mutate, over TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8443")]
    pub(super) listen: SocketAddr,

    /// The address of the console, the API, /healthz, /readyz and /metrics: plain on loopback, TLS elsewhere
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub(super) console_listen: SocketAddr,

    /// One more address for the last three, always plain
    #[arg(long, value_name = "ADDR")]
    pub(super) probe_listen: Option<SocketAddr>,

    /// How long a session of the console lasts
    #[arg(long, value_name = "TIME", default_value = "8h", value_parser = parse_lifetime)]
    pub(super) session_lifetime: Duration,

    /// Where to keep ca.crt, the API's token and its store [default: ~/.local/state/portcullis, if standalone]
    #[arg(long, value_name = "DIR")]
    pub(super) data_dir: Option<PathBuf>,

    /// Objects that stand in for a cluster, reloaded when they change. Repeatable
    #[arg(long, value_name = "PATH", conflicts_with = "cluster")]
    pub(super) inventory: Vec<PathBuf>,

    /// Decide and record, but never deny, mutate, claim or create
    #[arg(long)]
    pub(super) shadow: bool,

    /// How long to serve on after a signal to stop [default: 5s with --cluster, else 0s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    shutdown_delay: Option<Duration>,

    /// The least important log lines to write; `debug` adds admitted reviews
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub(super) log_level: LevelFilter,

    /// The form of the log, which goes to standard error
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "json")]
    pub(super) log_format: LogFormat,

    #[command(flatten)]
    pub(super) tls: TlsOptions,

    #[command(flatten)]
    pub(super) cluster: ClusterOptions,

    #[command(flatten)]
    pub(super) management: ManagementOptions,

    #[command(flatten)]
    pub(super) audit: super::audit::AuditOptions,

    #[command(flatten)]
    rules: RuleOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum LogFormat {
    Json,
    Text,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Certificates")]
pub(super) struct TlsOptions {
    /// A serving certificate that someone else manages, reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub(super) tls_cert: Option<PathBuf>,

    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(super) tls_key: Option<PathBuf>,

    /// Its authority, to register as caBundle. Without this, caBundle is left to someone else
    #[arg(long, value_name = "FILE", requires_all = ["tls_cert", "cluster"])]
    pub(super) tls_ca: Option<PathBuf>,

    /// Admit to the webhook only callers with a certificate from this authority, and trust them
    #[arg(long, value_name = "FILE")]
    pub(super) client_ca: Option<PathBuf>,

    /// A certificate for the console and the API alone, which then use TLS on loopback too. Reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "console_tls_key")]
    pub(super) console_tls_cert: Option<PathBuf>,

    /// Its private key
    #[arg(long, value_name = "FILE", requires = "console_tls_cert")]
    pub(super) console_tls_key: Option<PathBuf>,

    /// One more DNS name or IP address for the self-made certificate. Repeatable
    #[arg(long = "tls-name", value_name = "NAME", conflicts_with = "tls_cert")]
    names: Vec<String>,
}

#[derive(Args)]
#[command(mut_args(needs_cluster))]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterOptions {
    /// Read from and coordinate through the cluster of KUBECONFIG, or the pod's own
    #[arg(long = "cluster", id = "cluster")]
    pub(super) is_on: bool,

    #[command(flatten)]
    pub(super) connection: Connection,

    /// The namespace of the installation [default: portcullis-system]
    #[arg(short, long, value_parser = parse_namespace, requires = "cluster")]
    namespace: Option<String>,

    /// Register this address and not a Service
    #[arg(long, value_name = "URL", requires = "cluster")]
    pub(super) webhook_url: Option<WebhookUrl>,

    /// The cluster is Karmada's: keep state in karmada-system, and exempt its reserved namespaces
    #[arg(long, requires = "cluster")]
    karmada: bool,

    /// Apply the rules in our own namespace, kube-system and Karmada's reserved namespaces too
    #[arg(long, requires = "cluster")]
    no_default_exemptions: bool,

    /// Answer any caller, even one without the path secret or a client certificate
    #[arg(long, requires = "cluster")]
    pub(super) trust_any_caller: bool,

    /// How long each step of a certificate rotation waits for API servers and replicas to catch up
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_overlap)]
    pub(super) rotation_overlap: Duration,
}

fn parse_lifetime(text: &str) -> Result<Duration, String> {
    let lifetime = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    (lifetime.as_secs() > 0).then_some(lifetime).ok_or("it must be at least 1s".into())
}

fn parse_overlap(text: &str) -> Result<Duration, String> {
    let overlap = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    // Replicas look at the keyring every two seconds.
    (overlap >= Duration::from_secs(3)).then_some(overlap).ok_or("it must be at least 3s".into())
}

impl ClusterOptions {
    pub(super) fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(if self.karmada {
            KARMADA_NAMESPACE
        } else {
            DEFAULT_NAMESPACE
        })
    }
}

impl Options {
    pub(super) fn shutdown_delay(&self) -> Duration {
        self.shutdown_delay.unwrap_or(Duration::from_secs(if self.cluster.is_on { 5 } else { 0 }))
    }

    pub(super) fn console_has_tls(&self) -> bool {
        self.tls.console_tls_cert.is_some() || !self.console_listen.ip().is_loopback()
    }

    /// The rules, with the exemptions that keep a cluster able to start us.
    pub(super) fn rules(&self) -> RuleOptions {
        let (mut rules, cluster) = (self.rules.clone(), &self.cluster);
        rules.is_offline = !cluster.is_on;
        if cluster.is_on && !cluster.no_default_exemptions {
            let reserved = RESERVED_NAMESPACES.into_iter().filter(|_| cluster.karmada);
            let exempt = exempt_by_default(cluster.namespace()).into_iter().chain(reserved);
            exempt.for_each(|namespace| rules.exempt(namespace));
        }
        rules
    }

    /// Every name by which a caller may know this server.
    pub(super) fn certificate_names(&self) -> Vec<String> {
        let mut all = vec!["localhost".to_owned(), "127.0.0.1".to_owned(), "::1".to_owned()];
        let addresses = [self.listen.ip(), self.console_listen.ip()];
        all.extend(addresses.iter().filter(|ip| !ip.is_unspecified()).map(ToString::to_string));
        all.extend(
            self.cluster.is_on.then(|| format!("{}.{}.svc", names::APP, self.cluster.namespace())),
        );
        all.extend(self.cluster.webhook_url.iter().map(|url| url.host.clone()));
        all.extend(self.tls.names.iter().cloned());
        all.sort();
        all.dedup();
        all
    }
}
