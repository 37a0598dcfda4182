//! How the API server reaches a webhook.

use crate::checks::Cursor;
use crate::checks::api::INVALID;
use crate::checks::api::formats::{Format, PORTS};
use crate::model::Fault;
use crate::syntax::names::{self, Checked, Flaw, shape};
use crate::syntax::url::Url;

static SERVICE_PATH: Format = Format {
    rule: &INVALID,
    what: "a valid webhook path",
    help: "write it like /validate/pods, in lower-case letters, digits, '-' and '.'",
    check: |path| {
        let segments = path.strip_prefix('/').ok_or(Flaw::Shape("it does not start with '/'"))?;
        segments.split_terminator('/').try_for_each(|segment| {
            shape(!segment.is_empty(), "it has '//'").and_then(|()| names::dns_subdomain(segment))
        })
    },
};

pub fn client_config(config: Cursor<'_>) {
    match config.exactly_one_of(&["service", "url"]) {
        Some(("url", url)) => {
            // The message leaves the URL out, since it may hold a password.
            url.if_set().test(|url| {
                let message = format!("url cannot be called: {}", webhook_url(url.str()?).err()?);
                Some(Fault::new(&INVALID, message).help("write it like https://hooks.example.com:8443/validate"))
            });
        }
        Some((_, service)) => {
            service.at("name").required();
            service.at("namespace").required();
            service.at("port").if_set().range(PORTS);
            service.at("path").optional().format(&SERVICE_PATH);
        }
        None => {}
    }
}

fn webhook_url(text: &str) -> Checked {
    let url = Url::parse(text).ok_or(Flaw::Shape("it is not a URL"))?;
    shape(url.scheme.eq_ignore_ascii_case("https"), "it does not start with https://")?;
    shape(!url.host.is_empty(), "it has no host")?;
    shape(url.user.is_none(), "it has a user name")?;
    shape(url.query.is_empty() && url.fragment.is_empty(), "it has a query or a fragment")
}
