//! Facts from outside the cluster.

use std::time::Duration;

use portcullis_value::{Document, Value};

/// Answers the [`External`](portcullis_admission::External) queries that have its name. It is the only part
/// of a provider that may do I/O.
///
/// The object's author or a draft in the playground may have chosen the question, and may get to see the answer.
#[async_trait::async_trait]
pub trait Fetcher: Send + Sync {
    fn name(&self) -> &'static str;

    /// After this long a call is dropped, and has failed.
    fn time_limit(&self) -> Duration;

    /// What it lacks on this machine, such as a program. Commands that judge objects then do not start.
    fn check_ready(&self) -> Result<(), String> {
        Ok(())
    }

    /// The server that a question goes to, if it reaches the network.
    fn server(&self, _question: &str) -> Option<Server> {
        None
    }

    /// The answer in a test, from the `mocks` of its case. A question that has a server is never fetched there.
    fn mock(&self, _question: &str, _mocks: Value<'_>) -> Result<Option<Document>, String> {
        Err("a test uses no network".into())
    }

    /// An error leaves the rule without a verdict, and is not kept.
    async fn fetch(&self, question: &str) -> Result<Response, String>;
}

/// Each has a queue of its own, so that one that is down keeps no other waiting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Server {
    pub host: String,
    /// Whether the operator or a stored policy chose it. The others cannot use up the calls of these.
    pub is_trusted: bool,
}

pub struct Response {
    /// `None` if what was asked for does not exist.
    pub document: Option<Document>,
    /// How long other requests may get the same answer.
    pub keep_for: Duration,
}
