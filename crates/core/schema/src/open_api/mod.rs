//! Reads OpenAPI schemas, as CRDs and the parameters of policies have them.

mod constraints;
mod correlation;
mod rules;
mod validate;

use std::collections::BTreeMap;

use portcullis_value::{Document, FieldPath, Step, Value, quote};

use crate::shape::{Identity, Schema, Shape, any, map};
pub(crate) use constraints::Constraints;
pub(crate) use rules::Holder;
pub use rules::RULES_KEYWORD;
pub use validate::Invalid;

const EVALUATED: &str = "additionalProperties allOf anyOf default enum exclusiveMaximum \
    exclusiveMinimum format items maxItems maxLength maxProperties maximum minItems minLength \
    minProperties minimum multipleOf not nullable oneOf pattern properties required type uniqueItems \
    x-kubernetes-embedded-resource x-kubernetes-int-or-string x-kubernetes-list-map-keys \
    x-kubernetes-list-type x-kubernetes-map-type x-kubernetes-preserve-unknown-fields \
    $schema description example externalDocs id title";
const UNEVALUATED: &str =
    "$ref additionalItems definitions dependencies patternProperties x-kubernetes-validations";

/// A schema that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct SchemaError {
    /// The keyword at fault, from the top of the schema.
    pub field: FieldPath,
    /// What is wrong with it.
    pub problem: String,
}

/// A keyword of a schema that has no effect on validation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keyword {
    /// Where it is, from the top of the schema.
    pub field: FieldPath,
    /// `x-kubernetes-validations`, or `items as a list`.
    pub name: String,
}

impl Schema {
    /// Reads a structural schema: every field has a type, and fields that it lacks are unknown.
    pub fn from_open_api(open_api: Value<'_>) -> Result<Self, SchemaError> {
        Reader::checked(open_api, Mode::Structural)
    }

    /// Reads a schema in which types may be left out, and that keeps the fields that it lacks.
    pub fn from_open_api_lenient(open_api: Value<'_>) -> Result<Self, SchemaError> {
        Reader::checked(open_api, Mode::Lenient)
    }

    /// The keywords that an API server would enforce and [`validate`](Self::validate) does not.
    /// [`RULES_KEYWORD`] is among them, and is for [`validate_rules`](Self::validate_rules).
    pub fn unevaluated_keywords(&self) -> &[Keyword] {
        self.constraints.as_ref().map_or(&[], |constraints| &constraints.unevaluated)
    }

    /// The keys that are no keywords at all, such as `requird`. An API server drops them.
    pub fn unknown_keywords(&self) -> &[Keyword] {
        self.constraints.as_ref().map_or(&[], |constraints| &constraints.unknown)
    }

    /// An API server has accepted this schema or will judge it, so what we cannot read is left out.
    pub(crate) fn of_crd(open_api: Value<'_>, has_status: bool, is_converted: bool) -> Self {
        let mut reader = Reader::default();
        let mut schema = reader.read(open_api, Mode::Structural).with_identity();
        let constraints = schema.constraints.get_or_insert_default();
        constraints.has_status = has_status;
        constraints.is_converted = is_converted;
        reader.finish(schema)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Structural,
    Lenient,
}

#[derive(Default)]
struct Reader<'a> {
    path: Vec<Step<'a>>,
    /// Otherwise patterns are compiled when they are first needed.
    compiles_patterns: bool,
    has_rules: bool,
    error: Option<SchemaError>,
    unevaluated: Vec<Keyword>,
    unknown: Vec<Keyword>,
}

impl<'a> Reader<'a> {
    fn checked(open_api: Value<'a>, mode: Mode) -> Result<Schema, SchemaError> {
        let mut reader = Self { compiles_patterns: true, ..Self::default() };
        let schema = reader.read(open_api, mode);
        reader.error.take().map_or_else(|| Ok(reader.finish(schema)), Err)
    }

    fn finish(self, mut schema: Schema) -> Schema {
        let constraints = schema.constraints.get_or_insert_default();
        (constraints.unevaluated, constraints.unknown) = (self.unevaluated, self.unknown);
        constraints.is_from_open_api = true;
        constraints.has_rules = self.has_rules;
        schema
    }

    fn field(&self, keyword: &'a str) -> FieldPath {
        FieldPath::from_steps(&[&self.path[..], &[Step::Key(keyword.into())]].concat())
    }

    fn refuse(&mut self, keyword: &'a str, problem: impl Into<String>) {
        if self.error.is_none() {
            self.error = Some(SchemaError { field: self.field(keyword), problem: problem.into() });
        }
    }

