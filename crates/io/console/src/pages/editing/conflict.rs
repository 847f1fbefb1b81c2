//! Edits that would undo someone else's change, and the ways on from there.

use maud::{Markup, html};
use portcullis_value::digest;
use serde_json::{Map, Value as Json};

use crate::view::objects::EDITOR_FORM;
use crate::view::source;
use crate::visit::Visit;

/// The field that says which version a question was about.
const SEEN: &str = "seen";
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

fn fingerprint(stored: &Json) -> String {
    digest(&content(stored).to_string(), 16)
}

/// `theirs`, with what `mine` has changed of `base`. Where both have changed a value, mine counts.
pub(super) fn merge(base: &Json, mine: &Json, theirs: &Json) -> Json {
    if mine == base {
        return theirs.clone();
    }
    let is_map = |value: &Json| value.is_object() || value.is_null();
    if theirs == base || !is_map(mine) || !is_map(theirs) {
        return mine.clone();
    }
    let keys = [theirs, mine].into_iter().filter_map(Json::as_object).flat_map(Map::keys);
    let merged = keys.map(|key| (key.clone(), merge(&base[key], &mine[key], &theirs[key])));
    let merged: Map<_, _> = merged.filter(|(_, value)| !value.is_null()).collect();
    if merged.is_empty() && mine.is_null() { Json::Null } else { merged.into() }
}

impl Conflict {
    /// `mine` is `null` if it cannot be read.
    pub(super) fn find(visit: &Visit, base: &Json, mine: &Json, stored: &Json) -> Option<Self> {
        let version = |object: &Json| object["metadata"]["resourceVersion"].clone();
        if mine.is_null() || version(mine) == version(base) {
            return (content(base) != content(stored)).then_some(Self::Changed);
        }
        let is_agreed = visit.intent() == "replace" && visit.form.text(SEEN) == fingerprint(stored);
        (!is_agreed && content(mine) != content(stored)).then_some(Self::Unrelated)
    }

    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Changed => "It was not saved, because it has changed since you opened it.",
            Self::Unrelated => "It was not saved, because this may undo someone else's change.",
        }
    }

    pub(super) fn show(&self, visit: &Visit, base: &Json, mine: &Json, stored: &Json) -> Markup {
        let button = |intent: &str, label: &str| {
            html! { button.primary form=(EDITOR_FORM) name="intent" value=(intent) { (label) } }
        };
        match self {
            Self::Changed => card(
                "Someone has changed this since you opened it",
                "This is their change. Your edits are still below.",
                &difference(visit, base, stored),
                &button("reapply", "Reapply my edits"),
            ),
            Self::Unrelated => card(
                "This text was not made from the stored version",
                "It may be older than someone else's change. Saving it would do this:",
                &difference(visit, stored, mine),
                &html! {
                    input type="hidden" form=(EDITOR_FORM) name=(SEEN) value=(fingerprint(stored));
                    (button("replace", "Replace the stored version"))
                },
            ),
        }
    }
}

/// What is left to save once the edits are reapplied.
pub(super) fn reapplied(visit: &Visit, mine: &Json, stored: &Json) -> Markup {
    let advice = match content(mine) == content(stored) {
        true => "The stored version has all of them, so there is nothing to save.",
        false => "Nothing is saved yet. Saving will do this:",
    };
    card(
        "Your edits are on top of their change",
        advice,
        &difference(visit, stored, mine),
        &html! {},
    )
}

fn difference(visit: &Visit, before: &Json, after: &Json) -> Markup {
    let yaml = |object| {
        // A text may leave out the kind and the name, which cannot change.
        let mut shown = content(object);
        shown["metadata"].as_object_mut().map(|metadata| metadata.remove("name"));
        if let Some(fields) = shown.as_object_mut() {
            fields.retain(|key, value| match &**key {
                "metadata" => value.as_object().is_some_and(|rest| !rest.is_empty()),
                key => !matches!(key, "apiVersion" | "kind"),
            });
        }
        visit.service.knowledge().to_yaml(&shown)
    };
    source::difference(&yaml(before), &yaml(after))
}

fn card(title: &str, advice: &str, difference: &Markup, buttons: &Markup) -> Markup {
    html! {
        section #conflict .card.conflict {
            header { h2 { (title) } }
            div.fields {
                p { (advice) }
                (difference)
                div.actions {
                    (buttons)
                    button type="button" data-discard { "Discard my edits" }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_changes_survive_unless_they_are_to_one_value() {
        let base = json!({"action": "warn", "note": "a", "match": {"names": ["a"]}, "gone": 1});
        let mine = json!({"action": "warn", "note": "mine", "gone": 1, "new": true});
        let theirs =
            json!({"action": "deny", "note": "theirs", "match": {"names": ["a"], "users": ["b"]}});
        let merged =
            json!({"action": "deny", "note": "mine", "match": {"users": ["b"]}, "new": true});
        assert_eq!(merge(&base, &mine, &theirs), merged);
    }
}
