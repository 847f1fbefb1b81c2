//! Label and field selectors as they are written in a URL.

use portcullis_admission::LabelSelector;
use portcullis_schema::Resource;
use portcullis_value::{Document, Value, View, quote};
use serde_json::{Value as Json, json};

use super::Failure;

/// The fields by which Kubernetes' own kinds can be selected, besides name and namespace.
const SELECTABLE: [(&str, &str); 10] = [
    ("CertificateSigningRequest", "spec.signerName"),
    (
        "Event",
        "involvedObject.kind involvedObject.namespace involvedObject.name involvedObject.uid \
         involvedObject.apiVersion involvedObject.resourceVersion involvedObject.fieldPath reason \
         reportingComponent type",
    ),
    ("Job", "status.successful"),
    ("Namespace", "status.phase"),
    ("Node", "spec.unschedulable"),
    (
        "Pod",
        "spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName \
         spec.hostNetwork status.phase status.podIP status.nominatedNodeName",
    ),
    ("ReplicaSet", "status.replicas"),
    ("ReplicationController", "status.replicas"),
    ("Secret", "type"),
    ("Service", "spec.clusterIP spec.type"),
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct FieldTerm {
    field: String,
    value: String,
    is_equal: bool,
}

impl FieldTerm {
    pub(super) fn check(&self, resource: &Resource) -> Result<(), Failure> {
        let is_listed = |(kind, fields): &(&str, &str)| {
            *kind == resource.gvk.kind && fields.split(' ').any(|field| field == self.field)
        };
        let is_common = matches!(self.field.as_str(), "metadata.name" | "metadata.namespace");
        if is_common || !resource.is_built_in() || SELECTABLE.iter().any(is_listed) {
            return Ok(());
        }
        Err(Failure::Error(format!("field label not supported: {}", self.field)))
    }

    pub(super) fn selects(&self, object: Value<'_>) -> bool {
        let (path, unset) = match self.field.as_str() {
            "status.successful" => ("status.succeeded", "0"),
            path @ "status.replicas" => (path, "0"),
            path @ ("spec.hostNetwork" | "spec.unschedulable") => (path, "false"),
            path => (path, ""),
        };
        let found = match path.split('.').fold(object, Value::get).view() {
            View::Text(text) => text.to_owned(),
            View::Bool(flag) => flag.to_string(),
            View::Int(number) => number.to_string(),
            _ => unset.to_owned(),
        };
        (found == self.value) == self.is_equal
    }
}

pub(super) fn fields(selector: &str) -> Result<Vec<FieldTerm>, Failure> {
    if selector.contains('\\') {
        return Err(Failure::refusal("a field selector with escapes is not supported"));
    }
    let read = |term: &str| {
        let (field, value, is_equal) = comparison(term).ok_or_else(|| {
            Failure::Error(format!("invalid selector: '{selector}'; can't understand '{term}'"))
        })?;
        Ok(FieldTerm { field: field.into(), value: value.into(), is_equal })
    };
    selector.split(',').filter(|term| !term.is_empty()).map(read).collect()
}

/// `a=b`, `a==b` or `a!=b`.
fn comparison(term: &str) -> Option<(&str, &str, bool)> {
    let (left, right) = term.split_once('=')?;
    Some(match left.strip_suffix('!') {
        Some(left) => (left, right, false),
        None => (left, right.strip_prefix('=').unwrap_or(right), true),
    })
}

pub(super) fn labels(selector: &str) -> Result<LabelSelector, Failure> {
    if selector.trim().is_empty() {
        return Ok(LabelSelector::default());
    }
    if selector.contains(['<', '>']) {
        return Err(Failure::refusal("a label selector with < or > is not supported"));
    }
    let mut is_in_set = false;
    let terms = selector.split(|c| {
        is_in_set = c == '(' || (is_in_set && c != ')');
        c == ',' && !is_in_set
    });
    let expressions: Option<Vec<_>> = terms.map(|term| expression(term.trim())).collect();
    let read = expressions.and_then(|all| selector_of(&json!({"matchExpressions": all})));
    read.ok_or_else(|| Failure::Error(format!("unable to parse requirement: {}", quote(selector))))
}

pub(super) fn of_labels(labels: &[(String, String)]) -> Result<LabelSelector, Failure> {
    let labels = Json::from_iter(labels.iter().cloned());
    let read = selector_of(&json!({"matchLabels": labels}));
    read.ok_or_else(|| Failure::Error(format!("unable to parse requirement: {labels}")))
}

fn selector_of(selector: &Json) -> Option<LabelSelector> {
    LabelSelector::read(Document::from(selector).root())
}

fn expression(term: &str) -> Option<Json> {
    let (key, operator, values) = if let Some((head, set)) = term.split_once('(') {
        let (key, word) = head.trim_end().split_once(char::is_whitespace)?;
        let operator = match word.trim() {
            "in" => "In",
            "notin" => "NotIn",
            _ => return None,
        };
        (key, operator, set.strip_suffix(')')?.split(',').map(str::trim).collect())
    } else if let Some((key, value, is_equal)) = comparison(term) {
        (key, if is_equal { "In" } else { "NotIn" }, vec![value.trim()])
    } else if let Some(key) = term.strip_prefix('!') {
        (key, "DoesNotExist", Vec::new())
    } else {
        (term, "Exists", Vec::new())
    };
    Some(json!({"key": key.trim(), "operator": operator, "values": values}))
}
