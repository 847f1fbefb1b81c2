//! Seeded choices.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value as Json;

pub(super) struct Dice(StdRng);

impl Dice {
    /// `PORTCULLIS_SEED` tries other cases than the usual ones.
    pub(super) fn new(stream: u64) -> Self {
        let seed = std::env::var("PORTCULLIS_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap());
        Self(StdRng::seed_from_u64(seed * 100 + stream))
    }

    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.0.random_range(0..100) < percent
    }

    pub(super) fn up_to(&mut self, most: usize) -> usize {
        self.0.random_range(0..=most)
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.0).unwrap().clone()
    }

    /// One item of a list.
    pub(super) fn among(&mut self, choices: &Json) -> Json {
        self.pick(choices.as_array().unwrap())
    }

    /// For each key of a map of lists, by chance, one item of its list.
    pub(super) fn some_of(&mut self, percent: u32, choices: &Json) -> Json {
        let mut chosen = serde_json::Map::new();
        for (key, list) in choices.as_object().unwrap() {
            if self.chance(percent) {
                chosen.insert(key.clone(), self.among(list));
            }
        }
        Json::Object(chosen)
    }
}

pub(super) fn merged(mut base: Json, more: &Json) -> Json {
    json_patch::merge(&mut base, more);
    base
}
