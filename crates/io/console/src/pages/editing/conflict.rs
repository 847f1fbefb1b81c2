//! Finds edits that would undo someone else's change.

use portcullis_value::digest;
use serde_json::Value as Json;

use crate::visit::Visit;

/// The field that says which version a question was about.
pub(super) const SEEN: &str = "seen";
const SERVER_FIELDS: [&str; 5] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];

pub(super) enum Conflict {
    /// The object has changed since the editor was opened.
    Changed,
    /// The text is from elsewhere, so nothing tells its edits from what it would undo.
    Unrelated,
}

/// An object without what a server gives it.
pub(super) fn content(object: &Json) -> Json {
    let mut content = object.as_object().cloned().unwrap_or_default();
    content.remove("status");
    if let Some(metadata) = content.get_mut("metadata").and_then(Json::as_object_mut) {
        metadata.retain(|key, _| !SERVER_FIELDS.contains(&&**key));
    }
    content.into()
}

/// Another stored object that the text would replace.
pub(super) struct Replaced {
    pub(super) stored: Json,
    pub(super) mine: Json,
}

/// What a save is held against.
pub(super) struct Versions<'a> {
    /// The page's object as the editor was opened with it.
    pub(super) base: &'a Json,
    /// `null` if it cannot be read.
    pub(super) mine: &'a Json,
    pub(super) stored: &'a Json,
    pub(super) others: Vec<Replaced>,
}

impl Versions<'_> {
    /// Of all that would be replaced.
    pub(super) fn fingerprint(&self) -> String {
        let all = [self.stored].into_iter().chain(self.others.iter().map(|other| &other.stored));
        digest(&all.map(content).collect::<Json>().to_string(), 16)
    }

    pub(super) fn conflict(&self, visit: &Visit) -> Option<Conflict> {
        let version = |object: &Json| object["metadata"]["resourceVersion"].clone();
        let is_from_base = self.mine.is_null() || version(self.mine) == version(self.base);
        if is_from_base && content(self.base) != content(self.stored) {
            return Some(Conflict::Changed);
        }
        let may_undo_own = !is_from_base && content(self.mine) != content(self.stored);
        let may_undo = may_undo_own || !self.others.is_empty();
        let is_agreed = visit.intent() == "replace" && visit.form.text(SEEN) == self.fingerprint();
        (may_undo && !is_agreed).then_some(Conflict::Unrelated)
    }
}

impl Conflict {
    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Changed => "It was not saved, because it has changed since you opened it.",
            Self::Unrelated => "It was not saved, because this may undo someone else's change.",
        }
    }
}
