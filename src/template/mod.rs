//! Replays a Go template, to learn where each piece of its output was written.
//!
//! It is a pure function of text, bounded in time and memory. Helm's real output stays the judge:
//! a place is exact only where the replay gives the same value.

mod functions;
mod machine;
mod print;
mod syntax;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::trace::text::{Origin, Spot, Text};
use crate::trace::value::Value;
use syntax::Template;

/// The named templates of a chart and its subcharts.
#[derive(Default)]
pub struct Defines(FxHashMap<String, Rc<Template>>);

impl Defines {
    /// Adds a file's `define`s, which replace earlier ones of the same names.
    pub fn add(&mut self, file: Text) {
        if let Some(parsed) = syntax::parse(Rc::new(file)) {
            self.0.extend(parsed.defines.into_iter().map(|(name, template)| (name, Rc::new(template))));
        }
    }
}

/// What a template may ask of helm.
pub trait Host {
    /// A template file by its full name, such as `web/templates/config.yaml`.
    fn template(&self, name: &str) -> Option<Text>;

    /// A method of `.Files` or `.Capabilities.APIVersions`.
    fn method(&self, name: &str, argument: &str) -> Option<Value>;
}

pub struct Replay {
    /// As much as was printed.
    pub output: Text,
    /// The `required` or `fail` that ended it, with its message.
    pub refusal: Option<(Origin, String)>,
    /// The last value from a values file that was read within the watched spot.
    pub watched: Option<Value>,
}

pub fn replay(template: Text, dot: &Value, defines: &Defines, host: &dyn Host, watch: Option<&Spot>) -> Replay {
    machine::Machine::new(defines, host, watch).run(template, dot)
}
