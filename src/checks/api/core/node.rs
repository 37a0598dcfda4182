//! Nodes.

use crate::checks::Cursor;
use crate::checks::api::DUPLICATE;
use crate::checks::api::formats;
use crate::checks::api::pod::{self, TAINT_EFFECTS};
use crate::checks::api::resources::amounts;
use crate::checks::api::seen::Seen;
use crate::text::syntax::names;

pub fn check(root: Cursor<'_>) {
    let spec = root.at("spec");
    pod_ranges(spec.at("podCIDR"), spec.at("podCIDRs"));
    let mut seen = Seen::new();
    for taint in spec.at("taints").items() {
        let (key, effect) = (taint.at("key"), taint.at("effect"));
        pod::taint(taint, TAINT_EFFECTS);
        if !seen.insert((key.text(), effect.text())) {
            let message = format!("two taints have the key {} and the same effect", key.shown());
            taint.refuse(&DUPLICATE, message, "keep one");
        }
    }
    // Unlike other kinds, a Node keeps the status that it is created with.
    for field in ["capacity", "allocatable"] {
        for (name, amount) in amounts(root.at("status").at(field)) {
            amount.check(name);
        }
    }
}

fn pod_ranges(single: Cursor<'_>, list: Cursor<'_>) {
    // The older field replaces a list that disagrees with it.
    if !single.is_zero() && list.items().next().map(Cursor::text) != single.str() {
        single.optional().format(formats::cidr(list));
        return;
    }
    let mut families = Seen::new();
    for range in list.items() {
        let is_new =
            |range: Cursor<'_>| families.insert(names::parse_cidr(range.text()).map(|(address, _)| address.is_ipv4()));
        let help = "give one range for each family";
        range.required().format(formats::cidr(list)).must(is_new, "its IP family already has a range", help);
    }
}
