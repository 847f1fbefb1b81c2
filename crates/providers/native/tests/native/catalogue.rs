//! What every built-in template must have, and the page that lists them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use portcullis_admission::{Kind, Loader};
use portcullis_native::{NativeLoader, built_in_templates, crds};
use portcullis_schema::Schema;
use portcullis_value::{Document, Value};

use crate::support::*;

#[test]
fn every_file_is_a_template_without_faults() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("catalogue");
    let stem =
        |entry: std::fs::DirEntry| entry.path().file_stem().unwrap().to_str().unwrap().to_owned();
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| stem(entry.unwrap())).collect();
    files.sort();
    assert_eq!(
        built_in_templates().iter().map(|template| template.name()).collect::<Vec<_>>(),
        files
    );
    let mut said = remarks(&load(built_in_templates().to_vec()));
    said.retain(|remark| !remark.contains("takes the place of the built-in"));
    assert_eq!(said, [""; 0]);
}

#[test]
fn every_template_can_be_shown_as_a_form() {
    for template in built_in_templates() {
        let (name, spec) = (template.name(), template.document.root().get("spec"));
        for key in ["title", "category", "description"] {
            assert!(!spec.get(key).is_blank(), "{name} lacks {key}");
        }
        let is_failing = |example: Value<'_>| {
            ["violations", "generated"].iter().any(|key| example.get(key).has_items())
                || example.get("result").is_map()
        };
        for fails in [false, true] {
            assert!(
                spec.get("examples").items().any(|e| is_failing(e) == fails),
                "{name} lacks an example"
            );
        }
        let schema = spec.get("parameterSchema");
        for (key, parameter) in schema.get("properties").entries() {
            assert!(
                ["title", "description", "example"].iter().all(|k| !parameter.get(k).is_null()),
                "{name}: {key}"
            );
            let is_required = schema.get("required").items().any(|name| name.text() == key);
            assert_eq!(parameter.get("default").is_null(), is_required, "{name}: {key}");
            for value in ["default", "example"].iter().filter_map(|k| parameter.find(k)) {
                assert_eq!(
                    Schema::from_open_api(parameter).unwrap().validate(value),
                    [],
                    "{name}: {key}"
                );
            }
        }
    }
}

#[test]
fn the_schemas_are_structural_and_describe_every_field() {
    fn check(path: &str, schema: Value<'_>) {
        for (key, field) in schema.get("properties").entries().filter(|(key, _)| *key != "metadata")
        {
            assert!(!field.get("description").is_blank(), "{path}.{key}");
            check(&format!("{path}.{key}"), field);
        }
        schema.find("items").into_iter().for_each(|item| check(path, item));
    }
    for (kind, crd) in Kind::ALL.into_iter().zip(crds()) {
        assert_eq!(crd["metadata"]["name"], kind.resource().qualified_plural());
        let schema = Document::from(portcullis_native::schema(kind));
        assert_eq!(Schema::from_open_api(schema.root()).unwrap().unknown_keywords(), []);
        assert!(
            NativeLoader::new(Vec::new()).resources()[kind as usize].schema.is_some()
                && schema.root().at(&["properties", "spec"]).is_map()
        );
        check(kind.name(), schema.root());
    }
}

const INTRODUCTION: &str = "\
# The catalogue

These templates are built in. A [Policy](../guide/policies.md) names one, and a Rule gives it parameters and says
where it applies. A template about Pods also judges the pod templates of workloads.

This page is generated from `crates/providers/native/catalogue`, where each template has its source and examples
that run as tests: `UPDATE_TABLES=1 cargo test -p portcullis-native catalogue`.
";

fn words(list: Value<'_>) -> String {
    list.items().map(Value::text).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(", ")
}

fn section(page: &mut String, name: &str, spec: Value<'_>) -> std::fmt::Result {
    writeln!(page, "\n### {name}\n\n{}\n", spec.get("description").text())?;
    let criteria = spec.get("match");
    write!(page, "Kinds: {}.", words(criteria.get("kinds")))?;
    for (key, label) in [("operations", "Operations"), ("subresources", "Also the subresource")] {
        if criteria.get(key).has_items() {
            write!(page, " {label}: {}.", words(criteria.get(key)))?;
        }
    }
    writeln!(page)?;
    for (index, control) in spec.get("controls").items().enumerate() {
        let heading =
            if index == 0 { "\n[Controls](../guide/reports.md#controls):\n\n" } else { "" };
        let [standard, id] = ["standard", "id"].map(|key| control.get(key).text());
        let needs = control.find("parameters").map(|needed| format!(", with `{needed:?}`"));
        writeln!(page, "{heading}- {standard}: {id}{}", needs.unwrap_or_default())?;
    }
    let parameters = spec.at(&["parameterSchema", "properties"]).entries();
    if parameters.len() > 0 {
        writeln!(page, "\n| Parameter | Meaning | Default | Example |\n|---|---|---|---|")?;
    }
    for (key, parameter) in parameters {
        let mut meaning = parameter.get("description").text().to_owned();
        for (key, field) in parameter.at(&["items", "properties"]).entries() {
            write!(meaning, " `{key}`: {}", field.get("description").text())?;
        }
        if let Some(values) = parameter.find("enum").or(parameter.get("items").find("enum")) {
            write!(meaning, " From: {}.", words(values))?;
        }
        let shown =
            |value: Value<'_>| format!("`{value:?}`").replace(",\"", ", \"").replace("\":", "\": ");
        let default = parameter.find("default").map_or_else(|| "required".into(), shown);
        writeln!(
            page,
            "| `{key}` | {meaning} | {default} | {} |",
            shown(parameter.get("example"))
        )?;
    }
    Ok(())
}

#[test]
fn the_page_is_that_of_the_templates() -> std::fmt::Result {
    let mut by_category = BTreeMap::<_, Vec<_>>::new();
    for template in built_in_templates() {
        let spec = template.document.root().get("spec");
        by_category.entry(spec.get("category").text()).or_default().push((template.name(), spec));
    }
    let mut page = format!("{INTRODUCTION}\n| Template | Title | Providers |\n|---|---|---|\n");
    for (name, spec) in by_category.values().flatten() {
        let providers: Vec<_> =
            spec.get("implementations").entries().map(|(name, _)| name).collect();
        writeln!(
            page,
            "| [`{name}`](#{name}) | {} | {} |",
            spec.get("title").text(),
            providers.join(", ")
        )?;
    }
    for (category, templates) in by_category {
        writeln!(page, "\n## {category}")?;
        templates.into_iter().try_for_each(|(name, spec)| section(&mut page, name, spec))?;
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs/reference/catalogue.md");
    if std::env::var_os("UPDATE_TABLES").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "out of date; set UPDATE_TABLES=1");
    Ok(())
}
