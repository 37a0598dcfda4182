//! `kustomize build`, and the commands that edit a kustomization first.

use serde_json::{Value, json};

use super::options::Options;
use crate::common::model::{Kustomize, Recipe};
use crate::plan::deployers::scripts::machine::{Machine, ROOT};
use crate::plan::deployers::scripts::stream::{self, Part, Rendering, Text};
use crate::plan::deployers::scripts::unknown::{has_mark, lone_mark};
use crate::plan::deployers::scripts::workspace::{below, file_name, is_yaml, join};
use crate::text::yaml;

pub const VALUED: &str = "-o --output --load-restrictor --load_restrictor --helm-command --reorder --helm-kube-version \
    --resources --namespace";

impl Machine<'_> {
    pub(super) fn kustomize(&mut self, words: &[String]) {
        let options = Options::parse(words, VALUED);
        match options.operands[..] {
            ["build", ref folder @ ..] => {
                let output = self.build(folder.first().unwrap_or(&"."));
                self.print_or_write(options.last("-o --output"), vec![output]);
            }
            ["edit", ref command @ ..] => self.edit_kustomization(command),
            ["create" | "init", ..] => {
                let mut files: Vec<_> =
                    options.all("--resources").flat_map(|it| it.split(',')).map(String::from).collect();
                if options.has("--autodetect") {
                    let depth = if options.has("--recursive") { 8 } else { 1 };
                    let below = self.descendants(&self.path("."), depth).into_iter();
                    files.extend(below.filter(|file| is_yaml(file) && self.holds_manifests(&self.path(file))));
                }
                let fields = format!("resources: {}\n", json!(files));
                self.write(&self.path("kustomization.yaml"), vec![Part::text(fields)], false);
            }
            _ => self.print(vec![Part::Unknown]),
        }
    }

    fn kustomization_in(&self, folder: &str) -> Option<String> {
        let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
        names.into_iter().map(|name| join(folder, name)).find(|path| self.exists(path))
    }

    fn kustomization_text(&self, folder: &str) -> Option<Text> {
        stream::joined(&self.peek(&self.kustomization_in(folder)?)?)
    }

    fn is_buildable(&self, folder: &str) -> bool {
        self.kustomization_text(folder).is_some_and(|it| !it.text.contains("kind: Component"))
    }

    /// Whether the kustomization in a folder, or beside a file, includes its neighbour that holds `base`.
    pub fn builds_on(&self, overlay: &str, base: &str) -> bool {
        let folder = |path: &str| if self.is_folder(path) { path.to_owned() } else { join(path, "..") };
        let entry = format!("../{}", file_name(&folder(base)));
        let names_base =
            |text: Text| text.text.lines().any(|line| line.trim_end_matches(['/', '"', ' ']).ends_with(&entry));
        self.kustomization_text(&folder(overlay)).is_some_and(names_base)
    }

    pub(super) fn build(&mut self, word: &str) -> Part {
        if word.contains("://") || word.starts_with("github.com/") {
            return Part::Foreign;
        }
        let Some(folder) = self.locate(word, Self::is_buildable) else { return self.missing(word) };
        if self.kustomization_text(&folder).is_some() && !self.is_buildable(&folder) {
            return Part::Foreign;
        }
        if !self.is_buildable(&folder) {
            return self.missing(&join(&folder, "kustomization.yaml"));
        }
        // A script may write a kustomization into a folder with an unknown name, or name its files by absolute paths.
        let has_absolute_path = |it: Text| it.text.contains(&format!(" {ROOT}/"));
        let is_written = self.kustomization_in(&folder).is_some_and(|file| self.written(&file).is_some());
        if has_mark(&folder) || (is_written && self.kustomization_text(&folder).is_some_and(has_absolute_path)) {
            return Part::Unknown;
        }
        let recipe = Recipe::Kustomize(Kustomize { folder: self.real(&folder), ..Kustomize::default() });
        let mut rendering = Rendering::new(recipe, &self.line);
        // Its bases are taken to be within the same top folder.
        let real = self.unmounted(&folder);
        let top = below(&real, ROOT).map(|rest| join(ROOT, rest.split('/').nth(1).unwrap_or_default()));
        let area = top.unwrap_or(real);
        let (prepared, unknown) = self.prepared_below(&area);
        rendering.edited_by = self.toucher(&area).or(unknown);
        rendering.prepared = prepared;
        Part::Rendering(rendering.into())
    }

    fn edit_kustomization(&mut self, command: &[&str]) {
        let Some(path) = self.locate(".", Self::is_buildable).and_then(|it| self.kustomization_in(&it)) else { return };
        let Some(text) = stream::joined(&self.read(&path)) else { return };
        let field = |key: &str| yaml::parse_str(&text.text).ok().and_then(|it| Some(it.root().get(key)?.to_json()));
        let list = |key: &str| field(key).and_then(|it| it.as_array().cloned()).unwrap_or_default();
        let edit = match command {
            ["set", "image", images @ ..] => {
                let mut all = list("images");
                let is_known = images.iter().all(|image| set_image(&mut all, &self.with_defaults(image)));
                is_known.then_some(("images", all.into()))
            }
            ["set", "namespace", name] => Some(("namespace", json!(name))),
            ["set", "nameprefix", name] => Some(("namePrefix", json!(name))),
            ["set", "namesuffix", name] => Some(("nameSuffix", json!(name))),
            ["add", "resource" | "base", files @ ..]
                if files.iter().all(|it| !has_mark(it) && self.exists(&self.path(it))) =>
            {
                let mut all = list("resources");
                all.extend(files.iter().map(|it| json!(it)).filter(|it| !list("resources").contains(it)));
                Some(("resources", all.into()))
            }
            // These fill no placeholder, and add nothing that an object needs.
            ["fix", ..] | ["set" | "add", "label" | "annotation" | "replicas" | "buildmetadata", ..] => return,
            _ => None,
        };
        let edited = edit.and_then(|(key, value)| with_field(&text.text, key, &value)).filter(|_| is_yaml(&path));
        let part = edited.map_or_else(|| Part::Text(text.clone()).edited(&self.line), |it| Part::Text(text.with(it)));
        self.write(&path, vec![part], false);
    }
}

