//! `forEach` and `field`: the things that an expression runs on, and where each was written.

use portcullis_admission::{Abort, Findings, field_path};
use portcullis_cel::ObjectPath;
use portcullis_cel_admission::FieldNames;
use portcullis_schema::CONTAINER_LISTS;
use portcullis_value::{Budget, Document, Field, FieldPath, Step, Value};

/// Bounds the recursion of a walk.
const MAX_STEPS: usize = 32;
/// What it costs to set up the evaluation of one item.
const STEPS_PER_ITEM: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Root {
    Object,
    OldObject,
    Params,
}

/// What paths begin at.
#[derive(Clone, Copy)]
pub(super) struct Roots<'a> {
    pub(super) object: Value<'a>,
    pub(super) old_object: Value<'a>,
    pub(super) params: Value<'a>,
}

/// One entry of a list or a map.
pub(super) struct Item<'w, 'a> {
    pub(super) value: Value<'a>,
    steps: &'w [Step<'a>],
    is_in_object: bool,
}

impl Item<'_, '_> {
    /// Its index or key.
    pub(super) fn key(&self) -> Document {
        match self.steps.last() {
            Some(Step::Index(index)) => serde_json::Value::from(*index).into(),
            Some(Step::Key(key)) => serde_json::Value::from(key.as_ref()).into(),
            None => Document::default(),
        }
    }

    /// The path of one of its fields or, without one, its own. A parameter is nowhere in the object.
    pub(super) fn place(&self, field: Option<&FieldPath>) -> Option<FieldPath> {
        let item_path = self.is_in_object.then(|| FieldPath::from_steps(self.steps));
        match (item_path, field) {
            (Some(prefix), Some(field)) => Some(prefix.join(field)),
            (prefix, field) => prefix.or(field.cloned()),
        }
    }
}

/// Reads a `field`, if there is one.
pub(super) fn read_field(field: &Field<'_>, findings: &mut Findings) -> Option<FieldPath> {
    let path = field_path(field.as_str()?);
    if path.is_none() {
        findings.refuse(
            field,
            "must be a path such as spec.ports[0] or metadata.labels[example.com/team]",
        );
    }
    path
}

/// Without paths, there is one item, which is `null`.
pub(super) struct ForEach(Vec<(Root, Vec<String>)>);

/// The parts of the object that `item` stands for in an entry with `forEach`. Its paths go to `names`.
pub(crate) fn item_paths(entry: &Field<'_>, names: &mut FieldNames) -> Option<Vec<ObjectPath>> {
    let list = entry.get("forEach");
    let paths = ForEach::read(&list, &mut Findings::default()).0.into_iter().map(|(root, keys)| {
        (root != Root::Params).then(|| {
            names.add_path(&list, &keys);
            keys.into_iter().map(Some).chain([None]).collect()
        })
    });
    paths.collect()
}

impl ForEach {
    pub(super) fn read(list: &Field<'_>, findings: &mut Findings) -> Self {
        let mut paths = Vec::new();
        for field in list.items() {
            let path = field_path(field.text()).unwrap_or_default();
            let key = |step: &Step<'_>| match step {
                Step::Key(key) if key != "*" => Some(key.to_string()),
                Step::Key(_) | Step::Index(_) => None,
            };
            let keys: Option<Vec<_>> = path.steps().iter().map(key).collect();
            let keys = keys.filter(|keys| keys.len() <= MAX_STEPS).unwrap_or_default();
            match keys.split_first().map(|(root, rest)| (root.as_str(), rest.to_vec())) {
                Some(("object", rest)) => paths.push((Root::Object, rest)),
                Some(("oldObject", rest)) => paths.push((Root::OldObject, rest)),
                Some(("params", rest)) => paths.push((Root::Params, rest)),
                Some(("containers", rest)) => paths.extend(CONTAINER_LISTS.map(|list| {
                    (Root::Object, [vec!["spec".to_owned(), list.to_owned()], rest.clone()].concat())
                })),
                _ => findings.refuse(
                    &field,
                    format_args!(
                        "must be object, oldObject, params or containers, then up to {MAX_STEPS} field \
                         names, as in object.spec.rules.http.paths; lists on the way need no index"
                    ),
                ),
            }
        }
        Self(paths)
    }

    pub(super) fn reads_old_object(&self) -> bool {
        self.0.iter().any(|(root, _)| *root == Root::OldObject)
    }

    /// Visits every item. A path that is missing has none; one that leads through a scalar is a
    /// failure, which is returned once the rest has been visited.
    pub(super) fn walk<'a>(
        &'a self,
        roots: Roots<'a>,
        budget: &Budget,
        visit: &mut dyn FnMut(&Item<'_, 'a>) -> Result<(), Abort>,
    ) -> Result<Option<String>, Abort> {
        if self.0.is_empty() {
            visit(&Item { value: Value::null(), steps: &[], is_in_object: false })?;
        }
        let mut walk = Walk { steps: Vec::new(), is_in_object: true, failure: None, budget, visit };
        for (root, keys) in &self.0 {
            walk.is_in_object = *root != Root::Params;
            let start = match root {
                Root::Object => roots.object,
                Root::OldObject => roots.old_object,
                Root::Params => roots.params,
            };
            walk.descend(start, keys)?;
        }
        Ok(walk.failure)
    }
}

struct Walk<'w, 'a> {
    steps: Vec<Step<'a>>,
    is_in_object: bool,
    failure: Option<String>,
    budget: &'w Budget,
    visit: &'w mut dyn FnMut(&Item<'_, 'a>) -> Result<(), Abort>,
}

impl<'a> Walk<'_, 'a> {
    fn descend(&mut self, value: Value<'a>, keys: &'a [String]) -> Result<(), Abort> {
        self.budget.charge(1)?;
        if !value.is_map() && !value.is_list() && !value.is_null() {
            let (path, found) = (FieldPath::from_steps(&self.steps), value.type_name());
            self.failure
                .get_or_insert_with(|| format!("{path} must be a list or a map, not {found}"));
        } else if let Some((key, rest)) = keys.split_first().filter(|_| value.is_map()) {
            self.steps.push(Step::Key(key.into()));
            self.descend(value.get(key), rest)?;
            self.steps.pop();
            return Ok(());
        }
        let items = value.items().enumerate().map(|(index, item)| (Step::Index(index), item));
        for (step, value) in
            items.chain(value.entries().map(|(key, entry)| (Step::Key(key.into()), entry)))
        {
            self.steps.push(step);
            if keys.is_empty() {
                self.budget.charge(STEPS_PER_ITEM)?;
                (self.visit)(&Item { value, steps: &self.steps, is_in_object: self.is_in_object })?;
            } else {
                self.descend(value, keys)?;
            }
            self.steps.pop();
        }
        Ok(())
    }
}
