//! An ExceptionRequest: made from a rejection, followed by its team, and answered by an approver.

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use portcullis_manage::{Error, Kind, RequestReview, Result, Submitted};
use serde_json::{Value as Json, json};

use super::editing::free_name;
use super::exception::{also_covered, no_exception};
use super::impact;
use crate::view::objects::{Shown, subheading};
use crate::view::parts::{self, badge, note, panel};
use crate::view::words::{items, sentence, text};
use crate::view::{Page, source};
use crate::visit::Visit;
use crate::web::{Reply, Url};

const KIND: Kind = Kind::ExceptionRequest;
const USUAL_SPAN: SignedDuration = SignedDuration::from_hours(7 * 24);

/// In full, since a summary could hide the field that matters.
fn asked(visit: &Visit, spec: &Json) -> Markup {
    let asked = json!({"rules": spec["rules"], "match": spec["match"]});
    let content = html! {
        (source::listing(&visit.service.knowledge().to_yaml(&asked)))
        div.padded { (also_covered(&spec["match"])) }
    };
    panel("What it asks for, in its own namespace", "", content)
}

async fn answers(visit: &Visit, review: &RequestReview, has_failed: bool) -> Markup {
    let (state, preview) =
        (&*review.request.state, visit.service.preview_approval(&visit.caller, review).await);
    let seen = html! { (visit.proof()) input type="hidden" name="digest" value=(review.digest); };
    html! {
        @match &preview {
            Ok(Some(preview)) => div #impact { (panel("Impact", "", impact::show(preview, true))) },
            Ok(None) => {}
            Err(error) => (note("caution", format!("There is no preview: {}.", error.message))),
        }
        @if let Some(objection) = &review.objection {
            (note("caution", format!("It cannot be approved: {objection}.")))
        } @else if has_failed {
            // Or a second click could approve a version that has only just appeared.
            div { a.button href=(visit.here()) { "Look at it again" } }
        } @else if state != "Active" {
            form method="post" action=(visit.here()) {
                (seen) button.primary name="intent" value="approve" { "Approve" }
            }
        }
        form #decline .stack method="post" action=(visit.here()) {
            (seen)
            div.field {
                label for="reason" { "Or say why not" }
                input #reason type="text" name="reason" required;
            }
            div.actions { button.danger name="intent" value="decline" { "Decline" } }
        }
    }
}

pub(crate) async fn show(visit: &Visit, id: &str) -> Result<Reply> {
    let (service, caller, form) = (&visit.service, &visit.caller, &visit.form);
    let mut error = None;
    if visit.is_post {
        let (declined, done) = match visit.intent() {
            "approve" => (None, "approved"),
            "decline" => (Some(form.text("reason")), "declined"),
            _ => return Err(Error::parameter("intent", "must be approve or decline")),
        };
        match service.answer_request(caller, id, form.text("digest"), declined).await {
            Ok(_) => return Ok(Url::object(KIND, id).with("done", done).into()),
            Err(refusal) => error = Some(refusal),
        }
    }
    // The digest must be that of the very version on the page.
    let review = match visit.may("create", Kind::Exception, "").await {
        true => Some(service.review_request(caller, id).await?),
        false => None,
    };
    let entry = match &review {
        Some(review) => review.request.clone(),
        None => visit.get(KIND, id).await?,
    };
    let shown = Shown::new(visit, KIND, entry, visit.may("update", KIND, id).await);
    let may_delete = !shown.entry.is_read_only() && visit.may("delete", KIND, id).await;
    let actions = html! {
        a.button href=(shown.url().join("history")) { "History" }
        @if shown.may_update { a.button href=(shown.url().join("yaml")) { "Edit" } }
        @if may_delete { a.button.danger href=(shown.url().join("delete")) { "Delete" } }
    };
    let outcome = html! {
        div.stack.padded {
            p #outcome { (badge(&shown.entry.state)) " " (sentence(&shown.entry.message)) }
            p { strong { "Reason: " } (text(&shown.spec["reason"])) }
            p { strong { "Ends: " } (text(&shown.spec["expiresAt"])) " · " (shown.time_left()) }
        }
    };
    let answers = match &review {
        Some(review) => answers(visit, review, error.is_some()).await,
        None => html! {},
    };
    let content = html! {
        (subheading(KIND, id, "", actions))
        (parts::refusal(error.as_ref()))
        div.split {
            div.stack { (panel("Outcome", "", outcome)) (asked(visit, &shown.spec)) }
            div.aside.stack { (answers) }
        }
    };
    Ok(Page::new(KIND, id, content).failing(error.as_ref()).into())
}

/// What the rules of a draft allow without approval, as far as the visitor may see them.
async fn self_service(visit: &Visit, spec: &Json) -> Result<Markup> {
    let mut lines = Vec::new();
    for name in items(&spec["rules"]).iter().map(|rule| text(&rule["name"])) {
        let kind = if name.contains('/') { Kind::NamespaceRule } else { Kind::Rule };
        let Some(rule) = visit.find(kind, name).await? else { continue };
        let terms = rule.object.root().at(&["spec", "selfService"]).present();
        lines.extend(terms.map(|terms| {
            let [longest, until] = ["maxDuration", "until"].map(|key| terms.get(key).text());
            format!("{name} needs no approval for up to {longest}, until {until}.")
        }));
    }
    Ok(html! { @for line in lines { (note("plain", line)) } })
}

pub(crate) async fn from_rejection(visit: &Visit, id: &str) -> Result<Reply> {
    let (service, caller, form) = (&visit.service, &visit.caller, &visit.form);
    let (mut request, left_out) = service.request_for_decision(caller, id).await?;
    let namespace = text(&request["metadata"]["namespace"]).to_owned();
    service.permit(caller, "create", KIND, &format!("{namespace}/")).await?;
    let usual = (Timestamp::now() + USUAL_SPAN).strftime("%Y-%m-%dT%H:%M").to_string();
    let (reason, end) =
        (form.text("reason"), if visit.is_post { form.text("end") } else { &usual });
    let mut error = None;
    if visit.is_post {
        let wanted = format!("{namespace}/{}", text(&request["metadata"]["name"]));
        let free = free_name(visit, KIND, &wanted).await?;
        request["metadata"]["name"] = KIND.split_id(&free).1.into();
        request["spec"]["reason"] = reason.into();
        request["spec"]["expiresAt"] = format!("{end}:00Z").into();
        match service.create(caller, &KIND.into(), &Submitted::from_json(&request)?).await {
            Ok(entry) => return Ok(Url::object(KIND, &entry.id).with("done", "created").into()),
            Err(refusal) => error = Some(refusal),
        }
    }
    let (title, lead) =
        ("Request an exception", "It lets the rejected request pass, once it is approved.");
    let content = html! {
        (subheading(KIND, title, lead, ""))
        (parts::refusal(error.as_ref()))
        @for (rule, why) in &left_out { (no_exception(rule, why)) }
        (self_service(visit, &request["spec"]).await?)
        form #request .split method="post" action=(visit.here()) {
            (visit.proof())
            div.stack { (asked(visit, &request["spec"])) }
            div.aside.stack {
                div.field {
                    label for="reason" { "Reason" }
                    input #reason type="text" name="reason" value=(reason) required;
                }
                div.field {
                    label for="end" { "Ends, in UTC" }
                    input #end type="datetime-local" name="end" value=(end) required;
                }
                div { button.primary name="intent" value="save" { "Send request" } }
            }
        }
    };
    Ok(Page::new(KIND, title, content).failing(error.as_ref()).into())
}
