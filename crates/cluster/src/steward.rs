//! Keeps an installation in order. Every replica follows the keyring; the leader alone rotates it,
//! fills in the webhook configurations and sweeps reservations, so two releases never fight.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use portcullis_admission::Stage;
use portcullis_schema::{Gvk, Resource, Scope};
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use crate::api::{Api, ApiError, object_path};
use crate::election::Election;
use crate::record::Record;
use crate::{Cluster, Keyring, Registration, names};

const TICK: Duration = Duration::from_secs(2);
const BETWEEN_SWEEPS: Duration = Duration::from_secs(10);

/// What a steward tells its replica.
pub enum StewardEvent {
    /// The keyring has loaded or changed.
    Keyring(Box<Keyring>),
    /// The keyring and every cache have loaded. It may be told more than once.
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
            let mut last_trouble = None;
            loop {
                let trouble = self.tick(&cluster, &tell).await.err().map(|error| error.to_string());
                if trouble != last_trouble {
                    tell(StewardEvent::Trouble(trouble.clone()));
                    last_trouble = trouble;
                }
                tokio::time::sleep(TICK).await;
            }
        };
        stop.run_until_cancelled(work).await;
        if self.is_leader
            && let Err(error) = self.election.resign().await
        {
            tracing::warn!(%error, "cannot resign; another replica will lead when the term ends");
        }
    }

    async fn tick(
        &mut self,
        cluster: &Cluster,
        tell: &impl Fn(StewardEvent),
    ) -> Result<(), ApiError> {
        let outcome = self.follow_and_campaign(cluster, tell).await;
        let is_leader = matches!(outcome, Ok(Some(_)));
        if is_leader != self.is_leader {
            (self.is_leader, self.registered_since) = (is_leader, None);
            tell(StewardEvent::Leading(is_leader));
        }
        let Some(keyring) = outcome? else { return Ok(()) };
        if !self.registration.is_shadow
            && self.last_sweep.is_none_or(|at| at.elapsed() > BETWEEN_SWEEPS)
        {
            self.last_sweep = Some(Instant::now());
            cluster.sweep();
        }
        let mut missing = Vec::new();
        for stage in [Stage::Mutate, Stage::Validate] {
            let registered = self.register(stage, &keyring).await;
            missing.extend(registered.inspect_err(|_| self.registered_since = None)?);
        }
        let has_spread =
            self.registered_since.get_or_insert_with(Instant::now).elapsed() >= self.overlap;
        self.rotate(&keyring, has_spread).await?;
        if missing.is_empty() { Ok(()) } else { Err(unusable(missing.join("; "))) }
    }

    /// The keyring, if this replica leads.
    async fn follow_and_campaign(
        &mut self,
        cluster: &Cluster,
        tell: &impl Fn(StewardEvent),
    ) -> Result<Option<Keyring>, ApiError> {
        let keyring = self.load_keyring().await?;
        if self.keyring.as_ref() != Some(&keyring) {
            (self.keyring, self.registered_since) = (Some(keyring.clone()), None);
            tell(StewardEvent::Keyring(keyring.clone().into()));
        }
        cluster.loaded().await;
        tell(StewardEvent::Loaded);
        Ok(self.election.campaign().await?.then_some(keyring))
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

    /// Fills in a configuration that the installation made, or says why there is none to fill in.
    async fn register(
        &mut self,
        stage: Stage,
        keyring: &Keyring,
    ) -> Result<Option<String>, ApiError> {
        let kind = match stage {
            Stage::Mutate => "MutatingWebhookConfiguration",
            Stage::Validate => "ValidatingWebhookConfiguration",
        };
        let gvk = Gvk::new("admissionregistration.k8s.io", "v1", kind);
        let resource = Resource::new(gvk, &format!("{}s", kind.to_lowercase()), Scope::Cluster);
        let path = object_path(&resource, "", names::WEBHOOKS);
        let stored = self.api.get(&path).await?.unwrap_or_default();
        let metadata = stored.root().get("metadata");
        if metadata.at(&["annotations", names::NAMESPACE_ANNOTATION]).text() != self.namespace {
            let (name, namespace) = (names::WEBHOOKS, &self.namespace);
            return Ok(Some(format!(
                "there is no {kind} {name} for namespace {namespace}; `portcullis install` makes it"
            )));
        }
        let webhooks = self.registration.webhooks(stage, keyring);
        let version = metadata.get("resourceVersion").text();
        if self.applied.get(&stage).is_some_and(|(last, at)| *last == webhooks && at == version) {
            return Ok(None);
        }
        // With the uid, an apply fails on an object that was deleted meanwhile, and does not make it.
        let configuration = json!({
            "apiVersion": resource.gvk.api_version(),
            "kind": kind,
            "metadata": {"name": names::WEBHOOKS, "uid": metadata.get("uid")},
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
