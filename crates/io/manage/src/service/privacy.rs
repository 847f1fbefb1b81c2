//! Who sees the values in a review. The right to list a kind covers what is stored, and a review may
//! hold an object that never was: one that was refused, by us or after us, or sent as a dry run.

use portcullis_cluster::object_path;
use portcullis_journal::{Notice, Outcome, Record};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Value};

use crate::{Caller, Kind, Result, Right};

/// Whether `stored` has all that was `reviewed`. The items of a list lack their kind.
fn is_as_reviewed(stored: Value<'_>, reviewed: Value<'_>) -> bool {
    let has = |stored: Value<'_>, reviewed: Value<'_>, except: &[&str]| {
        reviewed.entries().all(|(key, value)| except.contains(&key) || stored.get(key) == value)
    };
    has(stored, reviewed, &["apiVersion", "kind", "metadata"])
        && has(stored.get("metadata"), reviewed.get("metadata"), &[])
}

impl Caller {
    /// Whoever may write Rules could have a rule quote any object.
    async fn sees_every_review(&self) -> Result<bool> {
        Ok(self.may(&Right::own("create", Kind::Rule, "")).await?
            || self.may(&Right::own("update", Kind::Rule, "")).await?)
    }

    /// The object of a delete is the stored one.
    async fn sees_review_of(&self, notice: &Notice) -> Result<bool> {
        Ok(notice.operation == "DELETE"
            || notice.user == self.user().name
            || self.sees_every_review().await?)
    }

    /// Those that the caller may see, without the messages that are not for them. A write that we have
    /// admitted may have been refused after us.
    pub(super) async fn visible_notices(&self, notices: Vec<Notice>) -> Result<Vec<Notice>> {
        let mut visible = self.keep_visible(notices, Right::to_see).await?;
        for notice in &mut visible {
            if !self.sees_review_of(notice).await? {
                notice.withhold_values();
            }
        }
        Ok(visible)
    }

    /// The record as far as the caller may see it.
    pub(super) async fn visible_record(&self, record: Record) -> Result<Option<Record>> {
        let Some(mut record) =
            self.keep_visible(vec![record], |record| Right::to_see(&record.notice)).await?.pop()
        else {
            return Ok(None);
        };
        if !self.sees_review_of(&record.notice).await? && !self.finds_stored(&record).await {
            record.notice.withhold_values();
            record.review = None;
        }
        if let Some(own) = self.team() {
            let messages = record.notice.violations.iter_mut().flat_map(|one| &mut one.message);
            messages.for_each(|message| portcullis_engine::withhold_holder(message, own));
        }
        Ok(Some(record))
    }

    /// The records whose requests the caller may have replayed, and whether others were left out.
    pub(super) async fn replayable(&self, records: Vec<Record>) -> Result<(Vec<Record>, bool)> {
        let mut visible =
            self.keep_visible(records, |record| Right::to_see(&record.notice)).await?;
        let count = visible.len();
        if !self.sees_every_review().await? {
            visible.retain(|record| record.notice.user == self.user().name);
        }
        let is_partial = visible.len() < count;
        Ok((visible, is_partial))
    }

    /// Whether the caller can read the review's object in the cluster anyway.
    async fn finds_stored(&self, Record { notice, review }: &Record) -> bool {
        let (Some(api), Some(review)) = (self.api(), review) else { return false };
        let request = &review["request"];
        let Some(gvk) = Gvk::parse(&notice.api_version, &notice.kind) else { return false };
        let was_not_stored =
            notice.dry_run || (notice.outcome == Outcome::Denied && !notice.shadow);
        // An update shows what it replaced, which someone may have taken out for a reason.
        if was_not_stored
            || notice.operation != "CREATE"
            || !notice.subresource.is_empty()
            || notice.name.is_empty()
        {
            return false;
        }
        let resource = Resource::new(gvk, &notice.resource, Scope::Namespaced);
        let name =
            percent_encoding::utf8_percent_encode(&notice.name, percent_encoding::NON_ALPHANUMERIC);
        let path = object_path(&resource, &notice.namespace, "");
        let listed = api.get(&format!("{path}?fieldSelector=metadata.name%3D{name}")).await;
        let (listed, reviewed) =
            (listed.ok().flatten().unwrap_or_default(), Document::from(&request["object"]));
        listed.root().get("items").items().any(|stored| is_as_reviewed(stored, reviewed.root()))
    }
}
