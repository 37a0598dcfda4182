//! Label selectors: the text form of `kubectl -l`, and matching the structured form against labels.

use crate::yaml::Node;

/// Whether a `LabelSelector` (`matchLabels` and `matchExpressions`) selects a map of labels.
pub fn matches(selector: Node<'_>, labels: Option<Node<'_>>) -> bool {
    matches_with(selector, |key| labels?.get(key).map(|value| value.as_str().unwrap_or_default()))
}

/// [`matches`] for labels that no node holds. An empty selector selects everything.
pub fn matches_with<'a>(selector: Node<'_>, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    let mut pairs = selector.get("matchLabels").into_iter().flat_map(Node::entries);
    let mut expressions = selector.get("matchExpressions").into_iter().flat_map(Node::items);
    pairs.all(|(key, value)| label(key) == Some(value.as_str().unwrap_or_default()))
        && expressions.all(|expression| {
            let found = label(expression.str_at("key"));
            let mut values = expression.get("values").into_iter().flat_map(Node::items);
            let is_listed = found.is_some() && values.any(|value| value.as_str() == found);
            match expression.str_at("operator") {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "Exists" => found.is_some(),
                "DoesNotExist" => found.is_none(),
                _ => false,
            }
        })
}
