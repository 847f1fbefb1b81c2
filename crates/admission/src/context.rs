//! What one rule sees while it runs.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use portcullis_schema::{Gvk, Resource};
use portcullis_value::{Budget, Document, Exhausted};

use crate::{Fact, Facts, KeyRef, Listing, ObjectName, ObjectRef, Query, Request};

/// Everything that a stage depends on besides the request and the rules.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    /// The cluster.
    pub facts: &'a dyn Facts,
    /// When to give up. Offline there is none, and steps and memory are the only limits.
    pub deadline: Option<Instant>,
    /// The time.
    pub now: SystemTime,
    /// Random bytes for generated identifiers.
    pub seed: [u8; 16],
}

/// Why a rule reached no verdict.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Abort {
    /// It needs a fact that is not known.
    #[error("it could not read {0}")]
    Unknown(Box<Query>),
    /// Its budget is spent.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
    /// It failed for a reason of its own.
    #[error("{0}")]
    Failed(String),
}

/// The request, the budget and the facts, for one run of one rule.
///
/// It remembers every unknown fact and a spent budget, so a rule that drops an [`Abort`] is aborted
/// all the same.
pub struct Context<'a> {
    /// The request.
    pub request: Request<'a>,
    /// This rule's budget.
    pub budget: Budget,
    environment: Environment<'a>,
    unknown: RefCell<Vec<Query>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(request: Request<'a>, environment: Environment<'a>) -> Self {
        let budget = Budget::for_input(request.size, environment.deadline);
        Self { request, budget, environment, unknown: RefCell::default() }
    }

    /// The request's time.
    pub fn now(&self) -> SystemTime {
        self.environment.now
    }

    /// The request's random bytes.
    pub fn seed(&self) -> [u8; 16] {
        self.environment.seed
    }

    /// A stored object, or `None` if there is none.
    pub fn object(&self, object: &ObjectRef) -> Result<Option<Arc<Document>>, Abort> {
        self.known(self.environment.facts.object(object), || Query::Object(object.clone()))
    }

    /// How a kind is served, or `None` if it is not.
    pub fn resource(&self, gvk: &Gvk) -> Result<Option<Arc<Resource>>, Abort> {
        self.known(self.environment.facts.resource(gvk), || Query::Resource(gvk.clone()))
    }

    /// Stored objects as they are now.
    pub fn list(&self, listing: &Listing) -> Result<Vec<Arc<Document>>, Abort> {
        self.known(self.environment.facts.list(listing), || Query::List(listing.clone()))
            .map(Option::unwrap_or_default)
    }

    /// See [`Facts::glance`].
    pub fn glance(&self, listing: &Listing) -> Vec<Arc<Document>> {
        self.environment.facts.glance(listing)
    }

    pub(crate) fn holders(&self, key: &KeyRef) -> Result<Vec<ObjectName>, Abort> {
        self.known(self.environment.facts.holders(key), || Query::Holders(key.clone()))
            .map(Option::unwrap_or_default)
    }

    fn known<T>(&self, fact: Fact<T>, query: impl FnOnce() -> Query) -> Result<Option<T>, Abort> {
        match fact {
            Fact::Found(found) => Ok(Some(found)),
            Fact::Absent => Ok(None),
            Fact::Unknown => {
                let query = query();
                self.unknown.borrow_mut().push(query.clone());
                Err(Abort::Unknown(Box::new(query)))
            }
        }
    }

    /// The true outcome of a run that returned `result`. Unknown facts are added to `unknown`.
    pub(crate) fn conclude(
        self,
        result: Result<(), Abort>,
        unknown: &mut Vec<Query>,
    ) -> Result<(), Abort> {
        let asked = self.unknown.into_inner();
        let first = asked.first().cloned();
        for query in asked {
            if !unknown.contains(&query) {
                unknown.push(query);
            }
        }
        self.budget.status()?;
        first.map_or(result, |query| Err(Abort::Unknown(Box::new(query))))
    }
}
