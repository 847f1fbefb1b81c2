//! The form of a rule, with the namespaces that it selects and its impact beside it.

use maud::{Markup, html};
use portcullis_manage::{Code, Kind, Result, Selection, Submitted};
use serde_json::Value as Json;

use super::editing::{self, Shows};
use super::impact;
use crate::form::{Draft, Field, Rendering, Scalar, Widget, parameter_fields};
use crate::view::words::{items, number, text};
use crate::view::{parts, source};
use crate::visit::Visit;

const ACTIONS: &[(&str, &str)] =
    &[("deny", "Deny the request"), ("warn", "Admit with a warning"), ("audit", "Only record it")];
const FAILURE_POLICIES: &[(&str, &str)] =
    &[("Fail", "Count it as a violation"), ("Ignore", "Admit it, with a warning")];
const NAMESPACE_KEYS: [[&str; 2]; 2] =
    [["namespaces", "namespacePatterns"], ["excludedNamespaces", "excludedNamespacePatterns"]];
/// The hidden field with the schema that the parameters' controls were made from.
const SCHEMA: &str = "schema";
const MAX_CHIPS: usize = 60;

pub(super) struct RuleForm {
    name: Vec<Field>,
    action: Vec<Field>,
    parameters: Vec<Field>,
    namespaces: Vec<Field>,
    more: Vec<Field>,
    /// The policy's, for whatever the rule's own does not say.
    default_match: Json,
    schema: Json,
}

/// What a page puts into the form.
pub(super) struct Surroundings<'a> {
    pub(super) shows: Shows<'a>,
    /// Shown after the first fields.
    pub(super) provider: Markup,
    pub(super) buttons: Markup,
    /// The objects that would be stored, if they are new.
    pub(super) manifests: &'a [Json],
    pub(super) is_locked: bool,
}

impl RuleForm {
    /// `logic` is the spec of the template, or of a policy that has its own source.
    pub(super) fn new(visit: &Visit, logic: &Json, is_new: bool) -> Self {
        let name = Vec::from_iter(is_new.then(editing::name_field));
        let action = vec![
            Field::new("spec.action", "When it is broken", Widget::Choice(ACTIONS)).or("deny"),
        ];
        let kinds: Vec<_> = items(&logic["match"]["kinds"]).iter().map(text).collect();
        let namespaces = vec![
            Field::lines("spec.match.namespacePatterns", "Patterns").example("team-.*"),
            Field::lines("spec.match.namespaces", "Names"),
            Field::lines("spec.match.excludedNamespacePatterns", "Except patterns")
                .example(".*-sandbox"),
            Field::lines("spec.match.excludedNamespaces", "Except names"),
        ];
        let more = vec![
            Field::text("spec.description", "Description"),
            Field::lines("spec.match.kinds", "Kinds")
                .example(&kinds.join("\n"))
                .help("If empty, those of the policy."),
            Field::new(
                "spec.match.labelSelector.matchLabels",
                "Only with these labels",
                Widget::Pairs(Scalar::Text),
            ),
            Field::new(
                "spec.failurePolicy",
                "When it reaches no verdict",
                Widget::Choice(FAILURE_POLICIES),
            )
            .or("Fail"),
            Field::new(
                "spec.newViolationsOnly",
                "New violations only",
                Widget::One(Scalar::Boolean),
            )
            .or(false)
            .help("An update may keep the violations that the stored object has."),
        ];
        // What was typed can be read only by that schema, even if the policy has gone since.
        let carried = serde_json::from_str(visit.form.raw(SCHEMA));
        let schema = carried.unwrap_or_else(|_| logic["parameterSchema"].clone());
        let (parameters, default_match) = (parameter_fields(&schema), logic["match"].clone());
        Self { name, action, parameters, namespaces, more, default_match, schema }
    }

    pub(super) fn draft(&self, visit: &Visit, fresh: Json) -> Result<Draft> {
        let groups = [&self.name, &self.action, &self.parameters, &self.namespaces, &self.more];
        Draft::new(fresh, groups.into_iter().flatten(), &visit.form)
    }

