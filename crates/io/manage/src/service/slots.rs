//! Limits on what is going on at once, of which no team can take all.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Code, Result};

pub(super) struct Limits {
    pub(super) all: usize,
    pub(super) all_teams: usize,
    pub(super) one_team: usize,
    pub(super) refusal: &'static str,
}

/// For each slot that is taken, the namespace of its team, if it is a team's.
type Taken = Arc<Mutex<Vec<Option<String>>>>;

pub(super) struct Slots {
    limits: Limits,
    taken: Taken,
}

/// It is free again once this is dropped.
pub(super) struct Slot {
    team: Option<String>,
    taken: Taken,
}

impl Slots {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, taken: Taken::default() }
    }

    pub(super) fn take(&self, team: Option<&str>) -> Result<Slot> {
        let (limits, mut taken) = (&self.limits, self.taken.lock());
        let has_share = |own: &str| {
            taken.iter().flatten().count() < limits.all_teams
                && taken.iter().flatten().filter(|team| *team == own).count() < limits.one_team
        };
        if taken.len() >= limits.all || !team.is_none_or(has_share) {
            return Err(Code::TooManyRequests.because(limits.refusal));
        }
        let team = team.map(str::to_owned);
        taken.push(team.clone());
        Ok(Slot { team, taken: self.taken.clone() })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        if let Some(place) = taken.iter().position(|team| *team == self.team) {
            taken.swap_remove(place);
        }
    }
}

#[test]
fn a_team_leaves_room_for_other_teams_and_all_teams_for_administrators() {
    let slots = Slots::new(Limits { all: 4, all_teams: 3, one_team: 2, refusal: "too many" });
    let callers =
        [Some("shop"), Some("shop"), Some("shop"), Some("bank"), Some("post"), None, None];
    let taken = callers.map(|team| slots.take(team));
    let refusals = taken.each_ref().map(|slot| slot.as_ref().err().map_or("", |it| &*it.message));
    assert_eq!(refusals, ["", "", "too many", "", "too many", "", "too many"]);
    let [first, _others @ ..] = taken;
    drop(first);
    assert!(slots.take(Some("shop")).is_ok());
}
