//! The peer: OPA with the same Rego, indexed by kind.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::load::Endpoint;
use crate::support::case::items;
use crate::support::server::Process;
use crate::support::{command, write};
use crate::workload::{Library, kind_of};

const ANSWER: &str = r#"package system

main = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
    "uid": input.request.uid, "allowed": count(lines) == 0, "status": {"message": concat("\n", lines)}}}

lines[line] { data.gate.violations[line] with input as input.request }
"#;

/// Writes `data.gate.violations`, the set of `[constraint] message` for an AdmissionRequest as input.
pub(crate) fn write_policies(library: &Library, folder: &Path) {
    let mut gate = "package gate\n".to_owned();
    let mut constraints = BTreeMap::new();
    for (template, n) in library.templates.iter().zip(0..) {
        let target = &template["spec"]["targets"][0];
        let in_code = items(&target["code"]).iter().find(|code| code["engine"] == "Rego");
        let source = in_code.map_or(target, |code| &code["source"]);
        // Each template has libraries of its own.
        let private = |module: &Json| {
            let module = module.as_str().unwrap().replace("data.lib.", &format!("data.lib{n}."));
            module.replace("package lib.", &format!("package lib{n}."))
        };
        for (module, m) in items(&source["libs"]).iter().zip(0..) {
            write(folder, &format!("lib{n}-{m}.rego"), private(module));
        }
        let module = private(&source["rego"]);
        let package = module.lines().find(|line| line.starts_with("package ")).unwrap();
        write(folder, &format!("t{n}.rego"), module.replacen(package, &format!("package t{n}"), 1));

        let constraint =
            library.constraints.iter().find(|c| c["kind"] == *kind_of(template)).unwrap();
        let (name, spec) = (&constraint["metadata"]["name"], &constraint["spec"]);
        let excluded: BTreeMap<_, _> = items(&spec["match"]["excludedNamespaces"])
            .iter()
            .map(|name| (name.as_str().unwrap(), true))
            .collect();
        let parameters = spec.get("parameters").cloned().unwrap_or(json!({}));
        constraints
            .insert(format!("c{n}"), json!({"excluded": excluded, "parameters": parameters}));
        for kind in items(&spec["match"]["kinds"]).iter().flat_map(|entry| items(&entry["kinds"])) {
            gate += &format!(
                "violations[line] {{
                    input.kind.kind == {kind}
                    not data.constraints.c{n}.excluded[input.namespace]
                    given := {{\"review\": input, \"parameters\": data.constraints.c{n}.parameters}}
                    data.t{n}.violation[found] with input as given
                    line := sprintf(\"[%s] %s\", [{name}, found.msg])
                }}\n"
            );
        }
    }
    write(folder, "gate.rego", gate);
    write(folder, "data.json", json!({"constraints": constraints}).to_string());
}

pub(crate) struct Opa {
    pub(crate) endpoint: Endpoint,
    pub(crate) start_up: Duration,
    _process: Process,
    _folder: tempfile::TempDir,
}

impl Opa {
    pub(crate) fn start(library: &Library) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let policies = folder.path().join("policies");
        write_policies(library, &policies);
        write(&policies, "system.rego", ANSWER);
        let authority = portcullis_pki::new_authority(Duration::from_secs(86_400)).unwrap();
        let serving = portcullis_pki::issue(&authority, &["127.0.0.1".into()]).unwrap();
        write(folder.path(), "tls.crt", serving.certificate);
        write(folder.path(), "tls.key", serving.key);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let flags = "run --server --v0-compatible --skip-version-check --log-level=error \
                     --tls-cert-file=tls.crt --tls-private-key-file=tls.key policies --addr";
        let mut opa = command("opa");
        opa.current_dir(&folder).args(flags.split_whitespace()).arg(&address);
        let started = Instant::now();
        let mut process = Process::start(&mut opa, &folder.path().join("opa.log"));
        while TcpStream::connect(&address).is_err() {
            process.assert_running();
            std::thread::sleep(Duration::from_millis(2));
        }
        let endpoint = Endpoint::new(&address, "/", &authority.certificate, process.child.id());
        Self { endpoint, start_up: started.elapsed(), _process: process, _folder: folder }
    }
}
