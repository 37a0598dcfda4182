//! `kubectl apply`, `create` and `replace`.

use super::kustomize;
use super::options::Options;
use crate::common::model::{Applier, Recipe, Rewrite};
use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::stream::{self, Part, Rendering, Stream, Text};
use crate::plan::deployers::scripts::unknown::has_mark;
use crate::plan::deployers::scripts::workspace::{is_yaml, join};

const VALUED: &str = "-f --filename -k --kustomize -n --namespace -o --output -l --selector -s --server --context --cluster \
    --kubeconfig --token --user --as --field-manager --request-timeout --timeout --certificate-authority -p --patch";

const MAX_DEPTH: usize = 12;

impl Machine<'_> {
    pub(super) fn kubectl(&mut self, words: &[String]) {
        let options = Options::parse(words, VALUED);
        let has_files = options.has("-f --filename -k --kustomize");
        // An unknown word before the command holds flags.
        let operands: Vec<_> = options.operands.iter().copied().skip_while(|word| has_mark(word)).collect();
        match operands[..] {
            ["apply" | "create" | "replace", ..] if has_files && options.has("--dry-run") => {
                self.ask_for_other_ways(true);
                let given = self.manifests(&options);
                self.print(if options.has("-o --output") { given } else { vec![Part::Unknown] });
            }
            [verb @ ("apply" | "create" | "replace"), ..] if has_files => {
                let applier = match verb {
                    "apply" if options.has("--server-side") => Applier::ServerSide,
                    "apply" => Applier::ClientSide,
                    _ => Applier::Create,
                };
                let given = self.manifests(&options);
                let namespace = options.last("-n --namespace").map(String::from).or(self.state.namespace.clone());
                self.apply(given, namespace, applier);
                self.print(vec![Part::Unknown]);
            }
            ["kustomize", ..] => {
                let options = Options::parse(words, kustomize::VALUED);
                let folder = options.operands.iter().skip_while(|word| **word != "kustomize").nth(1);
                let output = self.build(folder.unwrap_or(&"."));
                self.print_or_write(options.last("-o --output"), vec![output]);
            }
            ["config", "set-context", ..] if options.has("-n --namespace") => {
                self.state.namespace = options.last("-n --namespace").map(String::from);
            }
            _ if has_files && (options.has("--local") || options.has("--dry-run")) => {
                let line = self.line.clone();
                let given = self.manifests(&options);
                self.print(given.into_iter().map(|part| part.edited(&line)).collect());
            }
            ["set", "image", ref rest @ ..] => {
                let object = rest.iter().rfind(|word| !word.contains('=')).and_then(|it| it.rsplit('/').next());
                for (container, image) in rest.iter().filter_map(|word| word.split_once('=')) {
                    let known =
                        |name: &str| Some(self.with_defaults(name)).filter(|it| !has_mark(it)).unwrap_or("*".into());
                    let (object, container) = (known(object.unwrap_or("*")), known(container));
                    self.rewrite_applied(Rewrite::Image { object, container, image: image.into() });
                }
            }
            _ => self.print(vec![Part::Foreign]),
        }
    }

    /// What `-f` and `-k` name.
    fn manifests(&mut self, options: &Options<'_>) -> Stream {
        let mut all: Stream =
            options.all("-k --kustomize").collect::<Vec<_>>().into_iter().map(|it| self.build(it)).collect();
        let depth = if options.has_letter('R') || options.has("--recursive") { MAX_DEPTH } else { 1 };
        for word in options.all("-f --filename").flat_map(|words| words.split(',')) {
            if word.contains("://") {
                continue;
            } else if matches!(word, "-" | "/dev/stdin") {
                let input = self.take_input();
                all.extend(if input.is_empty() { vec![Part::Unknown] } else { input });
                continue;
            }
            // kubectl expands a pattern that the shell has left.
            let words = if word.contains('*') { self.glob(word) } else { vec![word.into()] };
            for word in words {
                let Some(path) = self.locate(&word, Self::holds_manifests) else {
                    all.push(self.missing(&word));
                    continue;
                };
                let files = if self.is_folder(&path) { self.manifests_in(&path, depth) } else { vec![path] };
                for file in files {
                    all.push(Part::text("\n---\n"));
                    all.extend(self.read(&file));
                }
            }
        }
        all
    }

    fn manifests_in(&self, folder: &str, depth: usize) -> Vec<String> {
        let files = self.descendants(folder, depth).into_iter().map(|rest| join(folder, &rest));
        files.filter(|file| (is_yaml(file) || file.ends_with(".json")) && !self.is_folder(file)).collect()
    }

    /// Whether kubectl can apply a file or a folder as it is.
    pub(super) fn holds_manifests(&self, path: &str) -> bool {
        if self.is_folder(path) {
            let names = self.list(path);
            let is_built = names.iter().any(|name| name.starts_with("kustomization.") || name == "Chart.yaml");
            return !is_built && names.iter().any(|name| is_yaml(name) && self.holds_manifests(&join(path, name)));
        }
        let text = self.peek(path).and_then(|content| stream::joined(&content));
        text.is_some_and(|it| {
            it.text.contains("apiVersion") && it.text.contains("metadata") && !it.text.contains(".Values.")
        })
    }

    fn apply(&mut self, given: Stream, namespace: Option<String>, applier: Applier) {
        let (mut texts, mut is_new) = (Vec::<Text>::new(), true);
        for part in given {
            match part {
                Part::Text(text) if text.text.trim().trim_matches('-').is_empty() && text.from.is_none() => {
                    is_new |= text.text.contains("---");
                }
                Part::Text(text) => {
                    let is_file = text.from.as_ref().is_some_and(|from| from.number == 1);
                    match texts.last_mut() {
                        Some(last) if !is_new && !is_file && !text.text.starts_with("---") => last.append(&text),
                        _ => texts.push(text),
                    }
                    is_new = false;
                }
                Part::Rendering(rendering) => {
                    let namespace = namespace.clone().or(rendering.namespace.clone());
                    self.deploy(&Rendering { namespace, ..(*rendering).clone() }, applier);
                }
                Part::Unknown => self.not_understood("the files that it applies are not known", None),
                Part::Foreign => {}
            }
        }
        for text in texts.into_iter().filter(|text| text.from.is_some() || text.text.contains("apiVersion")) {
            let path = self.location_of(&text);
            let mut rendering = Rendering::new(Recipe::Files(vec![path.clone()]), &self.line);
            rendering.prepared.insert(path, text);
            self.deploy(&Rendering { namespace: namespace.clone(), ..rendering }, applier);
        }
    }
}
