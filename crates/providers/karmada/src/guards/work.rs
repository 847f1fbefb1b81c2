//! Work: its manifests are made fit for a member cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{Abort, Context, Findings, Logic, Needs, Rule};
use portcullis_schema::{Gvk, Mistake, Resource, Schema, Scope};
use portcullis_value::{Document, Draft, Field, Value};
use serde_json::Value as Json;

use super::{WORK, permanent_id, refuse_unreadable, resource, schemas};
use crate::prune::prune;

const MANAGED_LABELS: &str = "resourcetemplate.karmada.io/managed-labels";
const MANAGED_ANNOTATIONS: &str = "resourcetemplate.karmada.io/managed-annotations";

struct Work {
    schema: Arc<Schema>,
    manifest: Schema,
    /// Karmada decodes a Job of any group as Kubernetes' own, and no other kind.
    jobs: Resource,
}

pub(super) fn guard() -> Rule {
    let jobs = Resource::new(Gvk::new("batch", "v1", "Job"), "jobs", Scope::Namespaced);
    let schema = Arc::new(schemas::work());
    let kind = resource("work", "Work", "works", Scope::Namespaced, &schema);
    let logic = Logic::of(Work { schema, manifest: schemas::manifest(), jobs }, Needs::NOTHING);
    Rule::guard(WORK, kind, logic.mutating(Work::mutate).build())
}

impl Work {
    fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        refuse_unreadable(&self.schema, context, findings);
        let id = permanent_id::ensure(context, draft);
        let manifests = Field::root(context.request.object).at(&["spec", "workload", "manifests"]);
        for manifest in manifests.items() {
            context.budget.charge(manifest.json_size())?;
            context.budget.afford(id.len())?;
            let mut json = manifest.to_json();
            prune(&mut json);
            if self.is_readable(&manifest, Document::from(&json).root(), findings) {
                mark(&mut json, &id);
                draft.set(&manifest.path(), json);
            }
        }
        Ok(())
    }

    fn is_readable(
        &self,
        manifest: &Field<'_>,
        pruned: Value<'_>,
        findings: &mut Findings,
    ) -> bool {
        let kind = pruned.get("kind").text();
        let schema =
            self.jobs.schema.as_deref().filter(|_| kind == "Job").unwrap_or(&self.manifest);
        let mut faults = schema.faults(pruned);
        faults.retain(|fault| matches!(fault.mistake, Mistake::WrongType { .. }));
        if !faults.is_empty() {
            faults.into_iter().for_each(|fault| findings.refuse_fault(manifest, fault));
        } else if kind.is_empty() {
            findings.refuse(&manifest.get("kind"), "is required");
        } else if pruned.get("apiVersion").text().matches('/').count() > 1 {
            findings.refuse(&manifest.get("apiVersion"), "must have at most one `/`");
        } else {
            return true;
        }
        false
    }
}

/// Tells the member's copy which Work it is from, and which of its labels and annotations are Karmada's
/// to remove. Its `metadata` has been found to have the right types.
fn mark(manifest: &mut Json, id: &str) {
    let metadata = &mut manifest["metadata"];
    metadata["labels"][permanent_id::label("Work")] = id.into();
    for (annotation, of) in [(MANAGED_LABELS, "labels"), (MANAGED_ANNOTATIONS, "annotations")] {
        // The list of annotations names itself.
        metadata["annotations"][annotation] = Json::Null;
        let mut keys = BTreeSet::new();
        for (key, value) in metadata[of].as_object_mut().into_iter().flatten() {
            keys.insert(key.clone());
            if value.is_null() {
                *value = "".into();
            }
        }
        metadata["annotations"][annotation] = Vec::from_iter(keys).join(",").into();
    }
}
