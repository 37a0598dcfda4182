//! The forms of text and number that many fields share.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;

use super::{INVALID, LABEL, NAME};
use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, Rule, Suggestion};
use crate::text::syntax::names::{self, Checked, Flaw, shape};

pub struct Format {
    pub rule: &'static Rule,
    /// Completes "x is not".
    pub what: &'static str,
    pub help: &'static str,
    pub check: fn(&str) -> Checked,
}

impl Format {
    /// What is wrong with a text. It is shown, so it must not be a Secret's value.
    pub fn fault(&self, text: &str) -> Option<Fault> {
        let flaw = (self.check)(text).err()?;
        Some(Fault::new(self.rule, format!("{} is not {}: {flaw}", quoted(text), self.what)).help(self.help))
    }
}

pub static DNS_LABEL: Format = Format {
    rule: &NAME,
    what: "a valid name",
    help: "use at most 63 lower-case letters, digits and '-', with a letter or digit at each end",
    check: names::dns_label,
};

pub static DNS_1035_LABEL: Format = Format {
    rule: &NAME,
    what: "a valid name",
    help: "use at most 63 lower-case letters, digits and '-', start with a letter and do not end with '-'",
    check: names::dns_1035_label,
};

pub static DNS_SUBDOMAIN: Format = Format {
    rule: &NAME,
    what: "a valid name",
    help: "use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end",
    check: names::dns_subdomain,
};

pub static PATH_SEGMENT: Format = Format {
    rule: &NAME,
    what: "a valid name",
    help: "a name becomes part of a URL: leave out '/' and '%'",
    check: names::path_segment,
};

pub static QUALIFIED_NAME: Format = Format {
    rule: &NAME,
    what: "a valid qualified name",
    help: "use at most 63 letters, digits, '-', '_' and '.', after an optional prefix such as example.com/",
    check: names::qualified_name,
};

pub static LABEL_KEY: Format = Format { rule: &LABEL, what: "a valid label key", ..QUALIFIED_NAME };

pub static LABEL_VALUE: Format = Format {
    rule: &LABEL,
    what: "a valid label value",
    help: "use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end",
    check: names::label_value,
};

pub static PORT_NAME: Format = Format {
    rule: &NAME,
    what: "a valid port name",
    help: "use at most 15 lower-case letters, digits and '-'; write a port number without quotes",
    check: names::port_name,
};

pub static CONFIG_KEY: Format = Format {
    rule: &NAME,
    what: "a valid data key",
    help: "use letters, digits, '-', '_' and '.'; a volume's items can map a key to any path",
    check: names::config_key,
};

pub static CSI_DRIVER: Format = Format {
    rule: &NAME,
    what: "a valid driver name",
    help: "use a domain name of at most 63 characters, such as disk.csi.example.com",
    check: |name| names::at_most(name, 63).and_then(|()| in_any_case(name, names::dns_subdomain)),
};

pub static DOMAIN_PREFIXED_PATH: Format = Format {
    rule: &NAME,
    what: "a path under a domain",
    help: "write it like example.com/controller",
    check: |text| {
        let (domain, path) = text.split_once('/').ok_or(Flaw::Shape("it has no '/'"))?;
        shape(!domain.is_empty() && !path.is_empty(), "it needs text on both sides of the '/'")?;
        names::dns_subdomain(domain)?;
        names::made_of(path, usize::MAX, |byte| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte))
    },
};

pub static IP: Format = Format {
    rule: &INVALID,
    what: "an IP address",
    help: "write an address such as 192.0.2.1 or 2001:db8::1",
    check: |text| address(text).map(drop),
};

pub static ROUTABLE_IP: Format = Format {
    rule: &INVALID,
    what: "an address that pods can reach",
    help: "write an IP address that is not unspecified, loopback or link-local",
    check: |text| {
        let address = address(text)?;
        let is_link_local = names::is_link_local(address) || names::is_link_local_multicast(address);
        shape(!address.is_unspecified(), "it is the unspecified address")?;
        shape(!address.is_loopback(), "it is a loopback address")?;
        shape(!is_link_local, "it is link-local")
    },
};

