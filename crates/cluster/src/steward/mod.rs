//! Keeps an installation in order. Every replica follows the keyring; the leader alone rotates it,
//! fills in the webhook configurations and sweeps reservations, so two releases never fight.

mod configurations;
mod keyring_secret;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use portcullis_admission::Stage;
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use crate::api::{Api, ApiError};
use crate::election::Election;
use crate::{Cluster, Keyring, Registration};
use configurations::Configuration;
use keyring_secret::KeyringSecret;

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

/// What one tick has read.
struct Reading<'a> {
    secret: KeyringSecret<'a>,
    validating: Configuration,
    is_leader: bool,
    /// Why no review may be reaching this replica.
    trouble: Option<String>,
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
        let (api, namespace) = (self.api.clone(), self.namespace.clone());
        let outcome = self.follow_and_campaign(&api, &namespace, cluster, tell).await;
        let is_leader = outcome.as_ref().is_ok_and(|reading| reading.is_leader);
        if is_leader != self.is_leader {
            (self.is_leader, self.registered_since) = (is_leader, None);
            cluster.set_reconciling(is_leader && !self.registration.is_shadow);
            tell(StewardEvent::Leading(is_leader));
        }
        let reading = outcome?;
        if is_leader {
            return self.lead(cluster, reading).await;
        }
        reading.trouble.map_or(Ok(()), |trouble| Err(unusable(trouble)))
    }

    async fn lead(&mut self, cluster: &Cluster, reading: Reading<'_>) -> Result<(), ApiError> {
        let Reading { secret, validating, .. } = reading;
        if !self.registration.is_shadow
            && self.last_sweep.is_none_or(|at| at.elapsed() > BETWEEN_SWEEPS)
        {
            self.last_sweep = Some(Instant::now());
            cluster.sweep();
        }
        // Mutating first, so that validation never meets an object without its defaults.
        let results = [
            self.register(Stage::Mutate, self.webhooks(Stage::Mutate, cluster, &secret.keyring))
                .await,
            self.fill_in(
                Stage::Validate,
                self.webhooks(Stage::Validate, cluster, &secret.keyring),
                validating,
            )
            .await,
        ];
        let missing = results
            .into_iter()
            .collect::<Result<Vec<_>, _>>()
            .inspect_err(|_| self.registered_since = None)?;
        let has_spread =
            self.registered_since.get_or_insert_with(Instant::now).elapsed() >= self.overlap;
        secret.rotate(has_spread).await?;
        let missing: Vec<_> = missing.into_iter().flatten().collect();
        if missing.is_empty() { Ok(()) } else { Err(unusable(missing.join("; "))) }
    }

    async fn follow_and_campaign<'a>(
        &mut self,
        api: &'a Api,
        namespace: &'a str,
        cluster: &Cluster,
        tell: &impl Fn(StewardEvent),
    ) -> Result<Reading<'a>, ApiError> {
        let secret = KeyringSecret::load(api, namespace, self.keyring.as_ref()).await?;
        let keyring = &secret.keyring;
        if self.keyring.as_ref() != Some(keyring) {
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
        let trouble = standing.or_else(|| registered.as_ref().err().cloned());
        Ok(Reading { secret, validating: registered, is_leader, trouble })
    }
}
