//! Definitions, read for evaluation.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{Abort, Context, Finding, Listing, ObjectName, Query};
use portcullis_cue::Names;
use portcullis_cue::tree::File;
use portcullis_value::{Budget, Document, Field, Value, quote};

use super::calls;
use super::deployments::{Placement, finding};
use super::evaluation::Fault;
use super::source::{self, Source};
use crate::application::types::{self, Found};
use crate::kinds::DefinitionKind;
use crate::template;

const SKIP_GLOBAL: &str = "policy.oam.dev/skip-global";

/// A definition's template, as KubeVela compiles it.
pub(super) struct Template {
    text: String,
    /// Why there is none, if there is none.
    pub(super) source: Result<Source, Fault>,
    /// What makes all that it puts out unknown.
    pub(super) unknown: Option<Fault>,
    /// The first call by which it may write objects.
    pub(super) deploys: Option<Fault>,
}

impl Template {
    pub(super) fn field<'a>(definition: Value<'a>) -> Field<'a> {
        let spec = Field::root(definition).get("spec");
        let (field, older) =
            (spec.at(&["schematic", "cue", "template"]), spec.at(&["extension", "template"]));
        if field.is_blank() && !older.is_blank() { older } else { field }
    }

    pub(super) fn of(definition: Value<'_>, budget: &Budget) -> Result<Self, Abort> {
        let written = Self::field(definition).text();
        template::pay_for(written, budget)?;
        let text = template::upgraded(written).unwrap_or_else(|| written.into());
        let parsed = match text.trim() {
            "" => Err(Fault::new("it has no CUE template")),
            _ => parse(&text),
        };
        let (source, unknown, deploys) = match parsed {
            Err(fault) => (Err(fault.clone()), Some(fault), None),
            Ok((file, _)) => {
                // Such a trait sees the objects as they are once they run.
                let is_late = definition.at(&["spec", "stage"]).text() == "PostDispatch";
                let later =
                    ["gitVersion", "platform"].into_iter().chain(is_late.then_some("status"));
                let unknown = calls::outside_call(&file)
                    .or_else(|| source::reads_of_context(&file, &Vec::from_iter(later)))
                    .or_else(|| source::optional_replacement(&file));
                (Ok(Source::of(&file)), unknown, calls::deploying_call(&file))
            }
        };
        Ok(Self { text, source, unknown, deploys })
    }

    pub(super) fn parse(&self, budget: &Budget) -> Result<Option<(File<'_>, Names)>, Abort> {
        template::pay_for(&self.text, budget)?;
        Ok(parse(&self.text).ok())
    }

    /// Why what it puts out cannot be known, if that is so before it is evaluated.
    pub(super) fn unknown_at(
        &self,
        kind: DefinitionKind,
        placement: Placement<'_>,
    ) -> Option<Fault> {
        let source = match &self.source {
            Err(fault) => return Some(fault.clone()),
            Ok(source) if kind != DefinitionKind::WorkflowStep => {
                self.unknown.is_none().then_some(source)
            }
            Ok(source) => source.applied.is_some().then_some(source),
        };
        let Some(source) = source else {
            return self
                .deploys
                .clone()
                .filter(|_| kind == DefinitionKind::WorkflowStep)
                .or(self.unknown.clone());
        };
        let later: &[(bool, &[&str])] = &[
            (placement.is_elsewhere, &["cluster", "clusterVersion"]),
            (placement.is_replicated, &["replicaKey"]),
            (kind == DefinitionKind::Policy, &["artifacts"]),
            (kind == DefinitionKind::WorkflowStep, &["stepSessionID", "stepGroupName", "spanID"]),
        ];
        let mut fields =
            later.iter().filter(|(is_later, _)| *is_later).flat_map(|(_, fields)| *fields);
        let field = fields.find(|field| source.reads(field))?;
        Some(Fault::new(format!("it reads `context.{field}`, which is known only later")))
    }

    pub(super) fn mentions(&self, text: &str) -> bool {
        self.text.contains(text)
    }
}

fn parse(text: &str) -> Result<(File<'_>, Names), Fault> {
    let fault = |error: &portcullis_cue::Error| Fault {
        line: Some(error.line),
        ..Fault::new(&error.message)
    };
    let file = portcullis_cue::parse(text).map_err(|error| fault(&error))?;
    let names = portcullis_cue::resolve(&file, &["context", "parameter"]);
    match names.errors.first() {
        Some(error) => Err(fault(error)),
        None => Ok((file, names)),
    }
}

pub(super) struct Definition {
    pub(super) found: Found,
    pub(super) template: Template,
    /// Whether it is the one that all namespaces share.
    pub(super) is_shared: bool,
}

pub(super) fn has_application_scope(policy: Value<'_>) -> bool {
    policy.at(&["spec", "scope"]).text() == "Application"
}

