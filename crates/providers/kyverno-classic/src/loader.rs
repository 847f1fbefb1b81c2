//! From stored objects to rules.

use std::sync::Arc;

use portcullis_admission::{Compiled, Findings, Loaded, Loader, PolicyObject, Remarks};
use portcullis_kyverno_common::lookups::Lookups;
use portcullis_kyverno_common::{Family, Kind, Name, Settings};
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{Field, digest};

use crate::bound::Bound;
use crate::environment::{self, Environment};
use crate::exception::Exception;
use crate::exception_index::ExceptionIndex;
use crate::lowering::lower;
use crate::policy::Policy;

/// What objects were compiled to, and what there was to say about them.
type Cache<T> = Compiled<(Option<Arc<T>>, Option<Remarks>)>;

/// Loads ClusterPolicies, Policies and their PolicyExceptions.
pub struct Classic {
    settings: Arc<Settings>,
    policies: Cache<Policy>,
    exceptions: Cache<Exception>,
}

fn compile<T>(
    cache: &Cache<T>,
    object: &PolicyObject,
    loaded: &mut Loaded,
    read: impl FnOnce(&Field<'_>, &mut Findings) -> Option<T>,
) -> Option<Arc<T>> {
    let root = object.document.root();
    let source =
        (Name::of_policy(object).name, root.at(&["metadata", "annotations"]), root.get("spec"));
    let (compiled, remarks) = cache.get(digest(&format!("{source:?}"), 32), || {
        let mut own = Loaded::default();
        (own.read(object, read).map(Arc::new), own.remarks.into_values().next())
    });
    loaded.remarks.extend(remarks.map(|remarks| (object.identity(), remarks)));
    compiled
}

fn is_in_use<T>((compiled, _): &(Option<Arc<T>>, Option<Remarks>)) -> bool {
    compiled.as_ref().is_some_and(|compiled| Arc::strong_count(compiled) > 1)
}

impl Classic {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, policies: Cache::default(), exceptions: Cache::default() }
    }
}

impl Loader for Classic {
    fn owns(&self, gvk: &Gvk) -> bool {
        Family::Classic.owns(gvk)
    }

    fn resources(&self) -> Vec<Resource> {
        Family::Classic.resources()
    }

    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        let own = objects.iter().filter(|object| self.owns(&object.gvk));
        let (exceptions, policies): (Vec<_>, Vec<_>) =
            own.partition(|object| Kind::of(&object.gvk).is_some_and(Kind::is_exception));
        let exceptions = exceptions.into_iter().filter_map(|object| {
            let name = Name::of_policy(object).name;
            let read =
                |root: &Field<'_>, findings: &mut _| Some(Exception::read(&name, root, findings));
            Some((object, compile(&self.exceptions, object, &mut loaded, read)?))
        });
        let (exception_objects, exceptions): (Vec<_>, Vec<_>) = exceptions.unzip();
        let (lookups, mut kinds) = (Lookups::new(&self.settings, objects), None);
        let mut index = ExceptionIndex::new(&exceptions);
        for object in policies {
            let Some(policy) = compile(&self.policies, object, &mut loaded, Policy::read) else {
                continue;
            };
            loaded.remark(object, |root, findings| {
                let rules = root.at(&["spec", "rules"]).items();
                for item in rules.flat_map(|rule| rule.get("verifyImages").items()) {
                    self.settings
                        .advise_on_credentials(&item.get("imageRegistryCredentials"), findings);
                }
            });
            let namespace = Name::namespace(object);
            let environment = Arc::new(Environment {
                settings: self.settings.clone(),
                lookups: lookups.for_policy(namespace),
                kinds: kinds.get_or_insert_with(|| environment::kinds(discovery)).clone(),
                namespace: namespace.map(String::from),
            });
            let naming = index.for_rules_of(&Name::of_policy(object).policy, &policy);
            let rules = Vec::from_iter(policy.rules.iter().zip(naming).map(|(rule, naming)| {
                let (name, exceptions) = (Name::of_rule(object, &rule.name), naming.into());
                let (rule, policy, environment) =
                    (rule.clone(), policy.clone(), environment.clone());
                Arc::new(Bound { name, rule, policy, environment, exceptions })
            }));
            loaded.rules.extend(lower(object, &rules, discovery));
        }
        for (position, object) in exception_objects.into_iter().enumerate() {
            loaded.remark(object, |root, findings| index.advise(position, root, findings));
        }
        self.policies.sweep_except(is_in_use);
        self.exceptions.sweep_except(is_in_use);
        loaded
    }
}
