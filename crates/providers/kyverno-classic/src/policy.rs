//! A ClusterPolicy or a Policy, compiled.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_admission::{FailurePolicy, Findings, Needs, Pointing};
use portcullis_cel_admission::{Compiler, Conditions, Names};
use portcullis_value::{Field, quote};

use crate::autogen::{self, Controllers};
use crate::reader::Reader;
use crate::rule::{Body, Rule};
use crate::schema::POLICY_SPEC;
use crate::validate::Actions;

/// Compiled, a text can take a hundred times its size, and a team must not be able to use up the memory.
const MAX_NAMESPACED_KIB: usize = 128;

pub(crate) struct Policy {
    /// Those that are written, and then their autogen copies.
    pub(crate) rules: Vec<Arc<Rule>>,
    pub(crate) actions: Actions,
    pub(crate) failure_policy: FailurePolicy,
    /// Those of its `webhookConfiguration`.
    pub(crate) conditions: Conditions,
    /// What those and its actions need.
    pub(crate) needs: Needs,
    /// `applyRules: One`.
    pub(crate) applies_one: bool,
    pub(crate) emits_warning: bool,
    pub(crate) admission: bool,
    pub(crate) background: bool,
    pub(crate) generates_existing: bool,
    pub(crate) mutates_existing: bool,
}

impl Policy {
    pub(crate) fn read(root: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        let (spec, mut reader) = (root.get("spec"), Reader::new(findings));
        reader.check(&spec, &POLICY_SPEC);
        if root.get("kind").text() == "Policy"
            && format!("{:?}", *spec).len() > MAX_NAMESPACED_KIB << 10
        {
            reader.findings.refuse(
                &spec,
                format_args!("that of a Policy may take at most {MAX_NAMESPACED_KIB} KiB as JSON"),
            );
        }
        if !reader.findings.is_clean() {
            return None;
        }
        let flag = |key, default| spec.get(key).present().map_or(default, |flag| flag.is_true());
        let webhook = spec.get("webhookConfiguration");
        let failure_policies = [webhook.get("failurePolicy"), spec.get("failurePolicy")];
        for field in
            failure_policies.iter().filter(|it| !matches!(it.text(), "" | "Fail" | "Ignore"))
        {
            reader.findings.refuse_choice(field, "Fail or Ignore");
        }
        let is_ignored = failure_policies
            .iter()
            .find(|it| !it.is_blank())
            .is_some_and(|it| it.text() == "Ignore");
        let apply = spec.get("applyRules");
        if !matches!(apply.text(), "" | "All" | "One") {
            reader.findings.refuse_choice(&apply, "All or One");
        }
        let compiler = Compiler::new(Names { authorizer: true, ..Names::default() });
        let conditions =
            Conditions::compile(&compiler, &webhook.get("matchConditions"), reader.findings);
        reader.need(conditions.needs().to_needs());
        let keys = ["validationFailureAction", "validationFailureActionOverrides"];
        let mut policy = Self {
            rules: Vec::new(),
            actions: Actions::read(&spec, keys, &mut reader),
            failure_policy: if is_ignored { FailurePolicy::Ignore } else { FailurePolicy::Fail },
            conditions,
            needs: reader.uses.needs,
            applies_one: apply.text() == "One",
            emits_warning: flag("emitWarning", false),
            admission: flag("admission", true),
            background: flag("background", true),
            generates_existing: flag(
                "generateExisting",
                flag("generateExistingOnPolicyUpdate", false),
            ),
            mutates_existing: flag("mutateExistingOnPolicyUpdate", false),
        };
        if !policy.admission && !policy.background {
            findings
                .refuse(&spec.get("admission"), "admission and background cannot both be false");
        }
        policy.read_rules(root, findings);
        Some(policy)
    }

    fn read_rules(&mut self, root: &Field<'_>, findings: &mut Findings) {
        let (written, mut names) = (root.at(&["spec", "rules"]), HashSet::new());
        // Kyverno runs the triggers of such a policy with their users.
        let has_targets = written.items().any(|rule| rule.at(&["mutate", "targets"]).has_items());
        for field in written.items() {
            let name = field.get("name");
            if !names.insert(name.text()) {
                findings.refuse(&name, format_args!("{} is used twice", quote(name.text())));
            }
            let Some(rule) = Rule::read(&field, findings) else { continue };
            if !self.admission && !matches!(rule.body, Body::Validate(_) | Body::VerifyImages(_)) {
                findings.refuse(&field, "with admission: false, a rule can only validate");
            }
            let matches_users = rule.include.has_users() || rule.exclude.has_users();
            if let Some(user) = &rule.uses.user
                && self.background
                && (matches_users || !has_targets)
            {
                let problem = "a stored object has no user, so this needs spec.background: false";
                findings.refuse_at(user.clone(), Pointing::Value, problem);
            }
            self.rules.push(rule.into());
        }
        if !findings.is_clean() {
            return;
        }
        let (controllers, mut copies) = (Controllers::of(**root), Vec::new());
        for field in written.items() {
            for copy in controllers.iter().filter_map(|controllers| controllers.copy(*field)) {
                let mut faults = Findings::default();
                copies.extend(Rule::read(&Field::root(copy.root()), &mut faults).map(Arc::new));
                if let Some(fault) = faults.first_violation() {
                    findings.refuse(&field, format_args!("its autogen copy is not valid: {fault}"));
                }
            }
        }
        if !copies.is_empty() {
            self.rules.retain(|rule| !autogen::is_copy(&rule.name));
        }
        self.rules.append(&mut copies);
    }
}
