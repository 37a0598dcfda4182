//! One entry of `ignore` in the settings.

use std::path::Path;

use globset::{Glob, GlobMatcher};
use ignore::gitignore::Gitignore;

use crate::common::config::Exclude;
use crate::common::config::file::{self, ObjectPattern, SettingsFile};
use crate::common::files::Files;
use crate::common::model::Fault;
use crate::common::model::{Fatal, Finding, Identity, Rule, Severity};
use crate::text::path::FieldPath;

pub static UNUSED: Rule = Rule {
    id: "settings/unused-ignore",
    severity: Severity::Warning,
    summary: "An ignore in kubevet.yaml matches no finding.",
    explanation: "The problem was fixed, or the ignore never matched it. Left in place, it would hide the next fault \
        of its kind. Remove it. It is reported only when a run covers everything below `kubevet.yaml`: not with \
        `--changed-since`, `--shard`, `--exclude` or a narrower path.",
    failing: "\
# file: kubevet.yaml
ignore:
  - rule: schema/unknown-field
    reason: the field is for a newer cluster
# file: namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: shop
",
    passing: "\
# file: kubevet.yaml
ignore: []
# file: namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: shop
",
};

/// Gives the rules that a name stands for, or says that there are none.
pub type RulesNamed = fn(&str) -> Result<Vec<&'static Rule>, String>;

pub struct Ignore<'a> {
    written: &'a file::Ignore,
    /// Where it stands in the settings.
    field: FieldPath,
    path: Option<Gitignore>,
    /// For the kind, the namespace and the name.
    object: [Option<GlobMatcher>; 3],
}

impl<'a> Ignore<'a> {
    pub fn new(
        written: &'a file::Ignore,
        field: FieldPath,
        file: &SettingsFile,
        rules_named: RulesNamed,
    ) -> Result<Self, Fatal> {
        let fault = |key: &str, message: String| file.fault(&field.clone().key(key), message);
        if written.reason.trim().is_empty() {
            return Err(fault("reason", "say why the finding does not matter".into()));
        }
        if let Some(name) = &written.rule {
            rules_named(name).map_err(|message| fault("rule", message))?;
        }
        let path = written.path.as_ref().map(|pattern| Exclude::new(&file.folder, pattern).matcher());
        let path = path.transpose().map_err(|error| fault("path", error.to_string()))?;
        let mut object = [None, None, None];
        if let Some(ObjectPattern { kind, namespace, name }) = &written.object {
            for (matcher, pattern) in object.iter_mut().zip([kind, namespace, name]) {
                let glob = pattern.as_deref().map(Glob::new).transpose();
                *matcher = glob.map_err(|error| fault("object", error.to_string()))?.map(|glob| glob.compile_matcher());
            }
        }
        if written.rule.is_none() && path.is_none() && written.field.is_none() && object.iter().all(Option::is_none) {
            return Err(file.fault(&field, "this would ignore everything; give a rule, path, object or field"));
        }
        Ok(Self { written, field, path, object })
    }

    /// Whether the rule, the path and the field match. `file` is absolute.
    pub fn covers(&self, finding: &Finding, file: &Path, files: &Files) -> bool {
        let holds_file = |pattern: &Gitignore| {
            let is_folder = finding.place.approximate && files.is_dir(file);
            file.starts_with(pattern.path()) && pattern.matched_path_or_any_parents(file, is_folder).is_ignore()
        };
        let holds_field = |field: &String| {
            let rest = finding.field.to_string().strip_prefix(field).map(|rest| rest.chars().next());
            matches!(rest, Some(None | Some('.' | '[')))
        };
        self.written.rule.as_ref().is_none_or(|name| finding.rule.is_named(name))
            && self.written.field.as_ref().is_none_or(holds_field)
            && self.path.as_ref().is_none_or(holds_file)
    }

    pub fn covers_object(&self, object: Option<&Identity>) -> bool {
        let parts = object.map(|object| [object.kind(), object.namespace(), object.name()]);
        self.object
            .iter()
            .enumerate()
            .all(|(part, glob)| glob.as_ref().is_none_or(|glob| parts.is_some_and(|parts| glob.is_match(parts[part]))))
    }

    pub fn unused(&self, file: &SettingsFile) -> Finding {
        let fault = Fault::new(&UNUSED, "this ignore matches no finding").help("remove it").at(self.field.clone());
        Finding::new(fault, file.place(&self.field))
    }
}
