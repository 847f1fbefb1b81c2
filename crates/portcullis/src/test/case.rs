//! A case in our own format: one request, sent through the same steps as in `check`.

use std::sync::LazyLock;

use clap::{Args, FromArgMatches};
use portcullis_input::{self as input, Item};
use portcullis_offline::{Outcome, Submission, Validation};
use portcullis_provider::Verdict;
use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, integer, list, map, object, text, texts};
use portcullis_value::{FieldPath, Value};

use super::policies::{Given, Paths, Policies, Unusable};
use super::{Tested, Written, expectation};
use crate::check::{self, Purpose};

/// A misspelled key must not make a case expect less.
static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let created = texts(&["apiVersion", "kind", "namespace", "name"]).and([("fields", map(any()))]);
    let expect = object([
        ("allowed", boolean()),
        ("violations", integer()),
        ("warns", boolean()),
        ("mentions", list(text())),
        ("fields", map(any())),
        ("absent", list(text())),
        ("creates", list(created)),
    ]);
    let item = object([("value", any()), ("error", text())]);
    let mocks = object([
        ("images", any()),
        ("providers", map(map(item))),
        ("http", map(object([("status", integer()), ("body", any())]))),
    ]);
    texts(&["name", "why", "basis", "operation"]).and([
        ("dryRun", boolean()),
        ("userInfo", object([("username", text()), ("groups", list(text()))])),
        ("flags", list(text())),
        ("policies", list(any())),
        ("inventory", list(any())),
        ("object", map(any())),
        ("oldObject", map(any())),
        ("mocks", mocks),
        ("expect", expect),
    ])
});

/// One that lacks `expect` counts, and is refused for it.
pub(super) fn is_case(document: Value<'_>) -> bool {
    let has = |key| document.find(key).is_some();
    !has("kind") && (has("expect") || (has("name") && (has("object") || has("oldObject"))))
}

pub(super) fn run(written: &Written, policies: &Policies<'_>) -> Tested {
    let case = written.document.root();
    if let Some((field, problem)) = first_fault(case) {
        return written.fault(&field, problem);
    }
    let options = match options_of(case) {
        Ok(options) => options,
        Err(problem) => return written.fault(&FieldPath::of(&["flags"]), problem),
    };
    let verdict = match admit(written, &options, policies) {
        Ok(outcome) => expectation::judge(case.get("expect"), &outcome),
        Err(Unusable(reason)) => Verdict::Broken(reason),
    };
    written.result(case.get("name").text().to_owned(), verdict)
}

fn operation(case: Value<'_>) -> &str {
    case.get("operation").as_str().unwrap_or("CREATE")
}

fn first_fault(case: Value<'_>) -> Option<(FieldPath, String)> {
    if let Some(fault) = SCHEMA.faults(case).into_iter().next() {
        return Some((fault.path, fault.mistake.to_string()));
    }
    let (needed, unused): (&[&str], _) = match operation(case) {
        "CREATE" => (&["object"], Some("oldObject")),
        "UPDATE" => (&["object", "oldObject"], None),
        "APPLY" => (&["object"], None),
        "DELETE" => (&["oldObject"], Some("object")),
        _ => {
            return Some((
                FieldPath::of(&["operation"]),
                "must be CREATE, UPDATE, DELETE or APPLY".into(),
            ));
        }
    };
    let needed =
        needed.iter().map(std::slice::from_ref).chain([&["name"][..], &["expect", "allowed"]]);
    let missing = needed.into_iter().find(|path| case.at(path).is_null());
    let extra = unused.filter(|key| !case.get(key).is_null());
    let pointers = case.at(&["expect", "absent"]).items().map(Value::text);
    let malformed = pointers.into_iter().any(|pointer| !pointer.starts_with('/'));
    (missing.map(|path| (FieldPath::of(path), "is required".into())))
        .or(extra
            .map(|key| (FieldPath::of(&[key]), format!("has no place in a {}", operation(case)))))
        .or(malformed.then(|| {
            (FieldPath::of(&["expect", "absent"]), "a JSON pointer begins with `/`".into())
        }))
}

/// The flags of the `check` that the case stands for.
fn options_of(case: Value<'_>) -> Result<check::Options, String> {
    let user = case.get("userInfo");
    let mut words = vec!["object".to_owned(), format!("--operation={}", operation(case))];
    words.extend(case.get("dryRun").is_true().then(|| "--dry-run".to_owned()));
    words.extend(user.get("username").as_str().map(|name| format!("--as={name}")));
    words.extend(user.get("groups").items().map(|group| format!("--as-group={}", group.text())));
    words.extend(case.get("flags").items().map(|flag| flag.text().to_owned()));
    let command = check::Options::augment_args(clap::Command::new("check").no_binary_name(true));
    let parsed = command.disable_help_flag(true).try_get_matches_from(words);
    let options = parsed.and_then(|matches| check::Options::from_arg_matches(&matches));
    let options = options.map_err(|error| {
        let said = error.render().to_string();
        said.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })?;
    match options.paths.len() {
        _ if options.cluster => Err("a case cannot use --cluster".into()),
        1 if !options.is_for_a_repository() => Ok(options),
        _ => Err("a case has one object, so it can name no manifests".into()),
    }
}

fn admit(
    written: &Written,
    options: &check::Options,
    policies: &Policies<'_>,
) -> Result<Outcome, Unusable> {
    let case = written.document.root();
    let objects = |value: Value<'_>| -> Vec<Item> { input::objects_at(&written.file, value) };
    let listed = |key| Vec::from_iter(case.get(key).items().flat_map(objects));
    let near = |path| written.folder().join(path);

    let validates_objects = options.validate == Some(Validation::Strict);
    let submission = Submission { validates_objects, ..options.submission(Purpose::Check)? };
    let mut inventory = listed("inventory");
    let (object, old_object) = (case.get("object").present(), case.get("oldObject").present());
    inventory.extend(object.and(old_object).into_iter().flat_map(objects));
    let paths = Paths {
        policies: options.rules.policy.iter().map(near).collect(),
        inventory: options.inventory.iter().chain(&options.old).map(near).collect(),
    };
    let given = Given { options, decoding: &submission.decoding, paths };
    let cluster = policies.cluster_for(&given, listed("policies"), inventory)?;
    let cluster = cluster.mocking(case.get("mocks").into());
    let subjects = Vec::from_iter(object.or(old_object).into_iter().flat_map(objects));
    let [subject] = <[_; 1]>::try_from(subjects)
        .map_err(|_| Unusable("the object must be one object, not a list".into()))?;
    let outcome = subject.and_then(|manifest| cluster.admit(manifest, &submission));
    outcome.map_err(|problem| vec![problem].into())
}
