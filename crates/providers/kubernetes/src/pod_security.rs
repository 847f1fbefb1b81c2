//! Pod Security as rules: one standard everywhere, or what each Namespace's labels ask for.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Context, Finding, Findings, Logic, Match, Mismatch, Needs, Operation, Origin,
    Pointing, Request, Rule, Subject, Target, Workloads, namespaces, pod_of_template,
};
use portcullis_pod_security::{Level, Modes, Standard, evaluates_update, label_errors};
use portcullis_schema::{Discovery, Resource, pod_template_path};
use portcullis_value::{Document, Field};

const POLICY: &str = "PodSecurity";
/// The name of the rule of [`pod_security_labels`].
pub const POD_SECURITY_LABELS_RULE: &str = "pod-security-labels";

/// Denies the Pods and the workloads that break a standard, in every namespace.
pub fn pod_security(standard: Standard, workloads: &Workloads) -> Rule {
    let mut scope = scope();
    scope.targets.extend(workloads.custom_targets());
    let workloads = workloads.meaning(workloads.custom_kinds().cloned());
    Rule::new(POLICY, "pod-security", scope, Everywhere(standard, workloads).into_logic())
}

/// What the API server's own plugin does with the labels of Namespaces.
pub fn pod_security_labels() -> Rule {
    let mut scope = scope();
    scope.targets.push(Target::new(Subject::Known(namespaces()), Operation::WRITES));
    let rule = Rule::new(POLICY, POD_SECURITY_LABELS_RULE, scope, ByLabels.into_logic());
    Rule { origin: Origin::ApiServer, ..rule }
}

fn is_pod(group: &str, kind: &str) -> bool {
    group.is_empty() && kind == "Pod"
}

fn scope() -> Match {
    let discovery = Discovery::kubernetes();
    let mut resources: Vec<_> = discovery.resources().map(|r| Resource::clone(r)).collect();
    resources.sort_by(|a, b| a.gvk.kind.cmp(&b.gvk.kind));
    let mut targets = Vec::new();
    for resource in resources {
        let (group, kind) = (resource.gvk.group.as_str(), resource.gvk.kind.as_str());
        let (is_pod, is_workload) = (is_pod(group, kind), pod_template_path(group, kind).is_some());
        let whole = Target::new(Subject::Known(resource), Operation::WRITES);
        if is_pod {
            targets
                .push(Target { subresource: Some("ephemeralcontainers".into()), ..whole.clone() });
        }
        targets.extend((is_pod || is_workload).then_some(whole));
    }
    Match::new(targets)
}

/// The Pod or the template, unless the request is one that the API server does not judge.
fn pod_of<'a>(request: &Request<'a>) -> Option<Field<'a>> {
    let root = Field::root(request.object);
    if let Some(path) = pod_template_path(request.group, request.kind) {
        return Some(root.at(path)).filter(|template| !template.is_null());
    }
    let is_judged =
        request.old_object.is_null() || evaluates_update(request.object, request.old_object);
    is_judged.then_some(root)
}

/// Reports how a pod breaks a standard, which is read as `meant`, and says whether it does.
fn judge(
    standard: Standard,
    meant: Standard,
    pod: &Field<'_>,
    action: Option<Action>,
    findings: &mut Findings,
) -> bool {
    let violations = meant.check(pod);
    let is_broken = !violations.is_empty();
    for violation in violations {
        let (reason, advice) = (violation.check.reason(), violation.message);
        let problem = format!("violates PodSecurity \"{standard}\" ({reason}): {advice}");
        findings
            .report(Finding { action, ..Finding::at(violation.field, Pointing::Value, problem) });
    }
    is_broken
}

/// With the custom workloads that it judges too.
struct Everywhere(Standard, Workloads);

impl Everywhere {
    fn into_logic(self) -> Arc<Logic> {
        let workloads = self.1.clone();
        Logic::of(self, Needs::NOTHING)
            .for_workloads(workloads)
            .validating(Self::validate)
            .judging_pods(|_, _| true)
            .build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let (request, version) = (&context.request, context.kubernetes_version());
        let meant = self.0.with_latest(version.minor().into());
        if !self.1.has(request) {
            if let Some(pod) = pod_of(request) {
                judge(self.0, meant, &pod, None, findings);
            }
            return Ok(());
        }
        // No API server has given these a template's defaults.
        for (_, path) in self.1.templates(request) {
            let template = path.value_in(request.object);
            context.budget.afford(template.json_size())?;
            let pod = Document::from(pod_of_template(request, template, version));
            let mut about_pod = Findings::default();
            judge(self.0, meant, &Field::root(pod.root()), None, &mut about_pod);
            findings.absorb(about_pod, |finding| Finding {
                field: finding.field.as_ref().map(|field| path.join(field)),
                ..finding
            });
        }
        Ok(())
    }
}

struct ByLabels;

impl ByLabels {
    fn into_logic(self) -> Arc<Logic> {
        let needs = Needs::reading([namespaces()]);
        Logic::of(self, needs).validating(Self::validate).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        const UNLABELLED: Mismatch =
            Mismatch::Other("no label of the namespace asks for a standard");
        let request = &context.request;
        if request.is_for_namespace() {
            for error in label_errors(request.object, request.old_object.present()) {
                findings.refuse_at(error.field, Pointing::Value, error.message);
            }
            if findings.is_clean() {
                findings
                    .pass_over(Mismatch::Other("the Namespace has no invalid Pod Security label"));
            }
            return Ok(());
        }
        let modes =
            context.stored_namespace()?.map(|ns| Modes::of_namespace(ns.root(), Modes::default()));
        let Modes { enforce, audit, warn } = modes.unwrap_or_default();
        if [enforce, audit, warn].iter().all(|standard| standard.level == Level::Privileged) {
            findings.pass_over(UNLABELLED);
            return Ok(());
        }
        let Some(pod) = pod_of(request) else { return Ok(()) };
        // An API server reads a later version than its own as its own.
        let minor = context.kubernetes_version().minor().into();
        let mut breaks = |standard: Standard, action| {
            judge(standard, standard.at_most(minor), &pod, action, findings)
        };
        // A workload is only warned of: its Pods are what will be refused.
        let is_denied = is_pod(request.group, request.kind) && breaks(enforce, None);
        let is_warned = !is_denied && breaks(warn, Some(Action::Warn));
        if !(is_denied && audit == enforce || is_warned && audit == warn) {
            breaks(audit, Some(Action::Audit));
        }
        Ok(())
    }
}
