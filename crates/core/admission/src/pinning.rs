//! The end of the mutating stage, where the tags of images are pinned to their digests.

use portcullis_value::Document;

use crate::candidates::Candidate;
use crate::run::judge;
use crate::shared::Shared;
use crate::stages::{mutate_with, report};
use crate::{Mutation, PolicySet, Request, Stage};

impl PolicySet {
    /// Runs the rules that [pin](crate::LogicBuilder::pinning), and then those that have to
    /// [see the difference](crate::LogicBuilder::judged_when_pinned).
    pub(crate) fn pin(
        &self,
        pinning: Vec<Candidate<'_>>,
        request: &Request<'_>,
        shared: &Shared<'_>,
        mutation: &mut Mutation,
    ) {
        if pinning.is_empty() {
            return;
        }
        let mutated = mutation.object.clone();
        let before = mutated.as_ref().map_or(request.object, Document::root);
        for candidate in self.screen(pinning.into_iter(), Request { object: before, ..*request }) {
            mutate_with(candidate, request, shared.pinning(before), mutation);
        }
        let Mutation { object: Some(object), decision, .. } = mutation else { return };
        if object.root() == before || !decision.allowed() {
            return;
        }
        let (pinned, shared) =
            (Request { object: object.root(), ..*request }, shared.pinning(before));
        let judging = self.candidates(Stage::Validate, &pinned);
        let judging = judging.filter(|candidate| candidate.rule.logic.is_judged_when_pinned());
        for candidate in self.screen(judging, pinned) {
            report(candidate.rule, judge(candidate, pinned, &shared), shared.environment, decision);
        }
        shared.conclude(decision);
    }
}
