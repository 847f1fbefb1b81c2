//! `portcullis uninstall`: takes an installation out, the webhooks before anything else.

use std::time::SystemTime;

use clap::Args;
use portcullis_admission::{Kind, Obstacle, PolicyObject, Remarks, Standing, State};
use portcullis_cluster::{ApiError, object_path};
use portcullis_schema::Resource;

use super::objects::{self, Workload};
use super::plan::guarded_objects;
use super::site::{InstallLocation, Site, say};
use super::{block_on, definitions, takeover};
use crate::Exit;
use crate::rule_options::RuleOptions;

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    place: InstallLocation,

    /// List what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,

    /// Delete the CRDs that were installed too, and with them every policy that they hold
    #[arg(long)]
    delete_policies: bool,

    /// Only delete the webhook configurations and give back what was taken over, until the next `install`
    #[arg(long, conflicts_with_all = ["delete_policies", "namespace"])]
    webhooks_only: bool,
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    block_on(uninstall(options)).map(|()| Exit::Passed)
}

/// Takes us out of the path of every request. Returns how many configurations there were.
async fn unregister(guarded: &Site, is_dry_run: bool) -> anyhow::Result<usize> {
    // First, so that no request is left to neither webhook. If our own is in the way, the next try tells.
    let _ = takeover::try_to_give_back(guarded, &RuleOptions::default(), is_dry_run).await;
    let mut webhooks = objects::webhook_configurations("", None);
    webhooks.reverse();
    guarded.delete(&webhooks, is_dry_run).await
}

async fn uninstall(options: &Options) -> anyhow::Result<()> {
    let (place, is_dry_run) = (&options.place, options.dry_run);
    let guarded = place.guarded().await?;
    // A leader may take over again until it sees that our configurations are gone.
    let give_back = async || match is_dry_run {
        true => Ok(()),
        false => takeover::give_back(&guarded, &RuleOptions::default()).await,
    };
    if options.webhooks_only {
        if unregister(&guarded, is_dry_run).await? == 0 {
            say(&format!("{} has no webhook configuration of Portcullis.", guarded.api.server()));
        }
        return give_back().await;
    }
    let installed_in = guarded.installed_in().await?;
    let state_namespace = installed_in.as_deref().unwrap_or(place.state_namespace());
    if place.namespace.is_some() && state_namespace != place.state_namespace() {
        anyhow::bail!(
            "Portcullis is installed in namespace {state_namespace}, not {}",
            place.state_namespace()
        );
    }
    if !place.is_split() && guarded.hosts_split_workload(state_namespace).await? {
        anyhow::bail!(
            "this Portcullis guards a Karmada, whose webhooks have to go first; give --karmada-kubeconfig"
        );
    }
    // Backwards, so the webhooks go first, and the rights before the state that they could write.
    let mut objects = guarded_objects(state_namespace, None, &RuleOptions::default())?;
    objects.reverse();
    let rest = &objects[objects::webhook_configurations("", None).len()..];
    let mut count = unregister(&guarded, is_dry_run).await?;
    give_back().await?;

    let namespace = if place.is_split() { place.workload_namespace() } else { state_namespace };
    let mut workload =
        Workload { namespace: namespace.to_owned(), ..Workload::default() }.objects();
    workload.reverse();
    workload.extend([
        objects::console_service(namespace),
        objects::kubeconfig_secret(namespace, ""),
        objects::network_policy(namespace),
    ]);
    let host = place.host().await?;
    // With the wrong -n, the workload there could be the one that guards the host itself.
    if !place.is_split() || host.installed_in().await?.as_deref() != Some(namespace) {
        count += host.delete(&workload, is_dry_run).await?;
    }
    count += guarded.delete(rest, is_dry_run).await?;
    let crds = definitions::made_in(&guarded).await?;
    if options.delete_policies {
        count += guarded.delete(&crds, is_dry_run).await?;
    } else if !is_dry_run && let Err(error) = mark_unregistered(&guarded).await {
        say(&format!("The Rules may still say that they are ready: {error}"));
    }
    say(&match count {
        0 => format!("Portcullis is not installed in namespace {namespace}."),
        _ => format!(
            "\nThe namespace {namespace} is kept, and so is everything that was admitted or created."
        ),
    });
    if !options.delete_policies && !crds.is_empty() {
        say("Policies and their CRDs are kept; --delete-policies deletes them.");
    }
    Ok(())
}

/// No replica is left to say that the Rules which stay behind are not enforced.
async fn mark_unregistered(site: &Site) -> Result<(), ApiError> {
    mark_all(site, &Kind::Rule.resource()).await?;
    mark_all(site, &Kind::NamespaceRule.resource()).await
}

async fn mark_all(site: &Site, kind: &Resource) -> Result<(), ApiError> {
    let rules = match site.api.list(kind).await {
        Err(error) if error.is_not_found() => return Ok(()),
        listed => listed?,
    };
    for stored in rules {
        let object = PolicyObject { gvk: kind.gvk.clone(), document: stored.into() };
        let obstacles = vec![Obstacle::new(State::Unregistered, "Portcullis has been uninstalled")];
        let remarks = Remarks { obstacles, ..Remarks::default() };
        let standing = Standing { object, remarks, is_superseded: false };
        let root = standing.object.document.root();
        let mut status =
            portcullis_native::status(&standing, root.get("status"), SystemTime::now());
        let mut rule = root.to_json();
        rule["status"]["conditions"] = status["conditions"].take();
        let namespace = standing.object.own_namespace().unwrap_or("");
        let path = object_path(kind, namespace, standing.object.name());
        site.api.replace(&format!("{path}/status"), &rule).await?;
    }
    Ok(())
}
