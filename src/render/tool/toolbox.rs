//! The programs, caches and settings that all renders of a run share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::cache::{Cache, CacheKey, Cached};
use super::{NotRendered, Program, ToolOutput};
use crate::common::config::Settings;
use crate::common::downloads::Downloads;
use crate::common::files::Repository;
use crate::common::git::Git;
use crate::common::model::{Capabilities, Fatal, Render, Target};
use crate::common::show::Secrets;
use crate::kubernetes::schema::{builtin, catalog};
use crate::text::memo::Memo;
use crate::text::syntax::versions;

/// One target in the hands of its tool.
pub trait RenderJob {
    /// Every file and folder that the render reads or looks for, with the links on the way to them. Sorted.
    fn inputs(&self) -> Arc<[PathBuf]>;

    /// A guess at how long the render takes, in any unit.
    fn weight(&self) -> u64;

    fn render(&self, render: &mut Render) -> Result<(), NotRendered>;

    /// The secrets that its inputs show without a render.
    fn secrets(&self) -> Secrets;
}

/// Making one runs no program.
pub struct Toolbox {
    pub settings: Settings,
    pub downloads: Arc<Downloads>,
    pub cache: Cache,
    /// By the root of a checkout. An earlier commit is given today's answer.
    tracked_though_ignored: Arc<Memo<PathBuf, Arc<[PathBuf]>>>,
    kustomize: OnceLock<Option<Program>>,
    helm: OnceLock<Option<Program>>,
    api_versions: Memo<(u8, Option<PathBuf>), Arc<[String]>>,
    supplied_api_versions: OnceLock<Vec<String>>,
}

impl Toolbox {
    pub fn new(settings: Settings) -> Self {
        Self::sharing(Arc::new(Downloads::new(&settings)), Arc::default(), settings)
    }

    /// One that shares what neither settings nor an overlay can change.
    pub fn for_settings(&self, settings: Settings) -> Self {
        Self::sharing(self.downloads.clone(), self.tracked_though_ignored.clone(), settings)
    }

    fn sharing(
        downloads: Arc<Downloads>,
        tracked_though_ignored: Arc<Memo<PathBuf, Arc<[PathBuf]>>>,
        settings: Settings,
    ) -> Self {
        Self {
            cache: Cache::new(&settings),
            settings,
            downloads,
            tracked_though_ignored,
            kustomize: OnceLock::new(),
            helm: OnceLock::new(),
            api_versions: Memo::default(),
            supplied_api_versions: OnceLock::new(),
        }
    }

    /// The files of a checkout that are committed though `.gitignore` names them.
    pub fn tracked_though_ignored(&self, root: &Path) -> Arc<[PathBuf]> {
        let list = || Git::tracked_though_ignored(root, &self.settings).unwrap_or_default().into();
        self.tracked_though_ignored.get(root.into(), list)
    }

    pub fn kustomize(&self) -> Result<&Program, Fatal> {
        let find = |name, command| Program::find(name, &[command]);
        let found = self.kustomize.get_or_init(|| find("kustomize", "build").or_else(|| find("kubectl", "kustomize")));
        let missing = || Fatal("a kustomization must be rendered, but neither kustomize nor kubectl is on PATH".into());
        found.as_ref().ok_or_else(missing)
    }

    pub fn helm(&self) -> Result<&Program, Fatal> {
        let missing = || Fatal("a chart must be rendered, but helm is not on PATH".into());
        self.helm.get_or_init(|| Program::find("helm", &[])).as_ref().ok_or_else(missing)
    }

    /// The version of each renderer that the run has needed, by its name.
    pub fn versions(&self) -> BTreeMap<&'static str, String> {
        let version_of = |program: &Program| {
            let mut key = CacheKey::default();
            key.setting("version");
            key.program(program);
            let ask = || Ok(ToolOutput { text: program.ask_version(self.settings.timeout), ..ToolOutput::default() });
            let (output, _) = self.cached(Some(&key), &self.settings.files.only(&program.path), ask).ok()?;
            let mut words = output.text.split(['"', ' ', '\n', '/']);
            Some((program.name, words.find(|word| versions::is_exact(word))?.trim_start_matches('v').into()))
        };
        [&self.helm, &self.kustomize].into_iter().filter_map(|program| version_of(program.get()?.as_ref()?)).collect()
    }

    pub fn kube_version(&self, target: &Target, capabilities: &Capabilities) -> String {
        let settings = self.settings.of(target);
        let is_meant = |text: &&String| {
            versions::is_exact(text)
                && versions::parse(text).is_some_and(|it| it.minor == u64::from(settings.kubernetes_minor))
        };
        let written = capabilities.kube_version.as_ref().or(settings.written_versions.iter().find(is_meant));
        written.cloned().unwrap_or_else(|| format!("1.{}.0", settings.kubernetes_minor))
    }

    /// What helm is told that the cluster serves.
    pub fn api_versions(&self, target: &Target, capabilities: &Capabilities) -> Vec<String> {
        let known = if capabilities.are_all { Arc::default() } else { self.known_api_versions(target) };
        [&known[..], &capabilities.api_versions].concat()
    }

    /// Those of the CRDs that the settings name. What is wrong with these is reported when they are loaded to check with.
    pub fn supplied_api_versions(&self) -> &[String] {
        self.supplied_api_versions.get_or_init(|| {
            let places = self.settings.crds.iter();
            let definitions =
                places.filter_map(|place| catalog::supplied(place, &self.settings, &self.downloads).ok()?).flatten();
            definitions.flat_map(|definition| definition.defined_apis()).collect()
        })
    }

    /// Those of Kubernetes, those that the settings list, and those that the cluster file records.
    fn known_api_versions(&self, target: &Target) -> Arc<[String]> {
        let settings = self.settings.of(target);
        let file = settings.cluster.file();
        self.api_versions.get((settings.kubernetes_minor, file.map(|file| file.path.clone())), || {
            let mut served = builtin::api_versions(settings.kubernetes_minor);
            served.extend(file.into_iter().flat_map(|file| file.apis()).map(String::from));
            served.extend(file.into_iter().flat_map(|file| file.objects()).flat_map(|object| object.defined_apis()));
            served.extend_from_slice(&settings.api_versions);
            served.sort_unstable();
            served.dedup();
            served.into()
        })
    }

    /// What an input of a render is read through: the download that holds it, or else the repository.
    /// Only a values file or a package on the command line may be anywhere.
    pub fn boundary(&self, path: &Path, repository: &Repository) -> Repository {
        if self.settings.chart.files().chain(&self.settings.package).any(|named| named == path) {
            return self.settings.files.only(path);
        }
        self.downloads.holding(path).unwrap_or_else(|| repository.clone())
    }

    /// `None` if the cache is off, or an input cannot be read.
    pub fn hash(&self, key: &CacheKey<'_>, repository: &Repository) -> Option<blake3::Hash> {
        self.cache.hash(key, &|file| self.boundary(file, repository))
    }

    /// Without a key, the output is neither looked for nor kept.
    pub fn cached(
        &self,
        key: Option<&CacheKey<'_>>,
        repository: &Repository,
        render: impl FnOnce() -> Result<ToolOutput, NotRendered>,
    ) -> Result<(ToolOutput, Cached), NotRendered> {
        self.cache.render(key, &|file| self.boundary(file, repository), render)
    }
}
