//! Recent decisions of all replicas, as far as the caller may read their objects.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt};
use portcullis_journal::{
    Counts, Gathered, Journal, MAX_MINUTES, Minute, Notice, NoticeFilter, Peers, Record, Retention,
    fold, minute_of,
};
use portcullis_value::quote;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Caller, Code, Error, Kind, Page, Paging, Result, Right, Service};

const CONCURRENT_REVIEWS: usize = 8;
const MAX_SAMPLE: usize = 500;
const TOP: usize = 10;

/// A question that each replica answers from its journal.
pub(super) struct Topic<Q, A>(&'static str, fn(&Journal, Q) -> A);

pub(super) const NOTICES: Topic<NoticeFilter, Vec<Notice>> =
    Topic("notices", |journal, filter| journal.notices(&filter));
const RECORD: Topic<String, Option<Record>> = Topic("record", |journal, id| journal.find(&id));
const SAMPLE: Topic<usize, Vec<Record>> = Topic("sample", Journal::sample);
const COUNTS: Topic<u64, Counts> = Topic("counts", Journal::counts);
const RETENTION: Topic<(), Retention> = Topic("retention", |journal, ()| journal.retention());

impl<Q: DeserializeOwned + 'static, A: Serialize + 'static> Topic<Q, A> {
    fn share(self, journal: &Arc<Journal>, peers: &Peers) {
        let journal = journal.clone();
        peers.answer(self.0, move |question| self.1(&journal, question));
    }
}

pub(super) fn share(journal: &Arc<Journal>, peers: &Peers) {
    NOTICES.share(journal, peers);
    RECORD.share(journal, peers);
    SAMPLE.share(journal, peers);
    COUNTS.share(journal, peers);
    RETENTION.share(journal, peers);
}

/// What was put together from all replicas.
#[derive(Clone, Debug, Serialize)]
pub struct Merged<T> {
    #[serde(flatten)]
    pub answer: T,
    /// Whether some replica's part may be missing.
    pub partial: bool,
}

/// The decisions of a span of time.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Period {
    /// When it begins, in RFC 3339.
    pub start: String,
    /// Requests that were admitted without a warning.
    pub allowed: u64,
    /// Those admitted with one.
    pub warned: u64,
    /// Those refused.
    pub denied: u64,
    /// The dry runs among those.
    pub denied_dry_runs: u64,
    /// The median time to answer a review, in milliseconds, if there was any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p50_ms: Option<f64>,
    /// The 99th percentile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99_ms: Option<f64>,
}

/// How many requests were refused by a rule, or in a namespace.
#[derive(Clone, Debug, Serialize)]
pub struct Count {
    /// The rule or the namespace.
    pub name: String,
    /// The requests.
    pub denied: u64,
}

/// How admission has been going.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    /// The whole time.
    pub total: Period,
    /// Each minute of it, oldest first.
    pub minutes: Vec<Period>,
    /// The rules that refuse most, of what the caller may read.
    pub rules: Vec<Count>,
    /// The namespaces likewise.
    pub namespaces: Vec<Count>,
    /// The denials that are in neither ranking, because a minute had too many different ones.
    pub unranked: u64,
    #[serde(flatten)]
    pub retention: Retention,
    /// What is not as it should be on this replica, as on `/readyz`.
    pub troubles: Vec<String>,
}

impl From<&Minute> for Period {
    fn from(minute: &Minute) -> Self {
        let start = SystemTime::UNIX_EPOCH + Duration::from_secs(minute.number * 60);
        let Minute { allowed, warned, denied, denied_dry_runs, .. } = *minute;
        let start = humantime::format_rfc3339_seconds(start).to_string();
        Self {
            start,
            allowed,
            warned,
            denied,
            denied_dry_runs,
            p50_ms: minute.latency(50),
            p99_ms: minute.latency(99),
        }
    }
}

fn top(counts: BTreeMap<String, u64>) -> Vec<Count> {
    let mut all: Vec<_> = counts.into_iter().map(|(name, denied)| Count { name, denied }).collect();
    all.sort_by_key(|count| std::cmp::Reverse(count.denied));
    all.truncate(TOP);
    all
}

impl Caller {
    /// Those of `items` for which the caller has the right that `needs` names.
    pub(super) async fn keep_visible<T>(
        &self,
        mut items: Vec<T>,
        needs: impl Fn(&T) -> Right,
    ) -> Result<Vec<T>> {
        let mut questions = Vec::new();
        for right in items.iter().map(&needs).collect::<HashSet<_>>() {
            questions.push(async move { self.may(&right).await.map(|may| (right, may)) });
        }
        let answers = futures_util::stream::iter(questions).buffer_unordered(CONCURRENT_REVIEWS);
        let answers: HashMap<_, _> = answers.try_collect().await?;
        items.retain(|item| answers.get(&needs(item)) == Some(&true));
        Ok(items)
    }
}

impl Service {
    /// Refuses a caller who may not see the rules that decisions tell of.
    pub(crate) async fn permit_decisions(&self, caller: &Caller) -> Result<()> {
        self.permit_reading(caller, "list", Kind::Rule, "").await.map(drop)
    }

    /// The answers of this replica and, `with_peers`, of the others.
    pub(super) async fn gather<Q, A>(
        &self,
        topic: Topic<Q, A>,
        question: impl Fn(&str) -> Q,
        with_peers: bool,
    ) -> Result<Gathered<A>>
    where
        Q: Serialize + Send + 'static,
        A: DeserializeOwned + Send + 'static,
    {
        let journal = self.config.journal.clone();
        let (replica, local_question) = (journal.replica().to_owned(), question(journal.replica()));
        let local = tokio::task::spawn_blocking(move || topic.1(&journal, local_question));
        let mut gathered = match self.peers().filter(|_| with_peers) {
            Some(peers) => peers.ask(topic.0, question).await,
            None => Gathered { answers: Vec::new(), is_partial: false },
        };
        gathered.answers.push((replica, local.await?));
        Ok(gathered)
    }