    fn below(&mut self, steps: &[Step<'a>], open_api: Value<'a>, mode: Mode) -> Schema {
        self.path.extend_from_slice(steps);
        let schema = self.read(open_api, mode);
        self.path.truncate(self.path.len() - steps.len());
        schema
    }

    fn read(&mut self, open_api: Value<'a>, mode: Mode) -> Schema {
        if !open_api.is_map() && !open_api.is_null() {
            let problem = format!("a schema must be a map, not {}", open_api.type_name());
            self.error
                .get_or_insert(SchemaError { field: FieldPath::from_steps(&self.path), problem });
        }
        self.note_keywords(open_api);
        let mut schema = Schema::from(self.shape(open_api, mode));
        schema.constraints = self.constraints(open_api);
        if matches!(schema.shape, Shape::Any) {
            self.add_forms(&mut schema, open_api);
        }
        self.annotate(schema, open_api)
    }

    fn note_keywords(&mut self, open_api: Value<'a>) {
        for (key, value) in open_api.entries() {
            let is_in = |words: &str| words.split(' ').any(|word| word == key);
            let keyword = |name| Keyword { field: self.field(key), name };
            if key == "items" && value.is_list() {
                self.unevaluated.push(keyword("items as a list".into()));
            } else if is_in(UNEVALUATED) {
                self.unevaluated.push(keyword(key.into()));
            } else if !is_in(EVALUATED) {
                self.unknown.push(keyword(key.into()));
            }
        }
    }

    fn shape(&mut self, open_api: Value<'a>, mode: Mode) -> Shape {
        match open_api.get("type").text() {
            _ if open_api.get("x-kubernetes-int-or-string").is_true() => Shape::IntegerOrText,
            "string" => Shape::Text,
            "integer" => Shape::Integer,
            "number" => Shape::Number,
            "boolean" => Shape::Boolean,
            "array" => self.list(open_api, mode),
            "object" => self.object(open_api, mode),
            _ => {
                self.check_lack_of_type(open_api, mode);
                Shape::Any
            }
        }
    }

    fn check_lack_of_type(&mut self, open_api: Value<'a>, mode: Mode) {
        const TYPES: &str = "array, boolean, integer, number, object or string";
        let written = open_api.get("type");
        if let Some(name) = written.as_str().filter(|name| !name.is_empty()) {
            self.refuse("type", format!("must be {TYPES}, not {}", quote(name)));
        } else if !written.is_blank() || !keeps_unknown(open_api, mode) {
            self.refuse("type", format!("must be {TYPES}"));
        }
    }

    fn list(&mut self, open_api: Value<'a>, mode: Mode) -> Shape {
        let items = open_api.get("items");
        if items.is_map() {
            return Shape::List(self.below(&[Step::Key("items".into())], items, mode).into());
        }
        if !keeps_unknown(open_api, mode) {
            self.refuse("items", "must be the schema of the items");
        }
        Shape::List(any().into())
    }

    fn object(&mut self, open_api: Value<'a>, mode: Mode) -> Shape {
        let (properties, additional) =
            (open_api.get("properties"), open_api.get("additionalProperties"));
        if !properties.is_map() && !properties.is_null() {
            self.refuse("properties", "must be a map of schemas");
        }
        let mut fields = BTreeMap::new();
        for (name, field) in properties.entries() {
            let steps = [Step::Key("properties".into()), Step::Key(name.into())];
            fields.insert(name.to_owned(), self.below(&steps, field, mode));
        }
        let others = if additional.is_map() {
            Some(self.below(&[Step::Key("additionalProperties".into())], additional, mode))
        } else {
            (additional.is_true() || (additional.is_null() && keeps_unknown(open_api, mode)))
                .then(any)
        };
        Shape::Object { fields, others: others.map(Box::new) }
    }

    /// Without a type, `properties` holds for a value that is a map and `items` for a list.
    fn add_forms(&mut self, schema: &mut Schema, open_api: Value<'a>) {
        let has = |keyword| !open_api.get(keyword).is_null();
        if has("properties") || has("additionalProperties") {
            let form = self.object(open_api, Mode::Lenient).into();
            schema.constraints.get_or_insert_default().forms.push(form);
        }
        if has("items") {
            let form = self.list(open_api, Mode::Lenient).into();
            schema.constraints.get_or_insert_default().forms.push(form);
        }
    }

    fn annotate(&mut self, mut schema: Schema, open_api: Value<'a>) -> Schema {
        schema.default = open_api.get("default").present().map(Document::from);
        schema.nullable = open_api.get("nullable").is_true() || open_api.is_null();
        schema.merging.is_atomic =
            open_api.get("x-kubernetes-map-type").as_str().map(|t| t == "atomic");
        let keys = open_api.get("x-kubernetes-list-map-keys").items();
        schema.merging.identity = match open_api.get("x-kubernetes-list-type").text() {
            "" | "atomic" => Identity::None,
            "set" => Identity::Value,
            "map" if keys.len() > 0 => Identity::Keys(keys.map(|key| key.text().into()).collect()),
            _ => {
                let problem = "must be atomic, set, or map with x-kubernetes-list-map-keys";
                self.refuse("x-kubernetes-list-type", problem);
                Identity::None
            }
        };
        if open_api.get("x-kubernetes-embedded-resource").is_true() {
            if matches!(schema.shape, Shape::Any) {
                schema.shape = map(any()).shape;
            }
            return schema.with_identity();
        }
        schema
    }
}

fn keeps_unknown(open_api: Value<'_>, mode: Mode) -> bool {
    mode == Mode::Lenient || open_api.get("x-kubernetes-preserve-unknown-fields").is_true()
}
