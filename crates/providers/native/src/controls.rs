//! Which controls of a standard a rule serves, by what its Policy and its template say.

use portcullis_provider::Control;
use portcullis_value::Value;

/// Lists may be in any order. A rule that forbids more would fail a control for something else.
fn meets(actual: Value<'_>, asked: Value<'_>) -> bool {
    let holds = |list: Value<'_>, part: Value<'_>| {
        part.items().all(|item| list.items().any(|other| other == item))
    };
    actual == asked || (asked.has_items() && holds(actual, asked) && holds(asked, actual))
}

/// Each argument is a `spec`. A Policy with source of its own has a null template.
pub(crate) fn served_by(rule: Value<'_>, policy: Value<'_>, template: Value<'_>) -> Vec<Control> {
    let schema = template.present().unwrap_or(policy).at(&["parameterSchema", "properties"]);
    let is_served = |control: &Value<'_>| {
        control.get("parameters").entries().all(|(key, asked)| {
            let given = rule.at(&["parameters", key]).present();
            meets(given.unwrap_or(schema.at(&[key, "default"])), asked)
        })
    };
    let read = |control: Value<'_>| {
        let [standard, id, title] =
            ["standard", "id", "title"].map(|k| control.get(k).text().into());
        Control { standard, id, title }
    };
    let named = template.get("controls").items().chain(policy.get("controls").items());
    named.filter(is_served).map(read).collect()
}
