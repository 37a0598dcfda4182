//! Who reads a string of an object, and what the kubelet and a shell expand in a container.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::yaml::Node;

pub struct Container<'a> {
    pub node: Node<'a>,
    /// The first position of each name in `env`.
    positions: OnceCell<FxHashMap<&'a str, usize>>,
}

impl<'a> Container<'a> {
    /// Goes by shape, so that containers in custom resources are found too.
    /// Inside a container, a bare `command` is that of a probe or a hook.
    pub fn of(node: Node<'a>, is_inside_one: bool) -> Option<Self> {
        let is_sign =
            |key| matches!(key, "image" | "env" | "envFrom") || (!is_inside_one && matches!(key, "command" | "args"));
        node.entries().any(|(key, _)| is_sign(key)).then(|| Self { node, positions: OnceCell::new() })
    }

    fn positions(&self) -> &FxHashMap<&'a str, usize> {
        self.positions.get_or_init(|| {
            let mut positions = FxHashMap::default();
            for (position, entry) in self.node.items_at("env").chain(self.node.items_at("envs")).enumerate() {
                positions.entry(entry.str_at("name")).or_insert(position);
            }
            // Some custom resources write `env` as a map.
            positions.extend(self.node.get("env").into_iter().flat_map(Node::entries).map(|(name, _)| (name, 0)));
            positions
        })
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.positions().get(name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.positions().keys().copied()
    }

    pub fn has_sources(&self) -> bool {
        self.node.items_at("envFrom").next().is_some()
    }
}

/// Whether a shell runs the words in the `command` and `args` of a container, a probe or a hook.
pub fn runs_shell(holder: Node<'_>) -> bool {
    let mut words = holder.items_at("command").chain(holder.items_at("args")).filter_map(Node::as_str).peekable();
    // Then the image's entry point is the shell.
    let starts_with_flag =
        words.peek().is_some_and(|word| matches!(*word, "-c" | "-ec" | "-ce" | "-xc" | "-exc" | "-euc"));
    starts_with_flag
        || holder.get("command").is_some_and(|command| command.as_str().is_some())
        || words.any(|word| {
            let program = word.rsplit('/').next().unwrap_or(word).trim_end_matches(".exe");
            matches!(program, "sh" | "bash" | "ash" | "dash" | "ksh" | "zsh" | "pwsh" | "powershell")
        })
}

/// Whether `$(name)` in a script runs a program or one of the script's functions.
pub fn is_command(name: &str, script: &str) -> bool {
    let definitions = [format!("{name}()"), format!("{name} ()"), format!("function {name}")];
    name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_') || definitions.iter().any(|it| script.contains(it))
}

/// The variables that the kubelet makes for every Service, and the Job controller for indexed Jobs.
pub fn is_from_cluster(name: &str) -> bool {
    name.ends_with("_SERVICE_HOST")
        || name.contains("_SERVICE_PORT")
        || (name.contains("_PORT_") && ["_TCP", "_UDP", "_SCTP"].iter().any(|protocol| name.contains(protocol)))
        || matches!(name, "KUBERNETES_PORT" | "JOB_COMPLETION_INDEX")
}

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

/// The names of all that has the shape of an `env` entry, wherever it stands.
pub fn names_defined_in(root: Node<'_>) -> FxHashSet<&str> {
    let (mut names, mut pending) = (FxHashSet::default(), vec![root]);
    while let Some(node) = pending.pop() {
        if node.get("value").is_some() || node.get("valueFrom").is_some() {
            names.insert(node.str_at("name"));
        }
        pending.extend(node.items().chain(node.entries().map(|(_, value)| value)));
    }
    names
}

/// Whether a field of a custom resource seems to become a container's variable or argument, as `extraEnv` does.
pub fn is_passed_on(node: Node<'_>) -> bool {
    let keys = std::iter::successors(Some(node), |node| node.parent()).take(3).filter_map(Node::key);
    keys.map(|key| key.spelling().to_lowercase()).any(|key| {
        ["env", "envs", "envvars", "environment", "args", "arguments", "flags"].iter().any(|word| key.ends_with(word))
    })
}
