//! One object in a file, and the places in the file that its fields came from.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use portcullis_admission::{Finding, Pointing, Violation};
use portcullis_schema::Gvk;
use portcullis_value::{Document, FieldPath, Piece, Position, Value, quote};

use super::{File, Item, Problem, Sort};

pub(crate) struct Manifest {
    pub(crate) file: Arc<File>,
    /// An item of a typed list has this from the list, and not in `document`.
    pub(crate) gvk: Gvk,
    pub(crate) document: Document,
}

/// The objects in one document: none if it is empty, many if it is a list.
pub(super) fn read(file: &Arc<File>, piece: &Piece) -> Vec<Item> {
    let mut items = Vec::new();
    match file.source.parse(piece) {
        Ok(document) if document.root().is_null() || is_kustomization(file, document.root()) => {}
        Ok(document) => unpack(file, document, None, &mut items),
        Err(error) => items.push(Err(Problem::in_file(file, error.position, error.cause))),
    }
    items
}

/// The same for a part of a document, such as the object of a test case.
pub(crate) fn objects_at(file: &Arc<File>, value: Value<'_>) -> Vec<Item> {
    let mut items = Vec::new();
    unpack(file, value.into(), None, &mut items);
    items
}

fn is_kustomization(file: &File, root: Value<'_>) -> bool {
    let has_its_name =
        Path::new(&file.name).file_stem().is_some_and(|stem| stem == "kustomization");
    root.get("apiVersion").text().starts_with("kustomize.config.k8s.io/")
        || (has_its_name
            && root.is_map()
            && root.get("apiVersion").is_null()
            && matches!(root.get("kind").text(), "" | "Kustomization"))
}

pub(crate) fn unpack(
    file: &Arc<File>,
    document: Document,
    inherited: Option<&Gvk>,
    items: &mut Vec<Item>,
) {
    let root = document.root();
    let problem = |value: Value<'_>, cause: String| {
        let offset = value.span().or(root.span()).map_or(0, |span| span.range().start);
        Err(Problem::in_file(file, file.source.position(offset), cause))
    };
    let gvk = match identify(root, inherited) {
        Ok(gvk) => gvk,
        Err((value, cause)) => {
            let is_test_case = root.get("expect").is_map() && root.find("kind").is_none();
            let sort = if is_test_case { Sort::TestCase } else { Sort::Input };
            return items.push(problem(value, cause).map_err(|p| Problem { sort, ..p }));
        }
    };
    match (root.find("items"), gvk.kind.strip_suffix("List")) {
        (Some(list), Some(item_kind)) if list.is_list() || list.is_null() => {
            let inherited = Gvk { kind: item_kind.to_owned(), ..gvk.clone() };
            let inherited = (!item_kind.is_empty()).then_some(&inherited);
            list.items().for_each(|item| unpack(file, item.into(), inherited, items));
        }
        (Some(list), Some(_)) => {
            items.push(problem(list, format!("items must be a list, not {}", list.type_name())));
        }
        // kubectl would send the items and not the object, so judging the object would be a bypass.
        (Some(list), None) => items.push(problem(
            list,
            format!(
                "kubectl takes anything with `items` for a list, but this is a {}",
                quote(&gvk.kind)
            ),
        )),
        (None, Some("")) => items.push(problem(root, "a List needs `items`".into())),
        (None, _) => items.push(Ok(Manifest { file: file.clone(), gvk, document })),
    }
}

fn identify<'a>(root: Value<'a>, inherited: Option<&Gvk>) -> Result<Gvk, (Value<'a>, String)> {
    if !root.is_map() {
        return Err((root, format!("expected a Kubernetes object, not {}", root.type_name())));
    }
    let (api_version, kind) = (root.get("apiVersion"), root.get("kind"));
    if let Some(gvk) = inherited.filter(|_| api_version.is_blank() && kind.is_blank()) {
        return Ok(gvk.clone());
    }
    for (key, value) in [("apiVersion", api_version), ("kind", kind)] {
        if value.is_blank() {
            let miscased =
                root.entries().find(|(own, _)| *own != key && own.eq_ignore_ascii_case(key));
            return Err(match miscased {
                Some((own, value)) => (value, format!("write `{key}`, not `{own}`")),
                None => (root, format!("not a Kubernetes object: it has no `{key}`")),
            });
        } else if value.as_str().is_none() {
            return Err((value, format!("{key} must be a string, not {}", value.type_name())));
        }
    }
    Gvk::parse(api_version.text(), kind.text()).ok_or_else(|| {
        (
            api_version,
            format!("{} is not an apiVersion like v1 or apps/v1", quote(api_version.text())),
        )
    })
}

