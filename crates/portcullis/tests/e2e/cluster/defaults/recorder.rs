//! An API server whose audit log shows each object as it was decoded, before admission and
//! validation. So even an object that makes no sense has an answer.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use portcullis_schema::{Discovery, Gvk, Scope};
use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::cluster::control_plane::{Answer, free_port};
use crate::support::server::{Process, client_trusting};
use crate::support::*;

const AUDIT_POLICY: &str = "{apiVersion: audit.k8s.io/v1, kind: Policy, \
    omitStages: [RequestReceived], rules: [{level: Request, users: [recorded]}]}";

pub(super) struct Recorder {
    api_server: Process,
    _etcd: Process,
    client: Client,
    address: String,
    discovery: Discovery,
    pub(super) folder: TempDir,
}

impl Recorder {
    pub(super) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let authority = portcullis_pki::new_authority(Duration::from_secs(86_400)).unwrap();
        let serving = portcullis_pki::issue(&authority, &["127.0.0.1".into()]).unwrap();
        let signing = rcgen::KeyPair::generate().unwrap();
        for (name, text) in [
            ("ca.crt", authority.certificate.clone()),
            ("tls.crt", serving.certificate),
            ("tls.key", serving.key),
            ("sa.key", signing.serialize_pem()),
            ("sa.pub", signing.public_key_pem()),
            ("audit.yaml", format!("---\n# YAML\n{AUDIT_POLICY}")),
            (
                "tokens.csv",
                "admin,admin,1,system:masters\nrecorded,recorded,2,system:masters\n".into(),
            ),
        ] {
            write(folder.path(), name, text);
        }
        let port = free_port();
        let [clients, peers] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let start = |program: &str, flags: String| {
            let log = folder.path().join(format!("{program}.log"));
            Process::start(
                command(program).current_dir(&folder).args(flags.split_whitespace()),
                &log,
            )
        };
        let etcd = format!(
            "--unsafe-no-fsync --initial-cluster=default={peers} --listen-client-urls={clients} \
             --advertise-client-urls={clients} --listen-peer-urls={peers} \
             --initial-advertise-peer-urls={peers}"
        );
        let api_server = format!(
            "--etcd-servers={clients} --secure-port={port} --bind-address=127.0.0.1 --cert-dir=. \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --allow-privileged \
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv \
             --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 \
             --service-account-key-file=sa.pub --service-account-signing-key-file=sa.key \
             --service-account-issuer=https://127.0.0.1 --audit-policy-file=audit.yaml \
             --audit-log-path=audit.log --feature-gates=MutatingAdmissionPolicy=true \
             --runtime-config=admissionregistration.k8s.io/v1beta1=true"
        );
        let mut recorder = Self {
            _etcd: start("etcd", etcd),
            api_server: start("kube-apiserver", api_server),
            client: client_trusting(&authority.certificate).build().unwrap(),
            address: format!("https://127.0.0.1:{port}"),
            discovery: Discovery::kubernetes(),
            folder,
        };
        eventually("the API server is ready", || {
            recorder.api_server.assert_running();
            recorder.get("/readyz").is_ok() && recorder.get("/api/v1/namespaces/default").is_ok()
        });
        // Without it, the API server waits before it refuses each Pod.
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
        recorder.create(&account, "").ok();
        recorder
    }

    fn send_as(&self, user: &str, method: Method, path: &str, body: &Json) -> Answer {
        let request =
            self.client.request(method, format!("{}{path}", self.address)).bearer_auth(user);
        let response = if body.is_null() { request } else { request.json(body) }.send();
        let status = response.as_ref().map_or(0, |response| response.status().as_u16());
        let body = response.and_then(|response| response.json()).unwrap_or_default();
        Answer { status, body, warnings: Vec::new() }
    }

    pub(super) fn send(&self, method: Method, path: &str, body: &Json) -> Answer {
        self.send_as("admin", method, path, body)
    }

    pub(super) fn get(&self, path: &str) -> Answer {
        self.send(Method::GET, path, &Json::Null)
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
        self.send(method, &format!("{path}?{query}"), object)
    }

    /// Each object after decoding and defaults, or `null` if it could not be decoded.
    pub(super) fn decode(&self, objects: &[Json]) -> Vec<Json> {
        let batch: u64 = rand::random();
        let marker = format!("?dryRun=All&fieldValidation=Ignore&fieldManager={batch}-");
        for (index, object) in objects.iter().enumerate() {
            let (method, path) = self.route(object);
            self.send_as("recorded", method, &format!("{path}{marker}{index}"), object);
        }
        let mut log = BufReader::new(File::open(self.folder.path().join("audit.log")).unwrap());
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

    pub(super) fn kubectl(&self, arguments: &[&str], input: &str) -> Run {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.address, "certificate-authority": "ca.crt"}}],
            "users": [{"name": "test", "user": {"token": "admin"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let config = write(self.folder.path(), "kubeconfig", config.to_string());
        let mut kubectl = command("kubectl");
        run(
            kubectl.env("KUBECONFIG", config).env("HOME", self.folder.path()).args(arguments),
            input,
        )
    }
}

pub(super) fn gvk_of(object: &Json) -> Gvk {
    Gvk::parse(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap()).unwrap()
}
