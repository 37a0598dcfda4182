//! Controllers that keep something in step with an object: kubed, external-dns and Reloader.

use super::super::site::{Metadata, OBJECT, ReadAt};
use super::super::terms::{Controller, known, term};
use super::super::types::ValueRule::{Bool, Code, List, Or, Trimmed, Word};
use super::super::types::{BadValue, Checked, ValueRule, require, require_form};
use crate::text::syntax::{go, go_regex};

const CONFIG: ReadAt = ReadAt {
    is_home: |site| site.is(&["ConfigMap", "Secret"]),
    is_trap: |_| true,
    home: "a ConfigMap or Secret",
    ..OBJECT
};

const CONTEXTS: ValueRule = Or("", &List(&Code(context)));

pub static KUBED: Controller = Controller {
    rule: &rule!(
        "contract/kubed",
        Error,
        "kubed (config-syncer) cannot use a sync annotation.",
        "`kubed.appscode.com/sync` is empty, `true`, or a selector over the labels of namespaces. With anything else \
        version 0.12 crash-loops, and later versions stop filling new namespaces at that object. Selectors have no \
        wildcards: label the namespaces, and select the label.",
        annotated!(ConfigMap, "kubed.appscode.com/sync"),
        "app=*-api",
        "app in (shop-api, cart-api)"
    ),
    domains: &["kubed.appscode.com"],
    terms: &[
        term("sync", &CONFIG, Code(sync), "kubed crash-loops, or stops syncing at this object"),
        term("sync-contexts", &CONFIG, CONTEXTS, "an unknown context aborts the sync to other clusters"),
        known("origin origin.name origin.namespace origin.cluster"),
    ],
    across: None,
};

fn sync(text: &str) -> Checked {
    let switches = ["true", "false", "yes", "no", "on", "off", "enabled", "disabled", "all", "1", "0"];
    let is_switch = switches.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    require(!is_switch || text == "true", || {
        BadValue::new(format!("{text:?} is read as a selector"))
            .warning()
            .so("it selects only namespaces with a label of that name")
            .help("write \"true\" for all namespaces, or remove the annotation for none")
    })?;
    ValueRule::Selector.check(text)
}

fn context(name: &str) -> Checked {
    require(!name.is_empty() && name.trim() == name, || {
        BadValue::not(name, "the name of a context").warning().help("kubed does not trim the names; remove the spaces")
    })
}

pub static EXTERNAL_DNS: Controller = Controller {
    rule: &rule!(
        "contract/external-dns",
        Error,
        "external-dns cannot read a record's TTL.",
        "The TTL is a number of seconds or a Go duration, from one second up. With anything else external-dns logs \
        a line and leaves the TTL to the provider.",
        annotated!(Ingress, "external-dns.alpha.kubernetes.io/ttl"),
        "1d",
        "24h"
    ),
    domains: &["external-dns.alpha.kubernetes.io", "external-dns.kubernetes.io"],
    terms: &[
        term("ttl", &ReadAt { is_home: |_| true, ..OBJECT }, Code(ttl), "external-dns leaves the TTL unset"),
        known(
            "hostname internal-hostname target alias access controller set-identifier endpoints-type ingress-hostname-source",
        ),
    ],
    across: None,
};

fn ttl(text: &str) -> Checked {
    let seconds = go::duration(text).map(|nanoseconds| nanoseconds / go::SECOND).or_else(|| go::int(text));
    let is_ttl = seconds.is_some_and(|seconds| (1..=i32::MAX.into()).contains(&seconds));
    let help = "write seconds, or a duration such as 10m or 24h; there is no d";
    require_form(is_ttl, text, "a TTL of a second or more", help)
}

/// The pod template is where Reloader looks if the workload has none of its keys.
const WORKLOAD: ReadAt = ReadAt {
    is_home: |site| site.is_template || site.is_workload() || site.is(&["DeploymentConfig"]),
    is_trap: |_| false,
    home: "a workload",
    ..OBJECT
};
const WATCHED: ReadAt = ReadAt { is_trap: |site: Metadata<'_>| site.is_workload(), ..CONFIG };
const SWITCH: ValueRule = Word(&["true", "false"]);

pub static RELOADER: Controller = Controller {
    rule: &rule!(
        "contract/reloader",
        Error,
        "Reloader cannot read an annotation.",
        "Reloader reads a value that it does not understand as false, and skips a name that is no regular \
        expression. The pods then keep their old settings when a ConfigMap or Secret changes.",
        annotated!(ConfigMap, "reloader.stakater.com/match"),
        "\"yes\"",
        "\"true\""
    ),
    domains: &["reloader.stakater.com", "configmap.reloader.stakater.com", "secret.reloader.stakater.com"],
    terms: &[
        term("auto", &WORKLOAD, Or("", &Bool), "Reloader reads it as false"),
        term("search", &WORKLOAD, SWITCH, "Reloader reads it as false"),
        term("match", &WATCHED, SWITCH, "Reloader reads it as false"),
        term("ignore", &ReadAt { is_trap: |_| false, ..CONFIG }, SWITCH, "Reloader reads it as false"),
        term("reload", &WORKLOAD, List(&Trimmed(&Code(name_pattern))), "Reloader skips it"),
    ],
    across: None,
};

fn name_pattern(text: &str) -> Checked {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte)) {
        return Ok(());
    }
    let help = "write names or Go regular expressions, with commas between them";
    require_form(go_regex::check(&format!("^{text}$")).is_ok(), text, "a regular expression", help)
}
