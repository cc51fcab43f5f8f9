//! Reads one cell of a table.

use episcope_containers::Value;

use crate::table::Cell;

const GAPS: &[&str] = &["", "null", "none", "na", "n/a", "#n/a", "<na>", "nat", "-", "--", "—", "–"];

/// A number as a program writes it.
#[inline]
pub(super) fn plain_number(bytes: &[u8]) -> Option<f64> {
    fast_float2::parse(bytes).ok()
}

/// Reads anything but a number with a comma or with groups of digits.
pub(crate) fn parse(text: &str) -> Cell<'_> {
    let text = text.trim();
    if let Some(number) = word(text) {
        return Cell::Number(number);
    }
    if let Some(size) = accounting_negative(text) {
        return Cell::Number(-size);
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

/// A spreadsheet's `(2.5)` or `2.5-`. Python would write the tuple as `(2.5,)`.
fn accounting_negative(text: &str) -> Option<f64> {
    let size = text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'))?;
    size.starts_with(|first: char| first.is_ascii_digit()).then(|| size.parse().ok())?
}

/// Whether a row's first cell starts a comment, which a spreadsheet's `#DIV/0!` does not.
pub(super) fn is_comment(cell: &[u8]) -> bool {
    let is_error = matches!(cell, [b'#', b'A'..=b'Z', .., b'!' | b'?'] | b"#N/A");
    cell.starts_with(b"#") && !is_error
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
