//! Words to their values.

use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::stream::{self, Part, Stream, Text};
use crate::plan::deployers::scripts::unknown::{Kind, Line, has_mark, lone_mark};
use crate::text::shell::pattern;
use crate::text::shell::word::{self, Parameter, Piece, Quoting};

/// A word on its way to being split.
#[derive(Default)]
struct Field {
    text: String,
    /// The same as a pattern, with what was quoted escaped.
    pattern: String,
    has_wildcard: bool,
    /// It counts even if it is empty.
    is_quoted: bool,
}

impl Field {
    fn push(&mut self, text: &str, is_quoted: bool) {
        self.text += text;
        self.pattern += &if is_quoted { pattern::escape(text) } else { text.into() };
        self.has_wildcard |= !is_quoted && pattern::has_wildcard(text);
        self.is_quoted |= is_quoted;
    }
}

impl Machine<'_> {
    /// With braces, splitting and file names.
    pub fn expand_all(&mut self, words: &[impl AsRef<str>]) -> Vec<String> {
        let mut all = Vec::new();
        for word in words.iter().flat_map(|word| word::alternatives(word.as_ref())) {
            let mut fields = vec![Field::default()];
            self.split_into(&word, &mut fields);
            for field in fields.into_iter().filter(|field| field.is_quoted || !field.text.is_empty()) {
                let files = if field.has_wildcard { self.glob(&field.pattern) } else { Vec::new() };
                let is_absent = field.text.is_empty() && word.contains('@');
                if files.is_empty() && !is_absent {
                    all.push(field.text);
                }
                all.extend(files);
            }
        }
        all
    }

    fn split_into(&mut self, word: &str, fields: &mut Vec<Field>) {
        for (piece, is_quoted) in word::pieces(word, Quoting::None) {
            let is_split = !is_quoted && !matches!(piece, Piece::Text(_));
            // The quotes in `${TAG:+--set "tag=$TAG"}` count.
            if let Piece::Parameter(Parameter { name, operator: ":+" | "+", operand, index, .. }) = &piece
                && is_split
            {
                let (budget, value) = (self.budget, self.parameter_values(name, *index).concat());
                if let (Ok(_level), false) = (budget.descend(), value.is_empty()) {
                    for (at, word) in word::split(operand).into_iter().enumerate() {
                        fields.extend((at > 0).then(Field::default));
                        self.split_into(word, fields);
                    }
                }
                continue;
            }
            let separators = if is_split { self.value("IFS").unwrap_or_else(|| " \t\n".into()) } else { String::new() };
            let values = self.piece(piece);
            for (at, text) in values.iter().flat_map(|value| value.split(|it| separators.contains(it))).enumerate() {
                fields.extend((at > 0).then(Field::default));
                if let Some(field) = fields.last_mut() {
                    field.push(text, is_quoted);
                }
            }
        }
    }

    /// As the value of an assignment.
    pub fn expand_text(&mut self, word: &str) -> String {
        self.expand_quoted(word, Quoting::None)
    }

    pub fn expand_quoted(&mut self, text: &str, quoting: Quoting) -> String {
        word::pieces(text, quoting).into_iter().map(|(piece, _)| self.piece(piece).join(" ")).collect()
    }

    pub fn expand_pattern(&mut self, word: &str) -> String {
        let mut field = Field::default();
        for (piece, is_quoted) in word::pieces(word, Quoting::None) {
            field.push(&self.piece(piece).join(" "), is_quoted);
        }
        field.pattern
    }

    fn piece(&mut self, piece: Piece<'_>) -> Vec<String> {
        let budget = self.budget;
        let Ok(_level) = budget.descend() else { return Vec::new() };
        let values = match piece {
            Piece::Text(text) => vec![text],
            Piece::Parameter(parameter) => self.parameter(&parameter),
            Piece::Command(script) => vec![self.substitute(&script)],
            Piece::Process(script) => {
                let printed = self.capture(|machine| machine.subshell(|machine| machine.run_here(script))).0;
                let path = format!("/dev/fd/{}", self.state.written.len());
                self.write(&path, printed, false);
                vec![path]
            }
            Piece::Arithmetic(expression) => vec![self.output_of(expression)],
        };
        if budget.spend_bytes(values.iter().map(String::len).sum()).is_ok() { values } else { Vec::new() }
    }

    /// `$(script)`
    pub fn substitute(&mut self, script: &str) -> String {
        let script = script.trim().strip_prefix('<').map_or_else(|| script.into(), |file| format!("cat {file}"));
        let input = self.state.input.clone();
        let printed = self.capture(|machine| machine.subshell(|machine| machine.run_here(&script))).0;
        self.state.input = input;
        if let Some(text) = stream::joined(&printed).filter(|it| it.edited_by.is_none()) {
            let value = text.text.trim_end_matches('\n').into();
            if text.from.is_some() && text.text.contains("apiVersion") {
                self.held_texts.push(text);
            }
            return value;
        }
        let value = self.output_of(&script);
        self.held.extend(lone_mark(&value).map(|mark| (mark, printed)));
        value
    }

    /// What printing a text gives. A manifest that was kept in a variable comes out again with its origin.
    pub fn text_as_stream(&self, text: String, from: Option<Line>) -> Stream {
        if let Some(held) = lone_mark(text.trim()).and_then(|mark| self.held.get(&mark)) {
            return held.clone();
        }
        let lines = |text: &str| text.trim_end().lines().count();
        let is_alike = |held: &&Text| text.contains("apiVersion") && lines(&held.text) == lines(&text);
        let held = self.held_texts.iter().rev().take(8).find(is_alike);
        vec![Part::Text(held.cloned().unwrap_or(Text { from, ..Text::default() }).with(text))]
    }

    /// Empty if it is not set.
    fn parameter_values(&mut self, name: &str, index: Option<&str>) -> Vec<String> {
        let arguments = &self.state.shell.arguments;
        let given = || arguments.iter().skip(1).map(|it| self.with_assumed(it));
        let values = match name {
            "@" => return given().collect(),
            "*" => return vec![given().collect::<Vec<_>>().join(" ")],
            "#" if !given().any(|it| self.is_optional(&it)) => return vec![given().count().to_string()],
            "PWD" => return vec![self.path(".")],
            "BASH_SOURCE" => return self.script.start.source.path().map(|it| self.seen_as(it)).into_iter().collect(),
            _ => match name.parse::<usize>() {
                Ok(number) => return arguments.get(number).map(|it| self.with_assumed(it)).into_iter().collect(),
                Err(_) => self.values(name),
            },
        };
        let Some(index) = index else { return vec![values.into_iter().next().unwrap_or_else(|| self.named(name))] };
        match (index, self.expand_text(index).parse::<usize>()) {
            ("@", _) => values,
            ("*", _) => vec![values.join(" ")],
            (_, Ok(number)) => values.into_iter().skip(number).take(1).collect(),
            (_, Err(_)) => {
                let key = format!("{name}[{}]", self.expand_text(index));
                vec![self.value(&key).unwrap_or_else(|| self.unknown(&key, name, Kind::Named))]
            }
        }
    }

    fn parameter(&mut self, parameter: &Parameter<'_>) -> Vec<String> {
        let Parameter { prefix, name, index, operator, operand } = *parameter;
        let mut values = self.parameter_values(name, index);
        match (prefix, index) {
            ("", _) => {}
            ("#", Some("@" | "*")) => return vec![self.values(name).len().to_string()],
            ("!", None) if !has_mark(&values.concat()) => values = self.parameter_values(&values.concat(), None),
            _ => return vec![self.output_of(&format!("{name} {prefix}"))],
        }
        let is_unset = values.is_empty() || (operator.starts_with(':') && values.concat().is_empty());
        match operator {
            "" | ":?" | "?" => values,
            ":+" | "+" if is_unset => Vec::new(),
            ":+" | "+" => vec![self.expand_text(operand)],
            ":-" | "-" | ":=" | "=" => {
                let mark = lone_mark(&values.concat());
                if !is_unset && mark.is_none() {
                    return values;
                }
                let default = self.expand_text(operand);
                let is_own = |mark| self.unknowns.get(mark).is_some_and(|unknown| unknown.name == name);
                let value = match mark {
                    Some(mark) if is_own(mark) && self.is_environment_known && !default.is_empty() => {
                        if self.state.shell.variables.contains_key(name) { mark.into() } else { default }
                    }
                    Some(mark) if is_own(mark) || self.is_optional(&values[0]) => self.or_default(mark, default),
                    Some(mark) => mark.into(),
                    None => default,
                };
                if operator.ends_with('=') {
                    self.set(name, value.clone());
                }
                vec![value]
            }
            ":" if name == "@" => {
                values.into_iter().skip(operand.trim().parse().unwrap_or(1usize).saturating_sub(1)).collect()
            }
            _ => {
                let edit = |value: String| {
                    self.edit(&value, operator, operand).unwrap_or_else(|| self.output_of(&format!("{name} {operand}")))
                };
                values.into_iter().map(edit).collect()
            }
        }
    }

    fn edit(&mut self, value: &str, operator: &str, operand: &str) -> Option<String> {
        if let Some(held) = lone_mark(value).and_then(|mark| self.held.get_mut(&mark)) {
            *held = std::mem::take(held).into_iter().map(|part| part.edited(&self.line)).collect();
        }
        match operator {
            "^^" => Some(value.to_uppercase()),
            ",," => Some(value.to_lowercase()),
            "#" | "##" | "%" | "%%" => pattern::trim(value, operator, &self.expand_pattern(operand)).map(String::from),
            "/" | "//" => {
                let (old, new) = operand.split_at(word::unescaped(operand, b'/'));
                let new = self.expand_text(new.get(1..).unwrap_or_default());
                pattern::replace(value, &self.expand_pattern(old), &new, operator == "//")
            }
            ":" if !has_mark(value) => {
                let (start, length) = operand.split_once(':').unwrap_or((operand, "65535"));
                let start = if start.is_empty() { 0 } else { start.parse().ok()? };
                Some(value.chars().skip(start).take(length.parse().ok()?).collect())
            }
            _ => None,
        }
    }

    /// `name=value` as it is written. Returns the name.
    pub fn assign<'w>(&mut self, written: &'w str, exports: bool) -> Option<&'w str> {
        let (target, value) = written.split_once('=')?;
        let name = target.trim_end_matches('+');
        let mut values = if name == target { Vec::new() } else { self.values(name) };
        if let Some(items) = value.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
            for item in word::split(items) {
                match item.strip_prefix('[').and_then(|it| it.split_once("]=")) {
                    Some((key, value)) => drop(self.assign(&format!("{name}[{key}]={value}"), false)),
                    None => values.extend(self.expand_all(&[item])),
                }
            }
        } else {
            values = vec![values.concat() + &self.expand_text(value)];
        }
        let key = self.expand_text(name);
        self.set_values(&key, values, exports);
        Some(name)
    }
}
