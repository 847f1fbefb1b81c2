//! An object as a caller wrote it, and the places that its faults are at.

use std::fmt::Display;
use std::sync::Arc;

use portcullis_admission::{Finding, Pointing};
use portcullis_input::{File, Item, Location, Manifest, Problem, unpack};
use portcullis_schema::Gvk;
use portcullis_value::{Document, FieldPath, ReadError, Source, Value};
use serde_json::Value as Json;

use crate::{Code, Detail, Error, Result};

/// The most that one request may hold. An API server stores little more than this.
pub const MAX_BODY_BYTES: usize = 1 << 20;
/// Aliases let a short YAML text stand for a large object.
const MAX_DOCUMENT_BYTES: usize = 16 * MAX_BODY_BYTES;
const MAX_DETAILS: usize = 100;

/// One object, with the text that it was read from.
#[derive(Clone)]
pub struct Submitted {
    file: Arc<File>,
    document: Arc<Document>,
    /// An item of a typed list has its kind from the list.
    inherited: Option<Gvk>,
}

/// What to make of a key that a map has twice.
#[derive(Clone, Copy)]
pub enum RepeatedKeys {
    /// For a manifest, which kubectl reads so.
    TakeLast,
    /// For what is stored here, where the first would be lost in silence.
    Refuse,
}

fn unreadable(error: ReadError) -> Error {
    let message = error.to_string();
    let detail =
        Detail { message: error.cause, place: Some(error.position.into()), ..Detail::default() };
    Error { code: Code::BadRequest, message, details: vec![detail] }
}

fn malformed(problem: Problem) -> Error {
    let place = problem.position.map(Into::into);
    let detail = Detail { message: problem.cause, place, ..Detail::default() };
    Error::detailed(Code::BadRequest, vec![detail])
}

/// The documents of a text that are not empty. There is at least one, and each is a map.
fn documents(bytes: &[u8], keys: RepeatedKeys) -> Result<Vec<Submitted>> {
    let too_large = || Code::TooLarge.because(format!("the limit is {} KiB", MAX_BODY_BYTES >> 10));
    if bytes.len() > MAX_BODY_BYTES {
        return Err(too_large());
    }
    let file = File::new(String::new(), Source::decode(bytes).map_err(unreadable)?);
    let (mut all, mut size) = (Vec::new(), 0);
    for piece in file.source.pieces() {
        let document = match keys {
            RepeatedKeys::TakeLast => file.source.parse(&piece),
            RepeatedKeys::Refuse => file.source.parse_strictly(&piece),
        };
        let document = document.map_err(unreadable)?;
        size += document.size();
        if size > MAX_DOCUMENT_BYTES {
            return Err(too_large());
        }
        let root = document.root();
        if root.is_map() {
            all.push(Submitted { file: file.clone(), document: document.into(), inherited: None });
        } else if !root.is_null() {
            let start = Location::of(&file, root, &FieldPath::default(), Pointing::Value);
            let cause = format!("expected an object, not {}", root.type_name());
            return Err(malformed(start.problem(cause)));
        }
    }
    if all.is_empty() {
        return Err(Code::BadRequest
            .because("expected an object, but the text is empty or has only comments"));
    }
    Ok(all)
}

