//! Makes a deployment of what a command deploys. Here each unknown becomes a sample.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::machine::{Found, Machine};
use super::stream::{Part, Rendering, Text};
use super::unknown::{self, Kind, Line, has_mark, is_mark};
use super::workspace::{ELSEWHERE, below, parent};
use crate::common::model::{
    Applier, Doubt, Fault, Gap, Prepared, Recipe, Rewrite, Severity, Step, Subject, TargetKind,
};
use crate::common::model::{Unknown, Values};
use crate::plan::deployers::Deployment;
use crate::plan::discover::sniff::{self, Look};
use crate::render::tool::rules::MISSING_FILE;

/// What stands for a chart's version, which no sample word can.
const ANY_VERSION: &str = "0.1.0";

impl Machine<'_> {
    pub fn deploy(&mut self, rendering: &Rendering, applier: Applier) {
        let deployment = Deployment { applier, ..self.deployment(rendering) };
        self.note(deployment, None);
    }

    /// A render that is kept in the repository is there to be deployed.
    pub fn note_written_renders(&mut self, path: &str, content: &[Part]) {
        for part in content {
            if let (Part::Rendering(rendering), true) = (part, self.is_in_repository(path)) {
                let edited_by = Some(self.line.clone());
                let deployment = self.deployment(&Rendering { edited_by, ..(**rendering).clone() });
                self.note(deployment, None).is_only_written = true;
            }
        }
    }

    fn note(&mut self, deployment: Deployment, declaration: Option<String>) -> &mut Found {
        self.ask_for_other_ways(false);
        self.budget.spend(20).ok();
        let found = Found { deployment, declaration, is_unlikely: self.state.is_unlikely, is_only_written: false };
        self.reading.found.push_mut(found)
    }

    fn step(&self, line: &Line) -> Step {
        let name = line.source.path().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let tool = if super::step_file::is_makefile(&name) {
            "a Makefile"
        } else if line.source.path() == self.entry.line.source.path() || super::workspace::is_yaml(&name) {
            self.entry.tool
        } else {
            "a script"
        };
        let own = [line, &self.entry.line].into_iter().filter_map(|it| it.source.path()).map(PathBuf::from);
        let inputs: BTreeSet<_> = self.reading.inputs.iter().cloned().chain(own).collect();
        let is_in_pipeline = !self.entry.is_started_by_hand && tool == self.entry.tool;
        Step { place: line.place(), tool, is_in_pipeline, inputs: inputs.into_iter().collect() }
    }

    /// Counts the command at hand. `entry` declares it under `targets` in kubevet.yaml.
    pub fn not_understood(&mut self, cause: &str, entry: Option<String>) {
        let kind = if entry.is_some() { TargetKind::Helm } else { TargetKind::Plain };
        let entry = entry.unwrap_or_else(|| "{path: FILE-OR-FOLDER}".into());
        let remedy = format!("say in kubevet.yaml what the step deploys: `targets: [{entry}]`");
        self.count(kind, Gap::new(format!("a deploy step was not understood: {cause}"), remedy), Some(entry));
    }

    pub fn count(&mut self, kind: TargetKind, gap: Gap, declaration: Option<String>) {
        if !self.state.is_unlikely {
            let mut deployment = Deployment::new(self.step(&self.line), Recipe::Nothing(kind));
            deployment.remarks.gaps.push(gap);
            self.note(deployment, declaration);
        }
    }

    /// What stands for a file that a deploy command names and that is not there. `Foreign` if that needs no more words.
    pub fn missing(&mut self, word: &str) -> Part {
        let path = self.unmounted(&self.path(word));
        if below(&path, ELSEWHERE).is_some() || self.state.is_unlikely || self.is_guessed(&path) {
            return Part::Foreign;
        }
        let real = self.real(&path);
        let is_expected = self.is_in_repository(&path) && !has_mark(&path) && self.is_folder(parent(&path));
        if !is_expected || self.toucher(&path).is_some() || self.written(&path).is_some() {
            return Part::Unknown;
        }
        self.reading.inputs.insert(real.clone());
        // Whoever starts a script may make the file first, as they must one that git ignores.
        let is_sure = !self.entry.is_started_by_hand && !self.state.is_in_fork && self.choices.ways.is_empty();
        if is_sure && !self.repository.ignores(&real) {
            let message = format!("the step deploys {}, which does not exist", self.repository.files.display(&real));
            let fault = Fault::new(&MISSING_FILE, message).severity(Severity::Warning);
            let fault = fault.help("commit the file or correct the path, unless an earlier step makes it");
            let mut deployment = Deployment::new(self.step(&self.line), Recipe::Nothing(TargetKind::Plain));
            deployment.remarks.problems.push(fault.about(Subject::Place(self.line.place())));
            self.note(deployment, None);
        }
        Part::Foreign
    }

    /// The path under which a text is rendered: that of the file which it was made from.
    pub fn location_of(&self, text: &Text) -> PathBuf {
        let from = text.from.as_ref().unwrap_or(&self.line);
        let mut path = from.source.path().unwrap_or(self.repository.root()).to_owned();
        if from.number > 1 || text.from.is_none() {
            path.as_mut_os_string().push("#inline");
        }
        path
    }

    /// Changes what this reading has applied so far.
    pub fn rewrite_applied(&mut self, mut rewrite: Rewrite) {
        let mut doubts = Vec::new();
        self.sample_rewrite(&mut rewrite, &mut doubts);
        for Found { deployment, .. } in &mut self.reading.found {
            if matches!(deployment.recipe, Recipe::Files(_) | Recipe::Kustomize(_)) && deployment.rewrites.len() < 64 {
                deployment.rewrites.push(rewrite.clone());
                deployment.doubts.extend_from_slice(&doubts);
            }
        }
    }

    pub fn deployment(&self, rendering: &Rendering) -> Deployment {
        let mut out = Deployment::new(self.step(&rendering.line), rendering.recipe.clone());
        let (mut doubts, mut edited_by) = (Vec::new(), rendering.edited_by.clone());
        out.namespace = rendering.namespace.as_ref().map(|it| self.with_defaults(it)).filter(|it| !has_mark(it));
        out.rewrites = rendering.rewrites.clone();
        for (path, text) in &rendering.prepared {
            let from = text.from.as_ref().unwrap_or(&rendering.line);
            edited_by = edited_by.or(text.edited_by.clone());
            out.rewrites.extend(text.slips.iter().cloned().map(Rewrite::Slip));
            if from.source.path() != Some(path) || *text.text != *from.source.text() {
                let content = self.sample_file(path, &text.text, from, &mut doubts).into_bytes().into();
                let origin = from.source.path().unwrap_or(path).into();
                out.prepared.insert(path.clone(), Prepared { content, origin, first_line: from.number });
            }
        }
        out.rewrites.iter_mut().for_each(|rewrite| self.sample_rewrite(rewrite, &mut doubts));
        if let Recipe::Helm(release) = &mut out.recipe {
            let values = release.values.iter_mut().filter_map(|values| match values {
                Values::Set { assignment: text, .. } | Values::Inline { yaml: text, .. } => Some(text),
                _ => None,
            });
            for text in values.chain(&mut release.release_name).chain(&mut release.namespace) {
                *text = self.sample(text, &mut doubts);
            }
        }
        if rendering.lacks_values {
            doubts.push(
                Doubt::new(Unknown::Values, "the deploy step gives values that are not known")
                    .at(out.step.place.clone()),
            );
        }
        if let Some(line) = edited_by {
            // A build may lack a file that the command writes. A manifest is only filled in.
            let unknown =
                if matches!(out.recipe, Recipe::Files(_)) { Unknown::Templating } else { Unknown::LaterSteps };
            doubts.push(
                Doubt::new(unknown, "a command that kubevet does not understand may edit the file").at(line.place()),
            );
        } else if self.choices.is_loose {
            let doubt = Doubt::new(Unknown::Templating, "the folder that the step deploys from is not known");
            doubts.push(doubt.at(out.step.place.clone()));
        }
        if let Some(cause) = unfinished(rendering) {
            out = Deployment::new(out.step, Recipe::Nothing(out.recipe.kind()));
            let remedy = "add what the step deploys to `targets` in kubevet.yaml";
            out.remarks.gaps.push(Gap::new(format!("a deploy step was not understood: {cause}"), remedy));
        }
        doubts.sort();
        doubts.dedup();
        Deployment { doubts, label: self.entry.label.clone(), ..out }
    }

    fn sample(&self, text: &str, doubts: &mut Vec<Doubt>) -> String {
        unknown::fill(&self.with_defaults(text), |mark| {
            let unknown = self.unknowns.get(mark)?;
            let make = if unknown.kind == Kind::Number { Doubt::number } else { Doubt::sample };
            let (doubt, word) = make(&unknown.name, &unknown.line.place());
            if !doubts.contains(&doubt) {
                doubts.push(doubt);
            }
            Some(word)
        })
    }

    fn sample_file(&self, path: &Path, text: &str, from: &Line, doubts: &mut Vec<Doubt>) -> String {
        let (mut out, mut earlier) = (String::new(), "");
        let text = self.with_defaults(text);
        for line in text.split_inclusive('\n') {
            let is_unknown = has_mark(line) && line.trim().chars().all(is_mark);
            if is_unknown && !earlier.trim_end().ends_with(['|', '>', '-']) {
                // It stands for any number of fields.
                doubts.push(Doubt::new(Unknown::Additions, "a variable holds a part of the file").at(from.place()));
                out.push('\n');
            } else if path.ends_with("Chart.yaml")
                && has_mark(line)
                && let Some((indent, _)) = line.split_once("version:")
            {
                out.extend([indent, "version: ", ANY_VERSION, "\n"]);
            } else {
                out += &self.sample(line, doubts);
            }
            earlier = line;
        }
        out
    }

    fn sample_rewrite(&self, rewrite: &mut Rewrite, doubts: &mut Vec<Doubt>) {
        let texts = match rewrite {
            Rewrite::Sed(sed) => vec![&mut sed.script],
            Rewrite::Variables(values) => values.values_mut().collect(),
            Rewrite::Image { image, .. } => vec![image],
            Rewrite::Slip(slip) => {
                return doubts
                    .push(Doubt::of_value(Unknown::Variable(slip.name.clone()), &slip.name).at(self.line.place()));
            }
        };
        for text in texts {
            *text = self.sample(text, doubts);
        }
    }
}

/// Why what a step has written is only a part of what it would write.
fn unfinished(rendering: &Rendering) -> Option<&'static str> {
    let is_piece = |text: &Text| text.from.is_none() && sniff::look(&text.text) != Look::Manifest;
    let is_nameless = |text: &Text| !text.text.contains("name");
    match &rendering.recipe {
        Recipe::Files(files) if files.len() == 1 && rendering.prepared.values().any(is_piece) => {
            Some("it prints the manifest that it applies")
        }
        Recipe::Helm(release) if rendering.prepared.get(&release.chart.join("Chart.yaml")).is_some_and(is_nameless) => {
            Some("a program writes the Chart.yaml of its chart")
        }
        _ => None,
    }
}
