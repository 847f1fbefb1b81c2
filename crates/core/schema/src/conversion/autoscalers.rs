//! Version 1 of a HorizontalPodAutoscaler has one metric, and keeps the rest as JSON in annotations.
//! Policies can read those, so their keys are written in the API server's order.

use serde_json::{Map, Value as Json, json};

const PREFIX: &str = "autoscaling.alpha.kubernetes.io/";
const CONDITION: [&str; 5] = ["type", "status", "lastTransitionTime", "reason", "message"];

/// The spec or the status.
struct Half {
    key: &'static str,
    metrics: &'static str,
    annotation: &'static str,
    /// What its amounts are called: `target` or `current`.
    word: &'static str,
}

const SPEC: Half = Half { key: "spec", metrics: "metrics", annotation: "metrics", word: "target" };
const STATUS: Half = Half {
    key: "status",
    metrics: "currentMetrics",
    annotation: "current-metrics",
    word: "current",
};

/// For each source of metrics, its fields in version 1 and in version 2. `*` stands for the half's word.
const SOURCES: [(&str, &[(&str, &str)]); 5] = [
    (
        "object",
        &[
            ("target", "describedObject"),
            ("metricName", "metric.name"),
            ("*Value", "*.value"),
            ("selector", "metric.selector"),
            ("averageValue", "*.averageValue"),
        ],
    ),
    (
        "pods",
        &[
            ("metricName", "metric.name"),
            ("*AverageValue", "*.averageValue"),
            ("selector", "metric.selector"),
        ],
    ),
    (
        "resource",
        &[
            ("name", "name"),
            ("*AverageUtilization", "*.averageUtilization"),
            ("*AverageValue", "*.averageValue"),
        ],
    ),
    (
        "containerResource",
        &[
            ("name", "name"),
            ("*AverageUtilization", "*.averageUtilization"),
            ("*AverageValue", "*.averageValue"),
            ("container", "container"),
        ],
    ),
    (
        "external",
        &[
            ("metricName", "metric.name"),
            ("metricSelector", "metric.selector"),
            ("*Value", "*.value"),
            ("*AverageValue", "*.averageValue"),
        ],
    ),
];

fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn count_keys(json: &Json) -> usize {
    let fields = json.as_object().into_iter().flatten().map(|(_, value)| 1 + count_keys(value));
    fields.chain(items(json).iter().map(count_keys)).sum()
}

/// `None` if it has a key twice. Go would merge the two values.
fn read(text: &str, spell: fn(&Json) -> Json) -> Option<Json> {
    let json = spell(&serde_json::from_str(text).ok()?);
    let unescaped = text.replace("\\\\", "").replace("\\\"", "");
    let written = unescaped.split('"').step_by(2).flat_map(|between| between.matches(':')).count();
    (count_keys(&json) == written).then_some(json)
}

/// Whether it is a map with none but these keys.
fn has_only(json: &Json, keys: &[String]) -> bool {
    json.as_object().is_some_and(|map| map.keys().all(|key| keys.contains(key)))
}

/// A JSON object whose values are written already.
fn in_order<K: AsRef<str>>(fields: impl IntoIterator<Item = (K, String)>) -> String {
    let fields = fields.into_iter().map(|(key, value)| format!("\"{}\":{value}", key.as_ref()));
    format!("{{{}}}", Vec::from_iter(fields).join(","))
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(","))
}

fn present(object: &Json, keys: &[&str]) -> String {
    in_order(keys.iter().filter(|key| !object[key].is_null()).map(|key| (key, write(&object[key]))))
}

fn write(value: &Json) -> String {
    match value {
        Json::Object(map) if map.contains_key("kind") => {
            present(value, &["kind", "name", "apiVersion"])
        }
        Json::Object(map) if map.contains_key("matchExpressions") => {
            let keys = ["matchLabels", "matchExpressions"].into_iter();
            in_order(keys.filter_map(|key| Some((key, map.get(key)?.to_string()))))
        }
        _ => value.to_string(),
    }
}

