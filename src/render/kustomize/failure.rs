//! Makes a finding of what kustomize printed when it failed.

use std::sync::LazyLock;

use regex::Regex;

use crate::common::model::Problem;
use crate::common::show::Mask;
use crate::render::tool::failure::{self, error_of, pattern};

const NO_ADDRESSEE: &str = "the patch names an object that the build does not have; compare kind, name and namespace";

const REMEDIES: &[(&str, &str)] = &[
    ("patches of type types.Patch", "write each entry of `patches` as `- path: FILE`"),
    (
        "cannot read the patch",
        "write valid YAML: an object with kind and metadata.name, even with a `target`, or a list of operations",
    ),
    ("missing Resource metadata", "give it apiVersion, kind and metadata.name"),
    ("jsonpatch.Patch", "write a list, in which each operation starts with `- op:`"),
    ("unknown field", "correct the field's name; if it is a new one, update kustomize"),
    ("already registered id", "two resources give the same object; remove one, or turn it into a patch"),
    ("failed to find unique target", NO_ADDRESSEE),
    ("no resource matches", NO_ADDRESSEE),
    ("cycle detected", "remove the entry that leads back to a folder above it"),
    ("yaml: ", "fix the YAML of the file that is named"),
    ("", "run `kustomize build` on the folder to see the whole message"),
];

pub fn problem(complaint: &str, mask: &Mask) -> Problem {
    // The steps on the way down, the second guess that a file is a folder, and Go's addresses and type names.
    static NOISE: LazyLock<[(Regex, &str); 13]> = LazyLock::new(|| {
        [
            // Each component on the way quotes the message once more.
            (r#"\\+""#, "\""),
            (r#"(?s)accumulateDirectory: "(?:.*accumulateDirectory: ")?(.*?)"+$"#, "$1"),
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
    failure::problem("kustomize", &cause, complaint, mask, REMEDIES)
}

/// Whether a file cannot be read as it is written, so that no further base or chart could fix the build.
pub fn is_of_own_files(complaint: &str) -> bool {
    const SIGNS: [&str; 6] = [
        "invalid Kustomization",
        "MalformedYAMLError",
        "unable to parse SM or JSON patch",
        "missing metadata.name",
        "missing Resource metadata",
        "already registered id",
    ];
    SIGNS.iter().any(|words| complaint.contains(words))
}

/// Whether kustomize failed while it fetched something.
pub fn is_of_network(complaint: &str) -> bool {
    ["git fetch", "Get \"", "status code", "git' program"].iter().any(|words| complaint.contains(words))
}

/// Whether kustomize is too old for the flags of `helmCharts`, or for helm 4.
pub fn is_of_tool_versions(complaint: &str) -> bool {
    const SIGNS: [&str; 4] =
        ["unknown flag: --helm-", "unknown flag: --enable-helm", "unknown shorthand flag: 'c'", "requires helm V3"];
    SIGNS.iter().any(|words| complaint.contains(words))
}
