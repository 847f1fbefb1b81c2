//! `mutateExisting`: the stored objects that a MutatingPolicy changes.

use portcullis_admission::{
    Abort, Attributes, Context, Findings, Generated, Generation, Mismatch, Needs, ObjectName,
    Operation, Purpose, Request, Target,
};
use portcullis_cel::{Program, Type};
use portcullis_kyverno_common::lookups::Reads;
use portcullis_matching::constraints::Criteria;
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::{Document, Field, Value};
use serde_json::{Value as Json, json};

use crate::bound::Bound;
use crate::compiling::Compiling;
use crate::evaluation::{Inputs, Stop};
use crate::generating::{generation_of, unwatched};
use crate::loader::Lowering;
use crate::mutating::Mutations;
use crate::policy::{Policy, is_enabled};

pub(crate) enum Targets {
    /// With the `matchLabels` of its object selector.
    Rules(Criteria, Vec<(String, String)>),
    /// It gives an object, or a list with `items`.
    Expression(Program),
}

/// Whether a policy mutates its triggers, and no other objects.
pub fn is_own_target(spec: Value<'_>) -> bool {
    let constraints = spec.get("targetMatchConstraints");
    constraints.get("expression").is_blank() && !constraints.get("resourceRules").has_items()
}

impl Targets {
    pub(crate) fn compile(spec: &Field<'_>, compiling: &mut Compiling<'_>) -> Option<Self> {
        let is_own = is_own_target(**spec);
        if is_own && !is_enabled(**spec, "mutateExisting", false) {
            return None;
        }
        let constraints =
            spec.get(if is_own { "matchConstraints" } else { "targetMatchConstraints" });
        let (expression, rules) = (constraints.get("expression"), constraints.get("resourceRules"));
        for name in rules.items().flat_map(|rule| rule.get("resources").items()) {
            if name.text().contains('/') {
                compiling.findings.refuse(&name, "a subresource is not supported as a target");
            } else if name.text() == "*" && expression.is_blank() {
                compiling
                    .findings
                    .refuse(&name, "`*` is not supported as a target: name the resources");
            }
        }
        if !expression.is_blank() {
            let wanted = [Type::Dyn, Type::map(Type::String, Type::Dyn)];
            return compiling.expression(&expression, &wanted).map(Self::Expression);
        }
        // Nothing is being done to a target, so operations play no part.
        let mut json = constraints.to_json();
        for key in ["resourceRules", "excludeResourceRules"] {
            let rules = json[key].as_array_mut().into_iter().flatten();
            rules
                .filter(|rule| rule.is_object())
                .for_each(|rule| rule["operations"] = json!(["*"]));
        }
        let (document, mut said) = (Document::from(json), Findings::default());
        let criteria = Criteria::read(&Field::root(document.root()), &mut said);
        compiling.findings.absorb(said, |mut finding| {
            finding.field = finding.field.map(|inner| constraints.path().join(&inner));
            finding
        });
        let labels = constraints.at(&["objectSelector", "matchLabels"]).entries();
        Some(Self::Rules(
            criteria,
            labels.map(|(key, value)| (key.into(), value.text().into())).collect(),
        ))
    }
}

/// Every version of the kinds that are meant.
fn resources<'d>(targets: &[Target], discovery: &'d Discovery) -> Vec<&'d Resource> {
    let all = discovery.resources().map(|resource| &**resource);
    all.filter(|resource| targets.iter().any(|target| target.subject.includes(resource))).collect()
}

/// The first version of each kind that the rules name.
fn listed<'d>(criteria: &Criteria, discovery: &'d Discovery) -> Vec<&'d Resource> {
    let mut all = resources(&criteria.targets(), discovery);
    all.sort_by_cached_key(|resource| {
        let is_named = criteria.names_version(&resource.gvk.version);
        (
            resource.qualified_plural(),
            !is_named,
            portcullis_schema::version_rank(&resource.gvk.version),
        )
    });
    all.dedup_by(|a, b| a.gvk.is_same_kind(&b.gvk));
    all
}

impl Bound<Mutations> {
    pub(crate) fn generation(&self, lowering: &mut Lowering<'_>) -> Generation {
        let (spec, discovery) = (lowering.object.root().get("spec"), &*self.shared.discovery);
        let listed_by = |policy: &Policy<Mutations>| match &policy.body.targets {
            Some(Targets::Rules(criteria, _)) => listed(criteria, discovery),
            _ => Vec::new(),
        };
        let mutates = Vec::from_iter(self.policy.all().flat_map(listed_by));
        if let (Some(Targets::Rules(criteria, _)), false) =
            (&self.policy.own.body.targets, is_own_target(*spec))
        {
            let mut reads = Reads::default();
            for resource in &mutates {
                reads.resource(Some(&resource.gvk.api_version()), Some(&resource.plural), true);
            }
            let needs = std::mem::replace(&mut lowering.needs, Needs::NOTHING);
            lowering.needs = unwatched(needs) | self.shared.lookups.needs(&reads, discovery);
            for target in criteria.targets() {
                if resources(std::slice::from_ref(&target), discovery).is_empty() {
                    let problem =
                        format_args!("the resource {} is not known", target.subject.name());
                    lowering.loaded.miss(
                        lowering.object,
                        &spec.get("targetMatchConstraints"),
                        problem,
                    );
                }
            }
        }
        let mutates = mutates.into_iter().cloned().collect();
        Generation { mutates, existing: true, ..generation_of(*spec) }
    }

