//! Keeps what a Secret holds out of logs, records and findings.

use portcullis_value::{FieldPath, Step, Value};

use crate::{Decision, Request, Violation};

/// What stands for every message about a Secret, since any of them may quote it.
pub const SECRET_MESSAGE: &str = "the message is withheld, because it may quote the Secret";

impl Request<'_> {
    /// Whether the object holds credentials, which a message may quote.
    pub fn is_secret(&self) -> bool {
        matches!(
            (self.group, self.kind),
            ("", "Secret") | ("authentication.k8s.io", "TokenReview" | "TokenRequest")
        )
    }
}

impl Violation {
    /// The field, for a log or a record of the request. It quotes no secret.
    pub fn field_to_keep(&self, request: &Request<'_>) -> Option<FieldPath> {
        if request.is_secret() { self.field_within(request.subject()) } else { self.field.clone() }
    }

    /// The field, as far as `object` has it. A rule may compute the rest, and so quote a value in it.
    fn field_within(&self, mut object: Value<'_>) -> Option<FieldPath> {
        let steps = self.field.as_ref()?.steps();
        let exists = |step: &&Step<'_>| {
            let next = match step {
                Step::Key(key) => object.get(key).present(),
                Step::Index(index) => object.item(*index),
            };
            next.map(|next| object = next).is_some()
        };
        let depth = steps.iter().take_while(exists).count();
        (depth > 0).then(|| FieldPath::from_steps(&steps[..depth]))
    }
}

impl Decision {
    /// Takes out whatever a rule has said of `object` in its own words.
    pub fn withhold_messages(&mut self, object: Value<'_>) {
        let withhold = |said: &mut Violation| {
            (said.field, said.problem) = (said.field_within(object), SECRET_MESSAGE.into());
        };
        self.violations.iter_mut().chain(&mut self.notices).for_each(withhold);
        self.annotations.clear();
        self.derived.clear();
    }
}
