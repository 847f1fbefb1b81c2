//! A policy's own call to an HTTP server.

use std::sync::Arc;

use portcullis_admission::{Abort, Context};
use portcullis_value::Document;
use serde::{Deserialize, Serialize};

use crate::{Host, Question};

/// It reaches only the hosts of `--allow-host`, whatever the policy names, and a team's rule may not make it.
/// It carries no credential of ours. Its answer is not kept, though requests that ask at once share one call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HttpCall {
    /// `GET` or `POST`.
    pub method: String,
    pub url: String,
    /// They do not follow a redirect to another host.
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    /// Authorities in PEM, to trust in place of the machine's.
    pub ca_bundle: Option<String>,
}

/// What a server answered, with any status but 429 and those from 500 up, which leave the rule without a verdict.
pub struct HttpResponse(Arc<Document>);

impl HttpCall {
    pub const FETCHER: &str = "the URL";

    pub fn ask(&self, context: &Context<'_>) -> Result<HttpResponse, Abort> {
        let host = &Host::of_url(&self.url).map_err(Abort::Failed)?.to_string();
        // A query may hold a token.
        let subject = self.url.split(['?', '#']).next().unwrap_or_default();
        let question = Question {
            fetcher: Self::FETCHER,
            subject,
            host,
            details: self,
            is_open_to_teams: false,
        };
        let answer = question.ask(context)?;
        answer.map(HttpResponse).ok_or_else(|| Abort::Failed(format!("{host} gave no answer")))
    }
}

impl HttpResponse {
    /// The form in which a fetcher hands it over.
    pub fn document(status: u16, body: &str) -> Document {
        serde_json::json!({"status": status, "body": body}).into()
    }

    pub fn status(&self) -> i64 {
        self.0.root().get("status").as_int().unwrap_or_default()
    }

    /// Charge the budget for reading it.
    pub fn body(&self) -> &str {
        self.0.root().get("body").text()
    }
}
