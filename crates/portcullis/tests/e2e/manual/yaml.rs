//! YAML blocks: policies have to load, cases to pass, and manifests to be well formed.

use std::path::Path;

use portcullis_value::Source;
use serde_json::Value as Json;

use crate::support::{documents, namespace, portcullis, run, write};

const POLICY_GROUPS: [&str; 4] =
    ["portcullis.dev", "gatekeeper.sh", "admissionregistration.k8s.io", "casbin.org"];

/// The blocks of one page. Each may refer to the policies of those before it.
#[derive(Default)]
pub(super) struct Blocks {
    policies: String,
}

impl Blocks {
    /// A first line such as `# policies/owner.yaml` also saves the block under that name.
    pub(super) fn take(&mut self, text: &str, folder: &Path) -> Result<(), String> {
        let source = Source::decode(text.as_bytes()).unwrap();
        if let Some(error) = source.pieces().iter().find_map(|piece| source.parse(piece).err()) {
            return Err(error.to_string());
        }
        let comment = text.lines().next().and_then(|line| line.strip_prefix("# "));
        let name = comment.filter(|name| !name.contains(' '));
        let file = write(folder, name.unwrap_or(".block.yaml"), text);

        let documents = documents(text);
        let is_test = documents.iter().any(is_test);
        let is_policy = !is_test && documents.iter().any(is_policy);
        if is_policy {
            self.policies += &format!("---\n{text}");
        }
        let mut command = portcullis();
        if is_test {
            command.args(["test", &file]);
        } else if name == Some(".portcullis.yaml") {
            command.arg("check").current_dir(folder);
        } else {
            command.args(["check", if is_policy { "-" } else { &file }]);
        }
        let policies = tempfile::tempdir().unwrap();
        if (is_test || is_policy) && !self.policies.is_empty() {
            command.args(["-p", &write(policies.path(), "policies.yaml", &self.policies)]);
        }
        let outcome = run(&mut command, namespace("example").to_string());
        if name.is_none() {
            std::fs::remove_file(file).unwrap();
        }
        // A manifest may be there to show a refusal.
        let is_refusal = !is_test && outcome.code == 1;
        // This is said only of policies that load. Their Rule may be in a later block.
        let lacks_a_rule = outcome.stderr.contains("the policies put no rule in force");
        if outcome.code == 0
            || lacks_a_rule
            || (is_refusal && !outcome.stdout.contains("[field-validation]"))
        {
            return Ok(());
        }
        Err(outcome.stdout + &outcome.stderr)
    }
}

fn is_test(document: &Json) -> bool {
    ["expect", "output"].iter().any(|key| document[key].is_object()) || document["kind"] == "Suite"
}

fn is_policy(document: &Json) -> bool {
    let group = document["apiVersion"].as_str().and_then(|version| version.split_once('/'));
    group.is_some_and(|(group, _)| POLICY_GROUPS.iter().any(|suffix| group.ends_with(suffix)))
}
