//! A value that SOPS had encrypted, and that the change writes in clear text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::places::Places;
use crate::checks::update::rules::DECRYPTED;
use crate::common::model::{Fault, Place, Problem, Subject};
use crate::common::show::{is_boolean, is_placeholder};

const ENCRYPTED: &str = "ENC[AES256_GCM,";

/// The key of a line of YAML, JSON, dotenv or INI, and its value.
fn entry(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([':', '='])?;
    Some((key.trim_matches([' ', '-', '"']), value.trim_matches([' ', ',', '"', '\'', '\r'])))
}

/// It compares lines, since such a file need not be an object, or be read by any target. A decrypted file is often
/// renamed too, so a new file is compared with those that the change deletes from its folder.
pub fn problems(places: &Places<'_>) -> Vec<(PathBuf, Problem)> {
    let mut encrypted = BTreeMap::<&Path, String>::new();
    for (file, _) in places.files.iter().filter(|(_, is_new)| !is_new) {
        let [old, _] = places.texts(file);
        if old.contains(ENCRYPTED) {
            let is_deleted = !places.today.files.exists(file);
            *encrypted.entry(if is_deleted { file.parent().unwrap_or(file) } else { file }).or_default() += &old;
        }
    }
    let mut found = Vec::new();
    for (file, is_new) in places.files {
        let Some(old) = encrypted.get(if *is_new { file.parent().unwrap_or(file) } else { file }) else { continue };
        let [_, new] = places.texts(file);
        // An object that still has its `sops` key is judged as it is, in any run.
        if new.contains(ENCRYPTED) && new.contains("\nkind:") {
            continue;
        }
        let (secret, public): (BTreeSet<_>, BTreeSet<_>) =
            old.lines().filter_map(entry).partition(|(_, value)| value.starts_with(ENCRYPTED));
        let mut keys: BTreeSet<_> = secret.iter().map(|(key, _)| *key).collect();
        keys.retain(|key| !["mac", "sops_mac", "apiVersion", "kind"].contains(key));
        // A key such as `name` also stands where nothing was encrypted.
        keys.retain(|key| public.iter().all(|(other, _)| other != key));
        let is_other_kind = |line: &str| line.starts_with("kind:") && !old.contains(line) && !line.ends_with(" Secret");
        let is_clear =
            |(key, value)| keys.contains(key) && !(str::is_empty(value) || is_placeholder(value) || is_boolean(value));
        let Some(line) = new.lines().position(|line| entry(line).is_some_and(is_clear)) else { continue };
        // Such as the ExternalSecret or the SealedSecret that replaces it.
        if new.lines().take(line).filter(|line| line.starts_with("kind:")).last().is_some_and(is_other_kind) {
            continue;
        }
        let fault = Fault::new(&DECRYPTED, "the change writes a value in clear text that SOPS had encrypted")
            .help("encrypt the file again; if the commit has been pushed, replace the secrets too");
        let place = Place { line: line + 1, ..Place::file(places.today.files.name(file)) };
        found.push((file.clone(), fault.about(Subject::Place(place))));
    }
    found
}
