//! Recent denials, warnings and audited violations.

use maud::{Markup, html};
use portcullis_journal::{Notice, Outcome};
use portcullis_manage::{Kind, Merged, Parameters, Result, event_stream};

use super::exception::no_exception;
use crate::view::parts::{self, badge, panel};
use crate::view::words::{ago, number, qualified, time};
use crate::view::{Icon, Page, Section, source};
use crate::visit::Visit;
use crate::web::{Reply, Url};

const MESSAGES_IN_A_ROW: usize = 2;

/// The stream behind the notifications.
pub(crate) async fn events(visit: &Visit) -> Result<Reply> {
    let mut filter = visit.query.notice_filter()?;
    filter.after = visit.last_event.clone().or(filter.after);
    Ok(Reply::Stream(event_stream(visit.service.follow(&visit.caller, filter).await?)))
}

fn outcome(notice: &Notice) -> Markup {
    html! {
        (badge(&parts::outcome(notice.outcome.as_str(), notice.shadow)))
        @if notice.dry_run { " " span.tag { "dry run" } }
        @if notice.count > 1 { " " span.tag { (number(notice.count)) " times" } }
    }
}

/// An address may have any other time.
fn period_filter(visit: &Visit) -> Markup {
    const PERIODS: [(&str, &str); 4] =
        [("", "Any time"), ("1h", "Last hour"), ("1d", "Last day"), ("7d", "Last week")];
    let given = visit.query.text("since");
    html! {
        select name="since" aria-label="Since" {
            @for (age, words) in PERIODS { option value=(age) selected[age == given] { (words) } }
            @if PERIODS.iter().all(|(age, _)| *age != given) {
                option value=(given) selected { "Since " (given) }
            }
        }
    }
}

fn subject(notice: &Notice) -> String {
    match notice.name.is_empty() {
        true => qualified(&notice.namespace, &format!("{}…", notice.generate_name)),
        false => qualified(&notice.namespace, &notice.name),
    }
}

pub(crate) async fn list(visit: &Visit) -> Result<Reply> {
    let (filter, paging) = (visit.query.notice_filter()?, visit.paging()?);
    let Merged { answer: page, partial } =
        visit.service.decisions(&visit.caller, &filter, paging).await?;
    let retention = visit.service.retention(&visit.caller).await?;
    let latest = visit.here().with("until", "").with("page", "");
    let is_filtered = latest.has_query();
    // Further pages count from the newest that this one has, so that new decisions do not shift them.
    let newest = filter.until.as_deref().or(page.items.first().map(|notice| &*notice.id));
    let pinned = visit.here().with("until", newest.unwrap_or(""));
    let live = html! {
        @if filter.until.is_some() { a.button href=(latest) { "Show the newest" } }
        @else { span #live .live hidden { "Live" } }
    };
    let content = html! {
        (parts::heading("Rejections", "Requests that broke a rule, newest first.", live))
        (parts::shadow_note(visit))
        (parts::filters(visit, html! {
            (parts::text_filter(visit, "search", "Search rejections"))
            @let outcomes = Outcome::NOTABLE.map(Outcome::as_str);
            (parts::choice_filter(visit, "outcome", "Any outcome", &outcomes))
            (period_filter(visit))
            (parts::exact_filters(visit, &["namespace", "kind", "name", "rule", "user", "before"]))
        }))
        div #results data-region data-follows data-refresh {
            (parts::partial_note(partial))
            div.tally {
                (parts::count(page.total, ["rejection", "rejections"]))
                (parts::retention(visit, &retention))
            }
            div.card {
                @if !page.items.is_empty() {
                    table.events {
                        thead { tr { th { "Outcome" } th { "Object" } th { "Why" } th { "When" } } }
                        tbody { @for notice in &page.items { (row(visit, notice)) } }
                    }
                } @else if is_filtered {
                    (parts::nothing_matches(visit))
                } @else {
                    (parts::empty(Icon::Refused, "No rejection is on record", html! {
                        "A request that breaks a rule appears here at once. "
                        "To see what one would get, use "
                        a href="/playground" { "the playground" } "."
                    }))
                }
            }
            (parts::pager(visit, &pinned, page.total))
        }
    };
    Ok(Page::new(Section::Rejections, "Rejections", content).into())
}

