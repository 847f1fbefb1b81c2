//! One report for each namespace that has findings, in the newest group that the cluster serves.

use std::collections::HashMap;

use portcullis_admission::Action;
use portcullis_cluster::{Api, ApiError, names, object_path};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::digest;
use serde_json::{Value as Json, json};

use crate::results::Entry;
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
pub fn report_kinds() -> [Resource; 2] {
    [
        (Gvk::new("openreports.io", "v1alpha1", "Report"), "reports"),
        (Gvk::new("wgpolicyk8s.io", "v1alpha2", "PolicyReport"), "policyreports"),
    ]
    .map(|(gvk, plural)| Resource::new(gvk, plural, Scope::Namespaced))
}

fn result(entry: &Entry) -> Json {
    let (subject, remark) = (&entry.subject, &entry.remark);
    json!({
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
    })
}

impl Results {
    /// The report of a namespace, which holds no time. Its summary counts what did not fit too.
    pub(crate) fn report(&self, gvk: &Gvk, namespace: &str, counts: Counts) -> Json {
        let start =
            self.entries.partition_point(|entry| &*entry.subject.name.namespace < namespace);
        let in_namespace =
            self.entries[start..].iter().take_while(|e| e.subject.name.namespace == namespace);
        let mut bytes = 0;
        let fits = |result: &Json| {
            bytes += result.to_string().len() + 1;
            bytes <= MAX_BYTES
        };
        let results: Vec<_> = in_namespace.map(result).take_while(fits).collect();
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
pub async fn write_reports(api: &Api, served: &Served, results: &Results) -> Result<(), ApiError> {
    let all = report_kinds();
    let mut kinds = all.iter().filter(|kind| served.discovery.find(&kind.gvk).is_some());
    let Some(preferred) = kinds.next() else {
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
async fn keep_in(api: &Api, kind: &Resource, results: Option<&Results>) -> Result<(), ApiError> {
    let all = format!("{}?fieldSelector=metadata.name%3D{REPORT_NAME}", object_path(kind, "", ""));
    let stored = api.get_as(&all, METADATA_ONLY).await?;
    let mut digests = HashMap::new();
    for metadata in stored.root().get("items").items().map(|report| report.get("metadata")) {
        let digest = metadata.at(&["annotations", DIGEST_ANNOTATION]).as_str();
        digests.extend(digest.map(|digest| (metadata.get("namespace").text(), digest)));
    }
    let (path, mut outcome) = (|namespace| object_path(kind, namespace, REPORT_NAME), Ok(()));
    if let Some(results) = results {
        for (namespace, counts) in results.by_namespace.iter().filter(|(name, _)| !name.is_empty())
        {
            let report = results.report(&kind.gvk, namespace, *counts);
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
