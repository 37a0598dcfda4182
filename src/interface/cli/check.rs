//! `kubevet check`.

use std::io;

use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::Check;
use super::output::{self, Ending};
use crate::common::model::{Fatal, Target};
use crate::common::show::text::printable;
use crate::interface::report::{Format, Outcome, Terminal, timings};
use crate::run::{Progress, Session};

pub fn run(Check { request, reports }: &Check, session: &Session) -> Result<Ending, Fatal> {
    let baseline_file = &request.checks.write_baseline;
    for file in reports.files().map(|(_, file)| file).chain(baseline_file) {
        output::check_destination(file, &session.files)?;
    }
    let conclusion = session.check(request, &output::spinner("finding targets"))?;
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
    written.push(output::print(|out| outcome.write(reports.format, terminal, out)));
    if reports.timings {
        let shown = timings::write(&conclusion.report, &mut io::stderr());
        written.push(shown.map_err(|error| Fatal(format!("cannot write to standard error: {error}"))));
    }
    written.into_iter().collect::<Result<(), _>>()?;
    let ending = if outcome.fails() { Ending::Failed } else { Ending::Passed };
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
