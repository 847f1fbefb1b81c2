//! The fetchers of facts about images.

use std::sync::Arc;

use clap::Command;
use portcullis_provider::{Fetcher, Settings};

use crate::network::Network;

pub(crate) fn add_flags(command: Command) -> Command {
    command
}

pub(crate) fn fetchers(
    _network: &Arc<Network>,
    _settings: &Settings<'_>,
) -> Result<Vec<Arc<dyn Fetcher>>, clap::Error> {
    Ok(Vec::new())
}
