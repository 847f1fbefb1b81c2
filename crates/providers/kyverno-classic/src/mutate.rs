//! `mutate`, for the object of a request and for stored `targets`.

use portcullis_admission::{Generated, ObjectName, ObjectRef};
use portcullis_kyverno_common::wildcard::has_wildcard;
use portcullis_schema::Gvk;
use portcullis_value::{Document, Field, Value};

use crate::fault::Fault;
use crate::guard::{Guard, Loop};
use crate::patch::Patch;
use crate::reader::Reader;
use crate::schema::MUTATION_LOOP;
use crate::stored::{self, Wanted};
use crate::validate::Verdict;
use crate::variables::{Scope, Template};

pub(crate) enum Mutation {
    Patch(Patch),
    /// Each with whether it runs from the last element to the first.
    Each(Box<[Loop<(Mutation, bool)>]>),
}

impl Mutation {
    pub(crate) fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        if !field.get("foreach").has_items() {
            let patch = Patch::read(field, reader);
            if patch.is_none() {
                reader
                    .findings
                    .refuse(field, "needs patchStrategicMerge, patchesJson6902 or foreach");
            }
            return patch.map(Self::Patch);
        }
        reader.one_of(field, &["foreach", "patchStrategicMerge", "patchesJson6902"]);
        Some(Self::Each(reader.each(&field.get("foreach"), |item, reader| {
            reader.check(item, &MUTATION_LOOP);
            let order = item.get("order");
            if !matches!(order.text(), "" | "Ascending" | "Descending") {
                reader.findings.refuse_choice(&order, "Ascending or Descending");
            }
            // A merge patch puts its items first, so this keeps their order.
            let is_merged = order.is_blank() && !item.get("patchStrategicMerge").is_null();
            let body = Self::read(item, reader)
                .map(|body| (body, is_merged || order.text() == "Descending"));
            Loop::read(item, body, reader)
        })))
    }

    /// The new object, unless it is as before.
    pub(crate) fn apply(
        &self,
        object: Value<'_>,
        scope: &Scope<'_>,
    ) -> Result<Option<Document>, Fault> {
        let loops = match self {
            Self::Patch(patch) => return patch.apply(object, scope),
            Self::Each(loops) => loops,
        };
        let mut patched: Option<Document> = None;
        for each in loops {
            // `request.object` has the edits of the earlier loops, but not those of earlier elements.
            let before = patched.as_ref().map(Document::root);
            let scope =
                before.filter(|_| !scope.has_target()).map_or(*scope, |it| scope.with_object(it));
            let mut elements =
                each.elements(&scope).map_err(|it| it.during("failed to evaluate list"))?;
            let ((body, is_reversed), mut edited) = (&each.body, None::<Document>);
            if *is_reversed {
                elements.reverse();
            }
            for (index, element) in &elements {
                let object = edited.as_ref().map(Document::root).or(before).unwrap_or(object);
                let scope = scope.with_element(element.root(), *index)?;
                let applied = each.guard.enter(&scope, |scope| body.apply(object, scope));
                edited = applied
                    .map_err(|it| it.during("failed to mutate elements"))?
                    .flatten()
                    .or(edited);
            }
            drop(elements);
            patched = edited.or(patched);
        }
        Ok(patched.filter(|patched| patched.root() != object))
    }
}

/// Stored objects to mutate.
pub(crate) struct Target {
    /// Its `apiVersion`, `kind`, `namespace`, `name` and `selector`.
    selection: Template,
    guard: Guard,
    pub(crate) kind: Option<Gvk>,
}

impl Target {
    pub(crate) fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        let kind = field.get("kind");
        reader.require(&kind);
        let written = stored::written_kind(field.get("apiVersion").text(), kind.text());
        if written.is_some() && (kind.text().contains(['/', '.']) || has_wildcard(kind.text())) {
            reader
                .findings
                .refuse(&kind, "a subresource or a wildcard is not supported as a target");
        }
        reader.uses.reads.plural();
        reader.uses.kinds.extend(written.clone());
        Self {
            selection: Template::of_fields(
                field,
                &["apiVersion", "kind", "namespace", "name", "selector"],
                reader,
            ),
            guard: Guard::read(field, reader),
            kind: written,
        }
    }

    pub(crate) fn mutate_all(
        targets: &[Self],
        mutation: &Mutation,
        scope: &Scope<'_>,
        generated: &mut Generated,
    ) -> Result<Verdict, Fault> {
        let mut verdict = Verdict::Nothing;
        for (index, target) in targets.iter().enumerate() {
            let selection = target.selection.value(scope);
            let selection = selection.map_err(|it| {
                it.during(format_args!("failed to substitute variables in target[{index}]"))
            })?;
            let text = |key| selection.root().get(key).text();
            let gvk = stored::gvk_of(text("apiVersion"), text("kind"), scope)?;
            let namespace = scope.environment.namespace.as_deref().unwrap_or(text("namespace"));
            let selector = stored::selector(selection.root().get("selector"))?;
            for stored in (Wanted { gvk: &gvk, namespace, name: text("name"), selector: &selector })
                .find(scope)?
            {
                let identity =
                    ObjectRef { kind: gvk.group_kind(), name: ObjectName::of(stored.root()) };
                let object = generated.edited(&identity).unwrap_or(&stored).root();
                let edited = target
                    .guard
                    .enter(&scope.with_target(object), |it| mutation.apply(object, it))?;
                match edited.flatten() {
                    Some(edited) => {
                        generated.mutate(scope.context, stored.root(), edited)?;
                        verdict = Verdict::Pass;
                    }
                    None if matches!(verdict, Verdict::Pass) => {}
                    None => verdict = Verdict::skip("it has nothing to change in its targets"),
                }
            }
        }
        Ok(verdict)
    }
}
