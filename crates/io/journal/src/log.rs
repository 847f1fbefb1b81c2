//! The notices that are kept, with their requests. A retry takes the place of the try before it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use crate::retries::{origin, series_of};
use crate::{MIB, Notice, Outcome};

const MAX_NOTICES: usize = 2000;
const MAX_NOTICE_BYTES: usize = 4 * MIB;
const MAX_REQUEST_BYTES: usize = 8 * MIB;

/// A notice, and the `request` of its review as compressed JSON. That is empty if the request was too
/// large, so that a preview can say what it lacks.
#[derive(Clone)]
pub struct Entry {
    pub notice: Arc<Notice>,
    pub request: Option<Arc<[u8]>>,
}

/// By its whole length, since readers unpack many at once.
pub(crate) fn weight(notice: &Notice, request: &[u8]) -> usize {
    notice.size() + lz4_flex::block::uncompressed_size(request).map_or(0, |(bytes, _)| bytes)
}

/// The ids of one namespace's notices, and the room that they take.
#[derive(Default)]
struct Share {
    ids: BTreeSet<String>,
    room: usize,
}

/// Of whichever limit it takes more.
fn room_of(notice: &Notice) -> usize {
    notice.size().max(MAX_NOTICE_BYTES / MAX_NOTICES)
}

#[derive(Default)]
pub(crate) struct Log {
    /// By id, and so by time. This replica's own have their series.
    notices: BTreeMap<String, (Arc<Notice>, Option<u64>)>,
    requests: BTreeMap<String, (Arc<[u8]>, usize)>,
    by_origin: HashMap<String, String>,
    by_series: HashMap<u64, Arc<Notice>>,
    by_namespace: HashMap<String, Share>,
    notice_bytes: usize,
    request_bytes: usize,
    /// Nothing after this id has had to make room.
    pub(crate) dropped_until: Option<String>,
    last_time: u64,
}

impl Log {
    /// Gives a new decision its id, and keeps it unless nothing was found.
    pub(crate) fn add(
        &mut self,
        mut notice: Notice,
        request: Option<Arc<[u8]>>,
        now: u64,
    ) -> Arc<Notice> {
        // Ids only ever grow, whatever the clock does: readers resume from them.
        self.last_time = now.max(self.last_time + 1);
        let series = (notice.outcome != Outcome::Allowed).then(|| series_of(&notice));
        let earlier = series.and_then(|series| self.by_series.get(&series));
        let earlier = earlier.filter(|earlier| notice.follows(earlier));
        let rest = earlier.map_or(&*notice.replica, |earlier| origin(&earlier.id));
        notice.id = format!("{:014x}-{rest}", self.last_time);
        earlier.inspect(|earlier| notice.count_in(earlier));
        let notice = Arc::new(notice);
        if series.is_some() {
            self.insert(Entry { notice: notice.clone(), request }, series);
        }
        notice
    }

    /// Keeps what another replica, or an earlier run, has decided.
    pub(crate) fn adopt(&mut self, entry: Entry) {
        let known = self.by_origin.get(origin(&entry.notice.id));
        if known.is_none_or(|id| *id < entry.notice.id) {
            self.insert(entry, None);
        }
    }

    fn insert(&mut self, Entry { notice, request }: Entry, series: Option<u64>) {
        let id = &notice.id;
        if let Some(earlier) = self.by_origin.get(origin(id)).cloned() {
            self.remove(&earlier);
        }
        self.by_origin.insert(origin(id).to_owned(), id.clone());
        self.by_series.extend(series.map(|series| (series, notice.clone())));
        if let Some(request) = request {
            let bytes = weight(&notice, &request);
            self.request_bytes += bytes;
            self.requests.insert(id.clone(), (request, bytes));
        }
        self.notice_bytes += notice.size();
        let share = self.by_namespace.entry(notice.namespace.clone()).or_default();
        share.room += room_of(&notice);
        share.ids.insert(id.clone());
        self.notices.insert(id.clone(), (notice, series));
        while (self.notices.len() > MAX_NOTICES || self.notice_bytes > MAX_NOTICE_BYTES)
            && let Some(oldest) = self.next_to_drop()
        {
            self.remove(&oldest);
            self.dropped_until = self.dropped_until.take().max(Some(oldest));
        }
        while self.request_bytes > MAX_REQUEST_BYTES
            && let Some((_, (_, bytes))) = self.requests.pop_first()
        {
            self.request_bytes -= bytes;
        }
    }

    /// The oldest of the namespace that takes most room, so that no team can push another's out.
    fn next_to_drop(&self) -> Option<String> {
        let most = self.by_namespace.values().map(|share| share.room).max()?;
        let fullest = self.by_namespace.values().filter(|share| share.room == most);
        fullest.filter_map(|share| share.ids.first()).min().cloned()
    }

