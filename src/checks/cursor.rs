//! A position in the object under inspection, from which a rule reads values and reports faults.

use std::cell::RefCell;

use crate::common::config::{ApplyMode, Settings};
use crate::common::model::{Applier, Fault, Gap, Object, Render, Target};
use crate::text::path::{FieldPath, Step};
use crate::text::syntax::excerpt::quoted;
use crate::text::yaml::{Node, Value};

/// What surrounds an object. Targets that are [alike](super::alike) share the verdicts on single objects, so a check
/// of one object that asks something new of its target must add that to their likeness.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub target: &'a Target,
    pub render: &'a Render,
}

/// What checks said of one object.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub faults: Vec<Fault>,
    pub gaps: Vec<Gap>,
    /// Fields whose value is not the final one, so that only `placeholder/` rules may speak of them.
    pub muted: Vec<FieldPath>,
}

impl From<Fault> for Verdict {
    fn from(fault: Fault) -> Self {
        Self { faults: vec![fault], ..Self::default() }
    }
}

impl From<Gap> for Verdict {
    fn from(gap: Gap) -> Self {
        Self { gaps: vec![gap], ..Self::default() }
    }
}

struct Inspection<'a> {
    object: &'a Object,
    context: Context<'a>,
    applier: Applier,
    /// The object is a file inside a Secret.
    is_in_secret: bool,
    verdict: RefCell<Verdict>,
    /// The steps that cursors took past what is written, each with the number of the step before it.
    absent_steps: RefCell<Vec<(u32, &'static str)>>,
}

/// Runs checks on an object, starting from its root.
pub fn inspect(object: &Object, context: Context<'_>, check: impl FnOnce(Cursor<'_>)) -> Verdict {
    run(object, context, false, check)
}

fn run(object: &Object, context: Context<'_>, is_in_secret: bool, check: impl FnOnce(Cursor<'_>)) -> Verdict {
    let absent_steps = RefCell::new(Vec::with_capacity(128));
    let inspection = Inspection {
        object,
        context,
        applier: applier(object, context),
        is_in_secret,
        verdict: RefCell::default(),
        absent_steps,
    };
    check(Cursor { inspection: &inspection, nearest: object.root(), absent_step: 0 });
    inspection.verdict.into_inner()
}

/// A controller's own way comes before the settings. In Argo CD, an object can ask for another than its Application's.
fn applier(object: &Object, Context { settings, target, .. }: Context<'_>) -> Applier {
    let options = target.is_synced_by_argo().then(|| object.annotation("argocd.argoproj.io/sync-options")).flatten();
    let asks = |option| options.is_some_and(|options| options.split(',').any(|it| it.trim() == option));
    match (target.applier, settings.apply_mode) {
        (Applier::Unknown | Applier::Helm, Some(ApplyMode::Client)) => Applier::ClientSide,
        (Applier::Unknown | Applier::Helm, Some(ApplyMode::Server)) => Applier::ServerSide,
        _ if asks("Replace=true") => Applier::Create,
        (Applier::ServerSide, _) if asks("ServerSideApply=false") => Applier::ClientSide,
        (Applier::ClientSide, _) if asks("ServerSideApply=true") => Applier::ServerSide,
        (applier, _) => applier,
    }
}

