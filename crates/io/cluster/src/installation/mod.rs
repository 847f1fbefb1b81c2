//! Keeps an installation in order. Every replica follows the keyring and the webhook configurations;
//! the leader alone writes them and sweeps reservations, so two releases never fight.

mod configurations;
mod keyring_secret;
mod leading;
mod membership;
mod succession;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use portcullis_admission::{Stage, Takeover};
use portcullis_value::{Document, Value};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::api::{Api, ApiError};
use crate::election::{Election, Outcome};
use crate::registration::Setback;
use crate::{Cluster, Keyring, Registration};
use configurations::{Configuration, STAGES};
use keyring_secret::KeyringSecret;
use leading::Term;

const TICK: Duration = Duration::from_secs(2);
/// A process that has missed this many seconds of its work was not answering either.
const STALL: Duration = Duration::from_secs(4);
/// For a write to reach the API server's own watch of the configurations.
const SETTLING: Duration = Duration::from_millis(100);
const MAX_REASON_BYTES: usize = 600;

/// What the installation controller tells its replica.
pub enum InstallationEvent {
    /// The keyring has loaded or changed.
    Keyring(Box<Keyring>),
    /// The keyring, the policies and all that they read have loaded.
    Loaded,
    /// This replica has registered, or could.
    CanRegister,
    /// Whether this replica leads.
    Leading(bool),
    /// What keeps it from its work.
    Troubles(Vec<String>),
}

/// The background work of one replica.
pub struct InstallationController {
    api: Api,
    registration: Registration,
    overlap: Duration,
    election: Election,
    keyring: Option<Keyring>,
    is_loaded: bool,
    can_register: bool,
    /// While this replica leads.
    term: Option<Term>,
    /// The leader's, whoever that is.
    setback: Setback,
    /// Whether calls to this replica may have failed, and the leader is yet to hear of it.
    has_had_gap: bool,
    /// What was applied last, and the resource version that came of it.
    applied: HashMap<Stage, (configurations::Content, String)>,
    takeovers: Vec<Takeover>,
    project_paths: Vec<String>,
}

fn unusable(error: impl std::fmt::Display) -> ApiError {
    ApiError::Unusable(error.to_string())
}

impl InstallationController {
    /// Each step of replacing the authority waits for `overlap`.
    pub fn new(api: Api, registration: Registration, overlap: Duration) -> Self {
        Self {
            election: Election::new(api.clone(), registration.namespace.clone()),
            api,
            registration,
            overlap,
            keyring: None,
            is_loaded: false,
            can_register: false,
            term: None,
            setback: Setback::default(),
            has_had_gap: false,
            applied: HashMap::new(),
            takeovers: Vec::new(),
            project_paths: Vec::new(),
        }
    }

    /// Works until `stop`, and then resigns. It stands for election only once `cluster` has loaded.
    /// `has_missed_review` says whether a caller has gone without an answer since it was last asked.
    pub async fn run(
        mut self,
        cluster: Arc<Cluster>,
        stop: CancellationToken,
        has_missed_review: impl Fn() -> bool,
        tell: impl Fn(InstallationEvent),
    ) {
        let work = async {
            let (mut last_troubles, mut views) = (Vec::new(), cluster.view.subscribe());
            loop {
                let mut troubles = Vec::new();
                self.has_had_gap |= has_missed_review();
                if let Err(error) = self.tick(&cluster, &tell, &mut troubles).await {
                    self.has_had_gap |= error.is_outage();
                    self.set_leading(false, &cluster, &tell);
                    troubles.push(error.to_string());
                }
                let mut troubles: Vec<_> =
                    troubles.iter().map(|trouble| self.fit_to_show(trouble)).collect();
                troubles.dedup();
                if troubles != last_troubles {
                    tell(InstallationEvent::Troubles(troubles.clone()));
                    last_troubles = troubles;
                }
                let next_tick = Instant::now() + TICK;
                while let Ok(Ok(())) = timeout_at(next_tick, views.changed()).await {
                    // The next tick reports any failure.
                    let _ = self.follow_rules(&cluster).await;
                    // A change that is ready at once would always come before the timeout.
                    if Instant::now() >= next_tick {
                        break;
                    }
                }
                self.has_had_gap |= next_tick.elapsed() > STALL;
            }
        };
        stop.run_until_cancelled(work).await;
        cluster.set_reconciling(false);
        if self.term.is_some()
            && let Err(error) = self.election.resign().await
        {
            tracing::warn!(%error, "cannot resign; another replica will lead when the term ends");
        }
    }

    /// The API server's errors quote the URL with its secret, and may quote a whole match condition.
    fn fit_to_show(&self, reason: &str) -> String {
        let secrets = self.keyring.iter().flat_map(Keyring::path_secrets);
        let reason = secrets.fold(reason.to_owned(), |text, secret| text.replace(&secret, "…"));
        if reason.len() <= MAX_REASON_BYTES {
            return reason;
        }
        let ends = [MAX_REASON_BYTES / 2, reason.len() - MAX_REASON_BYTES / 2];
        let [head, tail] = ends.map(|at| reason.floor_char_boundary(at));
        format!("{} … {}", &reason[..head], &reason[tail..])
    }

