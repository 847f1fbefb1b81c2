//! Finds `parameter.imgae`. CUE takes that for a value that is yet to be given, and says nothing.

pub(crate) mod properties;

use std::collections::{BTreeMap, HashMap, HashSet};

use portcullis_cue::tree::{Declaration, Element, Expr, File, Kind};
use portcullis_cue::{Names, Node};
use portcullis_schema::names::nearest;
use portcullis_value::{Budget, Exhausted, cut, one_line};

use super::{MAX_REMARKS, fields};

/// The selections from `parameter` of a field that it does not declare: the offset, and what to say.
pub(super) fn undeclared(
    file: &File<'_>,
    names: &Names,
    budget: &Budget,
) -> Result<Vec<(usize, String)>, Exhausted> {
    let (mut structs, parameter) = Structs::of_parameter(file, names, budget)?;

    let mut selections = Vec::new();
    file.walk(&mut |node| {
        if let Node::Expr(expr) = node {
            selections.extend(selection(expr));
        }
    });
    let mut found = Vec::new();
    for (base, name, offset) in selections {
        let Some(index) = structs.selected(base, parameter)? else { continue };
        let Struct { fields, is_open, .. } = &structs.all[index];
        if *is_open || fields.is_empty() || fields.contains_key(name) {
            continue;
        }
        // Comparing two names takes the product of their lengths.
        let near = nearest(name, fields.keys().copied().filter(|known| known.len() <= 64));
        let quote = |text: &str| format!("`{}`", one_line(&cut(text, 64)));
        let hint = near.map_or(String::new(), |near| format!("; did you mean {}?", quote(near)));
        let base = quote(&file.source[base.span.clone()]);
        found.push((offset, format!("{base} declares no field {}{hint}", quote(name))));
        if found.len() == MAX_REMARKS {
            break;
        }
    }
    Ok(found)
}

/// The base, the name and the name's offset in `base.name` or `base["name"]`.
fn selection<'t>(expr: &'t Expr<'t>) -> Option<(&'t Expr<'t>, &'t str, usize)> {
    match &expr.kind {
        Kind::Selector { base, name, name_span } => Some((base, name, name_span.start)),
        Kind::Index(base, index) => match &index.kind {
            Kind::String(name) => Some((base, name, index.span.start)),
            _ => None,
        },
        _ => None,
    }
}

/// All the fields that a value may have, under any condition and in any choice.
#[derive(Default)]
struct Struct<'t> {
    fields: BTreeMap<&'t str, Vec<&'t Expr<'t>>>,
    /// Whether it may have others, or only evaluation can tell.
    is_open: bool,
    /// What its items may be, if it may be a list.
    items: Vec<&'t Expr<'t>>,
}

struct Structs<'t> {
    names: &'t Names,
    budget: &'t Budget,
    /// The offset and the values of each field of the file.
    top_level: HashMap<&'t str, (usize, Vec<&'t Expr<'t>>)>,
    all: Vec<Struct<'t>>,
    /// The struct that a field of another is, by their places in `all`.
    inner: HashMap<(usize, &'t str), usize>,
}

impl<'t> Structs<'t> {
    /// With the place of `parameter` among them.
    fn of_parameter(
        file: &'t File<'t>,
        names: &'t Names,
        budget: &'t Budget,
    ) -> Result<(Self, usize), Exhausted> {
        let mut top_level: HashMap<_, (usize, Vec<_>)> = HashMap::new();
        for field in fields(&file.declarations) {
            let entry = top_level.entry(field.name().unwrap_or_default());
            entry.or_insert((field.label_span.start, Vec::new())).1.push(&field.value);
        }
        let mut structs = Self { names, budget, top_level, all: Vec::new(), inner: HashMap::new() };
        // An embedding or a comprehension at the top can add to `parameter` too.
        let whole = structs.merge(Vec::new(), vec![&file.declarations])?;
        let values = structs.all[whole].fields.remove("parameter").unwrap_or_default();
        let parameter = structs.merge(values, Vec::new())?;
        Ok((structs, parameter))
    }

    /// The values of the file's field that an identifier names.
    fn referred(&self, expr: &Expr<'_>, name: &str) -> Option<&[&'t Expr<'t>]> {
        let (offset, values) = self.top_level.get(name)?;
        (self.names.declaration(expr) == Some(*offset)).then_some(values)
    }

    /// The struct that `expr` is, if it is `parameter` or a part of it.
    fn selected(
        &mut self,
        expr: &'t Expr<'t>,
        parameter: usize,
    ) -> Result<Option<usize>, Exhausted> {
        self.budget.charge(1)?;
        if let Kind::Ident(name @ "parameter") = expr.kind {
            return Ok(self.referred(expr, name).map(|_| parameter));
        }
        let Some((base, name, _)) = selection(expr) else { return Ok(None) };
        let Some(outer) = self.selected(base, parameter)? else { return Ok(None) };
        if let Some(known) = self.inner.get(&(outer, name)) {
            return Ok(Some(*known));
        }
        let Struct { fields, is_open: false, .. } = &self.all[outer] else { return Ok(None) };
        let inner = self.merge(fields.get(name).cloned().unwrap_or_default(), Vec::new())?;
        self.inner.insert((outer, name), inner);
        Ok(Some(inner))
    }

    fn merge(
        &mut self,
        mut values: Vec<&'t Expr<'t>>,
        mut bodies: Vec<&'t [Declaration<'t>]>,
    ) -> Result<usize, Exhausted> {
        let (mut merged, mut followed) = (Struct::default(), HashSet::new());
        loop {
            while let Some(body) = bodies.pop() {
                self.budget.charge(body.len())?;
                self.budget.allocate(body.len() * size_of::<Struct<'_>>())?;
                for declaration in body {
                    match declaration {
                        Declaration::Field(field) => match field.name() {
                            Some(name) => merged.fields.entry(name).or_default().push(&field.value),
                            None => merged.is_open = true,
                        },
                        Declaration::Embedding(value) => values.push(value),
                        Declaration::Comprehension(inner) => bodies.push(&inner.body),
                        Declaration::Ellipsis(_) => merged.is_open = true,
                        Declaration::Let(_) | Declaration::Attribute(_) => {}
                    }
                }
            }
            let Some(value) = values.pop() else { break };
            self.budget.charge(1)?;
            match &value.kind {
                Kind::Struct { declarations, .. } => bodies.push(declarations),
                Kind::List(elements) => {
                    merged.items.extend(elements.iter().filter_map(|it| match it {
                        Element::Value(item) | Element::Ellipsis(Some(item)) => Some(item),
                        _ => None,
                    }))
                }
                Kind::Paren(_) | Kind::Unary(..) | Kind::Binary(..) => {
                    values.extend(value.operands())
                }
                Kind::Call(function, arguments)
                    if matches!(function.kind, Kind::Ident("close")) =>
                {
                    values.extend(arguments);
                }
                Kind::Ident(name) => match self.referred(value, name) {
                    Some(referred) if followed.insert(name) => values.extend(referred),
                    Some(_) => {}
                    None => {
                        let is_other = self.names.declaration(value).is_some();
                        merged.is_open |= is_other || matches!(*name, "_" | "context");
                    }
                },
                Kind::Selector { .. } | Kind::Index(..) | Kind::Call(..) => merged.is_open = true,
                _ => {}
            }
        }
        self.all.push(merged);
        Ok(self.all.len() - 1)
    }
}
