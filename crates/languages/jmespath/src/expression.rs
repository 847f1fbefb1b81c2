//! A compiled expression, and what can be told about it before it runs.

use std::convert::Infallible;

use portcullis_value::{Document, Step};

use crate::eval::{Evaluator, Fault};
use crate::functions::Site;
use crate::{Env, Error, SyntaxError, Val, parser};

/// How many keys of a path [`Expression::paths`] tells.
const MAX_PATH_KEYS: usize = 8;

/// A compiled expression. As in Kyverno, a call is only checked when it is made.
#[derive(Debug)]
pub struct Expression {
    root: Node,
    size: usize,
}

#[derive(Debug)]
pub(crate) enum Node {
    /// `@`.
    Current,
    Field(Box<str>),
    Index(i64),
    /// Start, stop and step.
    Slice(Box<[Option<i64>; 3]>),
    Text(Box<str>),
    Literal(Box<Document>),
    Series(Link, Vec<Node>),
    Not(Box<Node>),
    Compare(Comparison, Box<[Node; 2]>),
    /// What is spread, and what is made of each element.
    Project(Spread, Box<[Node; 2]>),
    List(Vec<Node>),
    /// The keys and their values.
    Map(Box<[Box<str>]>, Box<[Node]>),
    Call(Box<Site>),
    /// `&expression`.
    Reference(Box<Node>),
}

/// What stands between the parts of a series: `.`, `|`, `||` or `&&`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Link {
    Dot,
    Pipe,
    Or,
    And,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Which elements a projection takes: `[*]`, `[]`, `*` or `[?condition]`.
#[derive(Debug)]
pub(crate) enum Spread {
    Items,
    Flattened,
    Values,
    Filtered(Box<Node>),
}

impl Expression {
    pub fn compile(text: &str) -> Result<Self, SyntaxError> {
        let root = parser::parse(text)?;
        Ok(Self { size: text.len() + root.size(), root })
    }

    /// Roughly the bytes of memory that it holds.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Evaluates it with `input` as `@`.
    pub fn search<'a>(&'a self, env: &Env<'a>, input: Val<'a>) -> Result<Val<'a>, Error> {
        let found = Evaluator::new(env).eval(&self.root, Some(input));
        found.map_err(Fault::into_error::<Infallible>)
    }

    /// Evaluates it on a map whose entries `names` supplies, each time that one is read. `None` is
    /// a missing key. An error of `names` ends the evaluation, whatever surrounds the name. To read
    /// that map as a whole, as `keys(@)` does, is unsupported.
    pub fn search_names<'a, E>(
        &'a self,
        env: &Env<'a>,
        mut names: impl FnMut(&'a str) -> Result<Option<Val<'a>>, E>,
    ) -> Result<Val<'a>, Error<E>> {
        let mut refusal = None;
        let mut ask = |name| names(name).map_err(|error| refusal = Some(error));
        let found = Evaluator::with_names(env, &mut ask).eval(&self.root, None);
        found.map_err(|fault| refusal.map_or_else(|| fault.into_error(), Error::Host))
    }

    /// The leading keys of all that it reads from its input: `a.b[0].c || d` gives `a.b` and `d`.
    /// It may read anything below them. An empty path is the whole input.
    pub fn paths(&self) -> Vec<Vec<&str>> {
        let mut paths = Vec::new();
        let last = self.root.follow(Vec::new(), &mut paths);
        paths.extend(last);
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// The top-level names that it reads, sorted.
    pub fn names(&self) -> Vec<&str> {
        let mut names =
            Vec::from_iter(self.paths().iter().filter_map(|path| path.first().copied()));
        names.dedup();
        names
    }

    /// Its steps, if it is only keys and indices from the start of a list.
    pub fn steps(&self) -> Option<Vec<Step<'_>>> {
        let parts = match &self.root {
            Node::Series(Link::Dot, parts) => parts,
            only => std::slice::from_ref(only),
        };
        parts.iter().map(Node::step).collect()
    }
}

impl Node {
    fn step(&self) -> Option<Step<'_>> {
        match self {
            Self::Field(key) => Some(Step::Key((**key).into())),
            Self::Index(index) => usize::try_from(*index).ok().map(Step::Index),
            _ => None,
        }
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        let (several, one): (&[Self], _) = match self {
            Self::Series(_, parts) | Self::List(parts) => (parts, None),
            Self::Map(_, values) => (values, None),
            Self::Call(site) => (&site.arguments, None),
            Self::Project(Spread::Filtered(condition), sides) => (&**sides, Some(&**condition)),
            Self::Compare(_, sides) | Self::Project(_, sides) => (&**sides, None),
            Self::Not(inner) | Self::Reference(inner) => (&[], Some(&**inner)),
            _ => (&[], None),
        };
        several.iter().chain(one)
    }

    pub(crate) fn height(&self) -> usize {
        1 + self.children().map(Self::height).max().unwrap_or(0)
    }

    fn size(&self) -> usize {
        let literal = if let Self::Literal(document) = self { document.size() } else { 0 };
        2 * size_of::<Self>() + literal + self.children().map(Self::size).sum::<usize>()
    }

    /// Evaluates on paths, with `@` at `path`. Gives the result's path if it has one, and adds
    /// whatever else is read to `read`.
    fn follow<'e>(
        &'e self,
        mut path: Vec<&'e str>,
        read: &mut Vec<Vec<&'e str>>,
    ) -> Option<Vec<&'e str>> {
        let operands = match self {
            Self::Current => return Some(path),
            Self::Field(key) if path.len() < MAX_PATH_KEYS => {
                path.push(key);
                return Some(path);
            }
            Self::Field(_) | Self::Index(_) | Self::Slice(_) => {
                read.push(path);
                return None;
            }
            Self::Series(Link::Dot | Link::Pipe, parts) => {
                return parts.iter().try_fold(path, |path, part| part.follow(path, read));
            }
            Self::Reference(_) => 0,
            Self::Project(..) => 1,
            _ => usize::MAX,
        };
        let before = read.len();
        for operand in self.children().take(operands) {
            let result = operand.follow(path.clone(), read);
            read.extend(result);
        }
        if read.len() == before && !path.is_empty() {
            read.push(path);
        }
        None
    }
}
