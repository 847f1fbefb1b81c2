//! JSON patches as Karmada applies them. Unlike the API server, it replaces only what is there.

use portcullis_value::{Budget, Document, FieldPath, MAX_DEPTH, Step, Value, quote};
use serde_json::Value as Json;

use super::Stop;

/// What a value takes in a tree, besides its text.
pub(super) const BYTES_PER_VALUE: usize = 128;

/// What can be patched.
pub(super) trait Tree: Clone + PartialEq {
    fn of(value: Value<'_>) -> Self;
    /// Pays for a copy of it.
    fn pay_for_copy(&self, budget: &Budget) -> Result<(), Stop>;
    /// Whether it is a list or a map. The other methods may only be called after this one.
    fn open(&mut self, budget: &Budget) -> Result<bool, Stop>;
    fn items(&mut self) -> Option<&mut Vec<Self>>;
    fn entry(&mut self, key: &str) -> Option<&mut Self>;
    fn insert(&mut self, key: &str, value: Self);
    fn delete(&mut self, key: &str);
}

impl Tree for Json {
    fn of(value: Value<'_>) -> Self {
        value.to_json()
    }

    fn pay_for_copy(&self, budget: &Budget) -> Result<(), Stop> {
        pay_for(Document::from(self).root(), budget)
    }

    fn open(&mut self, _: &Budget) -> Result<bool, Stop> {
        Ok(self.is_array() || self.is_object())
    }

    fn items(&mut self) -> Option<&mut Vec<Self>> {
        self.as_array_mut()
    }

    fn entry(&mut self, key: &str) -> Option<&mut Self> {
        self.get_mut(key)
    }

    fn insert(&mut self, key: &str, value: Self) {
        self.as_object_mut().map(|entries| entries.insert(key.into(), value));
    }

    fn delete(&mut self, key: &str) {
        self.as_object_mut().map(|entries| entries.remove(key));
    }
}

/// One list of operations.
pub(super) struct Patch<'b, T> {
    /// A path that begins with `//` leads into a copy of the document, which is then thrown away.
    copy: Option<T>,
    needs_copy: bool,
    budget: &'b Budget,
}

impl<'b, T: Tree> Patch<'b, T> {
    pub(super) fn new<'p>(
        root: &T,
        mut paths: impl Iterator<Item = &'p str>,
        budget: &'b Budget,
    ) -> Result<Self, Stop> {
        let mut patch = Self { copy: None, needs_copy: paths.any(is_in_copy), budget };
        patch.keep_copy(root)?;
        Ok(patch)
    }

    fn keep_copy(&mut self, root: &T) -> Result<(), Stop> {
        if self.needs_copy {
            root.pay_for_copy(self.budget)?;
            self.copy = Some(root.clone());
        }
        Ok(())
    }

    /// Applies an operation, and tells where `root` changed.
    pub(super) fn apply(
        &mut self,
        root: &mut T,
        operator: &str,
        path: &str,
        value: Value<'_>,
    ) -> Result<Option<FieldPath>, Stop> {
        if !matches!(operator, "add" | "remove" | "replace") {
            return Err(format!("{} is not add, remove or replace", quote(operator)).into());
        }
        self.budget.charge(path.len())?;
        pay_for(value, self.budget)?;
        let changed = self.edit(root, operator, path, value);
        changed.map_err(|stop| match stop {
            Stop::Failed(why) => format!("cannot {operator} {}: {why}", quote(path)).into(),
            exhausted @ Stop::Exhausted(_) => exhausted,
        })
    }

    fn edit(
        &mut self,
        root: &mut T,
        operator: &str,
        path: &str,
        value: Value<'_>,
    ) -> Result<Option<FieldPath>, Stop> {
        if path.matches('/').count() + depth(value) > MAX_DEPTH {
            return Err(format!("it would nest deeper than {MAX_DEPTH} levels").into());
        }
        if path.is_empty() && operator != "remove" {
            if !(value.is_map() || value.is_list() || (value.is_null() && operator == "replace")) {
                return fail("the whole document must be a map or a list");
            }
            let old = std::mem::replace(root, T::of(value));
            self.copy = None;
            if operator == "add" {
                self.keep_copy(root)?;
            }
            return Ok((old != *root).then(FieldPath::default));
        }
        // What stands before the first `/` is ignored.
        let mut steps: Vec<_> = path.split('/').skip(1).map(unescape).collect();
        let Some(last) = steps.pop().or(path.is_empty().then(String::new)) else {
            return fail("a path begins with `/`");
        };
        if is_in_copy(path) {
            let Some(copy) = &mut self.copy else { return fail(EMPTY_STEP) };
            return edit_at(copy, &steps[1..], &last, operator, value, self.budget).map(|_| None);
        }
        edit_at(root, &steps, &last, operator, value, self.budget)
    }
}