impl Submitted {
    /// Reads one object, in JSON or YAML.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_one(bytes, RepeatedKeys::TakeLast)
    }

    pub(crate) fn parse_one(bytes: &[u8], keys: RepeatedKeys) -> Result<Self> {
        let [only] = <[_; 1]>::try_from(documents(bytes, keys)?)
            .map_err(|_| Code::BadRequest.because("expected one object, not several"))?;
        Ok(only)
    }

    /// Reads the objects of several documents, and the items of Lists. There is at least one.
    pub fn parse_all(bytes: &[u8], keys: RepeatedKeys) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for document in documents(bytes, keys)? {
            if document.root().find("items").is_none() {
                all.push(document);
                continue;
            }
            for item in document.manifests() {
                let Manifest { file, gvk, document, .. } = item.map_err(malformed)?;
                all.push(Self { file, document: document.into(), inherited: Some(gvk) });
            }
        }
        if all.is_empty() {
            return Err(Code::BadRequest.because("the List has no items"));
        }
        Ok(all)
    }

    /// Itself as a manifest, or its items if it is a List.
    pub(crate) fn manifests(&self) -> Vec<Item> {
        let mut items = Vec::new();
        unpack(&self.file, self.root().into(), self.inherited.as_ref(), &mut items);
        items
    }

    /// An object that was not written as text, such as the content of a form.
    pub fn from_json(object: &Json) -> Result<Self> {
        Self::parse(object.to_string().as_bytes())
    }

    /// The object.
    pub fn root(&self) -> Value<'_> {
        self.document.root()
    }

    /// The text, which the object's positions index.
    pub fn text(&self) -> &str {
        self.file.source.text()
    }

    /// A map inside the object, as an object of its own in the same text.
    pub(crate) fn part(&self, value: Value<'_>) -> Self {
        Self { file: self.file.clone(), document: Document::from(value).into(), inherited: None }
    }

    /// A fault in one field.
    pub(crate) fn refuse(&self, field: &[&str], problem: impl Display) -> Error {
        self.refuse_all(&[Finding::at(FieldPath::of(field), Pointing::Value, problem)])
    }

    pub(crate) fn refuse_all(&self, faults: &[Finding]) -> Error {
        let details = faults.iter().take(MAX_DETAILS).map(|fault| self.detail(fault));
        Error::detailed(Code::Invalid, details.collect())
    }

    fn detail(&self, finding: &Finding) -> Detail {
        let locate = |field| Location::of(&self.file, self.root(), field, finding.pointing);
        Detail {
            message: finding.problem.clone(),
            field: finding.field.as_ref().map(ToString::to_string),
            place: finding.field.as_ref().map(|field| locate(field).position().into()),
            is_key: finding.pointing == Pointing::Key,
            within: match finding.pointing {
                Pointing::Within(position) => Some(position.into()),
                Pointing::Value | Pointing::Key => None,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LineColumn;

    #[test]
    fn takes_exactly_one_object() {
        assert!(Submitted::parse(b"---\n# nothing\n---\na: 1\n").is_ok());
        for (text, reason) in [
            ("", "is empty"),
            ("# a\n", "has only comments"),
            ("[1]", "not a list"),
            ("a: 1\n---\nb: 2", "not several"),
            ("a: 1\nb: [", "line "),
        ] {
            let error = Submitted::parse(text.as_bytes()).err().unwrap();
            assert!(error.code == Code::BadRequest && error.message.contains(reason), "{error}");
        }
    }

    #[test]
    fn a_place_in_code_is_found_however_its_lines_are_written() {
        for (written, [line, column], expected) in [
            ("|\n  a &&\n  ? b", [2, 1], [3, 3]),
            (">-\n  a &&\n  ? b\n  c", [1, 6], [3, 3]),
            ("a &&\n  ? b", [1, 6], [2, 3]),
            ("\"a &&\n  ? b\"", [1, 6], [2, 3]),
        ] {
            let submitted =
                Submitted::parse(format!("code: {written}\nz: 1\n").as_bytes()).unwrap();
            let within = Pointing::Within(portcullis_value::Position { line, column });
            let fault = Finding::at(FieldPath::of(&["code"]), within, "no");
            let place = submitted.refuse_all(&[fault]).details[0].place.unwrap();
            assert_eq!([place.line, place.column], expected, "{written}");
        }
    }

    #[test]
    fn a_fault_has_its_place() {
        let submitted = Submitted::parse(b"spec:\n  action: maybe\n").unwrap();
        let error = submitted.refuse(&["spec", "action"], "is no action");
        assert_eq!(error.message, "spec.action: is no action");
        assert_eq!(error.details[0].place, Some(LineColumn { line: 2, column: 11 }));
    }
}
