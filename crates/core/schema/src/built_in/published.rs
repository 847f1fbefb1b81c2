//! The structs in an API server's OpenAPI documents, in the notation of the table.

use std::collections::BTreeMap;

use portcullis_value::Value;

use crate::Gvk;

/// Any other name is a CRD's or an extension server's.
const MODULES: [&str; 4] = [
    "io.k8s.api.",
    "io.k8s.apimachinery.",
    "io.k8s.apiextensions-apiserver.",
    "io.k8s.kube-aggregator.",
];

/// What a server says of the fields of Kubernetes' own kinds.
#[derive(Default)]
pub struct PublishedStructs {
    /// Each struct's block, by its name.
    blocks: BTreeMap<String, String>,
}

impl PublishedStructs {
    /// Takes in the answer to `GET /openapi/v3/apis/GROUP/VERSION`.
    pub fn add(&mut self, document: Value<'_>) {
        let schemas = document.at(&["components", "schemas"]);
        for (name, schema) in schemas.entries() {
            let Some(name) = short_name(name).filter(|_| is_struct(schema)) else { continue };
            let mut block = name.to_owned();
            if let [kind] =
                Vec::from_iter(schema.get("x-kubernetes-group-version-kind").items())[..]
            {
                let gvk = Gvk::new(kind.get("group").text(), kind.get("version").text(), "");
                block += &format!(" kind={}", gvk.api_version());
            }
            for (key, field) in schema.get("properties").entries() {
                // OpenAPI does not say whether a zero value means something.
                block += &format!("\n {key} {} keep", type_word(field, schemas));
            }
            self.blocks.insert(name.to_owned(), block);
        }
    }

    pub(super) fn to_table(&self) -> String {
        Vec::from_iter(self.blocks.values().map(String::as_str)).join("\n\n")
    }
}

/// `core.v1.Pod` of `io.k8s.api.core.v1.Pod`.
fn short_name(name: &str) -> Option<&str> {
    let (start, _) = name.rmatch_indices('.').nth(2)?;
    MODULES.iter().any(|module| name.starts_with(module)).then(|| &name[start + 1..])
}

fn is_struct(schema: Value<'_>) -> bool {
    schema.get("type").text() == "object"
}

fn type_word(field: Value<'_>, schemas: Value<'_>) -> String {
    let holder = field.get("allOf").item(0).unwrap_or(field);
    if let Some(name) = holder.get("$ref").text().strip_prefix("#/components/schemas/") {
        let word = match name.rsplit('.').next().unwrap_or_default() {
            "Quantity" => "quantity",
            "IntOrString" => "int-or-string",
            "Time" => "time",
            "MicroTime" => "microtime",
            "RawExtension" | "FieldsV1" | "JSON" => "any",
            last if last.starts_with("JSONSchemaPropsOr") => "?apiextensions.v1.JSONSchemaProps",
            _ => short_name(name).filter(|_| is_struct(schemas.get(name))).unwrap_or("any"),
        };
        return word.to_owned();
    }
    let word = match (field.get("type").text(), field.get("format").text()) {
        ("array", _) => return format!("[]{}", type_word(field.get("items"), schemas)),
        ("object", _) => {
            return format!("{{}}{}", type_word(field.get("additionalProperties"), schemas));
        }
        ("string", "byte") => "bytes",
        ("string", _) => "string",
        ("boolean", _) => "bool",
        ("integer", "int32") => "int32",
        ("integer", _) => "int64",
        ("number", _) => "float",
        _ => "any",
    };
    word.to_owned()
}
