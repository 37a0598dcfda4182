//! ingress-nginx. It skips the validation of an empty value.

use super::super::site::INGRESS;
use super::super::terms::{Controller, Term, known, term};
use super::super::types::ValueRule::{All, Bool, Code, Int, List, Options, Or, Trimmed, Word, WordInAnyCase};
use super::super::types::{BadValue, Checked, INT, ValueRule, each_item, require, require_form};
use crate::common::model::Unknown;
use crate::text::syntax::{go_regex, names};

const DEFAULTS: &str = "ingress-nginx uses its default instead";
const DENIES: &str = "ingress-nginx denies every request";
const METHODS: &[&str] = &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];
const ADDRESSES: ValueRule = List(&Trimmed(&Code(address)));

const fn row(names: &'static str, value: &'static ValueRule, consequence: &'static str) -> Term {
    term(names, &INGRESS, Or("", value), consequence)
}

const fn validated(names: &'static str, value: &'static ValueRule) -> Term {
    Term {
        may_be_lenient: |target| target.doubts.has(&Unknown::NginxValidation),
        ..row(names, value, "ingress-nginx refuses the Ingress")
    }
}

pub static NGINX: Controller = Controller {
    rule: &rule!(
        "contract/ingress-nginx",
        Error,
        "ingress-nginx cannot read an annotation.",
        "Most bad values silently fall back on the default; some make the controller skip the Ingress. A bad \
        allow list denies every request, and a bad CORS origin allows every site. Sizes are nginx's (`10m`), not \
        Kubernetes' (`10Mi`), and timeouts are bare seconds. A snippet must have nginx's syntax. It is a warning if the \
        controller is deployed with it, and refuses snippets.",
        annotated!(Ingress, "nginx.ingress.kubernetes.io/proxy-body-size"),
        "10Mi",
        "10m"
    ),
    domains: &["nginx.ingress.kubernetes.io"],
    terms: &[
        row(
            "ssl-redirect force-ssl-redirect use-regex ssl-passthrough enable-cors cors-allow-credentials canary \
            service-upstream enable-access-log enable-rewrite-log preserve-trailing-slash enable-global-auth \
            enable-modsecurity session-cookie-secure",
            &Bool,
            DEFAULTS,
        ),
        validated(
            "from-to-www-redirect relative-redirects upstream-hash-by-subset auth-tls-pass-certificate-to-upstream",
            &Bool,
        ),
        row(
            "proxy-connect-timeout proxy-send-timeout proxy-read-timeout proxy-next-upstream-timeout \
            proxy-next-upstream-tries proxy-buffers-number limit-rate limit-rate-after limit-burst-multiplier \
            canary-weight canary-weight-total cors-max-age auth-tls-verify-depth auth-keepalive auth-keepalive-requests \
            auth-keepalive-timeout proxy-ssl-verify-depth",
            &INT,
            DEFAULTS,
        ),
        validated(
            "limit-rps limit-rpm limit-connections permanent-redirect-code temporal-redirect-code upstream-hash-by-subset-size",
            &INT,
        ),
        validated("permanent-redirect temporal-redirect", &Code(redirect)),
        validated("auth-url", &Code(url_with_variables)),
        row("auth-signin", &Code(sign_in), "ingress-nginx ignores it"),
        row("auth-method", &Trimmed(&Word(METHODS)), DENIES),
        validated("upstream-hash-by", &Code(variables)),
        validated("upstream-vhost", &Code(server_name)),
        row("cors-allow-headers", &Code(header_names), DEFAULTS),
        row(
            "proxy-body-size proxy-buffer-size proxy-busy-buffers-size proxy-max-temp-file-size client-body-buffer-size",
            &Code(size),
            DEFAULTS,
        ),
        term("allowlist-source-range|whitelist-source-range", &INGRESS, ADDRESSES, DENIES),
        row("denylist-source-range", &ADDRESSES, DENIES),
        validated("limit-allowlist|limit-whitelist", &ADDRESSES),
        row(
            "backend-protocol",
            &Trimmed(&WordInAnyCase(&["AUTO_HTTP", "HTTP", "HTTPS", "GRPC", "GRPCS", "FCGI"])),
            DEFAULTS,
        ),
        row("session-cookie-samesite", &Trimmed(&WordInAnyCase(&["None", "Lax", "Strict"])), DEFAULTS),
        row(
            "proxy-buffering proxy-request-buffering proxy-ssl-verify proxy-ssl-server-name",
            &Trimmed(&Word(&["on", "off"])),
            DEFAULTS,
        ),
        row("proxy-http-version", &Trimmed(&Word(&["1.0", "1.1"])), DEFAULTS),
        row("affinity", &Trimmed(&Word(&["cookie"])), DEFAULTS),
        row("affinity-mode", &Trimmed(&Word(&["balanced", "persistent"])), DEFAULTS),
        row("satisfy", &Trimmed(&Word(&["any", "all"])), DEFAULTS),
        row("auth-tls-verify-client", &Trimmed(&Word(&["on", "off", "optional", "optional_no_ca"])), DEFAULTS),
        validated(
            "load-balance",
            &Trimmed(&Word(&["round_robin", "ewma", "chash", "chashsubset", "sticky_balanced", "sticky_persistent"])),
        ),
        row("rewrite-target app-root", &Code(path), "ingress-nginx ignores it"),
        validated("x-forwarded-prefix", &All(&[Code(one_line), Trimmed(&Code(path))])),
        row("cors-allow-origin", &All(&[Code(one_line), Code(origins)]), "ingress-nginx allows every origin instead"),
        validated("custom-http-errors", &All(&[Code(one_line), Options(&Int(400, 599))])),
        validated("auth-tls-match-cn", &Code(common_name)),
        known(
            "auth-type auth-secret auth-secret-type auth-realm auth-response-headers auth-tls-secret auth-tls-error-page \
            canary-by-header canary-by-header-value canary-by-header-pattern canary-by-cookie cors-allow-methods \
            cors-expose-headers default-backend server-alias proxy-ssl-secret proxy-ssl-name proxy-next-upstream \
            proxy-redirect-from proxy-redirect-to session-cookie-name session-cookie-path session-cookie-expires \
            session-cookie-max-age ssl-ciphers configuration-snippet server-snippet stream-snippet auth-snippet \
            modsecurity-snippet",
        ),
        // Removed in 2019. It only chose how a random cookie was hashed, so nothing is lost.
        known("session-cookie-hash"),
    ],
    across: None,
};

