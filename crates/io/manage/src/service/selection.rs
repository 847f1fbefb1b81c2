//! Which namespaces a `match` selects, found by trying it as a rule on each Namespace.

use std::sync::Arc;

use portcullis_admission::{Audit, ObjectName, namespaces};
use portcullis_audit::{Known, Served, Store, Survey};
use portcullis_schema::names::namespace_is;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::preview::store_of;
use crate::{Caller, Code, Kind, Result, Right, Service, Submitted};

/// Of the policy and the rule that the match is tried in.
const NAME: &str = "namespace-selection.portcullis.dev";
const KEYS: [&str; 5] = [
    "namespaces",
    "namespacePatterns",
    "excludedNamespaces",
    "excludedNamespacePatterns",
    "namespaceSelector",
];

/// The namespaces that exist, sorted by what a match makes of them. Each list is in order of name.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Selection {
    /// Those that it selects.
    pub selected: Vec<String>,
    /// Those in which no rule applies, whatever it says.
    pub exempt: Vec<String>,
    pub others: Vec<String>,
}

fn drafts(criteria: &Submitted) -> Result<Vec<Submitted>> {
    let known_fields = criteria.root().entries().filter(|(key, _)| KEYS.contains(key));
    let mut scope: Json = known_fields.map(|(key, value)| (key, value.to_json())).collect();
    scope["kinds"] = json!(["Namespace"]);
    let policy = json!({"source": {"cel": {"validations": [{"expression": "true"}]}}});
    let draft = |(kind, spec): (Kind, Json)| {
        let (api_version, metadata) = (kind.gvk().api_version(), json!({"name": NAME}));
        Submitted::from_json(
            &json!({"apiVersion": api_version, "kind": kind.name(), "metadata": metadata, "spec": spec}),
        )
    };
    let rule = json!({"policy": NAME, "match": scope});
    [(Kind::Policy, policy), (Kind::Rule, rule)].into_iter().map(draft).collect()
}

/// Files need not have a Namespace for each namespace that they use.
fn imply_namespaces(store: &mut Store) {
    let (files, kind) = (&mut store.files, namespaces().gvk.group_kind());
    let mut objects = files.stored_objects_of(&kind);
    for used in files.kinds().map(|kind| files.stored_objects_of(kind)) {
        for (ObjectName { namespace, .. }, _) in used.iter() {
            let name = ObjectName::new("", namespace);
            if !namespace.is_empty() && objects.get(&name).is_none() {
                let metadata = json!({"name": namespace, "labels": {"kubernetes.io/metadata.name": namespace}});
                let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
                objects.insert(name, Arc::new(object.into()));
            }
        }
    }
    files.set_objects_of(kind, objects);
}

impl Service {
    /// `criteria` is the `match` of a rule. Only its fields about namespaces count.
    pub async fn select_namespaces(
        &self,
        caller: &Caller,
        criteria: &Submitted,
    ) -> Result<Selection> {
        caller.require(&Right::list("", "namespaces", "")).await?;
        let drafted = self.draft(caller, &drafts(criteria)?).await.map_err(|mut error| {
            // They are places in our own text, not in the caller's.
            error.details.iter_mut().for_each(|detail| detail.place = None);
            if let Some(first) = error.details.first() {
                error.message = first.to_string();
            }
            error
        })?;
        let policies = drafted.engine.policies.clone();
        let selecting = policies.only(|rule| rule.name == NAME).with_exceptions(Vec::new());
        let (audit, mut store) =
            (Audit::new(&selecting).into(), store_of(caller, &drafted.snapshot).await?);
        if store.api.is_none() {
            imply_namespaces(&mut store);
        }
        let served = Served::read(&store).await?;
        let (mut survey, mut pages) = (Survey::new(&store, &served, &audit, None), Vec::new());
        while let Some(page) = survey.next().await {
            pages.push(page);
        }
        if let Some(unread) = survey.unread(Vec::new()).first() {
            return Err(Code::Unavailable.because(unread));
        }
        let facts = Known::read(&store, &served, Vec::new(), None).await;
        let fetchers = self.config.engine.built_in.fetchers.clone();
        let sort = move || {
            let mut selection = Selection::default();
            for (page, object) in pages.iter().flat_map(|p| p.objects.iter().map(move |o| (p, o))) {
                let name = ObjectName::of(object.root()).name;
                if selecting.exempt_namespaces().iter().any(|exempt| namespace_is(exempt, &name)) {
                    selection.exempt.push(name);
                } else if facts
                    .decide_blocking(&fetchers, None, |environment| {
                        audit.judge(&page.resource, object, environment)
                    })
                    .is_covered
                {
                    selection.selected.push(name);
                } else {
                    selection.others.push(name);
                }
            }
            selection
        };
        self.compute(sort).await
    }
}
