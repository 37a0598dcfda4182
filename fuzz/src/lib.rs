//! kubevet's parsers, compiled from their own files, so that fuzzing them needs no public interface.

#[path = "../../src/text/mod.rs"]
mod text;

pub use text::properties;
use text::source::Source;
use text::template::{Defines, Host, replay};
use text::trace::{Layer, Text, Value};

const VALUES: &str = "a: web\nb: 8080\nc: null\nd: [b, é, b]\ne: {x: 1, z: 'a: b'}\nf: '{{ .a }}'";

struct NoHost;

impl Host for NoHost {
    fn method(&self, _: &str, _: &str) -> Option<Value> {
        None
    }
}

/// Every piece of a template's output is traced to a place within its source.
pub fn template(text: &str) {
    let file = || Text::of_source(&Source::generated(text), Layer::Base);
    let mut defines = Defines::default();
    defines.add(file());
    let values = Value::load(&Source::generated(VALUES), Layer::Default);
    let output = replay(file(), &values, &defines, &NoHost, None).output;
    for spot in output.pieces(0..output.len()).filter_map(|(_, origin)| origin.written) {
        assert!(spot.source.text().get(spot.span.range()).is_some());
    }
}
