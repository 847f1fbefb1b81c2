//! `x-kubernetes-validations`: the rules that a schema has in CEL.

mod check;
mod field_path;
mod run;
mod types;

use std::sync::OnceLock;

use portcullis_cel::{CompileError, DeclType, Program, Type};
use portcullis_value::{FieldPath, Step, Value};

use super::{Keyword, Reader};
use crate::Schema;
pub(crate) use check::Holder;

/// The keyword that holds a schema's rules.
pub const RULES_KEYWORD: &str = "x-kubernetes-validations";

const FIELDS: [&str; 6] =
    ["fieldPath", "message", "messageExpression", "optionalOldSelf", "reason", "rule"];

/// The rules of one schema. A cluster's CRDs hold thousands, so they are compiled on first use.
#[derive(Clone, Debug)]
pub(super) struct Rules {
    written: Vec<Rule>,
    compiled: OnceLock<Compiled>,
}

#[derive(Clone, Debug, Default)]
struct Rule {
    rule: String,
    message: String,
    message_expression: String,
    field_path: String,
    reason: Option<String>,
    optional_old_self: Option<bool>,
}

#[derive(Clone, Debug)]
struct Compiled {
    of_self: DeclType,
    programs: Vec<Programs>,
}

#[derive(Clone, Debug)]
struct Programs {
    rule: Result<Program, CompileError>,
    message: Option<Result<Program, CompileError>>,
}

impl Schema {
    fn rules(&self) -> Option<(&[Rule], &Compiled)> {
        let rules = self.constraints.as_ref()?.rules.as_ref()?;
        let compiled = rules.compiled.get_or_init(|| {
            let of_self = types::decl_type(self);
            let declarations = [false, true].map(|optional| {
                let is_needed = |rule: &Rule| rule.has_optional_old_self() == optional;
                rules.written.iter().any(is_needed).then(|| of_self.declarations(optional))
            });
            let programs = rules.written.iter().filter_map(|rule| {
                let declarations =
                    declarations[usize::from(rule.has_optional_old_self())].as_ref()?;
                let message = Some(&rule.message_expression).filter(|source| !source.is_empty());
                Some(Programs {
                    rule: declarations.compile(&rule.rule, &[Type::Bool]),
                    message: message.map(|source| declarations.compile(source, &[Type::String])),
                })
            });
            Compiled { programs: programs.collect(), of_self }
        });
        Some((&rules.written, compiled))
    }
}

impl Rule {
    fn has_optional_old_self(&self) -> bool {
        self.optional_old_self == Some(true)
    }
}

impl<'a> Reader<'a> {
    /// What is malformed becomes an empty rule, which is refused where rules are checked.
    pub(super) fn rules(&mut self, open_api: Value<'a>) -> Option<Box<Rules>> {
        let list = open_api.get(RULES_KEYWORD).present()?;
        let mut written = Vec::from_iter((!list.is_list()).then(Rule::default));
        for (index, rule) in list.items().enumerate() {
            for (key, _) in rule.entries().filter(|(key, _)| !FIELDS.contains(key)) {
                let below = FieldPath::from_steps(&[Step::Index(index), Step::Key(key.into())]);
                let field = self.field(RULES_KEYWORD).join(&below);
                self.unknown.push(Keyword { field, name: key.into() });
            }
            let text = |key| rule.get(key).text().to_owned();
            written.push(Rule {
                rule: text("rule"),
                message: text("message"),
                message_expression: text("messageExpression"),
                field_path: text("fieldPath"),
                reason: rule.get("reason").as_str().map(str::to_owned),
                optional_old_self: rule.get("optionalOldSelf").present().map(Value::is_true),
            });
        }
        self.has_rules |= !written.is_empty();
        (!written.is_empty()).then(|| Rules { written, compiled: OnceLock::new() }.into())
    }
}
