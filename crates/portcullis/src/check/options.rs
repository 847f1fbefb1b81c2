//! The flags of `check`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use clap::{Args, ValueEnum};
use portcullis_input::PathGlob;
use portcullis_offline::{Decoding, Submission, Validation, Verb};
use portcullis_schema::KubernetesVersion;
use portcullis_schema::names::parse_namespace;
use serde_json::json;

use super::Purpose;
use crate::connection::{Connection, needs_cluster};
use crate::installation::{DEFAULT_NAMESPACE, exempt_by_default};
use crate::report::{Format, Shown};
use crate::rule_options::RuleOptions;

#[derive(Args)]
#[command(mut_args(needs_cluster))]
pub(crate) struct Options {
    /// Manifests or AdmissionReviews: files, folders, or `-` for standard input. Kustomizations and charts are rendered [default: those of the settings file]
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,

    /// Leave out the files and folders under PATH and -p whose whole path matches, such as `charts` or `**/samples`. Repeatable
    #[arg(long, value_name = "GLOB", value_parser = PathGlob::parse)]
    pub(crate) exclude: Vec<PathGlob>,

    /// The settings file [default: .portcullis.yaml, here or above in the Git work tree]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,

    /// Read no settings file
    #[arg(long, conflicts_with = "config")]
    pub(super) no_config: bool,

    /// Accept the violations that this file lists, and fail only on new ones
    #[arg(long, value_name = "FILE")]
    pub(super) baseline: Option<PathBuf>,

    /// Write today's violations to the baseline
    #[arg(long)]
    pub(super) write_baseline: bool,

    /// A values file for every chart. Repeatable
    #[arg(long, value_name = "FILE")]
    pub(super) values: Vec<PathBuf>,

    /// The name under which charts are installed [default: each chart's name]
    #[arg(long, value_name = "NAME")]
    pub(super) release_name: Option<String>,

    /// How long one kustomization or chart may take to render
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = humantime::parse_duration)]
    pub(super) render_timeout: Duration,

    /// Objects that are in the cluster already, CRDs included. Repeatable
    #[arg(long, value_name = "PATH")]
    pub(crate) inventory: Vec<PathBuf>,

    /// The stored objects for an update. Repeatable
    #[arg(long, value_name = "PATH")]
    pub(crate) old: Vec<PathBuf>,

    /// What to do with each manifest
    #[arg(long, value_enum, default_value = "APPLY", ignore_case = true)]
    operation: Verb,

    /// The namespace for objects that name none, and of charts [default: default]
    #[arg(short, long, value_parser = parse_namespace)]
    pub(super) namespace: Option<String>,

    /// The user who sends the manifests
    #[arg(long = "as", value_name = "USER", default_value = "portcullis")]
    user: String,

    /// A group of that user. Repeatable
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,

    /// Store and create nothing, so that no manifest sees the others
    #[arg(long, value_enum, num_args = 0..=1, require_equals = true, default_missing_value = "server")]
    dry_run: Option<DryRun>,

    /// The release of the cluster, from 1.27 to 1.36. It decides which kinds and fields there are [default: that of --cluster, or 1.34]
    #[arg(long, value_name = "VERSION")]
    pub(crate) kubernetes_version: Option<KubernetesVersion>,

    /// What an unknown, wrongly typed or invalid field is, in built-in and guarded kinds and under given CRDs [default: strict]
    #[arg(long, value_enum, value_name = "MODE", conflicts_with = "no_defaults")]
    pub(crate) validate: Option<Validation>,

    /// Judge objects exactly as written: no defaults, no default namespace, no field validation
    #[arg(long)]
    no_defaults: bool,

    /// Apply the rules in kube-system and portcullis-system too, as an installation with this flag does
    #[arg(long)]
    no_default_exemptions: bool,

    /// The form of the report
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,

    /// With -o yaml, print the objects as this member cluster of Karmada gets them
    #[arg(long, value_name = "NAME")]
    member_cluster: Option<String>,

    /// With -o yaml, print the objects that KubeVela's Applications are rendered to
    #[arg(long, conflicts_with = "member_cluster")]
    rendered: bool,

    /// Take the inventory, and the settings of Portcullis there, from a live cluster. It is only read
    #[arg(long)]
    pub(crate) cluster: bool,

    #[command(flatten)]
    pub(super) connection: Connection,

    #[command(flatten)]
    pub(crate) rules: RuleOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DryRun {
    Server,
    None,
}

impl Options {
    /// The settings of an installation that was given no flags.
    pub(crate) fn default_installation(&self) -> RuleOptions {
        let mut rules = RuleOptions::default();
        let exempt = exempt_by_default(DEFAULT_NAMESPACE).into_iter();
        exempt
            .filter(|_| !self.no_default_exemptions)
            .for_each(|namespace| rules.exempt(namespace));
        rules
    }

    /// Whether any flag is about a repository, and so means nothing for a single object.
    pub(crate) fn is_for_a_repository(&self) -> bool {
        let files = [&self.config, &self.baseline];
        !self.exclude.is_empty()
            || !self.values.is_empty()
            || self.release_name.is_some()
            || self.write_baseline
            || files.iter().any(|file| file.is_some())
    }

    /// The derived objects that are printed in place of the admitted ones.
    pub(super) fn shown(&self) -> Option<Shown> {
        self.member_cluster.clone().map(Shown::Member).or(self.rendered.then_some(Shown::Rendered))
    }

    pub(crate) fn submission(&self, purpose: Purpose) -> anyhow::Result<Submission> {
        if purpose == Purpose::Explain && !matches!(self.output, Format::Text | Format::Json) {
            bail!("explain prints only text and json");
        }
        if self.shown().is_some() && !matches!(self.output, Format::Yaml) {
            bail!("--member-cluster and --rendered go with `check -o yaml`");
        }
        let paths =
            self.paths.iter().chain(&self.inventory).chain(&self.old).chain(&self.rules.policy);
        if paths.filter(|path| path.as_os_str() == "-").count() > 1 {
            bail!("standard input, `-`, can be read only once");
        }
        if self.operation == Verb::Create && !self.old.is_empty() {
            bail!(
                "--old gives the stored objects of an update, so it cannot go with --operation CREATE"
            );
        }
        if self.write_baseline && self.baseline.is_none() {
            bail!(
                "--write-baseline needs a file: give --baseline, or `baseline` in the settings file"
            );
        }
        let mut groups = self.groups.clone();
        if !groups.iter().any(|group| group == "system:authenticated") {
            groups.push("system:authenticated".into());
        }
        Ok(Submission {
            sync: Default::default(),
            verb: self.operation,
            decoding: Decoding {
                namespace: self.namespace.clone(),
                allows_other_namespaces: false,
                no_defaults: self.no_defaults,
            },
            validation: self.validate.unwrap_or(Validation::Strict),
            validates_objects: true,
            explains: purpose == Purpose::Explain,
            shows_derived: self.shown().is_some(),
            may_lack_namespaces: false,
            dry_run: self.dry_run == Some(DryRun::Server),
            user: json!({"username": self.user, "groups": groups}).into(),
        })
    }
}
