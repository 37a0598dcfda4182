//! Small programs that work out a name or a list.

use base64::Engine;

use super::options::Options;
use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::shell::{Certainty, Status};
use crate::plan::deployers::scripts::stream::{self, Part, Stream};
use crate::plan::deployers::scripts::unknown::has_mark;
use crate::plan::deployers::scripts::workspace::is_yaml;
use crate::text::shell::{pattern, posix, word};

impl Machine<'_> {
    /// The files that the operands name, or else standard input.
    pub(super) fn operands_or_input(&mut self, operands: &[&str]) -> Stream {
        if operands.is_empty() {
            self.take_input()
        } else {
            operands.iter().flat_map(|it| self.read_word(it)).collect()
        }
    }

    /// Whether it is one of them.
    pub(super) fn text_tool(&mut self, name: &str, words: &[String]) -> bool {
        let options = match name {
            "cut" => Options::parse(words, "-d -f -c"),
            "head" | "tail" => Options::parse(words, "-n -c"),
            "base64" => Options::parse(words, "-w"),
            "tr" | "sort" | "uniq" => Options::parse(words, ""),
            _ => return false,
        };
        let input = self.operands_or_input(if name == "tr" { &[] } else { &options.operands });
        let edited = |text: &str| match name {
            "tr" => translate(text, &options),
            "cut" if !has_mark(text) => text.lines().map(|line| Some(cut(line, &options)? + "\n")).collect(),
            "head" if words == ["-1"] || options.last("-n") == Some("1") => Some(format!("{}\n", text.lines().next()?)),
            "sort" | "uniq" if !options.has_letter('r') => {
                let mut lines: Vec<_> = text.split_inclusive('\n').collect();
                lines.sort_unstable();
                lines.dedup();
                Some(lines.concat())
            }
            "base64" if !has_mark(text) && !options.has_letter('d') && !options.has("--decode") => {
                Some(base64::engine::general_purpose::STANDARD.encode(text) + "\n")
            }
            _ => None,
        };
        let text = stream::joined(&input).filter(|it| it.edited_by.is_none() && !input.is_empty());
        let output = text.and_then(|text| Some(text.with(edited(&text.text)?)));
        self.print(vec![output.map_or(Part::Unknown, Part::Text)]);
        true
    }

    pub(super) fn grep(&mut self, words: &[String], is_extended: bool) -> Status {
        let options = Options::parse(words, "-e -A -B -C -m");
        let (shape, files) = match (options.last("-e"), &options.operands[..]) {
            (Some(shape), files) => (shape, files),
            (None, [shape, files @ ..]) => (*shape, files),
            _ => return Status::LIKELY,
        };
        if options.has_letter('l') {
            return self.files_with(shape, files);
        }
        let input = self.operands_or_input(files);
        let is_simple = options.flags.iter().all(|(flag, _)| flag.chars().all(|it| "-eqvEFis".contains(it)));
        let translated = if options.has_letter('F') {
            regex::escape(shape)
        } else {
            posix::translate(shape, '\0', is_extended || options.has_letter('E'))
        };
        let text = stream::joined(&input).filter(|_| is_simple && !input.is_empty() && !has_mark(shape));
        let compile = || regex::RegexBuilder::new(&translated).case_insensitive(options.has_letter('i')).build().ok();
        let Some((text, pattern)) = text.and_then(|text| Some((text, compile()?))) else {
            let line = self.line.clone();
            let is_kept = |part: &Part| matches!(part, Part::Rendering(_)) && options.has_letter('v');
            self.print(
                input.into_iter().map(|it| if is_kept(&it) { it.edited(&line) } else { Part::Unknown }).collect(),
            );
            return Status::LIKELY;
        };
        self.budget.spend(200).ok();
        let is_chosen = |line: &&str| pattern.is_match(line.trim_end_matches('\n')) != options.has_letter('v');
        let lines: String = text.text.split_inclusive('\n').filter(is_chosen).collect();
        let is_known = text.edited_by.is_none() && (!lines.is_empty() || !has_mark(&text.text));
        let status = Status::new(!lines.is_empty(), if is_known { Certainty::Certain } else { Certainty::Open });
        if !options.has_letter('q') {
            self.print(vec![if is_known { Part::Text(text.with(lines)) } else { Part::Unknown }]);
        }
        status
    }

    /// `grep -rl`, for a word.
    fn files_with(&mut self, text: &str, operands: &[&str]) -> Status {
        for word in operands {
            let below = self.descendants(&self.path(word), 8).into_iter().map(|rest| format!("{word}/{rest}"));
            for file in below.filter(|file| is_yaml(file)).chain([word.to_string()]) {
                let content = self.peek(&self.path(&file)).and_then(|content| stream::joined(&content));
                if content.is_some_and(|it| it.text.contains(&text.replace('\\', ""))) {
                    self.print_line(&file);
                }
            }
        }
        Status::OPEN
    }

    /// The command is read once for each item.
    pub(super) fn xargs(&mut self, words: &[String]) {
        let (mut command, mut blank) = (words, None);
        while let [flag, rest @ ..] = command
            && flag.starts_with('-')
        {
            let takes_next = ["-I", "-n", "-P", "-L", "-d"].contains(&flag.as_str());
            if let Some(own) = flag.strip_prefix("-I") {
                blank = Some(if takes_next { rest.first().map_or("{}", String::as_str) } else { own });
            }
            command = rest.get(usize::from(takes_next)..).unwrap_or_default();
        }
        let text = stream::exact(&self.take_input());
        let text = text.as_deref().map_or_else(|| self.output_of("xargs"), String::from);
        let items: Vec<_> = word::split(&text).into_iter().map(|it| word::literal(it).unwrap_or(it.into())).collect();
        if command.is_empty() {
            return self.print_line(&items.join(" "));
        }
        for item in items {
            let mut words = command.to_vec();
            match blank {
                Some(blank) => words.iter_mut().for_each(|word| *word = word.replace(blank, &item)),
                None => words.push(item),
            }
            if self.goes_on() {
                self.program(&words);
            }
        }
    }
}

/// `tr`. An unknown stays as it is.
fn translate(text: &str, options: &Options<'_>) -> Option<String> {
    let sets: Vec<_> = options.operands.iter().map(|set| pattern::letters(&word::unescape(set))).collect();
    if options.has_letter('c') || sets.iter().any(|set| set.len() > 256) {
        return None;
    }
    match &sets[..] {
        [set] if options.has_letter('d') => Some(text.replace(&set[..], "")),
        [from, to] => {
            let replaced = |letter| from.iter().position(|it| *it == letter).and_then(|at| to.get(at).or(to.last()));
            Some(text.chars().map(|letter| replaced(letter).copied().unwrap_or(letter)).collect())
        }
        _ => None,
    }
}

fn cut(line: &str, options: &Options<'_>) -> Option<String> {
    let range = options.last("-f -c")?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let skipped = if first.is_empty() { 0 } else { first.parse::<usize>().ok()?.checked_sub(1)? };
    let end = if last.is_empty() { usize::MAX } else { last.parse().ok()? };
    let delimiter = options.last("-d").unwrap_or("\t");
    Some(if options.has("-c") {
        line.chars().take(end).skip(skipped).collect()
    } else {
        line.split(delimiter).take(end).skip(skipped).collect::<Vec<_>>().join(delimiter)
    })
}
