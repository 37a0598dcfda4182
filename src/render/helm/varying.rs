//! Whether a render of a release depends on more than its inputs: on chance, the clock or the cluster.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::chart::Chart;
use crate::common::files::has_extension;
use crate::render::tool::failure::pattern;
use crate::text::source::Source;
use crate::text::syntax::blanks;

pub fn may_vary(chart: &Chart, values: &[Arc<Source>]) -> bool {
    any_text(chart, values, has_varying_call)
}

pub fn may_look_up(chart: &Chart, values: &[Arc<Source>]) -> bool {
    any_text(chart, values, |text| text.contains("lookup"))
}

/// `tpl` can run an action in any file or value, so all of them count.
fn any_text(chart: &Chart, values: &[Arc<Source>], has_call: fn(&str) -> bool) -> bool {
    values.iter().any(|values| has_call(values.text()))
        || chart.parts().iter().any(|part| {
            let has_it =
                |file| has_extension(file, &["tgz"]) || part.files.read(file).is_none_or(|it| has_call(it.text()));
            part.files.files.iter().any(|file| has_it(file))
        })
}

/// Those of helm's functions that use chance, the clock or the network, or give a map's content in no fixed order.
fn has_varying_call(text: &str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?-u)[{(|=\s-](?:rand\w*|uuidv4|shuffle|gen[A-Z]\w*|htpasswd|bcrypt|encryptAES",
            r"|now|ago|date\w*|htmlDate\w*|durationRound|getHostByName|keys|values)\b",
        ))
    });
    blanks::actions(text).any(|action| CALL.is_match(action))
}

#[cfg(test)]
mod tests {
    use super::has_varying_call;

    #[test]
    fn only_a_call_counts() {
        for text in ["{{randAlpha 5}}", "{{- $ca := genCA \"a\" 1 }}", "{{ first (keys .a) }}", "{{ a |\n shuffle }}"] {
            assert!(has_varying_call(text), "{text}");
        }
        for text in ["values: now", "{{ .Values.random }} keys", "{{ $now }}", "{{ include \"values\" . }}"] {
            assert!(!has_varying_call(text), "{text}");
        }
    }
}
