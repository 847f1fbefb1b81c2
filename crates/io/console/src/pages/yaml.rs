//! Any object as YAML: to read, to edit with its faults in place, or to download.

use http::{HeaderValue, header};
use maud::{Markup, html};
use portcullis_manage::{Code, Kind, Result};
use serde_json::json;

use super::editing::{self, Done, Edit, Frame, Shows, Stored, TEXT};
use super::{changes, impact};
use crate::form::{self, BASE};
use crate::view::objects::{EDITOR_FORM, noun, subheading};
use crate::view::{Page, parts, source};
use crate::visit::Visit;
use crate::web::{self, Reply, Url};

fn starter(kind: Kind) -> &'static str {
    match kind {
        Kind::PolicyTemplate => include_str!("starters/template.yaml"),
        Kind::Policy => include_str!("starters/policy.yaml"),
        Kind::Rule => include_str!("starters/rule.yaml"),
        Kind::NamespaceRule => include_str!("starters/namespace-rule.yaml"),
        Kind::ExceptionRequest => include_str!("starters/exception-request.yaml"),
        Kind::Exception => include_str!("starters/exception.yaml"),
    }
}

fn editor(kind: Kind, text: &str, shows: Shows<'_>, button: &str) -> Markup {
    html! {
        div.split {
            (source::editor(TEXT, "YAML", text, &source::lines_at_fault(shows.error)))
            div.aside.stack {
                @if let Some(error) = shows.error { (source::faults(TEXT, text, error)) }
                (impact::panel(kind, "Check and preview", shows.preview))
                div.actions { button.primary name="intent" value="save" { (button) } }
            }
        }
    }
}

pub(crate) async fn show(visit: &Visit, kind: Kind, id: &str) -> Result<Reply> {
    let (stored, knowledge) = (Stored::open(visit, kind, id).await?, visit.service.knowledge());
    if let Some(Stored { shown, .. }) = stored.as_ref().filter(|stored| !stored.shown.may_update) {
        if visit.is_post {
            visit.service.permit(&visit.caller, "update", kind, id).await?;
            return Err(Code::ReadOnly.because("this has to be changed where it comes from"));
        }
        let (heading, text) =
            (shown.heading("yaml").await, knowledge.to_yaml(&shown.entry.to_manifest()));
        let content = html! { (heading) div.card { (source::listing(&text)) } };
        return Ok(Page::new(kind, shown.name(), content).into());
    }
    let [base, _] = form::opened(Stored::fresh(stored.as_ref()), &visit.form)?;
    let text =
        if visit.is_post { visit.form.raw(TEXT).to_owned() } else { knowledge.to_yaml(&base) };
    let edit = Edit::of_text(visit, kind, base.clone(), &text).await;
    let Some(stored) = stored else { return Ok(edit.offer_again(id)) };
    let done = stored.act(&edit).await;
    if let Ok(Done::Left(reply)) = done {
        return Ok(reply);
    }
    let shows = Shows::of(&done);
    let frame = stored.frame(&edit, "preview", html! {}).await;
    let content = html! {
        input type="hidden" name=(BASE) value=(base.to_string());
        (editor(kind, &text, shows, "Save"))
    };
    Ok(Page::new(kind, id, frame.around(visit, content)).failing(shows.error).into())
}

pub(crate) async fn blank(visit: &Visit, kind: Kind) -> Result<Reply> {
    visit.service.permit(&visit.caller, "create", kind, &visit.collection(kind).id()).await?;
    let starter = match visit.namespace() {
        "" => starter(kind).to_owned(),
        own => starter(kind).replace("namespace: default", &format!("namespace: {own}")),
    };
    let text = if visit.is_post { visit.form.raw(TEXT) } else { &starter };
    let base = editing::new_object(kind, "", &json!({}));
    let done = Edit::of_text(visit, kind, base, text).await.create(None).await;
    if let Ok(Done::Left(reply)) = done {
        return Ok(reply);
    }
    let (title, shows) = (format!("New {}", noun(kind)), Shows::of(&done));
    let lead = "The same YAML works with `kubectl apply`. It may have several documents.";
    let to_form = html! {
        @if kind == Kind::Exception {
            button form=(EDITOR_FORM) name="intent" value="settings" { "Use the form" }
        }
    };
    let top = html! {
        (subheading(kind, &title, lead, to_form))
        @if visit.form.text("after") == "delete" {
            div #problem role="alert" tabindex="-1" {
                (parts::note("caution", html! {
                    "The " (noun(kind)) " " (visit.query.text("deleted"))
                    " was deleted while you were editing it. Here it is with your edits, if you "
                    "want to create it again."
                }))
            }
        }
    };
    let frame = Frame { key: visit.here().at(&Url::blank(kind)), intent: "preview", top };
    let content = frame.around(visit, editor(kind, text, shows, "Create"));
    Ok(Page::new(kind, &title, content).failing(shows.error).into())
}

/// A policy comes with the rules that deleting it would take along.
pub(crate) async fn export(visit: &Visit, kind: Kind, id: &str) -> Result<Reply> {
    let mut texts = vec![visit.service.export(&visit.caller, &kind.into(), id).await?];
    let rules = changes::rules_of(visit, kind, id).await?;
    texts.extend(rules.iter().map(|rule| visit.service.knowledge().to_yaml(&rule.to_manifest())));
    let mut response = web::respond(200, "application/yaml", texts.join("---\n"));
    let name = id.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "-");
    let disposition = HeaderValue::try_from(format!("attachment; filename=\"{name}.yaml\"")).ok();
    response.headers_mut().extend(disposition.map(|value| (header::CONTENT_DISPOSITION, value)));
    Ok(Reply::Other(response))
}
