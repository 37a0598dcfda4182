//! ResourceClaim and ResourceClaimTemplate.

use super::{ATTRIBUTE_NAME, MOST_ITEMS, attribute_name, configuration, is_v1beta1, selectors};
use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format, LABEL_KEY, LABEL_VALUE};
use crate::checks::api::metadata;
use crate::checks::api::seen::Seen;
use crate::text::syntax::names::shape;

static FULL_ATTRIBUTE_NAME: Format =
    Format { check: |name| attribute_name(name).and(shape(name.contains('/'), "it has no domain")), ..ATTRIBUTE_NAME };

/// A request's name, and that of one of its alternatives.
type RequestName<'a> = (&'a str, Option<&'a str>);

pub fn claim_template(spec: Cursor<'_>) {
    let template = spec.at("metadata");
    metadata::template(template);
    for (_, field) in template.entries().filter(|(name, _)| !matches!(*name, "labels" | "annotations")) {
        field.optional().forbidden("in a template");
    }
    claim(spec.at("spec"));
}

pub fn claim(spec: Cursor<'_>) {
    let devices = spec.at("devices");
    let (requests, mut known) = (devices.at("requests"), Seen::new());
    requests.if_set().max_items(MOST_ITEMS);
    requests.items().for_each(|item| request(item, &mut known));
    devices.at("constraints").if_set().max_items(MOST_ITEMS).each(|constraint| {
        references(constraint.at("requests"), requests, &known);
        match ["matchAttribute", "distinctAttribute"].into_iter().find_map(|field| constraint.at(field).present()) {
            Some(attribute) => _ = attribute.required().format(&FULL_ATTRIBUTE_NAME),
            None => constraint.lacks_one_of(&["matchAttribute", "distinctAttribute"]),
        }
    });
    devices.at("config").if_set().max_items(MOST_ITEMS).each(|item| {
        references(item.at("requests"), requests, &known);
        configuration(item);
    });
}

fn references<'a>(list: Cursor<'a>, requests: Cursor<'a>, known: &Seen<RequestName<'a>>) {
    let mut seen = Seen::new();
    list.if_set().max_items(MOST_ITEMS).each(|reference| {
        let name = reference.text();
        if known.contains(name.split_once('/').map_or((name, None), |(request, part)| (request, Some(part)))) {
            reference.if_set().unique(&mut seen);
        } else {
            reference.refers_to_nothing("request", requests.items().map(|request| request.at("name").text()));
        }
    });
}

fn request<'a>(request: Cursor<'a>, known: &mut Seen<RequestName<'a>>) {
    let (name, alternatives) = (request.at("name"), request.at("firstAvailable"));
    let is_new = known.insert((name.text(), None));
    name.required().format(&DNS_LABEL).distinct(|_| is_new);
    let (exact, marker) =
        if is_v1beta1(request) { (request, "deviceClassName") } else { (request.at("exactly"), "exactly") };
    if alternatives.is_zero() && request.at(marker).is_zero() {
        return request.lacks_one_of(&[marker, "firstAvailable"]);
    }
    if alternatives.is_zero() {
        return exact_request(exact);
    }
    request.at(marker).optional().forbidden("together with firstAvailable");
    alternatives.if_set().max_items(8);
    for alternative in alternatives.items() {
        let is_new = known.insert((name.text(), Some(alternative.at("name").text())));
        alternative.at("name").required().format(&DNS_LABEL).distinct(|_| is_new);
        exact_request(alternative);
    }
}

fn exact_request(request: Cursor<'_>) {
    request.at("deviceClassName").required().format(&DNS_SUBDOMAIN);
    selectors(request.at("selectors"));
    let (mode, count) = (request.at("allocationMode"), request.at("count"));
    mode.optional().one_of(&["ExactCount", "All"]);
    count.optional().forbidden_if(mode.text() == "All", "when allocationMode is All").at_least(1);
    request.at("tolerations").items().for_each(toleration);
}

fn toleration(toleration: Cursor<'_>) {
    toleration.at("key").optional().format(&LABEL_KEY);
    let operator = toleration.at("operator");
    operator.optional().one_of(&["Equal", "Exists"]);
    let value = toleration.at("value").optional();
    value.forbidden_if(operator.text() == "Exists", "when operator is Exists").format(&LABEL_VALUE);
    toleration.at("effect").optional().one_of(super::slices::effects(toleration));
}
