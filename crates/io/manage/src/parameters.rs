//! The filters of lists, read from a query string: the API's and the console's have the same keys.

use std::time::SystemTime;

use portcullis_journal::{NoticeFilter, Outcome};

use crate::{Error, Filter, Result, Search};

/// A query string.
pub trait Parameters {
    /// The value of a parameter, if it is given.
    fn given(&self, name: &str) -> Option<String>;

    /// Which policy objects to list.
    fn filter(&self) -> Filter {
        let [template, provider, state, search] =
            ["template", "provider", "state", "search"].map(|name| self.given(name));
        Filter { template, provider, state, search, ..Filter::default() }
    }

    /// Which decisions to list.
    fn notice_filter(&self) -> Result<NoticeFilter> {
        let outcome = self.given("outcome").map(|word| {
            let outcome = Outcome::NOTABLE.into_iter().find(|outcome| outcome.as_str() == word);
            outcome.ok_or_else(|| Error::parameter("outcome", "must be denied, warned or audited"))
        });
        let outcome = outcome.transpose()?;
        let [policy, rule, kind, namespace, name, user, after] =
            ["policy", "rule", "kind", "namespace", "name", "user", "after"].map(|n| self.given(n));
        let [until, search] = ["until", "search"].map(|name| self.given(name));
        Ok(NoticeFilter {
            outcome,
            policy,
            rule,
            kind,
            namespace,
            name,
            user,
            after,
            until,
            search,
            since: self.time("since")?,
            before: self.time("before")?,
            without_copies: false,
        })
    }

    /// A time, or how long ago, as decisions have it.
    fn time(&self, name: &str) -> Result<Option<String>> {
        let read = |text: String| {
            let ago = || SystemTime::now().checked_sub(humantime::parse_duration(&text).ok()?);
            let time = humantime::parse_rfc3339_weak(&text).ok().or_else(ago);
            let expected =
                "must be a time in UTC, such as 2030-01-31T08:00:00Z, or an age, such as 2h";
            let time = time.ok_or_else(|| Error::parameter(name, expected))?;
            Ok(humantime::format_rfc3339_millis(time.max(SystemTime::UNIX_EPOCH)).to_string())
        };
        self.given(name).map(read).transpose()
    }

    /// Which findings to list.
    fn search(&self) -> Result<Search> {
        let action = self.given("action").map(|word| {
            let wrong = |_| Error::parameter("action", "must be deny, warn or audit");
            serde_json::from_value(word.into()).map_err(wrong)
        });
        let [policy, rule, kind, namespace, name, search] =
            ["policy", "rule", "kind", "namespace", "name", "search"].map(|key| self.given(key));
        Ok(Search { policy, rule, action: action.transpose()?, kind, namespace, name, search })
    }
}
