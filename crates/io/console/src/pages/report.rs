//! The report for an auditor, and the sets that put a standard to work.

use http::{HeaderValue, header};
use maud::html;
use portcullis_manage::{Filter, Kind, Parameters, Result, STANDARDS};

use crate::view::report::{body, report_as_html};
use crate::view::{Page, Section, parts};
use crate::visit::Visit;
use crate::web::{self, Reply, Url};

const MAX_ROWS: usize = 500;

pub(crate) async fn show(visit: &Visit) -> Result<Reply> {
    let namespace = visit.query.given("namespace");
    let report = visit.service.report(&visit.caller, namespace.as_deref()).await?;
    let file = |name| Url::new(name).with("namespace", visit.query.text("namespace"));
    let actions = html! {
        a.button href="/standards" { "Standards" }
        a.button href=(file("/report.html")) download { "Download HTML" }
        a.button href=(file("/report.csv")) download { "Download CSV" }
    };
    let lead = "What you may list, audited just now, by control, rule, namespace and workload.";
    let content = html! {
        (parts::heading("Report", lead, actions))
        @if visit.caller.team().is_none() {
            // It waits for the button, since each answer is an audit.
            form.filters action="/report" {
                (parts::text_filter(visit, "namespace", "One namespace")) button { "Audit" }
            }
        }
        (body(&report, MAX_ROWS))
    };
    Ok(Page::new(Section::Report, "Report", content).into())
}

pub(crate) async fn download(visit: &Visit, name: &str) -> Result<Reply> {
    let namespace = visit.query.given("namespace");
    let report = visit.service.report(&visit.caller, namespace.as_deref()).await?;
    let source = format!("As far as {} may list.", visit.caller.user().name);
    let mut response = match name {
        "report.csv" => web::respond(200, "text/csv; charset=utf-8", report.to_csv()),
        _ => web::respond(200, "text/html; charset=utf-8", report_as_html(&report, &source)),
    };
    let disposition = HeaderValue::try_from(format!("attachment; filename=\"{name}\"")).ok();
    response.headers_mut().extend(disposition.map(|value| (header::CONTENT_DISPOSITION, value)));
    Ok(Reply::Other(response))
}

pub(crate) async fn standards(visit: &Visit) -> Result<Reply> {
    let (service, caller) = (&visit.service, &visit.caller);
    if visit.is_post {
        service.adopt(caller, visit.form.text("standard")).await?;
        return Ok(Url::new("/standards").with("done", "created").into());
    }
    let rules = visit.all(Kind::Rule, &Filter::default()).await?;
    let may_adopt = service.permit_adoption(caller).await.is_ok();
    let lead = "Each set creates Policies and Rules that only audit. Move a rule to deny when it is clean.";
    let content = html! {
        (parts::heading("Standards", lead, html! { a.button href="/report" { "See the report" } }))
        div.stack {
            @for standard in &STANDARDS {
                @let is_there = |name: &String| rules.iter().any(|rule| rule.id == *name);
                form.card.padded.stack #(standard.name) method="post" action="/standards" {
                    (visit.proof())
                    input type="hidden" name="standard" value=(standard.name);
                    h2 { (standard.title) }
                    p {
                        @for name in standard.names() {
                            @if is_there(&name) { a.tag href=(Url::object(Kind::Rule, &name)) { (name) } }
                            @else { span.tag { (name) } }
                            " "
                        }
                    }
                    @if standard.names().all(|name| is_there(&name)) {
                        p { span.badge.good { "Its rules exist" } }
                    } @else if may_adopt {
                        div.actions { button.primary { "Start auditing" } }
                    }
                }
            }
        }
    };
    Ok(Page::new(Section::Report, "Standards", content).into())
}
