//! `generate`.

use portcullis_admission::{Generated, LabelSelector, ObjectName, ObjectRef};
use portcullis_kyverno_common::wildcard::has_wildcard;
use portcullis_schema::{Gvk, Scope as ResourceScope};
use portcullis_value::{Field, Value, quote};
use serde_json::json;

use crate::fault::Fault;
use crate::guard::Loop;
use crate::reader::Reader;
use crate::stored::{self, Wanted};
use crate::variables::{Scope, Template};

const FIELDS: [&str; 7] = ["apiVersion", "kind", "namespace", "name", "data", "clone", "cloneList"];

pub(crate) struct Generate {
    own: Option<Template>,
    loops: Box<[Loop<Template>]>,
    /// As far as no variable chooses them.
    pub(crate) kinds: Vec<Gvk>,
    pub(crate) synchronize: bool,
    pub(crate) orphan: bool,
    pub(crate) existing: Option<bool>,
}

/// `apiVersion/Kind` or `Kind`.
fn split_kind(written: &str) -> (&str, &str) {
    written.rsplit_once('/').unwrap_or(("", written))
}

fn read_product(field: &Field<'_>, kinds: &mut Vec<Gvk>, reader: &mut Reader<'_>) -> Template {
    let listed = field.at(&["cloneList", "kinds"]);
    let is_clone = !field.at(&["clone", "name"]).is_blank();
    if [listed.has_items(), is_clone, !field.get("data").is_null()].iter().filter(|it| **it).count()
        > 1
    {
        reader.findings.refuse(field, "can have only one of data, clone and cloneList");
    }
    let mut named = Vec::from_iter(listed.items().map(|kind| split_kind(kind.text())));
    if named.is_empty() {
        ["kind", "name"].into_iter().for_each(|key| reader.require(&field.get(key)));
        named.push((field.get("apiVersion").text(), field.get("kind").text()));
    }
    if named.iter().any(|(_, kind)| kind.contains('/') && !kind.contains("{{")) {
        reader.findings.refuse(&field.get("kind"), "generating a subresource is not supported");
    }
    let named = named.into_iter().filter_map(|(version, kind)| stored::written_kind(version, kind));
    if is_clone || listed.has_items() {
        reader.uses.kinds.extend(named.clone());
    }
    kinds.extend(named);
    reader.uses.reads.plural();
    Template::of_fields(field, &FIELDS, reader)
}

impl Generate {
    pub(crate) fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        let mut kinds = Vec::new();
        let loops = reader.each(&field.get("foreach"), |item, reader| {
            Loop::read(item, Some(read_product(item, &mut kinds, reader)), reader)
        });
        let has_loops = field.get("foreach").has_items();
        if has_loops
            && ["data", "clone", "cloneList"]
                .iter()
                .any(|key| (*field.get(key)).entries().len() > 0)
        {
            reader
                .findings
                .refuse(field, "can have only one of data, clone, cloneList and foreach");
        }
        Self {
            own: (!has_loops).then(|| read_product(field, &mut kinds, reader)),
            loops,
            kinds,
            synchronize: field.get("synchronize").is_true(),
            // Kyverno's own tests have the copy of a `clone` outlast its rule.
            orphan: field.get("orphanDownstreamOnPolicyDelete").is_true()
                || !field.at(&["clone", "name"]).is_blank(),
            existing: field.get("generateExisting").present().map(Value::is_true),
        }
    }

    pub(crate) fn run(&self, scope: &Scope<'_>, generated: &mut Generated) -> Result<(), Fault> {
        self.own.iter().try_for_each(|product| produce(product, scope, generated))?;
        for each in &self.loops {
            for (index, element) in
                each.elements(scope).map_err(|it| it.during("failed to evaluate list"))?
            {
                let scope = scope.with_element(element.root(), index)?;
                each.guard.enter(&scope, |scope| produce(&each.body, scope, generated))?;
            }
        }
        Ok(())
    }
}

fn produce(product: &Template, scope: &Scope<'_>, generated: &mut Generated) -> Result<(), Fault> {
    let product = product.value(scope).map_err(|it| it.during("variable substitution failed"))?;
    let (product, context) = (product.root(), scope.context);
    let text = |keys: &[&str]| match product.at(keys) {
        value if value.is_null() || value.as_str().is_some() => Ok(value.text()),
        value => Err(Fault::error(format_args!(
            "{} must be a string, not {}",
            keys.join("."),
            value.type_name()
        ))),
    };
    let (namespace, name) = (text(&["namespace"])?, text(&["name"])?);
    let sources = product.get("cloneList");
    if sources.get("kinds").has_items() {
        let selector = stored::selector(sources.get("selector"))?;
        for (api_version, kind) in sources.get("kinds").items().map(|kind| split_kind(kind.text()))
        {
            let (gvk, from) =
                (stored::gvk_of(api_version, kind, scope)?, text(&["cloneList", "namespace"])?);
            // A trigger must not make every namespace of it.
            if (from.is_empty() || has_wildcard(from))
                && stored::scope_of(&gvk, scope)? != Some(ResourceScope::Cluster)
            {
                let from = quote(from);
                return Err(Fault::error(format_args!(
                    "cloneList.namespace must name one namespace, and is {from}"
                )));
            }
            for source in (Wanted { gvk: &gvk, namespace: from, name: "", selector: &selector })
                .find(scope)?
            {
                let name =
                    ObjectName::new(namespace, source.root().at(&["metadata", "name"]).text());
                generated.clone_from_source(context, source.root(), &name)?;
            }
        }
        return Ok(());
    }
    let gvk = stored::gvk_of(text(&["apiVersion"])?, text(&["kind"])?, scope)?;
    if !product.at(&["clone", "name"]).is_null() {
        let source = ObjectName::new(text(&["clone", "namespace"])?, text(&["clone", "name"])?);
        return clone(&gvk, source, &ObjectName::new(namespace, name), scope, generated);
    }
    let Some(data) = product.get("data").present() else { return Ok(()) };
    if !data.is_map() || data.get("metadata").present().is_some_and(|metadata| !metadata.is_map()) {
        return Err(Fault::error("data and its metadata must be maps"));
    }
    context.budget.afford(data.json_size())?;
    let mut object = data.to_json();
    object["apiVersion"] = gvk.api_version().into();
    if data.get("kind").is_blank() {
        object["kind"] = json!(gvk.kind);
    }
    object["metadata"]["name"] = name.into();
    object["metadata"]["namespace"] = namespace.into();
    Ok(generated.create(context, object)?)
}

fn clone(
    gvk: &Gvk,
    source: ObjectName,
    name: &ObjectName,
    scope: &Scope<'_>,
    generated: &mut Generated,
) -> Result<(), Fault> {
    let (namespace, selector) = (&source.namespace, &LabelSelector::default());
    let found = Wanted { gvk, namespace, name: &source.name, selector }.find(scope)?;
    // A variable must not make a wildcard of the source's name.
    let is_it = |object: ObjectName| {
        object.name == source.name
            && (object.namespace.is_empty() || object.namespace == source.namespace)
    };
    match found.iter().find(|object| is_it(ObjectName::of(object.root()))) {
        Some(found) => generated.clone_from_source(scope.context, found.root(), name)?,
        None => generated.miss(ObjectRef { kind: gvk.group_kind(), name: source }),
    }
    Ok(())
}
