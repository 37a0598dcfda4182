//! "Did you mean".

/// The candidate that `written` is most likely a slip for: the same but for case, or a few edits away.
pub fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = match written.len() {
        0..=2 => 0,
        3..=7 => 1,
        8..=256 => 2,
        _ => return None,
    };
    let lower = written.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| *candidate != written && candidate.len().abs_diff(written.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The candidates that are fewest edits away, however many that is. Of equals, the one that starts most alike is first.
pub fn most_alike<'a>(written: &str, candidates: impl Iterator<Item = &'a str>, count: usize) -> Vec<String> {
    let rank = |candidate: &'a str| {
        let shared = written.bytes().zip(candidate.bytes()).take_while(|(one, other)| one == other).count();
        (strsim::osa_distance(written, candidate), std::cmp::Reverse((shared, candidate)))
    };
    let mut ranked: Vec<_> = candidates.filter(|candidate| candidate.len() <= 128).map(rank).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(count).map(|(_, rest)| rest.0.1.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn only_slips_get_a_suggestion() {
        let fields = ["replicas", "selector", "data"];
        assert_eq!(nearest("replcias", fields), Some("replicas"));
        assert_eq!(nearest("DATA", fields), Some("data"));
        assert_eq!(nearest("colour", fields), None);
        assert_eq!(nearest("data", fields), None);
    }
}
