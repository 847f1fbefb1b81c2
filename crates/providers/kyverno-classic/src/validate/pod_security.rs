//! `validate.podSecurity`.

use std::fmt::Write;

use portcullis_admission::Findings;
use portcullis_kyverno_common::wildcard::any_matches;
use portcullis_pod_security::{Check, Level, Standard, Violation};
use portcullis_value::{Budget, Exhausted, Field, FieldPath, Step, Value};

use super::Verdict;
use crate::fault::Fault;
use crate::scalars::{printed, texts};

const CONTROLS: [(&str, &[Check]); 16] = [
    ("AppArmor", &[Check::AppArmor]),
    ("Capabilities", &[Check::BaselineCapabilities, Check::RestrictedCapabilities]),
    ("Host Namespaces", &[Check::HostNamespaces]),
    ("Host Ports", &[Check::HostPorts]),
    ("Host Probes / Lifecycle Hooks", &[Check::ProbeHosts]),
    ("HostPath Volumes", &[Check::HostPathVolumes]),
    ("HostProcess", &[Check::HostProcess]),
    ("Privilege Escalation", &[Check::PrivilegeEscalation]),
    ("Privileged Containers", &[Check::Privileged]),
    ("/proc Mount Type", &[Check::ProcMount]),
    ("Running as Non-root", &[Check::RunAsNonRoot]),
    ("Running as Non-root user", &[Check::RunAsUser]),
    ("Seccomp", &[Check::Seccomp]),
    ("SELinux", &[Check::SeLinux]),
    ("Sysctls", &[Check::Sysctls]),
    ("Volume Types", &[Check::VolumeTypes]),
];

const FOR_CONTAINERS: [&str; 5] = [
    "Capabilities",
    "Host Ports",
    "Privilege Escalation",
    "Privileged Containers",
    "/proc Mount Type",
];

/// Violations of one control that do not count.
#[derive(Debug)]
pub(crate) struct Exclusion {
    checks: &'static [Check],
    images: Box<[Box<str>]>,
    /// Empty for any.
    field: Box<str>,
    values: Box<[Box<str>]>,
}

#[derive(Debug)]
pub(crate) struct PodSecurity {
    standard: Standard,
    /// `LEVEL:VERSION`, as they were written.
    name: String,
    exclusions: Box<[Exclusion]>,
}

impl Exclusion {
    pub(crate) fn read_list(list: &Field<'_>, findings: &mut Findings) -> Box<[Self]> {
        let read = |item: Field<'_>| {
            let [control, field, values] =
                ["controlName", "restrictedField", "values"].map(|it| item.get(it));
            let known = CONTROLS.iter().find(|(name, _)| *name == control.text());
            if known.is_none() {
                findings.refuse_choice(&control, "a control of the Pod Security Standards");
            } else if FOR_CONTAINERS.contains(&control.text()) && !item.get("images").has_items() {
                findings.refuse(&item, "needs images, since its control is for containers");
            } else if field.is_blank() == values.has_items() {
                findings.refuse(&item, "needs both restrictedField and values, or neither");
            }
            let (images, values) = (texts(*item.get("images")), texts(*values));
            Some(Self { checks: known?.1, images, field: field.text().into(), values })
        };
        list.items().filter_map(read).collect()
    }

    fn apply(
        &self,
        found: &mut Vec<Violation>,
        pod: Value<'_>,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let mut spares_one = self.images.is_empty();
        for violation in std::mem::take(found) {
            budget.charge(4)?;
            let (place, steps) = (violation.field.locate(pod), violation.field.steps());
            let container = match steps {
                [_, Step::Key(list), Step::Index(index), ..] if list.ends_with("ontainers") => {
                    pod.at(&["spec", list]).item(*index)
                }
                _ => None,
            };
            let mut is_covered = self.checks.contains(&violation.check)
                && (self.field.is_empty() || *self.field == with_stars(&violation.field));
            for value in bad_values(&violation, pod).iter().filter(|_| !self.values.is_empty()) {
                is_covered &= any_matches(&self.values, value, budget)?;
            }
            is_covered = is_covered
                && match container {
                    None => self.images.is_empty(),
                    // Without images, Kyverno still spares one container that leaves the field out.
                    Some(_) if self.images.is_empty() => {
                        let is_ordinary = steps.get(1) == Some(&Step::Key("containers".into()));
                        !place.exact && is_ordinary && std::mem::take(&mut spares_one)
                    }
                    Some(container) => {
                        any_matches(&self.images, container.get("image").text(), budget)?
                    }
                };
            found.extend((!is_covered).then_some(violation));
        }
        Ok(())
    }
}

