//! The `CasbinModel` and `CasbinPolicy` objects of casbin/k8s-gatekeeper.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use portcullis_admission::{
    Abort, Compiled, Context, Finding, Findings, Loaded, Loader, Logic, PolicyObject, Rule,
};
use portcullis_schema::shape::{self, any, boolean, object, text};
use portcullis_schema::{Discovery, Gvk, Resource, Schema, Scope};
use portcullis_value::{Field, Value, quote};

use super::request::{Source, needs};
use super::{problem, scope};
use crate::error::Fault;
use crate::{CompileError, Dialect, Enforcer, Failure, Part, Verdict};

/// The API group of both kinds.
pub const CASBIN_GROUP: &str = "auth.casbin.org";
pub(crate) const MODEL: &str = "CasbinModel";
const POLICY: &str = "CasbinPolicy";

static RESOURCES: LazyLock<[Resource; 2]> = LazyLock::new(|| {
    let resource = |kind, plural, spec: Schema| {
        Resource::new(Gvk::new(CASBIN_GROUP, "v1", kind), plural, Scope::Namespaced)
            .with_schema(Arc::new(shape::resource([("spec", spec), ("status", any())])))
    };
    [
        resource(MODEL, "casbinmodels", object([("enabled", boolean()), ("modelText", text())])),
        resource(POLICY, "casbinpolicies", object([("policyItem", text())])),
    ]
});

/// Makes one rule of each model and the policy that has its namespace and name.
#[derive(Default)]
pub struct CasbinLoader {
    compiled: Compiled<Result<Arc<Enforcer>, CompileError>>,
}

impl Loader for CasbinLoader {
    fn owns(&self, gvk: &Gvk) -> bool {
        gvk.group == CASBIN_GROUP
    }

    fn resources(&self) -> Vec<Resource> {
        RESOURCES.to_vec()
    }

    fn load(&self, objects: &[PolicyObject], _: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        let names: HashSet<_> =
            objects.iter().map(|object| (&*object.gvk.kind, key(object))).collect();
        let (mut models, mut policies) = (Vec::new(), HashMap::new());
        for object in objects {
            if loaded
                .read(object, |root, findings| check_fields(&object.gvk, root, findings))
                .is_none()
            {
                continue;
            }
            let partner = if object.gvk.kind == MODEL {
                models.push(object);
                POLICY
            } else {
                policies.insert(key(object), object);
                MODEL
            };
            if !names.contains(&(partner, key(object))) && !is_disabled(object) {
                let (namespace, name) = key(object);
                let problem =
                    format!("there is no {partner} {} in namespace {namespace}", quote(name));
                loaded.miss(object, &object.root().at(&["metadata", "name"]), problem);
            }
        }
        for model in models {
            self.load_pair(model, policies.get(&key(model)).copied(), &mut loaded);
        }
        self.compiled.sweep();
        stand_in(objects, &mut loaded);
        loaded
    }
}

impl CasbinLoader {
    fn load_pair(&self, model: &PolicyObject, policy: Option<&PolicyObject>, loaded: &mut Loaded) {
        let model_field = model.root().at(&["spec", "modelText"]);
        let policy_field = policy.map(|policy| policy.root().at(&["spec", "policyItem"]));
        let (text, lines) =
            (model_field.text(), policy_field.as_ref().map_or("", |field| field.text()));
        let source = format!("{} {text}{lines}", text.len());
        let mut refuse = |object, field: &Field<'_>, problem: String| {
            loaded.remark(object, |_, findings| findings.refuse(field, problem));
        };
        let enforcer =
            match (self.compiled.get(source, || compile(text, lines)), policy.zip(policy_field)) {
                (Ok(enforcer), _) => enforcer,
                // Switching a model off is the way to change its fields and its lines together.
                (Err(error), Some(_)) if error.part == Part::Policy && is_disabled(model) => return,
                (Err(error), Some((policy, field))) if error.part == Part::Policy => {
                    // Either may be the one that was edited, and must then be refused.
                    refuse(policy, &field, problem(&error));
                    return refuse(
                        model,
                        &model_field,
                        format!("its {POLICY} is refused at {}", problem(&error)),
                    );
                }
                (Err(error), _) => return refuse(model, &model_field, problem(&error)),
            };
        if let Err(fault) = enforcer.model.check_can_deny() {
            let advice = problem(&fault.locate(Part::Model, text));
            loaded.remark(model, |_, findings| findings.advise(&model_field, advice));
        }
        if is_disabled(model) {
            loaded.disabled.push(rule(model, enforcer));
        } else if let Some(policy) = policy {
            let objects = vec![model.identity(), policy.identity()];
            loaded.rules.push(Rule { objects, ..rule(model, enforcer) });
        }
    }
}

