//! Paths into a document, and values that remember theirs.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use crate::{Span, Value, one_line};

/// Three times the longest key that Kubernetes itself allows.
const MAX_REPORTED_KEY_BYTES: usize = 1024;

/// One step of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step<'a> {
    /// Into a map.
    Key(Cow<'a, str>),
    /// Into a list.
    Index(usize),
}

/// The way from an object to one of its fields. It prints as `spec.containers[0].image`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(Vec<Step<'static>>);

/// Where a field was written.
#[derive(Clone, Copy, Debug)]
pub struct Located<'a> {
    /// The field or, if it was not written, the nearest thing above it that was.
    pub value: Value<'a>,
    /// That value's key, unless it is an item of a list or the root.
    pub key: Option<Span>,
    /// Whether `value` is the field itself.
    pub exact: bool,
}

impl FieldPath {
    /// A path through maps alone.
    pub fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| Step::Key(Cow::Owned((*key).to_owned()))).collect())
    }

    /// An owned copy of `steps`.
    pub fn from_steps(steps: &[Step<'_>]) -> Self {
        let owned = |step: &Step<'_>| match step {
            Step::Key(key) => Step::Key(Cow::Owned(key.to_string())),
            Step::Index(index) => Step::Index(*index),
        };
        Self(steps.iter().map(owned).collect())
    }

    /// The path without its last step.
    pub fn parent(&self) -> Self {
        Self(self.0.split_last().map_or(&[][..], |(_, above)| above).to_vec())
    }

    /// The path to an entry of the map that this leads to.
    pub fn key(&self, key: &str) -> Self {
        self.join(&Self::of(&[key]))
    }

    /// The path to an item of the list that this leads to.
    pub fn index(&self, index: usize) -> Self {
        self.join(&Self::from_steps(&[Step::Index(index)]))
    }

    /// The path of another field of the same map.
    pub fn sibling(&self, key: &str) -> Self {
        let mut path = self.parent();
        path.0.push(Step::Key(Cow::Owned(key.to_owned())));
        path
    }

    /// The path of `inner`, which starts at this one.
    pub fn join(&self, inner: &Self) -> Self {
        Self([self.steps(), inner.steps()].concat())
    }

    /// The path for a report, with very long keys cut. It may no longer lead to the field.
    pub fn abridged(mut self) -> Self {
        for step in &mut self.0 {
            if let Step::Key(key) = step
                && key.len() > MAX_REPORTED_KEY_BYTES
            {
                *key =
                    format!("{}…", &key[..key.floor_char_boundary(MAX_REPORTED_KEY_BYTES)]).into();
            }
        }
        self
    }

    /// The bytes of its keys, and one for each step.
    pub fn size(&self) -> usize {
        let size = |step: &Step<'_>| if let Step::Key(key) = step { 1 + key.len() } else { 1 };
        self.0.iter().map(size).sum()
    }

    /// The steps, outermost first.
    pub fn steps(&self) -> &[Step<'static>] {
        &self.0
    }

    /// Follows the path from `root` as far as it exists.
    pub fn locate<'a>(&self, root: Value<'a>) -> Located<'a> {
        let mut place = Located { value: root, key: None, exact: true };
        for step in &self.0 {
            let next = match step {
                Step::Key(key) => place.value.entry(key).map(|(key, value)| (key.span(), value)),
                Step::Index(index) => place.value.item(*index).map(|value| (None, value)),
            };
            let Some((key, value)) = next else { return Located { exact: false, ..place } };
            place = Located { value, key, exact: true };
        }
        place
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
        };
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if !is_word(key) => write!(f, "[{}]", one_line(key))?,
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// A value, present or not, with the path that led to it. It reads like a [`Value`].
#[derive(Clone, Debug)]
pub struct Field<'a> {
    value: Value<'a>,
    steps: Vec<Step<'a>>,
}

impl<'a> Field<'a> {
    /// The top of an object.
    pub fn root(value: Value<'a>) -> Self {
        Self { value, steps: Vec::new() }
    }

    /// The path from the top of the object.
    pub fn path(&self) -> FieldPath {
        FieldPath::from_steps(&self.steps)
    }

    /// The field of a map, `null` if it is missing.
    pub fn get(&self, key: &'a str) -> Self {
        self.child(Step::Key(Cow::Borrowed(key)), self.value.get(key))
    }

    /// The field below several maps.
    pub fn at(&self, keys: &[&'a str]) -> Self {
        keys.iter().fold(self.clone(), |field, key| field.get(key))
    }

    /// The items of a list.
    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let list = self.clone();
        self.value
            .items()
            .enumerate()
            .map(move |(index, item)| list.child(Step::Index(index), item))
    }

    /// The entries of a map.
    pub fn entries(&self) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let map = self.clone();
        self.value.entries().map(move |(key, value)| (key, map.child(Step::Key(key.into()), value)))
    }

    fn child(&self, step: Step<'a>, value: Value<'a>) -> Self {
        Self { value, steps: self.steps.iter().cloned().chain([step]).collect() }
    }
}

impl<'a> Deref for Field<'a> {
    type Target = Value<'a>;

    fn deref(&self) -> &Value<'a> {
        &self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_paths_as_kubernetes_does() {
        let document = crate::Document::from(serde_json::json!({"a": [{"b": {"c.d/e": 1}}]}));
        let item = Field::root(document.root()).get("a").items().next().unwrap();
        let field = item.at(&["b", "c.d/e"]);
        assert_eq!(field.path().to_string(), "a[0].b[c.d/e]");
        assert_eq!(field.as_int(), Some(1));
        assert_eq!(item.get("x\ny").path().to_string(), r"a[0][x\ny]");
    }
}
