//! Mutations: apply configurations and JSON patches.

use portcullis_admission::{Abort, Context, Findings, Request};
use portcullis_cel::{Host, Program, Type};
use portcullis_matching::json_patch::{self, PatchError};
use portcullis_schema::{Discovery, FieldFault, Gvk, Mistake, Resource, Scope};
use portcullis_value::{Document, Draft, Field, Step, Value};
use serde_json::Value as Json;

use crate::{Compiler, Inputs, Reads};

#[derive(Clone, Copy, Debug, PartialEq)]
enum PatchType {
    ApplyConfiguration,
    JsonPatch,
}

/// Edits that are made one after the other.
#[derive(Clone, Debug, Default)]
pub struct Mutations {
    edits: Vec<(PatchType, Program)>,
    needs: Reads,
    has_api_server_limits: bool,
}

/// A mutation that could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MutationError {
    pub message: String,
    /// Whether it made an object that cannot be read. Kubernetes then fails the request, whatever
    /// the failure policy.
    pub is_fatal: bool,
}

impl From<String> for MutationError {
    fn from(message: String) -> Self {
        Self { message, is_fatal: false }
    }
}

impl Mutations {
    /// Compiles a list of `{patchType, applyConfiguration: {expression}, jsonPatch: {expression}}`.
    pub fn compile(compiler: &Compiler, list: &Field<'_>, findings: &mut Findings) -> Self {
        let compiled = list.items().filter_map(|mutation| {
            let (apply, patch) = (mutation.get("applyConfiguration"), mutation.get("jsonPatch"));
            let (patch_type, chosen, other, result) = match mutation.get("patchType").text() {
                "ApplyConfiguration" => {
                    (PatchType::ApplyConfiguration, apply, patch, Type::apply_configuration())
                }
                "JSONPatch" => (PatchType::JsonPatch, patch, apply, Type::list(Type::json_patch())),
                _ => {
                    findings.refuse_choice(
                        &mutation.get("patchType"),
                        "ApplyConfiguration or JSONPatch",
                    );
                    return None;
                }
            };
            if !other.is_null() {
                findings.refuse(&other, "does not go with this patchType");
            }
            Some((patch_type, compiler.compile(&chosen.get("expression"), &[result], findings)?))
        });
        let edits: Vec<_> = compiled.collect();
        let needs = Reads::of(edits.iter().map(|(_, program)| program));
        Self { edits, needs, has_api_server_limits: false }
    }

    /// The same, failing on the apply configurations that have a meaning, but that Kubernetes 1.34
    /// cannot merge.
    pub fn with_api_server_limits(self) -> Self {
        Self { has_api_server_limits: true, ..self }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// What they read.
    pub fn needs(&self) -> Reads {
        self.needs
    }

    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.edits.iter().map(|(_, program)| program)
    }

    /// Makes each edit on the result of the last, beginning with the request's object, and returns
    /// the object if it changed. One that fails is left out, and added to `errors`.
    pub fn apply(
        &self,
        context: &Context<'_>,
        params: Value<'_>,
        discovery: &Discovery,
        errors: &mut Vec<MutationError>,
    ) -> Result<Option<Document>, Abort> {
        self.apply_with(None, context, params, discovery, errors)
    }

    fn apply_with(
        &self,
        host: Option<&dyn Host>,
        context: &Context<'_>,
        params: Value<'_>,
        discovery: &Discovery,
        errors: &mut Vec<MutationError>,
    ) -> Result<Option<Document>, Abort> {
        let request = context.request;
        let gvk = Gvk::new(request.group, request.version, request.kind);
        let known = discovery.find(&gvk).cloned();
        let resource = known.unwrap_or_else(|| Resource::new(gvk, "", Scope::Namespaced).into());
        let namespace = Inputs::namespace_for(context, self.needs)?;
        let mut edited: Option<Document> = None;
        for (patch_type, program) in &self.edits {
            let object = edited.as_ref().map_or(request.object, Document::root);
            let context = context.about(Request { object, ..request });
            let inputs = Inputs::new(&context, params).with_namespace(namespace.as_deref());
            let inputs = host.into_iter().fold(inputs, |inputs, host| inputs.with_host(host));
            let patched = match self.patch(*patch_type, program, &inputs)? {
                Ok(patch) => edit(*patch_type, &patch, &context, &resource)?,
                Err(error) => Err(error.into()),
            };
            match patched {
                Ok(Some(json)) => edited = Some(json.into()),
                Ok(None) => {}
                Err(error) => errors.push(error),
            }
        }
        Ok(edited.filter(|edited| edited.root() != request.object))
    }

