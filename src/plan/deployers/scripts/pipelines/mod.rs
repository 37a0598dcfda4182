//! The files of CI services: which jobs there are, and what each step's shell is given.

mod actions;
mod azure;
mod circleci;
mod expression;
mod github;
mod gitlab;
mod jenkins;
mod listed;
mod nodes;

use super::callers::Callers;
use super::explore::Explorer;
use super::step_file::StepFile;
use super::workspace::{file_name, is_yaml};
use crate::text::yaml;

/// Whether a path from the root is that of a file with steps, or of one that such a file may call.
pub(super) fn is_pipeline(name: &str) -> bool {
    let is_in_folder =
        [".github/", ".gitea/", ".forgejo/", ".circleci/", ".gitlab/"].iter().any(|it| name.starts_with(it));
    let is_named = name.contains("gitlab-ci") || file_name(name).starts_with("action.") || is_of_azure(name);
    is_jenkinsfile(name) || (is_yaml(name) && (is_in_folder || is_named || listed::service(name).is_some()))
}

fn is_jenkinsfile(name: &str) -> bool {
    file_name(name).starts_with("Jenkinsfile")
}

fn is_of_azure(name: &str) -> bool {
    name.contains("azure-pipeline") || [".azuredevops/", ".azure/", ".pipelines/"].iter().any(|it| name.starts_with(it))
}

pub(super) fn read(explorer: &mut Explorer<'_>, file: &StepFile, callers: &Callers) {
    if is_jenkinsfile(&file.name) {
        return jenkins::read(explorer, file);
    }
    let Some(document) = is_yaml(&file.name).then(|| yaml::parse(&file.source).ok()).flatten() else { return };
    if file.name.split('/').nth(1) == Some("workflows") && document.root().get("jobs").is_some() {
        github::read(explorer, document.root(), callers);
    } else if file.name.starts_with(".circleci/") {
        circleci::read(explorer, document.root(), callers);
    } else if file.name.starts_with(".gitlab-ci.y") {
        gitlab::read(explorer, document, callers);
    } else if is_of_azure(&file.name) {
        azure::read(explorer, document.root());
    } else if let Some(tool) = listed::service(&file.name) {
        listed::read(explorer, document.root(), tool);
    }
}
