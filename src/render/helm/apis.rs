//! The APIs of custom resources that a chart may ask the cluster about.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::chart::Chart;
use crate::common::model::{Object, group_of};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::text::source::Source;

/// Archives can hold each other without end.
const MAX_DEPTH: usize = 8;

/// Each `group/version` or `group/version/Kind` in its templates, if any of them looks at `APIVersions`.
pub fn mentioned(chart: &Chart) -> BTreeSet<String> {
    let mut templates = Vec::new();
    gather(chart, 0, &mut templates);
    if !templates.iter().any(|template| template.text().contains("APIVersions")) {
        return BTreeSet::new();
    }
    templates.iter().flat_map(|template| custom_apis(template.text())).collect()
}

/// Those that the chart tests for with `Has`. A chart takes OpenShift's as a sign of another platform, not as a need.
pub fn tested(chart: &Chart) -> BTreeSet<String> {
    let mut templates = Vec::new();
    gather(chart, 0, &mut templates);
    let lines =
        templates.iter().flat_map(|template| template.text().lines()).filter(|line| line.contains("APIVersions"));
    lines.flat_map(custom_apis).filter(|api| !api.contains("openshift.io")).collect()
}

/// Those of the CRDs that helm installs before it renders the chart.
pub fn installed(chart: &Chart) -> Vec<String> {
    let files = chart.files.below(&chart.folder.join("crds")).iter().filter_map(|file| chart.files.read(file));
    files.flat_map(|file| Object::read_all(&file)).flat_map(|object| object.defined_apis()).collect()
}

fn custom_apis(text: &str) -> impl Iterator<Item = String> {
    static API: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[a-z0-9-]+(\.[a-z0-9-]+)+/v[0-9]+((alpha|beta)[0-9]+)?(/[A-Z][A-Za-z0-9]+)?").expect("it is valid")
    });
    API.find_iter(text).map(|found| found.as_str()).filter(|api| !is_builtin_group(group_of(api))).map(String::from)
}

fn gather(chart: &Chart, depth: usize, templates: &mut Vec<Arc<Source>>) {
    templates
        .extend(chart.files.below(&chart.folder.join("templates")).iter().filter_map(|file| chart.files.read(file)));
    for subchart in chart.subcharts.iter().filter(|_| depth < MAX_DEPTH).filter_map(|subchart| chart.open(subchart)) {
        gather(&subchart, depth + 1, templates);
    }
}
