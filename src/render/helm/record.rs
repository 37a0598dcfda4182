//! The size of the Secret in which Helm records a release: the chart's files and what they render, gzipped, in base64.

use std::io::{self, Read, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::chart::Chart;
use super::metadata::CHART_FILE;
use crate::common::files::ignore_rules;
use crate::common::model::is_template_origin;
use crate::common::model::{Fault, Place, Problem, Rule, Severity, Subject, Target};
use crate::text::yaml;

macro_rules! chart {
    ($length:literal) => {
        concat!(
            "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n# file: templates/data.yaml\n",
            "{{- range list \"a\" \"b\" }}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ . }}\n",
            "data:\n  text: {{ randAlphaNum ",
            $length,
            " | quote }}\n{{- end }}\n"
        )
    };
}

pub static TOO_LARGE: Rule = Rule {
    id: "deploy/release-size",
    severity: Severity::Error,
    summary: "Helm's record of the release does not fit in a Secret.",
    explanation: "Helm keeps each release in one Secret, with every file of the chart and all that it renders, and a \
        Secret holds 1 MiB. Leave files out with `.helmignore`, or move large CRDs to a subchart, whose files are not \
        recorded. Within a twentieth of the limit it is a warning. Argo CD keeps no record, and Helm's SQL driver has no limit.",
    failing: chart!("700000"),
    passing: chart!("7000"),
};

const MAX_BYTES: usize = 1 << 20;

/// kubevet's estimate leaves out some fields, and its gzip is not Go's.
const MARGIN_BYTES: usize = MAX_BYTES / 20;

/// Below this, even files that do not compress fit: base64 adds a third to them.
const UNCHECKED_BYTES: usize = MAX_BYTES * 2 / 3;

pub fn may_be_too_large(chart: &Chart, target: &Target, output: &str) -> bool {
    !target.is_synced_by_argo() && chart.files.bytes as usize + output.len() >= UNCHECKED_BYTES
}

/// Text for the cache, since compressing takes longer than a warm run: the size on one line, then the largest parts.
pub fn measure(chart: &Chart, output: &str) -> String {
    let parts = parts(chart, output);
    let size_at = |level| encoded_size(parts.iter().map(|(_, bytes)| &bytes[..]), level);
    // The quickest level gives the largest result, so it settles most charts.
    if size_at(Compression::fast()) < MAX_BYTES - MARGIN_BYTES {
        return String::new();
    }
    let size_of = |bytes: &[u8]| encoded_size([bytes].into_iter(), Compression::default());
    let mut largest: Vec<_> = parts.iter().map(|(name, bytes)| (size_of(bytes), name)).collect();
    largest.sort_by(|a, b| b.cmp(a));
    let largest: Vec<_> =
        largest.iter().take(3).map(|(size, name)| format!("{name} ({} KiB)", size.div_ceil(1024))).collect();
    format!("{}\n{}", size_at(Compression::best()), largest.join(", "))
}

pub fn problem(measured: &str, chart: &Chart, target: &Target) -> Option<Problem> {
    let (size, largest) = measured.split_once('\n')?;
    log::debug!("{}: Helm's record takes about {size} bytes", target.name);
    let size = size.parse::<usize>().ok().filter(|&size| size >= MAX_BYTES - MARGIN_BYTES)?;
    let mebibytes = size as f64 / MAX_BYTES as f64;
    let message = format!("Helm's record of the release takes about {mebibytes:.1} MiB, and a Secret holds 1 MiB");
    let help = format!("the largest parts are {largest}\n`helm install` would fail before it creates anything");
    let severity = if size > MAX_BYTES + MARGIN_BYTES { Severity::Error } else { Severity::Warning };
    let fault = Fault::new(&TOO_LARGE, message).help(help).severity(severity);
    let file = target.repository.resolve(&chart.folder.join(CHART_FILE));
    Some(
        fault.about(
            file.map_or(Subject::Owner, |file| Subject::Place(Place::file(target.repository.files.name(&file)))),
        ),
    )
}

/// What is recorded, each part by its name and as it stands in the record's JSON.
fn parts(chart: &Chart, output: &str) -> Vec<(String, Vec<u8>)> {
    let ignored = ignore_rules(&chart.folder, chart.read(".helmignore").as_ref().map_or("", |file| file.text()));
    let mut parts = Vec::new();
    for file in chart.files.below(&chart.folder) {
        let name = file.strip_prefix(&chart.folder).unwrap_or(file);
        let mut bytes = Vec::new();
        if name.starts_with("charts")
            || ignored.matched_path_or_any_parents(file, false).is_ignore()
            || chart.files.open(file).and_then(|mut it| it.read_to_end(&mut bytes)).is_err()
        {
            continue;
        }
        let shown = name.to_string_lossy().replace('\\', "/");
        // Values are recorded as data, without their comments.
        let values =
            (name == Path::new("values.yaml")).then(|| yaml::parse(&chart.read("values.yaml")?).ok()).flatten();
        parts.push((
            shown,
            values.map_or_else(|| STANDARD.encode(bytes), |values| values.root().to_json().to_string()).into_bytes(),
        ));
    }
    for piece in yaml::split(output) {
        let text = &output[piece.span.range()];
        let origin = text.lines().take(2).find_map(|line| line.strip_prefix("# Source: "));
        // helm prints the crds folder too, but keeps it out of the manifest.
        let Some(origin) = origin.filter(|origin| is_template_origin(origin)) else { continue };
        let (name, json) = (format!("the output of {origin}"), serde_json::Value::from(text).to_string());
        match parts.last_mut() {
            Some((last, bytes)) if *last == name => bytes.extend(json.bytes()),
            _ => parts.push((name, json.into_bytes())),
        }
    }
    parts
}

fn encoded_size<'a>(mut parts: impl Iterator<Item = &'a [u8]>, level: Compression) -> usize {
    let mut gzip = GzEncoder::new(Vec::new(), level);
    let written: io::Result<_> = parts.try_for_each(|part| gzip.write_all(part)).and_then(|()| gzip.finish());
    written.map_or(0, |bytes| bytes.len().div_ceil(3) * 4)
}