const EMPTY_STEP: &str = "the path has an empty step";

fn edit_at<T: Tree>(
    mut holder: &mut T,
    steps: &[String],
    last: &str,
    operator: &str,
    value: Value<'_>,
    budget: &Budget,
) -> Result<Option<FieldPath>, Stop> {
    let mut trail = Vec::new();
    let said = |trail: &[Step<'_>], problem: &str| {
        let place = FieldPath::from_steps(trail).abridged().to_string();
        Stop::Failed(format!(
            "{} {problem}",
            if trail.is_empty() { "the document" } else { &place }
        ))
    };
    let no_index = |trail: &[Step<'_>], step| said(trail, &format!("has no item {}", quote(step)));
    let open = |tree: &mut T, trail: &[Step<'_>]| {
        tree.open(budget)?.then_some(()).ok_or_else(|| said(trail, "is not a map or a list"))
    };
    for step in steps {
        open(holder, &trail)?;
        let child = match holder.items().map(|items| items.len()) {
            _ if step.is_empty() => return fail(EMPTY_STEP),
            Some(length) => {
                let index = position(step, length).ok_or_else(|| no_index(&trail, step))?;
                trail.push(Step::Index(index));
                holder.items().and_then(|items| items.get_mut(index))
            }
            None => {
                trail.push(Step::Key(step.into()));
                holder.entry(step)
            }
        };
        holder = child.ok_or_else(|| said(&trail, "is missing"))?;
    }
    open(holder, &trail)?;
    let value = T::of(value);
    if let Some(items) = holder.items() {
        budget.charge(items.len() / 8)?;
        let index = match (operator, last) {
            ("add", "-") => Some(items.len()),
            ("add", _) => position(last, items.len() + 1),
            _ => position(last, items.len()),
        };
        let index = index.ok_or_else(|| no_index(&trail, last))?;
        match operator {
            "remove" => drop(items.remove(index)),
            "add" => items.insert(index, value),
            _ if items[index] == value => return Ok(None),
            _ => items[index] = value,
        }
        trail.extend((operator != "remove").then_some(Step::Index(index)));
        return Ok(Some(FieldPath::from_steps(&trail)));
    }
    trail.push(Step::Key(last.into()));
    match (operator, holder.entry(last)) {
        ("remove", Some(_)) => holder.delete(last),
        (_, Some(old)) if *old == value => return Ok(None),
        (_, Some(_)) | ("add", None) => holder.insert(last, value),
        ("replace", None) if last.is_empty() => holder.insert(last, value),
        (_, None) => return Err(said(&trail, "is missing")),
    }
    Ok(Some(FieldPath::from_steps(&trail)))
}

fn is_in_copy(path: &str) -> bool {
    path.split_once('/').is_some_and(|(_, steps)| steps.starts_with('/'))
}

/// A negative index counts from the end.
fn position(index: &str, length: usize) -> Option<usize> {
    let index: isize = index.parse().ok()?;
    let position = if index < 0 { length.checked_add_signed(index) } else { index.try_into().ok() };
    position.filter(|position| *position < length)
}

pub(super) fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

fn depth(value: Value<'_>) -> usize {
    usize::from(value.is_map() || value.is_list()) + children(value).map(depth).max().unwrap_or(0)
}

/// Pays for making a tree of a value.
pub(super) fn pay_for(value: Value<'_>, budget: &Budget) -> Result<(), Stop> {
    let pay_for_text = |text: &str| {
        budget.charge(2 + text.len() / 16)?;
        budget.allocate(BYTES_PER_VALUE + text.len())
    };
    pay_for_text(value.text())?;
    value.entries().try_for_each(|(key, _)| pay_for_text(key))?;
    children(value).try_for_each(|child| pay_for(child, budget))
}

fn children(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    value.items().chain(value.entries().map(|(_, child)| child))
}

pub(super) fn fail<T>(problem: &str) -> Result<T, Stop> {
    Err(problem.to_owned().into())
}
