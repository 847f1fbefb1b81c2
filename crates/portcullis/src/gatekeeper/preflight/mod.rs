//! What would differ if Portcullis took the place of a cluster's Gatekeeper.

mod flags;
mod namespaces;
mod policies;
mod rights;
mod survey;
mod webhooks;

use portcullis_gatekeeper::Settings;
use portcullis_schema::Discovery;

use crate::preflight::{Planned, report};
use crate::rule_options::registry;
use survey::Survey;

pub(crate) fn is_installed(defined: &Discovery) -> bool {
    defined.resources().any(|resource| resource.gvk.group == "templates.gatekeeper.sh")
}

pub(crate) fn compare(planned: &Planned<'_>, report: &mut report::Report) -> anyhow::Result<()> {
    let Planned { live, defined, rules, no_default_exemptions } = planned;
    let survey = Survey::take(live, defined, rules)?;
    let settings = Settings::from_flags(&registry().parse(rules.arguments())?, false)?;
    webhooks::compare(&survey, &settings, report);
    let exempt = rules.engine()?.built_in.exemptions.namespaces;
    namespaces::compare(&survey, &settings, &exempt, *no_default_exemptions, report);
    flags::compare(&survey, &settings, report);
    policies::compare(&survey, &settings, report);
    rights::compare(&survey, rules, report)?;
    Ok(())
}
