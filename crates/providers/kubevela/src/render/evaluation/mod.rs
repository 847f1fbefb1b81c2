//! The fetcher. One question holds a template with its traits, so that a request needs one round.

mod errors;
mod input;
mod json_patches;
mod node;
mod patch;
mod probes;
mod program;
mod rendering;

use std::time::Duration;

use portcullis_admission::{Abort, Context, External};
use portcullis_provider::{Fetcher, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::source::Source;
pub(super) use errors::Fault;
use input::Input;
pub(super) use node::scalar;
use program::Program;

const NAME: &str = "what cue makes of";
/// An answer depends on nothing but its question.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// A template, followed by the traits that patch what it puts out.
#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    /// Whose it is. A template that never ends in one namespace is not held against another.
    pub(super) namespace: String,
    pub(super) uses: Vec<Use>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Use {
    pub(super) source: Source,
    /// `None` for a definition by itself.
    pub(super) properties: Option<Json>,
    /// `None` if it is not known. Then only `parameter` is checked.
    pub(super) context: Option<Map<String, Json>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Answer {
    /// Why there is no verdict. It is an answer, so that a rule can do without a stored object's rendering.
    pub(super) failure: Option<String>,
    /// One for each use.
    pub(super) remarks: Vec<Remarks>,
    /// The workload and then the others, if all of them are known.
    pub(super) outputs: Option<Vec<Output>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Remarks {
    /// KubeVela fails on these too.
    pub(super) conflicts: Vec<Fault>,
    /// Parameters without a value.
    pub(super) missing: Vec<Fault>,
    /// What keeps a result from being known.
    pub(super) unknown: Option<Fault>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Output {
    /// The use that put it out.
    pub(super) by: usize,
    /// Its label in `outputs`.
    pub(super) name: Option<String>,
    pub(super) object: Json,
}

impl Question {
    /// `subject` names it in messages.
    pub(super) fn ask(&self, subject: &str, context: &Context<'_>) -> Result<Answer, Abort> {
        let failed = |error: serde_json::Error| Abort::Failed(error.to_string());
        let json = serde_json::to_string(self).map_err(failed)?;
        context.budget.allocate(json.len())?;
        let question = format!("{}\n{json}", portcullis_value::one_line(subject));
        let answer = context.external(External { fetcher: NAME, question })?;
        let answer = answer.ok_or_else(|| Abort::Failed("cue gave no answer".into()))?;
        context.budget.allocate(answer.size())?;
        serde_json::from_value(answer.root().to_json()).map_err(failed)
    }
}

/// A template with the values that it was given.
struct Evaluated<'a> {
    source: &'a Source,
    parameter: Option<&'a Json>,
    context: Option<Json>,
}

impl Evaluated<'_> {
    fn declare(&self, number: usize, input: &mut Input) {
        input.template(number, self.source, self.parameter, self.context.as_ref());
    }
}

pub(super) struct Cue(Program);

impl Cue {
    pub(super) fn new(is_offline: bool) -> Self {
        Self(Program::find(is_offline))
    }
}

#[async_trait::async_trait]
impl Fetcher for Cue {
    fn name(&self) -> &'static str {
        NAME
    }

    /// It takes in the wait for other runs. Each run has a shorter limit.
    fn time_limit(&self) -> Duration {
        Duration::from_secs(60)
    }

    fn check_ready(&self) -> Result<(), String> {
        self.0.check()
    }

    async fn fetch(&self, question: &str) -> Result<Response, String> {
        let json = question.split_once('\n').map_or(question, |(_, json)| json);
        let question = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let (answer, keep_for) = match rendering::answer(&self.0, &question).await {
            Ok(answer) => (answer, KEPT_FOR),
            Err(failure) => {
                (Answer { failure: Some(failure), ..Answer::default() }, Duration::ZERO)
            }
        };
        let answer = serde_json::to_value(answer).map_err(|error| error.to_string())?;
        Ok(Response { document: Some(answer.into()), keep_for })
    }
}
