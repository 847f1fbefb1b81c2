//! The text of a question: a line for messages, a line for the host, and the details as JSON.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, External};
use portcullis_value::{Document, one_line};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Host;

/// A rule's question to one server.
pub struct Question<'a, T> {
    /// The name of the fetcher that answers it.
    pub fetcher: &'static str,
    /// What messages call it, such as an image's reference. It must hold no secret.
    pub subject: &'a str,
    /// The server that is dialled, as `host` or `host:port`.
    pub host: &'a str,
    /// All else that the answer depends on.
    pub details: &'a T,
    /// Whether a team's rule may ask it. It then reaches only hosts that are public or that the operator lists.
    pub is_open_to_teams: bool,
}

impl<T: Serialize> Question<'_, T> {
    /// The answer, or `None` if the fetcher found that there is no such thing. A rule may go on to its other
    /// questions after an [`Abort::Unknown`], so that all are fetched at once; it is aborted in the end.
    pub fn ask(&self, context: &Context<'_>) -> Result<Option<Arc<Document>>, Abort> {
        let host = Host::parse(self.host).map_err(Abort::Failed)?;
        let details = serde_json::to_string(self.details);
        let details = details.map_err(|error| Abort::Failed(error.to_string()))?;
        let mark = if context.names_host(self.host) { NAMED } else { NOT_NAMED };
        let question = format!("{}\n{mark}{host}\n{details}", one_line(self.subject));
        context.budget.allocate(question.len())?;
        let external = External { fetcher: self.fetcher, question };
        if self.is_open_to_teams {
            context.shared_external(external)
        } else {
            context.external(external)
        }
    }
}

const NAMED: char = '+';
const NOT_NAMED: char = '-';

/// A [`Question`] as its fetcher reads it.
pub struct Asked<'q> {
    pub host: Host,
    /// Whether a stored policy names the host.
    pub is_named: bool,
    details: &'q str,
}

impl<'q> Asked<'q> {
    pub fn parse(question: &'q str) -> Result<Self, String> {
        let mut lines = question.splitn(3, '\n').skip(1);
        let (host, details) = lines.next().zip(lines.next()).ok_or("the question has no host")?;
        let is_named = host.starts_with(NAMED);
        Ok(Self { host: Host::parse(host.get(1..).unwrap_or_default())?, is_named, details })
    }

    pub fn details<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_str(self.details).map_err(|error| error.to_string())
    }
}