/// The path to a list of values stands for its items.
fn without_last_index(field: &FieldPath) -> FieldPath {
    if matches!(field.steps().last(), Some(Step::Index(_))) {
        field.parent()
    } else {
        field.clone()
    }
}

/// As `restrictedField` has it, with a star for each number.
fn with_stars(field: &FieldPath) -> String {
    let mut starred = String::new();
    for character in without_last_index(field).to_string().chars() {
        match character {
            '0'..='9' if starred.ends_with('*') => {}
            '0'..='9' => starred.push('*'),
            other => starred.push(other),
        }
    }
    starred
}

fn bad_values(violation: &Violation, pod: Value<'_>) -> Vec<String> {
    let place = violation.field.locate(pod);
    let value = match violation.check {
        Check::PrivilegeEscalation if !place.exact => return vec!["nil".into()],
        _ if !place.exact => return Vec::new(),
        Check::HostPathVolumes => place.value.get("path"),
        _ => place.value,
    };
    let scalars =
        value.items().chain([value]).filter(|it| !it.is_blank() && !it.is_list() && !it.is_map());
    scalars.map(|value| printed(value).into_owned()).collect()
}

impl PodSecurity {
    pub(super) fn read(field: &Field<'_>, findings: &mut Findings) -> Self {
        let (level, version) = (field.get("level"), field.get("version"));
        let mut standard = Standard::default();
        match level.text().parse() {
            Ok(level) => standard.level = level,
            Err(error) => findings.refuse(&level, error),
        }
        match version.text().parse() {
            Ok(version) => standard.version = version,
            Err(_) if version.is_blank() => {}
            Err(error) => findings.refuse(&version, error),
        }
        let exclusions = Exclusion::read_list(&field.get("exclude"), findings);
        Self { standard, name: format!("{}:{}", level.text(), version.text()), exclusions }
    }

    /// `excepted` are the exclusions of the exceptions that cover the object.
    pub(super) fn judge<'e>(
        &self,
        rule: &str,
        object: Value<'_>,
        excepted: impl Iterator<Item = &'e Exclusion>,
        budget: &Budget,
    ) -> Result<Verdict, Fault> {
        let template: &[_] = match object.get("kind").text() {
            "Pod" => &[],
            "CronJob" => &["spec", "jobTemplate", "spec", "template"],
            "DaemonSet"
            | "Deployment"
            | "Job"
            | "ReplicaSet"
            | "ReplicationController"
            | "StatefulSet" => &["spec", "template"],
            _ => {
                let error =
                    "Error while getting new resource: could not find correct resource type";
                return Err(Fault::error(error));
            }
        };
        let pod = object.at(template);
        budget.charge(pod.json_size() / 256)?;
        let mut found = self.standard.check(&Field::root(pod));
        // Kyverno applies a baseline control beside the restricted one that replaces it.
        if self.standard.level == Level::Restricted && !found.is_empty() {
            let baseline =
                Standard { level: Level::Baseline, ..self.standard }.check(&Field::root(pod));
            let is_replaced = |it: &Violation| {
                matches!(it.check, Check::HostPathVolumes | Check::BaselineCapabilities)
            };
            found.extend(baseline.into_iter().filter(is_replaced));
        }
        for exclusion in &self.exclusions {
            exclusion.apply(&mut found, pod, budget)?;
        }
        if found.is_empty() {
            return Ok(Verdict::Pass);
        }
        for exclusion in excepted {
            exclusion.apply(&mut found, pod, budget)?;
        }
        found.sort_by_key(|violation| violation.check);
        let Some(first) = found.first() else {
            return Ok(Verdict::skip("exceptions cover its violations"));
        };
        let (name, template) = (&self.name, FieldPath::of(template));
        let mut message =
            format!("Validation rule '{rule}' failed. It violates PodSecurity \"{name}\": ");
        for of_check in found.chunk_by(|one, other| one.check == other.check) {
            budget.charge(20 * of_check.len())?;
            let errors = of_check.iter().map(|violation| {
                let field = template.join(&without_last_index(&violation.field));
                match &bad_values(violation, pod)[..] {
                    _ if !violation.field.locate(pod).exact => format!("{field}: Required value"),
                    [] => format!("{field}: Forbidden"),
                    [value] => format!("{field} is forbidden, forbidden values found: {value}"),
                    values => format!(
                        "{field} is forbidden, forbidden values found: [{}]",
                        values.join(" ")
                    ),
                }
            });
            let (reason, errors) = (of_check[0].check.reason(), Vec::from_iter(errors).join(", "));
            write!(message, "(Forbidden reason: {reason}, field error list: [{errors}])").ok();
        }
        Ok(Verdict::Fail { message, field: Some(template.join(&first.field)) })
    }
}
