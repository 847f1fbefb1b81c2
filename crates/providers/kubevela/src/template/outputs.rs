//! The kinds that a template outputs have to be served.

use std::collections::BTreeMap;

use portcullis_admission::{Abort, Context, Findings};
use portcullis_cue::Node;
use portcullis_cue::tree::{Declaration, Expr, File, Kind};
use portcullis_schema::Gvk;
use portcullis_value::{Value, quote};

use super::{MAX_REMARKS, Template, fields};

pub(crate) fn check(
    context: &Context<'_>,
    template: &Template<'_>,
    file: &File<'_>,
    findings: &mut Findings,
) -> Result<(), Abort> {
    // An add-on brings its CRDs along with its definitions.
    if is_of_add_on(context.request.object.get("metadata")) {
        return Ok(());
    }
    let mut objects = Vec::new();
    file.walk(&mut |node| match node {
        Node::Field(field) if field.name() == Some("output") => objects.push(&field.value),
        Node::Field(field) if field.name() == Some("outputs") => {
            objects.extend(fields(declarations(&field.value)).map(|output| &output.value));
        }
        _ => {}
    });
    let mut kinds = BTreeMap::new();
    for object in objects {
        if let (Some((api_version, _)), Some((kind, offset))) =
            (literal(object, "apiVersion"), literal(object, "kind"))
        {
            kinds.entry((api_version, kind)).or_insert(offset);
        }
    }
    let (mut outcome, mut refused) = (Ok(()), 0);
    for ((api_version, kind), offset) in kinds {
        let gvk = Gvk::parse(api_version, kind);
        match gvk.as_ref().map_or(Ok(None), |gvk| context.resource(gvk)) {
            Ok(None) if refused < MAX_REMARKS => {
                refused += 1;
                let remedy = gvk.map(|gvk| context.remedy_for_kind(&gvk));
                let problem = format!(
                    "the cluster does not serve kind {} of apiVersion {}; {}",
                    quote(kind),
                    quote(api_version),
                    remedy.as_deref().unwrap_or("write an apiVersion like apps/v1"),
                );
                template.refuse(offset, &problem, findings);
            }
            Ok(_) => {}
            Err(abort) => outcome = context.budget.status().map(|()| Err(abort))?,
        }
    }
    outcome
}

fn declarations<'t, 's>(value: &'t Expr<'s>) -> &'t [Declaration<'s>] {
    if let Kind::Struct { declarations, .. } = &value.kind { declarations } else { &[] }
}

/// A field of a struct, with its offset, if it is a plain string.
fn literal<'t>(object: &'t Expr<'_>, name: &str) -> Option<(&'t str, usize)> {
    let value = &fields(declarations(object)).filter(|it| it.name() == Some(name)).last()?.value;
    match &value.kind {
        Kind::String(text) if !text.is_empty() => Some((text, value.span.start)),
        _ => None,
    }
}

fn is_of_add_on(metadata: Value<'_>) -> bool {
    let is_add_on = |application: Value<'_>| application.text().starts_with("addon-");
    let is_owner = |owner: Value<'_>| {
        (owner.get("apiVersion").text(), owner.get("kind").text())
            == ("core.oam.dev/v1beta1", "Application")
            && is_add_on(owner.get("name"))
    };
    metadata.get("ownerReferences").items().any(is_owner)
        || is_add_on(metadata.at(&["labels", "app.oam.dev/name"]))
        || !metadata.at(&["annotations", "addons.oam.dev/name"]).is_blank()
}