    pub(crate) fn mutate_stored(
        &self,
        context: &Context<'_>,
        generated: &mut Generated,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let result = self.as_seen(context, |policy, context| {
            // A trigger that is its own target has yet to meet its conditions.
            let conditions = [&policy.conditions, &policy.body.target_conditions];
            let conditions = &conditions[usize::from(!policy.body.is_own_target)..];
            let found = self.find(policy, context)?;
            let (whole, items) = (found.root(), found.root().get("items"));
            let is_list = items.is_list() && whole.at(&["metadata", "name"]).is_null();
            let targets =
                items.items().filter(|_| is_list).chain(whole.present().filter(|_| !is_list));
            let (mut has_target, mut skipped) = (false, None);
            for target in targets {
                let edited = self.about(policy, context, target, |about| {
                    let inputs = Inputs::new(&self.shared, about, context.request)?;
                    self.edit(policy, inputs, conditions, findings)
                });
                match edited {
                    Ok(edited) => {
                        generated.mutate(
                            context,
                            target,
                            edited.unwrap_or_else(|| target.into()),
                        )?;
                        has_target = true;
                    }
                    Err(stop @ (Stop::Unmet(Mismatch::Condition(_)) | Stop::Exempt(_))) => {
                        skipped = Some(stop)
                    }
                    Err(Stop::Unmet(_)) => {}
                    Err(stop) => return Err(stop),
                }
            }
            match skipped {
                _ if has_target => {}
                Some(stop) => return Err(stop),
                None => findings.pass_over(Mismatch::Other("it finds no target")),
            }
            Ok(())
        });
        self.conclude(result, findings)
    }

    /// What may be a target of the trigger: an object, or a list with `items`.
    fn find(&self, policy: &Policy<Mutations>, context: &Context<'_>) -> Result<Document, Stop> {
        // Each stored object comes as a trigger. A suite has its targets apart from its triggers.
        if policy.body.is_own_target && context.request.purpose != Purpose::Suite {
            return Ok(context.request.object.into());
        }
        let inputs = Inputs::new(&self.shared, context, context.request)?;
        let slots = inputs.slots();
        let run = inputs.run(&slots);
        if !policy.body.is_own_target {
            run.test(&policy.conditions)?;
        }
        let found = match &policy.body.targets {
            None => Json::Null,
            Some(Targets::Expression(program)) => run.sort(run.evaluate(program)?.to_json())?,
            Some(Targets::Rules(criteria, labels)) => {
                let mut items = Vec::new();
                for Resource { gvk, plural, .. } in listed(criteria, &self.shared.discovery) {
                    let list = self.shared.lookups.list(
                        context,
                        &gvk.api_version(),
                        plural,
                        "",
                        labels,
                    )?;
                    items.extend(list.root().get("items").items().map(Value::to_json));
                }
                json!({"items": items})
            }
        };
        Ok(found.into())
    }

    /// Does `work` on an update of a target, unless the policy or the installation leaves that out.
    fn about<T>(
        &self,
        policy: &Policy<Mutations>,
        context: &Context<'_>,
        target: Value<'_>,
        work: impl FnOnce(&Context<'_>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let gvk = Gvk::parse(target.get("apiVersion").text(), target.get("kind").text());
        let gvk = gvk.ok_or_else(|| Stop::Error("a target is not a Kubernetes object".into()))?;
        let known = self.shared.discovery.find(&gvk).cloned();
        let resource = known.unwrap_or_else(|| Resource::new(gvk, "", Scope::Namespaced).into());
        let (gvk, plural, name) = (&resource.gvk, &resource.plural, &ObjectName::of(target));
        let (operation, user) = (Operation::Update, Value::null());
        let attributes =
            Attributes { operation, gvk, plural, name, dry_run: false, user }.to_document();
        let request = Request::described(&attributes, target, Value::null(), target.json_size());
        let request = request.map_err(|error| Stop::Error(error.to_string()))?;
        let about = context.about(Request { purpose: context.request.purpose, ..request });
        if let Some(Targets::Rules(criteria, _)) = &policy.body.targets {
            criteria.fit(&request, &self.shared.discovery).map_err(Stop::Unmet)?;
            if !criteria.selects_namespace(&about)? {
                return Err(Stop::Unmet(Mismatch::NamespaceLabels));
            }
        }
        match self.shared.settings.excludes(&request, context.budget)? {
            Some(mismatch) => Err(Stop::Unmet(mismatch)),
            None => work(&about),
        }
    }
}
