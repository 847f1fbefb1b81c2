//! Kyverno's ConfigMap and flags against ours.

use std::collections::BTreeSet;

use portcullis_admission::LabelSelector;
use portcullis_kyverno_common::{ResourceFilter, Settings, wildcard};
use portcullis_value::{Budget, Document, Value, first_few};

use super::{Comparison, Running, name_of};

/// Each filter that can be read, with its text. Kyverno passes over the rest too.
fn filters(running: &Running) -> Vec<(&str, ResourceFilter)> {
    let written = running.setting("resourceFilters").split_inclusive(']');
    let written = written.filter_map(|text| Some(&text[text.find('[')?..]));
    written.filter_map(|text| Some((text, ResourceFilter::parse_list(text).ok()?.pop()?))).collect()
}

fn fits(pattern: &str, text: &str) -> bool {
    wildcard::matches(pattern, text, &Budget::for_input(0, None)) == Ok(true)
}

/// Whether `all` leave out everything that `filter` does. A wildcard fits the text of a narrower one.
fn cover<'f>(
    all: &(impl Iterator<Item = &'f ResourceFilter> + Clone),
    filter: &ResourceFilter,
) -> bool {
    let subresources = match filter.kind.subresource.as_str() {
        "*" => vec!["", "?*"],
        one => vec![one],
    };
    subresources.into_iter().all(|subresource| {
        all.clone().any(|wide| {
            fits(&wide.kind.group, &filter.kind.group)
                && fits(&wide.kind.version, &filter.kind.version)
                && fits(&wide.kind.kind, &filter.kind.kind)
                && fits(&wide.kind.subresource, subresource)
                && fits(&wide.namespace, &filter.namespace)
                && fits(&wide.name, &filter.name)
        })
    })
}

fn in_words(filter: &ResourceFilter) -> String {
    format!("[{},{},{}]", filter.kind.kind, filter.namespace, filter.name)
}

pub(super) fn compare(running: &Running, settings: &Settings, comparison: &mut Comparison) {
    compare_filters(running, settings, comparison);
    for (key, flag, ours) in [
        ("excludeGroups", "groups", &settings.excluded_groups),
        ("excludeUsernames", "usernames", &settings.excluded_usernames),
    ] {
        let written = running.setting(key);
        let theirs =
            BTreeSet::from_iter(written.split(',').map(str::trim).filter(|it| !it.is_empty()));
        if theirs.iter().any(|name| name.starts_with('!')) {
            let message = format!("Kyverno's {key} takes names back with `!`; Portcullis cannot");
            comparison.differ("excluded-users", message, "list only the names to leave out");
        } else if theirs != ours.iter().map(String::as_str).collect() {
            let message = format!(
                "Kyverno's {key} is {written:?}; Portcullis would leave out {:?}",
                ours.join(",")
            );
            comparison.differ(
                "excluded-users",
                message,
                format!("--kyverno-exclude-{flag}='{written}'"),
            );
        }
    }
    let in_policies = "put that into the policies that it is meant for";
    for key in ["excludeRoles", "excludeClusterRoles", "matchConditions"] {
        if !matches!(running.setting(key).trim(), "" | "[]") {
            let message =
                format!("Kyverno leaves requests out by its {key}; Portcullis would judge them");
            comparison.differ("settings", message, in_policies);
        }
    }
    if !webhook_selector(running, "objectSelector").is_empty() {
        let message =
            "Kyverno's webhooks have an objectSelector; Portcullis would judge every object";
        comparison.differ("settings", message, in_policies);
    }
    let registry = running.setting("defaultRegistry");
    if !matches!(registry, "" | "docker.io")
        || running.setting("enableDefaultRegistryMutation") == "false"
    {
        comparison.differ(
            "settings",
            "Kyverno does not take docker.io for the registry of an image that names none; Portcullis would",
            "check the policies that read `images`",
        );
    }
    if running.flag("forceFailurePolicyIgnore") == Some("true") {
        comparison.differ(
            "failure-policy",
            "Kyverno admits a request that a policy fails on; Portcullis would go by each policy",
            "set `failurePolicy: Ignore` in the policies",
        );
    }
}

/// The filters for Kyverno's own objects, and for its own namespace, go with Kyverno.
fn compare_filters(running: &Running, settings: &Settings, comparison: &mut Comparison) {
    let all = filters(running);
    let is_own = |filter: &ResourceFilter| {
        filter.name.contains("kyverno")
            || (filter.namespace == running.namespace && filter.name != "*")
    };
    let theirs = Vec::from_iter(all.iter().filter(|(_, filter)| !is_own(filter)));
    let (ours, wide) = (settings.resource_filters.iter(), theirs.iter().map(|(_, filter)| filter));
    let remedy = Vec::from_iter(theirs.iter().map(|(text, _)| *text)).join(" ");
    let remedy = format!("--kyverno-resource-filters='{remedy}'");
    let only_theirs = theirs.iter().filter(|(_, filter)| !cover(&ours, filter));
    if let Some(some) = first_few(only_theirs.map(|(text, _)| *text)) {
        let message =
            format!("Kyverno's resourceFilters leave out {some}; Portcullis would judge that");
        comparison.differ("filters", message, &remedy);
    }
    let only_ours = ours
        .filter(|filter| !cover(&wide, filter) && !filter.kind.kind.ends_with("EphemeralReport"));
    if let Some(some) = first_few(only_ours.map(in_words)) {
        let message = format!("Kyverno judges {some}; Portcullis would leave that out");
        comparison.differ("filters", message, remedy);
    }
}

/// Earlier releases have a list there, of which the first counts.
fn webhook_selector(running: &Running, key: &str) -> LabelSelector {
    let webhooks = Document::from_json(running.setting("webhooks").as_bytes()).unwrap_or_default();
    let webhook: Value<'_> = webhooks.root().item(0).unwrap_or(webhooks.root());
    LabelSelector::read(webhook.get(key)).unwrap_or_default()
}

pub(super) fn compare_namespaces(
    running: &Running,
    settings: &Settings,
    namespaces: &[Document],
    exemption: &dyn Fn(&str) -> Option<String>,
    comparison: &mut Comparison,
) {
    let (theirs, selector) = (filters(running), webhook_selector(running, "namespaceSelector"));
    for namespace in namespaces.iter().map(Document::root) {
        let name = name_of(namespace);
        let whole = ResourceFilter::parse_list(&format!("[*/*,{name},*]")).unwrap_or_default();
        let Some(whole) = whole.first() else { continue };
        let is_sent = selector.selects(namespace);
        match exemption(name) {
            Some(remedy) if is_sent && !cover(&theirs.iter().map(|(_, it)| it), whole) => {
                let message =
                    format!("Kyverno judges namespace {name}; Portcullis would leave it alone");
                comparison.differ("exempt-namespaces", message, remedy);
            }
            None if !is_sent && !cover(&settings.resource_filters.iter(), whole) => {
                let message =
                    format!("Kyverno leaves namespace {name} alone; Portcullis would judge it");
                comparison.differ(
                    "exempt-namespaces",
                    message,
                    format!("--exempt-namespace={name}"),
                );
            }
            _ => {}
        }
    }
}
