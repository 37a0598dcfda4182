//! What the shape of a kind is: built in, or from a CustomResourceDefinition.

pub mod builtin;
pub mod catalog;
pub mod cel;
pub mod crd;
pub mod formats;
