//! NetworkPolicies.

use portcullis_go::net::{Network, parse_address};
use portcullis_value::Value;

use crate::field::Field;
use crate::{selector, service, syntax};

pub(crate) fn validate(policy: Field<'_>, _old: Option<Value<'_>>) {
    let spec = policy.get("spec");
    selector::labels(spec.get("podSelector"));
    for kind in spec.get("policyTypes").at_most_items(2).items() {
        kind.one_of(&["Ingress", "Egress"]);
    }
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.each(direction) {
            rule.each("ports").for_each(port);
            rule.each(peers).for_each(peer);
        }
    }
}

fn port(entry: Field<'_>) {
    entry.get("protocol").one_of(&service::PROTOCOLS);
    let first = service::port(entry.get("port"));
    let last =
        entry.get("endPort").forbidden_if(first.as_int().is_none(), "unless port is a number");
    last.between(first.int().clamp(1, 65_535), 65_535);
}

fn peer(peer: Field<'_>) {
    peer.refuse_if(peer.is_empty(), "needs podSelector, namespaceSelector or ipBlock");
    for key in ["podSelector", "namespaceSelector"] {
        selector::labels(peer.at_most_one_of(&["ipBlock", key]).get(key));
    }
    let Some(block) = peer.given("ipBlock") else { return };
    let whole = block.get("cidr").required().is(syntax::cidr);
    for except in block.get("except").all_are(syntax::cidr).items() {
        if let Some((whole, part)) = network(whole.text()).zip(network(except.text())) {
            let is_inside = whole.has(part.first) && part.host_bits < whole.host_bits;
            except.refuse_if(!is_inside, "must be a smaller block inside cidr");
        }
    }
}

fn network(text: &str) -> Option<Network> {
    let (address, length) = syntax::parse_cidr(text)?;
    let bits = if text.contains(':') { 128 } else { 32 };
    Some(Network::around(parse_address(&address.to_string())?, bits - length))
}
