//! Programs that copy, list and name files.

use super::options::Options;
use crate::plan::deployers::scripts::machine::{Machine, ROOT};
use crate::plan::deployers::scripts::stream::Part;
use crate::plan::deployers::scripts::unknown::{Kind, has_mark, is_mark, lone_mark};
use crate::plan::deployers::scripts::workspace::{ELSEWHERE, file_name, is_yaml, join};
use crate::text::shell::pattern;

const MAX_FIND_DEPTH: usize = 12;

impl Machine<'_> {
    /// Whether it is one of them.
    pub(super) fn file_tool(&mut self, name: &str, words: &[String]) -> bool {
        let options = Options::parse(words, "-C -b --branch --depth --exclude");
        match (name, &options.operands[..]) {
            ("cat", []) => {
                let input = self.take_input();
                self.print(input);
            }
            ("cat", files) => {
                for file in files {
                    let content = self.read_word(file);
                    self.print(content);
                }
            }
            ("tee" | "sponge", files) => {
                let input = self.take_input();
                files.iter().for_each(|file| self.write(&self.path(file), input.clone(), options.has_letter('a')));
                self.print(input);
            }
            ("cp" | "mv" | "ln" | "rsync", [sources @ .., last]) => self.copy(sources, last, name == "mv"),
            ("rm", files) => files.iter().for_each(|file| self.remove(&self.path(file))),
            ("touch", files) => files.iter().for_each(|file| self.write(&self.path(file), Vec::new(), true)),
            ("mktemp", _) => self.print_line(&format!("/tmp/tmp.{}.{}", self.line.number, self.state.written.len())),
            ("pwd", _) => self.print_line(&self.path(".")),
            ("realpath" | "readlink", [word]) => self.print_line(&self.path(word)),
            ("dirname", [word]) if lone_mark(word).is_none() => {
                self.print_line(word.trim_end_matches('/').rsplit_once('/').map_or(".", |(folder, _)| folder));
            }
            ("basename", [word, suffix @ ..]) => {
                self.print_line(file_name(word).strip_suffix(&suffix.concat()).unwrap_or(file_name(word)));
            }
            ("git", ["rev-parse"]) if options.has("--show-toplevel") => self.print_line(ROOT),
            ("git", ["rev-parse" | "log", ..]) if !options.has("--abbrev-ref") => {
                let commit = self.unknown("$(git rev-parse)", "commit", Kind::Output);
                self.print_line(&commit);
            }
            ("git", ["clone", url, folder @ ..]) => {
                self.mount(&self.path(folder.first().unwrap_or(&file_name(url).trim_end_matches(".git"))), ELSEWHERE);
            }
            ("ls", operands) if !options.has_letter('l') => {
                for word in if operands.is_empty() { &["."] } else { operands } {
                    match self.locate(word, |_, _| true) {
                        Some(path) if self.is_folder(&path) && !options.has_letter('d') => {
                            self.list(&path)
                                .iter()
                                .filter(|it| !it.starts_with('.'))
                                .for_each(|it| self.print_line(it));
                        }
                        Some(_) => self.print_line(word),
                        None => self.print(vec![Part::Unknown]),
                    }
                }
            }
            ("find", _) => self.find(words),
            _ => return false,
        }
        true
    }

    /// The copy of a folder stands for the folder itself, so an edit of the copy shows in both.
    fn copy(&mut self, sources: &[&str], destination: &str, moves: bool) {
        let to = self.path(destination);
        let paths: Vec<_> = sources.iter().map(|it| self.copied(it)).collect();
        if let [first, _, ..] = &paths[..]
            && !self.exists(&to)
        {
            let folder = join(first, "..");
            if self.list(&folder).iter().all(|name| name.starts_with('.') || paths.contains(&join(&folder, name))) {
                return self.mount(&to, &folder);
            }
        }
        for (word, from) in sources.iter().zip(paths) {
            let is_content = word.ends_with("/.") || (self.is_folder(&from) && !self.exists(&to) && sources.len() == 1);
            let is_temporary = file_name(&to).starts_with("tmp") && self.is_folder(&from);
            let is_into = self.is_folder(&to) || sources.len() > 1 || destination.ends_with('/');
            let into = join(&to, file_name(&from));
            if self.is_folder(&from) {
                // A folder that `mkdir` has made is not known, so the copy may be at either place.
                if is_content && !self.exists(&to) {
                    self.mount(&to, &from);
                }
                if (is_into || is_temporary || is_content) && !self.exists(&into) {
                    self.mount(&into, &from);
                } else {
                    self.touch(&to);
                }
                continue;
            }
            let content = self.read(&from);
            if moves && !has_mark(&from) {
                self.remove(&from);
            }
            let is_folder = is_into || (!file_name(&to).contains('.') && file_name(&from).contains('.'));
            let to = if is_folder { &into } else { &to };
            // An example that is copied to a file which git ignores is there to be filled in by hand.
            if self.entry.is_started_by_hand
                && self.is_in_repository(to)
                && self.repository.ignores(&self.real(to))
                && !moves
            {
                self.touch(to);
            }
            self.write(to, content, false);
        }
    }

    /// Most copies from an unknown folder are of programs, so only a manifest is looked for.
    fn copied(&mut self, word: &str) -> String {
        let is_sought = is_yaml(word) || !word.starts_with(is_mark);
        is_sought.then(|| self.locate(word, |_, _| true)).flatten().unwrap_or_else(|| self.path(word))
    }

    fn find(&mut self, words: &[String]) {
        let (folders, rest) = words.split_at(words.iter().take_while(|it| !it.starts_with(['-', '(', '!'])).count());
        let (tests, action) = rest.split_at(rest.iter().position(|word| word == "-exec").unwrap_or(rest.len()));
        let number = |flag: &str| tests.windows(2).find(|pair| pair[0] == flag).and_then(|pair| pair[1].parse().ok());
        // A search for other files than manifests may cross the whole repository, and changes nothing that is deployed.
        let names: Vec<_> = tests.windows(2).filter(|pair| pair[0].ends_with("name")).map(|pair| &pair[1]).collect();
        let is_wanted = |name: &&String| {
            name.ends_with('*') || ["ml", "tpl", "tmpl", "templ", "json"].iter().any(|it| name.contains(it))
        };
        if !names.is_empty() && !names.iter().any(is_wanted) {
            return self.print(vec![Part::Unknown]);
        }
        let mut found = Vec::new();
        for word in folders {
            let Some(folder) = self.locate(word, Self::is_folder) else { return self.print(vec![Part::Unknown]) };
            for below in self.descendants(&folder, number("-maxdepth").unwrap_or(MAX_FIND_DEPTH).min(MAX_FIND_DEPTH)) {
                let shown = format!("{}/{below}", word.trim_end_matches('/'));
                let Some(fits) = passes(&mut &tests[..], &shown, self.is_folder(&join(&folder, &below)), 0) else {
                    return self.print(vec![Part::Unknown]);
                };
                if fits && below.split('/').count() >= number("-mindepth").unwrap_or(0) {
                    found.push(shown);
                }
            }
        }
        let command: Vec<_> = action.iter().skip(1).take_while(|word| ![";", "+"].contains(&word.as_str())).collect();
        for file in found {
            if command.is_empty() {
                self.print_line(&file);
            } else if self.goes_on() {
                self.program(&command.iter().map(|word| word.replace("{}", &file)).collect::<Vec<_>>());
            }
        }
    }
}

/// Whether a path passes the tests of `find`, up to a closing bracket. `None` if one is not understood.
fn passes(tests: &mut &[String], path: &str, is_folder: bool, depth: usize) -> Option<bool> {
    let (mut any, mut all, mut is_negated) = (false, true, false);
    while let Some(test) = tests.split_off_first() {
        let holds = match test.as_str() {
            ")" => break,
            "-o" | "-or" => {
                (any, all) = (any || all, true);
                continue;
            }
            "!" | "-not" => {
                is_negated = true;
                continue;
            }
            "(" if depth < 8 => passes(tests, path, is_folder, depth + 1)?,
            "-name" | "-iname" => pattern::matches(tests.split_off_first()?, file_name(path)),
            "-path" => pattern::matches(tests.split_off_first()?, path),
            "-type" => (tests.split_off_first()? == "d") == is_folder,
            "-maxdepth" | "-mindepth" => tests.split_off_first().is_some(),
            "-a" | "-print" | "-print0" => true,
            _ => return None,
        };
        all &= holds != std::mem::take(&mut is_negated);
    }
    Some(any || all)
}
