//! One exception, or a new one, which may be drafted from a rejection or a finding.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use portcullis_admission::{ObjectName, ObjectRef};
use portcullis_manage::{Entry, ExceptionDraft, Filter, GroupKind, Kind, Parameters, Result};

use super::editing::{self, Done, Edit, Frame, Shows, Stored};
use super::impact;
use crate::form::{Column, Draft, Field, Rendering, Scalar, Widget};
use crate::view::objects::{EDITOR_FORM, ended_note, subheading};
use crate::view::{Page, parts};
use crate::visit::{Visit, unless_hidden};
use crate::web::{Params, Reply};

const KIND: Kind = Kind::Exception;
const LISTS: [(&str, &str); 8] = [
    ("namespaces", "Namespaces"),
    ("namespacePatterns", "Namespace patterns"),
    ("names", "Names"),
    ("namePatterns", "Name patterns"),
    ("kinds", "Kinds"),
    ("users", "Users"),
    ("subresources", "Subresources"),
    ("operations", "Operations"),
];
const USUAL_SPAN: SignedDuration = SignedDuration::from_hours(7 * 24);
/// For the preview that a draft opens with. Its button gives it the usual time.
const FIRST_PREVIEW_LIMIT: Duration = Duration::from_secs(3);

struct Fields {
    about: Vec<Field>,
    scope: Vec<Field>,
}

async fn names(visit: &Visit, kind: Kind) -> Result<Vec<String>> {
    let all = unless_hidden(visit.all(kind, &Filter::default()).await)?.unwrap_or_default();
    let name = |entry: &Entry| entry.object.root().at(&["metadata", "name"]).text().to_owned();
    Ok(BTreeSet::from_iter(all.iter().map(name)).into_iter().collect())
}

impl Fields {
    async fn new(visit: &Visit, is_new: bool) -> Result<Self> {
        let rules = Widget::Rows(vec![
            Column { suggestions: names(visit, Kind::Rule).await?, ..Column::text("name", "Rule") },
            Column {
                suggestions: names(visit, Kind::Policy).await?,
                ..Column::text("policy", "Or every rule of the policy")
            },
        ]);
        let about = is_new.then(editing::name_field).into_iter().chain([
            Field::text("spec.reason", "Reason")
                .required()
                .help("For whoever wonders later why this was let through."),
            Field::new("spec.expiresAt", "Ends", Widget::Time).help("In UTC. If empty, never."),
            Field::new("spec.rules", "Rules to waive", rules).required(),
        ]);
        let lists = LISTS.map(|(key, label)| Field::lines(&format!("spec.match.{key}"), label));
        let labels = Widget::Pairs(Scalar::Text);
        let labels = Field::new("spec.match.labelSelector.matchLabels", "Labels", labels)
            .help("For a rule about pods, a label of the template covers a workload and its pods.");
        Ok(Self { about: about.collect(), scope: lists.into_iter().chain([labels]).collect() })
    }

    fn draft(&self, fresh: serde_json::Value, sent: &Params) -> Result<Draft> {
        Draft::new(fresh, self.about.iter().chain(&self.scope), sent)
    }

    fn render(
        &self,
        visit: &Visit,
        draft: &Draft,
        shows: Shows<'_>,
        button: Option<&str>,
    ) -> Markup {
        let form = Rendering { draft, error: shows.error, knowledge: visit.service.knowledge() };
        let shown = [&LISTS.map(|(key, _)| key)[..], &["labelSelector"]].concat();
        html! {
            (parts::refusal(shows.error)) (form.base())
            div.split {
                fieldset.stack disabled[button.is_none()] {
                    (editing::section("Exception", form.fields(&self.about)))
                    (editing::section("Requests that it covers", html! {
                        p.help {
                            "Everything that is filled in must hold. "
                            "Lists have one entry a line, and patterns are RE2."
                        }
                        div.paired { (form.fields(&self.scope)) }
                        (also_covered(&draft.object["spec"]["match"]))
                        (editing::unshown(&draft.object["spec"]["match"], &shown))
                    }))
                }
                @if let Some(label) = button {
                    div.aside.stack {
                        (impact::panel(KIND, "Preview what it covers", shows.preview))
                        div.actions { button.primary name="intent" value="save" { (label) } }
                    }
                }
            }
        }
    }
}

