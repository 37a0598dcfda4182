//! Environment variables, and the downward API that they share with volumes.

use super::mounts::{self, Backing, Volumes};
use super::subject::Pod;
use crate::checks::Cursor;
use crate::checks::api::formats::{CONFIG_KEY, DNS_SUBDOMAIN, Format, PATH_WITHOUT_BACKSTEPS, in_any_case};
use crate::checks::api::resources::{HUGE_PAGES, quantity};
use crate::checks::api::{NAME, metadata};
use crate::text::syntax::names::{self, shape};
use crate::text::syntax::quantity::Quantity;

const SOURCES: &[&str] = &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

const CONTAINER_RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];

static VARIABLE: Format = Format {
    rule: &NAME,
    what: "a valid variable name",
    help: "use printable ASCII characters other than '='",
    check: |name| names::made_of(name, usize::MAX, |byte| matches!(byte, b' '..=b'~') && byte != b'='),
};

static OLD_VARIABLE: Format = Format {
    help: "before Kubernetes 1.32, use letters, digits, '_', '-' and '.', and do not start with a digit",
    check: |name| {
        names::made_of(name, usize::MAX, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))?;
        shape(!name.as_bytes()[0].is_ascii_digit(), "it starts with a digit")?;
        shape(name != "." && !name.starts_with(".."), "it may not be '.' or start with '..'")
    },
    ..VARIABLE
};

/// The server checks the name in an `envFrom` entry as if it were a prefix.
static SOURCE_NAME: Format =
    Format { check: |name| metadata::name_prefix(name, names::dns_subdomain), ..DNS_SUBDOMAIN };

pub fn check<'a>(container: Cursor<'a>, volumes: &Volumes<'a>, pod: Pod<'a>) {
    let name_format = if container.since(32) { &VARIABLE } else { &OLD_VARIABLE };
    for variable in container.at("env").items() {
        variable.at("name").required().format(name_format);
        variable.at("valueFrom").if_set().then(|source| value_from(source, variable, volumes, pod));
    }
    for source in container.at("envFrom").items() {
        source.at("prefix").optional().format(name_format);
        if let Some((_, reference)) = source.exactly_one_of(&["configMapRef", "secretRef"]) {
            reference.at("name").required().format(&SOURCE_NAME);
        }
    }
}

fn value_from<'a>(source: Cursor<'a>, variable: Cursor<'a>, volumes: &Volumes<'a>, pod: Pod<'a>) {
    let sources = if source.since(35) { SOURCES } else { &SOURCES[..SOURCES.len() - 1] };
    let Some((kind, reference)) = source.exactly_one_of(sources) else { return };
    source.if_set().forbidden_if(!variable.at("value").is_zero(), "next to value");
    match kind {
        "fieldRef" => field_ref(reference, POD_FIELDS),
        "resourceFieldRef" => resource_field_ref(reference),
        "fileKeyRef" => {
            reference.at("key").required().format(&VARIABLE);
            let name = reference.at("volumeName");
            let is_empty_dir = mounts::look_up(name, volumes, pod).is_none_or(|backing| backing == Backing::EmptyDir);
            let help = "have an init container write the file to one";
            name.if_set().must(|_| is_empty_dir, "must be an emptyDir volume", help);
            reference.at("path").required().format(&PATH_WITHOUT_BACKSTEPS);
        }
        _ => {
            reference.at("name").required().format(&DNS_SUBDOMAIN);
            reference.at("key").required().format(&CONFIG_KEY);
        }
    }
}

/// A reference to one of `fields`, or to a single label or annotation.
pub fn field_ref(reference: Cursor<'_>, fields: &[&str]) {
    reference.at("apiVersion").optional().one_of(&["v1"]);
    let path = reference.at("fieldPath");
    let is_key = match path.text().strip_suffix("']").and_then(|text| text.split_once("['")) {
        Some(("metadata.labels", key)) => names::qualified_name(key).is_ok(),
        Some(("metadata.annotations", key)) => in_any_case(key, names::qualified_name).is_ok(),
        _ => {
            // `spec.host` is an old name of `spec.nodeName`.
            let is_old_name = path.text() == "spec.host" && fields.contains(&"spec.nodeName");
            path.required().when(!is_old_name).one_of(fields);
            return;
        }
    };
    path.if_set().must(|_| is_key, "must name a valid key", "write it like metadata.labels['example.com/tier']");
}

pub fn resource_field_ref(reference: Cursor<'_>) {
    let resource = reference.at("resource");
    let name = resource.text().strip_prefix("limits.").or(resource.text().strip_prefix("requests."));
    resource.required().when(!name.is_some_and(|name| name.starts_with(HUGE_PAGES))).one_of(CONTAINER_RESOURCES);

    let divisor = reference.at("divisor");
    let Some(value) = quantity(divisor).filter(|value| *value != Quantity::ZERO) else { return };
    if name == Some("cpu") {
        let is_unit =
            value == Quantity::from_int(1) || (Some(value) == Quantity::parse("1m") && !has_exponent(divisor));
        divisor.if_set().must(|_| is_unit, "must be a unit of cpu", "use 1 or 1m");
    } else {
        // The server compares how it would print the value, and that keeps the author's notation.
        let base: i64 = if divisor.text().trim().ends_with('i') { 1024 } else { 1000 };
        let powers = if has_exponent(divisor) { 0..=0 } else { 0..=6 };
        let is_unit = powers.into_iter().any(|power| value == Quantity::from_int(base.pow(power)));
        divisor.if_set().must(|_| is_unit, "must be a unit of size", "use 1, or 1 with a suffix such as 1k or 1Mi");
    }
}

fn has_exponent(quantity: Cursor<'_>) -> bool {
    let text = quantity.text().trim();
    text.contains(['e', 'E']) && text.ends_with(|last: char| last.is_ascii_digit())
}
