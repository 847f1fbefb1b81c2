//! A controller tries again and again, under new names and at any replica. That is one entry with a count.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;
use std::time::Duration;

use crate::Notice;

/// Kubernetes' controllers back off for at most 17 minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// With a random key, so that nobody can make two different denials look alike.
static HASHING: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// The id of the first try. That of a retry is its own time before this.
pub fn origin(id: &str) -> &str {
    id.split_once('-').map(|(_, rest)| rest).filter(|rest| rest.contains('-')).unwrap_or(id)
}

/// Equal for the same user's same request with the same violations.
pub(crate) fn series_of(notice: &Notice) -> u64 {
    let mut hasher = HASHING.build_hasher();
    let Notice { user, operation, group, resource, subresource, kind, namespace, name, .. } =
        notice;
    (user, operation, group, resource, subresource, kind, namespace).hash(&mut hasher);
    (notice.subject(), notice.outcome, notice.shadow, notice.dry_run).hash(&mut hasher);
    let is_generated = !name.is_empty() && notice.subject() != name;
    for breach in &notice.violations {
        (&breach.rule, breach.action.as_str(), &breach.field).hash(&mut hasher);
        let message = breach.message.as_deref().unwrap_or("");
        match is_generated {
            true => message.split(name.as_str()).for_each(|part| part.hash(&mut hasher)),
            false => message.hash(&mut hasher),
        }
    }
    hasher.finish()
}

impl Notice {
    /// The name, or what it begins with if each try has another.
    pub(crate) fn subject(&self) -> &str {
        let is_named = self.generate_name.is_empty() || self.operation != "CREATE";
        if is_named { &self.name } else { &self.generate_name }
    }

    /// The time of the first try.
    pub fn began(&self) -> &str {
        self.first_time.as_deref().unwrap_or(&self.time)
    }

    /// Whether it came soon enough after an `earlier` one of its series.
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        let times = [self.began(), &earlier.time].map(humantime::parse_rfc3339);
        let [Ok(began), Ok(last)] = times else { return false };
        began.duration_since(last).unwrap_or_default() <= LONGEST_PAUSE
    }

    pub(crate) fn count_in(&mut self, earlier: &Self) {
        self.count = self.count.saturating_add(earlier.count);
        self.first_time = Some(self.began().min(earlier.began()).to_owned());
    }

    /// Takes the count of the entry among `folded` that it is part of.
    pub fn count_as_in(&mut self, folded: &[Self]) {
        let series = series_of(self);
        let is_whole = |whole: &&Self| {
            whole.id >= self.id && whole.began() <= self.began() && series_of(whole) == series
        };
        if let Some(whole) = folded.iter().find(is_whole) {
            (self.count, self.first_time) = (whole.count, whole.first_time.clone());
        }
    }
}

/// Makes one list of those of several replicas, newest first. They hold copies of each other's notices.
pub fn fold(mut notices: Vec<Notice>) -> Vec<Notice> {
    notices.sort_by(|a, b| b.id.cmp(&a.id));
    let (mut folded, mut origins, mut places) =
        (Vec::<Notice>::new(), HashSet::new(), HashMap::new());
    for notice in notices {
        if !origins.insert(origin(&notice.id).to_owned()) {
            continue;
        }
        let series = series_of(&notice);
        match places.get(&series).and_then(|place: &usize| folded.get_mut(*place)) {
            Some(later) if later.follows(&notice) => later.count_in(&notice),
            _ => {
                places.insert(series, folded.len());
                folded.push(notice);
            }
        }
    }
    folded
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;

    pub(crate) fn denial(replica: &str, name: &str, generate_name: &str, second: u64) -> Notice {
        let time = std::time::UNIX_EPOCH + Duration::from_secs(second);
        let notice = json!({
            "id": format!("{second:014x}-{replica}"), "replica": replica, "stage": "validate",
            "time": humantime::format_rfc3339_millis(time).to_string(), "outcome": "denied",
            "shadow": false, "dryRun": false, "user": "ann", "groups": [], "operation": "CREATE",
            "apiVersion": "v1", "kind": "Pod", "group": "", "resource": "pods", "subresource": "",
            "namespace": "shop", "name": name, "generateName": generate_name, "omitted": 0,
            "violations": [{"policy": "p", "rule": "r", "action": "deny", "field": "spec", "message": format!("spec: not {name}")}],
            "replayable": false,
        });
        serde_json::from_value(notice).unwrap()
    }

    #[test]
    fn only_the_same_request_with_the_same_answer_is_a_retry() {
        let changes: [fn(&mut Notice); 6] = [
            |notice| notice.user = "bob".into(),
            |notice| notice.namespace = "bank".into(),
            |notice| notice.dry_run = true,
            |notice| notice.generate_name = "cart-".into(),
            |notice| notice.violations[0].rule = "other".into(),
            |notice| notice.violations[0].message = Some("other".into()),
        ];
        let first = denial("a", "web-1", "web-", 0);
        for change in changes {
            let mut second = denial("b", "web-2", "web-", 60);
            assert_eq!(fold(vec![first.clone(), second.clone()]).len(), 1);
            change(&mut second);
            assert_eq!(fold(vec![first.clone(), second]).len(), 2);
        }
    }

    #[test]
    fn copies_count_once_and_a_long_pause_begins_a_new_entry() {
        let tries = [("a", 0), ("a", 0), ("b", 3000), ("c", 6000), ("a", 20_000)];
        let folded = fold(tries.map(|(replica, at)| denial(replica, "web", "", at)).into());
        let spans = folded.iter().map(|notice| (&notice.began()[11..16], notice.count));
        assert_eq!(Vec::from_iter(spans), [("05:33", 1), ("00:00", 3)]);
    }
}
