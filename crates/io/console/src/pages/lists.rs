//! The lists of rules, policies and exceptions.

use maud::{Markup, html};
use portcullis_manage::{Kind, Parameters, Result, STATES};

use crate::view::objects::{Shown, list_title, noun, scope};
use crate::view::parts::{self, badge};
use crate::view::words::{items, text};
use crate::view::{Icon, Page};
use crate::visit::Visit;
use crate::web::{Reply, Url};

pub(crate) async fn show(visit: &Visit, kind: Kind) -> Result<Reply> {
    let (filter, is_filtered) = (visit.query.filter(), visit.here().has_query());
    let within = visit.collection(kind);
    let page = visit.service.list(&visit.caller, &within, &filter, visit.paging()?).await?;
    let (may_create, may_update) =
        (visit.may("create", kind, "").await, visit.may("update", kind, "").await);
    let shown: Vec<_> =
        page.items.into_iter().map(|entry| Shown::new(visit, kind, entry, may_update)).collect();
    let providers: Vec<_> =
        visit.service.knowledge().providers().iter().map(|provider| provider.name).collect();
    let (title, blank) = (
        list_title(kind),
        if kind == Kind::Rule { Url::new("/catalogue") } else { Url::blank(kind) },
    );
    let blank = blank.with("namespace", visit.namespace());
    let lead = match kind {
        Kind::Rule => {
            "A rule puts a policy to work: where, with which parameters, and to what effect."
        }
        Kind::NamespaceRule => "A team adds restrictions to its own namespace with these.",
        Kind::ExceptionRequest => "A team asks for an exception in its own namespace with these.",
        Kind::Exception => {
            "An exception lets some requests past some rules, for a reason and for a time."
        }
        _ => "A policy is logic that is ready to use. Switching one off suspends its rules.",
    };
    let place = if kind.is_namespaced() { visit.namespace() } else { "" };
    let actions = html! {
        a.button href=(Url::new("/deleted").with("namespace", place)) { "Deleted" }
        @if may_create { a.button.primary href=(blank) { (Icon::Plus) "New " (noun(kind)) } }
    };
    let content = html! {
        (parts::heading(&title, lead, actions))
        (parts::filters(visit, html! {
            (parts::text_filter(visit, "search", &format!("Search {}", kind.plural())))
            @if kind.is_namespaced() { (parts::text_filter(visit, "namespace", "Namespace")) }
            (parts::choice_filter(visit, "state", "Any state", &STATES))
            @if !matches!(kind, Kind::Exception | Kind::ExceptionRequest) {
                (parts::choice_filter(visit, "provider", "Any provider", &providers))
            }
        }))
        div #results data-region data-refresh {
            (parts::count(page.total, [noun(kind), kind.plural()]))
            div.card {
                @if !shown.is_empty() { (table(kind, &shown)) }
                @else if is_filtered || page.total > 0 { (parts::nothing_matches(visit)) }
                @else { (none_yet(kind)) }
            }
            (parts::pager(visit, &visit.here(), page.total))
        }
    };
    Ok(Page::new(kind, &title, content).into())
}

fn none_yet(kind: Kind) -> Markup {
    let title = format!("No {} yet", kind.plural());
    if matches!(kind, Kind::Exception | Kind::ExceptionRequest) {
        let advice = html! {
            "The quickest way to write one is from " a href="/rejections" { "a rejection" } "."
        };
        return parts::empty(Icon::Clock, &title, advice);
    }
    parts::empty(
        Icon::Sliders,
        &title,
        html! { "Start with a template from " a href="/catalogue" { "the catalogue" } "." },
    )
}

fn titles(kind: Kind) -> [&'static str; 3] {
    match kind {
        Kind::Rule | Kind::NamespaceRule => ["Rule", "Applies to", "Action"],
        Kind::ExceptionRequest => ["Request", "Asks for", "Time left"],
        Kind::Exception => ["Exception", "Covers", "Time left"],
        _ => ["Policy", "Made from", "Provider"],
    }
}

pub(super) fn table(kind: Kind, all: &[Shown<'_>]) -> Markup {
    html! {
        table.objects {
            thead {
                tr {
                    th { span.unseen { "Enabled" } }
                    @for title in titles(kind) { th { (title) } }
                    th { "State" }
                }
            }
            tbody { @for shown in all { (row(shown)) } }
        }
    }
}

fn row(shown: &Shown<'_>) -> Markup {
    let Shown { entry, spec, kind, .. } = shown;
    let own_kind = entry.object.root().get("kind").text();
    let below = match kind {
        Kind::Exception | Kind::ExceptionRequest => text(&spec["reason"]),
        Kind::Rule | Kind::NamespaceRule if spec["description"].is_null() => {
            entry.policy.as_deref().unwrap_or("")
        }
        _ => text(&spec["description"]),
    };
    // On a narrow screen there are no headings, and this cell does not speak for itself.
    let ([_, subject, _], scope) = (titles(*kind), scope(&spec["match"]));
    html! {
        tr {
            td { @if kind.has_switch() { (shown.switch()) } }
            td {
                a.name href=(shown.url()) { (shown.name()) } " " (shown.origin_tag())
                @if !below.is_empty() { p.muted { (below) } }
            }
            @match kind {
                Kind::Rule | Kind::NamespaceRule => {
                    td data-label=[shown.is_own().then_some(subject)] {
                        @if !shown.is_own() { span.muted { (own_kind) } }
                        @else if scope.is_empty() { span.muted { "The policy's default" } }
                        @else { (scope) }
                    }
                    td { (shown.action()) }
                }
                Kind::Exception | Kind::ExceptionRequest => {
                    @let rules = items(&spec["rules"]).iter()
                        .map(|rule| rule["name"].as_str().unwrap_or(text(&rule["policy"])));
                    td data-label=(subject) {
                        (rules.collect::<Vec<_>>().join(", ")) p.muted { (scope) }
                    }
                    td { (shown.time_left()) }
                }
                _ => {
                    td data-label=(subject) {
                        @if let Some(template) = &entry.template {
                            a href=(Url::object(Kind::PolicyTemplate, template)) { (template) }
                        } @else {
                            span.muted {
                                (if shown.is_own() { "Its own source" } else { own_kind })
                            }
                        }
                    }
                    td { @for provider in &entry.providers { span.tag { (provider) } } }
                }
            }
            td title=(entry.message) { (badge(&entry.state)) }
        }
    }
}
