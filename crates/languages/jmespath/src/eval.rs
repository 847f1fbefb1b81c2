//! Walks the tree of an expression.
//!
//! A missing key is an error only on a plain path and at the end of `&&`. Everywhere else it is null.

use portcullis_value::Exhausted;
use smallvec::SmallVec;

use crate::expression::{Comparison, Link, Node, Spread};
use crate::value::BYTES_PER_STEP;
use crate::{Env, Error, Val};

/// An [`Error`] that costs nothing if it is a missing key, as most are.
pub(crate) enum Fault<'a> {
    MissingKey(&'a str),
    Other(Box<Error>),
}

impl Fault<'_> {
    pub(crate) fn into_error<E>(self) -> Error<E> {
        match self {
            Self::MissingKey(key) => Error::MissingKey(key.into()),
            Self::Other(error) => error.widen(),
        }
    }
}

impl From<Error> for Fault<'_> {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<Exhausted> for Fault<'_> {
    #[cold]
    fn from(exhausted: Exhausted) -> Self {
        Error::from(exhausted).into()
    }
}

type Outcome<'a> = Result<Val<'a>, Fault<'a>>;
/// `@`, or `None` for the map of the host's names.
type Current<'a> = Option<Val<'a>>;
type Names<'a, 'e> = &'e mut dyn FnMut(&'a str) -> Result<Option<Val<'a>>, ()>;

pub(crate) struct Evaluator<'a, 'e> {
    env: &'e Env<'a>,
    names: Option<Names<'a, 'e>>,
}

impl<'a, 'e> Evaluator<'a, 'e> {
    pub(crate) fn new(env: &'e Env<'a>) -> Self {
        Self { env, names: None }
    }

    pub(crate) fn with_names(env: &'e Env<'a>, names: Names<'a, 'e>) -> Self {
        Self { env, names: Some(names) }
    }

