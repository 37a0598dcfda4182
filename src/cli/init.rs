//! `kubevet init`.

use std::fs;
use std::path::Path;

use super::arguments::Init;
use super::output;
use crate::config::file::Content;
use crate::config::{SETTINGS_FILES, Workspace};
use crate::model::Fatal;
use crate::schema::builtin::NEWEST;

const WORKFLOW: &str = ".github/workflows/kubevet.yaml";
const PLACEHOLDER: &str = "OWNER/kubevet";

pub fn run(Init { action, schema }: &Init) -> Result<(), Fatal> {
    if *schema {
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        return output::print(|out| writeln!(out, "{:#}", generator.into_root_schema_for::<Content>().as_value()));
    }
    // A released binary knows the repository that it was built in.
    let action = action.as_deref().or(option_env!("KUBEVET_REPOSITORY")).unwrap_or(PLACEHOLDER);
    let settings = include_str!("starters/settings.yaml.in").replace("@KUBERNETES@", &format!("1.{NEWEST}"));
    let workflow = include_str!("starters/workflow.yaml.in")
        .replace("VERSION", env!("CARGO_PKG_VERSION"))
        .replace(PLACEHOLDER, action);

    let workspace = Workspace::new(&[], None)?;
    let settings_name = SETTINGS_FILES.into_iter().find(|name| Path::new(name).exists()).unwrap_or(SETTINGS_FILES[0]);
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
        let todo = if text.contains(PLACEHOLDER) { "; replace OWNER in it with the owner of the action" } else { "" };
        output::print(|out| writeln!(out, "wrote {name}{todo}"))?;
    }
    Ok(())
}
