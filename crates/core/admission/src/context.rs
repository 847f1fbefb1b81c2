//! What one rule sees while it runs.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use portcullis_schema::{Discovery, GroupKind, Gvk, KubernetesVersion, Resource};
use portcullis_value::{Budget, Document, Exhausted, Value};

use crate::shared::Shared;
use crate::{
    Access, AccessQuery, Answer, External, Fact, Facts, KeyRef, Listing, ObjectName, ObjectRef,
    ObjectsOfKind, Query, Request, Rule,
};

/// Everything that a stage depends on besides the request and the rules.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    /// The cluster.
    pub facts: &'a dyn Facts,
    /// When to give up. Offline there is none, and steps and memory are the only limits.
    pub deadline: Option<Instant>,
    pub now: SystemTime,
    /// Random bytes for generated identifiers.
    pub seed: [u8; 16],
}

/// How much of its budget each rule gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// A small part. Unless [`Decision::outgrew_trial`] is set, the whole gives the same verdict.
    Trial,
    /// All of it.
    Full,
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
    /// It has no logic to run, for this reason.
    #[error("{0}")]
    NotLoaded(String),
}

/// The request, the budget and the facts, for one run of one rule.
///
/// It remembers every unknown fact and a spent budget, so a rule that drops an [`Abort`] is aborted
/// all the same.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub request: Request<'a>,
    /// This rule's budget.
    pub budget: &'a Budget,
    /// Whether the rule [decides as the API server would](crate::LogicBuilder::exact).
    pub is_exact: bool,
    /// Whether the rule has [`Rule::new_violations_only`].
    pub keeps_old_violations: bool,
    /// Set if the object is the Pod of a template: to the template that an update replaces, or to null.
    pub old_template: Option<Value<'a>>,
    /// Whether the rule is [confined](crate::Match::confined_to) to the request's namespace.
    pub(crate) is_confined: bool,
    pub(crate) rule: &'a Rule,
    pub(crate) shared: &'a Shared<'a>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        rule: &'a Rule,
        request: Request<'a>,
        budget: &'a Budget,
        shared: &'a Shared<'_>,
    ) -> Self {
        let is_exact = rule.logic.is_exact();
        let (keeps_old_violations, is_confined) =
            (rule.new_violations_only, rule.scope.confinement().is_some());
        let old_template = None;
        Self {
            request,
            budget,
            is_exact,
            keeps_old_violations,
            old_template,
            is_confined,
            rule,
            shared,
        }
    }

    /// The same run, about an object that the request implies, such as the Pod of a template.
    pub fn about(&self, request: Request<'a>) -> Self {
        Self { request, ..*self }
    }

    /// Does the work for one of many stored objects under a budget of its own. If that is spent, so is
    /// the rule's.
    pub fn for_stored<T>(
        &self,
        object: &Document,
        work: impl FnOnce(&Budget) -> Result<T, Abort>,
    ) -> Result<T, Abort> {
        let budget = self.shared.budget(object.size());
        let result = work(&budget);
        if budget.status().is_err() {
            self.budget.charge(usize::MAX)?;
        }
        result
    }

    /// The kinds that the cluster serves, as last seen.
    pub fn discovery(&self) -> Option<&'a Discovery> {
        self.shared.environment.facts.discovery()
    }

    /// Whether no rule applies in a namespace.
    pub fn is_exempt(&self, namespace: &str) -> bool {
        self.shared.policies.exemptions().has_namespace(namespace)
    }

    /// The object after all mutations but those that [pin](crate::LogicBuilder::pinning). It is known from
    /// then on, until the mutating stage ends.
    pub fn before_pinning(&self) -> Option<Value<'a>> {
        self.shared.before_pinning
    }

    /// The request's time.
    pub fn now(&self) -> SystemTime {
        self.shared.environment.now
    }

    /// The request's random bytes.
    pub fn seed(&self) -> [u8; 16] {
        self.shared.environment.seed
    }

    /// A stored object, or `None` if there is none.
    pub fn object(&self, object: &ObjectRef) -> Result<Option<Arc<Document>>, Abort> {
        self.document(Query::Object(object.clone()))
    }

    /// How a kind is served, or `None` if it is not.
    pub fn resource(&self, gvk: &Gvk) -> Result<Option<Arc<Resource>>, Abort> {
        self.ask(Query::Resource(gvk.clone()), |answer| match answer {
            Answer::Resource(resource) => Some(resource),
            _ => None,
        })
    }

    /// The release that the cluster runs.
    pub fn kubernetes_version(&self) -> KubernetesVersion {
        self.shared.environment.facts.discovery().map(Discovery::version).unwrap_or_default()
    }

    /// See [`Discovery::remedy`].
    pub fn remedy_for_kind(&self, gvk: &Gvk) -> String {
        let discovery = self.shared.environment.facts.discovery();
        discovery.map_or_else(|| Discovery::kubernetes().remedy(gvk), |known| known.remedy(gvk))
    }

    /// Stored objects as they are now.
    pub fn list(&self, listing: &Listing) -> Result<Vec<Arc<Document>>, Abort> {
        let listed = self.ask(Query::List(self.narrowed(listing)), |answer| match answer {
            Answer::List(objects) => Some(objects),
            _ => None,
        });
        listed.map(Option::unwrap_or_default)
    }

    /// See [`Query::Kind`].
    pub fn objects_of(&self, kind: &GroupKind) -> Result<ObjectsOfKind, Abort> {
        let objects = self.ask(Query::Kind(kind.clone()), |answer| match answer {
            Answer::Kind(objects) => Some(objects),
            _ => None,
        });
        self.visible(kind, objects?.unwrap_or_default())
    }

    /// See [`Query::CachedList`].
    pub fn list_cached(&self, listing: &Listing) -> Vec<Arc<Document>> {
        let query = Query::CachedList(self.narrowed(listing));
        match self.permit(&query).map(|()| self.shared.environment.facts.ask(&query)) {
            Ok(Fact::Found(Answer::List(objects))) => objects,
            _ => Vec::new(),
        }
    }

    /// Whether a user may do something. A rule may go on after an unknown answer, with a guess, so
    /// that its next questions are fetched in the same round; it is aborted in the end.
    pub fn access(&self, query: &AccessQuery) -> Result<Access, Abort> {
        let access = self.ask(Query::Access(query.clone().into()), |answer| match answer {
            Answer::Access(access) => Some(access),
            _ => None,
        });
        access.map(Option::unwrap_or_default)
    }

    /// A fact from outside the cluster, or `None` if its fetcher found that there is none.
    pub fn external(&self, external: External) -> Result<Option<Arc<Document>>, Abort> {
        self.document(Query::External(external))
    }

    /// The same for a fact that a team's rule may learn too.
    pub fn shared_external(&self, external: External) -> Result<Option<Arc<Document>>, Abort> {
        Self { is_confined: false, ..*self }.external(external)
    }

    /// Whether a server is among the rule's [hosts](Rule::hosts). What a team wrote names none.
    pub fn names_host(&self, host: &str) -> bool {
        !self.is_confined && self.rule.hosts().any(|named| named.eq_ignore_ascii_case(host))
    }

    /// Whether the rule's author may learn all that the operator's credentials can read.
    pub fn may_log_in(&self) -> bool {
        !self.is_confined && !self.rule.lacks_credentials
    }

    pub(crate) fn holders(&self, key: &KeyRef) -> Result<Vec<ObjectName>, Abort> {
        let names = self.ask(Query::Holders(key.clone()), |answer| match answer {
            Answer::Holders(names) => Some(names),
            _ => None,
        });
        names.map(Option::unwrap_or_default)
    }

    fn document(&self, query: Query) -> Result<Option<Arc<Document>>, Abort> {
        self.ask(query, |answer| match answer {
            Answer::Document(document) => Some(document),
            _ => None,
        })
    }

    /// An answer that `read` cannot use counts as unknown, never as absent.
    fn ask<T>(&self, query: Query, read: fn(Answer) -> Option<T>) -> Result<Option<T>, Abort> {
        /// The cost of a question to the API server. It bounds how many one rule can ask.
        const STEPS_PER_QUERY: usize = 20_000;
        self.permit(&query)?;
        let found = match self.shared.environment.facts.ask(&query) {
            Fact::Found(answer) => read(answer),
            Fact::Absent => return Ok(None),
            Fact::Unknown => None,
        };
        if found.is_some() {
            return Ok(found);
        }
        self.budget.charge(STEPS_PER_QUERY)?;
        self.shared.ledger.unknown.borrow_mut().push(query.clone());
        Err(Abort::Unknown(Box::new(query)))
    }
}
