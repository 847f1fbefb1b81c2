//! The names that expressions may use.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::library::{EXTENSIONS, JSON_PATCH, KUBERNETES, Library};
use crate::plan::Lazy;
use crate::{CompileError, Program, Type, check};

/// The names that expressions may use. Clone it to extend it for one policy.
#[derive(Clone, Debug)]
pub struct Declarations {
    pub(crate) dialect: Dialect,
    pub(crate) container: String,
    pub(crate) variables: BTreeMap<String, (Binding, Type)>,
    /// The fields of `variables`.
    pub(crate) lazy: BTreeMap<String, (Arc<Lazy>, Type)>,
    pub(crate) authorizer: bool,
    pub(crate) mutation_types: bool,
    pub(crate) keeps_literals: bool,
    pub(crate) has_extensions: bool,
    pub(crate) has_loose_or_value: bool,
    pub(crate) mixes_literals: bool,
    pub(crate) max_regex_bytes: usize,
    /// Besides Kubernetes' own.
    libraries: Vec<&'static Library>,
}

/// Which rules an expression is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The API server's: literals hold one type, constants that cannot be converted are refused,
    /// and cel-go is followed where it departs from the specification.
    Kubernetes,
    /// The specification's.
    Plain,
    /// The specification's, with unknown names and wrong types left to fail at run time.
    Unchecked,
}

#[derive(Clone, Debug)]
pub(crate) enum Binding {
    Slot(usize),
    Defined(Arc<Lazy>),
}

impl Declarations {
    /// Kubernetes' environment, with no variables.
    pub fn kubernetes() -> Self {
        Self::new(Dialect::Kubernetes)
    }

    /// An environment with no variables.
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            container: String::new(),
            variables: BTreeMap::new(),
            lazy: BTreeMap::new(),
            authorizer: false,
            mutation_types: false,
            max_regex_bytes: 16 << 20,
            keeps_literals: false,
            has_extensions: false,
            has_loose_or_value: false,
            mixes_literals: false,
            libraries: Vec::new(),
        }
    }

    /// Declares a variable, whose value is at index `slot` of an activation's values.
    pub fn variable(&mut self, name: &str, slot: usize, of_type: Type) -> &mut Self {
        self.variables.insert(name.to_owned(), (Binding::Slot(slot), of_type));
        self
    }

    /// Declares a variable that has the value of `program`, which need not be one that JSON has.
    pub fn define(&mut self, name: &str, program: Program, of_type: Type) -> &mut Self {
        let lazy = Arc::new(Lazy { name: name.to_owned(), program: Ok(program), alias_of: None });
        self.variables.insert(name.to_owned(), (Binding::Defined(lazy), of_type));
        self
    }

    /// Looks for variables in this dotted namespace, and in each one around it, before the root.
    pub fn container(&mut self, name: &str) -> &mut Self {
        name.clone_into(&mut self.container);
        self
    }

    /// Offers or withdraws `authorizer` and `authorizer.requestResource`. Lazy variables that were
    /// declared while it was offered keep it.
    pub fn authorizer(&mut self, offered: bool) -> &mut Self {
        self.authorizer = offered;
        self
    }

    /// Offers or withdraws `Object{}`, `JSONPatch{}` and `jsonpatch.escapeKey`.
    pub fn mutation_types(&mut self, offered: bool) -> &mut Self {
        self.mutation_types = offered;
        self
    }

    /// How much the constant patterns of an expression may take once they are compiled.
    pub fn max_regex_bytes(&mut self, bytes: usize) -> &mut Self {
        self.max_regex_bytes = bytes;
        self
    }

    /// Offers `cel.bind` and cel-go's `base64`, `math` and `regex` functions, which Kubernetes leaves out.
    /// Lazy variables then keep their whole types.
    pub fn extensions(&mut self) -> &mut Self {
        self.has_extensions = true;
        self.library(&EXTENSIONS)
    }

    /// Makes `x.orValue(y)` a function of any two values, whose result is `dyn`.
    pub fn loose_or_value(&mut self) -> &mut Self {
        self.has_loose_or_value = true;
        self
    }

    /// Lets a list or map literal hold values of several types.
    pub fn mixed_literals(&mut self) -> &mut Self {
        self.mixes_literals = true;
        self
    }

    /// Offers the functions of a library in this environment alone.
    pub fn library(&mut self, library: &'static Library) -> &mut Self {
        self.libraries.push(library);
        self
    }

    pub(crate) fn libraries(&self) -> impl Iterator<Item = &'static Library> + Clone {
        let json_patch = self.mutation_types.then(|| &*JSON_PATCH);
        [&*KUBERNETES].into_iter().chain(json_patch).chain(self.libraries.iter().copied())
    }

    /// Whether constant lists and maps are built at each run, which
    /// [`check_mergeable`](crate::Output::check_mergeable) needs to tell them from input.
    pub fn keep_literals(&mut self, kept: bool) -> &mut Self {
        self.keeps_literals = kept;
        self
    }

    /// Compiles `source` against what is declared so far, and declares it as `variables.name`.
    /// If it is refused, the name is declared all the same (as `dyn`, failing when read), so that
    /// one fault gives one error.
    pub fn lazy_variable(&mut self, name: &str, source: &str) -> Result<(), CompileError> {
        let program = self.compile(source, &[]);
        let kept = if self.has_extensions { Type::clone } else { as_field };
        let of_type = program.as_ref().map_or(Type::Dyn, |ok| kept(ok.result_type()));
        let outcome = program.as_ref().map(drop).map_err(Clone::clone);
        let lazy = Arc::new(Lazy { name: name.to_owned(), program, alias_of: None });
        self.lazy.insert(name.to_owned(), (lazy, of_type));
        outcome
    }

    /// Declares `variables.name` as another name for the variable `original`.
    pub fn alias(&mut self, name: &str, original: &str) -> Result<(), CompileError> {
        let program = self.compile(original, &[])?;
        let alias_of = match self.variables.get(original) {
            Some((Binding::Slot(slot), _)) => Some(*slot),
            _ => None,
        };
        let of_type = as_field(program.result_type());
        let lazy = Arc::new(Lazy { name: name.to_owned(), program: Ok(program), alias_of });
        self.lazy.insert(name.to_owned(), (lazy, of_type));
        Ok(())
    }

    /// Compiles an expression whose type must be exactly one of `wanted` (`dyn` is not `bool`).
    /// An empty `wanted` takes any type.
    pub fn compile(&self, source: &str, wanted: &[Type]) -> Result<Program, CompileError> {
        check::compile(self, source, wanted).map_err(|refusal| refusal.place(source))
    }
}

/// Kubernetes keeps only scalars, lists and maps in the type of a lazy variable.
fn as_field(result: &Type) -> Type {
    match result {
        Type::List(item) => Type::list(as_field(item)),
        Type::Map(key, value) => Type::map(as_field(key), as_field(value)),
        Type::Optional(_) | Type::Meta(_) | Type::Object(_) | Type::Opaque(_) => Type::Dyn,
        scalar => scalar.clone(),
    }
}
