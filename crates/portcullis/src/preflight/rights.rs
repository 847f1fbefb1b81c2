//! The kinds in `data.inventory` that the new installation could not watch. Gatekeeper may read all.

use portcullis_admission::OWN_GROUP;
use portcullis_cluster::names::{APP, READER_LABEL};
use portcullis_schema::{CRD_GROUP, Resource};
use portcullis_value::Document;

use super::report::{Report, some_of};
use super::survey::{Hook, Survey, covers, name_of};
use crate::rule_options::RuleOptions;

pub(super) fn compare(
    survey: &Survey,
    options: &RuleOptions,
    report: &mut Report,
) -> anyhow::Result<()> {
    let guarded = RuleOptions::widest(options.karmada_patterns).catalog()?.policies.kinds_watched();
    // What the role of `install` has.
    let is_shipped = |kind: &Resource| {
        let group = kind.gvk.group.as_str();
        guarded.iter().any(|own| own.gvk.group_kind() == kind.gvk.group_kind())
            || [OWN_GROUP, CRD_GROUP].contains(&group)
            || options.reads_group(group)
            || (group, kind.plural.as_str()) == ("networking.k8s.io", "ingresses")
    };
    let mut lacking = std::collections::BTreeMap::<_, Vec<_>>::new();
    for rule in survey.rules(Hook::Validation) {
        for kind in rule.logic.reads() {
            if !is_shipped(&kind) && !is_granted(survey, &kind) {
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

/// Whether the roles that are there already, and are or would be ours, let us watch a kind.
fn is_granted(survey: &Survey, kind: &Resource) -> bool {
    let ours = survey.cluster_roles.iter().map(Document::root).filter(|role| {
        name_of(*role) == APP || role.at(&["metadata", "labels", READER_LABEL]).text() == "true"
    });
    let rules = ours.flat_map(|role| role.get("rules").items()).filter(|rule| {
        covers(rule.get("apiGroups"), &kind.gvk.group)
            && covers(rule.get("resources"), &kind.plural)
            && !rule.get("resourceNames").has_items()
    });
    let rules = Vec::from_iter(rules);
    ["get", "list", "watch"]
        .iter()
        .all(|verb| rules.iter().any(|own| covers(own.get("verbs"), verb)))
}