/// `name=new:tag`, with either part left out. Returns whether the name is known.
fn set_image(images: &mut Vec<Value>, argument: &str) -> bool {
    let (name, new) = argument.split_once('=').unwrap_or(("", argument));
    let (repository, version) = match (new.split_once('@'), new.rsplit_once(':')) {
        (Some((repository, digest)), _) => (repository, Some(("digest", digest))),
        (_, Some((repository, tag))) if !tag.contains('/') => (repository, Some(("newTag", tag))),
        _ => (new, None),
    };
    let mut entry =
        if name.is_empty() { json!({"name": repository}) } else { json!({"name": name, "newName": repository}) };
    match version {
        Some((key, value)) => entry[key] = json!(value),
        // An image that is wholly unknown brings its tag.
        None if lone_mark(new).is_some() => entry["newTag"] = json!(new),
        None => {}
    }
    let (name, earlier) = (entry["name"].clone(), images.iter().find(|it| it["name"] == entry["name"]).cloned());
    for key in ["newName", "newTag"] {
        if entry[key] == "*" {
            entry[key] = earlier.as_ref().map_or(Value::Null, |it| it[key].clone());
        }
    }
    images.retain(|it| it["name"] != name);
    images.push(entry);
    name.as_str().is_some_and(|name| lone_mark(name).is_none())
}

/// Sets a key at the top of a document, and keeps all else on its line.
fn with_field(text: &str, key: &str, value: &Value) -> Option<String> {
    let document = yaml::parse_str(text).ok().filter(|it| !it.root().written().starts_with('{'))?;
    let (text, root) = (document.source().text(), document.root());
    let Some(start) = root.get(key).and_then(|it| it.key()).map(|it| it.span().start as usize) else {
        return Some(format!("{text}{key}: {value}\n"));
    };
    let keys = root.entries().filter_map(|(_, value)| Some(value.key()?.span().start as usize));
    let end = keys.filter(|at| *at > start).min().unwrap_or(text.len());
    let blank = "\n".repeat(text[start..end].matches('\n').count());
    Some(format!("{}{key}: {value}{blank}{}", &text[..start], &text[end..]))
}
