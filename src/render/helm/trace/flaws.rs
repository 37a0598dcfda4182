//! What is wrong with a chart whatever its values are.

use serde::{Deserialize, Serialize};

use super::effects::{Effects, takes_whole};
use super::release::ReleaseReplay;
use crate::common::model::{LineOf, Place};
use crate::text::source::Span;
use crate::text::syntax::suggest::nearest;
use crate::text::syntax::versions;
use crate::text::template::{ANY, Effect, ROOT_FIELDS, Reading};
use crate::text::trace::Spot;
use crate::text::yaml;

/// Values are named by their keys, with dots between.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Flaw {
    /// `values.yaml` declares it, and no template depends on it.
    Unread {
        value: String,
    },
    /// A template reads a name that is not declared, beside a similar one that is.
    Misread {
        read: String,
        declared: String,
        is_declared_unread: bool,
    },
    /// It is meant for a dependency, which does not read it there.
    NotForDependency {
        value: String,
        meant: Option<String>,
    },
    /// Templates ask whether it is empty, and never use what it holds.
    OnlyTested {
        value: String,
    },
    FalseIsLost {
        value: String,
    },
    PercentageIsLost {
        value: String,
    },
    /// A template tests for a type of number that only `--set` gives.
    NumberIsLost {
        value: String,
    },
    /// A template reads a field that its root does not have.
    NotInRoot {
        read: String,
        meant: Option<String>,
    },
    /// The range has no `-0`, so it refuses a version such as `v1.34.1-eks-abc`.
    VendorRange {
        range: String,
    },
    /// The same of the `kubeVersion` in `Chart.yaml`.
    VendorUnsupported,
    /// The minor version is taken for a number, though EKS and GKE give `34+`.
    VendorMinor,
    NoDefinition {
        kind: String,
    },
}

impl Flaw {
    /// Whether it is sure and plain enough to report without `--explore`.
    pub fn is_plain(&self) -> bool {
        matches!(
            self,
            Self::Misread { is_declared_unread: true, .. } | Self::NotForDependency { .. } | Self::NoDefinition { .. }
        )
    }
}

#[derive(Serialize, Deserialize)]
pub struct PlacedFlaw {
    pub flaw: Flaw,
    pub place: Place,
    pub related: Option<Place>,
}

impl PlacedFlaw {
    pub(super) fn new(flaw: Flaw, spot: &Spot) -> Self {
        Self { flaw, place: place_of(spot), related: None }
    }

    pub(super) fn with(self, spot: Option<&Spot>, label: &str) -> Self {
        Self { related: spot.map(|spot| place_of(spot).labelled(label)), ..self }
    }
}

fn place_of(Spot { source, span }: &Spot) -> Place {
    Place::new(source, *span).of(LineOf::Values)
}

/// Kubernetes takes these as true where they are left out.
const TRUE_BY_DEFAULT: [&str; 5] = [
    "automountServiceAccountToken",
    "enableServiceLinks",
    "allowPrivilegeEscalation",
    "allocateLoadBalancerNodePorts",
    "hostUsers",
];

const RELEASE_FIELDS: &str = "Name Namespace Service Revision IsInstall IsUpgrade";

/// The fields that take a number or a percentage.
pub const AMOUNTS: [&str; 3] = ["maxUnavailable", "minAvailable", "maxSurge"];

