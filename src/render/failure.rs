//! Makes a finding of what a renderer printed when it failed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::post_render;
use super::rules::FAILED;
use super::secrets::SecretValues;
use crate::discover::kustomization::Reference;
use crate::model::{Fault, Problem, Subject};

const MAX_MESSAGE_BYTES: usize = 600;

/// How much of a complaint is looked at.
const MAX_COMPLAINT_BYTES: usize = 1 << 20;

const KUSTOMIZE_REMEDIES: &[(&str, &str)] = &[
    ("patches of type types.Patch", "write each entry of `patches` as `- path: FILE`"),
    (
        "cannot read the patch",
        "write valid YAML: an object with kind and metadata.name, even with a `target`, or a list of operations",
    ),
    ("missing Resource metadata", "give it apiVersion, kind and metadata.name"),
    ("jsonpatch.Patch", "write a list, in which each operation starts with `- op:`"),
    ("unknown field", "correct the field's name; if it is a new one, update kustomize"),
    ("already registered id", "two resources give the same object; remove one, or turn it into a patch"),
    (
        "failed to find unique target",
        "the patch names an object that the build does not have; compare kind, name and namespace",
    ),
    ("no resource matches", "the patch names an object that the build does not have; compare kind, name and namespace"),
    ("cycle detected", "remove the entry that leads back to a folder above it"),
    ("yaml: ", "mend the YAML of the file that is named"),
    ("", "run `kustomize build` on the folder to see the whole message"),
];

const HELM_REMEDIES: &[(&str, &str)] = &[
    ("execution error at", "set the value in values.yaml, in a ci/*.yaml file, or with --values or --set"),
    ("specifications of the schema", "change the value, or values.schema.json"),
    ("nil pointer", "give the parent of that value a default in values.yaml, or guard it with `with`"),
    ("YAML parse error", "the line is one of the rendered text, which `helm template --debug` prints"),
    ("requires kubeVersion", "choose a version that the chart supports with --kubernetes-version"),
    ("missing in charts/", "run `helm dependency build`"),
    ("cannot load ", "mend the YAML of the file that is named"),
    ("unknown flag", "update helm to 3.16 or later"),
    ("", "run `helm template` on the chart to see the whole message"),
];

