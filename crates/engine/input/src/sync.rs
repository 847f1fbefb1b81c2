//! How Flux or Argo CD applies a manifest.

use portcullis_value::Value;

/// The default is `kubectl apply`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SyncOptions {
    /// Whether the object gets no copy of its manifest in an annotation.
    pub is_server_side: bool,
    /// Whether an object that cannot be updated is deleted, and created anew.
    pub is_forced: bool,
}

impl SyncOptions {
    /// From a list such as `ServerSideApply=true`.
    pub fn of_argo_cd<'o>(options: impl Iterator<Item = &'o str>) -> Self {
        let options = Vec::from_iter(options.map(str::trim));
        let has = |wanted| options.contains(&wanted);
        Self {
            is_server_side: has("ServerSideApply=true") || has("Replace=true"),
            is_forced: has("Force=true"),
        }
    }

    /// With what an object's own annotations ask for. A hook is always created anew.
    pub fn for_object(self, object: Value<'_>) -> Self {
        let annotations = object.at(&["metadata", "annotations"]);
        let asked =
            Self::of_argo_cd(annotations.get("argocd.argoproj.io/sync-options").text().split(','));
        let is_hook = ["helm.sh/hook", "argocd.argoproj.io/hook"]
            .iter()
            .any(|key| annotations.find(key).is_some());
        let flux = annotations.get("kustomize.toolkit.fluxcd.io/force").text();
        Self {
            is_server_side: self.is_server_side || asked.is_server_side,
            is_forced: self.is_forced
                || asked.is_forced
                || is_hook
                || flux.eq_ignore_ascii_case("enabled"),
        }
    }
}
