//! A report as one table, whose first column says what each row is about.

use std::collections::HashMap;

use portcullis_value::one_line;

use super::{Compliance, Grant, Row, Standing, Totals};

const COLUMNS: [&str; 18] = [
    "record",
    "result",
    "control",
    "rule",
    "action",
    "namespace",
    "kind",
    "name",
    "message",
    "exception",
    "reason",
    "approver",
    "expiresAt",
    "failed",
    "noVerdict",
    "excepted",
    "passed",
    "notMatched",
];
const FIRST_COUNT: usize = 13;
const BETWEEN: &str = " | ";

/// A spreadsheet runs what begins as a formula, even in quotes, and turns `1e5` into a number. In
/// some languages it also begins a cell after each semicolon.
fn cell(text: &str) -> String {
    let defused = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '=', '+', '-', '@']);
        let is_number = start.starts_with(|c: char| c.is_ascii_digit())
            && start.chars().all(|c| c.is_ascii_digit() || "eE.,-/: %".contains(c));
        format!("{}{part}", if is_formula || is_number { "'" } else { "" })
    };
    let text: String = one_line(text).split_inclusive(';').map(defused).collect();
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn line(record: &str, fields: &[(&str, &str)], totals: Option<Totals>) -> String {
    let text = |column: &&str| fields.iter().find(|(key, _)| key == column).map(|(_, text)| *text);
    let texts = COLUMNS[1..FIRST_COUNT].iter().map(|column| cell(text(column).unwrap_or("")));
    let counts = totals.map(|t| [t.failed, t.no_verdict, t.excepted, t.passed, t.not_matched]);
    let counts = counts.map(|all| all.map(|count| count.to_string())).unwrap_or_default();
    Vec::from_iter([record.to_owned()].into_iter().chain(texts).chain(counts)).join(",") + "\r\n"
}

fn summary(record: &str, row: &Row) -> String {
    let (rules, controls) = (row.rules.join(BETWEEN), row.controls.join(BETWEEN));
    let fields = [
        (record, &*row.name),
        ("result", row.result.as_str()),
        ("rule", &rules),
        ("control", &controls),
        ("action", row.action.map_or("", |action| action.as_str())),
        ("message", &row.title),
    ];
    line(record, &fields, Some(row.workloads))
}

impl Compliance {
    /// RFC 4180, in UTF-8.
    pub fn to_csv(&self) -> String {
        let mut csv = COLUMNS.join(",") + "\r\n";
        let about = format!("read {} objects at {}", self.objects, self.audited_at);
        let scope = self.namespace.as_deref().unwrap_or("");
        csv += &line("audit", &[("namespace", scope), ("message", &about)], Some(self.workloads));
        let incomplete = ("result", Standing::Incomplete.as_str());
        for gap in &self.gaps {
            csv += &line("unread", &[incomplete, ("message", gap)], None);
        }
        for one in &self.left_out {
            csv += &line(
                "leftOut",
                &[incomplete, ("rule", &one.rule), ("message", &one.reason)],
                None,
            );
        }
        for name in &self.exempt_namespaces {
            csv += &line("exempt", &[("namespace", name)], None);
        }
        for (record, rows) in
            [("control", &self.controls), ("rule", &self.rules), ("namespace", &self.namespaces)]
        {
            csv.extend(rows.iter().map(|row| summary(record, row)));
        }
        let rules: HashMap<_, _> = self.rules.iter().map(|row| (&row.name, row)).collect();
        for item in &self.items {
            let (rule, workload) = (rules.get(&item.rule), &item.workload);
            let granted = |part: fn(&Grant) -> &str| {
                Vec::from_iter(item.exceptions.iter().map(part)).join(BETWEEN)
            };
            let more = if item.abridged { " | and more" } else { "" };
            csv += &line(
                "workload",
                &[
                    ("result", item.result.as_str()),
                    ("control", &rule.map(|row| row.controls.join(BETWEEN)).unwrap_or_default()),
                    ("rule", &item.rule),
                    ("action", rule.and_then(|row| row.action).map_or("", |one| one.as_str())),
                    ("namespace", &workload.namespace),
                    ("kind", &workload.kind),
                    ("name", &workload.name),
                    ("message", &(item.messages.join(BETWEEN) + more)),
                    ("exception", &granted(|grant| &grant.name)),
                    ("reason", &granted(|grant| &grant.reason)),
                    ("approver", &granted(|grant| grant.approver.as_deref().unwrap_or("unknown"))),
                    ("expiresAt", &granted(|grant| grant.expires_at.as_deref().unwrap_or("never"))),
                ],
                None,
            );
        }
        csv
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        for (text, expected) in [
            ("web, \"new\"", r#""web, ""new""""#),
            ("=1+1", r#""'=1+1""#),
            (" @SUM(A1)", r#""' @SUM(A1)""#),
            ("a;-1;\"+2", r#""a;'-1;'""+2""#),
            ("=1", r#""'=1""#),
            ("1e5", r#""'1e5""#),
            ("3scale", r#""3scale""#),
            ("a\n=1", r#""a\n=1""#),
        ] {
            assert_eq!(super::cell(text), expected);
        }
    }
}
