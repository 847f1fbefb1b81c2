//! The versions of one object. Their JSON is a stored format, in a cluster and standalone.

use std::time::SystemTime;

use portcullis_schema::names::LAST_APPLIED;
use portcullis_value::{Document, Value, digest, json_patch};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

const MAX_CHANGES: usize = 20;
/// For a whole history. One version may take a third.
const MAX_BYTES: usize = 768 * 1024;
/// Teams write these, and there are many.
const MAX_NAMESPACED_BYTES: usize = 96 * 1024;

/// What a change did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum What {
    Created,
    Updated,
    Deleted,
    /// The object was there before its history began.
    Found,
}

impl What {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::Found => "found",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Revision {
    number: u64,
    operation: What,
    time: String,
    /// Those who asked for exactly this. Of two, one was refused, and nothing says which.
    authors: Vec<String>,
    late: bool,
    uid: String,
    resource_version: u64,
    /// Of the object. It is empty for a deletion.
    digest: String,
    /// There is none for a deletion, or if it is too large.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    object: Option<Json>,
}

/// The latest versions of an object, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    revisions: Vec<Revision>,
}

/// A stored version of an object, or its absence.
#[derive(Clone)]
pub struct Sighting {
    revision: Revision,
    is_namespaced: bool,
}

/// One change as it is shown. Its JSON keys are a public interface.
#[derive(Clone, Debug, Serialize)]
pub struct Modification {
    pub revision: u64,
    pub operation: What,
    pub time: String,
    /// `None` if it is not known.
    pub author: Option<String>,
    /// Whether it was only noticed at that time, and may stand for several changes.
    pub late: bool,
    pub before: Option<Json>,
    pub after: Option<Json>,
    /// A JSON patch from the one to the other, if there are both.
    pub diff: Option<Json>,
    pub undoable: bool,
}

impl Modification {
    /// Whether no version was too large to keep.
    pub fn is_whole(&self) -> bool {
        (self.undoable || self.operation == What::Found)
            && (self.after.is_some() || self.operation == What::Deleted)
    }
}

/// What takes an object back to before a change.
pub enum Undo {
    Store(Json),
    Delete,
}

/// What people write of an object: no status, and nothing that a server or kubectl keeps there.
pub fn content_of(object: Value<'_>) -> Json {
    let (given, mut metadata) = (object.get("metadata"), json!({}));
    for key in ["name", "namespace"].into_iter().filter(|key| !given.get(key).is_blank()) {
        metadata[key] = given.get(key).to_json();
    }
    for map in ["labels", "annotations"] {
        for (key, value) in given.get(map).entries().filter(|(key, _)| *key != LAST_APPLIED) {
            metadata[map][key] = value.to_json();
        }
    }
    json!({"metadata": metadata, "spec": object.get("spec")})
}

pub(super) fn digest_of(content: &Json) -> String {
    digest(&content.to_string(), 16)
}

/// `content` to store in place of `current`, with what history leaves out of that.
pub fn restored(mut content: Json, current: Value<'_>) -> Json {
    let metadata = current.get("metadata");
    for key in ["resourceVersion", "finalizers", "ownerReferences"] {
        metadata.get(key).present().inspect(|value| content["metadata"][key] = value.to_json());
    }
    if let Some(applied) = metadata.at(&["annotations", LAST_APPLIED]).present() {
        content["metadata"]["annotations"][LAST_APPLIED] = applied.to_json();
    }
    content
}

impl Sighting {
    /// A new version that has just been stored.
    pub fn stored(object: Value<'_>, is_new: bool) -> Self {
        let (content, mut sighting) = (content_of(object), Self::deleted(object));
        sighting.revision.operation = if is_new { What::Created } else { What::Updated };
        sighting.revision.digest = digest_of(&content);
        let fits = content.to_string().len() <= sighting.max_bytes() / 3;
        sighting.revision.object = fits.then_some(content);
        sighting
    }

    /// The end of an object.
    pub fn deleted(object: Value<'_>) -> Self {
        let metadata = |key| object.at(&["metadata", key]).text();
        let revision = Revision {
            number: 0,
            operation: What::Deleted,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            authors: Vec::new(),
            late: false,
            uid: metadata("uid").to_owned(),
            resource_version: metadata("resourceVersion").parse().unwrap_or(0),
            digest: String::new(),
            object: None,
        };
        Self { revision, is_namespaced: !metadata("namespace").is_empty() }
    }

    /// Nobody saw it happen.
    pub fn late(mut self) -> Self {
        self.revision.late = true;
        self
    }

    pub fn by(mut self, authors: Vec<String>) -> Self {
        self.revision.authors = authors;
        self
    }

    /// For a store that adds its sightings in their order, whatever their resource versions.
    pub fn in_turn(mut self) -> Self {
        self.revision.resource_version = 0;
        self
    }

    pub(super) fn digest(&self) -> &str {
        &self.revision.digest
    }

    /// What tells this version from any other.
    pub(super) fn state(&self) -> String {
        self.revision.state()
    }

    fn max_bytes(&self) -> usize {
        if self.is_namespaced { MAX_NAMESPACED_BYTES } else { MAX_BYTES }
    }
}

