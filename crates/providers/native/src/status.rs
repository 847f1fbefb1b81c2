//! The Ready condition, and the controller that writes it.

use std::sync::OnceLock;
use std::time::SystemTime;

use portcullis_admission::{Controller, Correction, Kind, Plan, Snapshot, Standing};
use portcullis_schema::Resource;
use portcullis_value::Value;
use serde_json::{Value as Json, json};

use crate::kinds::resources;
use crate::source_copy;

/// The status that an object should have, without a Rule's copy of its Policy. What else `current`, its
/// stored status or `null`, holds is kept, and so is the time of the last transition.
pub fn status(standing: &Standing, current: Value<'_>, now: SystemTime) -> Json {
    let state = standing.state(now);
    let message = standing.message(now);
    let word = if state.is_ready() { "True" } else { "False" };
    let (ready, others): (Vec<_>, Vec<_>) = current
        .get("conditions")
        .items()
        .partition(|condition| condition.get("type").text() == "Ready");
    let unchanged = ready.first().filter(|ready| ready.get("status").text() == word);
    let since = unchanged.and_then(|ready| ready.get("lastTransitionTime").as_str());
    let now = || format!("{:.0}", jiff::Timestamp::try_from(now).unwrap_or_default());
    let mut ready = json!({
        "type": "Ready",
        "status": word,
        "reason": state.as_str(),
        "message": message,
        "lastTransitionTime": since.map_or_else(now, str::to_owned),
    });
    let kept = current.entries().filter(|(key, _)| *key != source_copy::FIELD);
    let mut status: Json = kept.map(|(key, value)| (key, value.to_json())).collect();
    if let Some(generation) = standing.object.root().at(&["metadata", "generation"]).as_int() {
        ready["observedGeneration"] = generation.into();
        status["observedGeneration"] = generation.into();
    }
    status["conditions"] =
        [ready].into_iter().chain(others.into_iter().map(Value::to_json)).collect();
    status
}

/// Writes the status of the objects that it was made from.
pub(crate) struct StatusWriter {
    /// In order of kind and name.
    standings: Vec<Standing>,
    /// Those that were loaded with another status than they should have, or can expire. Any change to
    /// one of the others leads to a new writer.
    unsettled: OnceLock<Vec<usize>>,
}

impl StatusWriter {
    pub(crate) fn new(standings: Vec<Standing>) -> Self {
        Self { standings, unsettled: OnceLock::new() }
    }

    /// The status that an object should have, unless it has it.
    fn lacking(&self, standing: &Standing, stored: Value<'_>, now: SystemTime) -> Option<Json> {
        let mut wanted = status(standing, stored.get("status"), now);
        if Kind::of(&standing.object.gvk) == Some(Kind::Rule)
            && let Some(copy) = source_copy::wanted(stored, &self.standings)
        {
            wanted[source_copy::FIELD] = copy;
        }
        (wanted != stored.get("status").to_json()).then_some(wanted)
    }
}

impl Controller for StatusWriter {
    fn reads(&self) -> Vec<Resource> {
        resources()
    }

    fn writes(&self) -> Vec<Resource> {
        self.reads()
    }

    fn runs_in_shadow(&self) -> bool {
        true
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let unsettled = self.unsettled.get_or_init(|| {
            let is_unsettled = |position: &usize| {
                let standing = &self.standings[*position];
                standing.remarks.expires.is_some()
                    || self.lacking(standing, *standing.object.root(), snapshot.now).is_some()
            };
            (0..self.standings.len()).filter(is_unsettled).collect()
        });
        let correction = |position: &usize| {
            let standing = &self.standings[*position];
            let identity = standing.object.identity();
            let stored = snapshot.inventory.get(&identity)?.root();
            // For another version of the object, another writer is on its way.
            let is_as_loaded = [&["metadata", "uid"][..], &["metadata", "generation"], &["spec"]]
                .into_iter()
                .all(|path| stored.at(path) == standing.object.document.root().at(path));
            let wanted = self.lacking(standing, stored, snapshot.now).filter(|_| is_as_loaded)?;
            let mut object = stored.to_json();
            object["status"] = wanted;
            Some((identity, Correction::ReplaceStatus(object)))
        };
        Plan { corrections: unsettled.iter().filter_map(correction).collect(), ..Plan::default() }
    }
}
