//! URLs, IP addresses and networks.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::rc::Rc;

use ipnet::IpNet;

use super::overload::Returns::Is;
use super::overload::{Arguments, BOOL, INT, Overload, STRING, TEXT, function, method};
use crate::kubernetes::schema::cel::value::Kind::{self, Cidr, Ip, Map};
use crate::kubernetes::schema::cel::value::{Error, Key, Outcome, SharedStr, Value};
use crate::text::syntax::names::{is_link_local, is_link_local_multicast};
use crate::text::syntax::url::{self, Url};

const URL: Kind = Kind::Url;
const NOT_A_URL: Error = Error::failed("a value is not a URL");

pub(super) const ALL: &[Overload] = &[
    function("isURL", &[TEXT], BOOL, |a| Ok(Url::parse_request(a.text(0)?).is_some().into())),
    function("url", &[TEXT], Is(URL), |a| {
        let text = a.text(0)?;
        Url::parse_request(text).map(|_| Value::Url(SharedStr::Computed(text.into()))).ok_or(NOT_A_URL)
    }),
    method("getScheme", &[URL], STRING, |a| Ok(Value::computed(&to_url(a)?.scheme.to_ascii_lowercase()))),
    method("getHost", &[URL], STRING, |a| Ok(Value::computed(to_url(a)?.host))),
    method("getHostname", &[URL], STRING, |a| Ok(Value::computed(to_url(a)?.hostname()))),
    method("getPort", &[URL], STRING, |a| Ok(Value::computed(to_url(a)?.port()))),
    method("getEscapedPath", &[URL], STRING, escaped_path),
    method("getQuery", &[URL], Is(Map), query),
    function("ip", &[TEXT], Is(Ip), |a| address(a, 0).map(Value::Ip)).since(31),
    function("isIP", &[TEXT], BOOL, |a| Ok(address(a, 0).is_ok().into())).since(31),
    function("ip.isCanonical", &[TEXT], BOOL, |a| Ok((address(a, 0)?.to_string() == a.text(0)?).into())).since(31),
    method("family", &[Ip], INT, |a| Ok(Value::Int(if address(a, 0)?.is_ipv4() { 4 } else { 6 }))),
    method("isUnspecified", &[Ip], BOOL, |a| Ok(address(a, 0)?.is_unspecified().into())),
    method("isLoopback", &[Ip], BOOL, |a| Ok(address(a, 0)?.is_loopback().into())),
    method("isLinkLocalUnicast", &[Ip], BOOL, |a| Ok(is_link_local(address(a, 0)?).into())),
    method("isLinkLocalMulticast", &[Ip], BOOL, |a| Ok(is_link_local_multicast(address(a, 0)?).into())),
    method("isGlobalUnicast", &[Ip], BOOL, |a| Ok(is_global_unicast(address(a, 0)?).into())),
    function("cidr", &[TEXT], Is(Cidr), |a| network(a, 0).map(Value::Cidr)).since(31),
    function("isCIDR", &[TEXT], BOOL, |a| Ok(network(a, 0).is_ok().into())).since(31),
    method("containsIP", &[Cidr, TEXT], BOOL, contains_address),
    method("containsIP", &[Cidr, Ip], BOOL, contains_address),
    method("containsCIDR", &[Cidr, TEXT], BOOL, contains_network),
    method("containsCIDR", &[Cidr, Cidr], BOOL, contains_network),
    method("ip", &[Cidr], Is(Ip), |a| Ok(Value::Ip(network(a, 0)?.addr()))),
    method("masked", &[Cidr], Is(Cidr), |a| Ok(Value::Cidr(network(a, 0)?.trunc()))),
    method("prefixLength", &[Cidr], INT, |a| Ok(Value::Int(network(a, 0)?.prefix_len().into()))),
];

fn to_url<'r>(arguments: &Arguments<'_, 'r>) -> Result<Url<'r>, Error> {
    let Value::Url(text) = &arguments.values[0] else { return Err(Error::WRONG_TYPE) };
    Url::parse(text).ok_or(NOT_A_URL)
}

fn escaped_path<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(Value::computed(&url::escape(to_url(arguments)?.path, b"-_.~!$&'()*+,/:;=@[]%")))
}

fn query<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let decode = |text: &str| url::unescape(&text.replace('+', " "));
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in to_url(arguments)?.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        arguments.budget.spend(1)?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let Some((key, value)) = decode(key).zip(decode(value)) {
            values.entry(Key::String(SharedStr::Computed(key.into()))).or_default().push(Value::computed(&value));
        }
    }
    Ok(Value::Map(Rc::new(values.into_iter().map(|(key, values)| (key, Value::list(values))).collect())))
}

/// Stricter than elsewhere in Kubernetes: no leading zeros, and no IPv4 inside IPv6.
fn parse_address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn address(arguments: &Arguments, position: usize) -> Result<IpAddr, Error> {
    match arguments.values[position] {
        Value::Ip(address) => Ok(address),
        _ => parse_address(arguments.text(position)?).ok_or(Error::failed("a value is not an IP address")),
    }
}

fn network(arguments: &Arguments, position: usize) -> Result<IpNet, Error> {
    if let Value::Cidr(network) = arguments.values[position] {
        return Ok(network);
    }
    let network = arguments.text(position)?.split_once('/').and_then(|(address, written)| {
        let bits = written.parse().ok().filter(|bits: &u8| bits.to_string() == written)?;
        IpNet::new(parse_address(address)?, bits).ok()
    });
    network.ok_or(Error::failed("a value is not a CIDR"))
}

fn contains_address<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(network(arguments, 0)?.contains(&address(arguments, 1)?).into())
}

fn contains_network<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(network(arguments, 0)?.contains(&network(arguments, 1)?).into())
}

fn is_global_unicast(address: IpAddr) -> bool {
    let is_special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
    !is_special && !is_link_local(address) && address != Ipv4Addr::BROADCAST
}
