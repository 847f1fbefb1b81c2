//! What the rules that look at one object have in common.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use portcullis_value::{Budget, Document, Exhausted, Value};

use crate::{Abort, Allowance, Assumed, Context, Decision, Environment, PolicySet, Query};

pub(crate) struct Shared<'a> {
    pub(crate) policies: &'a PolicySet,
    pub(crate) environment: Environment<'a>,
    pub(crate) allowance: Allowance,
    pub(crate) before_pinning: Option<Value<'a>>,
    pub(crate) ledger: Ledger,
}

/// Its key, the kind that it is about, and the result.
type Remembered = (usize, String, Rc<dyn Any>);

#[derive(Default)]
pub(crate) struct Ledger {
    /// In the order asked, with repeats.
    pub(crate) unknown: RefCell<Vec<Query>>,
    remembered: RefCell<Vec<Remembered>>,
    pub(crate) namespace: RefCell<Option<(String, Arc<Document>, bool)>>,
    pub(crate) assumed_namespace: Cell<Assumed>,
    outgrew_trial: Cell<bool>,
}

impl<'a> Shared<'a> {
    pub(crate) fn new(
        policies: &'a PolicySet,
        environment: Environment<'a>,
        allowance: Allowance,
    ) -> Self {
        Self { policies, environment, allowance, before_pinning: None, ledger: Ledger::default() }
    }

    /// The same for another object.
    pub(crate) fn apart(&self) -> Self {
        Self::new(self.policies, self.environment, self.allowance)
    }

    /// [`apart`](Self::apart), for an object that was like this before any tag was pinned.
    pub(crate) fn pinning(&self, before: Value<'a>) -> Self {
        Self { before_pinning: Some(before), ..self.apart() }
    }

    /// The budget of one rule.
    pub(crate) fn budget(&self, input_bytes: usize) -> Budget {
        match self.allowance {
            Allowance::Trial => Budget::for_trial(input_bytes, self.environment.deadline),
            Allowance::Full => Budget::for_input(input_bytes, self.environment.deadline),
        }
    }

    /// The failure of a rule that has spent that budget.
    pub(crate) fn spent(&self, exhausted: Exhausted) -> Abort {
        if self.allowance == Allowance::Full || exhausted == Exhausted::Time {
            return exhausted.into();
        }
        self.ledger.outgrew_trial.set(true);
        Exhausted::Time.into()
    }

    pub(crate) fn unknown_count(&self) -> usize {
        self.ledger.unknown.borrow().len()
    }

    pub(crate) fn unknown_at(&self, position: usize) -> Option<Query> {
        self.ledger.unknown.borrow().get(position).cloned()
    }

    pub(crate) fn conclude(self, decision: &mut Decision) {
        decision.assumed_namespace =
            decision.assumed_namespace.max(self.ledger.assumed_namespace.get());
        decision.outgrew_trial |= self.ledger.outgrew_trial.get();
        for query in self.ledger.unknown.into_inner() {
            if !decision.unknown.contains(&query) {
                decision.unknown.push(query);
            }
        }
    }
}

impl Context<'_> {
    /// Work that many rules would do alike, done once for the object. Type and `key` name it.
    /// What is done [about](Self::about) an object of another kind is kept apart.
    pub fn remember<T: 'static>(
        &self,
        key: usize,
        work: impl FnOnce() -> Result<T, Abort>,
    ) -> Result<Rc<T>, Abort> {
        let earlier = |(cached_key, kind, done): &Remembered| {
            (*cached_key == key && kind == self.request.kind)
                .then(|| done.clone().downcast().ok())
                .flatten()
        };
        if let Some(done) = self.shared.ledger.remembered.borrow().iter().find_map(earlier) {
            return Ok(done);
        }
        let asked_before = self.shared.ledger.unknown.borrow().len();
        let done = Rc::new(work()?);
        if self.shared.ledger.unknown.borrow().len() == asked_before && self.budget.status().is_ok()
        {
            self.shared.ledger.remembered.borrow_mut().push((
                key,
                self.request.kind.into(),
                done.clone(),
            ));
        }
        Ok(done)
    }
}
