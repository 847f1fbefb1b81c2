//! Visits every field and expression of a tree.

use crate::tree::{Clause, Comprehension, Declaration, Element, Expr, Field, File, Kind, Label};

/// What a walk meets.
#[derive(Debug, Clone, Copy)]
pub enum Node<'t, 's> {
    Field(&'t Field<'s>),
    Expr(&'t Expr<'s>),
}

type Visit<'v, 't, 's> = &'v mut dyn FnMut(Node<'t, 's>);

impl<'s> File<'s> {
    /// Visits the nodes in the order of the source, each before those inside it.
    pub fn walk<'t>(&'t self, visit: Visit<'_, 't, 's>) {
        declarations(&self.declarations, visit);
    }
}

impl<'s> Expr<'s> {
    /// Visits this expression, and then what is inside it.
    pub fn walk<'t>(&'t self, visit: Visit<'_, 't, 's>) {
        visit(Node::Expr(self));
        match &self.kind {
            Kind::Struct { declarations: inner, .. } => declarations(inner, visit),
            Kind::List(elements) => elements.iter().for_each(|element| match element {
                Element::Value(value) | Element::Ellipsis(Some(value)) => value.walk(visit),
                Element::Comprehension(inner) => comprehension(inner, visit),
                Element::Ellipsis(None) => {}
            }),
            _ => self.operands().into_iter().for_each(|operand| operand.walk(visit)),
        }
    }

    /// The expressions directly inside this one. A struct and a list have none.
    pub fn operands(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Interpolation(parts) => parts.iter().collect(),
            Kind::Paren(inner) | Kind::Unary(_, inner) | Kind::Selector { base: inner, .. } => {
                vec![inner]
            }
            Kind::Index(base, index) => vec![base, index],
            Kind::Slice(base, low, high) => {
                [&**base].into_iter().chain(low.as_deref()).chain(high.as_deref()).collect()
            }
            Kind::Call(function, arguments) => [&**function].into_iter().chain(arguments).collect(),
            Kind::Binary(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand)).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn declarations<'t, 's>(all: &'t [Declaration<'s>], visit: Visit<'_, 't, 's>) {
    for declaration in all {
        match declaration {
            Declaration::Field(field) => {
                visit(Node::Field(field));
                if let Label::Dynamic(label) | Label::Pattern(_, label) = &field.label {
                    label.walk(visit);
                }
                field.value.walk(visit);
            }
            Declaration::Embedding(value) => value.walk(visit),
            Declaration::Let(clause) => clause.value.walk(visit),
            Declaration::Comprehension(inner) => comprehension(inner, visit),
            Declaration::Ellipsis(_) | Declaration::Attribute(_) => {}
        }
    }
}

fn comprehension<'t, 's>(comprehension: &'t Comprehension<'s>, visit: Visit<'_, 't, 's>) {
    for clause in &comprehension.clauses {
        match clause {
            Clause::For { source: value, .. } | Clause::If(value) => value.walk(visit),
            Clause::Let(clause) => clause.value.walk(visit),
        }
    }
    declarations(&comprehension.body, visit);
}
