//! Casbin among the providers.

use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{Language, PolicyObject};
use portcullis_provider::{Format, Parts, Provider, Role, Settings, Source};

use crate::rules::MODEL;
use crate::{CASBIN_GROUP, CasbinLanguage, CasbinLoader};

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// In a cluster, enforce CasbinModels and CasbinPolicies
    #[arg(long)]
    casbin: bool,
}

pub struct CasbinProvider;

impl Provider for CasbinProvider {
    fn add_flags(&self, command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn guards(&self) -> &'static [&'static str] {
        &[]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        vec![Arc::new(CasbinLanguage)]
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let (name, description) = (CasbinLanguage.name(), CasbinLanguage.description());
        let format = Format {
            loader: Arc::new(CasbinLoader::default()),
            groups: vec![CASBIN_GROUP],
            is_read_from_cluster: Flags::from_arg_matches(settings.flags)?.casbin,
            crds: Vec::new,
            sources: vec![Source { name, description, writable: true }],
            role,
            may_read_any_kind: |_| false,
            suites: None,
            conventions: &(),
        };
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
            rbac: Vec::new(),
        })
    }
}

fn role(object: &PolicyObject) -> Role {
    match object.gvk.kind.as_str() {
        MODEL => Role::Policy,
        _ => Role::Binding { kind: MODEL, name: object.name().to_owned() },
    }
}
