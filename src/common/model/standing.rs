//! What is known of how a target is deployed. That decides how it is judged.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// On the command line, or in `kubevet.yaml`.
    Named,
    /// By a controller, or by a step.
    Deployed,
    /// Another overlay, or another values file, beside one that is deployed.
    Sibling,
    /// A search found it, and the repository is not known to deploy anything else. It is judged as it stands.
    Found,
    /// A chart that nothing here installs. It is judged as its users get it.
    Published,
    /// Anything else that a search finds. Only faults that no later step could fix are reported.
    Leftover,
    /// It is counted, and not rendered.
    Apart(Apart),
}

/// Why a file is not meant for a cluster, unless something deploys it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Apart {
    TestData,
    /// Such as the manifest of a krew plugin.
    ToolFile,
    /// It has only a part of an object's head.
    PartOfObject,
    /// It lies below a kustomization that does not name it.
    Unlisted,
}

impl Standing {
    /// Whether a cluster is known to get the target.
    pub fn is_certain(self) -> bool {
        matches!(self, Self::Named | Self::Deployed)
    }

    /// Whether a run that cannot render the target is incomplete.
    pub fn must_render(self) -> bool {
        !matches!(self, Self::Leftover | Self::Apart(_))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Named => "named",
            Self::Deployed => "deployed",
            Self::Sibling => "sibling",
            Self::Found => "found",
            Self::Published => "published",
            Self::Leftover => "leftover",
            Self::Apart(_) => "apart",
        }
    }
}
