//! Resource names and amounts, as pods, quotas and limit ranges share them.

use super::formats::Format;
use super::seen::SmallMap;
use super::{CONFLICT, INVALID, NAME, REQUIRED};
use crate::checks::Cursor;
use crate::common::model::Fault;
use crate::kubernetes::resources;
use crate::text::syntax::names::{self, Checked, shape};
use crate::text::syntax::quantity::Quantity;

pub const HUGE_PAGES: &str = "hugepages-";

/// Resources that count objects, and so take whole numbers.
const COUNTS: &[&str] = &[
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

pub static CONTAINER_RESOURCE: Format = Format {
    rule: &NAME,
    what: "a resource of containers",
    help: "use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain such as nvidia.com/gpu",
    check: |name| {
        known_or_qualified(name, is_compute(name) || name.starts_with(HUGE_PAGES))?;
        shape(is_native(name) || is_extended(name), "its domain starts with 'requests.' or is too long")
    },
};

pub static QUOTA_RESOURCE: Format = Format {
    rule: &NAME,
    what: "a resource that quotas know",
    help: "use a name such as requests.cpu, limits.memory, requests.storage, pods or count/deployments.apps",
    check: |name| known_or_qualified(name, is_standard_in_quotas(name)),
};

pub static ANY_RESOURCE: Format = Format {
    rule: &NAME,
    what: "a resource",
    help: "use a standard name such as storage, or a name with a domain",
    check: |name| known_or_qualified(name, name == "storage" || is_standard_in_quotas(name)),
};

pub fn known_or_qualified(name: &str, is_known: bool) -> Checked {
    if is_known && is_compute(name) {
        return Ok(());
    }
    names::qualified_name(name)?;
    shape(is_known || name.contains('/'), "it is not a standard name and has no domain")
}

fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage")
}

pub fn is_standard_in_quotas(name: &str) -> bool {
    let requested = name.strip_prefix("requests.").unwrap_or(name);
    is_compute(name.strip_prefix("limits.").unwrap_or(requested))
        || requested.starts_with(HUGE_PAGES)
        || name == "requests.storage"
        || COUNTS.contains(&name)
}

fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Whether a device plugin could offer it. A quota must be able to write `requests.` before it.
fn is_extended(name: &str) -> bool {
    let has_room = name.find('/').is_some_and(|domain| "requests.".len() + domain <= 253);
    !is_native(name) && !name.starts_with("requests.") && has_room && names::qualified_name(name).is_ok()
}

/// Whether a request may be lower than its limit.
pub fn can_overcommit(name: &str) -> bool {
    is_native(name) && !name.starts_with(HUGE_PAGES)
}

/// The exact quantity in a field, unless it is absent or malformed.
pub fn quantity(field: Cursor<'_>) -> Option<Quantity> {
    resources::quantity(field.node()?)
}

pub fn not_negative(field: Cursor<'_>) {
    let holds = |field| quantity(field).is_none_or(|amount| amount >= Quantity::ZERO);
    field.if_set().must(holds, "cannot be negative", "use zero or more");
}

/// An entry of a resource list.
#[derive(Clone, Copy)]
pub struct Amount<'a> {
    pub field: Cursor<'a>,
    pub value: Quantity,
}

/// The entries of a resource list that are well formed, as the server keeps them.
pub fn amounts<'a>(list: Cursor<'a>) -> impl Iterator<Item = (&'a str, Amount<'a>)> {
    list.entries().filter_map(|(name, field)| {
        let value = field.node().map_or(Some(Quantity::ZERO), resources::amount)?;
        Some((name, Amount { field, value }))
    })
}

pub type Amounts<'a> = SmallMap<&'a str, Amount<'a>>;

impl Amount<'_> {
    /// Returns whether the amount suits the resource.
    pub fn check(self, name: &str) -> bool {
        let (reason, help) = if self.value < Quantity::ZERO {
            ("negative", "use zero or more")
        } else if self.value.millis() % 1000 != 0 && (COUNTS.contains(&name) || is_extended(name)) {
            ("not a whole number", "this resource is counted in whole units")
        } else {
            return true;
        };
        self.field.refuse(&INVALID, format!("{name} is {}, which is {reason}", self.field.shown()), help);
        false
    }

    /// Reports that this amount stands in the wrong `relation` to another, as in "is above the limit".
    #[cold]
    pub fn clashes(self, subject: &str, relation: &str, other: Self, help: &str) {
        let message = format!("{subject} of {} {relation} of {}", self.field.shown(), other.field.shown());
        let fault = Fault::new(&CONFLICT, message).help(help);
        self.field.report(fault.related("compared with this", None, other.field.path()));
    }
}

/// A map of what a container or pod asks for.
pub fn compute_list(list: Cursor<'_>, format: &Format) {
    list.keys_are(format);
    for (name, amount) in amounts(list) {
        if amount.check(name)
            && let Some(size) = name.strip_prefix(HUGE_PAGES)
        {
            let page = Quantity::parse(size).filter(|page| *page > Quantity::ZERO && page.millis() % 1000 == 0);
            let fits = |_| page.is_some_and(|page| amount.value.units() % page.units() == 0);
            let help = "name a page size, as in hugepages-2Mi, and ask for a multiple of it";
            amount.field.if_set().must(fits, "must be a whole number of pages", help);
        }
    }
}

/// `limits` and `requests`, and how they relate.
pub fn requirements(resources: Cursor<'_>, format: &Format) {
    let (limits, requests) = (resources.at("limits"), resources.at("requests"));
    compute_list(limits, format);
    compute_list(requests, format);
    let ceilings: Amounts<'_> = amounts(limits).collect();
    for (name, request) in amounts(requests) {
        match ceilings.get(name) {
            Some(limit) if limit.value < Quantity::ZERO => {}
            Some(limit) if request.value != limit.value && !can_overcommit(name) => {
                let help = "this resource cannot be overcommitted: make the two equal, or set only the limit";
                request.clashes(&format!("the {name} request"), "differs from the limit", limit, help);
            }
            Some(limit) if request.value > limit.value => {
                let help =
                    "lower the request or raise the limit; note that 1Gi is more than 1G, and that m is a thousandth";
                request.clashes(&format!("the {name} request"), "is above the limit", limit, help);
            }
            None if !can_overcommit(name) && (format.check)(name).is_ok() && limits.entry(name).is_none() => {
                let help = "this resource cannot be overcommitted: set a limit equal to the request";
                request.field.refuse(&REQUIRED, format!("{name} has a request and no limit"), help);
            }
            _ => {}
        }
    }
}

pub fn huge_pages_need_cpu_or_memory<'a>(field: Cursor<'_>, mut names: impl Iterator<Item = &'a str> + Clone) {
    if names.clone().any(|name| name.starts_with(HUGE_PAGES)) && !names.any(|name| matches!(name, "cpu" | "memory")) {
        field.refuse(&REQUIRED, "huge pages are asked for without cpu or memory", "add an amount of cpu or memory");
    }
}
