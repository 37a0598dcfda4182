//! Whether a Certificate of cert-manager is valid for the name that it is served under.

use super::hosts::{self, covers, overlap};
use super::neighbours::{Neighbour, Neighbours};
use super::rules::CERTIFICATE;
use crate::checks::Cursor;
use crate::checks::facts::{Fact, hash};
use crate::checks::links::{self, Kind};
use crate::common::model::{Fault, ObjectId, SAMPLE_PREFIX};
use crate::common::show::text::some_of;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

/// Whether an object names a Certificate of the scope, or the Secret of one. It reads no object.
pub fn is_named_by(near: &Neighbours<'_>, id: ObjectId) -> bool {
    let index = &near.cluster.index;
    index.facts(id).iter().any(|fact| {
        let Fact::Wants { kind, namespace, name, .. } = fact else { return false };
        let mut found = index.find(kind, namespace.unwrap_or_else(|| hash(index.namespace(id))), name);
        found.any(|row| index.identity(row.object).kind() == "Certificate")
    })
}

pub fn of_webhooks(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let injected = root.object().annotation("cert-manager.io/inject-ca-from").and_then(|it| it.split_once('/'));
    let Some((namespace, name)) = injected else { return };
    let injected = near.named(("cert-manager.io", "Certificate"), namespace, name);
    // A CA's own Certificate says nothing of the names that it signs.
    if injected.is_empty()
        || injected.iter().any(|it| names(it).next().is_none())
        || !near.are_certain(id, injected[0].0)
    {
        return;
    }
    let paths = ["webhooks[].clientConfig.service", "spec.conversion.webhook.clientConfig.service", "spec.service"];
    let mut hosts = Vec::new();
    for service in paths.iter().flat_map(|path| links::follow(root.object().root(), path)) {
        let Some(namespace) = service.get("namespace").and_then(Node::as_str) else { continue };
        let all = near.all("Certificate", namespace);
        let host = format!("{}.{namespace}.svc", service.str_at("name"));
        let beside = all.for_host(&host, |it| names(it).map(hosts::key).collect());
        if !hosts.contains(&host) && !injected.iter().chain(beside).flat_map(names).any(|name| covers(name, &host)) {
            let symptom = "the API server would not trust the Service, and its requests would fail";
            root.to(service).at("name").report(lacks(&injected[0], &host, symptom));
        }
        hosts.push(host);
    }
}

pub fn of_ingress(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    for tls in root.at("spec").at("tls").items() {
        let Some(certificates) = issued(near, near.namespace(id), tls.at("secretName").text()) else { continue };
        tls.at("hosts").items().for_each(|host| serves(&certificates, host));
    }
}

/// An Ingress whose `tls` lists a host that it does not serve, and lacks one that it does.
pub fn of_ingress_rules(root: Cursor<'_>) {
    if root.object().kind() != "Ingress" {
        return;
    }
    let served = root.at("spec").at("rules").items().map(|rule| rule.at("host").text());
    let listed = root.at("spec").at("tls").items().flat_map(|tls| tls.at("hosts").items());
    let is_listed = |host: &str| listed.clone().any(|it| overlap(it.text(), host));
    if let Some(host) =
        served.clone().find(|host| !host.is_empty() && !host.contains(SAMPLE_PREFIX) && !is_listed(host))
        && let Some(stray) = listed.clone().find(|it| !served.clone().any(|host| overlap(it.text(), host)))
    {
        let message = format!("`tls` lists {}, but a rule serves {host:.200}", stray.shown());
        let help =
            "write the same host in both places\nthe host would be served with another certificate, or with none";
        stray.report(Fault::new(&CERTIFICATE, message).help(help));
    }
}

pub fn of_listeners(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    for listener in root.at("spec").at("listeners").items() {
        let mut certificates = Vec::new();
        for reference in listener.at("tls").at("certificateRefs").items() {
            let (group, kind) = (reference.at("group").text(), reference.at("kind").text_or("Secret"));
            // The API knows only Secrets, though an implementation may add a kind of its own group.
            if group.is_empty() != (kind == "Secret") && kind != "ConfigMap" && group != "core" {
                let fault = Fault::new(&CERTIFICATE, "the listener's certificate is not a Secret of the core group");
                reference
                    .report(fault.help(
                        "leave out `group` and `kind`\nthe listener would not be served (InvalidCertificateRef)",
                    ));
            }
            let namespace = reference.at("namespace").text_or(near.namespace(id));
            certificates.push(issued(near, namespace, reference.at("name").text()));
        }
        if let Some(known) = certificates.into_iter().collect::<Option<Vec<_>>>() {
            serves(&known.concat(), listener.at("hostname"));
        }
    }
}

/// The Certificates that make a Secret, unless there are none or something else makes it too.
fn issued(near: &Neighbours<'_>, namespace: &str, secret: &str) -> Option<Vec<Neighbour>> {
    let rows = near.cluster.index.find(Kind::Secret, hash(namespace), hash(secret));
    let makers: Vec<_> = rows.filter_map(|row| near.load(row.object)).collect();
    (!makers.is_empty() && makers.iter().all(|(_, maker)| maker.kind() == "Certificate")).then_some(makers)
}

fn serves(certificates: &[Neighbour], host: Cursor<'_>) {
    let Some((first, text)) = certificates.first().zip(host.str()) else { return };
    let fits = |name| if text.starts_with('*') { overlap(name, text) } else { covers(name, text) };
    if !certificates.iter().flat_map(names).any(fits) {
        host.report(lacks(first, text, "clients would refuse the certificate"));
    }
}

/// Public issuers copy the common name among the DNS names; Go's clients read only the latter.
fn names((_, certificate): &Neighbour) -> impl Iterator<Item = &str> {
    let spec = certificate.root().get("spec").filter(|spec| !spec.is_true_at("isCA") || spec.get("dnsNames").is_some());
    let common =
        spec.map(|spec| spec.str_at("commonName")).filter(|name| name.contains('.') && !name.ends_with(".svc"));
    spec.into_iter().flat_map(|spec| spec.items_at("dnsNames")).map(Node::spelling).chain(common)
}

fn lacks(certificate: &Neighbour, host: &str, symptom: &str) -> Fault {
    let listed: Vec<_> = names(certificate).collect();
    let help = format!("add it to `dnsNames`, which has {}\n{symptom}", some_of(listed.into_iter()));
    let fault =
        Fault::new(&CERTIFICATE, format!("{} is not valid for {host:.200}", certificate.1.identity())).help(help);
    fault.related("its names", Some(certificate.0), FieldPath::of(&["spec", "dnsNames"]))
}
