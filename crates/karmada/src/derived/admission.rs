//! Derives policies while a write is being admitted. Karmada's claims are sticky: a workload that
//! comes before its derived policy goes to any other that matches, and stays there.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{Abort, Context, Findings, Listing, Logic, ObjectName, Operation};
use portcullis_schema::{Resource, Scope};
use portcullis_value::{Field, Value};
use serde_json::Value as Json;

use super::{LABEL, SOURCE_GENERATION, Source, WIDENED_AT, is_leaving, origin};
use crate::kinds;

fn sources(context: &Context<'_>, resource: &Resource) -> Result<Vec<Source>, Abort> {
    Ok(Source::all(resource, &context.list(&kinds::written(resource))?))
}

/// On the create of a Namespace. Its rule only ever warns.
pub(crate) struct OnNamespace;

impl Logic for OnNamespace {
    fn is_audited(&self) -> bool {
        false
    }

    fn reads(&self) -> Vec<Resource> {
        self.creates()
    }

    fn creates(&self) -> Vec<Resource> {
        vec![kinds::propagation(Scope::Cluster), kinds::overrides(Scope::Cluster)]
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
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

impl Logic for OnSource {
    fn reads(&self) -> Vec<Resource> {
        vec![self.0.clone(), kinds::overrides(Scope::Cluster), kinds::namespaces()]
    }

    fn creates(&self) -> Vec<Resource> {
        vec![self.0.clone()]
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
        // From the commit of an edit on, the source no longer holds what it selected by name, and
        // whatever has no derived policy to go to is lost to another. Any other write can leave the
        // work to the controller, and a create has to: the garbage collector would take a policy whose
        // owner is not stored yet.
        let is_edit = request.operation == Operation::Update
            && *selectors != request.old_object.at(&["spec", "resourceSelectors"]);
        let overrides = kinds::overrides(Scope::Cluster);
        let [namespaces, stored, written] =
            [Listing::of(&kinds::namespaces()), Listing::of(&self.0), kinds::written(&overrides)]
                .map(
                    |listing| {
                        if is_edit { context.list(&listing) } else { Ok(context.glance(&listing)) }
                    },
                );
        let (namespaces, stored, overrides) =
            (namespaces?, stored?, Source::all(&overrides, &written?));
        let stored: HashMap<_, _> =
            stored.iter().map(|policy| (ObjectName::of(policy.root()), policy.root())).collect();
        for namespace in namespaces {
            context.budget.charge(100)?;
            let Some((target, wanted)) = source.derive(namespace.root(), &overrides) else {
                continue;
            };
            match (is_edit, stored.get(&target.name)) {
                (false, None) => findings.foresee(target, wanted.into()),
                (false, Some(_)) => {}
                (true, None) => findings.create(target, wanted.into()),
                (true, Some(stored)) if is_leaving(*stored) => {
                    let problem = format!(
                        "these need {target}, which is still being deleted; try again later"
                    );
                    findings.refuse(&selectors, problem);
                    break;
                }
                (true, Some(stored)) => {
                    if let Some(widened) = widen(*stored, &wanted, context.now()) {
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
