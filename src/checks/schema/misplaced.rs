//! An unknown field, and where or how it was meant to be written.

use super::apply::refused_by;
use super::rules::UNKNOWN_FIELD;
use crate::checks::{Cursor, quoted};
use crate::common::config::ApplyMode;
use crate::common::model::Fault;
use crate::common::model::{Help, Suggestion};
use crate::kubernetes::schema::builtin::{self, Fields, Shape, Type};
use crate::text::path::{FieldPath, Step};
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

/// From a workload's `spec` to a container is three levels.
const SEARCH_DEPTH: usize = 3;

/// Fields that manifests keep from a removed `apiVersion`: the kind, the old name, and what to write.
const RENAMED: &[(&str, &str, &str)] = &[
    ("Ingress", "backend", "write `defaultBackend`"),
    ("Ingress", "serviceName", "write `service: {name: ...}`"),
    ("Ingress", "servicePort", "write `service: {port: {number: ...}}`"),
    (
        "HorizontalPodAutoscaler",
        "targetAverageUtilization",
        "write `target: {type: Utilization, averageUtilization: ...}`",
    ),
    ("HorizontalPodAutoscaler", "targetAverageValue", "write `target: {type: AverageValue, averageValue: ...}`"),
    ("CustomResourceDefinition", "validation", "write `schema` in each item of `versions`"),
];

/// Reports a field whose map has only the fields `known`.
#[cold]
pub fn unknown_field<'k>(at: Cursor<'_>, known: impl Iterator<Item = &'k str>) {
    let mut help = rename_or_remove(at.name(), known);
    // Where the object has a word of Kubernetes, the typo may be in the CRD.
    if let Some(Suggestion::Respell { written, meant }) = &help.suggestion
        && builtin::is_field_name(written)
        && !builtin::is_field_name(meant)
    {
        help = Suggestion::rename_key(meant).into();
    }
    refuse(at, format!("unknown field {}", quoted(at.name())), help);
}

fn rename_or_remove<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Help {
    Help::either(Suggestion::among(name, known, Suggestion::rename_key), "remove it, or check its indentation")
}

fn refuse(at: Cursor<'_>, message: String, help: Help) {
    if at.is_set() {
        at.report(Fault::new(&UNKNOWN_FIELD, message).help(help).on_key());
    } else {
        // Client-side apply drops nulls before it sends the object.
        refused_by(at, &[ApplyMode::Server], &format!("{message} has no value"), help);
    }
}

/// Reports `value`, which stands in a struct of `fields` somewhere below `start`.
#[cold]
pub fn report<'a>(start: Cursor<'a>, start_type: Type, value: Node<'a>, fields: Fields) {
    let (at, minor) = (start.to(value), start.context().settings.kubernetes_minor);
    let name = at.name();
    if let Some(releases) = fields.releases(name) {
        let when = match releases.first() {
            first if minor < first => format!("it arrives in 1.{first}"),
            _ => format!("1.{} is the last to have it", releases.last()),
        };
        let help = "remove it, or set --kubernetes-version to the cluster's".into();
        return refuse(at, format!("Kubernetes 1.{minor} has no field {}; {when}", quoted(name)), help);
    }
    let field = UnknownField { at, value, name, minor };
    let help = field
        .renamed()
        .or_else(|| field.in_other_version())
        .or_else(|| field.further_in(fields, 1))
        .or_else(|| field.further_out(start.node()?, start_type))
        .or_else(|| (2..=SEARCH_DEPTH).find_map(|depth| field.further_in(fields, depth)))
        .map_or_else(|| field.misspelt(fields), Help::from);
    refuse(at, format!("unknown field {}", quoted(name)), help);
}

struct UnknownField<'a> {
    at: Cursor<'a>,
    value: Node<'a>,
    name: &'a str,
    minor: u8,
}

impl UnknownField<'_> {
    fn renamed(&self) -> Option<String> {
        let kind = self.at.object().kind();
        let &(.., help) = RENAMED.iter().find(|&&(of_kind, old_name, _)| of_kind == kind && old_name == self.name)?;
        Some(help.into())
    }

    fn misspelt(&self, fields: Fields) -> Help {
        let meant = nearest(self.name, fields.in_release(self.minor).map(|(known, _)| known));
        if let Some((meant, parent)) = meant.zip(self.value.parent())
            && self.at.is_set()
            && parent.get(meant).is_none()
        {
            // That the field is missing is the same fault.
            self.at.to(parent).at(meant).mute();
        }
        rename_or_remove(self.name, fields.in_release(self.minor).map(|(known, _)| known))
    }

    fn in_other_version(&self) -> Option<String> {
        let (object, path) = (self.at.object(), self.at.path());
        let mut versions = builtin::named(object.kind())
            .filter(|other| other.group() == object.group() && other.by_default.has(self.minor));
        let other = versions.find(|other| self.descend(other.root, path.steps()).is_some())?;
        Some(format!("it is a field of {}, not of {}", other.api_version, object.api_version()))
    }

    fn descend(&self, from: Type, steps: &[Step]) -> Option<Type> {
        steps.iter().try_fold(from, |parent, step| parent.step(step, self.minor))
    }

    /// Whether a struct has a field of this name that could hold the value.
    fn fits(&self, fields: Fields) -> bool {
        fields.get(self.name, self.minor).is_some_and(|field| match field.shape() {
            _ if self.value.is_null() => true,
            Shape::List(..) => self.value.is_list(),
            Shape::Map(_) | Shape::Struct(_) => self.value.is_map(),
            _ => !self.value.is_list() && !self.value.is_map(),
        })
    }

    fn further_out(&self, start: Node<'_>, start_type: Type) -> Option<String> {
        let path = self.value.path_from(start);
        let is_free = |steps: &&[Step]| {
            start.nearest(steps).0.get(self.name).is_none()
                && self.descend(start_type, steps).is_some_and(|ancestor| self.fits(ancestor.fields()))
        };
        let steps = (0..path.steps().len()).rev().map(|depth| &path.steps()[..depth]).find(is_free)?;
        let mut home = self.at.to(start).path();
        home.0.extend_from_slice(steps);
        Some(if home == FieldPath::default() {
            "it belongs further out, at the top level".into()
        } else {
            format!("it belongs further out, in {home}")
        })
    }

    /// The only home that lies `depth` levels down; of several, the only one under a field that is written.
    fn further_in(&self, fields: Fields, depth: usize) -> Option<String> {
        let mut homes = self.homes_below(fields, depth);
        if homes.len() > 1 {
            let parent = self.value.parent()?;
            homes.retain(|home| parent.get(home[0]).is_some());
        }
        let is_usual =
            |home: &&Vec<&str>| !home.iter().any(|&name| name == "initContainers" || name == "ephemeralContainers");
        let [home] = homes.iter().filter(is_usual).collect::<Vec<_>>()[..] else { return None };
        Some(format!("the field belongs deeper, under `{}`", home.join(".")))
    }

    /// Each way of `depth` fields that leads to a struct in which the field fits.
    fn homes_below(&self, fields: Fields, depth: usize) -> Vec<Vec<&'static str>> {
        if depth == 0 {
            return Vec::from_iter(self.fits(fields).then(Vec::new));
        }
        let mut homes = Vec::new();
        for (name, field) in fields.in_release(self.minor).filter(|(name, _)| *name != "status") {
            for way in self.homes_below(field.item().fields(), depth - 1) {
                homes.push([vec![name], way].concat());
            }
        }
        homes
    }
}
