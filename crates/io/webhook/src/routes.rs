//! Which path means what, and who may call.

use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use http::StatusCode;
use portcullis_admission::{ProjectPath, Stage};
use subtle::ConstantTimeEq;

use crate::refusal::Refusal;

/// Who may send reviews, besides a caller with a client certificate.
pub struct Callers {
    anyone: bool,
    path_secrets: ArcSwap<Vec<String>>,
    conversion_tokens: ArcSwap<Vec<String>>,
    has_missed_review: AtomicBool,
}

impl Callers {
    /// Every caller if `anyone` is set; otherwise those who know a path secret.
    pub fn new(anyone: bool) -> Self {
        let (path_secrets, conversion_tokens, has_missed_review) = Default::default();
        Self { anyone, path_secrets, conversion_tokens, has_missed_review }
    }

    /// Serves `/validate/<secret>` and `/mutate/<secret>` for each of these, and no others.
    pub fn set_path_secrets(&self, secrets: Vec<String>) {
        self.path_secrets.store(secrets.into());
    }

    /// Serves `/convert/<token>` for each of these. A token opens no other path.
    pub fn set_conversion_tokens(&self, tokens: Vec<String>) {
        self.conversion_tokens.store(tokens.into());
    }

    /// Whether the API server has given up on a call since this was last asked. It then shows its user
    /// the URL, with the secret.
    pub fn take_missed_review(&self) -> bool {
        self.has_missed_review.swap(false, Ordering::Relaxed)
    }

    /// Whether it is a call for a conversion, by someone who may make it.
    pub(crate) fn converts(&self, path: &str, is_certified: bool) -> bool {
        match path.strip_prefix("/convert/") {
            Some(token) => is_among(token, &self.conversion_tokens.load()),
            None => path == "/convert" && (is_certified || self.anyone),
        }
    }

    /// Whether it tells of a change to our own resources. Only the API server is believed in that.
    pub(crate) fn names_author(&self, path: &str) -> bool {
        let secret = path.strip_prefix("/history/");
        secret.is_some_and(|secret| is_among(secret, &self.path_secrets.load()))
    }

    /// Refuses a caller without proof, whatever it asks for.
    pub(crate) fn route<'a>(
        &self,
        path: &str,
        projects: &'a [ProjectPath],
        is_certified: bool,
    ) -> Result<Route<'a>, Refusal> {
        let (name, secret) = match path.trim_start_matches('/').split_once('/') {
            Some((name, secret)) => (name, Some(secret)),
            None => (path.trim_start_matches('/'), None),
        };
        let is_registered =
            secret.is_some_and(|secret| is_among(secret, &self.path_secrets.load()));
        if !(is_registered || is_certified || self.anyone) {
            let reason = "only the API server may call, at the registered path; for any other caller \
                          see --client-ca and --trust-any-caller";
            return Err(Refusal::new(StatusCode::FORBIDDEN, reason));
        }
        let project = projects.iter().find(|project| project.path == path);
        let stage =
            [Stage::Mutate, Stage::Validate].into_iter().find(|stage| stage.as_str() == name);
        let stage = project
            .map(|project_route| project_route.stage)
            .or(stage.filter(|_| is_registered || secret.is_none()));
        let unknown =
            || Refusal::new(StatusCode::NOT_FOUND, "no such path; try /validate or /mutate");
        Ok(Route { stage: stage.ok_or_else(unknown)?, project, is_registered })
    }
}

fn is_among(secret: &str, known: &[String]) -> bool {
    known.iter().any(|known| known.as_bytes().ct_eq(secret.as_bytes()).into())
}

pub(crate) struct Route<'a> {
    pub(crate) stage: Stage,
    pub(crate) project: Option<&'a ProjectPath>,
    /// Whether it is the path in our own webhook configurations.
    pub(crate) is_registered: bool,
}

/// Tells of a missed review if it is dropped with its callers, as when the caller hangs up.
pub(crate) struct Unanswered<'a>(pub(crate) Option<&'a Callers>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.0.inspect(|callers| callers.has_missed_review.store(true, Ordering::Relaxed));
    }
}
