//! The two ways to version a definition: `spec.version`, and a named revision.

use portcullis_admission::{Abort, Context, Findings};
use portcullis_schema::Schema;
use portcullis_schema::names::check_label_key;
use portcullis_value::{Field, quote};

use crate::kinds::{self, DefinitionKind};

const ANNOTATION: &str = "definitionrevision.oam.dev/name";

pub(crate) fn check(
    context: &Context<'_>,
    kind: DefinitionKind,
    schema: &Schema,
    findings: &mut Findings,
) -> Result<(), Abort> {
    let request = &context.request;
    let object = Field::root(request.object);
    let version = object.at(&["spec", "version"]);
    let annotation = object.at(&["metadata", "annotations", ANNOTATION]);
    if !version.is_blank() && !is_three_integers(version.text()) {
        let found = quote(version.text());
        findings.refuse(&version, format_args!("must be three integers, like 1.2.3, not {found}"));
    }
    if annotation.is_blank() {
        return Ok(());
    }
    if !version.is_blank() {
        let problem =
            format_args!("cannot be set together with the revision annotation {ANNOTATION}");
        findings.refuse(&version, problem);
    }
    // At the mutating stage the object may have no name yet. A step's revision is not compared.
    if request.name.is_empty() || kind == DefinitionKind::WorkflowStep {
        return Ok(());
    }
    let name = format!("{}-v{}", request.name, annotation.text());
    if let Err(rule) = check_label_key(&name) {
        findings
            .refuse(&annotation, format_args!("the revision name {} must {rule}", quote(&name)));
        return Ok(());
    }
    if let Some(revision) = crate::stored(context, &kinds::revisions(), request.namespace, &name)?
        && !schema.same_spec(request.object, revision.root().at(&["spec", kind.revision_field()]))
    {
        let name = quote(&name);
        findings.refuse(
            &annotation,
            format_args!("DefinitionRevision {name} exists with another spec; name a new revision"),
        );
    }
    Ok(())
}

/// KubeVela's rule, which is not SemVer: `01.2.3` and `1.-2.3` pass, and `1.2.3-rc1` does not.
fn is_three_integers(version: &str) -> bool {
    version.split('.').count() == 3 && version.split('.').all(|part| part.parse::<i64>().is_ok())
}
