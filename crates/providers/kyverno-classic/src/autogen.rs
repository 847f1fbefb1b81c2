//! Copies of the rules about Pods, for the kinds that make Pods.

use portcullis_kyverno_common::KindSelector;
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

pub const AUTOGEN_ANNOTATION: &str = "pod-policies.kyverno.io/autogen-controllers";
const MAX_NAME_BYTES: usize = 63;
const CRON_JOB: &str = "batch/v1/CronJob";
const CONTROLLERS: [&str; 7] = [
    "apps/v1/DaemonSet",
    "apps/v1/Deployment",
    "batch/v1/Job",
    "apps/v1/ReplicaSet",
    "v1/ReplicationController",
    "apps/v1/StatefulSet",
    CRON_JOB,
];

/// Kinds that keep their pod template in the same place.
pub(crate) struct Controllers {
    prefix: &'static str,
    template: &'static [&'static str],
    kinds: Vec<String>,
}

fn short(kind: &str) -> &str {
    kind.rsplit('/').next().unwrap_or(kind)
}

fn is_controller(kind: &str) -> bool {
    CONTROLLERS.iter().any(|known| short(known) == kind)
}

/// The `resources` of each block of a `match` or an `exclude`.
fn descriptions(criteria: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let blocks = criteria.get("any").items().chain(criteria.get("all").items());
    blocks.chain([criteria]).map(|block| block.get("resources"))
}

fn is_pod(kind: &str) -> bool {
    KindSelector::parse(kind).is_some_and(|selector| selector.kind == "Pod")
}

fn kinds(criteria: Value<'_>) -> impl Iterator<Item = &str> {
    descriptions(criteria).flat_map(|resources| resources.get("kinds").items().map(Value::text))
}

fn has_json_patch(mutation: Value<'_>) -> bool {
    !mutation.get("patchesJson6902").is_blank()
        || mutation.get("foreach").items().any(has_json_patch)
}

/// Whether a rule switches the copies off for its whole policy.
fn forbids_copies(rule: Value<'_>) -> bool {
    let is_particular = |resources: Value<'_>| {
        let kinds = resources.get("kinds").items();
        !resources.get("name").is_blank()
            || resources.get("names").has_items()
            || resources.get("selector").is_map()
            || resources.get("annotations").is_map()
            || (kinds.len() > 1 && kinds.map(Value::text).any(is_pod))
    };
    rule.get("generate").entries().len() > 0
        || has_json_patch(rule.get("mutate"))
        || ["match", "exclude"].iter().any(|key| descriptions(rule.get(key)).any(is_particular))
}

/// Whether the rules of a policy are copied at all.
pub fn has_autogen(policy: Value<'_>) -> bool {
    !Controllers::of(policy).is_empty()
}

impl Controllers {
    /// Those that a policy's rules are copied for.
    pub(crate) fn of(policy: Value<'_>) -> Vec<Self> {
        let rules = policy.at(&["spec", "rules"]).items();
        let mut named =
            rules.clone().flat_map(|it| kinds(it.get("match")).chain(kinds(it.get("exclude"))));
        let chosen =
            policy.at(&["metadata", "annotations", AUTOGEN_ANNOTATION]).as_str().unwrap_or("all");
        if rules.clone().any(forbids_copies)
            || !named.any(|kind| kind == "Pod" || is_controller(kind))
            || chosen == "none"
        {
            return Vec::new();
        }
        let chosen = Vec::from_iter(chosen.split(',').map(str::trim).filter(|it| !it.is_empty()));
        let is_chosen = |kind: &&str| chosen == ["all"] || chosen.contains(&short(kind));
        let (cron_jobs, mut others): (Vec<_>, Vec<_>) =
            CONTROLLERS.into_iter().filter(is_chosen).partition(|kind| *kind == CRON_JOB);
        if others.is_empty() {
            others.extend(chosen.iter().filter(|kind| !is_controller(kind) && !is_pod(kind)));
        }
        let both: [(_, &[_], _); 2] = [
            ("autogen", &["spec", "template"], others),
            ("autogen-cronjob", &["spec", "jobTemplate", "spec", "template"], cron_jobs),
        ];
        let some = both.into_iter().filter(|(_, _, kinds)| !kinds.is_empty());
        some.map(|(prefix, template, kinds)| Self {
            prefix,
            template,
            kinds: kinds.into_iter().map(String::from).collect(),
        })
        .collect()
    }

