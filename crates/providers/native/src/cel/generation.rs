//! An object that should exist beside the trigger: one that an expression builds, or a clone.

use portcullis_admission::{Abort, Context, Findings, Generated, ObjectName, ObjectRef};
use portcullis_cel::{Program, Type};
use portcullis_cel_admission::{Compiler, Inputs, OLD_OBJECT};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Field, Value};
use serde_json::Value as Json;

use super::items::{ForEach, Roots};
use super::{ITEM, KEY};
use crate::images::FromRegistries;

pub(super) struct Generator {
    gvk: Gvk,
    for_each: ForEach,
    condition: Option<Program>,
    expression: Program,
    /// Whether the expression names a source, and does not build the object.
    pub(super) is_clone: bool,
}

impl Generator {
    pub(super) fn compile(
        compiler: &Compiler,
        source: &Field<'_>,
        findings: &mut Findings,
    ) -> Option<Self> {
        let gvk = Gvk::parse(source.get("apiVersion").text(), source.get("kind").text());
        if gvk.is_none() {
            findings
                .refuse(&source.get("apiVersion"), "must be a version, or a group and a version");
        }
        let is_clone = !source.get("cloneExpression").is_null();
        if is_clone != source.get("expression").is_null() {
            findings.refuse(source, "needs either expression or cloneExpression");
            return None;
        }
        let field = source.get(if is_clone { "cloneExpression" } else { "expression" });
        let expression = compiler.compile(&field, &[], findings);
        let condition = Some(source.get("condition")).filter(|field| !field.is_null());
        let condition = condition
            .and_then(|field| compiler.compile(&field, &[Type::Bool, Type::Dyn], findings));
        let for_each = ForEach::read(&source.get("forEach"), findings);
        let this = Self { gvk: gvk?, for_each, condition, expression: expression?, is_clone };
        if source.get("forEach").is_null()
            && this.programs().any(|it| it.reads(ITEM) || it.reads(KEY))
        {
            findings.refuse(source, "uses item or key, but there is no forEach");
        }
        if this.for_each.reads_old_object() || this.programs().any(|it| it.reads(OLD_OBJECT)) {
            findings
                .refuse(source, "cannot depend on oldObject, since its trigger is a stored object");
        }
        Some(this)
    }

    pub(super) fn programs(&self) -> impl Iterator<Item = &Program> {
        self.condition.iter().chain([&self.expression])
    }

    /// Its plural is not known until a Rule is loaded.
    pub(super) fn kind(&self) -> Resource {
        Resource::new(self.gvk.clone(), "", Scope::Namespaced)
    }

    pub(super) fn run(
        &self,
        context: &Context<'_>,
        params: Value<'_>,
        namespace: Option<&Document>,
        generated: &mut Generated,
    ) -> Result<(), Abort> {
        let roots = Roots { object: context.request.object, old_object: Value::null(), params };
        let host = FromRegistries(context);
        let unreadable = self.for_each.walk(roots, context.budget, &mut |item| {
            let key = item.key();
            let inputs = Inputs::new(context, params).with_namespace(namespace).with_host(&host);
            let inputs = inputs.with_slot(ITEM, item.value).with_slot(KEY, key.root());
            let evaluation = inputs.evaluation();
            if let Some(condition) = &self.condition {
                let value = evaluation.run(condition)?.map_err(Abort::Failed)?;
                if !value.as_bool().ok_or_else(|| gave(condition, value.type_name(), "bool"))? {
                    return Ok(());
                }
            }
            let value = evaluation.run(&self.expression)?.map_err(Abort::Failed)?;
            let json = evaluation.sort(value.to_json())?.map_err(Abort::Failed)?;
            if !json.is_object() {
                return Err(gave(&self.expression, value.type_name(), "a map"));
            }
            match self.is_clone {
                true => self.clone_source(context, &json, generated),
                false => generated.create(context, self.complete(context, json)?),
            }
        })?;
        unreadable.map_or(Ok(()), |why| Err(Abort::Failed(why)))
    }

    fn complete(&self, context: &Context<'_>, mut object: Json) -> Result<Json, Abort> {
        for (key, text) in [("apiVersion", self.gvk.api_version()), ("kind", self.gvk.kind.clone())]
        {
            if object.get(key).is_some_and(|given| *given != text) {
                return Err(Abort::Failed(format!(
                    "its expression gave another {key} than {text}"
                )));
            }
            object[key] = text.into();
        }
        if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
            metadata.entry("namespace").or_insert(home(context).into());
        }
        Ok(object)
    }

    fn clone_source(
        &self,
        context: &Context<'_>,
        source: &Json,
        generated: &mut Generated,
    ) -> Result<(), Abort> {
        let (Some(namespace), Some(name)) = (source["namespace"].as_str(), source["name"].as_str())
        else {
            return Err(gave(&self.expression, "another map", "one with a namespace and a name"));
        };
        let source =
            ObjectRef { kind: self.gvk.group_kind(), name: ObjectName::new(namespace, name) };
        let Some(stored) = context.object(&source)? else {
            generated.miss(source);
            return Ok(());
        };
        let copy = ObjectName::new(home(context), name);
        generated.clone_from_source(context, stored.root(), &copy)
    }
}

/// The trigger's namespace, or the Namespace that it is.
fn home<'a>(context: &Context<'a>) -> &'a str {
    let request = &context.request;
    if request.is_for_namespace() { request.name } else { request.namespace }
}

fn gave(program: &Program, found: &str, wanted: &str) -> Abort {
    Abort::Failed(format!("expression '{}' gave {found}, not {wanted}", program.source()))
}
