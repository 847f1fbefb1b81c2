//! Exceptions for all the workloads that break a rule, drafted together.

use maud::{Markup, html};
use portcullis_manage::{
    Kind, Paging, Parameters, Result, Search, Submitted, WorkloadDraft, end_after,
};

use crate::view::objects::subheading;
use crate::view::words::counted;
use crate::view::{Icon, Page, parts, source};
use crate::visit::Visit;
use crate::web::{Reply, Url};

const KIND: Kind = Kind::Exception;
const TITLE: &str = "Draft exceptions";
/// Each is checked by loading all policies.
const MAX_AT_ONCE: usize = 100;
const USUAL_DAYS: u16 = 30;

fn page(content: &Markup) -> Page {
    let lead =
        "One for each workload that breaks a rule today, so that the rule can deny the rest.";
    Page::new(KIND, TITLE, html! { (subheading(KIND, TITLE, lead, "")) (content) })
}

async fn choose_rule(visit: &Visit) -> Result<Reply> {
    let search = Search { namespace: visit.query.given("namespace"), ..Search::default() };
    let findings = visit.service.findings(&visit.caller, &search, Paging::new(1, 1)?).await?;
    let mut rules = findings.answer.found.rules;
    let why_no_exception = visit.service.why_no_exception();
    rules.retain(|one| why_no_exception(&one.rule).is_none());
    let content = html! {
        div.card.padded.stack {
            @if rules.is_empty() {
                (parts::empty(Icon::Check, "No findings", "The last audit found nothing to waive."))
            }
            @for one in &rules {
                p {
                    a.name href=(visit.here().with("rule", &one.rule)) { (one.rule) }
                    " " span.muted { (counted(one.count, "finding")) }
                }
            }
        }
    };
    Ok(page(&content).into())
}

/// Only those that were on the page and are still called for. A name stands for what a draft covers.
async fn create(visit: &Visit, drafts: &mut Vec<WorkloadDraft>) -> Result<()> {
    let (form, caller) = (&visit.form, &visit.caller);
    let end = end_after(form.number("days", USUAL_DAYS)?)?;
    for name in form.all("draft").iter().take(MAX_AT_ONCE) {
        let Some(index) = drafts.iter().position(|draft| draft.name == *name) else { continue };
        let mut exception = drafts[index].to_manifest(form.text("reason"), &end);
        exception["spec"]["approver"] = caller.user().name.as_str().into();
        let exception = Submitted::from_json(&exception)?;
        // One of this name has the same rules and match, and has ended or is switched off.
        match visit.find(KIND, name).await? {
            Some(_) => visit.service.update(caller, &KIND.into(), name, &exception).await?,
            None => visit.service.create(caller, &KIND.into(), &exception).await?,
        };
        drafts.remove(index);
    }
    Ok(())
}

pub(crate) async fn show(visit: &Visit) -> Result<Reply> {
    let (service, caller, form) = (&visit.service, &visit.caller, &visit.form);
    service.permit(caller, "create", KIND, "").await?;
    let Some(rule) = visit.query.given("rule") else { return choose_rule(visit).await };
    let namespace = visit.query.given("namespace");
    let mut drafts = service.exceptions_for_rule(caller, &rule, namespace.as_deref()).await?;
    let mut error = None;
    if visit.is_post {
        match create(visit, &mut drafts.items).await {
            Ok(()) => return Ok(visit.here().with("done", "created").into()),
            Err(refusal) => error = Some(refusal),
        }
    }
    let (count, days) = (drafts.items.len(), form.number("days", USUAL_DAYS).unwrap_or(USUAL_DAYS));
    let is_ticked = |name: &String| !visit.is_post || form.all("draft").contains(name);
    let content = html! {
        (parts::refusal(error.as_ref()))
        @for gap in &drafts.gaps { (parts::note("caution", format!("There may be more: {gap}."))) }
        @if count > MAX_AT_ONCE {
            (parts::note("plain", format!("These are the first {MAX_AT_ONCE} of {count}. The rest come next.")))
        }
        @if count == 0 {
            div.card {
                (parts::empty(Icon::Check, "Nothing is left to waive", html! {
                    "No stored object that was read breaks "
                    a href=(Url::list(Kind::Rule).with("search", &rule)) { (rule) }
                    " without an exception."
                }))
            }
        } @else {
            form #bulk .split method="post" action=(visit.here()) {
                (visit.proof())
                div #drafts .card {
                    header { h2 { (counted(count, "workload")) " against " (rule) } }
                    table.objects {
                        thead { tr { th { span.unseen { "Create" } } th { "Workload" } th { "Namespace" } } }
                        tbody {
                            @for draft in drafts.items.iter().take(MAX_AT_ONCE) {
                                tr {
                                    td {
                                        input type="checkbox" name="draft" value=(draft.name)
                                            aria-label=(draft.workload) checked[is_ticked(&draft.name)];
                                    }
                                    td {
                                        details {
                                            summary { (draft.workload) }
                                            (source::listing(&service.knowledge().to_yaml(&draft.spec)))
                                        }
                                    }
                                    td { (draft.namespace) }
                                }
                            }
                        }
                    }
                }
                div.aside.stack {
                    div.field {
                        label for="reason" { "Reason" }
                        input #reason type="text" name="reason" value=(form.text("reason")) required;
                    }
                    div.field {
                        label for="days" { "Days until they end" }
                        input #days type="text" inputmode="numeric" name="days" value=(days) required;
                    }
                    div { button.primary name="intent" value="save" { "Create exceptions" } }
                }
            }
        }
    };
    Ok(page(&content).failing(error.as_ref()).into())
}
