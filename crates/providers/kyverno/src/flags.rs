//! The flags that stand for Kyverno's own flags and its ConfigMap.

use clap::Args;
use portcullis_kyverno_common::{ResourceFilter, Settings};
use portcullis_schema::names::parse_namespace;

#[derive(Args)]
#[group(skip)]
pub(crate) struct Flags {
    /// In a cluster, enforce Kyverno's policies
    #[arg(long)]
    pub(crate) kyverno: bool,

    /// Let the PolicyExceptions in this namespace count. `*` is a wildcard. Repeatable [default: none count]
    #[arg(long, value_name = "NAMESPACE", value_parser = parse_namespaces)]
    kyverno_exception_namespace: Vec<String>,

    /// The objects that no Kyverno policy sees, as in `[Event,*,*] [*/*,kube-system,*]` [default: those of Kyverno's chart]
    #[arg(long, value_name = "FILTERS", value_parser = parse_filters)]
    kyverno_resource_filters: Option<Filters>,

    /// The groups whose requests no Kyverno policy sees, with commas between them [default: system:nodes]
    #[arg(long, value_name = "GROUPS")]
    kyverno_exclude_groups: Option<String>,

    /// The users whose requests no Kyverno policy sees, with commas between them
    #[arg(long, value_name = "USERS")]
    kyverno_exclude_usernames: Option<String>,
}

#[derive(Clone)]
struct Filters(Vec<ResourceFilter>);

fn parse_filters(text: &str) -> Result<Filters, String> {
    ResourceFilter::parse_list(text).map(Filters)
}

fn parse_namespaces(text: &str) -> Result<String, &'static str> {
    parse_namespace(&text.replace('*', "a")).map(|_| text.to_owned())
}

impl Flags {
    pub(crate) fn into_settings(self) -> Settings {
        let standard = Settings::default();
        let split = |text: String| {
            let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
            names.map(str::to_owned).collect()
        };
        Settings {
            exception_namespaces: self.kyverno_exception_namespace,
            resource_filters: self
                .kyverno_resource_filters
                .map_or(standard.resource_filters, |given| given.0),
            excluded_groups: self.kyverno_exclude_groups.map_or(standard.excluded_groups, split),
            excluded_usernames: self.kyverno_exclude_usernames.map(split).unwrap_or_default(),
            ..standard
        }
    }
}
