//! The Secret that holds the keyring.

use serde_json::{Value as Json, json};

use super::unusable;
use crate::api::{Api, ApiError};
use crate::record::Record;
use crate::{Keyring, names};

/// A keyring, and the Secret as it was read.
pub(super) struct KeyringSecret<'a> {
    pub(super) keyring: Keyring,
    /// `None` if it has only just been filled.
    record: Option<Record<'a>>,
}

impl<'a> KeyringSecret<'a> {
    /// Any replica fills an empty Secret, since none can serve without it. The first one wins.
    pub(super) async fn load(
        api: &'a Api,
        namespace: &'a str,
        known: Option<&Keyring>,
    ) -> Result<Self, ApiError> {
        for _ in 0..3 {
            let secret = Record::secret(api, namespace, names::KEYRING).await?;
            if let Some(keyring) = Keyring::read(secret.object()) {
                return Ok(Self { keyring, record: Some(secret) });
            }
            if secret.object().is_null() && known.is_some() {
                let name = names::KEYRING;
                return Err(unusable(format!(
                    "the Secret {name} is gone; run `portcullis install` again"
                )));
            }
            let keyring = known.cloned().map_or_else(Keyring::new, Ok).map_err(unusable)?;
            match secret.write(|secret| secret["data"] = keyring.data()).await {
                Ok(_) => return Ok(Self { keyring, record: None }),
                Err(error) if error.is_conflict() => {}
                Err(error) if error.is_not_found() && known.is_none() => {
                    create_namespace(api, namespace).await?
                }
                Err(error) => return Err(error),
            }
        }
        Err(unusable("the keyring keeps changing"))
    }

    /// Takes the next step of a rotation, if one is due.
    pub(super) async fn rotate(&self, has_spread: bool) -> Result<(), ApiError> {
        let Self { keyring, record: Some(secret) } = self else { return Ok(()) };
        let is_forced =
            secret.annotation(names::ROTATE_ANNOTATION).is_some() && !keyring.is_rotating();
        let Some(next) = keyring.step(secret.read_at, is_forced, has_spread).map_err(unusable)?
        else {
            return Ok(());
        };
        let edit = |secret: &mut Json| {
            secret["data"] = next.data();
            if let Some(annotations) =
                secret["metadata"]["annotations"].as_object_mut().filter(|_| is_forced)
            {
                annotations.remove(names::ROTATE_ANNOTATION);
            }
        };
        match secret.write(edit).await {
            Ok(_) => tracing::info!(
                finished = !next.is_rotating(),
                "took a step in rotating the keyring"
            ),
            // It has changed since it was read, and the next tick will see how.
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// For a first try with an administrator's kubeconfig and no installation.
async fn create_namespace(api: &Api, name: &str) -> Result<(), ApiError> {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    match api.create("/api/v1/namespaces", &namespace).await {
        Err(error) if !error.is_conflict() => Err(error),
        _ => Ok(()),
    }
}
