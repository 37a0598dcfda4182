//! `kubevet check`.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::Check;
use super::output::{self, Ending};
use crate::common::model::{Fatal, Target};
use crate::common::show::text::printable;
use crate::interface::report::{Format, Outcome, Terminal, timings};
use crate::run::{Progress, Session, fix};

pub fn run(
    Check { request, reports, fix: writes_fixes, diff: prints_fixes }: &Check,
    session: &Session,
) -> Result<Ending, Fatal> {
    let baseline_file = &request.checks.write_baseline;
    for file in reports.files().map(|(_, file)| file).chain(baseline_file) {
        output::check_destination(file, &session.files)?;
    }
    let mut conclusion = session.check(request, &output::spinner("finding targets"))?;
    fix::offer(&mut conclusion);
    let mut patch = None;
    if *writes_fixes || *prints_fixes {
        let repair = fix::repair(session, request, &conclusion, &output::spinner("trying the edits"))?;
        super::fix::tell_refused(&repair);
        if *prints_fixes {
            patch = Some(repair);
        } else {
            super::fix::write(&repair, &session.files)?;
            conclusion = repair.conclusion.unwrap_or(conclusion);
        }
    }
    if let (Some(file), Some(baseline)) = (baseline_file, &conclusion.recorded) {
        output::save(file, |out| baseline.write(out))?;
    }

    let mut outcome = Outcome::new(&conclusion.report, &conclusion.workspace, conclusion.fail_on, conclusion.set_aside);
    outcome.link_base = reports.link_base();
    if reports.format == Format::Json || reports.files().any(|(format, _)| format == Format::Json) {
        outcome.renderers = conclusion.renderer.toolbox.versions();
    }
    // One destination that fails does not keep the report from the others.
    let mut written: Vec<_> = reports
        .files()
        .map(|(format, file)| output::save(file, |out| outcome.write(format, Terminal::default(), out)))
        .collect();
    let terminal = Terminal { has_colour: output::has_colour(), shows_all: reports.all };
    written.push(output::print(|out| match &patch {
        Some(repair) => super::fix::write_patch(repair, &conclusion.workspace, out),
        None => outcome.write(reports.format, terminal, out),
    }));
    if !writes_fixes && !prints_fixes && io::stderr().is_terminal() {
        super::fix::tell_of_flag(&conclusion.report);
    }
    if reports.timings {
        let shown = timings::write(&conclusion.report, &mut io::stderr());
        written.push(shown.map_err(|error| Fatal(format!("cannot write to standard error: {error}"))));
    }
    written.into_iter().collect::<Result<(), _>>()?;
    let ending = if outcome.fails() || patch.is_some_and(|repair| !repair.fixed.is_empty()) {
        Ending::Failed
    } else {
        Ending::Passed
    };
    // The process ends now, and freeing all this piece by piece takes a while.
    std::mem::forget(conclusion);
    Ok(ending)
}

/// There is a bar only on a terminal.
impl Progress for Option<ProgressBar> {
    fn selected(&self, targets: usize) {
        let Some(bar) = self else { return };
        let style = ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {wide_msg}");
        bar.set_style(style.expect("the template is valid").progress_chars("=> "));
        bar.set_length(targets as u64);
        bar.set_position(0);
        bar.set_message("rendering");
    }

    fn checked(&self, target: &Target) {
        let Some(bar) = self else { return };
        bar.set_message(printable(&target.name).into_owned());
        bar.inc(1);
    }
}