/// Each is looked up and parsed once.
pub(super) struct Definitions<'a> {
    context: &'a Context<'a>,
    system_namespace: &'a str,
    known: BTreeMap<(DefinitionKind, &'a str), Option<Rc<Definition>>>,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(context: &'a Context<'a>, system_namespace: &'a str) -> Self {
        Self { context, system_namespace, known: BTreeMap::new() }
    }

    pub(super) fn find(
        &mut self,
        kind: DefinitionKind,
        type_name: &'a str,
    ) -> Result<Option<Rc<Definition>>, Abort> {
        if let Some(known) = self.known.get(&(kind, type_name)) {
            return Ok(known.clone());
        }
        let read = |found: Found| -> Result<_, Abort> {
            let template = Template::of(found.definition(), self.context.budget)?;
            let is_shared =
                found.stored.root().at(&["metadata", "namespace"]).text() == self.system_namespace;
            Ok(Rc::new(Definition { found, template, is_shared }))
        };
        let definition = types::find(self.context, self.system_namespace, kind, type_name)?
            .map(read)
            .transpose()?;
        self.known.insert((kind, type_name), definition.clone());
        Ok(definition)
    }

    /// Where KubeVela runs a template that the Application does not name there. All its types must have
    /// been looked up.
    pub(super) fn hidden_gaps(
        &mut self,
        application: &Field<'_>,
        generates_step: bool,
    ) -> Result<Vec<Finding>, Abort> {
        let global = self.global_policies(application);
        let deploy = generates_step.then(|| self.find(DefinitionKind::WorkflowStep, "deploy"));
        let mut problems = global?;
        if deploy.transpose()?.flatten().is_some_and(|deploy| !deploy.is_shared) {
            problems.push(
                "the step that KubeVela adds is not rendered: the namespace has its own \
                 WorkflowStepDefinition \"deploy\""
                    .into(),
            );
        }
        // An ApplicationRevision holds one definition of each name, and all versions are rendered by it.
        let mut by_name = BTreeMap::new();
        for ((kind, type_name), definition) in &self.known {
            let Some(definition) = definition else { continue };
            let (text, named) = (&definition.template.text, type_name.split('@').next());
            let held = definition.found.definition().at(&["metadata", "name"]).text();
            let rival =
                named.into_iter().chain([held]).filter(|it| !it.is_empty()).find_map(|name| {
                    let (other, its_text) =
                        by_name.entry((kind, name)).or_insert((type_name, text));
                    (*its_text != text).then_some(*other)
                });
            problems.extend(rival.map(|other| {
                let [other, this] = [other, type_name].map(|name| quote(name));
                format!("KubeVela takes one template for both {other} and {this}")
            }));
        }
        Ok(problems.into_iter().map(|it| finding(&application.get("spec"), it)).collect())
    }

    fn global_policies(&self, application: &Field<'_>) -> Result<Vec<String>, Abort> {
        if application.at(&["metadata", "annotations", SKIP_GLOBAL]).text() == "true" {
            return Ok(Vec::new());
        }
        let namespaces = types::namespaces(self.context, self.system_namespace);
        let listed = Vec::from_iter(namespaces.into_iter().map(|it| global_in(self.context, it)));
        let all = listed.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        let problem = |policy: Value<'_>| {
            let name = quote(policy.at(&["metadata", "name"]).text());
            format!("the global PolicyDefinition {name} can change the whole Application")
        };
        Ok(all.iter().map(|policy| problem(policy.root())).collect())
    }
}

/// The names of the global PolicyDefinitions, by namespace.
struct GlobalPolicies(HashMap<String, Vec<ObjectName>>);

/// The global PolicyDefinitions of a namespace, in order of name.
fn global_in(context: &Context<'_>, namespace: &str) -> Result<Vec<Arc<Document>>, Abort> {
    let is_global = |policy: &Document| {
        policy.root().at(&["spec", "global"]).is_true() && has_application_scope(policy.root())
    };
    let all = Listing::of(&DefinitionKind::Policy.resource());
    let listing = Listing { namespace: Some(namespace.into()), ..all };
    let mut found = match context.indexed(&Query::List(listing.clone())) {
        None => context.list(&listing)?,
        Some(all) => {
            let index = all.index(|all| {
                let mut names = HashMap::<_, Vec<_>>::new();
                for (name, _) in all.iter().filter(|(_, policy)| is_global(policy)) {
                    names.entry(name.namespace.clone()).or_default().push(name.clone());
                }
                GlobalPolicies(names)
            });
            let known = index.0.get(namespace).into_iter().flatten();
            let changed = all.changed().filter(|(name, _)| name.namespace == namespace);
            let near = known.filter_map(|name| all.unchanged(name)).chain(changed);
            BTreeMap::from_iter(near).into_values().cloned().collect()
        }
    };
    context.budget.charge(found.len())?;
    found.retain(|policy| is_global(policy));
    Ok(found)
}
