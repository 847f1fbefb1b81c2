//! The acceptance cases in `tests/cases`. One YAML document is one case:
//!
//! - `basis`: `observed` if the reference program gave this verdict, `source` if it was read in that
//!   program's source, `design` if it is our decision.
//! - `operation` (CREATE unless said), `dryRun`, `object` and `oldObject` make the request.
//! - `policies` are given with `-p`, `userInfo` says who asks, and `flags` are further flags of `check`.
//! - `inventory` is stored already, without admission. It may repeat `oldObject`.
//! - `expect` has `allowed`; the number of `violations`; whether anything `warns`; what messages
//!   `mention`; JSON pointers to `fields` and to what is `absent`; and all that the request `creates`.

use serde_json::Value as Json;

use super::{check, documents, stream, write};

pub(crate) struct Case(pub(crate) Json);

/// What came of a case, by whichever way it was sent.
#[derive(Debug, Default)]
pub(crate) struct Observed {
    pub(crate) allowed: bool,
    /// `[rule] message`.
    pub(crate) violations: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// Of the violations, where they are known.
    pub(crate) policies: Vec<String>,
    pub(crate) object: Json,
    pub(crate) created: Vec<Json>,
}

pub(crate) fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn all() -> Vec<Case> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let cases = files.iter().flat_map(|file| documents(&std::fs::read_to_string(file).unwrap()));
    let cases: Vec<_> = cases.map(Case).collect();
    assert!(!cases.is_empty());
    cases
}

impl Case {
    pub(crate) fn name(&self) -> &str {
        self.0["name"].as_str().unwrap()
    }

    /// Whether it needs nothing but the built-in guards.
    pub(crate) fn is_for_guards(&self) -> bool {
        self.0.get("policies").is_none() && self.0.get("flags").is_none()
    }

    pub(crate) fn operation(&self) -> &str {
        self.0["operation"].as_str().unwrap_or("CREATE")
    }

    pub(crate) fn subject(&self) -> &Json {
        self.0.get("object").unwrap_or(&self.0["oldObject"])
    }

    pub(crate) fn through_check(&self) -> Observed {
        let folder = tempfile::tempdir().unwrap();
        let inventory = write(folder.path(), "inventory.json", stream(items(&self.0["inventory"])));
        let old = write(folder.path(), "old.json", self.0["oldObject"].to_string());
        let mut flags =
            vec!["-o", "json", "--operation", self.operation(), "--inventory", &inventory];
        if self.operation() == "UPDATE" {
            flags.extend(["--old", &old]);
        }
        flags.extend((self.0["dryRun"] == true).then_some("--dry-run"));
        let policies = write(folder.path(), "policies.json", stream(items(&self.0["policies"])));
        flags.extend(self.0.get("policies").into_iter().flat_map(|_| ["-p", &policies]));
        flags.extend(items(&self.0["flags"]).iter().map(|flag| flag.as_str().unwrap()));
        let user = &self.0["userInfo"];
        flags.extend(user["username"].as_str().into_iter().flat_map(|name| ["--as", name]));
        flags.extend(
            items(&user["groups"]).iter().flat_map(|g| ["--as-group", g.as_str().unwrap()]),
        );
        let run = check(self.subject().to_string(), &flags);
        let result = &run.json()["results"][0];
        let allowed = result["allowed"] == true;
        assert_eq!(run.code, i32::from(!allowed), "{}: {}", self.name(), run.stderr);
        let text = |json: &Json| json.as_str().unwrap().to_owned();
        let line = |violation: &Json| {
            format!("[{}] {}", text(&violation["rule"]), text(&violation["message"]))
        };
        Observed {
            allowed,
            violations: items(&result["violations"]).iter().map(line).collect(),
            warnings: items(&result["warnings"]).iter().map(text).collect(),
            policies: items(&result["violations"]).iter().map(|v| text(&v["policy"])).collect(),
            object: result["object"].clone(),
            created: items(&result["created"]).to_vec(),
        }
    }

    pub(crate) fn assert_met_by(&self, observed: &Observed) {
        let (expect, context) = (&self.0["expect"], format!("{}: {observed:#?}", self.name()));
        assert_eq!(expect["allowed"], observed.allowed, "{context}");
        let said =
            [&observed.violations[..], &observed.warnings, &observed.policies].concat().join("\n");
        for words in items(&expect["mentions"]) {
            assert!(said.contains(words.as_str().unwrap()), "nothing mentions {words}. {context}");
        }
        assert!(
            expect.get("violations").is_none_or(|n| *n == observed.violations.len()),
            "{context}"
        );
        assert!(
            expect.get("warns").is_none_or(|warns| *warns != observed.warnings.is_empty()),
            "{context}"
        );
        let assert_fields = |object: &Json, fields: &Json| {
            for (pointer, wanted) in fields.as_object().into_iter().flatten() {
                assert_eq!(object.pointer(pointer), Some(wanted), "{pointer}. {context}");
            }
        };
        assert_fields(&observed.object, &expect["fields"]);
        for pointer in items(&expect["absent"]) {
            assert_eq!(observed.object.pointer(pointer.as_str().unwrap()), None, "{context}");
        }
        if let Some(creates) = expect.get("creates") {
            assert_eq!(observed.created.len(), items(creates).len(), "{context}");
            for (created, wanted) in observed.created.iter().zip(items(creates)) {
                let metadata = &created["metadata"];
                let identity = [&created["kind"], &metadata["namespace"], &metadata["name"]];
                assert_eq!(
                    identity,
                    [&wanted["kind"], &wanted["namespace"], &wanted["name"]],
                    "{context}"
                );
                assert_fields(created, &wanted["fields"]);
            }
        }
    }
}
