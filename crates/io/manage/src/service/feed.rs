//! Decisions as they are made, on any replica.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use portcullis_journal::{Gathered, Notice, NoticeFilter, id_at};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::decisions::NOTICES;
use super::slots::Slot;
use crate::{Caller, Result, Service};

/// Below the listener's limit for a connection without a new request. Readers connect again.
const LIFETIME: Duration = Duration::from_secs(100);
const PEER_INTERVAL: Duration = Duration::from_millis(500);
/// Gathers a burst into one look at the log.
const BREATH: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_secs(15);

/// What a feed has to say.
#[derive(Clone, Debug)]
pub enum FeedItem {
    /// A decision.
    Notice(Box<Notice>),
    /// Some replica has stopped answering or, with `false`, all answer again.
    Partial(bool),
    /// The feed has begun, after this id.
    Begun(String),
    /// Nothing has happened for a while.
    Quiet,
}

/// A stream of decisions. It ends after 100 seconds, when the server stops, or when the caller loses
/// the right; to go on, ask for those after the last id.
pub struct Feed {
    service: Arc<Service>,
    caller: Caller,
    filter: NoticeFilter,
    /// By replica, the last id seen. Each has its own clock.
    seen: HashMap<String, String>,
    ready: VecDeque<FeedItem>,
    news: watch::Receiver<()>,
    is_partial: bool,
    is_over: bool,
    peers_due: Instant,
    ends: Instant,
    _slot: Slot,
}

impl Service {
    /// The decisions after `filter.after`, or else from now on, oldest first.
    pub async fn follow(
        self: &Arc<Self>,
        caller: &Caller,
        mut filter: NoticeFilter,
    ) -> Result<Feed> {
        self.permit_decisions(caller).await?;
        let start = filter.after.get_or_insert_with(|| id_at(SystemTime::now())).clone();
        Ok(Feed {
            _slot: self.feeds.take(caller.team())?,
            service: self.clone(),
            caller: caller.clone(),
            filter,
            seen: HashMap::new(),
            ready: [FeedItem::Begun(start)].into(),
            news: self.config.journal.news(),
            is_partial: false,
            is_over: false,
            peers_due: Instant::now(),
            ends: Instant::now() + LIFETIME,
        })
    }
}

impl Feed {
    /// The next item, or `None` at the end.
    pub async fn next(&mut self) -> Option<FeedItem> {
        let lifecycle = self.service.config.lifecycle.clone();
        tokio::select! {
            item = self.wait() => item,
            () = lifecycle.leaving() => None,
        }
    }

    async fn wait(&mut self) -> Option<FeedItem> {
        let heartbeat = Instant::now() + HEARTBEAT;
        while self.ready.is_empty() && !self.is_over {
            // The last look takes in every replica, so that none lags behind the id to go on from.
            self.is_over = Instant::now() >= self.ends;
            self.look(self.is_over || Instant::now() >= self.peers_due).await.ok()?;
            if self.ready.is_empty() && !self.is_over {
                if Instant::now() >= heartbeat {
                    return Some(FeedItem::Quiet);
                }
                let _ = timeout_at(self.peers_due, self.news.changed()).await;
                sleep(BREATH).await;
            }
        }
        self.ready.pop_front()
    }

    async fn look(&mut self, with_peers: bool) -> Result<()> {
        self.news.mark_unchanged();
        self.service.permit_decisions(&self.caller).await?;
        let question = |replica: &str| NoticeFilter {
            after: self.seen.get(replica).or(self.filter.after.as_ref()).cloned(),
            ..self.filter.clone()
        };
        let Gathered { answers, is_partial } =
            self.service.gather(NOTICES, question, with_peers).await?;
        if with_peers {
            self.peers_due = Instant::now() + PEER_INTERVAL;
            if std::mem::replace(&mut self.is_partial, is_partial) != is_partial {
                self.ready.push_back(FeedItem::Partial(is_partial));
            }
        }
        let mut all = Vec::new();
        for (replica, notices) in answers {
            let newest = notices.iter().find(|notice| notice.replica == replica);
            self.seen.extend(newest.map(|newest| (replica, newest.id.clone())));
            all.extend(notices);
        }
        all.sort_by(|a, b| a.id.cmp(&b.id));
        all.dedup_by(|a, b| a.id == b.id);
        // Only the first look needs what replicas that have left decided.
        self.filter.without_copies = true;
        let mut visible = self.caller.visible_notices(all).await?;
        self.filter.keep_found(&mut visible);
        self.ready.extend(visible.into_iter().map(|notice| FeedItem::Notice(notice.into())));
        Ok(())
    }
}
