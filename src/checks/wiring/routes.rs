//! Whether a Gateway accepts a route, by the rules of the Gateway API's `ParentReference` and `Listener`.

use super::hosts::{is_unfilled, overlap};
use super::neighbours::{GATEWAY_API, Neighbour, Neighbours};
use super::rules::ROUTE;
use crate::checks::Cursor;
use crate::common::model::{Fault, ObjectId, Severity};
use crate::common::show::text::some_of;
use crate::kubernetes::defaults::NAME_LABEL;
use crate::kubernetes::selector;
use crate::text::yaml::Node;

/// Why a listener does not take a route, from the earliest test to the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Refusal {
    Section,
    Port,
    Kind,
    Namespace,
    Labels,
    Hostname,
}

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let parents = root.at("spec").at("parentRefs");
    let refused: Vec<_> = parents.items().filter_map(|parent| refusal_by_parent(near, id, parent)).collect();
    let has_other_parent = refused.len() < parents.len();
    for (field, fault) in refused {
        field.report(if has_other_parent { fault.severity(Severity::Warning) } else { fault });
    }
}

fn refusal_by_parent<'a>(near: &Neighbours<'_>, id: ObjectId, parent: Cursor<'a>) -> Option<(Cursor<'a>, Fault)> {
    let kind = (parent.at("group").str().unwrap_or(GATEWAY_API), parent.at("kind").text_or("Gateway"));
    if !matches!(kind, (GATEWAY_API, "Gateway" | "ListenerSet") | ("gateway.networking.x-k8s.io", "XListenerSet")) {
        return None;
    }
    let gateways = near.named(kind, parent.at("namespace").text_or(near.namespace(id)), parent.at("name").text());
    let mut furthest: Option<(Refusal, &Neighbour, Node<'_>)> = None;
    for gateway in &gateways {
        for listener in gateway.1.root().get("spec")?.items_at("listeners") {
            let refusal = refusal_by_listener(near, id, parent, gateway.0, listener)?;
            if furthest.is_none_or(|(known, ..)| known < refusal) {
                furthest = Some((refusal, gateway, listener));
            }
        }
    }
    let (refusal, gateway, listener) = furthest?;
    let (field, fault) = describe(near.namespace(id), parent, refusal, gateway, listener);
    // Other tools add labels to a Namespace.
    let is_certain = refusal != Refusal::Labels && near.are_certain(id, gateway.0);
    Some((field, fault.severity(if is_certain { Severity::Error } else { Severity::Warning })))
}

/// `None` if it takes the route, or may.
fn refusal_by_listener(
    near: &Neighbours<'_>,
    id: ObjectId,
    parent: Cursor<'_>,
    gateway: ObjectId,
    listener: Node<'_>,
) -> Option<Refusal> {
    let (section, name) = (parent.at("sectionName").text(), listener.str_at("name"));
    if !section.is_empty() && section != name && !is_unfilled(section) && !is_unfilled(name) {
        return Some(Refusal::Section);
    }
    if parent.at("port").int().zip(listener.get("port").and_then(Node::as_int)).is_some_and(|(one, other)| one != other)
    {
        return Some(Refusal::Port);
    }
    if !takes_kind(listener, parent.object().kind()) {
        return Some(Refusal::Kind);
    }
    let (namespace, allowed) = (near.namespace(id), listener.dig(&["allowedRoutes", "namespaces"]));
    if near.cluster.is_placed(id) {
        match allowed.map_or("", |allowed| allowed.str_at("from")) {
            "" | "Same" if near.cluster.is_placed(gateway) && near.namespace(gateway) != namespace => {
                return Some(Refusal::Namespace);
            }
            "Selector" if !may_select(near, allowed?.get("selector")?, namespace) => return Some(Refusal::Labels),
            _ => {}
        }
    }
    let (hostname, mut hostnames) =
        (listener.str_at("hostname"), parent.root().at("spec").at("hostnames").items().peekable());
    let takes_host =
        hostname.is_empty() || hostnames.peek().is_none() || hostnames.any(|it| overlap(hostname, it.text()));
    (!takes_host).then_some(Refusal::Hostname)
}

fn takes_kind(listener: Node<'_>, kind: &str) -> bool {
    if let Some(kinds) = listener.dig(&["allowedRoutes", "kinds"]).filter(|kinds| kinds.len() > 0) {
        return kinds.items().any(|listed| listed.str_at("kind") == kind);
    }
    match listener.str_at("protocol") {
        "HTTP" | "HTTPS" => matches!(kind, "HTTPRoute" | "GRPCRoute"),
        "TLS" => matches!(kind, "TLSRoute" | "TCPRoute"),
        "TCP" => kind == "TCPRoute",
        "UDP" => kind == "UDPRoute",
        _ => true,
    }
}

fn may_select(near: &Neighbours<'_>, label_selector: Node<'_>, namespace: &str) -> bool {
    if is_unfilled(&label_selector.to_json().to_string().replace('{', "")) {
        return true;
    }
    let rendered = near.named(("", "Namespace"), "", namespace);
    if rendered.is_empty() {
        let mut keys = selector::keys(label_selector);
        return keys.any(|key| key != NAME_LABEL) || selector::matches_with(label_selector, |_| Some(namespace));
    }
    rendered.iter().any(|(_, object)| {
        selector::matches_with(label_selector, |key| match key {
            NAME_LABEL => Some(namespace),
            _ => object.root().dig(&["metadata", "labels", key])?.as_str(),
        })
    })
}

fn describe<'a>(
    namespace: &str,
    parent: Cursor<'a>,
    refusal: Refusal,
    (id, gateway): &Neighbour,
    listener: Node<'_>,
) -> (Cursor<'a>, Fault) {
    let (subject, name) = (gateway.identity(), listener.str_at("name"));
    let of_each = |key| {
        let listeners = listener.parent().into_iter().flat_map(Node::items);
        let mut values: Vec<_> = listeners.filter_map(|it| it.get(key)).map(Node::spelling).collect();
        values.dedup();
        some_of(values.into_iter())
    };
    let (field, message, help, reason) = match refusal {
        Refusal::Section => {
            let field = parent.at("sectionName");
            let message = format!("{subject} has no listener called {}", field.shown());
            (field, message, format!("its listeners are {}", of_each("name")), "NoMatchingParent")
        }
        Refusal::Port => {
            let field = parent.at("port");
            let message = format!("{subject} has no such listener on port {}", field.shown());
            let port = listener.get("port").map_or("", Node::spelling);
            (field, message, format!("the listener {name:.80} is on port {port:.20}"), "NoMatchingParent")
        }
        Refusal::Kind => {
            let message = format!("{subject} takes no {} there", parent.object().kind());
            let help = format!("look at the `protocol` and `allowedRoutes.kinds` of the listener {name:.80}");
            (parent, message, help, "NotAllowedByListeners")
        }
        Refusal::Namespace | Refusal::Labels => {
            let help = match refusal {
                Refusal::Labels => format!("give the Namespace the labels that the listener {name:.80} selects"),
                _ => format!("set `allowedRoutes.namespaces.from` of the listener {name:.80} to `All` or `Selector`"),
            };
            (
                parent,
                format!("{subject} takes no routes from the namespace {namespace:.80}"),
                help,
                "NotAllowedByListeners",
            )
        }
        Refusal::Hostname => {
            let help = format!("the listener {name:.80} serves only {:.120}", listener.str_at("hostname"));
            let message = format!("{subject} serves none of the route's hostnames");
            (parent.root().at("spec").at("hostnames"), message, help, "NoMatchingListenerHostname")
        }
    };
    let fault = Fault::new(&ROUTE, message).help(help).more_help(&format!("it would refuse the route ({reason})"));
    (field, fault.related("the listener", Some(*id), listener.path_from(gateway.root()).key("name")))
}
