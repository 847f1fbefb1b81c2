//! Label keys, label maps and label selectors.

use std::fmt;

use portcullis_schema::names::{NAME_LABEL, check_label_key, check_label_value};
use portcullis_value::{Field, Value, quote};

use crate::{Findings, Pointing};

/// Checks a field whose value is a label key.
pub fn check_key(field: &Field<'_>, findings: &mut Findings) {
    if let Err(rule) = check_label_key(field.text()) {
        findings.refuse(field, format_args!("{} must {rule}", quote(field.text())));
    }
}

fn check_value(field: &Field<'_>, findings: &mut Findings) {
    if let Err(rule) = check_label_value(field.text()) {
        findings.refuse(field, format_args!("the label value {} must {rule}", quote(field.text())));
    }
}

/// Checks a map of labels.
pub fn check_labels(labels: &Field<'_>, findings: &mut Findings) {
    for (key, value) in labels.entries() {
        if let Err(rule) = check_label_key(key) {
            findings.refuse_at(
                value.path(),
                Pointing::Key,
                format_args!("a label key must {rule}"),
            );
        }
        check_value(&value, findings);
    }
}

/// Checks a map of annotations.
pub fn check_annotations(annotations: &Field<'_>, findings: &mut Findings) {
    const MAX_BYTES: usize = 256 * 1024;
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        if let Err(rule) = check_label_key(&key.to_lowercase()) {
            let problem = format_args!("an annotation key must {rule}");
            findings.refuse_at(value.path(), Pointing::Key, problem);
        }
        bytes += key.len() + value.text().len();
    }
    if bytes > MAX_BYTES {
        let problem = format_args!("annotations may take {MAX_BYTES} bytes in all, not {bytes}");
        findings.refuse(annotations, problem);
    }
}

/// Checks a label selector.
pub fn check_selector(selector: &Field<'_>, findings: &mut Findings) {
    check_labels(&selector.get("matchLabels"), findings);
    for expression in selector.get("matchExpressions").items() {
        check_key(&expression.get("key"), findings);
        let (operator, values) = (expression.get("operator"), expression.get("values"));
        match (operator.text(), values.has_items()) {
            ("In" | "NotIn", true) | ("Exists" | "DoesNotExist", false) => {}
            (word @ ("In" | "NotIn"), false) => {
                findings.refuse(&values, format_args!("{word} needs at least one value"));
            }
            (word @ ("Exists" | "DoesNotExist"), true) => {
                findings.refuse(&values, format_args!("{word} takes no values"));
            }
            _ => findings.refuse_choice(&operator, "In, NotIn, Exists or DoesNotExist"),
        }
        values.items().for_each(|value| check_value(&value, findings));
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Requirement {
    key: String,
    /// Empty if any value will do.
    values: Vec<String>,
    is_wanted: bool,
}

/// A label selector that is known to be well formed. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelSelector(Vec<Requirement>);

impl LabelSelector {
    /// Reads a selector, and reports what is wrong with it. A missing one selects everything.
    pub fn parse(selector: &Field<'_>, findings: &mut Findings) -> Self {
        check_selector(selector, findings);
        let equalities = selector.get("matchLabels").entries().map(|(key, value)| Requirement {
            key: key.to_owned(),
            values: vec![value.text().to_owned()],
            is_wanted: true,
        });
        let expressions = selector.get("matchExpressions").items().map(|expression| Requirement {
            key: expression.get("key").text().to_owned(),
            values: expression.get("values").items().map(|value| value.text().to_owned()).collect(),
            is_wanted: matches!(expression.get("operator").text(), "In" | "Exists"),
        });
        Self(equalities.chain(expressions).collect())
    }

    /// Reads a selector, unless it is malformed.
    pub fn read(selector: Value<'_>) -> Option<Self> {
        let mut findings = Findings::default();
        Some(Self::parse(&Field::root(selector), &mut findings)).filter(|_| findings.is_clean())
    }

    /// It selects the objects that lack a label.
    pub fn without(label: &'static str) -> Self {
        Self(vec![Requirement { key: label.into(), values: Vec::new(), is_wanted: false }])
    }

    /// Whether it selects everything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values that a label must have one of, if it must.
    pub fn values_of(&self, label: &str) -> Option<&[String]> {
        let limits = |requirement: &&Requirement| {
            requirement.key == label && requirement.is_wanted && !requirement.values.is_empty()
        };
        self.0.iter().find(limits).map(|requirement| &requirement.values[..])
    }

    /// Whether it selects an object, by its `metadata.labels`.
    pub fn selects(&self, object: Value<'_>) -> bool {
        let labels = object.get("metadata").get("labels");
        self.0
            .iter()
            .all(|requirement| requirement.is_met(labels.find(&requirement.key).map(Value::text)))
    }

    /// For a Namespace that has only its name label: whether it meets the requirements on that label,
    /// and whether it meets the others, if there are any.
    pub(crate) fn split_at_name(&self, name: &str) -> (bool, Option<bool>) {
        let (on_name, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|requirement| requirement.key == NAME_LABEL);
        let by_others = others.iter().all(|requirement| requirement.is_met(None));
        let by_name = on_name.iter().all(|requirement| requirement.is_met(Some(name)));
        (by_name, (!others.is_empty()).then_some(by_others))
    }
}

/// As the API server's `labelSelector` parameter takes it.
impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = self.0.iter().map(|Requirement { key, values, is_wanted }| {
            match (values.is_empty(), is_wanted) {
                (true, true) => key.clone(),
                (true, false) => format!("!{key}"),
                (false, true) => format!("{key} in ({})", values.join(",")),
                (false, false) => format!("{key} notin ({})", values.join(",")),
            }
        });
        f.write_str(&Vec::from_iter(terms).join(","))
    }
}

impl Requirement {
    fn is_met(&self, label: Option<&str>) -> bool {
        let fits = |label| self.values.is_empty() || self.values.iter().any(|value| value == label);
        label.is_some_and(fits) == self.is_wanted
    }
}
