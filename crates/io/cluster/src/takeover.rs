//! Takes the place of a project's own webhook, and gives it back.
//!
//! What was there before is kept on the project's own objects, so giving back needs nothing of ours.
//! The CRDs are taken first and given back last: any installation may read them, and so can tell.

use portcullis_admission::{Stage, Takeover, User};
use portcullis_schema::crd_resource;
use portcullis_value::Value;
use serde_json::{Value as Json, json};

use crate::api::{Api, ApiError, object_path};
use crate::{configurations, names};

const CONVERSION_PATH: &str = "/convert/";
const TOKEN_LENGTH: usize = 32;

/// One of the project's objects, as it was read.
struct Stored {
    title: String,
    path: String,
    object: Json,
}

impl Stored {
    async fn read(api: &Api, kind: &str, name: &str, path: String) -> Result<Self, ApiError> {
        let object = api.get(&path).await?.unwrap_or_default().root().to_json();
        Ok(Self { title: format!("{kind} {name}"), path, object })
    }
}

/// Those that do not exist are null.
async fn crds(api: &Api, takeover: &Takeover) -> Result<Vec<Stored>, ApiError> {
    let (kind, mut all) = (crd_resource(), Vec::new());
    for name in takeover.converted.iter().map(|resource| resource.qualified_plural()) {
        all.push(Stored::read(api, &kind.gvk.kind, &name, object_path(&kind, "", &name)).await?);
    }
    Ok(all)
}

async fn configuration(api: &Api, stage: Stage, name: &str) -> Result<Stored, ApiError> {
    let kind = configurations(stage);
    Stored::read(api, &kind.gvk.kind, name, object_path(&kind, "", name)).await
}

/// A `clientConfig` as its address and its path.
fn destination(config: &Json) -> (String, &str) {
    match config["url"].as_str().and_then(|url| url.strip_prefix("https://")) {
        Some(url) => {
            let (host, path) = url.split_at(url.find('/').unwrap_or(url.len()));
            (host.to_owned(), path)
        }
        None => {
            let service = &config["service"];
            let address = format!("{} {}", service["namespace"], service["name"]);
            (address, service["path"].as_str().unwrap_or(""))
        }
    }
}

fn converts_through_us(crd: &Json) -> bool {
    let (_, path) = destination(&crd["spec"]["conversion"]["webhook"]["clientConfig"]);
    path.strip_prefix(CONVERSION_PATH).is_some_and(|token| token.len() == TOKEN_LENGTH)
}

fn saved_conversion(crd: &Json) -> Option<&str> {
    crd["metadata"]["annotations"][names::CONVERSION_ANNOTATION].as_str()
}

/// Puts our match condition on an entry, or with `None` takes it off.
fn set_condition(entry: &mut Json, expression: Option<&str>) {
    let Some(fields) = entry.as_object_mut() else { return };
    let mut conditions = match fields.remove("matchConditions") {
        Some(Json::Array(conditions)) => conditions,
        _ => Vec::new(),
    };
    conditions.retain(|condition| condition["name"] != names::TAKEN_OVER_CONDITION);
    let ours = |expression| json!({"name": names::TAKEN_OVER_CONDITION, "expression": expression});
    conditions.extend(expression.map(ours));
    if !conditions.is_empty() {
        fields.insert("matchConditions".into(), conditions.into());
    }
}

fn entries(configuration: &mut Json) -> impl Iterator<Item = &mut Json> {
    configuration.get_mut("webhooks").and_then(Json::as_array_mut).into_iter().flatten()
}

/// Restores the project's webhook configurations and CRDs, and returns the titles of those that it
/// changed. A conflict means that it should be called again.
pub async fn give_back(
    api: &Api,
    takeover: &Takeover,
    is_dry_run: bool,
) -> Result<Vec<String>, ApiError> {
    let mut taken = crds(api, takeover).await?;
    taken.retain(|crd| converts_through_us(&crd.object) || saved_conversion(&crd.object).is_some());
    let mut changed = Vec::new();
    let mut write = async |stored: Stored, restored: Json| {
        if restored != stored.object {
            if !is_dry_run {
                api.replace(&stored.path, &restored).await?;
            }
            changed.push(stored.title);
        }
        Ok::<_, ApiError>(())
    };
    if taken.is_empty() {
        return Ok(Vec::new());
    }
    for (stage, name) in takeover.configurations.clone() {
        let stored = configuration(api, stage, name).await?;
        let mut restored = stored.object.clone();
        entries(&mut restored).for_each(|entry| set_condition(entry, None));
        write(stored, restored).await?;
    }
    for crd in taken {
        let mut restored = crd.object.clone();
        // Otherwise the project has put its own back, which is newer than the one that was saved.
        if converts_through_us(&crd.object) {
            let saved = saved_conversion(&crd.object).and_then(|text| text.parse::<Json>().ok());
            restored["spec"]["conversion"] = saved.ok_or_else(|| {
                ApiError::Unusable(format!(
                    "{} has lost its annotation {}; set its spec.conversion by hand",
                    crd.title,
                    names::CONVERSION_ANNOTATION
                ))
            })?;
        }
        if let Some(annotations) = restored["metadata"]["annotations"].as_object_mut() {
            annotations.remove(names::CONVERSION_ANNOTATION);
        }
        write(crd, restored).await?;
    }
    Ok(changed)
}

