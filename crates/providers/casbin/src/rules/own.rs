//! Casbin as a language of our own resources.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Finding, Findings, Language, Logic, Needs, Pointing, Program, Request,
};
use portcullis_schema::{CONTAINER_LISTS, pod_template_path};
use portcullis_value::{Document, Field, FieldPath, Step};

use super::problem;
use super::request::{SOURCES, Source, needs};
use crate::data::{Datum, GoType};
use crate::error::Fault;
use crate::model::Model;
use crate::{CompileError, Dialect, Enforcer, Failure, Part, Verdict};

/// The language `casbin`, whose source is `model` and `policy`.
#[derive(Clone, Copy, Debug, Default)]
pub struct CasbinLanguage;

impl Language for CasbinLanguage {
    fn name(&self) -> &'static str {
        "casbin"
    }

    fn description(&self) -> &'static str {
        "Casbin models and policy lines, in a Policy or as k8s-gatekeeper's objects."
    }

    fn compile(&self, source: &Field<'_>, findings: &mut Findings) -> Option<Arc<dyn Program>> {
        let (model, policy) = (source.get("model"), source.get("policy"));
        match CasbinProgram::compile(model.text(), policy.text()) {
            Ok(program) => Some(Arc::new(program)),
            Err(error) => {
                let text = if error.part == Part::Model { &model } else { &policy };
                findings.refuse_at(text.path(), Pointing::Within(error.position), problem(&error));
                None
            }
        }
    }
}

/// A model over admission requests, with its lines. Cheap to clone.
#[derive(Clone, Debug)]
pub struct CasbinProgram {
    enforcer: Arc<Enforcer>,
    sources: Arc<[Source]>,
    needs: Arc<Needs>,
}

impl CasbinProgram {
    /// Compiles a model, whose request fields are bound by their names, and its policy lines.
    pub fn compile(model: &str, policy: &str) -> Result<Self, CompileError> {
        let enforcer = Enforcer::compile(model, policy, Dialect::Current)?;
        let checked = enforcer.model.check_can_deny().and_then(|()| sources(&enforcer.model));
        let sources = checked.map_err(|fault| fault.locate(Part::Model, model))?;
        let needs = Arc::new(needs(&enforcer, &sources));
        Ok(Self { enforcer: Arc::new(enforcer), sources: sources.into(), needs })
    }

    /// The logic of one rule. `message` is what a denial says, in place of the model's own.
    pub fn logic(&self, parameters: Arc<Document>, message: Option<String>) -> Arc<Logic> {
        Bound { program: self.clone(), parameters, message }.into_logic()
    }
}

impl Program for CasbinProgram {
    fn bind(&self, parameters: Arc<Document>) -> Result<Arc<Logic>, String> {
        Ok(self.logic(parameters, None))
    }
}

fn sources(model: &Model) -> Result<Vec<Source>, Fault> {
    let names = &model.vocabulary.request;
    let source = |(name, offset): (&String, &usize)| {
        // As in k8s-gatekeeper, so that its models can be pasted in.
        if names.len() == 1 && name == "obj" {
            return Ok(Source::Review);
        }
        let found = SOURCES.iter().find(|(known, _)| known == name);
        found.map(|(_, source)| *source).ok_or_else(|| {
            let known = SOURCES.map(|(known, _)| known).join(", ");
            Fault::at(*offset, format_args!("a request has no {name}; choose from {known}"))
        })
    };
    let sources: Vec<_> =
        names.iter().zip(&model.request_offsets).map(source).collect::<Result<_, _>>()?;
    let mut repeated =
        sources.iter().zip(&model.request_offsets).filter(|(source, _)| source.is_repeated());
    if let Some((_, offset)) = repeated.nth(1) {
        return Err(Fault::at(*offset, "a request has container or image, not both"));
    }
    match &model.culprit {
        Some(culprit)
            if !matches!(sources[culprit.request_field], Source::Object | Source::Container) =>
        {
            Err(Fault::at(culprit.offset, "field must begin with r.object or r.container"))
        }
        _ => Ok(sources),
    }
}

struct Bound {
    program: CasbinProgram,
    parameters: Arc<Document>,
    message: Option<String>,
}