    /// Denials, warnings and audited violations, newest first.
    pub async fn decisions(
        &self,
        caller: &Caller,
        filter: &NoticeFilter,
        paging: Paging,
    ) -> Result<Merged<Page<Notice>>> {
        self.permit_decisions(caller).await?;
        let Gathered { answers, is_partial } =
            self.gather(NOTICES, |_| filter.clone(), true).await?;
        let all = fold(answers.into_iter().flat_map(|(_, notices)| notices).collect());
        let mut notices = caller.visible_notices(all).await?;
        filter.keep_found(&mut notices);
        Ok(Merged { answer: paging.of(notices), partial: is_partial })
    }

    /// From when on no replica lacks a decision.
    pub async fn retention(&self, caller: &Caller) -> Result<Retention> {
        self.permit_decisions(caller).await?;
        let answers = self.gather(RETENTION, |_| (), true).await?.answers;
        Ok(answers.into_iter().fold(Retention::default(), |all, (_, one)| Retention {
            kept_since: all.kept_since.max(one.kept_since),
            since: all.since.max(one.since),
            dropped_before: all.dropped_before.max(one.dropped_before),
        }))
    }

    /// One decision, with its request if that is still kept. To replay it, evaluate that.
    pub async fn decision(&self, caller: &Caller, id: &str) -> Result<Record> {
        self.permit_decisions(caller).await?;
        let is_own = id.ends_with(self.config.journal.replica());
        let Gathered { answers, is_partial } = self.gather(RECORD, |_| id.into(), !is_own).await?;
        let copies = answers.into_iter().filter_map(|(_, record)| record);
        let latest = copies.max_by_key(|copy| (copy.notice.id.clone(), copy.review.is_some()));
        let visible = match latest {
            Some(record) => caller.visible_record(self.with_all_tries(record).await?).await?,
            None => None,
        };
        visible.ok_or_else(|| {
            let doubt = if is_partial { ", but a replica did not answer" } else { "" };
            Code::NotFound.because(format!("no decision {} is kept{doubt}", quote(id)))
        })
    }

    /// Counts the tries at other replicas too, as a list does.
    async fn with_all_tries(&self, mut record: Record) -> Result<Record> {
        let Notice { kind, namespace, user, .. } = &record.notice;
        let [kind, namespace, user] = [kind, namespace, user].map(|text| Some(text.clone()));
        let alike = NoticeFilter { kind, namespace, user, ..NoticeFilter::default() };
        let answers = self.gather(NOTICES, |_| alike.clone(), true).await?.answers;
        let all = answers.into_iter().flat_map(|(_, notices)| notices).collect();
        record.notice.count_as_in(&fold(all));
        Ok(record)
    }

    /// Up to `limit` recent requests of each replica, admitted ones too, newest first. No Secret is
    /// among them.
    pub(super) async fn recent_requests(
        &self,
        caller: &Caller,
        limit: usize,
    ) -> Result<Merged<Vec<Record>>> {
        self.permit_decisions(caller).await?;
        let Gathered { answers, is_partial } =
            self.gather(SAMPLE, |_| limit.min(MAX_SAMPLE), true).await?;
        let all = answers.into_iter().flat_map(|(_, records)| records).collect();
        let (mut records, is_withheld) = caller.replayable(all).await?;
        records.sort_by(|a, b| b.notice.id.cmp(&a.notice.id));
        Ok(Merged { answer: records, partial: is_partial || is_withheld })
    }

    /// The last `minutes`, the present one included.
    pub async fn overview(&self, caller: &Caller, minutes: u64) -> Result<Merged<Overview>> {
        // Its counts are those of all namespaces.
        caller.require(&Right::own("list", Kind::Rule, "")).await?;
        if !(1..=MAX_MINUTES).contains(&minutes) {
            return Err(Error::parameter("minutes", format!("must be 1 to {MAX_MINUTES}")));
        }
        let last = minute_of(SystemTime::now());
        let first = (last + 1).saturating_sub(minutes);
        let Gathered { answers, is_partial } = self.gather(COUNTS, |_| first, true).await?;
        let mut series: Vec<_> = (first..=last).map(Minute::empty).collect();
        let (mut total, mut refusers) = (Minute::empty(first), Vec::new());
        for (_, counts) in answers {
            for counted in &counts.minutes {
                // A replica's clock may be ahead.
                let number = counted.number.min(last);
                if let Ok(place) = series.binary_search_by_key(&number, |period| period.number) {
                    series[place].add(counted);
                }
                total.add(counted);
            }
            refusers.extend(counts.refusers);
        }
        let ranked: u64 = refusers.iter().map(|(_, count)| count).sum();
        let visible = caller.keep_visible(refusers, |(refuser, _)| {
            Right::list(&refuser.group, &refuser.resource, &refuser.namespace)
        });
        let (mut rules, mut namespaces) = (BTreeMap::new(), BTreeMap::new());
        for (refuser, count) in visible.await? {
            refuser.rules.into_iter().for_each(|rule| *rules.entry(rule).or_default() += count);
            *namespaces.entry(refuser.namespace).or_default() += count;
        }
        namespaces.remove("");
        let answer = Overview {
            total: Period::from(&total),
            minutes: series.iter().map(Period::from).collect(),
            rules: top(rules),
            namespaces: top(namespaces),
            unranked: total.denied.saturating_sub(ranked),
            retention: self.retention(caller).await?,
            troubles: self.config.policies.troubles(),
        };
        Ok(Merged { answer, partial: is_partial })
    }
}
