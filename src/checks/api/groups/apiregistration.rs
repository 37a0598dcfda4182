//! apiregistration.k8s.io.

use crate::checks::api::NAME;
use crate::checks::api::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN, PORTS};
use crate::checks::{Cursor, quoted};

pub fn api_service(root: Cursor<'_>) {
    let spec = root.at("spec");
    let version = spec.at("version").required().format(&DNS_1035_LABEL).passed();
    // Only the core API, `v1.`, has no group.
    let group = match spec.at("group") {
        group if group.is_zero() && spec.at("version").text() == "v1" => Some(group),
        group => group.required().format(&DNS_SUBDOMAIN).passed(),
    };
    if let Some((version, group)) = version.zip(group) {
        let expected = format!("{}.{}", version.text(), group.text());
        let metadata = root.at("metadata");
        for name in [metadata.at("name"), metadata.at("generateName")] {
            if !name.is_zero() && name.text() != expected {
                let help = format!("name it {}", quoted(&expected));
                name.refuse(&NAME, "an APIService is named after its version and group", help);
            }
        }
    }
    spec.at("groupPriorityMinimum").required().range(1..=20_000);
    spec.at("versionPriority").required().range(1..=1000);

    let (bundle, insecure) = (spec.at("caBundle"), spec.at("insecureSkipTLSVerify"));
    if let Some(service) = spec.at("service").present() {
        service.at("namespace").required();
        service.at("name").required();
        service.at("port").if_set().range(PORTS);
        insecure.optional().forbidden_if(!bundle.is_zero(), "together with caBundle");
    } else {
        bundle.optional().forbidden("without a service");
        insecure.optional().forbidden("without a service");
    }
}
