//! The frame around every page.

use std::time::SystemTime;

use maud::{DOCTYPE, Markup, html};
use portcullis_journal::id_at;

use super::{Icon, Page, Section};
use crate::assets;
use crate::visit::Visit;

type Link = (Section, &'static str, &'static str, Icon);

const NAVIGATION: [(&str, &[Link]); 3] = [
    (
        "Observe",
        &[
            (Section::Overview, "/", "Overview", Icon::Chart),
            (Section::Rejections, "/rejections", "Rejections", Icon::Refused),
            (Section::Findings, "/findings", "Audit findings", Icon::Search),
            (Section::Report, "/report", "Report", Icon::Check),
        ],
    ),
    (
        "Enforce",
        &[
            (Section::Catalogue, "/catalogue", "Catalogue", Icon::Tiles),
            (Section::Rules, "/rules", "Rules", Icon::Sliders),
            (Section::NamespaceRules, "/namespacerules", "Namespace rules", Icon::Sliders),
            (Section::Policies, "/policies", "Policies", Icon::Shield),
            (Section::Exceptions, "/exceptions", "Exceptions", Icon::Clock),
            (Section::Requests, "/exceptionrequests", "Requests", Icon::Clock),
        ],
    ),
    ("Try", &[(Section::Playground, "/playground", "Playground", Icon::Play)]),
];

fn document(page: &Page, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (page.title) " · Portcullis" }
                link rel="icon" href=(assets::path("icon.svg"));
                link rel="stylesheet" href=(assets::path("console.css"));
                script type="module" src=(assets::path("console.js")) {}
            }
            body { (body) }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/" { span.mark { (Icon::Gate) } "Portcullis" } }
}

/// What the last change was. The address only picks from these words, so a link can put none here.
fn confirmation(done: &str) -> Option<&'static str> {
    match done {
        "created" => Some("Created."),
        "approved" => Some("Approved."),
        "declined" => Some("Declined."),
        "saved" => Some("Saved."),
        "undone" => Some("Undone."),
        "deleted" => Some("Deleted."),
        _ => None,
    }
}

pub(crate) fn signed_out(page: &Page) -> Markup {
    document(page, &html! { main.alone { (brand()) div.card.padded { (page.content) } } })
}

pub(crate) fn signed_in(visit: &Visit, page: &Page) -> Markup {
    let mode = if visit.caller.api().is_some() { "Cluster" } else { "Standalone" };
    let user = &visit.caller.user().name;
    let body = html! {
        a.skip href="#content" { "Skip to content" }
        div.shell {
            header.sidebar {
                (brand())
                nav aria-label="Main" {
                    @for (group, links) in NAVIGATION {
                        span.group { (group) }
                        @for (section, path, label, icon) in links {
                            @let current = (page.section == Some(*section)).then_some("page");
                            a href=(path) aria-current=[current] {
                                (icon) (label)
                                @if *section == Section::Rejections {
                                    span #unseen .count hidden {}
                                }
                            }
                        }
                    }
                }
                (crate::team::chooser(&visit.caller))
                form #account .account method="post" action="/sign-out" {
                    (visit.proof())
                    div {
                        strong title=(user) { (user) }
                        span {
                            (mode)
                            @if visit.service.is_shadow() { " · shadow" }
                            @if visit.service.is_read_only() { " · read-only" }
                        }
                    }
                    button.quiet.small { "Sign out" }
                }
            }
            main #content tabindex="-1" { (page.content) }
        }
        div #outage .banner role="alert" hidden { span {} " " a href="/sign-in" { "Sign in" } }
        button #newer .banner hidden { "This list has changed. Show it" }
        template #close {
            button.quiet.small type="button" aria-label="Close" data-close { (Icon::Cross) }
        }
        div #toasts .toasts role="status" data-feed=(id_at(SystemTime::now())) {
            @if let Some(words) = confirmation(visit.query.text("done")) {
                div.toast.good { div { strong { (words) } } }
            }
        }
    };
    document(page, &body)
}
