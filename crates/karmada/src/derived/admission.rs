//! Derives policies while a write is being admitted. Karmada's claims are sticky: a workload that
//! comes before its derived policy goes to any other that matches, and stays there.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_admission::{Abort, Context, Findings, Listing, Logic, ObjectName, Operation};
use portcullis_schema::{Resource, Scope};
use portcullis_value::Document;

use super::{Source, is_leaving};
use crate::kinds;

fn sources(context: &Context<'_>, resource: &Resource) -> Result<Vec<Source>, Abort> {
    Ok(Source::all(resource, &context.list(&kinds::written(resource))?))
}

/// On the create of a Namespace. Its rule only ever warns.
pub(crate) struct OnNamespace;

impl Logic for OnNamespace {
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
        let selectors = [request.object, request.old_object]
            .map(|policy| policy.at(&["spec", "resourceSelectors"]));
        if selectors[0] == selectors[1] {
            return Ok(());
        }
        // What is wrong with a pattern is for the guard to say.
        let Ok(Some(source)) = Source::read(&self.0, &Arc::new(request.object.into())) else {
            return Ok(());
        };
        let namespaces = context.list(&Listing::of(&kinds::namespaces()));
        let (overrides, namespaces) =
            (sources(context, &kinds::overrides(Scope::Cluster))?, namespaces?);
        let existing = context.glance(&Listing::of(&self.0));
        let existing: HashSet<_> = existing
            .iter()
            .map(|policy| policy.root())
            .filter(|policy| !is_leaving(*policy))
            .map(ObjectName::of)
            .collect();
        for namespace in namespaces {
            context.budget.charge(100)?;
            let derived = source.derive(namespace.root(), &overrides);
            let Some((target, policy)) =
                derived.filter(|(target, _)| !existing.contains(&target.name))
            else {
                continue;
            };
            let policy = Document::from(policy);
            match request.operation {
                // The garbage collector would take a policy whose owner is not stored yet.
                Operation::Create => findings.foresee(target, policy),
                // From the commit on, the source no longer holds what it selected by name.
                _ => findings.create(target, policy),
            }
        }
        Ok(())
    }
}