pub static CIDR: Format = Format {
    rule: &INVALID,
    what: "an address range",
    help: "write a range such as 192.0.2.0/24; a single address ends in /32 or /128",
    check: |text| {
        shape(text.contains('/'), "it has no prefix length")?;
        shape(names::parse_cidr(text).is_some(), "its address or prefix length is malformed")
    },
};

/// Programs disagree on what leading zeros, IPv4-mapped addresses and host bits in a range mean.
/// New fields refuse them, and from Kubernetes 1.36 the old ones do too.
pub static STRICT_IP: Format = Format { check: |text| address(text).and(unambiguous(text)).map(drop), ..IP };

pub static STRICT_CIDR: Format = Format {
    help: "write the first address of the range, without leading zeros, as in 192.0.2.0/24",
    check: |text| {
        (CIDR.check)(text)?;
        let (first, length) = text.split_once('/').unwrap_or_default();
        shape(length == "0" || !length.starts_with('0'), "its prefix length has a leading zero")?;
        let range = IpNet::new(unambiguous(first)?, length.parse().unwrap_or_default());
        shape(range.is_ok_and(|range| range == range.trunc()), "it has bits set beyond the prefix length")
    },
    ..CIDR
};

/// The form of an address in a field that predates the strict forms.
pub fn ip(at: Cursor<'_>) -> &'static Format {
    if at.since(36) { &STRICT_IP } else { &IP }
}

/// The same for a range.
pub fn cidr(at: Cursor<'_>) -> &'static Format {
    if at.since(36) { &STRICT_CIDR } else { &CIDR }
}

pub static PATH_WITHOUT_BACKSTEPS: Format = Format {
    rule: &INVALID,
    what: "an allowed path",
    help: "write the path without '..'",
    check: |path| shape(path.split('/').all(|step| step != ".."), "it steps up with '..'"),
};

pub static RELATIVE_PATH: Format = Format {
    help: "write a relative path that does not lead upward",
    check: |path| shape(!path.starts_with('/'), "it is absolute").and((PATH_WITHOUT_BACKSTEPS.check)(path)),
    ..PATH_WITHOUT_BACKSTEPS
};

pub const PORTS: RangeInclusive<i64> = 1..=65535;
pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

fn address(text: &str) -> Result<IpAddr, Flaw> {
    names::parse_ip(text).ok_or(Flaw::Shape("it is neither IPv4 nor IPv6"))
}

fn unambiguous(text: &str) -> Result<IpAddr, Flaw> {
    let address: IpAddr = text.parse().map_err(|_| Flaw::Shape("it has leading zeros"))?;
    shape(address.to_canonical() == address, "it is an IPv4-mapped IPv6 address").and(Ok(address))
}

/// Applies a lower-case rule to a text whose case does not matter.
pub fn in_any_case(text: &str, check: fn(&str) -> Checked) -> Checked {
    check(text).or_else(|_| check(&text.to_lowercase()))
}

/// A port number that must be given.
pub fn port(field: Cursor<'_>) {
    field.required().range(PORTS);
}

/// A port number or name that must be given.
pub fn port_or_name(field: Cursor<'_>) {
    field.required().range(PORTS).test(|field| {
        let text = field.str()?;
        let fault = PORT_NAME.fault(text)?;
        Some(if text.parse::<u16>().is_ok() { fault.help(Suggestion::Unquote) } else { fault })
    });
}

/// An optional count, or a percentage such as `25%`. Returns the number, if there is a valid one.
pub fn count_or_percent(field: Cursor<'_>) -> Option<i64> {
    let percent = |field: Cursor<'_>| {
        let digits = field.str()?.strip_suffix('%')?;
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| digits.parse().unwrap_or(i64::MAX))
    };
    let is_valid = |field: Cursor<'_>| field.str().is_none() || percent(field).is_some();
    let help = "write a number without quotes, or a percentage such as 25%";
    let field = field.if_set().at_least(0).must(is_valid, "must be a count or a percentage", help).passed()?;
    field.int().or_else(|| percent(field))
}

/// The same, up to 100%.
pub fn share(field: Cursor<'_>) -> Option<i64> {
    let amount = count_or_percent(field)?;
    let fits = |field: Cursor<'_>| field.str().is_none() || amount <= 100;
    field.if_set().must(fits, "cannot exceed 100%", "use a percentage from 0% to 100%").passed().and(Some(amount))
}
