//! Warns of a field that a policy names and its kinds lack. Under `has()`, such a slip admits everything.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_admission::{Finding, Findings, Pointing, Subject, Target};
use portcullis_cel::{ObjectPath, ObjectPaths, Selection};
use portcullis_schema::names::nearest;
use portcullis_schema::{Discovery, Resource, Schema};
use portcullis_value::{Field, FieldPath, Position, Value, quote};

const EXPRESSIONS: [&str; 4] =
    ["expression", "fieldExpression", "messageExpression", "valueExpression"];
/// The requests for these have an object of the resource's own kind.
const WHOLE_OBJECTS: [&str; 4] = ["", "ephemeralcontainers", "resize", "status"];
const MAX_WARNINGS: usize = 10;
const MAX_KINDS_NAMED: usize = 3;

/// The fields that some expressions select from the object under review.
#[derive(Clone, Debug, Default)]
pub struct FieldNames(Vec<Named>);

#[derive(Clone, Debug)]
struct Named {
    /// The field of the policy in which it is named.
    place: FieldPath,
    selection: Selection,
    /// Whether a list stands for its items there.
    enters_lists: bool,
}

/// What `item` stands for in the expressions of one map, if it declares that.
pub type ItemPaths = fn(&Field<'_>, &mut FieldNames) -> Option<Vec<ObjectPath>>;

/// A field that none of the kinds has.
struct Lack<'k> {
    holder: String,
    near: Option<&'k str>,
}

impl FieldNames {
    /// Reads every expression in `source`, which may have `variables`. `objects` are the names that
    /// the object under review has besides `object` and `oldObject`.
    pub fn of(source: Value<'_>, objects: &[&str], items: ItemPaths) -> Self {
        let (source, mut paths, mut names) =
            (Field::root(source), ObjectPaths::default(), Self::default());
        for name in ["object", "oldObject"].iter().chain(objects) {
            paths.bind(name, Some(vec![ObjectPath::new()]));
        }
        for variable in source.get("variables").items() {
            let value = names.read(&variable.get("expression"), &paths);
            paths.bind(&format!("variables.{}", variable.get("name").text()), value);
        }
        for (_, part) in source.entries().filter(|(key, _)| *key != "variables") {
            part.items().for_each(|entry| {
                paths.bind("item", items(&entry, &mut names));
                names.search(&entry, &paths);
            });
        }
        names
    }

    /// Adds a path from the object that `field` gives outside CEL. Lists on its way have no index.
    pub fn add_path(&mut self, field: &Field<'_>, keys: &[String]) {
        for (depth, key) in keys.iter().enumerate() {
            let holders = vec![keys[..depth].iter().cloned().map(Some).collect()];
            let selection = Selection { holders, field: key.clone(), offset: 0 };
            self.0.push(Named { place: field.path(), selection, enters_lists: true });
        }
    }

    fn search(&mut self, holder: &Field<'_>, paths: &ObjectPaths) {
        for (key, field) in holder.entries() {
            if EXPRESSIONS.contains(&key) {
                self.read(&field, paths);
            } else {
                self.search(&field, paths);
            }
        }
    }

    fn read(&mut self, expression: &Field<'_>, paths: &ObjectPaths) -> Option<Vec<ObjectPath>> {
        let (selections, value) = paths.read(expression.text());
        let named = |selection| Named { place: expression.path(), selection, enters_lists: false };
        self.0.extend(selections.into_iter().map(named));
        value
    }

    /// Warns in `source`, which is what was read, of the fields that none of `kinds` has.
    pub fn advise(&self, source: &Field<'_>, kinds: &[Arc<Resource>], findings: &mut Findings) {
        for (Named { place: path, selection, .. }, lack) in self.lacks(kinds).take(MAX_WARNINGS) {
            let text = path.locate(**source).value.text();
            let before = text.get(..selection.offset).unwrap_or_default();
            let place = Position {
                line: before.matches('\n').count() + 1,
                column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
            };
            let advice = lack.describe(&selection.field, kinds);
            findings.notice(Finding::at(source.path().join(path), Pointing::Within(place), advice));
        }
    }

    /// The same for another object, which chooses the kinds in `field`. Its policy may well be written
    /// for more kinds than these, so only what is close to a real field is taken for a mistake.
    pub fn advise_user(&self, field: &Field<'_>, kinds: &[Arc<Resource>], findings: &mut Findings) {
        let slips = self.lacks(kinds).filter(|(.., lack)| lack.near.is_some());
        for (Named { selection, .. }, lack) in slips.take(MAX_WARNINGS) {
            let advice = lack.describe(&selection.field, kinds);
            findings.advise(field, format_args!("in the policy's CEL, {advice}"));
        }
    }

