//! Seeded objects of every built-in kind. They have the right types and make no sense otherwise.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value as Json, json};

use super::open_api::{OpenApi, Type, Way};

const QUANTITIES: &str =
    "0 1 0.5 1000m 1.0 1024Mi 1.5Gi 1e3 12E-1 +2 007 100u 0.1n 1500M 1.500 -1 9999Ei";
const IMAGES: &str = "web web:1 web:latest Web team/web localhost/web Host/web:latest a.example:5000/web \
    a.example:5000/web:latest a.example/Web a__b a___b a--b/c.d a_b/c [::1]:80/web web: :latest web@sha256:1 \
    web:latest@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef \
    web@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// What we do not imitate.
fn avoid_known_differences(name: &str, json: &mut Json) {
    match name {
        // Written empty, these get their default only when the object is next decoded.
        "autoscaling.v2.HPAScalingRules" if json["policies"] == json!([]) => {
            json["policies"] = Json::Null
        }
        "core.v1.NodeStatus" if json["allocatable"] == json!({}) => {
            json["allocatable"] = Json::Null
        }
        // This is copied into an annotation, and then reset.
        "autoscaling.v1.HorizontalPodAutoscalerStatus" => {
            json["currentCPUUtilizationPercentage"] = Json::Null
        }
        _ => {}
    }
}

pub(super) struct Generator<'a> {
    open_api: &'a OpenApi,
    random: StdRng,
}

impl<'a> Generator<'a> {
    pub(super) fn new(open_api: &'a OpenApi, seed: u64) -> Self {
        Self { open_api, random: StdRng::seed_from_u64(seed) }
    }

    /// An object that has the struct `name` at the end of `way`.
    pub(super) fn object(&mut self, name: &str, way: &Way) -> Json {
        let inner = self.structure(name, 3);
        let mut object = self.open_api.embed(way, inner, |owner| self.structure(owner, 1));
        object["metadata"]["name"] = "a".into();
        if object["metadata"]["namespace"].is_string() {
            object["metadata"]["namespace"] = "default".into();
        }
        object
    }

    /// An object with one field of the struct `name` unknown, miscased, or of a random type.
    pub(super) fn suspect(&mut self, name: &str, way: &Way) -> Json {
        let fields: Vec<_> = self.open_api.fields(name).map(|(key, _)| key.clone()).collect();
        let fields: Vec<_> =
            fields.iter().filter(|key| !["apiVersion", "kind"].contains(&key.as_str())).collect();
        let key = fields.choose(&mut self.random).map_or("none", |key| key);
        let values = [
            json!("1x"),
            json!("10"),
            json!(""),
            json!(1),
            json!(1.5),
            json!(3_000_000_000_i64),
            json!(true),
            json!(["a"]),
            json!({"a": 1}),
        ];
        let inner = match self.random.random_range(0..6) {
            0 => json!({format!("{key}Typo"): 1}),
            1 => json!({key.to_uppercase(): null}),
            _ => json!({key: values.choose(&mut self.random)}),
        };
        self.open_api.embed(way, inner, |_| json!({}))
    }

    fn structure(&mut self, name: &str, depth: u32) -> Json {
        let density = *[0.2, 0.5, 0.9].choose(&mut self.random).unwrap();
        let mut json = json!({});
        for (key, field) in self.open_api.fields(name) {
            if self.random.random_bool(density) {
                json[key] = match field["enum"].as_array().filter(|_| self.random.random_bool(0.8))
                {
                    Some(choices) => choices.choose(&mut self.random).unwrap().clone(),
                    None => self.value(key, &Type::of(field), depth),
                };
            }
        }
        avoid_known_differences(name, &mut json);
        json
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        let words: Vec<_> = words.split(' ').collect();
        words.choose(&mut self.random).unwrap()
    }

    fn value(&mut self, key: &str, of: &Type, depth: u32) -> Json {
        match (self.random.random_range(0..12), of.zero()) {
            (0, _) => return Json::Null,
            (1..4, Some(zero)) => return zero,
            _ => {}
        }
        let count = self.random.random_range(1..3);
        match of {
            Type::Struct(_) | Type::Loose(_) if depth == 0 => json!({}),
            Type::Struct(name) | Type::Loose(name) => self.structure(name, depth - 1),
            Type::List(item) => (0..count).map(|_| self.value(key, item, depth)).collect(),
            Type::Map(value) => (0..count)
                .map(|_| (self.word("cpu memory hugepages-2Mi a"), self.value("", value, depth)))
                .collect(),
            Type::Scalar("quantity") if self.random.random_bool(0.2) => {
                [json!(2), json!(0.25), json!(1e-7), json!(1e21), json!(1500.5)]
                    .choose(&mut self.random)
                    .unwrap()
                    .clone()
            }
            Type::Scalar("quantity") => self.word(QUANTITIES).into(),
            Type::Scalar("int-or-string") => [json!(0), json!(80), json!(""), json!("10%")]
                .choose(&mut self.random)
                .unwrap()
                .clone(),
            Type::Scalar("time") => {
                self.word("2030-01-02T03:04:05Z 2030-01-01T00:30:00.75+02:00").into()
            }
            Type::Scalar("microtime") => "2030-01-02T03:04:05.000120-07:30".into(),
            Type::Scalar("bytes") => self.word("aGk= aG\nk= aGl=").into(),
            Type::Scalar("bool") => true.into(),
            Type::Scalar("int32" | "int64") => {
                (*[1, 2, 80, -1].choose(&mut self.random).unwrap()).into()
            }
            Type::Scalar("float") => 1.5.into(),
            Type::Scalar("any") => json!({"a": [0, ""]}),
            Type::Scalar(_) => match key {
                "image" => self.word(IMAGES),
                "kind" => self.word("User Group ServiceAccount"),
                "type" => self.word("Container Pod Resource"),
                "restartPolicy" => "Always",
                _ => self.word("a b"),
            }
            .into(),
        }
    }
}
