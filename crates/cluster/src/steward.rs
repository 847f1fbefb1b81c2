//! Keeps an installation in order. Every replica follows the keyring; the leader alone rotates it,
//! fills in the webhook configurations and sweeps reservations, so two releases never fight.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use portcullis_admission::Stage;
use portcullis_value::Document;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use crate::api::{Api, ApiError, object_path};
use crate::election::Election;
use crate::record::Record;
use crate::registration::configurations;
use crate::{Cluster, Keyring, Registration, names};

const TICK: Duration = Duration::from_secs(2);
const BETWEEN_SWEEPS: Duration = Duration::from_secs(10);

/// What a steward tells its replica.
pub enum StewardEvent {
    /// The keyring has loaded or changed.
    Keyring(Box<Keyring>),
    /// The keyring, the policies and all that they read have loaded.
    Loaded,
    /// Whether this replica leads.
    Leading(bool),
    /// What keeps it from its work, if anything.
    Trouble(Option<String>),
}

/// The background work of one replica.
pub struct Steward {
    api: Api,
    namespace: String,
    registration: Registration,
    overlap: Duration,
    election: Election,
    keyring: Option<Keyring>,
    is_loaded: bool,
    is_leader: bool,
    /// Since when this leader has known the configurations to carry the present keyring.
    registered_since: Option<Instant>,
    /// What was applied last, and the resource version that came of it.
    applied: HashMap<Stage, (Vec<Json>, String)>,
    last_sweep: Option<Instant>,
}

fn unusable(error: impl std::fmt::Display) -> ApiError {
    ApiError::Unusable(error.to_string())
}

impl Steward {
    /// State lives in `namespace`. Each step of a rotation waits for `overlap`.
    pub fn new(api: Api, namespace: String, registration: Registration, overlap: Duration) -> Self {
        Self {
            election: Election::new(api.clone(), namespace.clone()),
            api,
            namespace,
            registration,
            overlap,
            keyring: None,
            is_loaded: false,
            is_leader: false,
            registered_since: None,
            applied: HashMap::new(),
            last_sweep: None,
        }
    }

    /// Works until `stop`, and then resigns. It stands for election only once `cluster` has loaded.
    pub async fn run(
        mut self,
        cluster: Arc<Cluster>,
        stop: CancellationToken,
        tell: impl Fn(StewardEvent),
    ) {
        let work = async {
            let (mut last_trouble, mut scenes) = (None, cluster.scene.subscribe());
            loop {
                let trouble = self.tick(&cluster, &tell).await.err().map(|error| error.to_string());
                if trouble != last_trouble {
                    tell(StewardEvent::Trouble(trouble.clone()));
                    last_trouble = trouble;
                }
                let next_tick = tokio::time::Instant::now() + TICK;
                while let Ok(Ok(())) = tokio::time::timeout_at(next_tick, scenes.changed()).await {
                    self.follow_rules(&cluster).await;
                    // A change that is ready at once would always come before the timeout.
                    if tokio::time::Instant::now() >= next_tick {
                        break;
                    }
                }
            }
        };
        stop.run_until_cancelled(work).await;
        cluster.set_reconciling(false);
        if self.is_leader
            && let Err(error) = self.election.resign().await
        {
            tracing::warn!(%error, "cannot resign; another replica will lead when the term ends");
        }
    }

    /// Registers what new rules need, without waiting for the next tick. That one reports any failure.
    async fn follow_rules(&mut self, cluster: &Cluster) {
        let Some(keyring) = self.keyring.clone().filter(|_| self.is_leader) else { return };
        for stage in [Stage::Mutate, Stage::Validate] {
            let webhooks = self.webhooks(stage, cluster, &keyring);
            if self.applied.get(&stage).is_none_or(|(last, _)| *last != webhooks) {
                let _ = self.register(stage, webhooks).await;
            }
        }
    }