/// What the leader brings to a takeover.
pub(crate) struct Successor<'a> {
    pub(crate) api: &'a Api,
    /// The `clientConfig` of our own registration, with the authorities that are registered.
    pub(crate) registered: Value<'a>,
    pub(crate) token: &'a str,
    /// The project's paths whose work our rules do.
    pub(crate) paths: &'a [String],
    /// The namespace of the ServiceAccount that we run as, if it is the installation's.
    pub(crate) account: Option<&'a str>,
    /// Whether the API server is known to reach us. If not, only what is ours already is kept up.
    pub(crate) is_reachable: bool,
}

impl<'a> Successor<'a> {
    pub(crate) fn account_of(user: &User, namespace: &'a str) -> Option<&'a str> {
        (user.name == User::service_account(namespace, names::APP).name).then_some(namespace)
    }

    /// Takes over, or keeps that up. Returns what is left to an administrator.
    pub(crate) async fn take(&self, takeover: &Takeover) -> Result<Vec<String>, ApiError> {
        let (crds, webhook) = (crds(self.api, takeover).await?, takeover.webhook);
        if let Some(reason) = crds.iter().find_map(obstacle) {
            return Ok(vec![format!("{webhook} is not taken over: {reason}")]);
        }
        for crd in crds {
            let (mut wanted, is_ours) = (crd.object.clone(), converts_through_us(&crd.object));
            if !is_ours {
                let theirs = crd.object["spec"]["conversion"].to_string();
                wanted["metadata"]["annotations"][names::CONVERSION_ANNOTATION] = theirs.into();
            }
            wanted["spec"]["conversion"] = self.conversion();
            if is_ours || self.is_reachable {
                self.write(&crd, &wanted).await?;
            }
        }
        let mut remarks = Vec::new();
        for (stage, name) in takeover.configurations.clone() {
            let stored = configuration(self.api, stage, name).await?;
            let (mut wanted, expression) = (stored.object.clone(), self.condition(stage, name));
            let (covered, others): (Vec<_>, Vec<_>) = entries(&mut wanted).partition(|entry| {
                self.paths.iter().any(|path| path == destination(&entry["clientConfig"]).1)
            });
            let address = |entry: &Json| destination(&entry["clientConfig"]).0;
            let theirs: Vec<_> = covered.iter().map(|entry| address(entry)).collect();
            remarks.extend(others.iter().filter(|entry| theirs.contains(&address(entry))).map(
                |entry| {
                    let entry = &entry["name"];
                    format!("{webhook} is still needed: no rule does the work of {entry} in {name}")
                },
            ));
            others.into_iter().for_each(|entry| set_condition(entry, None));
            covered.into_iter().for_each(|entry| set_condition(entry, Some(&expression)));
            if self.is_reachable {
                self.write(&stored, &wanted).await?;
            }
        }
        Ok(remarks)
    }

    /// Whoever gives back deletes our configurations first. So if they are still there after `stored`
    /// was read, this write cannot undo that work.
    async fn write(&self, stored: &Stored, wanted: &Json) -> Result<(), ApiError> {
        if *wanted == stored.object {
            return Ok(());
        }
        for stage in [Stage::Mutate, Stage::Validate] {
            if configuration(self.api, stage, names::WEBHOOKS).await?.object.is_null() {
                return Err(ApiError::Unusable("our webhook configurations are gone".into()));
            }
        }
        self.api.replace(&stored.path, wanted).await?;
        tracing::info!(object = stored.title, "taken over");
        Ok(())
    }

    /// Many may read a CRD, so it does not get the path secret.
    fn conversion(&self) -> Json {
        let (mut config, path) =
            (self.registered.to_json(), format!("{CONVERSION_PATH}{}", self.token));
        if config["url"].is_null() {
            config["service"]["path"] = path.into();
        } else {
            config["url"] = format!("https://{}{path}", destination(&config).0).into();
        }
        json!({
            "strategy": "Webhook",
            "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]},
        })
    }

    /// It keeps requests from the project's webhook for as long as the installation has the RBAC for a
    /// takeover. So a tool that only deletes the installation leaves no request unguarded.
    fn condition(&self, stage: Stage, name: &str) -> String {
        let kind = configurations(stage);
        self.account.map_or("false".into(), |namespace| {
            format!(
                "!authorizer.serviceAccount('{namespace}', '{}').group('{}').resource('{}')\
                 .name('{name}').check('update').allowed()",
                names::APP,
                kind.gvk.group,
                kind.plural
            )
        })
    }
}

fn obstacle(crd: &Stored) -> Option<String> {
    let versions = crd.object["status"]["storedVersions"].as_array().map_or(0, Vec::len);
    let title = &crd.title;
    if crd.object.is_null() {
        Some(format!("there is no {title}"))
    } else if versions > 1 && !converts_through_us(&crd.object) {
        // A replica is ready only once it has read the objects, and converts only once it is ready.
        Some(format!("{title} has objects stored in an old version; migrate them first"))
    } else {
        None
    }
}
