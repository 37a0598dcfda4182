//! ResourceSlice and DeviceTaintRule: what drivers and administrators say about devices.

use super::{ATTRIBUTE_NAME, MOST_ITEMS, is_v1beta1};
use crate::checks::Cursor;
use crate::checks::api::formats::{CSI_DRIVER, DNS_LABEL, DNS_SUBDOMAIN, Format, QUALIFIED_NAME};
use crate::checks::api::pod::taint;
use crate::checks::api::resources::quantity;
use crate::checks::api::seen::Seen;
use crate::checks::api::{CONFLICT, INVALID, REQUIRED, selector};
use crate::text::syntax::names::{self, shape};

const NODE_CHOICES: &[&str] = &["nodeName", "nodeSelector", "allNodes"];

static POOL_NAME: Format = Format {
    what: "a valid pool name",
    check: |name| names::at_most(name, 253).and_then(|()| name.split('/').try_for_each(names::dns_subdomain)),
    ..DNS_SUBDOMAIN
};

static VERSION: Format = Format {
    rule: &INVALID,
    what: "a semantic version",
    help: "write it like 1.2.3",
    check: |text| shape(semver::Version::parse(text).is_ok(), "it is not MAJOR.MINOR.PATCH"),
};

pub fn slice(spec: Cursor<'_>) {
    spec.at("driver").required().format(&CSI_DRIVER);
    let pool = spec.at("pool");
    pool.at("name").required().format(&POOL_NAME);
    pool.at("generation").if_set().at_least(0);
    pool.at("resourceSliceCount").required().at_least(1);

    // Before 1.36 the server drops the fields of partitionable devices.
    let per_device = spec.at("perDeviceNodeSelection").if_set().when(spec.since(36));
    let is_per_device = per_device.must(Cursor::is_true, "can only be true", "remove it").passed().is_some();
    if is_per_device {
        no_nodes(spec, "with perDeviceNodeSelection");
    } else {
        nodes(spec);
    }
    let mut names = Seen::new();
    spec.at("devices").if_set().max_items(128).each(|item| {
        item.at("name").required().format(&DNS_LABEL).unique(&mut names);
        let fields = if is_v1beta1(item) { item.at("basic") } else { item };
        device(fields);
        if is_per_device {
            nodes(fields);
        } else if spec.since(36) {
            no_nodes(fields, "without perDeviceNodeSelection");
        }
    });
    if spec.since(36) {
        let sets =
            spec.at("sharedCounters").if_set().forbidden_if(spec.at("devices").is_set(), "together with devices");
        sets.max_items(8).then(|sets| counter_sets(sets, "name"));
    }
}

fn nodes(holder: Cursor<'_>) {
    // In v1beta1 an empty name and `false` mean unset.
    let is_lenient = is_v1beta1(holder);
    let is_choice = |field: &str| {
        NODE_CHOICES.contains(&field) && !(is_lenient && holder.entry(field).is_some_and(Cursor::is_zero))
    };
    match holder.sole(is_choice) {
        Some(("nodeName", name)) => _ = name.required().format(&DNS_SUBDOMAIN),
        Some(("allNodes", all)) => _ = all.if_set().must(Cursor::is_true, "can only be true", "remove it"),
        Some((_, selector)) => {
            selector::node_selector(selector);
            selector.at("nodeSelectorTerms").if_set().max_items(1);
        }
        None => holder.lacks_one_of(NODE_CHOICES),
    }
}

fn no_nodes(holder: Cursor<'_>, circumstance: &str) {
    for field in NODE_CHOICES {
        holder.at(field).if_set().forbidden(circumstance);
    }
}

