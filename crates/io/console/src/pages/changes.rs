//! The changes that take one button: a switch, an action, a deletion.

use std::collections::HashSet;

use maud::html;
use portcullis_manage::{Cascade, Collection, Entry, Error, Filter, Kind, Result, Submitted};
use portcullis_value::Value;

use super::editing;
use crate::view::objects::{noun, subheading};
use crate::view::words::counted;
use crate::view::{Page, parts};
use crate::visit::{Visit, unless_hidden};
use crate::web::{Reply, Url};

fn back(visit: &Visit) -> Reply {
    Url::local(visit.form.text("back")).into()
}

pub(crate) async fn switch(visit: &Visit, kind: Kind, id: &str) -> Result<Reply> {
    let is_on = visit.form.text("enabled").parse();
    let is_on = is_on.map_err(|_| Error::parameter("enabled", "must be true or false"))?;
    visit.service.set_enabled(&visit.caller, &kind.into(), id, is_on).await?;
    Ok(back(visit))
}

pub(crate) async fn set_action(visit: &Visit, kind: Kind, id: &str) -> Result<Reply> {
    let mut rule = editing::editable(&visit.get(kind, id).await?);
    if let Some(spec) = rule["spec"].as_object_mut() {
        spec.insert("action".into(), visit.form.text("to").into());
    }
    let rule = Submitted::from_json(&rule)?;
    visit.service.update(&visit.caller, &kind.into(), id, &rule).await?;
    Ok(back(visit))
}

/// The rules of a policy that the caller may see. Nothing else has any.
pub(super) async fn rules_of(visit: &Visit, kind: Kind, id: &str) -> Result<Vec<Entry>> {
    if kind != Kind::Policy {
        return Ok(Vec::new());
    }
    let rules = visit.all(Collection::rules_of(id), &Filter::default()).await;
    Ok(unless_hidden(rules)?.unwrap_or_default())
}

/// The exceptions that name an object, or one of the rules that go with it.
async fn exceptions_naming(
    visit: &Visit,
    kind: Kind,
    id: &str,
    rules: &[&str],
) -> Result<Vec<Entry>> {
    let rules: HashSet<_> = rules.iter().copied().collect();
    let is_named = |entry: Value<'_>| {
        let [rule, policy] = ["name", "policy"].map(|key| entry.get(key).text());
        match kind {
            Kind::Rule | Kind::NamespaceRule => rule == id,
            Kind::Policy => policy == id || rules.contains(rule),
            Kind::PolicyTemplate | Kind::Exception | Kind::ExceptionRequest => false,
        }
    };
    let all = unless_hidden(visit.all(Kind::Exception, &Filter::default()).await)?;
    let mut all = all.unwrap_or_default();
    all.retain(|exception| exception.object.root().at(&["spec", "rules"]).items().any(is_named));
    Ok(all)
}

/// A GET asks, and a POST does it.
pub(crate) async fn delete(visit: &Visit, kind: Kind, id: &str) -> Result<Reply> {
    let Visit { service, caller, form, .. } = visit;
    service.permit(caller, "delete", kind, id).await?;
    let mut error = None;
    if visit.is_post {
        let shown = form.text("cascade").split_whitespace().map(String::from).collect();
        let cascade = if form.has("cascade") { Cascade::Only(shown) } else { Cascade::None };
        match service.delete(caller, &kind.into(), id, cascade).await {
            Ok(()) => {
                let list = Url::list(kind).with("namespace", kind.split_id(id).0);
                return Ok(list.with("done", "deleted").into());
            }
            Err(refusal) => error = Some(refusal),
        }
    }
    let (entry, rules) = (visit.get(kind, id).await?, rules_of(visit, kind, id).await?);
    let rules: Vec<_> = rules.iter().map(|rule| &*rule.id).collect();
    let exceptions = exceptions_naming(visit, kind, id, &rules).await?;
    let title = format!("Delete the {} {id}?", noun(kind));
    let content = html! {
        (subheading(kind, &title, "", ""))
        (parts::refusal(error.as_ref()))
        form #deletion .card.padded.narrow method="post" action=(visit.here()) autocomplete="off" {
            (visit.proof())
            p {
                (consequence(kind, &entry)) " Its history can bring it back for a while, and you can "
                a href=(Url::object(kind, id).join("export")) {
                    "export it" @if !rules.is_empty() { " with its rules" }
                }
                " first."
            }
            @if !rules.is_empty() {
                div.field {
                    label.tick {
                        input type="checkbox" name="cascade" value=(rules.join(" ")) required;
                        "Delete its " (counted(rules.len(), "rule")) " too"
                    }
                    p.help { (rules.join(", ")) }
                }
            }
            @if !exceptions.is_empty() {
                p #exceptions {
                    "These exceptions name what is deleted. They stay, and will cover any new rule "
                    "of the same name:"
                    @for exception in &exceptions {
                        " " a href=(Url::object(Kind::Exception, &exception.id)) { (exception.id) }
                    }
                }
            }
            div.actions {
                button.primary.danger { "Delete" }
                a.button href=(Url::object(kind, id)) { "Keep it" }
            }
        }
    };
    Ok(Page::new(kind, &title, content).failing(error.as_ref()).into())
}

fn consequence(kind: Kind, entry: &Entry) -> &'static str {
    match kind {
        _ if matches!(&*entry.state, "Disabled" | "Suspended" | "Expired") => {
            "It is not active now."
        }
        Kind::Rule | Kind::NamespaceRule | Kind::Policy => "What it denies now will be admitted.",
        Kind::ExceptionRequest => "An approval that it has got stays in force until it ends.",
        Kind::Exception => "The requests that it covers will be judged by the rules again.",
        Kind::PolicyTemplate => "It will leave the catalogue.",
    }
}
