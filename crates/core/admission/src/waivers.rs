//! Finds the first exception that covers a request, at a cost that does not grow with those for other
//! rules and other namespaces.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use portcullis_value::Budget;

use crate::candidates::Candidate;
use crate::index::add_under;
use crate::{Abort, ArcVec, Context, Exception, Mismatch, Request, Rule, RuleName};

/// For fewer exceptions, rules gain nothing by sharing what they have found out.
const WORTH_SHARING: usize = 4;

/// The positions of the exceptions that have one [`RuleName`], in order.
#[derive(Default)]
pub(crate) struct Waivers {
    pub(crate) all: Vec<usize>,
    everywhere: Vec<usize>,
    by_namespace: HashMap<String, Vec<usize>>,
}

/// Those of them that are left for one request.
struct Remaining {
    positions: Vec<usize>,
    /// So many, from the first on, are known not to cover it.
    ruled_out: Cell<usize>,
}

impl Waivers {
    /// For each rule, those under the names that it answers to. The rules of a policy share a list.
    pub(crate) fn of(rules: &ArcVec<Rule>, exceptions: &ArcVec<Exception>) -> Vec<Vec<Arc<Self>>> {
        let mut lists = HashMap::<_, Self>::new();
        for (position, exception) in exceptions.iter().enumerate() {
            for name in &exception.rules {
                lists.entry(name.key()).or_default().add(position, exception);
            }
        }
        let lists: HashMap<_, _> =
            lists.into_iter().map(|(key, list)| (key, Arc::new(list))).collect();
        let of_rule = |rule: &Rule| {
            let keys = RuleName::keys(&rule.policy, &rule.name);
            keys.iter().filter_map(|key| lists.get(key)).cloned().collect()
        };
        rules.iter().map(of_rule).collect()
    }

    fn add(&mut self, position: usize, exception: &Exception) {
        if self.all.last() == Some(&position) {
            return;
        }
        self.all.push(position);
        match (exception.scope.confinement(), exception.scope.only_in()) {
            (Some(own), _) => add_under(&mut self.by_namespace, own, position),
            (None, Some(namespaces)) => {
                for namespace in namespaces {
                    add_under(&mut self.by_namespace, namespace, position);
                }
            }
            (None, None) => self.everywhere.push(position),
        }
    }

    fn remaining(&self, request: &Request<'_>) -> Remaining {
        let mut positions = match self.by_namespace.get(request.namespace) {
            _ if !request.is_namespaced() => self.all.clone(),
            Some(here) => [&self.everywhere[..], here].concat(),
            None => self.everywhere.clone(),
        };
        positions.sort();
        Remaining { positions, ruled_out: Cell::new(0) }
    }
}

/// The first exception from the rule that covers the request.
pub(crate) fn waiver(
    candidate: Candidate<'_>,
    context: &Context<'_>,
) -> Result<Option<Mismatch>, Abort> {
    let (rule, request, mut teams_budget) = (candidate.rule, context.request, None);
    let mut lists = Vec::new();
    for list in candidate.waivers {
        let remaining = if list.all.len() < WORTH_SHARING {
            Rc::new(list.remaining(&request))
        } else {
            // In nothing else does it depend on the rule whether an exception covers a request.
            let manner = usize::from(rule.logic.judges_pod_template(&request))
                + 2 * usize::from(context.is_confined)
                + 4 * usize::from(context.keeps_old_violations)
                + 8 * usize::from(context.is_exact);
            context.remember(Arc::as_ptr(list).addr() + manner, || Ok(list.remaining(&request)))?
        };
        lists.push((remaining.ruled_out.get(), remaining));
    }
    while let Some((next, list)) = (lists.iter_mut())
        .filter(|(next, list)| *next < list.positions.len())
        .min_by_key(|(next, list)| list.positions[*next])
    {
        let exception = &candidate.exceptions[list.positions[*next]];
        let (is_first_left, asked) =
            (list.ruled_out.get() == *next, context.shared.unknown_count());
        *next += 1;
        let (covers, is_sure) = if !exception.scope.is_open_to(request.namespace) {
            (false, true)
        } else if !exception.may_waive(rule) {
            (false, false)
        } else if exception.scope.confinement().is_some() {
            // A team wrote its match. On the rule's budget, that could make the rule fail open.
            let budget = teams_budget.get_or_insert_with(|| {
                Budget::for_trial(request.size, context.shared.environment.deadline)
            });
            let confined = Context {
                is_confined: true,
                ..Context::new(rule, request, budget, context.shared)
            };
            let covers = matches!(exception.covers(rule, &confined), Ok(true));
            (covers && budget.status().is_ok(), budget.status().is_ok())
        } else {
            (exception.covers(rule, context)?, context.budget.status().is_ok())
        };
        if covers {
            return Ok(Some(Mismatch::Exception(exception.name.clone())));
        }
        if is_first_left && is_sure && asked == context.shared.unknown_count() {
            list.ruled_out.set(*next);
        }
    }
    Ok(None)
}
