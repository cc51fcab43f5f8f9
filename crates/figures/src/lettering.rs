//! How much room text takes, without knowing the font.

pub(crate) const USUAL_SIZE: f64 = 11.0;

/// In the wider of the usual fonts.
fn letter_width(letter: char) -> f64 {
    let ems = match letter {
        'i' | 'j' | 'l' | ' ' | '.' | ',' | ':' | ';' | '\'' | '/' | '-' => 0.32,
        'f' | 'r' | 't' | 'I' | '(' | ')' => 0.43,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.95,
        'a'..='z' | '0'..='9' | '_' => 0.6,
        ..'\u{400}' => 0.78,
        _ => 1.05,
    };
    ems * USUAL_SIZE
}

/// At the usual size.
pub(crate) fn text_width(text: &str) -> f64 {
    text.chars().map(letter_width).sum()
}

/// How many bytes of these letters fit.
fn fitting(letters: &mut dyn Iterator<Item = char>, mut room: f64) -> usize {
    let fits = |letter: &char| {
        room -= letter_width(*letter);
        room >= 0.0
    };
    letters.take_while(fits).map(char::len_utf8).sum()
}

/// Names tend to differ at either end, so it is the middle that goes.
pub(crate) fn elided(text: &str, room: f64) -> String {
    if text_width(text) <= room {
        return text.into();
    }
    let half = (room - letter_width('…')) / 2.0;
    let (start, end) = (fitting(&mut text.chars(), half), fitting(&mut text.chars().rev(), half));
    format!("{}…{}", &text[..start], &text[text.len() - end..])
}

/// Breaks lines after a space or separator where there is one. The last of `most` lines takes all that is left.
pub(crate) fn wrapped(text: &str, room: f64, most: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text.trim());
    while text_width(rest) > room && lines.len() + 1 < most {
        let end = fitting(&mut rest.chars(), room);
        let end = rest[..end].rfind([' ', '/', '_']).map_or(end, |at| at + 1);
        lines.push(rest[..end].trim_end().into());
        rest = rest[end..].trim_start();
    }
    lines.extend((!rest.is_empty()).then(|| elided(rest, room)));
    lines
}
