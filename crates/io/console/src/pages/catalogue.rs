//! The templates, by category.

use std::collections::{BTreeSet, HashMap};

use maud::{Markup, html};
use portcullis_manage::{Entry, Filter, Kind, Origin, Parameters, Result};

use crate::view::words::{counted, prose};
use crate::view::{Icon, Page, Section, parts};
use crate::visit::{Visit, unless_hidden};
use crate::web::{Reply, Url};

fn field<'e>(template: &'e Entry, key: &str) -> Option<&'e str> {
    template.object.root().at(&["spec", key]).as_str()
}

fn category(template: &Entry) -> &str {
    field(template, "category").unwrap_or("Other")
}

pub(crate) async fn show(visit: &Visit) -> Result<Reply> {
    let (kind, query) = (Kind::PolicyTemplate, &visit.query);
    let all = visit.all(kind, &Filter::default()).await?;
    let filter = Filter {
        search: query.given("search"),
        provider: query.given("provider"),
        ..Filter::default()
    };
    let mut found = visit.all(kind, &filter).await?;
    let wanted = query.given("category");
    found.retain(|template| {
        wanted.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(category(template)))
    });
    found.sort_by(|a, b| category(a).cmp(category(b)));
    let rules = unless_hidden(visit.all(Kind::Rule, &Filter::default()).await)?.unwrap_or_default();
    let mut uses = HashMap::<_, usize>::new();
    for template in rules.iter().filter_map(|rule| rule.template.as_ref()) {
        *uses.entry(template).or_default() += 1;
    }

    let categories = Vec::from_iter(BTreeSet::from_iter(all.iter().map(category)));
    let providers = all.iter().flat_map(|template| &template.providers).map(String::as_str);
    let providers = Vec::from_iter(BTreeSet::from_iter(providers));
    let may_create = visit.may("create", kind, "").await;
    let actions = html! {
        @if may_create { a.button href=(Url::blank(kind)) { (Icon::Plus) "New template" } }
    };
    let lead = "Pick a template, see what it would deny, then switch it on.";
    let content = html! {
        (parts::heading("Catalogue", lead, actions))
        (parts::filters(visit, html! {
            (parts::text_filter(visit, "search", "Search the catalogue"))
            (parts::choice_filter(visit, "category", "Any category", &categories))
            (parts::choice_filter(visit, "provider", "Any provider", &providers))
        }))
        div #results data-region {
            (parts::count(found.len(), ["template", "templates"]))
            @if found.is_empty() { div.card { (parts::nothing_matches(visit)) } }
            ul.tiles {
                @for template in &found { (tile(template, uses.get(&template.id).copied().unwrap_or(0))) }
            }
        }
    };
    Ok(Page::new(Section::Catalogue, "Catalogue", content).into())
}

fn tile(template: &Entry, uses: usize) -> Markup {
    let description = field(template, "description").unwrap_or("");
    html! {
        li.card.tile {
            span.shelf { (category(template)) }
            h2 {
                a href=(Url::object(Kind::PolicyTemplate, &template.id)) {
                    (field(template, "title").unwrap_or(&template.id))
                }
            }
            p { (prose(description.split_inclusive(". ").next().unwrap_or(""))) }
            div {
                @for provider in &template.providers { span.tag { (provider) } }
                @if template.origin != Origin::BuiltIn { span.tag { "yours" } }
                @if template.state != "Active" { (parts::badge(&template.state)) }
                @if uses > 0 { span.badge.good { (counted(uses, "rule")) } }
            }
        }
    }
}