    /// [`apply`](Self::apply), into the draft of the request's object, and with a host's functions.
    pub fn apply_to(
        &self,
        draft: &mut Draft<'_>,
        host: &dyn Host,
        context: &Context<'_>,
        params: Value<'_>,
        discovery: &Discovery,
    ) -> Result<Vec<MutationError>, Abort> {
        let mut errors = Vec::new();
        if let Some(object) =
            self.apply_with(Some(host), context, params, discovery, &mut errors)?
        {
            draft.replace(object.root().to_json());
        }
        Ok(errors)
    }

    fn patch(
        &self,
        patch_type: PatchType,
        program: &Program,
        inputs: &Inputs<'_>,
    ) -> Result<Result<Json, String>, Abort> {
        let evaluation = inputs.evaluation();
        let value = match evaluation.run(program)? {
            Ok(value) => value,
            Err(error) => return Ok(Err(error)),
        };
        evaluation.sort(match patch_type {
            PatchType::JsonPatch => value.to_json_patch(),
            PatchType::ApplyConfiguration if self.has_api_server_limits => value
                .to_apply_configuration()
                .and_then(|patch| value.check_mergeable().map(|()| patch)),
            PatchType::ApplyConfiguration => value.to_apply_configuration(),
        })
    }
}

fn edit(
    patch_type: PatchType,
    patch: &Json,
    context: &Context<'_>,
    resource: &Resource,
) -> Result<Result<Option<Json>, MutationError>, Abort> {
    // For the copies of the object.
    context.budget.charge(context.request.size / 16)?;
    let mut object = context.request.object.to_json();
    let applied = match patch_type {
        PatchType::ApplyConfiguration => resource
            .merge_apply_configuration(&mut object, patch)
            .map_err(|error| format!("error applying patch: {error}")),
        PatchType::JsonPatch => match json_patch::apply(&mut object, patch, context.budget) {
            Ok(()) => Ok(()),
            Err(PatchError::TestFailed) => return Ok(Ok(None)),
            Err(PatchError::DoesNotApply(problem)) => Err(format!("JSON Patch: {problem}")),
            Err(PatchError::Exhausted(exhausted)) => return Err(exhausted.into()),
        },
    };
    Ok(applied.map_err(MutationError::from).and_then(|()| {
        decode(&mut object, context.request.object, resource).map(|()| Some(object)).map_err(
            |problem| {
                let message = format!("the mutated object cannot be read: {problem}");
                MutationError { message, is_fatal: patch_type == PatchType::JsonPatch }
            },
        )
    }))
}

/// Reads the object anew, as the API server does after every mutation.
fn decode(object: &mut Json, before: Value<'_>, resource: &Resource) -> Result<(), String> {
    let is_changed =
        |key: &&str| object.get(key).and_then(Json::as_str) != before.get(key).as_str();
    if let Some(key) = ["apiVersion", "kind"].into_iter().find(is_changed) {
        return Err(format!("{key} has changed"));
    }
    let Some(schema) = &resource.schema else { return Ok(()) };
    let (earlier, faults) = (schema.faults(before), schema.faults(Document::from(&*object).root()));
    // A custom resource keeps its unknown fields until it is stored.
    let counts = |fault: &&FieldFault| {
        (resource.is_built_in() || matches!(fault.mistake, Mistake::WrongType { .. }))
            && !earlier.iter().any(|old| is_same_fault(old, fault))
    };
    if let Some(FieldFault { path, mistake }) = faults.iter().find(counts) {
        return Err(format!("{path}: {mistake}"));
    }
    // A cluster that is newer than we are sends fields that we do not know, and must get them back.
    if !resource.is_built_in() || earlier.is_empty() {
        resource.apply_defaults(object);
    }
    Ok(())
}

/// A mutation may have moved the item of a list that it is in.
fn is_same_fault(old: &FieldFault, new: &FieldFault) -> bool {
    let [old_keys, new_keys] = [old, new]
        .map(|fault| fault.path.steps().iter().filter(|step| matches!(step, Step::Key(_))));
    old.mistake == new.mistake && old_keys.eq(new_keys)
}
