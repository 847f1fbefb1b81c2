//! Gatekeeper among the providers.

use std::collections::BTreeSet;
use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{Language, PolicyObject};
use portcullis_provider::rbac::allow;
use portcullis_provider::{Format, Parts, Provider, Role, Settings, Source};
use portcullis_schema::CRD_GROUP;

use crate::flags::Flags;
use crate::kinds::Kind;
use crate::{CONSTRAINT_GROUP, Gatekeeper, RegoLanguage, crds};

pub struct GatekeeperProvider;

impl Provider for GatekeeperProvider {
    fn add_flags(&self, command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn guards(&self) -> &'static [&'static str] {
        &[]
    }

    fn languages(&self) -> Vec<Arc<dyn Language>> {
        vec![Arc::new(RegoLanguage)]
    }

    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error> {
        let is_on = Flags::from_arg_matches(settings.flags)?.gatekeeper;
        let groups = Kind::ALL.map(|kind| kind.names().group).into_iter().chain([CONSTRAINT_GROUP]);
        let groups = Vec::from_iter(BTreeSet::from_iter(groups));
        let writes = vec![
            allow(&["update"], &groups, &["*/status"]),
            // Each template has a CRD for its constraints.
            allow(&["create", "update"], &[CRD_GROUP], &["customresourcedefinitions"]),
        ];
        let settings = crate::Settings::from_flags(settings.flags, settings.is_offline)?;
        let (runner, loader) = (crate::suite::Runner::new(&settings), Gatekeeper::new(settings));
        let description = "Gatekeeper's templates, constraints and mutators.";
        let format = Format {
            loader: Arc::new(loader),
            groups,
            is_read_from_cluster: is_on,
            crds,
            sources: vec![Source { name: "gatekeeper", description, writable: false }],
            role,
            may_read_any_kind,
            suites: Some(Arc::new(runner)),
            conventions: &crate::conventions::Upstream,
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
            rbac: if is_on { writes } else { Vec::new() },
        })
    }
}

fn role(object: &PolicyObject) -> Role {
    match Kind::of(&object.gvk) {
        Some(kind) if kind == Kind::Template || kind.is_mutator() => Role::Policy,
        None if object.gvk.group == CONSTRAINT_GROUP => Role::Binding {
            kind: Kind::Template.names().kind,
            name: object.gvk.kind.to_lowercase(),
        },
        _ => Role::Unlisted,
    }
}

/// Offline everything counts as synced, unless a Config or a SyncSet says what is.
fn may_read_any_kind(objects: &[PolicyObject]) -> bool {
    let is = |object: &PolicyObject, kind| Kind::of(&object.gvk) == Some(kind);
    let names_inventory = |object: &PolicyObject| {
        object.document.root().at(&["spec", "targets"]).to_json().to_string().contains("inventory")
    };
    !objects.iter().any(|object| is(object, Kind::SyncSet) || is(object, Kind::Config))
        && objects.iter().any(|object| is(object, Kind::Template) && names_inventory(object))
}
