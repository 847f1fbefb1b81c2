//! Asks the API server for the rights that rules need, where no watch would show that they are lacking.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use portcullis_admission::{Access, AccessQuery, Obstacle, Rule, State};
use tokio::sync::watch;

use crate::ClusterView;
use crate::api::{Api, ApiError};
use crate::names::READER_LABEL;

/// Before a right that is lacking is asked for again.
const PAUSE: Duration = Duration::from_secs(3);
/// The same for one that is granted.
const LONG_PAUSE: Duration = Duration::from_secs(60);

/// Whether each right is granted, as last heard.
#[derive(Default, PartialEq)]
pub(crate) struct Rights(HashMap<AccessQuery, bool>);

impl Rights {
    pub(crate) fn obstacles(&self, rule: &Rule) -> impl Iterator<Item = Obstacle> {
        rule.rights().filter_map(|right| match self.0.get(right) {
            Some(true) => None,
            Some(false) => Some(Obstacle::new(State::Forbidden, may_not(right))),
            None => Some(Obstacle::new(State::Pending, "its rights are yet to be checked")),
        })
    }
}

/// Says that we lack a right, and how to change that.
pub fn may_not(right: &AccessQuery) -> String {
    let AccessQuery { verb, group, resource, namespace, .. } = right;
    let dot = if group.is_empty() { "" } else { "." };
    let place = if namespace.is_empty() { "" } else { " in the namespace " };
    format!(
        "Portcullis may not {verb} {resource}{dot}{group}{place}{namespace}; grant it that in a \
         ClusterRole with the label {READER_LABEL}=true"
    )
}

pub(crate) async fn follow(
    api: Api,
    mut views: watch::Receiver<Option<Arc<ClusterView>>>,
    rights: watch::Sender<Arc<Rights>>,
) {
    let mut heard = HashMap::<AccessQuery, (bool, Instant)>::new();
    loop {
        let policies = views.borrow_and_update().as_ref().map(|view| view.policies.clone());
        let rules = policies.iter().flat_map(|policies| policies.rules());
        let wanted: HashSet<_> = rules.flat_map(Rule::rights).cloned().collect();
        drop(policies);
        heard.retain(|right, _| wanted.contains(right));
        for right in wanted {
            let is_fresh = |(is_granted, at): &(bool, Instant)| {
                at.elapsed() < if *is_granted { LONG_PAUSE } else { PAUSE }
            };
            if !heard.get(&right).is_some_and(is_fresh) {
                // While the API server is away, what was heard last stands.
                let Ok(is_granted) = ask(&api, &right).await else { break };
                heard.insert(right, (is_granted, Instant::now()));
            }
        }
        let now = Rights(heard.iter().map(|(right, (flag, _))| (right.clone(), *flag)).collect());
        if **rights.borrow() != now {
            rights.send_replace(now.into());
        }
        if let Ok(Err(_)) = tokio::time::timeout(PAUSE, views.changed()).await {
            return;
        }
    }
}

/// Anyone may ask about themselves.
async fn ask(api: &Api, right: &AccessQuery) -> Result<bool, ApiError> {
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    Ok(Access::of_review(api.create(path, &right.to_own_review()).await?.root()).allowed)
}
