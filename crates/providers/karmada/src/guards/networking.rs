//! MultiClusterService and MultiClusterIngress.

use std::sync::Arc;

use portcullis_admission::{Context, Logic, Needs, Operation, Rule};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_validation::{Field, syntax};
use portcullis_value::Document;
use serde_json::json;

use super::{
    NETWORKING, cluster_name, permanent_id, refuse_unreadable, resource, schemas, validate,
    validating,
};

pub(super) fn service() -> Rule {
    let schema = Arc::new(schemas::multi_cluster_service());
    let logic = validating(&schema, check_service).mutating(|_, context, draft, _| {
        permanent_id::ensure(context, draft);
        Ok(())
    });
    let (kind, plural) = ("MultiClusterService", "multiclusterservices");
    let kind = resource("networking", kind, plural, Scope::Namespaced, &schema);
    Rule::guard(NETWORKING, kind, logic.build())
}

fn check_service(service: Field<'_>, context: &Context<'_>) {
    service.at(&["metadata", "name"]).is_blank_or(syntax::dns_label_from_letter);
    let prefix = service.at(&["metadata", "generateName"]);
    prefix.is_blank_or(|text| syntax::as_prefix(syntax::dns_label_from_letter, text));
    let spec = service.get("spec");
    let (types, stored) = (spec.get("types"), context.request.old_object.at(&["spec", "types"]));
    let is_changed =
        context.request.operation == Operation::Update && !(*types).items().eq(stored.items());
    types.refuse_if(is_changed, "is fixed at creation; create another MultiClusterService");
    for kind in types.items() {
        kind.one_of(&["CrossCluster", "LoadBalancer"]);
        let problem = "differs from the first type; a MultiClusterService has only one";
        kind.refuse_if(types.item(0) != Some(*kind), problem);
    }
    for port in spec.get("ports").unique_by("name").items() {
        port.get("name").is_blank_or(syntax::dns_label);
        port.get("port").required().between(1, 65_535);
    }
    for cluster in spec.each("providerClusters").chain(spec.each("consumerClusters")) {
        cluster_name(cluster.get("name"));
    }
}

pub(super) fn ingress() -> Rule {
    let schema = Arc::new(schemas::multi_cluster_ingress());
    let (kind, plural) = ("MultiClusterIngress", "multiclusteringresses");
    let kind = resource("networking", kind, plural, Scope::Namespaced, &schema);
    let gvk = Gvk::new("networking.k8s.io", "v1", "Ingress");
    let ingresses = Resource::new(gvk, "ingresses", Scope::Namespaced);
    let logic = Logic::of(schema, Needs::NOTHING).validating(move |schema, context, findings| {
        refuse_unreadable(schema, context, findings);
        // Kubernetes' rules expect what its decoder leaves: no empty string, and no port 0.
        let spec = context.request.object.get("spec");
        context.budget.afford(spec.json_size())?;
        let mut ingress = json!({"spec": spec});
        ingresses.apply_defaults(&mut ingress);
        validate(Document::from(ingress).root(), context, findings, |ingress| {
            portcullis_validation::ingress(ingress, None);
        })
    });
    Rule::guard(NETWORKING, kind, logic.build())
}
