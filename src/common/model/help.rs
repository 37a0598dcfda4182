//! What to do about a fault: an edit that kubevet can name, advice in words, or both.

use std::fmt;

use crate::text::syntax::excerpt::shortened;
use crate::text::syntax::suggest::{is_plain_typo, nearest};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Help {
    pub suggestion: Option<Suggestion>,
    /// It follows the suggestion. Each line is shown as a help of its own.
    pub advice: String,
}

/// An edit at the place of a fault. `run/fix/edits.rs` turns it into bytes, and says which are certain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Suggestion {
    /// The key or the value is a typo, and only one word can be meant.
    Respell {
        written: String,
        meant: String,
    },
    /// Write this `apiVersion`.
    UseVersion {
        version: &'static str,
        /// The object means the same in that version.
        is_alike: bool,
    },
    RenameKey(String),
    SetValue(String),
    /// Change one word within the value, such as the name of a variable.
    ReplaceWord {
        written: String,
        meant: String,
    },
    /// Name something else that exists. Only the author knows whether that was meant.
    ReferTo(String),
    /// The same, where several names may have been meant.
    ReferToOneOf(Vec<String>),
    /// Put the value in quotes. It holds the text as written, if that may be shown.
    Quote(Option<String>),
    /// Add `| quote` to the template's action.
    QuoteInTemplate,
    Unquote,
}

impl Help {
    /// `advice` is for the case that there is nothing to suggest.
    pub fn either(suggestion: Option<Suggestion>, advice: impl Into<String>) -> Self {
        suggestion.map_or_else(|| advice.into().into(), Self::from)
    }

    /// Every text in it that may come from the repository.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = vec![&mut self.advice];
        match &mut self.suggestion {
            Some(Suggestion::RenameKey(text) | Suggestion::SetValue(text) | Suggestion::ReferTo(text)) => {
                texts.push(text)
            }
            Some(Suggestion::ReplaceWord { written, meant } | Suggestion::Respell { written, meant }) => {
                texts.extend([written, meant])
            }
            Some(Suggestion::ReferToOneOf(names)) => texts.extend(names),
            Some(Suggestion::Quote(text)) => texts.extend(text),
            Some(Suggestion::QuoteInTemplate | Suggestion::Unquote | Suggestion::UseVersion { .. }) | None => {}
        }
        texts
    }
}

impl Suggestion {
    /// The nearest of all the words that may stand here. `guess` makes the suggestion if it is not certain.
    pub fn among<'a>(written: &str, words: impl IntoIterator<Item = &'a str>, guess: fn(&str) -> Self) -> Option<Self> {
        let words = Vec::from_iter(words);
        let meant = nearest(written, words.iter().copied())?;
        if is_plain_typo(written, meant, words) {
            return Some(Self::Respell { written: written.into(), meant: meant.into() });
        }
        Some(guess(meant))
    }

    pub fn rename_key(key: &str) -> Self {
        Self::RenameKey(key.into())
    }

    pub fn set_value(value: &str) -> Self {
        Self::SetValue(value.into())
    }

    pub fn replace_word(written: &str, meant: &str) -> Self {
        Self::ReplaceWord { written: written.into(), meant: meant.into() }
    }

    pub fn refer_to(name: &str) -> Self {
        Self::ReferTo(name.into())
    }

    pub fn because(self, advice: impl Into<String>) -> Help {
        Help { suggestion: Some(self), advice: advice.into() }
    }
}

impl From<Suggestion> for Help {
    fn from(suggestion: Suggestion) -> Self {
        suggestion.because("")
    }
}

impl From<String> for Help {
    fn from(advice: String) -> Self {
        Self { suggestion: None, advice }
    }
}

impl From<&String> for Help {
    fn from(advice: &String) -> Self {
        advice.clone().into()
    }
}

impl From<&str> for Help {
    fn from(advice: &str) -> Self {
        advice.to_owned().into()
    }
}

impl fmt::Display for Help {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(suggestion) = &self.suggestion {
            write!(out, "{suggestion}")?;
            if !self.advice.is_empty() && !self.advice.starts_with('\n') {
                out.write_str(" ")?;
            }
        }
        out.write_str(&self.advice)
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UseVersion { version, .. } => write!(out, "use apiVersion {version}"),
            Self::Respell { meant, .. }
            | Self::RenameKey(meant)
            | Self::SetValue(meant)
            | Self::ReplaceWord { meant, .. }
            | Self::ReferTo(meant) => {
                write!(out, "did you mean `{}`?", shortened(meant, 320))
            }
            Self::ReferToOneOf(names) => write!(out, "did you mean `{}`?", names.join("` or `")),
            Self::Quote(Some(text)) => write!(out, "quote it: \"{text}\""),
            Self::Quote(None) => out.write_str("put it in quotes"),
            Self::QuoteInTemplate => out.write_str("the template prints it without quotes; add `| quote`"),
            Self::Unquote => out.write_str("remove the quotes"),
        }
    }
}
