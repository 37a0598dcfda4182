//! The `placeholder/` rules.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&UNREPLACED, &TEMPLATE, &MISSING_VALUE, &CUSTOM];

const FILLED: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  database: db.shop:5432\n";

pub static UNREPLACED: Rule = Rule {
    id: "placeholder/unreplaced",
    severity: Severity::Error,
    summary: "A `$(VAR)` or `${VAR}` is still there after rendering.",
    explanation: "Nothing replaces the variable, so the cluster gets it as text. If a later step of your pipeline \
        fills it in, pass `--var NAME=VALUE`, or add the name to `placeholders.allow`.\n\nThe kubelet expands \
        `$(VAR)` in a container's `command`, `args`, `env` and `subPathExpr`. There it is allowed if an earlier `env` \
        entry or an `envFrom` source defines it. `${VAR}` is a warning, because the program may expand it. It is an \
        error if it makes the field invalid, as in the host of an Ingress.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  database: db.$(NAMESPACE):5432\n",
    passing: FILLED,
};

pub static TEMPLATE: Rule = Rule {
    id: "placeholder/template",
    severity: Severity::Error,
    summary: "A `{{ }}` or a `<blank>` was never filled in.",
    explanation: "Kubernetes runs no templates. Helm does not render a template in a values file \
        unless the chart passes it to `tpl`. Data, annotations, commands and custom resources often hold \
        templates for other programs, so there only one that names `.Values`, `.Release` or `.Chart` is a warning.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: \"{{ .Release.Name }}\"\n",
    passing: FILLED,
};

pub static MISSING_VALUE: Rule = Rule {
    id: "placeholder/missing-value",
    severity: Severity::Error,
    summary: "A Go template printed `%!s(<nil>)`, `<no value>` or `map[...]` in place of a value.",
    explanation: "The value that the template asked for is not set, is of another type, or `printf` got the wrong \
        number of arguments. Secrets are decoded and searched too. Set the value, or fix the template.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  database: \"%!s(<nil>):5432\"\n",
    passing: FILLED,
};

pub static CUSTOM: Rule = Rule {
    id: "placeholder/custom",
    severity: Severity::Error,
    summary: "Text matches one of the placeholder patterns in `kubevet.yaml`.",
    explanation: "List the forms that your own tools replace under `placeholders.patterns`, as regular expressions. \
        A match in any key or value is an error, unless `placeholders.allow` names it.",
    failing: "# file: kubevet.yaml\nplaceholders:\n  patterns: ['__[A-Z_]+__']\n# file: settings.yaml\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  database: __DATABASE__\n",
    passing: "# file: kubevet.yaml\nplaceholders:\n  patterns: ['__[A-Z_]+__']\n# file: settings.yaml\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  database: db.shop:5432\n",
};
