//! The Namespace of a request, which offline may not be known.

use std::sync::Arc;

use portcullis_schema::names::NAME_LABEL;
use portcullis_schema::{GroupKind, Gvk, Resource, Scope};
use portcullis_value::Document;
use serde_json::json;

use crate::{Abort, Assumed, Context, LabelSelector, ObjectName, ObjectRef, UnknownLabels};

/// The kind Namespace, for rules that call [`Context::namespace`] to declare.
pub fn namespaces() -> Resource {
    Resource::new(Gvk::new("", "v1", "Namespace"), "namespaces", Scope::Cluster)
}

impl Context<'_> {
    /// The stored Namespace that the request names, if there is one.
    pub fn stored_namespace(&self) -> Result<Option<Arc<Document>>, Abort> {
        Ok(self.look_up_namespace()?.and_then(|(found, exists)| exists.then_some(found)))
    }

    /// The Namespace that the request names, or `None` if it names none. One that is not stored
    /// has only its name label.
    pub fn namespace(&self) -> Result<Option<Arc<Document>>, Abort> {
        Ok(self.look_up_namespace()?.map(|(found, exists)| {
            if !exists {
                self.shared.ledger.assumed_namespace.set(Assumed::InLogic);
            }
            found
        }))
    }

    /// Whether a selector takes in the Namespace that the request names, or `None` if it names none.
    /// `in_doubt` is the answer that lets least through.
    pub fn selects_namespace(
        &self,
        selector: &LabelSelector,
        in_doubt: bool,
    ) -> Result<Option<bool>, Abort> {
        let Some((namespace, exists)) = self.look_up_namespace()? else { return Ok(None) };
        if exists {
            return Ok(Some(selector.selects(namespace.root())));
        }
        let (by_name, by_others) = selector.split_at_name(self.request.namespace);
        let Some(unlabelled) = by_others.filter(|_| by_name) else { return Ok(Some(by_name)) };
        self.shared.ledger.assumed_namespace.update(|assumed| assumed.max(Assumed::InSelector));
        Ok(Some(match self.shared.environment.facts.unknown_labels() {
            Some(UnknownLabels::Number | UnknownLabels::List) => in_doubt,
            Some(UnknownLabels::Unselected) => !in_doubt,
            None => unlabelled,
        }))
    }

    /// Whether the labels of the request's Namespace are unknown, so that reading them fails.
    pub fn doubts_namespace(&self) -> Result<bool, Abort> {
        Ok(self.shared.environment.facts.unknown_labels().is_some()
            && self.look_up_namespace()?.is_some_and(|(_, exists)| !exists))
    }

    fn look_up_namespace(&self) -> Result<Option<(Arc<Document>, bool)>, Abort> {
        let name = self.request.namespace;
        match &*self.shared.ledger.namespace.borrow() {
            _ if name.is_empty() => return Ok(None),
            Some((cached_name, found, exists)) if cached_name == name => {
                return Ok(Some((found.clone(), *exists)));
            }
            _ => {}
        }
        let kind = GroupKind { group: String::new(), kind: "Namespace".into() };
        let stored = self.object(&ObjectRef { kind, name: ObjectName::new("", name) })?;
        let exists = stored.is_some();
        let found = stored.unwrap_or_else(|| {
            let metadata = match self.shared.environment.facts.unknown_labels() {
                Some(UnknownLabels::Number | UnknownLabels::Unselected) => {
                    json!({"name": name, "labels": 0, "annotations": 0})
                }
                Some(UnknownLabels::List) => json!({"name": name, "labels": [], "annotations": []}),
                None => json!({"name": name, "labels": {NAME_LABEL: name}}),
            };
            Arc::new(Document::from(json!({
                "apiVersion": "v1", "kind": "Namespace", "metadata": metadata,
                "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"},
            })))
        });
        self.shared.ledger.namespace.replace(Some((name.to_owned(), found.clone(), exists)));
        Ok(Some((found, exists)))
    }
}
