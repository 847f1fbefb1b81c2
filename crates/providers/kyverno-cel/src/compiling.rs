//! Compiles the expressions of one policy, and adds up what they use.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use portcullis_admission::Findings;
use portcullis_cel::{CompileError, HostCall, Program, Type};
use portcullis_cel_admission::{Compiler, NAMESPACE, Names, OBJECT, OLD_OBJECT, REQUEST};
use portcullis_schema::Gvk;
use portcullis_value::{Field, Value};

use crate::evaluation::{EXCEPTIONS, OLD_TRIGGER, TRIGGER};
use crate::{images, library};

/// What the expressions of a kind may use besides what all may.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extras {
    None,
    /// `Object{}` and `JSONPatch{}`.
    Patches,
    /// `generator`, and literals of mixed types.
    Generator,
    /// `images`, `attestors`, `attestations`, and the functions that verify.
    Images,
}

/// What some programs read, and what they may write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Uses {
    pub(crate) namespace: bool,
    pub(crate) caller: bool,
    pub(crate) object: bool,
    pub(crate) old_object: bool,
    /// Whether they compare `object` or `oldObject` with null.
    pub(crate) null_object: bool,
    pub(crate) operation: bool,
    /// Whether they look for the objects in `request` in another way than as `request.object`.
    pub(crate) whole_request: bool,
    pub(crate) calls: BTreeSet<HostCall>,
    /// The kinds of the objects that they spell out.
    pub(crate) kinds: BTreeSet<(String, String)>,
}

impl Uses {
    fn add(&mut self, program: &Program) {
        let in_request = |field| program.reads(REQUEST) && program.selects(field);
        self.namespace |= program.reads(NAMESPACE);
        self.caller |= in_request("userInfo");
        self.object |= program.reads(OBJECT);
        self.operation |= in_request("operation");
        self.old_object |= program.reads(OLD_OBJECT) || program.reads(OLD_TRIGGER);
        self.whole_request |= in_request("object") || in_request("oldObject");
        self.add_source(program.source());
        self.calls.extend(program.host_calls().cloned());
        self.kinds.extend(program.literal_kinds().flatten().cloned());
    }

    fn add_source(&mut self, source: &str) {
        // `request` may be handed on whole, as to `http.Post`.
        let is_whole = source.match_indices("request").any(|(at, word)| {
            let (before, after) = (source[..at].trim_end(), source[at + word.len()..].trim_start());
            before.chars().next_back().is_none_or(|c| "([,:".contains(c))
                && after.chars().next().is_none_or(|c| ")],}".contains(c))
        });
        self.caller |= is_whole;
        self.whole_request |= is_whole;
        let words = source.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        self.null_object |= words.windows(2).any(|pair| {
            matches!(pair, ["object" | "oldObject", "null"] | ["null", "object" | "oldObject"])
        });
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = Gvk> {
        self.kinds.iter().filter_map(|(version, kind)| Gvk::parse(version, kind))
    }
}

/// Programs keep the types of their variables, so all share these.
static COMMON: LazyLock<Compiler> = LazyLock::new(|| {
    let mut compiler = Compiler::new(Names::default());
    let words = ["allowedImages", "allowedValues"].map(|name| (name, Type::list(Type::String)));
    let objects = [("object", Type::Dyn), ("oldObject", Type::Dyn)];
    compiler
        .declarations()
        .extensions()
        .loose_or_value()
        .library(&library::COMMON)
        .variable("exceptions", EXCEPTIONS, Type::object("libs.Exception", words))
        .variable("request", REQUEST, portcullis_cel::admission::request().with_fields(objects))
        .variable("request.object", TRIGGER, Type::Dyn)
        .variable("request.oldObject", OLD_TRIGGER, Type::Dyn);
    compiler
});

/// What the patterns of a namespaced policy may take once compiled. Its expressions get equal shares.
const TEAM_PATTERN_BYTES: usize = 1 << 20;

/// How many expressions there may be with a function that takes a pattern.
fn with_patterns(value: Value<'_>) -> usize {
    let own = ["matches", "find"].map(|name| value.text().matches(name).count());
    let parts = value.items().chain(value.entries().map(|(_, part)| part));
    parts.map(with_patterns).chain(own).sum()
}

/// Named expressions that must all be true.
pub(crate) type Conditions = Vec<(Arc<str>, Program)>;

pub(crate) struct Compiling<'f> {
    compiler: Compiler,
    is_namespaced: bool,
    pub(crate) uses: Uses,
    pub(crate) findings: &'f mut Findings,
}

impl<'f> Compiling<'f> {
    pub(crate) fn new(
        spec: Value<'_>,
        extras: Extras,
        is_namespaced: bool,
        findings: &'f mut Findings,
    ) -> Self {
        let mut compiler = COMMON.clone();
        if is_namespaced {
            compiler
                .declarations()
                .max_regex_bytes(TEAM_PATTERN_BYTES / with_patterns(spec).max(1));
        }
        let declarations = compiler.declarations().mutation_types(extras == Extras::Patches);
        declarations.library(if is_namespaced { &library::NAMESPACED } else { &library::CLUSTER });
        if extras == Extras::Generator {
            declarations.mixed_literals().library(&library::GENERATOR);
        }
        if extras == Extras::Images {
            let by_name = |value| Type::map(Type::String, value);
            compiler
                .declarations()
                .library(&library::IMAGES)
                .variable("images", images::IMAGES, by_name(Type::list(Type::String)))
                .variable("attestors", images::ATTESTORS, by_name(Type::Dyn))
                .variable("attestations", images::ATTESTATIONS, by_name(Type::String))
                .variable("ref", images::REF, Type::String);
        }
        Self { compiler, is_namespaced, uses: Uses::default(), findings }
    }

    pub(crate) fn variables(&mut self, list: &Field<'_>) {
        list.items().for_each(|variable| self.uses.add_source(variable.get("expression").text()));
        self.compiler.variables(list, self.findings);
    }

    /// An expression of one of these types; of any, if none is given.
    pub(crate) fn expression(&mut self, field: &Field<'_>, wanted: &[Type]) -> Option<Program> {
        let program = self.compiler.compile(field, wanted, self.findings)?;
        self.admit(field, &program);
        Some(program)
    }

    /// An expression inside the text of `field`.
    pub(crate) fn embedded(
        &mut self,
        field: &Field<'_>,
        source: &str,
    ) -> Result<Program, CompileError> {
        let program = self.compiler.declarations().compile(source, &[])?;
        self.admit(field, &program);
        Ok(program)
    }

    pub(crate) fn conditions(&mut self, list: &Field<'_>) -> Conditions {
        let compiled = list.items().filter_map(|condition| {
            let program = self.expression(&condition.get("expression"), &[Type::Bool])?;
            Some((condition.get("name").text().into(), program))
        });
        compiled.collect()
    }

    fn admit(&mut self, field: &Field<'_>, program: &Program) {
        self.uses.add(program);
        if self.is_namespaced && program.host_calls().any(|it| it.function.starts_with("http.")) {
            self.findings.refuse(field, "http.* is not allowed in namespaced policies");
        }
    }
}
