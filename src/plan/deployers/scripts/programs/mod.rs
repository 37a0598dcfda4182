//! The programs that a step starts. What each would do is worked out on the files as the step sees them.

mod files;
mod filters;
mod helm;
mod kubectl;
mod kustomize;
mod options;
mod text;
mod yq;

use super::callers::{has_deploy_command, mentions_deploying};
use super::machine::{Machine, ROOT};
use super::shell::Status;
use super::step_file::has_shell_line;
use super::stream::{self, Part};
use super::unknown::{Kind, Line, has_mark, lone_mark};
use super::workspace::{file_name, is_yaml};
use options::Options;

/// Programs that are given manifests or their folders, and change none of them.
const READERS: &str = "actionlint argocd aws az checkov chmod chown conftest ct datree diff docker du file flux gcloud gh git \
    gzip hadolint kind kube-linter kube-score kubeconform kubesec kubeval kubevet less md5sum mkdir pluto podman polaris \
    prettier scp sha256sum shellcheck snyk stat tar tree trivy wc yamllint zip";

/// Programs that start the one which their arguments name.
const WRAPPERS: [&str; 10] =
    ["sudo", "env", "exec", "command", "time", "timeout", "nohup", "nice", "stdbuf", "builtin"];

const INTERPRETERS: [&str; 10] = ["python", "node", "ruby", "perl", "php", "deno", "bun", "tsx", "ts-node", "pwsh"];

