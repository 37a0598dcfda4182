//! A pod's name resolution.

use super::subject::Pod;
use crate::checks::Cursor;
use crate::checks::api::formats::{self, DNS_SUBDOMAIN, Format};
use crate::checks::api::{INVALID, REQUIRED};
use crate::text::syntax::names;

const SEARCH_BYTES: usize = 2048;

static SEARCH_DOMAIN: Format = Format {
    what: "a valid search domain",
    check: |domain| {
        if domain == "." {
            return Ok(());
        }
        let name = domain.strip_suffix('.').unwrap_or(domain);
        names::at_most(name, 253)?;
        name.split('.').try_for_each(|part| {
            let inner = part.strip_prefix('_').unwrap_or(part);
            names::dns_subdomain(inner).or_else(|flaw| names::dns_subdomain(&inner.replace('_', "-")).map_err(|_| flaw))
        })
    },
    ..DNS_SUBDOMAIN
};

static OLD_SEARCH_DOMAIN: Format =
    Format { check: |domain| names::dns_subdomain(domain.strip_suffix('.').unwrap_or(domain)), ..SEARCH_DOMAIN };

pub fn check(pod: Pod<'_>) {
    let spec = pod.spec;
    let (policy, config) = (spec.at("dnsPolicy"), spec.at("dnsConfig"));
    policy.optional().one_of(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    if policy.text() == "None" && config.at("nameservers").is_zero() {
        let help = "list one under dnsConfig.nameservers, or choose another dnsPolicy";
        config.at("nameservers").refuse(&REQUIRED, "dnsPolicy is None and the pod has no name server", help);
    }
    config.if_set().then(dns_config);
    for alias in spec.at("hostAliases").items() {
        alias.at("ip").required().format(formats::ip(alias));
        alias.at("hostnames").optional().each(|name| _ = name.required().format(&DNS_SUBDOMAIN));
    }
    if spec.since(35) {
        spec.at("hostnameOverride")
            .if_set()
            .forbidden_if(spec.at("hostNetwork").is_true(), "with hostNetwork")
            .forbidden_if(spec.at("setHostnameAsFQDN").is_true(), "with setHostnameAsFQDN")
            .max_length(64)
            .format(&DNS_SUBDOMAIN);
    }
}

fn dns_config(config: Cursor<'_>) {
    config.at("nameservers").optional().max_items(3).each(|server| _ = server.required().format(formats::ip(server)));
    config.at("options").optional().each(|option| _ = option.at("name").required());
    let searches = config.at("searches");
    let format = if config.since(33) { &SEARCH_DOMAIN } else { &OLD_SEARCH_DOMAIN };
    searches.optional().max_items(32).each(|domain| _ = domain.required().format(format));
    let line = searches.items().map(|domain| domain.text().len() + 1).sum::<usize>().saturating_sub(1);
    if line > SEARCH_BYTES {
        let message = format!("the search domains take {line} characters and the limit is {SEARCH_BYTES}");
        searches.refuse(&INVALID, message, "search fewer domains");
    }
}