fn device(device: Cursor<'_>) {
    let (attributes, capacity) = (device.at("attributes"), device.at("capacity"));
    if attributes.len() + capacity.len() > MOST_ITEMS {
        device.refuse(&INVALID, "the device has too many attributes and capacities", "use at most 32 in all");
    }
    attributes.keys_are(&ATTRIBUTE_NAME);
    capacity.keys_are(&ATTRIBUTE_NAME);
    for (_, attribute) in attributes.entries() {
        // Every field of an attribute is one of its possible types.
        if attribute.sole(|_| true).is_none() {
            attribute.lacks_one_of(&["string", "int", "bool", "version"]);
        }
        attribute.at("string").if_set().max_length(64);
        attribute.at("version").if_set().max_length(64).format(&VERSION);
    }
    if !device.since(36) {
        return;
    }
    device.at("taints").if_set().max_items(16).each(|item| taint(item, effects(item)));
    device.at("consumesCounters").if_set().max_items(2).then(|sets| counter_sets(sets, "counterSet"));
    let is_shared = device.at("allowMultipleAllocations").is_true();
    for (_, amount) in capacity.entries() {
        let policy = amount.at("requestPolicy").if_set().forbidden_if(!is_shared, "without allowMultipleAllocations");
        policy.then(|policy| request_policy(policy, amount.at("value")));
    }
    binding_conditions(device);
}

fn binding_conditions(device: Cursor<'_>) {
    let lists = [device.at("bindingConditions"), device.at("bindingFailureConditions")];
    if lists.into_iter().all(Cursor::is_zero) {
        return;
    }
    let mut seen = Seen::new();
    for list in lists {
        list.required().max_items(4).each(|name| _ = name.required().format(&QUALIFIED_NAME).unique(&mut seen));
    }
}

fn counter_sets(sets: Cursor<'_>, name_field: &'static str) {
    let mut names = Seen::new();
    for set in sets.items() {
        set.at(name_field).required().format(&DNS_LABEL).unique(&mut names);
        let counters = set.at("counters");
        counters.if_set().max_items(MOST_ITEMS).then(|counters| counters.keys_are(&DNS_LABEL));
        if counters.len() == 0 {
            counters.refuse(&REQUIRED, "the set has no counters", "add one, or remove the set");
        }
    }
}

pub fn effects(any: Cursor<'_>) -> &'static [&'static str] {
    if any.since(35) { &["NoSchedule", "NoExecute", "None"] } else { &["NoSchedule", "NoExecute"] }
}

pub fn taint_rule(spec: Cursor<'_>) {
    let selector = spec.at("deviceSelector");
    selector.at("driver").if_set().format(&CSI_DRIVER);
    selector.at("pool").if_set().format(&POOL_NAME);
    selector.at("device").if_set().format(&DNS_LABEL);
    taint(spec.at("taint"), effects(spec));
}

/// How much of a shared device's capacity one claim may take.
fn request_policy(policy: Cursor<'_>, capacity: Cursor<'_>) {
    let (values, range, default) = (policy.at("validValues"), policy.at("validRange"), policy.at("default"));
    if values.is_zero() && !range.is_set() {
        return;
    }
    default.required();
    range.if_set().forbidden_if(!values.is_zero(), "together with validValues").then(|range| {
        let (least, most) = (range.at("min"), range.at("max"));
        least.required();
        in_order(least, default);
        in_order(default, most);
        in_order(if most.is_set() { most } else { least }, capacity);
    });
    values.optional().max_items(10).then(|values| {
        for (smaller, larger) in values.items().zip(values.items().skip(1)) {
            let is_larger = |larger| quantity(smaller).zip(quantity(larger)).is_none_or(|(before, own)| before < own);
            larger.if_set().must(is_larger, "must be above the value before it", "list each value once, rising");
        }
        values.items().for_each(|value| in_order(value, capacity));
        if quantity(default).is_some_and(|amount| !values.items().any(|value| quantity(value) == Some(amount))) {
            default.refuse(&INVALID, "default is not among validValues", "use one of them");
        }
    });
}

fn in_order(smaller: Cursor<'_>, larger: Cursor<'_>) {
    if quantity(smaller).zip(quantity(larger)).is_some_and(|(smaller, larger)| smaller > larger) {
        let message =
            format!("{} is {}, above the {} of {}", smaller.name(), smaller.shown(), larger.name(), larger.shown());
        smaller.refuse(&CONFLICT, message, "keep min, default, max and the capacity in that order");
    }
}
