//! `kubevet check`.

use std::io;

use indicatif::ProgressStyle;

use super::arguments::Check;
use super::output::{self, Ending};
use super::settings::{self, Setup};
use crate::config::{self, file::SettingsFile};
use crate::model::{Fatal, Report, SetAside, Target};
use crate::path::FieldPath;
use crate::render::Renderer;
use crate::report::{Format, Outcome, Terminal, timings};
use crate::select::Selection;
use crate::show::text::printable;
use crate::triage::{self, Baseline, Triage};
use crate::{diff, run};

pub fn run(arguments: &Check) -> Result<Ending, Fatal> {
    let Check { targets, rules, reports } = arguments;
    let Setup { mut settings, other_versions, workspace, file } = settings::load(&targets.inputs, rules)?;
    let triage = file.as_ref().map(|file| Triage::new(file, &workspace, crate::rules::named)).transpose()?;
    let baseline = match (&rules.write_baseline, &rules.baseline, &file) {
        (None, Some(path), _) => Some(workspace.named("--baseline", path)?),
        (None, None, Some(file)) => file.baseline()?,
        _ => None,
    };
    settings.baseline = baseline.clone();
    let mut baseline = baseline.as_deref().map(Baseline::read).transpose()?;
    reports
        .files()
        .map(|(_, file)| file)
        .chain(&rules.write_baseline)
        .try_for_each(|file| output::check_destination(file))?;

    let renderer = Renderer::new(settings);
    let mut report = check_with_progress(arguments, file.as_ref(), &renderer)?;
    if other_versions.is_empty() {
        report.findings.iter_mut().for_each(|finding| finding.versions.clear());
    }
    for mut settings in other_versions {
        settings.baseline = renderer.settings().baseline.clone();
        run::add_version(&mut report, check_with_progress(arguments, file.as_ref(), &renderer.for_settings(settings))?);
    }
    let mut set_aside = SetAside::default();
    if let Some(triage) = triage {
        set_aside.ignored = triage.apply(&mut report, targets.cover(triage.folder()));
    }
    if let Some(path) = &rules.write_baseline {
        let recorded = baseline.insert(Baseline::of(&report, &workspace));
        output::save(path, |out| recorded.write(out))?;
    }
    if let Some(baseline) = baseline {
        set_aside.baselined = baseline.apply(&mut report, &workspace, targets.cover(workspace.repository.root()));
    }
    if rules.only_new || file.as_ref().is_some_and(|file| file.content.only_new) {
        set_aside.old = Some(triage::drop_old(&mut report));
    }

    let fail_on = rules.fail_on.or(file.as_ref().and_then(|file| file.content.fail_on)).unwrap_or_default();
    let outcome = Outcome::new(&report, &workspace, fail_on, set_aside);
    // One destination that fails does not keep the report from the others.
    let mut written: Vec<_> = reports
        .files()
        .map(|(format, file)| output::save(file, |out| outcome.write(format, Terminal::default(), out)))
        .collect();
    let terminal = Terminal { has_colour: output::has_colour(), shows_all: reports.all };
    written.push(output::print(|out| outcome.write(reports.format, terminal, out)));
    if reports.timings {
        let shown = timings::write(&report, &mut io::stderr());
        written.push(shown.map_err(|error| Fatal(format!("cannot write to standard error: {error}"))));
    }
    written.into_iter().collect::<Result<(), _>>()?;
    let ending = if outcome.fails() { Ending::Failed } else { Ending::Passed };
    // The process ends now, and freeing all this piece by piece takes a while.
    std::mem::forget((report, renderer));
    Ok(ending)
}

fn check_with_progress(arguments: &Check, file: Option<&SettingsFile>, renderer: &Renderer) -> Result<Report, Fatal> {
    let progress = output::spinner("finding targets");
    let selection = arguments.targets.select(renderer)?;
    if let Some(file) = file.filter(|file| arguments.targets.cover(&file.folder)) {
        check_cluster_names(file, &selection)?;
    }
    if let Some(bar) = &progress {
        let style = ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {wide_msg}");
        bar.set_style(style.expect("the template is valid").progress_chars("=> "));
        bar.set_length(selection.selected().count() as u64);
        bar.set_position(0);
        bar.set_message("rendering");
    }
    let advance = |target: &Target| {
        if let Some(bar) = &progress {
            bar.set_message(printable(&target.name).into_owned());
            bar.inc(1);
        }
    };
    let mut report = run::check(&selection, renderer, &advance)?;
    if let Some((change, comparisons)) = selection.change.as_ref().filter(|_| arguments.reports.has(Format::Markdown)) {
        report.review = Some(diff::review(change, comparisons, &selection.plan, renderer));
    }
    Ok(report)
}

/// An entry under `clusters` that matches nothing would leave its cluster file unused, in silence.
fn check_cluster_names(file: &SettingsFile, selection: &Selection) -> Result<(), Fatal> {
    for (position, entry) in file.content.clusters.iter().enumerate() {
        if !selection.all().any(|target| config::is_named(target, &entry.name)) {
            let message =
                format!("no cluster or target is named `{}`; `kubevet list` shows the names", entry.name.written());
            return Err(file.fault(&FieldPath::of(&["clusters"]).index(position).key("name"), message));
        }
    }
    Ok(())
}
