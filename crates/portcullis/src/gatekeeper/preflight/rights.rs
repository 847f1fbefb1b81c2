//! The kinds in `data.inventory` that the new installation could not watch. Gatekeeper may read all.

use portcullis_cluster::names::{APP, READER_LABEL};
use portcullis_schema::Resource;
use portcullis_value::{Document, Value};
use serde_json::Value as Json;

use super::report::{Report, some_of};
use super::survey::{Hook, Survey, covers, name_of};
use crate::install::rights::cluster_rules;
use crate::rule_options::RuleOptions;

pub(super) fn compare(
    survey: &Survey,
    options: &RuleOptions,
    report: &mut Report,
) -> anyhow::Result<()> {
    let shipped = Document::from(Json::from(cluster_rules(options)?));
    // The roles that are there already, and are or would be ours.
    let ours = survey.cluster_roles.iter().map(Document::root).filter(|role| {
        name_of(*role) == APP || role.at(&["metadata", "labels", READER_LABEL]).text() == "true"
    });
    let grants = ours.flat_map(|role| role.get("rules").items()).chain(shipped.root().items());
    let grants = Vec::from_iter(grants);
    let mut lacking = std::collections::BTreeMap::<_, Vec<_>>::new();
    for rule in survey.rules(Hook::Validation) {
        for kind in &rule.logic.needs.reads {
            if !allow_watching(&grants, kind) {
                lacking.entry(kind.qualified_plural()).or_default().push(rule.name.as_str());
            }
        }
    }
    for (plural, constraints) in lacking {
        let (role, constraints) = (format!("{APP}-{plural}"), some_of(constraints));
        report.differ(
            "inventory",
            format!(
                "Portcullis could not read {plural}, which are synced, so these constraints would \
                 reach no verdict: {constraints}"
            ),
            format!(
                "kubectl create clusterrole {role} --verb=get,list,watch --resource={plural} && \
                 kubectl label clusterrole {role} {READER_LABEL}=true"
            ),
        );
    }
    Ok(())
}

fn allow_watching(grants: &[Value<'_>], kind: &Resource) -> bool {
    let rules = grants.iter().filter(|rule| {
        covers(rule.get("apiGroups"), &kind.gvk.group)
            && covers(rule.get("resources"), &kind.plural)
            && !rule.get("resourceNames").has_items()
    });
    let rules = Vec::from_iter(rules);
    ["get", "list", "watch"]
        .iter()
        .all(|verb| rules.iter().any(|rule| covers(rule.get("verbs"), verb)))
}
