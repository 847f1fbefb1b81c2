//! Makes the table of structs. OpenAPI does not say which fields are pointers or are always written,
//! so each struct is sent twice, empty and with every zero value, to see what becomes of it.

use serde_json::{Map, Value as Json, json};

use super::open_api::{OpenApi, Type};
use super::recorder::Recorder;
use crate::support::case::items;

type Seen<'a> = Option<&'a Map<String, Json>>;

pub(super) fn generate(server: &Recorder, open_api: &OpenApi) -> String {
    let probes = open_api.ways.iter().flat_map(|(name, way)| {
        let zeros =
            open_api.fields(name).filter_map(|(key, field)| Some((key, Type::of(field).zero()?)));
        [surroundings(name), zeros.collect()].map(|inner| open_api.embed(way, inner, surroundings))
    });
    let decoded = server.decode(&probes.collect::<Vec<_>>());
    let blocks = open_api.ways.iter().zip(decoded.chunks(2)).map(|((name, way), pair)| {
        let mut head = name.clone();
        if let Some(kind) = open_api.kinds.get(name) {
            head += &format!(" kind={}", kind.api_version());
        }
        if open_api.structs[name]["x-kubernetes-map-type"] == "atomic" {
            head += " atomic";
        }
        let [empty, zeroed] = [&pair[0], &pair[1]].map(|object| open_api.extract(way, object));
        let lines = open_api.fields(name).map(|(key, field)| {
            let is_identity =
                open_api.kinds.contains_key(name) && ["apiVersion", "kind"].contains(&key.as_str());
            let words = [key.clone(), type_word(&Type::of(field), name)].into_iter();
            let writing = writing(key, field, empty, zeroed).filter(|_| !is_identity);
            let words: Vec<_> =
                words.chain(writing.map(str::to_owned)).chain(stated(field)).collect();
            format!(" {}\n", words.join(" "))
        });
        format!("{head}\n{}", lines.collect::<String>())
    });
    blocks.collect::<Vec<_>>().join("\n")
}

/// What a struct needs so that the probe inside it is not thrown away.
fn surroundings(name: &str) -> Json {
    match name {
        "apiextensions.v1.WebhookConversion" => json!({"clientConfig": {}}),
        "core.v1.ServiceSpec" => json!({"sessionAffinity": "Other"}),
        _ => json!({}),
    }
}

fn type_word(of: &Type, owner: &str) -> String {
    match of {
        // The core group's maps of quantities are all lists of resources.
        Type::Map(value) if **value == Type::Scalar("quantity") && owner.starts_with("core.") => {
            "{}amount".into()
        }
        Type::Map(value) => format!("{{}}{}", type_word(value, owner)),
        Type::List(item) => format!("[]{}", type_word(item, owner)),
        Type::Loose(name) => format!("?{name}"),
        Type::Struct(name) => name.clone(),
        Type::Scalar(name) => (*name).into(),
    }
}

fn writing(key: &str, field: &Json, empty: Seen<'_>, zeroed: Seen<'_>) -> Option<&'static str> {
    let (of, stated) = (Type::of(field), field.get("default"));
    let unset = empty.and_then(|empty| empty.get(key));
    let zero = of.zero();
    match (&of, unset) {
        (_, Some(Json::Null)) => Some("null"),
        (Type::Struct(_), _) => stated.map(|_| "always"),
        (Type::Scalar("quantity"), Some(_)) => Some("always"),
        (Type::Scalar("int-or-string"), Some(value)) => (value == 0).then_some("always"),
        _ if zero.is_none() => None,
        // Some fields state a default of "" and still leave it out.
        _ if stated == zero.as_ref() && (unset.is_some() || empty.is_none()) => Some("always"),
        _ => (zeroed?.get(key) == zero.as_ref()).then_some("keep"),
    }
}

fn stated(field: &Json) -> Vec<String> {
    let extension = |name: &str| &field[format!("x-kubernetes-{name}")];
    let mut flags = Vec::new();
    if let Some(default) = field.get("default")
        && *default != json!({})
        && Some(default) != Type::of(field).zero().as_ref()
    {
        flags.push(format!("default={default}"));
    }
    let keys: Vec<_> = items(extension("list-map-keys")).iter().filter_map(Json::as_str).collect();
    match extension("list-type").as_str() {
        Some("set") => flags.push("set".into()),
        Some("map") => flags.push(format!("keys={}", keys.join(","))),
        _ => {}
    }
    flags.extend(extension("map-type").as_str().map(str::to_owned));
    if field["allOf"][0]["$ref"].as_str().is_some_and(|name| name.ends_with(".RawExtension")) {
        flags.push("atomic".into());
    }
    for strategy in extension("patch-strategy").as_str().into_iter().flat_map(|all| all.split(','))
    {
        flags.push(match (strategy, extension("patch-merge-key").as_str()) {
            ("merge", Some(key)) => format!("patch={key}"),
            ("merge", None) => "patch".into(),
            ("retainKeys", _) => "retain".into(),
            (other, _) => other.into(),
        });
    }
    flags
}
