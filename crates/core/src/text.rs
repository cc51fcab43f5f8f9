//! Numbers and names as people read them.

use std::collections::{HashMap, HashSet};

/// Lower-case letters and digits only, for comparing names however they were typed.
pub fn letters_and_digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// A message with a capital letter and a full stop, unless it starts with a name that must keep its case.
pub fn sentence(message: &str) -> String {
    let first_word = message.split(' ').next().unwrap_or_default();
    let is_plain_word = !first_word.is_empty()
        && first_word != "tract"
        && first_word.bytes().all(|byte| byte.is_ascii_lowercase());
    let (first, rest) = message.split_at(usize::from(is_plain_word));
    format!("{}{}.", first.to_ascii_uppercase(), rest.trim_end_matches('.'))
}

/// `1234567` as `1,234,567`.
pub fn grouped(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 episode`, `1,000 episodes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// A fixed number of decimals, with no sign on zero.
pub fn fixed(value: f64, decimals: usize) -> String {
    if value.abs() >= 1e12 {
        return format!("{value:.3e}");
    }
    let text = format!("{value:.decimals$}");
    match text.strip_prefix('-') {
        Some(digits) if digits.chars().all(|c| c == '0' || c == '.') => digits.to_owned(),
        _ => text,
    }
}

/// The decimals that give a value of this size `digits` significant digits.
pub fn decimals_for(magnitude: f64, digits: i32) -> usize {
    if magnitude == 0.0 || !magnitude.is_finite() {
        return 0;
    }
    (digits - 1 - magnitude.abs().log10().floor() as i32).clamp(0, 12) as usize
}

/// About five significant digits, without trailing zeros.
pub fn brief(value: f64) -> String {
    if value != 0.0 && value.abs() < 1e-4 {
        return format!("{value:.2e}");
    }
    let text = fixed(value, decimals_for(value, 5));
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

/// `9100000` as `9.1M`.
pub fn abbreviated(value: f64) -> String {
    let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, suffix) = units.into_iter().find(|(scale, _)| value.abs() >= *scale).unwrap_or((1.0, ""));
    format!("{}{suffix}", fixed(value / scale, decimals_for(value / scale, 2)))
}

/// A share as a percentage that reads 0% or 100% only when it is exactly so.
pub fn percent(share: f64) -> String {
    match share {
        0.0 => "0%".into(),
        1.0 => "100%".into(),
        _ if share < 0.0005 => "<0.1%".into(),
        _ if share >= 0.9995 => ">99.9%".into(),
        _ => format!("{:.1}%", share * 100.0),
    }
}

/// A spreadsheet would run text that starts like a formula, unless an apostrophe precedes it.
pub fn spreadsheet_safe(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a file or folder of this name is passed over. Hydra hides a run's settings, which are needed.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') && ![".", "..", ".hydra"].contains(&name)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The file name without its last extension.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// A short name for `path`: its file name, after the folder that tells it from its namesakes.
pub fn distinct_name(path: &str, all: &[&str]) -> String {
    let name = file_name(path);
    let namesakes: Vec<_> = all.iter().filter(|other| **other != path && file_name(other) == name).collect();
    if namesakes.is_empty() {
        return name.to_owned();
    }
    let is_distinct =
        |part: &&str| namesakes.iter().all(|other| !other.split('/').any(|theirs| theirs == *part));
    folder(path)
        .rsplit('/')
        .find(is_distinct)
        .filter(|part| !part.is_empty())
        .map_or_else(|| path.to_owned(), |part| format!("{part}/{name}"))
}

/// [`distinct_name`] of each, in a time that grows only with their number.
pub fn distinct_names(paths: &[&str]) -> Vec<String> {
    // How many paths have a name, and how many of those have a part.
    let mut counts = HashMap::<(&str, Option<&str>), usize>::new();
    for path in paths.iter().collect::<HashSet<_>>() {
        for part in path.split('/').map(Some).chain([None]).collect::<HashSet<_>>() {
            *counts.entry((file_name(path), part)).or_default() += 1;
        }
    }
    let named = |path: &&str| match file_name(path) {
        name if counts[&(name, None)] == 1 => name.to_owned(),
        name => (folder(path)
            .rsplit('/')
            .find(|part| counts.get(&(name, Some(*part))).is_none_or(|count| *count == 1)))
        .filter(|part| !part.is_empty())
        .map_or_else(|| path.to_string(), |part| format!("{part}/{name}")),
    };
    paths.iter().map(named).collect()
}

/// Orders names as people do: `run_2` before `run_10`.
pub fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    fn pieces(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
            let digits = &piece[piece.iter().take_while(|&&byte| byte == b'0').count()..];
            if piece[0].is_ascii_digit() { (digits.len(), digits) } else { (usize::MAX, piece) }
        })
    }
    pieces(a).cmp(pieces(b)).then(a.cmp(b))
}
