//! Pods of up to 3 MB under the whole library: padding must change no verdict.

use std::time::Instant;

use serde_json::{Value as Json, json};

use crate::support::server::Server;
use crate::workload::{Library, Review};

const SIZES: [usize; 3] = [500_000, 1_000_000, 3_000_000];

/// Adds the harmless thing of this number to a Pod's `spec`.
type Pad = fn(&mut Json, usize);

const PADDINGS: [(&str, Pad); 4] = [
    ("long arguments", |spec, number| {
        push(&mut spec["containers"][0]["args"], json!(format!("{number:050000}")));
    }),
    ("variables", |spec, number| {
        push(
            &mut spec["containers"][0]["env"],
            json!({"name": format!("V{number}"), "value": "on"}),
        );
    }),
    ("volumes", |spec, number| {
        let name = format!("v{number}");
        push(&mut spec["volumes"], json!({"name": name, "emptyDir": {}}));
        let mount = json!({"name": name, "mountPath": format!("/{name}")});
        push(&mut spec["containers"][0]["volumeMounts"], mount);
    }),
    ("containers", |spec, number| {
        let amounts = json!({"cpu": "100m", "ephemeral-storage": "1Gi", "memory": "64Mi"});
        let probe = json!({"tcpSocket": {"port": 80}});
        let container = json!({
            "name": format!("c{number}"),
            "image": format!("registry.example.com/shop/part:1@sha256:{number:064}"),
            "resources": {"limits": amounts, "requests": amounts},
            "livenessProbe": probe, "readinessProbe": probe,
            "securityContext": {
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false,
            },
        });
        push(&mut spec["containers"], container);
    }),
];

fn push(list: &mut Json, item: Json) {
    list.as_array_mut().unwrap().push(item);
}

fn padded(review: &Review, pad: Pad, bytes: usize) -> String {
    let (mut json, mut added) = (review.json.clone(), 0);
    loop {
        let text = json.to_string();
        if text.len() >= bytes {
            return text;
        }
        for _ in 0..=added / 50 {
            pad(&mut json["request"]["object"]["spec"], added);
            added += 1;
        }
    }
}

pub(crate) fn run(library: &Library) {
    let folder = tempfile::tempdir().unwrap();
    let policies = library.write(folder.path(), 1);
    println!("seconds for {SIZES:?} bytes; each answer is that for the Pod without padding");
    println!("CEL where a template has it");
    measure(&Server::start(&["-p", &policies]));
    println!("Rego only");
    measure(&Server::start(&["-p", &policies, "--gatekeeper-force-rego"]));
}

fn measure(server: &Server) {
    for (padding, pad) in PADDINGS {
        for name in ["pod-allowed", "pod-denied"] {
            let review = Review::named(name);
            // A template's Rego and its CEL word some violations differently.
            let unpadded = server.ask_text("/validate", review.as_recorded().to_owned());
            assert_eq!(unpadded["allowed"], review.violations.is_empty(), "{unpadded}");
            let seconds = SIZES.map(|bytes| {
                let (body, start) = (padded(&review, pad, bytes), Instant::now());
                let response = server.ask_text("/validate?timeout=3s", body);
                let seconds = start.elapsed().as_secs_f64();
                assert_eq!(response, unpadded, "{name}, with {bytes} bytes of {padding}");
                seconds
            });
            println!("{padding:18} {name:12} {seconds:.2?}");
        }
    }
}
