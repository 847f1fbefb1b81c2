//! Compares the outcome of a case with its `expect`.

use portcullis_admission::{ObjectName, Violation};
use portcullis_provider::Verdict;
use portcullis_value::{Document, Value, quote};
use serde_json::Value as Json;

use portcullis_offline::Outcome;

pub(super) fn judge(expect: Value<'_>, outcome: &Outcome) -> Verdict {
    let decision = &outcome.decision;
    let warnings = decision.warnings();
    let mut unmet = Vec::new();
    let mut require = |holds: bool, words: String| unmet.extend((!holds).then_some(words));

    let word = |is_allowed| if is_allowed { "allowed" } else { "denied" };
    let (wanted, found) = (word(expect.get("allowed").is_true()), word(decision.allowed()));
    require(wanted == found, format!("{wanted}, but it is {found}"));
    if let Some(wanted) = expect.get("violations").as_int() {
        let found = decision.violations.len();
        require(
            i64::try_from(found) == Ok(wanted),
            format!("{wanted} violations, but found {found}"),
        );
    }
    if let Some(warns) = expect.get("warns").present().map(Value::is_true) {
        let (wanted, found) = (if warns { "a warning" } else { "no warning" }, warnings.len());
        require(warns == (found > 0), format!("{wanted}, but found {found}"));
    }
    let in_full = |violation: &Violation| {
        format!("[{}] {} {}", violation.rule, violation.message(), violation.policy)
    };
    let said = Vec::from_iter(decision.violations.iter().map(in_full).chain(warnings)).join("\n");
    for words in expect.get("mentions").items().map(Value::text) {
        require(said.contains(words), format!("a message that mentions {}", quote(words)));
    }
    let object = outcome.object.root().to_json();
    for pointer in expect.get("absent").items().map(Value::text) {
        let found = object.pointer(pointer);
        require(found.is_none(), format!("no {pointer}, but it is {}", describe(found)));
    }
    unmet.extend(wrong_fields(expect.get("fields"), &object));
    unmet.extend(
        expect.get("creates").present().into_iter().flat_map(|all| wrong_creations(all, outcome)),
    );

    if unmet.is_empty() {
        return Verdict::Passed;
    }
    let violations = decision
        .violations
        .iter()
        .map(|violation| format!("{}: {violation}", violation.action.as_str()));
    let notices = decision.notices.iter().map(|notice| format!("notice: {notice}"));
    let mut actual = Vec::from_iter(violations.chain(notices));
    if actual.is_empty() && !decision.is_covered {
        actual.push("no rule applies; policies come from -p, `flags` and `policies`".into());
    }
    Verdict::Failed { expected: unmet, actual }
}

fn describe(found: Option<&Json>) -> String {
    found.map_or("absent".into(), Json::to_string)
}

fn wrong_fields(fields: Value<'_>, object: &Json) -> Vec<String> {
    let wrong = |(pointer, wanted): (&str, Value<'_>)| {
        let (wanted, found) = (wanted.to_json(), object.pointer(pointer));
        (found != Some(&wanted))
            .then(|| format!("{pointer} to be {wanted}, but it is {}", describe(found)))
    };
    fields.entries().filter_map(wrong).collect()
}

fn wrong_creations(wanted: Value<'_>, outcome: &Outcome) -> Vec<String> {
    let mut created: Vec<(String, &Document)> =
        outcome.created().map(|(target, object)| (target.to_string(), object)).collect();
    let mut unmet = Vec::new();
    for entry in wanted.items() {
        let name = ObjectName::new(entry.get("namespace").text(), entry.get("name").text());
        let title = format!("{} {name}", entry.get("kind").text());
        let has_version = |object: &Document| {
            entry
                .find("apiVersion")
                .is_none_or(|version| version == object.root().get("apiVersion"))
        };
        match created
            .iter()
            .position(|(created_title, object)| *created_title == title && has_version(object))
        {
            Some(position) => {
                let wrong =
                    wrong_fields(entry.get("fields"), &created.remove(position).1.root().to_json());
                unmet.extend(wrong.into_iter().map(|words| format!("in {title}, {words}")));
            }
            None => unmet.push(format!("{title} to be created")),
        }
    }
    unmet.extend(created.into_iter().map(|(title, _)| format!("{title} not to be created")));
    unmet
}
