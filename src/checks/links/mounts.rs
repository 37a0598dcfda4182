//! The files of ConfigMaps and Secrets, as a container sees them.

use crate::kubernetes::workload::containers;
use crate::text::yaml::Node;

/// One mount of a `configMap` or `secret` volume.
#[derive(Clone, Copy)]
pub struct Mount<'a> {
    pub container: Node<'a>,
    /// The item of `volumeMounts`.
    pub entry: Node<'a>,
    /// The `configMap` or `secret` of the volume.
    pub source: Node<'a>,
    /// Without a slash at its end.
    pub path: &'a str,
}

pub fn mounts(pod: Node<'_>) -> impl Iterator<Item = Mount<'_>> {
    let volumes = pod.get("spec").into_iter().flat_map(|spec| spec.items_at("volumes"));
    let sources = volumes.filter_map(|it| Some((it.str_at("name"), it.get("configMap").or(it.get("secret"))?)));
    sources.flat_map(move |(name, source)| {
        containers(pod).flat_map(move |container| {
            let entries = container.items_at("volumeMounts").filter(move |entry| entry.str_at("name") == name);
            entries.map(move |entry| Mount {
                container,
                entry,
                source,
                path: entry.str_at("mountPath").trim_end_matches('/'),
            })
        })
    })
}

impl<'a> Mount<'a> {
    pub fn is_folder(&self) -> bool {
        self.entry.str_at("subPath").is_empty() && self.entry.str_at("subPathExpr").is_empty()
    }

    /// The last step of the path, if it has the form of a file's name.
    pub fn file_name(&self) -> Option<&'a str> {
        self.path.rsplit('/').next().filter(|name| name.rfind('.').is_some_and(|dot| dot > 0) && !name.ends_with(".d"))
    }

    /// The files right in the folder that the container's command line and variables name, each with its string.
    pub fn named_files(self) -> impl Iterator<Item = (Node<'a>, &'a str)> {
        let words = self.container.items_at("command").chain(self.container.items_at("args"));
        let values = self.container.items_at("env").filter_map(|entry| entry.get("value"));
        words.chain(values).flat_map(move |field| {
            let text = if self.path.is_empty() || !self.is_folder() { "" } else { field.spelling() };
            let parts = text.split(|it: char| it.is_whitespace() || "=,;:\"'".contains(it));
            let names = parts.filter_map(move |part| part.strip_prefix(self.path)?.strip_prefix('/'));
            names.filter(|name| is_key(name)).map(move |name| (field, name))
        })
    }

    /// The container's program, if it is a file of this mount, with the name of that file in the volume.
    pub fn program(&self) -> Option<(Node<'a>, &'a str)> {
        let mut words = self.container.items_at("command").chain(self.container.items_at("args"));
        let mut field = self.container.items_at("command").next()?;
        if field.spelling().ends_with("sh") && words.nth(1).is_some_and(|word| word.spelling() == "-c") {
            field = words.next()?;
        }
        let rest = field.spelling().trim_end().strip_prefix(self.path)?;
        let name = match rest.strip_prefix('/') {
            Some(name) if self.is_folder() => name,
            None if rest.is_empty() => self.entry.str_at("subPath"),
            _ => return None,
        };
        is_key(name).then_some((field, name))
    }

    /// Whether a check of the mount can find anything.
    pub fn is_telling(self) -> bool {
        (self.is_folder() && self.file_name().is_some())
            || self.named_files().next().is_some()
            || self.program().is_some()
    }
}

fn is_key(name: &str) -> bool {
    name.ends_with(|it: char| it.is_ascii_alphanumeric())
        && !name.starts_with("..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
