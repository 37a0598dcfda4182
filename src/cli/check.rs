//! `kubevet check`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::arguments::Check;
use super::{Ending, output, settings};
use crate::config::Settings;
use crate::model::{Fatal, Report, SetAside, Target};
use crate::render::Renderer;
use crate::report::text::printable;
use crate::report::{Outcome, timings};
use crate::run;

pub fn run(arguments: &Check) -> Result<Ending, Fatal> {
    let Check { targets, rules, reports } = arguments;
    let settings = settings::load(&targets.inputs, rules)?;
    reports.files().try_for_each(|(_, file)| output::check_destination(file))?;
    let report = check_with_progress(arguments, &settings)?;

    let outcome = Outcome::new(&report, rules.fail_on.unwrap_or_default(), SetAside::default());
    // One destination that fails does not keep the report from the others.
    let mut written: Vec<_> =
        reports.files().map(|(format, file)| output::save(file, |out| outcome.write(format, false, out))).collect();
    written.push(output::print(|out| outcome.write(reports.format, output::has_colour(), out)));
    if reports.timings {
        let shown = timings::write(&report, &mut io::stderr());
        written.push(shown.map_err(|error| Fatal(format!("cannot write to standard error: {error}"))));
    }
    written.into_iter().collect::<Result<(), _>>()?;
    let ending = if outcome.fails() { Ending::Failed } else { Ending::Passed };
    // The process ends now, and freeing a large report piece by piece takes a while.
    std::mem::forget(report);
    Ok(ending)
}

fn check_with_progress(arguments: &Check, settings: &Settings) -> Result<Report, Fatal> {
    let progress = io::stderr().is_terminal().then(|| {
        let bar = ProgressBar::new_spinner().with_message("finding targets").with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        bar
    });
    let renderer = Renderer::new(settings);
    let plan = run::plan(&arguments.targets.inputs.paths, &arguments.targets.selection(), &renderer, settings)?;
    if let Some(bar) = &progress {
        let style = ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {wide_msg}");
        bar.set_style(style.expect("the template is valid").progress_chars("=> "));
        bar.set_length(plan.targets.len() as u64);
        bar.set_position(0);
        bar.set_message("rendering");
    }
    let advance = |target: &Target| {
        if let Some(bar) = &progress {
            bar.set_message(printable(&target.name).into_owned());
            bar.inc(1);
        }
    };
    run::check(&plan, &renderer, settings, &advance)
}
