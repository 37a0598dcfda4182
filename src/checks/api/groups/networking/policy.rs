//! NetworkPolicy.

use ipnet::IpNet;

use crate::checks::Cursor;
use crate::checks::api::formats::{PORT_NAME, PORTS, PROTOCOLS, cidr};
use crate::checks::api::selector::label_selector;
use crate::syntax::names::parse_cidr;

pub fn network_policy(spec: Cursor<'_>) {
    label_selector(spec.at("podSelector"));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.at(direction).items() {
            rule.at("ports").items().for_each(port);
            rule.at(peers).items().for_each(peer);
        }
    }
    spec.at("policyTypes").if_set().max_items(2).each(|kind| _ = kind.required().one_of(&["Ingress", "Egress"]));
}

fn port(port: Cursor<'_>) {
    port.at("protocol").if_set().one_of(PROTOCOLS);
    let (start, end) = (port.at("port"), port.at("endPort").if_set());
    start.if_set().range(PORTS).format(&PORT_NAME);
    match start.int() {
        Some(first) => _ = end.range(PORTS).range(first.min(*PORTS.end())..=*PORTS.end()),
        None => end.forbidden("unless port is a number"),
    }
}

fn peer(peer: Cursor<'_>) {
    let block = peer.at("ipBlock");
    let selectors = [peer.at("podSelector"), peer.at("namespaceSelector")];
    for selector in selectors {
        selector.if_set().forbidden_if(block.is_set(), "in a peer with an ipBlock").then(label_selector);
    }
    if block.is_set() {
        ip_block(block);
    } else if !selectors.into_iter().any(Cursor::is_set) {
        peer.lacks_one_of(&["podSelector", "namespaceSelector", "ipBlock"]);
    }
}

fn ip_block(block: Cursor<'_>) {
    let format = cidr(block);
    let range = |field: Cursor<'_>| parse_cidr(field.text()).and_then(|(start, length)| IpNet::new(start, length).ok());
    let Some(whole) = block.at("cidr").required().format(format).passed().and_then(range) else { return };
    let is_inside = |field: Cursor<'_>| {
        range(field).is_none_or(|part| whole.contains(&part) && part.prefix_len() > whole.prefix_len())
    };
    for exception in block.at("except").items() {
        exception.required().format(format).must(
            is_inside,
            "must be a smaller range inside cidr",
            "remove it, or widen cidr",
        );
    }
}
