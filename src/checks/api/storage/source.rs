//! The storage systems that both a pod and a PersistentVolume can name.

use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_LABEL, Format, PATH_WITHOUT_BACKSTEPS};
use crate::checks::api::{INVALID, NAME};
use crate::text::syntax::names::shape;

const HOST_PATH_TYPES: &[&str] =
    &["Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"];

static ISCSI_NAME: Format = Format {
    rule: &NAME,
    what: "an iSCSI name",
    help: "write iqn.YYYY-MM.DOMAIN:NAME, or eui. and 16 digits, or naa. and 32",
    check: |name| shape(is_iscsi_name(name), "it has none of the three forms"),
};

static FLEX_OPTION: Format = Format {
    rule: &NAME,
    what: "an allowed option",
    help: "use a prefix of your own",
    check: |key| {
        let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
        shape(!domain.ends_with(".kubernetes.io") && !domain.ends_with(".k8s.io"), "its domain belongs to Kubernetes")
    },
};

static REGISTRY: Format = Format {
    rule: &INVALID,
    what: "a list of registries",
    help: "write HOST:PORT pairs with commas between them",
    check: |list| shape(list.split(',').all(is_host_and_port), "an entry is not a host and a port"),
};

fn required_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "glusterfs" => &["endpoints", "path"],
        "hostPath" => &["path"],
        "iscsi" => &["targetPortal", "iqn"],
        "nfs" => &["server", "path"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["registry", "volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    }
}

pub fn source(kind: &str, source: Cursor<'_>) {
    for field in required_fields(kind) {
        source.at(field).required();
    }
    let secret_is_named = || source.at("secretRef").if_set().then(|secret| _ = secret.at("name").required());
    match kind {
        "hostPath" => {
            source.at("path").optional().format(&PATH_WITHOUT_BACKSTEPS);
            source.at("type").optional().one_of(HOST_PATH_TYPES);
        }
        "nfs" => {
            let is_absolute = |path: Cursor| path.text().starts_with('/');
            source.at("path").optional().must(is_absolute, "must be absolute", "start it with '/'");
        }
        "awsElasticBlockStore" | "gcePersistentDisk" => _ = source.at("partition").optional().range(0..=255),
        "azureDisk" => azure_disk(source),
        "cinder" => secret_is_named(),
        "fc" => fibre_channel(source),
        "flexVolume" => source.at("options").keys_are(&FLEX_OPTION),
        "flocker" => {
            either(source, ["datasetName", "datasetUUID"]);
            let has_no_slash = |name: Cursor| !name.text().contains('/');
            source.at("datasetName").optional().must(has_no_slash, "cannot contain '/'", "remove it");
        }
        "iscsi" => iscsi(source),
        "quobyte" => {
            source.at("registry").optional().format(&REGISTRY);
            source.at("tenant").optional().max_length(64);
        }
        "storageos" => {
            source.at("volumeName").optional().format(&DNS_LABEL);
            source.at("volumeNamespace").optional().format(&DNS_LABEL);
            secret_is_named();
        }
        _ => {}
    }
}

/// Exactly one of two fields has to hold something.
fn either(source: Cursor<'_>, fields: [&'static str; 2]) {
    if source.sole(|field| fields.iter().any(|choice| *choice == field && !source.at(choice).is_zero())).is_none() {
        source.lacks_one_of(&fields);
    }
}

fn azure_disk(disk: Cursor<'_>) {
    disk.at("cachingMode").if_set().one_of(&["None", "ReadOnly", "ReadWrite"]);
    disk.at("kind").if_set().one_of(&["Shared", "Dedicated", "Managed"]);
    let start = if disk.at("kind").text() == "Managed" { "/subscriptions/" } else { "https://" };
    let help = "a Managed disk's starts with /subscriptions/, any other's with https://";
    disk.at("diskURI").optional().must(|uri| uri.text().starts_with(start), "does not suit the disk's kind", help);
}

fn fibre_channel(source: Cursor<'_>) {
    either(source, ["targetWWNs", "wwids"]);
    if !source.at("targetWWNs").is_zero() {
        source.at("lun").required().range(0..=255);
    }
}

fn iscsi(source: Cursor<'_>) {
    source.at("iqn").optional().format(&ISCSI_NAME);
    source.at("initiatorName").if_set().format(&ISCSI_NAME);
    source.at("lun").optional().range(0..=255);
    if source.at("chapAuthDiscovery").is_true() || source.at("chapAuthSession").is_true() {
        source.at("secretRef").required();
    }
}

fn is_iscsi_name(name: &str) -> bool {
    let is_id = |rest: &str, length: usize| {
        rest.len() == length + 1 && rest.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric())
    };
    match name.split_at_checked(3) {
        Some(("eui", rest)) => is_id(rest, 16),
        Some(("naa", rest)) => is_id(rest, 32),
        Some(("iqn", rest)) => is_dated_name(rest).unwrap_or_default(),
        _ => false,
    }
}

/// `.2001-04.com.example:disk`
fn is_dated_name(text: &str) -> Option<bool> {
    let (date, rest) = text.split_at_checked(9)?;
    let (authority, name) = rest.split_once(':')?;
    let fits = |(byte, form): (u8, u8)| byte == form || (form == b'0' && byte.is_ascii_digit());
    let is_date = date.bytes().zip(".0000-00.".bytes()).all(fits);
    let is_authority = authority.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let is_name = !name.contains(|c: char| ",;*&$|".contains(c) || c.is_ascii_whitespace());
    Some(is_date && is_authority && is_name && !authority.is_empty() && !name.is_empty())
}

/// Whether Go's `net.SplitHostPort` can split it.
fn is_host_and_port(text: &str) -> bool {
    text.rsplit_once(':').is_some_and(|(host, port)| {
        let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) => !inner.contains(['[', ']']),
            None => !host.contains([':', '[', ']']),
        };
        is_host && !port.contains(['[', ']'])
    })
}
