//! A template as `cue` gets it, and what its syntax tree tells of how it will be evaluated.

use std::collections::BTreeSet;

use portcullis_cue::tree::{
    Clause, Declaration, Element, Expr, Field, File, Import, Kind, Presence,
};
use portcullis_cue::{Node, position};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::calls::{applied, is_pure, outside_call};
use super::evaluation::{Fault, scalar};

/// An export loses the comment above `patch` itself, so it is copied into this field.
pub(super) const STRATEGY_FIELD: &str = "+patchStrategy";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Source {
    /// Each as `name "path"`.
    pub(super) imports: Vec<String>,
    /// The declarations, on their own lines. Any other import is declared as a struct with nothing to call.
    pub(super) body: String,
    pub(super) hidden: Hidden,
    pub(super) calls_outside: bool,
    /// The field of a step that applies one object, whatever else happens.
    pub(super) applied: Option<String>,
    /// The fields of `context` that it names. `None` if it may read any.
    context: Option<BTreeSet<String>>,
}

/// What an export does not show, so that a patch has to ask for it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Hidden {
    /// The literals that are marked with `*`.
    pub(super) scalars: Vec<Json>,
    pub(super) has_struct: bool,
    /// Such as a list with items, or a reference.
    pub(super) has_other: bool,
    /// Whether a list ends in `...type`.
    pub(super) has_item_type: bool,
    /// The names of its optional fields. `None` if one is computed.
    pub(super) optional: Option<BTreeSet<String>>,
}

impl Source {
    /// The names of `file` have to resolve, so that it can name nothing that we declare around it.
    pub(super) fn of(file: &File<'_>) -> Self {
        let mut body = "\n".repeat(file.source[..file.preamble_end].matches('\n').count());
        let (mut copied, mut top) = (file.preamble_end, Vec::new());
        top_fields(&file.declarations, &mut top);
        for (offset, text) in top.into_iter().flat_map(|field| insertions(file, field)) {
            body.extend([&file.source[copied..offset], &text]);
            copied = offset;
        }
        body += &file.source[copied..];
        let (pure, others): (Vec<_>, Vec<_>) =
            file.imports.iter().partition(|import| is_pure(import));
        for import in others {
            body += &format!("\n{}: {{#Apply: {{...}}}}", import.name());
        }
        let import =
            |import: &Import<'_>| format!("{} {}", import.name(), Json::from(&*import.path));
        Self {
            imports: pure.into_iter().map(import).collect(),
            body,
            hidden: hidden(file),
            calls_outside: outside_call(file).is_some(),
            applied: applied(file),
            context: context_fields(file),
        }
    }

    pub(super) fn reads(&self, field_of_context: &str) -> bool {
        self.context.as_ref().is_none_or(|fields| fields.contains(field_of_context))
    }
}

/// What a field of the file needs to be exported as KubeVela reads it, and where.
fn insertions(file: &File<'_>, field: &Field<'_>) -> Vec<(usize, String)> {
    match (field.name(), &field.value.kind, tag(&field.comments, "patchStrategy")) {
        // CUE gives the comment above `a: b: 1` to `b`.
        (Some("patch"), Kind::Struct { braces: false, .. }, _) => Vec::new(),
        (Some("patch"), _, Some(strategy @ ("jsonPatch" | "jsonMergePatch"))) => {
            vec![(field.span.start, format!("{STRATEGY_FIELD:?}: {strategy:?}, "))]
        }
        // A loop over an optional parameter leaves `outputs` incomplete, and KubeVela takes what it has.
        (Some("outputs"), Kind::Struct { declarations, .. }, _) => {
            let guard = |declaration: &Declaration<'_>| {
                let Declaration::Comprehension(it) = declaration else { return None };
                let Some(Clause::For { source, .. }) = it.clauses.first() else { return None };
                let text = &file.source[source.span.clone()];
                let is_parameter = text
                    .strip_prefix("parameter.")?
                    .chars()
                    .all(|it| it.is_alphanumeric() || it == '.');
                is_parameter.then(|| (it.span.start, format!("if {text} != _|_ ")))
            };
            declarations.iter().filter_map(guard).collect()
        }
        _ => Vec::new(),
    }
}

/// The value of the last comment such as `+patchKey=name`.
pub(super) fn tag<'s>(comments: &[&'s str], name: &str) -> Option<&'s str> {
    comments.iter().rev().find_map(|comment| {
        let (key, value) = comment.trim().strip_prefix('+')?.split_once('=')?;
        (key.trim() == name && value.split_whitespace().count() < 2).then(|| value.trim())
    })
}

