//! The flags of the management API.

use std::net::SocketAddr;

use anyhow::anyhow;
use clap::Args;
use portcullis_journal::NotifyUrl;

#[derive(Args)]
#[command(next_help_heading = "Management API")]
pub(in crate::serve) struct ManagementOptions {
    /// Refuse every change through the API, for policies that are kept in Git
    #[arg(long)]
    pub(super) read_only: bool,

    /// Begin with an empty store in a data folder that has lost its own. Give it for one start only
    #[arg(long, conflicts_with = "cluster")]
    pub(super) new_store: bool,

    /// Keep rejections in this process alone: neither in the data folder nor in the other replicas
    #[arg(long)]
    pub(super) no_keep_rejections: bool,

    /// POST denials and warnings to this URL, in batches of JSON
    #[arg(long, value_name = "URL", env = "PORTCULLIS_NOTIFY_URL", hide_env_values = true)]
    notify_url: Option<String>,

    /// Where other replicas read this one's decisions, over mutual TLS [default: any port at --listen]
    #[arg(long, value_name = "ADDR", requires = "cluster")]
    pub(super) peer_listen: Option<SocketAddr>,

    /// The address by which they reach that, if it is another
    #[arg(long, value_name = "ADDR", requires = "peer_listen")]
    pub(super) peer_address: Option<SocketAddr>,
}

impl ManagementOptions {
    /// It is not left to clap, whose error would repeat a URL that may hold a secret.
    pub(super) fn notify_url(&self) -> anyhow::Result<Option<NotifyUrl>> {
        let url = self.notify_url.as_deref().map(str::parse).transpose();
        url.map_err(|problem| anyhow!("cannot use --notify-url: {problem}"))
    }
}
