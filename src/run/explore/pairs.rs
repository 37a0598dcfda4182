//! Finds two settings that each work alone, and together write to one place.

use super::replays::{Replays, Run, State, Trouble};
use super::search::{Discovery, Outlook};
use super::setting::{self, Setting, Sort};

/// How many of the settings before it are tried as the partner of one.
const MAX_PARTNERS: usize = 30;

/// The settings of each template are laid over each other one by one, so most need one replay.
pub fn clashes(found: &[Discovery], start: &State, replays: &Replays<'_>) -> Vec<Discovery> {
    let mut pairs = Vec::new();
    for (template, base) in start.runs.iter().enumerate().filter(|(_, base)| base.trouble.is_none()) {
        let clashes = |run: &Run| run.trouble == Some(Trouble::Syntax) || run.repeated_keys > base.repeated_keys;
        let marks_of = |trial: &Discovery| {
            Vec::from_iter(trial.marks.iter().filter(|(own, _)| *own == template).map(|(_, mark)| *mark))
        };
        let (mut merged, mut members, mut marks) = (start.settings.clone(), Vec::<&Discovery>::new(), Vec::new());
        for trial in found.iter().filter(|trial| adds_lines(trial) && !marks_of(trial).is_empty()) {
            let Some(all) = joined(&merged, &trial.settings) else { continue };
            let run = replays.alone(template, &all);
            if !clashes(&run) {
                if run.trouble.is_none() && marks.iter().chain(&marks_of(trial)).all(|mark| run.marks.contains(mark)) {
                    merged = all;
                    marks.extend(marks_of(trial));
                    members.push(trial);
                }
            } else if !clashes(&replays.alone(template, &trial.settings)) {
                let partners = members.iter().rev().take(MAX_PARTNERS);
                let mut both = partners.filter_map(|other| joined(&other.settings, &trial.settings));
                if let Some(settings) = both.find(|both| clashes(&replays.alone(template, both))) {
                    let sites = trial.sites.clone();
                    pairs.push(Discovery { settings, marks: Vec::new(), sites, outlook: Outlook::Clash });
                }
            }
        }
    }
    pairs
}

/// A switch that is turned off would hide what the others add.
fn adds_lines(trial: &Discovery) -> bool {
    let is_sure = Sort::of(&trial.settings) <= Sort::Field;
    trial.outlook == Outlook::Renders && is_sure && trial.settings.iter().all(|it| it.value != false || it.is_companion)
}

fn joined(first: &[Setting], second: &[Setting]) -> Option<Vec<Setting>> {
    Some([first, &setting::additions(first, second)?].concat())
}