impl Machine<'_> {
    pub fn program(&mut self, words: &[String]) -> Status {
        let Some((first, rest)) = words.split_first() else { return Status::SUCCESS };
        let name = self.program_name(first);
        let is_own = first.contains('/') && self.is_script(first);
        match name.as_str() {
            _ if is_own && !["helm", "kubectl", "kustomize"].contains(&name.as_str()) => {
                return self.script_file(words);
            }
            "helm" => self.helm(rest),
            "kubectl" | "oc" => self.kubectl(rest),
            "kustomize" => self.kustomize(rest),
            "make" | "gmake" => self.make(rest),
            "sh" | "bash" | "zsh" | "dash" | "ash" => return self.new_shell(rest),
            "envsubst" => self.envsubst(rest),
            "sed" | "gsed" => self.sed(rest),
            "perl" if rest.iter().any(|word| word.starts_with("-p")) => self.perl(rest),
            "yq" => self.yq(rest),
            "j2" | "jinja" | "gomplate" | "envtpl" | "mustache" | "mo" => self.fill_template(rest),
            "echo" | "printf" => self.echo(&name, rest),
            "grep" | "egrep" => return self.grep(rest, name == "egrep"),
            "xargs" => self.xargs(rest),
            "which" => self.print_line(rest.last().map_or("", String::as_str)),
            "command" | "type" if rest.first().is_some_and(|it| it.starts_with('-')) => {
                self.print_line(&rest[1..].concat())
            }
            "curl" | "wget" => self.download(rest),
            "npm" | "yarn" | "pnpm" => self.package_script(rest),
            // Their recipes are not read.
            "just" | "task" | "ansible-playbook" => self.touch(ROOT),
            "ssh" => self.ssh(rest),
            _ if WRAPPERS.contains(&name.as_str()) => return self.wrapped(rest),
            _ if self.file_tool(&name, rest) || self.text_tool(&name, rest) => {}
            // A variable such as `$SUDO` may be empty.
            _ if name.is_empty() && !rest.is_empty() => {
                return self.call(rest);
            }
            _ if first.contains('/') && has_mark(first) => return self.script_file(words),
            _ => return self.other(&name, words),
        }
        Status::LIKELY
    }

    /// Without its folder and its version. A variable such as `$KUBECTL` names what it holds.
    fn program_name(&self, word: &str) -> String {
        let word = self.with_defaults(word);
        if let Some(unknown) = lone_mark(&word).and_then(|mark| self.unknowns.get(mark)) {
            let name = unknown.name.to_lowercase();
            return ["kubectl", "kustomize", "helm", "envsubst"]
                .into_iter()
                .find(|it| name.starts_with(it))
                .unwrap_or("")
                .into();
        }
        let name = file_name(&word);
        let bare = name.trim_end_matches(".exe").trim_end_matches(|it: char| !it.is_ascii_alphabetic());
        let bare = bare.strip_suffix("-v").unwrap_or(bare);
        if ["helm", "kubectl", "kustomize", "python", "jinja", "yq"].contains(&bare) {
            bare.into()
        } else {
            name.into()
        }
    }

    fn is_script(&self, word: &str) -> bool {
        let Some(text) = self.peek(&self.path(word)).and_then(|it| stream::joined(&it)) else { return false };
        if text.text.starts_with("#!") { has_shell_line(&text.text) } else { word.ends_with("sh") }
    }

    /// `words` starts with the script's path.
    pub fn script_file(&mut self, words: &[String]) -> Status {
        let Some(text) = words.first().and_then(|word| stream::joined(&self.read_word(word))) else {
            self.print(vec![Part::Unknown]);
            return Status::LIKELY;
        };
        let arguments = [self.path(&words[0])].into_iter().chain(words[1..].iter().cloned()).collect();
        self.start(&text.text, text.from, arguments)
    }

    fn new_shell(&mut self, words: &[String]) -> Status {
        let (mut rest, mut is_text) = (words, false);
        while let [flag, after @ ..] = rest
            && flag.starts_with('-')
        {
            is_text |= !flag.starts_with("--") && flag.contains('c');
            rest = after.get(usize::from(flag.ends_with('o'))..).unwrap_or_default();
        }
        match rest {
            [text, arguments @ ..] if is_text => self.start(text, None, arguments.to_vec()),
            [] => self.script_file(&["-".into()]),
            _ => self.script_file(rest),
        }
    }

    /// The server is taken to have a checkout of the repository.
    fn ssh(&mut self, words: &[String]) {
        let command = words.iter().position(|word| mentions_deploying(word));
        let text = match command {
            Some(at) => words[at..].join(" "),
            None => stream::exact(&self.take_input()).as_deref().unwrap_or_default().into(),
        };
        self.elsewhere(&text);
    }

    /// Reads a script that runs on another machine, where files may have been prepared in any way.
    pub fn elsewhere(&mut self, script: &str) {
        let (touched, was_known) = (self.touched.len(), std::mem::take(&mut self.is_environment_known));
        self.touch(ROOT);
        let was_elsewhere = std::mem::replace(&mut self.is_elsewhere, true);
        self.start(script, None, Vec::new());
        self.is_elsewhere = was_elsewhere;
        self.touched.truncate(touched);
        self.is_environment_known = was_known;
    }

    fn wrapped(&mut self, words: &[String]) -> Status {
        if words.is_empty() {
            self.print(vec![Part::Unknown]);
        }
        let is_own =
            |word: &&String| word.starts_with(|it: char| it == '-' || it.is_ascii_digit()) || word.contains('=');
        let (own, command) = words.split_at(words.iter().take_while(is_own).count());
        self.subshell(|machine| {
            for (name, value) in own.iter().filter_map(|word| word.split_once('=')) {
                machine.export(name, value);
            }
            machine.program(command)
        })
    }

    /// An entry of `scripts` in package.json.
    fn package_script(&mut self, words: &[String]) {
        let name = words.iter().find(|word| !word.starts_with('-') && *word != "run");
        let package = self.source_at(&self.path("package.json"));
        let parsed = package.as_ref().and_then(|it| serde_json::from_str::<serde_json::Value>(it.text()).ok());
        match name.zip(parsed.as_ref()).and_then(|(name, package)| package["scripts"][name].as_str()) {
            Some(script) => {
                self.reading.inputs.insert(self.real(&self.path("package.json")));
                self.start(script, None, Vec::new());
            }
            None => self.print(vec![Part::Unknown]),
        }
    }

    fn download(&mut self, words: &[String]) {
        let options = Options::parse(words, "-o -O --output --output-document");
        match options.last("-o -O --output --output-document").filter(|file| *file != "-" && !file.contains("://")) {
            Some(file) => self.write(&self.path(file), vec![Part::Foreign], false),
            None => self.print(vec![Part::Foreign]),
        }
    }

    /// A program that kubevet does not know. It may start one that it does, and it may edit what it is given.
    fn other(&mut self, name: &str, words: &[String]) -> Status {
        let is_tool = |word: &String| ["kubectl", "helm", "kustomize"].contains(&self.program_name(word).as_str());
        let is_reader = READERS.split_whitespace().any(|it| it == name);
        if !is_reader && let Some(at) = words.iter().skip(1).position(is_tool) {
            return self.program(&words[at + 1..]);
        }
        let mut given = self.take_input();
        if INTERPRETERS.contains(&name) {
            // A program that stands in the script may edit each manifest that it names.
            let code = words.join(" ") + stream::exact(&given).as_deref().unwrap_or_default();
            for word in code.split(['"', '\'']).skip(1).filter(|word| word.len() < 200 && !word.contains([' ', '\n'])) {
                let path = self.path(word);
                if word.len() > 1 && self.exists(&path) {
                    self.touch(&path);
                }
            }
            given.retain(|part| !matches!(part, Part::Text(text) if !text.text.contains("apiVersion:")));
        }
        for word in if is_reader { &[] } else { words } {
            let path = self.path(word.rsplit('=').next().unwrap_or_default());
            if word.is_empty() || self.unmounted(&path) == ROOT || !self.exists(&path) {
                continue;
            }
            let is_program =
                *word == words[0] || (INTERPRETERS.contains(&name) && !is_yaml(&path) && !self.is_folder(&path));
            if is_program {
                self.own_program(&path);
            } else if ["awk", "gawk", "jq"].contains(&name) {
                given.extend(self.read(&path));
            } else if is_yaml(&path) || (self.is_folder(&path) && self.list(&path).iter().any(|it| is_yaml(it))) {
                self.touch(&path);
            }
        }
        if name == "date"
            && words.get(1).is_some_and(|it| it.starts_with('+') && it[1..].split('%').all(|it| it.len() <= 1))
        {
            let number = self.unknown(&words.join(" "), "date", Kind::Number);
            self.print_line(&number);
            return Status::LIKELY;
        }
        let line = self.line.clone();
        given.retain(|part| !matches!(part, Part::Unknown));
        let edited: Vec<_> = given.into_iter().map(|part| part.edited(&line)).collect();
        self.print(if edited.is_empty() { vec![Part::Unknown] } else { edited });
        Status::LIKELY
    }

    /// A program of the repository in another language may write any manifest that it speaks of.
    fn own_program(&mut self, path: &str) {
        let Some(text) = stream::joined(&self.read(path)) else { return };
        let writes = ["write", "dump", "Set-Content", "Out-File"].iter().any(|word| text.text.contains(word));
        if writes && (text.text.contains(".yaml") || text.text.contains(".yml")) {
            self.touch(ROOT);
        }
    }

    /// Counts a script that seems to deploy, but that cannot be read.
    pub fn not_parsed(&mut self, text: &str, start: &Line, cause: &str) {
        if has_deploy_command(text) {
            let line = std::mem::replace(&mut self.line, start.clone());
            self.not_understood(&format!("its script {cause}"), None);
            self.line = line;
        }
    }
}
