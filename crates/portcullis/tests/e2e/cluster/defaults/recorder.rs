//! An API server whose audit log shows each object as it was decoded, before admission and
//! validation. So even an object that makes no sense has an answer.

use std::fs::File;
use std::io::{BufRead, BufReader};

use portcullis_schema::{Discovery, Gvk, Scope};
use reqwest::{Method, Version};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::cluster::control_plane::{Answer, ControlPlane, MUTATING_POLICIES};
use crate::support::*;

/// The user whose requests are logged.
const RECORDED: &str = "seeder";

pub(super) struct Recorder {
    pub(super) plane: ControlPlane,
    discovery: Discovery,
    /// Holds the audit policy and the log.
    audit: TempDir,
}

impl Recorder {
    pub(super) fn start() -> Self {
        let audit = tempfile::tempdir().unwrap();
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
            "rules": [{"level": "Request", "users": [RECORDED]}],
        });
        let flags = format!(
            "{MUTATING_POLICIES} --allow-privileged --audit-policy-file={} --audit-log-path={}",
            write(audit.path(), "policy.json", policy.to_string()),
            audit.path().join("audit.log").display()
        );
        let plane = ControlPlane::with_flags(Version::HTTP_11, &flags);
        eventually("the namespace exists", || plane.get("/api/v1/namespaces/default").is_ok());
        let recorder = Self { plane, discovery: Discovery::kubernetes(), audit };
        // Without it, the API server waits before it refuses each Pod.
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
        recorder.create(&account, "").ok();
        recorder
    }

    /// How an object in the namespace `default` is created.
    pub(super) fn route(&self, object: &Json) -> (Method, String) {
        let gvk = gvk_of(object);
        let Some(resource) = self.discovery.find(&gvk) else {
            return match gvk.kind.as_str() {
                "Eviction" => (Method::POST, "/api/v1/namespaces/default/pods/a/eviction".into()),
                "Scale" => {
                    (Method::PUT, "/apis/apps/v1/namespaces/default/deployments/a/scale".into())
                }
                kind => {
                    (Method::POST, format!("/apis/{}/{}s", gvk.api_version(), kind.to_lowercase()))
                }
            };
        };
        let root = if gvk.group.is_empty() { "api" } else { "apis" };
        let namespace =
            if resource.scope == Scope::Namespaced { "/namespaces/default" } else { "" };
        (Method::POST, format!("/{root}/{}{namespace}/{}", gvk.api_version(), resource.plural))
    }

    pub(super) fn create(&self, object: &Json, query: &str) -> Answer {
        let (method, path) = self.route(object);
        self.plane.send("admin", method, &format!("{path}?{query}"), object)
    }

    /// Each object after decoding and defaults, or `null` if it could not be decoded.
    pub(super) fn decode(&self, objects: &[Json]) -> Vec<Json> {
        let batch: u64 = rand::random();
        let marker = format!("?dryRun=All&fieldValidation=Ignore&fieldManager={batch}-");
        for (index, object) in objects.iter().enumerate() {
            let (method, path) = self.route(object);
            self.plane.send(RECORDED, method, &format!("{path}{marker}{index}"), object);
        }
        let mut log = BufReader::new(File::open(self.audit.path().join("audit.log")).unwrap());
        let (mut decoded, mut line) = (vec![None; objects.len()], String::new());
        eventually("the audit log has every request", || {
            while log.read_line(&mut line).unwrap() > 0 && line.ends_with('\n') {
                let mut event: Json = std::mem::take(&mut line).parse().unwrap();
                if let Some((_, index)) = event["requestURI"].as_str().unwrap().split_once(&marker)
                {
                    let index: usize = index.parse().unwrap();
                    decoded[index] = Some(event["requestObject"].take());
                }
            }
            decoded.iter().all(Option::is_some)
        });
        decoded.into_iter().flatten().collect()
    }
}

pub(super) fn gvk_of(object: &Json) -> Gvk {
    Gvk::parse(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap()).unwrap()
}
