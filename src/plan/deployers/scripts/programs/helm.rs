//! `helm install`, `upgrade` and `template`.

use serde_json::json;

use super::options::Options;
use crate::common::downloads::Remote;
use crate::common::model::{Applier, Helm, Recipe, TargetKind, Values};
use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::stream::{self, Part, Rendering};
use crate::plan::deployers::scripts::unknown::{has_mark, lone_mark};
use crate::plan::deployers::scripts::workspace::{file_name, is_yaml, join};

const VALUED: &str = "-f --values --set --set-string --set-json --set-file --set-literal -n --namespace --version --repo \
    --timeout --kube-context --kubeconfig --kube-apiserver --kube-token --kube-ca-file --kube-as-user --kube-version \
    --history-max --description -o --output --output-dir -s --show-only -a --api-versions --post-renderer \
    --post-renderer-args --name --name-template --username --password --ca-file --cert-file --key-file --keyring -l --labels \
    --tiller-namespace --registry-config --repository-config --repository-cache --burst-limit --qps --app-version -d \
    --destination";

impl Machine<'_> {
    pub(super) fn helm(&mut self, words: &[String]) {
        let options = Options::parse(words, VALUED);
        let is_before_command = |word: &&str| has_mark(word) || *word == "secrets" || word.is_empty();
        let operands: Vec<_> = options.operands.iter().copied().skip_while(is_before_command).collect();
        match operands[..] {
            ["install" | "upgrade", ..] if options.has("--dry-run") => self.ask_for_other_ways(true),
            ["install" | "upgrade", ref rest @ ..] => match self.release(rest, &options) {
                Part::Rendering(rendering) => self.deploy(&rendering, Applier::Helm),
                Part::Unknown => self.not_understood("its chart is not known", Some(self.declaration(rest, &options))),
                _ => {}
            },
            ["template", ref rest @ ..] if !options.has("-s --show-only") => {
                let output = self.release(rest, &options);
                let file = options.last("--output-dir").map(|folder| format!("{folder}/rendered.yaml"));
                return self.print_or_write(file.as_deref(), vec![output]);
            }
            ["package", chart, ..] => self.state.packaged = Some(self.path(chart)),
            ["repo", "add", name, url] => drop(self.state.chart_repositories.insert(name.into(), url.into())),
            _ => {}
        }
        self.print(vec![Part::Foreign]);
    }

    fn is_chart(&self, folder: &str) -> bool {
        self.exists(&join(folder, "Chart.yaml"))
    }

    fn is_values(&self, path: &str) -> bool {
        let is_object = |text: &str| text.lines().any(|line| line.starts_with("apiVersion:"));
        is_yaml(path) && self.peek(path).and_then(|it| stream::joined(&it)).is_some_and(|it| !is_object(&it.text))
    }

    /// Whether the word is an unknown variable that the script elsewhere fills with flags, as in `ARGS="web --set a=1"`.
    fn collects_flags(&self, word: &str) -> bool {
        let Some(variable) = lone_mark(word).and_then(|mark| self.unknowns.get(mark)) else { return false };
        self.line.source.text().lines().any(|line| {
            let Some((name, value)) = line.split_once('=') else { return false };
            let is_flag = |word: &str| ["-f", "--values"].contains(&word) || word.starts_with("--set");
            // In `NAME=$(cut -f 1)`, the flag is another program's.
            let is_output = ["$(", "`"].iter().any(|start| value.trim_start_matches('"').starts_with(start));
            name.trim_end_matches('+').split_whitespace().last() == Some(&variable.name)
                && !is_output
                && value.split([' ', '"', '\'', '(']).any(is_flag)
        })
    }

    fn release(&mut self, operands: &[&str], options: &Options<'_>) -> Part {
        // Unknown words besides the name and the chart hold flags.
        let (mut operands, mut lacks_values) =
            (operands.to_vec(), options.has("--reuse-values --reset-then-reuse-values"));
        operands.retain(|word| !word.is_empty());
        while operands.len() > 2 {
            let extra = operands.iter().rposition(|word| lone_mark(word).is_some()).unwrap_or(operands.len() - 1);
            lacks_values |= !self.is_optional(operands.remove(extra));
        }
        let (name, chart) = match operands[..] {
            [name, chart] => (Some(name), chart),
            [chart] => (options.last("--name"), chart),
            _ => return Part::Unknown,
        };
        lacks_values |= name.is_some_and(|name| self.collects_flags(name));
        let namespace = options.last("-n --namespace").map(String::from).or(self.state.namespace.clone());
        let mut rendering = Rendering::new(Recipe::Nothing(TargetKind::Helm), &self.line);
        let mut release = Helm {
            release_name: name.map(String::from),
            namespace: namespace.clone(),
            skip_crds: options.has("--skip-crds"),
            skip_tests: options.has("--skip-tests"),
            skip_schema_validation: options.has("--skip-schema-validation"),
            ..Helm::default()
        };
        for word in options.all("-f --values").flat_map(|words| words.split(',')) {
            if !self.add_values_file(word, &mut release, &mut rendering) {
                return Part::Foreign;
            }
        }
        self.add_assignments(options, &mut release, &mut rendering);
        let packaged = self.state.packaged.clone().filter(|_| chart.ends_with(".tgz") || chart.starts_with("oci://"));
        let own = packaged.filter(|folder| chart.contains(file_name(folder)) || has_mark(file_name(chart)));
        if let Some(folder) = self.locate(own.as_deref().unwrap_or(chart), Self::is_chart) {
            if self.is_folder(&folder) && !self.is_chart(&folder) {
                return self.missing(&join(&folder, "Chart.yaml"));
            }
            let (prepared, unknown) = self.prepared_below(&folder);
            rendering.prepared.extend(prepared);
            rendering.edited_by = self.toucher(&folder).or(unknown);
            release.chart = self.real(&folder);
        } else {
            let first = chart.split('/').next().unwrap_or_default();
            let is_remote = options.has("--repo")
                || self.state.chart_repositories.contains_key(first)
                || chart.contains("://")
                || (chart.matches('/').count() == 1 && !has_mark(first) && !self.exists(&self.path(first)));
            if !is_remote {
                return self.missing(chart);
            }
            // Without a values file, the repository has nothing in it to check.
            let Some(folder) = release.values_files().next().and_then(|_| self.remote_chart(chart, options)) else {
                return Part::Foreign;
            };
            release.chart = folder;
        }
        rendering.lacks_values |= lacks_values;
        if options.has("--post-renderer") {
            rendering.edited_by = Some(self.line.clone());
        }
        Part::Rendering(Rendering { recipe: Recipe::Helm(release), namespace, ..rendering }.into())
    }

    fn remote_chart(&mut self, chart: &str, options: &Options<'_>) -> Option<std::path::PathBuf> {
        let (chart, version) =
            (self.with_defaults(chart), self.with_defaults(options.last("--version").unwrap_or_default()));
        let (first, name) = chart.rsplit_once('/').unwrap_or(("", &chart));
        let url =
            options.last("--repo").or(self.state.chart_repositories.get(first).map(String::as_str)).unwrap_or(first);
        let is_fetchable = ["https://", "http://", "oci://"].iter().any(|scheme| url.starts_with(scheme));
        let is_name = name.starts_with(char::is_alphanumeric) && !name.contains([':', '\\']) && !name.ends_with(".tgz");
        if !is_fetchable || !is_name || has_mark(&[url, name, &version].concat()) {
            self.not_understood("the address of its chart is not known", None);
            return None;
        }
        let remote = Remote::chart(url.trim_end_matches('/'), name, &version);
        let folder = self.survey.renderer.toolbox.downloads.get(&remote);
        folder.map_err(|error| self.count(TargetKind::Helm, error.gap("a remote chart"), None)).ok()
    }

    /// Returns false if the file is absent for a value that was only guessed.
    fn add_values_file(&mut self, word: &str, release: &mut Helm, rendering: &mut Rendering) -> bool {
        let content = if matches!(word, "-" | "/dev/stdin") {
            self.take_input()
        } else if let Some(path) = self.locate(word, Self::is_values) {
            self.read(&path)
        } else if word.contains("://") || has_mark(&self.path(word)) {
            vec![Part::Unknown]
        } else if matches!(self.missing(word), Part::Foreign) && (self.state.is_unlikely || self.is_guessed(word)) {
            return false;
        } else {
            vec![Part::Unknown]
        };
        match stream::joined(&content).filter(|it| !it.text.contains("\nsops:\n")) {
            Some(text) => {
                let mut path = self.location_of(&text);
                while rendering.prepared.contains_key(&path) {
                    path.as_mut_os_string().push("+");
                }
                release.values.push(Values::File(path.clone()));
                rendering.prepared.insert(path, text);
            }
            None => rendering.lacks_values = true,
        }
        true
    }

    /// In the order in which helm applies them.
    fn add_assignments(&mut self, options: &Options<'_>, release: &mut Helm, rendering: &mut Rendering) {
        for flag in ["--set-json", "--set", "--set-string", "--set-file", "--set-literal"] {
            for assignment in options.all(flag).filter(|it| !it.is_empty()) {
                let known = assignment.split_once('=').filter(|(key, _)| !has_mark(&self.with_defaults(key)));
                let Some((key, value)) = known else {
                    rendering.lacks_values = true;
                    continue;
                };
                let literal = |text: &str| text.replace('\\', "\\\\").replace(',', "\\,").replace('{', "\\{");
                release.values.push(match flag {
                    "--set" | "--set-string" => Values::set(assignment.into(), flag == "--set-string"),
                    "--set-literal" => Values::set(format!("{key}={}", literal(value)), true),
                    "--set-file" => Values::set(format!("{key}={}", self.named(file_name(value))), true),
                    _ => match serde_json::from_str(value) {
                        Ok(value) if !key.contains(['[', '\\']) => {
                            let nested =
                                key.rsplit('.').fold(value, |inner: serde_json::Value, key| json!({key: inner}));
                            Values::Inline { yaml: nested.to_string(), written: None }
                        }
                        _ => {
                            rendering.lacks_values = true;
                            continue;
                        }
                    },
                });
            }
        }
    }

    /// The entry for `targets` in kubevet.yaml, with what is known. It has no `--set`, which may hold a secret.
    fn declaration(&self, operands: &[&str], options: &Options<'_>) -> String {
        let mut entry = "{path: FOLDER-OF-THE-CHART".to_owned();
        for (key, value) in [("releaseName", operands.first().copied()), ("namespace", options.last("-n --namespace"))]
        {
            if let Some(value) = value.map(|it| self.with_defaults(it)).filter(|it| !has_mark(it)) {
                entry += &format!(", {key}: {}", json!(value));
            }
        }
        let paths =
            options.all("-f --values").map(|word| self.path(word)).filter(|path| self.source_at(path).is_some());
        let files: Vec<_> =
            paths.map(|path| crate::common::files::relative(&self.real(&path), self.repository.root())).collect();
        if !files.is_empty() {
            entry += &format!(", values: {}", json!(files));
        }
        entry + "}"
    }
}
