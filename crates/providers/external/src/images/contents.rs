//! The manifests and configurations of an image.

use portcullis_images::Platforms;
use portcullis_value::quote;
use serde_json::{Value as Json, json};

use crate::registry::Repository;

const MAX_PLATFORMS: usize = 32;
/// For all the manifests and configurations of an image together.
const MAX_BYTES: usize = 8 << 20;

struct Reading<'r> {
    repository: &'r Repository<'r>,
    bytes_left: usize,
}

pub(super) async fn read(
    repository: &Repository<'_>,
    digest: &str,
    wanted: Platforms,
) -> Result<Option<Json>, String> {
    let mut reading = Reading { repository, bytes_left: MAX_BYTES };
    let Some(top) = reading.manifest(digest).await? else { return Ok(None) };
    let Some(entries) = top["manifests"].as_array() else {
        let platforms = [reading.platform(digest, top).await?];
        return Ok(Some(json!({"digest": digest, "index": null, "platforms": platforms})));
    };
    let chosen: Vec<_> = match wanted {
        Platforms::All => entries.iter().filter(|entry| !is_attestation(entry)).collect(),
        Platforms::Default => entries.iter().find(|entry| is_default(entry)).into_iter().collect(),
    };
    // A test of every platform would hold for none.
    if wanted == Platforms::All && !(1..=MAX_PLATFORMS).contains(&chosen.len()) {
        return Err(format!("its index must have between 1 and {MAX_PLATFORMS} platforms"));
    }
    let mut platforms = Vec::new();
    for entry in chosen {
        let inner = digest_of(entry)?;
        let manifest = reading.manifest(inner).await?;
        let manifest =
            manifest.ok_or_else(|| format!("the registry lacks its manifest {inner}"))?;
        platforms.push(reading.platform(inner, manifest).await?);
    }
    Ok(Some(json!({"digest": digest, "index": top, "platforms": platforms})))
}

/// BuildKit lists its provenance under a platform that no node has.
fn is_attestation(entry: &Json) -> bool {
    entry["platform"]["os"] == "unknown" && entry["platform"]["architecture"] == "unknown"
}

fn is_default(entry: &Json) -> bool {
    let platform = &entry["platform"];
    platform.is_null() || (platform["os"] == "linux" && platform["architecture"] == "amd64")
}

/// A tag in its place would not be covered by the image's digest.
fn digest_of(descriptor: &Json) -> Result<&str, String> {
    let digest = descriptor["digest"].as_str().unwrap_or_default();
    match portcullis_images::is_digest(digest) {
        true => Ok(digest),
        false => Err(format!("its manifest has {} in place of a digest", quote(digest))),
    }
}

impl Reading<'_> {
    async fn manifest(&mut self, digest: &str) -> Result<Option<Json>, String> {
        let manifest = self.repository.manifest(digest).await?;
        manifest.map(|manifest| self.parse("manifest", &manifest.bytes)).transpose()
    }

    async fn platform(&mut self, digest: &str, manifest: Json) -> Result<Json, String> {
        if !manifest["manifests"].is_null() {
            return Err("an index within an index is not supported".into());
        }
        let config = self.repository.blob(digest_of(&manifest["config"])?, self.bytes_left).await?;
        let config = self.parse("configuration", &config)?;
        Ok(json!({"digest": digest, "manifest": manifest, "config": config}))
    }

    fn parse(&mut self, what: &str, bytes: &[u8]) -> Result<Json, String> {
        let left = self.bytes_left.checked_sub(bytes.len());
        self.bytes_left = left.ok_or_else(|| {
            format!("its manifests and configurations are over {MAX_BYTES} bytes")
        })?;
        portcullis_images::read_metadata(bytes).map_err(|error| format!("its {what} {error}"))
    }
}