    async fn selection(&self, visit: &Visit, rule: &Json) -> Result<Selection> {
        let mut matching = rule["spec"]["match"].as_object().cloned().unwrap_or_default();
        for keys in NAMESPACE_KEYS.iter().map(|keys| &keys[..]).chain([&["namespaceSelector"][..]])
        {
            if !keys.iter().any(|key| matching.contains_key(*key)) {
                let given =
                    |key: &&str| Some(((*key).to_owned(), self.default_match.get(key)?.clone()));
                matching.extend(keys.iter().filter_map(given));
            }
        }
        visit
            .service
            .select_namespaces(&visit.caller, &Submitted::from_json(&matching.into())?)
            .await
    }

    pub(super) async fn render(
        &self,
        visit: &Visit,
        draft: &Draft,
        page: Surroundings<'_>,
    ) -> Markup {
        let selection = self.selection(visit, &draft.object).await;
        let knowledge = visit.service.knowledge();
        let form = Rendering { draft, error: page.shows.error, knowledge };
        let shown = [NAMESPACE_KEYS.as_flattened(), &["kinds", "labelSelector"]].concat();
        let manifests: Vec<_> =
            page.manifests.iter().map(|manifest| knowledge.to_yaml(manifest)).collect();
        html! {
            (parts::refusal(page.shows.error)) (form.base())
            input type="hidden" name=(SCHEMA) value=(self.schema.to_string());
            div.split {
                fieldset.stack disabled[page.is_locked] {
                    (editing::section("Rule", html! {
                        div.paired {
                            (form.fields(&self.name)) (page.provider) (form.fields(&self.action))
                        }
                    }))
                    @if !self.parameters.is_empty() {
                        (editing::section("Parameters", form.fields(&self.parameters)))
                    }
                    (editing::section("Namespaces", html! {
                        p.help {
                            "One a line. Patterns are RE2, for whole names. "
                            "With none, it applies everywhere."
                        }
                        div.paired { (form.fields(&self.namespaces)) }
                        div #namespaces .selection data-region="live" aria-live="polite" {
                            (selected(&selection))
                        }
                    }))
                    details.card open[form.any_matters(&self.more)] {
                        summary { "More settings" }
                        div.fields { (form.fields(&self.more)) }
                    }
                    (editing::unshown(&draft.object["spec"]["match"], &shown))
                    @if !manifests.is_empty() {
                        details.card {
                            summary { "As YAML, for your repository" }
                            div #manifests data-region="live" {
                                @match draft.finished() {
                                    Ok(_) => (source::listing(&manifests.join("---\n"))),
                                    Err(error) => p.blank { (error.message) },
                                }
                            }
                        }
                    }
                }
                div.aside.stack {
                    (impact::panel(Kind::Rule, "Preview impact", page.shows.preview))
                    div.actions { (page.buttons) }
                }
            }
        }
    }
}

fn selected(selection: &Result<Selection>) -> Markup {
    let Selection { selected, exempt, others } = match selection {
        Ok(selection) => selection,
        Err(error) if error.code == Code::Invalid => {
            return html! {
                p.error { (error.details.first().map_or(&error.message, |detail| &detail.message)) }
            };
        }
        Err(error) => return html! { p.help { "Matches cannot be shown: " (error.message) "." } },
    };
    let total = selected.len() + exempt.len() + others.len();
    let groups =
        [("selected", "", selected), ("exempt", " (exempt)", exempt), ("other", "", others)];
    html! {
        @if total == 0 {
            p.help { "This server knows no namespaces, so matches cannot be shown." }
        } @else {
            p {
                strong { "Matches " (number(selected.len())) " of " (number(total)) " namespaces" }
            }
            ul.chips {
                @for (class, suffix, names) in groups {
                    @for name in names.iter().take(MAX_CHIPS) {
                        li.(class) {
                            @if class == "other" { span.unseen { "not " } } (name) (suffix)
                        }
                    }
                    @if names.len() > MAX_CHIPS {
                        li.(class) { "and " (number(names.len() - MAX_CHIPS)) " more" }
                    }
                }
            }
        }
    }
}
