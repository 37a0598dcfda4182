//! Object metadata, which every kind has but judges a little differently.

use super::formats::{
    DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, Format, LABEL_KEY, LABEL_VALUE, PATH_SEGMENT, QUALIFIED_NAME, in_any_case,
};
use super::{CONFLICT, INVALID, LABEL, NAME, REQUIRED};
use crate::checks::Cursor;
use crate::common::model::Fault;
use crate::kubernetes::defaults::NAME_LABEL;
use crate::kubernetes::schema::builtin;
use crate::text::syntax::names::{self, shape};

const ANNOTATION_BYTES: usize = 256 << 10;
/// What the server keeps of a `generateName`, and a stand-in for what it adds.
const GENERATED_PREFIX: usize = 58;
const GENERATED_SUFFIX: &str = "xxxxx";

static ANNOTATION_KEY: Format = Format {
    rule: &LABEL,
    what: "a valid annotation key",
    check: |key| in_any_case(key, names::qualified_name),
    ..QUALIFIED_NAME
};

pub static BUILTIN_FINALIZER: Format = Format {
    rule: &NAME,
    what: "a valid finalizer",
    help: "name it under a domain of yours, like example.com/cleanup",
    check: |name| {
        names::qualified_name(name)?;
        let is_standard = matches!(name, "kubernetes" | "orphan" | "foregroundDeletion");
        shape(is_standard || name.contains('/'), "it has no domain")
    },
};

pub fn check(root: Cursor<'_>) {
    let (group, kind) = (root.object().group(), root.object().kind());
    if matches!(group, "authentication.k8s.io" | "authorization.k8s.io") {
        // Reviews are questions to the server: they are never stored and have no name.
        return;
    }
    let metadata = root.at("metadata");
    let is_namespaced = builtin::is_namespaced(group, kind);
    // The server makes up a name for a LimitRange that has none.
    if metadata.at("name").is_zero() && metadata.at("generateName").is_zero() && (group, kind) != ("", "LimitRange") {
        metadata.at("name").refuse(&REQUIRED, "the object has no name", "set metadata.name");
    }
    name(metadata, name_format(root, group, kind));
    // The server ignores the namespace of a cluster-wide object. A custom resource's scope is in its
    // definition, so its namespace is checked along with its schema.
    metadata.at("namespace").optional().when(is_namespaced == Some(true)).format(&DNS_LABEL);
    for (key, value) in metadata.at("labels").entries() {
        // The server overwrites this label with the name.
        if (key, kind, group) != (NAME_LABEL, "Namespace", "") {
            label(key, value);
        }
    }
    annotations(metadata.at("annotations"));
    owners(metadata.at("ownerReferences"));
    let is_builtin = is_namespaced.is_some();
    let needs_domain = is_builtin && finalizers_need_a_domain(group, kind);
    finalizers(metadata.at("finalizers"), if needs_domain { &BUILTIN_FINALIZER } else { &QUALIFIED_NAME });
    metadata.at("generation").if_set().when(is_builtin && keeps_generation(root, group, kind)).at_least(0);
}

