//! A string in an object, with what reads it.

use super::container::Container;
use crate::yaml::Node;

/// Who reads a string, and so what a placeholder in it means.
#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    /// Kubernetes or a controller takes it as it is.
    Field,
    /// An annotation, a driver's parameter or an expression, which may be in any language.
    FreeText,
    /// The content of a ConfigMap or Secret.
    Data,
    /// The input of a later rendering.
    Later,
    /// The kubelet expands it, from the first `visible` entries of `env`.
    Expanded { visible: usize, is_script: bool },
}

#[derive(Clone, Copy)]
pub struct Spot<'s, 'a> {
    pub node: Node<'a>,
    pub zone: Zone,
    pub container: Option<&'s Container<'a>>,
}