fn one_line(text: &str) -> Checked {
    require(!text.contains(['\n', '\r']), || {
        BadValue::new("the value holds a line break").help("write it on one line, or start the block with `>-`")
    })
}

/// Whether the text has only letters, digits and these marks.
fn made_of(text: &str, marks: &str, what: &str) -> Checked {
    one_line(text)?;
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it));
    require_form(is_plain, text, what, &format!("use only letters, digits and these: {}", marks.trim()))
}

fn redirect(text: &str) -> Checked {
    made_of(text, "-._~/:,?&=", "a URL without variables")
}

fn url_with_variables(text: &str) -> Checked {
    made_of(text, "-._~/:,?&=$ ", "a plain URL")
}

/// Controllers before 1.12 took any text.
fn sign_in(text: &str) -> Checked {
    url_with_variables(text).map_err(BadValue::warning)
}

fn header_names(text: &str) -> Checked {
    made_of(text, "-_, ", "a list of header names").map_err(BadValue::warning)
}

fn variables(text: &str) -> Checked {
    made_of(text, "-_${} ", "a row of nginx variables")
}

fn server_name(text: &str) -> Checked {
    made_of(text.trim(), "-._~/:^$[](){}*+?|&=\\", "a server's name")
}

fn size(text: &str) -> Checked {
    one_line(text)?;
    let squeezed = text.trim_matches(' ');
    let digits = squeezed.strip_suffix(|unit| "bkmgBKMG".contains(unit)).unwrap_or(squeezed);
    let is_size = digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.bytes().all(|byte| byte == b' ' || byte.is_ascii_digit());
    require_form(is_size, text, "an nginx size", "write digits and at most one of k, m and g, such as 10m")
}

fn address(text: &str) -> Checked {
    let is_address = names::parse_ip(text).is_some() || names::parse_cidr(text).is_some();
    require_form(is_address, text, "an IP address or range", "write such as 10.0.0.0/8, with commas between them")
}

fn path(text: &str) -> Checked {
    made_of(text, "-._~/:$", "a plain path")
}

fn origins(text: &str) -> Checked {
    each_item(text, |item| {
        let origin = item.trim();
        let (scheme, rest) = origin.split_once("://").unwrap_or(("", origin));
        let (host, port) = rest.split_once(':').unwrap_or((rest, "0"));
        let domain = host.strip_prefix("*.").unwrap_or(host);
        let is_host = domain.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        let is_port = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
        let flaw =
            || BadValue::not(origin, "an origin").help("write scheme://host[:port], with no path and no final slash");
        match origin {
            "" | "*" | "null" => Ok(()),
            _ if !is_host || !is_port || !scheme.bytes().all(|byte| byte.is_ascii_lowercase()) => Err(flaw()),
            _ => require(!scheme.is_empty(), || flaw().so("ingress-nginx skips it")),
        }
    })
}

fn common_name(text: &str) -> Checked {
    let is_pattern = text.strip_prefix("CN=").is_some_and(|pattern| go_regex::check(pattern).is_ok());
    require_form(is_pattern, text, "`CN=` and a regular expression", "write such as CN=(alice|bob)")
}
