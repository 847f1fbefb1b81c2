//! From policies and their exceptions to rules.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{
    Compiled, FailurePolicy, Findings, Loaded, Loader, Needs, PolicyObject, Rule, namespaces,
};
use portcullis_kyverno_common::lookups::{Lookups, Reads};
use portcullis_kyverno_common::{Family, Kind, Name, Settings};
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{Field, digest, quote};

use crate::bound::{Bound, Shared};
use crate::compiling::Extras;
use crate::exceptions::Exception;
use crate::generating::Generations;
use crate::images::Verification;
use crate::mutating::Mutations;
use crate::policy::{Body, WithCopies, check_mode, is_enabled};
use crate::validating::Validations;
use crate::{autogen, library, schemas};

/// Loads the kinds of `policies.kyverno.io`.
pub struct Cel {
    settings: Arc<Settings>,
    validating: Compiled<Arc<WithCopies<Validations>>>,
    mutating: Compiled<Arc<WithCopies<Mutations>>>,
    generating: Compiled<Arc<WithCopies<Generations>>>,
    images: Compiled<Arc<WithCopies<Verification>>>,
    exceptions: Compiled<Arc<Exception>>,
}

/// One load.
struct Load<'l> {
    settings: &'l Arc<Settings>,
    lookups: Lookups,
    discovery: Arc<Discovery>,
    /// By the kind and the name of the policy that they name.
    exceptions: HashMap<(String, String), Vec<Arc<Exception>>>,
    loaded: Loaded,
}

/// What a [`Body`] makes its rule of.
pub(crate) struct Lowering<'l> {
    pub(crate) object: &'l PolicyObject,
    pub(crate) loaded: &'l mut Loaded,
    /// What its expressions and those of its exceptions need.
    pub(crate) needs: Needs,
}

impl Lowering<'_> {
    pub(crate) fn advise(&mut self, field: &Field<'_>, advice: &str) {
        self.loaded.remark(self.object, |_, findings| findings.advise(field, advice));
    }
}

impl Cel {
    pub fn new(settings: Arc<Settings>) -> Self {
        let (validating, mutating, generating, images, exceptions) = Default::default();
        Self { settings, validating, mutating, generating, images, exceptions }
    }

    fn exception(&self, object: &PolicyObject, loaded: &mut Loaded) -> Option<Arc<Exception>> {
        let exception = loaded.read(object, |root, findings| {
            let compile = |findings: &mut _| Some(Arc::new(Exception::compile(object, findings)));
            self.exceptions.get_clean(key(format_args!("{:?}", **root)), findings, compile)
        })?;
        if exception.expires.is_some() {
            loaded.remarks_on(object).expires = exception.expires;
        }
        Some(exception)
    }
}

fn is_in_use<T>(compiled: &Arc<T>) -> bool {
    Arc::strong_count(compiled) > 1
}

/// Stands for a source, so that no copy of it is kept.
fn key(source: std::fmt::Arguments<'_>) -> String {
    digest(&source.to_string(), 20)
}

impl Loader for Cel {
    fn owns(&self, gvk: &Gvk) -> bool {
        Family::Cel.owns(gvk)
    }

    fn resources(&self) -> Vec<Resource> {
        Family::Cel.resources()
    }

    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        let is_exception = |it: &&PolicyObject| Kind::of(&it.gvk) == Some(Kind::CelException);
        let mut exceptions = HashMap::<_, Vec<_>>::new();
        for object in objects.iter().filter(is_exception) {
            let Some(exception) = self.exception(object, &mut loaded) else { continue };
            for policy in &exception.policies {
                exceptions.entry(policy.clone()).or_default().push(exception.clone());
            }
        }
        let mut load = Load {
            settings: &self.settings,
            lookups: Lookups::new(&self.settings, objects),
            discovery: discovery.clone().into(),
            exceptions,
            loaded,
        };
        for object in objects {
            match Kind::of(&object.gvk) {
                Some(Kind::ValidatingPolicy | Kind::NamespacedValidatingPolicy) => {
                    load.lower(object, &self.validating);
                }
                Some(Kind::MutatingPolicy | Kind::NamespacedMutatingPolicy) => {
                    load.lower(object, &self.mutating);
                }
                Some(Kind::GeneratingPolicy | Kind::NamespacedGeneratingPolicy) => {
                    load.lower(object, &self.generating);
                }
                Some(Kind::ImageValidatingPolicy | Kind::NamespacedImageValidatingPolicy) => {
                    load.lower(object, &self.images);
                }
                _ => {}
            }
        }
        self.validating.sweep_except(is_in_use);
        self.mutating.sweep_except(is_in_use);
        self.generating.sweep_except(is_in_use);
        self.images.sweep_except(is_in_use);
        self.exceptions.sweep_except(is_in_use);
        load.loaded
    }
}

