//! Runs the Go templates in a tool's settings.

use super::{Evaluated, Evaluation, Stop};
use crate::common::model::Gap;
use crate::text::syntax::excerpt::quoted;
use crate::text::template::{self, Defines, Failure, Host, MissingKey, ParseFault};
use crate::text::trace::{Origin, Text, Value};

/// Their result is text that differs from run to run, or that is not computed here.
const OPAQUE: &str = "now date dateInZone unixEpoch uuidv4 randAlpha randAlphaNum randAscii randBytes randInt \
    randNumeric bcrypt htpasswd derivePassword encryptAES decryptAES genPrivateKey genCA genSelfSignedCert \
    genSignedCert sha1sum sha512sum b32enc b32dec urlquery";

/// They need a certain form of text, which a sample does not have.
const DECODING: &str = "int int64 atoi float64 add add1 sub mul div mod max min b64dec fromJson mustFromJson \
    index printf first last urlParse semver";

impl Evaluation<'_> {
    pub fn run(&self, text: &Text, dot: &Value, defines: &Defines, host: &dyn Host) -> Evaluated<Text> {
        let is_function = |name: &str| template::is_of_sprig(name) || host.functions().contains(&name);
        self.spend(text.len() / 16)?;
        if let Some((fault, range)) = template::outline(text.as_str(), &is_function).faults.into_iter().next() {
            return Err(self.unparsed(fault, &text.suspect(range)));
        }
        template::evaluate_text(text.clone(), dot, defines, host, MissingKey::Error, self.budget)
            .map_err(|(failure, at)| self.failed(failure, &at))
    }

    /// The result of a function of Sprig, where it depends on what is unknown.
    pub fn call_on_samples(&self, name: &str, arguments: &[Value], at: &Origin) -> Option<Value> {
        let is_among = |names: &str| names.split(' ').any(|it| it == name);
        match (name, arguments) {
            // A variable with a default is meant to be left unset.
            ("default", [fallback, given]) if self.is_optional_sample(given.as_str()) => Some(fallback.clone()),
            _ if is_among(OPAQUE) => Some(self.sample(name, at).into()),
            ("index" | "printf", [first, ..]) if !self.holds_sample(first.as_str()) => None,
            _ if is_among(DECODING) => arguments.iter().find(|it| self.holds_sample(it.as_str())).cloned(),
            _ => None,
        }
    }

    fn unparsed(&self, fault: ParseFault, at: &Origin) -> Stop {
        let message = match fault {
            ParseFault::Unclosed(keyword) => format!("this `{keyword}` has no `end`"),
            ParseFault::Stray(keyword) => format!("this `{keyword}` belongs to no block"),
            ParseFault::Malformed => "the template does not parse".into(),
            ParseFault::UnknownVariable(name) => {
                format!("the template does not declare the variable {}", quoted(&name))
            }
            ParseFault::UnknownFunction(name) => format!("{} has no function {}", self.tool.name, quoted(&name)),
        };
        self.refusal(at, message, "correct the template; text that is meant for a chart is written {{`{{ .. }}`}}")
    }

    fn failed(&self, failure: Failure, at: &Origin) -> Stop {
        let remedy = "give the unknown variables with --var, or pipe the tool's own output to `kubevet -`";
        match failure {
            Failure::Exceeded(bound) => self.over_limit(bound),
            Failure::Refused(message) if self.samples.borrow().is_empty() => {
                self.refusal(at, format!("the template fails: {}", quoted(&message)), "give it what it asks for")
            }
            Failure::Refused(_) => {
                Gap::new(format!("a template of {} calls `fail`, perhaps for an unknown value", self.tool.name), remedy)
                    .into()
            }
            Failure::MissingKey(name) | Failure::UnknownFunction(name) => {
                self.refusal(at, format!("{} is not defined", quoted(&name)), "correct the name")
            }
            Failure::Unsupported(what) => {
                Gap::new(format!("a template of {} has {what}, which is not evaluated", self.tool.name), remedy).into()
            }
        }
    }
}
