//! The syntax of nginx's configuration, and how many arguments its common directives take.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;
use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::suggest::may_be_within;

const MANY: usize = usize::MAX;

/// Directives that end in `;`, with the least and the most arguments.
const SIMPLE: &[(usize, usize, &str)] = &[
    (0, 0, "break internal ip_hash least_conn"),
    (
        1,
        1,
        "alias allow deny root include default_type pid proxy_pass grpc_pass fastcgi_pass uwsgi_pass fastcgi_index \
        auth_basic auth_basic_user_file auth_request client_max_body_size client_body_buffer_size client_body_timeout \
        client_header_timeout client_header_buffer_size proxy_buffer_size proxy_busy_buffers_size proxy_connect_timeout \
        proxy_read_timeout proxy_send_timeout proxy_http_version proxy_hide_header proxy_pass_header proxy_cache \
        proxy_cache_key proxy_ssl_name grpc_read_timeout grpc_send_timeout send_timeout resolver_timeout real_ip_header \
        set_real_ip_from ssl_certificate ssl_certificate_key ssl_ciphers ssl_session_timeout server_tokens charset \
        gzip_comp_level gzip_min_length worker_processes worker_connections keepalive_requests limit_rate satisfy \
        types_hash_max_size load_module use",
    ),
    (1, 2, "return expires keepalive_timeout user proxy_redirect"),
    (
        2,
        2,
        "set proxy_set_header grpc_set_header auth_request_set sub_filter proxy_buffers large_client_header_buffers limit_conn",
    ),
    (2, 3, "rewrite add_header fastcgi_param uwsgi_param"),
    (
        1,
        MANY,
        "listen server_name index access_log error_log resolver gzip_types ssl_protocols limit_req more_set_headers",
    ),
    (2, MANY, "try_files error_page log_format"),
];

/// Directives that take `on` or `off`.
const SWITCHES: &str = "gzip gzip_vary sendfile tcp_nopush tcp_nodelay autoindex etag daemon absolute_redirect \
    port_in_redirect log_not_found proxy_buffering proxy_request_buffering proxy_intercept_errors proxy_ssl_server_name \
    proxy_ssl_verify sub_filter_once real_ip_recursive chunked_transfer_encoding ssl_prefer_server_ciphers";

/// Directives that open a block.
const BLOCKS: &[(usize, usize, &str)] = &[
    (0, 0, "http events stream types"),
    (1, 1, "upstream"),
    (1, 2, "location"),
    (2, 2, "map"),
    (1, MANY, "if limit_except"),
];

/// Directives, the position of an argument from 1, what that must be, and whether it is. A variable always passes.
type Argument = (&'static str, usize, &'static str, fn(&str) -> bool);

const ARGUMENTS: &[Argument] = &[
    (SWITCHES, 1, "`on` or `off`", |text| ["on", "off"].contains(&&*text.to_lowercase())),
    ("rewrite", 3, "`last`, `break`, `redirect` or `permanent`", |text| {
        matches!(text, "last" | "break" | "redirect" | "permanent")
    }),
    ("rewrite", 1, "a regular expression", is_balanced),
    ("location", 2, "a path or a regular expression", is_balanced),
    ("add_header", 3, "`always`; put a value with spaces in quotes", |text| text == "always"),
    ("set auth_request_set", 1, "a variable", |_| false),
    ("allow deny", 1, "an address, a range or `all`", |text| {
        matches!(text, "all" | "unix:") || text.split('/').next().is_some_and(is_address)
    }),
    ("return", 1, "a status or a URL", |text| {
        text.starts_with("http") || text.parse::<u16>().is_ok_and(|code| code <= 999)
    }),
    ("proxy_pass", 1, "a URL", |text| text.contains(':') || !text.contains('/')),
    (
        "client_max_body_size client_body_buffer_size proxy_buffer_size proxy_busy_buffers_size",
        1,
        "a size such as 10m",
        |text| text.strip_suffix(|unit| "kKmMgG".contains(unit)).unwrap_or(text).parse::<u64>().is_ok(),
    ),
    (
        "proxy_connect_timeout proxy_read_timeout proxy_send_timeout send_timeout keepalive_timeout",
        1,
        "a time such as 60s",
        |text| {
            text.starts_with(|it: char| it.is_ascii_digit())
                && text.chars().all(|it| it.is_ascii_digit() || "smhdwMy ".contains(it))
        },
    ),
];

/// Directives that may stand only once in a block. ingress-nginx writes each of them into every `location`.
const SINGLE: &str = "client_max_body_size proxy_connect_timeout proxy_send_timeout proxy_read_timeout proxy_buffering \
    proxy_buffer_size proxy_buffers proxy_request_buffering proxy_http_version port_in_redirect proxy_pass";

/// Blocks that hold data, and no directives.
const TABLES: &[&str] = &["map", "geo", "geoip2", "types", "split_clients", "charset_map", "match"];

