//! The Flux that a cluster deploys. Where releases differ, that one is followed.

use semver::Version;

use crate::common::model::HookRendering;
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::Inventory;
use crate::text::syntax::versions;
use crate::text::yaml::Node;

/// From Flux 2.9 on, substitution is strict, `images` merge, and hooks go through post-renderers.
const NEWER: u64 = 9;

#[derive(Default)]
pub struct Installation {
    /// 8 for Flux 2.8; `None` if the repository does not say.
    minor: Option<u64>,
    /// The text in which feature gates are set.
    arguments: String,
}

impl Installation {
    pub fn of(inventory: &Inventory) -> Self {
        let mut installation = Self::default();
        for controller in inventory.all("Deployment") {
            let labels = Field::root(controller.object.root()).at("metadata").at("labels");
            let version = versions::parse(labels.at("app.kubernetes.io/version").text());
            installation.minor = match version {
                Some(Version { major: 2, minor, .. }) => Some(minor),
                // Flux 2 was numbered 0.x until it was stable.
                Some(Version { major: 0, minor: 1.., .. }) => Some(0),
                _ => None,
            };
            let containers = controller.object.root().dig(&["spec", "template", "spec", "containers"]);
            for container in containers.into_iter().flat_map(Node::items) {
                let arguments = container.items_at("command").chain(container.items_at("args"));
                installation.arguments.extend(arguments.flat_map(|argument| [argument.spelling(), " "]));
            }
        }
        for instance in inventory.all("FluxInstance") {
            let range = instance.spec().at("distribution").at("version").scalar();
            let admits = |minor: &u64| versions::admits(range, &Version::new(2, *minor, 999)) == Some(true);
            let exact = versions::parse(range).map(|version| version.minor);
            installation.minor = exact.or_else(|| (0..=NEWER).rfind(admits)).filter(|_| !range.is_empty());
            installation.arguments += &instance.spec().at("kustomize").json().to_string();
        }
        installation
    }

    pub fn is_older(&self) -> bool {
        self.minor.is_some_and(|minor| minor < NEWER)
    }

    fn gate(&self, name: &str) -> Option<bool> {
        let (_, value) = self.arguments.rsplit_once(&format!("{name}="))?;
        Some(value.starts_with("true"))
    }

    pub fn tracks_chart_digests(&self) -> bool {
        self.gate("DisableChartDigestTracking") != Some(true)
    }

    pub fn is_lenient(&self) -> bool {
        self.gate("StrictPostBuildSubstitutions").map_or(self.is_older(), |is_strict| !is_strict)
    }

    /// `strategy` is a release's `postRenderStrategy`.
    pub fn hook_rendering(&self, strategy: &str) -> HookRendering {
        match strategy {
            "combined" | "separate" => HookRendering::Always,
            "" if self.is_older() || self.gate("UseHelm3Defaults") == Some(true) => HookRendering::Never,
            "" if self.minor.is_some() => HookRendering::Always,
            "" => HookRendering::Unknown,
            _ => HookRendering::Never,
        }
    }
}
