//! Unique keys. They are worked out for stored objects too, so they depend on no request.

use portcullis_admission::{Abort, Findings, UniqueKey};
use portcullis_cel::{Activation, Arena, Declarations, EvalError, Program, Type};
use portcullis_cel_admission::{Compiler, Names};
use portcullis_value::{Budget, Field, FieldPath, Value, quote};

use super::items::{ForEach, Roots, read_field};

/// In the order of their slots.
const VARIABLES: [&str; 4] = ["object", "params", "item", "key"];

pub(super) struct Key {
    name: String,
    for_each: ForEach,
    value: Program,
    field: FieldPath,
    is_shared_in_namespace: bool,
}

impl Key {
    pub(super) fn compile(source: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        let for_each = ForEach::read(&source.get("forEach"), findings);
        if for_each.reads_old_object() {
            findings.refuse(&source.get("forEach"), "a key cannot depend on oldObject");
        }
        let mut compiler = Compiler::new(Names::default());
        *compiler.declarations() = Declarations::kubernetes();
        let declared = if source.get("forEach").is_null() { &VARIABLES[..2] } else { &VARIABLES };
        for (slot, name) in declared.iter().enumerate() {
            compiler.declarations().variable(name, slot, Type::Dyn);
        }
        let value =
            compiler.compile(&source.get("expression"), &[Type::String, Type::Dyn], findings);
        let field = read_field(&source.get("field"), findings)?;
        let name = source.get("name").text().to_owned();
        let is_shared_in_namespace = source.get("sharedInNamespace").is_true();
        Some(Self { name, for_each, value: value?, field, is_shared_in_namespace })
    }

    pub(super) fn collect(
        &self,
        object: Value<'_>,
        params: Value<'_>,
        budget: &Budget,
        held: &mut Vec<UniqueKey>,
    ) -> Result<(), Abort> {
        let name = &self.name;
        let failed =
            |why: String| Abort::Failed(format!("its unique key {} failed: {why}", quote(name)));
        let roots = Roots { object, old_object: Value::null(), params };
        let unreadable = self.for_each.walk(roots, budget, &mut |item| {
            let (arena, key) = (Arena::new(), item.key());
            let slots = [object, params, item.value, key.root()];
            let value =
                Activation::new(&arena, &slots, budget).evaluate(&self.value).map_err(|error| {
                    match error {
                        EvalError::Exhausted(exhausted) => exhausted.into(),
                        error => failed(error.to_string()),
                    }
                })?;
            match value.as_str() {
                Some("") => {}
                None if value.is_null() => {}
                None => return Err(failed(format!("it gave {}, not string", value.type_name()))),
                Some(text) => {
                    budget.allocate(text.len())?;
                    held.push(UniqueKey {
                        id: format!("{name}={text}"),
                        field: item.place(Some(&self.field)).unwrap_or_default(),
                        description: format!("the {name} {}", quote(text)),
                        is_shared_in_namespace: self.is_shared_in_namespace,
                    });
                }
            }
            Ok(())
        })?;
        unreadable.map_or(Ok(()), |why| Err(failed(why)))
    }
}
