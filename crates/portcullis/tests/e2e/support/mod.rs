pub(crate) mod case;
pub(crate) mod server;
#[cfg_attr(not(feature = "cluster-tests"), allow(dead_code))]
pub(crate) mod signed_images;

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use portcullis_value::Source;
use serde_json::{Value as Json, json};

pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn json(&self) -> Json {
        self.stdout.parse().unwrap_or_else(|_| panic!("not JSON: {}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn failed_with(self, code: i32, reason: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.code == code && said.contains(reason),
            "exit {}, wanted {reason:?}: {said}",
            self.code
        );
        self
    }
}

/// A command that can reach no cluster but the one that a test names.
pub(crate) fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("KUBECONFIG", "/nonexistent").env("NO_PROXY", "*");
    for variable in
        ["CLICOLOR_FORCE", "NO_COLOR", "HTTPS_PROXY", "https_proxy", "KUBERNETES_SERVICE_HOST"]
    {
        command.env_remove(variable);
    }
    command
}

pub(crate) fn portcullis() -> Command {
    command(env!("CARGO_BIN_EXE_portcullis"))
}

pub(crate) fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A program that refuses its flags leaves without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// `portcullis check - FLAGS`.
pub(crate) fn check(input: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    run(portcullis().args(["check", "-"]).args(flags), input)
}

pub(crate) fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> String {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path.display().to_string()
}

pub(crate) fn stream(objects: &[Json]) -> String {
    objects.iter().map(|object| format!("{object}\n")).collect()
}

pub(crate) fn documents(text: &str) -> Vec<Json> {
    let source = Source::decode(text.as_bytes()).unwrap();
    let all =
        source.pieces().into_iter().map(|piece| source.parse(&piece).unwrap().root().to_json());
    all.filter(|document| !document.is_null()).collect()
}

/// A port below the range that the kernel hands out, so that no outgoing connection takes it first.
pub(crate) fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidate = || {
        u16::try_from(
            20_000 + (std::process::id() * 500 + NEXT.fetch_add(1, Ordering::Relaxed)) % 12_000,
        )
        .unwrap()
    };
    std::iter::repeat_with(candidate)
        .take(1000)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// Waits for a condition. The limit is only there to end a test that has failed.
#[track_caller]
pub(crate) fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

/// One of our own resources.
pub(crate) fn own(kind: &str, name: &str, spec: &Json) -> Json {
    json!({"apiVersion": "portcullis.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A policy and a rule, both called `name`.
pub(crate) fn drafts(name: &str, expression: &str, scope: &Json) -> [Json; 2] {
    let validation =
        json!({"expression": expression, "messageExpression": "'not ' + object.metadata.name"});
    [
        own("Policy", name, &json!({"source": {"cel": {"validations": [validation]}}})),
        own("Rule", name, &json!({"policy": name, "match": scope})),
    ]
}

/// A customization with a script for each of these operations on one kind.
pub(crate) fn customization(name: &str, kind: &str, operations: &[&str]) -> Json {
    let script = json!({"luaScript": "function Retain() end function InterpretHealth() end function GetReplicas() end"});
    let scripts: Json = operations.iter().map(|operation| (*operation, script.clone())).collect();
    json!({
        "apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterCustomization",
        "metadata": {"name": name},
        "spec": {"target": {"apiVersion": "shop.example/v1", "kind": kind}, "customizations": scripts},
    })
}

/// A policy in `shop`. It is refused unless `selects` is `shop` or empty.
pub(crate) fn policy(name: &str, selects: &str) -> Json {
    json!({
        "apiVersion": "policy.karmada.io/v1alpha1", "kind": "PropagationPolicy",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"resourceSelectors": [{"apiVersion": "v1", "kind": "Pod", "namespace": selects}]},
    })
}

/// A `Cluster<kind>Policy` with a selector for the Deployments of each of these namespaces.
pub(crate) fn cluster_policy(kind: &str, name: &str, selects: &[&str]) -> Json {
    let selector =
        |namespace| json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": namespace});
    json!({
        "apiVersion": "policy.karmada.io/v1alpha1", "kind": format!("Cluster{kind}Policy"),
        "metadata": {"name": name},
        "spec": {"resourceSelectors": selects.iter().map(selector).collect::<Json>()},
    })
}

pub(crate) fn namespace(name: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

pub(crate) fn component(name: &str, workload: &Json) -> Json {
    json!({
        "apiVersion": "core.oam.dev/v1beta1", "kind": "ComponentDefinition",
        "metadata": {"name": name, "namespace": "shop"}, "spec": {"workload": workload},
    })
}

pub(crate) fn deployment_workload() -> Json {
    json!({"definition": {"apiVersion": "apps/v1", "kind": "Deployment"}})
}

/// The review of a create.
pub(crate) fn review(object: &Json) -> Json {
    let api_version = object["apiVersion"].as_str().unwrap();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "review-1", "operation": "CREATE", "object": object,
        "kind": {"group": group, "version": version, "kind": object["kind"]},
        "name": object["metadata"]["name"], "namespace": object["metadata"]["namespace"],
    }})
}
