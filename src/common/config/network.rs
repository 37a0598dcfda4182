//! What a run may do on the network. Only flags say so, since a pull request can edit `kubevet.yaml`.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Debug, Default)]
pub struct Network {
    pub is_allowed: bool,
    /// Any host is allowed if there is none.
    pub hosts: Vec<AllowedHost>,
    /// Tags and versions are downloaded again, since they may have moved.
    pub refreshes: bool,
    /// helm and kustomize may download the little that kubevet cannot. No list of hosts would hold them.
    pub is_open_to_renderers: bool,
}

impl Network {
    pub fn allows(&self, address: &Address) -> bool {
        self.hosts.is_empty() || self.hosts.iter().any(|allowed| allowed.admits(address))
    }
}

/// `example.com`, `example.com:8443` or `*.example.com`.
#[derive(Clone, Debug)]
pub struct AllowedHost {
    /// With a leading dot, it stands for the hosts below it.
    host: String,
    port: Option<u16>,
}

const HOST: &str = r"(?<host>[A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9A-Fa-f:]+\])";

impl FromStr for AllowedHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let form = Regex::new(&format!(r"^(?<below>\*\.)?{HOST}(:(?<port>[0-9]+))?$")).expect("the pattern is valid");
        let advice = "write a host without a scheme or a path, such as ghcr.io, localhost:5000 or *.example.com";
        let parts = form.captures(text.trim()).ok_or(advice)?;
        let port = parts.name("port").map(|port| port.as_str().parse()).transpose().map_err(|_| advice)?;
        Ok(Self { host: parts.name("below").map_or("", |_| ".").to_owned() + &parts["host"].to_lowercase(), port })
    }
}

impl AllowedHost {
    fn admits(&self, Address { host, port, .. }: &Address) -> bool {
        let is_host = if self.host.starts_with('.') { host.ends_with(&self.host) } else { *host == self.host };
        is_host && self.port.is_none_or(|allowed| allowed == *port)
    }
}

/// Where a URL leads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub scheme: &'static str,
    /// In lower case.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// It takes only spellings that git, ssh and an HTTP client all read as the same host.
    pub fn of(url: &str) -> Option<Self> {
        static FORMS: LazyLock<[(&str, u16, Regex); 4]> = LazyLock::new(|| {
            let (login, user) = (r"([A-Za-z0-9._~%:+=-]+@)?", r"[A-Za-z0-9][A-Za-z0-9._-]*@");
            let port = "(:(?<port>[0-9]+))?";
            [
                ("https", 443, format!("^https://{login}{HOST}{port}(/|$)")),
                ("http", 80, format!("^http://{login}{HOST}{port}(/|$)")),
                ("ssh", 22, format!(r"^ssh://({user})?{HOST}{port}/[^@\[\]%]*$")),
                ("ssh", 22, format!(r"^{user}{HOST}:[^@\[\]:]*$")),
            ]
            .map(|(scheme, port, form)| (scheme, port, Regex::new(&form).expect("the pattern is valid")))
        });
        let (scheme, usual_port, parts) =
            FORMS.iter().find_map(|(scheme, port, form)| Some((*scheme, *port, form.captures(url)?)))?;
        let port = parts.name("port").map_or(Ok(usual_port), |port| port.as_str().parse()).ok()?;
        Some(Self { scheme, host: parts["host"].to_lowercase(), port })
    }

    pub fn is_loopback(&self) -> bool {
        let ip = self.host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        self.host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_listed_hosts_are_allowed() {
        let hosts = ["Git.Example.com", "*.example.org", "localhost:5000"].map(|host| host.parse().unwrap()).into();
        let network = Network { hosts, ..Network::default() };
        let allows = |url| Address::of(url).is_some_and(|address| network.allows(&address));
        for url in [
            "https://user:token@git.example.com:8443/a?b=@c",
            "git@git.example.com:team/fleet.git",
            "ssh://git@GIT.example.com/team/fleet",
            "https://a.b.example.org",
            "http://localhost:5000/v2/",
        ] {
            assert!(allows(url), "{url}");
        }
        for url in [
            "https://git.example.com.example.net/",
            "https://git.example.com@example.net/",
            "https://example.net#@git.example.com/",
            "https://example.net\\@git.example.com/",
            "ssh://example.net%2f@git.example.com/a",
            "ssh://git.example.com/a@[example.net]:b",
            "git@git.example.com:a@[example.net]:b",
            "https://badexample.org/",
            "http://localhost/",
            "file://git.example.com/a",
        ] {
            assert!(!allows(url), "{url}");
        }
        assert!("https://example.com".parse::<AllowedHost>().is_err());
    }
}
