//! `yq`, where it reads or sets fields by their paths.

use super::options::Options;
use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::stream::{self, Part, Stream};
use crate::text::source::Source;
use crate::text::yaml::{self, Node};

impl Machine<'_> {
    pub(super) fn yq(&mut self, words: &[String]) {
        let options = Options::parse(words, "-o -p -I");
        let mut operands = &options.operands[..];
        if let ["e" | "eval" | "ea" | "eval-all", rest @ ..] = operands {
            operands = rest;
        }
        // Version 3 takes the file first.
        let (expression, files) = match operands {
            ["w" | "write", file, path, value] => (format!(".{path} = \"{value}\""), std::slice::from_ref(file)),
            [expression, files @ ..] => (expression.to_string(), files),
            [] => (".".into(), operands),
        };
        let file = files.first().copied().filter(|_| options.has_letter('i') || options.has("--inplace"));
        let input = self.operands_or_input(files);
        let output = self.through_yq(expression.trim(), &input, files.len()).unwrap_or_else(|| {
            // Several files are merged, in a way that is not followed.
            let line = self.line.clone();
            if files.len() > 1 {
                vec![Part::Unknown]
            } else {
                input.into_iter().map(|part| part.edited(&line)).collect()
            }
        });
        self.print_or_write(file, output);
    }

    fn through_yq(&mut self, expression: &str, input: &[Part], files: usize) -> Option<Stream> {
        if expression == "." {
            return Some(input.to_vec());
        }
        let text = stream::joined(input).filter(|_| files <= 1)?;
        self.budget.spend(text.text.len() / 64 * (1 + expression.matches('|').count())).ok()?;
        if !expression.contains('=') {
            let mut documents = self.disk.documents.borrow_mut();
            let document =
                documents.entry(blake3::hash(text.text.as_bytes())).or_insert_with(|| yaml::parse_str(&text.text).ok());
            let document = if text.edited_by.is_none() { document.as_ref() } else { None };
            let value = document.and_then(|it| Some(scalar_at(it.root(), expression)?.spelling().to_owned()));
            let is_filter = expression.contains("select(") || expression.contains("del(");
            return (!is_filter).then(|| vec![value.map_or(Part::Unknown, |value| Part::text(value + "\n"))]);
        }
        let mut edited = text.text.to_string();
        for assignment in expression.split('|') {
            let (path, value) = assignment.split_once('=')?;
            let value = match value.trim().strip_suffix(')').and_then(|call| call.split_once('(')) {
                Some((function @ ("env" | "strenv"), name)) => {
                    let value = self.value(name).unwrap_or_else(|| self.named(name));
                    if function == "env" { value } else { serde_json::Value::from(value).to_string() }
                }
                _ => serde_json::from_str::<serde_json::Value>(value).ok()?.to_string(),
            };
            let source = Source::generated(&edited);
            let documents: Vec<_> = yaml::documents(&source).collect::<Result<_, _>>().ok()?;
            let [document] = &documents.iter().filter(|it| !it.root().is_null()).collect::<Vec<_>>()[..] else {
                return None;
            };
            let node = scalar_at(document.root(), path.trim()).filter(|node| !node.written().is_empty())?;
            edited = source.text().into();
            edited.replace_range(node.span().range(), &value);
        }
        Some(vec![Part::Text(text.with(edited))])
    }
}

/// The single value at a path such as `.images[0].newTag`.
fn scalar_at<'a>(root: Node<'a>, path: &str) -> Option<Node<'a>> {
    let mut steps = path.strip_prefix('.')?.split(['.', '[', ']']).filter(|step| !step.is_empty());
    let step = |node: Node<'a>, step: &str| {
        if node.is_list() { node.item(step.parse().ok()?) } else { node.get(step.trim_matches('"')) }
    };
    steps.try_fold(root, step).filter(|node| !node.is_list() && !node.is_map())
}
