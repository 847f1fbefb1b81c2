//! The settings of vela-core that bear on admission.

use clap::Args;
use portcullis_re2::{Matcher, Pattern};
use portcullis_schema::names::parse_namespace;

#[derive(Args)]
#[group(skip)]
pub(crate) struct Flags {
    /// Give a ComponentDefinition with an empty workload the autodetect type, as KubeVela does
    #[arg(long = "kubevela-autodetect", id = "kubevela_autodetect")]
    pub(crate) autodetect: bool,

    /// Evaluate templates with `cue`, from PATH or PORTCULLIS_CUE, and judge what an Application deploys
    #[arg(long = "kubevela-render", id = "kubevela_render")]
    pub(crate) render: bool,

    /// The namespace of the definitions that every Application may use
    #[arg(long = "kubevela-system-namespace", id = "kubevela_system_namespace")]
    #[arg(value_name = "NAME", default_value = "vela-system", value_parser = parse_namespace)]
    pub(crate) system_namespace: String,

    /// Deny a definition that outputs a kind which is not served, as ValidateResourcesExist does
    #[arg(long = "kubevela-resources-exist", id = "kubevela_resources_exist")]
    pub(crate) resources_exist: bool,

    /// Deny an Application whose sender may not get its definitions, as ValidateDefinitionPermissions does
    #[arg(long = "kubevela-definition-permissions", id = "kubevela_definition_permissions")]
    pub(crate) definition_permissions: bool,

    /// Write the sender's groups into an Application, as AuthenticateApplication does
    #[arg(long = "kubevela-authentication", id = "kubevela_authentication")]
    pub(crate) authentication: bool,

    /// Write the sender's name too. It implies --kubevela-authentication
    #[arg(long = "kubevela-authentication-with-user", id = "kubevela_authentication_with_user")]
    pub(crate) with_user: bool,

    /// Write only the groups that match this, as in vela-core
    #[arg(long = "kubevela-authentication-group-pattern", id = "kubevela_group_pattern")]
    #[arg(value_name = "PATTERN", default_value = "kubevela:*", value_parser = group_pattern)]
    pub(crate) group_pattern: Matcher,

    /// vela-core's own user, whose writes leave an Application's identity as it is
    #[arg(long = "kubevela-controller-user", id = "kubevela_controller_user", value_name = "NAME")]
    #[arg(default_value = "system:serviceaccount:vela-system:kubevela-vela-core")]
    pub(crate) controller_user: String,
}

/// In vela-core it is a regular expression without anchors, in which `*` stands for any text.
fn group_pattern(text: &str) -> Result<Matcher, String> {
    Pattern::parse(&text.replace('*', ".*"))
        .and_then(|pattern| pattern.anywhere())
        .map_err(|error| error.to_string())
}
