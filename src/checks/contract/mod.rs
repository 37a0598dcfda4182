//! Labels, annotations and fields that a controller refuses, drops or dies of.

mod custom;
mod site;
mod spec;
mod specs;
mod tables;
mod terms;
mod types;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Cursor;
use crate::text::scan;
use crate::text::syntax::suggest::nearest;
use site::Key;
pub use specs::{RULES as SPEC_RULES, SEALED_SECRET, prometheus_rule_groups, relabelling_faults};
use tables::CONTROLLERS;
pub use tables::{NGINX_RULE, RULES};
use terms::{Controller, Term};
use types::{BadValue, ValueRule};

/// The tables, arranged so that a key that is in none costs two look-ups.
#[derive(Default)]
struct TermIndex {
    domains: FxHashMap<&'static str, usize>,
    /// The terms that have a name, each with the number of its controller.
    names: FxHashMap<&'static str, Vec<(usize, &'static Term)>>,
}

static INDEX: LazyLock<TermIndex> = LazyLock::new(|| {
    let mut index = TermIndex::default();
    for (number, controller) in CONTROLLERS.iter().enumerate() {
        index.domains.extend(controller.domains.iter().map(|&domain| (domain, number)));
        for term in controller.terms {
            for name in term.names() {
                index.names.entry(name).or_default().push((number, term));
            }
        }
    }
    index
});

pub fn check(root: Cursor<'_>) {
    tables::application_sync_options(root);
    specs::check(root);
    custom::check_fields(root);
    site::each(root, &mut |site| {
        let mut involved = BTreeSet::new();
        for key in site.keys() {
            involved.extend(check_key(key));
            custom::check(key);
        }
        for across in involved.into_iter().filter_map(|number| CONTROLLERS[number].across) {
            across(site);
        }
    });
}

/// Returns the number of the controller whose domain the key is in.
fn check_key(key: Key<'_>) -> Option<usize> {
    let (domain, name) = scan::split_once(key.text, b'/')?;
    let named = INDEX.names.get(name).map_or(&[][..], Vec::as_slice);
    let Some(&number) = INDEX.domains.get(domain) else {
        let meant =
            |&(number, term): &(usize, &Term)| Some((number, similar_domain(key, domain, CONTROLLERS[number], term)?));
        if let Some((number, domain)) = named.iter().find_map(meant) {
            key.report_unknown(CONTROLLERS[number].rule, Some(format!("{domain}/{name}")));
        }
        return None;
    };
    let controller = CONTROLLERS[number];
    let terms = named.iter().filter(|(owner, _)| *owner == number).map(|(_, term)| term);
    match (terms.clone().find(|term| term.place.reads(key)), terms.clone().next_back()) {
        // An empty alias counts as absent.
        (Some(term), _) if key.field.str() == Some("") && term.aliases().any(|(_, alias)| alias == name) => {}
        (Some(term), _) if is_overridden(key, domain, name, controller, term) => {}
        (Some(term), _) => key.judge(controller.rule, term.consequence, |text| {
            let is_doubtful = || (term.may_be_lenient)(key.field.context().target);
            term.value.check(text).map_err(|flaw| if is_doubtful() { flaw.warning() } else { flaw })
        }),
        (None, Some(term)) => key.report_if_misplaced(controller.rule, term.place),
        (None, None) => misspelt_name(key, domain, name, controller),
    }
    Some(number)
}

/// Whether the key is an alias that stands beside its newer name, and so is not read.
fn is_overridden(key: Key<'_>, domain: &str, name: &str, controller: &Controller, term: &Term) -> bool {
    let Some((newer, _)) = term.aliases().find(|(_, alias)| *alias == name) else { return false };
    let mut keys = key.site.keys().filter(|other| other.map == key.map);
    let Some(winner) = keys.find(|other| other.text.split_once('/') == Some((domain, newer))) else { return false };
    if winner.field.text() != key.field.text() {
        let flaw = BadValue::new(format!("{name} differs from {newer}")).warning().help(format!("keep only {newer}"));
        let fault = flaw.into_fault(controller.rule, "only the latter is read");
        key.field.report(fault.related("this one is read", None, winner.field.path()));
    }
    true
}

/// The controller's domain that `domain` is likely a slip for.
fn similar_domain(key: Key<'_>, domain: &str, controller: &Controller, term: &Term) -> Option<&'static str> {
    if matches!(term.value, ValueRule::Any) || !term.place.reads(key) {
        return None;
    }
    // Another first label makes it another product's key: `nlb.` is no slip for `alb.`.
    let is_sibling =
        |known: &&str| known.split_once('.').is_some_and(|(first, rest)| first.len() <= 3 && domain.ends_with(rest));
    nearest(domain, controller.domains.iter().copied()).filter(|known| !is_sibling(known))
}

fn misspelt_name(key: Key<'_>, domain: &str, name: &str, controller: &Controller) {
    let terms = controller.terms.iter().filter(|term| term.place.reads(key));
    let names = terms.clone().flat_map(|term| term.names());
    let squeezed = |name: &str| name.replace(['-', '_', '.'], "").to_lowercase();
    let meant = nearest(name, names.clone()).or_else(|| names.clone().find(|known| squeezed(known) == squeezed(name)));
    if meant.is_some() || terms.clone().any(|term| term.place.has_no_other_keys) {
        key.report_unknown(controller.rule, meant.map(|meant| format!("{domain}/{meant}")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_controller_has_a_rule_and_domains_of_its_own() {
        assert_eq!(INDEX.domains.len(), CONTROLLERS.iter().map(|controller| controller.domains.len()).sum::<usize>());
        for controller in CONTROLLERS {
            assert!(RULES.iter().any(|rule| rule.id == controller.rule.id), "{}", controller.rule.id);
        }
    }
}
