//! All that a suite's files come to: rules, objects to judge, and the cluster around them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use portcullis_admission::{
    Edition, Exemptions, FailurePolicy, Inventory, Library, PolicyObject, PolicySet, Rule,
};
use portcullis_kyverno_common::{Kind, Name, Settings, Suite, plural};
use portcullis_schema::{CRD_KIND, Discovery, Gvk, Resource, Scope, resources_of_crd};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use super::files::{self, ByName, Files};
use super::{format, kubernetes, mocks};
use crate::Kyverno;

/// One policy, with its rules alone in a set.
pub(super) struct Policy {
    pub(super) object: PolicyObject,
    /// The error says why it is refused.
    pub(super) rules: Result<PolicySet, String>,
}

pub(super) struct Given {
    pub(super) files: Files,
    pub(super) suite: Arc<Suite>,
    /// In the order of their files.
    pub(super) policies: Vec<Policy>,
    pub(super) resources: Vec<PolicyObject>,
    pub(super) resources_by_name: ByName,
    pub(super) values: Document,
    pub(super) user: Document,
    /// What classic policies can look up. The objects under test are among it.
    pub(super) classic_cluster: Inventory,
    /// The same for the others, which see those only if the suite has `clusterResources`.
    pub(super) cluster: Inventory,
}

impl Given {
    pub(super) fn read(suite: Value<'_>, folder: &Path, others: &Library) -> Result<Self, String> {
        if let Some(key) = format::PAYLOADS
            .iter()
            .find(|key| suite.get(key).has_items() || !suite.get(key).text().is_empty())
        {
            return Err(format!(
                "`{key}` is not supported: Portcullis judges only Kubernetes objects"
            ));
        }
        let files = Files::new(folder);
        let values = match suite.get("values").present() {
            Some(inline) => inline.into(),
            None => files.part(suite.get("variables").text(), &format::values())?,
        };
        let user = files.part(suite.get("userinfo").text(), &format::user_info())?;
        let context = files.part(suite.get("context").text(), &format::context())?;
        let mocks = mocks::read(suite, user.root(), context.root(), &files)?;

        let mut resources = files.all_objects(suite.get("resources"))?;
        let stored = stored(suite, values.root(), context.root(), &files)?;
        let discovery = discover(values.root(), &stored, &resources)?;
        let mut seen = HashSet::new();
        resources = resources.iter().map(|object| completed(object, &discovery)).collect();
        resources.retain(|object| seen.insert(object.identity()));
        let cluster_with = |is_seen: &dyn Fn(&&PolicyObject) -> bool| {
            let nothing = PolicySet::new(Vec::new(), Exemptions::default());
            let mut cluster = Inventory::new(&nothing, discovery.clone());
            let stored = stored.iter().map(|object| completed(object, &discovery));
            for object in resources.iter().filter(is_seen).cloned().chain(stored) {
                cluster.insert(object.identity(), object.document);
            }
            cluster
        };
        let classic_cluster =
            cluster_with(&|object| mocks.has_cluster || !object.gvk.is_namespace());
        let cluster = cluster_with(&|_| mocks.has_cluster);

        let running = Arc::new(Suite::new(mocks));
        let ours = Library::new(vec![Arc::new(Kyverno::new(Settings::for_suite(running.clone())))]);
        let policies = load(suite, &files, [&ours, others], &discovery)?;
        let user = user.root().get("userInfo").into();
        Ok(Self {
            files,
            suite: running,
            policies,
            resources_by_name: files::by_name(&resources),
            resources,
            values,
            user,
            classic_cluster,
            cluster,
        })
    }
}

/// The objects that are there before any is judged.
fn stored(
    suite: Value<'_>,
    values: Value<'_>,
    context: Value<'_>,
    files: &Files,
) -> Result<Vec<PolicyObject>, String> {
    let mut stored = Vec::new();
    let labelled = values.get("namespaceSelector").items();
    for metadata in
        labelled.chain(values.get("namespaces").items().map(|each| each.get("metadata")))
    {
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata.to_json()});
        stored.push(files::object(Document::from(namespace).root())?);
    }
    let mut add_inline = |part: Value<'_>| {
        let objects = part.at(&["spec", "resources"]).items().map(files::object);
        stored.extend(objects.collect::<Result<Vec<_>, _>>()?);
        files.all_objects(part.at(&["spec", "crds"])).map(|crds| stored.extend(crds))
    };
    add_inline(context)?;
    for name in suite.get("clusterResources").items() {
        add_inline(files.part(name.text(), &format::cluster_resource())?.root())?;
    }
    for key in ["targetResources", "paramResources"] {
        stored.extend(files.all_objects(suite.get(key))?);
    }
    let sources =
        suite.get("results").items().map(|result| result.get("cloneSourceResource").text());
    for name in sources.filter(|name| !name.is_empty()) {
        stored.extend(files.objects(name)?);
    }
    Ok(stored)
}

