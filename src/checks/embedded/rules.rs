//! The rules for files inside strings.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&ALERTMANAGER, &PROMETHEUS, &NGINX, &DASHBOARD, &FILE_SCHEMA];

/// A ConfigMap with one file.
macro_rules! entry {
    ($before:literal, $key:literal, $($text:literal),+) => {
        concat!($before, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  ", $key, ": |\n", $($text),+)
    };
}

macro_rules! with_schema {
    ($port:literal) => {
        entry!(
            "# file: kubevet.yaml\nfileSchemas:\n  - {key: app.yaml, schema: app.schema.json}\n# file: app.schema.json\n\
            {\"properties\": {\"port\": {\"type\": \"integer\"}}}\n# file: settings.yaml\n",
            "app.yaml",
            "    port: ",
            $port,
            "\n"
        )
    };
}

macro_rules! dashboard {
    ($query:literal) => {
        entry!("", "shop.json", "    {\"panels\": [{\"targets\": [{\"refId\": \"A\", \"expr\": \"", $query, "\"}]}]}\n")
    };
}

pub static ALERTMANAGER: Rule = Rule {
    id: "contract/alertmanager",
    severity: Severity::Error,
    summary: "Alertmanager refuses its configuration.",
    explanation: "A new Alertmanager does not start, and a running one keeps its old configuration. This covers an entry \
        called `alertmanager.yaml` or `alertmanager.yml`: fields, types, durations, matchers, and the receivers and time \
        intervals that routes name. It also covers the receivers of an AlertmanagerConfig. A field that a newer release \
        may know is a warning.",
    failing: entry!("", "alertmanager.yaml", "    route: {receiver: pager}\n    receivers: [{name: mail}]\n"),
    passing: entry!("", "alertmanager.yaml", "    route: {receiver: mail}\n    receivers: [{name: mail}]\n"),
};

pub static PROMETHEUS: Rule = Rule {
    id: "contract/prometheus-config",
    severity: Severity::Error,
    summary: "Prometheus refuses its configuration or a file of rules.",
    explanation: "A new Prometheus does not start, and a running one keeps its old configuration. This covers an entry \
        called `prometheus.yaml` or `prometheus.yml`: fields, types, durations, relabellings and repeated jobs. A field \
        that a newer release may know is a warning. So is a fault in a file of rules, which other programs read too.",
    failing: entry!("", "prometheus.yml", "    global: {scrape_interval: 15}\n"),
    passing: entry!("", "prometheus.yml", "    global: {scrape_interval: 15s}\n"),
};

pub static NGINX: Rule = Rule {
    id: "contract/nginx",
    severity: Severity::Warning,
    summary: "nginx cannot read its configuration.",
    explanation: "This covers an entry called `nginx.conf`, and any `*.conf` with a `server` block: quotes, braces, \
        semicolons, and the number of arguments of common directives. A file with a template in it is not checked.",
    failing: entry!("", "nginx.conf", "    events {}\n    http { server { listen 80 } }\n"),
    passing: entry!("", "nginx.conf", "    events {}\n    http { server { listen 80; } }\n"),
};

pub static DASHBOARD: Rule = Rule {
    id: "contract/grafana",
    severity: Severity::Warning,
    summary: "A query of a Grafana dashboard is not PromQL.",
    explanation: "The panel shows an error. This covers a GrafanaDashboard and the `*.json` entries of a ConfigMap. Where \
        a variable is outside a string or a range, and in a dashboard for VictoriaMetrics, only the brackets are checked.",
    failing: dashboard!("sum(rate(orders_total[$__rate_interval])))"),
    passing: dashboard!("sum(rate(orders_total[$__rate_interval]))"),
};

pub static FILE_SCHEMA: Rule = Rule {
    id: "contract/file-schema",
    severity: Severity::Error,
    summary: "A file in a ConfigMap or Secret does not fit the JSON Schema that `kubevet.yaml` binds to it.",
    explanation: "`fileSchemas` names a key and a schema, for the configuration of your own program. The file must be \
        YAML or JSON. A value that holds a variable or a template is not checked.",
    failing: with_schema!("http"),
    passing: with_schema!("8080"),
};
