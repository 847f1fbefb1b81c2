//! The findings of the last audit, from whichever replica ran it.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_audit::{Area, Found, LatestAudit, Run, Search, Sight};
use portcullis_journal::Peers;
use serde::{Deserialize, Serialize};

use crate::{Caller, Code, Merged, Paging, Result, Right, Service};

const STATE: &str = "audit";
const PAGE: &str = "findings";

/// How auditing is going.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditState {
    /// Whether the server audits at all.
    pub enabled: bool,
    /// Whether an audit is under way.
    pub running: bool,
    /// The last one that was finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<Run>,
    /// Why the last attempt failed, or what it could not write.
    pub troubles: Vec<String>,
}

/// A page of findings, and the audit that they are from.
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    /// The page, and counts over all that the caller may see.
    #[serde(flatten)]
    pub found: Found,
    pub audit: AuditState,
    /// Whether there may be findings about objects that the caller may not list.
    pub withheld: bool,
    /// Whether some replica did not answer.
    #[serde(skip)]
    pub lacks_replica: bool,
}

/// What one replica has, and where a search has findings in it.
#[derive(Serialize, Deserialize)]
struct Offer {
    state: AuditState,
    places: Sight,
    /// The same for all findings of the search's kind. What is withheld is worked out from these, or
    /// it would tell a caller what the findings that they may not see say.
    #[serde(default)]
    kinds: Sight,
}

#[derive(Serialize, Deserialize)]
struct Order {
    search: Search,
    sight: Sight,
    skipped: usize,
    limit: usize,
}

fn offer(latest_audit: &LatestAudit, search: Option<&Search>) -> Offer {
    let results = latest_audit.results();
    let state = AuditState {
        enabled: latest_audit.is_on(),
        running: latest_audit.is_running(),
        last: results.as_ref().map(|results| results.run.clone()),
        troubles: latest_audit.troubles(),
    };
    let both = results.zip(search).map(|(results, search)| {
        let kinds = Search { kind: search.kind.clone(), ..Search::default() };
        (results.places(search), results.places(&kinds))
    });
    let (places, kinds) = both.unwrap_or_default();
    Offer { state, places, kinds }
}

/// With the run that it is from, which may be later than the one that was offered.
fn fill(latest_audit: &LatestAudit, order: Option<Order>) -> Option<(Found, Run)> {
    let (results, Order { search, sight, skipped, limit }) = latest_audit.results().zip(order)?;
    Some((results.find(&search, &sight, skipped, limit), results.run.clone()))
}

pub(super) fn share(latest_audit: &Arc<LatestAudit>, peers: &Peers) {
    let (for_state, for_page) = (latest_audit.clone(), latest_audit.clone());
    peers.answer(STATE, move |search: Option<Search>| offer(&for_state, search.as_ref()));
    peers.answer(PAGE, move |order| fill(&for_page, order));
}

/// As much of `places` as the caller may list.
async fn sight_of(caller: &Caller, places: Sight) -> Result<Sight> {
    let mut sight = Vec::new();
    for place in places {
        let right = |namespace: &str| Right::list(&place.group, &place.plural, namespace);
        let mut namespaces = None;
        if !caller.may(&right("")).await? {
            let all = place.namespaces.iter().flatten().cloned().collect();
            let visible = caller.keep_visible(all, |namespace: &String| right(namespace)).await?;
            namespaces = Some(BTreeSet::from_iter(visible));
        }
        sight.push(Area { namespaces, ..place });
    }
    Ok(sight)
}

/// Whether the caller may not list one of these kinds in a namespace, or everywhere.
async fn misses_any(caller: &Caller, kinds: &Sight, namespace: Option<&str>) -> Result<bool> {
    let can_be_within = |area: &&Area| {
        namespace.is_none() || area.namespaces.iter().flatten().any(|name| !name.is_empty())
    };
    for Area { group, plural, .. } in kinds.iter().filter(can_be_within) {
        if !caller.may(&Right::list(group, plural, namespace.unwrap_or(""))).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Findings {
    fn merged(self) -> Merged<Self> {
        let is_whole =
            self.audit.last.as_ref().is_some_and(|run| run.unread.is_empty() && run.dropped == 0);
        Merged { partial: self.lacks_replica || self.withheld || !is_whole, answer: self }
    }
}

impl Service {
    /// The offer with the latest audit, and its replica unless that is this one.
    async fn best_offer(&self, search: Option<&Search>) -> Result<Merged<(Option<String>, Offer)>> {
        let (latest_audit, own_search) = (self.config.audits.clone(), search.cloned());
        let local = tokio::task::spawn_blocking(move || offer(&latest_audit, own_search.as_ref()));
        let (others, partial) = match self.peers() {
            Some(peers) => {
                let gathered = peers.ask::<_, Offer>(STATE, |_| search).await;
                (gathered.answers, gathered.is_partial)
            }
            None => (Vec::new(), false),
        };
        let rank = |Offer { state, .. }: &Offer| {
            (state.last.as_ref().map(|run| run.finished_at.clone()), !state.troubles.is_empty())
        };
        let mut best = (None, local.await?);
        for (replica, other) in others {
            let running = other.state.running || best.1.state.running;
            if rank(&other) > rank(&best.1) {
                best = (Some(replica), other);
            }
            best.1.state.running = running;
        }
        Ok(Merged { answer: best, partial })
    }

    /// Findings in order of namespace, kind and name, as far as the caller may list their objects.
    pub async fn findings(
        &self,
        caller: &Caller,
        search: &Search,
        paging: Paging,
    ) -> Result<Merged<Findings>> {
        self.permit_decisions(caller).await?;
        let namespace = caller.narrow(search.namespace.as_deref())?;
        let search = &Search { namespace, ..search.clone() };
        let Merged {
            answer: (replica, Offer { mut state, places, mut kinds }),
            partial: lacks_replica,
        } = self.best_offer(Some(search)).await?;
        if let Some(own) = caller.team() {
            kinds.retain(|area| area.namespaces.iter().flatten().any(|name| name == own));
        }
        let withheld = misses_any(caller, &kinds, search.namespace.as_deref()).await?;
        if places.is_empty() {
            self.narrow_audit(caller, &mut state).await?;
            return Ok(Findings { found: Found::default(), audit: state, withheld, lacks_replica }
                .merged());
        }
        let order = Order {
            search: search.clone(),
            sight: sight_of(caller, places).await?,
            skipped: paging.skipped(),
            limit: paging.limit,
        };
        let filled = match replica.zip(self.peers()) {
            Some((replica, peers)) => {
                let asked = peers.ask(PAGE, |name| (name == replica).then_some(&order)).await;
                asked.answers.into_iter().find_map(|(_, filled)| filled)
            }
            None => {
                let latest_audit = self.config.audits.clone();
                tokio::task::spawn_blocking(move || fill(&latest_audit, Some(order))).await?
            }
        };
        let gone = || Code::Unavailable.because("the replica with the findings did not answer");
        let (found, run) = filled.ok_or_else(gone)?;
        state.last = Some(run);
        self.narrow_audit(caller, &mut state).await?;
        Ok(Findings { found, audit: state, withheld, lacks_replica }.merged())
    }
}