    fn webhooks(&self, stage: Stage, cluster: &Cluster, keyring: &Keyring) -> Vec<Json> {
        let Some(scene) = cluster.present() else { return Vec::new() };
        self.registration.webhooks(stage, &scene.policies, &scene.files.discovery, keyring)
    }

    async fn tick(
        &mut self,
        cluster: &Cluster,
        tell: &impl Fn(StewardEvent),
    ) -> Result<(), ApiError> {
        let outcome = self.follow_and_campaign(cluster, tell).await;
        let is_leader = matches!(outcome, Ok((_, true, _)));
        if is_leader != self.is_leader {
            (self.is_leader, self.registered_since) = (is_leader, None);
            cluster.set_reconciling(is_leader && !self.registration.is_shadow);
            tell(StewardEvent::Leading(is_leader));
        }
        let (keyring, _, standing) = outcome?;
        if is_leader {
            return self.lead(cluster, &keyring).await;
        }
        standing.map_or(Ok(()), |trouble| Err(unusable(trouble)))
    }

    async fn lead(&mut self, cluster: &Cluster, keyring: &Keyring) -> Result<(), ApiError> {
        if !self.registration.is_shadow
            && self.last_sweep.is_none_or(|at| at.elapsed() > BETWEEN_SWEEPS)
        {
            self.last_sweep = Some(Instant::now());
            cluster.sweep();
        }
        // Mutating first, so that validation never meets an object without its defaults.
        let results = [
            self.register(Stage::Mutate, self.webhooks(Stage::Mutate, cluster, keyring)).await,
            self.register(Stage::Validate, self.webhooks(Stage::Validate, cluster, keyring)).await,
        ];
        let missing = results
            .into_iter()
            .collect::<Result<Vec<_>, _>>()
            .inspect_err(|_| self.registered_since = None)?;
        let has_spread =
            self.registered_since.get_or_insert_with(Instant::now).elapsed() >= self.overlap;
        self.rotate(keyring, has_spread).await?;
        let missing: Vec<_> = missing.into_iter().flatten().collect();
        if missing.is_empty() { Ok(()) } else { Err(unusable(missing.join("; "))) }
    }

    /// The keyring, whether this replica leads, and why no review may be reaching it.
    async fn follow_and_campaign(
        &mut self,
        cluster: &Cluster,
        tell: &impl Fn(StewardEvent),
    ) -> Result<(Keyring, bool, Option<String>), ApiError> {
        let keyring = self.load_keyring().await?;
        if self.keyring.as_ref() != Some(&keyring) {
            (self.keyring, self.registered_since) = (Some(keyring.clone()), None);
            tell(StewardEvent::Keyring(keyring.clone().into()));
        }
        if !self.is_loaded {
            cluster.loaded().await;
            self.is_loaded = true;
            tell(StewardEvent::Loaded);
        }

        let registered = self.configuration(Stage::Validate).await?;
        let entry =
            registered.as_ref().ok().and_then(|stored| stored.root().get("webhooks").item(0));
        let elsewhere = entry.filter(|entry| self.registration.is_elsewhere(*entry));
        // A shadow that was started beside the gate must never get to replace it.
        let stands_aside = self.registration.is_shadow
            && elsewhere.is_some_and(|entry| entry.get("failurePolicy").text() == "Fail");
        let standing = elsewhere.map(|_| {
            "the webhooks are registered at another address than this replica's".to_owned()
        });
        let is_leader = !stands_aside && self.election.campaign().await?;
        Ok((keyring, is_leader, standing.or(registered.err())))
    }

