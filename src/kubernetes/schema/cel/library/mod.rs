//! The functions that Kubernetes offers to expressions: one table row for each overload, which
//! serves both the type checker and the evaluator.

mod conversions;
mod kubernetes;
mod lists;
mod network;
mod overload;
mod printf;
mod strings;
mod time;

pub(super) use lists::sorted_by_key;
pub(super) use overload::{Arguments, Overload, Returns};

pub(super) fn overloads() -> impl Iterator<Item = &'static Overload> {
    [conversions::ALL, strings::ALL, lists::ALL, time::ALL, network::ALL, kubernetes::ALL].into_iter().flatten()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    overloads().map(|overload| overload.name)
}

/// Whether `space.name` is one function's name, as `sets.contains` is.
pub(super) fn has_qualified(space: &str, name: &str) -> bool {
    names().any(|known| known.strip_prefix(space).and_then(|rest| rest.strip_prefix('.')) == Some(name))
}
