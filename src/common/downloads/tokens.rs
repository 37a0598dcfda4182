//! Answers a registry's demand for a login. Most registries demand a token for public repositories too.

use std::sync::LazyLock;

use regex::Regex;

use super::error::{Fetched, failed};
use super::http::{Client, Method};
use super::logins::Login;
use crate::text::syntax::url;

/// A `WWW-Authenticate` header.
#[derive(Clone)]
pub enum Challenge {
    /// Amazon's private registries, and a plain `registry` with a password file.
    Basic,
    /// Google's registries may leave out the service and the scope.
    Bearer { realm: String, service: Option<String>, scope: Option<String> },
}

impl Challenge {
    pub fn parse(header: &str) -> Self {
        static PARAMETER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(\w+)=(?:"([^"]*)"|([^\s,"]+))"#).expect("the pattern is valid"));
        if !header.to_lowercase().starts_with("bearer") {
            return Self::Basic;
        }
        let parameter = |wanted: &str| {
            let mut all = PARAMETER.captures_iter(header).map(|found| found.extract::<2>().1);
            all.find(|[name, _]| name.eq_ignore_ascii_case(wanted)).map(|[_, value]| value.to_owned())
        };
        Self::Bearer {
            realm: parameter("realm").unwrap_or_default(),
            service: parameter("service"),
            scope: parameter("scope"),
        }
    }

    /// The one that another repository of the same registry is likely to get.
    pub fn without_scope(mut self) -> Self {
        if let Self::Bearer { scope, .. } = &mut self {
            *scope = None;
        }
        self
    }

    /// The value of an `Authorization` header that may pull from a repository. `None` if that takes a login, and there is none.
    pub fn answer(&self, repository: &str, login: Option<&Login>, client: &Client) -> Fetched<Option<String>> {
        let Self::Bearer { realm, service, scope } = self else {
            return Ok(if let Some(Login::Password(header)) = login { Some(header.clone()) } else { None });
        };
        let escape = |value: &str| url::escape(value, b"-._~");
        let pulling = format!("repository:{repository}:pull");
        let mut query = format!("scope={}", escape(scope.as_ref().unwrap_or(&pulling)));
        if let Some(service) = service {
            query = format!("service={}&{query}", escape(service));
        }
        let url = format!("{realm}{}{query}", if realm.contains('?') { '&' } else { '?' });
        let mut reply = match login {
            Some(Login::IdentityToken(token)) => {
                let form =
                    format!("grant_type=refresh_token&client_id=kubevet&{query}&refresh_token={}", escape(token));
                client.send(Method::Form(&form), realm, &[])?
            }
            Some(Login::Password(header)) => client.get(&url, &[("Authorization", header)])?,
            None => client.get(&url, &[])?,
        };
        // A login that has expired must not keep a public repository out of reach.
        if login.is_some() && matches!(reply.status, 400..=403) {
            reply = client.get(&url, &[])?;
        }
        if reply.status != 200 {
            return Err(failed(format!("the registry's token server answered {}", reply.status)));
        }
        let answer = reply.json();
        let token = ["token", "access_token"].iter().find_map(|key| answer[key].as_str().filter(|it| !it.is_empty()));
        Ok(Some(format!("Bearer {}", token.ok_or_else(|| failed("the registry gave no token"))?)))
    }
}
