//! Templates and policies: from their objects to logic that rules can use.

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_admission::{Compiled, Findings, Language, Loaded, PolicyObject, Program};
use portcullis_schema::Discovery;
use portcullis_value::{Field, Value, quote};

use crate::catalogue::{built_in_template, built_in_templates};
use crate::definition::{Definition, only_generates};
use crate::kinds::{check_fields, is_enabled};
use crate::matching::Criteria;
use crate::{source_copy, suggestion};

/// A Policy, as its rules see it.
pub(crate) struct Policy {
    pub(crate) is_enabled: bool,
    pub(crate) allows_namespace_rules: Option<bool>,
    pub(crate) logic: PolicyLogic,
}

pub(crate) enum PolicyLogic {
    Ready(Arc<Definition>, Arc<dyn Program>),
    /// It or its template has a fault. What could be read of it tells where its rules fail.
    Broken {
        criteria: Box<Criteria>,
        has_keys: bool,
        generates: bool,
    },
    /// Its template is not there.
    Lacking,
}

impl Policy {
    pub(crate) fn is_ready(&self) -> bool {
        matches!(self.logic, PolicyLogic::Ready(..))
    }

    pub(crate) fn definition(&self) -> Option<Arc<Definition>> {
        let PolicyLogic::Ready(definition, _) = &self.logic else { return None };
        Some(definition.clone())
    }

    /// Whether it is for generating objects, and so never denies.
    pub(crate) fn generates(&self) -> bool {
        match &self.logic {
            PolicyLogic::Ready(definition, _) => definition.generates,
            PolicyLogic::Broken { generates, .. } => *generates,
            PolicyLogic::Lacking => false,
        }
    }

    /// Whether it gives the same verdict on every version of a kind.
    pub(crate) fn reads_only_metadata(&self) -> bool {
        let PolicyLogic::Ready(definition, program) = &self.logic else { return true };
        let is_cel = definition.program("cel").is_some_and(|cel| Arc::ptr_eq(cel, program));
        is_cel && definition.reads_only_metadata
    }
}

/// The provider of a Policy, given the template that it names, if any.
pub fn provider_of<'a>(policy: Value<'a>, template: Option<Value<'a>>) -> Option<&'a str> {
    let spec = policy.get("spec");
    let sources = template.map_or(spec.get("source"), |t| t.at(&["spec", "implementations"]));
    let mut offered = sources.entries().map(|(name, _)| name);
    let only = offered.next().filter(|_| offered.len() == 0);
    spec.get("provider").as_str().or(sources.find("cel").map(|_| "cel")).or(only)
}

/// Compiles templates and policies during one load.
pub(crate) struct Policies<'a> {
    languages: &'a [Arc<dyn Language>],
    compiled: &'a Compiled<Arc<Definition>>,
    discovery: &'a Discovery,
    /// Users' templates. One with faults has no definition.
    templates: BTreeMap<&'a str, (&'a PolicyObject, Option<Arc<Definition>>)>,
}

impl<'a> Policies<'a> {
    pub(crate) fn new(
        languages: &'a [Arc<dyn Language>],
        compiled: &'a Compiled<Arc<Definition>>,
        discovery: &'a Discovery,
    ) -> Self {
        Self { languages, compiled, discovery, templates: BTreeMap::new() }
    }

    pub(crate) fn add_template(&mut self, template: &'a PolicyObject, loaded: &mut Loaded) {
        let definition = loaded.read(template, |root, findings| {
            if built_in_template(template.name()).is_some() {
                let advice = "this takes the place of the built-in template of the same name";
                findings.advise(&root.at(&["metadata", "name"]), advice);
            }
            check_fields(template, findings).then_some(())?;
            self.compile(root, "implementations", findings)
        });
        self.templates.insert(template.name(), (template, definition));
    }

