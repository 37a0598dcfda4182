//! Renders, kept under a hash of everything that they read. The cache never fails a run.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

use super::stop::Stop;
use super::tools::{Rendering, Tool};
use crate::config::Settings;
use crate::discover::downloads::create_private_folder;
use crate::discover::memo::Memo;

/// Past this size, the entries that have gone unused for longest are removed.
const MAX_BYTES: u64 = 1 << 30;

/// Changes with the layout of an entry, and with what kubevet makes of the same input.
const FORMAT: &str = concat!("kubevet ", env!("CARGO_PKG_VERSION"), " render 1");

/// How often an entry that is used has its time renewed.
const RENEWAL: Duration = Duration::from_secs(3600);

pub struct Cache {
    folder: Option<PathBuf>,
    files: Memo<PathBuf, Option<(Stamp, blake3::Hash)>>,
    programs: Memo<PathBuf, Option<String>>,
    trimmed: Once,
}

type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

/// All that a render depends on.
#[derive(Default)]
pub struct Key<'a> {
    settings: blake3::Hasher,
    programs: Vec<&'a Path>,
    files: Vec<&'a Path>,
}

impl<'a> Key<'a> {
    pub fn setting(&mut self, setting: impl Debug) {
        self.settings.update(format!("{setting:?}\n").as_bytes());
    }

    pub fn program(&mut self, tool: &'a Tool) {
        self.programs.push(&tool.path);
    }

    /// Their paths and their content.
    pub fn files(&mut self, files: impl IntoIterator<Item = &'a PathBuf>) {
        self.files.extend(files.into_iter().map(PathBuf::as_path));
    }
}

impl Cache {
    pub fn new(settings: &Settings) -> Self {
        let folder = settings.cache_folder.as_ref().filter(|_| settings.cache_renders);
        Self {
            folder: folder.map(|folder| folder.join("renders")),
            files: Memo::default(),
            programs: Memo::default(),
            trimmed: Once::new(),
        }
    }

    /// The rendering, and whether it was kept. A render without a key reads something that may change unseen.
    pub fn render(
        &self,
        key: Option<&Key<'_>>,
        render: impl FnOnce() -> Result<Rendering, Stop>,
    ) -> Result<(Rendering, bool), Stop> {
        let entry = self.folder.as_ref().zip(key).and_then(|(folder, key)| Some((folder, key, self.hash(key)?)));
        let Some((folder, key, hash)) = entry else { return Ok((render()?, false)) };
        let path = folder.join(hash.to_hex().as_str());
        if let Some(rendering) = load(&path, &hash) {
            return Ok((rendering, true));
        }
        let rendering = render()?;
        if rendering.is_repeatable() && self.is_unchanged(key) {
            self.trimmed.call_once(|| trim(folder, MAX_BYTES));
            store(folder, &path, &hash, &rendering).ok();
        }
        Ok((rendering, false))
    }

    fn hash(&self, key: &Key<'_>) -> Option<blake3::Hash> {
        let mut hasher = key.settings.clone();
        hasher.update(FORMAT.as_bytes());
        for program in &key.programs {
            hasher.update(self.program(program)?.as_bytes());
        }
        for file in &key.files {
            hasher.update(file.as_os_str().as_encoded_bytes()).update(b"\0").update(self.file(file)?.1.as_bytes());
        }
        Some(hasher.finalize())
    }

    /// The hash of a program's content, since CI installs the same one anew for each run. It is itself
    /// kept, under the file's size and time: hashing it, or asking its version, costs more than a hit.
    fn program(&self, path: &Path) -> Option<String> {
        self.programs.get(path.to_owned(), || {
            let mut key = Key::default();
            key.setting((dunce::canonicalize(path).ok()?, stamp(&path.metadata().ok()?)));
            let hash = || {
                Ok(Rendering {
                    text: self.file(path).ok_or(Stop::Failed(Vec::new()))?.1.to_string(),
                    ..Rendering::default()
                })
            };
            self.render(Some(&key), hash).ok().map(|(rendering, _)| rendering.text)
        })
    }

    fn file(&self, path: &Path) -> Option<(Stamp, blake3::Hash)> {
        self.files.get(path.to_owned(), || {
            // Reading a pipe would empty it.
            let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((stamp(&metadata), blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize()))
        })
    }

    /// A file that was saved after it was hashed would put new output under the old key.
    fn is_unchanged(&self, key: &Key<'_>) -> bool {
        key.files
            .iter()
            .all(|file| file.metadata().ok().map(|now| stamp(&now)) == self.file(file).map(|(then, _)| then))
    }
}

/// An entry is the text, a byte of flags, and a checksum of both that also ties it to its key.
fn load(path: &Path, key: &blake3::Hash) -> Option<Rendering> {
    let mut bytes = fs::read(path).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    if blake3::keyed_hash(key.as_bytes(), content) != *checksum {
        return None;
    }
    bytes.truncate(content.len());
    let flags = bytes.pop()?;
    if path.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > RENEWAL) {
        File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now())).ok();
    }
    Some(Rendering { text: String::from_utf8(bytes).ok()?, failed: flags & 1 != 0, skipped_schema: flags & 2 != 0 })
}

fn store(folder: &Path, path: &Path, key: &blake3::Hash, rendering: &Rendering) -> io::Result<()> {
    create_private_folder(folder)?;
    let flags = [u8::from(rendering.failed) | u8::from(rendering.skipped_schema) << 1];
    let checksum =
        blake3::Hasher::new_keyed(key.as_bytes()).update(rendering.text.as_bytes()).update(&flags).finalize();
    // It is created for its owner only.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    [rendering.text.as_bytes(), &flags, checksum.as_bytes()].iter().try_for_each(|part| file.write_all(part))?;
    file.persist(path)?;
    Ok(())
}

fn trim(folder: &Path, max_bytes: u64) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        entries.filter_map(|entry| Some((stamp(&entry.metadata().ok()?), entry.path()))).collect();
    entries.sort_unstable_by_key(|((_, used), _)| std::cmp::Reverse(*used));
    let mut total = 0;
    for ((bytes, _), path) in entries {
        total += bytes;
        if total > max_bytes {
            fs::remove_file(path).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_with_any_byte_changed_or_cut_off_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (path, key) = (folder.path().join("entry"), blake3::hash(b"key"));
        let rendering = Rendering { text: "kind: Pod\n".into(), failed: false, skipped_schema: true };
        store(folder.path(), &path, &key, &rendering).unwrap();
        assert_eq!(load(&path, &key), Some(rendering));
        assert_eq!(load(&path, &blake3::hash(b"another key")), None);

        let sound = fs::read(&path).unwrap();
        for position in 0..sound.len() {
            let mut changed = sound.clone();
            changed[position] ^= 1;
            for damaged in [&changed[..], &sound[..position]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(load(&path, &key), None);
            }
        }
    }

    #[test]
    fn the_least_recently_used_entries_go_first() {
        let folder = tempfile::tempdir().unwrap();
        for (name, days) in [("new", 1), ("old", 3), ("middle", 2)] {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(100).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
        }
        trim(folder.path(), 250);
        assert_eq!(["new", "middle", "old"].map(|name| folder.path().join(name).exists()), [true, true, false]);
    }
}
