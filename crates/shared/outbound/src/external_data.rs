//! A call to a provider of external data, in Gatekeeper's protocol.

use std::sync::Arc;

use portcullis_admission::{Abort, Context};
use portcullis_value::Document;
use serde::{Deserialize, Serialize};

use crate::{Host, Question};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProviderCall {
    /// The provider's name.
    pub name: String,
    pub url: String,
    /// The only authorities to trust, in PEM.
    pub ca_bundle: String,
    pub timeout_seconds: u64,
    pub keys: Vec<String>,
    /// Whether a mutator asks. It has a failure policy of its own, so a failed call is its `systemError`.
    pub is_for_mutator: bool,
}

impl ProviderCall {
    pub const FETCHER: &str = "the external data of";

    /// The answer has `status`, `idempotent`, `systemError`, and `items` with `key`, `value` and `error`.
    pub fn ask(&self, context: &Context<'_>) -> Result<Arc<Document>, Abort> {
        let host = &Host::of_url(&self.url).map_err(Abort::Failed)?.to_string();
        let subject = &self.name;
        let question = Question {
            fetcher: Self::FETCHER,
            subject,
            host,
            details: self,
            is_open_to_teams: false,
        };
        question.ask(context)?.ok_or_else(|| Abort::Failed(format!("{host} gave no answer")))
    }
}
