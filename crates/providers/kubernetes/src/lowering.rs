//! From policies and bindings to rules.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use portcullis_admission::{Compiled, Loaded, Match, Origin, PolicyObject, Rule};
use portcullis_cel_admission::kinds_of;
use portcullis_matching::constraints::Criteria;
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::quote;

use crate::binding::Bound;
use crate::params::{Params, Reference};
use crate::policy::{Body, Policy};

/// One load.
pub(crate) struct Lowering<'o> {
    /// Each with whether it is well formed.
    pub(crate) objects: Vec<(&'o PolicyObject, bool)>,
    pub(crate) discovery: Arc<Discovery>,
    pub(crate) origin: Origin,
    pub(crate) loaded: Loaded,
}

impl<'o> Lowering<'o> {
    fn of_kind(&self, kind: &str) -> Vec<(&'o PolicyObject, bool)> {
        self.objects.iter().filter(|(object, _)| object.gvk.kind == kind).copied().collect()
    }

    /// Makes a rule of each binding of one kind of policy, in order of policy and then of binding.
    pub(crate) fn lower<B: Body + 'static>(&mut self, compiled: &Compiled<Arc<Policy<B>>>) {
        let kind = B::KIND;
        let bindings = self.of_kind(&format!("{kind}Binding"));
        let policy_of = |binding: &'o PolicyObject| binding.root().at(&["spec", "policyName"]);
        let bound: HashSet<_> = bindings.iter().map(|(one, _)| policy_of(one).text()).collect();
        let mut policies = BTreeMap::new();
        for (object, is_well_formed) in self.of_kind(kind) {
            let is_bound = bound.contains(object.name());
            let policy = is_well_formed.then(|| self.compile(object, compiled, is_bound)).flatten();
            policies.insert(object.name(), (object, policy));
        }
        compiled.sweep();
        let mut rules = Vec::new();
        for (binding, _) in bindings.iter().filter(|(_, is_well_formed)| *is_well_formed) {
            let read = self.loaded.read(binding, |root, findings| {
                let spec = root.get("spec");
                let criteria = Criteria::read(&spec.get("matchResources"), findings);
                let reference = Reference::read(&spec.get("paramRef"), findings);
                Some((criteria, reference, B::read_terms(&spec, findings)?))
            });
            let name = policy_of(binding);
            let Some((object, policy)) = policies.get(name.text()) else {
                self.loaded.miss(
                    binding,
                    &name,
                    format!("there is no {kind} {}", quote(name.text())),
                );
                continue;
            };
            let (Some(policy), Some((criteria, reference, terms))) = (policy.clone(), read) else {
                continue;
            };
            let params = self.params(object, policy.param_kind.as_ref(), reference);
            let failure_policy = policy.failure_policy;
            let bound =
                Arc::new(Bound { policy, criteria, params, discovery: self.discovery.clone() });
            let scope = Match::new(bound.targets()).filtered(bound.clone(), bound.filter_needs());
            let rule = B::rule(bound, terms, object.name(), binding.name());
            let objects = vec![binding.identity()];
            rules.push(Rule { origin: self.origin, failure_policy, scope, objects, ..rule });
        }
        rules.sort_by(|a, b| a.policy.cmp(&b.policy));
        self.loaded.rules.append(&mut rules);
    }

    fn compile<B: Body>(
        &mut self,
        object: &PolicyObject,
        compiled: &Compiled<Arc<Policy<B>>>,
        is_bound: bool,
    ) -> Option<Arc<Policy<B>>> {
        self.loaded.read(object, |root, findings| {
            if !is_bound {
                findings.advise(
                    &root.at(&["metadata", "name"]),
                    "no binding names this policy, so it does nothing",
                );
            }
            let spec = root.get("spec");
            let policy = compiled.get_clean(format!("{:?}", *spec), findings, |findings| {
                Some(Arc::new(Policy::compile(&spec, findings)))
            })?;
            let kinds = kinds_of(&policy.criteria.targets(), &self.discovery);
            policy.field_names.advise(&spec, &kinds, findings);
            Some(policy)
        })
    }

    fn params(
        &mut self,
        policy: &PolicyObject,
        kind: Option<&Gvk>,
        reference: Option<Reference>,
    ) -> Params {
        let Some(gvk @ Gvk { group, version, kind }) = kind else { return Params::None };
        match (self.discovery.find(gvk), reference) {
            (Some(resource), Some(reference)) => {
                Params::Stored(Resource::clone(resource), reference)
            }
            (Some(_), None) => Params::None,
            (None, _) => {
                let problem = format!(
                    "the kind {} is not known; {}",
                    quote(&gvk.to_string()),
                    self.discovery.remedy(gvk)
                );
                self.loaded.miss(policy, &policy.root().at(&["spec", "paramKind"]), problem);
                Params::Unknown(format!("{group}/{version}, Kind={kind}"))
            }
        }
    }
}