/// A field that may or may not be written. Null reads as absent, and so does a value of another
/// type than the one asked for: reporting that is the job of the shape check.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    inspection: &'a Inspection<'a>,
    /// The field itself, or its nearest ancestor that is written.
    nearest: Node<'a>,
    /// Zero if the field is written, else a number, from 1, in `absent_steps`.
    absent_step: u32,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn at(self, field: &'static str) -> Self {
        if self.absent_step == 0
            && let Some(child) = self.nearest.get(field)
        {
            return self.to(child);
        }
        let mut steps = self.inspection.absent_steps.borrow_mut();
        steps.push((self.absent_step, field));
        Self { absent_step: steps.len() as u32, ..self }
    }

    /// The entry of a map under a key that the object chose, if it is written.
    pub fn entry(self, key: &str) -> Option<Self> {
        self.node()?.get(key).map(|child| self.to(child))
    }

    /// Moves to any node of the same object, so that a walk can use bare nodes until it reports.
    #[inline]
    pub fn to(self, node: Node<'a>) -> Self {
        Self { nearest: node, absent_step: 0, ..self }
    }

    pub fn root(self) -> Self {
        self.to(self.inspection.object.root())
    }

    /// The node, unless the field is absent or null.
    #[inline]
    pub fn node(self) -> Option<Node<'a>> {
        (self.absent_step == 0 && !self.nearest.is_null()).then_some(self.nearest)
    }

    pub fn is_set(self) -> bool {
        self.node().is_some()
    }

    /// The cursor, unless the field is absent or null.
    pub fn present(self) -> Option<Self> {
        self.is_set().then_some(self)
    }

    pub fn str(self) -> Option<&'a str> {
        self.node()?.as_str()
    }

    /// The string, or the empty one: Go's zero value.
    pub fn text(self) -> &'a str {
        self.str().unwrap_or_default()
    }

    pub fn int(self) -> Option<i64> {
        self.node()?.as_int()
    }

    pub fn bool(self) -> Option<bool> {
        self.node()?.as_bool()
    }

    /// The number of items or entries.
    pub fn len(self) -> usize {
        self.node().map_or(0, Node::len)
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let count = if self.absent_step == 0 { usize::MAX } else { 0 };
        self.nearest.items().take(count).map(move |item| self.to(item))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let count = if self.absent_step == 0 { usize::MAX } else { 0 };
        // `kubectl apply` leaves out an entry whose value is null.
        let drops_nulls = self.applier() == Applier::ClientSide;
        self.nearest
            .entries()
            .take(count)
            .filter(move |(_, value)| !(drops_nulls && value.is_null()))
            .map(move |(key, value)| (key, self.to(value)))
    }

    pub fn object(self) -> &'a Object {
        self.inspection.object
    }

    pub fn context(self) -> Context<'a> {
        self.inspection.context
    }

    pub fn applier(self) -> Applier {
        self.inspection.applier
    }

    /// Whether the chosen Kubernetes version is 1.`minor` or newer.
    pub fn since(self, minor: u8) -> bool {
        self.context().settings.kubernetes_minor >= minor
    }

    /// Whether a feature gate is on: as the settings state, or else from the version that turns it on.
    pub fn has_feature(self, gate: &str, on_since: u8) -> bool {
        self.context().settings.feature_gates.get(gate).copied().unwrap_or(self.since(on_since))
    }

    /// It allocates, so ask only on the way to a fault.
    pub fn path(self) -> FieldPath {
        let mut path = self.nearest.path_from(self.object().root());
        let written = path.0.len();
        let steps = self.inspection.absent_steps.borrow();
        let mut number = self.absent_step;
        while number > 0 {
            let (before, field) = steps[number as usize - 1];
            path.0.insert(written, Step::Key(field.into()));
            number = before;
        }
        path
    }

    /// The field's own name, for a message; an item goes by the name of its list.
    pub fn name(self) -> &'a str {
        if self.absent_step > 0 {
            return self.inspection.absent_steps.borrow()[self.absent_step as usize - 1].1;
        }
        let mut ancestry = std::iter::successors(Some(self.nearest), |node| node.parent());
        ancestry.find_map(|node| node.key()?.as_str()).unwrap_or("the object")
    }

    /// Whether no message may show the value.
    pub fn is_secret(self) -> bool {
        self.inspection.is_in_secret || self.object().is_secret(&self.path())
    }

    /// Runs checks on the file that this field holds. The faults name fields of that file.
    pub fn inspect_embedded(self, file: &Object, check: impl FnOnce(Cursor<'_>)) -> Verdict {
        run(file, self.context(), self.is_secret(), check)
    }

    /// The value as a message may show it: quoted, short, and never a Secret's.
    pub fn shown(self) -> String {
        match self.node().map_or(Value::Null, Node::value) {
            Value::Null => "nothing".into(),
            Value::List => "a list".into(),
            Value::Map => "a map".into(),
            _ if self.is_secret() || crate::common::show::is_secret_field(self.object(), &self.path()) => {
                "the value".into()
            }
            Value::Str(text) => quoted(text),
            Value::Bool(value) => value.to_string(),
            Value::Int(value) => value.to_string(),
            Value::Float(value) => value.to_string(),
        }
    }

    /// Reports a fault at this field. A field that the fault has already is taken as lying below it.
    #[cold]
    pub fn report(self, mut fault: Fault) {
        fault.field.0.splice(..0, self.path().0);
        self.inspection.verdict.borrow_mut().faults.push(fault);
    }

    /// Runs a check, and changes each fault that it reports.
    pub fn amending(self, amend: impl Fn(Fault) -> Fault, check: impl FnOnce()) {
        let before = self.inspection.verdict.borrow().faults.len();
        check();
        let faults = &mut self.inspection.verdict.borrow_mut().faults;
        let new = faults.split_off(before);
        faults.extend(new.into_iter().map(amend));
    }

    /// Counts the object as not fully checked.
    #[cold]
    pub fn unchecked(self, gap: Gap) {
        self.inspection.verdict.borrow_mut().gaps.push(gap);
    }

    /// Hides what rules other than `placeholder/` say of this field and of what lies below it.
    #[cold]
    pub fn mute(self) {
        let path = self.path();
        self.inspection.verdict.borrow_mut().muted.push(path);
    }
}
