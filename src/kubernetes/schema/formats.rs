//! The values of `format` that the API server enforces in a custom resource, each as loosely or as
//! strictly as it does. It ignores any other, `int32` among them.

use std::net::IpAddr;

use chrono::{DateTime, FixedOffset, NaiveDate};

use crate::text::syntax::go::{self, SECOND};
use crate::text::syntax::go_regex::Pattern;
use crate::text::syntax::names;
use crate::text::syntax::url::Url;

#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// What to write.
    pub description: &'static str,
    test: fn(&str) -> bool,
}

const fn format(name: &'static str, description: &'static str, test: fn(&str) -> bool) -> Format {
    Format { name, description, test }
}

static FORMATS: [Format; 24] = [
    format("date-time", "a time such as 2030-01-31T12:00:00Z", is_date_time),
    format("date", "a date such as 2030-01-31", |text| date(text).is_some()),
    format("duration", "a duration such as 90s, 1h30m or 7d", |text| duration(text).is_some()),
    format("byte", "base64 on one line, with its padding", is_base64),
    format("password", "any text", |_| true),
    format("uri", "a URL with its scheme, or a path that starts with /", is_uri),
    format("email", "an address such as team@example.com", is_email),
    format("hostname", "a host name such as www.example.com", is_hostname),
    format("ipv4", "an address such as 10.0.0.1", |text| text.contains('.') && names::parse_ip(text).is_some()),
    format("ipv6", "an address such as fd00::1", |text| text.contains(':') && text.parse::<IpAddr>().is_ok()),
    format("cidr", "a network such as 10.0.0.0/16", |text| names::parse_cidr(text).is_some()),
    format("mac", "an address such as 02:00:5e:10:00:01", is_mac),
    format("uuid", "a UUID: 32 hexadecimal digits, grouped 8-4-4-4-12", is_uuid),
    format("uuid3", "a UUID of version 3", |text| is_uuid_with(text, "3", HEX)),
    format("uuid4", "a UUID of version 4", |text| is_uuid_with(text, "4", "[89abAB]")),
    format("uuid5", "a UUID of version 5", |text| is_uuid_with(text, "5", "[89abAB]")),
    format("bsonobjectid", "24 hexadecimal digits", |text| is_hex(text, 24)),
    format("isbn", "an ISBN with the right check digit", |text| is_isbn(text, 10) || is_isbn(text, 13)),
    format("isbn10", "an ISBN-10 with the right check digit", |text| is_isbn(text, 10)),
    format("isbn13", "an ISBN-13 with the right check digit", |text| is_isbn(text, 13)),
    format("creditcard", "a card number with the right check digit", is_card_number),
    format("ssn", "a number such as 123-45-6789", |text| matches(r"^\d{3}[- ]\d{2}[- ]\d{4}$", text)),
    format("hexcolor", "a colour such as #00ff00", |text| matches("^#?([[:xdigit:]]{3}){1,2}$", text)),
    format("rgbcolor", "a colour such as rgb(0, 255, 0)", is_rgb),
];

/// Enforced since Kubernetes 1.35, a release after they were added.
static NAME_FORMATS: [Format; 2] = [
    format("k8s-short-name", "at most 63 lower-case letters, digits and inner dashes", |text| {
        names::dns_label(text).is_ok()
    }),
    format("k8s-long-name", "a lower-case DNS name", |text| names::dns_subdomain(text).is_ok()),
];