    pub(crate) fn eval(&mut self, node: &'a Node, current: Current<'a>) -> Outcome<'a> {
        self.env.budget.charge(1)?;
        match node {
            Node::Current => current.ok_or_else(|| {
                Error::Unsupported("reading all variables at once; name one".into()).into()
            }),
            Node::Field(key) => self.field(key, current),
            Node::Index(index) => Ok(item(current.unwrap_or(Val::NULL), *index)),
            Node::Slice(bounds) => self.slice(current.unwrap_or(Val::NULL), **bounds),
            Node::Text(text) => Ok((**text).into()),
            Node::Literal(document) => Ok(document.root().into()),
            Node::Series(link, parts) => self.series(*link, parts, current),
            Node::Not(inner) => Ok((!self.lenient(inner, current)?.is_truthy()).into()),
            Node::Compare(how, sides) => self.compare(*how, sides, current),
            Node::Project(spread, sides) => self.project(spread, sides, current),
            Node::List(_) | Node::Map(..) if current.is_some_and(Val::is_null) => Ok(Val::NULL),
            Node::List(items) => self.list(items, current),
            Node::Map(keys, values) => self.map(keys, values, current),
            Node::Call(site) => {
                let mut values = SmallVec::<[_; 4]>::new();
                for argument in &site.arguments {
                    let is_value = !matches!(argument, Node::Reference(_));
                    values.push(if is_value {
                        self.lenient(argument, current)?
                    } else {
                        Val::NULL
                    });
                }
                Ok(site.call(self.env, &values)?)
            }
            Node::Reference(_) => {
                Err(Error::failed("`&` can only begin the argument of a function").into())
            }
        }
    }

    /// With null for a missing key.
    #[inline]
    pub(crate) fn lenient(&mut self, node: &'a Node, current: Current<'a>) -> Outcome<'a> {
        match self.eval(node, current) {
            Err(Fault::MissingKey(_)) => Ok(Val::NULL),
            outcome => outcome,
        }
    }

    #[inline]
    fn field(&mut self, key: &'a str, current: Current<'a>) -> Outcome<'a> {
        self.env.budget.charge(1 + key.len() / BYTES_PER_STEP)?;
        let found = match (current, &mut self.names) {
            (Some(value), _) => value.find(key).or_else(|| (!value.is_map()).then_some(Val::NULL)),
            // The host knows the real reason. This one only has to get past every operator.
            (None, Some(names)) => names(key).map_err(|()| Error::Unsupported(String::new()))?,
            (None, None) => None,
        };
        found.ok_or(Fault::MissingKey(key))
    }

    fn series(&mut self, link: Link, parts: &'a [Node], mut current: Current<'a>) -> Outcome<'a> {
        let mut value = Val::NULL;
        for (place, part) in (1..).zip(parts) {
            value = match (link, part) {
                (Link::Dot, Node::Field(key)) => self.field(key, current)?,
                (Link::Dot, _) => self.eval(part, current)?,
                (Link::And, _) if place == parts.len() => self.eval(part, current)?,
                _ => self.lenient(part, current)?,
            };
            match link {
                Link::Dot | Link::Pipe => current = Some(value),
                Link::Or | Link::And if value.is_truthy() == (link == Link::Or) => break,
                Link::Or | Link::And => {}
            }
        }
        Ok(value)
    }

    /// Only numbers have an order.
    fn compare(
        &mut self,
        how: Comparison,
        [left, right]: &'a [Node; 2],
        current: Current<'a>,
    ) -> Outcome<'a> {
        let (left, right) = (self.lenient(left, current)?, self.lenient(right, current)?);
        Ok(Val::from(match (how, left.as_number().zip(right.as_number())) {
            (Comparison::Equal, _) => left.equals(right, self.env.budget)?,
            (Comparison::NotEqual, _) => !left.equals(right, self.env.budget)?,
            (_, None) => return Ok(Val::NULL),
            (Comparison::Less, Some((left, right))) => left < right,
            (Comparison::LessOrEqual, Some((left, right))) => left <= right,
            (Comparison::Greater, Some((left, right))) => left > right,
            (Comparison::GreaterOrEqual, Some((left, right))) => left >= right,
        }))
    }

    fn project(
        &mut self,
        spread: &'a Spread,
        [source, each]: &'a [Node; 2],
        current: Current<'a>,
    ) -> Outcome<'a> {
        let source = match self.lenient(source, current) {
            // Before `[]`, `*` and a filter, Kyverno takes any of its errors for null.
            Err(Fault::Other(error))
                if matches!(*error, Error::Failed(_)) && !matches!(spread, Spread::Items) =>
            {
                Val::NULL
            }
            outcome => outcome?,
        };
        let fits =
            if matches!(spread, Spread::Values) { source.is_map() } else { source.is_list() };
        if !fits {
            return Ok(Val::NULL);
        }
        let (budget, mut results) = (self.env.budget, self.env.gather());
        let mut visit = |element| -> Result<(), Fault<'a>> {
            if let Spread::Filtered(condition) = spread
                && !self.lenient(condition, Some(element))?.is_truthy()
            {
                return Ok(());
            }
            let result = self.lenient(each, Some(element))?;
            if result.is_null() { Ok(()) } else { Ok(results.push(result)?) }
        };
        budget.charge(source.count())?;
        // Kyverno first visits a null for each value of a map, which shows if `each` is a call.
        source.entries().try_for_each(|_| visit(Val::NULL))?;
        source.entries().try_for_each(|(_, value)| visit(value))?;
        for item in source.items() {
            match spread {
                Spread::Flattened if item.is_list() => item.items().try_for_each(&mut visit)?,
                _ => visit(item)?,
            }
        }
        Ok(results.into_list()?)
    }

    fn list(&mut self, items: &'a [Node], current: Current<'a>) -> Outcome<'a> {
        let mut list = self.env.gather();
        for item in items {
            list.push(self.lenient(item, current)?)?;
        }
        Ok(list.into_list()?)
    }

    fn map(&mut self, keys: &'a [Box<str>], values: &'a [Node], at: Current<'a>) -> Outcome<'a> {
        let mut map = self.env.gather();
        for (key, value) in keys.iter().zip(values) {
            map.push((&**key, self.lenient(value, at)?))?;
        }
        Ok(map.into_map()?)
    }

    fn slice(&self, list: Val<'a>, [start, stop, step]: [Option<i64>; 3]) -> Outcome<'a> {
        if !list.is_list() {
            return Ok(Val::NULL);
        }
        let (step, length) = (step.unwrap_or(1), i64::try_from(list.count()).unwrap_or(0));
        if step == 0 {
            return Err(Error::failed("Invalid slice, step cannot be 0").into());
        }
        let (first, last) = if step > 0 { (0, length) } else { (length - 1, -1) };
        let place = |bound: i64| {
            (if bound < 0 { bound + length } else { bound }).clamp(first.min(last), first.max(last))
        };
        let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
        let places = std::iter::successors(Some(start), |at| at.checked_add(step));
        let places = places.take_while(|at| if step > 0 { *at < stop } else { *at > stop });
        Ok(self.env.list(places.map(|at| item(list, at)))?)
    }
}

/// A negative index counts from the end.
fn item(list: Val<'_>, index: i64) -> Val<'_> {
    let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
    let place = if index < 0 { list.count().checked_sub(distance) } else { Some(distance) };
    place.and_then(|place| list.item(place)).unwrap_or(Val::NULL)
}
