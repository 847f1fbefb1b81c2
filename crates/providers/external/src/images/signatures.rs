//! Finds the signatures and attestations of a digest, and has them verified.

use std::sync::Arc;

use portcullis_external_cosign::{BUNDLE, Layer, SIGNATURE_TYPE, Signed, Verifier};
use portcullis_images::{Authority, Format};
use serde_json::Value as Json;

use crate::registry::Repository;

const MAX_LAYERS: usize = 200;
const MAX_BLOB_BYTES: usize = 10 << 20;
const MAX_TOTAL_BYTES: usize = 32 << 20;
const MAX_REASONS: usize = 3;
/// In the index that stands in for the referrers API, a bundle may have the type of its empty configuration.
const UNTYPED: &str = "application/vnd.oci.empty.v1+json";

pub(super) struct Search<'a> {
    pub(super) repository: Repository<'a>,
    pub(super) digest: &'a str,
    pub(super) authority: &'a Authority,
    pub(super) verifier: Arc<Verifier>,
    /// Without one, it looks for a signature.
    pub(super) predicate_type: Option<&'a str>,
}

pub(super) enum Outcome {
    Signed,
    Attested(Vec<Json>),
    Refused(String),
    Absent,
}

#[derive(Default)]
struct Found {
    is_signed: bool,
    statements: Vec<Json>,
    reasons: Vec<String>,
    /// The first thing that could not be read.
    trouble: Option<String>,
    layers: usize,
    bytes: usize,
}

impl Found {
    fn keep<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|trouble| self.trouble.get_or_insert(trouble)).ok()
    }

    fn refuse(&mut self, reason: String) {
        if self.reasons.len() < MAX_REASONS && !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }

    fn is_over(&self) -> bool {
        self.layers > MAX_LAYERS || self.bytes > MAX_TOTAL_BYTES
    }
}

impl Search<'_> {
    /// One good signature settles it. Any other verdict needs all that there is.
    pub(super) async fn run(&self) -> Result<Outcome, String> {
        let (mut found, mut manifests) = (Found::default(), Vec::new());
        if self.authority.format != Format::Legacy {
            let referrers = found.keep(self.repository.referrers(self.digest).await);
            let may_be_bundle =
                |kind: &str| kind.is_empty() || kind == UNTYPED || kind.starts_with(BUNDLE);
            let bundles = referrers
                .into_iter()
                .flatten()
                .filter(|one| one.artifact_type.as_deref().is_none_or(may_be_bundle));
            manifests.extend(bundles.map(|one| one.digest));
        }
        if self.authority.format != Format::Bundle {
            let suffix = if self.predicate_type.is_some() { "att" } else { "sig" };
            manifests.push(format!(
                "{}{}.{suffix}",
                self.authority.tag_prefix,
                self.digest.replace(':', "-")
            ));
        }
        for reference in manifests {
            // A list of referrers may name one that has been deleted.
            let Some(Some(manifest)) = found.keep(self.repository.manifest(&reference).await)
            else {
                continue;
            };
            let layers = Layer::all_in(&manifest.bytes).map_err(|reason| found.refuse(reason));
            let mut layers = layers.unwrap_or_default();
            layers.retain(|layer| self.wants(layer));
            for layer in layers {
                self.examine(layer, &mut found).await;
                if found.is_signed {
                    return Ok(Outcome::Signed);
                } else if found.is_over() {
                    return Err(format!(
                        "it has more than {MAX_LAYERS} signatures, or {MAX_TOTAL_BYTES} bytes of them"
                    ));
                }
            }
        }
        match found {
            Found { trouble: Some(trouble), .. } => Err(trouble),
            Found { statements, .. } if !statements.is_empty() => Ok(Outcome::Attested(statements)),
            Found { reasons, .. } if !reasons.is_empty() => {
                Ok(Outcome::Refused(reasons.join("; ")))
            }
            _ => Ok(Outcome::Absent),
        }
    }

    /// Empty for any.
    fn wanted_type(&self) -> &str {
        self.predicate_type.unwrap_or(if self.authority.any_bundle { "" } else { SIGNATURE_TYPE })
    }

    fn wants(&self, layer: &Layer) -> bool {
        let other = if layer.is_bundle() { Format::Legacy } else { Format::Bundle };
        self.authority.format != other && layer.may_have(self.wanted_type())
    }

    async fn examine(&self, layer: Layer, found: &mut Found) {
        found.layers += 1;
        let blob = self.repository.blob(&layer.digest, MAX_BLOB_BYTES).await;
        let Some(blob) = found.keep(blob) else { return };
        found.bytes += blob.len();
        let (verifier, digest, is_bundle) =
            (self.verifier.clone(), self.digest.to_owned(), layer.is_bundle());
        let verdict =
            tokio::task::spawn_blocking(move || verifier.verify(&digest, &layer, &blob)).await;
        let is_wanted = |statement: &Json| {
            self.wanted_type().is_empty() || statement["predicateType"] == self.wanted_type()
        };
        match found.keep(verdict.map_err(|_| "it hit a bug in Portcullis".into())) {
            Some(Ok(Signed::Image)) => found.is_signed = self.predicate_type.is_none(),
            Some(Ok(Signed::Statement(statement))) if is_wanted(&statement) => {
                match self.predicate_type {
                    None => found.is_signed = is_bundle,
                    Some(_) if found.statements.contains(&statement) => {}
                    Some(_) => found.statements.push(statement),
                }
            }
            Some(Err(reason)) => found.refuse(reason),
            Some(Ok(Signed::Statement(_))) | None => {}
        }
    }
}
