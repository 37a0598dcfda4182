//! How much of a shared device's capacity one claim may take.

use crate::checks::Cursor;
use crate::checks::api::resources::quantity;
use crate::checks::api::{CONFLICT, INVALID};

pub fn request_policy(policy: Cursor<'_>, capacity: Cursor<'_>) {
    let (values, range, default) = (policy.at("validValues"), policy.at("validRange"), policy.at("default"));
    if values.is_zero() && !range.is_set() {
        return;
    }
    default.required();
    range.if_set().forbidden_if(!values.is_zero(), "together with validValues").then(|range| {
        let (least, most) = (range.at("min"), range.at("max"));
        least.required();
        in_order(least, default);
        in_order(default, most);
        in_order(if most.is_set() { most } else { least }, capacity);
    });
    values.optional().max_items(10).then(|values| {
        for (smaller, larger) in values.items().zip(values.items().skip(1)) {
            let is_larger = |larger| quantity(smaller).zip(quantity(larger)).is_none_or(|(before, own)| before < own);
            larger.if_set().must(is_larger, "must be above the value before it", "list each value once, rising");
        }
        values.items().for_each(|value| in_order(value, capacity));
        if quantity(default).is_some_and(|amount| !values.items().any(|value| quantity(value) == Some(amount))) {
            default.refuse(&INVALID, "default is not among validValues", "use one of them");
        }
    });
}

fn in_order(smaller: Cursor<'_>, larger: Cursor<'_>) {
    if quantity(smaller).zip(quantity(larger)).is_some_and(|(smaller, larger)| smaller > larger) {
        let message =
            format!("{} is {}, above the {} of {}", smaller.name(), smaller.shown(), larger.name(), larger.shown());
        smaller.refuse(&CONFLICT, message, "keep min, default, max and the capacity in that order");
    }
}
