//! A report for an auditor, in the console and as a file of its own.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use portcullis_manage::{Compliance, Grant, Item, Row, Standing, Totals};

use super::parts::{self, note};
use super::words::{counted, number, qualified, sentence};
use crate::assets;

/// Whatever a cluster's objects say, the file runs and loads nothing.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const COUNTS: [&str; 5] = ["Failed", "No verdict", "Excepted", "Passed", "Not matched"];

fn counts(totals: Totals) -> impl Iterator<Item = (&'static str, usize)> {
    let Totals { failed, no_verdict, excepted, passed, not_matched } = totals;
    COUNTS.into_iter().zip([failed, no_verdict, excepted, passed, not_matched])
}

fn badge(result: Standing) -> Markup {
    let tone = match result {
        Standing::NoEvidence => "plain",
        Standing::Passed => "good",
        Standing::Excepted => "info",
        Standing::Incomplete => "caution",
        Standing::Failed => "bad",
    };
    html! { span.badge.(tone) { (sentence(result.as_str())) } }
}

fn table(noun: &str, rows: &[Row], if_none: &str, limit: usize) -> Markup {
    let content = html! {
        @if rows.is_empty() { p.padded.muted { (if_none) } } @else {
            table #(format!("{noun}s")) {
                thead { tr {
                    th { "Result" } th { (sentence(noun)) } @for label in COUNTS { th.total { (label) } }
                } }
                tbody { @for row in rows.iter().take(limit) { tr {
                    td { (badge(row.result)) }
                    td {
                        span.name { @if row.name.is_empty() { "(cluster-scoped)" } (row.name) }
                        @if let Some(action) = row.action { " " (parts::badge(action.as_str())) }
                        p.muted {
                            (row.title)
                            @for other in row.rules.iter().chain(&row.controls) { " " span.tag { (other) } }
                        }
                    }
                    @for (label, count) in counts(row.workloads) {
                        td.total.muted[count == 0] data-label=(label) { (number(count)) }
                    }
                } } }
            }
        }
    };
    parts::panel(&format!("By {noun}"), shortened(rows.len(), limit), content)
}

fn shortened(length: usize, limit: usize) -> Markup {
    html! {
        @if length > limit {
            span.muted { "The first " (number(limit)) " of " (number(length)) ". A download has them all." }
        }
    }
}

fn grant(Grant { name, reason, approver, expires_at }: &Grant) -> Markup {
    html! {
        p.grant {
            strong { "Exception " (name) ": " } bdi { (reason) } br;
            "Approver: " bdi { (approver.as_deref().unwrap_or("unknown")) }
            ". End: " (expires_at.as_deref().unwrap_or("never")) "."
        }
    }
}

fn item(item: &Item) -> Markup {
    let workload = &item.workload;
    html! {
        tr {
            td { (badge(item.result)) }
            td { span.name { (qualified(&workload.namespace, &workload.name)) } p.muted { (workload.kind) } }
            td.prose {
                p { span.tag { (item.rule) } }
                @for message in &item.messages { p { (message) } }
                @if item.abridged { p.muted { "There are more." } }
                @for one in &item.exceptions { (grant(one)) }
            }
        }
    }
}

/// With at most `limit` rows in each table.
pub(crate) fn body(report: &Compliance, limit: usize) -> Markup {
    let totals = counts(report.workloads)
        .map(|(label, n)| format!("{} {}", number(n), label.to_lowercase()));
    let items = html! {
        @if report.items.is_empty() { p.padded.muted { "No workload that was judged breaks a rule." } } @else {
            table #workloads .events {
                thead { tr { th { "Result" } th { "Workload" } th { "Why" } } }
                tbody { @for one in report.items.iter().take(limit) { (item(one)) } }
            }
        }
    };
    html! {
        div.report.stack {
            p #scope {
                "Read " (counted(report.objects, "object")) " in "
                @match &report.namespace {
                    Some(name) => { "the namespace " (name) }
                    None => { "all namespaces" }
                }
                " at " (report.audited_at) ". Workloads: " (Vec::from_iter(totals).join(", ")) "."
            }
            @if !report.gaps.is_empty() || !report.left_out.is_empty() {
                (note("caution", html! {
                    strong { "The audit is incomplete" }
                    ul #gaps {
                        @for gap in &report.gaps { li { "Not read: " (gap) } }
                        @for one in &report.left_out { li { "The rule " (one.rule) " is left out: " (one.reason) } }
                    }
                }))
            }
            (table("control", &report.controls, "No rule in force names a control.", limit))
            (table("rule", &report.rules, "No rule is in force.", limit))
            (table("namespace", &report.namespaces, "Nothing was judged.", limit))
            (parts::panel("By workload", shortened(report.items.len(), limit), items))
            p.small-print {
                "The figures count workloads: a Deployment with its ReplicaSets and Pods is one, and so is any \
                other object. A control that is not listed was not checked. \"Not matched\" are those that a \
                control's rules are for by kind, but that are exempt or outside their match."
                @if !report.exempt_namespaces.is_empty() {
                    " Exempt namespaces: " (report.exempt_namespaces.join(", ")) "."
                }
            }
        }
    }
}

/// One HTML file that needs no other. `source` says which cluster it is about.
pub fn report_as_html(report: &Compliance, source: &str) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Audit report · Portcullis" }
                style { (PreEscaped(assets::STYLE)) }
            }
            body { div.sheet { (parts::heading("Audit report", source, "")) (body(report, usize::MAX)) } }
        }
    };
    document.into_string()
}
