//! A set of modules, compiled.

use std::fmt;

use portcullis_prefetch::CacheLines;
use portcullis_value::Budget;

use crate::check::Operators;
use crate::check::reads::{self, Reads};
use crate::check::tree::Role;
use crate::code::Code;
use crate::eval::{Machine, Stop};
use crate::problem::{Checked, Problem};
use crate::{Context, EvalError, Failure, LoadError, Val, check, lower, prefetch, syntax, types};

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
    pub source: &'s str,
    /// Its syntax.
    pub version: Version,
}

/// How a program differs from what OPA loads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'s> {
    /// Refuse `import rego.v1` in a v0 module.
    pub refuse_rego_v1_import: bool,
    /// If given, refuse every `data` path that is under neither one of these nor the module's own
    /// package. They are dotted, and start below `data`: `["lib", "inventory"]`.
    pub data_prefixes: Option<&'s [&'s str]>,
    /// Further built-ins to refuse.
    pub refused_builtins: &'s [&'s str],
    /// Functions besides the built-ins.
    pub host_functions: &'static [crate::HostFunction],
    /// Refuse this rule if, by its type, none of its elements can be read.
    pub entry: Option<Entry<'s>>,
}

/// A rule of the first module, which the caller reads as a set of objects with a message each.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'s> {
    pub rule: &'s str,
    /// The key of the message.
    pub key: &'s str,
}

/// A rule of one [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleId(pub(crate) usize);

/// A path that a program may read, with all that is below it. `None` stands for any key.
pub type ReadPath = Vec<Option<String>>;

/// Modules that are checked and ready to evaluate. It is `Send` and `Sync`.
pub struct Program {
    code: Code,
    cache_lines: CacheLines,
    modules: Vec<Loaded>,
    data_reads: Vec<ReadPath>,
    input_reads: Reads,
    entry_flaw: Option<Box<LoadError>>,
}

struct Loaded {
    name: String,
    source: String,
    package: Vec<String>,
}

impl Program {
    /// Parses, checks and compiles modules. The error is the first mistake found.
    pub fn compile(modules: &[Module<'_>], options: &Options<'_>) -> Result<Self, LoadError> {
        Self::load(modules, options).map_err(|problem| placed(*problem, modules))
    }

    fn load(modules: &[Module<'_>], options: &Options<'_>) -> Checked<Self> {
        let effort =
            Budget::for_input(modules.iter().map(|module| module.source.len()).sum(), None);
        let parse = |(index, module)| syntax::parse(index, module, options, &effort);
        let parsed: Vec<_> = modules.iter().enumerate().map(parse).collect::<Checked<_>>()?;
        let build = |operators| {
            let unit = check::check(&parsed, options, operators, &effort)?;
            let reads = (reads::of_data(&unit), reads::of_input(&unit, &effort));
            lower::lower(&unit, &effort).map(|code| (unit, code, reads))
        };
        // OPA refuses `equal(a, b) if a == b` as recursive. Stored policies may rely on its plain meaning.
        let (unit, code, (data_reads, input_reads)) = build(Operators::ByName)
            .or_else(|problem| build(Operators::BuiltIn).or(Err(problem)))?;
        // Only now, so that a mistake of types cannot change what the operators mean.
        let entry = options.entry.zip(parsed.first()).and_then(|(entry, first)| {
            Some((unit.tree.child(unit.tree.find(&first.package)?, entry.rule)?, entry))
        });
        let entry_flaw =
            types::check(&unit, entry, &effort)?.map(|flaw| placed(*flaw, modules).into());
        let loaded = modules.iter().zip(&parsed).map(|(module, parsed)| Loaded {
            name: module.name.to_owned(),
            source: module.source.to_owned(),
            package: parsed.package.iter().map(|part| part.to_string()).collect(),
        });
        let (modules, cache_lines) = (loaded.collect(), prefetch::cache_lines(&code));
        Ok(Self { code, cache_lines, modules, data_reads, input_reads, entry_flaw })
    }

    /// The package of the module that was given at `index`, without `data`: `["lib", "pods"]`.
    pub fn package(&self, index: usize) -> &[String] {
        self.modules.get(index).map_or(&[], |module| &module.package)
    }

    /// The rule of this name in a package, unless it is missing or a function.
    pub fn rule(&self, package: &[String], name: &str) -> Option<RuleId> {
        let tree = &self.code.tree;
        let package = tree.find(package).filter(|node| tree[*node].rule_names.contains(name))?;
        let node = tree.child(package, name)?;
        (!matches!(tree[node].role, Role::Function(_))).then_some(RuleId(node))
    }

    /// The first definition of [`Options::entry`] whose elements can never have a string as their
    /// message. The program has loaded, since some element may at least have the key.
    pub fn entry_flaw(&self) -> Option<&LoadError> {
        self.entry_flaw.as_deref()
    }

    /// The paths below `data` at which the program may read base documents.
    ///
    /// `data.inventory.namespace[ns][_].Ingress[name]` gives `inventory`, `namespace`, any, any,
    /// `Ingress`, any.
    pub fn data_reads(&self) -> &[ReadPath] {
        &self.data_reads
    }

    /// Whether a result may depend on what `input` has at this path.
    pub fn reads_input(&self, path: &[&str]) -> bool {
        self.input_reads.include(path)
    }

    /// The value of a rule of this program, or `None` if it is undefined.
    pub fn evaluate<'a>(
        &'a self,
        rule: RuleId,
        context: &Context<'a>,
    ) -> Result<Option<Val<'a>>, EvalError> {
        self.cache_lines.prefetch();
        let mut machine = Machine::new(&self.code, context);
        machine.evaluate(rule.0).map_err(|stop| match stop {
            Stop::Aborted(abort) => EvalError::Aborted(abort),
            Stop::Failed => EvalError::Failed(self.failure(machine)),
            Stop::Unsupported => EvalError::Unsupported(self.failure(machine)),
        })
    }

    fn failure(&self, machine: Machine<'_>) -> Failure {
        let (at, code, message) = machine.failure;
        let Loaded { name, source, .. } = &self.modules[at.module];
        Failure { code, message, module: name.clone(), line: at.line(source) }
    }
}

fn placed(problem: Problem, modules: &[Module<'_>]) -> LoadError {
    let module = modules[problem.at.module];
    problem.into_error(module.name, module.source)
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Program")?;
        f.debug_list().entries(self.modules.iter().map(|module| &module.name)).finish()
    }
}
