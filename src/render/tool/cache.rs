//! Renders, kept under a hash of everything that they read. The cache never fails a run.

use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use super::{Program, ToolOutput};
use crate::common::cache_folder;
use crate::common::config::Settings;
use crate::common::files::{FileKey, Files, Repository, stamp};
use crate::text::memo::Memo;

/// Past this size, the entries that have gone unused for longest are removed.
const MAX_BYTES: u64 = 1 << 30;

/// Changes with the layout of an entry, and with what kubevet makes of the same input.
const FORMAT: &str = concat!("kubevet ", env!("CARGO_PKG_VERSION"), " render 5");

pub struct Cache {
    folder: Option<PathBuf>,
    files: Files,
    /// `files` keeps the hashes of the small ones.
    large_files: Memo<FileKey, Option<blake3::Hash>>,
    programs: Memo<PathBuf, Option<String>>,
    /// The hash of this program.
    kubevet: OnceLock<Option<String>>,
    trimmed: Once,
    timeout: Duration,
    /// The number of this shard, and how many there are.
    shard: OnceLock<(usize, usize)>,
}

/// All that a render depends on.
#[derive(Default)]
pub struct CacheKey<'a> {
    settings: blake3::Hasher,
    programs: Vec<&'a Program>,
    files: Vec<&'a Path>,
}

impl<'a> CacheKey<'a> {
    pub fn setting(&mut self, setting: impl Hash) {
        setting.hash(self);
    }

    pub fn paths<P: AsRef<Path>>(&mut self, paths: impl IntoIterator<Item = P>) {
        for path in paths {
            self.setting(Some(path.as_ref()));
        }
        self.setting(None::<&Path>);
    }

    pub fn program(&mut self, program: &'a Program) {
        self.programs.push(program);
    }

    /// Their paths and their content.
    pub fn files(&mut self, files: impl IntoIterator<Item = &'a PathBuf>) {
        self.files.extend(files.into_iter().map(PathBuf::as_path));
    }
}

impl Hasher for CacheKey<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.settings.update(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the whole digest is used")
    }
}

/// What the cache has done for a render.
#[derive(Clone, Copy, Default)]
pub struct Cached {
    pub is_hit: bool,
    /// What it is kept under, if it is kept.
    pub hash: Option<blake3::Hash>,
}

/// Names an entry for something that kubevet works out from the inputs of a render.
#[derive(Clone, Copy)]
pub struct Derived(blake3::Hash);

/// Gives what a file is read through.
type Boundary<'a> = &'a dyn Fn(&Path) -> Repository;

impl Cache {
    pub fn new(settings: &Settings) -> Self {
        let folder = if settings.cache_renders { settings.cache_folder.as_ref() } else { None };
        let folder = folder.map(|folder| folder.join("renders"));
        Self {
            folder,
            files: settings.files.clone(),
            large_files: Memo::default(),
            programs: Memo::default(),
            kubevet: OnceLock::new(),
            trimmed: Once::new(),
            timeout: settings.timeout,
            shard: OnceLock::new(),
        }
    }

    /// Other shards may use the same folder at the same time. Then only one of them makes each render.
    pub fn share(&self, shard: (usize, usize)) {
        self.shard.get_or_init(|| shard);
    }

    /// Whether another shard starts with the item at this position of a list that all of them work through. If this
    /// one puts it off, it may find the render in the cache.
    pub fn is_turn_of_other(&self, position: usize) -> bool {
        self.shard.get().is_some_and(|&(number, count)| position % count != number - 1)
    }

    /// A render without a key reads something that may change unseen.
    pub fn render<E>(
        &self,
        key: Option<&CacheKey<'_>>,
        boundary: Boundary<'_>,
        render: impl FnOnce() -> Result<ToolOutput, E>,
    ) -> Result<(ToolOutput, Cached), E> {
        let entry = key.and_then(|key| Some((key, self.hash(key, boundary)?)));
        let Some((key, hash)) = entry else { return Ok((render()?, Cached::default())) };
        let (mut kept, mut _claim) = (self.load(&hash), None);
        if let (None, Some(folder), Some(_)) = (&kept, &self.folder, self.shard.get()) {
            _claim = cache_folder::claim(&folder.join(hash.to_hex().as_str()), self.timeout);
            kept = self.load(&hash);
        }
        if let Some(output) = kept {
            return Ok((output, Cached { is_hit: true, hash: Some(hash) }));
        }
        let output = render()?;
        // A renderer words its complaint differently when it reads a copy.
        let is_of_copy = output.failed && key.files.iter().any(|file| boundary(file).files.is_overlaid(file));
        // A file that was saved after it was hashed would put new output under the old key.
        let is_kept = output.is_repeatable()
            && !is_of_copy
            && !key.files.iter().any(|file| boundary(file).files.has_changed(file));
        if is_kept {
            self.store(&hash, &output);
        }
        Ok((output, Cached { is_hit: false, hash: is_kept.then_some(hash) }))
    }