impl Half {
    fn cpu_field(&self) -> String {
        format!("{}CPUUtilizationPercentage", self.word)
    }

    /// Whether version 1 has this amount even where it is not set.
    fn is_always_written(&self, source: &str, field: &str) -> bool {
        match (source, field) {
            ("object", "*Value") | ("pods", "*AverageValue") => true,
            ("resource" | "containerResource", "*AverageValue") | ("external", "*Value") => {
                self.key == STATUS.key
            }
            _ => false,
        }
    }

    fn metric_in_v2(&self, old: &Json) -> Option<Json> {
        let known = SOURCES.iter().map(|(source, _)| *source).chain(["type"]);
        let mut metric = has_only(old, &Vec::from_iter(known.map(String::from)))
            .then(|| json!({"type": old["type"]}))?;
        for (source, fields) in SOURCES.iter().filter(|(source, _)| !old[source].is_null()) {
            let known = fields.iter().map(|(from, _)| from.replace('*', self.word));
            let mut new =
                has_only(&old[source], &Vec::from_iter(known)).then(|| json!({self.word: {}}))?;
            for (from, to) in *fields {
                let value = &old[source][from.replace('*', self.word)];
                let value = if value.is_null() && self.is_always_written(source, from) {
                    &json!("0")
                } else {
                    value
                };
                if !value.is_null() {
                    *to.replace('*', self.word)
                        .split('.')
                        .fold(&mut new, |json, key| &mut json[key]) = value.clone();
                }
            }
            let has = |key| !new[self.word][key].is_null();
            let sort = match *source {
                _ if has("averageUtilization") => "Utilization",
                "object" if !has("averageValue") => "Value",
                "external" if has("value") => "Value",
                _ => "AverageValue",
            };
            if self.key == SPEC.key {
                new[self.word]["type"] = sort.into();
            }
            metric[source] = new;
        }
        Some(metric)
    }

    fn metric_in_v1(&self, metric: &Json) -> String {
        let sources = SOURCES.iter().filter(|(source, _)| metric[source].is_object());
        let sources = sources.map(|(source, fields)| {
            let fields = fields.iter().filter_map(|(to, from)| {
                let value = from
                    .replace('*', self.word)
                    .split('.')
                    .fold(&metric[source], |json, key| &json[key]);
                let zero = self.is_always_written(source, to).then(|| "\"0\"".to_owned());
                Some((
                    to.replace('*', self.word),
                    if value.is_null() { zero? } else { write(value) },
                ))
            });
            (*source, in_order(fields))
        });
        in_order([("type", metric["type"].to_string())].into_iter().chain(sources))
    }
}

/// `None` unless the annotations are written as an API server writes them. It reads keys in any case, and
/// ignores what has the wrong type, so to guess could show a rule something else than what is stored.
pub(super) fn to_v2(object: &mut Json) -> Option<()> {
    let mut annotations = object.pointer_mut("/metadata/annotations").and_then(Json::as_object_mut);
    let mut take = |name: &str, spell, is_shaped: fn(&Json) -> bool| match annotations
        .as_mut()
        .and_then(|all| all.remove(&format!("{PREFIX}{name}")))
    {
        Some(text) => read(text.as_str()?, spell).filter(is_shaped),
        None => Some(Json::Null),
    };
    let lists = [SPEC.annotation, STATUS.annotation, "conditions"];
    let [metrics, current, conditions] =
        lists.map(|name| take(name, Json::clone as fn(&Json) -> Json, Json::is_array));
    let (metrics, current, conditions) = (metrics?, current?, conditions?);
    let behavior = take("behavior", with_small_initials, Json::is_object)?;
    for (half, others) in [(SPEC, &metrics), (STATUS, &current)] {
        let Some(fields) = object.get_mut(half.key) else { continue };
        let fields = fields.as_object_mut()?;
        let mut all = items(others)
            .iter()
            .map(|metric| half.metric_in_v2(metric))
            .collect::<Option<Vec<_>>>()?;
        // The status has every metric in its annotation.
        if let Some(cpu) =
            fields.remove(&half.cpu_field()).filter(|_| half.key == SPEC.key || !others.is_array())
        {
            let cpu = json!({"name": "cpu", format!("{}AverageUtilization", half.word): cpu});
            let mut cpu = half.metric_in_v2(&json!({"type": "Resource", "resource": cpu}))?;
            cpu["resource"][half.word].as_object_mut()?.remove("averageValue");
            all.push(cpu);
        }
        fields.extend((!all.is_empty()).then(|| (half.metrics.to_owned(), all.into())));
    }
    if behavior
        .as_object()
        .is_some_and(|directions| directions.values().any(|rules| !rules.is_null()))
    {
        object["spec"]["behavior"] = behavior;
    }
    if !items(&conditions).is_empty() {
        object["status"]["conditions"] = conditions;
    }
    Some(())
}

