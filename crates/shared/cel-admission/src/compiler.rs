//! From the fields of a policy to programs.

use std::collections::HashSet;
use std::ops::BitOr;

use portcullis_admission::{Findings, Needs, Pointing, namespaces};
use portcullis_cel::{CompileError, Declarations, Program, Type, admission};
use portcullis_value::{Field, Position, quote};

use crate::evaluation::{NAMESPACE, OBJECT, OLD_OBJECT, PARAMS, REQUEST};

/// What expressions may use besides `object`, `oldObject`, `request` and `namespaceObject`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Names {
    /// `params`.
    pub params: bool,
    /// `authorizer`.
    pub authorizer: bool,
    /// `Object{}`, `JSONPatch{}` and `jsonpatch.escapeKey`.
    pub mutations: bool,
}

/// What some programs read beyond the object.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reads {
    /// `namespaceObject`.
    pub namespace: bool,
    /// `authorizer`.
    pub access: bool,
    /// `authorizer`, or the user in `request`.
    pub caller: bool,
    /// `oldObject`.
    pub old_object: bool,
}

impl Reads {
    /// What any of these programs needs.
    pub fn of<'p>(programs: impl IntoIterator<Item = &'p Program>) -> Self {
        let of_one = |program: &Program| Self {
            namespace: program.reads(NAMESPACE),
            access: program.uses_authorizer(),
            caller: program.uses_authorizer()
                || (program.reads(REQUEST) && program.selects("userInfo")),
            old_object: program.reads(OLD_OBJECT),
        };
        programs.into_iter().map(of_one).fold(Self::default(), BitOr::bitor)
    }

    pub fn to_needs(self) -> Needs {
        Needs {
            access: self.access,
            caller: self.caller,
            old_object: self.old_object,
            ..Needs::reading(self.namespace.then(namespaces))
        }
    }
}

impl BitOr for Reads {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            namespace: self.namespace || other.namespace,
            access: self.access || other.access,
            caller: self.caller || other.caller,
            old_object: self.old_object || other.old_object,
        }
    }
}

/// Compiles the expressions of one policy.
#[derive(Clone)]
pub struct Compiler {
    declarations: Declarations,
}

impl Compiler {
    /// With no `variables` yet.
    pub fn new(names: Names) -> Self {
        let mut declarations = Declarations::kubernetes();
        declarations
            .variable("object", OBJECT, Type::Dyn)
            .variable("oldObject", OLD_OBJECT, Type::Dyn)
            .variable("request", REQUEST, admission::request())
            .variable("namespaceObject", NAMESPACE, admission::namespace())
            .authorizer(names.authorizer)
            .mutation_types(names.mutations);
        if names.params {
            declarations.variable("params", PARAMS, Type::Dyn);
        }
        Self { declarations }
    }

    /// For names of the caller's own, in the [`FREE_SLOTS`](crate::FREE_SLOTS).
    pub fn declarations(&mut self) -> &mut Declarations {
        &mut self.declarations
    }

    /// The same without `authorizer`, as for messages.
    pub(crate) fn without_authorizer(&self) -> Self {
        let mut compiler = self.clone();
        compiler.declarations.authorizer(false);
        compiler
    }

    /// Declares a list of `{name, expression}` under `variables`.
    pub fn variables(&mut self, list: &Field<'_>, findings: &mut Findings) {
        let mut seen = HashSet::new();
        for variable in list.items() {
            let (name, expression) = (variable.get("name"), variable.get("expression"));
            if !admission::is_identifier(name.text()) {
                let problem = format_args!("{} is not a valid CEL identifier", quote(name.text()));
                findings.refuse(&name, problem);
            } else if !seen.insert(name.text()) {
                findings.refuse(&name, format_args!("{} is declared twice", quote(name.text())));
            } else if let Some(source) = source(&expression, findings)
                && let Err(error) = self.declarations.lazy_variable(name.text(), source)
            {
                refuse(&expression, &error, findings);
            }
        }
    }

    /// Compiles a field that must hold an expression of one of these types; of any, if none is given.
    pub fn compile(
        &self,
        field: &Field<'_>,
        wanted: &[Type],
        findings: &mut Findings,
    ) -> Option<Program> {
        let compiled = self.declarations.compile(source(field, findings)?, wanted);
        compiled.inspect_err(|error| refuse(field, error, findings)).ok()
    }
}

fn source<'a>(field: &Field<'a>, findings: &mut Findings) -> Option<&'a str> {
    let source = field.as_str().filter(|source| !source.trim().is_empty());
    if source.is_none() {
        findings.refuse(field, "must be a CEL expression, written as a string");
    }
    source
}

fn refuse(field: &Field<'_>, error: &CompileError, findings: &mut Findings) {
    let place = Pointing::Within(Position { line: error.line, column: error.column });
    findings.refuse_at(
        field.path(),
        place,
        format_args!("the expression does not compile: {error}"),
    );
}
