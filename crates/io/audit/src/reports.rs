//! One report for each namespace that has findings, and one for the objects outside namespaces, in the newest
//! group that the cluster serves.

use std::collections::HashMap;

use portcullis_admission::Action;
use portcullis_cluster::{Api, ApiError, names, object_path};
use portcullis_engine::{Engine, Snapshot};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::digest;
use serde_json::{Value as Json, json};

use crate::results::{Entry, RuleId};
use crate::{Counts, Results, Served};

/// The name of the report in each namespace.
pub const REPORT_NAME: &str = names::APP;
/// What a report was written from, so that an audit that finds the same writes nothing.
const DIGEST_ANNOTATION: &str = "portcullis.dev/digest";
const OMITTED_ANNOTATION: &str = "portcullis.dev/omitted-results";
/// Of the results. etcd takes six times as much.
const MAX_BYTES: usize = 256 << 10;
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// The preferred one first. What we write is the same in both.
pub fn report_kinds(scope: Scope) -> [Resource; 2] {
    let prefix = if scope == Scope::Cluster { "Cluster" } else { "" };
    [("openreports.io", "v1alpha1", "Report"), ("wgpolicyk8s.io", "v1alpha2", "PolicyReport")].map(
        |(group, version, kind)| {
            let kind = format!("{prefix}{kind}");
            Resource::new(
                Gvk::new(group, version, &kind),
                &format!("{}s", kind.to_lowercase()),
                scope,
            )
        },
    )
}

/// What providers have to say in the results of their rules, such as a severity.
pub(crate) type ReportFields = HashMap<RuleId, Vec<(&'static str, String)>>;

pub(crate) fn report_fields(engine: &Engine, snapshot: &Snapshot) -> ReportFields {
    let objects = snapshot.edition.standings.iter().map(|standing| &standing.object);
    let objects: HashMap<_, _> = objects.map(|object| (object.identity(), object)).collect();
    let fields = snapshot.edition.rules.iter().filter_map(|rule| {
        let object = objects.get(rule.objects.first()?)?;
        let fields = engine.format_of(&object.gvk)?.conventions.report_fields(object, &rule.name);
        Some(((rule.policy.clone(), rule.name.clone()), fields))
    });
    fields.collect()
}

fn result(entry: &Entry, fields: &ReportFields) -> Json {
    let (subject, remark) = (&entry.subject, &entry.remark);
    let mut result = json!({
        "source": names::APP,
        "policy": remark.rule.0,
        "rule": remark.rule.1,
        "result": if remark.action == Action::Warn { "warn" } else { "fail" },
        "message": remark.message,
        "properties": {"action": remark.action},
        "resources": [{
            "apiVersion": subject.resource.gvk.api_version(), "kind": subject.resource.gvk.kind,
            "namespace": subject.name.namespace, "name": subject.name.name,
        }],
    });
    for (key, value) in fields.get(&remark.rule).into_iter().flatten() {
        result[key] = value.as_str().into();
    }
    result
}

impl Results {
    /// The report of a namespace, which holds no time. Its summary counts what did not fit too.
    pub(crate) fn report(
        &self,
        gvk: &Gvk,
        namespace: &str,
        counts: Counts,
        fields: &ReportFields,
    ) -> Json {
        let start =
            self.entries.partition_point(|entry| &*entry.subject.name.namespace < namespace);
        let in_namespace =
            self.entries[start..].iter().take_while(|e| e.subject.name.namespace == namespace);
        let mut bytes = 0;
        let fits = |result: &Json| {
            bytes += result.to_string().len() + 1;
            bytes <= MAX_BYTES
        };
        let results: Vec<_> =
            in_namespace.map(|entry| result(entry, fields)).take_while(fits).collect();
        let omitted = counts.total() - results.len();
        let mut report = json!({
            "apiVersion": gvk.api_version(),
            "kind": gvk.kind,
            "metadata": {
                "name": REPORT_NAME, "namespace": namespace,
                "labels": {"app.kubernetes.io/managed-by": names::APP},
                "annotations": {OMITTED_ANNOTATION: omitted.to_string()},
            },
            "summary": {"fail": counts.deny + counts.audit, "warn": counts.warn},
            "results": results,
        });
        report["metadata"]["annotations"][DIGEST_ANNOTATION] =
            digest(&report.to_string(), 16).into();
        report
    }
}

/// Writes into the first group that is served and takes them, and then removes ours from the other, so
/// that no finding is counted twice. It returns the first failure.
pub(crate) async fn write_reports(
    api: &Api,
    served: &Served,
    results: Written<'_>,
) -> Result<(), ApiError> {
    let outcome = write_in_scope(api, served, results, Scope::Namespaced).await;
    outcome.and(write_in_scope(api, served, results, Scope::Cluster).await)
}

type Written<'a> = (&'a Results, &'a ReportFields);

async fn write_in_scope(
    api: &Api,
    served: &Served,
    results: Written<'_>,
    scope: Scope,
) -> Result<(), ApiError> {
    let all = report_kinds(scope);
    let mut kinds = all.iter().filter(|kind| served.discovery.find(&kind.gvk).is_some());
    let Some(preferred) = kinds.next() else {
        if scope == Scope::Cluster {
            return Ok(());
        }
        let [new, old] = all.each_ref().map(|kind| &kind.gvk);
        return Err(ApiError::Unusable(format!("the cluster serves neither {new} nor {old}")));
    };
    let outcome = keep_in(api, preferred, Some(results)).await;
    match (outcome, kinds.next()) {
        (Ok(()), Some(old)) => keep_in(api, old, None).await,
        // A role from an earlier release has no right to the new group. The old reports must not go stale.
        (Err(error), Some(old)) => keep_in(api, old, Some(results)).await.and(Err(error)),
        (outcome, None) => outcome,
    }
}

/// Writes the reports that have changed, and removes those with nothing left to say. It goes on
/// after a failure, and returns the first.
async fn keep_in(api: &Api, kind: &Resource, results: Option<Written<'_>>) -> Result<(), ApiError> {
    let all = format!("{}?fieldSelector=metadata.name%3D{REPORT_NAME}", object_path(kind, "", ""));
    let stored = api.get_as(&all, METADATA_ONLY).await?;
    let mut digests = HashMap::new();
    for metadata in stored.root().get("items").items().map(|report| report.get("metadata")) {
        let digest = metadata.at(&["annotations", DIGEST_ANNOTATION]).as_str();
        digests.extend(digest.map(|digest| (metadata.get("namespace").text(), digest)));
    }
    let (path, mut outcome) = (|namespace| object_path(kind, namespace, REPORT_NAME), Ok(()));
    if let Some((results, fields)) = results {
        let is_in_scope = |namespace: &str| namespace.is_empty() == (kind.scope == Scope::Cluster);
        for (namespace, counts) in results.by_namespace.iter().filter(|(name, _)| is_in_scope(name))
        {
            let report = results.report(&kind.gvk, namespace, *counts, fields);
            let digest = report["metadata"]["annotations"][DIGEST_ANNOTATION].as_str();
            if digests.remove(namespace.as_str()) != digest {
                let written = api.apply(&path(namespace), "portcullis-audit", &report).await;
                outcome = outcome.and(written.map(drop));
            }
        }
    }
    for namespace in digests.into_keys() {
        outcome = outcome.and(api.delete(&path(namespace)).await.map(drop));
    }
    outcome
}