#[derive(Debug, PartialEq, Eq)]
pub struct Flaw {
    /// The bytes of the text to point at.
    pub at: Range<usize>,
    pub problem: Problem,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Problem {
    /// The sentence quotes nothing but the names of known directives.
    Syntax(String),
    /// No directive known here has the name, and this one is a letter away. A module may have it all the same.
    Typo(&'static str),
    /// The block that the snippet is pasted into has the directive already.
    Preset(&'static str),
}

/// Whether the text is a whole file, or is pasted into a block of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    File,
    Snippet,
    /// A snippet for a `location` of ingress-nginx.
    Location,
}

pub fn check(text: &str, extent: Extent) -> Result<(), Flaw> {
    let (mut words, mut blocks) = (Vec::<Range<usize>>::new(), Vec::<Range<usize>>::new());
    // A snippet may close the block around it, if it opens another.
    let mut closed = Vec::new();
    // Each with where its block starts.
    let mut singles = FxHashSet::default();
    let mut position = 0;
    while let Some(token) = next_token(text, position)? {
        position = token.end;
        let mark = &text[token.clone()];
        match (mark, words.first()) {
            (";" | "{", None) => return Err(syntax(token, format!("there is no directive before this `{mark}`"))),
            (";" | "{", Some(name)) => {
                // Lua has other rules for quotes and comments.
                if text[name.clone()].ends_with("_block") {
                    return Ok(());
                }
                if !blocks.last().is_some_and(|block| TABLES.contains(&&text[block.clone()])) {
                    directive(text, &words, mark == "{")?;
                }
                if let Some(single) = listed(SINGLE, &text[name.clone()]) {
                    if extent == Extent::Location && blocks.is_empty() && closed.is_empty() {
                        return Err(Flaw { at: name.clone(), problem: Problem::Preset(single) });
                    }
                    if !singles.insert((single, blocks.last().map(|block| block.start))) {
                        return Err(syntax(name.clone(), format!("`{single}` is written twice in one block")));
                    }
                }
                if mark == "{" {
                    blocks.push(name.clone());
                }
                words.clear();
            }
            ("}", Some(name)) => return Err(syntax(name.clone(), "the directive does not end with `;`")),
            ("}", None) if blocks.pop().is_some() => {}
            ("}", None) => closed.push(token),
            _ => words.push(token),
        }
    }
    if let Some(name) = words.first() {
        return Err(syntax(name.clone(), "the directive does not end with `;`"));
    }
    match (closed.first(), blocks.last()) {
        _ if extent != Extent::File && closed.len() == blocks.len() => Ok(()),
        (Some(brace), _) => Err(syntax(brace.clone(), "this `}` closes no block")),
        (None, Some(name)) => Err(syntax(name.clone(), "the block is never closed")),
        (None, None) => Ok(()),
    }
}

fn syntax(at: Range<usize>, sentence: impl Into<String>) -> Flaw {
    Flaw { at, problem: Problem::Syntax(sentence.into()) }
}

/// A word, a string with its quotes, or one of `;`, `{` and `}`.
fn next_token(text: &str, mut start: usize) -> Result<Option<Range<usize>>, Flaw> {
    let bytes = text.as_bytes();
    let quote = loop {
        match bytes.get(start) {
            None => return Ok(None),
            Some(b' ' | b'\t' | b'\r' | b'\n') => start += 1,
            Some(b'#') => start += text[start..].find('\n').unwrap_or(text.len() - start),
            Some(b';' | b'{' | b'}') => return Ok(Some(start..start + 1)),
            Some(&quote @ (b'"' | b'\'')) => break Some(quote),
            Some(_) => break None,
        }
    };
    let mut end = start + usize::from(quote.is_some());
    while let Some(&byte) = bytes.get(end) {
        match byte {
            b'\\' => end += 1,
            b'$' if bytes.get(end + 1) == Some(&b'{') => end += 1,
            _ if Some(byte) == quote => {
                return match bytes.get(end + 1) {
                    None | Some(b' ' | b'\t' | b'\r' | b'\n' | b';' | b'{' | b')') => Ok(Some(start..end + 1)),
                    Some(_) => Err(syntax(start..start + 1, "the string is not closed, or no space follows it")),
                };
            }
            b' ' | b'\t' | b'\r' | b'\n' | b';' | b'{' if quote.is_none() => break,
            _ => {}
        }
        end += 1;
    }
    match quote {
        Some(_) => Err(syntax(start..start + 1, "the string is never closed")),
        None => Ok(Some(start..end.min(text.len()))),
    }
}

/// Each known name with the least and the most arguments, and whether it opens a block.
static KNOWN: LazyLock<BTreeMap<&str, (usize, usize, bool)>> = LazyLock::new(|| {
    let simple = SIMPLE.iter().chain(&[(1, 1, SWITCHES)]).map(|row| (row, false));
    let rows = simple.chain(BLOCKS.iter().map(|row| (row, true)));
    rows.flat_map(|(&(least, most, names), is_block)| names.split(' ').map(move |name| (name, (least, most, is_block))))
        .collect()
});

/// The name as it stands in a list of names.
fn listed(names: &'static str, name: &str) -> Option<&'static str> {
    if names.contains(name) { names.split(' ').find(|it| *it == name) } else { None }
}

fn directive(text: &str, words: &[Range<usize>], opens_block: bool) -> Result<(), Flaw> {
    let (at, count) = (words[0].clone(), words.len() - 1);
    let (name, last) = (&text[at.clone()], text[words[count].clone()].trim_matches(['"', '\'']));
    let Some(&(least, most, is_block)) = KNOWN.get(name) else {
        if name.starts_with("if(") {
            return Err(syntax(at, "`if` needs a space before its condition"));
        }
        let is_close =
            |known: &&str| known.len() > 3 && may_be_within(1, known, name) && strsim::osa_distance(known, name) == 1;
        let meant = KNOWN.keys().copied().chain(["server"]).find(is_close);
        // `http2` and `http3` are directives of their own.
        return match meant {
            Some(meant) if !name.ends_with(|it: char| it.is_ascii_digit()) => {
                Err(Flaw { at, problem: Problem::Typo(meant) })
            }
            _ => Ok(()),
        };
    };
    let spans_lines = text[at.start..words[count].start].contains('\n');
    let sentence = if spans_lines && !is_block && (opens_block || count > most) {
        format!("`{name}` does not end with `;`")
    } else if is_block != opens_block {
        format!("`{name}` {}", if is_block { "needs a block" } else { "takes no block" })
    } else if count < least || count > most {
        format!("`{name}` has too {} arguments", if count < least { "few" } else { "many" })
    } else if name == "if" && !(text[words[1].clone()].starts_with('(') && last.ends_with(')')) {
        "the condition of `if` must be in brackets".into()
    } else if let Some((_, position, expected, _)) = ARGUMENTS.iter().find(|row| is_refused(row, text, words)) {
        format!("argument {position} of `{name}` must be {expected}")
    } else {
        return Ok(());
    };
    Err(syntax(at, sentence))
}

fn is_refused(&(names, position, _, holds): &Argument, text: &str, words: &[Range<usize>]) -> bool {
    let (Some(word), Some(_)) = (words.get(position), listed(names, &text[words[0].clone()])) else { return false };
    let argument = text[word.clone()].trim_matches(['"', '\'']);
    // A `$` at the end is that of a regular expression.
    let is_filled = argument.trim_end_matches('$').contains(['$', '%', '@', '<'])
        || argument.starts_with(|it: char| it.is_ascii_uppercase() || it == '_');
    !is_filled && !holds(argument)
}

/// nginx takes leading zeros in an IPv4 address, and reads an empty part as 0.
fn is_address(text: &str) -> bool {
    let is_part = |part: &str| part.is_empty() || (!part.starts_with('+') && part.parse::<u8>().is_ok());
    (text.split('.').count() == 4 && text.split('.').all(is_part)) || text.parse::<Ipv6Addr>().is_ok()
}

/// Whether the round brackets of a regular expression match, where no escape or class makes that hard to tell.
fn is_balanced(pattern: &str) -> bool {
    pattern.contains(['\\', '['])
        || !pattern.starts_with('^')
        || pattern.matches('(').count() == pattern.matches(')').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_nginx_takes_has_no_flaw() {
        for text in [
            "more_set_headers \"X-A: b; c\" 'it\\'s'; # \" {",
            "if ($host ~* \"^a{2}$\") { return 301 https://${host}$request_uri; }",
            "map $a $b { root 1; default 0; } http2 on;",
            "access_by_lua_block { -- it's\n }",
            "} location /b { deny all;",
            "allow 010.0.0./8; deny ::1;",
            "root /a\\",
        ] {
            assert_eq!(check(text, Extent::Snippet).is_ok(), !text.ends_with('\\'), "{text}");
        }
    }

    #[test]
    fn a_flaw_points_at_its_word() {
        for (text, word) in [
            ("deny all;\nadd_header X \"a;", "\""),
            ("proxy_set_header A b\nproxy_pass http://c;", "proxy_set_header"),
            ("location / { deny all }", "deny"),
            ("location / { deny all;", "location"),
            ("deny all; }", "}"),
            ("gzip yes;", "gzip"),
            ("allow 10.0.0/8;", "allow"),
            ("allow 10.0.0.256;", "allow"),
            ("proxy_buffering on; proxy_buffering on;", "proxy_buffering"),
            ("client_max_body_size 10Mi;", "client_max_body_size"),
            ("rewrite ^/(.*$ /b;", "rewrite"),
            ("if($a) { break; }", "if($a)"),
            ("proxy_pas http://c;", "proxy_pas"),
        ] {
            assert_eq!(check(text, Extent::File).map_err(|flaw| &text[flaw.at]), Err(word), "{text}");
        }
    }
}
