//! Loads our kinds, each after those that it refers to.

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_admission::{
    Compiled, Controller, HISTORY_KINDS, Kind, Language, Loaded, Loader, OWN_GROUP, PolicyObject,
    PreferredVersions, Standing, Workloads, rules_reviews,
};
use portcullis_provider::Source;
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::Value;

use crate::cel::Cel;
use crate::definition::Definition;
use crate::kinds::{self, check_fields};
use crate::matching::{Criteria, Kinds};
use crate::pod_security::BuiltIn;
use crate::policies::Policies;
use crate::status::StatusWriter;
use crate::waivable::Waivable;
use crate::{exception_requests, exceptions, namespace_rules, rules};

/// The loader of the group `portcullis.dev`.
pub struct NativeLoader {
    languages: Vec<Arc<dyn Language>>,
    definitions: Compiled<Arc<Definition>>,
    criteria: Compiled<Criteria>,
    workloads: Workloads,
}

/// What rules and exceptions are read with.
pub(crate) struct Surroundings<'a> {
    pub(crate) kinds: Kinds<'a>,
    pub(crate) discovery: &'a Discovery,
    pub(crate) criteria: &'a Compiled<Criteria>,
    pub(crate) preferred: Arc<PreferredVersions>,
}

impl NativeLoader {
    /// With CEL, the built-in checks and these other languages.
    pub fn new(others: Vec<Arc<dyn Language>>) -> Self {
        let mut languages: Vec<Arc<dyn Language>> = vec![Arc::new(Cel)];
        languages.extend(others);
        languages.push(Arc::new(BuiltIn));
        let (definitions, criteria) = Default::default();
        Self { languages, definitions, criteria, workloads: Workloads::known(&[], &[]) }
    }

    /// The same, with these workloads in place of those that are always known.
    pub(crate) fn knowing(self, workloads: Workloads) -> Self {
        Self { workloads, ..self }
    }

    /// The values that `provider` can have.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let describe = |language: &Arc<dyn Language>| Source {
            name: language.name(),
            description: language.description(),
            writable: true,
        };
        self.languages.iter().map(describe).collect()
    }
}

impl Loader for NativeLoader {
    fn owns(&self, gvk: &Gvk) -> bool {
        gvk.group == OWN_GROUP
            && *gvk != rules_reviews().gvk
            && !HISTORY_KINDS.contains(&&*gvk.kind)
    }

    fn resources(&self) -> Vec<Resource> {
        kinds::resources()
    }

    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        let of = |kind| objects.iter().filter(move |object| Kind::of(&object.gvk) == kind);
        for stranger in of(None) {
            loaded.read(stranger, |_, findings| Some(check_fields(stranger, findings)));
        }
        let mut reader = Policies::new(&self.languages, &self.definitions, discovery);
        for template in of(Some(Kind::PolicyTemplate)) {
            reader.add_template(template, &mut loaded);
        }
        let policies: BTreeMap<_, _> = of(Some(Kind::Policy))
            .map(|policy| (policy.name(), reader.read(policy, &mut loaded)))
            .collect();
        let surroundings = Surroundings {
            kinds: Kinds::new(discovery, &self.workloads),
            discovery,
            criteria: &self.criteria,
            preferred: PreferredVersions::of(discovery).into(),
        };
        for rule in of(Some(Kind::Rule)) {
            rules::load(rule, &policies, Some(&reader), &surroundings, &mut loaded);
        }
        if of(Some(Kind::Exception)).next().is_some() {
            let rules = std::mem::take(&mut loaded.rules);
            let waivable = Waivable::new(&rules);
            for exception in of(Some(Kind::Exception)) {
                exceptions::load(exception, &waivable, &surroundings, &mut loaded);
            }
            loaded.rules = rules;
        }
        // Last, so that nothing in them bears on the others.
        namespace_rules::load(of(Some(Kind::NamespaceRule)), &policies, &surroundings, &mut loaded);
        exception_requests::load(objects, &surroundings, &mut loaded);
        self.definitions.sweep_except(|definition| Arc::strong_count(definition) > 1);
        self.criteria.sweep();
        loaded
    }

    fn within(&self, objects: &[&PolicyObject], namespace: Value<'_>) -> Option<Vec<PolicyObject>> {
        Some(crate::within::within(objects, namespace, &self.criteria))
    }

    fn controller(&self, standings: Vec<Standing>) -> Option<Arc<dyn Controller>> {
        Some(Arc::new(StatusWriter::new(standings)))
    }
}

impl Surroundings<'_> {
    /// Checks the fields of a Rule or an Exception, and reads its match.
    pub(crate) fn read_match(
        &self,
        object: &PolicyObject,
        loaded: &mut Loaded,
    ) -> Option<Criteria> {
        loaded.read(object, |root, findings| {
            check_fields(object, findings).then_some(())?;
            let field = root.at(&["spec", "match"]);
            Criteria::advise(&field, findings);
            self.criteria.get_clean(format!("{:?}", *field), findings, |findings| {
                Some(Criteria::read(&field, findings))
            })
        })
    }
}
