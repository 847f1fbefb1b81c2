//! Editing an object that is stored, or was when the editor was opened.

use maud::{Markup, html};
use portcullis_manage::{Checked, Code, Entry, Kind, Result};
use serde_json::Value as Json;

use super::conflict::{self, Replaced, Versions};
use super::{Done, Edit, Frame, TEXT, conflict_card, merge};
use crate::form::BASE;
use crate::view::objects::Shown;
use crate::visit::Visit;
use crate::web::{Params, Reply, Url};

/// The object with the version that it has now.
pub(crate) fn editable(entry: &Entry) -> Json {
    let mut object = entry.to_json();
    object.as_object_mut().map(|fields| fields.remove("status"));
    object["metadata"].as_object_mut().map(|fields| fields.remove("creationTimestamp"));
    object
}

pub(crate) struct Stored<'v> {
    pub(crate) shown: Shown<'v>,
    /// See [`editable`].
    pub(crate) object: Json,
}

impl<'v> Stored<'v> {
    /// `None` if it was deleted while an editor had it open.
    pub(crate) async fn open(visit: &'v Visit, kind: Kind, id: &str) -> Result<Option<Self>> {
        match Shown::get(visit, kind, id).await {
            Ok(shown) => Ok(Some(Self { object: editable(&shown.entry), shown })),
            Err(error) if error.code == Code::NotFound && visit.form.has(BASE) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// What an editor begins with. For one that is gone, the form has its own.
    pub(crate) fn fresh(stored: Option<&Self>) -> Json {
        stored.map(|stored| stored.object.clone()).unwrap_or_default()
    }

    fn versions<'a>(&'a self, edit: &'a Edit<'_>, checked: &[Checked]) -> Versions<'a> {
        let others = checked.iter().filter(|one| !edit.is_own(one)).filter_map(|one| {
            let stored = editable(one.change.replaces.as_ref()?);
            Some(Replaced { stored, mine: one.object.clone() })
        });
        let (base, mine) = (&edit.base, &edit.object);
        Versions { base, mine, stored: &self.object, others: others.collect() }
    }

    /// Does what the pressed button asks.
    pub(crate) async fn act(&self, edit: &Edit<'_>) -> Result<Done> {
        let Shown { visit, kind, entry, .. } = &self.shown;
        let (url, is_yaml) = (self.shown.url(), edit.text.is_some());
        match visit.intent() {
            intent @ ("save" | "replace" | "enable" | "disable") => {
                visit.service.permit(&visit.caller, "update", *kind, &entry.id).await?;
                let checked = edit.check(Some(entry)).await?;
                if let Some(conflict) = self.versions(edit, &checked).conflict(visit) {
                    return Err(Code::Conflict.because(conflict.reason()));
                }
                let is_switch = matches!(intent, "enable" | "disable");
                edit.store(checked, is_switch.then_some(intent == "enable")).await
            }
            "preview" => Ok(Done::Previewed(edit.preview(Some(entry), None).await?.into())),
            "reapply" => {
                let merged = merge::merge(&edit.base, &edit.object, &self.object);
                edit.hand_over(visit.here(), is_yaml, &self.object, &merged)
            }
            "yaml" => edit.hand_over(url.join("yaml"), true, &edit.base, &edit.object),
            "settings" => edit.hand_over(url, false, &edit.base, &edit.object),
            _ => Ok(Done::Nothing),
        }
    }

    /// `intent` is what Enter does, and `more` goes between the heading and the editor.
    pub(crate) async fn frame<'i>(
        &self,
        edit: &Edit<'_>,
        intent: &'i str,
        more: Markup,
    ) -> Frame<'i> {
        let visit = self.shown.visit;
        let heading =
            self.shown.heading(if edit.text.is_some() { "yaml" } else { "settings" }).await;
        // The editor shows the faults of a text itself.
        let checked = match edit.all.as_ref().is_ok_and(|all| all.len() > 1) {
            true => edit.check(Some(&self.shown.entry)).await.unwrap_or_default(),
            false => Vec::new(),
        };
        let versions = self.versions(edit, &checked);
        let top = html! {
            (heading)
            @if let Some(conflict) = versions.conflict(visit) {
                (conflict_card::show(visit, &conflict, &versions))
            } @else if visit.form.text("after") == "reapply" {
                (conflict_card::reapplied(visit, &edit.object, &self.object))
            }
            (more)
        };
        Frame { key: self.shown.url().join("yaml"), intent, top }
    }
}

impl Edit<'_> {
    /// Offers to create the object again, as it was edited.
    pub(crate) fn offer_again(&self, id: &str) -> Reply {
        let written = || self.visit.service.knowledge().to_yaml(&conflict::content(&self.object));
        let form = Params::default().with(TEXT, self.text.clone().unwrap_or_else(written));
        Reply::Forward(
            Url::blank(self.kind).join("yaml").with("deleted", id),
            form.with("after", "delete"),
        )
    }
}
