//! Certificates and keys that must be PEM.

use super::data::is_vault_reference;
use crate::checks::Cursor;
use crate::common::model::{Fault, Rule, Severity};
use crate::text::syntax::go::decode_base64;

pub static RULE: Rule = Rule {
    id: "value/pem",
    severity: Severity::Error,
    summary: "A TLS Secret or a `caBundle` does not hold PEM.",
    explanation: "The API server checks only that the value is base64. No TLS connection can be made with it, and a \
        CustomResourceDefinition with such a bundle is never established. The usual causes are a dummy such as \
        `Cg==`, and text that was encoded twice. Leave `caBundle` out if a controller injects it. A dummy that \
        something is likely to overwrite is a warning.",
    failing: "apiVersion: v1\nkind: Secret\nmetadata:\n  name: web-tls\ntype: kubernetes.io/tls\n\
        stringData:\n  tls.crt: certificate goes here\n  tls.key: \"\"\n",
    passing: "apiVersion: v1\nkind: Secret\nmetadata:\n  name: web-tls\ntype: kubernetes.io/tls\n\
        stringData:\n  tls.crt: |\n    -----BEGIN CERTIFICATE-----\n    MIIBCg==\n    -----END CERTIFICATE-----\n  tls.key: \"\"\n",
};

const CERTIFICATE: &str = "CERTIFICATE";

pub fn tls_secret(root: Cursor<'_>) {
    if root.at("type").text() != "kubernetes.io/tls" {
        return;
    }
    for (key, label) in [("tls.crt", CERTIFICATE), ("tls.key", "PRIVATE KEY")] {
        let plain = root.at("stringData").at(key).present().map(|field| (field, Some(field.text().to_owned())));
        let (field, text) = plain.unwrap_or_else(|| (root.at("data").at(key), text_of(root.at("data").at(key).text())));
        // An empty value is the usual way to let a controller fill the Secret.
        let is_filled_later = |text: &String| text.trim().is_empty() || is_vault_reference(text);
        if let Some(text) = text.filter(|text| !is_filled_later(text) && !holds(text, label)) {
            let fault = Fault::new(&RULE, format!("{key} holds no {} in PEM form", label.to_lowercase()));
            field.report(fault.help(remedy(&text, label, "no TLS server can load it; put the whole PEM file here")));
        }
    }
}

pub fn ca_bundle(holder: Cursor<'_>) {
    let field = holder.at("caBundle");
    let Some(text) = text_of(field.text()).filter(|text| !text.is_empty() && !holds(text, CERTIFICATE)) else { return };
    let mut annotations = holder.root().at("metadata").at("annotations").entries();
    let is_injected = annotations.any(|(key, _)| key.contains("/inject-"));
    let is_definition = holder.object().kind() == "CustomResourceDefinition";
    if is_injected && !is_definition {
        return;
    }
    // Many webhook servers write their own bundle over a blank one when they start.
    let may_be_overwritten = is_injected || (!is_definition && text.trim().is_empty());
    let consequence = match (is_definition, is_injected) {
        (true, true) => "applying it again over the injected bundle is refused; leave caBundle out",
        (true, false) => "the definition is never established; put the CA here, or leave caBundle out",
        (false, _) => "the API server cannot call the service with it; put the CA here, or leave caBundle out",
    };
    let fault =
        Fault::new(&RULE, "caBundle holds no certificate in PEM form").help(remedy(&text, CERTIFICATE, consequence));
    field.report(if may_be_overwritten { fault.severity(Severity::Warning) } else { fault });
}

fn text_of(encoded: &str) -> Option<String> {
    decode_base64(encoded).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn remedy(text: &str, label: &str, otherwise: &'static str) -> &'static str {
    let is_encoded = text_of(text).is_some_and(|inner| holds(&inner, label));
    if is_encoded { "it is encoded in base64 once too often" } else { otherwise }
}

/// Whether the text has a block whose label ends so. As in Go, its first and last line must start a line.
fn holds(text: &str, label: &str) -> bool {
    let is_edge = |line: &str, edge| {
        let found = line.strip_prefix(edge).and_then(|line| line.trim_end().strip_suffix("-----"));
        found.is_some_and(|found| found.ends_with(label))
    };
    let mut lines = text.lines();
    lines.any(|line| is_edge(line, "-----BEGIN ")) && lines.any(|line| is_edge(line, "-----END "))
}
