//! The kinds in `data.inventory` that the new installation could not watch. Gatekeeper may read all.

use portcullis_cluster::names::{APP, READER_LABEL};
use portcullis_schema::Resource;
use portcullis_value::Value;

use super::report::{Report, some_of};
use super::survey::{Hook, Survey, covers};
use crate::preflight::grants;
use crate::rule_options::RuleOptions;

pub(super) fn compare(
    survey: &Survey,
    options: &RuleOptions,
    report: &mut Report,
) -> anyhow::Result<()> {
    let grants = grants(options, &survey.cluster_roles)?;
    let grants = Vec::from_iter(grants.root().items());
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
