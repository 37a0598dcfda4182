//! admissionregistration.k8s.io.

mod client;
mod expressions;
mod matching;
mod policies;

pub use client::client_config;
pub use policies::{mutating_binding, mutating_policy, validating_binding, validating_policy};

use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_1035_LABEL, Format};
use crate::checks::api::seen::Seen;
use crate::checks::api::{NAME, REQUIRED};
use crate::syntax::names::{self, shape};

const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
const REINVOCATION_POLICIES: &[&str] = &["Never", "IfNeeded"];

static WEBHOOK_NAME: Format = Format {
    rule: &NAME,
    what: "a valid webhook name",
    help: "use a lower-case domain name of three or more parts, such as validate.example.com",
    check: |name| names::dns_subdomain(name).and(shape(name.split('.').count() >= 3, "it has fewer than three parts")),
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
    let mut seen = Seen::new();
    for version in versions.items() {
        version.required().format(&DNS_1035_LABEL).unique(&mut seen);
    }
    if !seen.contains("v1") && !seen.contains("v1beta1") {
        versions.refuse(&REQUIRED, "the API server speaks none of these review versions", "add v1");
    }
}
