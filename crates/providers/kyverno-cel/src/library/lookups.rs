//! The functions that read the cluster, a server or a registry.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{ObjectName, ObjectRef};
use portcullis_cel::HostCall;
use portcullis_kyverno_common::lookups::{Failure, Found, HttpCall, Reads};
use portcullis_schema::{Discovery, GroupKind, Gvk, split_api_version};
use portcullis_value::Document;
use serde_json::{Value as Json, json};

use super::{Calls, text};

/// How a 404 is worded, for an object and for its kind.
const NOT_FOUND: [&str; 2] = [" not found", "could not find the requested resource"];

/// Adds what some calls read, as far as their constant arguments tell.
pub(crate) fn add_reads(
    calls: &BTreeSet<HostCall>,
    is_namespaced: bool,
    discovery: &Discovery,
    reads: &mut Reads,
) {
    let named = |name| calls.iter().filter(move |call| call.function.eq_ignore_ascii_case(name));
    let argument =
        |call: &'_ HostCall, position: usize| call.arguments.get(position).cloned().flatten();
    for (name, is_list) in [("resource.get", false), ("resource.list", true)] {
        for call in named(name) {
            let [version, plural, namespace] = [0, 1, 2].map(|position| argument(call, position));
            if version.is_some() || named("resource.togvr").next().is_none() {
                let namespace = namespace.as_deref().filter(|_| !is_namespaced);
                reads.resource_in(version.as_deref(), plural.as_deref(), namespace, is_list);
                continue;
            }
            // It is given the result of one of these.
            for [version, kind] in
                named("resource.togvr").map(|it| [0, 1].map(|at| argument(it, at)))
            {
                let gvk = version
                    .as_ref()
                    .zip(kind)
                    .and_then(|(version, kind)| Gvk::parse(version, &kind));
                let resource = gvk.and_then(|gvk| discovery.find(&gvk));
                reads.resource(version.as_deref(), resource.map(|it| it.plural.as_str()), is_list);
            }
        }
    }
    named("resource.togvr").for_each(|_| reads.plural());
    named("resource.post").for_each(|_| reads.post());
    named("globalcontext.get").for_each(|call| reads.global(argument(call, 0).as_deref()));
}

fn pairs(map: Option<&Json>) -> Vec<(String, String)> {
    let entries = map.and_then(Json::as_object).into_iter().flatten();
    entries
        .map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().to_owned()))
        .collect()
}

/// The arguments of a function of `resource`, in any of its forms.
struct Address<'j> {
    version: &'j str,
    plural: &'j str,
    /// Empty in a namespaced policy.
    namespace: &'j str,
    name: &'j str,
    /// The labels, or the body.
    map: Option<&'j Json>,
}

impl<'j> Address<'j> {
    fn of(arguments: &'j [Json], has_name: bool) -> Self {
        let resource =
            arguments.first().into_iter().flat_map(|it| [&it["apiVersion"], &it["resource"]]);
        let mut words = Vec::from_iter(resource.chain(arguments).filter_map(Json::as_str));
        let name = words.pop_if(|_| has_name).unwrap_or_default();
        let [version, plural, namespace] =
            [0, 1, 2].map(|at| words.get(at).copied().unwrap_or_default());
        Self {
            version,
            plural,
            namespace,
            name,
            map: arguments.iter().skip(1).find(|it| it.is_object()),
        }
    }
}

impl Calls<'_> {
    /// `None` if the function, whose name is in lower case, is no look-up.
    pub(super) fn look_up(&self, function: &str, arguments: &[Json]) -> Option<Found> {
        let (lookups, context, first) = (&self.shared.lookups, &self.context, text(arguments, 0));
        let document = |json: Json| Arc::new(Document::from(json));
        let (found, failed) = match function {
            "resource.get" => (self.get(&Address::of(arguments, true)), "failed to get resource"),
            "resource.list" => {
                let Address { version, plural, namespace, map, .. } = Address::of(arguments, false);
                (
                    lookups.list(context, version, plural, namespace, &pairs(map)),
                    "failed to list resource",
                )
            }
            "resource.post" => {
                let Address { version, plural, namespace, map, .. } = Address::of(arguments, false);
                let body = map.map(Document::from).unwrap_or_default();
                (
                    lookups.post(context, version, plural, namespace, body.root()),
                    "failed to create resource",
                )
            }
            "resource.togvr" => {
                let plural = lookups.plural(context, first, text(arguments, 1));
                let found =
                    plural.map(|plural| document(json!({"apiVersion": first, "resource": plural})));
                (found, "failed to map kind to resource")
            }
            "globalcontext.get" => {
                let found = lookups.global(context, first, text(arguments, 1));
                (found.map(Option::unwrap_or_default), "failed to get global reference")
            }
            "image.getmetadata" => {
                (lookups.image_metadata(context, first), "failed to get image data")
            }
            "http.client" => return Some(Ok(document(json!({"caBundle": first})))),
            "http.get" | "http.post" => (self.http(function, "", arguments), "request failed"),
            "get" | "post" => {
                let (client, rest) = arguments.split_first()?;
                (self.http(function, client["caBundle"].as_str()?, rest), "request failed")
            }
            _ => return None,
        };
        Some(found.map_err(|failure| match failure {
            Failure::Error(error) => Failure::Error(format!("{failed}: {error}")),
            abort @ Failure::Abort(_) => abort,
        }))
    }

    /// An object that does not exist is `null`.
    fn get(&self, address: &Address<'_>) -> Found {
        let Address { version, plural, namespace, name, .. } = *address;
        match self.shared.lookups.get(&self.context, version, plural, namespace, name) {
            Err(Failure::Error(error)) if NOT_FOUND.iter().any(|end| error.ends_with(end)) => {
                let group = split_api_version(version).unwrap_or_default().0;
                let mut known = self.context.discovery().into_iter().flat_map(Discovery::resources);
                let resource = known.find(|it| it.gvk.group == group && it.plural == plural);
                let kind = resource.map_or(plural, |it| &it.gvk.kind);
                let kind = GroupKind { group: group.into(), kind: kind.into() };
                self.absent
                    .borrow_mut()
                    .push(ObjectRef { kind, name: ObjectName::new(namespace, name) });
                Ok(Arc::default())
            }
            found => found,
        }
    }

    fn http(&self, function: &str, ca_bundle: &str, arguments: &[Json]) -> Found {
        let is_post = function.ends_with("post");
        let body = arguments.get(1).filter(|_| is_post).map(Document::from).unwrap_or_default();
        let call = HttpCall {
            method: if is_post { "POST" } else { "GET" },
            url: text(arguments, 0),
            headers: &pairs(arguments.get(1 + usize::from(is_post))),
            body: body.root(),
            ca_bundle,
        };
        self.shared.lookups.http_with_status(&self.context, &call)
    }
}
