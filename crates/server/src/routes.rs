//! Which path means what, and who may cause effects.

use arc_swap::ArcSwap;
use portcullis_admission::{ProjectPath, Stage};
use subtle::ConstantTimeEq;

/// Who may cause effects, besides a caller with a client certificate.
pub struct Callers {
    anyone: bool,
    path_secrets: ArcSwap<Vec<String>>,
}

impl Callers {
    /// Every caller if `anyone` is set; otherwise those who know a path secret.
    pub fn new(anyone: bool) -> Self {
        Self { anyone, path_secrets: ArcSwap::default() }
    }

    /// Serves `/validate/<secret>` and `/mutate/<secret>` for each of these, and no others.
    pub fn set_path_secrets(&self, secrets: Vec<String>) {
        self.path_secrets.store(secrets.into());
    }

    fn knows(&self, secret: &str) -> bool {
        self.path_secrets.load().iter().any(|own| own.as_bytes().ct_eq(secret.as_bytes()).into())
    }
}

pub(crate) struct Route<'a> {
    pub(crate) stage: Stage,
    pub(crate) project: Option<&'a ProjectPath>,
    pub(crate) is_trusted: bool,
}

pub(crate) fn route<'a>(
    path: &str,
    projects: &'a [ProjectPath],
    callers: &Callers,
) -> Option<Route<'a>> {
    if let Some(project) = projects.iter().find(|project| project.path == path) {
        return Some(Route {
            stage: project.stage,
            project: Some(project),
            is_trusted: callers.anyone,
        });
    }
    let (name, is_trusted) = match path.strip_prefix('/')?.split_once('/') {
        Some((name, secret)) => (name, callers.knows(secret).then_some(true)?),
        None => (&path[1..], callers.anyone),
    };
    let stage =
        [Stage::Mutate, Stage::Validate].into_iter().find(|stage| stage.as_str() == name)?;
    Some(Route { stage, project: None, is_trusted })
}