    /// Each lack once, where it is first named.
    fn lacks<'k>(&self, kinds: &'k [Arc<Resource>]) -> impl Iterator<Item = (&Named, Lack<'k>)> {
        let mut seen = HashSet::new();
        let all = self.0.iter().filter_map(|named| Some((named, Lack::of(named, kinds)?)));
        all.filter(move |(named, lack)| seen.insert((lack.holder.clone(), &named.selection.field)))
    }
}

/// Every version of the kinds that the objects of these requests have. None, unless all are known.
pub fn kinds_of(targets: &[Target], discovery: &Discovery) -> Vec<Arc<Resource>> {
    let of_one = |target: &Target| {
        target.subresource.as_deref().filter(|name| WHOLE_OBJECTS.contains(name))?;
        let (group, kind, plural) = match &target.subject {
            Subject::Known(resource) => (&resource.gvk.group, Some(&resource.gvk.kind), None),
            Subject::Kind { group, kind } => (group.as_ref()?, Some(kind.as_ref()?), None),
            Subject::Resource { group, plural } => (group.as_ref()?, None, Some(plural.as_ref()?)),
        };
        let in_group = || discovery.resources().filter(|resource| resource.gvk.group == *group);
        let is_named =
            |it: &&Arc<Resource>| kind == Some(&it.gvk.kind) || plural == Some(&it.plural);
        let found: Vec<_> = in_group().filter(is_named).cloned().collect();
        // Lists of groups and of kinds multiply out to some that Kubernetes does not have.
        let is_kubernetes = || !group.contains('.') || in_group().any(|it| it.is_built_in());
        (!found.is_empty() || is_kubernetes()).then_some(found)
    };
    targets.iter().map(of_one).collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}

/// What a path leads to in a schema.
enum Reached<'k> {
    Schema(&'k Schema),
    /// The path has a field that the schema lacks.
    Nothing,
    /// The schema does not say what is there.
    Anything,
}

fn follow<'k>(schema: Option<&'k Schema>, path: &[Option<String>]) -> Reached<'k> {
    match (schema, path) {
        (None, _) => Reached::Anything,
        (Some(schema), []) => Reached::Schema(schema),
        (Some(schema), [None, rest @ ..]) => follow(schema.item().or(schema.field("")), rest),
        (Some(schema), _) if schema.item().is_some() => follow(schema.item(), path),
        (Some(schema), [Some(name), ..]) if is_lacking(schema, name) => Reached::Nothing,
        (Some(schema), [Some(name), rest @ ..]) => follow(schema.field(name), rest),
    }
}

fn is_lacking(schema: &Schema, name: &str) -> bool {
    schema.item().is_some() || (schema.field_names().is_some() && schema.field(name).is_none())
}

impl<'k> Lack<'k> {
    fn of(
        Named { selection, enters_lists, .. }: &Named,
        kinds: &'k [Arc<Resource>],
    ) -> Option<Self> {
        let (mut holder, mut schemas) = (None, Vec::new());
        for (path, kind) in selection.holders.iter().flat_map(|p| kinds.iter().map(move |k| (p, k)))
        {
            let reached = match follow(kind.schema.as_deref(), path) {
                Reached::Schema(list) if *enters_lists => {
                    Reached::Schema(list.item().unwrap_or(list))
                }
                reached => reached,
            };
            match reached {
                Reached::Schema(schema) if is_lacking(schema, &selection.field) => {
                    holder = holder.or(Some(path));
                    schemas.push(schema);
                }
                Reached::Nothing => {}
                Reached::Schema(_) | Reached::Anything => return None,
            }
        }
        let steps =
            holder?.iter().map(|step| step.as_ref().map_or("[]".into(), |s| format!(".{s}")));
        let known = schemas.into_iter().filter_map(Schema::field_names).flatten();
        Some(Self { holder: steps.collect(), near: nearest(&selection.field, known) })
    }

    fn describe(&self, field: &str, kinds: &[Arc<Resource>]) -> String {
        let mut names: Vec<_> = kinds.iter().map(|kind| kind.gvk.kind.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let kinds = match names.len() {
            ..=MAX_KINDS_NAMED => names.join(" or "),
            _ => "any matched kind".into(),
        };
        let holder =
            self.holder.strip_prefix('.').map_or(String::new(), |path| format!("{path} in "));
        let near =
            self.near.map_or(String::new(), |near| format!("; did you mean {}?", quote(near)));
        format!("{} is no field of {holder}{kinds}{near}", quote(field))
    }
}
