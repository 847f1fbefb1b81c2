//! The leader's part in taking over from a project's own webhook.

use portcullis_admission::Takeover;

use super::InstallationController;
use super::configurations::Configuration;
use crate::api::ApiError;
use crate::takeover::{Successor, give_back};
use crate::{Cluster, Keyring};

/// What came of one turn.
#[derive(Default)]
pub(super) struct Succession {
    pub(super) troubles: Vec<String>,
    /// Whether a CRD may name an authority that is out of date.
    pub(super) has_failed: bool,
}

impl Succession {
    fn note(&mut self, what: &str, error: &ApiError) {
        self.has_failed = true;
        // The next turn reads the object again.
        self.troubles.extend((!error.is_conflict()).then(|| format!("cannot {what}: {error}")));
    }
}

impl InstallationController {
    /// Knows of these webhooks, and that our rules do the work of these paths of theirs.
    #[must_use]
    pub fn with_takeovers(self, takeovers: Vec<Takeover>, project_paths: Vec<String>) -> Self {
        Self { takeovers, project_paths, ..self }
    }

    /// A shadow does nobody's work, and neither do we without both our configurations.
    fn replaces(&self, takeover: &Takeover, stored: &[Configuration; 2]) -> bool {
        takeover.is_on && !self.registration.is_shadow && stored.iter().all(Result::is_ok)
    }

    /// It comes before registering, so that no request is left to neither webhook.
    pub(super) async fn give_back(&mut self, stored: &[Configuration; 2]) -> Succession {
        let mut outcome = Succession::default();
        if self.term.as_ref().is_none_or(|term| term.has_given_back) {
            return outcome;
        }
        for takeover in self.takeovers.iter().filter(|each| !self.replaces(each, stored)) {
            match give_back(&self.api, takeover, false).await {
                Ok(objects) => {
                    objects.iter().for_each(|object| tracing::info!(object, "given back"))
                }
                Err(error) => outcome.note(&format!("give back to {}", takeover.webhook), &error),
            }
        }
        let may_take = self.takeovers.iter().any(|takeover| takeover.is_on);
        if let Some(term) = &mut self.term {
            term.has_given_back = !outcome.has_failed && !may_take;
        }
        outcome
    }

    /// It comes after registering, for the same reason.
    pub(super) async fn take_over(
        &self,
        stored: &[Configuration; 2],
        cluster: &Cluster,
        keyring: &Keyring,
        is_reachable: bool,
        outcome: &mut Succession,
    ) {
        let registered =
            stored[1].as_ref().ok().and_then(|ours| ours.root().get("webhooks").item(0));
        let (Some(entry), Some(token)) = (registered, keyring.conversion_tokens().next()) else {
            return;
        };
        let namespace = &self.registration.namespace;
        let successor = Successor {
            api: &self.api,
            registered: entry.get("clientConfig"),
            token: &token,
            paths: &self.project_paths,
            account: cluster.user().and_then(|user| Successor::account_of(user, namespace)),
            is_reachable,
        };
        for takeover in self.takeovers.iter().filter(|each| self.replaces(each, stored)) {
            match successor.take(takeover).await {
                Ok(remarks) => outcome.troubles.extend(remarks),
                Err(error) => outcome.note(&format!("take over from {}", takeover.webhook), &error),
            }
        }
    }
}
