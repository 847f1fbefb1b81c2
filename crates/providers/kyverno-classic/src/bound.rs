//! A rule with its policy and its exceptions, and Kyverno's order of steps: match, context,
//! preconditions, exceptions, body.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Context, Generated, Mismatch, Operation, Purpose, Request,
};
use portcullis_cel_admission::{Inputs, Tested};
use portcullis_kyverno_common::Name;
use portcullis_kyverno_common::unpinned::without_digests;
use portcullis_value::{Budget, Document, Draft, Exhausted, Value};

use crate::environment::Environment;
use crate::exception::Exception;
use crate::fault::Fault;
use crate::mutate::Target;
use crate::policy::Policy;
use crate::rule::{Body, Rule};
use crate::validate::{Validation, Verdict};
use crate::variables::Scope;
use crate::verify_images::VerifyImages;

const EXCLUDED: Mismatch = Mismatch::Other("its exclude leaves the request out");

pub(crate) struct Bound {
    pub(crate) name: Name,
    pub(crate) rule: Arc<Rule>,
    pub(crate) policy: Arc<Policy>,
    pub(crate) environment: Arc<Environment>,
    pub(crate) exceptions: Box<[Arc<Exception>]>,
}

impl Bound {
    /// Why it does not match, as far as the request shows.
    pub(crate) fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        let (Rule { include, exclude, .. }, environment) = (&*self.rule, &*self.environment);
        if !self.policy.admission && request.purpose == Purpose::Admission {
            return Ok(Some(Mismatch::Other("its policy has admission: false")));
        } else if let mismatch @ Some(_) = include.excludes(request, environment, budget)? {
            return Ok(mismatch);
        } else if !exclude.needs_facts()
            && exclude.excludes(request, environment, budget)?.is_none()
        {
            return Ok(Some(EXCLUDED));
        }
        environment.settings.excludes(request, budget)
    }

    /// Why it does not match all the same.
    pub(crate) fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        let (Rule { include, exclude, .. }, environment) = (&*self.rule, &*self.environment);
        if include.needs_facts()
            && let mismatch @ Some(_) = include.examine(context, environment)?
        {
            return Ok(mismatch);
        } else if exclude.needs_facts() && exclude.examine(context, environment)?.is_none() {
            return Ok(Some(EXCLUDED));
        } else if self.policy.conditions.is_empty() {
            return Ok(None);
        }
        let test =
            |seen: &Context<'_>| self.policy.conditions.test(&Inputs::new(seen, Value::null()));
        let held = |seen: &Context<'_>| Ok((test(seen)? == Tested::Hold).then_some(()));
        match test(context)? {
            Tested::Hold => Ok(None),
            Tested::False(_)
                if matches!(self.rule.body, Body::VerifyImages(_))
                    && without_digests(context, held)?.is_some() =>
            {
                Ok(None)
            }
            Tested::False(name) => Ok(Some(Mismatch::Condition(name))),
            Tested::Failed(error) => Err(Abort::Failed(error)),
        }
    }

    pub(crate) fn matches(&self, context: &Context<'_>) -> Result<bool, Abort> {
        Ok(self.excludes(&context.request, context.budget)?.is_none()
            && self.examine(context)?.is_none())
    }

    /// Runs `body` unless the preconditions or an exception say otherwise. It gets the exceptions that lift
    /// only a part of the rule.
    fn run(
        &self,
        context: &Context<'_>,
        exceptions: &[Arc<Exception>],
        body: impl FnOnce(&Scope<'_>, &[&Exception]) -> Result<Verdict, Fault>,
    ) -> Result<Verdict, Fault> {
        let has_parts = matches!(&self.rule.body, Body::Validate(it) if it.is_pod_security());
        let verdict = Scope::enter(context, &self.environment, &self.rule, |scope| {
            self.rule.guard.enter(scope, |scope| {
                let mut partial = Vec::new();
                for exception in exceptions {
                    match exception.covers(scope)? {
                        true if has_parts && !exception.pod_security.is_empty() => {
                            partial.push(&**exception)
                        }
                        true => {
                            return Ok(Verdict::Skip(Mismatch::Exception(exception.name.clone())));
                        }
                        false => {}
                    }
                }
                body(scope, &partial)
            })
        });
        Ok(verdict?.unwrap_or(Verdict::skip("its preconditions are not met")))
    }

    /// What a violation does: in this request, or without one at the most.
    pub(crate) fn action(&self, context: Option<&Context<'_>>) -> Result<Action, Abort> {
        let (Body::Validate(Validation { actions, .. })
        | Body::VerifyImages(VerifyImages { actions, .. })) = &self.rule.body
        else {
            return Ok(Action::Deny);
        };
        let enforces = match context {
            None => actions.may_enforce(self.policy.actions.may_enforce(false)),
            Some(context) => match actions.enforces_in(context)? {
                None => self.policy.actions.enforces_in(context)?.unwrap_or(false),
                Some(enforces) => enforces,
            },
        };
        Ok(match (self.policy.admission, enforces, self.policy.emits_warning) {
            (true, true, _) => Action::Deny,
            (true, false, true) => Action::Warn,
            _ => Action::Audit,
        })
    }

    /// Whether anything but its match says which objects it is for.
    pub(crate) fn has_conditions(&self) -> bool {
        let guard = &self.rule.guard;
        !(guard.entries.is_empty()
            && guard.preconditions.is_empty()
            && self.exceptions.is_empty()
            && self.policy.conditions.is_empty())
    }

    /// Where it only audits, it changes nothing.
    pub(crate) fn pin(&self, context: &Context<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
        if let Body::VerifyImages(images) = &self.rule.body
            && self.action(Some(context))? == Action::Deny
        {
            self.run_on_images(context, |scope| {
                images.pin(&self.rule.extractors, scope, draft).map(|()| Verdict::Pass)
            })?;
        }
        Ok(())
    }

    fn verify(&self, images: &VerifyImages, context: &Context<'_>) -> Result<Verdict, Fault> {
        let denies = self.action(Some(context))? == Action::Deny;
        // Validation will record it.
        if !denies && context.before_pinning().is_some() {
            return Ok(Verdict::Nothing);
        }
        self.run_on_images(context, |scope| images.judge(&self.rule.extractors, denies, scope))
    }

    /// Runs `body` on the object of `context`, if the rule applies to that with or without its digests.
    fn run_on_images(
        &self,
        context: &Context<'_>,
        mut body: impl FnMut(&Scope<'_>) -> Result<Verdict, Fault>,
    ) -> Result<Verdict, Fault> {
        let mut judge = |seen: &Context<'_>| {
            let mut is_entered = false;
            let verdict = self.run(seen, &self.exceptions, |scope, _| {
                is_entered = true;
                body(&scope.about(context))
            });
            (verdict, is_entered)
        };
        let is_passed_over = |it: &Verdict| matches!(it, Verdict::Skip(_) | Verdict::Nothing);
        let verdict = judge(context).0?;
        if !is_passed_over(&verdict) || !self.has_conditions() {
            return Ok(verdict);
        }
        let unpinned = without_digests(context, |seen| match judge(seen) {
            (Ok(verdict), _) if is_passed_over(&verdict) => Ok(None),
            (Err(Fault::Abort(abort)), _) => Err(abort),
            (Err(_), false) => Ok(None),
            (verdict, _) => Ok(Some(verdict)),
        });
        unpinned?.unwrap_or(Ok(verdict))
    }

    pub(crate) fn validate(&self, context: &Context<'_>) -> Result<Verdict, Fault> {
        if let Body::VerifyImages(images) = &self.rule.body {
            return self.verify(images, context);
        }
        let Body::Validate(validation) = &self.rule.body else { return Ok(Verdict::Nothing) };
        let judge = |context: &Context<'_>, exceptions| {
            self.run(context, exceptions, |scope, partial| {
                validation.judge(&self.rule.name, scope, partial)
            })
        };
        let verdict = judge(context, &self.exceptions)?;
        let request = context.request;
        // Overrides have no say in this, and neither has a rule that is only for some users.
        if !matches!(verdict, Verdict::Fail { .. })
            || request.operation != Operation::Update
            || !validation.allows_existing
            || validation.actions.enforces.or(self.policy.actions.enforces) != Some(true)
            || self.rule.include.has_users()
        {
            return Ok(verdict);
        }
        let (operation, object, old_object) =
            (Operation::Create, request.old_object, Value::null());
        let before =
            context.about(Request { operation, object, old_object, subresource: "", ..request });
        let exceptions = if validation.is_pod_security() { &self.exceptions[..] } else { &[] };
        let fails = |verdict: Result<Verdict, Fault>| match verdict {
            Ok(verdict) => Ok(matches!(verdict, Verdict::Fail { .. })),
            Err(fault) => fault.recover().map(|_| false),
        };
        // Without the old object in its `context`, a rule about changes would fail any stored object.
        let with_the_updates_context = || {
            Scope::enter(context, &self.environment, &self.rule, |scope| {
                scope.with_entries(&self.rule.guard.entries, |scope| {
                    validation.judge(&self.rule.name, &scope.about(&before), &[])
                })
            })
        };
        let failed_before = self.matches(&before)?
            && fails(judge(&before, exceptions))?
            && (!self.rule.uses.old_object || fails(with_the_updates_context())?);
        Ok(if failed_before { Verdict::skip("the stored object violates it too") } else { verdict })
    }

    /// It passes if it has put something into `patched`.
    pub(crate) fn mutate(
        &self,
        context: &Context<'_>,
        patched: &mut Option<Document>,
    ) -> Result<Verdict, Fault> {
        let Body::Mutate(mutation) = &self.rule.body else { return Ok(Verdict::Nothing) };
        self.run(context, &self.exceptions, |scope, _| {
            *patched = mutation.apply(context.request.object, scope)?;
            Ok(if patched.is_some() {
                Verdict::Pass
            } else {
                Verdict::skip("it has nothing to change")
            })
        })
    }

    pub(crate) fn generate(
        &self,
        context: &Context<'_>,
        generated: &mut Generated,
    ) -> Result<Verdict, Fault> {
        self.run(context, &self.exceptions, |scope, _| match &self.rule.body {
            Body::Generate(generate) => generate.run(scope, generated).map(|()| Verdict::Pass),
            Body::MutateExisting { mutation, targets, .. } => {
                Target::mutate_all(targets, mutation, scope, generated)
            }
            Body::Validate(_) | Body::Mutate(_) | Body::VerifyImages(_) => Ok(Verdict::Nothing),
        })
    }

    /// In admission, `applyRules: One` picks one of the validations that are enforced and one of the others.
    pub(crate) fn is_enforced_validation(&self, context: &Context<'_>) -> Result<bool, Abort> {
        Ok(context.request.purpose == Purpose::Admission
            && matches!(self.rule.body, Body::Validate(_))
            && self.action(Some(context))? == Action::Deny)
    }

    /// Whether it keeps the later rules of `applyRules: One` from running.
    pub(crate) fn applies(&self, context: &Context<'_>) -> Result<bool, Abort> {
        let verdict = match &self.rule.body {
            _ if !self.matches(context)? => return Ok(false),
            Body::Validate(_) | Body::VerifyImages(_) => self.validate(context),
            _ => self.run(context, &self.exceptions, |_, _| Ok(Verdict::Pass)),
        };
        match verdict {
            Ok(verdict) => Ok(matches!(verdict, Verdict::Pass | Verdict::Fail { .. })),
            Err(fault) => fault.recover().map(|_| false),
        }
    }
}