    /// The notice from which on all are kept, if some were dropped.
    pub(crate) fn whole_from(&self) -> Option<&Notice> {
        let mut later = self.notices.range::<String, _>(self.dropped_until.as_ref()?..);
        later.next().map(|(_, (notice, _))| &**notice)
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.notices.keys().cloned().collect()
    }

    fn remove(&mut self, id: &str) {
        let Some((notice, series)) = self.notices.remove(id) else { return };
        self.notice_bytes -= notice.size();
        if let Some(share) = self.by_namespace.get_mut(&notice.namespace) {
            share.room -= room_of(&notice);
            share.ids.remove(id);
            if share.ids.is_empty() {
                self.by_namespace.remove(&notice.namespace);
            }
        }
        self.request_bytes -= self.requests.remove(id).map_or(0, |(_, bytes)| bytes);
        self.by_origin.remove(origin(id));
        if let Some(series) = series
            && self.by_series.get(&series).is_some_and(|latest| latest.id == id)
        {
            self.by_series.remove(&series);
        }
    }

    fn entry(&self, notice: &Arc<Notice>) -> Entry {
        let request = self.requests.get(&notice.id).map(|(request, _)| request.clone());
        Entry { notice: notice.clone(), request }
    }

    /// Oldest first.
    pub(crate) fn after(&self, id: &str) -> impl DoubleEndedIterator<Item = Entry> {
        let later = self.notices.range::<str, _>((Bound::Excluded(id), Bound::Unbounded));
        later.map(|(_, (notice, _))| self.entry(notice))
    }

    /// The id of any try leads to the latest.
    pub(crate) fn find(&self, id: &str) -> Option<Entry> {
        let (notice, _) = self.notices.get(self.by_origin.get(origin(id))?)?;
        Some(self.entry(notice))
    }

    /// The oldest id whose request is kept.
    pub(crate) fn first_request(&self) -> Option<&String> {
        self.requests.keys().next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::retries::tests::denial;

    #[test]
    fn retries_take_one_place_and_their_old_ids_still_lead_there() {
        let mut log = Log::default();
        log.add(denial("a", "cart", "", 0), None, 0);
        let tries = (0..3000).map(|n| denial("a", &format!("web-{n}"), "web-", n));
        let ids = Vec::from_iter(tries.map(|notice| log.add(notice, None, 0).id.clone()));
        let kept = log.after("").map(|entry| (entry.notice.name.clone(), entry.notice.count));
        assert_eq!(Vec::from_iter(kept), [("cart".into(), 1), ("web-2999".into(), 3000)]);
        for id in [&ids[0], &ids[7]] {
            assert_eq!(log.find(id).unwrap().notice.id, ids[2999]);
        }
        assert!(log.whole_from().is_none());
        assert_eq!(log.add(denial("a", "cart", "", 7200), None, 0).count, 1);
    }

    #[test]
    fn a_flood_pushes_out_only_its_own_namespace() {
        for message in [String::new(), "a".repeat(20_000)] {
            let mut log = Log::default();
            let theirs = Notice { namespace: "bank".into(), ..denial("a", "vault", "", 0) };
            let theirs = log.add(theirs, None, 0);
            for n in 0..MAX_NOTICES + 5 {
                let mut notice = denial("a", &n.to_string(), "", 9);
                notice.violations[0].message = Some(message.clone());
                log.add(notice, None, 9);
            }
            let ids = log.ids();
            assert_eq!([&theirs.id, &log.whole_from().unwrap().id], [&ids[0], &ids[1]]);
            assert!(ids.len() <= MAX_NOTICES && log.notice_bytes <= MAX_NOTICE_BYTES);
        }
    }

    #[test]
    fn an_adopted_entry_replaces_only_an_earlier_try_and_the_oldest_make_room() {
        let (mut theirs, mut ours) = (Log::default(), Log::default());
        let [first, second] = [0, 1].map(|n| theirs.add(denial("a", "cart", "", n), None, 0));
        for notice in [&first, &second, &first] {
            ours.adopt(Entry { notice: notice.clone(), request: None });
        }
        assert_eq!(Vec::from_iter(ours.after("").map(|entry| entry.notice)), [second]);

        let large: Arc<[u8]> = lz4_flex::block::compress_prepend_size(&[0; 100_000]).into();
        for n in 0..MAX_NOTICES {
            ours.add(denial("b", &n.to_string(), "", 9), Some(large.clone()), 9);
        }
        assert!(ours.whole_from().is_some() && ours.find(&first.id).is_none());
        let sizes = [ours.notices.len(), ours.by_origin.len(), ours.by_series.len()];
        assert_eq!((sizes, ours.requests.len()), ([MAX_NOTICES; 3], 83));
    }
}
