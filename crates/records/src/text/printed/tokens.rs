//! Cuts a printed line into words, numbers and marks.

use crate::table::Cell;
use crate::text::cell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Number(f64),
    /// Joins a label to its value, as `:`, `=` and `->` do.
    Link,
    /// Ends a label, as a comma does. Paths, addresses and lists count as this, so that they are in no name.
    Break,
    /// A date or a time of day.
    Clock,
}

const UNITS: &[&str] = &["", "s", "ms", "sec", "secs", "fps", "x", "mb", "gb"];
const LONGEST_GROUP: usize = 80;

/// Without colours, and without a progress bar that was drawn before the text.
pub(super) fn plain(line: &str) -> String {
    let mut pieces = line.split('\x1b');
    let first = pieces.next().unwrap_or_default();
    let codeless = pieces
        .map(|piece| piece.split_once(|letter: char| letter.is_ascii_alphabetic()).unwrap_or_default().1);
    let line: String = std::iter::once(first).chain(codeless).collect();
    match line.rfind("it/s").max(line.rfind("s/it")).filter(|_| line.contains(['|', '['])) {
        Some(rate) if line[..rate].contains('[') => line[rate..].split_once(']').unwrap_or_default().1.into(),
        _ => line,
    }
}

pub(super) fn tokens(line: &str, has_decimal_commas: bool) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), line);
    while let Some(first) = rest.chars().next() {
        let follows_text = line[..line.len() - rest.len()].ends_with(char::is_alphanumeric);
        let (token, len) = match first {
            _ if first.is_alphabetic() || first == '_' => word(rest),
            '0'..='9' => number(rest, has_decimal_commas),
            '-' | '−' | '+' | '.' if !follows_text && starts_number(rest) => {
                number(rest, has_decimal_commas)
            }
            '/' | '\\' | '~' if rest[1..].starts_with(|next: char| next.is_alphabetic() || next == '/') => {
                (Some(Token::Break), rest.find(char::is_whitespace).unwrap_or(rest.len()))
            }
            '±' => spread(rest, first.len_utf8()),
            '+' if rest.starts_with("+/-") => spread(rest, 3),
            '+' if rest.starts_with("+-") => spread(rest, 2),
            '-' if rest.starts_with("->") => (Some(Token::Link), 2),
            '-' if rest.strip_prefix("- ").is_some_and(starts_number) => (Some(Token::Link), 1),
            '-' if rest.starts_with("-inf") => (Some(Token::Number(f64::NAN)), 4),
            '[' if tokens.last().is_some_and(|last| matches!(last, Token::Word(_) | Token::Link)) => {
                group(rest)
                    .and_then(|text| Some((Some(python_value(text)?), text.len())))
                    .unwrap_or((None, 1))
            }
            '(' if matches!(tokens.last(), Some(Token::Word(_))) => qualifier(rest).unwrap_or((None, 1)),
            ':' | '=' | '：' | '→' => (Some(Token::Link), first.len_utf8()),
            ' ' | '\t' | '#' | '(' | '[' | '\'' | '"' | '>' | '%' | '\u{a0}' => (None, first.len_utf8()),
            '.' if rest[1..].trim_start().starts_with(|next: char| next.is_ascii_digit() || next == ':') => {
                (None, 1)
            }
            '*' if matches!(tokens.last(), Some(Token::Word(_))) => (None, 1),
            _ => (Some(Token::Break), first.len_utf8()),
        };
        tokens.extend(token);
        rest = &rest[len..];
    }
    tokens
}

/// A token, if the text is worth one, and the bytes that it takes.
type Scanned<'a> = (Option<Token<'a>>, usize);

fn starts_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    unsigned.strip_prefix('.').unwrap_or(unsigned).starts_with(|first: char| first.is_ascii_digit())
}

fn span(text: &str, belongs: &dyn Fn(char) -> bool) -> usize {
    text.find(|letter| !belongs(letter)).unwrap_or(text.len())
}

fn digits(text: &str) -> usize {
    span(text, &|letter| letter.is_ascii_digit())
}

/// The bracket that the text starts with, up to the one that closes it.
fn group(text: &str) -> Option<&str> {
    let mut depth = 0;
    let (end, _) = text.bytes().take(LONGEST_GROUP).enumerate().find(|(_, byte)| {
        depth += i32::from(b"([".contains(byte)) - i32::from(b")]".contains(byte));
        depth == 0
    })?;
    text.get(..=end).filter(|_| end > 0)
}

fn python_value(text: &str) -> Option<Token<'static>> {
    match cell::parse(text) {
        Cell::Number(number) => Some(Token::Number(number)),
        Cell::Vector(_) => Some(Token::Break),
        Cell::Gap | Cell::Text(_) => None,
    }
}