impl Revision {
    fn state(&self) -> String {
        if self.digest.is_empty() { String::new() } else { format!("{}/{}", self.uid, self.digest) }
    }

    /// Takes in what another replica knows of the same change.
    fn learn(&mut self, seen: Self) -> bool {
        let known = (self.authors.len(), self.late);
        if self.late && !seen.late {
            (self.time, self.late) = (seen.time, false);
        }
        for author in seen.authors {
            if self.authors.len() < 2 && !self.authors.contains(&author) {
                self.authors.push(author);
            }
        }
        known != (self.authors.len(), self.late)
    }
}

impl History {
    /// Says whether it has learnt anything. Every replica adds every sighting, so most are known.
    pub fn add(&mut self, sighting: Sighting) -> bool {
        let (max_bytes, mut seen) = (sighting.max_bytes(), sighting.revision);
        let (version, state) = (seen.resource_version, seen.state());
        let mut all = self.revisions.iter_mut();
        if let Some(known) = all.find(|known| version > 0 && known.resource_version >= version) {
            let is_same = (known.late || known.resource_version == version)
                && (&known.uid, &known.digest) == (&seen.uid, &seen.digest);
            return is_same && known.learn(seen);
        }
        if self.state() == state {
            return false;
        }
        match self.revisions.last() {
            _ if seen.operation == What::Deleted => {}
            None if seen.late || seen.operation == What::Updated => {
                (seen.operation, seen.authors) = (What::Found, Vec::new());
            }
            Some(last) if last.operation != What::Deleted && last.uid == seen.uid => {
                seen.operation = What::Updated;
            }
            Some(last) if last.operation != What::Deleted => {
                let (uid, time, resource_version) =
                    (last.uid.clone(), seen.time.clone(), last.resource_version);
                let end = Sighting::deleted(Value::null()).late().revision;
                self.push(Revision { uid, time, resource_version, ..end });
                seen.operation = What::Created;
            }
            _ => seen.operation = What::Created,
        }
        self.push(seen);
        // The oldest stays only as what the next one changed.
        while self.revisions.len() > MAX_CHANGES + 1
            || (self.revisions.len() > 2 && self.to_json().to_string().len() > max_bytes)
        {
            self.revisions.remove(0);
        }
        true
    }

    fn push(&mut self, revision: Revision) {
        self.revisions.push(Revision { number: self.latest().saturating_add(1), ..revision });
    }

    pub fn to_json(&self) -> Json {
        json!(self)
    }

    /// The number of the latest change, or 0.
    pub fn latest(&self) -> u64 {
        self.revisions.last().map_or(0, |last| last.number)
    }

    /// When the object was deleted, if that is the latest change.
    pub fn deleted_at(&self) -> Option<&str> {
        self.revisions.last().filter(|last| last.operation == What::Deleted).map(|last| &*last.time)
    }

    pub(super) fn state(&self) -> String {
        self.revisions.last().map(Revision::state).unwrap_or_default()
    }

    /// Whether it ends with what is stored now, which is null if nothing is.
    pub fn ends_with(&self, current: Value<'_>) -> bool {
        let state = current.present().map(|current| Sighting::stored(current, false).state());
        self.state() == state.unwrap_or_default()
    }

    /// A backup may have come from another cluster, whose resource versions mean nothing here.
    pub(super) fn forget_versions_after(&mut self, own_version: u64) {
        if self.revisions.iter().any(|revision| revision.resource_version > own_version) {
            self.revisions.iter_mut().for_each(|revision| revision.resource_version = 0);
        }
    }

    /// Newest first.
    pub fn changes(&self) -> Vec<Modification> {
        let all = self.revisions.iter().enumerate().rev();
        let shown = all.filter(|(place, revision)| *place > 0 || revision.number == 1);
        let describe = |(place, revision): (usize, &Revision)| {
            let before =
                place.checked_sub(1).and_then(|place| self.revisions[place].object.clone());
            let diff = before.as_ref().zip(revision.object.as_ref()).map(|(before, after)| {
                let patch = json_patch(Document::from(before).root(), Document::from(after).root());
                serde_json::from_str(&patch).unwrap_or_default()
            });
            Modification {
                revision: revision.number,
                operation: revision.operation,
                time: revision.time.clone(),
                author: revision.authors.first().filter(|_| revision.authors.len() == 1).cloned(),
                late: revision.late,
                undoable: before.is_some() || revision.operation == What::Created,
                after: revision.object.clone(),
                before,
                diff,
            }
        };
        shown.map(describe).collect()
    }

    /// How to get back to before a change, by default the latest, or why there is no way.
    pub fn undo(&self, number: Option<u64>) -> Result<Undo, String> {
        let number = number.unwrap_or(self.latest());
        let change = self.changes().into_iter().find(|change| change.revision == number);
        let change = change.ok_or_else(|| format!("no revision {number} is kept"))?;
        match (change.operation, change.before) {
            (What::Created, _) => Ok(Undo::Delete),
            (_, Some(before)) => Ok(Undo::Store(before)),
            (What::Found, _) => Err(format!("nothing is known from before revision {number}")),
            (_, None) => Err(format!("what was before revision {number} was too large to keep")),
        }
    }
}

#[cfg(test)]
#[path = "tests.rs"]
mod tests;
