//! The calls that bring one object into line. Each reads the object live before it changes or deletes it.

use std::sync::Arc;

use portcullis_admission::{Correction, ObjectRef};
use portcullis_schema::{Resource, as_stored};
use portcullis_value::Document;
use serde_json::Value as Json;

use super::content::{MARK, contains, fingerprint, governed, intent, replacement, steady};
use super::ledger::Claim;
use super::store::version_of;
use super::triggers::uid_of;
use crate::api::{Api, ApiError, object_path};

/// What a rule wants of an object, and what it wanted on a second run.
pub(super) struct Wanted(pub(super) Json, pub(super) Json);

/// A stored object that is known to be as its rule wants it, after the server's defaults and any mutators.
#[derive(Clone, PartialEq)]
pub(super) struct Settled {
    pub(super) version: String,
    pub(super) intent: String,
    content: String,
    /// Whether it has more than that, which the API server does not let go.
    pub(super) has_fixed_fields: bool,
}

pub(super) enum Action {
    /// With this mark.
    Create(Wanted, String),
    Keep {
        wanted: Wanted,
        claim: Claim,
        settled: Option<Settled>,
        may_write: bool,
    },
    Delete(Claim),
    /// For these versions of the rule and of the trigger.
    Mutate(Json, Option<(String, String)>),
}

pub(super) struct Step {
    pub(super) target: ObjectRef,
    pub(super) resource: Arc<Resource>,
    pub(super) action: Action,
}

pub(super) enum Done {
    /// With the digest of its uid. What an earlier attempt made has yet to be compared.
    Made(String, Option<Settled>),
    Kept {
        settled: Settled,
        was_written: bool,
    },
    /// It has drifted, and may not be written yet.
    Held,
    /// No object of ours has the name, although someone else's may.
    Gone,
    Mutated(Document),
}

impl Claim {
    fn covers(&self, object: &Document) -> bool {
        match self {
            Self::Pending(mark) => {
                object.root().at(&["metadata", "annotations", MARK]).text() == mark
            }
            Self::Made(id) => uid_of(object.root()) == *id,
            Self::Shared => false,
        }
    }
}

impl Step {
    pub(super) async fn run(&self, api: &Api) -> Result<Done, ApiError> {
        match &self.action {
            Action::Create(wanted, mark) => self.create(api, wanted, mark).await,
            Action::Keep { wanted, claim, settled, may_write } => match self
                .ours(api, claim)
                .await?
            {
                Some(stored) => self.keep(api, &stored, wanted, settled.as_ref(), *may_write).await,
                None => Ok(Done::Gone),
            },
            Action::Delete(claim) => {
                if let Some(stored) = self.ours(api, claim).await? {
                    self.write(api, Correction::Delete, version_of(stored.root())).await?;
                }
                Ok(Done::Gone)
            }
            Action::Mutate(object, _) => {
                self.write(api, Correction::Replace(object.clone()), "").await.map(Done::Mutated)
            }
        }
    }

    fn path(&self) -> String {
        object_path(&self.resource, &self.target.name.namespace, &self.target.name.name)
    }

    async fn write(&self, api: &Api, write: Correction, seen: &str) -> Result<Document, ApiError> {
        api.correct(&self.resource, &self.target, &write, seen).await
    }

    async fn ours(&self, api: &Api, claim: &Claim) -> Result<Option<Document>, ApiError> {
        Ok(api.get(&self.path()).await?.filter(|stored| claim.covers(stored)))
    }

    fn settled(&self, stored: &Document, Wanted(wanted, again): &Wanted) -> Settled {
        Settled {
            version: version_of(stored.root()).to_owned(),
            intent: intent(wanted, again),
            content: fingerprint(governed(&as_stored(&self.resource, stored.root()), wanted)),
            has_fixed_fields: false,
        }
    }

    async fn create(&self, api: &Api, wanted: &Wanted, mark: &str) -> Result<Done, ApiError> {
        let mut object = wanted.0.clone();
        object["metadata"]["annotations"][MARK] = mark.into();
        match self.write(api, Correction::Create(object), "").await {
            Ok(made) => Ok(Done::Made(uid_of(made.root()), Some(self.settled(&made, wanted)))),
            // A quota refuses a create before the API server finds that the name is taken.
            Err(error @ ApiError::Refused { .. }) => match api.get(&self.path()).await? {
                Some(made) if Claim::Pending(mark.into()).covers(&made) => {
                    Ok(Done::Made(uid_of(made.root()), None))
                }
                Some(_) => Ok(Done::Gone),
                None => Err(error),
            },
            Err(error) => Err(error),
        }
    }

    async fn keep(
        &self,
        api: &Api,
        stored: &Document,
        wanted: &Wanted,
        before: Option<&Settled>,
        may_write: bool,
    ) -> Result<Done, ApiError> {
        let now = self.settled(stored, wanted);
        let kept = |has_fixed_fields| {
            Ok(Done::Kept {
                settled: Settled { has_fixed_fields, ..now.clone() },
                was_written: false,
            })
        };
        if let Some(before) =
            before.filter(|it| it.intent == now.intent && it.content == now.content)
        {
            return kept(before.has_fixed_fields);
        }
        let object = as_stored(&self.resource, stored.root());
        let steady = steady(&wanted.0, &wanted.1, &object);
        let next = replacement(&object, &steady);
        if next == object || !object["metadata"]["deletionTimestamp"].is_null() {
            return kept(false);
        } else if !may_write {
            return Ok(Done::Held);
        }
        // Only the API server knows what its defaults and the mutating webhooks make of it.
        match api.try_replace(&self.path(), &next).await {
            Ok(tried) if self.settled(&tried, wanted).content == now.content => return kept(false),
            Err(ApiError::Refused { code: 422, .. }) if contains(&object, &next) => {
                return kept(true);
            }
            tried => tried?,
        };
        let written = self.write(api, Correction::Replace(next), "").await?;
        Ok(Done::Kept { settled: self.settled(&written, wanted), was_written: true })
    }
}