    /// Any replica fills an empty Secret, since none can serve without it. The first one wins.
    async fn load_keyring(&self) -> Result<Keyring, ApiError> {
        for _ in 0..3 {
            let secret = Record::secret(&self.api, &self.namespace, names::KEYRING).await?;
            if let Some(keyring) = Keyring::read(secret.object()) {
                return Ok(keyring);
            }
            if secret.object().is_null() && self.keyring.is_some() {
                let name = names::KEYRING;
                return Err(unusable(format!(
                    "the Secret {name} is gone; run `portcullis install` again"
                )));
            }
            let keyring = self.keyring.clone().map_or_else(Keyring::new, Ok).map_err(unusable)?;
            match secret.write(|secret| secret["data"] = keyring.data()).await {
                Ok(_) => return Ok(keyring),
                Err(error) if error.is_conflict() => {}
                Err(error) if error.is_not_found() && self.keyring.is_none() => {
                    self.create_namespace().await?
                }
                Err(error) => return Err(error),
            }
        }
        Err(unusable("the keyring keeps changing"))
    }

    /// For a first try with an administrator's kubeconfig and no installation.
    async fn create_namespace(&self) -> Result<(), ApiError> {
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}});
        match self.api.create("/api/v1/namespaces", &namespace).await {
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    async fn rotate(&self, keyring: &Keyring, has_spread: bool) -> Result<(), ApiError> {
        let secret = Record::secret(&self.api, &self.namespace, names::KEYRING).await?;
        if Keyring::read(secret.object()).as_ref() != Some(keyring) {
            return Ok(());
        }
        let is_forced =
            secret.annotation(names::ROTATE_ANNOTATION).is_some() && !keyring.is_rotating();
        let Some(next) = keyring.step(secret.read_at, is_forced, has_spread).map_err(unusable)?
        else {
            return Ok(());
        };
        let edit = |secret: &mut Json| {
            secret["data"] = next.data();
            if let Some(annotations) =
                secret["metadata"]["annotations"].as_object_mut().filter(|_| is_forced)
            {
                annotations.remove(names::ROTATE_ANNOTATION);
            }
        };
        secret.write(edit).await?;
        tracing::info!(finished = !next.is_rotating(), "took a step in rotating the keyring");
        Ok(())
    }

    /// The configuration that the installation made, or why there is none.
    async fn configuration(&self, stage: Stage) -> Result<Result<Document, String>, ApiError> {
        let (resource, name, namespace) = (configurations(stage), names::WEBHOOKS, &self.namespace);
        let stored = self.api.get(&object_path(&resource, "", name)).await?.unwrap_or_default();
        let is_ours =
            stored.root().at(&["metadata", "annotations", names::NAMESPACE_ANNOTATION]).text()
                == namespace;
        Ok(is_ours.then_some(stored).ok_or_else(|| {
            format!(
                "there is no {} {name} for namespace {namespace}; `portcullis install` makes it",
                resource.gvk.kind
            )
        }))
    }

    /// Fills in a configuration, or says why there is none to fill in.
    async fn register(
        &mut self,
        stage: Stage,
        webhooks: Vec<Json>,
    ) -> Result<Option<String>, ApiError> {
        let stored = match self.configuration(stage).await? {
            Ok(stored) => stored,
            Err(missing) => return Ok(Some(missing)),
        };
        let (resource, metadata) = (configurations(stage), stored.root().get("metadata"));
        let (kind, path) = (&resource.gvk.kind, object_path(&resource, "", names::WEBHOOKS));
        let version = metadata.get("resourceVersion").text();
        if self.applied.get(&stage).is_some_and(|(last, at)| *last == webhooks && at == version) {
            return Ok(None);
        }
        // With the uid, an apply fails on an object that was deleted meanwhile, and does not make it.
        let configuration = json!({
            "apiVersion": resource.gvk.api_version(),
            "kind": kind,
            "metadata": {"name": names::WEBHOOKS, "uid": metadata.get("uid"),
                "annotations": {names::SETTINGS_ANNOTATION: json!(self.registration.settings).to_string()}},
            "webhooks": webhooks,
        });
        let result = self.api.apply(&path, "portcullis-serve", &configuration).await?;
        let new_version = result.root().at(&["metadata", "resourceVersion"]).text();
        if new_version != version {
            tracing::info!(kind, "registered");
        }
        self.applied.insert(stage, (webhooks, new_version.to_owned()));
        Ok(None)
    }
}
