//! The OpenAPI schema of each kind's `spec`.

use serde_json::{Map, Value as Json, json};

use crate::kinds::Kind;

const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

pub(crate) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let fields: Map<_, _> = fields.into_iter().map(|(name, of)| (name.to_owned(), of)).collect();
    json!({"type": "object", "properties": fields})
}

pub(crate) fn any() -> Json {
    json!({KEEPS_UNKNOWN: true})
}

pub(crate) fn any_map() -> Json {
    json!({"type": "object", KEEPS_UNKNOWN: true})
}

fn text() -> Json {
    json!({"type": "string"})
}

fn list(item: Json) -> Json {
    Json::from_iter([("type", "array".into()), ("items", item)])
}

fn texts(names: &[&str]) -> Json {
    object(names.iter().map(|name| (*name, text())))
}

fn lists_of_text(names: &[&str]) -> Json {
    object(names.iter().map(|name| (*name, list(text()))))
}

fn with_default(mut schema: Json, default: impl Into<Json>) -> Json {
    schema["default"] = default.into();
    schema
}

fn gvk() -> Json {
    texts(&["group", "version", "kind"])
}

fn criteria() -> Json {
    let expression = object([("key", text()), ("operator", text()), ("values", list(text()))]);
    let selector = object([
        ("matchLabels", json!({"type": "object", "additionalProperties": text()})),
        ("matchExpressions", list(expression)),
    ]);
    object([
        ("kinds", list(lists_of_text(&["apiGroups", "kinds"]))),
        ("scope", text()),
        ("namespaces", list(text())),
        ("excludedNamespaces", list(text())),
        ("labelSelector", selector.clone()),
        ("namespaceSelector", selector),
        ("name", text()),
        ("source", text()),
    ])
}

pub(crate) fn constraint(parameters: Option<Json>) -> Json {
    let scoped = object([("action", text()), ("enforcementPoints", list(texts(&["name"])))]);
    let fields = [
        ("match", criteria()),
        ("enforcementAction", with_default(text(), "deny")),
        ("scopedEnforcementActions", list(scoped)),
    ];
    object(fields.into_iter().chain(parameters.map(|schema| ("parameters", schema))))
}

fn template(version: &str) -> Json {
    let is_legacy = version != "v1";
    let validation = object([
        ("legacySchema", with_default(json!({"type": "boolean"}), is_legacy)),
        ("openAPIV3Schema", any_map()),
    ]);
    let crd = object([
        ("names", object([("kind", text()), ("shortNames", list(text()))])),
        ("validation", with_default(validation, json!({"legacySchema": is_legacy}))),
    ]);
    let target = object([
        ("target", text()),
        ("rego", text()),
        ("libs", list(text())),
        ("code", list(object([("engine", text()), ("source", any())]))),
        ("operations", list(text())),
    ]);
    object([("crd", object([("spec", crd)])), ("targets", list(target))])
}

fn mutator<'a>(kind: Kind, parameters: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let has_targets = kind != Kind::AssignMetadata;
    let tests = has_targets.then(|| ("pathTests", list(texts(&["subPath", "condition"]))));
    let apply_to = has_targets
        .then(|| ("applyTo", list(lists_of_text(&["groups", "versions", "kinds", "operations"]))));
    let parameters = object(parameters.into_iter().chain(tests));
    let fields = [("match", criteria()), ("location", text()), ("parameters", parameters)];
    object(fields.into_iter().chain(apply_to))
}

pub(crate) fn spec(kind: Kind, version: &str) -> Json {
    match kind {
        Kind::Template => template(version),
        Kind::Config => object([
            ("match", list(lists_of_text(&["excludedNamespaces", "processes"]))),
            ("sync", object([("syncOnly", list(gvk()))])),
            ("validation", any_map()),
            ("readiness", any_map()),
        ]),
        Kind::SyncSet => object([("gvks", list(gvk()))]),
        Kind::Expansion => object([
            ("applyTo", list(lists_of_text(&["groups", "versions", "kinds"]))),
            ("templateSource", text()),
            ("generatedGVK", gvk()),
            ("enforcementAction", text()),
        ]),
        Kind::Assign | Kind::AssignMetadata => {
            let external = object([
                ("provider", text()),
                ("dataSource", with_default(text(), "ValueAtLocation")),
                ("failurePolicy", with_default(text(), "Fail")),
                ("default", text()),
            ]);
            let sources =
                [("value", any()), ("fromMetadata", texts(&["field"])), ("externalData", external)];
            mutator(kind, [("assign", object(sources))])
        }
        Kind::Provider => {
            object([("url", text()), ("timeout", json!({"type": "integer"})), ("caBundle", text())])
        }
        Kind::AssignImage => {
            mutator(kind, ["assignDomain", "assignPath", "assignTag"].map(|name| (name, text())))
        }
        Kind::ModifySet => {
            mutator(kind, [("values", any_map()), ("operation", with_default(text(), "merge"))])
        }
    }
}

/// Makes a `legacySchema` one that an API server takes, and that drops no field.
pub(crate) fn loosen(schema: &mut Json) {
    let Some(keywords) = schema.as_object_mut() else { return };
    match keywords.get("type").and_then(Json::as_str).unwrap_or("") {
        "" | "object" => drop(keywords.insert(KEEPS_UNKNOWN.into(), true.into())),
        "array" if !keywords.get("items").is_some_and(Json::is_object) => {
            keywords.insert("items".into(), any());
        }
        _ => {}
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(fields)) => fields.values_mut().for_each(loosen),
            ("items" | "additionalProperties", below) => loosen(below),
            _ => {}
        }
    }
}
