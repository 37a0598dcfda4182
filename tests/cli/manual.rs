//! The examples of the manual do what they show, and its links lead somewhere. CONTRIBUTING.md describes the blocks.

use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use rayon::prelude::*;
use serde_json::Value;

use crate::examples::copy;
use crate::support::Project;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// The fenced blocks below each heading.
    sections: Vec<Vec<Block>>,
    anchors: Vec<String>,
    links: Vec<String>,
}

struct Block {
    language: String,
    text: String,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let markdown = std::fs::read_to_string(&path).unwrap();
        let (mut page, mut language, mut text) = (Self { path, ..Self::default() }, None, String::new());
        for event in Parser::new(&markdown) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    language = Some(name.to_string());
                    text.clear();
                }
                Event::Start(Tag::Link { dest_url, .. }) => page.links.push(dest_url.to_string()),
                Event::Text(piece) | Event::Code(piece) => text += &piece,
                Event::End(TagEnd::Heading(_)) => {
                    let kept = text.replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "");
                    page.anchors.push(kept.to_lowercase().replace(' ', "-"));
                    page.sections.push(Vec::new());
                }
                Event::End(TagEnd::CodeBlock) => {
                    let block = language.take().map(|language| Block { language, text: text.clone() });
                    page.sections.last_mut().unwrap().extend(block);
                }
                _ => {}
            }
        }
        page
    }
}

fn pages() -> Vec<Page> {
    let folders = ["", "docs", "examples"].map(|folder| std::fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).map(Page::read).collect()
}

/// Runs a script with kubevet on `PATH`. Gives whether it succeeded, and all that it printed.
fn shell(project: &Project, script: &str) -> (bool, String) {
    let binaries = Path::new(env!("CARGO_BIN_EXE_kubevet")).parent().unwrap();
    let output = Command::new("bash")
        .args(["-c", &format!("exec 2>&1\nPATH=$0:$PATH\n{script}")])
        .arg(binaries)
        .current_dir(project.root())
        .env("KUBEVET_CACHE_DIR", project.outside().join("cache"))
        .env_remove("GITHUB_SHA")
        .env_remove("CI_COMMIT_SHA")
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

/// What is wrong with a block, if anything is.
fn try_block(Block { language, text }: &Block, project: &Project) -> Option<String> {
    match language.as_str() {
        "console" => {
            let (commands, shown): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("$ "));
            let script = Vec::from_iter(commands.iter().map(|line| &line[2..])).join("\n");
            let (_, printed) = shell(project, &script);
            (!printed.lines().eq(shown)).then(|| format!("`{script}` prints:\n{printed}"))
        }
        // These need a network, a cluster or the reader's own files. With `--help`, kubevet only parses the flags.
        "sh" => {
            let (is_valid, printed) =
                shell(project, &format!("set -e\nkubevet() {{ command kubevet \"$@\" --help; }}\n{text}"));
            (!is_valid).then_some(printed)
        }
        "yaml" | "bash" => {
            let Some(path) = text.lines().next().and_then(|line| line.strip_prefix("# ")) else {
                return Some(format!("this block does not start with its file's name:\n{text}"));
            };
            project.write(path, text);
            if path.starts_with(".github/") {
                return unknown_input(text);
            }
            if path != "kubevet.yaml" {
                return None;
            }
            let output = project.run(&[]);
            (output.status > 1).then_some(output.stderr)
        }
        _ => None,
    }
}

/// An input that the workflow passes to the action, and that the action does not have.
fn unknown_input(workflow: &str) -> Option<String> {
    let [workflow, action] =
        [workflow, include_str!("../../action.yml")].map(|text| serde_yaml::from_str::<Value>(text).unwrap());
    let steps = workflow["jobs"]["kubevet"]["steps"].as_array().unwrap();
    let step = steps.iter().find(|step| step["uses"] == concat!("OWNER/kubevet@v", env!("CARGO_PKG_VERSION")));
    let mut inputs = step.expect("the workflow uses this version")["with"].as_object().unwrap().keys();
    inputs.find(|name| action["inputs"].get(name).is_none()).map(|name| format!("the action has no input {name}"))
}

#[test]
fn each_example_does_what_it_shows() {
    let mut pages = pages();
    // `rule_docs` runs the examples of the rules.
    pages.retain(|page| !page.path.ends_with("rules.md") && !page.path.ends_with("CONTRIBUTING.md"));
    let sections = pages.iter().flat_map(|page| page.sections.iter().map(move |blocks| (&page.path, blocks)));
    let sections = Vec::from_iter(sections.filter(|(_, blocks)| !blocks.is_empty()));
    assert!(sections.len() > 25);
    let wrong = sections.par_iter().flat_map_iter(|(path, blocks)| {
        let project = Project::new(&[]);
        if blocks.iter().any(|block| block.text.starts_with("$ cd examples/")) {
            copy("examples", &project, "examples");
        } else {
            copy("examples/shop", &project, "");
        }
        project.commit();
        let faults = blocks.iter().filter_map(move |block| try_block(block, &project));
        faults.map(|fault| format!("{}: {fault}", path.display()))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let (pages, mut broken) = (pages(), Vec::new());
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor = || Page::read(path.clone()).anchors.iter().any(|it| it == anchor);
            if !path.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_manual_names_every_flag_key_and_input() {
    let settings = include_str!("../../docs/settings.md");
    let names = |page: &str, name: &str| page.split(|it: char| !it.is_alphanumeric() && it != '-').any(|it| it == name);
    for command in ["check", "list", "render", "diff", "fetch", "init", "explain"] {
        let help = Project::new(&[]).run(&[command, "-h"]).stdout;
        let flags = help.split([' ', ',', ')', '\n']).filter(|word| word.starts_with("--") && *word != "--help");
        flags.for_each(|flag| assert!(names(settings, flag), "docs/settings.md lacks {flag}"));
    }
    let schema: Value = serde_json::from_str(include_str!("../../docs/kubevet.schema.json")).unwrap();
    for key in schema["properties"].as_object().unwrap().keys() {
        assert!(names(settings, key), "docs/settings.md lacks {key}");
    }
    let action: Value = serde_yaml::from_str(include_str!("../../action.yml")).unwrap();
    for name in ["inputs", "outputs"].iter().flat_map(|part| action[part].as_object().unwrap().keys()) {
        assert!(names(include_str!("../../docs/ci.md"), name), "docs/ci.md lacks {name}");
    }
}
