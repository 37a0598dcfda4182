//! Objects that SOPS encrypted. Their keys are checked and their values are not; nothing is decrypted.

use regex::{Regex, RegexBuilder};

use super::Cursor;
use crate::common::model::{Fault, Gap, Rule, Severity};
use crate::text::yaml::Node;

pub static RULES: &[&Rule] = &[&CLEAR_TEXT];

macro_rules! example {
    ($password:literal) => {
        concat!(
            "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: ",
            $password,
            "\nsops:\n  encrypted_regex: ^(data|stringData)$\n  mac: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]\n"
        )
    };
}

static CLEAR_TEXT: Rule = Rule {
    id: "value/not-encrypted",
    severity: Severity::Error,
    summary: "A file that SOPS encrypted has a value in clear text.",
    explanation: "The file's own `sops` settings say that the value is encrypted, but it was written in by hand. Anyone \
        who can read the repository can read it, and SOPS refuses to decrypt the file. Edit the file with `sops edit`.",
    failing: example!("swordfish"),
    passing: example!("ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"),
};

/// Hides the encrypted values, and the `sops` key that decryption removes, from the other checks.
/// Returns whether they can run: not if the object's type is encrypted too.
pub fn check(root: Cursor<'_>) -> bool {
    let object = root.object().root();
    let Some(envelope) = object.get("sops").filter(|envelope| envelope.get("mac").is_some()) else { return true };
    root.to(envelope).mute();
    for (_, value) in object.entries().filter(|(key, _)| *key != "sops") {
        mute_encrypted(root, value);
    }
    if let Some(choice) = Choice::of(envelope) {
        // A kustomization adds to the metadata after decryption.
        let content = object.entries().filter(|(key, _)| !matches!(*key, "sops" | "apiVersion" | "kind" | "metadata"));
        content.for_each(|(key, value)| choice.report_clear_text(root, key, value, false));
    }
    root.unchecked(Gap::new(
        "values are encrypted with SOPS",
        "kubevet never decrypts; to check them, pipe `sops decrypt` into `kubevet -`",
    ));
    !is_encrypted(root.object().kind()) && !is_encrypted(root.object().api_version())
}

/// Which keys of a file are encrypted, with all that is below them.
struct Choice {
    keys: Regex,
    /// Otherwise all but those keys are encrypted.
    is_of_encrypted: bool,
}

impl Choice {
    /// `None` where comments choose, since a render has none.
    fn of(envelope: Node<'_>) -> Option<Self> {
        if envelope.entries().any(|(key, _)| key.ends_with("_comment_regex")) {
            return None;
        }
        let settings = ["encrypted_regex", "encrypted_suffix", "unencrypted_regex", "unencrypted_suffix"];
        let setting = settings.into_iter().find(|key| !envelope.str_at(key).is_empty())?;
        let text = envelope.str_at(setting);
        let pattern = if setting.ends_with("regex") { text.into() } else { regex::escape(text) + "$" };
        let keys = RegexBuilder::new(&pattern).size_limit(1 << 18).build().ok()?;
        Some(Self { keys, is_of_encrypted: setting.starts_with("encrypted") })
    }

    fn report_clear_text<'a>(&self, root: Cursor<'a>, key: &str, node: Node<'a>, is_below_match: bool) {
        let is_match = is_below_match || self.keys.is_match(key);
        node.entries().for_each(|(key, value)| self.report_clear_text(root, key, value, is_match));
        node.items().for_each(|item| self.report_clear_text(root, key, item, is_match));
        let is_scalar = !node.is_map() && !node.is_list() && !node.is_null();
        if is_scalar
            && is_match == self.is_of_encrypted
            && !node.spelling().is_empty()
            && !is_encrypted(node.spelling())
        {
            let fault = Fault::new(&CLEAR_TEXT, "the value is in clear text, in a file that SOPS encrypted");
            root.to(node).report(fault.help("set it with `sops edit`; if it has been pushed, replace it too"));
        }
    }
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
