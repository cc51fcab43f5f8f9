//! A condition such as `mean >= 200`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use crate::Result;

const MOST_LETTERS: usize = 200;
/// The spellings of each relation, the usual one first, and the orders in which it holds. Longer ones come first.
const RELATIONS: [(&[&str], &[Ordering]); 6] = [
    (&[">=", "≥"], &[Greater, Equal]),
    (&["<=", "≤"], &[Less, Equal]),
    (&["!=", "≠"], &[Less, Greater]),
    (&["==", "="], &[Equal]),
    (&[">"], &[Greater]),
    (&["<"], &[Less]),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Amount {
    /// 0.05 for 5%.
    pub value: f64,
    pub is_percentage: bool,
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
}

impl Amount {
    pub fn parse(text: &str) -> Option<Self> {
        let text = trimmed(text).replace('−', "-");
        let digits = text.trim_end_matches('%');
        let number: f64 = trimmed(digits).parse().ok().filter(|number: &f64| number.is_finite())?;
        match text.len() - digits.len() {
            0 => Some(Self { value: number, is_percentage: false }),
            // Dividing would round twice, and 999 of 1,000 must be 99.9%.
            1 => Some(Self { value: format!("{number}e-2").parse().ok()?, is_percentage: true }),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Requirement {
    pub figure: String,
    relation: usize,
    pub bound: Amount,
    bound_text: String,
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        let refusal =
            |why: &str| format!("the requirement '{:.60}' {why}", trimmed(text).escape_debug().to_string());
        if text.chars().count() > MOST_LETTERS {
            return Err(refusal(&format!("has over {MOST_LETTERS} characters")).into());
        }
        let form =
            "must be a figure, one of >= > <= < == != and a number without commas, as in \"mean >= 200\"";
        let (figure, rest) =
            text.split_at(text.find(['<', '>', '=', '!', '≥', '≤', '≠']).ok_or_else(|| refusal(form))?);
        let after = |(relation, (spellings, _)): (usize, &(&[&str], &[Ordering]))| {
            Some((relation, spellings.iter().find_map(|spelling| rest.strip_prefix(spelling))?))
        };
        let (relation, bound_text) =
            RELATIONS.iter().enumerate().find_map(after).ok_or_else(|| refusal(form))?;
        let (figure, bound_text) = (trimmed(figure), trimmed(bound_text));
        let is_name = figure.starts_with(char::is_alphabetic) && !figure.contains(char::is_control);
        let bound = Amount::parse(bound_text).filter(|_| is_name).ok_or_else(|| refusal(form))?;
        Ok(Self {
            figure: figure.into(),
            relation,
            bound,
            bound_text: bound_text.split_whitespace().collect(),
        })
    }

    pub fn holds(&self, value: f64) -> bool {
        value.partial_cmp(&self.bound.value).is_some_and(|order| RELATIONS[self.relation].1.contains(&order))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {} {}", self.figure, RELATIONS[self.relation].0[0], self.bound_text)
    }
}
