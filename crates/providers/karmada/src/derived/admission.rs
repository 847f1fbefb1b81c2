//! Derives policies while a write is being admitted. Karmada's claims are sticky: a workload that
//! comes before its derived policy goes to any other that matches, and stays there.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{
    Abort, Context, Findings, Listing, Logic, Needs, ObjectName, Operation,
};
use portcullis_schema::names::is_dns_label;
use portcullis_schema::{Resource, Scope};
use portcullis_value::{Field, Value};
use serde_json::Value as Json;

use super::{LABEL, SOURCE_GENERATION, Source, WIDENED_AT, is_leaving, origin};
use crate::{index, kinds};

const UID_BYTES: usize = 36;

fn sources(context: &Context<'_>, resource: &Resource) -> Result<Vec<Source>, Abort> {
    Ok(Source::written_among(resource, &index::at_least(context, &kinds::written(resource))?))
}

/// On the create of a Namespace. Its rule only ever warns.
pub(crate) struct OnNamespace;

impl OnNamespace {
    pub(crate) fn into_logic(self) -> Arc<Logic> {
        let needs = {
            let kinds = vec![kinds::propagation(Scope::Cluster), kinds::overrides(Scope::Cluster)];
            Needs { creates: kinds.clone(), ..Needs::reading(kinds) }
        };
        Logic::of(self, needs).validating(Self::validate).audited(false).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        // Of the review, only the name and the uid go into a policy.
        let metadata = context.request.object.get("metadata");
        if !is_dns_label(metadata.get("name").text())
            || metadata.get("uid").text().len() > UID_BYTES
        {
            return Ok(());
        }
        let overrides = sources(context, &kinds::overrides(Scope::Cluster));
        let (propagation, overrides) =
            (sources(context, &kinds::propagation(Scope::Cluster))?, overrides?);
        for source in overrides.iter().chain(&propagation) {
            if let Some((target, policy)) = source.derive(context.request.object, &overrides) {
                findings.create(target, policy.into());
            }
        }
        Ok(())
    }
}

/// On a write to a cluster policy of this kind.
pub(crate) struct OnSource(pub(crate) Resource);

impl OnSource {
    pub(crate) fn into_logic(self) -> Arc<Logic> {
        let needs = Needs {
            creates: vec![self.0.clone()],
            ..Needs::reading([
                self.0.clone(),
                kinds::overrides(Scope::Cluster),
                kinds::namespaces(),
            ])
        };
        Logic::of(self, needs).validating(Self::validate).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let object = Field::root(request.object);
        let (selectors, label) =
            (object.at(&["spec", "resourceSelectors"]), object.at(&["metadata", "labels", LABEL]));
        // What is wrong with a pattern is for the guard to say.
        let Ok(Some(source)) = Source::read(&self.0, &Arc::new(request.object.into())) else {
            return Ok(());
        };
        if !label.is_null() {
            findings
                .refuse(&label, "marks derived policies, and cannot be on one that has a pattern");
            return Ok(());
        }
        let is_edit = request.operation == Operation::Update
            && *selectors != request.old_object.at(&["spec", "resourceSelectors"]);
        let [namespaces, stored, overrides] = self.listings();
        let namespaces = context.list_cached(&namespaces);
        let [stored, overrides] =
            [stored, overrides].map(|listing| index::at_least_cached(context, &listing));
        let overrides = Source::written_among(&kinds::overrides(Scope::Cluster), &overrides);
        for namespace in namespaces {
            context.budget.charge(100)?;
            let derived = source.derive(namespace.root(), &overrides);
            if let Some((target, wanted)) =
                derived.filter(|(reference, _)| stored.all().get(&reference.name).is_none())
            {
                findings.foresee(target, wanted.into());
            }
        }
        // Overrides are applied anew at each change, so only a claim on a workload can be lost.
        if is_edit && self.0.gvk == kinds::propagation(Scope::Cluster).gvk {
            self.hand_over(&source, context, findings)?;
        }
        Ok(())
    }
}

impl OnSource {
    fn listings(&self) -> [Listing; 3] {
        let overrides = kinds::written(&kinds::overrides(Scope::Cluster));
        [Listing::of(&kinds::namespaces()), Listing::of(&self.0), overrides]
    }

    /// From the commit of an edit on, the source no longer holds what it selected by name, and whatever
    /// has no derived policy to go to is lost to another. So those policies are made now. A review may be
    /// forged, or refused later, so they say only what the stored source says already; the controller
    /// brings in the edit once it is stored.
    fn hand_over(
        &self,
        edited: &Source,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        // All are asked for before one can abort, so that they are read in one round.
        let [namespaces, stored, overrides] = self.listings().map(|listing| context.list(&listing));
        let (namespaces, stored) = (namespaces?, stored?);
        let overrides = Source::all(&kinds::overrides(Scope::Cluster), &overrides?);
        let stored: HashMap<_, _> =
            stored.iter().map(|policy| (ObjectName::of(policy.root()), policy)).collect();
        let source = stored.get(&ObjectName::new("", edited.name()));
        let Some(source) = source.and_then(|policy| Source::before_edit(policy, edited)) else {
            return Ok(());
        };
        for namespace in namespaces {
            context.budget.charge(100)?;
            let Some((target, wanted)) = source.hand_over(edited, namespace.root(), &overrides)
            else {
                continue;
            };
            match stored.get(&target.name).map(|policy| policy.root()) {
                None => findings.create(target, wanted.into()),
                Some(stored) if is_leaving(stored) => {
                    let selectors =
                        Field::root(context.request.object).at(&["spec", "resourceSelectors"]);
                    let problem = format!(
                        "these need {target}, which is still being deleted; try again later"
                    );
                    findings.refuse(&selectors, problem);
                    break;
                }
                Some(stored) => {
                    if let Some(widened) = widen(stored, &wanted, context.now()) {
                        findings.replace(target, widened.into());
                    }
                }
            }
        }
        Ok(())
    }
}

/// A derived policy with the selectors that it lacks. It loses none until the update is stored.
fn widen(stored: Value<'_>, wanted: &Json, now: SystemTime) -> Option<Json> {
    origin(stored)?;
    let mut policy = stored.to_json();
    let selectors = policy.pointer_mut("/spec/resourceSelectors")?.as_array_mut()?;
    let missing = wanted["spec"]["resourceSelectors"]
        .as_array()?
        .iter()
        .filter(|selector| !selectors.contains(selector));
    let missing: Vec<_> = missing.cloned().collect();
    missing.first()?;
    selectors.extend(missing);
    let annotations = &mut policy["metadata"]["annotations"];
    annotations[SOURCE_GENERATION] = wanted["metadata"]["annotations"][SOURCE_GENERATION].clone();
    annotations[WIDENED_AT] = humantime::format_rfc3339_seconds(now).to_string().into();
    Some(policy)
}
