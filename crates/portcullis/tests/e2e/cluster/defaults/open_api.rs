//! The structs of the built-in kinds, as an API server publishes them.

use std::collections::{BTreeMap, VecDeque};

use portcullis_schema::{Discovery, Gvk};
use serde_json::{Map, Value as Json, json};

use super::recorder::Recorder;
use crate::support::eventually;

/// The type of a field.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Scalar(&'static str),
    Struct(String),
    /// That struct, or something else.
    Loose(String),
    List(Box<Type>),
    Map(Box<Type>),
}

/// One step towards a struct: a field, and the struct that has it.
#[derive(Clone)]
pub(super) struct Hop {
    pub(super) owner: String,
    pub(super) field: String,
}

/// A way from the top of a kind to a struct.
#[derive(Clone)]
pub(super) struct Way {
    pub(super) kind: Gvk,
    pub(super) hops: Vec<Hop>,
}

pub(super) struct OpenApi {
    /// By names such as `core.v1.Pod`.
    pub(super) structs: BTreeMap<String, Json>,
    pub(super) kinds: BTreeMap<String, Gvk>,
    /// The shortest way to each struct that a kind holds.
    pub(super) ways: BTreeMap<String, Way>,
}

fn short_name(name: &str) -> String {
    let parts: Vec<_> = name.split('.').collect();
    parts[parts.len() - 3..].join(".")
}

impl OpenApi {
    pub(super) fn of(server: &Recorder) -> Self {
        let served = Discovery::kubernetes();
        let subresources =
            [Gvk::new("autoscaling", "v1", "Scale"), Gvk::new("policy", "v1", "Eviction")];
        let wanted: Vec<_> =
            served.resources().map(|r| r.gvk.clone()).chain(subresources).collect();
        let paths: std::collections::BTreeSet<_> = wanted
            .iter()
            .map(|gvk| {
                format!("api{}/{}", if gvk.group.is_empty() { "" } else { "s" }, gvk.api_version())
            })
            .collect();
        let mut structs = BTreeMap::new();
        for path in paths {
            eventually("OpenAPI is served", || {
                let mut document = server.plane.get(&format!("/openapi/v3/{path}")).body;
                let Json::Object(all) = document["components"]["schemas"].take() else {
                    return false;
                };
                structs.extend(all.into_iter().map(|(name, schema)| (short_name(&name), schema)));
                true
            });
        }
        let name_of = |gvk: &Gvk| {
            let package =
                if gvk.group.is_empty() { "core" } else { gvk.group.split('.').next().unwrap() };
            format!("{package}.{}.{}", gvk.version, gvk.kind)
        };
        let kinds = wanted.into_iter().map(|gvk| (name_of(&gvk), gvk)).collect();
        let mut open_api = Self { structs, kinds, ways: BTreeMap::new() };
        open_api.find_ways();
        open_api
    }

    fn find_ways(&mut self) {
        let start = |(name, kind): (&String, &Gvk)| {
            (name.clone(), Way { kind: kind.clone(), hops: vec![] })
        };
        let mut queue: VecDeque<_> = self.kinds.iter().map(start).collect();
        while let Some((name, way)) = queue.pop_front() {
            if self.ways.contains_key(&name) {
                continue;
            }
            for (field, schema) in self.fields(&name) {
                if let Some(inner) = Type::of(schema).inner_struct() {
                    let mut way = way.clone();
                    way.hops.push(Hop { owner: name.clone(), field: field.clone() });
                    queue.push_back((inner.to_owned(), way));
                }
            }
            self.ways.insert(name, way);
        }
    }

    pub(super) fn fields(&self, name: &str) -> impl Iterator<Item = (&String, &Json)> + use<'_> {
        self.structs[name]["properties"].as_object().into_iter().flatten()
    }

    fn type_of(&self, hop: &Hop) -> Type {
        Type::of(&self.structs[&hop.owner]["properties"][&hop.field])
    }

    /// A whole object with `inner` at the end of `way`. `sibling` makes each struct on the way.
    pub(super) fn embed(
        &self,
        way: &Way,
        inner: Json,
        mut sibling: impl FnMut(&str) -> Json,
    ) -> Json {
        let mut object = way.hops.iter().rev().fold(inner, |inner, hop| {
            let mut owner = sibling(&hop.owner);
            owner[&hop.field] = self.type_of(hop).wrap(inner);
            owner
        });
        object["apiVersion"] = way.kind.api_version().into();
        object["kind"] = way.kind.kind.as_str().into();
        object
    }

    /// What [`embed`](Self::embed) put in, unless it is gone.
    pub(super) fn extract<'j>(&self, way: &Way, object: &'j Json) -> Option<&'j Map<String, Json>> {
        way.hops
            .iter()
            .fold(object, |json, hop| self.type_of(hop).unwrap(&json[&hop.field]))
            .as_object()
    }
}

impl Type {
    pub(super) fn of(schema: &Json) -> Self {
        if let Some(reference) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
            return match reference.rsplit('.').next().unwrap() {
                "Quantity" => Self::Scalar("quantity"),
                "IntOrString" => Self::Scalar("int-or-string"),
                "Time" => Self::Scalar("time"),
                "MicroTime" => Self::Scalar("microtime"),
                "RawExtension" | "FieldsV1" | "JSON" => Self::Scalar("any"),
                name if name.starts_with("JSONSchemaPropsOr") => {
                    Self::Loose("apiextensions.v1.JSONSchemaProps".into())
                }
                _ => Self::Struct(short_name(reference)),
            };
        }
        match (schema["type"].as_str().unwrap(), schema["format"].as_str()) {
            ("array", _) => Self::List(Self::of(&schema["items"]).into()),
            ("object", _) => Self::Map(Self::of(&schema["additionalProperties"]).into()),
            ("string", Some("byte")) => Self::Scalar("bytes"),
            ("string", _) => Self::Scalar("string"),
            ("boolean", _) => Self::Scalar("bool"),
            ("integer", Some("int32")) => Self::Scalar("int32"),
            ("integer", _) => Self::Scalar("int64"),
            ("number", _) => Self::Scalar("float"),
            other => panic!("a type that is new: {other:?}"),
        }
    }

    fn inner_struct(&self) -> Option<&str> {
        match self {
            Self::Scalar(_) => None,
            Self::Struct(name) | Self::Loose(name) => Some(name),
            Self::List(inner) | Self::Map(inner) => inner.inner_struct(),
        }
    }

    fn wrap(&self, json: Json) -> Json {
        match self {
            Self::List(inner) => json!([inner.wrap(json)]),
            Self::Map(inner) => json!({"a": inner.wrap(json)}),
            _ => json,
        }
    }

    fn unwrap<'j>(&self, json: &'j Json) -> &'j Json {
        match self {
            Self::List(inner) => inner.unwrap(&json[0]),
            Self::Map(inner) => inner.unwrap(&json["a"]),
            _ => json,
        }
    }

    /// For the types whose zero value may be left out.
    pub(super) fn zero(&self) -> Option<Json> {
        match self {
            Self::Scalar("string" | "bytes") => Some(json!("")),
            Self::Scalar("bool") => Some(json!(false)),
            Self::Scalar("int32" | "int64") => Some(json!(0)),
            Self::List(_) => Some(json!([])),
            Self::Map(_) => Some(json!({})),
            _ => None,
        }
    }
}
