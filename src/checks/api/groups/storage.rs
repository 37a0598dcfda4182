//! storage.k8s.io.

use std::collections::BTreeSet;

use crate::checks::Cursor;
use crate::checks::api::formats::{CSI_DRIVER, DNS_SUBDOMAIN, Format, LABEL_KEY, QUALIFIED_NAME, in_any_case};
use crate::checks::api::resources::not_negative;
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::label_selector;
use crate::checks::api::storage::inline_volume_spec;
use crate::checks::api::{DUPLICATE, INVALID, REQUIRED};
use crate::text::syntax::names;

const PARAMETER_BYTES: usize = 256 << 10;

static PROVISIONER: Format =
    Format { what: "a valid driver name", check: |name| in_any_case(name, names::qualified_name), ..QUALIFIED_NAME };

pub fn storage_class(root: Cursor<'_>) {
    root.at("provisioner").required().format(&PROVISIONER);
    parameters(root.at("parameters"));
    root.at("reclaimPolicy").optional().one_of(&["Delete", "Retain"]);
    root.at("volumeBindingMode").if_set().one_of(&["Immediate", "WaitForFirstConsumer"]);
    let mut seen = BTreeSet::new();
    for term in root.at("allowedTopologies").items() {
        if term.at("matchLabelExpressions").required().passed().is_some() && !seen.insert(topology(term)) {
            term.refuse(&DUPLICATE, "the same topology is listed twice", "remove one of the two");
        }
    }
}

/// Checks a term, and returns the labels that it allows.
fn topology(term: Cursor<'_>) -> BTreeSet<(&str, &str)> {
    let (mut keys, mut labels) = (Seen::new(), BTreeSet::new());
    for expression in term.at("matchLabelExpressions").items() {
        let (key, mut values) = (expression.at("key"), Seen::new());
        key.required().format(&LABEL_KEY).unique(&mut keys);
        expression.at("values").required().each(|value| {
            value.if_set().unique(&mut values);
            labels.insert((key.text(), value.text()));
        });
    }
    labels
}

fn parameters(parameters: Cursor<'_>) {
    parameters.if_set().max_items(512);
    if let Some(entry) = parameters.entry("") {
        entry.refuse(&INVALID, "a parameter has an empty name", "name it, or remove it");
    }
    let size: usize = parameters.entries().map(|(key, value)| key.len() + value.text().len()).sum();
    if size > PARAMETER_BYTES {
        parameters.refuse(&INVALID, format!("the parameters hold {size} bytes"), "keep them within 256 KiB");
    }
}

pub fn volume_attributes_class(root: Cursor<'_>) {
    root.at("driverName").required().format(&PROVISIONER);
    let attributes = root.at("parameters");
    parameters(attributes);
    if attributes.len() == 0 {
        attributes.refuse(&REQUIRED, "the class has no parameters", "set at least one");
    }
}

pub fn volume_attachment(spec: Cursor<'_>) {
    spec.at("attacher").required().format(&CSI_DRIVER);
    spec.at("nodeName").required().format(&DNS_SUBDOMAIN);
    match spec.at("source").exactly_one_of(&["persistentVolumeName", "inlineVolumeSpec"]) {
        Some(("inlineVolumeSpec", volume)) => inline_volume_spec(volume),
        Some((_, name)) => _ = name.required().format(&DNS_SUBDOMAIN),
        None => {}
    }
}

pub fn csi_driver(spec: Cursor<'_>) {
    spec.at("fsGroupPolicy").if_set().one_of(&["ReadWriteOnceWithFSType", "File", "None"]);
    for mode in spec.at("volumeLifecycleModes").items() {
        mode.required().one_of(&["Persistent", "Ephemeral"]);
    }
    let (requests, mut audiences) = (spec.at("tokenRequests"), Seen::new());
    for request in requests.items() {
        let audience = request.at("audience");
        if !audiences.insert(audience.text()) {
            audience.refuse(&DUPLICATE, "two token requests have the same audience", "remove one of the two");
        }
        request.at("expirationSeconds").if_set().range(600..=1 << 32);
    }
    if spec.since(35) {
        spec.at("nodeAllocatableUpdatePeriodSeconds").if_set().at_least(10);
        spec.at("serviceAccountTokenInSecrets").if_set().forbidden_if(requests.is_zero(), "without tokenRequests");
    }
}

pub fn csi_node(spec: Cursor<'_>) {
    let mut drivers = Seen::new();
    for driver in spec.at("drivers").items() {
        driver.at("name").required().format(&CSI_DRIVER).unique(&mut drivers);
        driver.at("nodeID").required().max_length(256);
        driver.at("allocatable").at("count").if_set().at_least(0);
        driver.at("topologyKeys").unique_items(&LABEL_KEY);
    }
}

pub fn csi_storage_capacity(root: Cursor<'_>) {
    root.at("storageClassName").required().format(&DNS_SUBDOMAIN);
    label_selector(root.at("nodeTopology"));
    not_negative(root.at("capacity"));
}
