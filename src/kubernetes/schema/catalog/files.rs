//! The objects in a file or folder that an option names.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::common::files::{Files, Skip, has_extension};
use crate::common::model::Object;
use crate::text::source::Source;
use crate::text::yaml;

/// What becomes of a file in a folder that cannot be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Broken {
    Skipped,
    Refused,
}

/// A file must hold an object of the `wanted` kind, if one is given. An error starts with the file's name.
pub fn read(place: &Path, wanted: Option<&str>, broken: Broken, files: &Files) -> Result<Vec<Object>, String> {
    let boundary = files.only(place);
    let load = |path: &Path| {
        let name = files.display(path);
        boundary.read(path).map_err(|error| format!("{name}: {error}")).map(|source| (source, name))
    };
    if !files.is_dir(place) {
        return load(place).and_then(|(source, name)| objects_in(&source, &name, wanted));
    }
    let mut manifests = Vec::new();
    boundary.walk(place, Skip::Nothing, |path, kind| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if kind.is_file() && !is_hidden && has_extension(path, &["yaml", "yml", "json"]) {
            manifests.push(path.to_owned());
        }
        !is_hidden
    });
    let files = manifests.into_par_iter().map(|path| load(&path).and_then(|(source, name)| parse(&source, &name)));
    let files: Vec<_> = files.filter(|objects| objects.is_ok() || broken == Broken::Refused).collect();
    Ok(files.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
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
