//! Kyverno among the providers.

use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{Language, PolicyObject};
use portcullis_kyverno_common::{CEL_GROUP, CLASSIC_GROUP, Kind};
use portcullis_provider::{Format, Parts, Provider, Role, Settings, Source};

use crate::flags::Flags;
use crate::{Kyverno, Runner, cluster, conventions};

pub struct KyvernoProvider;

impl Provider for KyvernoProvider {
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
        let is_on = flags.kyverno;
        let mut chosen = flags.into_settings();
        // The flag is the network's.
        let secrets = settings.flags.try_get_many::<String>("pull_secrets").ok().flatten();
        chosen.pull_secrets.extend(secrets.into_iter().flatten().cloned());
        let description = "Kyverno's policies, classic and in CEL.";
        let format = Format {
            loader: Arc::new(Kyverno::new(chosen)),
            groups: vec![CLASSIC_GROUP, CEL_GROUP],
            is_read_from_cluster: is_on,
            crds: cluster::crds::all,
            sources: vec![Source { name: "kyverno", description, writable: false }],
            role,
            // A rule names kinds without their groups, and a look-up by their plurals.
            may_read_any_kind: |objects| !objects.is_empty(),
            suites: Some(Arc::new(Runner)),
            conventions: &conventions::Upstream,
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
            rbac: if is_on { cluster::rbac() } else { Vec::new() },
        })
    }
}

/// A policy puts itself to work.
fn role(object: &PolicyObject) -> Role {
    match Kind::of(&object.gvk).filter(|kind| kind.is_policy()) {
        Some(kind) => Role::Binding { kind: kind.name(), name: object.name().into() },
        None => Role::Unlisted,
    }
}
