//! Selectors of labels and of nodes.

use portcullis_value::Value;

use crate::field::Field;
use crate::{metadata, syntax};

pub(crate) fn labels(selector: Field<'_>) {
    metadata::labels(selector.get("matchLabels"));
    for requirement in selector.each("matchExpressions") {
        requirement.get("key").required().is(syntax::qualified_name);
        requirement.get("operator").one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        values_for_operator(requirement).all_are(syntax::label_value);
    }
}

pub(crate) fn values_for_operator(requirement: Field<'_>) -> Field<'_> {
    let (operator, values) = (requirement.get("operator").text(), requirement.get("values"));
    values
        .required_if(matches!(operator, "In" | "NotIn"), "with In and NotIn")
        .forbidden_if(matches!(operator, "Exists" | "DoesNotExist"), "with Exists and DoesNotExist")
}

pub(crate) fn is_empty(selector: Field<'_>) -> bool {
    selector.get("matchLabels").is_empty() && selector.get("matchExpressions").is_empty()
}

/// The key of the first requirement that these labels do not meet.
pub(crate) fn unmet<'a>(selector: Value<'a>, labels: Value<'_>) -> Option<&'a str> {
    let is_met = |requirement: &Value<'_>| {
        let label = labels.find(requirement.get("key").text());
        let is_listed = requirement.get("values").items().any(|value| Some(value) == label);
        match requirement.get("operator").text() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            _ => label.is_none(),
        }
    };
    let mut requirements = selector.get("matchExpressions").items();
    unequal(selector.get("matchLabels"), labels)
        .or_else(|| requirements.find(|each| !is_met(each)).map(|each| each.get("key").text()))
}

/// The first key of `wanted` that has another value in `labels`, or none.
pub(crate) fn unequal<'a>(wanted: Value<'a>, labels: Value<'_>) -> Option<&'a str> {
    wanted.entries().find(|(key, value)| labels.get(key) != *value).map(|(key, _)| key)
}

pub(crate) fn nodes(selector: Field<'_>) {
    for term in selector.get("nodeSelectorTerms").required().items() {
        node_term(term);
        for requirement in term.each("matchExpressions").filter(|_| selector.since(33)) {
            requirement.get("values").all_are(syntax::label_value);
        }
    }
}

pub(crate) fn node_term(term: Field<'_>) {
    for requirement in term.each("matchExpressions") {
        requirement.get("key").required().is(syntax::qualified_name);
        let operator = requirement.get("operator");
        operator.one_of(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
        let values = values_for_operator(requirement);
        let is_miscounted = matches!(operator.text(), "Gt" | "Lt") && values.items().len() != 1;
        values.refuse_if(is_miscounted, "must have exactly one item with Gt and Lt");
    }
    for requirement in term.each("matchFields") {
        requirement.get("key").one_of(&["metadata.name"]);
        requirement.get("operator").one_of(&["In", "NotIn"]);
        requirement.get("values").required().at_most_items(1).all_are(syntax::dns_subdomain);
    }
}