fn name_format(root: Cursor<'_>, group: &str, kind: &str) -> &'static Format {
    match (group, kind) {
        ("", "Service") if !root.since(36) => &DNS_1035_LABEL,
        ("", "Service" | "Namespace") | ("apps", "StatefulSet") => &DNS_LABEL,
        ("", "Event")
        | ("rbac.authorization.k8s.io" | "policy" | "apiregistration.k8s.io", _)
        | ("certificates.k8s.io", "CertificateSigningRequest" | "ClusterTrustBundle")
        | ("networking.k8s.io", "IPAddress")
        | ("coordination.k8s.io", "LeaseCandidate") => &PATH_SEGMENT,
        // OpenShift serves these itself, with names such as `system:admin`.
        _ if group.ends_with(".openshift.io") => &PATH_SEGMENT,
        _ => &DNS_SUBDOMAIN,
    }
}

fn finalizers_need_a_domain(group: &str, kind: &str) -> bool {
    let is_lenient = matches!(
        group.trim_end_matches(".k8s.io"),
        "policy" | "node" | "coordination" | "admissionregistration" | "apiregistration" | "apiextensions"
    );
    !is_lenient && (group, kind) != ("", "Event")
}

/// Whether a written `generation` gets as far as validation. Other kinds start it at 1.
fn keeps_generation(root: Cursor<'_>, group: &str, kind: &str) -> bool {
    match (group.trim_end_matches(".k8s.io"), kind) {
        ("", "Pod") => !root.since(33),
        ("", "PodTemplate" | "ReplicationController") => false,
        ("autoscaling", _) => !root.since(37),
        ("" | "rbac.authorization" | "storage" | "node" | "coordination" | "apiregistration" | "events", _) => true,
        _ => matches!(
            kind,
            "ControllerRevision"
                | "CertificateSigningRequest"
                | "ResourceClaim"
                | "ResourceClaimTemplate"
                | "IPAddress"
                | "ServiceCIDR"
        ),
    }
}

fn name(metadata: Cursor<'_>, format: &Format) {
    let (name, prefix) = (metadata.at("name"), metadata.at("generateName"));
    name.optional().format(format);
    prefix.optional().test(|prefix| {
        let mut checked = name_prefix(prefix.text(), format.check);
        if name.is_zero() {
            checked = checked.and((format.check)(&generated_name(prefix.text())));
        }
        let flaw = checked.err()?;
        Some(Fault::new(&NAME, format!("{} cannot start a name: {flaw}", prefix.shown())).help(format.help))
    });
}

/// Checks a text that may end in `-` because more follows. The server then overlooks the
/// character before the dash too.
pub fn name_prefix(text: &str, check: fn(&str) -> names::Checked) -> names::Checked {
    match text.len().checked_sub(2).and_then(|end| text.get(..end)) {
        Some(start) if text.ends_with('-') => check(text).or_else(|_| check(&format!("{start}a"))),
        _ => check(text),
    }
}

fn generated_name(prefix: &str) -> String {
    format!("{}{GENERATED_SUFFIX}", &prefix[..prefix.floor_char_boundary(GENERATED_PREFIX)])
}

/// The name that the object will have and the field that gives it, for kinds that derive other names from it.
/// `None` if the name is not valid in itself.
pub fn final_name(root: Cursor<'_>) -> Option<(Cursor<'_>, String)> {
    let (field, name) = match (root.at("metadata").at("name"), root.at("metadata").at("generateName")) {
        (name, prefix) if name.is_zero() && !prefix.is_zero() => (prefix, generated_name(prefix.text())),
        (name, _) => (name, name.text().into()),
    };
    names::dns_subdomain(&name).is_ok().then_some((field, name))
}

/// The metadata of a template, of which only labels and annotations count.
pub fn template(metadata: Cursor<'_>) {
    labels(metadata.at("labels"));
    annotations(metadata.at("annotations"));
}

pub fn labels(labels: Cursor<'_>) {
    for (key, value) in labels.entries() {
        label(key, value);
    }
}

fn label(key: &str, value: Cursor<'_>) {
    value.key_is(key, &LABEL_KEY);
    value.optional().format(&LABEL_VALUE);
}

pub fn annotations(annotations: Cursor<'_>) {
    annotations.keys_are(&ANNOTATION_KEY);
    let size: usize = annotations.entries().map(|(key, value)| key.len() + value.text().len()).sum();
    if size > ANNOTATION_BYTES {
        let message = format!("the annotations hold {size} bytes and the limit is {ANNOTATION_BYTES}");
        annotations.refuse(&LABEL, message, "move large values to a ConfigMap");
    }
}

fn finalizers(finalizers: Cursor<'_>, format: &Format) {
    for finalizer in finalizers.items() {
        finalizer.required().format(format);
    }
    let has = |name| finalizers.items().any(|finalizer| finalizer.text() == name);
    if has("orphan") && has("foregroundDeletion") {
        finalizers.refuse(&CONFLICT, "the finalizers orphan and foregroundDeletion contradict each other", "keep one");
    }
}

fn owners(owners: Cursor<'_>) {
    let mut first_controller = None;
    for owner in owners.items() {
        let has_version = |field: Cursor<'_>| !field.text().ends_with('/') && field.text().matches('/').count() < 2;
        owner.at("apiVersion").required().must(has_version, "must end in a version", "write it like apps/v1");
        for field in ["kind", "name", "uid"] {
            owner.at(field).required();
        }
        if (owner.at("apiVersion").text(), owner.at("kind").text()) == ("v1", "Event") {
            owner.at("kind").refuse(&INVALID, "an Event cannot own an object", "remove this owner");
        }
        let controller = owner.at("controller");
        if controller.is_true() {
            // The server drops an entry that repeats another exactly.
            let identity = ["apiVersion", "kind", "name", "uid"].map(|field| owner.at(field).text());
            let reference = (identity, owner.at("blockOwnerDeletion").bool());
            let is_another = *first_controller.get_or_insert(reference) != reference;
            controller.if_set().forbidden_if(is_another, "on more than one owner");
        }
    }
}
