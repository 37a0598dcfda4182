//! The values that expressions compute with, and the ways in which they fail.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

use chrono::{DateTime, FixedOffset};
use ipnet::IpNet;

use crate::text::budget::{Bounds, Budget, Exceeded};
use crate::text::syntax::quantity::Quantity;

/// Why an expression has no value. Messages never quote data, which may be a Secret's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// It fails on the server too.
    Failed(Cow<'static, str>),
    /// Only the server can tell.
    Unknown(Cow<'static, str>),
}

impl Error {
    pub(super) const WRONG_TYPE: Self = Self::failed("an operand has the wrong type");
    pub(super) const OUT_OF_RANGE: Self = Self::failed("an index is out of range");
    pub(super) const OVERFLOW: Self = Self::failed("a number overflows");

    pub(super) const fn failed(message: &'static str) -> Self {
        Self::Failed(Cow::Borrowed(message))
    }

    pub(crate) const fn unknown(reason: &'static str) -> Self {
        Self::Unknown(Cow::Borrowed(reason))
    }
}

pub(crate) type Outcome<'a> = Result<Value<'a>, Error>;

impl From<Exceeded> for Error {
    fn from(_: Exceeded) -> Self {
        Self::unknown("it takes more work than the bound on CEL allows")
    }
}

/// The budget for all the expressions that run on one object, which is written in `object_bytes`. A step is about one
/// node of an expression, one item of a list or sixteen bytes of text.
///
/// The server allows ten million similar steps. A small object gets fewer here, so that the time for many objects
/// follows their total size.
pub(crate) fn budget(object_bytes: usize) -> Budget {
    let steps = object_bytes.saturating_mul(1_000).saturating_add(500_000).min(10_000_000);
    Budget::new(Bounds { steps, bytes: 16 << 20, depth: 600 })
}

/// The type of a value, without that of its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Not known before evaluation.
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    List,
    Map,
    Object,
    Optional,
    Duration,
    Timestamp,
    Type,
    Url,
    Quantity,
    Ip,
    Cidr,
    Semver,
    Format,
}

impl Kind {
    /// The type of this name, if an expression can name it.
    pub(super) fn named(name: &str) -> Option<Self> {
        use Kind::*;
        let nameable =
            [Null, Bool, Int, Uint, Double, String, Bytes, List, Map, Optional, Duration, Timestamp, Type, Ip, Cidr];
        nameable.into_iter().find(|kind| kind.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dyn => "dyn",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::List => "list",
            Self::Map => "map",
            Self::Object => "object",
            Self::Optional => "optional_type",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::Type => "type",
            Self::Url => "URL",
            Self::Quantity => "Quantity",
            Self::Ip => "net.IP",
            Self::Cidr => "net.CIDR",
            Self::Semver => "Semver",
            Self::Format => "Format",
        }
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Uint | Self::Double)
    }

    pub(super) fn is_ordered(self) -> bool {
        self.is_number() || matches!(self, Self::Bool | Self::String | Self::Bytes | Self::Duration | Self::Timestamp)
    }
}

/// Text that is cheap to clone, whether it comes from a document or was computed.
#[derive(Clone, Debug)]
pub(crate) enum SharedStr<'a> {
    Borrowed(&'a str),
    Computed(Rc<str>),
}

impl Deref for SharedStr<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Computed(text) => text,
        }
    }
}

impl PartialEq for SharedStr<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for SharedStr<'_> {}

impl PartialOrd for SharedStr<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for SharedStr<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(&**other)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key<'a> {
    Bool(bool),
    Int(i128),
    String(SharedStr<'a>),
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(SharedStr::Borrowed(text))
    }
}

pub(crate) type Entries<'a> = BTreeMap<Key<'a>, Value<'a>>;

