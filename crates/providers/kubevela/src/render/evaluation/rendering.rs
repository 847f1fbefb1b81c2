//! Evaluates a template and then each trait. Each takes one run of `cue`, unless something is wrong or a
//! patch meets a default.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value as Json;

use super::errors::{self, Fault};
use super::input::Input;
use super::node::{Node, Origin};
use super::patch::{self, Unpatched};
use super::probes::Probes;
use super::program::Program;
use super::{Answer, Evaluated, Output, Question, Remarks, json_patches};
use crate::render::source::STRATEGY_FIELD;

/// Unlike JSON, this keeps comments.
const EXPORT: [&str; 5] = ["export", "--all-errors", "--out", "cue", "-"];
const VET: [&str; 4] = ["vet", "--all-errors", "--concrete=false", "-"];
/// An answer can pair lists anew, which leads to other questions.
const MAX_PROBING_RUNS: usize = 4;
/// For all the objects of one question.
const MAX_PRINTED_BYTES: usize = 4 << 20;
/// Each trait may be given all the objects before it.
const MAX_INPUT_BYTES: usize = 16 << 20;

struct Object {
    by: usize,
    name: Option<String>,
    node: Node,
}

type Fields = BTreeMap<String, Node>;

struct Rendering<'a> {
    program: &'a Program,
    subject: u64,
    input_bytes: usize,
    printed_bytes: usize,
}

pub(super) async fn answer(program: &Program, question: &Question) -> Result<Answer, String> {
    let mut subject = DefaultHasher::new();
    question.namespace.hash(&mut subject);
    question.uses.iter().for_each(|each| each.source.body.hash(&mut subject));
    let mut rendering =
        Rendering { program, subject: subject.finish(), input_bytes: 0, printed_bytes: 0 };
    let (mut templates, mut all_remarks) = (Vec::new(), Vec::new());
    let mut objects = Some(Vec::new());
    for (number, each) in question.uses.iter().enumerate() {
        let context = each.context.clone().zip(objects.as_ref()).map(|(mut context, objects)| {
            if each.source.reads("output") || each.source.reads("outputs") {
                context.extend(earlier_outputs(objects));
            }
            context.retain(|key, _| each.source.reads(key));
            context.into()
        });
        let template =
            Evaluated { source: &each.source, parameter: each.properties.as_ref(), context };
        let (fields, mut remarks) = rendering.evaluate(&template, number).await?;
        templates.push(template);
        let applied = match objects.take().zip(fields) {
            Some((so_far, fields)) => Some(rendering.apply(so_far, fields, &templates).await?),
            None => None,
        };
        match applied {
            Some(Ok(now)) => objects = Some(now),
            Some(Err(Unpatched::Conflict(fault))) => remarks.conflicts.push(fault),
            Some(Err(Unpatched::Unknown(fault))) => remarks.unknown = Some(fault),
            None => {}
        }
        all_remarks.push(remarks);
    }
    let output = |Object { by, name, node }| Output { by, name, object: node.to_json() };
    let outputs = objects.map(|objects| objects.into_iter().map(output).collect());
    Ok(Answer { failure: None, remarks: all_remarks, outputs })
}

/// What a trait sees of them in `context`.
fn earlier_outputs(objects: &[Object]) -> impl Iterator<Item = (String, Json)> {
    let named = |object: &Object| Some((object.name.clone()?, object.node.to_json()));
    let output = objects.first().map(|first| ("output".into(), first.node.to_json()));
    let outputs = (objects.len() > 1).then(|| objects.iter().filter_map(named).collect());
    output.into_iter().chain(outputs.map(|outputs| ("outputs".into(), outputs)))
}

