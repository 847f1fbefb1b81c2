//! What the providers need of an installation's ClusterRole.

use portcullis_admission::{Stage, Takeover};
use portcullis_provider::rbac::{PolicyRule, READ, allow};
use portcullis_schema::{CRD_GROUP, Resource};

use crate::{Engine, Registry};

/// A flag without a value that needs RBAC.
#[derive(Clone)]
pub struct Switch {
    /// With its dashes.
    pub flag: String,
    /// What it adds.
    pub rbac: Vec<PolicyRule>,
    /// Those that no other flag adds, so that the flag can be read back from a role.
    pub own: Vec<PolicyRule>,
}

/// Each object is named, so none of this reaches further than the project's own webhook.
fn for_takeover(takeover: &Takeover) -> Vec<PolicyRule> {
    let named = |group: &str, plural: &str, names: Vec<String>| {
        let mut rule = allow(&["get", "update"], &[group], &[plural]);
        rule["resourceNames"] = names.into();
        rule
    };
    let configurations = takeover.configurations.iter().map(|(stage, name)| {
        let plural = match stage {
            Stage::Mutate => "mutatingwebhookconfigurations",
            Stage::Validate => "validatingwebhookconfigurations",
        };
        named("admissionregistration.k8s.io", plural, vec![(*name).to_owned()])
    });
    let crds = takeover.converted.iter().map(Resource::qualified_plural).collect();
    configurations.chain([named(CRD_GROUP, "customresourcedefinitions", crds)]).collect()
}

impl Registry {
    /// What is needed without any switch. It covers every guard, whichever are on.
    pub fn rbac(&self) -> Result<Vec<PolicyRule>, clap::Error> {
        self.rbac_with(&[])
    }

    fn rbac_with(&self, arguments: &[String]) -> Result<Vec<PolicyRule>, clap::Error> {
        let Engine { policies, built_in, .. } = Engine::new(self, arguments, false)?;
        let judged = policies.rules().iter().flat_map(|rule| rule.scope.resources()).cloned();
        let written = built_in.controllers.iter().flat_map(|controller| controller.writes());
        let mut rules = Vec::new();
        for (verbs, kinds) in [
            (READ, policies.kinds_watched()),
            (&["get", "list"], policies.kinds_read_live()),
            // For audits.
            (&["list"], judged.collect()),
            (&["create"], policies.kinds_created()),
            (&["update", "delete"], written.collect()),
        ] {
            let over = |kind: &Resource| allow(verbs, &[&kind.gvk.group], &[&kind.plural]);
            rules.extend(kinds.iter().map(over));
        }
        for kind in built_in.controllers.iter().flat_map(|controller| controller.writes_status()) {
            rules.push(allow(
                &["update"],
                &[&kind.gvk.group],
                &[&format!("{}/status", kind.plural)],
            ));
        }
        rules.sort_by_cached_key(|rule| format!("{} {}", rule["verbs"], rule["resources"]));
        rules.dedup();
        let read = built_in.formats.iter().filter(|format| format.is_read_from_cluster);
        rules.extend(read.map(|format| allow(READ, &format.groups, &["*"])));
        rules.extend(built_in.takeovers.iter().filter(|each| each.is_on).flat_map(for_takeover));
        rules.extend(built_in.rbac);
        Ok(rules)
    }

    pub fn switches(&self) -> Result<Vec<Switch>, clap::Error> {
        if let Some(known) = self.switches.get() {
            return Ok(known.clone());
        }
        let (always, mut switches) = (self.rbac()?, Vec::<Switch>::new());
        for flag in self.command().get_arguments().filter(|flag| !flag.get_action().takes_values())
        {
            let flag = format!("--{}", flag.get_long().unwrap_or_default());
            // A flag may require an earlier one, and then adds to that.
            let beside = |required: &Switch| {
                let mut rbac = self.rbac_with(&[required.flag.clone(), flag.clone()]).ok()?;
                rbac.retain(|rule| !required.rbac.contains(rule));
                Some(rbac)
            };
            let alone = self.rbac_with(std::slice::from_ref(&flag));
            let mut rbac = alone.or_else(|error| switches.iter().find_map(beside).ok_or(error))?;
            rbac.retain(|rule| !always.contains(rule));
            switches.extend((!rbac.is_empty()).then(|| Switch { flag, own: rbac.clone(), rbac }));
        }
        let all: Vec<_> = switches.iter().flat_map(|switch| switch.rbac.clone()).collect();
        for switch in &mut switches {
            switch.own.retain(|rule| all.iter().filter(|other| *other == rule).count() == 1);
        }
        Ok(self.switches.get_or_init(|| switches).clone())
    }
}
