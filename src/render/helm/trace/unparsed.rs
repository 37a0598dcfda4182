//! All the faults in the text of a chart's templates, for a chart that helm has refused at the first.

use super::release::ReleaseReplay;
use crate::common::model::{Complaint, Fault, Help, LineOf, Place, Severity, Suggestion};
use crate::render::helm::chart::{Chart, Subchart};
use crate::render::tool::rules::FAILED;
use crate::text::source::Span;
use crate::text::syntax::suggest::nearest;
use crate::text::template::{self, ParseFault};

/// Those that helm adds to Sprig's.
const HELM_FUNCTIONS: &str = "include tpl required lookup getHostByName toYaml mustToYaml toYamlPretty fromYaml \
    fromYamlArray fromJsonArray toToml mustToToml fromToml mustToDuration durationSeconds durationMilliseconds \
    durationMicroseconds durationNanoseconds durationMinutes durationHours durationDays durationWeeks durationRoundTo \
    durationTruncateTo";

/// A file with more faults than this is hardly a template.
const MAX_FAULTS_OF_A_FILE: usize = 20;

fn is_function(name: &str) -> bool {
    template::is_of_sprig(name) || HELM_FUNCTIONS.split(' ').any(|own| own == name)
}

impl ReleaseReplay<'_> {
    /// Those that keep a file from being parsed are errors. A call of an unknown helper is a warning, since it fails
    /// only where it is reached.
    pub fn template_faults(&self) -> Vec<(Fault, Place)> {
        let mut files = Vec::new();
        for chart in self.chart.family() {
            for source in chart.shipped("templates").iter().filter_map(|name| chart.read(name)) {
                files.push((template::outline(source.text(), &is_function), source, chart.scope().is_empty()));
            }
        }
        let defined: Vec<_> = files.iter().flat_map(|(outline, ..)| &outline.defined).map(String::as_str).collect();
        let lacks_helpers = self.chart.chart.parts().into_iter().flat_map(Chart::stand_ins).any(Subchart::is_doubtful);
        let mut found = Vec::new();
        for (outline, source, is_own) in &files {
            if source.path().is_none_or(|path| self.inputs.target.repository.resolve(path).is_err()) {
                continue;
            }
            let mut faults: Vec<_> = outline.faults.iter().map(|(fault, at)| (described(fault), at)).collect();
            for (name, at) in &outline.included {
                if *is_own && !lacks_helpers && !defined.contains(&&**name) && self.source(name).is_none() {
                    faults.push((unknown_helper(name, &defined), at));
                }
            }
            for (fault, at) in faults.into_iter().take(MAX_FAULTS_OF_A_FILE) {
                found.push((fault, Place::new(source, Span::new(at.start, at.end)).of(LineOf::FailedRender)));
            }
        }
        found
    }
}

fn described(fault: &ParseFault) -> Fault {
    let (message, help): (String, Help) = match fault {
        ParseFault::Unclosed(keyword) => {
            (format!("this `{keyword}` has no `end`"), "add `{{- end }}` after its last line".into())
        }
        ParseFault::Stray(keyword) => (
            format!("this `{keyword}` belongs to no `if`, `with` or `range`"),
            "remove it, or the `end` above that closes its block too early".into(),
        ),
        ParseFault::Malformed => (
            "this action cannot be parsed".into(),
            "check its braces, quotes and parentheses; a key with a dash needs `index`".into(),
        ),
        ParseFault::UnknownFunction(name) => {
            let meant = nearest(name, template::sprig_names().chain(HELM_FUNCTIONS.split(' ')));
            let suggestion = meant.map(|meant| Suggestion::replace_word(name, meant));
            let advice = "a value starts with a dot, and a helper is called with `include`";
            (format!("helm has no function `{name:.80}`"), Help::either(suggestion, advice))
        }
        ParseFault::UnknownVariable(name) => (
            format!("the variable `${name:.80}` is not declared here"),
            "declare it with `:=` above, outside any block that has ended".into(),
        ),
    };
    Fault { complaint: Some(Complaint::Unparsed), ..Fault::new(&FAILED, message).help(help) }
}

fn unknown_helper(name: &str, defined: &[&str]) -> Fault {
    // A template that was copied from another chart keeps that chart's prefix.
    let tail = |name: &str| name.split_once('.').map(|(_, tail)| tail.to_owned());
    let renamed = || defined.iter().copied().find(|other| tail(other).is_some() && tail(other) == tail(name));
    let meant = nearest(name, defined.iter().copied()).or_else(renamed);
    let help = Help::either(meant.map(Suggestion::refer_to), "define it, or add the library chart that does");
    let fault = Fault::new(&FAILED, format!("no template defines the helper `{name:.120}`"));
    Fault { complaint: Some(Complaint::Crash), ..fault.help(help).severity(Severity::Warning) }
}