fn with_small_initial(key: &str) -> String {
    let (initial, rest) = key.split_at(key.ceil_char_boundary(1));
    initial.to_ascii_lowercase() + rest
}

fn with_small_initials(json: &Json) -> Json {
    match json {
        Json::Array(items) => items.iter().map(with_small_initials).collect(),
        Json::Object(fields) => fields
            .iter()
            .map(|(key, value)| (with_small_initial(key), with_small_initials(value)))
            .collect(),
        _ => json.clone(),
    }
}

/// `None` if the object is malformed.
pub(super) fn to_v1(object: &mut Json) -> Option<()> {
    let mut kept = Map::new();
    let mut keep = |name: &str, text: String| {
        let text = text.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        kept.insert(format!("{PREFIX}{name}"), text.into());
    };
    for half in [SPEC, STATUS] {
        let Some(fields) = object.get_mut(half.key) else { continue };
        let fields = fields.as_object_mut()?;
        let metrics = fields.remove(half.metrics).unwrap_or_default();
        let cpu = |metric: &Json| {
            let is_cpu = metric["type"] == "Resource" && metric["resource"]["name"] == "cpu";
            metric["resource"][half.word]["averageUtilization"].as_i64().filter(|_| is_cpu)
        };
        let mut amounts = items(&metrics).iter().filter_map(cpu);
        let amount = if half.key == SPEC.key { amounts.next() } else { amounts.next_back() };
        fields.extend(amount.map(|amount| (half.cpu_field(), amount.into())));
        let others =
            items(&metrics).iter().filter(|metric| half.key == STATUS.key || cpu(metric).is_none());
        if others.clone().next().is_some() {
            keep(half.annotation, list(others.map(|metric| half.metric_in_v1(metric))));
        }
        if let Some(behavior) = fields.remove("behavior") {
            let directions = [("ScaleUp", "scaleUp"), ("ScaleDown", "scaleDown")];
            keep(
                "behavior",
                in_order(directions.map(|(to, from)| (to, scaling_rules(&behavior[from])))),
            );
        }
        if let Some(conditions) = fields.remove("conditions") {
            keep(
                "conditions",
                list(items(&conditions).iter().map(|each| present(each, &CONDITION))),
            );
        }
    }
    if !kept.is_empty() {
        let metadata = object.get_mut("metadata")?.as_object_mut()?;
        metadata.entry("annotations").or_insert_with(|| json!({})).as_object_mut()?.extend(kept);
    }
    Some(())
}

fn scaling_rules(rules: &Json) -> String {
    let fields = |json: &Json, keys: [&'static str; 3]| {
        keys.map(|key| (key, json[with_small_initial(key)].to_string()))
    };
    if rules.is_null() {
        return rules.to_string();
    }
    let policy = |policy| in_order(fields(policy, ["Type", "Value", "PeriodSeconds"]));
    let [window, select, tolerance] =
        fields(rules, ["StabilizationWindowSeconds", "SelectPolicy", "Tolerance"]);
    in_order([
        window,
        select,
        ("Policies", list(items(&rules["policies"]).iter().map(policy))),
        tolerance,
    ])
}
