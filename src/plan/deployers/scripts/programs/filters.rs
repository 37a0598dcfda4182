//! The programs that fill in manifests: `envsubst`, `sed`, and template engines.

use std::collections::BTreeMap;

use super::options::Options;
use crate::common::model::{Rewrite, Slip, Target};
use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::stream::{self, Part, Rendering, Stream, Text};
use crate::plan::deployers::scripts::unknown::{has_mark, lone_mark};
use crate::render::rewrite;
use crate::text::shell::references;
use crate::text::shell::sed::Sed;

impl Machine<'_> {
    pub(super) fn envsubst(&mut self, words: &[String]) {
        let options = Options::parse(words, "-i -o");
        let input = self.read_word(options.last("-i").unwrap_or("-"));
        let format = options.operands.first().filter(|format| !has_mark(format));
        let only: Option<Vec<_>> = format.map(|it| references::all(it).into_iter().map(|it| it.name).collect());
        let mut output = Vec::new();
        for part in input {
            output.push(match part {
                Part::Text(text) => {
                    let (values, slips) = self.environment_for(&text.text, only.as_deref());
                    let mut text = text.with(rewrite::substitute(&text.text, &values));
                    text.slips.extend(slips);
                    Part::Text(text)
                }
                Part::Rendering(rendering) => {
                    let (values, slips) = self.environment_for(&self.sources_of(&rendering), only.as_deref());
                    let mut rendering = (*rendering).clone();
                    rendering.rewrites.push(Rewrite::Variables(values));
                    rendering.rewrites.extend(slips.into_iter().map(Rewrite::Slip));
                    Part::Rendering(rendering.into())
                }
                other => other,
            });
        }
        self.print_or_write(options.last("-o"), output);
    }

    pub(super) fn print_or_write(&mut self, file: Option<&str>, output: Stream) {
        match file {
            Some(file) if file != "-" => self.write(&self.path(file), output, false),
            _ => self.print(output),
        }
    }

    /// The lines with a `$` in all that a render is made from.
    fn sources_of(&self, rendering: &Rendering) -> String {
        let target = Target::new(String::new(), String::new(), rendering.recipe.clone(), self.repository);
        let inputs = self.survey.renderer.inputs(&target);
        let paths = inputs.iter().filter(|input| input.starts_with(self.repository.root())).map(|it| self.seen_as(it));
        let mut texts: Vec<_> = rendering.prepared.values().map(|it| it.text.to_string()).collect();
        for path in paths {
            let below = self.descendants(&path, 8).into_iter().map(|rest| format!("{path}/{rest}"));
            texts.extend(below.chain([path.clone()]).filter_map(|it| Some(self.source_at(&it)?.text().to_owned())));
        }
        texts.iter().flat_map(|text| text.split_inclusive('\n')).filter(|line| line.contains('$')).collect()
    }

    /// The value of each name in a text. One that the step does not export is unknown, unless it seems to be a slip.
    fn environment_for(&mut self, text: &str, only: Option<&[&str]>) -> (BTreeMap<String, String>, Vec<Slip>) {
        let (mut values, mut slips) = (BTreeMap::new(), Vec::new());
        let (all, variables) = (references::all(text), self.state.shell.variables.clone());
        for reference in all.iter().filter(|it| only.is_none_or(|only| only.contains(&it.name))) {
            let name = reference.name;
            if values.contains_key(name) || self.budget.spend(1 + variables.len() / 16).is_err() {
                continue;
            }
            let value = self.value(name).or_else(|| self.survey.renderer.settings().vars.get(name).cloned());
            let is_surely_unset = self.is_environment_known;
            let mut slip = None;
            if value.is_some() && is_surely_unset && variables.get(name).is_some_and(|it| !it.is_exported) {
                slip = Some(Slip { name: name.into(), meant: None, is_surely_unset, uses_both: false });
            } else if value.is_none() && reference.default.is_none() {
                let exported = variables.iter().filter(|(_, it)| it.is_exported).map(|(name, _)| &**name);
                if let Some(meant) = exported.into_iter().find(|other| is_slip(name, other)) {
                    let uses_both = all.iter().any(|other| other.name == meant);
                    let found = Slip { name: name.into(), meant: Some(meant.into()), is_surely_unset, uses_both };
                    slip = (is_surely_unset || !uses_both).then_some(found);
                }
            }
            let value = match (value, reference.default) {
                _ if slip.is_some() => format!("${{{name}}}"),
                (Some(value), _) => value,
                (None, Some(default)) => self.named_or(name, default.into()),
                (None, None) => self.named(name),
            };
            values.insert(name.to_owned(), value);
            slips.extend(slip);
        }
        (values, slips)
    }

    pub(super) fn sed(&mut self, words: &[String]) {
        // The `sed` of macOS takes the suffix of its backup as a word of its own.
        let is_suffix = |at: usize| at > 0 && words[at - 1] == "-i" && ["", ".bak"].contains(&words[at].as_str());
        let in_place = |word: &String| word.starts_with("-i") && word != "-iE" && word != "-ir";
        let own = (0..words.len()).filter(|at| !is_suffix(*at)).map(|at| &words[at]);
        let words: Vec<_> = own.map(|word| if in_place(word) { "-i".into() } else { word.clone() }).collect();
        let options = Options::parse(&words, "-e --expression -f");
        let (mut scripts, mut files): (Vec<_>, _) = (options.all("-e --expression").collect(), &options.operands[..]);
        if scripts.is_empty() && !options.has("-f") {
            scripts.extend(files.split_off_first());
        }
        let is_extended = options.has_letter('E') || options.has_letter('r') || options.has("--regexp-extended");
        let sed = Sed { script: scripts.join("\n"), is_extended, is_quiet: options.has_letter('n') };
        let is_plain = !options.has("-f") && !options.has_letter('z');
        self.edit_with(is_plain.then_some(&sed), files, options.has_letter('i') || options.has("--in-place"));
    }

    /// `perl -pe`, where it is used as `sed` is.
    pub(super) fn perl(&mut self, words: &[String]) {
        let options = Options::parse(words, "-e");
        let script = options.all("-e").collect::<Vec<_>>().join("\n");
        let is_plain = script.starts_with('s') && !script.contains(['$', '@']);
        let sed = Sed { script, is_extended: true, is_quiet: false };
        self.edit_with(is_plain.then_some(&sed), &options.operands, options.has_letter('i'));
    }

    fn edit_with(&mut self, sed: Option<&Sed>, files: &[&str], in_place: bool) {
        if !in_place {
            let input = self.operands_or_input(files);
            let output = self.through_sed(sed, input);
            return self.print(output);
        }
        for file in files {
            if let Some(path) = self.locate(file, |machine, path| !machine.is_folder(path)) {
                let input = self.read(&path);
                let output = self.through_sed(sed, input);
                self.write(&path, output, false);
            } else if lone_mark(file).is_some() {
                self.touch(&self.path("."));
            }
        }
    }

    fn through_sed(&mut self, sed: Option<&Sed>, input: Stream) -> Stream {
        // What an unknown pattern matches cannot be told.
        let sed = sed.map(|sed| Sed { script: self.with_pattern_defaults(&sed.script), ..sed.clone() });
        let searches_unknown = sed.as_ref().is_some_and(|sed| patterns(&sed.script).any(has_mark));
        let mut output = Vec::new();
        for part in input {
            let cost = 20 * sed.as_ref().map_or(0, |it| it.script.matches(['\n', ';']).count() + 1);
            let edited = match (&part, &sed) {
                _ if self.budget.spend(cost + stream::size(std::slice::from_ref(&part)) / 256).is_err() => None,
                (Part::Text(text), Some(sed)) => sed.apply(&text.text).map(|edited| Part::Text(text.with(edited))),
                (Part::Rendering(rendering), Some(sed)) if sed.is_understood() => {
                    let mut rendering = (**rendering).clone();
                    rendering.rewrites.push(Rewrite::Sed(sed.clone()));
                    Some(Part::Rendering(rendering.into()))
                }
                _ => None,
            };
            output.push(match edited {
                Some(edited) if !searches_unknown => edited,
                edited => edited.unwrap_or(part).edited(&self.line),
            });
        }
        output
    }

    fn with_pattern_defaults(&self, script: &str) -> String {
        if patterns(script).any(has_mark) { self.with_defaults(script) } else { script.into() }
    }

    /// A template engine: each `{{ }}` gives an unknown value.
    pub(super) fn fill_template(&mut self, words: &[String]) {
        let options = Options::parse(words, "-f --file -o --out --outfile -d --datasource -c --context -D --format");
        let named = options.operands.first().copied().or(options.last("-f --file"));
        let input = self.read_word(named.unwrap_or("-"));
        let text = stream::joined(&input).and_then(|text| self.with_unknown_actions(&text));
        self.print_or_write(options.last("-o --out --outfile"), vec![text.map_or(Part::Unknown, Part::Text)]);
    }

    /// `None` for a template with conditions or loops.
    pub fn with_unknown_actions(&mut self, text: &Text) -> Option<Text> {
        let has_logic = crate::text::syntax::blanks::has_control_line(&text.text) || text.text.contains("{%");
        (!has_logic).then(|| self.replace_tokens(text, "{{", "}}"))
    }

    /// Replaces what stands between a prefix and a suffix by the variable of that name, or else by an unknown.
    pub fn replace_tokens(&mut self, text: &Text, prefix: &str, suffix: &str) -> Text {
        let (mut out, mut rest) = (String::new(), &*text.text);
        while let Some((before, after)) = rest.split_once(prefix)
            && self.budget.spend_bytes(out.len().min(64)).is_ok()
            && self.budget.allow_size(out.len()).is_ok()
        {
            out += before;
            let line = after.split('\n').next().unwrap_or_default();
            let Some((token, _)) = line.split_once(suffix) else {
                out += prefix;
                rest = after;
                continue;
            };
            let name = token.trim().trim_start_matches(".Env.");
            out += &self.value(name).unwrap_or_else(|| self.named(name));
            rest = &after[token.len() + suffix.len()..];
        }
        text.with(out + rest)
    }
}

/// What the `s` commands of a script search for, as far as that shows without parsing it.
fn patterns(script: &str) -> impl Iterator<Item = &str> {
    script.split(['\n', ';']).map(str::trim).filter_map(|command| {
        let rest = command.strip_prefix('s').unwrap_or(command);
        let delimiter = rest.chars().next().filter(char::is_ascii_punctuation);
        delimiter.map_or(lone_mark(command).map(|_| command), |delimiter| rest[1..].split(delimiter).next())
    })
}

/// Whether two names differ only in case or by one letter. `DB1` beside `DB2` is no slip.
fn is_slip(name: &str, other: &str) -> bool {
    let letters = |name: &str| name.to_uppercase().replace(|it: char| it.is_ascii_digit(), "");
    let is_close = name.len() > 4 && name.len().abs_diff(other.len()) <= 1 && strsim::osa_distance(name, other) == 1;
    (name.eq_ignore_ascii_case(other) && name.contains('_')) || (is_close && letters(name) != letters(other))
}
