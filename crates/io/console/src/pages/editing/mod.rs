//! What the pages that edit an object have in common.
//!
//! An editor is a form of fields or a YAML text. Both send an [`Edit`], and the same code saves it,
//! previews it, holds it against the stored object and hands it to the other editor.

mod conflict;
mod conflict_card;
mod edit;
mod merge;
mod stored;

use maud::{Markup, Render, html};
use portcullis_manage::{Error, Kind, Result};
use serde_json::{Value as Json, json};

use super::impact::Previews;
use crate::form::{Field, WRITTEN};
use crate::view::objects::EDITOR_FORM;
use crate::view::parts;
use crate::visit::Visit;
use crate::web::{Reply, Url};
pub(super) use edit::{Edit, TEXT};
pub(super) use stored::{Stored, editable};

/// What came of the button that was pressed.
pub(super) enum Done {
    /// The answer is another page.
    Left(Reply),
    Previewed(Box<Previews>),
    Nothing,
}

/// What the page that stays has to show of it.
#[derive(Clone, Copy)]
pub(super) struct Shows<'a> {
    pub(super) preview: Option<&'a Previews>,
    pub(super) error: Option<&'a Error>,
}

impl<'a> Shows<'a> {
    pub(super) fn of(done: &'a Result<Done>) -> Self {
        let preview = if let Ok(Done::Previewed(preview)) = done { Some(&**preview) } else { None };
        Self { preview, error: done.as_ref().err() }
    }
}

pub(super) fn new_object(kind: Kind, name: &str, spec: &Json) -> Json {
    let metadata = if name.is_empty() { json!({}) } else { json!({"name": name}) };
    let api_version = kind.gvk().api_version();
    json!({"apiVersion": api_version, "kind": kind.name(), "metadata": metadata, "spec": spec})
}

pub(super) fn name_field() -> Field {
    Field::text("metadata.name", "Name").required().help("Lower-case letters, digits and hyphens.")
}

/// `wanted`, with a number after it if that name is taken.
pub(super) async fn free_name(visit: &Visit, kind: Kind, wanted: &str) -> Result<String> {
    let mut name = wanted.to_owned();
    for number in 2..20 {
        if name.is_empty() || visit.find(kind, &name).await?.is_none() {
            break;
        }
        name = format!("{wanted}-{number}");
    }
    Ok(name)
}

/// A page around an editor.
pub(super) struct Frame<'a> {
    /// Under this the script keeps what is typed. The editors of one object have the same.
    pub(super) key: Url,
    /// What Enter does.
    pub(super) intent: &'a str,
    /// What comes before the form.
    pub(super) top: Markup,
}

impl Frame<'_> {
    pub(super) fn around(self, visit: &Visit, content: impl Render) -> Markup {
        let restored = html! {
            "What you typed here is back. "
            button.link type="button" data-discard { "Discard it" }
        };
        html! {
            // Enter presses the first button of a form, wherever it is.
            button.unseen form=(EDITOR_FORM) name="intent" value=(self.intent) tabindex="-1"
                aria-hidden="true" {}
            (self.top)
            @if visit.intent() == "restore" { div #restored { (parts::note("caution", restored)) } }
            @if visit.form.raw(WRITTEN).contains('#') {
                p #comments .help { "If you change a field here, the YAML loses its comments." }
            }
            // A browser would put old values into a form that has a newer base.
            form id=(EDITOR_FORM) method="post" action=(visit.here()) autocomplete="off"
                data-draft=(self.key) {
                (visit.proof()) (content)
            }
        }
    }
}

/// A card of fields.
pub(super) fn section(title: &str, content: impl Render) -> Markup {
    parts::panel(title, "", html! { div.fields { (content) } })
}

/// Names the fields of a `match` that a form does not show, since they count too.
pub(super) fn unshown(matching: &Json, shown: &[&str]) -> Markup {
    let keys =
        matching.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str));
    let mut others: Vec<_> = keys.filter(|key| !shown.contains(key)).collect();
    others.extend(matching["labelSelector"].get("matchExpressions").map(|_| "matchExpressions"));
    html! {
        @if !others.is_empty() {
            p.help {
                "It also has " code { (others.join(", ")) }
                ", which stay as they are. See its YAML."
            }
        }
    }
}
