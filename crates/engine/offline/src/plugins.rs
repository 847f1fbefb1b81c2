//! What the API server's admission plugins know of the cluster.

use std::sync::Arc;

use portcullis_admission::{
    Answer, Fact, Facts, Listing, ObjectName, ObjectRef, Query, Request, Violation,
};
use portcullis_input::Manifest;
use portcullis_schema::{Gvk, Invalid, Known, Plugins, Resource, Scope, TOKEN_VOLUME};
use portcullis_value::{Document, Draft, FieldPath, Step};
use serde_json::Value as Json;

use crate::apply::has_uid;
use crate::between::ServerSteps;
use crate::{Cluster, Decoding, Validation};

struct AtHand<'a>(&'a dyn Facts);

impl Known for AtHand<'_> {
    fn get(&self, kind: &Resource, namespace: &str, name: &str) -> Option<Arc<Document>> {
        let name = ObjectName::new(namespace, name);
        match self.0.ask(&Query::Object(ObjectRef { kind: kind.gvk.group_kind(), name })) {
            Fact::Found(Answer::Document(object)) => Some(object),
            _ => None,
        }
    }

    fn list(&self, kind: &Resource, namespace: &str) -> Vec<Arc<Document>> {
        let namespace = (!namespace.is_empty()).then(|| namespace.to_owned());
        match self.0.ask(&Query::CachedList(Listing { namespace, ..Listing::of(kind) })) {
            Fact::Found(Answer::List(objects)) => objects,
            _ => Vec::new(),
        }
    }
}

/// Fields that an object got from other objects, with their values.
pub(crate) type Added = Vec<(FieldPath, Json)>;

fn added<'j>(before: &Json, after: &'j Json, path: &mut Vec<Step<'j>>) -> Added {
    let mut below = |step, before: &Json, after: &'j Json| {
        path.push(step);
        let found = added(before, after, path);
        path.pop();
        found
    };
    match (before, after) {
        _ if before == after => Added::new(),
        (Json::Null, _) => vec![(FieldPath::from_steps(path), after.clone())],
        (Json::Object(_), Json::Object(fields)) => fields
            .iter()
            .flat_map(|(key, value)| below(Step::Key(key.into()), &before[key], value))
            .collect(),
        (Json::Array(old), Json::Array(new)) if old.len() == new.len() => {
            let pairs = old.iter().zip(new).enumerate();
            pairs.flat_map(|(index, (old, new))| below(Step::Index(index), old, new)).collect()
        }
        _ => Added::new(),
    }
}

fn has_plugins(resource: &Resource) -> bool {
    resource.is_built_in() && Plugins::kinds_read_for(&resource.gvk).next().is_some()
}

/// A sketch in a policy test is not refused.
pub(crate) fn as_violations(
    refusals: Vec<Invalid>,
    validation: Validation,
    validates_objects: bool,
) -> Vec<Violation> {
    let refusals = refusals.into_iter().filter(|_| validates_objects);
    refusals.filter_map(|each| validation.of_value(each.path, each.problem)).collect()
}

