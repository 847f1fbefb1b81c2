//! Copies of a policy for Pods that are for the controllers of Pods. As in Kyverno, paths are moved as text.

use portcullis_value::Value;
use serde_json::{Value as Json, json};

/// Where some controllers have their pod template.
pub(crate) struct Template {
    pub(crate) path: &'static str,
    /// Group and plural.
    controllers: &'static [(&'static str, &'static str)],
}

static TEMPLATES: [Template; 2] = [
    Template {
        path: "spec.template",
        controllers: &[
            ("apps", "daemonsets"),
            ("apps", "deployments"),
            ("apps", "replicasets"),
            ("apps", "statefulsets"),
            ("batch", "jobs"),
        ],
    },
    Template { path: "spec.jobTemplate.spec.template", controllers: &[("batch", "cronjobs")] },
];

/// What one kind of policy moves into the template.
#[derive(Clone, Copy)]
pub(crate) struct Rewriter {
    /// Whether the texts below a key of the spec, or of something in it, are left as they are.
    pub(crate) spares: fn(&str) -> bool,
    /// Whether it moves the path that follows `object.`.
    pub(crate) moves: fn(&str) -> bool,
}

pub(crate) fn is_controller(plural: &str) -> bool {
    TEMPLATES.iter().flat_map(|it| it.controllers).any(|(_, known)| *known == plural)
}

/// The copies that a policy gets, each with the plurals that it is for.
pub(crate) fn controllers(spec: Value<'_>) -> Vec<(&'static Template, Vec<&'static str>)> {
    if !is_for_all_pods(spec.get("matchConstraints")) {
        return Vec::new();
    }
    let chosen = spec.at(&["autogen", "podControllers", "controllers"]);
    let is_chosen =
        |plural: &&str| chosen.is_null() || chosen.items().any(|it| it.text() == *plural);
    let copies = TEMPLATES.iter().map(|template| {
        let plurals = template.controllers.iter().map(|(_, plural)| *plural);
        (template, Vec::from_iter(plurals.filter(is_chosen)))
    });
    copies.filter(|(_, plurals)| !plurals.is_empty()).collect()
}

fn is_for_all_pods(constraints: Value<'_>) -> bool {
    let (rules, selector) = (constraints.get("resourceRules"), constraints.get("objectSelector"));
    let Some(rule) = rules.item(0).filter(|_| rules.items().len() == 1) else { return false };
    let is_only = |key, word| rule.get(key).items().map(Value::text).eq([word]);
    is_only("apiGroups", "")
        && is_only("apiVersions", "v1")
        && is_only("resources", "pods")
        && !rule.get("resourceNames").has_items()
        && !constraints.get("excludeResourceRules").has_items()
        && !selector.get("matchExpressions").has_items()
        && selector.get("matchLabels").entries().len() == 0
}

impl Template {
    /// The spec of the copy for these plurals.
    pub(crate) fn copy(&self, spec: Value<'_>, plurals: &[&str], rewriter: Rewriter) -> Json {
        let constraints = spec.get("matchConstraints");
        let operations = constraints.get("resourceRules").item(0).map(|it| it.get("operations"));
        let chosen = self.controllers.iter().filter(|(_, plural)| plurals.contains(plural));
        let rules = chosen.map(|(group, plural)| {
            json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": [plural], "operations": operations})
        });
        let mut copy = spec.to_json();
        self.rewrite_all(&mut copy, rewriter);
        copy["matchConstraints"] = json!({
            "resourceRules": Vec::from_iter(rules),
            "namespaceSelector": constraints.get("namespaceSelector"),
        });
        copy
    }

    fn rewrite_all(&self, json: &mut Json, rewriter: Rewriter) {
        match json {
            Json::String(text) => *text = self.rewrite(text, rewriter.moves),
            Json::Array(items) => items.iter_mut().for_each(|it| self.rewrite_all(it, rewriter)),
            Json::Object(fields) => {
                for (_, value) in fields.iter_mut().filter(|(key, _)| !(rewriter.spares)(key)) {
                    self.rewrite_all(value, rewriter);
                }
            }
            _ => {}
        }
    }

    fn rewrite(&self, text: &str, moves: fn(&str) -> bool) -> String {
        let mut rewritten = String::new();
        let mut rest = text;
        for piece in text.split_inclusive('.') {
            rewritten.push_str(piece);
            rest = &rest[piece.len()..];
            if (piece.ends_with("object.") || piece.ends_with("oldObject.")) && moves(rest) {
                rewritten.extend([self.path, "."]);
            }
        }
        rewritten
    }

    /// An apply configuration for a Pod, as one for the controller.
    pub(crate) fn wrap(path: &str, patch: Json) -> Json {
        path.rsplit('.').fold(patch, |inner, key| json!({key: inner}))
    }
}
