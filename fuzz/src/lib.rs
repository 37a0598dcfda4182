//! kubevet's parsers, compiled from their own files, so that fuzzing them needs no public interface.

#[path = "../../src/budget.rs"]
mod budget;
#[path = "../../src/path.rs"]
mod path;
#[path = "../../src/properties.rs"]
pub mod properties;
#[path = "../../src/source.rs"]
mod source;
#[path = "../../src/syntax/mod.rs"]
mod syntax;
#[path = "../../src/yaml/mod.rs"]
mod yaml;

#[path = "../../src/template/mod.rs"]
mod template;
#[path = "../../src/trace"]
mod trace {
    mod suspect;
    mod text;
    mod value;

    pub use text::{Fit, Layer, Origin, Spot, Text};
    pub use value::{Data, Value};
}

use source::Source;
use template::{Defines, Host, replay};
use trace::{Layer, Text, Value};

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
