//! `--fix` and `--diff`: the only code that writes the repository's files.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::output;
use crate::common::config::Workspace;
use crate::common::files::{self, Files};
use crate::common::model::{Fatal, Report};
use crate::common::show::text::{count, printable};
use crate::run::fix::{EditedFile, Repair};

/// Every new text is on the disk before the first file is replaced, so a full disk or a refusal changes no file.
pub fn write(repair: &Repair, files: &Files) -> Result<(), Fatal> {
    let mut drafts = Vec::new();
    for (path, file) in &repair.files {
        let failed = |error| Fatal(format!("cannot fix {}: {error}; no file was changed", files.display(path)));
        drafts.push((path, stage(path, file, files).map_err(failed)?));
    }
    for (done, (path, draft)) in drafts.into_iter().enumerate() {
        draft.persist(path).map_err(|error| {
            Fatal(format!(
                "cannot fix {}: {}; {} before it changed",
                files.display(path),
                error.error,
                count(done, "file")
            ))
        })?;
        files.invalidate(path);
    }
    for (fault, title) in &repair.fixed {
        output::tell("fixed", &format!("{}:{}: {}. {title}", fault.file, fault.line, fault.message));
    }
    Ok(())
}

fn stage(path: &Path, file: &EditedFile, files: &Files) -> io::Result<tempfile::TempPath> {
    let (metadata, mut stored) = (fs::symlink_metadata(path)?, Vec::new());
    let is_same_file = metadata.is_file() && dunce::canonicalize(path)? == path;
    if is_same_file {
        files.only(path).open(path)?.read_to_end(&mut stored)?;
    }
    if !is_same_file || stored != file.before.as_bytes() || files.has_changed(path) {
        return Err(io::Error::other("it has changed since it was checked"));
    }
    if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut draft = NamedTempFile::with_prefix_in(".kubevet-", path.parent().unwrap_or(path))?;
    draft.write_all(file.after.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Root in a container must not take the file over. Any other user may lack the right, as in any editor.
        let _ = fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    draft.as_file().set_permissions(metadata.permissions())?;
    draft.as_file().sync_all()?;
    Ok(draft.into_temp_path())
}

pub fn tell_refused(repair: &Repair) {
    for (fault, reason) in &repair.refused {
        output::tell("not fixed", &format!("{}:{}: {}\n{reason}", fault.file, fault.line, fault.message));
    }
}

pub fn tell_of_flag(report: &Report) {
    let fixable = report.findings.iter().filter(|it| it.fixes.iter().any(|fix| fix.is_certain)).count();
    if fixable > 0 {
        output::tell(
            "note",
            &format!("`--fix` has an edit for {}; `--diff` shows it first", count(fixable, "finding")),
        );
    }
}

/// A unified diff without context, since the lines around an edit may hold secrets.
pub fn write_patch(repair: &Repair, workspace: &Workspace, out: &mut dyn Write) -> io::Result<()> {
    for (path, file) in &repair.files {
        let name = files::relative(path, workspace.repository.root());
        let name = printable(&name);
        let mut has_head = false;
        let pairs = file.before.split_inclusive('\n').zip(file.after.split_inclusive('\n'));
        for (number, (before, after)) in (1..).zip(pairs).filter(|(_, (before, after))| before != after) {
            let text = before.trim_end_matches(['\r', '\n']);
            let has_controls = text.contains(|letter: char| letter.is_control() && letter != '\t');
            if file.lines.get(&number) != Some(&true) || has_controls {
                output::tell("not shown", &format!("{name}:{number} has an edit, but the line may hold a secret"));
                continue;
            }
            if !std::mem::replace(&mut has_head, true) {
                writeln!(out, "--- a/{name}\n+++ b/{name}")?;
            }
            let end = if before.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            write!(out, "@@ -{number} +{number} @@\n-{before}{end}+{after}{end}")?;
        }
    }
    Ok(())
}
