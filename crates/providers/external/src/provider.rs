//! The network among the providers. It has flags and fetchers, and no rules.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::Language;
use portcullis_outbound::Host;
use portcullis_provider::{Fetcher, Parts, Provider, Settings};

use crate::external_data::ExternalData;
use crate::http_call::HttpCalls;
use crate::images;
use crate::network::Network;
use crate::registry::Credentials;

#[derive(Args, Default)]
#[group(skip)]
pub(crate) struct Flags {
    /// Let rules reach this host, even if it is private or speaks plain HTTP. With no port, on any port. Repeatable
    #[arg(long = "allow-host", value_name = "HOST[:PORT]", value_parser = Host::parse)]
    pub(crate) allowed_hosts: Vec<Host>,

    /// Log in to registries with this Secret of the installation's namespace. Outside its Pods, Docker's configuration is used. Repeatable
    #[arg(long = "pull-secret", value_name = "NAME", value_parser = parse_secret)]
    pub(crate) pull_secrets: Vec<String>,

    /// Trust the authorities in this PEM file for registries and HTTP calls, besides the machine's
    #[arg(long, value_name = "FILE")]
    pub(crate) registry_ca_file: Option<PathBuf>,

    /// Show providers of external data the tls.crt and tls.key in this folder
    #[arg(long, value_name = "FOLDER")]
    pub(crate) external_data_cert_dir: Option<PathBuf>,
}

fn parse_secret(name: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label =
        |label: &str| label.starts_with(is_plain) && label.chars().all(|c| is_plain(c) || c == '-');
    name.split('.').all(is_label).then(|| name.into()).ok_or("it is not the name of a Secret")
}

pub struct ExternalProvider;

impl Provider for ExternalProvider {
    fn add_flags(&self, command: Command) -> Command {
        images::add_flags(Flags::augment_args(command))
    }

    fn guards(&self) -> &'static [&'static str] {
        &[]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        Vec::new()
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let flags = Flags::from_arg_matches(settings.flags)?;
        let credentials = Credentials::of_this_machine(&flags.pull_secrets);
        let network = Arc::new(Network::new(flags, credentials));
        let mut fetchers: Vec<Arc<dyn Fetcher>> = images::fetchers(&network, settings)?;
        fetchers.push(Arc::new(HttpCalls(network.clone())));
        fetchers.push(Arc::new(ExternalData(network)));
        Ok(Parts {
            format: None,
            rules: Vec::new(),
            disabled: Vec::new(),
            api_server: None,
            resources: Vec::new(),
            controllers: Vec::new(),
            paths: Vec::new(),
            takeover: None,
            generated_fields: Vec::new(),
            explainer: None,
            fetchers,
            rbac: Vec::new(),
        })
    }
}
