//! The rules of the reservation protocol, free of I/O so that the model checker runs this very code.
//!
//! A replica reads the ledger, *then* takes a [`View`], settles and extends the ledger, and writes it
//! back only if nobody else has. `docs/internals/uniqueness.md` says why that is enough.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{Amount, Usage};
use serde::{Deserialize, Serialize};

/// The API server gives a write 34 s. The rest is for a transaction already on its way to etcd, and
/// for API servers whose clocks differ.
pub(crate) const RESERVATION_SECONDS: u64 = 60;
/// Beyond this many, one object's reservations are folded into one.
const MAX_PER_OBJECT: usize = 16;

/// The write that a reservation waits for. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Write {
    /// It gives the object this uid.
    Creates(String),
    /// It can commit only while the object has this resource version.
    Replaces(String),
    /// It cannot be recognised, so only time ends the reservation.
    Unknown,
}

/// Keys and amounts set aside for one admitted write. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Reservation {
    pub(crate) object: String,
    pub(crate) keys: BTreeSet<String>,
    /// All that the object will use of these resources, not what the write adds.
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    pub(crate) usage: Usage,
    pub(crate) write: Write,
    /// Seconds since 1970 on the API server's clock.
    pub(crate) expires: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stored {
    pub(crate) uid: String,
    pub(crate) version: String,
    pub(crate) keys: BTreeSet<String>,
    pub(crate) usage: Usage,
}

/// What one write wants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Wish {
    pub(crate) keys: BTreeSet<String>,
    /// Those of `keys` that the other objects of its namespace may have too.
    pub(crate) shared: BTreeSet<String>,
    pub(crate) usage: Usage,
    /// For each resource in `usage`, the most that the object's namespace may use.
    pub(crate) limits: Usage,
}

/// Cluster-scoped objects count as one namespace.
pub(crate) fn namespace(object: &str) -> &str {
    object.split_once('/').map_or("", |(namespace, _)| namespace)
}

impl Stored {
    /// Where a watch has to be to have seen this version. If versions are no numbers, none is used.
    pub(crate) fn position(&self) -> u64 {
        self.version.parse().unwrap_or(0)
    }
}

/// The objects that have a reservation or a wanted key, or use something where an amount is wanted.
/// Each is as it was at some moment after every write whose reservation has been released.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct View {
    /// When the ledger was read.
    pub(crate) now: u64,
    pub(crate) objects: BTreeMap<String, Stored>,
    /// Uids that are gone for good. It may lack some.
    pub(crate) deleted: BTreeSet<String>,
}

/// Why a key or an amount could not be had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    /// The key, or the resource.
    pub(crate) key: String,
    pub(crate) rival: Rival,
    /// The seconds that the reservations in the way have left. Otherwise what is stored is in the way.
    pub(crate) reserved_for: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Rival {
    /// This object has the key.
    Holder(String),
    /// The other objects of the namespace have so much together.
    Others(Amount),
}

/// The outstanding reservations for one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ledger(Vec<Reservation>);

