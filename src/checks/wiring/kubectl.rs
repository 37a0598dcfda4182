//! The requests that the `kubectl` commands of a container make.

use std::ops::Range;

use crate::kubernetes::schema::builtin;
use crate::text::shell;
use crate::text::shell::word::{self, Piece, Quoting};
use crate::text::yaml::Node;

/// Flags whose value may be the next word.
const FLAGS_WITH_VALUE: &[&str] = &[
    "-n",
    "--namespace",
    "-l",
    "--selector",
    "-o",
    "--output",
    "-c",
    "--container",
    "-p",
    "--patch",
    "--type",
    "--for",
    "--timeout",
    "--replicas",
    "--field-selector",
    "--request-timeout",
    "--sort-by",
    "--template",
    "--tail",
    "--since",
    "--grace-period",
    "--from",
    "--from-literal",
    "--from-file",
    "--patch-file",
    "-v",
];

/// With one of these, the command is not known to act as the pod's own account on a resource that it names.
const OTHER_WAYS: &[&str] = &[
    "--kubeconfig",
    "--context",
    "--token",
    "--server",
    "--as",
    "--user",
    "--dry-run",
    "--local",
    "--filename",
    "--kustomize",
    "-k",
    "--raw",
    "--subresource",
];

const SHORT_NAMES: &[(&str, &str)] = &[
    ("po", "pods"),
    ("svc", "services"),
    ("cm", "configmaps"),
    ("ns", "namespaces"),
    ("no", "nodes"),
    ("sa", "serviceaccounts"),
    ("ep", "endpoints"),
    ("pv", "persistentvolumes"),
    ("pvc", "persistentvolumeclaims"),
    ("deploy", "deployments"),
    ("sts", "statefulsets"),
    ("ds", "daemonsets"),
    ("rs", "replicasets"),
    ("cj", "cronjobs"),
    ("ing", "ingresses"),
    ("crd", "customresourcedefinitions"),
    ("crds", "customresourcedefinitions"),
];

/// The namespace that a request goes to.
pub enum Where {
    Own,
    Named(String),
    /// All namespaces, or a resource that has none.
    Everywhere,
    Unknown,
}

pub struct Request<'a> {
    pub group: &'static str,
    /// In the plural, with its subresource.
    pub resource: String,
    pub verbs: &'static [&'static str],
    pub namespace: Where,
    /// What makes the request, for a message.
    pub cause: String,
    pub field: Node<'a>,
    /// The bytes of the field to point at.
    pub part: Option<Range<usize>>,
}