/// Neither a label nor a name proves whose an object is.
pub(super) fn also_covered(matching: &serde_json::Value) -> Markup {
    html! {
        @if !matching["labelSelector"].is_null() {
            p.help.also {
                "It also covers whatever else has these labels, now or later. "
                "With the kind Pod, that includes the pod template of any workload."
            }
        }
        @if !matching["namePatterns"].is_null() {
            p.help.also {
                "It also covers whatever else has a name that fits, such as a Pod that is named by hand."
                @if !matching["conditions"].is_null() {
                    " Its conditions must hold too: a draft's give each kind its own names."
                }
            }
        }
    }
}

pub(crate) async fn show(visit: &Visit, id: &str) -> Result<Reply> {
    let (stored, fields) = (Stored::open(visit, KIND, id).await?, Fields::new(visit, false).await?);
    let draft = fields.draft(Stored::fresh(stored.as_ref()), &visit.form)?;
    let edit = Edit::of_form(visit, KIND, &draft, &[]);
    let Some(stored) = stored else { return Ok(edit.offer_again(id)) };
    let done = stored.act(&edit).await;
    if let Ok(Done::Left(reply)) = done {
        return Ok(reply);
    }
    let shows = Shows::of(&done);
    let form = fields.render(visit, &draft, shows, stored.shown.may_update.then_some("Save"));
    let content = stored.frame(&edit, "preview", html! {}).await.around(visit, form);
    Ok(Page::new(KIND, id, content).failing(shows.error).into())
}

/// A draft for what the address points at.
async fn proposal(visit: &Visit) -> Result<ExceptionDraft> {
    let Visit { service, caller, query, .. } = visit;
    if let Some(id) = query.given("rejection") {
        return service.exception_for_decision(caller, &id).await;
    }
    let Some(rule) = query.given("rule") else { return Ok(ExceptionDraft::default()) };
    let kind = GroupKind { group: query.text("group").into(), kind: query.text("kind").into() };
    let name = ObjectName::new(query.text("namespace"), query.text("name"));
    service.exception_for_finding(caller, &rule, ObjectRef { kind, name }).await
}

pub(crate) async fn blank(visit: &Visit) -> Result<Reply> {
    visit.service.permit(&visit.caller, "create", KIND, "").await?;
    // A form that is sent has all it needs, even if the rejection has been forgotten since.
    let ExceptionDraft { name, mut spec, left_out } =
        if visit.is_post { ExceptionDraft::default() } else { proposal(visit).await? };
    let is_drafted = !spec.is_empty();
    spec.insert("expiresAt".into(), format!("{:.0}", Timestamp::now() + USUAL_SPAN).into());
    let name = editing::free_name(visit, KIND, &name).await?;
    let (fresh, fields) =
        (editing::new_object(KIND, &name, &spec.into()), Fields::new(visit, true).await?);
    let draft = fields.draft(fresh.clone(), &visit.form)?;
    let mut done = Edit::of_form(visit, KIND, &draft, &[]).create(None).await;
    if let Ok(Done::Left(reply)) = done {
        return Ok(reply);
    }
    if is_drafted {
        let reasoned = fields.draft(fresh, &Params::default().with("spec.reason", "A draft."))?;
        let edit = Edit::of_form(visit, KIND, &reasoned, &[]);
        // Nothing has been typed yet, so an error can wait for the button.
        if let Ok(preview) = edit.preview(None, Some(FIRST_PREVIEW_LIMIT)).await {
            done = Ok(Done::Previewed(preview.into()));
        }
    }
    let as_yaml = html! { button form=(EDITOR_FORM) name="intent" value="yaml" { "Write YAML" } };
    let top = html! {
        (subheading(KIND, "New exception", "Check what it covers: it takes effect at once.", as_yaml))
        (ended_note(&draft.object["spec"]))
        @for (rule, why) in &left_out { (no_exception(rule, why)) }
    };
    let (frame, shows) = (Frame { key: visit.here(), intent: "preview", top }, Shows::of(&done));
    let content =
        frame.around(visit, fields.render(visit, &draft, shows, Some("Create exception")));
    Ok(Page::new(KIND, "New exception", content).failing(shows.error).into())
}

/// `why` reads on from the rule's name.
pub(super) fn no_exception(rule: &str, why: &str) -> Markup {
    parts::note("caution", html! { "No exception can waive " strong { (rule) } ": it " (why) "." })
}
