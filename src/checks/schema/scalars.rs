//! Values of the right type that the API server still cannot decode.

use super::apply::refused_by;
use super::rules::{APPLY_MODE, UNREADABLE_VALUE};
use super::types::{Expected, wrong_type};
use crate::checks::Cursor;
use crate::common::config::ApplyMode;
use crate::common::model::{Applier, Fault};
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::go::{decode_base64, is_time};
use crate::text::syntax::quantity::Quantity;

#[cold]
fn unreadable(at: Cursor<'_>, what: &str, help: impl Into<Help>) {
    at.report(Fault::new(&UNREADABLE_VALUE, format!("{} is not {what}", at.shown())).help(help));
}

#[cold]
pub fn overflow(at: Cursor<'_>, bits: u32) {
    let message = format!("{} does not fit in the {bits} bits of {}", at.shown(), at.name());
    let help = format!("the largest value is {}", i64::MAX >> (64 - bits));
    match at.node().and_then(|node| node.parent()) {
        // The server stores some other number, so no rule can judge the field; the warning stands beside it.
        Some(parent) if at.applier() == Applier::ServerSide => {
            at.mute();
            let message = format!("{message}, and server-side apply turns it into another number");
            at.to(parent).report(Fault::new(&APPLY_MODE, message).help(help));
        }
        _ => at.report(Fault::new(&UNREADABLE_VALUE, message).help(help)),
    }
}

pub fn quantity(at: Cursor<'_>, text: &str) {
    let text = text.trim_matches(' ');
    if Quantity::parse(text).is_some() {
        return;
    }
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic() || letter == ' ');
    let suffix = match text[number.len()..].trim_start().to_lowercase().as_str() {
        "k" | "kb" | "ki" | "kib" => "Ki",
        "mb" | "mi" | "mib" => "Mi",
        "g" | "gb" | "gi" | "gib" => "Gi",
        "t" | "tb" | "ti" | "tib" => "Ti",
        _ => "",
    };
    let meant = format!("{number}{suffix}");
    if !suffix.is_empty() && !number.is_empty() && Quantity::parse(&meant).is_some() {
        return unreadable(at, "a quantity", Suggestion::SetValue(meant));
    }
    unreadable(at, "a quantity", "write a number with an optional suffix, such as 500m, 2, 128Mi or 1G");
}

pub fn base64(at: Cursor<'_>, text: &str) {
    if decode_base64(text).is_some() {
        return;
    }
    let help = match at.object().kind() {
        _ if decode_base64(&text.replace(' ', "")).is_some() => {
            "remove the spaces; write wrapped base64 after `|`, not `>`"
        }
        "Secret" => "encode it with `base64 -w0`, or move plain text to stringData",
        _ => "encode it with `base64 -w0`",
    };
    let message = format!("the value of {} is not base64", at.name().escape_debug());
    at.report(Fault::new(&UNREADABLE_VALUE, message).help(help));
}

/// Go also decodes bytes from a list of their numbers.
#[cold]
pub fn byte_list(at: Cursor<'_>) {
    if at.items().all(|item| !item.is_set() || item.int().is_some_and(|byte| u8::try_from(byte).is_ok())) {
        refused_by(at, &[ApplyMode::Server], "bytes are written as a list of numbers", "write them as base64");
    } else {
        wrong_type(at, Expected::String);
    }
}

pub fn time(at: Cursor<'_>, text: &str) {
    if !is_time(text) {
        unreadable(at, "a time", "write it like 2030-01-31T12:00:00Z, or leave the field out");
    }
}

pub fn micro_time(at: Cursor<'_>, text: &str) {
    let fraction = text.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
    if fraction != 6 || !is_time(text) {
        unreadable(at, "a time in microseconds", "write six decimals, like 2030-01-31T12:00:00.000000Z");
    }
}
