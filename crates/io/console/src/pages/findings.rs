//! What the last audit found in objects that are already stored.

use maud::{Markup, html};
use portcullis_manage::{AuditState, Finding, Findings, Kind, Merged, Parameters, Result};

use crate::view::objects::ACTIONS;
use crate::view::parts::{self, badge, note};
use crate::view::words::{ago, counted, number, qualified};
use crate::view::{Icon, Page, Section};
use crate::visit::Visit;
use crate::web::{Reply, Url};

pub(crate) async fn show(visit: &Visit) -> Result<Reply> {
    let (search, paging) = (visit.query.search()?, visit.paging()?);
    let Merged { answer: Findings { found, audit, withheld, lacks_replica }, .. } =
        visit.service.findings(&visit.caller, &search, paging).await?;
    let may_waive = visit.may("create", Kind::Exception, "").await;
    let why_no_exception = visit.service.why_no_exception();
    let can_waive = |finding: &Finding| may_waive && why_no_exception(&finding.rule).is_none();
    // How many objects there are tells of other namespaces.
    let is_team = visit.caller.team().is_some();
    let is_filtered = visit.here().has_query();
    let counts = [found.actions.deny, found.actions.warn, found.actions.audit];
    let counts = ACTIONS.into_iter().zip(counts);
    let lead = "Stored objects that break a rule, whenever they were admitted.";
    let in_bulk = ["rule", "namespace"].into_iter();
    let in_bulk = in_bulk
        .fold(Url::new("/findings/exceptions"), |url, key| url.with(key, visit.query.text(key)));
    let in_bulk = html! { @if may_waive { a.button href=(in_bulk) { "Draft exceptions" } } };
    let content = html! {
        (parts::heading("Audit findings", lead, in_bulk))
        (parts::filters(visit, html! {
            (parts::text_filter(visit, "search", "Search findings"))
            (parts::choice_filter(visit, "action", "Any action", &ACTIONS))
            (parts::exact_filters(visit, &["namespace", "kind", "name", "rule"]))
        }))
        div #results data-region data-refresh {
            (parts::partial_note(lacks_replica))
            @if withheld {
                (parts::note("plain", "There may be more findings, about objects that you may not list."))
            }
            (gaps(&audit))
            div.card {
                @if let Some(run) = &audit.last {
                    header {
                        h2 { (counted(found.total, "finding")) }
                        @for (action, count) in counts.filter(|(_, count)| *count > 0) {
                            span.muted { (badge(action)) " " (number(count)) }
                        }
                        span.muted {
                            @if !is_team { (counted(run.objects, "object")) }
                            " audited " (ago(&run.finished_at))
                            @if audit.running { "; auditing again" }
                        }
                    }
                }
                @if found.items.is_empty() {
                    @if is_filtered && audit.last.is_some() {
                        (parts::nothing_matches(visit))
                    } @else { (none(&audit, is_team)) }
                } @else {
                    table.events {
                        thead {
                            tr {
                                th { "Action" } th { "Object" } th { "Why" }
                                th { span.unseen { "Exception" } }
                            }
                        }
                        tbody { @for finding in &found.items { (row(visit, finding, can_waive(finding))) } }
                    }
                }
            }
            (parts::pager(visit, &visit.here(), found.total))
        }
    };
    Ok(Page::new(Section::Findings, "Audit findings", content).into())
}

fn none(audit: &AuditState, is_team: bool) -> Markup {
    let (icon, title, advice) = match &audit.last {
        Some(run) if run.objects > 0 || is_team => {
            (Icon::Check, "No findings", "Nothing that you may see breaks a rule.")
        }
        Some(_) => (
            Icon::Search,
            "Nothing to audit",
            "No rule is about a stored object. Standalone, those are given with --inventory.",
        ),
        None if audit.enabled => {
            (Icon::Clock, "The first audit is under way", "Its findings will appear here.")
        }
        None => (Icon::Search, "Auditing is off", "Start the server with an --audit-interval."),
    };
    parts::empty(icon, title, advice)
}

/// Why there may be more findings than these.
fn gaps(audit: &AuditState) -> Markup {
    let mut all = audit.troubles.clone();
    if let Some(run) = &audit.last {
        all.extend(
            run.unread
                .iter()
                .map(|unread| format!("{} could not be read: {}", unread.resource, unread.reason)),
        );
        all.extend(
            (run.dropped > 0).then(|| format!("{} were not kept", counted(run.dropped, "finding"))),
        );
    }
    let left_out = audit.last.as_ref().map_or(&[][..], |run| &run.left_out);
    html! {
        @if !all.is_empty() {
            (note("caution", html! {
                strong { "The audit is incomplete" } ul { @for gap in &all { li { (gap) } } }
            }))
        }
        @if !left_out.is_empty() {
            details.small-print {
                summary { (counted(left_out.len(), "rule")) " cannot be audited" }
                @for skipped in left_out { p { (skipped.rule) ": " (skipped.reason) } }
            }
        }
    }
}

fn row(visit: &Visit, finding: &Finding, can_waive: bool) -> Markup {
    let Finding { group, kind, namespace, name, rule, action, message, field, .. } = finding;
    let fields = [
        ("rule", rule),
        ("group", group),
        ("kind", kind),
        ("namespace", namespace),
        ("name", name),
    ];
    let waiver = fields
        .into_iter()
        .fold(Url::blank(Kind::Exception), |url, (key, value)| url.with(key, value));
    html! {
        tr {
            td { (badge(action.as_str())) }
            td { span.name { (qualified(namespace, name)) } p.muted { (kind) } }
            td {
                @let of_rule = visit.here().with("page", "").with("rule", rule);
                p {
                    a.tag href=(of_rule) { (rule) } " " (parts::problem(message, field.as_deref()))
                }
            }
            td {
                @if can_waive {
                    a href=(waiver) aria-label={ "Waive for " (name) } { "Waive…" }
                }
            }
        }
    }
}
