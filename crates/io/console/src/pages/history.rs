//! The changes to an object, and the objects that were deleted. Each can be undone here.

use maud::{Markup, html};
use portcullis_journal::history::{Modification, What};
use portcullis_manage::{Deletion, Kind, Merged, Result};
use serde_json::Value as Json;

use crate::view::objects::{noun, subheading};
use crate::view::parts::{self, note, panel};
use crate::view::words::{ago, sentence, time};
use crate::view::{Icon, Page, source};
use crate::visit::Visit;
use crate::web::{Reply, Url};

fn author(change: &Modification) -> Markup {
    html! {
        @if let Some(author) = &change.author { strong { (author) } }
        @else { span.muted { "an unknown author" } }
    }
}

/// A POST undoes a change.
pub(crate) async fn show(visit: &Visit, kind: Kind, id: &str) -> Result<Reply> {
    let (Visit { service, caller, form, .. }, here) =
        (visit, Url::object(kind, id).join("history"));
    let mut error = None;
    if visit.is_post {
        let (revision, latest) = (form.number("revision", 0)?, form.number("latest", 0)?);
        match service.undo(caller, &kind.into(), id, Some(revision), Some(latest)).await {
            Ok(_) => return Ok(here.with("done", "undone").into()),
            Err(refusal) => error = Some(refusal),
        }
    }
    let Merged { answer, partial } = service.history(caller, &kind.into(), id).await?;
    let may_undo = !partial && service.permit_undo(caller, kind, id).await.is_ok();
    let latest = answer.items.first();
    let is_deleted = latest.is_some_and(|latest| latest.operation == What::Deleted);
    let latest = latest.map_or(0, |latest| latest.revision);
    let button = |change: &Modification| {
        let (words, is_useful) = match change.operation {
            What::Created => ("Undo: delete it", !is_deleted),
            What::Deleted if change.revision == latest => ("Undo: bring it back", true),
            _ if change.revision == latest => ("Undo", true),
            _ => ("Undo this and all after it", true),
        };
        html! {
            @if may_undo && change.undoable && is_useful {
                form id={ "change-" (change.revision) } method="post" action=(here) {
                    (visit.proof())
                    input type="hidden" name="latest" value=(latest);
                    button.small id={ "undo-" (change.revision) } name="revision" value=(change.revision) {
                        (words)
                    }
                }
            }
        }
    };
    let title = format!("History of {id}");
    let open = html! { @if !is_deleted { a.button href=(Url::object(kind, id)) { "Open it" } } };
    let content = html! {
        (subheading(kind, &title, "Its latest changes, newest first.", open))
        (parts::refusal(error.as_ref()))
        @if partial { (note("caution", "The latest change is not recorded yet.")) }
        div #history .stack {
            @for change in &answer.items {
                @let title = format!("{}. {}", change.revision, sentence(change.operation.as_str()));
                (panel(&title, button(change), details(visit, change)))
            }
            @if answer.items.is_empty() {
                div.card {
                    (parts::empty(Icon::Clock, "No change is on record", "What comes from a file has no history here."))
                }
            }
        }
    };
    Ok(Page::new(kind, &title, content).failing(error.as_ref()).into())
}

fn details(visit: &Visit, change: &Modification) -> Markup {
    let yaml = |version: &Option<Json>| {
        version.as_ref().map(|object| visit.service.knowledge().to_yaml(object)).unwrap_or_default()
    };
    html! {
        div.fields {
            p {
                "By " (author(change)) ", " @if change.late { "noticed " } (time(&change.time, "full")) "."
            }
            @if change.is_whole() { (source::difference(&yaml(&change.before), &yaml(&change.after))) }
            @else { p.muted { "A version was too large to keep." } }
        }
    }
}

pub(crate) async fn deleted(visit: &Visit) -> Result<Reply> {
    let page = visit.service.deletions(&visit.caller, visit.namespace()).await?;
    let lead = "Open one to see its changes, or to bring it back.";
    let content = html! {
        (parts::heading("Deleted objects", lead, ""))
        (parts::filters(visit, parts::text_filter(visit, "namespace", "Namespace")))
        div #results data-region {
            div.card {
                @if page.items.is_empty() {
                    (parts::empty(Icon::Clock, "No deletion is on record", "Those of a namespace show once you name it."))
                } @else {
                    table {
                        thead { tr { th { "Name" } th { "Kind" } th { "Deleted by" } th { "When" } } }
                        tbody {
                            @for Deletion { kind, id, change } in &page.items {
                                tr {
                                    td { a.name href=(Url::object(*kind, id).join("history")) { (id) } }
                                    td { (sentence(noun(*kind))) }
                                    td { (author(change)) }
                                    td.muted { (ago(&change.time)) }
                                }
                            }
                        }
                    }
                }
            }
        }
    };
    Ok(Page::apart("Deleted objects", content).into())
}
