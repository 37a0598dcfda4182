//! The rules on the version of a chart. `run/release` applies them.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&CHART_VERSION, &REMOVED_VALUE];

/// Version 1.0.0 of a chart reads `logLevel`. Today's has another version, and reads a value of this name.
macro_rules! release {
    ($version:literal, $name:literal, $default:literal) => {
        concat!(
            "# flags: --changed-since HEAD\n",
            "# committed: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n",
            "# committed: values.yaml\nlogLevel: info\n",
            "# committed: templates/settings.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n",
            "data:\n  level: {{ .Values.logLevel }}\n",
            "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: ",
            $version,
            "\n# file: values.yaml\n",
            $name,
            ": ",
            $default,
            "\n# file: templates/settings.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n",
            "data:\n  level: {{ .Values.",
            $name,
            " }}\n"
        )
    };
}

pub static CHART_VERSION: Rule = Rule {
    id: "update/chart-version",
    severity: Severity::Warning,
    summary: "A chart changes, and its version is not raised.",
    explanation: "A chart repository keeps the package that it has for that version, and Flux builds a chart again only \
        for a new version, unless `reconcileStrategy` is `Revision`. So nobody gets the change. No version is asked of a \
        chart that Argo CD or Flux takes from git by revision, that the repository's own pipeline installs, or whose \
        version is 0.0.0.",
    failing: release!("1.0.0", "logLevel", "warn"),
    passing: release!("1.0.1", "logLevel", "warn"),
};

pub static REMOVED_VALUE: Rule = Rule {
    id: "update/removed-value",
    severity: Severity::Warning,
    summary: "A chart renames or removes a value without a new major version.",
    explanation: "helm accepts any key, so those who have set the old name get the default after the upgrade, and are not \
        told. Raise the major version, go on reading the old name, or refuse it with `fail`. Before 1.0.0, a new minor \
        version is enough.",
    failing: release!("1.1.0", "level", "info"),
    passing: release!("2.0.0", "level", "info"),
};
