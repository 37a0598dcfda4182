//! LimitRanges.

use crate::checks::Cursor;
use crate::checks::api::formats::Format;
use crate::checks::api::resources::{
    ANY_RESOURCE, Amount, Amounts, CONTAINER_RESOURCE, amounts, can_overcommit, known_or_qualified,
};
use crate::checks::api::seen::Seen;
use crate::checks::api::{INVALID, REQUIRED};
use crate::text::syntax::quantity::Quantity;

/// The amounts of one resource have to rise in this order.
const BOUNDS: [&str; 4] = ["min", "defaultRequest", "default", "max"];

static LIMIT_TYPE: Format = Format {
    rule: &INVALID,
    what: "a type of limit",
    help: "use Container, Pod or PersistentVolumeClaim",
    check: |name| known_or_qualified(name, matches!(name, "Container" | "Pod" | "PersistentVolumeClaim")),
};

pub fn check(spec: Cursor<'_>) {
    let mut types = Seen::new();
    for limit in spec.at("limits").items() {
        let kind = limit.at("type").text();
        limit.at("type").required().format(&LIMIT_TYPE).unique(&mut types);
        let format = if matches!(kind, "Container" | "Pod") { &CONTAINER_RESOURCE } else { &ANY_RESOURCE };
        for field in BOUNDS.into_iter().chain(["maxLimitRequestRatio"]) {
            let list = limit.at(field);
            let is_pod_default = kind == "Pod" && field.starts_with("default") && list.len() > 0;
            list.if_set().forbidden_if(is_pod_default, "on limits of the type Pod").then(|list| list.keys_are(format));
        }
        if kind == "PersistentVolumeClaim"
            && ["min", "max"].iter().all(|bound| limit.at(bound).entry("storage").is_none())
        {
            limit.refuse(&REQUIRED, "the limit on claims bounds no storage", "set min.storage or max.storage");
        }
        bounds(limit);
    }
}

fn bounds(limit: Cursor<'_>) {
    let lists = BOUNDS.map(|bound| amounts(limit.at(bound)).collect::<Amounts<'_>>());
    let [min, _, default, max] = &lists;
    for (position, bound) in BOUNDS.into_iter().enumerate() {
        for (name, amount) in amounts(limit.at(bound)) {
            let next = (position + 1..BOUNDS.len()).find_map(|next| Some((BOUNDS[next], lists[next].get(name)?)));
            let Some((next_bound, next)) = next.filter(|(_, next)| amount.value > next.value) else { continue };
            let help = "keep min, defaultRequest, default and max in rising order";
            if bound == "min" && next_bound != "max" {
                next.clashes(&format!("the {name} {next_bound}"), "is below the min", amount, help);
            } else {
                amount.clashes(&format!("the {name} {bound}"), &format!("is above the {next_bound}"), next, help);
            }
        }
    }
    for (name, request) in amounts(limit.at("defaultRequest")).filter(|(name, _)| !can_overcommit(name)) {
        // For containers the default limit is the max, unless it is given.
        let is_container = limit.at("type").text() == "Container";
        let ceiling = if is_container { default.get(name).or(max.get(name)) } else { default.get(name) };
        if let Some(ceiling) = ceiling.filter(|ceiling| request.value < ceiling.value) {
            let help = "this resource cannot be overcommitted: make the two equal";
            request.clashes(&format!("the {name} defaultRequest"), "differs from the default limit", ceiling, help);
        }
    }
    for (name, amount) in amounts(limit.at("maxLimitRequestRatio")) {
        ratio(amount, min.get(name).zip(max.get(name)));
    }
}

fn ratio(ratio: Amount<'_>, bounds: Option<(Amount<'_>, Amount<'_>)>) {
    let widest = bounds.map_or(f64::INFINITY, |(min, max)| max.value.millis() as f64 / min.value.millis() as f64);
    let (reason, help) = if ratio.value < Quantity::from_int(1) {
        ("below 1", "a limit is never below its request: use 1 or more")
    } else if ratio.value.millis() as f64 / 1000.0 > widest {
        ("above max divided by min", "lower the ratio, or widen the range")
    } else {
        return;
    };
    ratio.field.refuse(&INVALID, format!("the ratio {} is {reason}", ratio.field.shown()), help);
}
