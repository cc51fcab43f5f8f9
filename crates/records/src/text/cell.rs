//! Reads one cell of a table.

use episcope_formats::Value;

use crate::table::Cell;

const GAPS: &[&str] = &["", "null", "none", "na", "n/a", "#n/a", "<na>", "nat", "-", "--", "—", "–"];
const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// A number as a program writes it. Nearly every cell takes this path.
#[inline]
pub(super) fn plain_number(bytes: &[u8]) -> Option<f64> {
    short_decimal(bytes).or_else(|| std::str::from_utf8(bytes).ok()?.parse().ok())
}

/// Up to 15 digits and their power of ten are exact, so one division rounds correctly.
#[inline]
fn short_decimal(bytes: &[u8]) -> Option<f64> {
    let digits = bytes.strip_prefix(b"-").unwrap_or(bytes);
    if digits.len() > 15 || !digits.first()?.is_ascii_digit() {
        return None;
    }
    let (mut whole, mut decimals) = (0u64, None);
    for (index, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => whole = whole * 10 + u64::from(byte - b'0'),
            b'.' if decimals.is_none() => decimals = Some(digits.len() - index - 1),
            _ => return None,
        }
    }
    let size = whole as i64 as f64 / POWERS_OF_TEN[decimals.unwrap_or(0)];
    Some(if digits.len() < bytes.len() { -size } else { size })
}

/// Reads anything but a number with a comma or with groups of digits.
pub(super) fn parse(text: &str) -> Cell<'_> {
    let text = text.trim();
    if let Some(number) = word(text) {
        return Cell::Number(number);
    }
    if GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(text)) {
        return Cell::Gap;
    }
    match text.ends_with([')', ']']).then(|| python_numbers(text)).flatten().as_deref() {
        None => Cell::Text(text),
        Some([]) => Cell::Gap,
        Some(&[number]) => Cell::Number(number),
        Some(numbers) => {
            Cell::Vector(Value::List(numbers.iter().map(|&number| Value::Float(number)).collect()))
        }
    }
}

fn word(text: &str) -> Option<f64> {
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match text.parse() {
        Ok(number) => Some(number),
        _ if is_any(&["true", "np.true_", "yes", "wahr", "vrai"]) => Some(1.0),
        _ if is_any(&["false", "np.false_", "no", "falsch", "faux"]) => Some(0.0),
        _ => text.strip_prefix('−')?.parse::<f64>().ok().map(|size| -size),
    }
}

/// The numbers in the repr of a list, tuple, array, tensor or NumPy scalar.
fn python_numbers(text: &str) -> Option<Vec<f64>> {
    let is_mark = |letter: char| "()[],=".contains(letter) || letter.is_whitespace();
    let (mut numbers, mut rest) = (Vec::new(), text);
    let mut depth = 0usize;
    // The depth at which keyword arguments began. Nothing deeper is data.
    let mut keywords_at = None;
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(rest.find(is_mark).unwrap_or(rest.len()).max(first.len_utf8()));
        rest = after;
        match first {
            '(' | '[' => depth += 1,
            ')' | ']' => {
                keywords_at = keywords_at.filter(|&at| at < depth);
                depth = depth.checked_sub(1)?;
            }
            _ if keywords_at.is_some() => {}
            _ if rest.starts_with('(') && is_constructor(token) => {}
            _ if depth == 0 => return None,
            _ if is_mark(first) => {}
            _ if rest.starts_with('=') => keywords_at = Some(depth),
            _ if token == "None" => numbers.push(f64::NAN),
            _ => numbers.push(word(token)?),
        }
    }
    (depth == 0).then_some(numbers)
}

fn is_constructor(name: &str) -> bool {
    ["np.", "numpy.", "torch.", "tf."].iter().any(|module| name.starts_with(module))
        || ["tensor", "array", "Array", "DeviceArray"].contains(&name)
}
