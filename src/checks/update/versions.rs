//! The versions of images, charts and sources that a change moves.

use std::sync::LazyLock;

use regex::Regex;

use super::rules::STALE_DIGEST;
use crate::common::model::{Fault, FieldChange, Object};
use crate::text::syntax::image;
use crate::text::yaml::Node;

/// A first number from here on counts builds or years, and says nothing of compatibility.
const MAX_MAJOR: u64 = 1000;

#[derive(Clone, Copy)]
pub struct Version<'a> {
    /// Of the image. Empty where the field holds only a version.
    pub name: &'a str,
    pub tag: &'a str,
    pub digest: &'a str,
}

pub struct Bump<'a> {
    pub from: Version<'a>,
    pub to: Version<'a>,
}

impl<'a> Bump<'a> {
    /// `None` unless the field holds a version on both sides.
    pub fn of(change: &FieldChange, before: &'a Object, after: &'a Object) -> Option<Self> {
        let is_reference = match change.field.keys()[..] {
            [.., "image" | "imageName"] => true,
            [.., "targetRevision"] | [.., "ref", "tag" | "semver"] | ["spec", "chart", "spec", "version"] => false,
            [.., image, "tag"] if image.to_lowercase().ends_with("image") => false,
            _ => return None,
        };
        let version = |node: Option<Node<'a>>| {
            let node = node.filter(|node| !node.is_map() && !node.is_list())?;
            let text = node.spelling();
            if is_reference {
                let [name, tag, digest] = image::split(text);
                return Some(Version {
                    name,
                    tag: tag.trim_start_matches(':'),
                    digest: digest.trim_start_matches('@'),
                });
            }
            let beside = node.parent().map_or("", |parent| parent.str_at("digest"));
            let (tag, digest) = text.split_once('@').unwrap_or((text, beside));
            Some(Version { name: "", tag, digest })
        };
        let [from, to] = change.values(before, after).map(version);
        (!before.is_secret(&change.field)).then_some(Self { from: from?, to: to? })
    }

    /// The numbers that both tags have, if they are versions of one thing.
    fn numbers(&self) -> Option<[Vec<u64>; 2]> {
        static VERSION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^[v^~>= ]*([0-9]{1,4}(?:\.[0-9]+)*)(?:$|[-+_ ]|\.[x*])").expect("the pattern is valid")
        });
        let parse = |tag| VERSION.captures(tag)?[1].split('.').map(|it| it.parse().ok()).collect::<Option<Vec<_>>>();
        let (mut from, mut to) = (parse(self.from.tag)?, parse(self.to.tag)?);
        from.truncate(to.len());
        to.truncate(from.len());
        (self.from.name == self.to.name).then_some([from, to])
    }

    pub fn is_major(&self) -> bool {
        self.numbers().is_some_and(|[from, to]| from[0] < to[0] && to[0] < MAX_MAJOR)
    }

    pub fn is_downgrade(&self) -> bool {
        self.numbers().is_some_and(|[from, to]| to < from)
    }

    /// Tags such as `latest`, `1.2` and `1.2.3` may well be one image.
    pub fn stale_digest(&self) -> Option<Fault> {
        let Self { from, to } = self;
        let is_stale = from.digest.starts_with("sha") && from.digest == to.digest;
        (is_stale && self.numbers().is_some_and(|[from, to]| from != to)).then(|| {
            let message =
                format!("the tag changes from {:.80} to {:.80}, but the digest stays the same", from.tag, to.tag);
            Fault::new(&STALE_DIGEST, message)
                .help("the digest decides what is pulled; give the new tag's, or remove it")
        })
    }
}
