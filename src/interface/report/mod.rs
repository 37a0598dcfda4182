//! A report as text, in each output format.

mod causes;
pub mod diff;
mod github;
mod gitlab;
mod json;
mod junit;
mod markdown;
mod outcome;
mod review;
mod sarif;
mod terminal;
pub mod timings;

use std::io::{self, Write};

pub use json::write_pretty;
pub use outcome::Outcome;
pub use terminal::Terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
    Sarif,
    Github,
    Gitlab,
    Markdown,
    /// Of a change. It is only written to a file.
    #[value(skip)]
    Diff,
}

impl Outcome<'_> {
    pub fn write(&self, format: Format, terminal: Terminal, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => terminal.write(self, out),
            Format::Json => json::write(self, out),
            Format::Junit => junit::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Github => github::write(self, out),
            Format::Gitlab => gitlab::write(self, out),
            Format::Diff => self.report.review.as_ref().map_or(Ok(()), |review| diff::write_text(&review.diff, out)),
            Format::Markdown => match &self.report.review {
                Some(review) => review::write(self, review, out),
                None => markdown::write(self, out),
            },
        }
    }
}
