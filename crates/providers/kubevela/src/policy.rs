//! What a PolicyDefinition has to be, beyond the other definitions.

use std::collections::BTreeMap;

use portcullis_admission::Findings;
use portcullis_cue::Names;
use portcullis_cue::tree::{Declaration, Element, Expr, File, Kind};
use portcullis_value::{Field, quote};

use crate::template::{MAX_REMARKS, Template, fields};

const HIGHEST_USUAL_PRIORITY: i64 = 9999;

pub(crate) fn check(spec: &Field<'_>, findings: &mut Findings) {
    let cue = spec.at(&["schematic", "cue"]);
    if cue.is_null() {
        findings.refuse(&cue, "a PolicyDefinition needs a CUE template");
    }
    if !spec.get("global").is_true() {
        return;
    }
    let (scope, priority) = (spec.get("scope"), spec.get("priority"));
    if scope.text() != "Application" {
        findings.refuse_choice(&scope, "Application in a global policy");
    }
    match priority.as_int().unwrap_or(0) {
        0 => findings.advise(&priority, "a global policy should have a priority other than 0"),
        ..=HIGHEST_USUAL_PRIORITY => {}
        _ => findings
            .advise(&priority, format_args!("is above {HIGHEST_USUAL_PRIORITY}, which is unusual")),
    }
}

pub(crate) fn check_template(
    spec: &Field<'_>,
    template: &Template<'_>,
    file: &File<'_>,
    names: &Names,
    findings: &mut Findings,
) {
    let values = |name| {
        let named = fields(&file.declarations).filter(move |field| field.name() == Some(name));
        named.map(|field| &field.value)
    };
    for value in values("enabled").filter(|value| !is_plain_bool(value)).take(MAX_REMARKS) {
        let problem = "`enabled` can be written only with true, false, bool, * and |";
        template.refuse(value.span.start, problem, findings);
    }
    if !spec.get("global").is_true() {
        return;
    }
    let mut parameters = BTreeMap::new();
    for value in values("parameter") {
        // Only evaluation tells what an embedding, a pattern or a comprehension adds.
        let Kind::Struct { declarations, .. } = &value.kind else { return };
        for declaration in declarations {
            match declaration {
                Declaration::Field(field) => {
                    let Some(name) = field.name() else { return };
                    let entry = parameters.entry(name).or_insert((field.span.start, false));
                    entry.1 |= may_have_default(&field.value, names);
                }
                Declaration::Embedding(_) | Declaration::Comprehension(_) => return,
                _ => {}
            }
        }
    }
    for (name, (offset, _)) in parameters.into_iter().filter(|it| !it.1.1).take(MAX_REMARKS) {
        let problem = format!(
            "the parameter {} needs a default, marked with *, since nobody gives a global policy values",
            quote(name)
        );
        template.refuse(offset, &problem, findings);
    }
}

fn is_plain_bool(value: &Expr<'_>) -> bool {
    match &value.kind {
        Kind::Bool(_) | Kind::Ident("bool") => true,
        Kind::Unary(_, operand) => is_plain_bool(operand),
        Kind::Binary(_, rest) => {
            rest.iter().all(|it| it.0 == "|") && value.operands().into_iter().all(is_plain_bool)
        }
        _ => false,
    }
}

fn may_have_default(value: &Expr<'_>, names: &Names) -> bool {
    match &value.kind {
        Kind::Unary("*", _) | Kind::Selector { .. } | Kind::Index(..) => true,
        Kind::Ident(_) => names.declaration(value).is_some(),
        // An open list defaults to its closed form.
        Kind::List(elements) => matches!(elements.last(), Some(Element::Ellipsis(_))),
        Kind::Paren(_) | Kind::Binary(..) => {
            value.operands().into_iter().any(|operand| may_have_default(operand, names))
        }
        _ => false,
    }
}
