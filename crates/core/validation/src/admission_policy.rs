//! Validating and mutating admission policies, and their bindings.

use portcullis_cel::{Declarations, Type, admission};
use portcullis_value::Value;

use crate::field::{Field, unique};
use crate::selector;
use crate::syntax::{self, Checked, must};

fn is_mutating(object: Field<'_>) -> bool {
    object.write().gvk.kind.starts_with("Mutating")
}

pub(crate) fn policy(policy: Field<'_>, _old: Option<Value<'_>>) {
    let spec = policy.get("spec");
    spec.get("failurePolicy").one_of(&["Fail", "Ignore"]);
    if let Some(kind) = spec.given("paramKind") {
        kind.get("apiVersion").required().is(api_version);
        kind.get("kind").required().is(|text| syntax::dns_label_from_letter(&text.to_lowercase()));
    }
    let constraints = spec.get("matchConstraints");
    constraints.get("resourceRules").required();
    match_resources(constraints);

    let mut names = Declarations::kubernetes();
    // Nothing is evaluated, so the slots do not matter.
    names
        .variable("object", 0, Type::Dyn)
        .variable("oldObject", 0, Type::Dyn)
        .variable("request", 0, admission::request())
        .variable("namespaceObject", 0, admission::namespace())
        .authorizer(true);
    if spec.has("paramKind") {
        names.variable("params", 0, Type::Dyn);
    }
    for condition in spec.get("matchConditions").at_most_items(64).unique_by("name").items() {
        condition.get("name").required().is(syntax::qualified_name);
        compiles(condition.get("expression"), &names, &[Type::Bool]);
    }
    names.mutation_types(is_mutating(policy));
    for variable in spec.each("variables") {
        let name = variable.get("name").required();
        name.is(|text| must(admission::is_identifier(text), "be a CEL identifier"));
        let expression = variable.get("expression").required();
        if let Err(error) = names.lazy_variable(name.text(), expression.text()) {
            expression.refuse(format_args!("the expression does not compile: {error}"));
        }
    }
    if is_mutating(policy) { mutations(spec, &names) } else { validations(spec, &names) }
}

pub(crate) fn compiles(expression: Field<'_>, names: &Declarations, wanted: &[Type]) {
    if let Err(error) = names.compile(expression.required().text(), wanted) {
        expression.refuse(format_args!("the expression does not compile: {error}"));
    }
}

pub(crate) fn message(text: &str) -> Checked {
    must(!text.trim().is_empty(), "not be blank")?;
    must(!text.trim().contains(['\n', '\r']), "be one line")
}

fn validations(spec: Field<'_>, names: &Declarations) {
    spec.get("validations").required_if(!spec.has("auditAnnotations"), "without auditAnnotations");
    let mut for_messages = names.clone();
    for_messages.authorizer(false);
    for validation in spec.each("validations") {
        compiles(validation.get("expression"), names, &[Type::Bool]);
        validation.get("message").is(message);
        if let Some(expression) = validation.given("messageExpression") {
            compiles(expression, &for_messages, &[Type::String]);
        }
        let reasons = ["Forbidden", "Invalid", "RequestEntityTooLarge", "Unauthorized"];
        validation.get("reason").one_of(&reasons);
    }
    for annotation in spec.get("auditAnnotations").at_most_items(20).unique_by("key").items() {
        annotation.get("key").required().is(syntax::label_value);
        let expression = annotation.get("valueExpression");
        let is_long = expression.text().trim().len() > 5 << 10;
        expression.refuse_if(is_long, "must be at most 5120 bytes long");
        compiles(expression, names, &[Type::String, Type::Null]);
    }
}

fn mutations(spec: Field<'_>, names: &Declarations) {
    spec.get("reinvocationPolicy").required().one_of(&["Never", "IfNeeded"]);
    for mutation in spec.get("mutations").required().items() {
        let kind =
            mutation.get("patchType").required().one_of(&["ApplyConfiguration", "JSONPatch"]);
        let (key, wanted) = match kind.text() {
            "ApplyConfiguration" => ("applyConfiguration", Type::apply_configuration()),
            "JSONPatch" => ("jsonPatch", Type::list(Type::json_patch())),
            _ => continue,
        };
        mutation.at_most_one_of(&["applyConfiguration", "jsonPatch"]);
        compiles(mutation.at(&[key, "expression"]), names, &[wanted]);
    }
}

fn api_version(text: &str) -> Checked {
    let version = match text.split_once('/') {
        Some(("", version)) => version,
        Some((group, version)) => syntax::dns_subdomain(group).and(Ok(version))?,
        None => text,
    };
    syntax::dns_label_from_letter(version)
}

pub(crate) fn binding(binding: Field<'_>, _old: Option<Value<'_>>) {
    let spec = binding.get("spec");
    spec.get("policyName").required().is(syntax::dns_subdomain);
    match_resources(spec.get("matchResources"));
    if let Some(reference) = spec.given("paramRef") {
        reference.exactly_one_of(&["name", "selector"]).get("name").is(syntax::path_segment);
        selector::labels(reference.get("selector"));
        reference.get("parameterNotFoundAction").required().one_of(&["Allow", "Deny"]);
    }
    if !is_mutating(binding) {
        let actions = spec.get("validationActions").required();
        unique(actions.items().map(|action| action.one_of(&["Deny", "Warn", "Audit"])));
        let problem = "cannot have both Deny and Warn; remove one of them";
        actions.refuse_if(actions.lists("Deny") && actions.lists("Warn"), problem);
    }
}

fn match_resources(matching: Field<'_>) {
    matching.get("matchPolicy").one_of(&["Exact", "Equivalent"]);
    selector::labels(matching.get("namespaceSelector"));
    selector::labels(matching.get("objectSelector"));
    for rule in matching.each("resourceRules").chain(matching.each("excludeResourceRules")) {
        for key in ["apiGroups", "apiVersions", "operations"] {
            let list = rule.get(key).required();
            list.refuse_if(list.lists("*") && list.items().len() > 1, "cannot have `*` and more");
        }
        for operation in rule.each("operations") {
            operation.one_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]);
        }
        rule.each("apiVersions").for_each(|version| _ = version.required());
        rule.get("scope").one_of(&["Cluster", "Namespaced", "*"]);
        unique(rule.get("resourceNames").all_are(syntax::path_segment).items());
        resources(rule.get("resources").required());
    }
    if is_mutating(matching) {
        for operation in matching.each("resourceRules").flat_map(|rule| rule.each("operations")) {
            operation
                .refuse_if(operation.text() == "DELETE", "a DELETE cannot be mutated; remove it");
        }
    }
}

/// A wildcard may not be followed by what it covers.
fn resources(resources: Field<'_>) {
    const COVERED: &str = "is covered by a wildcard in this list; remove it";
    let is_everything = resources.lists("*/*");
    resources.refuse_if(is_everything && resources.items().len() > 1, "cannot have `*/*` and more");
    let mut earlier = std::collections::HashSet::new();
    for resource in resources.items() {
        if let Some((main, sub)) = resource.required().text().split_once('/') {
            resource.refuse_if(
                earlier.contains(&(main, "*")) || earlier.contains(&("*", sub)),
                COVERED,
            );
            earlier.insert((main, sub));
        }
    }
    let last_main = resources.items().filter(|each| !each.text().contains('/')).last();
    if let Some(last) = last_main {
        last.refuse_if(last.text() != "*" && resources.lists("*"), COVERED);
    }
}
