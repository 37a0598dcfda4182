//! Quick tests of whether a text may deploy. Only such a job, script or goal is read.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::LazyLock;

use regex::Regex;

use super::step_file::{StepFile, is_makefile};
use super::workspace::{file_name, is_yaml, parent};

/// A longer chain of calls is read from its last links.
const MAX_LINKS: usize = 5;

/// Whether a text names a program, an action or a task that deploys.
pub fn mentions_deploying(text: &str) -> bool {
    const WORDS: [&str; 11] = [
        "kubectl",
        "KUBECTL",
        "helm",
        "HELM",
        "Helm",
        "kustomize",
        "KUSTOMIZE",
        "oc apply",
        "k8s-deploy",
        "kubernetes/",
        "Kubernetes",
    ];
    WORDS.iter().any(|word| text.contains(word))
}

/// Whether a line gives such a program a command that deploys or renders, or arguments that may be one.
pub fn has_deploy_command(text: &str) -> bool {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let commands = [
            r"(?i:kubectl)(?:.|\\\n)* (?:apply|create|replace|kustomize) ",
            r"(?i:helm)(?:.|\\\n)* (?:install|upgrade|template)\b",
            r"(?i:kustomize).* build\b",
            r#"(?:helm|kubectl) "?\$"#,
            r" apply (?:.* )?-[fk]|upgrade --install",
        ];
        Regex::new(&commands.join("|").replace(r"\b", r"(?-u:\b)")).expect("the pattern is valid")
    });
    mentions_deploying(text) && COMMAND.is_match(text)
}

/// The words by which one step calls another that may deploy.
#[derive(Default)]
pub struct Callers {
    /// The names of scripts and workflows, and the folders of actions.
    files: BTreeSet<String>,
    /// Those of Makefiles. A pattern is cut at its `%`.
    goals: BTreeSet<String>,
    variables: BTreeSet<String>,
}

impl Callers {
    pub(super) fn among(files: &[StepFile]) -> Self {
        let (mut callers, mut rest) = (Self::default(), Vec::from_iter(files));
        let makefiles: Vec<_> = rest.extract_if(.., |file| is_makefile(file_name(&file.name))).collect();
        let mut blocks: Vec<_> = makefiles.iter().flat_map(|file| blocks(file.source.text())).collect();
        for _ in 0..MAX_LINKS {
            let called: Vec<_> = rest.extract_if(.., |file| callers.is_read(file)).collect();
            let deploys = |block: &mut &str| {
                callers.is_recipe(block) || callers.names_goal(block.lines().next().unwrap_or_default())
            };
            let made: Vec<_> = blocks.extract_if(.., deploys).collect();
            if called.is_empty() && made.is_empty() {
                break;
            }
            for file in called {
                callers.files.extend(match file_name(&file.name) {
                    "package.json" => ["npm run", "yarn ", "pnpm "].map(String::from).to_vec(),
                    "action.yml" | "action.yaml" => vec![format!("/{}", file_name(parent(&file.name)))],
                    name => vec![name.into()],
                });
            }
            for block in made {
                let (head, rest) = block.split_at(block.find([':', '=', '\n']).unwrap_or(block.len()));
                let is_rule = rest.starts_with(':') && !rest.trim_start_matches(':').starts_with('=');
                let names =
                    words(head).filter(|it| !["define", "export", "override"].contains(it) && !it.starts_with('.'));
                let names =
                    names.filter_map(|name| name.split('%').next()).filter(|it| !it.is_empty()).map(String::from);
                if is_rule { callers.goals.extend(names) } else { callers.variables.extend(names) }
            }
        }
        callers
    }

    pub(super) fn is_read(&self, file: &StepFile) -> bool {
        let text = file.source.text();
        let is_pipeline = is_yaml(&file.name) || file.name.contains("Jenkinsfile");
        if is_pipeline { self.may_deploy(text) } else { self.is_recipe(text) }
    }

    /// For the text of a pipeline's job.
    pub fn may_deploy(&self, text: &str) -> bool {
        mentions_deploying(text) || self.calls(text)
    }

    /// For commands.
    pub fn is_recipe(&self, text: &str) -> bool {
        has_deploy_command(text) || self.calls(text) || self.names_variable(text)
    }

    pub fn has_goals(&self) -> bool {
        !self.goals.is_empty()
    }

    fn names_variable(&self, text: &str) -> bool {
        !self.variables.is_empty() && text.contains('$') && words(text).any(|word| self.variables.contains(word))
    }

    fn calls(&self, text: &str) -> bool {
        self.files.iter().any(|name| text.contains(name))
            || ((text.contains("make ") || text.contains("MAKE")) && self.names_goal(text))
    }

    fn names_goal(&self, text: &str) -> bool {
        // Either may end where a variable or a pattern's stem begins.
        let is_stem = |start: &str| start.ends_with(['-', '_', '/']) && start.len() > 2;
        let is_goal = |word: &str| {
            let next = self.goals.range::<str, _>((Bound::Included(word), Bound::Unbounded)).next();
            let mut stems = word.match_indices(['-', '_', '/']).map(|(at, _)| &word[..=at]);
            next.is_some_and(|goal| goal == word || (is_stem(word) && goal.starts_with(word)))
                || stems.any(|stem| is_stem(stem) && self.goals.contains(stem))
        };
        !self.goals.is_empty() && words(text).any(is_goal)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && !"_-./%".contains(it)).filter(|word| !word.is_empty())
}

/// Each rule of a Makefile with its recipe, each assignment and each `define`.
fn blocks(text: &str) -> Vec<&str> {
    let (mut starts, mut at, mut is_inside) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let is_condition = ["if", "else", "endif"].iter().any(|word| line.starts_with(word)) && !line.contains(':');
        if !is_inside && !is_condition && !line.starts_with(['\t', '\n']) && !text[..at].ends_with("\\\n") {
            starts.push(at);
        }
        is_inside = (is_inside || line.starts_with("define ")) && !line.starts_with("endef");
        at += line.len();
    }
    starts.push(at);
    starts.windows(2).map(|pair| text[pair[0]..pair[1]].trim_start()).filter(|block| !block.starts_with('#')).collect()
}