impl Manifest {
    pub(crate) fn is_review(&self) -> bool {
        self.gvk.group == "admission.k8s.io" && self.gvk.kind == "AdmissionReview"
    }

    /// Whether it comes from a cluster, and so has no text and no lines.
    pub(crate) fn is_stored(&self) -> bool {
        self.document.root().is_null()
    }

    /// The line on which the object begins.
    pub(crate) fn line(&self) -> usize {
        self.file.source.line_of(self.document.root().span().map_or(0, |span| span.range().start))
    }

    /// A problem with a field of the document.
    pub(crate) fn problem(&self, field: &FieldPath, cause: impl Display) -> Problem {
        let start = self.range_in(self.document.root(), field, Pointing::Value).start;
        Problem::in_file(&self.file, self.file.source.position(start), cause)
    }

    /// A problem at the place that a finding points to.
    pub(crate) fn problem_of(&self, finding: &Finding, cause: impl Display) -> Problem {
        let field = finding.field.clone().unwrap_or_default();
        let start = self.range_in(self.document.root(), &field, finding.pointing).start;
        Problem::in_file(&self.file, self.file.source.position(start), cause)
    }

    /// The text to underline for a violation.
    pub(crate) fn range_of(&self, violation: &Violation) -> Range<usize> {
        let root = self.document.root();
        let reviewed = root.at(&["request", "object"]).present().filter(|_| self.is_review());
        let whole = FieldPath::default();
        let field = violation.field.as_ref().unwrap_or(&whole);
        self.range_in(reviewed.unwrap_or(root), field, violation.pointing)
    }

    fn range_in(&self, root: Value<'_>, field: &FieldPath, pointing: Pointing) -> Range<usize> {
        let source = &self.file.source;
        let found = field.locate(root);
        let key = found.key.map(|span| span.range());
        let value = found.value.span().unwrap_or_default().range();
        if let (Pointing::Within(place), Some(key), true) = (pointing, &key, found.exact)
            && let Some(offset) = self.offset_within(found.value.text(), place, key, &value)
        {
            return offset..source.text().ceil_char_boundary(offset + 1);
        }
        let line_end = source.line_range(source.line_of(value.start)).map_or(value.end, |l| l.end);
        let is_scalar = !found.value.is_map() && !found.value.is_list() && !value.is_empty();
        match key {
            Some(key) if pointing == Pointing::Key || !is_scalar || value.end > line_end => key,
            _ if is_scalar => value.start..value.end.min(line_end),
            _ => value.start..line_end.max(value.start),
        }
    }

    /// Where a place in a string was written, if the string stands in the file as it is: in a
    /// literal block, or on one line without escapes.
    fn offset_within(
        &self,
        text: &str,
        place: Position,
        key: &Range<usize>,
        value: &Range<usize>,
    ) -> Option<usize> {
        let source = &self.file.source;
        let lines = text.lines().count();
        let line = text.lines().nth(place.line.min(lines).checked_sub(1)?)?;
        let column = if place.line > lines { usize::MAX } else { place.column.checked_sub(1)? };
        let into_line = line.char_indices().nth(column).map_or(line.len(), |(at, _)| at);
        let in_block = source.line_range(source.line_of(key.start) + place.line.min(lines));
        match in_block.filter(|range| range.start < value.end) {
            Some(range) if source.text()[range.clone()].ends_with(line) => {
                Some(range.end - line.len() + into_line)
            }
            _ if lines == 1 => {
                Some(value.start + source.text().get(value.clone())?.find(line)? + into_line)
            }
            _ => None,
        }
    }
}
