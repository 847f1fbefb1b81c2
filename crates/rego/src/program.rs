//! A set of modules, compiled.

use crate::{Context, EvalError, LoadError, Val};

/// The syntax of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// Before OPA 1.0: `if`, `contains`, `in` and `every` are keywords only when imported.
    V0,
    /// OPA 1.0 and later.
    V1,
}

/// One file of Rego.
#[derive(Clone, Copy, Debug)]
pub struct Module<'s> {
    /// What errors call it.
    pub name: &'s str,
    /// Its text.
    pub source: &'s str,
    /// Its syntax.
    pub version: Version,
}

/// What to refuse at load, beyond what OPA refuses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'s> {
    /// Refuse `import rego.v1` in a v0 module.
    pub refuse_rego_v1_import: bool,
    /// If given, refuse every `data` path that is under neither one of these nor the module's own
    /// package. They are dotted, and start below `data`: `["lib", "inventory"]`.
    pub data_prefixes: Option<&'s [&'s str]>,
    /// Further built-ins to refuse.
    pub refused_builtins: &'s [&'s str],
}

/// A rule of one [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleId(pub(crate) usize);

/// A path that a program may read, with all that is below it. `None` stands for any key.
pub type ReadPath = Vec<Option<String>>;

/// Modules that are checked and ready to evaluate. It is `Send` and `Sync`.
#[derive(Debug)]
pub struct Program {}

impl Program {
    /// Parses, checks and compiles modules. The error is the first mistake found.
    pub fn compile(modules: &[Module<'_>], _options: &Options<'_>) -> Result<Self, LoadError> {
        Err(LoadError {
            code: "rego_compile_error",
            message: "the compiler is not written yet".into(),
            module: modules.first().map_or("", |module| module.name).into(),
            line: 1,
            column: 1,
            excerpt: String::new(),
        })
    }

    /// The package of the module that was given at `index`, without `data`: `["lib", "pods"]`.
    pub fn package(&self, _index: usize) -> &[String] {
        &[]
    }

    /// The rule of this name in a package, unless it is missing or a function.
    pub fn rule(&self, _package: &[String], _name: &str) -> Option<RuleId> {
        None
    }

    /// The paths below `data` at which the program may read base documents.
    ///
    /// `data.inventory.namespace[ns][_].Ingress[name]` gives `inventory`, `namespace`, any, any,
    /// `Ingress`, any.
    pub fn data_reads(&self) -> &[ReadPath] {
        &[]
    }

    /// Whether the program may read `input` at, above or below this path.
    pub fn reads_input(&self, _path: &[&str]) -> bool {
        true
    }

    /// The value of a rule, or `None` if it is undefined.
    pub fn evaluate<'a>(
        &'a self,
        _rule: RuleId,
        _context: &Context<'a>,
    ) -> Result<Option<Val<'a>>, EvalError> {
        Err(crate::Abort::Host.into())
    }
}
