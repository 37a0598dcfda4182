//! IPAddress and ServiceCIDR, which take addresses in their one canonical spelling.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::checks::Cursor;
use crate::checks::api::formats::{CIDR, DNS_SUBDOMAIN, Format, IP, PATH_SEGMENT};
use crate::checks::api::seen::Seen;
use crate::syntax::names::{Checked, Flaw, shape};

const AMBIGUOUS: Flaw = Flaw::Shape("it has a leading zero, or wraps IPv4 in IPv6");
const NOT_CANONICAL: &str = "it is not in its shortest, lower-case form";

static CANONICAL_IP: Format = Format {
    check: |text| (IP.check)(text).and_then(|()| shape(unambiguous(text)?.to_string() == text, NOT_CANONICAL)),
    ..IP
};

/// A range that every program reads alike.
pub static STRICT_CIDR: Format = Format {
    help: "write the first address of the range, without leading zeros, as in 192.0.2.0/24",
    check: |text| strict_range(text).map(drop),
    ..CIDR
};

static CANONICAL_CIDR: Format = Format { check: canonical_range, ..STRICT_CIDR };

fn unambiguous(text: &str) -> Result<IpAddr, Flaw> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address).ok_or(AMBIGUOUS)
}

fn strict_range(text: &str) -> Result<IpNet, Flaw> {
    (CIDR.check)(text)?;
    let (address, length) = text.split_once('/').ok_or(AMBIGUOUS)?;
    let length = length.parse().ok().filter(|_| length == "0" || !length.starts_with('0')).ok_or(AMBIGUOUS)?;
    let range = IpNet::new(unambiguous(address)?, length).map_err(|_| AMBIGUOUS)?;
    shape(range == range.trunc(), "its address is not the first of the range").and(Ok(range))
}

fn canonical_range(text: &str) -> Checked {
    shape(strict_range(text)?.to_string() == text, NOT_CANONICAL)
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
