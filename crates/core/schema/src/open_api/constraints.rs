//! The keywords of a schema that restrict values, beyond their types.

use std::cmp::Ordering;
use std::sync::OnceLock;

use portcullis_re2::{Matcher, Pattern};
use portcullis_value::{Document, Step, Value, View};

use super::rules::Rules;
use super::{Keyword, Mode, Reader};
use crate::Schema;

const KEYWORDS: &str = "allOf anyOf enum format maxItems maxLength maxProperties maximum minItems \
    minLength minProperties minimum multipleOf not oneOf pattern required uniqueItems \
    x-kubernetes-validations";

#[derive(Clone, Debug, Default)]
pub(crate) struct Constraints {
    pub(super) required: Vec<String>,
    /// A list.
    pub(super) choices: Option<Document>,
    pub(super) minimum: Option<Bound>,
    pub(super) maximum: Option<Bound>,
    pub(super) multiple_of: Option<Number>,
    pub(super) characters: Count,
    pub(super) items: Count,
    pub(super) properties: Count,
    pub(super) has_unique_items: bool,
    pub(super) pattern: Option<LazyPattern>,
    pub(super) format: String,
    pub(super) all_of: Vec<Schema>,
    pub(super) any_of: Vec<Schema>,
    pub(super) one_of: Vec<Schema>,
    pub(super) not: Option<Schema>,
    pub(super) rules: Option<Box<Rules>>,
    /// For a whole object: what its schema says of `apiVersion`, `kind` and `metadata`. The shape has
    /// those as Kubernetes defines them.
    pub(crate) type_and_object_meta: Option<Schema>,
    /// For a schema without a type: what a map, or a list, has to be.
    pub(crate) forms: Vec<Schema>,
    /// The rest is set at the top of a schema only. A CRD's `status` may be a subresource.
    pub(crate) has_status: bool,
    /// On the root of a CRD's schema: its versions are converted by a webhook.
    pub(crate) is_converted: bool,
    /// Whether it was read, and is not one of our own tables.
    pub(crate) is_from_open_api: bool,
    /// Whether it, or any schema in it, has rules.
    pub(super) has_rules: bool,
    pub(super) unevaluated: Vec<Keyword>,
    pub(super) unknown: Vec<Keyword>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub(super) least: Option<usize>,
    pub(super) most: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    pub(super) number: Number,
    pub(super) is_exclusive: bool,
}

/// Integers stay exact beyond 2⁵³.
#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    exact: Option<i64>,
    float: f64,
}

impl Number {
    pub(super) fn of(value: Value<'_>) -> Option<Self> {
        match value.view() {
            View::Int(exact) => Some(Self { exact: Some(exact), float: exact as f64 }),
            View::Float(float) => Some(Self { exact: None, float }),
            _ => None,
        }
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        match self.exact.zip(other.exact) {
            Some((left, right)) => left.cmp(&right),
            None => self.float.partial_cmp(&other.float).unwrap_or(Ordering::Equal),
        }
    }

    pub(super) fn is_multiple_of(self, factor: Self) -> bool {
        if let Some((number, factor)) = self.exact.zip(factor.exact) {
            return number.checked_rem(factor) == Some(0);
        }
        // 0.3 is a multiple of 0.1, though not in binary.
        let times = self.float / factor.float;
        (times - times.round()).abs() <= 1e-9 * times.abs()
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.exact {
            Some(exact) => exact.fmt(f),
            None => self.float.fmt(f),
        }
    }
}

/// A cluster's CRDs hold thousands of patterns, and few are ever used.
#[derive(Clone, Debug)]
pub(super) struct LazyPattern {
    pub(super) text: String,
    matcher: OnceLock<Result<Matcher, String>>,
}

impl LazyPattern {
    pub(super) fn matcher(&self) -> &Result<Matcher, String> {
        self.matcher.get_or_init(|| {
            let matcher = Pattern::parse(&self.text).and_then(|pattern| pattern.anywhere());
            matcher.map_err(|error| error.to_string())
        })
    }
}

impl<'a> Reader<'a> {
    pub(super) fn constraints(&mut self, open_api: Value<'a>) -> Option<Box<Constraints>> {
        KEYWORDS.split(' ').find_map(|keyword| open_api.find(keyword))?;
        let mut constraints = self.plain_constraints(open_api);
        constraints.rules = self.rules(open_api);
        constraints.all_of = self.branches(open_api, "allOf");
        constraints.any_of = self.branches(open_api, "anyOf");
        constraints.one_of = self.branches(open_api, "oneOf");
        if let Some(not) = open_api.get("not").present() {
            constraints.not = Some(self.below(&[Step::Key("not".into())], not, Mode::Lenient));
        }
        Some(constraints)
    }

