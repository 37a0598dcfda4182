//! `kubevet why`.

use super::arguments::{self, AnswerFormat};
use super::output;
use crate::common::model::Fatal;
use crate::common::show::text::printable;
use crate::interface::report;
use crate::render::Renderer;
use crate::run::questions::{self, Line, Question, Why};
use crate::run::request::{Checks, Targets};
use crate::run::{Selection, Session};

pub fn run(arguments::Why { object, field, inputs, format }: &arguments::Why, session: &Session) -> Result<(), Fatal> {
    let renderer = Renderer::new(session.settings(inputs, &Checks::default())?);
    let selection = Selection::new(&Targets::all(inputs.clone()), &renderer)?;
    let why = questions::why(&Question { object, field }, &selection, &renderer)?;
    output::print(|out| match format {
        AnswerFormat::Json => report::write_pretty(&why, out),
        AnswerFormat::Text => lines(&why).iter().try_for_each(|line| writeln!(out, "{}", printable(line))),
    })
}

fn lines(Why { answers, not_rendered }: &Why) -> Vec<String> {
    let mut lines = Vec::new();
    for answer in answers {
        lines.extend((!lines.is_empty()).then(String::new));
        lines.push(format!("{} in {}", answer.object, answer.target));
        match (&answer.field, &answer.value) {
            (Some(field), Some(value)) if value.contains('\n') => {
                lines.push(format!("  ~ {field}:"));
                lines.extend(value.lines().map(|line| format!("  |   {line}")));
            }
            (Some(field), Some(value)) => lines.push(format!("  ~ {field}: {value}")),
            (Some(field), None) => lines.push(format!("  ~ {field} is not set")),
            (None, _) => {}
        }
        let first = if answer.field.is_some() { "set at" } else { "written at" };
        let lists = [
            (first, answer.set_at.as_slice()),
            ("through", &answer.via),
            ("overrides", &answer.overrides),
            ("named at", &answer.named_by),
        ];
        for (verb, list) in lists {
            for Line { file, line, approximate, label } in list {
                let near = if *approximate { " (the nearest line that is known)" } else { "" };
                let label = label.as_ref().map(|label| format!("  {label}")).unwrap_or_default();
                lines.push(format!("  {verb:10} {file}:{line}{near}{label}"));
            }
        }
    }
    lines.extend(not_rendered.iter().map(|target| format!("not fully rendered: {target}")));
    lines
}
