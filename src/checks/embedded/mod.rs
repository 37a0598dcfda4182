//! Files inside strings, whose program refuses them: each is parsed, and checked with a cursor of its own.

mod alertmanager;
mod dashboard;
mod file;
mod http;
mod prometheus;
mod rules;
mod schema;
mod shape;

pub use rules::RULES;

use super::{Cursor, contract, links};
use crate::common::model::{Fault, Rule, Severity, Suggestion};
use crate::text::syntax::nginx::{self, Extent, Flaw, Problem};

/// An entry of a ConfigMap or Secret. `text` is decoded.
pub fn check_entry(field: Cursor<'_>, name: &str, text: &str) {
    schema::check(field, name, text);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
    match extension {
        "yaml" | "yml"
            if stem == "alertmanager" && (has_line("route") || has_line("receivers") || has_line("\"route\"")) =>
        {
            file::check(field, text, alertmanager::check);
        }
        "yaml" | "yml" if stem == "prometheus" && (has_line("scrape_configs") || has_line("global")) => {
            // vmagent reads a file of the same name, in a wider dialect.
            let is_for_vmagent = ["vmagent", "victoria"].iter().any(|word| field.object().name().contains(word));
            let settle = |fault: Fault| if is_for_vmagent { fault.severity(Severity::Warning) } else { fault };
            field.amending(settle, || file::check(field, text, prometheus::check));
        }
        // Loki and vmalert read files of the same form, in wider dialects.
        "yaml" | "yml" | "rules" if !field.is_secret() && text.contains("expr:") && has_line("groups:") => {
            let as_warning = |fault: Fault| fault.severity(Severity::Warning);
            field.amending(as_warning, || file::check(field, text, prometheus::check_rule_file));
        }
        "json" if text.contains("\"expr\"") => dashboard::check(field, text),
        "conf" if is_of_nginx(stem, text) => nginx_text(field, text, Extent::File, &rules::NGINX),
        _ => {}
    }
}

/// Whether a file of this name has templates of its own, so that `{{` in it is no sign of a later step.
pub fn has_own_templates(name: &str) -> bool {
    matches!(name.rsplit_once('.'), Some(("alertmanager" | "prometheus", "yaml" | "yml")))
}

pub fn check_object(root: Cursor<'_>) {
    match (root.object().group(), root.object().kind()) {
        (_, "GrafanaDashboard") => {
            let field = root.at("spec").at("json");
            dashboard::check(field, field.text());
        }
        ("monitoring.coreos.com", "AlertmanagerConfig") => alertmanager::check_resource(root.at("spec")),
        ("networking.k8s.io", "Ingress") => {
            // ModSecurity has a language of its own.
            let is_nginx = |key: &str| links::is_snippet(key) && !key.contains("modsecurity");
            for (key, field) in root.at("metadata").at("annotations").entries().filter(|(key, _)| is_nginx(key)) {
                let extent = if key.ends_with("/configuration-snippet") { Extent::Location } else { Extent::Snippet };
                nginx_text(field, field.text(), extent, contract::NGINX_RULE);
            }
        }
        _ => {}
    }
}

fn is_of_nginx(stem: &str, text: &str) -> bool {
    let has_line = |start: &str| text.lines().any(|line| line.trim_start().starts_with(start));
    (stem == "nginx" && !text.trim().is_empty())
        || (has_line("server {") && (has_line("listen ") || has_line("location ")))
}

fn nginx_text(field: Cursor<'_>, text: &str, extent: Extent, rule: &'static Rule) {
    // A template or a variable that stands for whole directives is filled in later.
    let is_filled_later = ["{{", "{%", "<%", "ENC["].iter().any(|opening| text.contains(opening))
        || text.lines().map(str::trim).any(|line| line.starts_with(['$', '%', '@']) && !line.contains(' '));
    if is_filled_later {
        return;
    }
    let Err(Flaw { at, problem }) = nginx::check(text, extent) else { return };
    let fault = match problem {
        Problem::Syntax(reason) => {
            Fault::new(rule, format!("nginx cannot read this: {reason}")).help("try it with `nginx -t`")
        }
        Problem::Preset(name) => {
            let fault =
                Fault::new(rule, format!("ingress-nginx sets `{name}` here itself, and nginx refuses a second one"));
            fault
                .severity(Severity::Warning)
                .help("use the annotation for that setting, unless the controller has another template")
        }
        Problem::Typo(meant) => {
            let fault = Fault::new(rule, "nginx has no such directive").severity(Severity::Warning);
            fault.help(Suggestion::refer_to(meant))
        }
    };
    file::report_at(field, text, at, fault);
}
