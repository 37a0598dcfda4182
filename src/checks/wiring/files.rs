//! The paths that a container names, against the files that its volumes put there.

use std::path::Path;

use super::neighbours::Neighbours;
use super::rules::FILE;
use crate::checks::links::{self, Mount};
use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, Help, ObjectId, Suggestion};
use crate::common::show::text::some_of;
use crate::kubernetes::workload::pod_of;
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

/// With one of these, a script may expect that a file is absent.
const TESTS: &[&str] = &["[ ", "test ", "||"];

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let Some(pod) = pod_of(root.object()) else { return };
    let is_windows = pod.dig(&["spec", "os", "name"]).and_then(Node::as_str) == Some("windows");
    for mount in links::mounts(pod).filter(|mount| mount.is_telling()) {
        if !is_windows {
            program(root, mount);
        }
        if let Some(files) = files_of(near, id, mount) {
            folder_for_file(root, mount, &files);
            absent_files(root, mount, &files);
        }
    }
}

/// The names in the mounted folder, if they are known. A controller or a person often adds keys to a Secret.
fn files_of(near: &Neighbours<'_>, id: ObjectId, mount: Mount<'_>) -> Option<Vec<String>> {
    let items = mount.source.items_at("items");
    let mut files: Vec<_> = items.filter_map(|item| item.str_at("path").split('/').next()).map(String::from).collect();
    if files.is_empty() {
        for (other, map) in near.named(("", "ConfigMap"), near.namespace(id), mount.source.get("name")?.spelling()) {
            if !near.cluster.are_together(id, other) {
                return None;
            }
            let entries =
                ["data", "binaryData"].into_iter().filter_map(|key| map.root().get(key)).flat_map(Node::entries);
            files.extend(entries.map(|(key, _)| key.to_owned()));
        }
    }
    (mount.is_folder() && !files.is_empty() && !files.iter().any(|file| file.contains(['$', '{']))).then_some(files)
}

fn absent_files<'a>(root: Cursor<'a>, mount: Mount<'a>, files: &[String]) {
    let files = || files.iter().map(String::as_str);
    for (field, name) in mount.named_files() {
        let path = format!("{}/{name}", mount.path);
        let is_mounted = |other: Node<'_>| Path::new(other.str_at("mountPath")).starts_with(&path);
        if files().any(|file| file == name)
            || mount.container.items_at("volumeMounts").any(is_mounted)
            || TESTS.iter().any(|test| field.spelling().contains(test))
        {
            continue;
        }
        let meant = nearest(name, files()).map(|meant| Suggestion::replace_word(name, meant));
        let fault = Fault::new(&FILE, format!("the volume at {} has no file {}", quoted(mount.path), quoted(name)));
        let fault = fault.help(Help::either(meant, format!("it has {}", some_of(files()))));
        root.to(field).report(fault.on_text(path).related("the mount", None, root.to(mount.entry).path()));
    }
}

fn folder_for_file<'a>(root: Cursor<'a>, mount: Mount<'a>, files: &[String]) {
    if let Some(name) = mount.file_name()
        && files.iter().any(|file| file == name)
        && mount.named_files().next().is_none()
    {
        let fault = Fault::new(&FILE, format!("{} becomes a folder, with the file inside it", quoted(mount.path)));
        root.to(mount.entry)
            .at("mountPath")
            .report(fault.help(format!("add `subPath: {name}` to mount only the file")));
    }
}

/// The kubelet gives such files the mode 0644, unless the volume says otherwise.
fn program<'a>(root: Cursor<'a>, mount: Mount<'a>) {
    let Some((field, name)) = mount.program() else { return };
    let item = mount.source.items_at("items").find(|item| item.str_at("path") == name);
    let mode = item.and_then(|item| item.get("mode")).or(mount.source.get("defaultMode"));
    if mode.is_none_or(|mode| mode.as_int().is_some_and(|mode| mode & 0o111 == 0)) {
        let fault = Fault::new(&FILE, format!("the mounted file {} is not executable", quoted(name)));
        let fault =
            fault.help("give the volume `defaultMode: 0755`\nthe container would fail with `permission denied`");
        root.to(field).report(fault.related("the volume", None, root.to(mount.source).path()));
    }
}
