//! What would differ if Portcullis took the place of a cluster's Kyverno.

mod configuration;
mod policies;

use clap::{ArgMatches, FromArgMatches};
use portcullis_admission::{Edition, LabelSelector, Listing, namespaces};
use portcullis_kyverno_common::{CEL_GROUP, CLASSIC_GROUP, Kind, Settings};
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::{Document, Value};
use serde_json::json;

use crate::flags::Flags;

/// Whether a cluster serves some kind of Kyverno's policies.
pub fn is_installed(discovery: &Discovery) -> bool {
    discovery
        .resources()
        .any(|resource| resource.has_crd && Kind::in_any_version(&resource.gvk).is_some())
}

/// Whether the stored objects of a kind belong in the [`Survey::edition`].
pub fn is_surveyed(gvk: &Gvk) -> bool {
    [CLASSIC_GROUP, CEL_GROUP].contains(&gvk.group.as_str())
}

/// Lists stored objects. What cannot be read is an error, never "no difference".
pub type List<'a> = &'a dyn Fn(&Resource, &Listing) -> Result<Vec<Document>, String>;

/// The cluster, and the installation that is planned for it.
pub struct Survey<'a> {
    pub list: List<'a>,
    pub flags: &'a ArgMatches,
    /// What the new installation would make of Kyverno's resources.
    pub edition: &'a Edition,
    /// The rules of the roles that it would have.
    pub grants: &'a [Value<'a>],
    /// The label of the ClusterRoles that add to these.
    pub reader_label: &'a str,
    /// If it would leave a namespace alone, the flags that change that.
    pub exemption: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Debug, Default)]
pub struct Comparison {
    /// Each with its topic, its message, and the flag or the step that makes it the same.
    pub differences: Vec<(&'static str, String, String)>,
    /// What is worth knowing, but changes no verdict.
    pub notes: Vec<String>,
}

impl Comparison {
    fn differ(
        &mut self,
        topic: &'static str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.differences.push((topic, message.into(), remedy.into()));
    }
}

/// Kyverno's admission controller.
struct Running {
    namespace: String,
    arguments: Vec<String>,
    /// Its ConfigMap. Without one it filters nothing.
    config: Document,
}

impl Running {
    fn setting(&self, key: &str) -> &str {
        self.config.root().at(&["data", key]).text()
    }

    /// As Go reads flags: the last counts, and one without a value is true.
    fn flag(&self, name: &str) -> Option<&str> {
        self.arguments.iter().enumerate().rev().find_map(|(position, argument)| {
            let rest = argument.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)?;
            let next = self.arguments.get(position + 1).filter(|next| !next.starts_with('-'));
            if rest.is_empty() {
                Some(next.map_or("true", String::as_str))
            } else {
                rest.strip_prefix('=')
            }
        })
    }
}

fn name_of(object: Value<'_>) -> &str {
    object.at(&["metadata", "name"]).text()
}

impl Survey<'_> {
    pub fn compare(&self) -> Result<Comparison, String> {
        let flags = Flags::from_arg_matches(self.flags).map_err(|error| error.to_string())?;
        let (settings, mut comparison) = (flags.into_settings(), Comparison::default());
        match self.find_kyverno()? {
            Some(running) => self.compare_settings(&running, &settings, &mut comparison)?,
            None => comparison.differ(
                "settings",
                "found no Deployment of Kyverno's admission controller, so its settings were not compared",
                "compare its flags and its ConfigMap by hand",
            ),
        }
        policies::compare(self, &mut comparison)?;
        Ok(comparison)
    }

    fn compare_settings(
        &self,
        running: &Running,
        settings: &Settings,
        comparison: &mut Comparison,
    ) -> Result<(), String> {
        let all = self.all(&namespaces())?;
        configuration::compare(running, settings, comparison);
        configuration::compare_namespaces(running, settings, &all, self.exemption, comparison);
        policies::compare_exceptions(self.edition, running, comparison);
        Ok(())
    }

    fn all(&self, resource: &Resource) -> Result<Vec<Document>, String> {
        (self.list)(resource, &Listing::of(resource))
    }

    fn find_kyverno(&self) -> Result<Option<Running>, String> {
        let kind = |group, kind, plural| {
            Resource::new(Gvk::new(group, "v1", kind), plural, Scope::Namespaced)
        };
        let (deployments, config_maps) =
            (kind("apps", "Deployment", "deployments"), kind("", "ConfigMap", "configmaps"));
        let labels =
            json!({"matchLabels": {"app.kubernetes.io/component": "admission-controller"}});
        let selector = LabelSelector::read(Document::from(labels).root()).unwrap_or_default();
        for deployment in
            (self.list)(&deployments, &Listing { selector, ..Listing::of(&deployments) })?
        {
            let mut containers =
                deployment.root().at(&["spec", "template", "spec", "containers"]).items();
            let Some(container) = containers.find(|it| it.get("name").text() == "kyverno") else {
                continue;
            };
            let namespace = deployment.root().at(&["metadata", "namespace"]).text().to_owned();
            let named =
                container.get("env").items().find(|it| it.get("name").text() == "INIT_CONFIG");
            let name = named.map_or("kyverno", |variable| variable.get("value").text());
            let beside =
                Listing { namespace: Some(namespace.clone()), ..Listing::of(&config_maps) };
            let mut beside = (self.list)(&config_maps, &beside)?.into_iter();
            return Ok(Some(Running {
                namespace,
                arguments: container.get("args").items().map(|it| it.text().to_owned()).collect(),
                config: beside.find(|it| name_of(it.root()) == name).unwrap_or_default(),
            }));
        }
        Ok(None)
    }
}
