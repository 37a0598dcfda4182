//! ConfigMaps and Secrets. No message here may show a value.

use std::borrow::Cow;

use crate::checks::api::formats::CONFIG_KEY;
use crate::checks::api::seen::Seen;
use crate::checks::api::{DUPLICATE, INVALID, REQUIRED};
use crate::checks::{Cursor, quoted};
use crate::common::model::Fault;
use crate::text::syntax::go::decode_base64;

const MOST_BYTES: usize = 1 << 20;

pub fn config_map(root: Cursor<'_>) {
    let (text, binary) = (root.at("data"), root.at("binaryData"));
    keys_and_size(text, binary, |key, value| {
        let fault = Fault::new(&DUPLICATE, format!("the key {} is in both data and binaryData", quoted(key)));
        value.report(fault.help("keep it in one of them").on_key());
    });
}

pub fn secret(root: Cursor<'_>) {
    let (text, encoded) = (root.at("stringData"), root.at("data"));
    // Where both have a key, stringData wins.
    keys_and_size(text, encoded, |_, _| {});
    let kind = root.at("type").text();
    let entry = |key| text.entry(key).or_else(|| encoded.entry(key));
    let required = |key| {
        if entry(key).is_none() {
            let message = format!("a Secret of type {kind} needs the key {key}");
            encoded.at(key).refuse(&REQUIRED, message, "add it, or use the type Opaque");
        }
        entry(key)
    };
    let json = |key| {
        let Some(field) = required(key) else { return };
        let content = if text.entry(key).is_some() {
            Some(Cow::Borrowed(field.text().as_bytes()))
        } else {
            decode_base64(field.text()).map(Cow::Owned)
        };
        if content.is_some_and(|content| !is_json_object(&content)) {
            let message = format!("{key} does not hold a JSON object");
            field.refuse(&INVALID, message, "store a Docker configuration, with its registries under \"auths\"");
        }
    };
    match kind.strip_prefix("kubernetes.io/").unwrap_or_default() {
        "tls" => _ = ["tls.crt", "tls.key"].map(required),
        "dockerconfigjson" => json(".dockerconfigjson"),
        "dockercfg" => json(".dockercfg"),
        "ssh-auth" => _ = required("ssh-privatekey").map(Cursor::required),
        "basic-auth" if entry("username").or(entry("password")).is_none() => {
            encoded.lacks_one_of(&["username", "password"])
        }
        "service-account-token" => {
            _ = root.at("metadata").at("annotations").at("kubernetes.io/service-account.name").required()
        }
        _ => {}
    }
}

/// Checks a map of texts and a map of base64. `in_both` gets each entry of the latter whose key the former has too.
fn keys_and_size<'a>(text: Cursor<'a>, encoded: Cursor<'a>, in_both: impl Fn(&str, Cursor<'a>)) {
    text.keys_are(&CONFIG_KEY);
    encoded.keys_are(&CONFIG_KEY);
    let mut size: usize = text.entries().map(|(_, value)| value.text().len()).sum();
    if encoded.len() > 0 {
        let text_keys = Seen::of(text.entries().map(|(key, _)| key));
        for (key, value) in encoded.entries() {
            if text_keys.contains(key) {
                in_both(key, value)
            } else {
                size += value.text().bytes().filter(|byte| !b"=\r\n".contains(byte)).count() * 3 / 4
            }
        }
    }
    if size > MOST_BYTES {
        let message = format!("the values hold {size} bytes and the limit is {MOST_BYTES}");
        text.present().unwrap_or(encoded).refuse(&INVALID, message, "split them over several objects, or use a volume");
    }
}

/// Go reads `null` into a map too, and lets bytes that are not UTF-8 pass.
fn is_json_object(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() && text.trim_start().starts_with(['{', 'n'])
}