    fn plain_constraints(&mut self, open_api: Value<'a>) -> Box<Constraints> {
        let texts = |list: Value<'a>| {
            let names = list.items().map(|name| name.as_str().map(str::to_owned));
            names.collect::<Option<_>>().filter(|_| list.is_list())
        };
        let choices = self.keyword(open_api, "enum", "a list", |v| v.is_list().then_some(v));
        let pattern = self.keyword(open_api, "pattern", "a string", Value::as_str);
        let pattern =
            pattern.map(|text| LazyPattern { text: text.into(), matcher: OnceLock::new() });
        if let Some(Err(cause)) =
            pattern.as_ref().filter(|_| self.compiles_patterns).map(LazyPattern::matcher)
        {
            self.refuse("pattern", cause);
        }
        let positive = |value| Number::of(value).filter(|number| number.float > 0.0);
        Box::new(Constraints {
            required: self
                .keyword(open_api, "required", "a list of names", texts)
                .unwrap_or_default(),
            choices: choices.filter(|choices| choices.has_items()).map(Document::from),
            minimum: self.bound(open_api, "minimum", "exclusiveMinimum"),
            maximum: self.bound(open_api, "maximum", "exclusiveMaximum"),
            multiple_of: self.keyword(open_api, "multipleOf", "a number above 0", positive),
            characters: self.count(open_api, ["minLength", "maxLength"]),
            items: self.count(open_api, ["minItems", "maxItems"]),
            properties: self.count(open_api, ["minProperties", "maxProperties"]),
            has_unique_items: self.flag(open_api, "uniqueItems"),
            format: self
                .keyword(open_api, "format", "a string", Value::as_str)
                .unwrap_or("")
                .into(),
            pattern,
            ..Constraints::default()
        })
    }

    fn keyword<T>(
        &mut self,
        open_api: Value<'a>,
        keyword: &'static str,
        expected: &str,
        read: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Option<T> {
        let read = read(open_api.get(keyword).present()?);
        if read.is_none() {
            self.refuse(keyword, format!("must be {expected}"));
        }
        read
    }

    fn flag(&mut self, open_api: Value<'a>, keyword: &'static str) -> bool {
        let read =
            |value: Value<'_>| matches!(value.view(), View::Bool(_)).then(|| value.is_true());
        self.keyword(open_api, keyword, "true or false", read).unwrap_or(false)
    }

    fn bound(
        &mut self,
        open_api: Value<'a>,
        keyword: &'static str,
        exclusive: &'static str,
    ) -> Option<Bound> {
        let is_exclusive = self.flag(open_api, exclusive);
        Some(Bound {
            number: self.keyword(open_api, keyword, "a number", Number::of)?,
            is_exclusive,
        })
    }

    fn count(&mut self, open_api: Value<'a>, keywords: [&'static str; 2]) -> Count {
        let read = |value: Value<'_>| value.as_int()?.try_into().ok();
        let [least, most] =
            keywords.map(|key| self.keyword(open_api, key, "an integer, 0 or more", read));
        Count { least, most }
    }

    fn branches(&mut self, open_api: Value<'a>, keyword: &'static str) -> Vec<Schema> {
        let list =
            self.keyword(open_api, keyword, "a list of schemas", |v| v.is_list().then_some(v));
        let mut branches = Vec::new();
        for (index, branch) in list.unwrap_or_else(Value::null).items().enumerate() {
            let steps = [Step::Key(keyword.into()), Step::Index(index)];
            branches.push(self.below(&steps, branch, Mode::Lenient));
        }
        branches
    }
}

/// Constraints for the schemas that we write ourselves.
impl Schema {
    fn constrained(mut self, change: impl FnOnce(&mut Constraints)) -> Self {
        change(self.constraints.get_or_insert_default());
        self
    }

    /// The same map, which must have these fields.
    pub fn required(self, names: &[&str]) -> Self {
        self.constrained(|own| own.required.extend(names.iter().map(|name| (*name).to_owned())))
    }

    /// The same string, which must be one of these: `enum`.
    pub fn among(self, choices: &[&str]) -> Self {
        self.constrained(|own| own.choices = Some(serde_json::Value::from(choices).into()))
    }

    /// The same number, with a `minimum`.
    pub fn minimum(self, least: i64) -> Self {
        let number = Number { exact: Some(least), float: least as f64 };
        self.constrained(|own| own.minimum = Some(Bound { number, is_exclusive: false }))
    }

    /// The same number, with a `maximum`.
    pub fn maximum(self, most: i64) -> Self {
        let number = Number { exact: Some(most), float: most as f64 };
        self.constrained(|own| own.maximum = Some(Bound { number, is_exclusive: false }))
    }

    /// The same string, with a `minLength` and a `maxLength`.
    pub fn length(self, least: usize, most: usize) -> Self {
        self.constrained(|own| own.characters = Count { least: Some(least), most: Some(most) })
    }

    /// The same list, with `minItems`.
    pub fn min_items(self, least: usize) -> Self {
        self.constrained(|own| own.items.least = Some(least))
    }
}
