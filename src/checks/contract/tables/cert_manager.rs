//! cert-manager's annotations on Ingresses and Gateways, and its CA injector.

use super::super::site::{INGRESS, Metadata, OBJECT, ReadAt};
use super::super::terms::{Controller, known, term};
use super::super::types::ValueRule::{Code, Duration, Int, List, Or, Trimmed, Word};
use super::super::types::{BadValue, Checked, INT, ValueRule, require, require_form};
use crate::checks::Cursor;
use crate::checks::api::KEY_USAGES;
use crate::text::syntax::go::{self, HOUR, MINUTE};

const ISSUER: &str = "cert-manager.io/issuer";
const CLUSTER_ISSUER: &str = "cert-manager.io/cluster-issuer";
const NO_CERTIFICATE: &str = "cert-manager makes no Certificate";

const ENTRANCE: ReadAt =
    ReadAt { is_home: |site| site.is(&["Ingress", "Gateway"]), home: "an Ingress or Gateway", ..INGRESS };
const ISSUED: ReadAt = ReadAt { is_home: is_issued, is_trap: |_| false, ..ENTRANCE };
const CA_HOLDERS: &[&str] =
    &["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", "CustomResourceDefinition"];
const INJECTED: ReadAt = ReadAt { is_home: |site| site.is(CA_HOLDERS), is_trap: |_| false, ..OBJECT };

pub const USAGE: ValueRule = Word(KEY_USAGES);
pub const PERCENTAGE: ValueRule = Int(1, 99);
pub const DEFAULT_LIFETIME: i64 = 2160 * HOUR;

pub static CERT_MANAGER: Controller = Controller {
    rule: &rule!(
        "contract/cert-manager",
        Error,
        "cert-manager refuses an annotation or a Certificate.",
        "With a bad value on an Ingress or Gateway, no Certificate is created or updated. Durations are Go's, so \
        90 days are `2160h`. `inject-ca-from` needs `namespace/name`, or no CA is injected. The webhook \
        refuses a Certificate for no name, or with a lifetime, a renewal or a key that does not fit.",
        annotated!(Ingress, "cert-manager.io/cluster-issuer: public\n    cert-manager.io/duration"),
        "90d",
        "2160h"
    ),
    domains: &["cert-manager.io"],
    terms: &[
        term("issuer cluster-issuer", &ENTRANCE, Code(issuer), NO_CERTIFICATE),
        term("duration", &ISSUED, Duration(HOUR, i64::MAX), NO_CERTIFICATE),
        term("renew-before", &ISSUED, Duration(5 * MINUTE, i64::MAX), NO_CERTIFICATE),
        term("renew-before-percentage", &ISSUED, PERCENTAGE, NO_CERTIFICATE),
        term("private-key-size", &ISSUED, INT, NO_CERTIFICATE),
        term("revision-history-limit", &ISSUED, Int(1, i32::MAX as i64), NO_CERTIFICATE),
        term("usages", &ISSUED, List(&Trimmed(&USAGE)), NO_CERTIFICATE),
        term("private-key-algorithm", &ISSUED, Word(&["RSA", "ECDSA", "Ed25519"]), NO_CERTIFICATE),
        term("private-key-encoding", &ISSUED, Word(&["PKCS1", "PKCS8"]), NO_CERTIFICATE),
        term("private-key-rotation-policy", &ISSUED, Word(&["Never", "Always"]), NO_CERTIFICATE),
        term(
            "inject-ca-from inject-ca-from-secret",
            &INJECTED,
            Or("none", &Code(namespaced_name)),
            "no CA is injected",
        ),
        known("issuer-kind issuer-group issuer-name common-name"),
    ],
    across: Some(across),
};

fn is_issued(site: Metadata<'_>) -> bool {
    (ENTRANCE.is_home)(site)
        && [ISSUER, CLUSTER_ISSUER, "kubernetes.io/tls-acme"].into_iter().any(|key| site.annotation(key).is_some())
}

fn issuer(name: &str) -> Checked {
    require(!name.is_empty(), || {
        BadValue::new("the issuer's name is empty").help("name an issuer, or remove the annotation")
    })
}

fn namespaced_name(text: &str) -> Checked {
    let is_pair = text.split_once('/').is_some_and(|(namespace, name)| !namespace.is_empty() && !name.is_empty());
    require_form(is_pair, text, "of the form namespace/name", "put the namespace and a slash before the name")
}

fn across(site: Metadata<'_>) {
    if !is_issued(site) {
        return;
    }
    let refuse = |field: Cursor<'_>, what: &str, help: &str| {
        field.report(BadValue::not(field.text(), what).help(help).into_fault(CERT_MANAGER.rule, NO_CERTIFICATE));
    };
    let exclusive = [
        (CLUSTER_ISSUER, ISSUER),
        (CLUSTER_ISSUER, "cert-manager.io/issuer-kind"),
        (CLUSTER_ISSUER, "cert-manager.io/issuer-group"),
        ("cert-manager.io/renew-before", "cert-manager.io/renew-before-percentage"),
    ];
    for (first, second) in exclusive {
        if let Some((other, field)) = site.annotation(first).zip(site.annotation(second)) {
            let flaw = BadValue::new(format!("{second} cannot be used with {first}")).help("remove one of the two");
            let fault = flaw.into_fault(CERT_MANAGER.rule, NO_CERTIFICATE);
            field.report(fault.related("the other one", None, other.path()));
        }
    }

    let lifetime =
        site.annotation("cert-manager.io/duration").map_or(Some(DEFAULT_LIFETIME), |field| go::duration(field.text()));
    if let Some(field) = site.annotation("cert-manager.io/renew-before")
        && let Some((before, lifetime)) = go::duration(field.text()).zip(lifetime)
        && before >= lifetime
        && lifetime >= HOUR
    {
        let help = "keep it below `cert-manager.io/duration`, which is 2160h by default";
        refuse(field, "shorter than the certificate's lifetime", help);
    }

    let Some(field) = site.annotation("cert-manager.io/private-key-size") else { return };
    let Some(size) = go::int(field.text()) else { return };
    let algorithm = site.annotation("cert-manager.io/private-key-algorithm").map_or("RSA", Cursor::text);
    if let Err(flaw) = key_size(algorithm, size) {
        field.report(flaw.into_fault(CERT_MANAGER.rule, NO_CERTIFICATE));
    }
}

pub fn key_size(algorithm: &str, size: i64) -> Checked {
    let (fits, help) = match algorithm {
        "RSA" => ((2048..=8192).contains(&size), "write 2048 to 8192, or set another algorithm"),
        "ECDSA" => ([256, 384, 521].contains(&size), "write 256, 384 or 521"),
        _ => return Ok(()),
    };
    require(fits, || BadValue::new(format!("{size} is not the size of an {algorithm} key")).help(help))
}
