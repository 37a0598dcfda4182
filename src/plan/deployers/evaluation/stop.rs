//! Why a release or a file of settings gives nothing to render.

use std::io;
use std::path::Path;

use super::rules::SETTINGS;
use super::{Evaluation, MAX_NESTING};
use crate::common::model::{Fault, Gap, Help, LineOf, Place, Problem, Remarks, Severity, Subject, Suggestion};
use crate::render::tool::rules::LIMIT;
use crate::render::tool::stop;
use crate::text::budget::Exceeded;
use crate::text::syntax::excerpt::quoted;
use crate::text::trace::{Origin, Text, Value};

pub type Evaluated<T> = Result<T, Stop>;

#[derive(Clone)]
pub enum Stop {
    Problem(Box<Problem>),
    Gap(Gap),
}

impl From<Gap> for Stop {
    fn from(gap: Gap) -> Self {
        Self::Gap(gap)
    }
}

impl Stop {
    /// For a fault that stops the tool only if somebody runs it in this way.
    pub fn uncertain(mut self) -> Self {
        if let Self::Problem(problem) = &mut self {
            problem.fault.severity = Severity::Warning;
        }
        self
    }

    pub fn add_to(self, remarks: &mut Remarks) {
        match self {
            Self::Problem(problem) => remarks.problems.push(*problem),
            Self::Gap(gap) => remarks.gaps.push(gap),
        }
    }
}

impl Evaluation<'_> {
    pub fn place(&self, at: &Origin) -> Place {
        let Some(spot) = at.spot() else { return Place::file(self.repository.files.name(&self.root)) };
        let place = Place::new(&spot.source, spot.span);
        Place { approximate: at.is_approximate(), ..place }.of(LineOf::FailedRender)
    }

    pub fn stop(&self, fault: Fault, at: &Origin) -> Stop {
        let stop = Stop::Problem(fault.about(Subject::Place(self.place(at))).into());
        if self.chosen.is_guessed { stop.uncertain() } else { stop }
    }

    /// The tool stops at this.
    pub fn refusal(&self, at: &Origin, message: String, help: impl Into<Help>) -> Stop {
        self.stop(Fault::new(&SETTINGS, message).help(help), at)
    }

    /// `kind` is what the name should stand for, such as a release.
    pub fn undefined(&self, kind: &str, name: &Text, similar: Option<&str>) -> Stop {
        let help = Help::either(similar.map(Suggestion::refer_to), "correct the name");
        self.refusal(&name.origin(), format!("there is no {kind} {}", quoted(name.as_str())), help)
    }

    pub fn missing(&self, path: &Path, named: &Origin) -> Stop {
        self.unreadable(path, &io::ErrorKind::NotFound.into(), named)
    }

    pub fn unreadable(&self, path: &Path, error: &io::Error, named: &Origin) -> Stop {
        self.stop(stop::unreadable(&self.repository.files.display(path), error), named)
    }

    pub fn spend(&self, steps: usize) -> Evaluated<()> {
        self.budget.spend(steps).map_err(|bound| self.over_limit(bound))
    }

    /// Pays for a walk over a value.
    pub fn pay_for(&self, value: &Value) -> Evaluated<()> {
        value.pay_for_walk(self.budget).map_err(|bound| self.over_limit(bound))
    }

    pub fn over_limit(&self, bound: Exceeded) -> Stop {
        self.past_limit(&bound.to_string(), &Origin::default())
    }

    pub fn too_deep(&self, at: &Origin) -> Stop {
        self.past_limit(&Exceeded::Depth(MAX_NESTING).to_string(), at)
    }

    /// `excess` goes on from "reading the settings".
    pub(super) fn past_limit(&self, excess: &str, at: &Origin) -> Stop {
        let fault = Fault::new(&LIMIT, format!("reading the settings of {} {excess}", self.tool.name));
        self.stop(fault.help("look for a loop without end, or for a file that includes itself"), at)
    }
}