/// A model that cannot be used, or whose policy cannot, must not admit what it was there to refuse.
fn stand_in(objects: &[PolicyObject], loaded: &mut Loaded) {
    let is_faulty = |object: &&PolicyObject| {
        loaded.remarks.get(&object.identity()).is_some_and(|remarks| !remarks.faults.is_empty())
    };
    let faulty: HashSet<_> = objects.iter().filter(is_faulty).map(key).collect();
    for model in
        objects.iter().filter(|object| object.gvk.kind == MODEL && faulty.contains(&key(object)))
    {
        let spec = model.document.root().get("spec");
        let is_switched_off = spec.get("enabled").to_json() == false;
        if is_switched_off {
            continue;
        }
        let scope = scope::of_faulty_model(spec.get("modelText").text(), key(model).0);
        let logic = Logic::broken(format!("it or its {POLICY} has faults; fix or disable it"));
        let name = qualified_name(model);
        let objects = vec![model.identity()];
        loaded.rules.push(Rule { objects, ..Rule::new(&name, &name, scope, logic) });
        if loaded.remarks_on(model).faults.is_empty() {
            let problem = format!("the rule fails by its failure policy: its {POLICY} has faults");
            loaded.miss(model, &model.root().at(&["metadata", "name"]), problem);
        }
        loaded.remarks_on(model).has_stand_in = true;
    }
}

fn qualified_name(model: &PolicyObject) -> String {
    match key(model) {
        ("default", name) => name.to_owned(),
        (namespace, name) => format!("{namespace}/{name}"),
    }
}

fn key(object: &PolicyObject) -> (&str, &str) {
    let namespace = object.document.root().at(&["metadata", "namespace"]).text();
    (if namespace.is_empty() { "default" } else { namespace }, object.name())
}

fn is_disabled(object: &PolicyObject) -> bool {
    object.gvk.kind == MODEL && !object.document.root().at(&["spec", "enabled"]).is_true()
}

fn check_fields(gvk: &Gvk, root: &Field<'_>, findings: &mut Findings) -> Option<()> {
    let Some(resource) = RESOURCES.iter().find(|resource| resource.gvk == *gvk) else {
        let problem = format!("{CASBIN_GROUP} has the kinds {MODEL} and {POLICY}, in v1");
        findings.refuse(&root.get("kind"), problem);
        return None;
    };
    for fault in resource.schema.iter().flat_map(|schema| schema.faults(**root)) {
        findings.refuse_fault(root, fault);
    }
    let required = root.at(&["spec", if gvk.kind == MODEL { "enabled" } else { "policyItem" }]);
    if required.is_null() {
        findings.refuse(&required, "is required");
    }
    Some(())
}

fn compile(model: &str, policy: &str) -> Result<Arc<Enforcer>, CompileError> {
    let enforcer = Enforcer::compile(model, policy, Dialect::Gatekeeper)?;
    let fault = match (enforcer.model.request_offsets.get(1), &enforcer.model.culprit) {
        (Some(second), _) => {
            Fault::at(*second, "the request of a CasbinModel is one AdmissionReview: write r = obj")
        }
        (_, Some(culprit)) => Fault::at(culprit.offset, "only a Policy can name a field at fault"),
        _ => return Ok(Arc::new(enforcer)),
    };
    Err(fault.locate(Part::Model, model))
}

fn rule(model: &PolicyObject, enforcer: Arc<Enforcer>) -> Rule {
    let (namespace, name) = key(model);
    let scope = scope::of_model(&enforcer, namespace);
    let logic = ModelLogic { name: name.to_owned(), enforcer }.into_logic();
    let qualified = qualified_name(model);
    Rule::new(&qualified, &qualified, scope, logic)
}

struct ModelLogic {
    name: String,
    enforcer: Arc<Enforcer>,
}

impl ModelLogic {
    fn into_logic(self) -> Arc<Logic> {
        let needs = needs(&self.enforcer, &[Source::Review]);
        Logic::of(self, needs).validating(Self::validate).build()
    }

    /// An error is a violation: that is how these models refuse a missing label.
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let review = Source::Review.read(&context.request, Value::null());
        let detail = match review.and_then(|review| self.enforcer.decide(&[review], context.budget))
        {
            Ok(Verdict { allowed: true, .. }) => return Ok(()),
            Ok(Verdict { message, .. }) => message,
            Err(Failure::Exhausted(what)) => return Err(what.into()),
            Err(failure) => Some(failure.to_string()),
        };
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        findings.report(Finding::new(format_args!("{} rejected the request{detail}", self.name)));
        Ok(())
    }
}