impl Cluster {
    fn with_plugins<T>(&self, namespace: &str, work: impl FnOnce(Plugins<'_>) -> T) -> T {
        let run = |facts: &dyn Facts| work(Plugins { known: &AtHand(facts), namespace });
        match &self.outside {
            Some((round, cached, _)) => run(&round.over(cached.as_ref())),
            None => run(&self.inventory),
        }
    }

    /// On a new object. Returns what they refuse, and what they added.
    pub(crate) fn run_plugins(
        &self,
        resource: &Resource,
        namespace: &str,
        object: &mut Json,
    ) -> (Vec<Invalid>, Added) {
        let is_held = |kind: &Resource| self.inventory.kinds().any(|held| kind.gvk.is(held));
        let may_know =
            || self.outside.is_some() || Plugins::kinds_read_for(&resource.gvk).any(is_held);
        if !has_plugins(resource) || !may_know() {
            return Default::default();
        }
        resource.apply_defaults(object);
        let before = object.clone();
        let refusals =
            self.with_plugins(namespace, |plugins| plugins.mutate(&resource.gvk, object));
        (refusals, added(&before, object, &mut Vec::new()))
    }

    /// An earlier manifest lacks what the plugins gave its object, and an apply keeps. That came from the
    /// objects of before the run. Returns the object as it is stored, and what `update` has kept of it.
    pub(crate) fn as_created(
        &self,
        resource: &Resource,
        namespace: &str,
        stored: Arc<Document>,
        update: &mut Json,
    ) -> (Arc<Document>, Added) {
        if !has_plugins(resource) || has_uid(stored.root()) {
            return (stored, Added::new());
        }
        let (written, mut created) = (stored.root().to_json(), stored.root().to_json());
        Plugins { known: &AtHand(&self.stored), namespace }.mutate(&resource.gvk, &mut created);
        let mut kept = added(&written, &created, &mut Vec::new());
        if kept.is_empty() {
            return (stored, kept);
        }
        resource.apply_defaults(update);
        let sent = Document::from(&*update);
        let (mut before, mut after) = (Draft::new(stored.root()), Draft::new(sent.root()));
        kept.iter().for_each(|(field, value)| before.set(field, value.clone()));
        kept.retain(|(field, _)| {
            field.value_in(sent.root()).is_null() && field.parent().locate(sent.root()).exact
        });
        kept.iter().for_each(|(field, value)| after.set(field, value.clone()));
        *update = after.finish().as_ref().unwrap_or(&sent).root().to_json();
        (before.finish().map_or_else(|| stored.clone(), Arc::new), kept)
    }

    /// They run again once a rule has changed a new object, so an added container gets its share too.
    pub(crate) fn rerun_plugins(
        &self,
        steps: ServerSteps<'_>,
        request: &Request<'_>,
        mutated: Document,
        violations: &mut Vec<Violation>,
    ) -> Document {
        let is_new = |resource: &&Resource| has_plugins(resource) && request.old_object.is_null();
        let Some(resource) = steps.writing(request).filter(is_new) else { return mutated };
        let mut object = mutated.root().to_json();
        let (refusals, _) = self.run_plugins(resource, request.namespace, &mut object);
        violations.extend(as_violations(refusals, steps.validation, steps.validates_objects));
        let mut volumes = mutated.root().at(&["spec", "volumes"]).items();
        if volumes.any(|volume| volume.get("name").text() == TOKEN_VOLUME) {
            resource.mount_token(&mut object);
        }
        object.into()
    }

    /// What they refuse in the request's object, which has been mutated.
    pub(crate) fn refusals(&self, steps: ServerSteps<'_>, request: &Request<'_>) -> Vec<Violation> {
        let Some(resource) = steps.writing(request).filter(|resource| has_plugins(resource)) else {
            return Vec::new();
        };
        let refusals = self.with_plugins(request.namespace, |plugins| {
            plugins.validate(&resource.gvk, request.object, request.old_object)
        });
        as_violations(refusals, steps.validation, steps.validates_objects)
    }

    pub(crate) fn declines_token(&self, pod: &Request<'_>) -> bool {
        self.with_plugins(pod.namespace, |plugins| plugins.declines_token(pod.object))
    }

    /// The kinds that count for an object of this kind where they are known, and may be unknown.
    pub(crate) fn optional_kinds_for(&self, gvk: &Gvk) -> Vec<Resource> {
        let of_rules = self.engine.policies.kinds_read_if_cached(Some(&self.resource_of(gvk)));
        Plugins::kinds_read_for(gvk).cloned().chain(of_rules).collect()
    }

    /// What to list in a live cluster for the sake of a manifest, if that is allowed.
    pub fn optional_listings(
        &self,
        manifest: &Manifest,
        decoding: &Decoding,
    ) -> Vec<(Resource, Listing)> {
        let mut kinds = self.optional_kinds_for(&manifest.gvk);
        kinds.retain(|kind| {
            !decoding.no_defaults && !self.whole_kinds.contains_key(&kind.gvk.group_kind())
        });
        let listing = |kind: Resource| {
            let namespace = || self.target_of(manifest, decoding).name.namespace;
            let namespace = (kind.scope == Scope::Namespaced).then(namespace);
            let listing = Listing { namespace, ..Listing::of(&kind) };
            (kind, listing)
        };
        kinds.into_iter().map(listing).collect()
    }
}
