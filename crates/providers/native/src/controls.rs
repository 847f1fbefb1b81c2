//! Which controls of a standard a rule serves, by what its Policy and its template say.

use portcullis_provider::Control;
use portcullis_value::Value;

/// A list has to hold all that is asked for, and to be empty if that is.
fn meets(actual: Value<'_>, asked: Value<'_>) -> bool {
    match asked.has_items() {
        true => asked.items().all(|item| actual.items().any(|other| other == item)),
        false => actual == asked,
    }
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