/// What equality and `+` mean for a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Significant,
    /// A list of type `set` or `map`.
    Ignored,
}

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(SharedStr<'a>),
    Bytes(Rc<[u8]>),
    List(Rc<[Value<'a>]>, Order),
    Map(Rc<Entries<'a>>),
    /// An object with declared fields, whose names an expression writes escaped.
    Object(Rc<Entries<'a>>),
    Optional(Option<Rc<Value<'a>>>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(DateTime<FixedOffset>),
    Type(Kind),
    Url(SharedStr<'a>),
    Quantity(Quantity),
    Ip(IpAddr),
    Cidr(IpNet),
    Semver(Rc<semver::Version>),
    Format(&'static str),
    /// Stands where a value could not be had, and fails only what reads it.
    Error(Rc<Error>),
}

impl<'a> Value<'a> {
    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect(), Order::Significant)
    }

    pub(crate) fn map(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(Rc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    pub(crate) fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub(crate) fn computed(text: &str) -> Self {
        Self::String(SharedStr::Computed(text.into()))
    }

    /// Sets an entry of a map, if the maps on the way to it are there.
    pub(crate) fn set(&mut self, keys: &[&'a str], value: Self) {
        let Self::Map(entries) = self else { return };
        match keys {
            [] => {}
            [key] => _ = Rc::make_mut(entries).insert(Key::from(*key), value),
            [key, rest @ ..] => {
                if let Some(inner) = Rc::make_mut(entries).get_mut(&Key::from(*key)) {
                    inner.set(rest, value);
                }
            }
        }
    }

    pub(super) fn count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) => Kind::Int,
            Self::Uint(_) => Kind::Uint,
            Self::Double(_) => Kind::Double,
            Self::String(_) => Kind::String,
            Self::Bytes(_) => Kind::Bytes,
            Self::List(..) => Kind::List,
            Self::Map(_) | Self::Object(_) => Kind::Map,
            Self::Optional(_) => Kind::Optional,
            Self::Duration(_) => Kind::Duration,
            Self::Timestamp(_) => Kind::Timestamp,
            Self::Type(_) => Kind::Type,
            Self::Url(_) => Kind::Url,
            Self::Quantity(_) => Kind::Quantity,
            Self::Ip(_) => Kind::Ip,
            Self::Cidr(_) => Kind::Cidr,
            Self::Semver(_) => Kind::Semver,
            Self::Format(_) => Kind::Format,
            Self::Error(_) => Kind::Dyn,
        }
    }

    /// The value, or the error that stands in its place.
    pub(super) fn read(&self) -> Outcome<'a> {
        match self {
            Self::Error(error) => Err((**error).clone()),
            value => Ok(value.clone()),
        }
    }

    pub(crate) fn to_bool(&self) -> Result<bool, Error> {
        if let Self::Bool(value) = self { Ok(*value) } else { Err(Error::WRONG_TYPE) }
    }

    pub(crate) fn to_str(&self) -> Result<&str, Error> {
        if let Self::String(text) = self { Ok(text) } else { Err(Error::WRONG_TYPE) }
    }

    /// A whole number, whichever of the three numeric types holds it.
    pub(super) fn whole(&self) -> Option<i128> {
        match *self {
            Self::Int(number) => Some(number.into()),
            Self::Uint(number) => Some(number.into()),
            Self::Double(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        }
    }

    /// The value as a map's key. The budget pays for comparing it with other keys.
    pub(super) fn to_key(&self, budget: &Budget) -> Result<Key<'a>, Error> {
        budget.spend(self.extent() / 16)?;
        match self {
            Self::Bool(value) => Ok(Key::Bool(*value)),
            Self::String(text) => Ok(Key::String(text.clone())),
            number => number.whole().map(Key::Int).ok_or(Error::WRONG_TYPE),
        }
    }

    /// Pays for a walk over all of it. Success also proves that it is safe to recurse into.
    pub(super) fn pay_for_walk(&self, budget: &Budget) -> Result<(), Exceeded> {
        let _level = budget.descend()?;
        budget.spend(1)?;
        match self {
            Self::List(items, _) => items.iter().try_for_each(|item| item.pay_for_walk(budget)),
            Self::Map(entries) | Self::Object(entries) => entries.values().try_for_each(|it| it.pay_for_walk(budget)),
            Self::Optional(Some(inner)) => inner.pay_for_walk(budget),
            _ => Ok(()),
        }
    }

    /// The number of bytes or items directly in the value.
    pub(super) fn extent(&self) -> usize {
        match self {
            Self::String(text) | Self::Url(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Semver(version) => version.pre.len(),
            Self::List(items, _) => items.len(),
            Self::Map(entries) | Self::Object(entries) => entries.len(),
            _ => 0,
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(SharedStr::Borrowed(text))
    }
}

impl<'a> From<&'a serde_json::Value> for Value<'a> {
    fn from(json: &'a serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| Self::Double(number.as_f64().unwrap_or_default()), Self::Int)
            }
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items.iter().map(Self::from)),
            Json::Object(entries) => Self::map(entries.iter().map(|(key, value)| (key.as_str(), value.into()))),
        }
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<Error> for Value<'_> {
    fn from(error: Error) -> Self {
        Self::Error(Rc::new(error))
    }
}

impl<'a> From<&Key<'a>> for Value<'a> {
    fn from(key: &Key<'a>) -> Self {
        match key {
            Key::Bool(value) => Self::Bool(*value),
            Key::Int(number) => i64::try_from(*number).map_or(Self::Uint(*number as u64), Self::Int),
            Key::String(text) => Self::String(text.clone()),
        }
    }
}
