//! One rule: a stored one, a new one for a policy, or a new one straight from a template.

use maud::{Markup, html};
use portcullis_manage::{Entry, Error, Filter, Kind, Parameters, Result};
use serde_json::{Value as Json, json};

use super::editing::{self, Done, Edit, Frame, Shows, Stored};
use super::rule_form::{RuleForm, Surroundings};
use crate::form;
use crate::view::objects::subheading;
use crate::view::words::text;
use crate::view::{Page, parts};
use crate::visit::Visit;
use crate::web::{Reply, Url};

const KIND: Kind = Kind::Rule;

fn spec_of(entry: &Entry) -> Json {
    entry.object.root().get("spec").to_json()
}

/// The spec that has a policy's schema and default match, or `null` if it cannot be read.
async fn logic_of(visit: &Visit, policy: Option<Entry>) -> Result<Json> {
    let holder = match policy.as_ref().and_then(|policy| policy.template.as_ref()) {
        Some(template) => visit.find(Kind::PolicyTemplate, template).await?,
        None => policy,
    };
    Ok(holder.as_ref().map(spec_of).unwrap_or_default())
}

/// The one that a policy gets unless it names another.
pub(super) fn usual_provider(template: &Entry) -> Option<String> {
    let offered = &template.providers;
    offered.iter().find(|name| *name == "cel").or(offered.first()).cloned()
}

pub(crate) async fn show(visit: &Visit, id: &str) -> Result<Reply> {
    let stored = Stored::open(visit, KIND, id).await?;
    if let Some(stored) = stored.as_ref().filter(|stored| !stored.shown.is_own()) {
        return Ok(stored.shown.url().join("yaml").into());
    }
    let [_, start] = form::opened(Stored::fresh(stored.as_ref()), &visit.form)?;
    let policy = text(&start["spec"]["policy"]);
    let logic = logic_of(visit, visit.find(Kind::Policy, policy).await?).await?;
    let form = RuleForm::new(visit, &logic, false);
    let draft = form.draft(visit, Stored::fresh(stored.as_ref()))?;
    let edit = Edit::of_form(visit, KIND, &draft, &[]);
    let Some(stored) = stored else { return Ok(edit.offer_again(id)) };
    let done = stored.act(&edit).await;
    if let Ok(Done::Left(reply)) = done {
        return Ok(reply);
    }
    let (shown, shows) = (&stored.shown, Shows::of(&done));
    let surroundings = Surroundings {
        shows,
        provider: html! {
            p.help {
                "It uses the policy " a href=(Url::object(Kind::Policy, policy)) { (policy) }
                ". See its "
                a href=(Url::new("/rejections").with("rule", id)) { "rejections" } " and its "
                a href=(Url::new("/findings").with("rule", id)) { "audit findings" } "."
            }
        },
        buttons: html! {
            @if shown.may_update { button.primary name="intent" value="save" { "Save" } }
        },
        manifests: &[],
        is_locked: !shown.may_update,
    };
    let form = form.render(visit, &draft, surroundings).await;
    let content = stored.frame(&edit, "preview", html! {}).await.around(visit, form);
    Ok(Page::new(KIND, id, content).failing(shows.error).into())
}

pub(crate) async fn for_policy(visit: &Visit) -> Result<Reply> {
    let Some(id) = visit.query.given("policy") else { return Ok(Url::new("/catalogue").into()) };
    let logic = logic_of(visit, Some(visit.get(Kind::Policy, &id).await?)).await?;
    let title = format!("New rule for {id}");
    let heading = subheading(KIND, &title, text(&logic["description"]), "");
    let start =
        Start { name: &id, logic: &logic, policy: &id, new_policy: None, provider: html! {} };
    start.answer(visit, heading, |content| Page::new(KIND, &title, content)).await
}

pub(crate) async fn from_template(visit: &Visit, id: &str) -> Result<Reply> {
    let kind = Kind::PolicyTemplate;
    let template = visit.get(kind, id).await?;
    let (logic, offered) = (spec_of(&template), &template.providers);
    let usual = usual_provider(&template);
    let provider = visit.form.given("provider").or(usual.clone()).unwrap_or_default();
    if !offered.contains(&provider) {
        return Err(Error::parameter("provider", "is not one that this template offers"));
    }
    // A policy that is there already will do, unless it is off and so would suspend the rule.
    let (template, state) = (Some(id.to_owned()), Some("Active".into()));
    let filter = Filter { template, provider: Some(provider.clone()), state, ..Filter::default() };
    let (policy, new_policy) = match visit.all(Kind::Policy, &filter).await?.into_iter().next() {
        Some(policy) => (policy.id, None),
        None => {
            let wanted = if usual.as_ref() == Some(&provider) {
                id.into()
            } else {
                format!("{id}-{provider}")
            };
            let name = editing::free_name(visit, Kind::Policy, &wanted).await?;
            let spec = json!({"template": id, "provider": provider});
            (name.clone(), Some(editing::new_object(Kind::Policy, &name, &spec)))
        }
    };
    let provider = html! {
        div.field {
            label for="provider" { "Provider" }
            select #provider name="provider" {
                @for name in offered { option selected[*name == provider] { (name) } }
            }
            p.help { "The language that its logic runs in." }
        }
    };
    let title = logic["title"].as_str().unwrap_or(id);
    let source = html! { a.button href=(Url::object(kind, id).join("yaml")) { "View source" } };
    let heading = subheading(kind, title, text(&logic["description"]), source);
    let start = Start { name: id, logic: &logic, policy: &policy, new_policy, provider };
    start.answer(visit, heading, |content| Page::new(kind, title, content)).await
}

/// What a new rule starts from.
struct Start<'a> {
    name: &'a str,
    logic: &'a Json,
    policy: &'a str,
    /// The policy, if it has to be created too.
    new_policy: Option<Json>,
    provider: Markup,
}

impl Start<'_> {
    async fn answer(
        self,
        visit: &Visit,
        top: Markup,
        page: impl FnOnce(Markup) -> Page,
    ) -> Result<Reply> {
        let name = editing::free_name(visit, KIND, self.name).await?;
        let form = RuleForm::new(visit, self.logic, true);
        let mut draft = form.draft(visit, editing::new_object(KIND, &name, &json!({})))?;
        draft.object["spec"]["policy"] = self.policy.into();
        let edit = Edit::of_form(visit, KIND, &draft, self.new_policy.as_slice());
        let done = edit.create(Some(visit.intent() == "enable")).await;
        if let Ok(Done::Left(reply)) = done {
            return Ok(reply);
        }
        let may_create = visit.may("create", KIND, "").await
            && (self.new_policy.is_none() || visit.may("create", Kind::Policy, "").await);
        let manifests: Vec<_> = self.new_policy.into_iter().chain([draft.object.clone()]).collect();
        let shows = Shows::of(&done);
        let surroundings = Surroundings {
            shows,
            provider: self.provider,
            buttons: html! {
                @if may_create {
                    button.primary name="intent" value="enable" { "Enable rule" }
                    button name="intent" value="save" { "Save switched off" }
                } @else {
                    (parts::note("plain", "Read-only: you may preview this rule, but not create it."))
                }
            },
            manifests: &manifests,
            is_locked: false,
        };
        let form = form.render(visit, &draft, surroundings).await;
        let content = Frame { key: visit.here(), intent: "preview", top }.around(visit, form);
        Ok(page(content).failing(shows.error).into())
    }
}
