//! Which requests Gatekeeper is sent, and what becomes of them when it does not answer.

use portcullis_admission::{FailurePolicy, Operation, Subject};
use portcullis_gatekeeper::{Settings, is_judged_subresource};
use portcullis_value::Value;

use super::report::{Report, some_of};
use super::survey::{Hook, Survey, covers};

pub(super) fn compare(survey: &Survey, settings: &Settings, report: &mut Report) {
    for hook in survey.hooks_in_use() {
        let (name, policies) = (hook.name(), hook.policies());
        if survey.entries(hook).next().is_none() {
            report.differ(
                "webhook",
                format!("there is no webhook {name}; Portcullis would put the {policies} to work"),
                format!("run with --shadow until the {policies} are as you want them"),
            );
            continue;
        }
        for entry in survey.entries(hook) {
            failure_policy(survey, hook, entry, settings, report);
            selectors(hook, entry, report);
        }
        let rules =
            Vec::from_iter(survey.entries(hook).flat_map(|entry| entry.get("rules").items()));
        resources(hook, &rules, report);
        subresources(survey, hook, &rules, report);
        if hook == Hook::Validation {
            for operation in [Operation::Delete, Operation::Connect] {
                further_operation(survey, operation.as_str(), &rules, settings, report);
            }
        }
    }
}

fn fails_open(entry: Value<'_>) -> bool {
    entry.get("failurePolicy").text() == "Ignore"
}

fn failure_policy(
    survey: &Survey,
    hook: Hook,
    entry: Value<'_>,
    settings: &Settings,
    report: &mut Report,
) {
    let is_open = fails_open(entry);
    if is_open == (settings.failure_policy == FailurePolicy::Ignore) {
        return;
    }
    let (theirs, ours, policy) =
        if is_open { ("admits", "deny", "Ignore") } else { ("denies", "admit", "Fail") };
    let mut all = survey.hooks_in_use().flat_map(|hook| survey.entries(hook));
    let remedy = match all.all(|other| fails_open(other) == is_open) {
        true => format!("--gatekeeper-failure-policy={policy}"),
        false => "give both of Gatekeeper's webhooks one policy: --gatekeeper-failure-policy is \
                  for constraints and mutators alike"
            .into(),
    };
    let name = hook.name();
    let message =
        format!("{name} {theirs} a request that gets no answer; Portcullis would {ours} it");
    report.differ("failure-policy", message, remedy);
}

fn selectors(hook: Hook, entry: Value<'_>, report: &mut Report) {
    let selector = entry.get("objectSelector");
    let selects = selector.get("matchLabels").entries().len() > 0
        || selector.get("matchExpressions").has_items();
    let conditions = entry.get("matchConditions").has_items();
    for (field, _) in [("objectSelector", selects), ("matchConditions", conditions)]
        .iter()
        .filter(|setting| setting.1)
    {
        report.differ(
            "webhook",
            format!("{} skips requests by its {field}; Portcullis would judge them", hook.name()),
            "write an Exception with a labelSelector or conditions for those requests",
        );
    }
}

fn resources(hook: Hook, rules: &[Value<'_>], report: &mut Report) {
    let takes_all = |rule: &Value<'_>, operation: Operation| {
        covers(rule.get("operations"), operation.as_str())
            && ["apiGroups", "apiVersions"].iter().all(|key| covers(rule.get(key), "*"))
            && covers(rule.get("resources"), "*/*")
            && matches!(rule.get("scope").text(), "" | "*")
    };
    let partial = Operation::WRITES.iter().filter(|o| !rules.iter().any(|r| takes_all(r, **o)));
    let partial = some_of(partial.map(|operation| operation.as_str()));
    if !partial.is_empty() {
        let (name, policies) = (hook.name(), hook.policies());
        report.differ(
            "operations",
            format!(
                "{name} is not sent {partial} of every resource; Portcullis would be sent all that \
                 the {policies} match"
            ),
            format!("narrow the {policies} to what the webhook's rules let through"),
        );
    }
}

/// DELETE or CONNECT, which a template gets there by the webhook's rules and here by naming it.
fn further_operation(
    survey: &Survey,
    operation: &str,
    rules: &[Value<'_>],
    settings: &Settings,
    report: &mut Report,
) {
    let is_registered = rules.iter().any(|rule| covers(rule.get("operations"), operation));
    let differing = survey.objects_of("ConstraintTemplate").filter(|template| {
        let targets = template.document.root().at(&["spec", "targets"]);
        let named = targets.item(0).map_or(Value::null(), |target| target.get("operations"));
        let is_open = !named.has_items() || covers(named, "*");
        let theirs = is_registered && (is_open || covers(named, operation));
        theirs != if is_open { settings.all_operations } else { covers(named, operation) }
    });
    let names = some_of(differing.map(|template| template.name()));
    if names.is_empty() {
        return;
    }
    let (difference, remedy) = match is_registered {
        true => (
            format!("Gatekeeper sends {operation} to these templates, and Portcullis would not"),
            format!(
                "name {operation} in their `operations`, or give --gatekeeper-all-operations for \
                 both DELETE and CONNECT"
            ),
        ),
        false => (
            format!(
                "Portcullis would send {operation} to these templates, and Gatekeeper does not"
            ),
            format!("give them `operations` without {operation}"),
        ),
    };
    report.differ("operations", format!("{difference}: {names}"), remedy);
}

fn subresources(survey: &Survey, hook: Hook, rules: &[Value<'_>], report: &mut Report) {
    let name = hook.name();
    let listed = rules.iter().flat_map(|rule| rule.get("resources").items().map(Value::text));
    let theirs = Vec::from_iter(listed.filter(|resource| resource.contains('/')));
    // Reading a log never passes through admission.
    let extra = theirs
        .iter()
        .filter(|resource| !is_judged_subresource(resource) && **resource != "pods/log");
    let extra = some_of(extra.copied());
    if !extra.is_empty() {
        report.differ(
            "subresources",
            format!("{name} is sent {extra}; Portcullis keeps to the standard subresources"),
            "write a Rule with `match.subresources` for what has to be judged there",
        );
    }

    let mut added = Vec::new();
    for target in survey.rules(hook).flat_map(|rule| &rule.scope.targets) {
        let (Subject::Known(parent), Some(part)) = (&target.subject, &target.subresource) else {
            continue;
        };
        let plural = &parent.plural;
        let subresource = format!("{plural}/{part}");
        let spellings = [&subresource, &format!("{plural}/*"), &format!("*/{part}"), "*/*"];
        if !part.is_empty() && !spellings.iter().any(|spelling| theirs.contains(spelling)) {
            added.push(subresource);
        }
    }
    if !added.is_empty() {
        let (added, policies) = (some_of(added.iter().map(String::as_str)), hook.policies());
        report.differ(
            "subresources",
            format!("Portcullis would apply {policies} to {added}; {name} is not sent those"),
            "add them to that webhook first, or write an Exception with `match.subresources`",
        );
    }
}
