//! admissionregistration.k8s.io.

mod matching;
mod policies;

pub use policies::{mutating_binding, mutating_policy, validating_binding, validating_policy};

use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_1035_LABEL, Format, PORTS};
use crate::checks::api::seen::Seen;
use crate::checks::api::{INVALID, NAME, REQUIRED};
use crate::common::model::Fault;
use crate::text::syntax::names::{self, Checked, Flaw, shape};
use crate::text::syntax::url::Url;

const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
const REINVOCATION_POLICIES: &[&str] = &["Never", "IfNeeded"];

static WEBHOOK_NAME: Format = Format {
    rule: &NAME,
    what: "a valid webhook name",
    help: "use a lower-case domain name of three or more parts, such as validate.example.com",
    check: |name| names::dns_subdomain(name).and(shape(name.split('.').count() >= 3, "it has fewer than three parts")),
};

static SERVICE_PATH: Format = Format {
    rule: &INVALID,
    what: "a valid webhook path",
    help: "write it like /validate/pods, in lower-case letters, digits, '-' and '.'",
    check: |path| {
        let segments = path.strip_prefix('/').ok_or(Flaw::Shape("it does not start with '/'"))?;
        segments.split_terminator('/').try_for_each(|segment| {
            shape(!segment.is_empty(), "it has '//'").and_then(|()| names::dns_subdomain(segment))
        })
    },
};

pub fn webhooks(root: Cursor<'_>) {
    let mut names = Seen::new();
    for webhook in root.at("webhooks").items() {
        webhook.at("name").required().format(&WEBHOOK_NAME).unique(&mut names);
        client_config(webhook.at("clientConfig"));
        webhook.at("rules").items().for_each(matching::rule);
        matching::selectors(webhook);
        matching::conditions(webhook);
        webhook.at("sideEffects").required().one_of(&["None", "NoneOnDryRun"]);
        webhook.at("failurePolicy").if_set().one_of(FAILURE_POLICIES);
        webhook.at("reinvocationPolicy").if_set().one_of(REINVOCATION_POLICIES);
        webhook.at("timeoutSeconds").if_set().range(1..=30);
        webhook.at("admissionReviewVersions").required().then(review_versions);
    }
}

fn review_versions(versions: Cursor<'_>) {
    let seen = versions.unique_items(&DNS_1035_LABEL);
    if !seen.contains("v1") && !seen.contains("v1beta1") {
        versions.refuse(&REQUIRED, "the API server speaks none of these review versions", "add v1");
    }
}

/// How the API server reaches a webhook.
pub fn client_config(config: Cursor<'_>) {
    match config.exactly_one_of(&["service", "url"]) {
        Some(("url", url)) => {
            // The message leaves the URL out, since it may hold a password.
            url.if_set().test(|url| {
                let message = format!("url cannot be called: {}", webhook_url(url.str()?).err()?);
                Some(Fault::new(&INVALID, message).help("write it like https://hooks.example.com:8443/validate"))
            });
        }
        Some((_, service)) => {
            service.at("name").required();
            service.at("namespace").required();
            service.at("port").if_set().range(PORTS);
            service.at("path").optional().format(&SERVICE_PATH);
        }
        None => {}
    }
}

fn webhook_url(text: &str) -> Checked {
    let url = Url::parse(text).ok_or(Flaw::Shape("it is not a URL"))?;
    shape(url.scheme.eq_ignore_ascii_case("https"), "it does not start with https://")?;
    shape(!url.host.is_empty(), "it has no host")?;
    shape(url.user.is_none(), "it has a user name")?;
    shape(url.query.is_empty() && url.fragment.is_empty(), "it has a query or a fragment")
}
