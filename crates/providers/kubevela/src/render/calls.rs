//! What a template calls outside CUE: providers and Packages, none of which is ever run.

use std::collections::HashMap;

use portcullis_cue::Node;
use portcullis_cue::tree::{Declaration, Expr, File, Import, Kind, Label};
use portcullis_value::quote;

use super::evaluation::Fault;
use super::source::{fault_at, is_referred_to, selections, top_fields};
use crate::template::imports;

/// What KubeVela's providers have that creates and changes no object. A name does not tell, and a later
/// release may add one, so any other counts as a write.
const NOT_WRITING: &str = "#Break #CollectLogsInPod #CollectPods #CollectServiceEndpoints \
    #CollectServices #Component #ConditionalWait #ConvertString #DateToTimestamp #Delete \
    #DeleteConfig #DoVar #Fail #GetApplicationTree #GetConnectionStatus \
    #GetPlacementsFromTmulticlusterologyPolicies #GetPlacementsFromTopologyPolicies #HTTPDelete \
    #HTTPDo #HTTPGet #HTTPPost #HTTPPut #List #ListAppliedResources #ListClusters #ListConfig \
    #ListResourcesInApp #Load #LoadComponets #LoadComponetsInOrder #LoadEnvBindingEnv #LoadInOrder \
    #LoadPolicies #LoadTerraformComponents #Log #Message #Placement #PlacementDecision #PromCheck \
    #Read #ReadConfig #SearchEvents #SendEmail #Steps #Suspend #TimestampToDate NoExist context";

/// Whether the package only computes.
pub(super) fn is_pure(import: &Import<'_>) -> bool {
    imports::is_standard(&import.path) && !import.path.starts_with("tool")
}

/// What makes all that the template puts out unknown.
pub(super) fn outside_call(file: &File<'_>) -> Option<Fault> {
    if let Some(import) = file.imports.iter().find(|import| !is_pure(import)) {
        let message = format!("it imports {}, which is never run", quote(&import.path));
        return Some(fault_at(file, import.span.start, message));
    }
    let mut fields = Vec::new();
    top_fields(&file.declarations, &mut fields);
    match fields.into_iter().find(|field| field.name() == Some("processing")) {
        Some(it) => Some(fault_at(file, it.span.start, "its `processing` is never run".into())),
        None => bare_call(file),
    }
}

/// KubeVela calls a provider for any struct with `#do`, which takes no import.
fn bare_call(file: &File<'_>) -> Option<Fault> {
    let mut first = None;
    file.walk(&mut |node| {
        if let Node::Field(field) = node
            && field.name() == Some("#do")
        {
            first.get_or_insert(field.span.start);
        }
    });
    Some(fault_at(file, first?, "its `#do` calls a provider, which is never run".into()))
}

/// What a step's template uses of providers and Packages, each with its package and its place. The name is
/// empty where it uses a package in another way than by naming a field.
fn calls<'t>(file: &'t File<'_>) -> Vec<(&'t str, &'t str, usize)> {
    let selected: HashMap<_, _> =
        selections(file).into_iter().map(|(base, name)| (base.span.clone(), name)).collect();
    let outside = file.imports.iter().filter(|import| !is_pure(import));
    let outside: HashMap<_, _> = outside.map(|it| (it.name(), &*it.path)).collect();
    let mut found = Vec::new();
    file.walk(&mut |node| {
        if let Node::Expr(Expr { kind: Kind::Ident(name), span }) = node
            && let Some(path) = outside.get(name)
        {
            found.push((*path, selected.get(span).copied().unwrap_or_default(), span.start));
        }
    });
    found
}

/// The first call of a step that can write objects to a cluster. Any of a Package can.
pub(super) fn deploying_call(file: &File<'_>) -> Option<Fault> {
    if let Some(fault) = bare_call(file) {
        return Some(fault);
    }
    let (package, name, offset) = calls(file).into_iter().find(|(package, name, _)| {
        !package.starts_with("vela/") || !NOT_WRITING.split(' ').any(|known| known == *name)
    })?;
    Some(fault_at(
        file,
        offset,
        format!("it calls {name} of {}, which is never run", quote(package)),
    ))
}

/// In `name: kube.#Apply & {…}`, if the step calls nothing else that could have a say in the object.
pub(super) fn applied(file: &File<'_>) -> Option<String> {
    if bare_call(file).is_some() {
        return None;
    }
    let mut calls = calls(file);
    calls.retain(|(package, name, _)| *package != "vela/builtin" || name.is_empty());
    let [("vela/kube", "#Apply", offset)] = calls[..] else { return None };
    file.declarations.iter().find_map(|declaration| match declaration {
        Declaration::Field(field)
            if let (Label::Ident(name), Kind::Binary(_, rest)) =
                (&field.label, &field.value.kind)
                && field.value.span.start == offset
                && rest.iter().all(|(operator, _)| *operator == "&")
                && !is_referred_to(file, name) =>
        {
            Some((*name).to_owned())
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_counts_as_a_write_unless_it_is_known_to_be_none() {
        for (call, writes) in [
            ("op.#Read", false),
            ("op[\"#ConditionalWait\"]", false),
            ("op.#Apply", true),
            ("op.#bindTerraformComponentToCluster", true),
            ("op.#OfALaterRelease", true),
            ("op", true),
        ] {
            let template = format!("import \"vela/op\"\nstep: {call}");
            let file = portcullis_cue::parse(&template).unwrap();
            assert_eq!(deploying_call(&file).is_some(), writes, "{call}");
        }
    }
}
