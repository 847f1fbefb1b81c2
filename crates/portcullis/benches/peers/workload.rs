//! Gatekeeper's library of templates, one constraint for each, and reviews that an API server sent.

use std::path::Path;

use serde_json::Value as Json;

use crate::support::{case::items, documents, stream, write};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/workload");

fn read(name: &str) -> String {
    std::fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

pub(crate) struct Library {
    pub(crate) templates: Vec<Json>,
    pub(crate) constraints: Vec<Json>,
}

impl Library {
    pub(crate) fn read(checkout: &Path) -> Self {
        let files = walkdir::WalkDir::new(checkout.join("library")).sort_by_file_name().into_iter();
        let files = files.map(Result::unwrap).filter(|file| file.file_name() == "template.yaml");
        let constraints = documents(&read("constraints.yaml"));
        let is_used = |template: &Json| constraints.iter().any(|c| c["kind"] == *kind_of(template));
        let templates =
            files.flat_map(|file| documents(&std::fs::read_to_string(file.path()).unwrap()));
        let templates: Vec<_> = templates.filter(is_used).collect();
        assert_eq!(templates.len(), constraints.len(), "the checkout lacks templates");
        Self { templates, constraints }
    }

    /// Writes the templates, and each constraint under `copies` names.
    pub(crate) fn write(&self, folder: &Path, copies: usize) -> String {
        let mut objects = self.templates.clone();
        for copy in 0..copies {
            objects.extend(self.constraints.iter().cloned().map(|mut constraint| {
                let name = &mut constraint["metadata"]["name"];
                if copy > 0 {
                    *name = format!("{}-{copy}", name.as_str().unwrap()).into();
                }
                constraint
            }));
        }
        write(folder, &format!("policies-{copies}.json"), stream(&objects))
    }
}

pub(crate) fn kind_of(template: &Json) -> &Json {
    &template["spec"]["crd"]["spec"]["names"]["kind"]
}

/// One of the recorded reviews, and what Gatekeeper answered.
pub(crate) struct Review {
    pub(crate) json: Json,
    text: String,
    /// `[constraint] message`, sorted.
    pub(crate) violations: Vec<String>,
}

impl Review {
    pub(crate) const NAMES: [&str; 4] =
        ["pod-allowed", "pod-denied", "deployment-allowed", "configmap-unmatched"];

    pub(crate) fn named(name: &str) -> Self {
        let json: Json = read(&format!("reviews/{name}.json")).parse().unwrap();
        let expected: Json = read("expected.json").parse().unwrap();
        let line = |v: &Json| {
            format!("[{}] {}", v["constraint"].as_str().unwrap(), v["message"].as_str().unwrap())
        };
        let mut violations: Vec<_> =
            items(&expected[name]["violations"]).iter().map(line).collect();
        violations.sort();
        Self { text: json.to_string(), json, violations }
    }

    /// A review of our own making, which no rule should refuse.
    pub(crate) fn admitted(mut json: Json) -> Self {
        json["request"]["uid"] = uuid::Uuid::nil().to_string().into();
        Self { text: json.to_string(), json, violations: Vec::new() }
    }

    pub(crate) fn as_recorded(&self) -> &str {
        &self.text
    }

    /// The same with another uid, name, image digest and environment value, so that no cache helps.
    pub(crate) fn varied(&self, serial: u64) -> String {
        let request = &self.json["request"];
        let (uid, name) = (request["uid"].as_str().unwrap(), request["name"].as_str().unwrap());
        self.text
            .replace(uid, &format!("{}{serial:012x}", &uid[..24]))
            .replace(&format!("\"name\":\"{name}\""), &format!("\"name\":\"{name}-{serial}\""))
            .replace("@sha256:1dfc2ea56f23fbee", &format!("@sha256:{serial:016x}"))
            .replace("postgres.shop.svc", &format!("postgres-{serial}.shop.svc"))
    }

    /// Fails unless an answer is Gatekeeper's, to the letter.
    pub(crate) fn verify(&self, answer: &[u8]) {
        let response = &serde_json::from_slice::<Json>(answer).unwrap()["response"];
        let mut lines: Vec<_> =
            response["status"]["message"].as_str().unwrap_or("").lines().collect();
        lines.sort_unstable();
        assert!(response["allowed"] == lines.is_empty() && lines == self.violations, "{response}");
    }
}
