//! What generating rules would make of an object, once it is stored.

use std::sync::atomic::{AtomicBool, Ordering};

use portcullis_admission::{
    Action, Answer, Decision, Environment, Fact, Facts, Generated, Generating, ObjectRef, Query,
    Request, Rule, SECRET_MESSAGE, Violation,
};
use portcullis_schema::Discovery;
use portcullis_value::Document;
use serde_json::json;

use crate::Cluster;
use crate::secret::is_secret;

/// An object's name, and nothing that could hold a Secret's content.
fn without_content(ObjectRef { kind, name }: &ObjectRef, object: &Document) -> Document {
    let mut metadata = json!({"name": name.name});
    if !name.namespace.is_empty() {
        metadata["namespace"] = name.namespace.as_str().into();
    }
    let api_version = object.root().get("apiVersion").text();
    json!({"apiVersion": api_version, "kind": kind.kind, "metadata": metadata}).into()
}

/// Notes whether a Secret was read.
struct NotingSecrets<'a>(&'a dyn Facts, &'a AtomicBool);

impl Facts for NotingSecrets<'_> {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        let fact = self.0.ask(query);
        if matches!(fact, Fact::Found(_)) && query.kind().is_some_and(is_secret) {
            self.1.store(true, Ordering::Relaxed);
        }
        fact
    }

    fn discovery(&self) -> Option<&Discovery> {
        self.0.discovery()
    }
}

impl Cluster {
    /// Whether what a rule makes or says may hold the content of a live cluster's Secret.
    fn reads_live_secret(&self, rule: &Rule, request: &Request<'_>, facts: &dyn Facts) -> bool {
        let has_adopted = self.has_adopted_secret;
        let has_read =
            AtomicBool::new(has_adopted && (request.group, request.kind) == ("", "Secret"));
        let policies = &self.engine.policies;
        if (has_adopted || self.outside.is_some())
            && let Some(position) = policies.rules().iter().position(|it| std::ptr::eq(it, rule))
        {
            self.decide(facts, |environment| {
                let facts = &NotingSecrets(environment.facts, &has_read);
                policies.generate_by(position, request, Environment { facts, ..environment })
            });
        }
        has_read.into_inner()
    }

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
            let is_withheld = self.reads_live_secret(rule, request, facts);
            let fit_to_show = |(target, object): (ObjectRef, Document)| {
                let object = if is_withheld { without_content(&target, &object) } else { object };
                (target, object)
            };
            if let Some(failure) = &failure {
                let failure = if is_withheld { SECRET_MESSAGE } else { failure };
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
            decision.notices.extend(said.notices.into_iter().filter(|_| !is_withheld));
            total.objects.extend(generated.objects.into_iter().filter(is_new).map(fit_to_show));
            total.mutated.extend(generated.mutated.into_iter().map(fit_to_show));
        }
        total
    }
}
