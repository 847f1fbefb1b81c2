//! What a conflict is about, and the ways on from there.

use maud::{Markup, html};
use serde_json::Value as Json;

use super::conflict::{Conflict, SEEN, Versions, content};
use crate::view::objects::EDITOR_FORM;
use crate::view::source;
use crate::view::words::text;
use crate::visit::Visit;

pub(super) fn show(visit: &Visit, conflict: &Conflict, versions: &Versions<'_>) -> Markup {
    let Versions { base, mine, stored, others } = versions;
    let button = |intent: &str, label: &str| {
        html! { button.primary form=(EDITOR_FORM) name="intent" value=(intent) { (label) } }
    };
    match conflict {
        Conflict::Changed => card(
            "Someone has changed this since you opened it",
            "This is their change. Your edits are still below.",
            &difference(visit, base, stored),
            &button("reapply", "Reapply my edits"),
        ),
        Conflict::Unrelated => card(
            "This text was not made from the stored version",
            "It may be older than someone else's change. Saving it would do this:",
            &html! {
                @if content(mine) != content(stored) { (difference(visit, stored, mine)) }
                @for other in others {
                    h3 { (text(&other.mine["kind"])) " " (text(&other.mine["metadata"]["name"])) }
                    (difference(visit, &other.stored, &other.mine))
                }
            },
            &html! {
                input type="hidden" form=(EDITOR_FORM) name=(SEEN) value=(versions.fingerprint());
                (button("replace", "Replace the stored version"))
            },
        ),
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
