//! Shows a cluster to the provider that knows how Kyverno is set up.

use portcullis_admission::{Listing, rbac_kinds};
use portcullis_cluster::names::READER_LABEL;
use portcullis_kyverno::preflight::{Comparison, Survey, is_surveyed};
use portcullis_schema::Resource;
use portcullis_schema::names::namespace_is;

use super::report::Report;
use super::{Planned, grants};
use crate::installation::DEFAULT_NAMESPACE;
use crate::rule_options::registry;

pub(super) fn compare(planned: &Planned<'_>, report: &mut Report) -> anyhow::Result<()> {
    let Planned { live, defined, rules, no_default_exemptions } = planned;
    let engine = rules.engine()?;
    let stored = live.policies(&engine.library, defined, is_surveyed)?;
    let [cluster_roles, ..] = rbac_kinds();
    let grants = grants(rules, &live.list(&cluster_roles)?)?;
    let list = |resource: &Resource, listing: &Listing| match live
        .runtime
        .block_on(live.api.select(resource, listing))
    {
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        listed => listed.map_err(|error| {
            format!("cannot list {} in {}: {error}", resource.qualified_plural(), live.api.server())
        }),
    };
    let exemption = |name: &str| {
        if name == "kube-system" && !no_default_exemptions {
            return Some(format!("--no-default-exemptions --exempt-namespace={DEFAULT_NAMESPACE}"));
        }
        let mut exempt = engine.built_in.exemptions.namespaces.iter();
        let pattern =
            exempt.find(|pattern| name != DEFAULT_NAMESPACE && namespace_is(pattern, name))?;
        Some(format!("leave out --exempt-namespace={pattern}"))
    };
    let survey = Survey {
        list: &list,
        flags: &registry().parse(rules.arguments())?,
        edition: &engine.library.load(stored, defined),
        grants: &Vec::from_iter(grants.root().items()),
        reader_label: READER_LABEL,
        exemption: &exemption,
    };
    let Comparison { differences, notes } = survey.compare().map_err(anyhow::Error::msg)?;
    for (topic, message, remedy) in differences {
        report.differ(topic, message, remedy);
    }
    notes.into_iter().for_each(|note| report.note(note));
    Ok(())
}
