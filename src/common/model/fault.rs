//! What a check says: a fault at a field, or a gap in what could be checked. Neither knows a line.

use super::{Help, ObjectId, Rule, Severity};
use crate::text::path::FieldPath;

#[derive(Clone, Debug)]
pub struct Fault {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub message: String,
    pub help: Option<Help>,
    /// Set where helm has failed.
    pub complaint: Option<Complaint>,
    /// The field need not exist.
    pub field: FieldPath,
    pub focus: Focus,
    pub related: Vec<Related>,
    /// A later step could fix it, by adding a field, an object or a file, or by filling a placeholder.
    pub is_omission: bool,
    /// The value is none of the few that the field allows.
    pub is_of_choice: bool,
}

/// The part of a field to point at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Focus {
    Value,
    Key,
    /// The value, which should be a string. If it was written as one, the template that dropped its quotes.
    Unquoted,
    /// This text within the value or the key, such as one placeholder.
    Text(String),
    /// This text at this byte of the value, where it may stand more than once.
    Part(String, usize),
}

/// What sort of failure helm tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Complaint {
    /// The chart's own `fail`, `required` or values schema.
    Refusal,
    /// A nil pointer, a field of what has none, or a template that does not exist.
    Crash,
    /// The same, in a value that `tpl` runs.
    CrashInValue,
    /// A template reads `.Values` or the like where the dot is no longer the root.
    LostRoot,
    /// A template file cannot be parsed.
    Unparsed,
    NotYaml,
    /// A function got nothing, or an empty list, where it needs something.
    Empty,
    /// A function got another type than it takes.
    WrongType,
    Other,
}

/// A field of another object, or of the same, that a fault involves.
#[derive(Clone, Debug)]
pub struct Related {
    pub label: String,
    /// `None` for the object at fault.
    pub object: Option<ObjectId>,
    pub field: FieldPath,
}

impl Fault {
    /// A fault of the whole object or target; a cursor's `report` gives it a field.
    pub fn new(rule: &'static Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.severity,
            message: message.into(),
            help: None,
            complaint: None,
            field: FieldPath::default(),
            focus: Focus::Value,
            related: Vec::new(),
            is_omission: false,
            is_of_choice: false,
        }
    }

    pub fn help(self, help: impl Into<Help>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds a line to the help.
    pub fn more_help(mut self, line: &str) -> Self {
        match &mut self.help {
            Some(help) => help.advice.extend(["\n", line]),
            None => self.help = Some(line.into()),
        }
        self
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn at(self, field: FieldPath) -> Self {
        Self { field, ..self }
    }

    pub fn omission(self) -> Self {
        Self { is_omission: true, ..self }
    }

    pub fn on_key(self) -> Self {
        Self { focus: Focus::Key, ..self }
    }

    pub fn on_text(self, text: impl Into<String>) -> Self {
        Self { focus: Focus::Text(text.into()), ..self }
    }

    pub fn on_part(self, text: impl Into<String>, start: usize) -> Self {
        Self { focus: Focus::Part(text.into(), start), ..self }
    }

    pub fn related(mut self, label: impl Into<String>, object: Option<ObjectId>, field: FieldPath) -> Self {
        self.related.push(Related { label: label.into(), object, field });
        self
    }
}

/// Something that was not checked. Reports group gaps by their reason, so it names no object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    pub reason: String,
    pub remedy: String,
    pub lack: Lack,
}

/// What a gap is for want of. Reports count these, and name the command that closes most of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lack {
    /// Something that `kubevet fetch` would download.
    Download,
    /// A download that was allowed, and failed.
    FailedDownload,
    /// A policy that was not evaluated. It concerns every object that is deployed with it.
    Policy,
    /// The verdict of a policy on one object.
    PolicyVerdict,
    /// A schema that a catalogue may have.
    SchemaDownload,
    Schema,
    Other,
}

impl Gap {
    pub fn new(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: remedy.into(), lack: Lack::Other }
    }

    pub fn of_submodule(folder: &str) -> Self {
        let reason = format!("the submodule {folder} is not checked out");
        Self::new(reason, "run `git submodule update --init --recursive` first")
    }

    pub fn of(self, lack: Lack) -> Self {
        Self { lack, ..self }
    }

    pub fn is_of_schema(&self) -> bool {
        matches!(self.lack, Lack::Schema | Lack::SchemaDownload)
    }
}
