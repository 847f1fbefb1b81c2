//! Finds what each name refers to, and the other faults that `cue` sees before it evaluates.

mod cycles;
mod predeclared;

use std::collections::{BTreeMap, HashMap};

use portcullis_value::nearest_within;

use crate::error::{Error, quote};
use crate::tree::{
    Clause, Comprehension, Declaration, Element, Expr, Field, File, Ident, Kind, Label, Let,
};

/// Finding a position and a near name each take a pass, so there is a most.
const MAX_ERRORS: usize = 10;

/// What the names of a file refer to.
#[derive(Debug, Default)]
pub struct Names {
    /// The first ten faults that were met, in the order of the source.
    pub errors: Vec<Error>,
    declarations: HashMap<usize, usize>,
}

impl Names {
    /// The offset of the label, alias, variable or import that a reference names. Of several
    /// fields with one label in a struct, it is the first. A predeclared or given name has none.
    pub fn declaration(&self, reference: &Expr<'_>) -> Option<usize> {
        matches!(reference.kind, Kind::Ident(_))
            .then(|| self.declarations.get(&reference.span.start).copied())?
    }
}

/// Resolves the names of a file. `given` are those that whoever evaluates it will declare.
pub fn resolve(file: &File<'_>, given: &[&str]) -> Names {
    let mut resolver = Resolver {
        source: file.source,
        given,
        visible: BTreeMap::new(),
        scopes: Vec::new(),
        matching: Vec::new(),
        open_lets: Vec::new(),
        dependencies: BTreeMap::new(),
        names: Names::default(),
    };
    resolver.scope(|resolver| {
        for import in &file.imports {
            resolver.declare(import.name(), import.span.start, Role::Import);
        }
        resolver.declarations(&file.declarations);
    });
    if let Some(offset) = cycles::find(std::mem::take(&mut resolver.dependencies)) {
        resolver.fault(offset, |_| "this `let` depends on itself; make it a hidden field".into());
    }
    resolver.names.errors.sort_by_key(|error| (error.line, error.column));
    resolver.names
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Import,
    Field,
    /// A name that a clause of a comprehension declares.
    Variable,
    /// A `let` in a struct, or an alias of a label or a value. It has to be used.
    Alias,
    PatternAlias,
}

struct Binding {
    role: Role,
    offset: usize,
    scope: usize,
    is_used: bool,
}

struct Resolver<'t> {
    source: &'t str,
    given: &'t [&'t str],
    /// The bindings of each name, the innermost last.
    visible: BTreeMap<&'t str, Vec<Binding>>,
    /// The names that each open scope declares.
    scopes: Vec<Vec<&'t str>>,
    /// The scopes for whose fields a pattern is being read.
    matching: Vec<usize>,
    /// The offsets of the `let`s whose values are being read.
    open_lets: Vec<usize>,
    dependencies: cycles::Dependencies,
    names: Names,
}

impl<'t> Resolver<'t> {
    fn fault(&mut self, offset: usize, message: impl FnOnce(&Self) -> String) {
        if self.names.errors.len() < MAX_ERRORS {
            let error = Error::at(self.source, offset, message(self));
            self.names.errors.push(error);
        }
    }

    fn misnamed(&mut self, offset: usize, name: &str, problem: &str) {
        self.fault(offset, |_| format!("{} {problem}", quote(name)));
    }

    fn scope(&mut self, inside: impl FnOnce(&mut Self)) {
        self.scopes.push(Vec::new());
        inside(self);
        for name in self.scopes.pop().unwrap_or_default() {
            let Some(binding) = self.visible.get_mut(name).and_then(Vec::pop) else { continue };
            let problem = match binding.role {
                Role::Import if !binding.is_used => "is imported and not used",
                Role::Alias if !binding.is_used => "is declared and not used",
                _ => continue,
            };
            self.misnamed(binding.offset, name, problem);
        }
    }

    fn declare(&mut self, name: &'t str, offset: usize, role: Role) {
        if name.starts_with("__") {
            return self.misnamed(offset, name, "starts with `__`, which is reserved");
        }
        if name == "_" && role != Role::Import {
            if matches!(role, Role::Field | Role::Alias) {
                self.misnamed(offset, name, "cannot be a label or an alias");
            }
            return;
        }
        let scope = self.scopes.len();
        let is_alias = |role| matches!(role, Role::Alias | Role::PatternAlias);
        let bindings = self.visible.entry(name).or_default();
        let problem = match bindings.last_mut() {
            Some(old) if old.scope == scope && old.role == role && role == Role::Field => return,
            Some(old) if is_alias(old.role) != is_alias(role) => {
                old.is_used = true;
                Some("is both an alias or a `let`, and a field, a variable or an import")
            }
            Some(old) if old.scope == scope && role != Role::Variable => {
                old.is_used = true;
                Some("is declared twice")
            }
            _ => None,
        };
        bindings.push(Binding { role, offset, scope, is_used: problem.is_some() });
        if let Some(names) = self.scopes.last_mut() {
            names.push(name);
        }
        if let Some(problem) = problem {
            self.misnamed(offset, name, problem);
        }
    }

