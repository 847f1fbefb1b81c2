//! A peer: Gatekeeper's own binary, as its webhook, with an API server to read its policies from.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use serde_json::Value as Json;

use super::control_plane::{ControlPlane, crd};
use crate::load::Endpoint;
use crate::support::server::Process;
use crate::support::{command, eventually, free_port, stream, write};
use crate::workload::Library;

/// The kinds that only Gatekeeper itself uses, by group and version.
const OWN_KINDS: [(&str, &str); 8] = [
    ("connection.gatekeeper.sh/v1alpha1", "Connection"),
    ("status.gatekeeper.sh/v1alpha1", "ConnectionPodStatus"),
    ("status.gatekeeper.sh/v1beta1", "ConfigPodStatus"),
    ("status.gatekeeper.sh/v1beta1", "ConstraintPodStatus"),
    ("status.gatekeeper.sh/v1beta1", "ConstraintTemplatePodStatus"),
    ("status.gatekeeper.sh/v1beta1", "ExpansionTemplatePodStatus"),
    ("status.gatekeeper.sh/v1beta1", "MutatorPodStatus"),
    ("status.gatekeeper.sh/v1beta1", "ProviderPodStatus"),
];

pub(crate) struct Manager {
    pub(crate) endpoint: Endpoint,
    _process: Process,
    _collector: TcpListener,
    _plane: ControlPlane,
}

impl Manager {
    pub(crate) fn start(binary: &Path, library: &Library) -> Self {
        let plane = ControlPlane::start();
        let folder = plane.folder.path().join("gatekeeper");
        let create = |objects: &[Json]| {
            plane.kubectl(&["create", "-f", "-"], &stream(objects)).succeeded();
        };
        let mut crds = portcullis_gatekeeper::crds();
        crds.extend(OWN_KINDS.map(|(api_version, kind)| {
            let ending = if kind.ends_with('s') { "es" } else { "s" };
            crd([api_version, kind, &(kind.to_lowercase() + ending), "Namespaced"])
        }));
        create(&crds);
        plane.kubectl(&["wait", "--for=condition=Established", "crd", "--all"], "").succeeded();
        ["gatekeeper-system", "shop"].into_iter().for_each(|name| plane.create_namespace(name));
        create(&library.templates);

        let authority = portcullis_pki::new_authority(Duration::from_secs(86_400)).unwrap();
        let serving = portcullis_pki::issue(&authority, &["127.0.0.1".into()]).unwrap();
        write(&folder, "tls.crt", serving.certificate);
        write(&folder, "tls.key", serving.key);
        // Its Prometheus endpoint cannot be kept to loopback, so its metrics are for a collector, once a day.
        let (collector, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), free_port());
        let flags = format!(
            "--operation=webhook --operation=generate --host=127.0.0.1 --port={port} \
             --health-addr=127.0.0.1:0 --cert-dir=. --disable-cert-rotation --debug-use-fake-pod \
             --metrics-backend=opentelemetry --otlp-endpoint={} --otlp-metric-interval=24h \
             --default-create-vap-for-templates=false --disable-opa-builtin={{http.send}} \
             --default-create-vap-binding-for-constraints=false",
            collector.local_addr().unwrap()
        );
        let mut manager = plane.program(command(binary.to_str().unwrap()));
        manager.current_dir(&folder).args(flags.split_whitespace());
        let mut process = Process::start(&mut manager, &folder.join("log"));
        let address = format!("127.0.0.1:{port}");
        eventually("Gatekeeper listens, and has made a CRD for each template", || {
            process.assert_running();
            let served = plane.get("/apis/constraints.gatekeeper.sh/v1beta1").body;
            let kinds = served["resources"].as_array().into_iter().flatten();
            let kinds = kinds.filter(|kind| !kind["name"].as_str().unwrap().contains('/'));
            kinds.count() == library.templates.len() && TcpStream::connect(&address).is_ok()
        });
        create(&library.constraints);
        eventually("Gatekeeper has loaded every constraint", || {
            let path = "/apis/status.gatekeeper.sh/v1beta1/constraintpodstatuses";
            let statuses = plane.get(path).ok();
            let all = statuses["items"].as_array().unwrap().iter();
            all.filter(|it| it["status"]["enforced"] == true).count() == library.constraints.len()
        });
        let endpoint =
            Endpoint::new(&address, "/v1/admit", &authority.certificate, process.child.id());
        Self { endpoint, _process: process, _collector: collector, _plane: plane }
    }
}
