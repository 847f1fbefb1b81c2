//! Trying a manifest, or replaying a request, under the rules in force.

use std::time::{Duration, Instant};

use maud::html;
use portcullis_admission::User;
use portcullis_manage::{
    Code, Detail, Error, EvaluateRequest, Evaluation, Parameters, RepeatedKeys, Result, Submitted,
    Verb,
};

use super::editing::Frame;
use super::verdict;
use crate::view::words::{counted, sentence};
use crate::view::{Icon, Page, Section, parts, source};
use crate::visit::Visit;
use crate::web::Reply;

const MAX_OBJECTS: usize = 200;
/// After this no further object is begun.
const TIME_LIMIT: Duration = Duration::from_secs(20);
pub(super) const EDITOR: &str = "manifest";
const OPERATIONS: [&str; 4] = ["APPLY", "CREATE", "UPDATE", "DELETE"];

async fn replayed(visit: &Visit, id: &str) -> Result<String> {
    let review = visit.service.decision(&visit.caller, id).await?.review;
    let review = review.ok_or_else(|| Code::NotFound.because("that request is no longer kept"))?;
    Ok(visit.service.knowledge().to_yaml(&review))
}

/// The verdicts on the objects of a text, and why the others have none.
#[derive(Default)]
struct Verdicts {
    evaluations: Vec<Evaluation>,
    errors: Vec<Error>,
    /// How many objects the text has.
    count: usize,
}

impl Verdicts {
    /// All errors as one.
    fn error(&self) -> Option<Error> {
        let details = self.errors.iter().flat_map(|error| match &error.details[..] {
            [] => vec![Detail { message: error.message.clone(), ..Detail::default() }],
            details => details.to_vec(),
        });
        // The API's name for what is sent means nothing here.
        let unnamed =
            |detail: Detail| Detail { field: detail.field.filter(|f| f != "object"), ..detail };
        Some(Error::detailed(self.errors.first()?.code, details.map(unnamed).collect()))
    }
}

async fn evaluate(visit: &Visit, text: &str) -> Result<Verdicts> {
    let (Visit { service, caller, form, .. }, text) = (visit, text.to_owned());
    let parse = move || Submitted::parse_all(text.as_bytes(), RepeatedKeys::TakeLast);
    let objects = service.compute(parse).await??;
    let verb = form.given("operation").map_or(Some(Verb::Apply), |word| Verb::parse(&word));
    let verb = verb.ok_or_else(|| Error::parameter("operation", "is not one of those offered"))?;
    let user = |name| User { name, groups: vec!["system:authenticated".into()], ..User::default() };
    let drafted = service.draft(caller, &[]).await?;
    let (mut verdicts, start) =
        (Verdicts { count: objects.len(), ..Verdicts::default() }, Instant::now());
    for (index, object) in objects.into_iter().enumerate() {
        if index == MAX_OBJECTS || start.elapsed() > TIME_LIMIT {
            let rest = counted(verdicts.count - index, "more object");
            let problem = format!("{rest} not judged; paste fewer at a time");
            verdicts.errors.push(Code::TooLarge.because(problem));
            break;
        }
        let trial = EvaluateRequest {
            object,
            old_object: None,
            verb,
            namespace: form.given("namespace"),
            user: form.given("user").map(user),
        };
        match service.evaluate(caller, &drafted, trial).await {
            Ok(evaluation) => verdicts.evaluations.push(evaluation),
            Err(error) => verdicts.errors.push(error),
        }
    }
    Ok(verdicts)
}

pub(crate) async fn show(visit: &Visit) -> Result<Reply> {
    visit.service.permit_evaluation(&visit.caller).await?;
    let (form, replay) = (&visit.form, visit.query.given("replay").filter(|_| !visit.is_post));
    let text = match &replay {
        Some(id) => replayed(visit, id).await?,
        None if visit.is_post => form.raw(EDITOR).to_owned(),
        None => include_str!("starters/manifest.yaml").to_owned(),
    };
    let is_asked = replay.is_some() || visit.is_post && visit.intent() != "restore";
    let verdicts = if is_asked { evaluate(visit, &text).await } else { Ok(Verdicts::default()) };
    let verdicts =
        verdicts.unwrap_or_else(|error| Verdicts { errors: vec![error], ..Verdicts::default() });
    let (error, mut marked) = (verdicts.error(), verdict::lines_at_fault(&verdicts.evaluations));
    marked.extend(source::lines_at_fault(error.as_ref()));
    let lead = match replay {
        Some(_) => "That request again, under the rules as they are now. Nothing is stored.",
        None => "The verdict that the webhook would give, and why. Nothing is stored.",
    };
    let content = html! {
        div.split.even {
            div.stack {
                (source::editor(EDITOR, "Manifest", &text, &marked))
                div.filters {
                    select name="operation" aria-label="Operation" {
                        @for word in OPERATIONS {
                            option value=(word) selected[word == form.text("operation")] {
                                (sentence(&word.to_lowercase()))
                            }
                        }
                    }
                    input type="text" name="namespace" value=(form.text("namespace"))
                        placeholder="Namespace" aria-label="Namespace";
                    input type="text" name="user" value=(form.text("user")) placeholder="As user"
                        aria-label="As user";
                    button.primary title="Ctrl+Enter" data-shortcut data-shows="verdict" {
                        (Icon::Play) "Evaluate"
                    }
                }
            }
            div #verdict .stack data-result {
                @if let Some(error) = &error { (source::faults(EDITOR, &text, error)) }
                @if !verdicts.evaluations.is_empty() {
                    (verdict::show(visit, &text, &verdicts.evaluations, verdicts.count))
                } @else if error.is_none() {
                    @let advice = "Paste manifests or an AdmissionReview, or try what is there.";
                    div.card { (parts::empty(Icon::Play, "No verdict yet", advice)) }
                }
            }
        }
    };
    let top = html! { (parts::heading("Playground", lead, "")) (parts::shadow_note(visit)) };
    let content = Frame { key: visit.here(), intent: "evaluate", top }.around(visit, content);
    Ok(Page::new(Section::Playground, "Playground", content).failing(error.as_ref()).into())
}
