//! Gives a project's own webhook back what an installation has taken over.

use std::time::Duration;

use anyhow::Context;

use super::site::{Site, say};
use crate::rule_options::RuleOptions;

const TRIES: usize = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(300);

/// All that these flags do not take over.
pub(super) async fn try_to_give_back(
    site: &Site,
    flags: &RuleOptions,
    is_dry_run: bool,
) -> anyhow::Result<()> {
    for takeover in flags.engine()?.built_in.takeovers.iter().filter(|takeover| !takeover.is_on) {
        let (webhook, server) = (takeover.webhook, site.api.server());
        let restored = portcullis_cluster::give_back(&site.api, takeover, is_dry_run).await;
        let verb = if is_dry_run { "would be given" } else { "given" };
        for title in
            restored.with_context(|| format!("cannot give back to {webhook} in {server}"))?
        {
            say(&format!("{title} {verb} back to {webhook}"));
        }
    }
    Ok(())
}

/// A leader may write the same objects, and the API server takes a moment to drop a deleted webhook.
pub(super) async fn give_back(site: &Site, flags: &RuleOptions) -> anyhow::Result<()> {
    for _ in 1..TRIES {
        if try_to_give_back(site, flags, false).await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
    try_to_give_back(site, flags, false).await
}
