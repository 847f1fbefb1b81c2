//! The objects of an installation. The Helm chart renders the same, and a test compares the two.

use std::collections::BTreeSet;

use portcullis_admission::Stage;
use portcullis_cluster::names::{self, APP};
use portcullis_cluster::{Address, configurations};
use serde_json::{Value as Json, json};

const RBAC: &str = "rbac.authorization.k8s.io";
/// In split mode: the guarded server's token, and the host's kubeconfig that holds it.
pub(super) const TOKEN_SECRET: &str = "portcullis-token";
/// Nothing that it guards can be scheduled without it, so it goes first and is evicted last.
const PRIORITY_CLASS: &str = "system-cluster-critical";
const KUBECONFIG_SECRET: &str = "portcullis-kubeconfig";
const KUBECONFIG_FOLDER: &str = "/etc/portcullis";
const PULL_SECRETS_FOLDER: &str = "/var/run/portcullis/pull-secrets";
pub(super) const CONSOLE_VOLUME: &str = "console-tls";
const CONSOLE_FOLDER: &str = "/etc/portcullis-console";

/// What makes a replica serve the console's Service.
pub(super) fn console_arguments() -> Vec<String> {
    vec![
        "--console-listen=0.0.0.0:8080".into(),
        format!("--console-tls-cert={CONSOLE_FOLDER}/tls.crt"),
        format!("--console-tls-key={CONSOLE_FOLDER}/tls.key"),
    ]
}

fn labels() -> Json {
    json!({"app.kubernetes.io/name": APP})
}

/// An empty `namespace` is left out.
fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut fields: Json) -> Json {
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    fields["metadata"]["labels"] = labels();
    if !namespace.is_empty() {
        fields["metadata"]["namespace"] = namespace.into();
    }
    fields
}

pub(super) fn namespace(name: &str) -> Json {
    let mut namespace = object("v1", "Namespace", "", name, json!({}));
    namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] = "restricted".into();
    namespace
}

/// Empty, and so harmless: the first replica that is ready fills them in.
pub(super) fn webhook_configurations(namespace: &str, address: Option<&Address>) -> Vec<Json> {
    let mut owner = json!({"metadata": {"annotations": {names::NAMESPACE_ANNOTATION: namespace}}});
    if let Some(address) = address {
        owner["metadata"]["annotations"][names::ADDRESS_ANNOTATION] =
            address.as_annotation().into();
    }
    [Stage::Validate, Stage::Mutate]
        .map(|stage| configurations(stage).gvk)
        .map(|gvk| object(&gvk.api_version(), &gvk.kind, "", names::WEBHOOKS, owner.clone()))
        .into()
}

