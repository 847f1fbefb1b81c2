//! An etcd and a kube-apiserver of a test's own.

use std::process::Command;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{Method, Version};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::support::server::{Process, client_trusting};
use crate::support::*;

/// Our own permissive stand-ins for the CRDs of Karmada and KubeVela: apiVersion, kind, plural, scope.
const CUSTOM_KINDS: [[&str; 4]; 9] = [
    ["work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings", "Namespaced"],
    [
        "config.karmada.io/v1alpha1",
        "ResourceInterpreterCustomization",
        "resourceinterpretercustomizations",
        "Cluster",
    ],
    ["policy.karmada.io/v1alpha1", "PropagationPolicy", "propagationpolicies", "Namespaced"],
    [
        "policy.karmada.io/v1alpha1",
        "ClusterPropagationPolicy",
        "clusterpropagationpolicies",
        "Cluster",
    ],
    ["policy.karmada.io/v1alpha1", "OverridePolicy", "overridepolicies", "Namespaced"],
    ["policy.karmada.io/v1alpha1", "ClusterOverridePolicy", "clusteroverridepolicies", "Cluster"],
    ["core.oam.dev/v1beta1", "ComponentDefinition", "componentdefinitions", "Namespaced"],
    ["core.oam.dev/v1beta1", "WorkloadDefinition", "workloaddefinitions", "Namespaced"],
    ["core.oam.dev/v1beta1", "DefinitionRevision", "definitionrevisions", "Namespaced"],
];

/// The flags that make an API server serve MutatingAdmissionPolicies.
pub(super) const MUTATING_POLICIES: &str = "--feature-gates=MutatingAdmissionPolicy=true \
    --runtime-config=admissionregistration.k8s.io/v1beta1=true";

pub(super) fn crd([api_version, kind, plural, scope]: [&str; 4]) -> Json {
    let (group, version) = api_version.split_once('/').unwrap();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}

pub(super) fn collection(object: &Json) -> String {
    let (api_version, kind) =
        (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let custom = CUSTOM_KINDS.iter().find(|entry| entry[1] == kind);
    let plural = match (custom, kind) {
        (Some(entry), _) => entry[2].into(),
        (None, _) if kind.ends_with("Ingress") => format!("{}es", kind.to_lowercase()),
        (None, _) if kind.ends_with("Policy") => kind.to_lowercase().replace("policy", "policies"),
        (None, _) => format!("{}s", kind.to_lowercase()),
    };
    let namespace =
        object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}"));
    format!(
        "/{}/{api_version}{}/{plural}",
        if api_version == "v1" { "api" } else { "apis" },
        namespace.unwrap_or_default()
    )
}

pub(super) fn path(object: &Json) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap())
}

#[derive(Debug)]
pub(super) struct Answer {
    /// 0 if there was none.
    pub(super) status: u16,
    pub(super) body: Json,
    pub(super) warnings: Vec<String>,
}

impl Answer {
    pub(super) fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    #[track_caller]
    pub(super) fn ok(self) -> Json {
        assert!(self.is_ok(), "{self:?}");
        self.body
    }

    /// What a webhook said in refusing, or `""`.
    pub(super) fn denial(&self) -> &str {
        let message = self.body["message"].as_str().unwrap_or("");
        message.split_once("denied the request: ").map_or("", |(_, denial)| denial)
    }

    #[track_caller]
    pub(super) fn assert_denied(&self, reason: &str) {
        assert!(
            self.status == 403 && self.denial().contains(reason),
            "wanted {reason:?}: {self:?}"
        );
    }
}

/// Collecting garbage would take nearly half of the CPU that a short-lived server uses.
fn server_command(program: &str) -> Command {
    let mut server = command(program);
    server.env("GOGC", "1000").env("GOMEMLIMIT", "1GiB");
    server
}

pub(super) struct ControlPlane {
    pub(super) api_server: Option<Process>,
    #[allow(dead_code, reason = "the tests only keep it alive")]
    pub(super) etcd: Process,
    client: Client,
    ports: [u16; 3],
    http: Version,
    flags: String,
    /// An administrator's.
    pub(super) kubeconfig: String,
    pub(super) folder: TempDir,
}

impl ControlPlane {
    /// It calls webhooks over HTTP/1.1, as it would call a Service.
    pub(super) fn start() -> Self {
        Self::speaking(Version::HTTP_11)
    }

    /// One that serves MutatingAdmissionPolicies.
    pub(super) fn with_mutating_policies() -> Self {
        Self::with_flags(Version::HTTP_11, MUTATING_POLICIES)
    }

    pub(super) fn speaking(http: Version) -> Self {
        Self::with_flags(http, "")
    }

