//! What a provider implements. Its flags, its RBAC and its place in the API all follow from this.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Nothing that bears on a verdict has a default, so a provider cannot leave something out by mistake.

mod conventions;
mod explainer;
mod fetcher;
mod format;
pub mod rbac;
mod suites;

use std::sync::Arc;

use clap::{ArgMatches, Command};
use portcullis_admission::{Controller, Language, Loader, ProjectPath, Rule, Takeover, Workloads};
use portcullis_schema::{Gvk, Resource};
use portcullis_value::{FieldPath, Value};

pub use conventions::{AuditViolation, Control, Conventions, Description, RuleAudit};
pub use explainer::{Explainer, Section};
pub use fetcher::{Fetcher, Response, Server};
pub use format::{Format, Role, Source};
pub use suites::{CaseResult, Suites, Verdict};

/// One ecosystem, such as Gatekeeper or Karmada. Only its fetchers do I/O.
pub trait Provider: Send + Sync {
    /// Adds its flags. They are stored with an installation, so their names are a stored format.
    fn add_flags(&self, command: Command) -> Command;

    /// The names of its rules that `--guard` can switch off. Each begins with its project and a dash.
    fn guards(&self) -> &'static [&'static str];

    /// The languages that it offers to our own Policies.
    fn languages(&self) -> Vec<Arc<dyn Language>>;

    /// It is called for every set of flags, so it should be quick.
    fn parts(&self, settings: &Settings<'_>) -> Result<Parts, clap::Error>;
}

pub struct Settings<'a> {
    pub flags: &'a ArgMatches,
    /// Whether rules read only the objects of files.
    pub is_offline: bool,
    /// Those of all providers.
    pub languages: &'a [Arc<dyn Language>],
    /// The kinds that have pod templates.
    pub workloads: &'a Workloads,
}

/// What a provider brings under some settings.
pub struct Parts {
    /// The policy resources that it reads.
    pub format: Option<Format>,
    /// Its guards, and the rules that its flags switch on.
    pub rules: Vec<Rule>,
    /// The rules that its flags have not switched on.
    pub disabled: Vec<Rule>,
    /// What an API server enforces by itself, so that `check` has to imitate it.
    pub api_server: Option<ApiServer>,
    /// The kinds that its project installs.
    pub resources: Vec<Resource>,
    pub controllers: Vec<Arc<dyn Controller>>,
    pub paths: Vec<ProjectPath>,
    /// The project's own webhook, if its rules can stand in for all of that.
    pub takeover: Option<Takeover>,
    /// The fields in which its rules put a random identifier on a create.
    pub generated_fields: Vec<FieldPath>,
    pub explainer: Option<Arc<dyn Explainer>>,
    pub fetchers: Vec<Arc<dyn Fetcher>>,
    /// RBAC besides that which follows from `format`, `rules` and `controllers`.
    pub rbac: Vec<rbac::PolicyRule>,
}

/// Admission that is built into an API server.
#[derive(Clone)]
pub struct ApiServer {
    /// For the policies that it stores.
    pub loader: Arc<dyn Loader>,
    /// The kinds among those that an audit runs too.
    pub audited: Vec<Gvk>,
    /// Those that always run.
    pub rules: Vec<Rule>,
    /// Whether they can deny anything in a Namespace. If not in any, an audit lists nothing for them.
    pub applies_in: fn(Value<'_>) -> bool,
}