/// Our state and our rights in the guarded server. The state is made here, empty, so that `serve`
/// needs no right to create Secrets. It makes a Lease that is missing.
pub(super) fn state_and_rights(namespace: &str, cluster_rules: &[Json]) -> Vec<Json> {
    let leases = [names::LEADER, names::PEERS, names::CLAIMS];
    let pages = (0..names::GENERATED_LEASES).map(names::generated);
    let writable = Vec::from_iter(leases.map(String::from).into_iter().chain(pages));
    let own_rules = json!([
        {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [names::KEYRING], "verbs": ["get", "update"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": writable, "verbs": ["get", "create", "update"]},
    ]);

    let mut objects: Vec<_> = leases
        .iter()
        .map(|name| object("coordination.k8s.io/v1", "Lease", namespace, name, json!({})))
        .collect();
    objects.push(object("v1", "Secret", namespace, names::KEYRING, json!({"type": "Opaque"})));
    objects.push(object("v1", "ServiceAccount", namespace, APP, json!({})));
    let gathered =
        json!({"clusterRoleSelectors": [{"matchLabels": {names::READER_LABEL: "true"}}]});
    for (role, scope, name, fields) in [
        ("ClusterRole", "", APP, json!({"rules": cluster_rules})),
        ("ClusterRole", "", names::READER, json!({"aggregationRule": gathered})),
        ("Role", namespace, APP, json!({"rules": own_rules})),
    ] {
        let binding = json!({
            "roleRef": {"apiGroup": RBAC, "kind": role, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": APP, "namespace": namespace}],
        });
        objects.push(object(&format!("{RBAC}/v1"), role, scope, name, fields));
        objects.push(object(
            &format!("{RBAC}/v1"),
            &format!("{role}Binding"),
            scope,
            name,
            binding,
        ));
    }
    for (level, rules) in super::team_roles::team_roles() {
        let (name, fields) = (format!("{APP}-{level}"), json!({"rules": rules}));
        let mut role = object(&format!("{RBAC}/v1"), "ClusterRole", "", &name, fields);
        role["metadata"]["labels"][format!("{RBAC}/aggregate-to-{level}")] = "true".into();
        objects.push(role);
    }
    objects
}

/// Only the name, for looking it up.
pub(super) fn cluster_role_binding() -> Json {
    object(&format!("{RBAC}/v1"), "ClusterRoleBinding", "", APP, json!({}))
}

/// The guarded server's controller manager puts a token in it.
pub(super) fn token_secret(namespace: &str) -> Json {
    let fields = json!({
        "metadata": {"annotations": {"kubernetes.io/service-account.name": APP}},
        "type": "kubernetes.io/service-account-token",
    });
    object("v1", "Secret", namespace, TOKEN_SECRET, fields)
}

/// Makes the pods start anew when the kubeconfig changes, since `serve` reads it only once.
pub(super) fn restart_with(workload: &mut [Json], kubeconfig: &str) {
    let digest = portcullis_value::digest(kubeconfig, 8);
    for template in workload.iter_mut().filter_map(|object| object.pointer_mut("/spec/template")) {
        template["metadata"]["annotations"]["portcullis.dev/kubeconfig"] = digest.as_str().into();
    }
}

pub(super) fn kubeconfig_secret(namespace: &str, base64_kubeconfig: &str) -> Json {
    let fields = json!({"type": "Opaque", "data": {"kubeconfig": base64_kubeconfig}});
    object("v1", "Secret", namespace, KUBECONFIG_SECRET, fields)
}

/// Only the name, for looking it up.
pub(super) fn cluster_role() -> Json {
    object(&format!("{RBAC}/v1"), "ClusterRole", "", APP, json!({}))
}

/// Likewise.
pub(super) fn deployment(namespace: &str) -> Json {
    object("apps/v1", "Deployment", namespace, APP, json!({}))
}

/// Only the chart has one.
pub(super) fn network_policy(namespace: &str) -> Json {
    object("networking.k8s.io/v1", "NetworkPolicy", namespace, APP, json!({}))
}

/// Without a type, so that an upgrade keeps one that was set by hand.
pub(super) fn console_service(namespace: &str) -> Json {
    let port =
        json!({"name": "https", "port": 443, "targetPort": "console", "appProtocol": "https"});
    let fields = json!({"spec": {"selector": labels(), "ports": [port]}});
    object("v1", "Service", namespace, "portcullis-console", fields)
}

fn append(list: &mut Json, item: Json) {
    *list = list.as_array().into_iter().flatten().cloned().chain([item]).collect();
}

/// What runs `serve`.
#[derive(Default)]
pub(super) struct Workload {
    pub(super) namespace: String,
    pub(super) image: String,
    pub(super) replicas: u16,
    /// In split mode, the URL at which Karmada's API server reaches the Service.
    pub(super) karmada_url: Option<String>,
    pub(super) console_tls_secret: Option<String>,
    pub(super) arguments: Vec<String>,
}

impl Workload {
    pub(super) fn objects(&self) -> Vec<Json> {
        let selector = json!({"matchLabels": labels()});
        let service = json!({"spec": {
            "selector": labels(),
            "ports": [{"name": "webhook", "port": 443, "targetPort": "webhook"}],
        }});
        let budget = json!({"spec": {
            "maxUnavailable": 1,
            "selector": selector,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        }});
        let deployment = json!({"spec": {
            "replicas": self.replicas,
            "selector": selector,
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
            "template": {"metadata": {"labels": labels()}, "spec": self.pod()},
        }});
        // Some clusters admit a critical pod outside kube-system only under such a quota.
        let quota = json!({"spec": {
            "hard": {"pods": "1G"},
            "scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": [PRIORITY_CLASS]}]},
        }});
        let mut all = vec![
            object("v1", "ResourceQuota", &self.namespace, APP, quota),
            object("v1", "Service", &self.namespace, APP, service),
            object("policy/v1", "PodDisruptionBudget", &self.namespace, APP, budget),
            object("apps/v1", "Deployment", &self.namespace, APP, deployment),
        ];
        all.extend(self.console_tls_secret.is_some().then(|| console_service(&self.namespace)));
        all
    }

    fn pod(&self) -> Json {
        let mut pod = json!({
            "containers": [self.container()],
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "priorityClassName": PRIORITY_CLASS,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": 65532,
                "runAsGroup": 65532,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            // The shutdown delay, the longest review, and some to spare.
            "terminationGracePeriodSeconds": 45,
            "topologySpreadConstraints": [{
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": labels()},
            }],
        });
        let mut mount = |volume: Json, folder: &str| {
            let mounted = json!({"name": volume["name"], "mountPath": folder, "readOnly": true});
            append(&mut pod["containers"][0]["volumeMounts"], mounted);
            append(&mut pod["volumes"], volume);
        };
        if self.karmada_url.is_some() {
            let volume = json!({"name": "kubeconfig", "secret": {"secretName": KUBECONFIG_SECRET}});
            mount(volume, KUBECONFIG_FOLDER);
        }
        if let Some(volume) = self.pull_secrets() {
            mount(volume, PULL_SECRETS_FOLDER);
        }
        if let Some(name) = &self.console_tls_secret {
            mount(json!({"name": CONSOLE_VOLUME, "secret": {"secretName": name}}), CONSOLE_FOLDER);
            let port = json!({"name": "console", "containerPort": 8080});
            append(&mut pod["containers"][0]["ports"], port);
        }
        match self.karmada_url {
            Some(_) => pod["automountServiceAccountToken"] = false.into(),
            None => pod["serviceAccountName"] = APP.into(),
        }
        pod
    }

    /// The kubelet mounts them, so we need no right to read Secrets. One that is missing stops no replica.
    fn pull_secrets(&self) -> Option<Json> {
        let names = self.arguments.iter().filter_map(|flag| flag.strip_prefix("--pull-secret="));
        let source = |name| json!({"secret": {"name": name, "optional": true, "items": [{"key": ".dockerconfigjson", "path": name}]}});
        let sources = Vec::from_iter(BTreeSet::from_iter(names).into_iter().map(source));
        (!sources.is_empty())
            .then(|| json!({"name": "pull-secrets", "projected": {"sources": sources}}))
    }

    fn container(&self) -> Json {
        let fixed = [
            "serve",
            "--cluster",
            "--listen=0.0.0.0:8443",
            "--probe-listen=0.0.0.0:8081",
            "--peer-listen=0.0.0.0:8444",
        ];
        let place = match &self.karmada_url {
            Some(url) => vec![
                "--karmada".to_owned(),
                format!("--kubeconfig={KUBECONFIG_FOLDER}/kubeconfig"),
                format!("--webhook-url={url}"),
            ],
            None => vec![format!("--namespace={}", self.namespace)],
        };
        let console = self.console_tls_secret.as_ref().map_or(Vec::new(), |_| console_arguments());
        let arguments =
            [fixed.map(String::from).to_vec(), console, place, self.arguments.clone()].concat();
        json!({
            "name": APP,
            "image": self.image,
            "args": arguments,
            "ports": [
                {"name": "webhook", "containerPort": 8443},
                {"name": "probes", "containerPort": 8081},
                {"name": "peers", "containerPort": 8444},
            ],
            "livenessProbe": {"httpGet": {"path": "/healthz", "port": "probes"}, "timeoutSeconds": 5},
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": "probes"}, "periodSeconds": 2},
            "resources": {"requests": {"cpu": "100m", "memory": "512Mi"}, "limits": {"memory": "3Gi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": true,
            },
        })
    }
}