    pub(super) fn with_flags(http: Version, flags: &str) -> Self {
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
            ("tokens.csv", "admin,admin,1,system:masters\nseeder,seeder,2,system:masters\n".into()),
        ] {
            write(folder.path(), name, text);
        }
        let ports = [(); 3].map(|()| free_port());
        let [clients, peers] = [ports[1], ports[2]].map(|port| format!("http://127.0.0.1:{port}"));
        let mut etcd = server_command("etcd");
        etcd.current_dir(&folder).args([
            "--unsafe-no-fsync",
            "--initial-cluster",
            &format!("default={peers}"),
        ]);
        etcd.args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients]);
        etcd.args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers]);
        let mut plane = Self {
            api_server: None,
            etcd: Process::start(&mut etcd, &folder.path().join("etcd.log")),
            client: client_trusting(&authority.certificate).build().unwrap(),
            ports,
            http,
            flags: flags.into(),
            kubeconfig: String::new(),
            folder,
        };
        plane.kubeconfig = plane.kubeconfig_with("admin", "admin");
        plane.start_api_server();
        plane
    }

    pub(super) fn start_api_server(&mut self) {
        // With aggregator routing a Service without endpoints is not dialled, so no call leaves loopback.
        let flags = format!(
            "--etcd-servers=http://127.0.0.1:{} --secure-port={} --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. \
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv \
             --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 \
             --service-account-key-file=sa.pub --service-account-signing-key-file=sa.key \
             --service-account-issuer=https://127.0.0.1 --enable-aggregator-routing",
            self.ports[1], self.ports[0]
        );
        let mut server = server_command("kube-apiserver");
        server.current_dir(&self.folder).args(flags.split_whitespace());
        server.args(self.flags.split_whitespace());
        server.env("DISABLE_HTTP2", if self.http == Version::HTTP_2 { "" } else { "true" });
        let mut process =
            Process::start(&mut server, &self.folder.path().join("kube-apiserver.log"));
        eventually("the API server is ready", || {
            process.assert_running();
            self.get("/readyz").is_ok() && self.get("/api/v1/namespaces/kube-system").is_ok()
        });
        self.api_server = Some(process);
    }

    pub(super) fn kill_api_server(&mut self) {
        self.api_server = None;
    }

    /// A controller manager that runs these controllers alone, each under its own account as in a cluster.
    pub(super) fn start_controller(&self, name: &str) -> Process {
        let mut manager = server_command("kube-controller-manager");
        manager.current_dir(&self.folder).args([
            "--kubeconfig",
            &self.kubeconfig,
            "--secure-port=0",
        ]);
        manager.args(["--controllers", name, "--leader-elect=false"]);
        manager.arg("--use-service-account-credentials");
        manager.args(["--service-account-private-key-file=sa.key", "--root-ca-file=ca.crt"]);
        Process::start(&mut manager, &self.folder.path().join("kube-controller-manager.log"))
    }

    fn kubeconfig_with(&self, name: &str, token: &str) -> String {
        let server = format!("https://127.0.0.1:{}", self.ports[0]);
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": self.folder.path().join("ca.crt")}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        write(self.folder.path(), &format!("{name}.kubeconfig"), config.to_string())
    }

    /// A kubeconfig for the ServiceAccount of an installation.
    pub(super) fn service_account(&self, namespace: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/portcullis/token");
        let issued = self.send("admin", Method::POST, &path, &json!({"spec": {}})).ok();
        self.kubeconfig_with("portcullis", issued["status"]["token"].as_str().unwrap())
    }

    pub(super) fn program(&self, mut command: Command) -> Command {
        command.env("KUBECONFIG", &self.kubeconfig).env("HOME", self.folder.path());
        command
    }

    pub(super) fn portcullis(&self, arguments: &[&str]) -> Run {
        run(self.program(portcullis()).args(arguments), "")
    }

    pub(super) fn kubectl(&self, arguments: &[&str], input: &str) -> Run {
        run(self.program(command("kubectl")).args(arguments), input)
    }

    pub(super) fn send(&self, user: &str, method: Method, path: &str, body: &Json) -> Answer {
        let media_type = match (&method, body) {
            (&Method::PATCH, Json::Array(_)) => "application/json-patch+json",
            (&Method::PATCH, _) => "application/merge-patch+json",
            _ => "application/json",
        };
        let url = format!("https://127.0.0.1:{}{path}", self.ports[0]);
        let request =
            self.client.request(method, url).bearer_auth(user).header("content-type", media_type);
        let Ok(response) =
            request.body(if body.is_null() { String::new() } else { body.to_string() }).send()
        else {
            return Answer { status: 0, body: Json::Null, warnings: Vec::new() };
        };
        let warnings = response.headers().get_all("warning").iter();
        let warnings = warnings
            .map(|header| serde_json::from_slice(&header.as_bytes()["299 - ".len()..]).unwrap())
            .collect();
        Answer {
            status: response.status().as_u16(),
            warnings,
            body: response.json().unwrap_or_default(),
        }
    }

    pub(super) fn get(&self, path: &str) -> Answer {
        self.send("admin", Method::GET, path, &Json::Null)
    }

    pub(super) fn create(&self, object: &Json) -> Answer {
        self.send("admin", Method::POST, &collection(object), object)
    }

    pub(super) fn dry_run(&self, object: &Json) -> Answer {
        self.send("admin", Method::POST, &format!("{}?dryRun=All", collection(object)), object)
    }

    pub(super) fn patch(&self, path: &str, patch: &Json) -> Answer {
        self.send("admin", Method::PATCH, path, patch)
    }

    pub(super) fn delete(&self, path: &str) -> Answer {
        self.send("admin", Method::DELETE, path, &Json::Null)
    }

    pub(super) fn create_namespace(&self, name: &str) {
        self.create(&namespace(name)).ok();
    }

    /// Which a Pod needs, and a controller would make.
    pub(super) fn add_default_account(&self, namespace: &str) {
        let metadata = json!({"name": "default", "namespace": namespace});
        self.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}))
            .ok();
    }

    pub(super) fn wait_until_served(&self, api_version: &str, plural: &str) {
        eventually("a CRD is served", || {
            self.get(&format!("/apis/{api_version}"))
                .body
                .to_string()
                .contains(&format!("\"{plural}\""))
                && self.get(&format!("/apis/{api_version}/{plural}")).is_ok()
        });
    }

    /// The guarded kinds, and the namespace `shop`.
    pub(super) fn add_custom_kinds(&self) {
        self.create_namespace("shop");
        for kind in CUSTOM_KINDS {
            self.create(&crd(kind)).ok();
        }
        for [api_version, _, plural, _] in CUSTOM_KINDS {
            self.wait_until_served(api_version, plural);
        }
    }
}