    fn declare_all(&mut self, idents: &[Option<&Ident<'t>>], role: Role) {
        idents.iter().flatten().for_each(|ident| self.declare(ident.name, ident.span.start, role));
    }

    fn innermost(&mut self, name: &str) -> Option<&mut Binding> {
        self.visible.get_mut(name)?.last_mut()
    }

    /// The declarations of the innermost scope, each of which sees all the others.
    fn declarations(&mut self, all: &'t [Declaration<'t>]) {
        for declaration in all {
            match declaration {
                Declaration::Field(field) => {
                    if !matches!(field.label, Label::Pattern(..)) {
                        self.declare_all(&[field.alias.as_ref()], Role::Alias);
                    }
                    if let Label::Ident(name) = field.label {
                        self.declare(name, field.label_span.start, Role::Field);
                    }
                }
                Declaration::Let(clause) => self.declare_all(&[Some(&clause.name)], Role::Alias),
                _ => {}
            }
        }
        for declaration in all {
            match declaration {
                Declaration::Field(field) => self.field(field),
                Declaration::Embedding(value) => self.expression(value),
                Declaration::Let(clause) => self.let_value(clause),
                Declaration::Comprehension(inner) => self.comprehension(inner),
                Declaration::Ellipsis(_) | Declaration::Attribute(_) => {}
            }
        }
    }

    /// A `let` is not visible in its own value.
    fn let_value(&mut self, Let { name, value, .. }: &'t Let<'t>) {
        let own = self.visible.get_mut(name.name).and_then(Vec::pop);
        self.depend_on(name.span.start);
        self.open_lets.push(name.span.start);
        self.expression(value);
        self.open_lets.pop();
        self.visible.entry(name.name).or_default().extend(own);
    }

    fn depend_on(&mut self, offset: usize) {
        if let Some(open) = self.open_lets.last() {
            self.dependencies.entry(*open).or_default().push(offset);
        }
    }

    fn field(&mut self, field: &'t Field<'t>) {
        match &field.label {
            Label::Dynamic(label) => self.expression(label),
            Label::Pattern(_, pattern) => {
                self.matching.push(self.scopes.len());
                self.expression(pattern);
                self.matching.pop();
            }
            Label::Ident(_) | Label::String(_) => {}
        }
        self.scope(|this| {
            if let Label::Pattern(alias, _) = &field.label {
                this.declare_all(&[field.alias.as_ref()], Role::Alias);
                this.declare_all(&[alias.as_ref()], Role::PatternAlias);
            }
            this.declare_all(&[field.value_alias.as_ref()], Role::Alias);
            this.expression(&field.value);
        });
    }

    fn comprehension(&mut self, comprehension: &'t Comprehension<'t>) {
        self.scope(|this| {
            for clause in &comprehension.clauses {
                let (value, names) = match clause {
                    Clause::For { key, value, source } => (source, [key.as_ref(), Some(value)]),
                    Clause::If(condition) => (condition, [None, None]),
                    Clause::Let(clause) => (&clause.value, [Some(&clause.name), None]),
                };
                this.expression(value);
                this.declare_all(&names, Role::Variable);
            }
            this.scope(|this| this.declarations(&comprehension.body));
        });
    }

    fn expression(&mut self, expr: &'t Expr<'t>) {
        match &expr.kind {
            Kind::Ident(name) => self.reference(name, expr.span.start),
            Kind::Struct { declarations, .. } => self.scope(|this| this.declarations(declarations)),
            Kind::List(elements) => elements.iter().for_each(|element| match element {
                Element::Value(value) | Element::Ellipsis(Some(value)) => self.expression(value),
                Element::Comprehension(inner) => self.comprehension(inner),
                Element::Ellipsis(None) => {}
            }),
            Kind::Binary(_, rest) if rest.iter().all(|(operator, _)| *operator == "|") => {
                for mut choice in expr.operands() {
                    while let Kind::Unary("*", default) = &choice.kind {
                        choice = default;
                    }
                    self.expression(choice);
                }
            }
            _ => {
                self.check_operators(expr);
                expr.operands().into_iter().for_each(|operand| self.expression(operand));
            }
        }
    }

    fn check_operators(&mut self, expr: &Expr<'_>) {
        match &expr.kind {
            Kind::Unary("*", _) => {
                let problem = "marks a default, so it can only start a choice of a `|`";
                self.misnamed(expr.span.start, "*", problem);
            }
            Kind::Binary(first, rest) => {
                let left = rest.first().map(|(operator, _)| (*operator, &**first));
                for (operator, operand) in
                    left.into_iter().chain(rest.iter().map(|it| (it.0, &it.1)))
                {
                    if operator != "&" && self.is_constraint(operand) {
                        self.misnamed(
                            operand.span.start,
                            operator,
                            "needs a value, not a type or a bound",
                        );
                    }
                }
            }
            _ => {}
        }
    }

    fn is_constraint(&mut self, expr: &Expr<'_>) -> bool {
        match &expr.kind {
            Kind::Paren(inner) => self.is_constraint(inner),
            Kind::Unary(operator, _) => !matches!(*operator, "+" | "-" | "!" | "*"),
            Kind::Ident(name) => self.innermost(name).is_none() && predeclared::is_type(name),
            _ => false,
        }
    }

    fn reference(&mut self, name: &str, offset: usize) {
        if name != "_"
            && let Some(binding) = self.innermost(name)
        {
            binding.is_used = true;
            let Binding { scope, offset: declared, .. } = *binding;
            self.names.declarations.insert(offset, declared);
            self.depend_on(declared);
            if self.matching.contains(&scope) {
                self.misnamed(offset, name, "is declared in the struct that this pattern is for");
            }
        } else if !predeclared::has(name) && !self.given.contains(&name) {
            self.fault(offset, |this| {
                format!("{} is not declared{}", quote(name), this.hint(name))
            });
        }
    }

    fn hint(&self, name: &str) -> String {
        if name == "self" {
            return "; the experiment that declares it is not supported".into();
        }
        let declared = self.visible.iter().filter(|it| !it.1.is_empty()).map(|it| *it.0);
        let known = declared.chain(self.given.iter().copied()).chain(predeclared::all());
        // Comparing two names takes the product of their lengths.
        nearest_within((name.len() / 3).min(3), name, known.filter(|known| known.len() <= 64))
            .map_or(String::new(), |near| format!("; did you mean {}?", quote(near)))
    }
}
