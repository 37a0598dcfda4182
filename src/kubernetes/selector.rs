//! Which labels a selector selects.

use crate::text::yaml::Node;

/// Whether a `LabelSelector` (`matchLabels` and `matchExpressions`) selects a map of labels.
pub fn matches(selector: Node<'_>, labels: Option<Node<'_>>) -> bool {
    matches_with(selector, |key| labels?.get(key).map(|value| value.as_str().unwrap_or_default()))
}

/// [`matches`] for labels that no node holds. An empty selector selects everything.
pub fn matches_with<'a>(selector: Node<'_>, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    let mut pairs = selector.get("matchLabels").into_iter().flat_map(Node::entries);
    pairs.all(|(key, value)| label(key) == Some(value.as_str().unwrap_or_default()))
        && selector
            .items_at("matchExpressions")
            .all(|expression| satisfies(expression, label(expression.str_at("key"))))
}

/// The labels that a selector looks at.
pub fn keys(selector: Node<'_>) -> impl Iterator<Item = &str> {
    let labelled = selector.get("matchLabels").into_iter().flat_map(Node::entries).map(|(key, _)| key);
    labelled.chain(selector.items_at("matchExpressions").map(|term| term.str_at("key")))
}

/// The labels without which a selector selects nothing, each with the values that it may have.
pub fn demands(selector: Node<'_>) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let lists = selector.items_at("matchExpressions").filter(|term| term.str_at("operator") == "In");
    let lists = lists
        .map(|term| (term.str_at("key"), term.items_at("values").map(|it| it.as_str().unwrap_or_default()).collect()));
    pairs(selector.get("matchLabels")).map(|(key, value)| (key, vec![value])).chain(lists)
}

/// The entries of a map of labels.
pub fn pairs(labels: Option<Node<'_>>) -> impl Iterator<Item = (&str, &str)> {
    labels.into_iter().flat_map(Node::entries).map(|(key, value)| (key, value.as_str().unwrap_or_default()))
}

/// Whether the value of a label, or its absence, satisfies an item of `matchExpressions` on that label.
pub fn satisfies(expression: Node<'_>, found: Option<&str>) -> bool {
    let is_listed = expression.items_at("values").any(|value| Some(value.as_str().unwrap_or_default()) == found);
    match expression.str_at("operator") {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => found.is_some(),
        "DoesNotExist" => found.is_none(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::matches;
    use crate::text::yaml::parse_str;

    #[test]
    fn every_part_of_a_structured_selector_must_hold() {
        let labels = parse_str("{app: web, tier: front}").unwrap();
        let selectors = [
            ("{}", true),
            ("{matchLabels: {app: web}}", true),
            ("{matchLabels: {app: web, tier: back}}", false),
            ("{matchExpressions: [{key: app, operator: In, values: [db, web]}]}", true),
            ("{matchExpressions: [{key: app, operator: NotIn, values: [web]}]}", false),
            ("{matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}", true),
            ("{matchExpressions: [{key: zone, operator: Exists}]}", false),
            ("{matchLabels: {app: web}, matchExpressions: [{key: tier, operator: DoesNotExist}]}", false),
        ];
        for (selector, expected) in selectors {
            assert_eq!(matches(parse_str(selector).unwrap().root(), Some(labels.root())), expected, "{selector}");
        }
    }
}
