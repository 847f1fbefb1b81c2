//! The only list of providers.
//!
//! Internal to Portcullis: this crate has no stable API.

use portcullis_provider::Provider;

/// Their rules run in this order.
pub fn providers() -> Vec<Box<dyn Provider>> {
    vec![
        Box::new(portcullis_karmada::KarmadaProvider),
        Box::new(portcullis_kubevela::KubeVelaProvider),
        Box::new(portcullis_native::NativeProvider),
        Box::new(portcullis_kubernetes::KubernetesProvider),
        Box::new(portcullis_gatekeeper::GatekeeperProvider),
        Box::new(portcullis_kyverno::KyvernoProvider),
        Box::new(portcullis_casbin::CasbinProvider),
        Box::new(portcullis_external::ExternalProvider),
    ]
}