impl Ledger {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The objects with reservations.
    pub(crate) fn objects(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|reservation| reservation.object.as_str())
    }

    /// About the bytes that the reservations of an object's namespace, and all of them, would take with
    /// one more for this wish.
    pub(crate) fn bytes_with(&self, object: &str, wish: &Wish) -> (usize, usize) {
        /// The names of the fields, a uid and the time.
        const FIXED_BYTES: usize = 110;
        const BYTES_PER_AMOUNT: usize = 70;
        let all = self
            .0
            .iter()
            .map(|reservation| (reservation.object.as_str(), &reservation.keys, &reservation.usage))
            .chain([(object, &wish.keys, &wish.usage)]);
        all.fold((0, 0), |(in_namespace, in_all), (name, keys, usage)| {
            let bytes = FIXED_BYTES
                + name.len()
                + usage.len() * BYTES_PER_AMOUNT
                + keys.iter().map(|key| key.len() + 3).sum::<usize>();
            let is_neighbour = namespace(name) == namespace(object);
            (in_namespace + if is_neighbour { bytes } else { 0 }, in_all + bytes)
        })
    }

    /// The objects whose reservations a watch at this position could release by mistake: it may not
    /// show a write that came just in time, or may not have reached the version that is replaced.
    pub(crate) fn beyond_watch(&self, now: u64, position: u64) -> impl Iterator<Item = &str> {
        let is_ahead = move |version: &str| !version.parse().is_ok_and(|at: u64| at <= position);
        let is_beyond = move |reservation: &&Reservation| {
            now >= reservation.expires
                || matches!(&reservation.write, Write::Replaces(version) if is_ahead(version))
        };
        self.0.iter().filter(is_beyond).map(|reservation| reservation.object.as_str())
    }

    /// Releases each reservation whose write has committed, and so is in `view`, or never can.
    /// Returns where a watch has to be to show those writes.
    pub(crate) fn settle(&mut self, view: &View) -> u64 {
        let mut mark = 0;
        self.0.retain(|reservation| {
            let stored = view.objects.get(&reservation.object);
            let may_yet_commit = match &reservation.write {
                Write::Creates(uid) => {
                    !view.deleted.contains(uid) && stored.is_none_or(|s| s.uid != *uid)
                }
                Write::Replaces(version) => stored.is_some_and(|stored| stored.version == *version),
                Write::Unknown => true,
            };
            let stays = may_yet_commit && view.now < reservation.expires;
            mark = mark.max(stored.filter(|_| !stays).map_or(0, Stored::position));
            stays
        });
        mark
    }

    /// Whether a namespace lacks room for an object to use `wanted`. Each other object counts once, at
    /// the greatest of its stored and its reserved usage, since only one of those can come to stand.
    fn shortage(
        &self,
        view: &View,
        object: &str,
        (resource, wanted): (&String, Amount),
        limit: Amount,
    ) -> Option<Conflict> {
        let is_rival = |name: &str| name != object && namespace(name) == namespace(object);
        let of = |usage: &Usage| usage.get(resource).copied().unwrap_or_default();
        let stored = view.objects.iter().filter(|(name, _)| is_rival(name));
        let mut used: BTreeMap<_, _> = stored.map(|(name, it)| (name, of(&it.usage))).collect();
        let fits_beside_stored = used.values().copied().sum::<Amount>() + wanted <= limit;
        let mut seconds = 0;
        for reservation in self.0.iter().filter(|reservation| is_rival(&reservation.object)) {
            let greatest = used.entry(&reservation.object).or_default();
            *greatest = of(&reservation.usage).max(*greatest);
            seconds = seconds.max(reservation.expires.saturating_sub(view.now));
        }
        let taken: Amount = used.into_values().sum();
        (taken + wanted > limit).then(|| Conflict {
            key: resource.clone(),
            rival: Rival::Others(taken),
            reserved_for: fits_beside_stored.then_some(seconds),
        })
    }

    /// Reserves all of a wish or nothing. Writes to one name never block each other: they cannot make
    /// two objects.
    pub(crate) fn reserve(
        &mut self,
        view: &View,
        object: &str,
        wish: &Wish,
        write: &Write,
    ) -> Result<(), Vec<Conflict>> {
        let stored = view.objects.iter().map(|(name, stored)| (name, &stored.keys, None));
        let reserved =
            self.0.iter().map(|r| (&r.object, &r.keys, Some(r.expires.saturating_sub(view.now))));
        let rivals = stored.chain(reserved).filter(|(name, ..)| *name != object);
        let conflict = |key: &String| {
            let may_share =
                |name: &str| wish.shared.contains(key) && namespace(name) == namespace(object);
            let (holder, _, reserved_for) =
                rivals.clone().find(|(name, held, _)| held.contains(key) && !may_share(name))?;
            Some(Conflict { key: key.clone(), rival: Rival::Holder(holder.clone()), reserved_for })
        };
        let shortages = wish.usage.iter().filter_map(|(resource, wanted)| {
            let limit = wish.limits.get(resource).copied().unwrap_or_default();
            self.shortage(view, object, (resource, *wanted), limit)
        });
        let conflicts: Vec<_> = wish.keys.iter().filter_map(conflict).chain(shortages).collect();
        if !conflicts.is_empty() {
            return Err(conflicts);
        }
        let mut new = Reservation {
            object: object.to_owned(),
            keys: wish.keys.clone(),
            usage: wish.usage.clone(),
            write: write.clone(),
            expires: view.now + RESERVATION_SECONDS,
        };
        // A controller that retries a doomed write must not fill the ledger.
        if self.0.iter().filter(|old| old.object == object).count() >= MAX_PER_OBJECT {
            new.write = Write::Unknown;
            for old in self.0.extract_if(.., |old| old.object == object) {
                new.keys.extend(old.keys);
                for (resource, amount) in old.usage {
                    let greatest = new.usage.entry(resource).or_default();
                    *greatest = amount.max(*greatest);
                }
                new.expires = new.expires.max(old.expires);
            }
        }
        self.0.push(new);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(keys: &[&str]) -> Wish {
        Wish { keys: keys.iter().map(ToString::to_string).collect(), ..Wish::default() }
    }

    fn of_ten(count: i64) -> Wish {
        let cpu = |count| Usage::from([("cpu".to_owned(), Amount::ONE.times(count))]);
        Wish { usage: cpu(count), limits: cpu(10), ..Wish::default() }
    }

    #[test]
    fn an_object_counts_once_at_the_most_that_it_may_come_to_use() {
        let (mut ledger, mut view) = (Ledger::default(), View::default());
        let stored = |count| {
            let (uid, version, keys) = Default::default();
            Stored { uid, version, keys, usage: of_ten(count).usage }
        };
        view.objects.extend([("n/a".into(), stored(2)), ("other/a".into(), stored(9))]);
        for retry in 0..100 {
            let wish = of_ten(if retry == 0 { 6 } else { 3 });
            ledger.reserve(&view, "n/a", &wish, &Write::Replaces(retry.to_string())).unwrap();
        }
        let text = serde_json::to_string(&ledger).unwrap();
        assert!(text.contains(r#""usage":{"cpu":"6000000000"}"#), "{text}");
        let mut ledger: Ledger = serde_json::from_str(&text).unwrap();
        for (count, reserved_for) in [(5, Some(RESERVATION_SECONDS)), (9, None)] {
            let lost = ledger.reserve(&view, "n/b", &of_ten(count), &Write::Unknown).unwrap_err();
            let rival = Rival::Others(Amount::ONE.times(6));
            assert_eq!(lost, [Conflict { key: "cpu".into(), rival, reserved_for }]);
        }
        ledger.reserve(&view, "n/b", &of_ten(4), &Write::Unknown).unwrap();
    }

    #[test]
    fn a_shared_key_stays_in_its_namespace_while_anyone_there_has_it_reserved() {
        let (mut ledger, mut view) = (Ledger::default(), View::default());
        let shared = Wish { shared: ["k".into()].into(), ..keys(&["k"]) };
        for name in ["n/a", "n/b"] {
            ledger.reserve(&view, name, &shared, &Write::Creates(name.into())).unwrap();
        }
        view.deleted.insert("n/a".into());
        ledger.settle(&view);
        for (name, wish) in [("other/a", &shared), ("n/c", &keys(&["k"]))] {
            let lost = ledger.reserve(&view, name, wish, &Write::Unknown).unwrap_err();
            assert_eq!(lost[0].rival, Rival::Holder("n/b".into()));
        }
    }

    #[test]
    fn the_stored_format_reads_and_writes_unchanged() {
        let text = r#"[{"object":"a","keys":["k"],"write":{"creates":"u"},"expires":60},{"object":"n/b","keys":["l"],"write":{"replaces":"7"},"expires":61},{"object":"c","keys":["m"],"write":"unknown","expires":62}]"#;
        let ledger: Ledger = serde_json::from_str(text).unwrap();
        assert_eq!(ledger.0[1].write, Write::Replaces("7".into()));
        assert_eq!(serde_json::to_string(&ledger).unwrap(), text);
    }

    #[test]
    fn retries_stay_bounded_and_keep_every_key_to_the_last_expiry() {
        let (mut ledger, mut view) = (Ledger::default(), View::default());
        for retry in 0..100 {
            view.now = retry / 10;
            let wanted = keys(&[if retry == 0 { "first" } else { "later" }]);
            ledger.reserve(&view, "a", &wanted, &Write::Creates(retry.to_string())).unwrap();
            assert!(ledger.0.len() <= MAX_PER_OBJECT);
        }
        view.now = RESERVATION_SECONDS - 1;
        ledger.settle(&view);
        let lost = ledger
            .reserve(&view, "b", &keys(&["first", "free", "later"]), &Write::Unknown)
            .unwrap_err();
        assert_eq!(
            lost.iter().map(|c| (&*c.key, c.rival.clone())).collect::<Vec<_>>(),
            ["first", "later"].map(|key| (key, Rival::Holder("a".into())))
        );

        view.now = RESERVATION_SECONDS + 9;
        ledger.settle(&view);
        assert!(ledger.is_empty());
    }
}
