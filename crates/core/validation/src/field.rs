//! A field of the object under validation, and the checks that all subjects share.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fmt::Display;
use std::hash::Hash;
use std::ops::Deref;

use portcullis_schema::Invalid;
use portcullis_schema::names::nearest;
use portcullis_value::{FieldPath, Quantity, Step, Value, View, quote};

use crate::Write;
use crate::syntax::Syntax;

/// More than anyone reads. Each costs a search of the object.
const MAX_INVALID: usize = 100;
/// Some rules hold each item of a list against all of another. That takes thousands in each.
pub(crate) const MAX_STEPS: usize = 50_000_000;
/// Up to here, comparing all pairs is cheaper than a set.
const SHORT_LIST: usize = 16;

pub(crate) struct Report<'a> {
    pub(crate) write: Write<'a>,
    pub(crate) found: RefCell<Vec<Invalid>>,
    pub(crate) steps: Cell<usize>,
}

/// A value, present or not. It carries no path: that is looked for only when the field is refused.
///
/// Checks pass over a missing value, unless they are about its being there.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    value: Value<'a>,
    /// The field itself, or the nearest one above it that exists.
    anchor: Value<'a>,
    /// The first keys that lead on from the anchor, then `""`.
    missing: [&'a str; 3],
    report: &'a Report<'a>,
}

impl<'a> Deref for Field<'a> {
    type Target = Value<'a>;

    fn deref(&self) -> &Value<'a> {
        &self.value
    }
}

impl<'a> Field<'a> {
    pub(crate) fn root(report: &'a Report<'a>) -> Self {
        let value = report.write.object;
        Self { value, anchor: value, missing: [""; 3], report }
    }

    fn child(self, value: Value<'a>) -> Self {
        Self { value, anchor: value, ..self }
    }

    pub(crate) fn write(self) -> &'a Write<'a> {
        &self.report.write
    }

    /// Whether the cluster runs Kubernetes `1.minor` or later.
    pub(crate) fn since(self, minor: u32) -> bool {
        self.write().minor_version >= minor
    }

    pub fn get(mut self, key: &'a str) -> Self {
        if let Some(value) = self.value.find(key) {
            return self.child(value);
        }
        if let Some(free) = self.missing.iter_mut().find(|key| key.is_empty()) {
            *free = key;
        }
        Self { value: Value::null(), ..self }
    }

    pub fn at(self, keys: &[&'a str]) -> Self {
        keys.iter().fold(self, |field, key| field.get(key))
    }

    /// The field of this key, if it is there.
    pub fn given(self, key: &str) -> Option<Self> {
        self.value.get(key).present().map(|value| self.child(value))
    }

    pub fn has(self, key: &str) -> bool {
        !self.value.get(key).is_null()
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.items_of(self.value).map(move |item| self.child(item))
    }

    /// The items of any list, at the cost of a step each. There are none once the steps are spent.
    pub(crate) fn items_of<'v>(
        self,
        list: Value<'v>,
    ) -> impl ExactSizeIterator<Item = Value<'v>> + Clone + use<'v> {
        let steps = self.report.steps.get().saturating_add(list.items().len());
        self.report.steps.set(steps);
        list.items().take(if steps > MAX_STEPS { 0 } else { usize::MAX })
    }

