//! Who has lately asked for which change. That counts only once exactly this change is stored.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use portcullis_admission::{Operation, Request};
use portcullis_value::{cut, digest};

use super::content_of;
use super::revisions::digest_of;

const MAX_REVIEWS: usize = 4096;
const MAX_NAME_BYTES: usize = 320;
/// Longer than any request lasts, with time for a watch to catch up.
const LIFETIME: Duration = Duration::from_secs(300);

/// The latest reviews of our own resources.
#[derive(Default)]
pub struct Authors(Mutex<VecDeque<(Instant, String, String)>>);

fn key(uid: &str, replaced_version: &str, content_digest: &str) -> String {
    digest(&format!("{uid}/{replaced_version}/{content_digest}"), 16)
}

impl Authors {
    pub(crate) fn hear(&self, request: &Request<'_>) {
        let (old, user) = (request.old_object, request.user.get("username").text());
        let uid = old.present().unwrap_or(request.object).at(&["metadata", "uid"]).text();
        if request.dry_run || !request.subresource.is_empty() || uid.is_empty() || user.is_empty() {
            return;
        }
        let key = match request.operation {
            // With a finalizer, other versions come between the request and the end.
            Operation::Delete => key(uid, "", ""),
            _ => {
                let replaced = old.at(&["metadata", "resourceVersion"]).text();
                key(uid, replaced, &digest_of(&content_of(request.object)))
            }
        };
        let mut reviews = self.0.lock();
        if reviews.len() == MAX_REVIEWS {
            reviews.pop_front();
        }
        reviews.push_back((Instant::now(), key, cut(user, MAX_NAME_BYTES)));
    }

    /// At most two, since that is already one too many. A creation and a deletion replace no version.
    pub(super) fn of(
        &self,
        uid: &str,
        replaced_version: &str,
        content_digest: &str,
    ) -> Vec<String> {
        let (wanted, reviews) = (key(uid, replaced_version, content_digest), self.0.lock());
        let fitting =
            reviews.iter().filter(|(at, key, _)| *key == wanted && at.elapsed() < LIFETIME);
        let mut users: Vec<_> = fitting.map(|(_, _, user)| user.clone()).collect();
        users.dedup();
        users.truncate(2);
        users
    }
}
