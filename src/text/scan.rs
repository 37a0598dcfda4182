//! Comparing and searching short text, for which a call into the C library costs more than the work.

const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGH_BITS: u64 = ONES << 7;

#[inline(always)]
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }
    a.len() == b.len()
        && match a.len() {
            4..8 => ends::<4>(a, b),
            8..=16 => ends::<8>(a, b),
            _ => a == b,
        }
}

/// As `str::split_once`, for an ASCII separator.
#[inline]
pub fn split_once(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = find(text.as_bytes(), 0, separator)?;
    Some((&text[..at], &text[at + 1..]))
}

/// The position of the first byte that is below `limit` or is `wanted`. Eight are tested at a time.
#[inline]
pub fn find(bytes: &[u8], limit: u8, wanted: u8) -> Option<usize> {
    // Subtracting sets the high bit of the first byte that is too small, and of none before it.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & HIGH_BITS;
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, limit) | below(word ^ (ONES * u64::from(wanted)), 1);
        if found != 0 {
            return Some(number * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    rest.iter().position(|&byte| byte < limit || byte == wanted).map(|at| words.len() * 8 + at)
}

#[inline]
pub fn leading_spaces(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let others = u64::from_le_bytes(*word) ^ (ONES * u64::from(b' '));
        if others != 0 {
            return number * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| byte == b' ').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_at_any_place_is_told_apart() {
        for length in 1..=20 {
            for (at, byte) in (0..length).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let with = |filler| (0..length).map(|it| if it == at { byte } else { filler }).collect::<Vec<u8>>();
                assert_eq!(is_same(&with(b'a'), &vec![b'a'; length]), byte == b'a');
                assert_eq!(find(&with(0xc3), b'$', b':'), (byte < b'$' || byte == b':').then_some(at));
                assert_eq!(find(&with(b'a'), 0, b'/'), (byte == b'/').then_some(at));
                assert_eq!(leading_spaces(&with(b' ')), if byte == b' ' { length } else { at });
            }
        }
    }
}
