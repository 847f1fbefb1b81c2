//! What the providers need of an installation's ClusterRole.

use portcullis_provider::rbac::{PolicyRule, READ, allow};
use portcullis_schema::Resource;

use crate::{Engine, Registry};

/// A flag without a value that needs RBAC.
pub struct Switch {
    /// With its dashes.
    pub flag: String,
    /// What it adds.
    pub rbac: Vec<PolicyRule>,
    /// An API group that a role has only under this flag, so that the flag can be read back from it.
    pub group: Option<String>,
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
        rules.sort_by_cached_key(|rule| format!("{} {}", rule["verbs"], rule["resources"]));
        rules.dedup();
        let read = built_in.formats.iter().filter(|format| format.is_read_from_cluster);
        rules.extend(read.map(|format| allow(READ, &format.groups, &["*"])));
        rules.extend(built_in.rbac);
        Ok(rules)
    }

    pub fn switches(&self) -> Result<Vec<Switch>, clap::Error> {
        let groups = |rules: &[PolicyRule]| -> Vec<String> {
            let groups = rules.iter().filter_map(|rule| rule["apiGroups"].as_array()).flatten();
            groups.filter_map(|group| group.as_str()).map(String::from).collect()
        };
        let (always, mut switches) = (self.rbac()?, Vec::new());
        for flag in self.command().get_arguments().filter(|flag| !flag.get_action().takes_values())
        {
            let flag = format!("--{}", flag.get_long().unwrap_or_default());
            let mut rbac = self.rbac_with(std::slice::from_ref(&flag))?;
            rbac.retain(|rule| !always.contains(rule));
            let group = groups(&rbac).into_iter().find(|group| !groups(&always).contains(group));
            switches.extend((!rbac.is_empty()).then_some(Switch { flag, rbac, group }));
        }
        Ok(switches)
    }
}