    /// Registers what new rules need, or sees the leader do so, without waiting for the next tick.
    async fn follow_rules(&mut self, cluster: &Cluster) -> Result<(), ApiError> {
        let Some(keyring) = self.keyring.clone().filter(|_| self.is_loaded) else { return Ok(()) };
        let is_applied = |stage| {
            let content = self.content(stage, cluster, &keyring);
            self.applied.get(&stage).is_some_and(|(last, _)| *last == content)
        };
        if self.term.is_none() && cluster.has_pending_rules() {
            sleep(SETTLING * 2).await;
            self.publish(&self.configurations().await?, cluster).await;
        } else if self.term.is_some() && !STAGES.into_iter().all(is_applied) {
            let mut stored = self.configurations().await?;
            self.register(&mut stored, cluster, &keyring).await?;
            self.publish(&stored, cluster).await;
        }
        Ok(())
    }

    async fn publish(&self, stored: &[Configuration; 2], cluster: &Cluster) {
        let Some(view) = cluster.present() else { return };
        let registered = self.registration.registered(stored, &view.policies, self.setback.clone());
        if **cluster.registered.borrow() != registered {
            sleep(SETTLING).await;
            cluster.registered.send_replace(registered.into());
        }
    }

    fn set_leading(
        &mut self,
        is_leader: bool,
        cluster: &Cluster,
        tell: &impl Fn(InstallationEvent),
    ) {
        if is_leader != self.term.is_some() {
            self.term = is_leader.then(Term::default);
            cluster.set_reconciling(is_leader);
            tell(InstallationEvent::Leading(is_leader));
        }
    }

    fn set_keyring(&mut self, keyring: &Keyring, tell: &impl Fn(InstallationEvent)) {
        if self.keyring.as_ref() != Some(keyring) {
            self.keyring = Some(keyring.clone());
            tell(InstallationEvent::Keyring(keyring.clone().into()));
        }
    }

    async fn tick(
        &mut self,
        cluster: &Cluster,
        tell: &impl Fn(InstallationEvent),
        troubles: &mut Vec<String>,
    ) -> Result<(), ApiError> {
        let (api, namespace) = (self.api.clone(), self.registration.namespace.clone());
        let secret = match (
            KeyringSecret::load(&api, &namespace, self.keyring.as_ref()).await,
            &self.keyring,
        ) {
            // The rules still have to be registered, and their states told.
            (Err(error), Some(known)) if !error.is_outage() => {
                troubles.push(error.to_string());
                KeyringSecret::lost(known.clone())
            }
            (secret, _) => secret?,
        };
        self.set_keyring(&secret.keyring, tell);
        let user = cluster.user.get_or_try_init(|| membership::identify(&api)).await?;
        let is_starting = !self.is_loaded;
        if is_starting {
            cluster.loaded().await;
            self.is_loaded = true;
            tell(InstallationEvent::Loaded);
        }

        let mut stored = self.configurations().await?;
        troubles.extend(stored.iter().filter_map(|result| result.clone().err()));
        let validating = stored[1].as_ref().map_or(Value::null(), Document::root);
        // This replica may be taking the place of one that crashed.
        let is_registered = validating.get("webhooks").has_items();
        self.has_had_gap |= is_starting && is_registered;
        let can_register = match membership::stands_aside(&self.registration, user, validating) {
            Some(reason) => {
                self.set_leading(false, cluster, tell);
                self.setback = Setback { refused: Some(reason), unreachable: None };
                is_registered
            }
            None => self.take_part(&secret, &mut stored, cluster, tell, troubles).await?,
        };
        let Setback { refused, unreachable } = self.setback.clone();
        troubles.extend(refused.into_iter().chain(unreachable));
        self.publish(&stored, cluster).await;
        if can_register && !std::mem::replace(&mut self.can_register, true) {
            tell(InstallationEvent::CanRegister);
        }
        Ok(())
    }

    /// Leads or follows, and says whether this replica can register.
    async fn take_part(
        &mut self,
        secret: &KeyringSecret<'_>,
        stored: &mut [Configuration; 2],
        cluster: &Cluster,
        tell: &impl Fn(InstallationEvent),
        troubles: &mut Vec<String>,
    ) -> Result<bool, ApiError> {
        let outcome = self.election.campaign(&self.setback).await;
        self.set_leading(matches!(outcome, Ok(Outcome::Won(_))), cluster, tell);
        match outcome {
            Err(error) if error.is_outage() => Err(error),
            Err(error) => {
                self.setback.refused = Some(format!("no replica can lead, or register: {error}"));
                Ok(false)
            }
            Ok(Outcome::Won(lease)) => {
                self.lead(&lease, secret, stored, cluster, tell, troubles).await?;
                Ok(self.setback.refused.is_none() && stored.iter().all(Result::is_ok))
            }
            Ok(Outcome::Lost(setback)) => {
                self.setback = setback;
                self.has_had_gap = self.has_had_gap && secret.report_gap().await.is_err();
                if self.can_register {
                    return Ok(true);
                }
                let tried = self.try_to_register(stored, cluster, &secret.keyring).await;
                troubles.extend(tried.as_ref().err().map(ToString::to_string));
                Ok(tried.is_ok())
            }
        }
    }
}
