//! Rego with Gatekeeper's calling convention: `input.review` and `input.parameters` in, and the set
//! `violation` out.

use std::time::UNIX_EPOCH;

use portcullis_admission::{Abort, Context, Findings, Pointing, Purpose};
use portcullis_rego::{
    Arena, Entry, EvalError, Failure, LoadError, Module, Options, Program, ReadPath, RuleId, Val,
    Version,
};
use portcullis_value::{Field, Position, Value};

use crate::external_data::{Calls, FUNCTIONS, Providers};
use crate::inventory::{InventoryScope, View, require_namespace};

const MAIN_MODULE: &str = "template";
const VIOLATION: Entry<'static> = Entry { rule: "violation", key: "msg" };

/// The fields that hold a program.
pub(crate) struct Sources<'a> {
    pub(crate) module: Field<'a>,
    pub(crate) libraries: Field<'a>,
    pub(crate) version: Version,
    /// Whether `import rego.v1` is refused in v0.
    pub(crate) refuses_v1_import: bool,
    pub(crate) has_external_data: bool,
}

pub(crate) struct Rego {
    program: Program,
    violation: RuleId,
    pub(crate) reads_namespace: bool,
    reads_namespace_labels: bool,
    pub(crate) reads_user: bool,
    pub(crate) reads_old_object: bool,
}

pub(crate) fn read_version(
    field: &Field<'_>,
    default: Version,
    findings: &mut Findings,
) -> Version {
    match field.text() {
        "v0" => Version::V0,
        "v1" => Version::V1,
        _ if field.is_blank() => default,
        _ => {
            findings.refuse_choice(field, "v0 or v1");
            default
        }
    }
}

impl Rego {
    /// Compiles a template. Gatekeeper loads one as long as some violation may have a `msg`.
    pub(crate) fn compile(sources: &Sources<'_>, findings: &mut Findings) -> Option<Self> {
        let rego = Self::load(sources, findings)?;
        if let Some(LoadError { line, message, .. }) = rego.program.entry_flaw() {
            findings.advise(&sources.module, format_args!("line {line}: {message}"));
        }
        Some(rego)
    }

    /// Compiles a policy of our own, in which every violation must be able to have a message.
    pub(crate) fn compile_strictly(sources: &Sources<'_>, findings: &mut Findings) -> Option<Self> {
        let rego = Self::load(sources, findings)?;
        let Some(flaw) = rego.program.entry_flaw() else { return Some(rego) };
        refuse(&sources.module, flaw, findings);
        None
    }

    fn load(sources: &Sources<'_>, findings: &mut Findings) -> Option<Self> {
        let Sources { module, libraries, version, .. } = sources;
        if !libraries.is_null() && !libraries.is_list() {
            findings.refuse(libraries, "must be a list of modules");
        }
        let named =
            libraries.items().enumerate().map(|(n, lib)| (format!("libs[\"lib_{n}\"]"), lib));
        let fields: Vec<_> =
            [(MAIN_MODULE.into(), module.clone())].into_iter().chain(named).collect();
        if let Some((_, blank)) = fields.iter().find(|(_, field)| field.text().trim().is_empty()) {
            findings.refuse(blank, "must be a Rego module, written as a string");
            return None;
        }
        let modules: Vec<_> = (fields.iter())
            .map(|(name, field)| Module { name, source: field.text(), version: *version })
            .collect();
        let options = Options {
            refuse_rego_v1_import: sources.refuses_v1_import,
            data_prefixes: Some(&["lib", "inventory"]),
            refused_builtins: &[],
            host_functions: if sources.has_external_data { &FUNCTIONS } else { &[] },
            entry: Some(VIOLATION),
        };
        let program = Program::compile(&modules, &options).inspect_err(|error| {
            let at_fault = fields.iter().find(|(name, _)| *name == error.module);
            refuse(at_fault.map_or(module, |(_, field)| field), error, findings);
        });
        let program = program.ok()?;
        for (index, (_, library)) in fields.iter().enumerate().skip(1) {
            if !matches!(program.package(index), [first, _, ..] if first == "lib") {
                findings
                    .refuse(library, "its package must be below `lib`, as in `package lib.pods`");
            }
        }
        let Some(violation) = program.rule(program.package(0), VIOLATION.rule) else {
            findings.refuse(module, "has no rule named `violation`");
            return None;
        };
        // A program that passes the whole review around may read anything, but seldom these.
        let names = |key| fields.iter().any(|(_, field)| field.text().contains(key));
        let reads = |map| program.reads_input(&["review", "namespaceObject", "metadata", map]);
        Some(Self {
            reads_namespace_labels: names("namespaceObject")
                && (reads("labels") || reads("annotations")),
            reads_namespace: program.reads_input(&["review", "namespaceObject"]),
            reads_user: program.reads_input(&["review", "userInfo"]),
            reads_old_object: names("oldObject") && program.reads_input(&["review", "oldObject"]),
            violation,
            program,
        })
    }

