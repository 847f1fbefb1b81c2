//! The names of what an installation keeps in a cluster. `install` and `serve` agree through these.

/// The Deployment, Service, ServiceAccount, roles and bindings.
pub const APP: &str = "portcullis";
/// Both webhook configurations. Mutating ones run in order of name, and ours has to see an
/// object before the webhook of a project that we guard does.
pub const WEBHOOKS: &str = "00-portcullis";
/// The Secret with the certificate authority and the path secret.
pub const KEYRING: &str = "portcullis-keyring";
/// The Lease of the leader.
pub const LEADER: &str = "portcullis-leader";
/// The Lease on which replicas leave their addresses for each other.
pub const PEERS: &str = "portcullis-peers";
/// The Lease with the reservations of unique keys and of quota.
pub const CLAIMS: &str = "portcullis-claims";
/// How many Leases the record of [`generated`] objects may take. They are made when they are needed.
pub const GENERATED_LEASES: usize = 32;
/// In each namespace, the ServiceAccount whose rights a namespaced policy generates with. It need not exist.
pub const TEAM_ACCOUNT: &str = "portcullis-generation";
/// On the ClusterRole: the resources that generating rules may write, with commas between them.
pub const WRITES_ANNOTATION: &str = "portcullis.dev/allow-write";
/// The ClusterRole that gathers the rights which users' rules need.
pub const READER: &str = "portcullis-reader";
/// On a ClusterRole, with the value `true`: its rights go to [`READER`].
pub const READER_LABEL: &str = "portcullis.dev/aggregate-to-reader";
/// On a webhook configuration: the namespace of the installation that may fill it in.
pub const NAMESPACE_ANNOTATION: &str = "portcullis.dev/namespace";
/// On a webhook configuration: the flags that choose the rules, as a JSON list.
pub const SETTINGS_ANNOTATION: &str = "portcullis.dev/settings";
/// On a webhook configuration: the policy objects that `serve` has from files, as a JSON list.
pub const POLICY_FILES_ANNOTATION: &str = "portcullis.dev/policies-from-files";
/// On a webhook configuration: the URL of the installation's replicas, or `service`.
pub const ADDRESS_ANNOTATION: &str = "portcullis.dev/address";
/// On the leader's Lease: what it has found wrong with the registration, as JSON.
pub const SETBACK_ANNOTATION: &str = "portcullis.dev/registration";
/// On the keyring: tells the leader of a gap in service, in which users may have seen the path secret.
pub const GAP_ANNOTATION: &str = "portcullis.dev/gap-in-service";
/// On a CRD whose conversion we have taken over: its `spec.conversion` from before, as JSON.
pub const CONVERSION_ANNOTATION: &str = "portcullis.dev/conversion-before";
/// The match condition that keeps requests from a webhook that we have taken over.
pub const TAKEN_OVER_CONDITION: &str = "portcullis.dev/taken-over";
/// On the keyring: asks for a rotation.
pub const ROTATE_ANNOTATION: &str = "portcullis.dev/rotate";

/// One of the Leases with the record of generated objects.
pub fn generated(page: usize) -> String {
    format!("portcullis-generated-{page}")
}
