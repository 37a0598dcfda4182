//! What the judge of references is asked, and what it answers.

use crate::checks::facts::Hash;
use crate::checks::index::{Index, Row};
use crate::checks::links::Kind;
use crate::common::model::{Fault, Help, ObjectId, Rule, Suggestion};

/// How an object names another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// In a field whose meaning is known.
    Field,
    /// In a field of a custom resource that is only called like a reference.
    Guess,
    /// Inside a string.
    Address,
}

/// An object that a reference names, and that the scope does not have.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub needer: ObjectId,
    pub way: Way,
    pub kind: &'a str,
    /// Empty for a kind that has none.
    pub namespace: &'a str,
    /// Where an object of a sibling kind would be, if that kind has a namespace.
    pub home: &'a str,
    pub name: &'a str,
    /// The key or port that it must have.
    pub part: Option<Hash>,
    /// The other kinds that the author may have meant.
    pub siblings: &'a [Kind],
    /// Tells which API groups can be meant, where the kind alone does not.
    pub is_of_group: Option<&'a dyn Fn(&str) -> bool>,
    /// The namespace is certainly the one in which the name is looked up.
    pub is_placed: bool,
    /// The object that refers cannot work without it.
    pub is_needed: bool,
}

impl<'a> Wanted<'a> {
    pub fn new(needer: ObjectId, way: Way, kind: &'a str, namespace: &'a str, name: &'a str) -> Self {
        Self {
            needer,
            way,
            kind,
            namespace,
            home: namespace,
            name,
            part: None,
            siblings: &[],
            is_of_group: None,
            is_placed: false,
            is_needed: false,
        }
    }
}

/// Why another object was probably meant, from the strongest sign to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// kustomize gave it a hash.
    Hashed,
    SiblingKind,
    Typo,
    /// It has the prefix or suffix of the object that refers to it.
    Renamed,
    /// It differs by a word such as `secret`.
    KindWord,
    OtherNamespace,
    Word,
    Unused,
}

pub struct Evidence {
    pub sign: Sign,
    pub row: Row,
    pub name: String,
}

impl Evidence {
    pub fn fault(&self, rule: &'static Rule, wanted: &Wanted<'_>, index: &Index<'_>) -> Fault {
        let Wanted { kind, namespace, name, .. } = *wanted;
        let message = match self.sign {
            Sign::OtherNamespace => format!("the namespace {namespace:.120} has no {kind:.80} {name:.120} here"),
            _ => format!("no {kind:.80} here is called {name:.120}"),
        };
        index.point_at(self.row.object, Fault::new(rule, message).help(self.help(wanted, index)))
    }

    fn help(&self, wanted: &Wanted<'_>, index: &Index<'_>) -> Help {
        let suggestion = match wanted.way {
            Way::Address => Suggestion::replace_word(wanted.name, &self.name),
            _ => Suggestion::refer_to(&self.name),
        };
        match self.sign {
            Sign::Hashed => suggestion.because(
                "kustomize added a hash to the name but not to this field; list the field under `nameReference`",
            ),
            Sign::Renamed => suggestion.because("the name got a prefix or suffix that this reference did not"),
            Sign::Typo | Sign::KindWord | Sign::Word => suggestion.into(),
            Sign::Unused => suggestion.because("it is deployed with this object, and nothing uses it"),
            Sign::SiblingKind => {
                let is_it = |kind: &&Kind| self.row.is_of(**kind, wanted.home);
                let kind = wanted.siblings.iter().find(is_it).map_or("", |kind| kind.name());
                format!("a {kind} has that name; write `kind: {kind}`, or use the field that names one").into()
            }
            Sign::OtherNamespace => {
                format!("the {} of that name is in the namespace {}", wanted.kind, index.namespace(self.row.object))
                    .into()
            }
        }
    }
}
