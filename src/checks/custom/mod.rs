//! Custom resources, against their definitions.

mod constraints;
mod defaulting;
mod doubt;
mod report;
mod rules;
mod scalars;
mod transitions;
mod validations;
mod violation;

pub use defaulting::doubt_omissions;
pub use report::is_unfinished;
pub use rules::{CONSTRAINT, RULES, UNSERVED};
pub use validations::over_budget;

use std::sync::Arc;

use super::schema::{DEPRECATED_API, UNKNOWN_FIELD};
use super::{Cursor, Verdict, api, quoted};
use crate::common::config::ApplyMode;
use crate::common::downloads::DownloadError;
use crate::common::model::Suggestion;
use crate::common::model::{Applier, Fault, Gap, Lack, Object, Rule, Severity};
use crate::kubernetes::schema::catalog::{Catalog, Distance, Obstacle, Provenance};
use crate::kubernetes::schema::crd::{Definition, Reader, Tree, Version};
use crate::text::syntax::suggest;
use crate::text::yaml::{Document, Node};
use validations::Operation;
use violation::{Outcome, Problem, Violation};

/// Runs for every object outside the built-in groups, once all targets are rendered. Metadata is
/// checked elsewhere. Without a schema it reports a gap.
pub fn check(root: Cursor<'_>, catalog: &Catalog) {
    let object = root.object();
    let definitions = catalog.definitions(object.group(), object.kind(), root.context().target);
    if definitions.first().is_none_or(|(_, definition)| definition.is_namespaced()) {
        api::apiextensions::namespace(root.at("metadata"));
    }
    let versions = nearest_versions(&definitions, version_of(object));
    if !versions.is_empty() {
        return check_against(root, &versions, None);
    }
    let is_deployed = definitions.first().is_some_and(|(distance, _)| *distance <= Distance::SameScope);
    let search =
        if is_deployed { Arc::new(Err(None)) } else { catalog.other_schema(object.api_version(), object.kind()) };
    match (&*search, definitions.first()) {
        // A catalogue keeps the versions that operators have dropped, so a CRD that the user supplies knows better.
        (Ok(found), first)
            if found.provenance == Provenance::Location || first.is_none_or(|it| it.0 != Distance::Supplied) =>
        {
            check_against(root, &[found.version()], Some(found.provenance));
        }
        (_, Some(&(distance, definition))) if !definition.served_versions().any(|name| name == version_of(object)) => {
            unserved(root, definition, distance);
        }
        _ => no_schema(root, catalog, search.as_ref().as_ref().err().and_then(Option::as_ref)),
    }
}

/// The rules that compare an object with its earlier form.
pub fn check_update(root: Cursor<'_>, before: &Object, catalog: &Catalog) {
    let object = root.object();
    let definitions = catalog.definitions(object.group(), object.kind(), root.context().target);
    if let Some(version) = nearest_versions(&definitions, version_of(object)).first() {
        transitions::check(root, before, *version, Severity::Error);
    } else if let Ok(found) = &*catalog.other_schema(object.api_version(), object.kind()) {
        let severity = if found.provenance == Provenance::Location { Severity::Error } else { Severity::Warning };
        transitions::check(root, before, found.version(), severity);
    }
}

fn version_of(object: &Object) -> &str {
    object.api_version().rsplit('/').next().unwrap_or_default()
}

/// The version in each of the nearest definitions that serve it. What is deployed with the object
/// replaces all others, even if it does not serve the version.
fn nearest_versions<'c>(definitions: &[(Distance, &'c Definition)], name: &str) -> Vec<Version<'c>> {
    for equally_near in definitions.chunk_by(|a, b| a.0 == b.0) {
        let versions: Vec<_> = equally_near.iter().filter_map(|(_, definition)| definition.version(name)).collect();
        if !versions.is_empty() || equally_near[0].0 <= Distance::SameScope {
            return versions;
        }
    }
    Vec::new()
}

/// What the ways of applying an object make of it.
struct Judgement<'a> {
    version: Version<'a>,
    /// Under the chosen apply mode, or else under client-side apply.
    outcome: Outcome<'a>,
    /// Under server-side apply, if no mode is chosen and it may differ.
    server_side: Option<Outcome<'a>>,
}

