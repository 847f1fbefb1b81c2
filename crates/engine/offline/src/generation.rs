//! What generating rules would make of an object, once it is stored.

use portcullis_admission::{
    Action, Decision, Fact, Facts, Generated, Generating, ObjectRef, Query, Request,
    SECRET_MESSAGE, Violation,
};
use portcullis_value::{Document, Draft, FieldPath};

use crate::Cluster;
use crate::secret::is_secret;

/// The name of a Secret, and nothing that could hold its content.
fn without_content(secret: &Document) -> Document {
    let mut draft = Draft::new(secret.root());
    for path in [&["data"][..], &["stringData"], &["metadata", "annotations"]] {
        draft.remove(&FieldPath::of(path));
    }
    draft.finish().unwrap_or_else(|| secret.clone())
}

impl Cluster {
    /// No webhook runs such a rule, so what goes wrong is only a warning in `decision`.
    pub(crate) fn generate(
        &self,
        request: &Request<'_>,
        facts: &dyn Facts,
        decision: &mut Decision,
    ) -> Generated {
        let (policies, mut total) = (&self.engine.policies, Generated::default());
        if !decision.allowed() {
            return total;
        }
        let all = self.decide(facts, |environment| policies.generate(request, environment));
        let knows_secrets = !all.is_empty() && self.adopted.iter().any(|it| is_secret(&it.kind));
        let fit_to_show = |(target, object): (ObjectRef, Document)| {
            let is_withheld = knows_secrets && is_secret(&target.kind);
            (target, if is_withheld { without_content(&object) } else { object })
        };
        for (rule, Generating { generated, passed_over, failure, decision: said }) in all {
            if passed_over.is_some() {
                continue;
            }
            decision.is_covered = true;
            let mut warn = |problem: String| {
                decision.notices.push(Violation::general(rule, Action::Warn, problem));
            };
            if let Some(reason) = rule.needs_request() {
                warn(format!("it generates nothing in a cluster, since {reason}"));
                continue;
            }
            if let Some(failure) = &failure {
                let failure = if knows_secrets { SECRET_MESSAGE } else { failure };
                warn(format!("nothing is generated: {failure}"));
            }
            for source in &generated.missing {
                warn(format!(
                    "nothing is cloned from {source}, which is not among the known objects"
                ));
            }
            // An object that is there already is either the rule's own, or is left alone.
            let is_new = |(target, _): &(ObjectRef, Document)| {
                !matches!(facts.ask(&Query::Object(target.clone())), Fact::Found(_))
            };
            decision.notices.extend(said.notices);
            total.objects.extend(generated.objects.into_iter().filter(is_new).map(fit_to_show));
            total.mutated.extend(generated.mutated.into_iter().map(fit_to_show));
        }
        total
    }
}
