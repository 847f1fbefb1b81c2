//! The fields of a suite and of the files that it names.

use portcullis_admission::{Finding, Pointing};
use portcullis_schema::Schema;
use portcullis_schema::shape::{any, boolean, integer, list, map, object, text, texts};
use portcullis_value::{Document, Field, Value, View};
use serde_json::Value as Json;

/// They name files that hold no Kubernetes objects.
pub(super) const PAYLOADS: [&str; 4] =
    ["jsonPayload", "jsonPayloads", "httpPayloads", "envoyPayloads"];

fn lists<'a>(names: &'a [&str]) -> impl Iterator<Item = (&'a str, Schema)> {
    names.iter().map(|name| (*name, list(text())))
}

fn whole(fields: Schema) -> Schema {
    fields.and([("apiVersion", text()), ("kind", text()), ("metadata", any())])
}

pub(super) fn test() -> Schema {
    let response = object([("statusCode", integer()), ("body", map(any()))]);
    let call = texts(&["url", "urlPath", "method"]).and([("response", response)]);
    let entry = texts(&["name", "fieldPath"]).and(lists(&["resourceFiles"])).and([
        ("data", map(any())),
        ("resources", list(map(any()))),
        ("projections", list(texts(&["name", "path"]))),
    ]);
    whole(texts(&["name", "variables", "userinfo", "context", "jsonPayload"]))
        .and(lists(&["policies", "resources", "exceptions", "targetResources", "paramResources"]))
        .and(lists(&["clusterResources", "jsonPayloads", "httpPayloads", "envoyPayloads"]))
        .and([
            ("results", list(result())),
            ("values", inline_values()),
            ("apiCallResponses", list(call)),
            ("globalContextEntries", list(entry)),
        ])
}

fn result() -> Schema {
    let spec = texts(&["group", "version", "kind", "namespace", "subresource", "name"]);
    let flags = [
        "failOnMissingResources",
        "isValidatingAdmissionPolicy",
        "isMutatingAdmissionPolicy",
        "isValidatingPolicy",
        "isMutatingPolicy",
        "isGeneratingPolicy",
        "isImageValidatingPolicy",
        "isDeletingPolicy",
    ];
    let files = ["patchedResources", "generatedResource", "cloneSourceResource"];
    texts(&["policy", "rule", "result", "kind", "operation"])
        .and(files.map(|name| (name, text())))
        .and(flags.map(|name| (name, boolean())))
        .and(lists(&["resources", "generatedResources"]))
        .and([("resourceSpecs", list(spec))])
}

fn inline_values() -> Schema {
    let named = || texts(&["name"]).and([("values", map(any()))]);
    let rule = named().and([("foreachValues", map(list(any())))]);
    let policy = texts(&["name"]).and([("resources", list(named())), ("rules", list(rule))]);
    let api_resource = || {
        texts(&["name", "singularName", "group", "version", "kind", "storageVersionHash"])
            .and(lists(&["verbs", "shortNames", "categories"]))
            .and([("namespaced", boolean())])
    };
    let subresource = object([("subresource", api_resource()), ("parentResource", api_resource())]);
    object([
        ("globalValues", map(any())),
        ("policies", list(policy)),
        ("namespaceSelector", list(texts(&["name"]).and([("labels", map(text()))]))),
        ("namespaces", list(whole(object([("spec", any()), ("status", any())])))),
        ("subresources", list(subresource)),
    ])
}

pub(super) fn values() -> Schema {
    whole(inline_values())
}

pub(super) fn user_info() -> Schema {
    let user =
        texts(&["username", "uid"]).and(lists(&["groups"])).and([("extra", map(list(text())))]);
    whole(
        object([("userInfo", user), ("synchronize", boolean())])
            .and(lists(&["roles", "clusterRoles"])),
    )
}

pub(super) fn context() -> Schema {
    let image = texts(&["image", "resolvedImage", "registry", "repository", "tag", "digest"])
        .and(["imageIndex", "manifest", "config"].map(|name| (name, any())));
    whole(object([("spec", object([("resources", list(map(any()))), ("images", list(image))]))]))
}

pub(super) fn cluster_resource() -> Schema {
    whole(object([("spec", object(lists(&["crds"])).and([("resources", list(map(any())))]))]))
}

/// The document as Go decodes it, or its first unknown or wrongly typed field.
pub(super) fn read(written: Value<'_>, schema: &Schema) -> Result<Document, Finding> {
    let document = Document::from(decoded(written, schema));
    match schema.faults(document.root()).into_iter().next() {
        Some(fault) => Err(Finding { field: Some(fault.path), ..Finding::new(fault.mistake) }),
        None => Ok(document),
    }
}

/// Go ignores the case of a field's name, and takes any scalar for a string.
fn decoded(value: Value<'_>, schema: &Schema) -> Json {
    match (value.view(), schema.item()) {
        (_, Some(item)) if value.is_list() => {
            value.items().map(|each| decoded(each, item)).collect()
        }
        _ if value.is_map() => {
            let field = |(key, value): (&str, Value<'_>)| {
                let mut known = schema.field_names().into_iter().flatten();
                let key = known.find(|name| name.eq_ignore_ascii_case(key)).unwrap_or(key);
                let json =
                    schema.field(key).map_or_else(|| value.to_json(), |of| decoded(value, of));
                (key.to_owned(), json)
            };
            Json::Object(value.entries().map(field).collect())
        }
        (View::Bool(_) | View::Int(_) | View::Float(_), _) if !schema.faults(value).is_empty() => {
            let as_text = Json::from(value.to_json().to_string());
            let fits = schema.faults(Document::from(as_text.clone()).root()).is_empty();
            if fits { as_text } else { value.to_json() }
        }
        _ => value.to_json(),
    }
}

pub(super) fn check_results(suite: Value<'_>) -> Result<(), Finding> {
    for result in Field::root(suite).get("results").items() {
        let [policy, expected, operation] =
            ["policy", "result", "operation"].map(|key| result.get(key));
        let (field, problem) = if policy.text().is_empty() {
            (policy, "is required")
        } else if !matches!(expected.text(), "pass" | "fail" | "warn" | "skip" | "error") {
            (expected, "must be pass, fail, warn, skip or error")
        } else if !matches!(operation.text(), "" | "CREATE" | "UPDATE" | "DELETE") {
            (operation, "must be CREATE, UPDATE or DELETE")
        } else {
            continue;
        };
        return Err(Finding::at(field.path(), Pointing::Value, problem));
    }
    Ok(())
}
