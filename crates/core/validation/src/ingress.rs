//! Ingresses.

use portcullis_value::Value;

use crate::field::Field;
use crate::service;
use crate::syntax::{self, Checked, must};

pub fn validate(ingress: Field<'_>, old: Option<Value<'_>>) {
    let spec = ingress.get("spec");
    spec.refuse_if(
        !spec.has("rules") && !spec.has("defaultBackend"),
        "needs rules or defaultBackend",
    );
    let class = spec.get("ingressClassName").is(syntax::dns_subdomain);
    let annotation = ingress.at(&["metadata", "annotations", "kubernetes.io/ingress.class"]);
    let differs = !class.is_null() && !annotation.is_null() && *class != *annotation;
    annotation.refuse_if(old.is_none() && differs, "must equal spec.ingressClassName; remove it");
    spec.given("defaultBackend").into_iter().for_each(backend);
    for tls in spec.each("tls") {
        tls.get("hosts").all_are(syntax::wildcard_subdomain);
        tls.get("secretName").is(syntax::dns_subdomain);
    }
    for rule in spec.each("rules") {
        rule.get("host").is(host);
        let paths = rule.given("http").map(|http| http.get("paths").required());
        paths.into_iter().flat_map(Field::items).for_each(path);
    }
}

fn host(text: &str) -> Checked {
    must(syntax::parse_ip(text).is_none(), "be a DNS name, and not an address")?;
    syntax::wildcard_subdomain(text)
}

fn path(entry: Field<'_>) {
    let kind =
        entry.get("pathType").required().one_of(&["Exact", "Prefix", "ImplementationSpecific"]);
    let path = entry.get("path").is(syntax::absolute_path);
    if matches!(kind.text(), "Exact" | "Prefix") {
        path.required_if(true, "with Exact and Prefix").is(|text| {
            let is_odd = ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| text.contains(part))
                || text.ends_with("/.")
                || text.ends_with("/..");
            must(!is_odd, "have no `//`, no `%2F`, and no segment `.` or `..`")
        });
    }
    backend(entry.get("backend"));
}

fn backend(backend: Field<'_>) {
    backend.exactly_one_of(&["service", "resource"]);
    backend.given("resource").into_iter().for_each(typed_reference);
    if let Some(service) = backend.given("service") {
        let name =
            if backend.since(36) { syntax::dns_label } else { syntax::dns_label_from_letter };
        service.get("name").required().is(name);
        let port = service.get("port").exactly_one_of(&["number", "name"]);
        service::port(port.get("number"));
        service::port(port.get("name"));
    }
}

pub(crate) fn typed_reference(reference: Field<'_>) {
    reference.get("apiGroup").is(syntax::dns_subdomain);
    reference.get("kind").required().is(syntax::path_segment);
    reference.get("name").required().is(syntax::path_segment);
}
