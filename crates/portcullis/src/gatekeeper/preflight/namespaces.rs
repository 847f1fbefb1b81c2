//! The namespaces that only one of the two would leave alone.

use std::collections::BTreeSet;

use portcullis_admission::LabelSelector;
use portcullis_gatekeeper::{Glob, IGNORE_LABEL, Settings};
use portcullis_schema::names::NAME_LABEL;
use portcullis_schema::names::namespace_is;
use portcullis_value::{Document, Value};
use serde_json::json;

use super::report::{Report, some_of};
use super::survey::{Hook, Survey, covers, name_of};
use crate::installation::DEFAULT_NAMESPACE;

const TOPIC: &str = "exempt-namespaces";

pub(super) fn compare(
    survey: &Survey,
    settings: &portcullis_gatekeeper::Settings,
    exempt_namespaces: &BTreeSet<String>,
    no_default_exemptions: bool,
    report: &mut Report,
) {
    let hooks = survey.hooks_in_use().filter(|hook| survey.entries(*hook).next().is_some());
    let hooks = Vec::from_iter(hooks);
    let expected = named_but_missing(survey, &hooks);
    for namespace in survey.namespaces.iter().chain(&expected).map(Document::root) {
        let name = name_of(namespace);
        // It holds nothing but the new installation.
        if name == DEFAULT_NAMESPACE {
            continue;
        }
        let has_label = namespace.at(&["metadata", "labels"]).find(IGNORE_LABEL).is_some();
        let way_back = if name == "kube-system" && !no_default_exemptions {
            Some(format!("--no-default-exemptions --exempt-namespace={DEFAULT_NAMESPACE}"))
        } else if let Some(pattern) =
            exempt_namespaces.iter().find(|pattern| namespace_is(pattern, name))
        {
            Some(format!("leave out --exempt-namespace={pattern}"))
        } else if has_label {
            guard_of_label(survey, namespace, settings, report);
            Some(format!("kubectl label namespace {name} {IGNORE_LABEL}-"))
        } else {
            None
        };
        let open = hooks.iter().filter(|hook| !is_excluded(survey, settings, **hook, name));
        let (judged, skipped): (Vec<Hook>, Vec<Hook>) =
            open.partition(|hook| is_sent(survey, **hook, namespace));
        match (way_back, judged.first(), skipped.first()) {
            (Some(remedy), Some(_), _) => report.differ(
                TOPIC,
                format!("Gatekeeper judges namespace {name}; Portcullis would leave it alone"),
                remedy,
            ),
            (None, None, Some(_)) => report.differ(
                TOPIC,
                format!("Gatekeeper leaves namespace {name} alone; Portcullis would judge it"),
                format!("--exempt-namespace={name}"),
            ),
            (None, Some(_), Some(hook)) => report.differ(
                TOPIC,
                format!("{} leaves namespace {name} alone; Portcullis would not", hook.name()),
                format!("exclude it in the Config, for the process {}", process(*hook)),
            ),
            _ => {}
        }
    }
    hooks.iter().for_each(|hook| other_labels(survey, *hook, report));
}

fn requirements(survey: &Survey, hook: Hook) -> impl Iterator<Item = Value<'_>> {
    survey
        .entries(hook)
        .flat_map(|entry| entry.at(&["namespaceSelector", "matchExpressions"]).items())
}

/// The namespaces that a selector names, and that may yet be made.
fn named_but_missing(survey: &Survey, hooks: &[Hook]) -> Vec<Document> {
    let all = hooks.iter().flat_map(|hook| requirements(survey, *hook));
    all.filter(|requirement| requirement.get("key").text() == NAME_LABEL)
        .flat_map(|requirement| requirement.get("values").items().map(Value::text))
        .filter(|name| {
            !survey.namespaces.iter().any(|namespace| name_of(namespace.root()) == *name)
        })
        .map(|name| json!({"metadata": {"name": name, "labels": {NAME_LABEL: name}}}).into())
        .collect()
}

/// A selector that goes by other labels, or by a list of names to take, also decides about
/// namespaces that nobody has thought of yet.
fn other_labels(survey: &Survey, hook: Hook, report: &mut Report) {
    let tests = requirements(survey, hook)
        .map(|requirement| (requirement.get("key"), requirement.get("operator")));
    let unusual = tests
        .map(|(key, operator)| (key.text(), operator.text()))
        .filter(|test| !matches!(*test, (NAME_LABEL, "NotIn") | (IGNORE_LABEL, "DoesNotExist")));
    let labels = survey
        .entries(hook)
        .flat_map(|entry| entry.at(&["namespaceSelector", "matchLabels"]).entries());
    let keys = some_of(unusual.map(|(key, _)| key).chain(labels.map(|(key, _)| key)));
    if !keys.is_empty() {
        report.differ(
            TOPIC,
            format!("{} chooses namespaces by {keys}; Portcullis would not", hook.name()),
            format!("put that selector in `match.namespaceSelector` of the {}", hook.policies()),
        );
    }
}

fn is_sent(survey: &Survey, hook: Hook, namespace: Value<'_>) -> bool {
    survey.entries(hook).any(|entry| {
        LabelSelector::read(entry.get("namespaceSelector"))
            .is_none_or(|selector| selector.selects(namespace))
    })
}

fn process(hook: Hook) -> &'static str {
    if hook == Hook::Mutation { "mutation-webhook" } else { "webhook" }
}

/// Whether the Config, which both obey, takes a namespace out.
fn is_excluded(survey: &Survey, settings: &Settings, hook: Hook, name: &str) -> bool {
    let configs = survey.objects_of("Config").map(|config| config.document.root());
    configs
        .filter(|config| config.at(&["metadata", "namespace"]).text() == settings.namespace)
        .flat_map(|config| config.at(&["spec", "match"]).items())
        .filter(|entry| covers(entry.get("processes"), process(hook)))
        .flat_map(|entry| entry.get("excludedNamespaces").items())
        .any(|glob| glob.text().parse::<Glob>().is_ok_and(|glob| glob.matches(name)))
}

/// A namespace that has the label and may not can no longer be updated.
fn guard_of_label(survey: &Survey, namespace: Value<'_>, settings: &Settings, report: &mut Report) {
    let name = name_of(namespace);
    if name == settings.namespace || settings.may_be_ignored.iter().any(|glob| glob.matches(name)) {
        return;
    }
    let message =
        format!("namespace {name} has the ignore label, so Portcullis would deny updates of it");
    let remedy = format!("--gatekeeper-allow-ignore-label={name}");
    if !is_sent(survey, Hook::Label, namespace) {
        report.differ("ignore-label", message, remedy);
    } else {
        // If Gatekeeper's flags allow it, they show as a difference of their own.
        report.note(format!("{message}; to allow them, give {remedy}"));
    }
}
