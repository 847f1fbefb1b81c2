//! Several objects that are saved together. All are checked before the first is stored.

use std::collections::HashSet;

use portcullis_admission::PolicyObject;
use portcullis_value::{Document, quote};
use serde_json::Value as Json;

use crate::store::id_of;
use crate::{
    Caller, Cascade, Code, Collection, Entry, Error, Kind, Origin, Result, Service, Submitted,
};

/// Each is checked by loading what it rests on.
const MAX_CHANGES: usize = 100;

/// One object to store.
#[derive(Clone)]
pub struct Change {
    pub kind: Kind,
    pub submitted: Submitted,
    /// The stored object that it replaces, as it was read. Without one it is created.
    pub replaces: Option<Entry>,
}

/// A change that would be taken.
pub struct Checked {
    pub change: Change,
    /// As it would be stored.
    pub object: Json,
}

fn taken(change: &Change, name: &str, how: &str) -> Error {
    let problem = format!("the {} {} {how}", change.kind.name(), quote(name));
    Error { code: Code::AlreadyExists, ..change.submitted.refuse(&["metadata", "name"], problem) }
}

/// Said first, since its other faults would only follow from the kind.
fn refuse_other_kind(submitted: &Submitted) -> Result<()> {
    let (given, known) = (submitted.root().get("kind").text(), Kind::ALL.map(Kind::name));
    if given.is_empty() || known.contains(&given) {
        return Ok(());
    }
    let problem = format!("{} cannot be saved here, only {}", quote(given), known.join(", "));
    Err(submitted.refuse(&["kind"], problem))
}

impl Service {
    async fn permit_change(&self, caller: &Caller, change: &Change) -> Result<()> {
        match &change.replaces {
            Some(entry) => self.permit(caller, "update", change.kind, &entry.id).await,
            None => {
                let place = Collection::from(change.kind).id_for(&change.submitted);
                self.permit(caller, "create", change.kind, &place).await
            }
        }
    }

    /// The object that has a name, as far as the caller may know. A built-in template gives way.
    async fn holder_of(&self, caller: &Caller, kind: Kind, name: &str) -> Result<Option<Entry>> {
        match self.get(caller, &kind.into(), name).await {
            Ok(entry) => Ok((entry.origin != Origin::BuiltIn).then_some(entry)),
            Err(error) if matches!(error.code, Code::NotFound | Code::Forbidden) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Refuses what storing would, but for a lack of rights. The answer is in the order to store them in.
    /// Of several, those that are stored already with the same spec are left out. Beside a replacement,
    /// those with another spec become replacements too, which the caller should ask about.
    pub async fn check_changes(
        &self,
        caller: &Caller,
        mut changes: Vec<Change>,
    ) -> Result<Vec<Checked>> {
        if changes.len() > MAX_CHANGES {
            return Err(
                Code::TooLarge.because(format!("save at most {MAX_CHANGES} objects at once"))
            );
        }
        changes.iter().try_for_each(|change| refuse_other_kind(&change.submitted))?;
        let may_replace = changes.iter().any(|change| change.replaces.is_some());
        changes.sort_by_key(|change| Kind::ALL.iter().position(|kind| *kind == change.kind));
        let (mut checked, mut earlier, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        let count = changes.len();
        for (number, mut change) in (1..).zip(changes) {
            // A check tells of the rules in force, as an evaluation does.
            let is_only_trying = self.permit_change(caller, &change).await.is_err();
            if is_only_trying {
                self.permit_evaluation(caller).await?;
            }
            let (kind, Change { submitted, replaces, .. }) = (change.kind, &change);
            let (within, id) = (&kind.into(), replaces.as_ref().map(|entry| &*entry.id));
            let object = self.take_in(within, id, submitted, caller.api().is_some())?;
            let draft = PolicyObject { gvk: kind.gvk(), document: Document::from(&object).into() };
            if is_only_trying {
                caller.require_own(&draft)?;
            }
            self.check(caller, within, &object, submitted, &earlier).await?;
            let name = &id_of(&object);
            if !names.insert(kind.identity(name)) {
                return Err(taken(&change, name, "is given twice"));
            }
            if id.is_none()
                && let Some(holder) = self.holder_of(caller, kind, name).await?
            {
                let is_same = holder.object.root().get("spec").to_json() == object["spec"];
                let may_store_another = number < count || !checked.is_empty();
                if is_same && may_store_another {
                    continue;
                }
                if !may_replace || holder.is_read_only() {
                    return Err(taken(&change, name, "exists already"));
                }
                change.replaces = Some(holder);
            }
            earlier.push(draft);
            checked.push(Checked { change, object });
        }
        Ok(checked)
    }

    /// Stores them in order. If one fails, those that were created before it are deleted again.
    pub async fn store_changes(
        &self,
        caller: &Caller,
        changes: &[Change],
    ) -> Result<Vec<(Kind, Entry)>> {
        for change in changes {
            self.permit_change(caller, change).await?;
        }
        let mut stored = Vec::new();
        for Change { kind, submitted, replaces } in changes {
            let within = &(*kind).into();
            let result = match replaces {
                Some(read) => {
                    self.replace(caller, within, &read.id, submitted, read.object.root()).await
                }
                None => self.create(caller, within, submitted).await,
            };
            match result {
                Ok(entry) => stored.push((*kind, entry)),
                Err(error) if error.code == Code::NotYetInForce => return Err(error),
                Err(error) => {
                    let created = stored.iter().zip(changes).filter(|(_, c)| c.replaces.is_none());
                    for ((kind, entry), _) in Vec::from_iter(created).into_iter().rev() {
                        // The first error is the one to tell.
                        drop(self.delete(caller, &(*kind).into(), &entry.id, Cascade::None).await);
                    }
                    return Err(error);
                }
            }
        }
        Ok(stored)
    }
}
