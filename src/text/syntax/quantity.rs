//! Resource quantities such as `250m` and `1.5Gi`, read and compared exactly.

use super::go::{split_digits, split_sign};

const NANO: i128 = 1_000_000_000;
const MILLI: i128 = 1_000_000;

/// A quantity in billionths, the finest step that Kubernetes keeps.
/// Amounts beyond 10^29 saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub const fn from_int(value: i64) -> Self {
        Self(value as i128 * NANO)
    }

    /// Reads the API's notation: a signed decimal, then an SI suffix, a binary suffix or an
    /// exponent. As in Kubernetes, the digits may be missing (`Mi` is zero); white space may not
    /// surround the text, though the server trims it from a field before it gets here.
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let (negative, unsigned) = split_sign(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (power_of_two, power_of_ten) = multiplier(suffix)?;

        // Digits past the 19th only decide the rounding. That leaves room for a factor of 2^60.
        let (mut mantissa, mut inexact) = (0_i128, false);
        let mut exponent = power_of_ten + 9 - fraction.len() as i64;
        for digit in whole.bytes().chain(fraction.bytes()) {
            if mantissa < 10_i128.pow(19) {
                mantissa = mantissa * 10 + i128::from(digit - b'0');
            } else {
                exponent += 1;
                inexact |= digit != b'0';
            }
        }
        let mut nanos = scale_up(mantissa << power_of_two, exponent, inexact);
        if power_of_two > 0 {
            nanos = nanos.min(Self::from_int(i64::MAX).0);
        }
        Some(Self(if negative { -nanos } else { nanos }))
    }

    /// The amount in thousandths, rounded away from zero as the server does before it validates.
    pub fn millis(self) -> i128 {
        divide_away_from_zero(self.0, MILLI)
    }

    /// The amount in whole units, rounded away from zero.
    pub fn units(self) -> i128 {
        divide_away_from_zero(self.0, NANO)
    }

    /// The exact amount, if it is a whole number that fits.
    pub fn as_int(self) -> Option<i64> {
        (self.0 % NANO == 0).then(|| i64::try_from(self.0 / NANO).ok())?
    }

    pub fn as_float(self) -> f64 {
        self.0 as f64 / NANO as f64
    }

    /// The amount that the server stores for an entry of a resource list.
    pub fn rounded_to_millis(self) -> Self {
        Self(self.millis().saturating_mul(MILLI))
    }
}

impl std::ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// The powers of two and of ten that a suffix stands for.
fn multiplier(suffix: &str) -> Option<(u32, i64)> {
    Some(match suffix {
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => {
            let exponent: i64 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
            (0, exponent.clamp(i32::MIN.into(), i32::MAX.into()))
        }
    })
}

/// `mantissa * 10^exponent`, rounded up. `inexact` says that the mantissa lost non-zero digits.
fn scale_up(mantissa: i128, exponent: i64, inexact: bool) -> i128 {
    let power = u32::try_from(exponent.unsigned_abs()).ok();
    let factor = power.map_or(i128::MAX, |power| 10_i128.saturating_pow(power));
    if exponent >= 0 {
        mantissa.saturating_mul(factor)
    } else {
        mantissa / factor + i128::from(inexact || mantissa % factor != 0)
    }
}

fn divide_away_from_zero(value: i128, divisor: i128) -> i128 {
    value / divisor + (value % divisor).signum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        Quantity::parse(text).unwrap_or_else(|| panic!("{text} is a quantity"))
    }

    #[test]
    fn notations_agree() {
        for (left, right) in [
            ("1Ki", "1024"),
            ("1.5Gi", "1610612736"),
            ("250m", ".25"),
            ("1e3", "1k"),
            ("1E-3", "1m"),
            ("1E", "1e+18"),
            ("+5.", "005"),
            ("Mi", "0"),
            ("0.0000000001", "1n"),
            ("1.00000000000000000000001", "1000000001n"),
            ("100Ei", "9223372036854775807"),
        ] {
            assert_eq!(quantity(left), quantity(right), "{left} = {right}");
        }
    }

    #[test]
    fn order_is_exact() {
        let rising = ["-1", "0", "1e-999", "1m", "1G", "1Gi", "1073741824001m", "1e999"];
        assert!(rising.map(quantity).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn refuses_other_suffixes() {
        for text in ["", "1GB", "1MiB", "1K", "1mi", "1 Gi", "1e", "1e1.5", "1.2.3", "--1", "é"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    #[test]
    fn rounds_away_from_zero() {
        assert_eq!(quantity("100u").millis(), 1);
        assert_eq!(quantity("-1500m").units(), -2);
        assert_eq!(quantity("1500m").as_int(), None);
        assert_eq!((quantity("1500m") + quantity("0.5")).as_int(), Some(2));
    }
}