    /// The copy of a rule, if it is one about Pods.
    pub(crate) fn copy(&self, rule: Value<'_>) -> Option<Document> {
        let mut excluded = kinds(rule.get("exclude")).peekable();
        if is_copy(rule.get("name").text())
            || !kinds(rule.get("match")).any(is_pod)
            || (excluded.peek().is_some() && !excluded.any(is_pod))
            || rule.at(&["mutate", "targets"]).has_items()
        {
            return None;
        }
        let mut copy = rule.to_json();
        let name = format!("{}-{}", self.prefix, rule.get("name").text());
        *copy.get_mut("name")? = name[..name.floor_char_boundary(MAX_NAME_BYTES)].into();
        for key in ["match", "exclude"] {
            copy.get_mut(key).into_iter().for_each(|criteria| self.retarget(criteria));
        }
        copy.pointer_mut("/validate/pattern").into_iter().for_each(|pattern| self.wrap(pattern));
        items(copy.pointer_mut("/validate/anyPattern")).for_each(|pattern| self.wrap(pattern));
        copy.get_mut("mutate").into_iter().for_each(|mutation| self.wrap_patches(mutation));

        let objects = match rule.at(&["validate", "cel"]).is_map() {
            true => ["object", "oldObject"],
            false => ["request.object", "request.oldObject"],
        };
        let (mut text, template) = (copy.to_string(), self.template.join("."));
        for part in ["spec", "metadata"] {
            for object in objects {
                text = text
                    .replace(&format!("{object}.{part}"), &format!("{object}.{template}.{part}"));
            }
        }
        Document::from_json(text.as_bytes()).ok()
    }

    /// A block about Pods is now about our kinds. One about others keeps only those that are ours.
    fn retarget(&self, criteria: &mut Json) {
        let is_ours = |kind: &str| self.kinds.iter().any(|own| short(own) == short(kind));
        if let Some(Json::Array(kinds)) = criteria.pointer_mut("/resources/kinds")
            && !kinds.is_empty()
        {
            let is_replaced =
                kinds.iter().filter_map(Json::as_str).any(is_pod) || self.kinds == [CRON_JOB];
            if is_replaced || kinds.iter().filter_map(Json::as_str).any(is_ours) {
                kinds.retain(|kind| !is_replaced && kind.as_str().is_some_and(is_ours));
                kinds.extend(self.kinds.iter().filter(|_| is_replaced).map(|kind| json!(kind)));
            } else {
                *criteria = Json::Null;
            }
        }
        for key in ["any", "all"] {
            let Some(Json::Array(blocks)) = criteria.get_mut(key) else { continue };
            for block in blocks.iter_mut() {
                let written = block.clone();
                self.retarget(block);
                if key == "all" && block.is_null() {
                    *block = written;
                }
            }
            blocks.retain(|block| !block.is_null());
        }
    }

    fn wrap(&self, inner: &mut Json) {
        if !inner.is_null() {
            *inner = self.template.iter().rfold(inner.take(), |inner, key| json!({*key: inner}));
        }
    }

    fn wrap_patches(&self, mutation: &mut Json) {
        // Kyverno's copies lose their order.
        mutation.as_object_mut().map(|fields| fields.remove("order"));
        mutation.get_mut("patchStrategicMerge").into_iter().for_each(|patch| self.wrap(patch));
        items(mutation.get_mut("foreach")).for_each(|each| self.wrap_patches(each));
    }
}

fn items(list: Option<&mut Json>) -> impl Iterator<Item = &mut Json> {
    list.and_then(Json::as_array_mut).into_iter().flatten()
}

/// Whether an older Kyverno has written a rule of this name into its policy.
pub(crate) fn is_copy(name: &str) -> bool {
    name.starts_with("autogen-")
}
