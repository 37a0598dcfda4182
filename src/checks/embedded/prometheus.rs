//! What Prometheus refuses of its configuration and of a file of rules.

use super::http::{CLIENT, WITH_CLIENT};
use super::rules::PROMETHEUS;
use super::shape::Shape::{Any, Bool, Duration, Fields, Int, List, Map, Regex, Text, Word};
use super::shape::{CLOSED, LABELS, OPEN, Program, Record, Shape, TEXTS, is_unfilled};
use crate::checks::{Cursor, contract};
use crate::common::model::Fault;
use crate::text::syntax::promql;

static PROGRAM: Program = Program { rule: &PROMETHEUS, consequence: "Prometheus refuses the file" };

/// In milliseconds.
const DEFAULT_INTERVAL: u64 = 60_000;

const RELABELLINGS: Shape = List(&Fields(&RELABELLING));

static ROOT: Record = Record {
    fields: &[
        ("global", Fields(&GLOBAL)),
        ("scrape_configs", List(&Fields(&SCRAPE))),
        ("rule_files scrape_config_files", TEXTS),
        ("alerting", Fields(&ALERTING)),
        ("remote_write remote_read", List(&Fields(&REMOTE))),
        ("runtime storage tracing otlp", Map(&Any)),
    ],
    across,
    ..CLOSED
};

/// What both `global` and one job may set.
const SCRAPING: &[(&str, Shape)] = &[
    ("scrape_interval scrape_timeout", Duration),
    ("scrape_protocols", TEXTS),
    ("body_size_limit scrape_failure_log_file metric_name_validation_scheme metric_name_escaping_scheme", Text),
    (
        "sample_limit target_limit label_limit label_name_length_limit label_value_length_limit keep_dropped_targets",
        Int,
    ),
    (
        "scrape_native_histograms convert_classic_histograms_to_nhcb always_scrape_classic_histograms extra_scrape_metrics",
        Bool,
    ),
];

static GLOBAL: Record = Record {
    fields: &[
        ("evaluation_interval rule_query_offset", Duration),
        ("query_log_file", Text),
        ("external_labels", LABELS),
    ],
    inline: Some(&GLOBAL_SCRAPING),
    ..CLOSED
};

static GLOBAL_SCRAPING: Record = Record { fields: SCRAPING, ..CLOSED };

static SCRAPE: Record = Record {
    fields: &[
        ("job_name metrics_path scheme fallback_scrape_protocol", Text),
        ("honor_labels honor_timestamps track_timestamps_staleness enable_compression scrape_classic_histograms", Bool),
        ("native_histogram_bucket_limit native_histogram_min_bucket_factor", Int),
        ("params", Map(&TEXTS)),
        ("relabel_configs metric_relabel_configs", RELABELLINGS),
    ],
    inline: Some(&JOB_SCRAPING),
    required: &["job_name"],
    ..CLOSED
};

static JOB_SCRAPING: Record = Record { fields: SCRAPING, inline: Some(&DISCOVERY), ..CLOSED };

static DISCOVERY: Record = Record {
    fields: &[
        ("static_configs", List(&Fields(&STATIC))),
        ("kubernetes_sd_configs", List(&Fields(&KUBERNETES))),
        (
            "aws_sd_configs azure_sd_configs consul_sd_configs digitalocean_sd_configs dns_sd_configs docker_sd_configs \
            dockerswarm_sd_configs ec2_sd_configs eureka_sd_configs file_sd_configs gce_sd_configs hetzner_sd_configs \
            http_sd_configs ionos_sd_configs kuma_sd_configs lightsail_sd_configs linode_sd_configs marathon_sd_configs \
            nerve_sd_configs nomad_sd_configs openstack_sd_configs ovhcloud_sd_configs puppetdb_sd_configs \
            scaleway_sd_configs serverset_sd_configs stackit_sd_configs triton_sd_configs uyuni_sd_configs vultr_sd_configs",
            List(&Fields(&WITH_CLIENT)),
        ),
    ],
    inline: Some(&CLIENT),
    across: static_targets,
    ..CLOSED
};

static STATIC: Record = Record { fields: &[("targets", TEXTS), ("labels", LABELS)], ..CLOSED };