pub fn of_kustomize(complaint: &str, secrets: &SecretValues) -> Problem {
    // The steps on the way down, the second guess that a file is a folder, and Go's addresses and type names.
    static NOISE: LazyLock<[(Regex, &str); 11]> = LazyLock::new(|| {
        [
            (r"(?s)trouble configuring builtin \w+ with config: `\n.*\n`: ", ""),
            (
                r"(?s)^.*(?:recursed accumulation of (?:component )?path|couldn't make target for path) '([^']*)': ",
                "in $1: ",
            ),
            (r"(?s)evalsymlink failure on '[^']*(?:\n|: ).*", "an inline document is not a whole object in valid YAML"),
            (r"(?s)': must build at directory: [^\n]*$", ""),
            (r"accumulating resources from '[^']*': '[^']*' must resolve to a file': ", ""),
            (r"accumulating (?:resources|components): |accumulation err='", ""),
            (r"(?:accumulating|merging) resources from '([^']*)': ", "$1: "),
            (r#"unable to parse SM or JSON patch from \[path: "([^"]*)"\]"#, "cannot read the patch $1"),
            (r"(?s)unable to parse SM or JSON patch from \[patch:.*", "cannot read the patch that is written inline"),
            (r" &\{0x[^}]*\}|: node contents:", ""),
            (r#"id resid.ResId\{.*Kind:"([^"]*)".*Name:"([^"]*)", Namespace:"[^"]*"\}"#, "$1 $2"),
        ]
        .map(|(noise, replacement)| (pattern(noise), replacement))
    });
    let mut error = error_of(complaint).trim_end().to_owned();
    for (noise, replacement) in NOISE.iter() {
        error = noise.replace_all(&error, *replacement).into_owned();
    }
    // Further lines are quoted input, unless they list the faults of a file.
    let mut lines = error.lines();
    let first = lines.next().unwrap_or_default();
    let listed = lines.take_while(|line| line.trim_start().starts_with("line "));
    let cause = std::iter::once(first).chain(listed).collect::<Vec<_>>().join(" ");
    problem("kustomize", &cause, complaint, secrets, KUSTOMIZE_REMEDIES)
}

pub fn of_helm(complaint: &str, secrets: &SecretValues) -> Problem {
    if let Some(complaint) = complaint.strip_prefix(post_render::FAILURE) {
        let Problem { mut fault, .. } = of_kustomize(complaint, secrets);
        fault.message.insert_str(0, "a post-renderer: ");
        return Problem { fault: fault.help("mend the patches under `postRenderers`"), subject: Subject::Owner };
    }
    let error = error_of(complaint);
    let cause = error.split("Use --debug flag").next().unwrap_or_default();
    problem("helm", cause, complaint, secrets, HELM_REMEDIES)
}

pub fn of_download(complaint: &str) -> String {
    presentable(error_of(complaint), &SecretValues::default())
}

/// Whether kustomize failed while it fetched something.
pub fn is_of_network(complaint: &str) -> bool {
    ["git fetch", "Get \"", "status code", "git' program"].iter().any(|words| complaint.contains(words))
}

/// Whether the chart itself refuses its values, as it does where one is required.
pub fn is_missing_value(complaint: &str) -> bool {
    ["execution error at", "specifications of the schema"].iter().any(|words| complaint.contains(words))
}

/// What follows the warnings.
fn error_of(complaint: &str) -> &str {
    let complaint = &complaint[..complaint.floor_char_boundary(MAX_COMPLAINT_BYTES)];
    let starts = std::iter::once(0).chain(complaint.match_indices('\n').map(|(feed, _)| feed + 1));
    let mut lines = starts.map(|start| &complaint[start..]);
    lines.find_map(|rest| rest.strip_prefix("Error: ").or(rest.strip_prefix("error: "))).unwrap_or(complaint)
}

fn problem(tool: &str, cause: &str, complaint: &str, secrets: &SecretValues, remedies: &[(&str, &str)]) -> Problem {
    let help = remedies.iter().find(|(sign, _)| cause.contains(sign)).map_or("", |(_, help)| help);
    let fault = Fault::new(&FAILED, format!("{tool} failed: {}", presentable(cause, secrets))).help(help);
    Problem { fault, subject: Subject::Failure(complaint.into()) }
}

/// One short line, free of secrets.
fn presentable(cause: &str, secrets: &SecretValues) -> String {
    let cause = mask_around_paths(&without_quoted_input(&without_credentials(cause)), secrets);
    let words = cause.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut cause = words.collect::<Vec<_>>().join(" ");
    if let Some(here) = dunce::canonicalize(".").ok().filter(|here| here.parent().is_some()) {
        cause = cause.replace(&format!("{}/", here.display()), "").replace(&format!("in {}: ", here.display()), "");
    }
    if cause.len() > MAX_MESSAGE_BYTES {
        let half = MAX_MESSAGE_BYTES / 2;
        cause.replace_range(cause.floor_char_boundary(half)..cause.ceil_char_boundary(cause.len() - half), " … ");
    }
    cause
}

/// Renderers quote whole objects, patches and lists of literals, in Go's syntax or as JSON.
fn without_quoted_input(cause: &str) -> Cow<'_, str> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r#"\{\{\S* \S*\} \{.*"#,
            r#"map\[.*[\]}](?:\(nil\))?"#,
            r#"\{["\\].*\}"#,
            r#"\[(?:patch:|\{|- |apiVersion|kind).*"#,
            r#"\bliteral sources? .*"#,
            r#"\[\d+(?: \d+){3,}\]"#,
            r#""(?:[^"\\]|\\.)*\\n(?:[^"\\]|\\.)*""#,
            r#"!!\w+ `[^`]*`"#,
            r#"\banchor '[^']*'"#,
        ];
        pattern(&format!("(?s){}", forms.join("|")))
    });
    QUOTED.replace_all(cause, |quoted: &regex::Captures<'_>| match &quoted[0] {
        text if text.starts_with("literal") => "a literal is not KEY=VALUE, or repeats a key",
        text if text.starts_with("anchor") => "anchor (quote a value that starts with *)",
        _ => "…",
    })
}

/// A value such as the chart's name also stands in the paths of templates, where it gives nothing away.
fn mask_around_paths(cause: &str, secrets: &SecretValues) -> String {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w./-]+/templates/[\w./-]+|<\$?\.Values\.[\w.]+>"));
    let (mut masked, mut done) = (String::new(), 0);
    for place in PLACE.find_iter(cause) {
        masked.extend([&secrets.mask(&cause[done..place.start()]), place.as_str()]);
        done = place.end();
    }
    masked + &secrets.mask(&cause[done..])
}

pub fn without_credentials(text: &str) -> Cow<'_, str> {
    static USER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(https?://)[^/@\s]+@"));
    if text.contains('@') { USER.replace_all(text, "$1") } else { text.into() }
}

/// A path that leads nowhere may be an inline document with a syntax error, or a Secret's value.
pub fn path_name(reference: &Reference) -> &str {
    match reference.text.as_str() {
        _ if reference.may_be_secret() => "the file that this entry of a Secret generator names",
        text if text.contains(['\n', '{']) || text.contains(": ") => "the file that this entry is taken for",
        text => text,
    }
}

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests compile every pattern")
}