    /// The paths below `data.inventory` that it may read.
    pub(crate) fn inventory_reads(&self) -> impl Iterator<Item = &[Option<String>]> {
        self.program.data_reads().iter().filter_map(|path: &ReadPath| match path.split_first() {
            Some((first, rest)) => {
                first.as_deref().is_none_or(|key| key == "inventory").then_some(rest)
            }
            None => Some(&[][..]),
        })
    }

    /// Evaluates `violation` and hands its value to `read`. The entries of `amendments` replace
    /// those of the request in `input.review`.
    pub(crate) fn run<T>(
        &self,
        context: &Context<'_>,
        parameters: Value<'_>,
        inventory_scope: &InventoryScope,
        providers: &Providers,
        amendments: Value<'_>,
        read: impl FnOnce(Option<Val<'_>>) -> T,
    ) -> Result<Result<T, Failure>, Abort> {
        let request = &context.request;
        let shows_namespace =
            self.reads_namespace && request.is_namespaced() && request.purpose != Purpose::Suite;
        let namespace = if shows_namespace { context.namespace()? } else { None };
        if shows_namespace && self.reads_namespace_labels {
            require_namespace(context)?;
        }
        let calls = Calls::new(providers, context);
        let (arena, view) = (Arena::new(), View::new(inventory_scope, context));

        // On a DELETE `object` is the old object too.
        let objects = [("object", request.subject()), ("oldObject", request.old_object)];
        let is_as_sent = |(key, object): &(&str, Value<'_>)| {
            let sent = request.attributes.find(key);
            sent.is_some_and(|sent| {
                sent.identity() == object.identity() || (sent.is_null() && object.is_null())
            })
        };
        let review = if amendments.is_null()
            && namespace.is_none()
            && objects.iter().all(is_as_sent)
        {
            Val::from(request.attributes)
        } else {
            let entries = (request.attributes.entries().chain(amendments.entries()).chain(objects))
                .chain(namespace.as_deref().map(|namespace| ("namespaceObject", namespace.root())));
            arena.object(entries.map(|(key, value)| (key, Val::from(value))))
        };
        let parameters = parameters.present().map_or(Val::EMPTY_OBJECT, Val::from);
        let input = arena.object([("parameters", parameters), ("review", review)]);

        let since_epoch = context.now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let (data, host) = (&view, &calls);
        let evaluation = portcullis_rego::Context {
            input: Some(input),
            data: Some(&data),
            host: Some(&host),
            now_ns: i64::try_from(since_epoch.as_nanos()).unwrap_or(i64::MAX),
            seed: context.seed().first_chunk().copied().map_or(0, u64::from_le_bytes),
            ..portcullis_rego::Context::new(&arena, context.budget)
        };
        match self.program.evaluate(self.violation, &evaluation) {
            Ok(value) => {
                // In the program they can all be one string. The reader makes a copy for each.
                context.budget.allocate(value.map_or(0, bytes_of_findings))?;
                Ok(Ok(read(value)))
            }
            Err(EvalError::Failed(failure)) => Ok(Err(failure)),
            Err(error @ EvalError::Unsupported(_)) => Err(Abort::Failed(error.to_string())),
            Err(EvalError::Aborted(portcullis_rego::Abort::Budget(spent))) => Err(spent.into()),
            Err(EvalError::Aborted(abort)) => {
                let cause = view.take_abort().or_else(|| calls.abort.take());
                Err(cause.unwrap_or_else(|| Abort::Failed(abort.to_string())))
            }
        }
    }
}

/// What `violation[x]` ranges over: the members of a set, or the keys of an object.
pub(crate) fn elements(violation: Val<'_>) -> Option<Vec<Val<'_>>> {
    let keys = || Some(violation.as_object()?.iter().map(|(key, _)| key).collect());
    violation.as_set().map(<[_]>::to_vec).or_else(keys)
}

/// The memory that the messages and fields of these violations take as findings.
fn bytes_of_findings(violation: Val<'_>) -> usize {
    /// A path can have a step for every second byte.
    const BYTES_PER_FIELD_BYTE: usize = 16;
    let length = |text: Option<Val<'_>>| text.and_then(Val::as_str).map_or(0, str::len);
    let bytes = |element: Val<'_>| {
        let field = element.field("details").and_then(|details| details.field("field"));
        length(element.field("msg")) + length(field) * BYTES_PER_FIELD_BYTE
    };
    elements(violation).into_iter().flatten().map(bytes).fold(0, usize::saturating_add)
}

fn refuse(field: &Field<'_>, error: &LoadError, findings: &mut Findings) {
    let LoadError { code, message, line, column, .. } = error;
    let place = Pointing::Within(Position { line: *line, column: *column });
    let problem = format_args!("the Rego does not compile: line {line}: {code}: {message}");
    findings.refuse_at(field.path(), place, problem);
}
