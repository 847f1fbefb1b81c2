//! The leaves of a pattern, such as `>=1Gi | !*:latest`.

use std::borrow::Cow;
use std::cmp::Ordering;

use portcullis_kyverno_common::wildcard;
use portcullis_value::{Budget, Exhausted, Quantity, Value, View};

use crate::scalars::{charge_text, duration, float, number, printed, quantity};

#[derive(Debug)]
pub(super) enum Scalar {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// As it was written, and its alternatives. All the terms of one must hold.
    Text(Box<str>, Box<[Box<[Term]>]>),
}

#[derive(Debug)]
pub(crate) enum Term {
    One(Test),
    Both(Box<[Test; 2]>),
    Either(Box<[Test; 2]>),
}

#[derive(Debug)]
pub(crate) struct Test {
    sign: &'static str,
    text: Box<str>,
    duration: Option<i64>,
    quantity: Option<Box<Quantity>>,
}

/// The sign that a term begins with, if any, and the rest.
pub(crate) fn split_sign(term: &str) -> (&'static str, &str) {
    let signs = [">=", "<=", ">", "<", "!"].into_iter().filter(|_| term.len() > 1);
    let mut split = signs.filter_map(|sign| Some((sign, term.strip_prefix(sign)?)));
    split.next().unwrap_or(("", term))
}

/// What follows an amount such as `-1.5Gi`.
fn after_amount(text: &str) -> Option<&str> {
    fn after_digits(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    }
    let rest = after_digits(text.strip_prefix(['-', '+']).unwrap_or(text))?;
    let rest = rest.strip_prefix('.').and_then(after_digits).unwrap_or(rest);
    Some(rest.trim_start_matches(|c: char| c.is_ascii_alphabetic()))
}

impl Term {
    fn parse(text: &str) -> Self {
        Self::range(text).unwrap_or_else(|| {
            let (sign, rest) = split_sign(text);
            Self::One(Test::new(sign, rest.trim()))
        })
    }

    /// `1-5` or `1!-5`.
    pub(crate) fn range(text: &str) -> Option<Self> {
        let rest = after_amount(text)?;
        let low = &text[..text.len() - rest.len()];
        let high = rest.strip_prefix('!').unwrap_or(rest).strip_prefix('-')?;
        after_amount(high).filter(|rest| rest.is_empty())?;
        let tests = |below, above| Box::new([Test::new(below, low), Test::new(above, high)]);
        Some(match rest.starts_with('!') {
            true => Self::Either(tests("<", ">")),
            false => Self::Both(tests(">=", "<=")),
        })
    }

    /// `amount` is the value where it may be read as a duration or a quantity, and `text` where as text.
    pub(crate) fn holds(
        &self,
        amount: Option<&str>,
        text: Option<&str>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let holds = |test: &Test| test.holds(amount, text, budget);
        Ok(match self {
            Self::One(test) => holds(test)?,
            Self::Both(tests) => holds(&tests[0])? && holds(&tests[1])?,
            Self::Either(tests) => holds(&tests[0])? || holds(&tests[1])?,
        })
    }
}

impl Test {
    fn new(sign: &'static str, text: &str) -> Self {
        let (duration, quantity) = (duration(text), quantity(text).map(Box::new));
        Self { sign, text: text.into(), duration, quantity }
    }

    fn order(&self, amount: &str) -> Option<Ordering> {
        let by_duration = self.duration.and_then(|own| Some(duration(amount)?.cmp(&own)));
        by_duration
            .or_else(|| self.quantity.as_ref().and_then(|own| Some(quantity(amount)?.cmp(own))))
    }

    fn holds(
        &self,
        amount: Option<&str>,
        text: Option<&str>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        charge_text(text.unwrap_or_default(), budget)?;
        Ok(match (amount.and_then(|amount| self.order(amount)), self.sign, text) {
            (Some(order), "", _) => order.is_eq(),
            (Some(order), "!", _) => order.is_ne(),
            (Some(Ordering::Equal), sign, _) => sign.ends_with('='),
            (Some(order), sign, _) => order.is_gt() == sign.starts_with('>'),
            (None, "" | "!", Some(text)) => {
                wildcard::matches(&self.text, text, budget)? == self.sign.is_empty()
            }
            (None, _, _) => false,
        })
    }
}

impl Scalar {
    pub(super) fn compile(pattern: Value<'_>) -> Self {
        match pattern.view() {
            View::Bool(flag) => Self::Bool(flag),
            View::Int(number) => Self::Int(number),
            View::Float(number) => Self::Float(number),
            View::Text(text) => {
                let terms = |one: &str| {
                    one.split('&').map(|term| Term::parse(term.trim_matches(' '))).collect()
                };
                Self::Text(text.into(), text.split('|').map(terms).collect())
            }
            View::Null | View::List | View::Map => Self::Null,
        }
    }

    pub(super) fn is_star(&self) -> bool {
        matches!(self, Self::Text(text, _) if &**text == "*")
    }

    pub(super) fn written(&self) -> String {
        match self {
            Self::Null => "<nil>".into(),
            Self::Bool(flag) => flag.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => portcullis_go::float::Shortest(*number).to_string(),
            Self::Text(text, _) => text.to_string(),
        }
    }

    pub(super) fn matches(&self, value: Value<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        charge_text(value.text(), budget)?;
        Ok(match (self, value.view()) {
            (Self::Null, View::Null | View::Bool(false) | View::Text("")) => true,
            (Self::Null, _) => number(value) == Some(0.0),
            (Self::Bool(flag), view) => view == View::Bool(*flag),
            (Self::Int(own), View::Int(number)) => *own == number,
            (Self::Int(own), View::Text(text)) => text.parse() == Ok(*own),
            (Self::Int(own), _) => number(value) == Some(*own as f64),
            (Self::Float(own), View::Text(text)) => float(text) == Some(*own),
            (Self::Float(own), _) => number(value) == Some(*own),
            (Self::Text(own, _), View::Text(text)) if **own == *text => true,
            (Self::Text(_, alternatives), _) => {
                let (amount, text) = readings(value);
                'alternatives: for terms in alternatives {
                    for term in terms {
                        if !term.holds(amount.as_deref(), text.as_deref(), budget)? {
                            continue 'alternatives;
                        }
                    }
                    return Ok(true);
                }
                false
            }
        })
    }
}

/// See [`Term::holds`].
fn readings(value: Value<'_>) -> (Option<Cow<'_, str>>, Option<Cow<'_, str>>) {
    match value.view() {
        View::Null => (Some("0".into()), None),
        View::Bool(flag) => (None, Some(if flag { "true" } else { "false" }.into())),
        View::Int(_) | View::Text(_) => (Some(printed(value)), Some(printed(value))),
        View::Float(number) => {
            let scientific = format!("{number:E}");
            let (digits, power) = scientific.split_once('E').unwrap_or_default();
            let text = format!("{digits}E{:+03}", power.parse::<i32>().unwrap_or(0));
            (Some(format!("{number:.6}").into()), Some(text.into()))
        }
        View::List | View::Map => (None, None),
    }
}
