//! `--cluster`: the rules and the inventory come from a live cluster, which is only read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, bail};
use portcullis_admission::{Kind, Library, PolicyObject, Stage};
use portcullis_cluster::{Api, ApiError, configurations, names, object_path};
use portcullis_offline::{Cluster, Submission};
use portcullis_repository::Root;
use portcullis_schema::{Discovery, Gvk, Resource, crd_resource, resources_of_crd};
use portcullis_value::{Document, first_few};
use tokio::runtime::Runtime;

use crate::connection::Connection;
use crate::report::caution;
use crate::rule_options::RuleOptions;
use crate::team::{API_SERVERS_POLICIES, Team};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Live {
    pub(crate) runtime: Runtime,
    pub(crate) api: Api,
    /// Set if the user may see only one namespace's policies.
    pub(crate) team: Option<Team>,
}

impl Live {
    pub(crate) fn connect(connection: &Connection) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let api = runtime.block_on(connection.connect(CALL_TIMEOUT))?;
        Ok(Self { runtime, api, team: None })
    }

    pub(crate) fn get(
        &self,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<Document>> {
        let found = self.runtime.block_on(self.api.get(&object_path(resource, namespace, name)));
        found.with_context(|| {
            format!("cannot read {} {name:?} in {}", resource.gvk.kind, self.api.server())
        })
    }

    pub(crate) fn list(&self, resource: &Resource) -> anyhow::Result<Vec<Document>> {
        match self.runtime.block_on(self.api.list(resource)) {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed.with_context(|| {
                format!("cannot list {} in {}", resource.qualified_plural(), self.api.server())
            }),
        }
    }

    /// An annotation of the installation there, if there is one.
    fn annotation(&self, key: &str) -> anyhow::Result<Option<String>> {
        let configuration =
            self.get(&configurations(Stage::Validate), "", names::WEBHOOKS)?.unwrap_or_default();
        Ok(configuration.root().at(&["metadata", "annotations", key]).as_str().map(String::from))
    }

    /// Says which policies the installation has from files, if `given` lacks any, or withholds from a team.
    pub(crate) fn policies_from_files(
        &self,
        given: &[PolicyObject],
    ) -> anyhow::Result<Option<String>> {
        if let Some(team) = &self.team {
            return Ok((!team.withheld.is_empty()).then(|| team.withheld.join("; ")));
        }
        let Some(listed) = self.annotation(names::POLICY_FILES_ANNOTATION)? else {
            return Ok(None);
        };
        let mut lacking: Vec<String> = serde_json::from_str(&listed).with_context(|| {
            format!("cannot read the annotation {}", names::POLICY_FILES_ANNOTATION)
        })?;
        let given: HashSet<_> = given.iter().map(|object| object.identity().to_string()).collect();
        lacking.retain(|name| !given.contains(name));
        Ok(first_few(lacking).map(|names| {
            format!(
                "the installation also enforces policies from files; give the same with -p: {names}"
            )
        }))
    }

    /// The settings of the installation there, if there is one.
    pub(crate) fn settings(&self) -> anyhow::Result<Option<RuleOptions>> {
        let flags = match &self.team {
            Some(team) => Some(serde_json::to_string(&team.settings)?),
            None => self.annotation(names::SETTINGS_ANNOTATION)?,
        };
        let parse = |flags| RuleOptions::from_arguments(serde_json::from_str(flags)?);
        flags
            .as_deref()
            .map(parse)
            .transpose()
            .context("cannot use the settings of the installation; is it newer than this program?")
    }

    /// The same, with a warning if there is none.
    pub(crate) fn settings_or_warn(&self) -> anyhow::Result<Option<RuleOptions>> {
        let settings = self.settings()?;
        if settings.is_none() {
            caution("no Portcullis is registered in the cluster, so the default settings apply");
        }
        Ok(settings)
    }

    /// The kinds that the cluster serves, with the fields that its API server and its CRDs give them.
    pub(crate) fn discovery(&self) -> anyhow::Result<Discovery> {
        let read = async {
            anyhow::Ok((self.api.discover().await?, self.api.kubernetes_version().await?))
        };
        let (groups, mut version) = (self.runtime.block_on(read))
            .with_context(|| format!("cannot read discovery in {}", self.api.server()))?;
        let kinds = groups.into_iter().flatten().flat_map(|group| group.kinds);
        let served = Vec::from_iter(kinds.map(|kind| kind.resource));
        match self.runtime.block_on(self.api.published_structs(&served)) {
            Ok(structs) => version = version.with_fields(&structs),
            Err(error) => caution(&format!(
                "cannot read the cluster's OpenAPI, so the fields that are built in count: {error}"
            )),
        }
        let mut discovery = Discovery::kubernetes();
        let crds = match self.list(&crd_resource()) {
            Err(error) if self.team.is_some() && is_forbidden(&error) => {
                caution("not allowed to list CRDs, so their defaults and schemas do not count");
                Vec::new()
            }
            crds => crds?,
        };
        for crd in crds {
            discovery
                .extend(resources_of_crd(crd.root()).context("cannot use a CRD of the cluster")?);
        }
        discovery.learn(&served, version);
        Ok(discovery)
    }

    /// The objects that a library owns, of some kinds.
    pub(crate) fn policies(
        &self,
        library: &Library,
        discovery: &Discovery,
        is_wanted: impl Fn(&Gvk) -> bool,
    ) -> anyhow::Result<Vec<PolicyObject>> {
        if let Some(team) = self.team.as_ref().filter(|_| library.owns(&Kind::Rule.gvk())) {
            return Ok(team.objects.iter().filter(|one| is_wanted(&one.gvk)).cloned().collect());
        }
        let (mut objects, mut seen) = (Vec::new(), HashSet::new());
        let mut served: Vec<_> = discovery.resources().map(|r| Resource::clone(r)).collect();
        served.sort_by(|a, b| a.gvk.version.cmp(&b.gvk.version));
        let preferred =
            library.resources().into_iter().filter(|r| discovery.find(&r.gvk).is_some());
        for resource in preferred.chain(served) {
            let gvk = &resource.gvk;
            if library.owns(gvk) && is_wanted(gvk) && seen.insert(gvk.group_kind()) {
                let listed = match self.list(&resource) {
                    Err(error) if self.team.is_some() && is_forbidden(&error) => {
                        caution(API_SERVERS_POLICIES);
                        return Ok(Vec::new());
                    }
                    Err(error) if is_forbidden(&error) && Kind::of(gvk).is_some() => {
                        return Err(error.context("with only a RoleBinding, give -n"));
                    }
                    listed => listed?.into_iter(),
                };
                objects.extend(
                    listed.map(|object| PolicyObject { gvk: gvk.clone(), document: object.into() }),
                );
            }
        }
        Ok(objects)
    }

    /// Copies every object that a rule could look at, unless the files gave one of its name.
    pub(crate) fn fill(&self, cluster: &mut Cluster) -> anyhow::Result<()> {
        for resource in cluster.kinds_needed_whole() {
            let kind = resource.gvk.group_kind();
            // A look-up may stand for kinds that cannot be listed, and a team must not stop everyone's checks.
            let stays_unknown = |error: &anyhow::Error| {
                matches!(error.downcast_ref(), Some(ApiError::Refused { code: 405, .. }))
                    || (is_forbidden(error) && cluster.is_read_only_by_teams(&kind))
            };
            match (self.list(&resource), &self.team) {
                (Err(error), Some(team)) if is_forbidden(&error) => {
                    self.fill_own(&team.namespace, &resource, cluster)?;
                }
                (Err(error), _) if stays_unknown(&error) => cluster.know_only(kind, None),
                (all, _) => all?.into_iter().for_each(|object| cluster.adopt(&resource, object)),
            }
        }
        Ok(())
    }

    /// Copies what admission plugins would read for a root's manifests, as far as that is allowed.
    fn fill_optional(
        &self,
        root: &Root,
        cluster: &mut Cluster,
        submission: &Submission,
    ) -> anyhow::Result<()> {
        let (mut wanted, mut forbidden) = (HashMap::new(), BTreeSet::new());
        root.for_each(|manifest| {
            let listings = cluster.optional_listings(manifest, &submission.decoding).into_iter();
            wanted.extend(listings.map(|(resource, listing)| (listing, resource)));
        });
        for (listing, resource) in wanted {
            match self.runtime.block_on(self.api.select(&resource, &listing)) {
                Ok(objects) => {
                    objects.into_iter().for_each(|object| cluster.adopt(&resource, object))
                }
                Err(ApiError::Refused { code: 403, .. }) => {
                    forbidden.extend([resource.qualified_plural()])
                }
                Err(error) => bail!(
                    "cannot list {} in {}: {error}",
                    resource.qualified_plural(),
                    self.api.server()
                ),
            }
        }
        if let Some(plurals) = first_few(forbidden) {
            caution(&format!(
                "not allowed to list {plurals}, so their defaults and limits do not count"
            ));
        }
        Ok(())
    }

    /// Copies the stored versions of a root's manifests, which make them updates and say who has claimed
    /// them.
    pub(crate) fn fill_for(
        &self,
        root: &Root,
        cluster: &mut Cluster,
        submission: &Submission,
    ) -> anyhow::Result<()> {
        self.fill_optional(root, cluster, submission)?;
        let mut unknown = HashMap::new();
        root.for_each(|manifest| {
            let found = cluster.unknown_stored_version(manifest, submission);
            unknown.extend(found.map(|(resource, name)| ((resource.gvk.clone(), name), resource)));
        });
        let mut forbidden = BTreeSet::new();
        for ((_, name), resource) in unknown {
            match self.get(&resource, &name.namespace, &name.name) {
                Err(error) if is_forbidden(&error) && !cluster.is_judged(&resource.gvk) => {
                    forbidden.insert(resource.qualified_plural());
                }
                stored => {
                    let advice =
                        "cannot tell a create from an update; give the stored object with --old";
                    stored
                        .context(advice)?
                        .into_iter()
                        .for_each(|object| cluster.adopt(&resource, object));
                }
            }
        }
        if let Some(plurals) = first_few(forbidden) {
            caution(&format!(
                "not allowed to get {plurals}, so they are validated as if they were new"
            ));
        }
        Ok(())
    }
}

pub(crate) fn is_forbidden(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ApiError::Refused { code: 403, .. }))
}
