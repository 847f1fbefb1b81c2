//! What makes the verdicts of a run mean less than their reader may think.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use portcullis_admission::{
    Assumed, Library, ObjectName, ObjectRef, Operation, PolicyObject, Reach, Rule,
};
use portcullis_offline::{Cluster, Outcome, Validation, flux_variable};
use portcullis_schema::names::namespace_is;
use portcullis_value::first_few;

use super::Options;
use crate::report::{caution, note};

/// The fields of Flux's own Kustomization that change what it applies.
const FLUX_EDITS: [&str; 7] = [
    "commonMetadata",
    "components",
    "images",
    "namePrefix",
    "nameSuffix",
    "patches",
    "targetNamespace",
];

pub(super) struct Doubts {
    library: Arc<Library>,
    in_force: HashSet<ObjectRef>,
    unused_components: Vec<PathBuf>,
    met: Met,
}

#[derive(Default)]
struct Met {
    a_stored_object: bool,
    assumed_namespaces: BTreeSet<String>,
    exempt_namespaces: BTreeSet<String>,
    kinds_without_schema: BTreeSet<String>,
    encrypted_secrets: BTreeSet<String>,
    flux_variables: BTreeSet<String>,
    flux_edits: BTreeSet<String>,
    idle_policies: BTreeSet<String>,
}

impl Doubts {
    pub(super) fn new(
        library: Arc<Library>,
        in_force: &[PolicyObject],
        unused_components: Vec<PathBuf>,
    ) -> Self {
        let in_force = in_force.iter().map(PolicyObject::identity).collect();
        Self { library, in_force, unused_components, met: Met::default() }
    }

    pub(super) fn note(&mut self, outcome: &Outcome, cluster: &Cluster) {
        let (manifest, met) = (&outcome.manifest, &mut self.met);
        let root = manifest.document.root();
        if manifest.is_encrypted() {
            met.encrypted_secrets.insert(manifest.file.name.clone());
        }
        if outcome.decision.is_covered {
            met.flux_variables.extend(
                flux_variable(root).map(|name| format!("{name} in {}", manifest.file.name)),
            );
        }
        if outcome.gvk.group == "kustomize.toolkit.fluxcd.io"
            && FLUX_EDITS.iter().any(|key| !root.at(&["spec", key]).is_null())
        {
            met.flux_edits.insert(outcome.name.to_string());
        }
        if self.library.owns(&outcome.gvk)
            && !self
                .in_force
                .contains(&ObjectRef { name: ObjectName::of(root), ..outcome.target() })
        {
            met.idle_policies.insert(manifest.file.name.clone());
        }
        met.a_stored_object |= outcome.operation != Operation::Create;
        if outcome.decision.assumed_namespace != Assumed::Nowhere {
            met.assumed_namespaces.insert(outcome.name.namespace.clone());
        }
        let namespace = &outcome.name.namespace;
        let policies = cluster.policies();
        let has_spoken =
            |rule: &Rule| outcome.decision.violations.iter().any(|it| it.rule == rule.name);
        // A few guards go past the exemptions, and the note would contradict their verdict.
        if policies.exempt_namespaces().iter().any(|pattern| namespace_is(pattern, namespace))
            && !policies
                .rules()
                .iter()
                .any(|rule| rule.scope.reach != Reach::NotExempt && has_spoken(rule))
        {
            met.exempt_namespaces.insert(namespace.clone());
        }
        if !cluster.knows_fields_of(&outcome.gvk) {
            met.kinds_without_schema.insert(outcome.gvk.kind.clone());
        }
    }

    pub(super) fn tell(self, options: &Options) {
        let met = self.met;
        let components = self.unused_components.iter().map(|path| path.display().to_string());
        for (names, words) in [
            (met.flux_variables, "a variable for Flux to substitute was judged as it is written"),
            (
                met.flux_edits,
                "the patches, images and target namespaces of Flux's Kustomizations are not applied",
            ),
            (
                met.idle_policies,
                "a policy among the manifests is enforced only if it is given with -p",
            ),
            (
                components.collect(),
                "no kustomization uses these components, so only their resources were judged",
            ),
        ] {
            first_few(names).inspect(|names| caution(&format!("{words}: {names}")));
        }
        if let Some(files) = first_few(met.encrypted_secrets) {
            note(&format!(
                "Secrets that SOPS has encrypted were judged without their values: {files}"
            ));
        }
        if let Some(names) = first_few(met.assumed_namespaces) {
            caution(&format!(
                "a rule looked at a Namespace that is not in the inventory, and took it to have \
                 only its name label: {names}"
            ));
        }
        if let Some(names) = first_few(met.exempt_namespaces) {
            note(&format!("no rule applies in these namespaces, which are exempt: {names}"));
        }
        if !met.a_stored_object && !options.old.is_empty() {
            caution(
                "no manifest has the kind, namespace and name of an --old object, so each was a \
                 create",
            );
        }
        let asks_for_validation = options.validate.is_some_and(|mode| mode != Validation::Ignore);
        if asks_for_validation && !met.kinds_without_schema.is_empty() {
            let kinds = Vec::from_iter(met.kinds_without_schema).join(", ");
            caution(&format!(
                "--validate knows the fields only of built-in and guarded kinds and of given CRDs, \
                 not of {kinds}"
            ));
        }
    }
}
