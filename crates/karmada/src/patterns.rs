//! Namespace patterns in the selectors of cluster policies.

use std::sync::LazyLock;

use portcullis_admission::{Abort, Findings};
use portcullis_re2::{Matcher, Pattern, common_match};
use portcullis_schema::names::is_dns_label;
use portcullis_value::{Budget, Field, quote};

/// The price of compiling and analysing one pattern. The pattern crate bounds the work.
const STEPS_PER_PATTERN: usize = 10_000;

static NAMESPACE_NAME: LazyLock<Option<Pattern>> =
    LazyLock::new(|| Pattern::parse("[a-z0-9]([-a-z0-9]*[a-z0-9])?").ok());

/// A selector whose namespace is a valid pattern.
pub(crate) struct PatternSelector<'a> {
    selector: Field<'a>,
    matcher: Matcher,
    /// False only if it is certain that no namespace can have a matching name.
    can_match: bool,
}

/// Anything but the empty text and a namespace's name is a pattern.
fn has_pattern(selector: &Field<'_>) -> bool {
    let text = selector.get("namespace").text();
    !text.is_empty() && !is_dns_label(text)
}

/// Validates each pattern, and hands the valid ones to `then`, one at a time: together their
/// automata could take much memory.
pub(crate) fn check<'a>(
    spec: &Field<'a>,
    budget: &Budget,
    findings: &mut Findings,
    mut then: impl FnMut(&PatternSelector<'a>, &mut Findings) -> Result<(), Abort>,
) -> Result<(), Abort> {
    for selector in spec.get("resourceSelectors").items().filter(has_pattern) {
        budget.charge(STEPS_PER_PATTERN)?;
        let field = selector.get("namespace");
        let text = quote(field.text());
        match compile(selector) {
            Err(problem) => findings.refuse(&field, format_args!("{text} {problem}")),
            Ok(pattern) => {
                let advice = if pattern.can_match {
                    "is a pattern, which Karmada takes for a name: it selects nothing"
                } else {
                    "can match no namespace: their names have only a-z, 0-9 and `-`"
                };
                findings.advise(&field, format_args!("{text} {advice}"));
                then(&pattern, findings)?;
            }
        }
    }
    Ok(())
}

fn compile(selector: Field<'_>) -> Result<PatternSelector<'_>, String> {
    let text = selector.get("namespace").text();
    if text.contains(['/', '%']) || matches!(text, "." | "..") {
        return Err(
            "cannot contain `/` or `%`, or be `.` or `..`: Karmada puts the text in a URL, \
                    and could never finish deleting this policy"
                .into(),
        );
    }
    let invalid = |error| format!("is neither a namespace name nor an RE2 pattern: {error}");
    let pattern = Pattern::parse(text).map_err(invalid)?;
    let matcher = pattern.whole().map_err(invalid)?;
    let example = NAMESPACE_NAME.as_ref().map(|name| common_match(&pattern, name, 63));
    Ok(PatternSelector { selector, matcher, can_match: !matches!(example, Some(Ok(None))) })
}

impl PatternSelector<'_> {
    /// A preempting policy has to name exactly what it may take.
    pub(crate) fn refuse_preemption(&self, findings: &mut Findings) {
        let problem = "cannot be a pattern in a policy with preemption: Always";
        findings.refuse(&self.selector.get("namespace"), problem);
    }

    /// A pattern takes effect through a derived policy, while the other selectors stay live in the
    /// source. A resource that both match would have every override applied twice.
    pub(crate) fn refuse_double_override(
        &self,
        spec: &Field<'_>,
        budget: &Budget,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        for other in spec.get("resourceSelectors").items() {
            let [own_name, name] = [&self.selector, &other].map(|s| s.get("name").text());
            let same = |key| self.selector.get(key).text() == other.get(key).text();
            let namespace = other.get("namespace").text();
            budget.charge(64 + namespace.len())?;
            let overlaps = !has_pattern(&other)
                && same("apiVersion")
                && same("kind")
                && (own_name.is_empty() || name.is_empty() || own_name == name)
                && if namespace.is_empty() {
                    self.can_match
                } else {
                    self.matcher.is_match(namespace)
                };
            if overlaps {
                let problem = format!(
                    "this pattern and {} can select the same resource, which would be overridden \
                     twice; drop one of them, or make both patterns",
                    other.path()
                );
                findings.refuse(&self.selector.get("namespace"), problem);
                break;
            }
        }
        Ok(())
    }
}
