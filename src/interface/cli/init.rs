//! `kubevet init`.

use std::fs;
use std::path::Path;

use super::arguments::Init;
use super::survey::Survey;
use super::{hosts, output};
use crate::common::config::file::Content;
use crate::common::config::{SETTINGS_FILES, Settings, Workspace};
use crate::common::model::Fatal;
use crate::common::show::text::printable;
use crate::kubernetes::schema::builtin::NEWEST;
use crate::plan::deployers::{self, scripts};
use crate::plan::discover::{self, Excludes};
use crate::render::Renderer;
use crate::run::Session;
use crate::run::request::Request;

const WORKFLOW: &str = ".github/workflows/kubevet.yaml";
const PLACEHOLDER: &str = "OWNER/kubevet";

/// `request` is that of a plain `kubevet`.
pub fn run(Init { action, schema }: &Init, request: &Request, session: &Session) -> Result<(), Fatal> {
    if *schema {
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        return output::print(|out| writeln!(out, "{:#}", generator.into_root_schema_for::<Content>().as_value()));
    }
    // A released binary knows the repository that it was built in.
    let action = action.as_deref().or(option_env!("KUBEVET_REPOSITORY")).unwrap_or(PLACEHOLDER);
    let workspace = Workspace::new(&[], None, &session.files)?;
    let survey = Survey::of(&workspace.repository, &workspace.here);
    let version = match &survey.version {
        Some((minor, file)) => format!("# Taken from {}.\nkubernetesVersion: \"1.{minor}\"", printable(file)),
        None => format!("# kubernetesVersion: \"1.{NEWEST}\""),
    };
    let settings = include_str!("starters/settings.yaml.in")
        .replace("@EXPLORE@", if survey.is_of_charts { "explore: true" } else { "# explore: true" })
        .replace("@KUBERNETES@", &version)
        .replace("@STEPS@\n", &unread_steps(&workspace)?);
    // Only a whole run knows all that the repository downloads. This one uses no network.
    let run = session.check(request, &output::spinner("finding targets"));
    let hosts = Vec::from_iter(hosts::of(run.as_ref().ok().map(|run| &*run.renderer.toolbox.downloads)));
    let workflow = include_str!("starters/workflow.yaml.in")
        .replace("VERSION", env!("CARGO_PKG_VERSION"))
        .replace(PLACEHOLDER, action)
        .replace("@HOSTS@", &hosts.join("\n            "));

    let mut steps = Vec::new();
    let settings_name = SETTINGS_FILES
        .into_iter()
        .find(|name| workspace.repository.files.exists(name.as_ref()))
        .unwrap_or(SETTINGS_FILES[0]);
    for (name, text) in [(settings_name, settings), (WORKFLOW, workflow)] {
        let path = Path::new(name);
        if path.symlink_metadata().is_ok() {
            output::print(|out| writeln!(out, "kept {name}, which exists already"))?;
            continue;
        }
        let folders: Vec<_> = path.ancestors().skip(1).filter(|folder| folder.file_name().is_some()).collect();
        for folder in folders.into_iter().rev() {
            if folder.symlink_metadata().is_err() {
                fs::create_dir(folder)
                    .map_err(|error| Fatal(format!("cannot create {}: {error}", folder.display())))?;
            }
            workspace.named("the folder", folder)?;
        }
        output::save(path, |out| out.write_all(text.as_bytes()))?;
        let mut facts = Vec::new();
        if name == WORKFLOW {
            facts.push("it checks each pull request, and posts a review".into());
            steps.extend(
                text.contains(PLACEHOLDER).then(|| format!("in {name}, replace OWNER with the owner of the action")),
            );
        } else {
            facts.extend(
                survey
                    .version
                    .iter()
                    .map(|(minor, file)| format!("Kubernetes 1.{minor}, taken from {}", printable(file))),
            );
            facts.extend(survey.is_of_charts.then(|| "--explore is on".into()));
            steps.extend(
                survey
                    .version
                    .is_none()
                    .then(|| format!("in {name}, set kubernetesVersion to the version of your cluster")),
            );
        }
        let facts = if facts.is_empty() { String::new() } else { format!(": {}", facts.join("; ")) };
        output::print(|out| writeln!(out, "wrote {name}{facts}"))?;
    }
    steps.push(format!(
        "run `kubevet fetch --allow-host '{}'`; if it skips a host, add that host to {WORKFLOW}",
        hosts.join(",")
    ));
    steps.push("run `kubevet` to see the current findings".into());
    steps.push("commit the files, and make the job `kubevet` a required check".into());
    output::print(|out| {
        writeln!(out, "\nnext:")?;
        steps.iter().zip(1..).try_for_each(|(step, number)| writeln!(out, "  {number}. {step}"))
    })
}

/// The entries of `targets` for the deploy steps that are not understood, as comments.
fn unread_steps(workspace: &Workspace) -> Result<String, Fatal> {
    let repository = &workspace.repository;
    let renderer = Renderer::new(Settings { files: repository.files.clone(), ..Settings::default() });
    let files = discover::survey_files(repository, &Excludes::new(renderer.settings())?);
    let steps = scripts::declarations(&deployers::Survey { repository, renderer: &renderer, files });
    let mut lines = String::new();
    for (step, entry) in steps {
        lines += &format!(
            "#   # kubevet does not understand the step at {}\n#   - {}\n",
            printable(&step),
            printable(&entry)
        );
    }
    Ok(lines)
}