fn row(visit: &Visit, notice: &Notice) -> Markup {
    let more = (notice.violations.len() + notice.omitted).saturating_sub(MESSAGES_IN_A_ROW);
    html! {
        tr {
            td { (outcome(notice)) }
            td {
                a.name id={ "to-" (notice.id) } href=(Url::new("/rejections").join(&notice.id)) {
                    (subject(notice))
                }
                p.muted { (notice.operation.to_lowercase()) " " (notice.kind) }
                p.muted { (notice.user) }
            }
            td {
                @for breach in notice.violations.iter().take(MESSAGES_IN_A_ROW) {
                    @let of_rule = visit.here().with("page", "").with("until", "").with("rule", &breach.rule);
                    p { a.tag href=(of_rule) { (breach.rule) } " " (parts::breach(breach)) }
                }
                @if more > 0 { p.muted { "and " (number(more)) " more" } }
            }
            td.muted { (ago(&notice.time)) }
        }
    }
}

pub(crate) async fn show(visit: &Visit, id: &str) -> Result<Reply> {
    let record = visit.service.decision(&visit.caller, id).await?;
    let (notice, may_waive) = (&record.notice, visit.may("create", Kind::Exception, "").await);
    let rules = notice.gravest_rules();
    let (why_no_exception, why_no_request) =
        (visit.service.why_no_exception(), visit.service.why_no_request());
    let reason = |rule: &&str| Some(no_exception(rule, why_no_exception(rule)?));
    let unwaivable: Vec<_> = rules.iter().filter_map(reason).collect();
    let may_request = !notice.namespace.is_empty()
        && notice.kind != "Namespace"
        && rules.iter().any(|rule| why_no_request(rule).is_none())
        && visit.may("create", Kind::ExceptionRequest, &format!("{}/", notice.namespace)).await;
    let violations = html! {
        ul.violations {
            @for breach in &notice.violations {
                li.violation {
                    div { (badge(breach.action.as_str())) strong { (breach.rule) } }
                    p { (parts::breach(breach)) }
                }
            }
            @if notice.omitted > 0 {
                li.violation { p.muted { "And " (number(notice.omitted)) " more." } }
            }
        }
    };
    let facts = html! {
        dl.facts {
            dt { "When" } dd { (time(&notice.time, "full")) }
            @if let Some(first) = &notice.first_time { dt { "First try" } dd { (time(first, "full")) } }
            dt { "Operation" } dd { (notice.operation) " " (notice.subresource) }
            dt { "Kind" } dd { (notice.kind) " " span.muted { (notice.api_version) } }
            dt { "User" } dd { (notice.user) }
            dt { "Groups" } dd { (notice.groups.join(", ")) }
            dt { "Replica" } dd { (notice.replica) }
        }
    };
    let request = record.review.as_ref().map(|review| &review["request"]);
    let object = request.map(|request| {
        if request["object"].is_null() { &request["oldObject"] } else { &request["object"] }
    });
    let object = html! {
        @if let Some(object) = object {
            (source::listing(&visit.service.knowledge().to_yaml(object)))
        }
        @else {
            p.blank {
                "The request is not kept, or is not yours to see. One that is large or holds a secret is "
                "never kept. One that was not stored shows only to its sender, and to those who may write rules."
            }
        }
    };
    let title = format!("{} {}", notice.kind, subject(notice));
    let content = html! {
        a.back href="/rejections" { "Rejections" }
        header.heading {
            div.title { h1 { (title) } (outcome(notice)) }
            div.actions {
                @if may_waive && unwaivable.len() < rules.len() {
                    a.button href=(Url::blank(Kind::Exception).with("rejection", id)) {
                        "Draft an exception"
                    }
                } @else if may_request {
                    a.button href=(Url::new("/rejections").join(id).join("request")) {
                        "Request an exception"
                    }
                }
                @if request.is_some() {
                    a.button.primary href=(Url::new("/playground").with("replay", id)) {
                        (Icon::Play) "Replay"
                    }
                }
            }
        }
        @if may_waive { @for note in &unwaivable { (note) } }
        div.split {
            div.stack { (panel("Why", "", violations)) (panel("Object", "", object)) }
            (panel("Request", "", facts))
        }
    };
    Ok(Page::new(Section::Rejections, &title, content).into())
}