/// As in `Average reward (last 100): 3`.
fn qualifier(text: &str) -> Option<Scanned<'_>> {
    let own = group(text).filter(|own| !own.contains([':', '=', '/', '\\', '@', ',']))?;
    let after = text[own.len()..].trim_start();
    (after.starts_with([':', '=']) || starts_number(after)).then_some((Some(Token::Word(own)), own.len()))
}

/// The number after `±` is left out.
fn spread(text: &str, mark: usize) -> Scanned<'_> {
    let after = text[mark..].trim_start();
    let len = if starts_number(after) { number(after, false).1 } else { 0 };
    (None, text.len() - after.len() + len)
}

fn word(text: &str) -> Scanned<'_> {
    let mut len = 0;
    loop {
        len += span(&text[len..], &|letter| letter.is_alphanumeric() || letter == '_');
        let mut next = text[len..].chars();
        match (next.next(), next.next()) {
            (Some('/' | '\\' | '@'), Some(after)) if after.is_alphanumeric() => len += 1,
            (Some('-' | '.'), Some(after)) if after.is_alphabetic() => len += 1,
            _ => break,
        }
    }
    let (own, rest) = text.split_at(len);
    let call =
        rest.starts_with('(').then(|| group(rest)).flatten().map(|arguments| &text[..len + arguments.len()]);
    if let Some((value, call)) = call.and_then(|call| Some((python_value(call)?, call))) {
        return (Some(value), call.len());
    }
    let is_address = own.split_once('@').is_some_and(|(_, host)| digits(host) < host.len());
    match own.to_ascii_lowercase().as_str() {
        _ if is_address || own.contains('\\') || own.matches('/').count() > 2 => (Some(Token::Break), len),
        "nan" | "inf" | "none" => (Some(Token::Number(f64::NAN)), len),
        // As in `Episode3/500`.
        lower => {
            let start = ["episode", "ep"]
                .into_iter()
                .find(|start| lower.strip_prefix(start).is_some_and(|rest| digits(rest) > 0));
            let own = &own[..start.map_or(len, str::len)];
            (Some(Token::Word(own)), own.len())
        }
    }
}

fn clock(text: &str) -> Option<Scanned<'_>> {
    let own = &text[..span(text, &|letter| letter.is_ascii_digit() || ":-/.,TZ+_".contains(letter))];
    let has_two = |mark: char| own.split(mark).take(3).filter(|part| digits(part) > 0).count() == 3;
    let follows = own[digits(own)..].chars().next().filter(|mark| ":-/".contains(*mark));
    follows.is_some_and(has_two).then_some((Some(Token::Clock), own.len()))
}

fn number(text: &str, has_decimal_commas: bool) -> Scanned<'_> {
    if let Some(clock) = clock(text).filter(|_| digits(text) > 0) {
        return clock;
    }
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let mut rest = &unsigned[digits(unsigned)..];
    let after = |rest: &str, mark: char| rest.strip_prefix(mark).map(digits);
    while !has_decimal_commas && [',', '_'].iter().any(|&mark| after(rest, mark) == Some(3)) {
        rest = &rest[4..];
    }
    let fraction = after(rest, '.').or(after(rest, ',').filter(|&len| has_decimal_commas && len > 0));
    rest = &rest[fraction.map_or(0, |len| len + 1)..];
    if let Some(exponent) =
        rest.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['-', '+']).unwrap_or(rest))
        && digits(exponent) > 0
    {
        rest = &exponent[digits(exponent)..];
    }
    let written = text[..text.len() - rest.len()].replace('−', "-").replace('_', "");
    let value =
        written.replace(',', if has_decimal_commas { "." } else { "" }).parse::<f64>().unwrap_or(f64::NAN);
    // As in `100-episode average`.
    if rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic)) {
        let len = text.len() - rest.len() + 1 + span(&rest[1..], &char::is_alphabetic);
        return (Some(Token::Word(&text[..len])), len);
    }
    let is_address = rest.strip_prefix('.').is_some_and(|rest| digits(rest) > 0);
    let (unit, rest) =
        rest.split_at(span(rest, &|letter| letter.is_ascii_alphanumeric() || (is_address && letter == '.')));
    let token = match unit {
        "k" | "K" => Token::Number(value * 1e3),
        "M" => Token::Number(value * 1e6),
        _ if UNITS.iter().any(|known| known.eq_ignore_ascii_case(unit)) => Token::Number(value),
        _ => Token::Break,
    };
    // The total in `3/500` and `3 of 500`.
    let total = ["/", "of ", "out of "]
        .iter()
        .find_map(|mark| rest.trim_start().strip_prefix(mark))
        .map(str::trim_start);
    let rest = match total.filter(|total| digits(total) > 0) {
        Some(total) => {
            let len = span(total, &|letter| letter.is_ascii_alphanumeric() || letter == ',' || letter == '.');
            &total[total[..len].find(',').filter(|&comma| digits(&total[comma + 1..]) != 3).unwrap_or(len)..]
        }
        None => rest,
    };
    (Some(token), text.len() - rest.len())
}