impl ReleaseReplay<'_> {
    pub fn flaws(&self) -> Vec<PlacedFlaw> {
        let mut found = self.foreign_objects_among_crds();
        let supported = self.chart.metadata().at("kubeVersion");
        if let (Some(_), Some(spot)) = (self.vendor_range(supported.as_str()), &supported.origin.written) {
            found.push(PlacedFlaw::new(Flaw::VendorUnsupported, spot));
        }
        if let Some(effects) = self.effects() {
            found.extend(self.dead_values(&effects));
            found.extend(effects.of_values.iter().filter_map(|reading| self.lost_shape(reading, &effects)));
            found.extend(effects.of_others.iter().filter_map(|reading| self.absent_field(reading)));
            found.extend(effects.of_version.iter().filter_map(|reading| self.lost_vendor(reading)));
        }
        found
    }

    /// Where a reading stands, if that is in one of the chart's own templates.
    pub(super) fn own_spot<'r>(&self, reading: &'r Reading) -> Option<&'r Spot> {
        let templates = self.chart.chart.folder.join("templates");
        reading.spot.as_ref().filter(|spot| spot.source.path().is_some_and(|path| path.starts_with(&templates)))
    }

    fn lost_shape(&self, reading: &Reading, effects: &Effects) -> Option<PlacedFlaw> {
        let name = &**reading.path.last()?;
        let others = || effects.of_values.iter().filter(|other| other.path == reading.path);
        let value = || reading.path.join(".");
        let flaw = match &reading.effect {
            Effect::ForcedTrue => Flaw::FalseIsLost { value: value() },
            Effect::TakenIfTrue if TRUE_BY_DEFAULT.contains(&name) => Flaw::FalseIsLost { value: value() },
            Effect::OfType(name) if name.starts_with("int") => {
                let takes_floats = others().any(|other| other.effect == Effect::OfType("float64".into()));
                (!takes_floats).then(|| Flaw::NumberIsLost { value: value() })?
            }
            // It is still printed as it is, if it is taken more often than it is counted.
            Effect::Counted if AMOUNTS.contains(&name) => {
                let counted = others().filter(|other| other.effect == Effect::Counted).count();
                let is_lost = others().filter(|other| takes_whole(other)).count() <= counted;
                is_lost.then(|| Flaw::PercentageIsLost { value: value() })?
            }
            _ => return None,
        };
        Some(PlacedFlaw::new(flaw, self.own_spot(reading)?))
    }

    /// Such as `.values.a`, `.Release.namespace`, or `.a` outside the `with` that it was written for.
    fn absent_field(&self, reading: &Reading) -> Option<PlacedFlaw> {
        let (name, fields, start) = match &reading.path[..] {
            [root, name, ..] if root == "Release" => (name, RELEASE_FIELDS, ".Release"),
            [name, ..] if !reading.is_in_helper => (name, ROOT_FIELDS, ""),
            _ => return None,
        };
        if name == ANY || fields.split(' ').any(|field| field == name) {
            return None;
        }
        // A template can add a field with `set` or `merge`.
        let (spot, quoted) = (self.own_spot(reading)?, format!("\"{name}\""));
        let family = self.chart.family();
        let mut texts = family.iter().flat_map(|it| it.list("templates").filter_map(|name| it.read(&name)));
        if texts.any(|source| source.text().contains(&quoted)) {
            return None;
        }
        let meant = nearest(name, fields.split(' ')).map(|field| format!("{start}.{field}"));
        let meant = meant.or_else(|| self.declared().get(name).map(|_| format!(".Values.{name}")));
        Some(PlacedFlaw::new(Flaw::NotInRoot { read: format!("{start}.{name}"), meant }, spot))
    }

    fn lost_vendor(&self, reading: &Reading) -> Option<PlacedFlaw> {
        let flaw = match (&**reading.path.first()?, &reading.effect) {
            ("Minor", Effect::Counted | Effect::InRange(_)) => Flaw::VendorMinor,
            ("Version" | "GitVersion", Effect::InRange(range)) => self.vendor_range(range)?,
            _ => return None,
        };
        Some(PlacedFlaw::new(flaw, self.own_spot(reading)?))
    }

    fn vendor_range(&self, range: &str) -> Option<Flaw> {
        let minor = self.inputs.toolbox.settings.of(self.inputs.target).kubernetes_minor;
        let admits = |suffix| versions::admits(range, &versions::parse(&format!("1.{minor}.1{suffix}"))?);
        let is_lost = !["", ANY].contains(&range) && admits("")? && !admits("-eks-abc")?;
        is_lost.then(|| Flaw::VendorRange { range: range.into() })
    }

    /// The files can be large, so only the lines that name a kind are read.
    fn foreign_objects_among_crds(&self) -> Vec<PlacedFlaw> {
        let mut found = Vec::new();
        let names =
            self.chart.shipped("crds").into_iter().filter(|name| name.ends_with(".yaml") || name.ends_with(".yml"));
        for source in names.filter_map(|name| self.chart.read(&name)) {
            for piece in yaml::split(source.text()) {
                let text = &source.text()[piece.span.range()];
                let start = if text.starts_with("kind:") { Some(0) } else { text.find("\nkind:").map(|at| at + 1) };
                let Some(start) = start else { continue };
                let line = text[start..].lines().next().unwrap_or_default();
                let kind = yaml::parse_str(line).map(|it| it.root().str_at("kind").to_owned()).unwrap_or_default();
                if !kind.is_empty() && kind != "CustomResourceDefinition" && !kind.ends_with("List") {
                    let start = piece.span.start as usize + start;
                    let spot = Spot { source: source.clone(), span: Span::new(start, start + line.len()) };
                    found.push(PlacedFlaw::new(Flaw::NoDefinition { kind }, &spot));
                }
            }
        }
        found
    }
}
