//! Objects that SOPS encrypted. Their keys are checked and their values are not; nothing is decrypted.

use super::Cursor;
use crate::common::model::Gap;
use crate::text::yaml::Node;

/// Hides the encrypted values, and the `sops` key that decryption removes, from the other checks.
/// Returns whether they can run: not if the object's type is encrypted too.
pub fn check(root: Cursor<'_>) -> bool {
    let object = root.object().root();
    let Some(envelope) = object.get("sops").filter(|envelope| envelope.get("mac").is_some()) else { return true };
    root.to(envelope).mute();
    for (_, value) in object.entries().filter(|(key, _)| *key != "sops") {
        mute_encrypted(root, value);
    }
    root.unchecked(Gap::new(
        "values are encrypted with SOPS",
        "kubevet never decrypts; to check them, pipe `sops decrypt` into `kubevet -`",
    ));
    !is_encrypted(root.object().kind()) && !is_encrypted(root.object().api_version())
}

fn is_encrypted(text: &str) -> bool {
    text.starts_with("ENC[")
}

fn mute_encrypted<'a>(root: Cursor<'a>, node: Node<'a>) {
    if node.as_str().is_some_and(is_encrypted) {
        root.to(node).mute();
    }
    node.items().chain(node.entries().map(|(_, value)| value)).for_each(|child| mute_encrypted(root, child));
}