/// Every kind that the suite has is served. One without a CRD gets the usual plural, and a namespace.
fn discover(
    values: Value<'_>,
    stored: &[PolicyObject],
    resources: &[PolicyObject],
) -> Result<Discovery, String> {
    let mut discovery = Discovery::kubernetes();
    discovery.extend(Kind::ALL.map(Kind::resource));
    for crd in stored.iter().filter(|object| object.gvk.kind == CRD_KIND) {
        let defined = resources_of_crd(crd.document.root());
        discovery.extend(defined.map_err(|error| format!("{}: {error}", crd.identity()))?);
    }
    let parents = values.get("subresources").items().map(|entry| entry.get("parentResource"));
    let named = parents.map(|parent| (gvk_of(parent), parent.get("name").text().to_owned()));
    let met =
        stored.iter().chain(resources).map(|object| (object.gvk.clone(), plural(&object.gvk.kind)));
    for (gvk, plural) in named.chain(met) {
        if discovery.find(&gvk).is_none() {
            let resource = match discovery.resources().find(|known| known.gvk.is_same_kind(&gvk)) {
                Some(other_version) => {
                    Resource::new(gvk, &other_version.plural, other_version.scope)
                }
                None => Resource::new(gvk, &plural, Scope::Namespaced),
            };
            discovery.extend([resource]);
        }
    }
    Ok(discovery)
}

/// Of an entry of `subresources`.
pub(super) fn gvk_of(resource: Value<'_>) -> Gvk {
    let [group, version, kind] = ["group", "version", "kind"].map(|key| resource.get(key).text());
    Gvk::new(group, version, kind)
}

/// An object as Kyverno reads it from a file: in a namespace, and with no null for labels and the like.
pub(super) fn completed(object: &PolicyObject, discovery: &Discovery) -> PolicyObject {
    fn fill_maps(json: &mut Json) {
        const MAPS: [&str; 6] =
            ["annotations", "labels", "matchLabels", "nodeSelector", "data", "stringData"];
        json.as_array_mut().into_iter().flatten().for_each(fill_maps);
        for (key, value) in json.as_object_mut().into_iter().flatten() {
            match value {
                Json::Null if MAPS.contains(&key.as_str()) => *value = json!({}),
                _ => fill_maps(value),
            }
        }
    }
    let (mut json, gvk) = (object.document.root().to_json(), object.gvk.clone());
    fill_maps(&mut json);
    let is_namespaced = discovery.find(&gvk).is_none_or(|known| known.scope == Scope::Namespaced);
    let metadata = object.document.root().get("metadata");
    if is_namespaced
        && metadata.get("namespace").is_blank()
        && (metadata.is_map() || metadata.is_null())
    {
        json["metadata"]["namespace"] = "default".into();
    }
    PolicyObject { gvk, document: Arc::new(json.into()) }
}

fn load(
    suite: Value<'_>,
    files: &Files,
    [ours, others]: [&Library; 2],
    discovery: &Discovery,
) -> Result<Vec<Policy>, String> {
    let is_exception =
        |object: &PolicyObject| Kind::in_any_version(&object.gvk).is_some_and(Kind::is_exception);
    let mut exceptions = files.all_objects(suite.get("exceptions"))?;
    exceptions.retain(is_exception);
    let mut written = files.all_objects(suite.get("policies"))?;
    // Of two of one name, the later counts.
    let mut seen = HashSet::new();
    written.reverse();
    written.retain(|object| !is_exception(object) && seen.insert(object.identity()));
    written.reverse();
    let edition = ours.load([&written[..], &exceptions].concat(), discovery);
    if let Some(refusal) = exceptions.iter().find_map(|object| refusal(&edition, object)) {
        return Err(refusal);
    }
    let mut by_policy = HashMap::<_, Vec<_>>::new();
    for rule in edition.rules.iter().chain(edition.disabled.iter()) {
        by_policy.entry(&rule.policy).or_default().push(rule.clone());
    }
    let policy = |object: &PolicyObject| {
        let rules = if ours.owns(&object.gvk) {
            let rules = by_policy.get(&Name::of_policy(object).policy);
            refusal(&edition, object).map_or_else(|| Ok(rules.cloned().unwrap_or_default()), Err)
        } else {
            kubernetes::rules(object, &written, others, discovery)?
        };
        // One rule's error must not undo the edits of the others.
        let lenient = |rule| Rule { failure_policy: FailurePolicy::Ignore, ..rule };
        let rules = rules.map(|rules: Vec<_>| {
            PolicySet::new(rules.into_iter().map(lenient).collect(), Exemptions::default())
                .with_exceptions(edition.exceptions.clone())
        });
        Some(Policy { object: object.clone(), rules })
    };
    Ok(written.iter().filter_map(policy).collect())
}

/// The first fault of an object.
pub(super) fn refusal(edition: &Edition, object: &PolicyObject) -> Option<String> {
    let identity = object.identity();
    let standing = edition.standing(&identity)?;
    Some(format!("{identity}: {}", standing.remarks.faults.first()?))
}
