//! JSON, which differs from YAML in its escapes and white space.

use std::sync::Arc;

use super::builder::Builder;
use super::tree::{Document, Kind, Value};
use super::{Error, scalar};
use crate::text::source::{Source, Span};

/// `piece` holds one value that is known to be well formed, so only its tokens are told apart.
pub fn parse(source: &Arc<Source>, piece: Span) -> Result<Document, Error> {
    let text = &source.text()[..piece.end as usize];
    let bytes = text.as_bytes();
    let mut builder = Builder::new(source, piece);
    let mut at = piece.start as usize;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'{' => builder.open(Kind::Map, start)?,
            b'[' => builder.open(Kind::List, start)?,
            b'}' | b']' => builder.close(Some(at)),
            b'"' => {
                let mut has_escapes = false;
                while bytes[at] != b'"' {
                    has_escapes |= bytes[at] == b'\\';
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                at += 1;
                let span = Span::new(start, at);
                // Half a surrogate pair does not decode; the server admits it, so it stays as written.
                match has_escapes.then(|| serde_json::from_str::<String>(&text[start..at])) {
                    Some(Ok(decoded)) => builder.scalar(Value::Str(&decoded), span)?,
                    _ => builder.borrowed(Span::new(start + 1, at - 1), span),
                }
            }
            b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => {}
            _ => {
                at +=
                    bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
                builder.scalar(scalar::resolve(&text[start..at]), Span::new(start, at))?;
            }
        }
    }
    Ok(builder.finish(piece, None))
}
