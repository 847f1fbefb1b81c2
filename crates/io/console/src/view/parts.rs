//! Pieces that many pages have.

use maud::{Markup, Render, html};
use portcullis_journal::{Breach, Retention};
use portcullis_manage::Error;

use super::Icon;
use super::words::{number, sentence, time};
use crate::visit::{PAGE_LENGTH, Visit};
use crate::web::Url;

/// The top of a page.
pub(crate) fn heading(title: &str, lead: &str, actions: impl Render) -> Markup {
    html! {
        header.heading {
            div { h1 { (title) } p.lead { (lead) } }
            div.actions { (actions) }
        }
    }
}

/// A state, an action or an outcome, in the colour of its meaning.
pub(crate) fn badge(word: &str) -> Markup {
    let word = sentence(word);
    let tone = match word.as_str() {
        "Active" | "Allowed" => "good",
        "Deny" | "Denied" | "Declined" | "Invalid" | "Unresolved" | "Exempt" | "Forbidden"
        | "Unregistered" | "Unreachable" => "bad",
        "Warn" | "Warned" | "Stale" | "Pending" | "Requested" => "caution",
        "Audit" | "Audited" | "Shadow" | "Would be denied" | "Would be warned" => "info",
        _ => "plain",
    };
    html! { span.badge.(tone) { (word) } }
}

/// `tone` is `good`, `bad`, `caution` or `plain`.
pub(crate) fn note(tone: &str, content: impl Render) -> Markup {
    let icon = match tone {
        "good" => Icon::Check,
        "plain" => Icon::Lock,
        _ => Icon::Alert,
    };
    html! { div.note.(tone) { (icon) div { (content) } } }
}

pub(crate) fn partial_note(is_partial: bool) -> Markup {
    html! {
        @if is_partial {
            (note("caution", "A replica did not answer, so some of this may be missing."))
        }
    }
}

/// An outcome in words that are true: a shadow admits everything, and warns of nothing.
pub(crate) fn outcome(word: &str, is_shadow: bool) -> String {
    match word {
        "denied" | "warned" if is_shadow => format!("Would be {word}"),
        _ => sentence(word),
    }
}

pub(crate) fn shadow_note(visit: &Visit) -> Markup {
    let words = "This server is a shadow: it admits every request as it is, and only records what \
        its rules would do.";
    html! { @if visit.service.is_shadow() { (note("caution", words)) } }
}

/// How far back the records go.
pub(crate) fn retention(visit: &Visit, retention: &Retention) -> Markup {
    let who = if visit.service.peers().is_some() { "the newest replica" } else { "the server" };
    html! {
        p #retention .small-print {
            @if retention.kept_since < retention.since && !retention.kept_since.is_empty() {
                "Rejections are kept since " (time(&retention.kept_since, "full")) ", and counts"
            } @else { "Records are kept" }
            " since " (time(&retention.since, "full")) ", when " (who) " started."
            @if let Some(oldest) = &retention.dropped_before {
                " Some rejections before " (time(oldest, "full")) " were dropped to make room."
            }
        }
    }
}

/// Why something was not done, with every fault.
pub(crate) fn refusal(error: Option<&Error>) -> Markup {
    let Some(error) = error else { return html! {} };
    let content = html! {
        @if error.details.len() > 1 {
            strong { "There are " (error.details.len()) " things to fix" }
            ul { @for detail in &error.details { li { (detail.to_string()) } } }
        } @else {
            (error.details.first().map_or(error.message.clone(), ToString::to_string))
        }
    };
    html! { div #problem role="alert" tabindex="-1" { (note("bad", content)) } }
}

/// What stands in for a list with nothing in it.
pub(crate) fn empty(icon: Icon, title: &str, advice: impl Render) -> Markup {
    html! { div.empty { span.ring { (icon) } h2 { (title) } p { (advice) } } }
}

pub(crate) fn nothing_matches(visit: &Visit) -> Markup {
    let clear = html! { a href=(visit.here().without_query()) { "Clear the filters" } };
    empty(Icon::Search, "Nothing matches", clear)
}

/// A form whose fields go into the address, so that the result can be shared.
pub(crate) fn filters(visit: &Visit, fields: impl Render) -> Markup {
    html! {
        form.filters role="search" action=(visit.here().without_query()) data-filter {
            (fields)
            noscript { button { "Filter" } }
        }
    }
}

pub(crate) fn text_filter(visit: &Visit, name: &str, label: &str) -> Markup {
    html! {
        input type="search" name=(name) value=(visit.query.text(name)) placeholder=(label)
            aria-label=(label) autocomplete="off" spellcheck="false";
    }
}

/// The filters that take a whole name. Links set them, so each is there only while it is set.
pub(crate) fn exact_filters(visit: &Visit, names: &[&str]) -> Markup {
    html! {
        @for name in names.iter().filter(|name| !visit.query.text(name).is_empty()) {
            label.exact { (sentence(name)) " is" (text_filter(visit, name, &sentence(name))) }
        }
    }
}

/// `any` is the choice that filters nothing.
pub(crate) fn choice_filter(visit: &Visit, name: &str, any: &str, choices: &[&str]) -> Markup {
    html! {
        select name=(name) aria-label=(sentence(name)) {
            option value="" { (any) }
            @for choice in choices {
                @let is_chosen = choice.eq_ignore_ascii_case(visit.query.text(name));
                option value=(choice) selected[is_chosen] { (choice) }
            }
        }
    }
}

/// How long a list is. `nouns` are for one, and for any other number.
pub(crate) fn count(total: usize, nouns: [&str; 2]) -> Markup {
    html! { p #count .small-print { (number(total)) " " (nouns[usize::from(total != 1)]) } }
}

/// `list` is the address of the list, with its filters.
pub(crate) fn pager(visit: &Visit, list: &Url, total: usize) -> Markup {
    let page = visit.query.number("page", 1usize).unwrap_or(1).max(1);
    let (pages, to) = (total.div_ceil(PAGE_LENGTH), |page: usize| list.clone().with("page", page));
    html! {
        @if pages > 1 {
            nav.pager aria-label="Pages" {
                span { "Page " (page) " of " (number(pages)) }
                @if page > 1 { a.button.small href=(to(pages.min(page - 1))) { "Previous" } }
                @if page < pages { a.button.small href=(to(page + 1)) { "Next" } }
            }
        }
    }
}

/// A titled card.
pub(crate) fn panel(title: &str, aside: impl Render, content: impl Render) -> Markup {
    html! { section.card { header { h2 { (title) } (aside) } (content) } }
}

/// A violation's message begins with its field. Here the problem comes first.
pub(crate) fn problem(message: &str, field: Option<&str>) -> Markup {
    let rest = field.and_then(|field| message.strip_prefix(field)?.strip_prefix(": "));
    html! {
        (rest.unwrap_or(message))
        @if let Some(field) = field {
            code.path { @for step in field.split_inclusive('.') { (step) wbr; } }
        }
    }
}

pub(crate) fn breach(breach: &Breach) -> Markup {
    let message = breach
        .message
        .as_deref()
        .unwrap_or("the message is about a Secret, or is not yours to see");
    problem(message, breach.field.as_deref())
}
