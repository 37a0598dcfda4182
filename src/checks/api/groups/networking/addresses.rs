//! IPAddress and ServiceCIDR, which take addresses in their one canonical spelling.

use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_SUBDOMAIN, Format, PATH_SEGMENT, STRICT_CIDR, STRICT_IP};
use crate::checks::api::seen::Seen;
use crate::syntax::names::{Checked, parse_ip, shape};

pub static CANONICAL_IP: Format = Format { check: |text| (STRICT_IP.check)(text).and(canonical(text)), ..STRICT_IP };

static CANONICAL_CIDR: Format = Format { check: |text| (STRICT_CIDR.check)(text).and(canonical(text)), ..STRICT_CIDR };

fn canonical(text: &str) -> Checked {
    let address = text.split_once('/').map_or(text, |(address, _)| address);
    let is_canonical = parse_ip(address).is_some_and(|parsed| parsed.to_string() == address);
    shape(is_canonical, "it is not in its shortest, lower-case form")
}

pub fn ip_address(root: Cursor<'_>) {
    let metadata = root.at("metadata");
    metadata.at("name").optional().format(&CANONICAL_IP);
    metadata.at("generateName").optional().format(&CANONICAL_IP);
    root.at("spec").at("parentRef").required().then(|parent| {
        parent.at("group").optional().format(&DNS_SUBDOMAIN);
        parent.at("resource").required().format(&PATH_SEGMENT);
        parent.at("namespace").optional().format(&PATH_SEGMENT);
        parent.at("name").required().format(&PATH_SEGMENT);
    });
}

pub fn service_cidr(spec: Cursor<'_>) {
    let mut families = Seen::new();
    spec.at("cidrs").required().max_items(2).each(|range| {
        let is_first_of_family = |range: Cursor<'_>| families.insert(range.text().contains(':'));
        let help = "give one IPv4 range, one IPv6 range, or one of each";
        range.required().format(&CANONICAL_CIDR).must(is_first_of_family, "must be of the other family", help);
    });
}