impl Format {
    /// Dashes in the name do not count.
    pub fn named(name: &str, minor: u8) -> Option<&'static Self> {
        let letters = |name| str::bytes(name).filter(|&byte| byte != b'-');
        let newer = if minor >= 35 { &NAME_FORMATS[..] } else { &[] };
        FORMATS.iter().chain(newer).find(|format| letters(format.name).eq(letters(name)))
    }

    pub fn admits(&self, text: &str) -> bool {
        (self.test)(text)
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    Pattern::shared(pattern).regex().is_ok_and(|regex| regex.is_match(text))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Midnight UTC of a date written as 2030-01-31.
pub fn date(text: &str) -> Option<DateTime<FixedOffset>> {
    let is_padded = text.len() == 10 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let day = if is_padded { NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()? } else { return None };
    Some(day.and_hms_opt(0, 0, 0)?.and_utc().into())
}

pub fn is_date_time(text: &str) -> bool {
    const TIME: &str = r"^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?([zZ]|[+-]\d\d:\d\d)$";
    let mut parts = text.split(['t', 'T']);
    parts.next().and_then(date).is_some() && parts.next().is_some_and(|time| matches(TIME, time))
}

/// In nanoseconds. Besides Go's notation it is any text that holds a number followed by a unit.
pub fn duration(text: &str) -> Option<i64> {
    // The abbreviations, how the whole word starts, and the length.
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3_600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    go::duration(text).or_else(|| {
        let mut total = None;
        for term in Pattern::shared(r"\d+\s*[A-Za-zµ]+").regex().ok()?.find_iter(text) {
            let word = term.as_str().trim_start_matches(|character: char| character.is_ascii_digit());
            let count: i64 = term.as_str().strip_suffix(word)?.parse().ok()?;
            let word = word.trim().to_ascii_lowercase();
            if let Some((.., unit)) =
                UNITS.iter().find(|(short, long, _)| short.contains(&&*word) || word.starts_with(long))
            {
                total = Some(count.wrapping_mul(*unit).wrapping_add(total.unwrap_or(0)));
            }
        }
        total
    })
}

pub fn is_base64(text: &str) -> bool {
    !text.is_empty() && !text.contains(['\r', '\n']) && go::decode_base64(text).is_some()
}

pub fn is_uri(text: &str) -> bool {
    Url::parse_request(text).is_some()
}

/// An address of RFC 5322, perhaps after a name. Quotes, comments and groups are let through.
fn is_email(text: &str) -> bool {
    let is_dot_atom = |part: &str| {
        let is_special = |character: char| character.is_ascii_control() || " <>[]@\\,".contains(character);
        part.split('.').all(|atom| !atom.is_empty() && !atom.contains(is_special))
    };
    let text = text.trim_matches([' ', '\t']);
    let address = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')).map_or(text, |(_, address)| address);
    address.split_once('@').is_some_and(|(local, domain)| {
        text.contains(['"', '(', '[', ';']) || (is_dot_atom(local) && is_dot_atom(domain.trim_start()))
    })
}

/// A name without dots may have a dash only in second place; one with dots must end in letters.
fn is_hostname(text: &str) -> bool {
    const SINGLE: &str = r"^[0-9\pL\pS]-?[0-9\pL\pS]*$";
    const DOTTED: &str = r"^([0-9\pL\pS]+(-+[0-9\pL\pS]+)*\.)+\pL{2,}$";
    let is_short = text.len() <= 255 && text.split('.').all(|label| label.len() <= 63);
    is_short && matches(if text.contains('.') { DOTTED } else { SINGLE }, text)
}

pub fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let mut groups = text.split(separator);
        matches!(groups.clone().count() * width, 12 | 16 | 40) && groups.all(|group| is_hex(group, width))
    })
}

const HEX: &str = "[[:xdigit:]]";

/// `version` and `variant` are patterns for the digits that give those. Each dash may be left out.
fn is_uuid_with(text: &str, version: &str, variant: &str) -> bool {
    matches(&format!("^{HEX}{{8}}-?{HEX}{{4}}-?{version}{HEX}{{3}}-?{variant}{HEX}{{3}}-?{HEX}{{12}}$"), text)
}

pub fn is_uuid(text: &str) -> bool {
    is_uuid_with(text, HEX, HEX)
}

fn is_isbn(text: &str, length: usize) -> bool {
    let characters = text.chars().filter(|character| !character.is_ascii_whitespace() && *character != '-');
    let weighted = characters.clone().zip(0..).map(|(character, position)| match (length, character) {
        (10, 'X') if position == 9 => Some(100),
        (10, _) => Some(character.to_digit(10)? * (position + 1)),
        _ => Some(character.to_digit(10)? * (1 + position % 2 * 2)),
    });
    let modulus = if length == 10 { 11 } else { 10 };
    characters.count() == length && weighted.sum::<Option<u32>>().is_some_and(|sum| sum % modulus == 0)
}

/// A number of a card's length that passes Luhn's check. The issuer's prefix is not checked.
fn is_card_number(text: &str) -> bool {
    let digits = text.chars().rev().filter_map(|character| character.to_digit(10));
    let doubled = digits.clone().zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    (13..=16).contains(&digits.count()) && doubled.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
}

fn is_rgb(text: &str) -> bool {
    let is_channel = |part: &str| part.trim().parse::<u8>().is_ok_and(|level| level.to_string() == part.trim());
    let channels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    channels.is_some_and(|channels| channels.split(',').count() == 3 && channels.split(',').all(is_channel))
}
