//! The syntax that CUE has dropped, and that KubeVela rewrites before it compiles a template.
//!
//! KubeVela does not know types. It takes a name for a list if any field with that label, anywhere
//! in the template, looks like one.

use std::collections::HashSet;

use portcullis_cue::Node;
use portcullis_cue::tree::{Expr, Field, File, Kind, Label, Span};

use super::fields;

/// A list that is made of lists declared after it takes one pass for each such step.
const MAX_PASSES: usize = 16;

/// A template in today's syntax, with every line where it was.
#[derive(Default)]
pub(super) struct Upgrade {
    pub(super) text: String,
    /// What to write instead, by the offset in the template as written.
    pub(super) advice: Vec<(usize, &'static str)>,
    /// What replaces which part of that, in order.
    edits: Vec<(Span, String)>,
}

impl Upgrade {
    pub(super) fn of(source: &str) -> Option<Self> {
        let file = portcullis_cue::parse(source).ok()?;
        let (lists, mut upgrade) = (Lists::of(&file), Self::default());
        file.walk(&mut |node| {
            if let Node::Expr(expr) = node {
                upgrade.arithmetic(source, expr, &lists);
            }
        });
        if !upgrade.edits.is_empty() && file.imports.iter().all(|import| import.path != "list") {
            let (at, text) = match file.preamble_end {
                0 => (
                    source.len() - source.trim_start_matches('\u{feff}').len(),
                    r#"import "list", "#,
                ),
                end => (end, r#", import "list""#),
            };
            upgrade.edits.insert(0, (at..at, text.into()));
        }
        file.walk(&mut |node| {
            if let Node::Field(Field { label: Label::Ident("error"), label_span, .. }) = node {
                let advice =
                    "the label `error` is old syntax, which KubeVela rewrites; put it in quotes";
                upgrade.advice.push((label_span.start, advice));
                upgrade.edits.push((label_span.clone(), r#""error""#.into()));
            }
        });
        upgrade.advice.sort_unstable();
        upgrade.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut copied = 0;
        for (span, replacement) in &upgrade.edits {
            upgrade.text.extend([source.get(copied..span.start)?, replacement]);
            copied = span.end;
        }
        upgrade.text.push_str(&source[copied..]);
        (!upgrade.edits.is_empty()).then_some(upgrade)
    }

    /// The offset in the template as written of one in `text`.
    pub(super) fn as_written(&self, offset: usize) -> usize {
        let (mut written, mut left) = (0, offset);
        for (span, replacement) in &self.edits {
            let kept = span.start - written;
            if left < kept + replacement.len() {
                return written + left.min(kept);
            }
            (written, left) = (span.end, left - kept - replacement.len());
        }
        written + left
    }

    fn arithmetic(&mut self, source: &str, expr: &Expr<'_>, lists: &Lists<'_>) {
        let Kind::Binary(first, rest) = &expr.kind else { return };
        let Some((operator, second)) = rest.first() else { return };
        // An operator is a slice of the source.
        let place = |operator: &str| {
            let start = operator.as_ptr().addr() - source.as_ptr().addr();
            start..start + 1
        };
        let before = first.span.start..first.span.start;
        let after = |last: &Expr<'_>| last.span.end..last.span.end;
        let advice = if lists.is_concat(first, operator, second) {
            let joined = || rest.iter().take_while(|(sign, it)| *sign == "+" && lists.has(it));
            self.edits.push((before, "list.Concat([".into()));
            self.edits.extend(joined().map(|(sign, _)| (place(sign), ",".into())));
            self.edits.extend(joined().last().map(|(_, last)| (after(last), "])".into())));
            "`+` on lists is old syntax, which KubeVela rewrites; use list.Concat"
        } else if lists.is_repeat(first, operator, second) {
            let (start, middle, end) = match &source[first.span.clone()] {
                _ if lists.has(first) => (before, ",", ")".into()),
                count if count.contains('\n') => return,
                count => (first.span.clone(), "", format!(", {count})")),
            };
            self.edits.push((start, "list.Repeat(".into()));
            self.edits.extend([(place(operator), middle.into()), (after(second), end)]);
            "`*` on a list is old syntax, which KubeVela rewrites; use list.Repeat"
        } else {
            return;
        };
        self.advice.push((place(operator).start, advice));
    }
}

/// The labels of what look like lists, each alone and with the label of the struct that holds it.
struct Lists<'s>(HashSet<(Option<&'s str>, &'s str)>);

impl<'s> Lists<'s> {
    fn of(file: &'s File<'s>) -> Self {
        let mut candidates = Vec::new();
        file.walk(&mut |node| {
            let Node::Field(Field { label: Label::Ident(outer), value, .. }) = node else { return };
            candidates.push(((None, *outer), value));
            let Kind::Struct { declarations, .. } = &value.kind else { return };
            for field in fields(declarations) {
                if let Label::Ident(inner) = field.label {
                    candidates.push(((Some(*outer), inner), &field.value));
                }
            }
        });
        let mut lists = Self(HashSet::new());
        for _ in 0..MAX_PASSES {
            let count = candidates.len();
            candidates.retain(|(name, value)| {
                let is_list = declares_list(value) || lists.is_result(value);
                lists.0.extend(is_list.then_some(*name));
                !is_list
            });
            if candidates.len() == count {
                break;
            }
        }
        lists
    }

    fn has(&self, expr: &Expr<'_>) -> bool {
        match &expr.kind {
            Kind::Ident(name) => self.0.contains(&(None, *name)),
            Kind::Selector { base, name, .. } => {
                matches!(base.kind, Kind::Ident(outer) if self.0.contains(&(Some(outer), name)))
            }
            _ => is_list(expr),
        }
    }

    fn is_count(&self, expr: &Expr<'_>) -> bool {
        match &expr.kind {
            Kind::Unary(_, operand) => self.is_count(operand),
            kind => matches!(kind, Kind::Number(_) | Kind::Ident(_)) && !self.has(expr),
        }
    }

    fn is_concat(&self, left: &Expr<'_>, operator: &str, right: &Expr<'_>) -> bool {
        operator == "+" && self.has(left) && self.has(right)
    }

    fn is_repeat(&self, left: &Expr<'_>, operator: &str, right: &Expr<'_>) -> bool {
        operator == "*"
            && [(left, right), (right, left)].iter().any(|it| self.has(it.0) && self.is_count(it.1))
    }

    fn is_result(&self, expr: &Expr<'_>) -> bool {
        let Kind::Binary(left, rest) = &expr.kind else { return false };
        let [(operator, right)] = &rest[..] else { return false };
        self.is_concat(left, operator, right) || self.is_repeat(left, operator, right)
    }
}

/// A list, or a call into the package `list`.
fn is_list(expr: &Expr<'_>) -> bool {
    match &expr.kind {
        Kind::Call(function, _) => {
            matches!(&function.kind, Kind::Selector { base, .. } if matches!(base.kind, Kind::Ident("list")))
        }
        kind => matches!(kind, Kind::List(_)),
    }
}

/// The same, or a choice with one, such as `*[] | [...string]`.
fn declares_list(expr: &Expr<'_>) -> bool {
    match &expr.kind {
        Kind::Unary(_, operand) => declares_list(operand),
        Kind::Binary(_, rest) if rest.first().is_some_and(|it| it.0 == "|") => {
            expr.operands().into_iter().any(declares_list)
        }
        _ => is_list(expr),
    }
}
