//! A lower bound on the cost that the server estimates for an expression, in its units.
//!
//! The server refuses a CRD whose rules could cost too much on the largest object that the schema
//! allows. Whatever is not modelled here counts as free, so a refusal here is one there too.

use super::expr::{Access, Call, Expr, LoopKind};
use super::operators::Operator;
use super::types::Type;
use super::value::Kind;

/// Reading through text costs one unit for every ten bytes.
fn reading(size: u64) -> u64 {
    size.div_ceil(10)
}

/// What a node costs whatever its operands are.
pub(super) fn of_node(expr: &Expr) -> u64 {
    match expr {
        Expr::Name(_) | Expr::Not(_) | Expr::Negate(_) | Expr::Index(_, Access::Plain) => 1,
        Expr::List(_) => 10,
        Expr::Map(_) => 30,
        _ => 0,
    }
}

pub(super) fn of_operator(operator: Operator, left: &Type, right: &Type) -> u64 {
    let is_text = left.kind == Kind::String && right.kind == Kind::String;
    match operator {
        Operator::In if right.kind == Kind::List => right.size,
        Operator::In => 1,
        Operator::Add if is_text => reading(left.size.saturating_add(right.size)),
        Operator::Equal | Operator::NotEqual => reading(left.size.min(right.size)),
        _ if is_text => reading(left.size.min(right.size)),
        _ => u64::from(left.kind.is_number()),
    }
}

/// The cost of a call without its arguments, and the size of its result.
pub(super) fn of_call(call: &Call, arguments: &[Type], minor: u8) -> (u64, u64) {
    let size = |position: usize| arguments.get(position).map_or(0, |argument| argument.size);
    let search = reading(size(0).saturating_add(1)).saturating_mul(size(1).div_ceil(4));
    match &*call.name {
        "matches" | "find" | "findAll" if call.is_method => (search, 0),
        "contains" => (reading(size(0)).saturating_mul(reading(size(1))), 0),
        "startsWith" | "endsWith" => (reading(size(1)), 0),
        "lowerAscii" | "upperAscii" | "substring" | "trim" => (reading(size(0)), size(0)),
        "split" => (reading(size(0).saturating_mul(2)), if arguments.len() == 2 { size(0) } else { 0 }),
        "replace" => (reading(size(0).saturating_mul(2)), 0),
        "url" | "ip" | "cidr" | "isIP" | "isCIDR" | "quantity" | "isQuantity" | "semver" | "isSemver" => {
            (reading(size(0)), 0)
        }
        "isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf" if arguments[0].kind == Kind::List => {
            (size(0), 0)
        }
        "sets.contains" | "sets.intersects" | "sets.equivalent" => (size(0).saturating_mul(size(1)), 0),
        // The servers that were compared put no bound on the length of a printed number.
        "string" if arguments[0].kind.is_number() && minor <= 34 => (1, u64::MAX),
        "size" => (1, 0),
        _ => (0, 0),
    }
}

pub(super) fn of_loop(kind: LoopKind, items: u64, step: u64) -> u64 {
    // The server counts the bookkeeping of the fold that a macro stands for.
    let bookkeeping = match kind {
        LoopKind::OptMap | LoopKind::OptFlatMap => return step,
        LoopKind::All => 3,
        LoopKind::Exists => 4,
        LoopKind::ToList | LoopKind::SortBy => 12,
        LoopKind::ExistsOne | LoopKind::ToMap | LoopKind::ToEntries => 2,
    };
    items.saturating_mul(step.saturating_add(bookkeeping))
}
