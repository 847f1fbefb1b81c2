//! `validate.cel`: a ValidatingAdmissionPolicy in small.

use std::sync::Arc;

use portcullis_admission::{Findings, LabelSelector, Mismatch};
use portcullis_cel_admission::{
    Compiler, Conditions, Inputs, Names, Reads, Tested, Validations, field_at_fault,
};
use portcullis_schema::{Gvk, Scope as ResourceScope};
use portcullis_value::{Document, Field, Step, Value};
use serde_json::{Value as Json, json};

use super::Verdict;
use crate::fault::Fault;
use crate::reader::{Reader, read_copy};
use crate::stored::{self, Wanted};
use crate::variables::Scope;

pub(super) struct Cel {
    preconditions: Conditions,
    validations: Validations,
    /// The rule's, for the expressions that have none.
    message: Box<str>,
    reads: Reads,
    parameters: Option<Parameters>,
}

struct Parameters {
    gvk: Gvk,
    namespace: String,
    name: String,
    selector: LabelSelector,
    must_find: bool,
}

impl Parameters {
    fn read(cel: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let (kind, reference) = (cel.get("paramKind"), cel.get("paramRef"));
        kind.present().or(reference.present())?;
        let gvk = Gvk::parse(kind.get("apiVersion").text(), kind.get("kind").text());
        if gvk.is_none() {
            reader.findings.refuse(&kind, "needs an apiVersion and a kind");
        }
        reader.one_of(&reference, &["name", "selector"]);
        let action = reference.get("parameterNotFoundAction");
        if !matches!(action.text(), "Allow" | "Deny") {
            reader.findings.refuse_choice(&action, "Allow or Deny");
        }
        let [namespace, name] =
            ["namespace", "name"].map(|key| reference.get(key).text().to_owned());
        let selector = LabelSelector::parse(&reference.get("selector"), reader.findings);
        reader.uses.reads.plural();
        reader.uses.kinds.extend(gvk.clone());
        Some(Self { gvk: gvk?, namespace, name, selector, must_find: action.text() == "Deny" })
    }

    fn collect(&self, scope: &Scope<'_>) -> Result<Vec<Arc<Document>>, Fault> {
        let request = &scope.context.request;
        let namespace = match (stored::scope_of(&self.gvk, scope)?, self.namespace.as_str()) {
            (Some(ResourceScope::Cluster), "") => "",
            (Some(ResourceScope::Cluster), _) => {
                return Err(Fault::error(
                    "paramRef.namespace must not be provided for a cluster-scoped `paramKind`",
                ));
            }
            (_, "") if request.is_namespaced() => request.namespace,
            (_, "") => {
                return Err(Fault::error(
                    "can't use namespaced paramRef to match cluster-scoped resources",
                ));
            }
            (_, namespace) => namespace,
        };
        let wanted =
            Wanted { gvk: &self.gvk, namespace, name: &self.name, selector: &self.selector };
        match wanted.find(scope)? {
            none if none.is_empty() && self.must_find => Err(Fault::error("no params found")),
            found => Ok(found),
        }
    }
}

/// Kubernetes is stricter about their names than Kyverno, so each is named by its place.
fn read_preconditions(
    compiler: &Compiler,
    list: &Field<'_>,
    reader: &mut Reader<'_>,
) -> Conditions {
    let rename = |(index, it): (usize, Field<'_>)| json!({"name": format!("celPreconditions.{index}"), "expression": *it.get("expression")});
    let renamed = Document::from(Json::from_iter(list.items().enumerate().map(rename)));
    read_copy(&renamed, list, reader.findings, |copy, findings| {
        Conditions::compile(compiler, copy, findings)
    })
}

/// As in Kyverno, a `messageExpression` that does not compile gives way to the message.
fn read_validations(compiler: &Compiler, list: &Field<'_>, findings: &mut Findings) -> Validations {
    let mut faults = Findings::default();
    let validations = Validations::compile(compiler, list, &mut faults);
    for fault in faults.violations().iter().cloned() {
        match fault.field.as_ref().and_then(|field| field.steps().last()) {
            Some(Step::Key(key)) if key == "messageExpression" => findings.notice(fault),
            _ => findings.report(fault),
        }
    }
    validations
}

impl Cel {
    pub(super) fn read(rule: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        let cel = rule.at(&["validate", "cel"]);
        if rule.get("context").has_items() {
            reader.findings.refuse(&rule.get("context"), "cannot be used with validate.cel");
        }
        let parameters = Parameters::read(&cel, reader);
        let mut compiler = Compiler::new(Names {
            params: parameters.is_some(),
            authorizer: true,
            mutations: false,
        });
        compiler.declarations().loose_or_value();
        compiler.variables(&cel.get("variables"), reader.findings);
        let preconditions = read_preconditions(&compiler, &rule.get("celPreconditions"), reader);
        let validations = read_validations(&compiler, &cel.get("expressions"), reader.findings);
        let reads = preconditions.needs() | validations.needs();
        reader.need(reads.to_needs());
        let message = rule.at(&["validate", "message"]).text().trim().into();
        Self { preconditions, validations, message, reads, parameters }
    }

    pub(super) fn judge(&self, scope: &Scope<'_>) -> Result<Verdict, Fault> {
        let Some(parameters) = &self.parameters else {
            return self.judge_with(Value::null(), scope);
        };
        for params in
            parameters.collect(scope).map_err(|it| it.during("error in parameterized resource"))?
        {
            match self.judge_with(params.root(), scope)? {
                Verdict::Pass => {}
                verdict => return Ok(verdict),
            }
        }
        Ok(Verdict::Pass)
    }

    /// An expression that cannot be worked out is a violation, whatever the failure policy.
    fn judge_with(&self, params: Value<'_>, scope: &Scope<'_>) -> Result<Verdict, Fault> {
        let (context, request) = (scope.context, &scope.context.request);
        let namespace = Inputs::namespace_for(context, self.reads)?;
        let inputs = Inputs::new(context, params).with_namespace(namespace.as_deref());
        match self.preconditions.test(&inputs)? {
            Tested::Hold => {}
            Tested::False(name) => return Ok(Verdict::Skip(Mismatch::Condition(name))),
            Tested::Failed(message) => return Ok(Verdict::Fail { message, field: None }),
        }
        let Some(failure) = self.validations.run(&inputs)?.into_iter().next() else {
            return Ok(Verdict::Pass);
        };
        let test = self.validations.test(failure.index).filter(|_| !failure.is_error);
        let namespace = namespace.as_deref().map_or(Value::null(), Document::root);
        let slots = [request.object, request.old_object, request.attributes, namespace, params];
        let is_unworded = test.is_some_and(|test| {
            failure.message.strip_prefix("failed expression: ") == Some(test.source().trim())
        });
        Ok(Verdict::Fail {
            message: if is_unworded && !self.message.is_empty() {
                self.message.to_string()
            } else {
                failure.message
            },
            field: test.and_then(|test| field_at_fault(test, &slots, request.size)),
        })
    }
}
