//! What the overriders of a rule make of a workload.
//!
//! Where Karmada's controller would panic, the override counts as one that cannot be applied.

mod commands;
mod embedded;
mod images;
mod json_text;
mod patch;
mod reference;
#[cfg(test)]
mod tests;

use portcullis_value::{Budget, Exhausted, Field, FieldPath, Value};
use serde_json::{Value as Json, json};

use patch::Patch;

/// One change to the workload.
pub(crate) struct Edit {
    /// The deepest place that holds the change.
    pub path: FieldPath,
    /// The overrider's entry in the policy.
    pub source: FieldPath,
}

/// Something to say about an overrider.
pub(crate) struct Remark {
    pub source: FieldPath,
    /// Reads on from the path and a colon.
    pub problem: String,
}

#[derive(Default)]
pub(crate) struct Applied {
    pub edits: Vec<Edit>,
    /// A lost digest, and the containers that an image overrider passes over.
    pub warnings: Vec<Remark>,
    /// The entries that changed nothing, unless a warning says why.
    pub without_effect: Vec<FieldPath>,
    /// Karmada stops here and sends the cluster nothing, so the object is then of no use.
    pub failure: Option<Remark>,
}

/// Why an overrider was not applied.
enum Stop {
    Failed(String),
    Exhausted(Exhausted),
}

impl From<Exhausted> for Stop {
    fn from(exhausted: Exhausted) -> Self {
        Self::Exhausted(exhausted)
    }
}

impl From<String> for Stop {
    fn from(problem: String) -> Self {
        Self::Failed(problem)
    }
}

/// The `targetCluster` and `overriders` of each rule. Without rules, the deprecated fields are one.
pub(crate) fn rules<'a>(policy: Value<'a>) -> Vec<(Field<'a>, Field<'a>)> {
    let spec = Field::root(policy).get("spec");
    let parts = |rule: Field<'a>| (rule.get("targetCluster"), rule.get("overriders"));
    let rules = spec.get("overrideRules");
    if rules.has_items() { rules.items().map(parts).collect() } else { vec![parts(spec)] }
}

/// Applies the `overriders` of one rule, in Karmada's order.
pub(crate) fn apply(
    overriders: &Field<'_>,
    object: &mut Json,
    budget: &Budget,
) -> Result<Applied, Exhausted> {
    let mut run = Run { object, budget, source: overriders.path(), applied: Applied::default() };
    match run.all(overriders) {
        Ok(()) => {}
        Err(Stop::Exhausted(exhausted)) => return Err(exhausted),
        Err(Stop::Failed(problem)) => {
            run.applied.failure = Some(Remark { source: run.source, problem });
        }
    }
    Ok(run.applied)
}

/// What it takes to keep an edit or a remark, besides its paths and text.
const BYTES_PER_RECORD: usize = 512;

struct Run<'r> {
    object: &'r mut Json,
    budget: &'r Budget,
    /// The entry that is being applied.
    source: FieldPath,
    applied: Applied,
}

