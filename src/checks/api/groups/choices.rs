//! Fields that choose: lists with a wildcard, and unions with a tag.

use crate::checks::Cursor;
use crate::checks::api::CONFLICT;

pub fn has_wildcard(list: Cursor<'_>) -> bool {
    list.items().any(|item| item.text() == "*")
}

/// A list in which `*` has to stand alone. Returns the items that are left to check.
pub fn wildcard_or_items(list: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    let is_wild = has_wildcard(list);
    if is_wild && list.len() > 1 {
        list.refuse(&CONFLICT, format!("{} has more beside \"*\"", list.name()), "keep either \"*\" or the rest");
    }
    list.items().take(if is_wild { 0 } else { list.len() })
}

/// A union whose member `tag` chooses: each pair is a value of the tag and the field that goes with it.
pub fn tagged<'a>(union: Cursor<'a>, tag: &'static str, members: &[(&str, &'static str)]) -> Option<Cursor<'a>> {
    let tag = union.at(tag).required().passed()?;
    let Some(&(chosen, member)) = members.iter().find(|(value, _)| *value == tag.text()) else {
        tag.if_set().one_of(&members.iter().map(|(value, _)| *value).collect::<Vec<_>>());
        return None;
    };
    for (_, other) in members.iter().filter(|(_, other)| *other != member && union.at(other).is_set()) {
        union.at(other).if_set().forbidden(&format!("when {} is {chosen}", tag.name()));
    }
    union.at(member).required().passed()
}