pub fn requests(container: Node<'_>) -> Vec<Request<'_>> {
    let fields: Vec<_> = container.items_at("command").chain(container.items_at("args")).collect();
    let words: Vec<_> = fields.iter().map(|field| field.spelling()).collect();
    // The images that hold only kubectl start it by themselves.
    let is_entry_point = container.get("command").is_none() && container.str_at("image").contains("/kubectl");
    match (&words[..], &fields[..]) {
        ([program, rest @ ..], [field, ..]) if is_kubectl(program) => Vec::from_iter(request(rest, *field)),
        (all, [field, ..]) if is_entry_point => Vec::from_iter(request(all, *field)),
        _ => fields.iter().filter(|field| is_script(field.spelling())).flat_map(|field| in_script(*field)).collect(),
    }
}

fn is_script(word: &str) -> bool {
    word.contains("kubectl ") && !word.starts_with('-')
}

fn in_script(field: Node<'_>) -> Vec<Request<'_>> {
    let (script, mut commands) = (field.spelling(), Vec::new());
    add_commands(script, &mut commands);
    // The script may change where later commands go.
    if commands.iter().any(|words| words.iter().any(|word| word == "set-context" || word == "use-context")) {
        return Vec::new();
    }
    let request_of = |words: &Vec<String>| {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let rest = match &words[..] {
            ["exec" | "time", program, rest @ ..] | ["timeout", _, program, rest @ ..] if is_kubectl(program) => rest,
            [program, rest @ ..] if is_kubectl(program) => rest,
            _ => return None,
        };
        let start = format!("kubectl {}", rest[..rest.len().min(2)].join(" "));
        let part = script.find(&start).map(|at| at..at + start.len());
        Some(Request { part, ..request(rest, field)? })
    };
    commands.iter().filter_map(request_of).collect()
}

/// The words of each command, also of those in `$(...)`. A `$` stands for what the shell expands.
fn add_commands(script: &str, commands: &mut Vec<Vec<String>>) {
    let Ok(parsed) = shell::parse(script) else { return };
    parsed.visit(&mut |simple| {
        let mut plain = |written: &String| {
            let mut text = String::new();
            for (piece, _) in word::pieces(written, Quoting::None) {
                match piece {
                    Piece::Text(part) => text += &part,
                    Piece::Command(inner) => {
                        add_commands(&inner, commands);
                        text.push('$');
                    }
                    _ => text.push('$'),
                }
            }
            text
        };
        let mut words: Vec<_> = simple.assignments.iter().chain(&simple.words).map(&mut plain).collect();
        commands.push(words.split_off(simple.assignments.len()));
    });
}

fn is_kubectl(program: &str) -> bool {
    program.rsplit('/').next() == Some("kubectl")
}

/// In `words`, a `$` stands where something is expanded.
fn request<'a>(words: &[&str], field: Node<'a>) -> Option<Request<'a>> {
    let (mut plain, mut namespace, mut watches) = (Vec::new(), Where::Own, false);
    let mut rest = words.iter().copied().take_while(|word| *word != "--");
    while let Some(word) = rest.next() {
        let (flag, value) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None if FLAGS_WITH_VALUE.contains(&word) => (word, rest.next()),
            None => (word, None),
        };
        match (flag, value) {
            _ if OTHER_WAYS.contains(&flag) || (flag == "-f" && plain.first() != Some(&"logs")) => return None,
            ("-n" | "--namespace", Some(name)) if !name.contains('$') => namespace = Where::Named(name.into()),
            ("-A" | "--all-namespaces", None) => namespace = Where::Everywhere,
            ("-w" | "--watch", None) => watches = true,
            _ if flag.starts_with("-n") || flag == "--namespace" => namespace = Where::Unknown,
            _ if !word.starts_with('-') => plain.push(word),
            _ => {}
        }
    }
    // A variable may hold flags, such as a namespace.
    if plain.iter().skip(1).any(|word| *word == "$") && matches!(namespace, Where::Own) {
        namespace = Where::Unknown;
    }
    let (command, subject) = match &plain[..] {
        [group @ ("rollout" | "set"), action, subject @ ..] => (format!("{group} {action}"), subject),
        [command, subject @ ..] => ((*command).to_owned(), subject),
        [] => return None,
    };
    let (kind, is_named) = match subject {
        [first, ..] if first.contains('/') => (first.split('/').next()?, true),
        [kind, names @ ..] => (*kind, !names.is_empty()),
        [] => ("", false),
    };
    let (kind, part, verbs): (_, _, &[&str]) = match &*command {
        "get" if watches => (kind, "", &["watch"]),
        "get" | "describe" if is_named => (kind, "", &["get"]),
        "get" | "describe" => (kind, "", &["list"]),
        "wait" | "rollout status" => (kind, "", &["watch"]),
        "delete" => (kind, "", &["delete"]),
        "create" => (kind, "", &["create"]),
        "patch" | "label" | "annotate" | "rollout restart" | "set image" | "set env" => (kind, "", &["patch"]),
        "scale" => (kind, "/scale", &["patch"]),
        "logs" => ("pods", "/log", &["get"]),
        "exec" => ("pods", "/exec", &["create"]),
        "cordon" | "uncordon" | "drain" | "taint" => ("nodes", "", &["patch"]),
        _ => return None,
    };
    let kind = kind.to_lowercase();
    let kind = SHORT_NAMES.iter().find(|(short, _)| *short == kind).map_or(&*kind, |(_, plural)| plural);
    // Of two groups with one resource, kubectl takes the core group.
    let is_it = |known: &&builtin::Kind| known.plural == kind || known.kind.eq_ignore_ascii_case(kind);
    let known = builtin::kinds()
        .iter()
        .filter(is_it)
        .min_by_key(|known| (known.group() == "extensions", known.group().len()))?;
    // A RoleBinding can grant rights on its own Namespace.
    let namespace = match known.kind {
        "Namespace" => Where::Unknown,
        _ if !known.namespaced => Where::Everywhere,
        _ => namespace,
    };
    let (resource, cause) = (format!("{}{part}", known.plural), format!("`kubectl {command}`"));
    Some(Request { group: known.group(), resource, verbs, namespace, cause, field, part: None })
}
