//! Model-checks the protocol: the real [`Ledger`] between a modelled API server and modelled replicas.
//!
//! Every request runs the protocol on its own, which covers any number of replicas, and may stop at
//! any step, which covers a crash. An admitted write commits at any time up to its deadline, or
//! never. A watch has seen all deletions or none. Where the watch stands in for a list, it may be at
//! any resource version from the mark on.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{Amount, Usage};
use stateright::{Checker, HasDiscoveries, Model, Property};

use super::ledger::{Ledger, RESERVATION_SECONDS, Stored, View, Wish, Write};

/// Time moves in halves of a reservation.
const TICK: u64 = RESERVATION_SECONDS / 2;

/// A way to get the protocol wrong. The checker must catch each.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    ListBeforeReading,
    WriteWithoutComparing,
    CommitAfterExpiry,
    RetriesShareAReservation,
    WatchBehindTheMark,
    ExpireOnTheWatch,
    SettleUpdatesOnTheWatch,
    ReserveOnlyTheIncrease,
}

/// A request to create the object, or to update it if it exists, so that it holds these keys and uses so
/// much.
type Request = (&'static str, &'static [&'static str], i64);

/// The most that all objects may use together.
const LIMIT: i64 = 3;

struct Protocol {
    stored: &'static [Request],
    requests: &'static [Request],
    has_sweeper: bool,
    uses_watch: bool,
    max_ticks: u64,
    flaw: Option<Flaw>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Attempt {
    /// `None` for the sweeper.
    write: Option<(Write, Wish)>,
    deadline: u64,
    /// The ledger, its version, the time and the mark.
    read: Option<(Ledger, u8, u64, u64)>,
    listed: Option<(BTreeMap<String, Stored>, BTreeSet<String>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Unsent,
    Claiming(Attempt),
    Admitted { write: Write, deadline: u64 },
    Refused,
    Over,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct World {
    now: u64,
    ledger: Ledger,
    ledger_version: u8,
    mark: u64,
    objects: BTreeMap<String, Stored>,
    /// The objects at each earlier resource version, if a watch is used.
    history: Vec<BTreeMap<String, Stored>>,
    deleted: BTreeSet<String>,
    phases: Vec<Phase>,
}

#[derive(Clone, Debug, PartialEq)]
enum Event {
    Tick,
    Delete(String),
    Advance(usize),
    AdvanceWithLaggingWatch(usize),
    /// The request looks at a watch that is at this earlier resource version.
    LookBack(usize, usize),
}

fn keys(keys: &[&str]) -> BTreeSet<String> {
    keys.iter().map(ToString::to_string).collect()
}

fn usage(count: i64) -> Usage {
    Usage::from_iter((count > 0).then(|| ("cpu".to_owned(), Amount::ONE.times(count))))
}

impl Protocol {
    /// What a request adds to the object that it replaces.
    fn wish(&self, (_, wanted, count): &Request, old: Option<&Stored>) -> Wish {
        let had = (1..=LIMIT).find(|had| old.is_some_and(|old| old.usage == usage(*had)));
        let reserved = match had.unwrap_or(0) {
            had if *count <= had => 0,
            had if self.flaw == Some(Flaw::ReserveOnlyTheIncrease) => count - had,
            _ => *count,
        };
        let keys = &keys(wanted) - &old.map(|old| old.keys.clone()).unwrap_or_default();
        Wish { keys, usage: usage(reserved), limits: usage(LIMIT), ..Wish::default() }
    }

    /// Ends the present resource version, and returns the next.
    fn revise(&self, world: &mut World) -> Option<usize> {
        self.uses_watch.then(|| {
            world.history.push(world.objects.clone());
            world.history.len()
        })
    }

    /// The watch's objects, with those read live that it cannot vouch for.
    fn look_back(&self, world: &World, attempt: &mut Attempt, position: usize) -> Option<()> {
        let (ledger, _, now, mark) = attempt.read.as_ref()?;
        if (position as u64) < *mark && self.flaw != Some(Flaw::WatchBehindTheMark) {
            return None;
        }
        let mut objects = world.history[position].clone();
        let doubtful = match self.flaw {
            Some(Flaw::ExpireOnTheWatch) => ledger.beyond_watch(0, position as u64),
            Some(Flaw::SettleUpdatesOnTheWatch) => ledger.beyond_watch(*now, u64::MAX),
            _ => ledger.beyond_watch(*now, position as u64),
        };
        let wanted = attempt.write.as_ref().map(|(_, wish)| wish.keys.clone()).unwrap_or_default();
        let holders = objects.iter().filter(|(_, stored)| !stored.keys.is_disjoint(&wanted));
        let holders: Vec<_> = holders.map(|(name, _)| name.clone()).collect();
        for name in doubtful.map(String::from).chain(holders) {
            objects.remove(&name);
            objects.extend(world.objects.get(&name).map(|stored| (name, stored.clone())));
        }
        attempt.listed = Some((objects, BTreeSet::new()));
        Some(())
    }

    fn advance(&self, world: &mut World, index: usize, sees_deletions: bool) -> Option<Phase> {
        let request = self.requests.get(index);
        Some(match world.phases[index].clone() {
            Phase::Unsent => {
                let lateness =
                    if self.flaw == Some(Flaw::CommitAfterExpiry) { 2 * TICK } else { TICK };
                let write = request.map(|request| match world.objects.get(request.0) {
                    Some(old) => {
                        (Write::Replaces(old.version.clone()), self.wish(request, Some(old)))
                    }
                    None => (Write::Creates(index.to_string()), self.wish(request, None)),
                });
                let deadline = world.now + lateness;
                match write {
                    Some((write, added)) if added.keys.is_empty() && added.usage.is_empty() => {
                        Phase::Admitted { write, deadline }
                    }
                    write => Phase::Claiming(Attempt { write, deadline, read: None, listed: None }),
                }
            }
            Phase::Claiming(attempt) => self.claim(world, request, attempt, sees_deletions),
            Phase::Admitted { write, deadline } if world.now <= deadline => {
                let (name, wanted, count) = request?;
                let uid = match (write, world.objects.get(*name)) {
                    (Write::Creates(uid), None) => uid,
                    (Write::Replaces(version), Some(old)) if old.version == version => {
                        old.uid.clone()
                    }
                    _ => return None,
                };
                let version = self.revise(world).unwrap_or(index + 1).to_string();
                let stored = Stored { uid, version, keys: keys(wanted), usage: usage(*count) };
                world.objects.insert(name.to_string(), stored);
                Phase::Over
            }
            Phase::Admitted { .. } | Phase::Refused | Phase::Over => return None,
        })
    }

    /// One step of what the keeper does: read, list, or write.
    fn claim(
        &self,
        world: &mut World,
        request: Option<&Request>,
        mut attempt: Attempt,
        sees_deletions: bool,
    ) -> Phase {
        let lists_first = self.flaw == Some(Flaw::ListBeforeReading);
        match (attempt.read.clone(), attempt.listed.clone()) {
            (None, listed) if listed.is_some() || !lists_first => {
                attempt.read =
                    Some((world.ledger.clone(), world.ledger_version, world.now, world.mark));
            }
            (None, _) | (_, None) => {
                let deleted = if sees_deletions { world.deleted.clone() } else { BTreeSet::new() };
                attempt.listed = Some((world.objects.clone(), deleted));
            }
            (Some((mut ledger, version, now, mark)), Some((objects, deleted))) => {
                let view = View { now, objects, deleted };
                let mark = mark.max(ledger.settle(&view));
                let mut next = Phase::Over;
                if let Some(((name, ..), (write, added))) = request.zip(attempt.write.clone()) {
                    let is_shared = self.flaw == Some(Flaw::RetriesShareAReservation)
                        && ledger.clone().reserve(&view, "someone else", &added, &write).is_err();
                    let mut extended = ledger.clone();
                    if extended.reserve(&view, name, &added, &write).is_err() {
                        return Phase::Refused;
                    }
                    ledger = if is_shared { ledger } else { extended };
                    next = Phase::Admitted { write, deadline: attempt.deadline };
                }
                if version == world.ledger_version || self.flaw == Some(Flaw::WriteWithoutComparing)
                {
                    (world.ledger, world.ledger_version) = (ledger, world.ledger_version + 1);
                    world.mark = if self.uses_watch { mark } else { 0 };
                    return next;
                }
                (attempt.read, attempt.listed) = (None, None);
            }
        }
        Phase::Claiming(attempt)
    }
}

impl Model for Protocol {
    type State = World;
    type Action = Event;

    fn init_states(&self) -> Vec<World> {
        let stored = |(name, held, count): &Request| {
            (
                name.to_string(),
                Stored {
                    uid: name.to_string(),
                    version: "0".into(),
                    keys: keys(held),
                    usage: usage(*count),
                },
            )
        };
        vec![World {
            now: 0,
            ledger: Ledger::default(),
            ledger_version: 0,
            mark: 0,
            history: Vec::new(),
            objects: self.stored.iter().map(stored).collect(),
            deleted: BTreeSet::new(),
            phases: vec![Phase::Unsent; self.requests.len() + usize::from(self.has_sweeper)],
        }]
    }

    fn actions(&self, world: &World, events: &mut Vec<Event>) {
        events.extend((world.now < self.max_ticks * TICK).then_some(Event::Tick));
        events.extend(world.objects.keys().cloned().map(Event::Delete));
        for (index, phase) in world.phases.iter().enumerate() {
            events.push(Event::Advance(index));
            if matches!(phase, Phase::Claiming(Attempt { listed: None, .. }))
                && !world.deleted.is_empty()
            {
                events.push(Event::AdvanceWithLaggingWatch(index));
            }
            if matches!(phase, Phase::Claiming(Attempt { listed: None, .. })) {
                events.extend((0..world.history.len()).map(|at| Event::LookBack(index, at)));
            }
        }
    }

    fn next_state(&self, world: &World, event: Event) -> Option<World> {
        let mut world = world.clone();
        match event {
            Event::Tick => world.now += TICK,
            Event::Delete(name) => {
                self.revise(&mut world);
                world.deleted.insert(world.objects.remove(&name)?.uid);
            }
            Event::LookBack(index, position) => {
                let Phase::Claiming(mut attempt) = world.phases[index].clone() else { return None };
                self.look_back(&world, &mut attempt, position)?;
                world.phases[index] = Phase::Claiming(attempt);
            }
            Event::Advance(index) => world.phases[index] = self.advance(&mut world, index, true)?,
            Event::AdvanceWithLaggingWatch(index) => {
                world.phases[index] = self.advance(&mut world, index, false)?
            }
        }
        Some(world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("no key is held twice", |_, world: &World| {
                let mut seen = BTreeSet::new();
                world.objects.values().flat_map(|object| &object.keys).all(|key| seen.insert(key))
            }),
            Property::always("no more is used than the limit", |_, world: &World| {
                let used = world.objects.values().flat_map(|object| object.usage.values());
                used.copied().sum::<Amount>() <= Amount::ONE.times(LIMIT)
            }),
            Property::always("not every contender loses", |protocol: &Self, world: &World| {
                !protocol.stored.is_empty()
                    || world.phases[..protocol.requests.len()]
                        .iter()
                        .any(|phase| *phase != Phase::Refused)
            }),
            Property::sometimes("a contender loses", |_, world: &World| {
                world.phases.contains(&Phase::Refused)
            }),
            Property::sometimes("every write is stored in turn", |_, world: &World| {
                world.phases.iter().all(|phase| *phase == Phase::Over)
            }),
        ]
    }
}

const RIVALS: Protocol = Protocol {
    stored: &[],
    requests: &[("a", &["k"], 0), ("b", &["k"], 0)],
    has_sweeper: true,
    uses_watch: false,
    max_ticks: 2,
    flaw: None,
};
const RETRY: Protocol = Protocol {
    requests: &[("a", &["k"], 0), ("a", &["k"], 0), ("b", &["k"], 0)],
    has_sweeper: false,
    ..RIVALS
};
const SEVERAL_KEYS: Protocol = Protocol {
    requests: &[("a", &["k", "l"], 0), ("b", &["l", "m"], 0), ("c", &["m", "k"], 0)],
    max_ticks: 0,
    ..RETRY
};
const UPDATES: Protocol = Protocol {
    stored: &[("a", &["k"], 0)],
    requests: &[("a", &["k", "l"], 0), ("a", &[], 0), ("b", &["k", "l"], 0)],
    ..RETRY
};

const WATCHED_RIVALS: Protocol = Protocol { uses_watch: true, ..RIVALS };
const WATCHED_UPDATES: Protocol = Protocol {
    stored: &[("a", &[], 0)],
    requests: &[("a", &[], 0), ("a", &["k"], 0), ("b", &["k"], 0)],
    uses_watch: true,
    max_ticks: 0,
    ..RETRY
};

const AMOUNTS: Protocol = Protocol { requests: &[("a", &[], 2), ("b", &[], 2)], ..RIVALS };
const WATCHED_AMOUNTS: Protocol = Protocol { uses_watch: true, ..AMOUNTS };
/// Either of the first two may come to stand.
const RETRIED_AMOUNTS: Protocol =
    Protocol { requests: &[("a", &[], 2), ("a", &[], 1), ("b", &[], 2)], ..RETRY };
const GROWTH: Protocol = Protocol {
    stored: &[("a", &[], 2)],
    requests: &[("a", &[], 1), ("a", &[], 3), ("b", &[], 1)],
    ..WATCHED_UPDATES
};

#[test]
fn no_interleaving_stores_a_key_twice_or_passes_a_limit() {
    let of_keys = [RIVALS, RETRY, SEVERAL_KEYS, UPDATES, WATCHED_RIVALS, WATCHED_UPDATES];
    for protocol in of_keys.into_iter().chain([WATCHED_AMOUNTS, RETRIED_AMOUNTS, GROWTH]) {
        let checker = protocol.checker().threads(2).spawn_dfs().join();
        println!("{} states", checker.unique_state_count());
        checker.assert_properties();
    }
}

#[test]
fn each_safeguard_is_needed() {
    for (protocol, flaw) in [
        (RIVALS, Flaw::ListBeforeReading),
        (RIVALS, Flaw::WriteWithoutComparing),
        (RIVALS, Flaw::CommitAfterExpiry),
        (RETRY, Flaw::RetriesShareAReservation),
        (WATCHED_RIVALS, Flaw::WatchBehindTheMark),
        (WATCHED_RIVALS, Flaw::ExpireOnTheWatch),
        (WATCHED_UPDATES, Flaw::SettleUpdatesOnTheWatch),
        (AMOUNTS, Flaw::ListBeforeReading),
        (AMOUNTS, Flaw::WriteWithoutComparing),
        (AMOUNTS, Flaw::CommitAfterExpiry),
        (WATCHED_AMOUNTS, Flaw::WatchBehindTheMark),
        (WATCHED_AMOUNTS, Flaw::ExpireOnTheWatch),
        (GROWTH, Flaw::ReserveOnlyTheIncrease),
    ] {
        let has_amounts = protocol.requests.iter().any(|(.., count)| *count > 0);
        let broken =
            if has_amounts { "no more is used than the limit" } else { "no key is held twice" };
        let checker = Protocol { flaw: Some(flaw), ..protocol }.checker();
        let checker = checker.finish_when(HasDiscoveries::AnyFailures).spawn_dfs().join();
        assert!(checker.discovery(broken).is_some(), "{flaw:?} went unnoticed");
    }
}