    /// `about` is all else that it depends on. Another build of kubevet may work it out otherwise.
    pub fn derived(&self, render: blake3::Hash, about: impl Hash) -> Option<Derived> {
        let kubevet = self.kubevet.get_or_init(|| self.program(&std::env::current_exe().ok()?)).as_ref()?;
        let mut key = CacheKey::default();
        key.setting((render, kubevet, about));
        Some(Derived(key.settings.finalize()))
    }

    pub fn load_text(&self, Derived(hash): Derived) -> Option<String> {
        Some(self.load(&hash)?.text)
    }

    pub fn store_text(&self, Derived(hash): Derived, text: String) {
        self.store(&hash, &ToolOutput { text, ..ToolOutput::default() });
    }

    /// The text of such an entry, which is made if it is not there.
    pub fn derived_text(
        &self,
        render: Option<blake3::Hash>,
        about: impl Hash,
        make: impl FnOnce() -> String,
    ) -> String {
        let Some(entry) = render.and_then(|hash| self.derived(hash, about)) else { return make() };
        self.load_text(entry).unwrap_or_else(|| {
            let text = make();
            self.store_text(entry, text.clone());
            text
        })
    }

    fn load(&self, hash: &blake3::Hash) -> Option<ToolOutput> {
        load(&self.folder.as_ref()?.join(hash.to_hex().as_str()), hash)
    }

    fn store(&self, hash: &blake3::Hash, output: &ToolOutput) {
        let Some(folder) = &self.folder else { return };
        self.trimmed.call_once(|| cache_folder::trim(folder, MAX_BYTES));
        store(&folder.join(hash.to_hex().as_str()), hash, output).ok();
    }

    /// `None` if the cache is off, or an input cannot be read.
    pub fn hash(&self, key: &CacheKey<'_>, boundary: Boundary<'_>) -> Option<blake3::Hash> {
        self.folder.as_ref()?;
        let mut hasher = key.settings.clone();
        hasher.update(FORMAT.as_bytes());
        for program in &key.programs {
            hasher.update(self.program(&program.path)?.as_bytes()).update(program.version_behind_shim().as_bytes());
        }
        for file in &key.files {
            let content = self.file(file, boundary)?;
            hasher.update(file.as_os_str().as_encoded_bytes()).update(b"\0").update(content.as_bytes());
        }
        Some(hasher.finalize())
    }

    /// The hash of a program's content, since CI installs the same one anew for each run. It is itself
    /// kept, under the file's size and time: hashing it, or asking its version, costs more than a hit.
    fn program(&self, path: &Path) -> Option<String> {
        self.programs.get(path.to_owned(), || {
            let mut key = CacheKey::default();
            key.setting((dunce::canonicalize(path).ok()?, stamp(&path.metadata().ok()?)));
            let anywhere = |path: &Path| self.files.only(path);
            let hash = || {
                let hash = self.file(path, &anywhere).ok_or(())?;
                Ok::<_, ()>(ToolOutput { text: hash.to_string(), ..ToolOutput::default() })
            };
            self.render(Some(&key), &anywhere, hash).ok().map(|(output, _)| output.text)
        })
    }

    fn file(&self, path: &Path, boundary: Boundary<'_>) -> Option<blake3::Hash> {
        let boundary = boundary(path);
        if let Some(input) = boundary.input(path) {
            return Some(input.hash);
        }
        let hash = || Some(blake3::Hasher::new().update_reader(boundary.open(path).ok()?).ok()?.finalize());
        self.large_files.get(boundary.files.key(path), hash)
    }
}

/// An entry is the text, a byte of flags, and a checksum of both that also ties it to its key.
fn load(path: &Path, key: &blake3::Hash) -> Option<ToolOutput> {
    let mut bytes = cache_folder::read(path)?;
    let (content, checksum) = bytes.split_last_chunk()?;
    if blake3::keyed_hash(key.as_bytes(), content) != *checksum {
        return None;
    }
    bytes.truncate(content.len());
    let flags = bytes.pop()?;
    cache_folder::mark_used(path);
    Some(ToolOutput { text: String::from_utf8(bytes).ok()?, failed: flags & 1 != 0, skipped_schema: flags & 2 != 0 })
}

fn store(path: &Path, key: &blake3::Hash, output: &ToolOutput) -> io::Result<()> {
    let flags = [u8::from(output.failed) | u8::from(output.skipped_schema) << 1];
    let checksum = blake3::Hasher::new_keyed(key.as_bytes()).update(output.text.as_bytes()).update(&flags).finalize();
    cache_folder::write(path, &[output.text.as_bytes(), &flags, checksum.as_bytes()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_with_any_byte_changed_or_cut_off_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (path, key) = (folder.path().join("entry"), blake3::hash(b"key"));
        let output = ToolOutput { text: "kind: Pod\n".into(), failed: false, skipped_schema: true };
        store(&path, &key, &output).unwrap();
        assert_eq!(load(&path, &key), Some(output));
        assert_eq!(load(&path, &blake3::hash(b"another key")), None);

        let sound = cache_folder::read(&path).unwrap();
        for position in 0..sound.len() {
            let mut changed = sound.clone();
            changed[position] ^= 1;
            for damaged in [&changed[..], &sound[..position]] {
                std::fs::write(&path, damaged).unwrap();
                assert_eq!(load(&path, &key), None);
            }
        }
    }
}
