//! What holds for a rule that is [confined](crate::Match::confined_to) to a namespace.

use portcullis_schema::GroupKind;
use portcullis_value::quote;

use crate::{Abort, Context, Listing, ObjectsOfKind, Operation, Query, Request};

/// Whether Kubernetes itself deletes, as when it drains a node or empties a namespace.
pub(crate) fn is_cleanup(request: &Request<'_>) -> bool {
    let user = request.user.get("username").text();
    let own = ["system:node:", "system:kube-", "system:serviceaccount:kube-system:"];
    request.operation == Operation::Delete && own.iter().any(|prefix| user.starts_with(prefix))
}

impl Context<'_> {
    /// Refuses a confined rule's question about anything but its namespace.
    pub(crate) fn permit(&self, query: &Query) -> Result<(), Abort> {
        let own = self.request.namespace;
        let is_permitted = match query {
            _ if !self.is_confined => true,
            // The answer to the second is cut down.
            Query::Resource(_) | Query::Kind(_) => true,
            Query::Access(access) => access.namespace == own,
            _ => query.namespace() == Some(own),
        };
        if is_permitted {
            return Ok(());
        }
        Err(Abort::Failed(format!("it may read nothing outside the namespace {}", quote(own))))
    }

    /// To a confined rule, all objects are those of its namespace.
    pub(crate) fn narrowed(&self, listing: &Listing) -> Listing {
        let own = || self.is_confined.then(|| self.request.namespace.to_owned());
        Listing { namespace: listing.namespace.clone().or_else(own), ..listing.clone() }
    }

    pub(crate) fn visible(
        &self,
        kind: &GroupKind,
        objects: ObjectsOfKind,
    ) -> Result<ObjectsOfKind, Abort> {
        if !self.is_confined {
            return Ok(objects);
        }
        // To hide these would pass for there being none.
        if objects.in_namespace("").next().is_some() {
            self.permit(&Query::List(Listing::all(kind.clone())))?;
        }
        let own = objects.in_namespace(self.request.namespace);
        own.map(|(_, object)| Ok(self.budget.charge(1).map(|()| object.clone())?)).collect()
    }
}
