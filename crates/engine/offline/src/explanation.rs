//! Why a manifest got its verdict: what `explain` adds to `check`.

use portcullis_admission::{Facts, Mismatch, ObjectName, Origin, Request, Rule};
use portcullis_provider::Section;
use portcullis_value::{Document, Value};
use serde::Serialize;

use crate::Cluster;

pub struct Explanation {
    pub rules: Vec<RuleMatch>,
    /// The object before mutation, if it was mutated.
    pub submitted: Option<Document>,
    /// What the providers add, by title.
    pub sections: Vec<(&'static str, Option<Section>)>,
}

#[derive(Serialize)]
pub struct RuleMatch {
    pub policy: String,
    pub rule: String,
    pub matched: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Whether it is built in and has nothing to do with such a request, so that a reader can do without it.
    #[serde(skip)]
    pub is_unrelated: bool,
}

impl Cluster {
    /// `request` is as it was sent, and `object` is what the mutating stage made of it.
    pub(crate) fn explain(
        &self,
        request: &Request<'_>,
        name: &ObjectName,
        submitted: Option<Document>,
        object: Value<'_>,
        facts: &dyn Facts,
    ) -> Explanation {
        let policies = &self.engine.policies;
        let sent = submitted.as_ref().map_or(object, Document::root);
        let mut all = Vec::new();
        // Each rule is asked about the object that its stage saw.
        for (object, validates) in [(sent, false), (object, true)] {
            let is_asked = |rule: &Rule| {
                (rule.logic.validates() || rule.logic.generation().is_some()) == validates
            };
            let request = Request { object, ..*request };
            all.extend(
                self.decide(facts, |environment| policies.explain(&request, environment, is_asked)),
            );
        }
        all.extend(self.engine.disabled.iter().map(|rule| (rule, Some(Mismatch::Disabled))));
        all.sort_by_key(|(rule, _)| (&rule.name, &rule.policy));
        // One rule to its users may be several here, one for each kind. The one that got furthest speaks.
        let is_one = |a: &Rule, b: &Rule| a.name == b.name && a.policy == b.policy;
        let rules = all.chunk_by(|a, b| is_one(a.0, b.0)).filter_map(|parts| {
            let (rule, mismatch) =
                parts.iter().max_by_key(|(_, mismatch)| (mismatch.is_none(), mismatch))?;
            let all = parts.iter().flat_map(|(rule, _)| &rule.scope.targets);
            // Beside Pod, the custom workloads go without saying.
            let has_pods = all.clone().any(|target| target.subject.name() == "Pod");
            let is_unrelated = rule.origin == Origin::Guard
                && matches!(
                    mismatch,
                    Some(Mismatch::Disabled | Mismatch::Kind | Mismatch::Operation)
                )
                && all.clone().all(|target| target.subject.name() != request.kind);
            let is_implied =
                |target| parts.iter().any(|(it, _)| it.logic.workloads.implies(target));
            let targets = all.filter(|target| !(has_pods && is_implied(target)));
            Some(RuleMatch {
                policy: rule.policy.clone(),
                rule: rule.name.clone(),
                matched: mismatch.is_none(),
                reason: mismatch.as_ref().map(Mismatch::reason),
                detail: mismatch.as_ref().map(|mismatch| mismatch.describe(request, targets)),
                is_unrelated,
            })
        });
        let rules = rules.collect();
        let sections = self.engine.built_in.explainers.iter().map(|explainer| {
            let section = object
                .present()
                .and_then(|object| explainer.explain(object, name, &self.inventory));
            (explainer.title(), section)
        });
        Explanation { rules, submitted, sections: sections.collect() }
    }
}
