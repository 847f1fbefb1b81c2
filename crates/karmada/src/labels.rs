//! Label keys, label maps and label selectors.

use portcullis_admission::{Findings, Pointing};
use portcullis_schema::names::{check_label_key, check_label_value};
use portcullis_value::{Field, quote};

/// Checks a field whose value is a label key.
pub(crate) fn check_key(field: &Field<'_>, findings: &mut Findings) {
    if let Err(rule) = check_label_key(field.text()) {
        findings.refuse(field, format_args!("{} must {rule}", quote(field.text())));
    }
}

fn check_value(field: &Field<'_>, findings: &mut Findings) {
    if let Err(rule) = check_label_value(field.text()) {
        findings.refuse(field, format_args!("the label value {} must {rule}", quote(field.text())));
    }
}

pub(crate) fn check_labels(labels: &Field<'_>, findings: &mut Findings) {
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

pub(crate) fn check_annotations(annotations: &Field<'_>, findings: &mut Findings) {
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

pub(crate) fn check_selector(selector: &Field<'_>, findings: &mut Findings) {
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
            (word, _) => findings.refuse(
                &operator,
                format_args!("must be In, NotIn, Exists or DoesNotExist, not {}", quote(word)),
            ),
        }
        values.items().for_each(|value| check_value(&value, findings));
    }
}
