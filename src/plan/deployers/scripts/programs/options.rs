//! The arguments of a program.

#[derive(Default)]
pub struct Options<'a> {
    /// Each flag with its value, which is empty if it has none.
    pub flags: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}

impl<'a> Options<'a> {
    /// `valued` lists the flags that take a value, with spaces between them. So do `names` below.
    pub fn parse(words: &'a [String], valued: &'static str) -> Self {
        let (mut options, mut words) = (Self::default(), words.iter().map(String::as_str));
        while let Some(word) = words.next() {
            let short = |letter: &str| valued.split_whitespace().find(|it| it.len() == 2 && it.ends_with(letter));
            if !word.starts_with('-') || word == "-" {
                options.operands.push(word);
            } else if is_among(valued, word) {
                options.flags.push((word, words.next().unwrap_or_default()));
            } else if word.starts_with("--") || !word.is_ascii() && word.get(1..2).is_none() {
                options.flags.push(word.split_once('=').unwrap_or((word, "")));
            } else if let Some(flag) = word.get(1..2).and_then(short) {
                options.flags.push((flag, word[2..].trim_start_matches('=')));
            } else if let Some(flag) = word.get(word.len() - 1..).filter(|_| word.len() <= 4).and_then(short) {
                // As in `-Rf folder`.
                options.flags.extend([(&word[..word.len() - 1], ""), (flag, words.next().unwrap_or_default())]);
            } else {
                options.flags.push((word, ""));
            }
        }
        options
    }

    pub fn all(&self, names: &'static str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |(name, _)| is_among(names, name)).map(|(_, value)| *value)
    }

    pub fn last(&self, names: &'static str) -> Option<&'a str> {
        self.all(names).last().filter(|value| !value.is_empty())
    }

    pub fn has(&self, names: &'static str) -> bool {
        self.all(names).any(|value| !matches!(value, "false" | "none"))
    }

    /// Whether a short flag is given, alone or with others.
    pub fn has_letter(&self, letter: char) -> bool {
        self.flags.iter().any(|(name, _)| !name.starts_with("--") && name.contains(letter))
    }
}
