//! What cert-manager's webhook refuses of a Certificate.

use super::super::spec::Spec;
use super::super::tables::cert_manager::{CERT_MANAGER, DEFAULT_LIFETIME, PERCENTAGE, USAGE, key_size};
use super::super::types::ValueRule::{Code, Duration, Int, Or, Word};
use super::super::types::{BadValue, Checked, require, require_form};
use crate::checks::Cursor;
use crate::text::syntax::go::{self, HOUR, MINUTE};
use crate::text::syntax::names;

pub static SPEC: Spec = Spec {
    group: "cert-manager.io",
    kinds: &["Certificate"],
    rule: CERT_MANAGER.rule,
    consequence: "cert-manager's webhook refuses the Certificate",
    fields: &[
        ("spec.duration", Duration(HOUR, i64::MAX)),
        ("spec.renewBefore", Duration(5 * MINUTE, i64::MAX)),
        ("spec.renewBeforePercentage", PERCENTAGE),
        ("spec.revisionHistoryLimit", Int(1, i32::MAX as i64)),
        ("spec.secretName", Code(secret_name)),
        ("spec.commonName", Code(common_name)),
        ("spec.ipAddresses[]", Code(address)),
        ("spec.emailAddresses[]", Code(email)),
        ("spec.usages[]", USAGE),
        ("spec.privateKey.algorithm", Or("", &Word(&["RSA", "ECDSA", "Ed25519"]))),
    ],
    across,
};

fn secret_name(text: &str) -> Checked {
    require_form(
        names::dns_subdomain(text).is_ok(),
        text,
        "the name of a Secret",
        "use lower-case letters, digits, - and .",
    )
}

fn common_name(text: &str) -> Checked {
    require(text.len() <= 64, || {
        BadValue::new(format!("a common name of {} bytes is above 64", text.len()))
            .help("put the name under `dnsNames` only")
    })
}

fn address(text: &str) -> Checked {
    require_form(names::parse_ip(text).is_some(), text, "an IP address", "a host's name belongs under `dnsNames`")
}

fn email(text: &str) -> Checked {
    require_form(text.contains('@') && !text.ends_with('>'), text, "a bare e-mail address", "write only name@domain")
}

fn across(spec: Cursor<'_>) {
    let names = ["commonName", "literalSubject", "dnsNames", "uris", "emailAddresses", "ipAddresses", "otherNames"];
    if spec.is_map() && names.into_iter().all(|field| spec.at(field).is_zero()) {
        let flaw = BadValue::new("the certificate is for no name")
            .help("set `dnsNames`, or another name such as `commonName`");
        spec.at("dnsNames").report(flaw.into_fault(SPEC.rule, SPEC.consequence).omission());
    }
    if !spec.at("literalSubject").is_zero() && !spec.at("commonName").is_zero() {
        SPEC.refuse(spec.at("commonName"), "commonName cannot be used with literalSubject", "put the CN in the latter");
    }
    let (issuer, kind) = (spec.at("issuerRef"), spec.at("issuerRef").at("kind"));
    if matches!(issuer.at("group").text(), "" | "cert-manager.io")
        && !matches!(kind.text(), "" | "Issuer" | "ClusterIssuer")
    {
        let help = "write Issuer or ClusterIssuer, or set the `group` of an external issuer";
        SPEC.refuse(kind, format!("{} is no issuer of cert-manager", kind.shown()), help);
    }
    renewal(spec);
    let algorithm = spec.at("privateKey").at("algorithm").text_or("RSA");
    if let Some(size) = spec.at("privateKey").at("size").int().filter(|size| *size > 0) {
        SPEC.judge(spec.at("privateKey").at("size"), |_| key_size(algorithm, size));
    }
    let signature = spec.at("signatureAlgorithm");
    if !signature.is_zero() && !signature.text().contains(algorithm) {
        let help = "choose one for the key's algorithm, which is RSA by default";
        SPEC.refuse(signature, format!("{} does not sign with a key of {algorithm:.20}", signature.shown()), help);
    }
    for (key, field) in spec.at("secretTemplate").at("annotations").entries() {
        if key.starts_with("cert-manager.io/") && key != "cert-manager.io/allow-direct-injection" {
            SPEC.refuse(field, "cert-manager keeps the annotations of its domain to itself", "remove it");
        }
    }
    for store in ["jks", "pkcs12"].into_iter().filter_map(|format| spec.at("keystores").at(format).present()) {
        if store.at("password").is_set() != store.at("passwordSecretRef").at("name").is_zero() {
            SPEC.refuse(store, "a keystore needs exactly one password", "set `passwordSecretRef` or `password`");
        }
    }
}

fn renewal(spec: Cursor<'_>) {
    let (before, percentage) = (spec.at("renewBefore"), spec.at("renewBeforePercentage"));
    if before.is_set() && percentage.is_set() {
        return SPEC.refuse(
            percentage,
            "renewBeforePercentage cannot be used with renewBefore",
            "remove one of the two",
        );
    }
    let lifetime = spec.at("duration").str().map_or(Some(DEFAULT_LIFETIME), go::duration).filter(|it| *it >= HOUR);
    if lifetime.zip(go::duration(before.text())).is_some_and(|(lifetime, before)| before >= lifetime) {
        let problem = format!("{} is not shorter than the certificate's lifetime", before.shown());
        SPEC.refuse(before, problem, "keep it below `duration`, which is 2160h by default");
    }
}
