//! What a patch has to ask `cue` about values as they were before their defaults were taken.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value as Json;

use super::Evaluated;
use super::input::Input;
use super::node::{Node, Origin};

/// Each costs `cue` a unification of whole subtrees.
const MAX_PROBES: usize = 2000;

/// Source of ours, and the values that stand between its pieces.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Expression {
    pieces: Vec<(String, Option<Json>)>,
    templates: BTreeSet<usize>,
}

impl Expression {
    fn text(mut self, text: &str) -> Self {
        self.pieces.push((text.into(), None));
        self
    }

    fn value(mut self, value: Json) -> Self {
        self.pieces.push((String::new(), Some(value)));
        self
    }

    fn origin(mut self, origin: &Origin) -> Self {
        match origin {
            Origin::Template(number) => {
                self.templates.insert(*number);
                self.text(&format!("_t{number}"))
            }
            Origin::Inside(outer, step) => {
                self.origin(outer).text("[").value(step.clone()).text("]")
            }
            Origin::Both(one, other) => {
                self.text("(").origin(one).text(" & ").origin(other).text(")")
            }
        }
    }

    fn node(self, node: &Node) -> Self {
        match &node.origin {
            Some(origin) => self.origin(origin),
            None => self.value(node.to_json()),
        }
    }
}

/// An answer that is not there yet is a guess, and the patch is applied again once it has come.
pub(super) struct Probes<'a> {
    templates: &'a [Evaluated<'a>],
    answers: HashMap<Expression, Node>,
    open: Vec<Expression>,
}

impl<'a> Probes<'a> {
    pub(super) fn new(templates: &'a [Evaluated<'a>]) -> Self {
        Self { templates, answers: HashMap::new(), open: Vec::new() }
    }

    fn ask(&mut self, expression: Expression) -> Option<&Node> {
        if !self.answers.contains_key(&expression) && self.open.len() < MAX_PROBES {
            self.open.push(expression);
            return None;
        }
        self.answers.get(&expression)
    }

    fn holds(&mut self, node: &Node, other: impl FnOnce(Expression) -> Expression) -> Option<bool> {
        let both = other(Expression::default().text("len(*[").node(node).text(" & "));
        self.ask(both.text("] | [])")).map(|length| length.to_json() == 1)
    }

    fn any_source(
        &self,
        node: &Node,
        test: impl Fn(&crate::render::source::Source) -> bool,
    ) -> bool {
        let mut numbers = node.origin.iter().flat_map(|origin| origin.templates());
        numbers.any(|number| self.templates.get(number).is_some_and(|each| test(each.source)))
    }

    pub(super) fn may_be_in_default_struct(&self, node: &Node) -> bool {
        self.any_source(node, |source| source.defaults.has_struct)
    }

    pub(super) fn is_default_scalar(&mut self, node: &Node) -> bool {
        let value = node.to_json();
        self.any_source(node, |it| it.defaults.has_other || it.defaults.scalars.contains(&value))
            && self.holds(node, |other| other.text("!=").value(value)).unwrap_or(false)
    }

    /// A list with items can be empty too only if those are its default.
    pub(super) fn is_default_list(&mut self, node: &Node) -> bool {
        node.get("0").is_some()
            && self.any_source(node, |source| source.defaults.has_other)
            && self.holds(node, |other| other.text("[]")).unwrap_or(false)
    }

    /// `None` until it is known.
    pub(super) fn can_have_length(&mut self, list: &Node, length: usize) -> Option<bool> {
        self.holds(list, |other| other.text(&format!("[{}]", "_,".repeat(length))))
    }

    /// `None` if they conflict.
    pub(super) fn unify(&mut self, base: &Node, patch: &Node) -> Option<Node> {
        let both = Expression::default().text("*[").node(base).text(" & ").node(patch);
        let Some(answer) = self.ask(both.text("] | []")) else { return Some(patch.clone()) };
        let unified = answer.get("0")?.clone();
        Some(match (base.origin.clone(), patch.origin.clone()) {
            (Some(one), Some(other)) => unified.coming_from(Origin::Both(one, other).into()),
            _ => unified,
        })
    }

    /// The input that answers what is open, if anything is.
    pub(super) fn input(&self) -> Option<String> {
        self.open.first()?;
        let mut input = Input::default();
        for (number, template) in self.templates.iter().enumerate() {
            if self.open.iter().any(|open| open.templates.contains(&number)) {
                template.declare(number, &mut input);
            }
        }
        for (number, open) in self.open.iter().enumerate() {
            let mut line = format!("p{number}: ");
            for (text, value) in &open.pieces {
                line += text;
                line.extend(value.clone().map(|value| input.value(value)));
            }
            input.line(&line);
        }
        Some(input.finish())
    }

    pub(super) fn learn(&mut self, answers: &Node) {
        for (number, open) in self.open.drain(..).enumerate() {
            self.answers
                .extend(answers.get(&format!("p{number}")).map(|node| (open, node.clone())));
        }
    }
}