impl Load<'_> {
    fn lower<B: Body>(&mut self, object: &PolicyObject, compiled: &Compiled<Arc<WithCopies<B>>>) {
        let (spec, namespace) = (object.root().get("spec"), Name::namespace(object));
        let Some(policy) = self.loaded.read(object, |root, findings| {
            schemas::check(B::schema(), root, findings);
            check_mode(&spec.at(&["evaluation", "mode"]), findings);
            if !findings.is_clean() {
                return None;
            }
            advise(&spec, findings);
            let key = key(format_args!("{} {:?}", object.gvk.kind, *spec));
            compiled.get_clean(key, findings, |findings| {
                Some(Arc::new(WithCopies::compile(&spec, namespace.is_some(), findings)))
            })
        }) else {
            return;
        };
        let named = (object.gvk.kind.clone(), object.name().to_owned());
        let exceptions = self.exceptions.get(&named).cloned().unwrap_or_default();
        let uses = || [&policy.uses].into_iter().chain(exceptions.iter().map(|it| &it.uses));
        let (mut reads, lookups) = (Reads::default(), self.lookups.for_policy(namespace));
        for uses in uses() {
            library::add_reads(&uses.calls, namespace.is_some(), &self.discovery, &mut reads);
        }
        let reads_namespace = uses().any(|uses| uses.namespace);
        let reads_whole_request = uses().any(|uses| uses.whole_request);
        let expects_null = uses().any(|uses| uses.null_object);
        let caller = uses().any(|uses| uses.caller);
        let old_object = uses().any(|uses| uses.old_object);
        let needs = lookups.needs(&reads, &self.discovery)
            | Needs { caller, old_object, ..Needs::reading(reads_namespace.then(namespaces)) };
        let ignores = spec.get("failurePolicy").text() == "Ignore";
        let validates = matches!(B::EXTRAS, Extras::None | Extras::Images);
        let shared = Shared {
            name: Name::of_policy(object),
            title: object.name().into(),
            namespace: namespace.map(String::from),
            ignores_conditions: validates && ignores,
            is_for_audits_only: validates && !is_enabled(*spec, "admission", true),
            reads_namespace,
            reads_whole_request,
            expects_null,
            generates: B::EXTRAS == Extras::Generator,
            exceptions,
            lookups,
            settings: self.settings.clone(),
            discovery: self.discovery.clone(),
        };
        let fails_open = ignores || shared.is_for_audits_only;
        let bound = Arc::new(Bound { policy, shared });
        let mut lowering = Lowering { object, loaded: &mut self.loaded, needs };
        let (rule, is_on) = B::lower(&bound, bound.scope(), &mut lowering);
        let failure_policy = if fails_open { FailurePolicy::Ignore } else { FailurePolicy::Fail };
        let rules = if is_on { &mut self.loaded.rules } else { &mut self.loaded.disabled };
        rules.push(Rule { failure_policy, ..rule });
    }
}

/// Warns of the fields that do nothing.
fn advise(spec: &Field<'_>, findings: &mut Findings) {
    let timeout = spec.at(&["webhookConfiguration", "timeoutSeconds"]);
    if !timeout.is_null() {
        findings.advise(&timeout, "it has no effect: all policies share the webhook's timeout");
    }
    for key in ["validatingAdmissionPolicy", "mutatingAdmissionPolicy"] {
        let switch = spec.at(&["autogen", key, "enabled"]);
        if switch.is_true() {
            findings
                .advise(&switch, "no admission policy is made of it: Portcullis runs it itself");
        }
    }
    let controllers = spec.at(&["autogen", "podControllers", "controllers"]).items();
    for name in controllers.filter(|it| it.text() != "none" && !autogen::is_controller(it.text())) {
        let advice = format_args!("autogen knows no {}, so it gets no copy", quote(name.text()));
        findings.advise(&name, advice);
    }
}
