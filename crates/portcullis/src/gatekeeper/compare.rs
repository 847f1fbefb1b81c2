//! `--compare-gatekeeper`: our findings against the status of each constraint. A status lists only
//! its first violations, and cuts their messages, so the totals count as well.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::bail;
use portcullis_admission::{Decision, ObjectName, PolicyObject, Rule, SECRET_MESSAGE};
use portcullis_audit::{Page, distinct};
use portcullis_gatekeeper::{CONSTRAINT_GROUP, MAX_MESSAGE_BYTES, is_audited_by_gatekeeper};
use portcullis_input::Problem;
use portcullis_value::one_line;
use serde::Serialize;
use serde_json::json;

use crate::Exit;
use crate::report::{Format, caution, emit};

/// Of our violations that one constraint's status lacks.
const MAX_LISTED: usize = 100;

#[derive(Serialize)]
struct Listed {
    kind: String,
    namespace: String,
    name: String,
    message: String,
}

impl Listed {
    /// Whether Gatekeeper's entry stands for one of ours.
    fn is(&self, ours: &Self) -> bool {
        let start =
            self.message.strip_suffix("...").filter(|_| ours.message.len() > MAX_MESSAGE_BYTES);
        // Gatekeeper may cut inside a character.
        let start = start.map(|start| start.trim_end_matches(char::REPLACEMENT_CHARACTER));
        (&self.kind, &self.namespace, &self.name) == (&ours.kind, &ours.namespace, &ours.name)
            && (self.message == ours.message
                || start.is_some_and(|prefix| ours.message.starts_with(prefix)))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Constraint {
    kind: String,
    name: String,
    audit_timestamp: String,
    /// `None` in one namespace, unless the status lists every violation.
    gatekeeper_total: Option<usize>,
    total: usize,
    only_gatekeeper: Vec<Listed>,
    /// Known only if the status lists every violation.
    only_portcullis: Vec<Listed>,
    #[serde(skip)]
    lists_all: bool,
}

impl Constraint {
    fn read(object: &PolicyObject, namespace: Option<&str>) -> Self {
        let status = object.document.root().get("status");
        let total = status.get("totalViolations").as_int().and_then(|n| usize::try_from(n).ok());
        let (total, all) = (total.unwrap_or_default(), status.get("violations").items());
        let lists_all = all.len() >= total;
        let listed = all.map(|violation| {
            let [kind, namespace, name, message] = ["kind", "namespace", "name", "message"]
                .map(|key| violation.get(key).text().to_owned());
            let message = if kind == "Secret" { SECRET_MESSAGE.into() } else { message };
            Listed { kind, namespace, name, message }
        });
        let is_within = |violation: &Listed| {
            let home =
                if violation.kind == "Namespace" { &violation.name } else { &violation.namespace };
            namespace.is_none_or(|namespace| namespace == home)
        };
        let listed: Vec<_> = listed.filter(is_within).collect();
        Self {
            kind: object.gvk.kind.clone(),
            name: object.name().to_owned(),
            audit_timestamp: status.get("auditTimestamp").text().to_owned(),
            gatekeeper_total: match namespace {
                None => Some(total),
                Some(_) => lists_all.then_some(listed.len()),
            },
            total: 0,
            only_gatekeeper: listed,
            only_portcullis: Vec::new(),
            lists_all,
        }
    }

    fn agrees(&self) -> bool {
        self.gatekeeper_total.is_none_or(|theirs| theirs == self.total)
            && self.only_gatekeeper.is_empty()
            && self.only_portcullis.is_empty()
    }

    fn write(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let Self { kind, name, total, audit_timestamp, .. } = self;
        let theirs = self.gatekeeper_total.map_or("an unknown number".into(), |n| n.to_string());
        let line = format!(
            "{kind} {name}: Portcullis finds {total}, Gatekeeper found {theirs} at {audit_timestamp}"
        );
        writeln!(out, "{}", one_line(&line))?;
        for (side, all) in
            [("Gatekeeper", &self.only_gatekeeper), ("Portcullis", &self.only_portcullis)]
        {
            for Listed { kind, namespace, name, message } in all {
                let line = format!("{kind} {}: {message}", ObjectName::new(namespace, name));
                writeln!(out, "  only {side}: {}", one_line(&line))?;
            }
        }
        Ok(())
    }
}

/// By kind and name.
pub(crate) struct Comparison(BTreeMap<(String, String), Constraint>);

impl Comparison {
    pub(crate) fn new(stored: &[PolicyObject], namespace: Option<&str>) -> anyhow::Result<Self> {
        let (mut constraints, mut left_out) = (BTreeMap::new(), Vec::new());
        for object in stored.iter().filter(|object| object.gvk.group == CONSTRAINT_GROUP) {
            let constraint = Constraint::read(object, namespace);
            if constraint.audit_timestamp.is_empty()
                || !is_audited_by_gatekeeper(object.document.root())
            {
                left_out.push(object.identity());
            } else {
                constraints.insert((constraint.kind.clone(), constraint.name.clone()), constraint);
            }
        }
        if constraints.is_empty() {
            bail!(
                "there is nothing to compare: no constraint that can be read has an audit by Gatekeeper in its status"
            );
        }
        for identity in left_out {
            caution(&format!(
                "{identity} is left out: it has no audit by Gatekeeper in its status"
            ));
        }
        Ok(Self(constraints))
    }

    pub(crate) fn add(&mut self, page: &Page, decisions: &[Decision]) {
        for (object, decision) in page.objects.iter().zip(decisions) {
            for violation in distinct(decision) {
                let key = (violation.policy.clone(), violation.rule.clone());
                let Some(constraint) = self.0.get_mut(&key) else { continue };
                let ObjectName { namespace, name } = ObjectName::of(object.root());
                let (kind, message) = (page.resource.gvk.kind.clone(), violation.problem.clone());
                let ours = Listed { kind, namespace, name, message };
                constraint.total += 1;
                if let Some(place) =
                    constraint.only_gatekeeper.iter().position(|listed| listed.is(&ours))
                {
                    constraint.only_gatekeeper.remove(place);
                } else if constraint.lists_all && constraint.only_portcullis.len() < MAX_LISTED {
                    constraint.only_portcullis.push(ours);
                }
            }
        }
    }

    pub(crate) fn finish(self, format: Format, problems: &[Problem]) -> anyhow::Result<Exit> {
        let (agreed, differing): (Vec<_>, Vec<_>) =
            self.0.values().partition(|constraint| constraint.agrees());
        let mut out = Vec::new();
        if format == Format::Json {
            let error = |problem: &Problem| json!({"file": problem.path, "message": problem.cause});
            let errors: Vec<_> = problems.iter().map(error).collect();
            let summary = json!({"agreed": agreed.len(), "disagreed": differing.len()});
            let all = json!({"disagreements": differing, "errors": errors, "summary": summary});
            writeln!(out, "{all:#}")?;
        } else {
            differing.iter().try_for_each(|constraint| constraint.write(&mut out))?;
            writeln!(out, "{} constraints agree, {} disagree", agreed.len(), differing.len())?;
        }
        problems.iter().try_for_each(|problem| writeln!(io::stderr(), "error: {problem}"))?;
        emit(io::stdout(), &out)?;
        Ok(match (problems, &differing[..]) {
            ([_, ..], _) => Exit::CouldNotRun,
            ([], [_, ..]) => Exit::Denied,
            ([], []) => Exit::Passed,
        })
    }
}

/// Whether a rule comes from one of the stored constraints.
pub(crate) fn is_constraint(stored: &[PolicyObject], rule: &Rule) -> bool {
    let mut constraints = stored.iter().filter(|object| object.gvk.group == CONSTRAINT_GROUP);
    constraints.any(|object| object.gvk.kind == rule.policy && object.name() == rule.name)
}
