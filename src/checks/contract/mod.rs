//! Labels and annotations that a controller refuses, drops or dies of.

mod custom;
mod json;
mod site;
mod tables;
mod types;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Cursor;
use crate::model::{Fault, Rule, Severity};
use crate::syntax::suggest::nearest;
use site::{Map, Place, Site};
use tables::CONTROLLERS;
pub use tables::RULES;
use types::{Flaw, Type};

/// What one controller reads.
pub struct Controller {
    rule: &'static Rule,
    /// What its keys have before the slash.
    domains: &'static [&'static str],
    terms: &'static [Term],
    /// For rules across keys. It runs once at each site that has a key of the controller.
    across: Option<fn(Site<'_>)>,
}

/// One row of a contract.
pub struct Term {
    /// What follows the slash, with spaces between the names. In `name|alias`, the alias is read only without the name.
    names: &'static str,
    place: &'static Place,
    value: Type,
    /// What the controller does with a bad value.
    consequence: &'static str,
}

const fn term(names: &'static str, place: &'static Place, value: Type, consequence: &'static str) -> Term {
    Term { names, place, value, consequence }
}

impl Term {
    fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.names.split([' ', '|'])
    }

    fn aliases(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        self.names.split(' ').filter_map(|names| names.split_once('|'))
    }
}

/// Keys that exist, so are no slips for others, but are not judged.
const fn known(names: &'static str) -> Term {
    term(names, &site::ANYWHERE, Type::Any, "")
}

/// The tables, arranged so that a key that is in none costs two look-ups.
#[derive(Default)]
struct Index {
    domains: FxHashMap<&'static str, usize>,
    /// The terms that have a name, each with the number of its controller.
    names: FxHashMap<&'static str, Vec<(usize, &'static Term)>>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index::default();
    for (number, controller) in CONTROLLERS.iter().enumerate() {
        index.domains.extend(controller.domains.iter().map(|&domain| (domain, number)));
        for term in controller.terms {
            term.names().for_each(|name| index.names.entry(name).or_default().push((number, term)));
        }
    }
    index
});

/// A label or annotation where it stands.
#[derive(Clone, Copy)]
struct Key<'a> {
    site: Site<'a>,
    map: Map,
    text: &'a str,
    field: Cursor<'a>,
}

pub fn check(root: Cursor<'_>) {
    site::each(root, &mut |site| {
        let mut involved = 0u32;
        for key in site.keys() {
            involved |= check_key(key).map_or(0, |controller| 1 << controller);
            custom::check(key);
        }
        while involved != 0 {
            CONTROLLERS[involved.trailing_zeros() as usize].across.inspect(|across| across(site));
            involved &= involved - 1;
        }
    });
}

/// Returns the number of the controller whose domain the key is in.
fn check_key(key: Key<'_>) -> Option<usize> {
    let (domain, name) = key.text.split_once('/')?;
    let named = INDEX.names.get(name).map_or(&[][..], Vec::as_slice);
    let Some(&number) = INDEX.domains.get(domain) else {
        named.iter().find(|(number, term)| misspelt_domain(key, domain, name, CONTROLLERS[*number], term));
        return None;
    };
    let controller = CONTROLLERS[number];
    let terms = named.iter().filter(|(owner, _)| *owner == number).map(|(_, term)| term);
    match (terms.clone().find(|term| term.place.reads(key)), terms.clone().next_back()) {
        (Some(term), _) if is_overridden(key, domain, name, controller, term) => {}
        (Some(term), _) => key.judge(controller.rule, term.consequence, |text| term.value.check(text)),
        (None, Some(term)) => key.report_if_astray(controller.rule, term.place),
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
        let flaw = Flaw::new(format!("{name} differs from {newer}")).warning().help(format!("keep only {newer}"));
        key.field.report(flaw.into_fault(controller.rule, "only the latter is read").related(
            "this one is read",
            None,
            winner.field.path(),
        ));
    }
    true
}

fn misspelt_domain(key: Key<'_>, domain: &str, name: &str, controller: &Controller, term: &Term) -> bool {
    let similar = controller.domains.iter().copied().filter(|known| known.len().abs_diff(domain.len()) <= 2);
    let is_candidate = !matches!(term.value, Type::Any) && term.place.reads(key);
    // Another first label makes it another product's key: `nlb.` is no slip for `alb.`.
    let is_sibling =
        |known: &&str| known.split_once('.').is_some_and(|(first, rest)| first.len() <= 3 && domain.ends_with(rest));
    let meant = is_candidate.then(|| nearest(domain, similar)).flatten().filter(|known| !is_sibling(known));
    meant.inspect(|meant| key.report_unknown(controller.rule, Some(format!("{meant}/{name}")))).is_some()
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

impl Key<'_> {
    fn judge(self, rule: &'static Rule, consequence: &str, check: impl FnOnce(&str) -> Result<(), Flaw>) {
        if let Some(Err(flaw)) = self.site.settled(self.field).map(check) {
            self.field.report(flaw.into_fault(rule, consequence));
        }
    }

    fn report_if_astray(self, rule: &'static Rule, place: &Place) {
        if let Some((message, help)) = place.astray(self) {
            self.field.report(Fault::new(rule, message).severity(Severity::Warning).help(help).on_key());
        }
    }

    fn report_unknown(self, rule: &'static Rule, meant: Option<String>) {
        let help = meant.map_or("remove it, or look its name up".into(), |meant| format!("did you mean `{meant}`?"));
        let fault = Fault::new(rule, format!("{:.120} is no known key, so it is never read", self.text));
        self.field.report(fault.severity(Severity::Warning).help(help).on_key());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_controller_has_a_bit_a_rule_and_domains_of_its_own() {
        assert!(CONTROLLERS.len() <= u32::BITS as usize);
        assert_eq!(INDEX.domains.len(), CONTROLLERS.iter().map(|controller| controller.domains.len()).sum::<usize>());
        for controller in CONTROLLERS {
            assert!(RULES.iter().any(|rule| rule.id == controller.rule.id), "{}", controller.rule.id);
        }
    }
}
