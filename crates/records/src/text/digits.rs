//! Converts decimals as Python prints them while they are scanned, with the same result as `str::parse`.

const MOST_DIGITS: usize = 18;
const POWERS_OF_TEN: [f64; MOST_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];

/// The value of the decimal that `bytes` starts with, unless it needs `str::parse`, and its length.
#[inline]
pub(super) fn short_decimal(bytes: &[u8]) -> (Option<f64>, usize) {
    let mut significand = 0u64;
    let mut digits_from = |start: usize| {
        let mut end = start;
        while let Some(value) = bytes.get(end..).and_then(<[u8]>::first_chunk).and_then(eight_digits) {
            significand = significand.wrapping_mul(100_000_000).wrapping_add(value);
            end += 8;
        }
        while let Some(digit @ 0..=9) = bytes.get(end).map(|byte| byte.wrapping_sub(b'0')) {
            significand = significand.wrapping_mul(10).wrapping_add(digit.into());
            end += 1;
        }
        end - start
    };
    let sign = usize::from(bytes.first() == Some(&b'-'));
    let whole = digits_from(sign);
    let point = usize::from(bytes.get(sign + whole) == Some(&b'.'));
    let decimals = digits_from(sign + whole + point);
    let size = (1..=MOST_DIGITS)
        .contains(&(whole + decimals))
        .then(|| quotient(significand as i64, POWERS_OF_TEN[decimals]))
        .flatten();
    (size.map(|size| if sign == 1 { -size } else { size }), sign + whole + point + decimals)
}

/// Adds up neighbouring digits, then pairs, then fours, within one word.
#[inline]
fn eight_digits(bytes: &[u8; 8]) -> Option<u64> {
    let digits = u64::from_le_bytes(*bytes) ^ 0x3030_3030_3030_3030;
    if (digits | digits.wrapping_add(0x0606_0606_0606_0606)) & 0xf0f0_f0f0_f0f0_f0f0 != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

/// The correctly rounded quotient, or nothing if it is too near a tie to be sure.
#[inline]
fn quotient(significand: i64, power: f64) -> Option<f64> {
    let rounded = significand as f64;
    let estimate = rounded / power;
    if significand < 1 << 53 {
        return Some(estimate);
    }
    let (product, product_error) = exact_product(estimate, power);
    let remainder = (rounded - product) - product_error + (significand - rounded as i64) as f64;
    let correction = remainder / power;
    let (low, high) = (estimate + correction * (1.0 - 1e-9), estimate + correction * (1.0 + 1e-9));
    (low == high).then_some(low)
}

/// Dekker's product and its rounding error, as WebAssembly has no fused multiply-add.
#[inline]
fn exact_product(a: f64, b: f64) -> (f64, f64) {
    let halves = |value: f64| {
        let scaled = value * f64::from((1 << 27) + 1);
        let high = scaled - (scaled - value);
        (high, value - high)
    };
    let ((a_high, a_low), (b_high, b_low), product) = (halves(a), halves(b), a * b);
    (product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low)
}

#[cfg(test)]
mod tests {
    use super::short_decimal;

    #[test]
    fn agrees_with_the_standard_library_to_the_bit() {
        let scattered = (1..200_000u64).map(|index| {
            let digits =
                (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 10u64.pow(15 + index as u32 % 4)).to_string();
            let (whole, fraction) = digits.split_at((index / 4) as usize % digits.len());
            format!("-{whole}.{fraction}")
        });
        let ties = ["9007199254740993", "9007199254740995", "4503599627370496.5", "4503599627370497.50"];
        let mut converted = 0;
        for text in scattered.chain(ties.map(String::from)) {
            let (number, len) = short_decimal(text.as_bytes());
            assert_eq!(len, text.len());
            assert!(number.is_none() || number == text.parse().ok(), "{text}");
            converted += usize::from(number.is_some());
        }
        assert!(converted > 190_000);
    }
}
