//! Services. The ranges of addresses and of node ports are a cluster's own, and are not checked.

use std::net::IpAddr;

use portcullis_value::Value;

use crate::field::{Field, for_repeats, unique};
use crate::immutable::{RECREATE, is_from_cluster};
use crate::metadata;
use crate::syntax::{self, Checked, must, parse_ip};

pub(crate) const PROTOCOLS: [&str; 3] = ["TCP", "UDP", "SCTP"];
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

/// A port by its number or by its name.
pub(crate) fn port(port: Field<'_>) -> Field<'_> {
    port.between(1, 65_535).is(syntax::port_name)
}

pub(crate) fn validate(service: Field<'_>, old: Option<Value<'_>>) {
    let (spec, annotations) = (service.get("spec"), service.at(&["metadata", "annotations"]));
    let kind = spec.get("type").one_of(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    metadata::labels(spec.get("selector"));
    ports(spec);
    if kind.text() == "ExternalName" {
        let name = spec.get("externalName").required_if(true, "for the type ExternalName");
        name.is(|text| syntax::dns_subdomain(text.strip_suffix('.').unwrap_or(text)));
        for key in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            spec.get(key).forbidden_if(true, "for the type ExternalName");
        }
    } else {
        addresses(spec, old.is_none());
    }
    spec.get("externalIPs").all_are(external_ip);
    spec.get("sessionAffinity").one_of(&["None", "ClientIP"]);
    spec.at(&["sessionAffinityConfig", "clientIP", "timeoutSeconds"]).between(1, 86_400);
    load_balancer(spec, annotations);
    traffic(spec);
    let mode = annotations.get("service.kubernetes.io/topology-mode");
    let hints = annotations.get("service.kubernetes.io/topology-aware-hints");
    let differs = !mode.is_null() && !hints.is_null() && *mode != *hints;
    hints.refuse_if(differs, "must equal the annotation topology-mode; remove it");
    if let Some(old) = old {
        update(spec, old);
    }
}

fn ports(spec: Field<'_>) {
    let (kind, ports) = (spec.get("type").text(), spec.get("ports").unique_by("name"));
    let is_headless = spec.get("clusterIP").text() == "None";
    ports.required_if(!is_headless && kind != "ExternalName", "unless the Service is headless");
    for each in ports.items() {
        let name = each.get("name").is(syntax::dns_label);
        name.required_if(ports.items().len() > 1, "when there are several ports");
        port(each.get("port"));
        if *each.get("targetPort") != *each.get("port") {
            port(each.get("targetPort"));
        }
        each.get("protocol").one_of(&PROTOCOLS);
        each.get("appProtocol").is(syntax::qualified_name);
        each.get("nodePort").forbidden_if(kind == "ClusterIP", "for the type ClusterIP");
    }
    for key in ["port", "nodePort"] {
        let numbers = ports.items().filter(|each| each.has(key));
        let keyed = numbers.map(|it| ((it.get(key).int(), it.get("protocol").text()), it.get(key)));
        for_repeats(keyed, |it| {
            it.refuse("is there twice with this protocol; change or remove one")
        });
    }
}

fn addresses(spec: Field<'_>, is_new: bool) {
    let (first, all) = (spec.get("clusterIP"), spec.get("clusterIPs").at_most_items(2));
    let families = spec.get("ipFamilies");
    if first.text() == "None" {
        let has_node_ports = matches!(spec.get("type").text(), "NodePort" | "LoadBalancer");
        first.refuse_if(has_node_ports, "can be None only for the type ClusterIP");
        all.at_most_items(1);
    } else {
        first.is(syntax::ip);
    }
    if is_new && all.has_items() {
        first.required_if(true, "with clusterIPs");
        let is_first = all.item(0) == Some(*first);
        all.refuse_if(!first.is_null() && !is_first, "must begin with clusterIP");
    }
    all.items().skip(1).for_each(|address| _ = address.is(syntax::ip));
    for family in families.items() {
        family.one_of(&["IPv4", "IPv6"]);
    }
    unique(families.items());
    for (address, family) in [first].into_iter().chain(all.items().skip(1)).zip(families.items()) {
        let is_other =
            parse_ip(address.text()).is_some_and(|it| it.is_ipv4() != (family.text() == "IPv4"));
        address.refuse_if(is_other, "is not of the family that ipFamilies has in its place");
    }
    let policy = spec.get("ipFamilyPolicy");
    policy.one_of(&["SingleStack", "PreferDualStack", "RequireDualStack"]);
    let has_two = all.items().len() == 2 || families.items().len() == 2;
    policy.refuse_if(
        is_new && has_two && policy.text() == "SingleStack",
        "must be PreferDualStack or RequireDualStack for two families",
    );
}

fn external_ip(text: &str) -> Checked {
    syntax::ip(text)?;
    let is_special = parse_ip(text).is_some_and(|address| {
        let is_link_local = match address {
            IpAddr::V4(v4) => v4.is_link_local() || matches!(v4.octets(), [224, 0, 0, _]),
            IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[0] & 0xff0f == 0xff02,
        };
        address.is_unspecified() || address.is_loopback() || is_link_local
    });
    must(!is_special, "not be an unspecified, loopback or link-local address")
}

fn load_balancer(spec: Field<'_>, annotations: Field<'_>) {
    const WHEN: &str = "unless the type is LoadBalancer";
    let is_other = spec.get("type").text() != "LoadBalancer";
    spec.get("allocateLoadBalancerNodePorts").forbidden_if(is_other, WHEN);
    spec.get("loadBalancerClass").forbidden_if(is_other, WHEN).is(syntax::qualified_name);
    let ranges = spec.get("loadBalancerSourceRanges").forbidden_if(is_other, WHEN);
    ranges.all_are(|text| syntax::cidr(text.trim()));
    if ranges.is_null() {
        annotations.get(SOURCE_RANGES).forbidden_if(is_other, WHEN).is(|text| {
            let mut blocks = text.split(',').filter(|_| !text.trim().is_empty());
            blocks.try_for_each(|block| syntax::cidr(block.trim()))
        });
    }
}

fn checks_health(spec: Value<'_>) -> bool {
    spec.get("type").text() == "LoadBalancer" && spec.get("externalTrafficPolicy").text() == "Local"
}

fn traffic(spec: Field<'_>) {
    let is_external = match spec.get("type").text() {
        "ClusterIP" => spec.has("externalIPs"),
        kind => kind != "ExternalName",
    };
    spec.get("externalTrafficPolicy")
        .forbidden_if(!is_external, "without node ports or externalIPs")
        .one_of(&["Cluster", "Local"]);
    spec.get("internalTrafficPolicy").one_of(&["Cluster", "Local"]);
    let health = spec.get("healthCheckNodePort");
    // An update that has no more use for it drops it.
    let is_stored = *health == spec.write().old.at(&["spec", "healthCheckNodePort"]);
    let when = "unless the type is LoadBalancer and externalTrafficPolicy is Local";
    health.forbidden_if(!checks_health(*spec) && !is_stored, when);
    let preferences = ["PreferClose", "PreferSameZone", "PreferSameNode"];
    spec.get("trafficDistribution").one_of(&preferences[..if spec.since(34) { 3 } else { 1 }]);
}

fn update(spec: Field<'_>, old: Value<'_>) {
    let before = old.get("spec");
    let kinds = [spec.get("type").text(), before.get("type").text()];
    if !kinds.contains(&"ExternalName") {
        let (address, stored) = (spec.get("clusterIP"), before.get("clusterIP"));
        // A manifest without an address was given one, and so is not headless.
        let is_changed =
            if stored.is_null() { address.text() == "None" } else { *address != stored };
        address.refuse_if(is_changed, RECREATE);
        // A headless Service has no address to hold it to its family.
        let fixed = ["clusterIPs", "ipFamilies"].into_iter().take(if address.text() == "None" {
            1
        } else {
            2
        });
        for key in fixed.filter(|_| is_from_cluster(old)) {
            let first = spec.each(key).zip(before.get(key).items()).next();
            first.into_iter().for_each(|(first, old)| first.unchanged(old));
        }
    }
    if kinds == ["LoadBalancer"; 2] {
        spec.keeps(before, &["loadBalancerClass"]);
    }
    let health = before.get("healthCheckNodePort");
    if checks_health(*spec) && !health.is_null() && spec.has("healthCheckNodePort") {
        spec.get("healthCheckNodePort").unchanged(health);
    }
}
