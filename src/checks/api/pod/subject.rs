//! The pod that the rules of this folder are about.

use crate::checks::Cursor;

/// A Pod or a pod template.
#[derive(Clone, Copy)]
pub struct Pod<'a> {
    pub metadata: Cursor<'a>,
    pub spec: Cursor<'a>,
    pub holder: Holder<'a>,
}

/// What holds the pod spec.
#[derive(Clone, Copy)]
pub enum Holder<'a> {
    /// A Pod object, which gets defaults that templates do not.
    Instance,
    Template,
    /// Its controller sets the host name, and adds a volume for each claim template.
    StatefulSet {
        claim_templates: Cursor<'a>,
    },
}

/// The names of the containers in a pod spec.
pub fn container_names<'a>(spec: Cursor<'a>) -> impl Iterator<Item = &'a str> + Clone {
    all_containers(spec).map(|container| container.at("name").text())
}

pub fn all_containers<'a>(spec: Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + Clone {
    spec.at("containers").items().chain(spec.at("initContainers").items())
}

impl<'a> Pod<'a> {
    pub fn new(parent: Cursor<'a>, holder: Holder<'a>) -> Self {
        Self { metadata: parent.at("metadata"), spec: parent.at("spec"), holder }
    }

    pub fn is_instance(self) -> bool {
        matches!(self.holder, Holder::Instance)
    }

    /// False if the pod has a user namespace of its own.
    pub fn has_host_users(self) -> bool {
        !self.spec.since(33) || self.spec.at("hostUsers").bool() != Some(false)
    }
}
