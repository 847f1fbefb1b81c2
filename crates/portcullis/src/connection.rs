//! The flags that name a cluster.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use portcullis_cluster::{Api, ConnectError};

#[derive(Args, Clone, Default)]
pub(crate) struct Connection {
    /// The kubeconfig of the cluster [default: as in kubectl]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,

    /// The context in it
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
}

impl Connection {
    pub(crate) async fn connect(&self, call_timeout: Duration) -> Result<Api, ConnectError> {
        Api::connect(self.kubeconfig.as_deref(), self.context.as_deref(), call_timeout).await
    }
}

/// For a command that has a cluster only with `--cluster`.
pub(crate) fn needs_cluster(flag: clap::Arg) -> clap::Arg {
    let is_ours = matches!(flag.get_id().as_str(), "kubeconfig" | "context");
    if is_ours { flag.requires("cluster") } else { flag }
}
