//! Whether what an Application names exists, and whether its sender may use it.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{Abort, AccessQuery, Context, Findings, Listing, Purpose, User};
use portcullis_schema::Resource;
use portcullis_schema::names::nearest;
use portcullis_value::{Document, Field, cut, quote};

use super::types::{self, Found};
use crate::Flags;
use crate::kinds::DefinitionKind;

/// What a look-up costs even when all is cached.
const STEPS_PER_LOOK_UP: usize = 100;

/// The look-ups of one run. After an unknown fact it goes on, so that one round fetches them all.
pub(super) struct Uses<'a> {
    context: &'a Context<'a>,
    flags: &'a Flags,
    /// What is wrong with each type that has been checked, if anything.
    problems: HashMap<(DefinitionKind, String), Option<String>>,
    abort: Option<Abort>,
}

impl<'a> Uses<'a> {
    pub(super) fn new(context: &'a Context<'a>, flags: &'a Flags) -> Self {
        Self { context, flags, problems: HashMap::new(), abort: None }
    }

    pub(super) fn outcome(self) -> Result<(), Abort> {
        self.abort.map_or(Ok(()), Err)
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&Self) -> Result<Option<T>, Abort>) -> Option<T> {
        let paid = self.context.budget.charge(STEPS_PER_LOOK_UP).map_err(Abort::from);
        paid.and_then(|()| work(self)).unwrap_or_else(|abort| {
            self.abort.get_or_insert(abort);
            None
        })
    }

    pub(super) fn find(&mut self, kind: DefinitionKind, name: &str) -> Option<Found> {
        self.attempt(|this| types::find(this.context, &this.flags.system_namespace, kind, name))
    }

    /// Refuses a type that has no definition, or none for this sender. Says whether it passes.
    pub(super) fn check(
        &mut self,
        kind: DefinitionKind,
        field: &Field<'_>,
        findings: &mut Findings,
    ) -> bool {
        let key = (kind, field.text().to_owned());
        let problem = match self.problems.get(&key) {
            Some(known) => known.clone(),
            None => self.attempt(|this| this.problem(kind, field.text())),
        };
        problem.iter().for_each(|problem| findings.refuse(field, problem));
        self.problems.entry(key).or_insert(problem).is_none()
    }

    /// The object in the Application's namespace that a field names. A missing one is refused.
    pub(super) fn stored(
        &mut self,
        resource: &Resource,
        name: &Field<'_>,
        findings: &mut Findings,
    ) -> Option<Arc<Document>> {
        self.attempt(|this| {
            let namespace = this.context.request.namespace;
            let found = crate::stored(this.context, resource, namespace, name.text())?;
            if found.is_none() {
                findings.refuse(name, this.missing(resource, name.text(), &[namespace])?);
            }
            Ok(found)
        })
    }

    fn problem(&self, kind: DefinitionKind, name: &str) -> Result<Option<String>, Abort> {
        let (context, system) = (self.context, self.flags.system_namespace.as_str());
        let (resource, namespaces) = (kind.resource(), types::namespaces(context, system));
        let mut home = system.to_owned();
        if !types::is_built_in(kind, name) {
            let Some(found) = types::find(context, system, kind, name)? else {
                return self.missing(&resource, name, &namespaces).map(Some);
            };
            found.stored.root().at(&["metadata", "namespace"]).text().clone_into(&mut home);
        }
        if !self.flags.definition_permissions || context.request.purpose == Purpose::Audit {
            return Ok(None);
        }
        let (user, name) = (User::of(context.request.user), name.split('@').next().unwrap_or(name));
        for namespace in namespaces {
            let query = AccessQuery {
                user: user.clone(),
                verb: "get".into(),
                group: resource.gvk.group.clone(),
                resource: resource.plural.clone(),
                namespace: namespace.into(),
                name: name.into(),
                ..AccessQuery::default()
            };
            if (namespace == home || crate::stored(context, &resource, namespace, name)?.is_some())
                && context.access(&query)?.allowed
            {
                return Ok(None);
            }
        }
        let [user, name, home] = [&user.name, name, &home].map(quote);
        Ok(Some(format!(
            "user {user} may not get {} {name} in namespace {home}",
            resource.gvk.kind
        )))
    }

    fn missing(
        &self,
        resource: &Resource,
        name: &str,
        namespaces: &[&str],
    ) -> Result<String, Abort> {
        let mut others = Vec::new();
        // Where definitions are not for everyone, their names are not either.
        if !self.flags.definition_permissions && !name.contains('@') {
            let listed = Vec::from_iter(namespaces.iter().map(|namespace| {
                let namespace = Some((*namespace).to_owned());
                self.context.list(&Listing { namespace, ..Listing::of(resource) })
            }));
            others = listed.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        }
        let name = cut(name, 256);
        self.context.budget.charge(others.len() * name.len())?;
        let mut known =
            Vec::from_iter(others.iter().map(|it| it.root().at(&["metadata", "name"]).text()));
        known.sort_unstable();
        let near = nearest(&name, known.into_iter());
        let hint = near.map(|near| format!("did you mean {}? If not, ", quote(near)));
        let remedy = hint.unwrap_or_default() + crate::remedy_for_missing(self.context);
        let what = if name.contains('@') { "DefinitionRevision for " } else { "" };
        let places = Vec::from_iter(namespaces.iter().copied().map(quote)).join(" or ");
        let (kind, name) = (&resource.gvk.kind, quote(&name));
        Ok(format!("there is no {what}{kind} {name} in namespace {places}; {remedy}"))
    }
}