impl Run<'_> {
    fn all(&mut self, overriders: &Field<'_>) -> Result<(), Stop> {
        let list = |key| overriders.get(key);
        let mut images = images::Images::new(*list("imageOverrider"));
        self.each(&list("imageOverrider"), |run, entry| images.apply(run, entry))?;
        self.each(&list("commandOverrider"), |run, entry| commands::apply(run, entry, "command"))?;
        self.each(&list("argsOverrider"), |run, entry| commands::apply(run, entry, "args"))?;
        self.each(&list("labelsOverrider"), |run, entry| run.metadata(entry, "labels"))?;
        self.each(&list("annotationsOverrider"), |run, entry| run.metadata(entry, "annotations"))?;
        self.each(&list("fieldOverrider"), embedded::apply)?;

        let plaintext = list("plaintext");
        let paths = plaintext.items().map(|entry| entry.get("path").text());
        let mut patch = Patch::new(self.object, paths, self.budget)?;
        self.each(&plaintext, |run, entry| {
            let (operator, path) = (entry.get("operator").text(), entry.get("path").text());
            let changed = patch.apply(run.object, operator, path, entry.get("value"))?;
            changed.map_or(Ok(()), |path| run.changed(path))
        })?;
        self.source = plaintext.path();
        self.check_kind()
    }

    /// Karmada decodes the object again after each patch.
    fn check_kind(&self) -> Result<(), Stop> {
        let api_version = self.object["apiVersion"].as_str().unwrap_or("");
        self.budget.charge(api_version.len() / 16)?;
        if self.kind().is_empty() || api_version.matches('/').nth(1).is_some() {
            return patch::fail("it leaves the object without a valid apiVersion and kind");
        }
        Ok(())
    }

    fn each(
        &mut self,
        entries: &Field<'_>,
        mut apply: impl FnMut(&mut Self, Value<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        for entry in entries.items() {
            self.budget.charge(16 + entry.json_size() / 4)?;
            self.source = entry.path();
            let before = (self.applied.edits.len(), self.applied.warnings.len());
            apply(self, *entry)?;
            if before == (self.applied.edits.len(), self.applied.warnings.len()) {
                self.budget.allocate(BYTES_PER_RECORD)?;
                self.applied.without_effect.push(entry.path());
            }
        }
        Ok(())
    }

    /// The overrider of labels, or of annotations.
    fn metadata(&mut self, entry: Value<'_>, field: &str) -> Result<(), Stop> {
        let (operator, values) = (entry.get("operator").text(), entry.get("value"));
        let present = self.object["metadata"][field].as_object();
        self.budget.charge(present.map_or(0, |present| present.len()))?;
        // One value that is no string makes the whole map unreadable, and `add` then starts afresh.
        let present = present.filter(|present| present.values().all(Json::is_string));
        let wanted: Vec<_> = (values.entries())
            .filter(|(key, _)| operator == "add" || present.is_some_and(|p| p.contains_key(*key)))
            .collect();
        if present.is_none() && !wanted.is_empty() {
            let Some(root) = self.object.as_object_mut() else { return Ok(()) };
            let Json::Object(metadata) = root.entry("metadata").or_insert(json!({})) else {
                return Ok(());
            };
            if metadata.insert(field.into(), json!({})).is_some_and(|lost| !lost.is_null()) {
                self.changed(FieldPath::of(&["metadata", field]))?;
            }
        }
        for (key, value) in wanted {
            let path = format!("/metadata/{field}/{}", key.replace('/', "~1"));
            self.patch(operator, &path, value.text().into())?;
        }
        Ok(())
    }

    /// Applies a patch of one operation.
    fn patch(&mut self, operator: &str, path: &str, value: Json) -> Result<(), Stop> {
        let value = portcullis_value::Document::from(value);
        let mut patch = Patch::new(self.object, [path].into_iter(), self.budget)?;
        let changed = patch.apply(self.object, operator, path, value.root())?;
        self.check_kind()?;
        changed.map_or(Ok(()), |path| self.changed(path))
    }

    fn changed(&mut self, path: FieldPath) -> Result<(), Stop> {
        self.budget.allocate(BYTES_PER_RECORD + path.size())?;
        self.applied.edits.push(Edit { path, source: self.source.clone() });
        Ok(())
    }

    fn warn(&mut self, problem: String) -> Result<(), Stop> {
        self.budget.allocate(BYTES_PER_RECORD + problem.len())?;
        self.applied.warnings.push(Remark { source: self.source.clone(), problem });
        Ok(())
    }

    fn kind(&self) -> &str {
        self.object["kind"].as_str().unwrap_or("")
    }

    /// The pointer to the Pod's `spec`, in the kinds that Karmada knows to have one. It ignores groups.
    fn pod_spec(&self) -> Option<&'static str> {
        match self.kind() {
            "Pod" => Some("/spec"),
            "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "StatefulSet" => {
                Some("/spec/template/spec")
            }
            _ => None,
        }
    }
}
