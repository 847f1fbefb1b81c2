//! From policies and bindings to rules.

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_admission::{
    Compiled, Findings, Loaded, Loader, Match, Origin, Pointing, PolicyObject, Rule,
};
use portcullis_schema::{Discovery, Gvk, Mistake, Resource};
use portcullis_value::{Field, quote};

use crate::binding::Bound;
use crate::criteria::Criteria;
use crate::mutating::{Edits, Mutating, refuse_deletes};
use crate::params::{Params, Reference};
use crate::policy::{Body, Policy};
use crate::validating::{Actions, Checks, Validating};

/// The group of admission policies.
pub const GROUP: &str = "admissionregistration.k8s.io";
/// They have the same fields.
const VERSIONS: [&str; 3] = ["v1", "v1beta1", "v1alpha1"];

/// Loads ValidatingAdmissionPolicies, MutatingAdmissionPolicies and their bindings.
pub struct AdmissionPolicies {
    origin: Origin,
    kinds: Vec<Resource>,
    validating: Compiled<Arc<Policy<Checks>>>,
    mutating: Compiled<Arc<Policy<Edits>>>,
}

impl AdmissionPolicies {
    /// [`Origin::User`] for policies that we enforce, [`Origin::ApiServer`] for those in a cluster.
    pub fn new(origin: Origin) -> Self {
        let built_in = Discovery::kubernetes();
        let kinds = built_in.resources().filter(|resource| is_policy_kind(&resource.gvk));
        let mut kinds: Vec<_> = kinds.map(|resource| Resource::clone(resource)).collect();
        kinds.sort_by(|a, b| a.plural.cmp(&b.plural));
        Self { origin, kinds, validating: Compiled::default(), mutating: Compiled::default() }
    }

    /// Refuses an unknown kind or version, and unknown or wrongly typed fields.
    fn check_form(&self, gvk: &Gvk, object: &Field<'_>, findings: &mut Findings) {
        let Some(resource) = self.kinds.iter().find(|resource| resource.gvk.kind == gvk.kind)
        else {
            let problem = format_args!("{GROUP} has no kind {}", quote(&gvk.kind));
            return findings.refuse(&object.get("kind"), problem);
        };
        if !VERSIONS.contains(&gvk.version.as_str()) {
            let problem = format_args!("the version must be one of {}", VERSIONS.join(", "));
            findings.refuse(&object.get("apiVersion"), problem);
        }
        for fault in resource.schema.iter().flat_map(|schema| schema.faults(**object)) {
            let is_value = matches!(fault.mistake, Mistake::WrongType { .. });
            let pointing = if is_value { Pointing::Value } else { Pointing::Key };
            // A cluster that is newer than we are may have fields that we do not know.
            if self.origin != Origin::ApiServer {
                findings.refuse_at(fault.path, pointing, fault.mistake);
            }
        }
    }
}

fn is_policy_kind(gvk: &Gvk) -> bool {
    gvk.group == GROUP
        && !matches!(&*gvk.kind, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration")
}

impl Loader for AdmissionPolicies {
    fn owns(&self, gvk: &Gvk) -> bool {
        is_policy_kind(gvk)
    }

    fn resources(&self) -> Vec<Resource> {
        self.kinds.clone()
    }

    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        let mut is_well_formed = |object: &PolicyObject| {
            let check = |root: &Field<'_>, findings: &mut Findings| {
                self.check_form(&object.gvk, root, findings);
                Some(())
            };
            loaded.read(object, check).is_some()
        };
        let objects: Vec<_> =
            objects.iter().map(|object| (object, is_well_formed(object))).collect();
        let mut run =
            Run { objects, discovery: discovery.clone().into(), origin: self.origin, loaded };
        run.lower(
            "MutatingAdmissionPolicy",
            &self.mutating,
            |spec, findings| {
                refuse_deletes(&spec.get("matchResources"), findings);
                Some(())
            },
            |(), bound, policy, name| {
                Rule::new(policy, name, Match::default(), Arc::new(Mutating(bound)))
            },
        );
        run.lower(
            "ValidatingAdmissionPolicy",
            &self.validating,
            |spec, findings| Actions::read(&spec.get("validationActions"), findings),
            |actions, bound, policy, name| {
                let (action, policy_name, binding_name) =
                    (actions.strongest, policy.into(), name.into());
                let logic = Arc::new(Validating { bound, actions, policy_name, binding_name });
                Rule { action, ..Rule::new(policy, name, Match::default(), logic) }
            },
        );
        run.loaded
    }
}

/// One load.
struct Run<'o> {
    /// Each with whether it is well formed.
    objects: Vec<(&'o PolicyObject, bool)>,
    discovery: Arc<Discovery>,
    origin: Origin,
    loaded: Loaded,
}

impl<'o> Run<'o> {
    fn of_kind(&self, kind: &str) -> Vec<(&'o PolicyObject, bool)> {
        self.objects.iter().filter(|(object, _)| object.gvk.kind == kind).copied().collect()
    }

    /// Makes a rule of each binding of one kind of policy, in order of policy and then of binding.
    fn lower<B: Body + Send + Sync + 'static, Extra>(
        &mut self,
        kind: &str,
        compiled: &Compiled<Arc<Policy<B>>>,
        read_extra: impl Fn(&Field<'_>, &mut Findings) -> Option<Extra>,
        make_rule: impl Fn(Extra, Arc<Bound<B>>, &str, &str) -> Rule,
    ) {
        let bindings = self.of_kind(&format!("{kind}Binding"));
        let policy_of = |binding: &'o PolicyObject| binding.root().at(&["spec", "policyName"]);
        let mut policies = BTreeMap::new();
        for (object, is_well_formed) in self.of_kind(kind) {
            let is_bound = bindings.iter().any(|(b, _)| policy_of(b).text() == object.name());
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
                Some((criteria, reference, read_extra(&spec, findings)?))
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
            let (Some(policy), Some((criteria, reference, extra))) = (policy.clone(), read) else {
                continue;
            };
            let params = self.params(object, policy.param_kind.as_ref(), reference);
            let failure_policy = policy.failure_policy;
            let bound =
                Arc::new(Bound { policy, criteria, params, discovery: self.discovery.clone() });
            let scope = Match { targets: bound.targets(), filter: Some(bound.clone()) };
            let rule = make_rule(extra, bound, object.name(), binding.name());
            rules.push(Rule { origin: self.origin, failure_policy, scope, ..rule });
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
            compiled.get_clean(format!("{:?}", *spec), findings, |findings| {
                Some(Arc::new(Policy::compile(&spec, findings)))
            })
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
                let problem =
                    format!("the kind {} is not known; its CRD is needed", quote(&gvk.to_string()));
                self.loaded.miss(policy, &policy.root().at(&["spec", "paramKind"]), problem);
                Params::Unknown(format!("{group}/{version}, Kind={kind}"))
            }
        }
    }
}
