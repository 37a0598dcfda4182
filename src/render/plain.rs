//! Manifests that are applied as they are.

use std::path::PathBuf;
use std::sync::Arc;

use crate::common::model::{Render, Target};
use crate::common::show::Secrets;
use crate::render::tool::{NotRendered, RenderJob, Toolbox, stop};

pub struct PlainFiles<'a> {
    pub toolbox: &'a Toolbox,
    pub target: &'a Target,
    pub files: &'a [PathBuf],
}

impl RenderJob for PlainFiles<'_> {
    fn inputs(&self) -> Arc<[PathBuf]> {
        self.target.repository.with_links(self.files.to_vec()).into()
    }

    fn weight(&self) -> u64 {
        0
    }

    fn render(&self, render: &mut Render) -> Result<(), NotRendered> {
        for file in self.files {
            match self.toolbox.boundary(file, &self.target.repository).read(file) {
                Ok(source) => render.sources.push(source),
                Err(error) => {
                    render.remarks.problems.push(stop::unreadable_file(file, &error, &self.target.repository.files))
                }
            }
        }
        Ok(())
    }

    fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::of(self.target);
        for source in self.files.iter().flat_map(|file| self.toolbox.boundary(file, &self.target.repository).read(file))
        {
            secrets.add_manifests(&source);
        }
        secrets
    }
}