impl Bound {
    fn into_logic(self) -> Arc<Logic> {
        let needs = Needs::clone(&self.program.needs);
        Logic::of(self, needs).validating(Self::validate).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let sources = &self.program.sources;
        let values =
            sources.iter().map(|source| source.read(&context.request, self.parameters.root()));
        let mut values: Vec<_> =
            values.collect::<Result<_, _>>().map_err(|why| abort(why, None))?;
        let Some(slot) = sources.iter().position(|source| source.is_repeated()) else {
            return self.judge(&values, None, context, findings);
        };
        let is_image = sources[slot] == Source::Image;
        for part in if is_image { images(&context.request) } else { containers(&context.request) }?
        {
            values[slot] = match is_image {
                true => {
                    Datum::typed(*part, GoType("string")).map_err(|why| abort(why, Some(&part)))?
                }
                false => Datum::Node(*part, GoType("Container")),
            };
            self.judge(&values, Some(&part), context, findings)?;
        }
        Ok(())
    }
}

impl Bound {
    fn judge<'a>(
        &'a self,
        values: &[Datum<'a>],
        container: Option<&Field<'_>>,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let reason = match self.program.enforcer.decide(values, context.budget) {
            Ok(Verdict { allowed: true, .. }) => return Ok(()),
            Ok(Verdict { message: Some(message), .. }) | Err(Failure::Refused(message)) => message,
            Ok(Verdict { line: Some(line), .. }) => format!("policy line {line} denies this"),
            Ok(_) => "the policy does not allow this".to_owned(),
            Err(failure) => return Err(abort(failure, container)),
        };
        let problem = self.message.as_ref().unwrap_or(&reason);
        findings.report(match self.field(container) {
            Some(field) => Finding::at(field, Pointing::Value, problem),
            None => Finding::new(problem),
        });
        Ok(())
    }

    fn field(&self, container: Option<&Field<'_>>) -> Option<FieldPath> {
        let container = container.map(Field::path);
        let Some(culprit) = &self.program.enforcer.model.culprit else { return container };
        let above =
            container.filter(|_| self.program.sources[culprit.request_field] == Source::Container);
        let mut steps: Vec<Step<'_>> = above.map_or_else(Vec::new, |path| path.steps().to_vec());
        steps.extend(culprit.keys.iter().map(|key| Step::Key((&**key).into())));
        (!steps.is_empty()).then(|| FieldPath::from_steps(&steps))
    }
}

fn abort(failure: Failure, container: Option<&Field<'_>>) -> Abort {
    match (failure, container) {
        (Failure::Exhausted(what), _) => what.into(),
        (other, Some(container)) => Abort::Failed(format!("{}: {other}", container.path())),
        (other, None) => Abort::Failed(other.to_string()),
    }
}

fn containers<'a>(request: &Request<'a>) -> Result<Vec<Field<'a>>, Abort> {
    pod_parts(request, &CONTAINER_LISTS)
}

fn images<'a>(request: &Request<'a>) -> Result<Vec<Field<'a>>, Abort> {
    let (containers, volumes) = (containers(request)?, pod_parts(request, &["volumes"])?);
    let mounted = volumes.iter().map(|volume| volume.get("image")).filter(|image| !image.is_null());
    let run = containers.iter().map(|container| container.get("image"));
    Ok(run.chain(mounted.map(|image| image.get("reference"))).collect())
}

/// The entries of these lists in a Pod, or in a workload's template. A delete has none.
fn pod_parts<'a>(request: &Request<'a>, lists: &[&'static str]) -> Result<Vec<Field<'a>>, Abort> {
    let template = match (request.group, request.kind) {
        _ if request.object.is_null() => return Ok(Vec::new()),
        ("", "Pod") => &[],
        (group, kind) => pod_template_path(group, kind).ok_or_else(|| {
            Abort::Failed(format!("the model judges containers, and the kind {kind} has none"))
        })?,
    };
    let require = |field: Field<'a>, fits: bool, wanted| {
        let problem = || format!("{} must be {wanted}, not {}", field.path(), field.type_name());
        if fits || field.is_null() { Ok(field) } else { Err(Abort::Failed(problem())) }
    };
    let mut spec = Field::root(request.object);
    for key in template.iter().chain(&["spec"]) {
        spec = require(spec.get(key), spec.get(key).is_map(), "a map")?;
    }
    let mut parts = Vec::new();
    for key in lists {
        for part in require(spec.get(key), spec.get(key).is_list(), "a list")?.items() {
            let is_map = part.is_map();
            parts.push(require(part, is_map, "a map")?);
        }
    }
    Ok(parts)
}