/// Where a run holds several releases of a CRD, the cluster may have any, so the mildest counts.
fn check_against<'a>(root: Cursor<'a>, versions: &[Version<'a>], provenance: Option<Provenance>) {
    let mode = match root.applier() {
        // Both drop the nulls that server-side apply refuses.
        Applier::ClientSide | Applier::Create => Some(ApplyMode::Client),
        Applier::ServerSide => Some(ApplyMode::Server),
        Applier::Unknown | Applier::Helm => None,
    };
    let mut mildest: Option<Judgement> = None;
    for &version in versions {
        let (outcome, depends_on_mode) = judge(root.object().root(), version, mode.unwrap_or(ApplyMode::Client));
        let server_side =
            (depends_on_mode && mode.is_none()).then(|| judge(root.object().root(), version, ApplyMode::Server).0);
        let count = outcome.violations.len();
        if mildest.as_ref().is_none_or(|mildest| count < mildest.outcome.violations.len()) {
            mildest = Some(Judgement { version, outcome, server_side });
        }
        if count == 0 {
            break;
        }
    }
    if let Some(Judgement { version, outcome, server_side }) = mildest {
        match provenance {
            None | Some(Provenance::Location) => report::outcome(root, outcome, server_side),
            Some(provenance) => doubt::report(root, outcome, server_side, provenance),
        }
        deprecated(root, version);
        if version.tree.has_outside_references {
            let reason = format!("the schema of {} refers to other files", root.object().kind());
            root.unchecked(Gap::new(reason, "use a standalone schema, or supply the CRD with --crds"));
        }
    }
}

/// Also says whether the other mode may have another outcome.
fn judge<'a>(object: Node<'a>, version: Version<'a>, mode: ApplyMode) -> (Outcome<'a>, bool) {
    let reader = Reader::new(version.tree, version.document, mode);
    let root = reader.root(object);
    let mut outcome = constraints::check(&reader, root, version.drops_status());
    validations::check(&reader, root, version.drops_status(), Operation::Create, &mut outcome);
    if let Some(path) = version.replicas_field() {
        let (replicas, depth) = object.nearest(path.steps());
        let is_sound = replicas.as_int().map_or(replicas.is_null(), |count| (0..=i32::MAX.into()).contains(&count));
        if depth == path.steps().len() && !is_sound && !outcome.violations.iter().any(|found| found.path == path) {
            let message = "the scale subresource cannot read this as a number of replicas".into();
            let problem = Problem::Constraint { message, help: format!("use a whole number from 0 to {}", i32::MAX) };
            outcome.violations.push(Violation { path, problem });
        }
    }
    (outcome, reader.depends_on_mode())
}

/// Checks the `default` of a schema in a CRD against that schema.
pub fn check_default(schema: Cursor<'_>, runs_rules: bool) {
    let default = schema.at("default");
    let Some((written, value)) = schema.node().zip(default.node()) else { return };
    let tree = Tree::of_default(written, schema.context().settings.kubernetes_minor);
    let reader = Reader::new(&tree, written.document(), ApplyMode::Server);
    let mut outcome = constraints::check(&reader, reader.root(value), false);
    for operation in [Operation::Keep, Operation::Create] {
        if runs_rules && outcome.violations.is_empty() {
            validations::check(&reader, reader.root(value), false, operation, &mut outcome);
        }
    }
    report::of_default(default, outcome);
}

