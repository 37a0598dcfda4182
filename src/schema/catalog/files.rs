//! The objects in a file or folder that an option names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::model::Object;
use crate::repository::{self, has_extension};
use crate::source::Source;
use crate::yaml;

/// What becomes of a file in a folder that cannot be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Broken {
    Skipped,
    Refused,
}

/// A file must hold an object of the `wanted` kind, if one is given. An error starts with the file's name.
pub fn read(place: &Path, wanted: Option<&str>, broken: Broken) -> Result<Vec<Object>, String> {
    let load = |path: &Path| {
        let name = repository::display(path);
        Source::read(path).map_err(|error| format!("{name}: {error}")).map(|source| (source, name))
    };
    if !place.is_dir() {
        return load(place).and_then(|(source, name)| objects_in(&source, &name, wanted));
    }
    let files =
        manifests_under(place).into_par_iter().map(|path| load(&path).and_then(|(source, name)| parse(&source, &name)));
    let files: Vec<_> = files.filter(|objects| objects.is_ok() || broken == Broken::Refused).collect();
    Ok(files.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
}

/// Links are not followed: the folder may be a stranger's.
fn manifests_under(folder: &Path) -> Vec<PathBuf> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
    let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let is_manifest = |path: &PathBuf| has_extension(path, &["yaml", "yml", "json"]);
    files.map(ignore::DirEntry::into_path).filter(is_manifest).collect()
}

pub(super) fn objects_in(source: &Arc<Source>, name: &str, wanted: Option<&str>) -> Result<Vec<Object>, String> {
    let objects = parse(source, name)?;
    match wanted.filter(|wanted| objects.iter().all(|object| object.kind() != *wanted)) {
        Some(absent) => Err(format!("{name}: it holds no {absent}")),
        None => Ok(objects),
    }
}

fn parse(source: &Arc<Source>, name: &str) -> Result<Vec<Object>, String> {
    let documents: Vec<_> = yaml::split(source.text()).into_par_iter().map(|piece| piece.parse(source)).collect();
    let mut objects = Vec::new();
    for document in documents {
        let document = document.map_err(|error| format!("{name}:{}: {error}", source.line_of(error.span.start)))?;
        objects.extend(Object::all_in(&Arc::new(document)));
    }
    Ok(objects)
}
