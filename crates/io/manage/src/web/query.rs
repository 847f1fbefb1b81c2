//! Reads a query string. A parameter that the route does not have is refused by name.

use std::collections::HashMap;
use std::str::FromStr;

use portcullis_value::quote;

use super::selector;
use crate::{Error, Filter, Paging, Parameters, Result};

pub(super) struct Query(HashMap<String, String>);

impl Query {
    pub(super) fn parse(text: &str, known: &[&str]) -> Result<Self> {
        let mut values = HashMap::new();
        for (name, value) in form_urlencoded::parse(text.as_bytes()) {
            if !known.contains(&&*name) {
                let others = if known.is_empty() { "none".into() } else { known.join(", ") };
                return Err(Error::parameter(
                    &name,
                    format!("is no parameter here; there are {others}"),
                ));
            }
            if values.insert(name.to_string(), value.into_owned()).is_some() {
                return Err(Error::parameter(&name, "is given twice"));
            }
        }
        Ok(Self(values))
    }

    /// `expected` reads on from "must be".
    pub(super) fn value<T: FromStr>(&self, name: &str, default: T, expected: &str) -> Result<T> {
        let wrong = |_| Error::parameter(name, format!("must be {expected}"));
        self.0.get(name).map_or(Ok(default), |text| text.parse().map_err(wrong))
    }

    pub(super) fn is_dry_run(&self) -> Result<bool> {
        match self.0.get("dryRun") {
            Some(word) if word != "All" => {
                Err(Error::parameter("dryRun", format!("must be All, not {}", quote(word))))
            }
            given => Ok(given.is_some()),
        }
    }

    /// With the filters that only the API has.
    pub(super) fn list_filter(&self) -> Result<Filter> {
        let labels = selector::parse(&self.given("labelSelector").unwrap_or_default())?;
        Ok(Filter { labels, namespace: self.given("namespace"), ..self.filter() })
    }

    pub(super) fn paging(&self) -> Result<Paging> {
        let number = |name, default| self.value(name, default, "a positive number");
        Paging::new(number("page", 1)?, number("limit", Paging::DEFAULT_LIMIT)?)
    }
}

impl Parameters for Query {
    fn given(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }
}