impl Rendering<'_> {
    async fn run(
        &mut self,
        arguments: &[&str],
        input: String,
        lines: usize,
    ) -> Result<Result<Node, Vec<Fault>>, String> {
        self.input_bytes += input.len();
        if self.input_bytes > MAX_INPUT_BYTES {
            return Err(format!("cue would have to read more than {} MiB", MAX_INPUT_BYTES >> 20));
        }
        match self.program.run(arguments, input, self.subject).await? {
            Ok(printed) if self.printed_bytes + printed.len() > MAX_PRINTED_BYTES => {
                Err(format!("cue printed more than {} MiB in all", MAX_PRINTED_BYTES >> 20))
            }
            Ok(printed) => {
                self.printed_bytes += printed.len();
                Node::read(&printed).map(Ok)
            }
            Err(printed) => errors::read(&printed, lines).map(Err),
        }
    }

    async fn run_template(
        &mut self,
        arguments: &[&str],
        template: &Evaluated<'_>,
        number: usize,
        wanted: &[&str],
    ) -> Result<Result<Node, Vec<Fault>>, String> {
        let mut input = Input::default();
        template.declare(number, &mut input);
        for field in wanted {
            input.line(&match *field {
                // KubeVela passes over a list that is not one of strings.
                "errs" => format!(
                    "errs: [if _t{number}.errs != _|_ for e in _t{number}.errs if e != _|_ {{e}}]"
                ),
                // Whether it is there cannot be asked with `_|_`, which would also drop one that is incomplete.
                _ => format!("for k, v in _t{number} if k == {field:?} {{(k): v}}"),
            });
        }
        if let Some(field) = template.source.applied.as_ref().filter(|_| template.context.is_some())
        {
            let call = format!("_t{number}.{field}.$params");
            input.line(&format!("if {call}.patch == _|_ {{output: {call}.value}}"));
        }
        self.run(arguments, input.finish(), template.source.body.lines().count()).await
    }

    /// The fields that make objects, if they are known.
    async fn evaluate(
        &mut self,
        template: &Evaluated<'_>,
        number: usize,
    ) -> Result<(Option<Fields>, Remarks), String> {
        let mut remarks = Remarks::default();
        let Some(parameter) = template.parameter else {
            remarks.conflicts =
                self.run_template(&VET, template, number, &[]).await?.err().unwrap_or_default();
            return Ok((None, remarks));
        };
        let results: &[&str] = match (number, &template.context) {
            (_, None) => &[],
            _ if template.source.applied.is_some() => &[],
            (0, _) => &["output", "outputs", "errs"],
            _ => &["patch", STRATEGY_FIELD, "patchOutputs", "outputs", "errs"],
        };
        let with_parameter = [&["parameter"], results].concat();
        let mut exported = self.run_template(&EXPORT, template, number, &with_parameter).await?;
        if let Err(faults) = &exported {
            // Only `vet` tells a conflict from what is merely not concrete.
            let conflicts = self.run_template(&VET, template, number, &[]).await?.err();
            if let Some(mut conflicts) = conflicts {
                // A wrong property spoils whatever uses it. Without a context, nothing else is certain.
                if template.context.is_none() || conflicts.iter().any(|it| it.property().is_some())
                {
                    conflicts.retain(|fault| fault.property().is_some());
                }
                return Ok((None, Remarks { conflicts, ..remarks }));
            }
            // Without a context, a default that reads it is not there either.
            let may_have_default = |fault: &Fault| {
                let line =
                    fault.line.and_then(|line| template.source.body.lines().nth(line as usize - 1));
                template.context.is_none() && line.is_some_and(|line| line.contains('*'))
            };
            remarks.missing = faults
                .iter()
                .filter(|it| is_missing(it, parameter) && !may_have_default(it))
                .cloned()
                .collect();
            if template.context.is_some() && faults.iter().any(|fault| fault.property().is_some()) {
                exported = self.run_template(&EXPORT, template, number, results).await?;
            }
        }
        let fields = match exported {
            _ if template.context.is_none() => None,
            Ok(node) => node.coming_from(Origin::Template(number).into()).into_fields(),
            Err(faults) => {
                remarks.unknown = faults.into_iter().next();
                None
            }
        };
        let errs = fields.as_ref().and_then(|fields| fields.get("errs")).map(Node::to_json);
        let errs = errs.and_then(|errs| serde_json::from_value::<Vec<String>>(errs).ok());
        remarks.conflicts.extend(errs.iter().flatten().take(10).map(Fault::new));
        Ok((fields.filter(|_| remarks.conflicts.is_empty()), remarks))
    }

    /// Adds what the last of `templates` puts out, and applies its patches.
    async fn apply(
        &mut self,
        mut objects: Vec<Object>,
        mut fields: Fields,
        templates: &[Evaluated<'_>],
    ) -> Result<Result<Vec<Object>, Unpatched>, String> {
        let by = templates.len() - 1;
        if by == 0 {
            let Some(node) = fields.remove("output") else {
                return Ok(Err(patch::unknown("it has no output")));
            };
            objects.push(Object { by, name: None, node });
        }
        for (name, node) in fields.remove("outputs").and_then(Node::into_fields).unwrap_or_default()
        {
            if objects.iter().any(|object| object.name.as_ref() == Some(&name)) {
                let fault = Fault::new("the component has an output of this name already");
                let path = vec!["outputs".into(), name];
                return Ok(Err(Unpatched::Conflict(Fault { path, ..fault })));
            }
            objects.push(Object { by, name: Some(name), node });
        }
        let strategy = fields.get(STRATEGY_FIELD).map(Node::to_json).unwrap_or_default();
        for object in &mut objects {
            let patch = match &object.name {
                None => fields.get("patch"),
                Some(name) => fields.get("patchOutputs").and_then(|patches| patches.get(name)),
            };
            let Some(patch) = patch else { continue };
            let patched = match strategy.as_str().filter(|_| object.name.is_none()) {
                Some("jsonPatch") => json_patches::operations(&object.node, patch),
                Some("jsonMergePatch") => Ok(json_patches::merge(&object.node, patch)),
                _ => self.unify(&object.node, patch, templates).await?,
            };
            match patched {
                Ok(node) => object.node = node,
                Err(problem) => return Ok(Err(problem)),
            }
        }
        Ok(Ok(objects))
    }

    async fn unify(
        &mut self,
        base: &Node,
        patch: &Node,
        templates: &[Evaluated<'_>],
    ) -> Result<Result<Node, Unpatched>, String> {
        // KubeVela does not see the comments above the patch as a whole.
        let patch = Node { patch_key: None, patch_strategy: None, ..patch.clone() };
        let mut probes = Probes::new(templates);
        for _ in 0..=MAX_PROBING_RUNS {
            let patched = patch::unify(base.clone(), &patch, None, &mut probes);
            if probes.is_spent() {
                return Ok(Err(patch::unknown("its patch is too large to follow")));
            }
            let Some(input) = probes.input() else { return Ok(patched) };
            match self.run(&EXPORT, input, 0).await? {
                Ok(answers) => probes.learn(&answers),
                Err(_) => break,
            }
        }
        Ok(Err(patch::unknown("its patch leaves it open which default holds")))
    }
}

/// Whether the fault is about a parameter that the properties leave out.
fn is_missing(fault: &Fault, properties: &Json) -> bool {
    let is_absent = |path: &[String]| {
        let found = path.iter().try_fold(properties, |value, step| match value {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(step),
        });
        found.is_none()
    };
    ["incomplete value", "field is required"].iter().any(|words| fault.message.starts_with(words))
        && fault.property().is_some_and(is_absent)
}
