//! discovery.k8s.io.

use super::networking::CANONICAL_IP;
use crate::checks::Cursor;
use crate::checks::api::formats::{
    DNS_LABEL, DNS_SUBDOMAIN, Format, LABEL_VALUE, PROTOCOLS, QUALIFIED_NAME, ROUTABLE_IP, ip,
};
use crate::checks::api::seen::Seen;
use crate::checks::api::{DUPLICATE, NAME};
use crate::text::syntax::names::{self, Checked, shape};

static FQDN: Format = Format {
    rule: &NAME,
    what: "a full domain name",
    help: "write it like db.example.com",
    check: |name| domain_name(name.strip_suffix('.').unwrap_or(name)),
};

/// Two or more DNS labels.
pub fn domain_name(name: &str) -> Checked {
    names::dns_subdomain(name)?;
    name.split('.').try_for_each(names::dns_label)?;
    shape(name.contains('.'), "its domain has no dot")
}

pub fn endpoint_slice(root: Cursor<'_>) {
    let address_type = root.at("addressType");
    address_type.required().one_of(&["IPv4", "IPv6", "FQDN"]);
    root.at("endpoints").if_set().max_items(1000).each(|item| endpoint(item, address_type.text()));
    let mut seen = Seen::new();
    root.at("ports").if_set().max_items(20_000).each(|port| {
        let name = port.at("name");
        name.optional().format(&DNS_LABEL).unique(&mut seen);
        if name.is_zero() && !seen.insert("") {
            name.refuse(&DUPLICATE, "two ports have no name", "give each port a name of its own");
        }
        port.at("protocol").if_set().one_of(PROTOCOLS);
        port.at("appProtocol").if_set().format(&QUALIFIED_NAME);
    });
}

fn endpoint(endpoint: Cursor<'_>, address_type: &str) {
    endpoint.at("addresses").required().max_items(100).each(|address| match address_type {
        "FQDN" => _ = address.required().format(&FQDN),
        "IPv4" | "IPv6" => {
            let is_of_family = |address: Cursor<'_>| {
                names::parse_ip(address.text()).is_none_or(|parsed| parsed.is_ipv4() == (address_type == "IPv4"))
            };
            let form = if address_type == "IPv6" && address.since(33) { &CANONICAL_IP } else { ip(address) };
            let help = "put each address family in an EndpointSlice of its own";
            let address = address.required().format(form).format(&ROUTABLE_IP);
            address.must(is_of_family, "must be of the slice's addressType", help);
        }
        _ => {}
    });
    endpoint.at("hostname").if_set().format(&DNS_LABEL);
    endpoint.at("nodeName").if_set().format(&DNS_SUBDOMAIN);
    hints(endpoint.at("hints").at("forZones"), &LABEL_VALUE);
    if endpoint.since(34) {
        hints(endpoint.at("hints").at("forNodes"), &DNS_SUBDOMAIN);
    }
}

fn hints(hints: Cursor<'_>, format: &Format) {
    let mut seen = Seen::new();
    hints.if_set().max_items(8).each(|hint| {
        let name = hint.at("name");
        let may_be_empty = (format.check)("").is_ok();
        if may_be_empty { name.if_set() } else { name.required() }.format(format).unique(&mut seen);
    });
}
