//! What makes the verdicts of a run mean less than their reader may think.

use std::collections::BTreeSet;

use portcullis_admission::Operation;

use super::Options;
use crate::offline::{Cluster, Outcome, Validation};
use crate::report::caution;

const LISTED_NAMESPACES: usize = 5;

#[derive(Default)]
pub(super) struct Doubts {
    met_a_stored_object: bool,
    assumed_namespaces: BTreeSet<String>,
    kinds_without_schema: BTreeSet<String>,
}

impl Doubts {
    pub(super) fn note(&mut self, outcome: &Outcome, cluster: &Cluster) {
        self.met_a_stored_object |= outcome.operation != Operation::Create;
        if outcome.decision.assumed_namespace {
            self.assumed_namespaces.insert(outcome.name.namespace.clone());
        }
        if !cluster.knows_fields_of(&outcome.gvk) {
            self.kinds_without_schema.insert(outcome.gvk.kind.clone());
        }
    }

    pub(super) fn tell(self, options: &Options) {
        let assumed = self.assumed_namespaces;
        if !assumed.is_empty() {
            let more = if assumed.len() > LISTED_NAMESPACES { " and more" } else { "" };
            let names = Vec::from_iter(assumed.into_iter().take(LISTED_NAMESPACES)).join(", ");
            caution(&format!(
                "a rule looked at a Namespace that is not in the inventory, and took it to have \
                 only its name label: {names}{more}"
            ));
        }
        if !self.met_a_stored_object && !options.old.is_empty() {
            caution(
                "no manifest has the kind, namespace and name of an --old object, so each was a \
                 create",
            );
        }
        let asks_for_validation = options.validate.is_some_and(|mode| mode != Validation::Ignore);
        if asks_for_validation && !self.kinds_without_schema.is_empty() {
            let kinds = Vec::from_iter(self.kinds_without_schema).join(", ");
            caution(&format!(
                "--validate knows the fields only of built-in and guarded kinds and of given CRDs, \
                 not of {kinds}"
            ));
        }
    }
}
