//! An evaluation: the verdict, the lines at fault, the mutations, and why each rule matched or not.

use maud::{Markup, html};
use portcullis_admission::{Action, Operation, Violation};
use portcullis_manage::Evaluation;
use portcullis_offline::{Outcome, RuleMatch};
use portcullis_value::{Counterparts, Document};

use super::playground::EDITOR;
use crate::view::parts::{self, badge, note, panel, problem};
use crate::view::words::{counted, number, qualified};
use crate::view::{Icon, source};
use crate::visit::Visit;

const MAX_VIOLATIONS: usize = 100;

/// Whether a violation is about something that the text does not have. The nearest line that it does
/// have is not at fault then. A field that is missing everywhere belongs at that line.
fn is_from_elsewhere(outcome: &Outcome, violation: &Violation) -> bool {
    let Some(field) = &violation.field else { return false };
    let (judged, text) = (outcome.subject_of(violation), outcome.manifest.document.root());
    let written = if outcome.manifest.is_review() { text.at(&["request", "object"]) } else { text };
    let Ok(counterpart) = Counterparts::new(judged, written).of(field) else { return true };
    counterpart.value_in(written).is_null()
        && (outcome.operation == Operation::Delete || !field.value_in(judged).is_null())
}

fn line_of(outcome: &Outcome, violation: &Violation) -> Option<usize> {
    let place = outcome.place_of(violation).filter(|_| !is_from_elsewhere(outcome, violation));
    place.filter(|place| place.file.name == outcome.manifest.file.name).map(|place| place.line())
}

pub(super) fn lines_at_fault(evaluations: &[Evaluation]) -> Vec<usize> {
    let lines = evaluations.iter().flat_map(|Evaluation { outcome, .. }| {
        outcome.decision.violations.iter().filter_map(|violation| line_of(outcome, violation))
    });
    lines.collect()
}

/// `count` is how many objects the text has. Denials come first.
pub(super) fn show(visit: &Visit, text: &str, evaluations: &[Evaluation], count: usize) -> Markup {
    let (allowed, denied): (Vec<_>, Vec<_>) =
        evaluations.iter().partition(|one| one.outcome.decision.allowed());
    html! {
        div.stack data-outdates {
            p.outdated { "This is the verdict on an earlier text. Evaluate it again." }
            @if count > 1 {
                p #summary {
                    strong {
                        (number(denied.len())) " of " (counted(evaluations.len(), "object")) " "
                        (parts::outcome("denied", visit.service.is_shadow()).to_lowercase()) "."
                    }
                    @if count > evaluations.len() {
                        " " (number(count - evaluations.len())) " more could not be judged."
                    }
                    span.muted { " Each is judged by itself, against what is stored now." }
                }
            }
            @for evaluation in denied.into_iter().chain(allowed) {
                @let outcome = &evaluation.outcome;
                @let reasons = html! {
                    (mutations(visit, outcome))
                    @if let Some(explained) = &outcome.explanation { (explanation(&explained.rules)) }
                };
                (verdict(visit, text, evaluation, (count > 1).then_some(&reasons)))
                @if count == 1 { (reasons) }
            }
        }
    }
}

/// `folded` goes at the end of its card.
fn verdict(visit: &Visit, text: &str, evaluation: &Evaluation, folded: Option<&Markup>) -> Markup {
    let Evaluation { outcome, withheld } = evaluation;
    let (is_allowed, mut violations) =
        (outcome.decision.allowed(), Vec::from_iter(&outcome.decision.violations));
    violations.sort_by_key(|violation| violation.action != Action::Deny);
    // A violation that only warns is among the warnings too.
    let mut warnings = outcome.decision.warnings();
    warnings.retain(|warning| !violations.iter().any(|told| warning.ends_with(&told.message())));
    let name = qualified(&outcome.name.namespace, &outcome.name.name);
    html! {
        section.card {
            div.verdict.good[is_allowed].bad[!is_allowed] {
                (if is_allowed { Icon::Check } else { Icon::Refused })
                @let word = if is_allowed { "allowed" } else { "denied" };
                h2 { (parts::outcome(word, visit.service.is_shadow())) }
                @if outcome.manifest.document.root().at(&["request", "dryRun"]).is_true() {
                    span.tag { "dry run" }
                }
                span {
                    (outcome.operation.as_str().to_lowercase()) " " (outcome.gvk.kind) " "
                    (name)
                }
            }
            ul.violations {
                @for violation in violations.iter().take(MAX_VIOLATIONS) {
                    li.violation {
                        div {
                            (badge(violation.action.as_str()))
                            strong { (violation.rule) }
                        }
                        p { (problem(&violation.message(), violation.field.as_ref().map(ToString::to_string).as_deref())) }
                        @if let Some(line) = line_of(outcome, violation) {
                            (source::excerpt(EDITOR, text, line))
                        } @else if is_from_elsewhere(outcome, violation) {
                            p.help {
                                "This is not in your text. It comes from the stored object, a "
                                "default or a mutation."
                            }
                        }
                    }
                }
                @if violations.len() > MAX_VIOLATIONS {
                    li.violation { "And " (violations.len() - MAX_VIOLATIONS) " more." }
                }
                @for warning in warnings {
                    li.violation { p { (badge("warn")) " " (warning) } }
                }
                @if let Some(reasons) = folded {
                    li.violation { details { summary.muted { "Explain" } div.stack { (reasons) } } }
                }
            }
        }
        @if !withheld.is_empty() {
            (note("caution", html! {
                strong { "The webhook may decide otherwise: some facts could not be read" }
                ul { @for fact in withheld { li { (fact) } } }
            }))
        }
    }
}

fn mutations(visit: &Visit, outcome: &Outcome) -> Markup {
    let patch = outcome.mutations();
    let Some(before) = outcome.submitted().filter(|_| !patch.is_empty()) else { return html! {} };
    let yaml = |object: &Document| visit.service.knowledge().to_yaml(&object.root().to_json());
    let difference = source::difference(&yaml(before), &yaml(&outcome.object));
    panel(
        "Mutations",
        html! { span.muted { (counted(patch.len(), "change")) } },
        html! { div.mutations.fields { (difference) } },
    )
}

fn explanation(rules: &[RuleMatch]) -> Markup {
    let (matched, others): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.matched);
    let content = html! {
        dl.explanation.facts.wide {
            @for rule in &matched {
                dt { strong { (rule.rule) } } dd { span.badge.info { "Matched" } }
            }
            @for rule in &others {
                dt { (rule.rule) } dd.muted { (rule.detail.as_deref().unwrap_or_default()) }
            }
        }
    };
    panel(
        "Explain",
        html! { span.muted { (matched.len()) " of " (counted(rules.len(), "rule")) " matched" } },
        content,
    )
}
