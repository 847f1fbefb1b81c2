//! What a suite gives in place of servers, registries and role bindings.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use portcullis_jmespath::{Arena, Env, Expression};
use portcullis_kyverno_common::{MockResponse, Mocks, Roles};
use portcullis_value::{Budget, Document, Field, Value, quote};
use serde_json::Value as Json;

use super::files::Files;

pub(super) fn read(
    suite: Value<'_>,
    user: Value<'_>,
    context: Value<'_>,
    files: &Files,
) -> Result<Mocks, String> {
    let names = |key| user.get(key).items().map(|name| name.text().to_owned()).collect();
    let image = |image: Value<'_>| (image.get("image").text().to_owned(), Arc::new(image.into()));
    let mut mocks = Mocks {
        roles: Roles { roles: names("roles"), cluster_roles: names("clusterRoles") },
        responses: Vec::new(),
        global_entries: HashMap::new(),
        images: context.at(&["spec", "images"]).items().map(image).collect(),
        has_cluster: suite.get("clusterResources").has_items(),
    };
    for call in Field::root(suite).get("apiCallResponses").items() {
        let mock = response(*call).map_err(|problem| format!("{}: {problem}", call.path()))?;
        if mocks.responses.iter().any(|other| other.url == mock.url && other.method == mock.method)
        {
            return Err(format!("{}: {} has a response already", call.path(), quote(&mock.url)));
        }
        mocks.responses.push(mock);
    }
    for entry in Field::root(suite).get("globalContextEntries").items() {
        let data = global_entry(*entry, files)
            .map_err(|problem| format!("{}: {problem}", entry.path()))?;
        let name = entry.get("name").text();
        if name.is_empty() || mocks.global_entries.insert(name.into(), data.into()).is_some() {
            return Err(format!("{}: it needs a name of its own", entry.path()));
        }
    }
    Ok(mocks)
}

fn response(call: Value<'_>) -> Result<MockResponse, &'static str> {
    let url = match ["url", "urlPath"].map(|key| call.get(key).text().trim()) {
        [url, ""] if url.starts_with("http://") || url.starts_with("https://") => url,
        ["", path] if path.starts_with('/') => path,
        _ => {
            return Err(
                "it needs either a `url` that begins with http:// or https://, or a `urlPath` that begins with /",
            );
        }
    };
    let method = call.get("method").text().trim().to_uppercase();
    if !matches!(&*method, "" | "GET" | "POST") {
        return Err("`method` must be GET or POST");
    }
    let status = match call.at(&["response", "statusCode"]).as_int().map_or(Ok(0), u16::try_from) {
        Ok(0) => 200,
        Ok(status @ 100..600) => status,
        _ => return Err("`response.statusCode` must be from 100 to 599"),
    };
    let body = call.at(&["response", "body"]).present().ok_or("`response.body` is required")?;
    Ok(MockResponse { method, url: url.into(), status, body: Arc::new(body.into()) })
}

fn global_entry(entry: Value<'_>, files: &Files) -> Result<Document, String> {
    let mut data = match ["data", "resources", "resourceFiles"].map(|key| entry.get(key).present())
    {
        [Some(inline), None, None] | [None, Some(inline), None] => Document::from(inline),
        [None, None, Some(names)] => {
            let objects = files.all_objects(names)?;
            Json::from_iter(objects.iter().map(|object| object.document.root().to_json())).into()
        }
        _ => return Err("it needs one of `data`, `resources` and `resourceFiles`".into()),
    };
    if !entry.get("fieldPath").is_blank() {
        data = search(entry.get("fieldPath").text(), &data)?.into();
    }
    let mut projections = serde_json::Map::new();
    for projection in entry.get("projections").items() {
        let found = search(projection.get("path").text(), &data)?;
        projections.insert(projection.get("name").text().into(), found);
    }
    Ok(if projections.is_empty() { data } else { Json::Object(projections).into() })
}

fn search(expression: &str, data: &Document) -> Result<Json, String> {
    let failure = |cause: &dyn Display| format!("{}: {cause}", quote(expression));
    let compiled = Expression::compile(expression).map_err(|error| failure(&error))?;
    let (arena, budget) = (Arena::default(), Budget::for_input(data.size(), None));
    let found = compiled.search(&Env::new(&arena, &budget), data.root().into());
    found.and_then(|found| found.to_json(&budget)).map_err(|error| failure(&error))
}
