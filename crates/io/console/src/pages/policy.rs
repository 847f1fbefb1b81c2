//! One policy, and its rules.

use maud::{Markup, html};
use portcullis_manage::{Collection, Filter, Kind, Result};

use super::editing::{self, Done, Edit, Shows, Stored};
use super::lists;
use crate::form::{self, Draft, Field, Rendering, Scalar, Widget};
use crate::view::objects::Shown;
use crate::view::words::{items, text};
use crate::view::{Icon, Page, parts};
use crate::visit::{Visit, unless_hidden};
use crate::web::{Reply, Url};

const KIND: Kind = Kind::Policy;

pub(crate) async fn show(visit: &Visit, id: &str) -> Result<Reply> {
    let stored = Stored::open(visit, KIND, id).await?;
    if let Some(Stored { shown, .. }) = stored.as_ref().filter(|stored| !stored.shown.is_own()) {
        let (heading, rules) = (shown.heading("settings").await, rules(shown).await?);
        return Ok(Page::new(KIND, shown.name(), html! { (heading) (rules) }).into());
    }
    let [_, start] = form::opened(Stored::fresh(stored.as_ref()), &visit.form)?;
    let template = match start["spec"]["template"].as_str() {
        Some(name) => visit.find(Kind::PolicyTemplate, name).await?,
        None => None,
    };
    let mut fields = vec![Field::text("spec.description", "Description")];
    fields.extend(template.iter().map(|template| {
        let provider = Widget::One(Scalar::OneOf(template.providers.clone()));
        Field::new("spec.provider", "Provider", provider)
            .or(super::rule::usual_provider(template))
            .help("Which of the template's implementations runs.")
    }));
    let draft = Draft::new(Stored::fresh(stored.as_ref()), &fields, &visit.form)?;
    let edit = Edit::of_form(visit, KIND, &draft, &[]);
    let Some(stored) = stored else { return Ok(edit.offer_again(id)) };
    let done = stored.act(&edit).await;
    if let Ok(Done::Left(reply)) = done {
        return Ok(reply);
    }
    let (shown, error) = (&stored.shown, Shows::of(&done).error);
    let form = Rendering { draft: &draft, error, knowledge: visit.service.knowledge() };
    let content = html! {
        (parts::refusal(error)) (form.base())
        fieldset.stack.narrow disabled[!shown.may_update] {
            (editing::section("Policy", html! {
                (form.fields(&fields))
                p.help {
                    @if let Some(template) = &template {
                        "Its logic is that of the template "
                        @let source = Url::object(Kind::PolicyTemplate, &template.id).join("yaml");
                        a href=(source) { (template.id) } "."
                    } @else {
                        "Its logic is in its YAML."
                    }
                }
            }))
            @if shown.may_update {
                div.actions { button.primary name="intent" value="save" { "Save" } }
            }
        }
    };
    let intent = if shown.may_update { "save" } else { "refresh" };
    let frame = stored.frame(&edit, intent, rules(shown).await?).await;
    Ok(Page::new(KIND, id, frame.around(visit, content)).failing(error).into())
}

async fn rules(shown: &Shown<'_>) -> Result<Markup> {
    let (visit @ Visit { service, caller, .. }, id) = (shown.visit, &shown.entry.id);
    let (of_policy, filter) = (Collection::rules_of(id), Filter::default());
    let rules = unless_hidden(service.list(caller, &of_policy, &filter, visit.paging()?).await)?;
    let (total, rules) = rules.map(|page| (page.total, page.items)).unwrap_or_default();
    let may_update = visit.may("update", Kind::Rule, "").await;
    let rules: Vec<_> =
        rules.into_iter().map(|rule| Shown::new(visit, Kind::Rule, rule, may_update)).collect();
    let may_add = shown.is_own() && visit.may("create", Kind::Rule, "").await;
    let add = html! {
        @if may_add {
            a.button.small href=(Url::blank(Kind::Rule).with("policy", id)) {
                (Icon::Plus) "Add a rule"
            }
        }
    };
    let kinds: Vec<_> = items(&shown.spec["kinds"]).iter().map(text).collect();
    let table = html! {
        @if !rules.is_empty() { (lists::table(Kind::Rule, &rules)) }
        @else if !kinds.is_empty() {
            p.blank { "A guard needs no rule. This one is for " (kinds.join(", ")) "." }
        }
        @else { p.blank { "No rule that you may see puts this policy to work." } }
    };
    Ok(html! {
        div #results .above data-region data-refresh {
            (parts::panel("Rules", add, table)) (parts::pager(visit, &visit.here(), total))
        }
    })
}
