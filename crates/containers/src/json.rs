//! JSON as Python writes it.

use std::borrow::Cow;

use crate::ContainerError;

/// Parses one document. Bare `NaN`, `Infinity` and `-Infinity` become null.
pub fn parse(text: &str) -> Result<serde_json::Value, ContainerError> {
    let text = standardise(text.trim_start_matches('\u{feff}'));
    serde_json::from_str(&text).map_err(|error| explain(&error))
}

/// As [`parse`], but those words become strings, so that none passes for an absent value.
pub fn parse_keeping_words(text: &str) -> Result<serde_json::Value, ContainerError> {
    parse(&replace_words(text, &|word| format!("\"{word}\"")))
}

pub fn explain(error: &serde_json::Error) -> ContainerError {
    if error.is_eof() {
        ContainerError::CutShort { format: "JSON text" }
    } else if error.to_string().starts_with("recursion limit") {
        ContainerError::too_deep()
    } else {
        ContainerError::broken("JSON text", error)
    }
}

/// Replaces the bare words that JSON lacks with `null`, leaving strings alone.
pub fn standardise(text: &str) -> Cow<'_, str> {
    replace_words(text, &|_| "null".into())
}

fn replace_words<'a>(text: &'a str, replacement: &dyn Fn(&str) -> String) -> Cow<'a, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return Cow::Borrowed(text);
    }
    let bytes = text.as_bytes();
    let mut output = String::with_capacity(text.len());
    let (mut copied, mut position, mut in_string) = (0, 0, false);
    while let Some(&byte) = bytes.get(position) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => position += 1,
            // Python escapes line breaks in strings, so a cut line does not affect the next.
            b'\n' => in_string = false,
            b'N' | b'I' | b'-' if !in_string => {
                let mut words = ["NaN", "Infinity", "-Infinity"].into_iter();
                if let Some(word) = words.find(|word| bytes[position..].starts_with(word.as_bytes())) {
                    output.push_str(&text[copied..position]);
                    output.push_str(&replacement(word));
                    copied = position + word.len();
                    position = copied - 1;
                }
            }
            _ => {}
        }
        position += 1;
    }
    output.push_str(&text[copied..]);
    Cow::Owned(output)
}