    /// The items of the list of this key.
    pub fn each(self, key: &str) -> impl ExactSizeIterator<Item = Self> + Clone + use<'a> {
        self.items_of(self.value.get(key)).map(move |item| self.child(item))
    }

    pub fn entries(self) -> impl ExactSizeIterator<Item = (&'a str, Self)> + Clone {
        self.value.entries().map(move |(key, value)| (key, self.child(value)))
    }

    /// The integer, or 0.
    pub fn int(self) -> i64 {
        self.as_int().unwrap_or(0)
    }

    pub fn quantity(self) -> Option<Quantity> {
        quantity(self.value)
    }

    /// Whether it is missing, `""`, or a list or a map with nothing in it.
    pub(crate) fn is_empty(self) -> bool {
        match self.view() {
            View::List => !self.has_items(),
            View::Map => self.value.entries().len() == 0,
            _ => self.is_blank(),
        }
    }

    pub fn lists(self, text: &str) -> bool {
        self.items_of(self.value).any(|item| item.as_str() == Some(text))
    }

    /// Only the first problem of a field is kept, since the others mostly follow from it.
    #[cold]
    pub fn refuse(self, problem: impl Display) {
        if self.is_report_full() {
            return;
        }
        let mut found = self.report.found.borrow_mut();
        let mut steps = Vec::new();
        find(self.write().object, self.anchor.identity(), &mut steps);
        let missing = self.missing.iter().filter(|key| !key.is_empty());
        steps.extend(missing.map(|key| Step::Key((*key).into())));
        let path = FieldPath::from_steps(&steps);
        if found.iter().all(|earlier| earlier.path != path) {
            found.push(Invalid { path, problem: problem.to_string() });
        }
    }

    pub(crate) fn is_report_full(self) -> bool {
        self.refusals() >= MAX_INVALID
    }

    /// How many fields have been refused so far.
    pub(crate) fn refusals(self) -> usize {
        self.report.found.borrow().len()
    }

    pub fn refuse_if(self, is_invalid: bool, problem: impl Display) -> Self {
        if is_invalid {
            self.refuse(problem);
        }
        self
    }

    /// It must be there, and be neither `""` nor an empty list.
    pub fn required(self) -> Self {
        self.refuse_if(self.is_list() && !self.has_items(), "must have at least one item")
            .refuse_if(self.is_blank(), "is required")
    }

    /// `when` completes the sentence "it is required …".
    pub fn required_if(self, is_needed: bool, when: &str) -> Self {
        let is_missing = self.is_blank() || (self.is_list() && !self.has_items());
        self.refuse_if(is_needed && is_missing, format_args!("is required {when}"))
    }

    /// `when` completes the sentence "it is not allowed …".
    pub fn forbidden_if(self, is_forbidden: bool, when: &str) -> Self {
        self.refuse_if(
            is_forbidden && !self.is_null(),
            format_args!("is not allowed {when}; remove it"),
        )
    }

    /// It must be there in this case, and in no other.
    pub(crate) fn only_and_always(self, is_case: bool, when: &str) -> Self {
        let problem = format_args!("is allowed only {when}; remove it");
        self.required_if(is_case, when).refuse_if(!is_case && !self.is_null(), problem)
    }

    pub fn is(self, syntax: Syntax) -> Self {
        if let Some(text) = self.as_str()
            && let Err(rule) = syntax(text)
        {
            self.refuse(format_args!("{} must {rule}", quote(text)));
        }
        self
    }

    /// As [`is`](Self::is), where `""` stands for none.
    pub fn is_blank_or(self, syntax: Syntax) -> Self {
        if self.is_blank() { self } else { self.is(syntax) }
    }

    pub fn all_are(self, syntax: Syntax) -> Self {
        for item in self.items() {
            item.is(syntax);
        }
        self
    }

    pub(crate) fn keys_are(self, syntax: Syntax) -> Self {
        for (key, value) in self.value.entries() {
            if let Err(rule) = syntax(key) {
                self.child(value).refuse(format_args!("the key {} must {rule}", quote(key)));
            }
        }
        self
    }

    pub fn one_of(self, allowed: &[&str]) -> Self {
        if let Some(text) = self.as_str().filter(|text| !allowed.contains(text)) {
            let named = Vec::from_iter(allowed.iter().copied().filter(|word| !word.is_empty()));
            let hint = nearest(text, named.iter().copied())
                .map_or(String::new(), |near| format!("; did you mean {}?", quote(near)));
            self.refuse(format_args!("must be {}, not {}{hint}", either(&named), quote(text)));
        }
        self
    }

    pub fn at_least(self, least: i64) -> Self {
        let is_below = self.as_int().is_some_and(|number| number < least);
        self.refuse_if(is_below, format_args!("must be at least {least}"))
    }

    pub fn between(self, least: i64, most: i64) -> Self {
        let is_outside = self.as_int().is_some_and(|number| !(least..=most).contains(&number));
        self.refuse_if(is_outside, format_args!("must be from {least} to {most}"))
    }

    pub(crate) fn at_most_items(self, most: usize) -> Self {
        self.refuse_if(self.items().len() > most, format_args!("must have at most {most} items"))
    }

    pub fn at_most_bytes(self, most: usize) -> Self {
        self.refuse_if(self.text().len() > most, format_args!("must be at most {most} bytes long"))
    }

    pub(crate) fn at_most_one_of(self, keys: &[&'a str]) -> Self {
        let mut given = keys.iter().filter(|key| self.has(key));
        if let Some(first) = given.next() {
            for other in given {
                self.get(other).refuse(format_args!("cannot go with {first}; remove one of them"));
            }
        }
        self
    }

    pub fn exactly_one_of(self, keys: &[&'a str]) -> Self {
        if !keys.iter().any(|key| self.has(key)) {
            self.refuse(format_args!("needs {}", either(keys)));
        }
        self.at_most_one_of(keys)
    }

    /// No two items of this list may have the same text under `key`.
    pub fn unique_by(self, key: &'a str) -> Self {
        unique(self.items().map(|item| item.get(key)));
        self
    }
}

/// No two of these fields may have the same text, unless it is `""`.
pub fn unique<'a>(fields: impl Iterator<Item = Field<'a>> + Clone) {
    let named = fields.filter(|field| !field.text().is_empty());
    for_repeats(named.map(|field| (field.text(), field)), |field| {
        field.refuse(format_args!("{} is there twice; change or remove one", quote(field.text())));
    });
}

/// Calls `refuse` on each field whose key an earlier one has.
pub fn for_repeats<'a, K: Eq + Hash>(
    keyed: impl Iterator<Item = (K, Field<'a>)> + Clone,
    refuse: impl Fn(Field<'a>),
) {
    let is_short = keyed.size_hint().1.is_some_and(|most| most <= SHORT_LIST);
    let mut seen = HashSet::new();
    let all = keyed.clone();
    for (index, (key, field)) in keyed.enumerate() {
        let is_repeat = if is_short {
            all.clone().take(index).any(|(earlier, _)| earlier == key)
        } else {
            !seen.insert(key)
        };
        if is_repeat {
            refuse(field);
        }
    }
}

pub(crate) fn quantity(value: Value<'_>) -> Option<Quantity> {
    value.as_str().and_then(|text| text.parse().ok()).or(value.as_int().map(Quantity::from))
}

/// `a, b or c`.
pub(crate) fn either(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => words.concat(),
    }
}

fn find<'a>(value: Value<'a>, identity: usize, steps: &mut Vec<Step<'a>>) -> bool {
    let entries = value.entries().map(|(key, child)| (Step::Key(key.into()), child));
    let items = value.items().enumerate().map(|(index, child)| (Step::Index(index), child));
    value.identity() == identity
        || entries.chain(items).any(|(step, child)| {
            steps.push(step);
            let is_found = find(child, identity, steps);
            steps.truncate(steps.len() - usize::from(!is_found));
            is_found
        })
}