    pub(crate) fn read(&self, policy: &PolicyObject, loaded: &mut Loaded) -> Policy {
        let named = policy.root().at(&["spec", "template"]);
        let template = named.as_str().and_then(|name| self.template(name));
        let holder = template.as_ref().map(|(object, _)| object.document.root());
        let logic = loaded.read(policy, |root, findings| {
            (check_fields(policy, findings) && check_origin(&root.get("spec"), findings))
                .then_some(())?;
            let definition = match &template {
                None if named.is_null() => self.compile(root, "source", findings)?,
                None => return Some(Some(PolicyLogic::Lacking)),
                Some((_, None)) => return Some(None),
                Some((_, Some(definition))) => definition.clone(),
            };
            let program = choose(&definition, root, holder, findings)?;
            Some(Some(PolicyLogic::Ready(definition, program)))
        });
        let name = quote(named.text());
        match logic {
            Some(Some(PolicyLogic::Lacking)) => {
                let built_in = built_in_templates().iter().map(PolicyObject::name);
                let near = suggestion(named.text(), built_in.chain(self.templates.keys().copied()));
                loaded.miss(policy, &named, format_args!("there is no template {name}{near}"));
            }
            Some(None) => {
                loaded.miss(policy, &named, format_args!("the template {name} has faults"))
            }
            _ => {}
        }
        let logic = logic.flatten().unwrap_or_else(|| broken(holder.unwrap_or(*policy.root())));
        let allows = policy.document.root().at(&["spec", "allowNamespaceRules"]).present();
        let allows_namespace_rules = allows.map(Value::is_true);
        Policy { is_enabled: is_enabled(policy), allows_namespace_rules, logic }
    }

    /// The Policy of which a Rule keeps a copy, if that can be used.
    pub(crate) fn read_copy(&self, rule: &PolicyObject) -> Option<Policy> {
        let (policy, template) = source_copy::read(rule)?;
        let (mut reader, mut unsaid) =
            (Policies::new(self.languages, self.compiled, self.discovery), Loaded::default());
        if let Some(template) = &template {
            reader.add_template(template, &mut unsaid);
        }
        Some(reader.read(&policy, &mut unsaid)).filter(Policy::is_ready)
    }

    fn template(&self, name: &str) -> Option<(&'a PolicyObject, Option<Arc<Definition>>)> {
        self.templates.get(name).cloned().or_else(|| {
            let template = built_in_template(name)?;
            let mut findings = Findings::default();
            Some((template, self.compile(&template.root(), "implementations", &mut findings)))
        })
    }

    fn compile(
        &self,
        root: &Field<'_>,
        sources: &'static str,
        findings: &mut Findings,
    ) -> Option<Arc<Definition>> {
        let spec = root.get("spec");
        let parts = ["parameterSchema", "match", sources].map(|key| *spec.get(key));
        Criteria::advise(&spec.get("match"), findings);
        let definition = self.compiled.get_clean(format!("{parts:?}"), findings, |findings| {
            Definition::compile(&spec, &spec.get(sources), self.languages, findings).map(Arc::new)
        })?;
        definition.advise(&spec, &spec.get(sources), self.discovery, findings);
        Some(definition)
    }
}

/// Whether the logic comes from exactly one place.
fn check_origin(spec: &Field<'_>, findings: &mut Findings) -> bool {
    if spec.get("template").is_null() {
        if spec.get("source").is_null() {
            findings.refuse(spec, "needs a template, or source of its own");
        }
    } else {
        for (key, advice) in [
            ("source", "remove one of the two"),
            ("parameterSchema", "the template has the schema"),
            ("match", "set it in a Rule"),
        ] {
            if !spec.get(key).is_null() {
                findings
                    .refuse(&spec.get(key), format_args!("does not go with a template; {advice}"));
            }
        }
    }
    findings.is_clean()
}

fn choose(
    definition: &Definition,
    policy: &Field<'_>,
    template: Option<Value<'_>>,
    findings: &mut Findings,
) -> Option<Arc<dyn Program>> {
    let program = provider_of(**policy, template).and_then(|name| definition.program(name));
    if program.is_none() {
        let offered: Vec<_> = definition.programs.iter().map(|(name, _)| *name).collect();
        let holder = if template.is_some() { "the template" } else { "the source" };
        let problem = match &offered[..] {
            [] => format!("{holder} is in no language that this build has"),
            offered => format!("must be {}, which {holder} is written in", offered.join(" or ")),
        };
        findings.refuse(&policy.at(&["spec", "provider"]), problem);
    }
    program.cloned()
}

fn broken(holder: Value<'_>) -> PolicyLogic {
    let spec = Field::root(holder).get("spec");
    let criteria = Criteria::read(&spec.get("match"), &mut Findings::default()).into();
    let has_keys = |sources| spec.at(&[sources, "cel", "uniqueKeys"]).has_items();
    let generates = ["source", "implementations"].iter().any(|it| only_generates(*spec.get(it)));
    PolicyLogic::Broken {
        criteria,
        has_keys: has_keys("source") || has_keys("implementations"),
        generates,
    }
}