/// A file against a JSON Schema. No message has a key or a value of a Secret.
pub fn against_json_schema(root: Cursor<'_>, schema: &Document, rule: &'static Rule) -> Verdict {
    let tree = Tree::of_file_schema(schema.root(), root.context().settings.kubernetes_minor);
    let reader = Reader::new(&tree, schema, ApplyMode::Server);
    let outcome = constraints::check(&reader, reader.root(root.object().root()), false);
    let mut gaps = outcome.gaps;
    if tree.has_outside_references {
        gaps.push(Gap::new("a schema under `fileSchemas` refers to other files", "use a standalone schema"));
    }
    let fault = |violation: &Violation<'_>| {
        let fault = if root.is_secret() {
            Fault::new(rule, "a field of the file does not fit its schema").help("compare the line with the schema")
        } else {
            Fault::new(rule, violation.message()).help(report::help(violation))
        };
        let fault = fault.at(violation.path.clone());
        if matches!(violation.problem, Problem::UnknownField(_)) { fault.on_key() } else { fault }
    };
    Verdict { faults: outcome.violations.iter().map(fault).collect(), gaps, muted: Vec::new() }
}

/// The object as the server hands it to admission, if a CRD says what its defaults are.
pub fn with_defaults(object: &Object, definitions: &[(Distance, &Definition)]) -> Option<serde_json::Value> {
    let version = *nearest_versions(definitions, version_of(object)).first()?;
    let reader = Reader::new(version.tree, version.document, ApplyMode::Client);
    Some(reader.to_json(reader.root(object.root())))
}

fn deprecated(root: Cursor<'_>, version: Version<'_>) {
    if let Some(entry) = version.entry.filter(|entry| entry.is_true_at("deprecated")) {
        let message = format!("its CRD marks {} {} as deprecated", root.object().api_version(), root.object().kind());
        let advice = Some(entry.str_at("deprecationWarning")).filter(|advice| !advice.is_empty());
        root.at("apiVersion")
            .report(Fault::new(&DEPRECATED_API, message).help(advice.unwrap_or("move to a newer version")));
    }
}

fn unserved(root: Cursor<'_>, definition: &Definition, distance: Distance) {
    let object = root.object();
    let message = format!("the CRD of {} does not serve the version {}", object.kind(), quoted(version_of(object)));
    let help = match definition.served_versions().collect::<Vec<_>>().join(" or ") {
        served if served.is_empty() => "mark one of its versions as served".into(),
        served => format!("use {served}"),
    };
    let fault = Fault::new(&UNSERVED, message).help(help);
    if distance == Distance::OtherTarget {
        root.at("apiVersion").report(fault.severity(Severity::Warning));
        root.unchecked(missing(object, "supply a CRD that serves this version with --crds"));
    } else {
        root.at("apiVersion").report(fault);
    }
}

fn no_schema(root: Cursor<'_>, catalog: &Catalog, obstacle: Option<&Obstacle>) {
    let object = root.object();
    if let Some(meant) = suggest::nearest(object.kind(), catalog.kinds_in(object.group())) {
        let message = format!("no known CRD defines {} in {}", quoted(object.kind()), object.group());
        let fault = Fault::new(&UNSERVED, message).help(Suggestion::refer_to(meant));
        root.at("kind").report(fault.severity(Severity::Warning));
    }
    for key in ["name", "namespace", "labels", "annotations"] {
        // Some kinds have no `spec`, and keep their own fields at the top.
        if root.at("spec").is_set() && root.at(key).is_set() {
            let fault = Fault::new(&UNKNOWN_FIELD, format!("`{key}` is beside `metadata`, not inside it"));
            root.at(key).report(fault.help("indent it under `metadata`").severity(Severity::Warning).on_key());
        }
    }
    let fetchable = missing(object, "run `kubevet fetch` or pass --allow-network, or supply the CRDs with --crds");
    root.unchecked(match obstacle {
        _ if catalog.lacks_download() => fetchable.of(Lack::SchemaDownload),
        Some(Obstacle::Download(DownloadError::NotCached)) => fetchable.of(Lack::SchemaDownload),
        Some(Obstacle::Download(error)) => missing(object, &format!("a schema could not be fetched: {error}")),
        Some(Obstacle::Unusable(why)) => missing(object, why),
        None => missing(object, "supply its CRD with --crds (`kubevet crds pull` saves a cluster's), or a JSON Schema with --schema-location"),
    });
}

fn missing(object: &Object, remedy: &str) -> Gap {
    Gap::new(format!("no schema for {} {}", object.api_version(), object.kind()), remedy).of(Lack::Schema)
}