/// With those under a condition or in braces.
pub(super) fn top_fields<'t, 's>(
    declarations: &'t [Declaration<'s>],
    found: &mut Vec<&'t Field<'s>>,
) {
    for declaration in declarations {
        match declaration {
            Declaration::Field(field) => found.push(field),
            Declaration::Comprehension(inner) => top_fields(&inner.body, found),
            Declaration::Embedding(Expr { kind: Kind::Struct { declarations, .. }, .. }) => {
                top_fields(declarations, found);
            }
            _ => {}
        }
    }
}

pub(super) fn fault_at(file: &File<'_>, offset: usize, message: String) -> Fault {
    Fault { line: Some(position(file.source, offset).0), ..Fault::new(message) }
}

/// An export leaves out an optional field, and with it a comment by which it replaces another.
pub(super) fn optional_replacement(file: &File<'_>) -> Option<Fault> {
    let mut first = None;
    file.walk(&mut |node| {
        if let Node::Field(field) = node
            && field.presence != Presence::Regular
            && tag(&field.comments, "patchStrategy").is_some()
        {
            first.get_or_insert(field.span.start);
        }
    });
    Some(fault_at(file, first?, "it has `+patchStrategy` on an optional field".into()))
}

/// Each `base.name` and `base["name"]`.
pub(super) fn selections<'t, 's>(file: &'t File<'s>) -> Vec<(&'t Expr<'s>, &'t str)> {
    let mut found = Vec::new();
    file.walk(&mut |node| match node {
        Node::Expr(Expr { kind: Kind::Selector { base, name, .. }, .. }) => {
            found.push((&**base, &**name))
        }
        Node::Expr(Expr { kind: Kind::Index(base, index), .. })
            if let Kind::String(name) = &index.kind =>
        {
            found.push((base, name));
        }
        _ => {}
    });
    found
}

/// The first place where it selects one of these names from what may be a part of `context`.
pub(super) fn reads_of_context(file: &File<'_>, names: &[&str]) -> Option<Fault> {
    let is_meant = |(base, name): &(&Expr<'_>, &str)| {
        names.contains(name) && !file.source[base.span.clone()].starts_with("parameter")
    };
    let (base, name) = selections(file).into_iter().find(is_meant)?;
    Some(fault_at(file, base.span.end, format!("it reads `{name}`, which is known only later")))
}

/// Other than by a selector, which reads its result. Such a reference makes a second call.
pub(super) fn is_referred_to(file: &File<'_>, name: &str) -> bool {
    let is_name = |expression: &Expr<'_>| matches!(expression.kind, Kind::Ident(it) if it == name);
    let mut references = 0;
    file.walk(&mut |node| references += usize::from(matches!(node, Node::Expr(it) if is_name(it))));
    references > selections(file).into_iter().filter(|(base, _)| is_name(base)).count()
}

fn context_fields(file: &File<'_>) -> Option<BTreeSet<String>> {
    let mut is_declared = false;
    file.walk(&mut |node| {
        is_declared |= matches!(node, Node::Field(it) if it.name() == Some("context"))
    });
    let of_context = selections(file)
        .into_iter()
        .filter(|(base, _)| matches!(base.kind, Kind::Ident("context")));
    (!is_declared && !is_referred_to(file, "context"))
        .then(|| of_context.map(|(_, name)| name.into()).collect())
}

fn hidden(file: &File<'_>) -> Hidden {
    let mut hidden = Hidden { optional: Some(BTreeSet::new()), ..Hidden::default() };
    file.walk(&mut |node| match node {
        Node::Expr(Expr { kind: Kind::Unary("*", marked), .. }) => match &marked.kind {
            _ if let Some(value) = scalar(marked) => hidden.scalars.push(value),
            Kind::Bottom => {}
            Kind::List(items) if items.is_empty() => {}
            Kind::Struct { declarations, .. } => hidden.has_struct |= !declarations.is_empty(),
            _ => hidden.has_other = true,
        },
        Node::Expr(Expr { kind: Kind::List(items), .. }) => {
            hidden.has_item_type |= matches!(items.last(), Some(Element::Ellipsis(Some(_))));
        }
        Node::Field(field) if field.presence != Presence::Regular => {
            match (field.name(), &mut hidden.optional) {
                (Some(name), Some(names)) => drop(names.insert(name.into())),
                (_, optional) => *optional = None,
            }
        }
        _ => {}
    });
    hidden
}
