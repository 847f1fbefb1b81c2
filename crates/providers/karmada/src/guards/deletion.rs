//! Deletion protection, for an object of any kind.

use portcullis_admission::{
    Abort, Context, Findings, Logic, Match, Needs, Operation, Origin, ProjectPath, Reach, Rule,
    Stage, Subject, Target,
};
use portcullis_schema::GroupKind;
use portcullis_value::{Field, quote};

use super::DELETION_PROTECTION;

const LABEL: &str = "resourcetemplate.karmada.io/deletion-protected";

/// It is only for a cluster that serves this kind of Karmada's. The copies in a member cluster have
/// the label too, and Karmada must be able to delete those.
pub(super) fn guard(of_karmada: GroupKind) -> Rule {
    let deletes = Target::new(Subject::Kind { group: None, kind: None }, &[Operation::Delete]);
    let scope = Match::new(vec![deletes]).reaching(Reach::Labelled(LABEL)).only_beside(of_karmada);
    let logic = Logic::of((), Needs::NOTHING).validating(validate).audited(false).build();
    let rule = Rule::new(DELETION_PROTECTION, DELETION_PROTECTION, scope, logic);
    Rule { origin: Origin::Guard, ..rule }
}

pub(super) fn path() -> ProjectPath {
    ProjectPath {
        path: "/validate-resourcedeletionprotection".into(),
        stage: Stage::Validate,
        kind: None,
        guard: DELETION_PROTECTION.into(),
        objection: None,
    }
}

fn validate((): &(), context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    let label = Field::root(context.request.old_object).at(&["metadata", "labels", LABEL]);
    match label.text() {
        "Always" => {
            findings.refuse(&label, "protects this object from deletion; remove the label first")
        }
        other => {
            findings.advise(
                &label,
                format_args!("{} protects nothing; only Always does", quote(other)),
            );
        }
    }
    Ok(())
}