static KUBERNETES: Record = Record {
    fields: &[
        ("role", Word("pod service endpoints endpointslice node ingress")),
        ("api_server kubeconfig_file", Text),
        ("namespaces", Fields(&NAMESPACES)),
        ("selectors", List(&Any)),
        ("attach_metadata", Map(&Bool)),
    ],
    inline: Some(&CLIENT),
    required: &["role"],
    ..CLOSED
};

static NAMESPACES: Record = Record { fields: &[("names", TEXTS), ("own_namespace", Bool)], ..CLOSED };

static RELABELLING: Record = Record {
    fields: &[
        ("source_labels", TEXTS),
        ("separator target_label replacement", Text),
        ("regex", Regex),
        ("modulus", Int),
        (
            "action",
            Word("replace keep drop keepequal dropequal hashmod labelmap labeldrop labelkeep lowercase uppercase"),
        ),
    ],
    across: relabelling,
    ..CLOSED
};

static ALERTING: Record = Record {
    fields: &[("alertmanagers", List(&Fields(&ALERTMANAGERS))), ("alert_relabel_configs", RELABELLINGS)],
    ..CLOSED
};

static ALERTMANAGERS: Record = Record {
    fields: &[
        ("scheme path_prefix api_version", Text),
        ("timeout", Duration),
        ("sigv4", Any),
        ("relabel_configs alert_relabel_configs", RELABELLINGS),
    ],
    inline: Some(&DISCOVERY),
    ..CLOSED
};

static REMOTE: Record = Record {
    fields: &[
        ("url name", Text),
        ("remote_timeout", Duration),
        ("headers required_matchers", LABELS),
        ("write_relabel_configs", RELABELLINGS),
        ("queue_config metadata_config", Map(&Text)),
    ],
    inline: Some(&CLIENT),
    required: &["url"],
    ..OPEN
};

static RULE_FILE: Record = Record { fields: &[("groups", List(&Fields(&RULE_GROUP)))], ..OPEN };

static RULE_GROUP: Record = Record {
    fields: &[
        ("name", Text),
        ("interval query_offset", Duration),
        ("limit", Int),
        ("labels", LABELS),
        ("rules", List(&Fields(&RULE))),
    ],
    required: &["name"],
    ..OPEN
};

static RULE: Record = Record {
    fields: &[("alert record expr", Text), ("for keep_firing_for", Duration), ("labels annotations", LABELS)],
    required: &["expr"],
    ..CLOSED
};

pub fn check(root: Cursor<'_>) {
    PROGRAM.check(root, &ROOT);
}

pub fn check_rule_file(root: Cursor<'_>) {
    // The rules of Grafana have the same first key.
    if !root.at("apiVersion").is_set() {
        PROGRAM.check(root, &RULE_FILE);
        root.amending(|fault| Fault { rule: &PROMETHEUS, ..fault }, || contract::prometheus_rule_groups(root));
    }
}

fn across(program: &Program, root: Cursor<'_>) {
    program.distinct(root.at("scrape_configs").items().map(|job| job.at("job_name")), "job");
    let global = root.at("global");
    for settings in root.at("scrape_configs").items().chain([global]) {
        let (timeout, written) = (settings.at("scrape_timeout"), settings.at("scrape_interval").present());
        let interval = match written.or(global.at("scrape_interval").present()) {
            Some(interval) => promql::duration(interval.text()),
            None => Some(DEFAULT_INTERVAL),
        };
        if promql::duration(timeout.text())
            .zip(interval)
            .is_some_and(|(timeout, interval)| timeout > interval && interval > 0)
        {
            timeout.report(program.fault("the timeout is above the interval", "shorten it, or scrape less often"));
        }
    }
}

/// A relabelling may turn a URL into an address, as for the blackbox exporter.
fn static_targets(program: &Program, job: Cursor<'_>) {
    let targets = job.at("static_configs").items().flat_map(|group| group.at("targets").items());
    for target in targets.filter(|it| it.text().contains('/') && job.at("relabel_configs").len() == 0) {
        if !target.node().is_some_and(is_unfilled) {
            target.report(
                program.fault(
                    "the target is no host and port",
                    "the rest of a URL goes under `scheme` and `metrics_path`",
                ),
            );
        }
    }
}

fn relabelling(program: &Program, entry: Cursor<'_>) {
    const FIELDS: [&str; 6] = ["source_labels", "target_label", "regex", "modulus", "separator", "replacement"];
    contract::relabelling_faults(entry, FIELDS, |field, problem, help| field.report(program.fault(problem, help)));
}
