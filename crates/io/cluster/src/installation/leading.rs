//! What the leader does at each tick.

use std::time::{Duration, Instant};

use portcullis_value::Document;

use super::configurations::Configuration;
use super::keyring_secret::KeyringSecret;
use super::{InstallationController, InstallationEvent};
use crate::api::ApiError;
use crate::{Cluster, Keyring};

const BETWEEN_SWEEPS: Duration = Duration::from_secs(10);
/// One failed call may be a replica on its way out.
const FAILURES_TO_TELL: u32 = 2;

/// A part of the keyring, and since when the configurations are known to carry it.
#[derive(Default)]
struct Carried(Option<(String, Instant)>);

impl Carried {
    /// For how long they have carried `now`. It is `None` if that is not known to be registered.
    fn time(&mut self, now: Option<String>) -> Duration {
        let since =
            self.0.take().filter(|(last, _)| Some(last) == now.as_ref()).map(|(_, since)| since);
        self.0 = now.map(|now| (now, since.unwrap_or_else(Instant::now)));
        since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

/// What a leader remembers.
#[derive(Default)]
pub(super) struct Term {
    authorities: Carried,
    path: Carried,
    /// The path secret that was in use when the last gap in service ended.
    exposed: Option<String>,
    failed_probes: u32,
    /// Whether the last probe passed. The first after a registration may pass without a call.
    was_reached: bool,
    /// Whether nothing is taken over, and nothing will be.
    pub(super) has_given_back: bool,
    last_sweep: Option<Instant>,
}

impl InstallationController {
    /// Only an outage is an error. Whatever else fails is a setback or a trouble.
    pub(super) async fn lead(
        &mut self,
        lease: &Document,
        secret: &KeyringSecret<'_>,
        stored: &mut [Configuration; 2],
        cluster: &Cluster,
        tell: &impl Fn(InstallationEvent),
        troubles: &mut Vec<String>,
    ) -> Result<(), ApiError> {
        let keyring = &secret.keyring;
        let mut succession = self.give_back(stored).await;
        self.setback.refused = match self.register(stored, cluster, keyring).await {
            Err(error) if error.is_outage() => return Err(error),
            outcome => outcome.err().map(|error| self.fit_to_show(&error.to_string())),
        };
        let failure = self.election.probe(lease).await.map(|reason| self.fit_to_show(&reason));
        let is_reached = failure.is_none() && self.setback.refused.is_none();
        let is_reachable = is_reached && self.term.as_ref().is_some_and(|term| term.was_reached);
        self.take_over(stored, cluster, keyring, is_reachable, &mut succession).await;
        troubles.append(&mut succession.troubles);
        let Some(term) = &mut self.term else { return Ok(()) };
        term.was_reached = is_reached;

        // What a leader before this one had begun, or a gap that has just ended, calls for a new secret.
        let is_taking_over = term.last_sweep.is_none() && keyring.path_secrets().len() > 1;
        let has_recovered = failure.is_none() && term.failed_probes > 0;
        if std::mem::take(&mut self.has_had_gap)
            || is_taking_over
            || has_recovered
            || secret.tells_of_gap()
        {
            term.exposed = Some(keyring.path_secret().to_owned());
        }
        term.failed_probes =
            if failure.is_some() { term.failed_probes.saturating_add(1) } else { 0 };
        // The first reason stays, since a port in it would differ each time.
        let told = self.setback.unreachable.take();
        self.setback.unreachable = failure
            .and_then(|reason| told.or((term.failed_probes >= FAILURES_TO_TELL).then_some(reason)));

        if term.last_sweep.is_none_or(|at| at.elapsed() > BETWEEN_SWEEPS) {
            term.last_sweep = Some(Instant::now());
            if !self.registration.is_shadow {
                cluster.sweep();
            }
        }
        let registered = Some(keyring).filter(|_| self.setback.refused.is_none());
        let bundle = registered.filter(|_| !succession.has_failed).map(Keyring::bundle);
        let has_spread = term.authorities.time(bundle) >= self.overlap;
        let path_registered =
            term.path.time(registered.map(|keyring| keyring.path_secret().into()));
        match secret.rotate(has_spread, term.exposed.as_deref(), path_registered).await {
            Ok(Some(rotated)) => {
                tracing::info!("took a step in rotating the keyring");
                self.set_keyring(&rotated, tell);
            }
            Ok(None) => {}
            Err(error) => troubles.push(format!("cannot rotate the keyring: {error}")),
        }
        Ok(())
    }
}
