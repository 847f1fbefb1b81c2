//! JMESPath, over the names in scope or over one value.

use portcullis_admission::Abort;
use portcullis_jmespath::{self as jmespath, Error, Val};
use portcullis_value::{Field, Value, quote};

use super::references::Place;
use super::{Held, Scope, Text};
use crate::fault::Fault;
use crate::reader::Reader;

const ROLE_KEYS: [&str; 2] = ["roles", "clusterRoles"];

#[derive(Debug)]
pub(crate) struct Expression {
    source: Box<str>,
    form: Box<Form>,
    /// Whether it is written in `{{ }}`. On a delete, `request.object` is then the stored object.
    is_variable: bool,
}

#[derive(Debug)]
enum Form {
    Compiled(jmespath::Expression, Reads),
    /// Variables make up a part of its source.
    Nested(Text),
}

/// What an expression reads of its scope.
#[derive(Debug)]
struct Reads {
    names: Box<[Box<str>]>,
    /// The keys of `request`, or `None` for all.
    of_request: Option<Box<[Box<str>]>>,
}

impl Reads {
    fn of(expression: &jmespath::Expression) -> Self {
        let paths = expression.paths();
        let in_request = paths.iter().filter(|path| path.first() == Some(&"request"));
        Self {
            names: expression.names().into_iter().map(Box::from).collect(),
            of_request: in_request.map(|path| path.get(1).map(|key| Box::from(*key))).collect(),
        }
    }

    fn has_key(&self, key: &str) -> bool {
        self.of_request.as_ref().is_none_or(|keys| keys.iter().any(|it| **it == *key))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::MissingKey(_) => Self::UnknownKey(error.to_string()),
            Error::Failed(cause) => Self::Error(cause),
            Error::Exhausted(exhausted) => exhausted.into(),
            _ => Abort::Failed(error.to_string()).into(),
        }
    }
}

fn held<'s>(found: Val<'s>, scope: &Scope<'_>) -> Result<Held<'s>, Fault> {
    Ok(match found.stored() {
        Some(value) => Held::Borrowed(value),
        None => Held::Owned(found.to_document(scope.budget())?.into()),
    })
}

impl Expression {
    /// A field that is all JMESPath. `None` if it is not set.
    pub(crate) fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        Self::new(field.as_str().filter(|source| !source.is_empty())?, false, field, reader)
    }

    pub(super) fn of_variable(
        source: &str,
        field: &Field<'_>,
        reader: &mut Reader<'_>,
    ) -> Option<Self> {
        Self::new(source, true, field, reader)
    }

    fn new(
        source: &str,
        is_variable: bool,
        field: &Field<'_>,
        reader: &mut Reader<'_>,
    ) -> Option<Self> {
        let nowhere = Place { document: Value::null(), steps: &[] };
        let text = Text::without_references(source, field, nowhere, reader);
        let form =
            match text.is_plain().then(|| jmespath::Expression::compile(text.written().trim())) {
                None => Form::Nested(text),
                Some(Ok(compiled)) => {
                    let reads = Reads::of(&compiled);
                    Form::Compiled(compiled, reads)
                }
                Some(Err(error)) => {
                    reader.findings.refuse(
                        field,
                        format_args!("{} is not valid JMESPath: {error}", quote(source)),
                    );
                    return None;
                }
            };
        let names_key = |key: &str| source.contains(&format!("request.{key}"));
        let reads_key = |key: &str| match &form {
            Form::Compiled(_, reads) => reads.has_key(key),
            Form::Nested(_) => names_key(key),
        };
        let reads_account = match &form {
            Form::Compiled(_, reads) => reads.names.iter().any(|name| is_account(name)),
            Form::Nested(_) => {
                source.split(|c: char| !c.is_alphanumeric() && c != '.').any(is_account)
            }
        };
        if ROLE_KEYS.into_iter().any(reads_key) {
            reader.uses.reads.roles();
        }
        let of_user = || ROLE_KEYS.into_iter().chain(["userInfo"]);
        reader.uses.old_object |= reads_key("oldObject");
        reader.uses.needs.old_object |= reader.uses.old_object;
        reader.uses.needs.caller |= reads_account || of_user().any(reads_key);
        if is_variable && (reads_account || of_user().any(names_key)) {
            reader.use_user(field);
        }
        Some(Self { source: source.into(), form: form.into(), is_variable })
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    fn compiled<'s>(&'s self, scope: &'s Scope<'s>) -> Result<&'s jmespath::Expression, Fault> {
        match &*self.form {
            Form::Compiled(compiled, _) => Ok(compiled),
            Form::Nested(text) => {
                let source = text.string(scope)?;
                let compiled = scope.env().compile(source.trim())?;
                compiled.map_err(|error| {
                    Fault::error(format_args!("incorrect query {}: {error}", quote(&source)))
                })
            }
        }
    }

    /// As in Kyverno, every name in it is loaded first, needed or not.
    fn run<'s>(&'s self, scope: &'s Scope<'s>) -> Result<Val<'s>, Fault> {
        let (compiled, worked_out) = (self.compiled(scope)?, &mut None);
        let reads = match &*self.form {
            Form::Compiled(_, reads) => reads,
            Form::Nested(_) => worked_out.insert(Reads::of(compiled)),
        };
        let look_up = |name: &str| match name {
            "request" => scope.request(&|key| reads.has_key(key), self.is_variable).map(Some),
            _ => scope.look_up(name),
        };
        let values = reads.names.iter().map(|name| look_up(name)).collect::<Result<Vec<_>, _>>()?;
        let found = compiled.search_names(scope.env(), |name| {
            let position = reads.names.binary_search_by(|known| (**known).cmp(name));
            Ok(position.ok().and_then(|position| values[position]))
        });
        found.map_err(|error| Fault::from(error).during("JMESPath query failed"))
    }

    pub(crate) fn evaluate<'s>(&'s self, scope: &'s Scope<'s>) -> Result<Held<'s>, Fault> {
        held(self.run(scope)?, scope)
    }

    /// The items of its value, or else that value. Those that are parts of the object stay so.
    pub(crate) fn items<'s>(&'s self, scope: &'s Scope<'s>) -> Result<Vec<Held<'s>>, Fault> {
        let found = self.run(scope)?;
        scope.budget().charge(found.count())?;
        scope.budget().allocate(found.count() * size_of::<Held<'_>>())?;
        found.items().chain((!found.is_list()).then_some(found)).map(|it| held(it, scope)).collect()
    }

    pub(crate) fn search<'s>(
        &'s self,
        input: Value<'s>,
        scope: &'s Scope<'s>,
    ) -> Result<Held<'s>, Fault> {
        held(self.compiled(scope)?.search(scope.env(), input.into())?, scope)
    }
}

fn is_account(name: &str) -> bool {
    matches!(name, "serviceAccountName" | "serviceAccountNamespace")
}
