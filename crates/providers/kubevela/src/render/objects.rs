//! What KubeVela gives a template in `context`, and what it adds to the objects afterwards.

use std::collections::HashSet;

use portcullis_admission::Context;
use portcullis_value::{Field, Value};
use serde_json::{Map, Value as Json, json};

use super::deployments::Placement;
use super::evaluation::Output;

/// It stands for a hash of KubeVela's, as a made-up name does for `generateName`.
const HASH: &str = "0000000000";
const FILTERED_LABELS: &str = "filter.oam.dev/label-keys";
const FILTERED_ANNOTATIONS: &str = "filter.oam.dev/annotation-keys";
const KEPT_BACK: [&str; 4] = [
    FILTERED_LABELS,
    FILTERED_ANNOTATIONS,
    "app.oam.dev/inplace-upgrade",
    "kubectl.kubernetes.io/last-applied-configuration",
];

pub(super) struct Application<'a> {
    pub(super) root: Field<'a>,
    pub(super) name: &'a str,
    pub(super) namespace: &'a str,
    /// The one that this write leads to.
    revision: i64,
    minor_version: u32,
}

impl<'a> Application<'a> {
    pub(super) fn new(object: Value<'a>, context: &Context<'a>) -> Self {
        let request = &context.request;
        let latest = request.old_object.at(&["status", "latestRevision", "revision"]).as_int();
        Self {
            root: Field::root(object),
            name: request.name,
            namespace: request.namespace,
            revision: latest.unwrap_or(0).saturating_add(1),
            minor_version: context.kubernetes_version().minor(),
        }
    }

    fn metadata(&self, key: &'a str) -> Value<'a> {
        *self.root.at(&["metadata", key])
    }

    fn revision_name(&self) -> String {
        format!("{}-v{}", self.name, self.revision)
    }

    /// The fields that `is_read` asks for. The others would only keep an answer from being used again.
    pub(super) fn context(
        &self,
        name: &str,
        placement: Placement<'_>,
        is_read: impl Fn(&str) -> bool,
    ) -> Map<String, Json> {
        let map = |key| self.metadata(key).present().map_or_else(|| json!({}), Value::to_json);
        let annotation = |key| self.metadata("annotations").get(key).text().into();
        let fields: [(&str, &dyn Fn() -> Json); 14] = [
            ("name", &|| name.into()),
            ("namespace", &|| placement.namespace.unwrap_or(self.namespace).into()),
            ("appName", &|| self.name.into()),
            ("appRevision", &|| self.revision_name().into()),
            ("appRevisionNum", &|| self.revision.into()),
            ("appLabels", &|| map("labels")),
            ("appAnnotations", &|| map("annotations")),
            ("revision", &|| HASH.into()),
            ("components", &|| self.root.at(&["spec", "components"]).to_json()),
            ("cluster", &|| "local".into()),
            ("clusterVersion", &|| json!({"major": "1", "minor": self.minor_version})),
            ("replicaKey", &|| "".into()),
            ("workflowName", &|| annotation("app.oam.dev/workflowName")),
            ("publishVersion", &|| annotation("app.oam.dev/publishVersion")),
        ];
        fields
            .into_iter()
            .filter(|(key, _)| is_read(key))
            .map(|(key, value)| (key.into(), value()))
            .collect()
    }

    /// Gives an object of a component its name, namespace, labels and annotations.
    pub(super) fn complete(
        &self,
        output: &mut Output,
        component: &str,
        type_name: &str,
        placement: Placement<'_>,
    ) {
        let trait_type = if output.by == 0 { "AuxiliaryWorkload" } else { type_name };
        let (name, mut labels) = match &output.name {
            None => (
                component.to_owned(),
                vec![
                    ("workload.oam.dev/type", type_name),
                    ("app.oam.dev/resourceType", "WORKLOAD"),
                ],
            ),
            Some(name) => (
                format!("{component}-{}-{HASH}", trait_type.to_lowercase()),
                vec![
                    ("trait.oam.dev/type", trait_type),
                    ("trait.oam.dev/resource", name),
                    ("app.oam.dev/resourceType", "TRAIT"),
                ],
            ),
        };
        let revision = self.revision_name();
        let own = [
            ("app.oam.dev/name", self.name),
            ("app.oam.dev/namespace", self.namespace),
            ("app.oam.dev/appRevision", &revision),
            ("app.oam.dev/component", component),
        ];
        let texts = |key| self.metadata(key).entries().map(|(key, value)| (key, value.text()));
        let filtered = |key| self.metadata("annotations").get(key).text().split(',').map(str::trim);
        let filtered_labels: HashSet<_> = filtered(FILTERED_LABELS).collect();
        labels.extend(texts("labels").chain(own).filter(|(key, _)| !filtered_labels.contains(key)));
        let Some(metadata) = place(&mut output.object, &name, self.namespace, placement) else {
            return;
        };
        for (key, added) in [("labels", labels), ("annotations", texts("annotations").collect())] {
            let mut all =
                metadata.remove(key).and_then(|old| old.as_object().cloned()).unwrap_or_default();
            all.extend(added.into_iter().map(|(key, value)| (key.into(), value.into())));
            for kept_back in
                filtered(FILTERED_ANNOTATIONS).chain(KEPT_BACK).filter(|_| key == "annotations")
            {
                all.remove(kept_back);
            }
            metadata.extend((!all.is_empty()).then(|| (key.into(), all.into())));
        }
    }
}

/// Gives an object a name and a namespace if it has none, and returns its metadata.
pub(super) fn place<'o>(
    object: &'o mut Json,
    name: &str,
    namespace: &str,
    placement: Placement<'_>,
) -> Option<&'o mut Map<String, Json>> {
    let is_namespace = object["apiVersion"] == "v1" && object["kind"] == "Namespace";
    let metadata = object.as_object_mut()?.entry("metadata").or_insert(Json::Null);
    if metadata.is_null() {
        *metadata = json!({});
    }
    let metadata = metadata.as_object_mut()?;
    let namespace = (!is_namespace).then_some(("namespace", namespace));
    for (key, value) in [("name", name)].into_iter().chain(namespace) {
        if metadata.get(key).and_then(Json::as_str).is_none_or(str::is_empty) {
            metadata.insert(key.into(), value.into());
        }
    }
    metadata.extend(
        placement.namespace.filter(|_| !is_namespace).map(|it| ("namespace".into(), it.into())),
    );
    Some(metadata)
}
