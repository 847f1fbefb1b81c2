//! A test that gives a violation for each item that fails it.

use portcullis_admission::{Abort, Context, Finding, Findings, field_path};
use portcullis_cel::{Program, Type};
use portcullis_cel_admission::{Compiler, Evaluation, Inputs};
use portcullis_value::{Document, Field, FieldPath, Value};

use super::items::{ForEach, Item, Roots, read_field};
use super::{ITEM, KEY};
use crate::images::FromRegistries;

const MAX_MESSAGE_BYTES: usize = 5 * 1024;

pub(super) struct Validation {
    for_each: ForEach,
    test: Program,
    message_expression: Option<Program>,
    /// For when there is no message expression, or it gives nothing.
    message: String,
    field_expression: Option<Program>,
    field: Option<FieldPath>,
    reads_key: bool,
}

impl Validation {
    pub(super) fn compile(
        compiler: &Compiler,
        source: &Field<'_>,
        findings: &mut Findings,
    ) -> Option<Self> {
        let test = compiler.compile(&source.get("expression"), &[Type::Bool, Type::Dyn], findings);
        let [message_expression, field_expression] =
            ["messageExpression", "fieldExpression"].map(|key| {
                let field = Some(source.get(key)).filter(|field| !field.is_null())?;
                compiler.compile(&field, &[Type::String, Type::Dyn], findings)
            });
        let for_each = ForEach::read(&source.get("forEach"), findings);
        let field = read_field(&source.get("field"), findings);
        let test = test?;
        if source.get("forEach").is_null() && (test.reads(ITEM) || test.reads(KEY)) {
            findings.refuse(&source.get("expression"), "uses item or key, but there is no forEach");
        }
        let message = match source.get("message").text().trim() {
            "" => format!("failed expression: {}", test.source().trim()),
            message => message.to_owned(),
        };
        let validation = Self {
            for_each,
            test,
            message_expression,
            message,
            field_expression,
            field,
            reads_key: false,
        };
        let reads_key = validation.programs().any(|program| program.reads(KEY));
        Some(Self { reads_key, ..validation })
    }

    pub(super) fn programs(&self) -> impl Iterator<Item = &Program> {
        self.message_expression.iter().chain(&self.field_expression).chain([&self.test])
    }

    pub(super) fn walks_old_object(&self) -> bool {
        self.for_each.reads_old_object()
    }

    /// Reports the violations, and returns the first failure.
    pub(super) fn run(
        &self,
        context: &Context<'_>,
        params: Value<'_>,
        namespace: Option<&Document>,
        findings: &mut Findings,
    ) -> Result<Option<String>, Abort> {
        let roots = Roots {
            object: context.request.object,
            old_object: context.request.old_object,
            params,
        };
        let (mut failure, host) = (None, FromRegistries(context));
        let unreadable = self.for_each.walk(roots, context.budget, &mut |item| {
            let key = if self.reads_key { item.key() } else { Document::default() };
            let inputs = Inputs::new(context, params).with_namespace(namespace).with_host(&host);
            let inputs = inputs.with_slot(ITEM, item.value).with_slot(KEY, key.root());
            let evaluation = inputs.evaluation();
            let verdict = evaluation.run(&self.test)?.and_then(|value| {
                let source = self.test.source();
                value.as_bool().ok_or_else(|| {
                    format!("expression '{source}' gave {}, not bool", value.type_name())
                })
            });
            match verdict {
                Ok(true) => {}
                Ok(false) => findings.report(self.finding(&evaluation, item)?),
                Err(error) => drop(failure.get_or_insert(error)),
            }
            Ok(())
        })?;
        Ok(unreadable.or(failure))
    }

    fn finding<'e>(
        &'e self,
        evaluation: &Evaluation<'e>,
        item: &Item<'_, '_>,
    ) -> Result<Finding, Abort> {
        let text = |program: &'e Option<Program>| -> Result<Option<&'e str>, Abort> {
            let Some(program) = program else { return Ok(None) };
            let text = evaluation.run(program)?.ok().and_then(|value| value.as_str());
            let text = text.map(|text| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].trim());
            Ok(text.filter(|text| !text.is_empty()))
        };
        let computed = text(&self.field_expression)?.and_then(field_path);
        Ok(Finding {
            field: item.place(computed.as_ref().or(self.field.as_ref())),
            ..Finding::new(text(&self.message_expression)?.unwrap_or(&self.message))
        })
    }
}
