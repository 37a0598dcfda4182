//! certificates.k8s.io. PEM is checked for its frame only: keys and signatures are not read.

use crate::checks::api::formats::{DNS_SUBDOMAIN, Format};
use crate::checks::api::seen::Seen;
use crate::checks::api::{INVALID, NAME};
use crate::checks::{Cursor, quoted};
use crate::text::syntax::go::decode_base64;
use crate::text::syntax::names::{self, Flaw, shape};

pub const KEY_USAGES: &[&str] = &[
    "signing",
    "digital signature",
    "content commitment",
    "key encipherment",
    "key agreement",
    "data encipherment",
    "cert sign",
    "crl sign",
    "encipher only",
    "decipher only",
    "any",
    "server auth",
    "client auth",
    "code signing",
    "email protection",
    "s/mime",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "timestamping",
    "ocsp signing",
    "microsoft sgc",
    "netscape sgc",
];

static SIGNER: Format = Format {
    rule: &NAME,
    what: "a valid signer name",
    help: "write it like example.com/signer",
    check: |name| {
        let (domain, path) = name.split_once('/').ok_or(Flaw::Shape("it has no '/'"))?;
        super::discovery::domain_name(domain)?;
        path.split('.').try_for_each(names::dns_subdomain)?;
        names::at_most(name, 571)?;
        shape(name != "kubernetes.io/legacy-unknown", "that signer is closed to new requests")
    },
};

pub fn signing_request(spec: Cursor<'_>) {
    spec.at("request").required().then(|request| {
        // Text that is not base64 has its own finding.
        let decoded = request.str().and_then(decode_base64);
        if decoded.is_some_and(|pem| !holds_pem(&String::from_utf8_lossy(&pem), "CERTIFICATE REQUEST")) {
            let help = "encode the whole output of `openssl req` with `base64 -w0`";
            request.refuse(&INVALID, "request does not hold a PEM certificate request", help);
        }
    });
    spec.at("signerName").required().format(&SIGNER);
    spec.at("expirationSeconds").if_set().at_least(600);
    let mut seen = Seen::new();
    spec.at("usages").required().each(|usage| _ = usage.required().one_of(KEY_USAGES).unique(&mut seen));
}

pub fn trust_bundle(root: Cursor<'_>) {
    let (spec, name) = (root.at("spec"), root.at("metadata").at("name"));
    spec.at("trustBundle").required().then(|bundle| {
        if !holds_pem(bundle.text(), "CERTIFICATE") {
            bundle.refuse(&INVALID, "trustBundle holds no PEM certificate", "paste the PEM text itself, not base64");
        }
    });
    if spec.at("signerName").is_zero() {
        name.optional().format(&DNS_SUBDOMAIN);
    } else if let Some(signer) = spec.at("signerName").if_set().format(&SIGNER).passed() {
        let prefix = format!("{}:", signer.text().replace('/', ":"));
        let is_under_signer =
            |name: Cursor<'_>| name.text().strip_prefix(&prefix).is_some_and(|rest| names::dns_subdomain(rest).is_ok());
        let help = format!("start it with {}, and go on with a DNS name", quoted(&prefix));
        name.optional().must(is_under_signer, "must be derived from signerName", &help);
        let starts_with_signer = |start: Cursor<'_>| start.text().starts_with(&prefix);
        root.at("metadata").at("generateName").optional().must(starts_with_signer, "must start with signerName", &help);
    }
}

/// Whether the first PEM block has this label and a body of base64.
fn holds_pem(text: &str, label: &str) -> bool {
    let body = text.split_once("-----BEGIN ").and_then(|(_, block)| {
        let (body, end) = block.strip_prefix(label)?.strip_prefix("-----")?.split_once("-----END ")?;
        let after = end.strip_prefix(label)?.strip_prefix("-----")?;
        after.lines().next().is_none_or(|rest| rest.trim().is_empty()).then_some(body)
    });
    body.and_then(|body| decode_base64(&body.replace([' ', '\t'], ""))).is_some_and(|der| !der.is_empty())
}
