//! What a patch has to ask `cue` about values as they were before their defaults were taken.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value as Json;

use super::Evaluated;
use super::input::Input;
use super::node::{Node, Origin};
use crate::render::source::Source;

/// For the questions of one application of a patch.
const MAX_BYTES: usize = 4 << 20;
/// What a piece of an expression, or a look at an origin, counts as.
const BYTES_PER_PIECE: usize = 32;

/// Source of ours, and the values that stand between its pieces.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Expression {
    pieces: Vec<(String, Option<Json>)>,
    templates: BTreeSet<usize>,
    bytes: usize,
}

impl Expression {
    fn text(mut self, text: &str) -> Self {
        self.bytes += BYTES_PER_PIECE + text.len();
        self.pieces.push((text.into(), None));
        self
    }

    fn value(mut self, value: Json) -> Self {
        self.bytes += BYTES_PER_PIECE + value.to_string().len();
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
            Origin::Beyond(outer, step) => {
                let both = self.text("[for it in (*[").origin(outer).text(" & ");
                let both = match step.as_u64() {
                    Some(last) => {
                        both.text(&format!("[{}]", String::from_iter((0..=last).map(|_| "_,"))))
                    }
                    None => both.text("{(").value(step.clone()).text("): _}"),
                };
                // What is closed asks nothing, since KubeVela opens it.
                both.text("] | []) {it[").value(step.clone()).text("]}, _][0]")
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
    bytes: usize,
}

impl<'a> Probes<'a> {
    pub(super) fn new(templates: &'a [Evaluated<'a>]) -> Self {
        Self { templates, answers: HashMap::new(), open: Vec::new(), bytes: 0 }
    }

    /// Whether there was too much to ask, so that guesses remain.
    pub(super) fn is_spent(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    fn ask(&mut self, write: impl FnOnce(Expression) -> Expression) -> Option<&Node> {
        let expression = (!self.is_spent()).then(|| write(Expression::default()))?;
        self.bytes += expression.bytes;
        if !self.answers.contains_key(&expression) {
            self.open.push(expression);
            return None;
        }
        self.answers.get(&expression)
    }

    fn holds(&mut self, node: &Node, other: impl FnOnce(Expression) -> Expression) -> Option<bool> {
        let length = self.ask(|it| other(it.text("len(*[").node(node).text(" & ")).text("] | [])"));
        length.map(|length| length.to_json() == 1)
    }

    fn any_source(&self, node: &Node, test: impl Fn(&Source) -> bool) -> bool {
        node.origin.as_ref().is_some_and(|origin| self.is_from(origin, test))
    }

    fn is_from(&self, origin: &Origin, test: impl Fn(&Source) -> bool) -> bool {
        origin
            .templates()
            .into_iter()
            .filter_map(|it| self.templates.get(it))
            .any(|it| test(it.source))
    }

    /// A field that only one side has, under the optional fields of the other. An item, if there is no `name`,
    /// under the other's `...`. `None` if they conflict.
    pub(super) fn constrain(
        &mut self,
        value: Node,
        name: Option<&str>,
        other: &[(Arc<Origin>, usize)],
    ) -> Option<Node> {
        self.bytes += other.len() * BYTES_PER_PIECE;
        if self.is_spent() {
            return Some(value);
        }
        let may_ask = |source: &Source| match name {
            Some(name) => source.hidden.optional.as_ref().is_none_or(|names| names.contains(name)),
            None => source.hidden.has_item_type,
        };
        let beyond = other.iter().filter(|(origin, _)| self.is_from(origin, may_ask)).map(
            |(origin, length)| {
                Arc::new(Origin::Beyond(origin.clone(), name.map_or((*length).into(), Json::from)))
            },
        );
        let Some(origin) = beyond.reduce(|one, other| Origin::Both(one, other).into()) else {
            return Some(value);
        };
        let constrained =
            self.unify(&Node { origin: Some(origin), ..Json::Null.into() }, &value)?;
        Some(if constrained.to_json() == value.to_json() { value } else { constrained })
    }

    pub(super) fn may_type_items(&self, parts: &[(Arc<Origin>, usize)]) -> bool {
        parts.iter().any(|(origin, _)| self.is_from(origin, |source| source.hidden.has_item_type))
    }

    pub(super) fn may_be_in_default_struct(&self, node: &Node) -> bool {
        self.any_source(node, |source| source.hidden.has_struct)
    }

    pub(super) fn is_default_scalar(&mut self, node: &Node) -> bool {
        let value = node.to_json();
        self.any_source(node, |it| it.hidden.has_other || it.hidden.scalars.contains(&value))
            && self.holds(node, |other| other.text("!=").value(value)).unwrap_or(false)
    }

    /// A list with items can be empty too only if those are its default.
    pub(super) fn is_default_list(&mut self, node: &Node) -> bool {
        node.get("0").is_some()
            && self.any_source(node, |source| source.hidden.has_other)
            && self.holds(node, |other| other.text("[]")).unwrap_or(false)
    }

    /// `None` until it is known.
    pub(super) fn can_have_length(&mut self, list: &Node, length: usize) -> Option<bool> {
        self.holds(list, |other| other.text(&format!("[{}]", "_,".repeat(length))))
    }

    /// `None` if they conflict.
    pub(super) fn unify(&mut self, base: &Node, patch: &Node) -> Option<Node> {
        let both = |it: Expression| it.text("*[").node(base).text(" & ").node(patch).text("] | []");
        let Some(answer) = self.ask(both) else { return Some(patch.clone()) };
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
        self.bytes = 0;
        for (number, open) in self.open.drain(..).enumerate() {
            self.answers
                .extend(answers.get(&format!("p{number}")).map(|node| (open, node.clone())));
        }
    }
}
